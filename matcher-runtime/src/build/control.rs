//! Arguments, phis and the ends of blocks.

use super::{BuildError, Builder, Result, Typed};
use crate::edit;
use crate::ir::opcode::{COPY, G_BR, G_BRCOND, G_BRINDIRECT, G_PHI, G_SWITCH, G_UNREACHABLE};
use crate::ir::{
    Bank, Block, Class, Inst, InstData, LiveIn, Operand, PhysReg, Reg, RegFlags, Type,
};
use alloc::vec::Vec;

impl Builder<'_> {
    /// The value that a physical register holds on entry. With no bank named, it has the register's.
    pub fn argument(&mut self, result: impl Into<Typed>, phys: PhysReg) -> Result<Reg> {
        let result = self.reg(self.in_bank_of(result.into(), phys)?)?;
        // Above all that could overwrite the register.
        let entry = Block(0);
        let position = self.function.after(self.last_argument);
        self.last_argument = self.insert(position, COPY, &[result], &[Operand::phys(phys)], &[])?;
        edit::add_block_live_in(self.function, entry, phys);
        if !self.function.live_ins.iter().any(|live_in| live_in.phys == phys) {
            self.function.live_ins.push(LiveIn { phys, reg: None });
        }
        Ok(result)
    }

    /// Copies out of a physical register, as after a call. With no bank named, the result has the
    /// register's.
    pub fn copy_from(&mut self, result: impl Into<Typed>, phys: PhysReg) -> Result<Reg> {
        self.value(COPY, self.in_bank_of(result.into(), phys)?, &[Operand::phys(phys)])
    }

    /// Copies into a physical register, and gives the implicit operand by which a call or return
    /// reads it.
    pub fn copy_to(&mut self, phys: PhysReg, value: Reg) -> Result<Operand> {
        self.class_of(phys)?;
        let phys = Operand::phys(phys);
        self.inst(COPY, &[], &[phys.with_flags(RegFlags::DEF), value.into()])?;
        Ok(phys.with_flags(RegFlags::IMPLICIT))
    }

    /// A `G_PHI` at the top of the current block. [`Builder::incoming`] gives it its inputs.
    pub fn phi(&mut self, result: impl Into<Typed>) -> Result<Reg> {
        let result = self.reg(result)?;
        let top = self.function.after(self.function.end(self.block));
        self.function.insert(top, G_PHI, &[Operand::def(result)]);
        Ok(result)
    }

    /// Gives a phi all its inputs: for each predecessor, the value that comes from it.
    pub fn incoming(&mut self, phi: Reg, inputs: &[(Reg, Block)]) -> Result<()> {
        let old = self.known_reg(phi)?.def().filter(|&def| self.function.opcode(def) == G_PHI);
        let old = old.ok_or(BuildError::NotAPhi(phi))?;
        let pairs = inputs.iter().flat_map(|&(value, from)| [value.into(), Operand::block(from)]);
        let operands = [Operand::def(phi)].into_iter().chain(pairs);
        let fits = |&(value, from): &(Reg, Block)| {
            self.type_of(value) == self.type_of(phi) && self.known_block(from).is_ok()
        };
        if inputs.len() < InstData::MAX_OPERANDS / 2 && inputs.iter().all(fits) {
            self.function.insert_from(old, G_PHI, 1, 1 + 2 * inputs.len(), operands);
            self.function.erase(old);
            return Ok(());
        }
        let operands: Vec<_> = operands.collect();
        let inserted = self.insert_checked(old, G_PHI, &operands, &[]);
        match inserted {
            Ok(_) => self.function.erase(old),
            // Taking the new phi out again has left the register without its def.
            Err(_) => self.function.set_operand(old, 0, Operand::def(phi)),
        }
        inserted.map(drop)
    }

    /// Ends the block with `G_BR`.
    pub fn jump(&mut self, to: Block) -> Result<Inst> {
        let jump = self.effect_unchecked(G_BR, &[Operand::block(self.known_block(to)?)])?;
        edit::add_successor(self.function, self.block, to);
        Ok(jump)
    }

    /// Ends the block with `G_BRCOND` and `G_BR`.
    pub fn branch(&mut self, condition: Reg, then: Block, otherwise: Block) -> Result<Inst> {
        self.known_block(otherwise)?;
        let inputs = [condition.into(), Operand::block(self.known_block(then)?)];
        let branch = match self.type_of(condition)? {
            Type::S1 => self.effect_unchecked(G_BRCOND, &inputs)?,
            _ => self.inst(G_BRCOND, &[], &inputs)?,
        };
        edit::add_successor(self.function, self.block, then);
        self.jump(otherwise).map(|_| branch)
    }

    /// Ends the block with `G_SWITCH`. A case may be signed or unsigned, and no two may be equal.
    pub fn switch(&mut self, value: Reg, default: Block, cases: &[(i128, Block)]) -> Result<Inst> {
        self.check_open()?;
        let ty = self.type_of(value)?;
        let mut operands = Vec::with_capacity(2 + 2 * cases.len());
        operands.extend([value.into(), Operand::block(default)]);
        for &(number, to) in cases {
            operands.extend([self.number(ty, number)?, Operand::block(to)]);
        }
        let switch = self.insert_checked(self.position, G_SWITCH, &operands, &[])?;
        self.add_successors(operands.iter().filter_map(|operand| operand.as_block()));
        Ok(switch)
    }

    /// Ends the block with a jump to an address, which must be that of one of these blocks.
    pub fn jump_indirect(&mut self, address: Reg, blocks: &[Block]) -> Result<Inst> {
        blocks.iter().try_for_each(|&block| self.known_block(block).map(drop))?;
        let jump = self.inst(G_BRINDIRECT, &[], &[address.into()])?;
        self.add_successors(blocks.iter().copied());
        Ok(jump)
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) -> Result<Inst> {
        self.effect_unchecked(G_UNREACHABLE, &[])
    }

    fn add_successors(&mut self, more: impl Iterator<Item = Block>) {
        let mut all: Vec<_> =
            more.chain(self.function.successors(self.block).iter().copied()).collect();
        all.sort_unstable();
        all.dedup();
        self.function.set_successors(self.block, &all);
    }

    /// A register that the target does not declare has no class.
    fn class_of(&self, phys: PhysReg) -> Result<Class> {
        let declared = self.target.register(phys).map(|row| row.class);
        declared.or(self.function.name(phys.0).map(|_| Class::ANY)).ok_or(BuildError::Unknown)
    }

    fn in_bank_of(&self, typed: Typed, phys: PhysReg) -> Result<Typed> {
        let class = self.class_of(phys)?;
        let own = Some(self.target.bank_of(class)).filter(|&bank| bank != Bank::NONE);
        Ok(Typed { bank: typed.bank.or(own), ..typed })
    }
}
