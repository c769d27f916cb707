//! Parameters, calls and returns, with no word of physical registers.

use super::{BuildError, Builder, Result};
use crate::Target;
use crate::ir::opcode::{G_ARGUMENTS, G_CALL, G_RETURN, G_TAIL_CALL};
use crate::ir::{
    Function, GlobalId, Inst, InstData, Module, Opcode, Operand, Param, Reg, Signature, Type,
};
use crate::verify::mismatch;
use alloc::format;

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee<'n> {
    /// One of the module's globals.
    Global(GlobalId),
    /// The function at an address.
    Address(Reg),
    /// A function that the module does not declare, such as `memcpy`.
    External(&'n str),
}

impl<'a> Builder<'a> {
    /// As [`Builder::new`], for one of a module's functions. It may have values of any type, and
    /// is for the legalizer.
    pub fn for_function(
        target: &'a Target,
        module: &'a Module,
        id: GlobalId,
        function: &'a mut Function,
    ) -> Result<Builder<'a>> {
        let mut builder = Builder { module: Some(module), ..Builder::new(target, function) };
        builder.start(builder.signature_of(id)?)?;
        Ok(builder)
    }

    /// The same for a function that is in no module.
    pub fn with_signature(
        target: &'a Target,
        signature: &Signature,
        function: &'a mut Function,
    ) -> Result<Builder<'a>> {
        let mut builder = Builder::new(target, function);
        builder.start(signature)?;
        Ok(builder)
    }

    fn start(&mut self, signature: &Signature) -> Result<()> {
        self.is_portable = true;
        self.function.set_signature(signature);
        self.add_values(&signature.params)?;
        let (count, defs) = (self.values.len(), self.values.iter().copied().map(Operand::def));
        self.last_argument =
            self.function.insert_from(self.position, G_ARGUMENTS, count, count, defs);
        Ok(())
    }

    /// The values of the parameters.
    pub fn parameters(&self) -> &[Reg] {
        &self.values[..self.function.signature().params.len().min(self.values.len())]
    }

    /// The value of one parameter. They count from 0.
    pub fn parameter(&self, index: usize) -> Result<Reg> {
        self.parameters().get(index).copied().ok_or(BuildError::NoSuchParameter(index))
    }

    /// Calls one of the module's functions, and gives its results. Variadic arguments are passed as
    /// they are, so give a C function no `f32` and no integer of less than 32 bits there.
    pub fn call(&mut self, callee: GlobalId, arguments: &[Reg]) -> Result<&[Reg]> {
        let declared = self.signature_of(callee)?;
        let extra = arguments.get(declared.params.len()..).filter(|_| declared.variadic.is_some());
        let Some(extra @ [_, ..]) = extra else {
            return self.call_with(Callee::Global(callee), declared, arguments);
        };
        let mut signature = declared.clone();
        for &argument in extra {
            signature.params.push(Param::new(self.type_of(argument)?));
        }
        self.call_with(Callee::Global(callee), &signature, arguments)
    }

    /// Calls anything, and gives the results. The signature lists every argument.
    pub fn call_with(
        &mut self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Reg],
    ) -> Result<&[Reg]> {
        let first = self.parameters().len();
        self.add_call(G_CALL, callee, signature, &signature.results, arguments)?;
        Ok(&self.values[first..])
    }

    /// Ends the block with a call that must reuse this function's frame. Its results are this
    /// function's.
    pub fn tail_call(
        &mut self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Reg],
    ) -> Result<Inst> {
        let given = signature.results.iter().map(|result| result.ty);
        if let Some(problem) = mismatch("result", &self.function.signature().results, given) {
            return Err(BuildError::Malformed(G_TAIL_CALL, problem));
        }
        self.add_call(G_TAIL_CALL, callee, signature, &[], arguments)
    }

    /// Ends the block by returning these values.
    pub fn ret(&mut self, values: &[Reg]) -> Result<Inst> {
        self.check_values(G_RETURN, "result", &self.function.signature().results, values)?;
        let operands = values.iter().copied().map(Operand::reg);
        Ok(self.function.insert_from(self.position, G_RETURN, 0, values.len(), operands))
    }

    fn add_call(
        &mut self,
        opcode: Opcode,
        callee: Callee,
        signature: &Signature,
        results: &[Param],
        arguments: &[Reg],
    ) -> Result<Inst> {
        self.check_values(opcode, "argument", &signature.params, arguments)?;
        if signature.variadic.is_some_and(|fixed| fixed as usize > arguments.len()) {
            let problem = "the signature has more fixed parameters than parameters";
            return Err(BuildError::Malformed(opcode, problem.into()));
        }
        let heading = [self.callee(opcode, callee)?, self.function.add_signature(signature)];
        let first = self.parameters().len();
        self.values.truncate(first);
        self.add_values(results)?;
        let operands = self.values[first..].iter().copied().map(Operand::def).chain(heading);
        let operands = operands.chain(arguments.iter().copied().map(Operand::reg));
        let len = results.len() + heading.len() + arguments.len();
        Ok(self.function.insert_from(self.position, opcode, results.len(), len, operands))
    }

    fn callee(&mut self, opcode: Opcode, callee: Callee) -> Result<Operand> {
        Ok(match callee {
            Callee::Global(id) => self.function.global(self.module_of(id)?, id, 0),
            Callee::Address(address) => match self.type_of(address)? {
                ty if ty.is_pointer() && !ty.is_vector() => address.into(),
                ty => {
                    let problem = format!("the callee is `{ty}`, and must be a pointer");
                    return Err(BuildError::Malformed(opcode, problem));
                }
            },
            Callee::External(name) => self.function.external(name),
        })
    }

    fn signature_of(&self, id: GlobalId) -> Result<&'a Signature> {
        let global = &self.module_of(id)?[id];
        global.signature().ok_or_else(|| BuildError::NotAFunction(global.name.clone()))
    }

    fn add_values(&mut self, params: &[Param]) -> Result<()> {
        if params.len() > InstData::MAX_DEFS {
            return Err(BuildError::TooManyOperands);
        }
        for param in params {
            let reg = self.reg(param.ty)?;
            self.values.push(reg);
        }
        Ok(())
    }

    /// Checks that an instruction can be added which passes these values.
    fn check_values(
        &self,
        opcode: Opcode,
        noun: &str,
        wanted: &[Param],
        values: &[Reg],
    ) -> Result<()> {
        self.check_open()?;
        if values.len() > InstData::MAX_OPERANDS - InstData::MAX_DEFS - 2 {
            return Err(BuildError::TooManyOperands);
        }
        values.iter().try_for_each(|&value| self.known_reg(value).map(drop))?;
        let types = values.iter().map(|&value| self.type_of(value).unwrap_or(Type::NONE));
        mismatch(noun, wanted, types)
            .map_or(Ok(()), |text| Err(BuildError::Malformed(opcode, text)))
    }
}
