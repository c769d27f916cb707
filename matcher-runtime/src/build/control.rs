//! Arguments, phis and the ends of blocks.

use super::{BuildError, Builder, Result, Typed};
use crate::edit;
use crate::ir::opcode::{COPY, G_BR, G_BRCOND, G_PHI};
use crate::ir::{Bank, Block, Class, Inst, LiveIn, Operand, PhysReg, Reg, RegFlags};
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
        self.insert(top, G_PHI, &[result], &[], &[]).map(|_| result)
    }

    /// Gives a phi all its inputs: for each predecessor, the value that comes from it.
    pub fn incoming(&mut self, phi: Reg, inputs: &[(Reg, Block)]) -> Result<()> {
        let old = self.known_reg(phi)?.def().filter(|&def| self.function.opcode(def) == G_PHI);
        let old = old.ok_or(BuildError::NotAPhi(phi))?;
        let pairs = inputs.iter().flat_map(|&(value, from)| [value.into(), Operand::block(from)]);
        let operands: Vec<_> = [Operand::def(phi)].into_iter().chain(pairs).collect();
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
        self.inst(G_BR, &[], &[Operand::block(to)])
    }

    /// Ends the block with `G_BRCOND` and `G_BR`.
    pub fn branch(&mut self, condition: Reg, then: Block, otherwise: Block) -> Result<Inst> {
        self.known_block(otherwise)?;
        let branch = self.inst(G_BRCOND, &[], &[condition.into(), Operand::block(then)])?;
        self.jump(otherwise).map(|_| branch)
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
