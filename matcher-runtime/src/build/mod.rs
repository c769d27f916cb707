//! Makes generic functions without any text. Types are checked as each instruction is added.

mod control;
mod error;
mod generic;

pub use error::BuildError;

use crate::ir::{
    Bank, Block, Class, Effects, Function, Inst, InstData, Kind, MemOperand, Opcode, Operand, Reg,
    RegData, RegFlags, Type, opcode, tag,
};
use crate::{Target, edit, verify};
use alloc::vec::Vec;

/// What the builder's methods give.
pub type Result<T> = core::result::Result<T, BuildError>;

/// The type of a new register, and perhaps its bank: a [`Type`] or a `(Type, Bank)`.
///
/// With no bank named, it gets the bank in which the target first declares the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Typed {
    pub ty: Type,
    pub bank: Option<Bank>,
}

impl From<Type> for Typed {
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
    block: Block,
    /// The position after which the next argument's copy goes.
    last_argument: Inst,
}

impl<'a> Builder<'a> {
    /// Empties a function, keeping its allocations, and starts on its entry block.
    pub fn new(target: &'a Target, function: &'a mut Function) -> Builder<'a> {
        function.clear();
        let block = function.add_block();
        Builder { target, last_argument: function.end(block), function, block }
    }

    /// The function so far, to make symbols and large immediates or to set flags.
    pub fn function(&mut self) -> &mut Function {
        self.function
    }

    /// The block that instructions go to.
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
        Ok(())
    }

    /// Makes a register for [`Builder::inst`] to define.
    pub fn reg(&mut self, typed: impl Into<Typed>) -> Result<Reg> {
        let Typed { ty, bank } = typed.into();
        let rows = (1..=u8::MAX).map(Kind).zip(self.target.table().kinds.iter());
        let mut rows = rows.filter(|(_, row)| row.ty == ty);
        let found = match bank {
            Some(bank) => rows.find(|(_, row)| row.bank == bank),
            None => rows.clone().find(|(_, row)| row.bank != Bank::NONE).or_else(|| rows.next()),
        };
        let (kind, row) = found.ok_or(BuildError::Undeclared(Typed { ty, bank }))?;
        let any_in_bank = Class::in_bank(row.bank);
        Ok(self.function.push_reg(RegData { ty, kind, ..RegData::of_class(any_in_bank, row.bank) }))
    }

    /// Adds any instruction: generic, a call of an intrinsic, or one of the target's.
    ///
    /// `results` come from [`Builder::reg`]. A target instruction gains its declared implicit operands.
    pub fn inst(&mut self, opcode: Opcode, results: &[Reg], inputs: &[Operand]) -> Result<Inst> {
        self.append(opcode, results, inputs, &[])
    }

    fn append(
        &mut self,
        opcode: Opcode,
        results: &[Reg],
        inputs: &[Operand],
        memory: &[MemOperand],
    ) -> Result<Inst> {
        let last = self.function.prev(self.function.end(self.block));
        let ends = Effects::NO_FALL_THROUGH | Effects::RETURN;
        if last.is_some_and(|last| self.target.effects(self.function.opcode(last)).intersects(ends))
        {
            return Err(BuildError::BlockEnded(self.block));
        }
        let inst = self.insert(self.function.end(self.block), opcode, results, inputs, memory)?;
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
        let result = self.reg(result)?;
        self.inst(opcode, &[result], inputs).map(|_| result)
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
        verify::check_inst(self.target, self.function, inst).map_err(|fault| {
            self.function.erase(inst);
            BuildError::Malformed(opcode, fault.message)
        })?;
        Ok(inst)
    }

    fn opcode_limit(&self) -> u16 {
        (opcode::COUNT + self.target.table().opcodes.len()) as u16
    }

    fn known_reg(&self, reg: Reg) -> Result<&RegData> {
        self.function.reg_of(Operand::reg(reg)).ok_or(BuildError::Unknown)
    }

    fn known_block(&self, block: Block) -> Result<Block> {
        self.function.owns(Operand::block(block)).then_some(block).ok_or(BuildError::Unknown)
    }

    /// The type and bank of a register.
    fn like(&self, reg: Reg) -> Result<Typed> {
        self.known_reg(reg).map(|data| (data.ty(), data.bank()).into())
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
    fn from(reg: Reg) -> Operand {
        Operand::reg(reg)
    }
}
