//! Makes generic functions without any text. Types are checked as each instruction is added.

mod calls;
mod control;
mod error;
mod generic;
mod quick;
mod symbols;

pub use calls::Callee;
pub use error::BuildError;

use crate::ir::{
    Bank, Block, Class, Effects, Function, Inst, InstData, Kind, MemOperand, Module, Opcode,
    Operand, Reg, RegData, RegFlags, Type, opcode, tag,
};
use crate::{Target, edit, verify};
use alloc::{string::String, vec::Vec};

/// Nothing can follow an instruction with one of these.
const ENDS: Effects = Effects::NO_FALL_THROUGH.union(Effects::RETURN);

/// What the builder's methods give.
pub type Result<T> = core::result::Result<T, BuildError>;

/// The type of a new register, and perhaps its bank: a [`Type`] or a `(Type, Bank)`.
///
/// With no bank named, it gets the bank in which the target first declares the type. In a function
/// that has a signature it gets none, and the legalizer chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Typed {
    pub ty: Type,
    pub bank: Option<Bank>,
}

impl From<Type> for Typed {
    #[inline]
    fn from(ty: Type) -> Typed {
        Typed { ty, bank: None }
    }
}

impl From<(Type, Bank)> for Typed {
    fn from((ty, bank): (Type, Bank)) -> Typed {
        Typed { ty, bank: Some(bank) }
    }
}

/// Adds instructions at the end of one block of a function.
///
/// Successors and live-ins follow from the instructions. A method that fails adds no instruction.
///
/// ```
/// use matcher_runtime::build::{BuildError, Builder};
/// use matcher_runtime::ir::{Function, Type, opcode::G_ADD};
///
/// /// Adds one to the first stack object.
/// fn increment(target: &matcher_runtime::Target) -> Result<Function, BuildError> {
///     let mut function = Function::new();
///     let mut build = Builder::new(target, &mut function);
///     let address = build.frame_index(Type::P0, 0)?;
///     let (old, one) = (build.load(Type::S32, address)?, build.constant(Type::S32, 1)?);
///     let new = build.binary(G_ADD, old, one)?;
///     build.store(new, address)?;
///     Ok(function)
/// }
/// ```
pub struct Builder<'a> {
    target: &'a Target,
    function: &'a mut Function,
    module: Option<&'a Module>,
    /// Whether the function has a signature, and so may have any types and needs no banks.
    is_portable: bool,
    block: Block,
    /// The position before which the next instruction goes.
    position: Inst,
    /// The last of the instructions that are kept at the top of the entry block.
    last_argument: Inst,
    /// The parameters, and then the results of the latest call.
    values: Vec<Reg>,
}

