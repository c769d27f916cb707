//! Signatures, calls and intrinsics.

use super::{Screen, Verdict};
use llvm_reader::{Attribute, Constant, Convention, Flags, GlobalId, Inst, Type, TypeData};
use llvm_reader::{Value, without_types};

/// The constructs for a value that arrives in a register, and for one that may be on the stack.
type Places = [&'static str; 2];

const PARAMETER: Places = ["parameter", "stack_parameter"];
const ARGUMENT: Places = ["argument", "stack_argument"];

/// Attributes that the rules can ignore, but that only SelectionDAG obeys when it makes a call.
const CHANGES_A_CALL: [&str; 3] = ["returns_twice", "nocf_check", "trap-func-name"];

/// The argument registers that may be taken so far. It errs on the high side.
#[derive(Default)]
struct Taken {
    integer: u32,
    float: u32,
}

impl Screen<'_> {
    pub(super) fn signature(&mut self) -> Verdict {
        let (module, id) = (self.body.module, self.body.function);
        let (Some(function), &TypeData::Function { result, variadic, .. }) =
            (module[id].function(), &self.body.types[module[id].ty])
        else {
            return Ok(());
        };
        self.convention(function.convention, Some(id))?;
        if variadic {
            self.require("variadic_function", [])?;
        }
        self.result(result)?;
        self.attributes(module.attributes(function.result))?;
        let mut taken = Taken::default();
        for parameter in &function.parameters {
            self.span = parameter.span;
            self.attributes(module.attributes(parameter.attributes))?;
            self.passed(parameter.ty, PARAMETER, &mut taken)?;
        }
        Ok(())
    }

    pub(super) fn call(&self, inst: &Inst) -> Verdict {
        let body = self.body;
        let Some(call) = body.call(inst) else { return Ok(()) };
        self.require(inst.opcode.name(), [])?;
        let intrinsic = body.intrinsic(inst);
        // The bundles of an assumption only inform the optimiser.
        for (tag, _) in call.bundles.iter().filter(|_| intrinsic != Some("assume")) {
            self.require(&format!("bundle:{tag}"), [])?;
        }
        for attribute in body.call_attributes(inst) {
            if CHANGES_A_CALL.contains(&&*attribute.name) {
                self.require(&format!("attribute:{}", attribute.name), [])?;
            }
        }
        if let Some(name) = intrinsic {
            return self.intrinsic(name, inst);
        }
        if let Value::Constant(id) = body.operands(inst)[0].value
            && let Constant::Assembly { constraints, flags, .. } = body.constant(id)
        {
            return self.assembly(inst, constraints, *flags);
        }
        if inst.flags.contains(Flags::MUSTTAIL) {
            self.require("musttail", [])?;
        }
        self.convention(call.convention, body.callee(inst))?;
        self.result(inst.ty)?;
        self.attributes(body.attributes(call.result))?;
        let mut taken = Taken::default();
        for (place, (argument, attributes)) in (0..).zip(body.arguments(inst)) {
            self.attributes(body.attributes(attributes))?;
            if call.fixed_arguments.is_some_and(|fixed| place >= fixed) {
                self.require("variadic_argument", [argument.ty])?;
                // Some machines pass such a float as they would an integer.
                taken.integer += u32::from(!self.is_integer(argument.ty));
            }
            if call.fixed_arguments == Some(body.arguments(inst).len() as u32) {
                self.require("unprototyped_argument", [argument.ty])?;
            }
            self.passed(argument.ty, ARGUMENT, &mut taken)?;
        }
        Ok(())
    }

    /// Every machine returns two values in registers. More may have to go through memory.
    fn result(&self, ty: Type) -> Verdict {
        let is_small = self.members(ty).is_some_and(|members| members.len() <= 2);
        self.require(if is_small { "result" } else { "large_result" }, [ty])
    }

    fn convention(&self, convention: Convention, callee: Option<GlobalId>) -> Verdict {
        if callee.is_some_and(|callee| self.plain_calls.contains(&callee)) {
            return Ok(());
        }
        self.require(&format!("convention:{convention}"), [])
    }

    /// An attribute in quotes means nothing to code generation on a value.
    fn attributes<'a>(&self, attributes: impl Iterator<Item = &'a Attribute<'a>>) -> Verdict {
        let mut keywords = attributes.filter(|attribute| !attribute.quoted);
        keywords
            .try_for_each(|attribute| self.require(&format!("attribute:{}", attribute.name), []))
    }

    fn is_integer(&self, ty: Type) -> bool {
        matches!(self.body.types[ty], TypeData::Int(_) | TypeData::Pointer { .. })
    }

    fn passed(&self, ty: Type, [in_register, on_stack]: Places, taken: &mut Taken) -> Verdict {
        self.require(in_register, [ty])?;
        let registers = self.plan.profile.written.registers;
        let mut fits = true;
        for member in self.members(ty).unwrap_or_default() {
            taken.float += u32::from(!self.is_integer(member));
            // A float that finds no register of its own kind may take an integer's.
            if self.is_integer(member) || taken.float > registers.float {
                let bits = match self.body.types[member] {
                    TypeData::Int(bits) => bits,
                    TypeData::Float(kind) => kind.bits(),
                    _ => registers.bits,
                };
                // A pair may have to start at an even register.
                let count = bits.div_ceil(registers.bits);
                taken.integer = taken.integer.next_multiple_of(count.min(2)) + count;
                fits &= self.is_integer(member) && taken.integer <= registers.integer;
            }
        }
        if fits { Ok(()) } else { self.require(on_stack, [ty]) }
    }

    fn assembly(&self, inst: &Inst, constraints: &[u8], flags: Flags) -> Verdict {
        // Only SelectionDAG tells the frame's layout of a changed stack pointer.
        if flags.contains(Flags::UNWIND) || constraints.windows(3).any(|end| end == b"sp}") {
            return self.doubt("assembly that unwinds or moves the stack".into());
        }
        self.require("assembly", [])?;
        let arguments = self.body.arguments(inst).map(|(argument, _)| argument.ty);
        let mut types = arguments.chain([inst.ty]).filter(|&ty| ty != Type::VOID).peekable();
        if types.peek().is_none() { Ok(()) } else { self.require("assembly_operand", types) }
    }

    /// A profile names an intrinsic without its types, or all of a machine's as `llvm.NAME.*`.
    fn intrinsic(&self, name: &str, inst: &Inst) -> Verdict {
        let body = self.body;
        let family = format!("llvm.{}.*", name.split('.').next().unwrap_or_default());
        let mut construct = format!("llvm.{}", without_types(name));
        if self.require(&construct, []).is_err() && self.require(&family, []).is_ok() {
            construct = family;
        }
        let results = match &body.types[inst.ty] {
            // The flag of an overflow.
            TypeData::Struct { fields, .. } => fields.strip_suffix(&[Type::I1]).unwrap_or(fields),
            _ => std::slice::from_ref(&inst.ty),
        };
        let is_option = |value: Value, ty| matches!(value, Value::Int(_)) && ty == Type::I1;
        let inputs =
            body.arguments(inst).filter(|(argument, _)| !is_option(argument.value, argument.ty));
        self.require(
            &construct,
            inputs.map(|(argument, _)| argument.ty).chain(results.iter().copied()),
        )
    }
}