impl<'a> Builder<'a> {
    /// Empties a function, keeping its allocations, and starts on its entry block. The function is
    /// for the selector: it has the target's own types and banks.
    pub fn new(target: &'a Target, function: &'a mut Function) -> Builder<'a> {
        function.clear();
        let block = function.add_block();
        let position = function.end(block);
        Builder {
            target,
            function,
            module: None,
            is_portable: false,
            block,
            position,
            last_argument: position,
            values: Vec::new(),
        }
    }

    /// The function so far, to make symbols and large immediates or to set flags.
    #[inline]
    pub fn function(&mut self) -> &mut Function {
        self.function
    }

    /// The block that instructions go to.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Sends the next instructions to the end of another block.
    pub fn switch_to(&mut self, block: Block) -> Result<()> {
        self.block = self.known_block(block)?;
        self.position = self.function.end(block);
        Ok(())
    }

    /// Runs `build` with its instructions going to the top of the entry block, after those that
    /// went there before. Every block can use their results.
    pub fn in_entry<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let position = self.function.after(self.last_argument);
        let before = (self.block, self.position);
        (self.block, self.position) = (Block(0), position);
        let result = build(self);
        self.last_argument = self.function.inst(position).prev;
        (self.block, self.position) = before;
        result
    }

    /// Sends the next instructions to just before the branches that end a block, where the inputs
    /// of its successors' phis can still be computed.
    pub fn switch_to_exit(&mut self, block: Block) -> Result<()> {
        self.switch_to(block)?;
        let leaves = |opcode| self.target.effects(opcode).intersects(ENDS | Effects::BRANCH);
        while let Some(last) = self.function.prev(self.position)
            && leaves(self.function.opcode(last))
        {
            self.position = last;
        }
        Ok(())
    }

    /// The type of a register.
    #[inline]
    pub fn type_of(&self, reg: Reg) -> Result<Type> {
        Ok(self.known_reg(reg)?.ty())
    }

    /// Makes a register for [`Builder::inst`] to define.
    #[inline]
    pub fn reg(&mut self, typed: impl Into<Typed>) -> Result<Reg> {
        let data = self.describe(typed.into())?;
        Ok(self.function.push_reg(data))
    }

    /// The record of a new register.
    #[inline]
    fn describe(&self, typed: Typed) -> Result<RegData> {
        let Typed { ty, bank } = typed;
        if self.is_portable && bank.is_none_or(|bank| bank == Bank::NONE) && ty != Type::NONE {
            return Ok(RegData { ty, ..RegData::of_class(Class::ANY, Bank::NONE) });
        }
        let rows = &self.target.table().kinds[..];
        let find = |fits: &dyn Fn(Bank) -> bool| {
            rows.iter().position(|row| row.ty == ty && fits(row.bank))
        };
        let found = match bank {
            Some(bank) => find(&|own| own == bank),
            None => find(&|own| own != Bank::NONE).or_else(|| find(&|_| true)),
        };
        let Some(found) = found else { return Err(BuildError::Undeclared(typed)) };
        let (kind, bank) = (Kind(found as u8 + 1), rows[found].bank);
        Ok(RegData { ty, kind, ..RegData::of_class(Class::in_bank(bank), bank) })
    }

    /// Adds any instruction: generic, a call of an intrinsic, or one of the target's.
    ///
    /// `results` come from [`Builder::reg`]. A target instruction gains its declared implicit operands.
    pub fn inst(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Result<Inst> {
        self.append(opcode, results, inputs, &[])
    }

    /// As [`Builder::inst`], with memory operands that are taken as they are. `G_MEMCPY` has that
    /// of its destination, then that of its source.
    pub fn append(
        &mut self,
        opcode: Opcode,
        results: &[Reg],
        inputs: &[Operand],
        memory: &[MemOperand],
    ) -> Result<Inst> {
        self.check_open()?;
        let inst = self.insert(self.position, opcode, results, inputs, memory)?;
        if self.target.effects(opcode).contains(Effects::BRANCH) {
            for successor in inputs.iter().filter_map(|input| input.as_block()) {
                edit::add_successor(self.function, self.block, successor);
            }
        }
        Ok(inst)
    }

    /// Adds an instruction with one result, and gives the result.
    pub fn value(
        &mut self,
        opcode: Opcode,
        result: impl Into<Typed>,
        inputs: &[Operand],
    ) -> Result<Reg> {
        self.define(opcode, self.describe(result.into())?, inputs)
    }

    #[inline(always)]
    fn define(&mut self, opcode: Opcode, result: RegData, inputs: &[Operand]) -> Result<Reg> {
        if self.surely_fits(opcode, result.ty, inputs) {
            return self.define_unchecked(opcode, result, inputs);
        }
        let result = self.function.push_reg(result);
        self.inst(opcode, &[result], inputs).map(|_| result)
    }

    #[inline(always)]
    fn check_open(&self) -> Result<()> {
        let last = self.function.inst(self.position).prev;
        match self.target.effects(self.function.opcode(last)).intersects(ENDS) {
            true => Err(BuildError::BlockEnded(self.block)),
            false => Ok(()),
        }
    }

    fn insert(
        &mut self,
        position: Inst,
        opcode: Opcode,
        results: &[Reg],
        inputs: &[Operand],
        memory: &[MemOperand],
    ) -> Result<Inst> {
        let extra = inputs.iter().filter(|input| input.is_def()).filter_map(|input| input.as_reg());
        let written = results.iter().copied().chain(extra);
        for (index, result) in written.clone().enumerate() {
            if index == InstData::MAX_DEFS {
                return Err(BuildError::TooManyOperands);
            }
            let repeated = written.clone().take(index).any(|earlier| earlier == result);
            if repeated || self.known_reg(result)?.def().is_some() {
                return Err(BuildError::Redefined(result));
            }
        }
        let described = self.target.own_opcode(opcode).filter(|row| !row.generic);
        let rows =
            described.map_or(&[][..], |row| &self.target.table().operands[row.operands.range()]);
        if let Some(row) = described.filter(|row| !row.variadic) {
            let wanted =
                rows.iter().filter(|row| row.implicit.is_none()).count() - usize::from(row.defs);
            let explicit = |input: &&Operand| {
                !input.flags().contains(RegFlags::IMPLICIT) && input.tag() != tag::REG_MASK
            };
            if (results.len(), inputs.iter().filter(explicit).count()) != (row.defs.into(), wanted)
            {
                let name = self.target.table().str(row.name);
                let message =
                    alloc::format!("{name} takes {} results and {wanted} inputs", row.defs);
                return Err(BuildError::Malformed(opcode, message));
            }
        }
        let implicit = rows.iter().filter_map(|row| row.implicit).map(|(reg, written)| {
            let direction = if written { RegFlags::DEF } else { RegFlags::empty() };
            Operand::phys(reg).with_flags(RegFlags::IMPLICIT | direction)
        });
        let defs = results.iter().copied().map(Operand::def);
        let operands = defs.chain(inputs.iter().copied()).chain(implicit);
        with_slice(operands, |operands| self.insert_checked(position, opcode, operands, memory))
    }

    fn insert_checked(
        &mut self,
        position: Inst,
        opcode: Opcode,
        operands: &[Operand],
        memory: &[MemOperand],
    ) -> Result<Inst> {
        if !(opcode::COPY.0..self.opcode_limit()).contains(&opcode.0)
            && self.function.name(opcode.0).is_none()
        {
            return Err(BuildError::Unknown);
        }
        if operands.len() > InstData::MAX_OPERANDS
            || operands.iter().take_while(|operand| operand.is_def()).count() > InstData::MAX_DEFS
        {
            return Err(BuildError::TooManyOperands);
        }
        if !operands.iter().all(|&operand| self.function.owns(operand)) {
            return Err(BuildError::Unknown);
        }
        let inst = self.function.insert(position, opcode, operands);
        if !memory.is_empty() {
            self.function.set_memory(inst, memory);
        }
        let fault = verify::check_inst(self.target, self.function, inst).err();
        let Some(message) = fault.map(|fault| fault.message).or_else(|| self.lacks_float(inst))
        else {
            return Ok(inst);
        };
        self.function.erase(inst);
        Err(BuildError::Malformed(opcode, message))
    }

    /// Where there are no banks, only its type can say that a value is a float.
    fn lacks_float(&self, inst: Inst) -> Option<String> {
        let (opcode, defs) = (self.function.opcode(inst), self.function.inst(inst).defs());
        let shape = opcode.shared().filter(|_| self.is_portable)?.shape;
        self.function.operands(inst).iter().enumerate().find_map(|(index, &operand)| {
            let role = index.checked_sub(defs).map_or(shape.def(index), |at| shape.input(at));
            let reg = self.function.reg_of(operand).filter(|reg| reg.bank() == Bank::NONE)?;
            (!reg.ty().is_float() && opcode.wants_float(role.type_index()?))
                .then(|| alloc::format!("`{}` stands where a float type must", reg.ty()))
        })
    }

    fn opcode_limit(&self) -> u16 {
        (opcode::COUNT + self.target.table().opcodes.len()) as u16
    }

    #[inline(always)]
    fn known_reg(&self, reg: Reg) -> Result<&RegData> {
        let Some(data) = self.function.regs.get(reg.0 as usize) else {
            return Err(BuildError::Unknown);
        };
        Ok(data)
    }

    fn known_block(&self, block: Block) -> Result<Block> {
        self.function.owns(Operand::block(block)).then_some(block).ok_or(BuildError::Unknown)
    }

    /// The record of a new register with the type and bank of another.
    #[inline(always)]
    fn like(&self, reg: Reg) -> Result<RegData> {
        let &RegData { ty, kind, bank, .. } = self.known_reg(reg)?;
        Ok(RegData { ty, kind, ..RegData::of_class(Class::in_bank(bank), bank) })
    }
}

/// Gathers operands on the stack if they are few, which nearly all are.
fn with_slice<T>(
    operands: impl Iterator<Item = Operand> + Clone,
    then: impl FnOnce(&[Operand]) -> T,
) -> T {
    let mut few = [Operand::NO_REG; 8];
    let mut len = 0;
    for operand in operands.clone() {
        let Some(place) = few.get_mut(len) else { return then(&operands.collect::<Vec<_>>()) };
        (*place, len) = (operand, len + 1);
    }
    then(&few[..len])
}

impl Function {
    /// Whether an operand's index, if it has one, lies within this function.
    fn owns(&self, operand: Operand) -> bool {
        let limit = match operand.tag() {
            tag::REG => self.regs.len(),
            tag::BLOCK => self.blocks.len(),
            tag::CONSTANT => self.constants.len(),
            tag::SYMBOL => self.symbols.len(),
            tag::REG_MASK | tag::OPAQUE => self.names.len(),
            other => return other < tag::REST,
        };
        (operand.index() as usize) < limit
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::reg(reg)
    }
}
