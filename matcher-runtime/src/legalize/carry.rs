//! Carries values between blocks: phis, and the loops that rules build.
//!
//! A value crosses an edge as its *leaves*, which are legal registers in an order that its type
//! fixes. On the other side a *carrier* stands for the value that they make.

use super::machine::is_integer;
use super::values::{Above, EVERYWHERE, What};
use super::{Cause, Error, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Block, Effects, Extension, Inst, InstData, Operand, Reg, Run, Type};
use alloc::vec::Vec;

/// How values are carried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carriage {
    /// By a phi. Narrow integers are extended on the way in, so that no user has to.
    Phi,
    /// By a phi, and a narrow integer extended in this way.
    Narrow(Extension),
    /// To or from other code, which promises nothing of spare bits.
    Call,
}

/// A phi of the input, whose inputs are seen to once all blocks are legal.
struct Phi {
    inst: Inst,
    carriage: Carriage,
    /// The registers that replace its result, unless it keeps that.
    leaves: Option<Run>,
}

/// How the blocks have changed.
#[derive(Default)]
pub(super) struct Flow {
    phis: Vec<Phi>,
    leaves: Vec<Reg>,
    pub room: (Vec<Reg>, Vec<(Block, usize)>, Vec<Operand>),
    /// For each block of the input that can be reached, the block in which its branches now start.
    pub exits: Vec<Option<Block>>,
    /// For the switches: the block of the input, a successor, and a block that now leads there.
    pub edges: Vec<(Block, Block, Block)>,
}

impl Flow {
    pub fn reset(&mut self, blocks: usize) {
        self.phis.clear();
        self.leaves.clear();
        self.exits.clear();
        self.exits.resize(blocks, None);
        self.edges.clear();
    }

    /// The blocks that now lead to `to` in place of `from`, which ends in `exit`.
    fn sources(&self, from: Block, to: Block, exit: Block) -> impl Iterator<Item = Block> + '_ {
        let start = self.edges.partition_point(|edge| (edge.0, edge.1) < (from, to));
        let own = self.edges[start..].iter().take_while(move |edge| (edge.0, edge.1) == (from, to));
        let is_plain = own.clone().next().is_none();
        own.map(|edge| edge.2).chain(is_plain.then_some(exit))
    }
}

/// A loop whose bottom is yet to be built.
pub(super) struct OpenLoop {
    before: Block,
    top: Block,
    first: Vec<Reg>,
    variables: Vec<Reg>,
}

impl Carriage {
    fn extension(self, ty: Type) -> Extension {
        match self {
            Carriage::Call => Extension::None,
            Carriage::Narrow(extension) => extension,
            // A machine with no arithmetic on words has instructions that extend their sign.
            _ if ty == Type::S32 => Extension::Sign,
            _ => Extension::Zero,
        }
    }
}

impl Lowering<'_> {
    fn is_leaf(&self, ty: Type) -> bool {
        self.is_literal || self.holds(ty)
    }

    /// The type of the pieces that carry a vector, unless its lanes do.
    fn carrying_piece(&self, ty: Type, carriage: Carriage) -> Option<Type> {
        self.piece_type(ty).filter(|_| carriage == Carriage::Phi)
    }

    /// A value made of new registers, which are appended to `leaves`.
    pub(super) fn carrier(
        &mut self,
        ty: Type,
        carriage: Carriage,
        leaves: &mut Vec<Reg>,
    ) -> Result<Reg> {
        self.check_width(ty)?;
        if self.is_leaf(ty) {
            let leaf = self.fresh(ty)?;
            leaves.push(leaf);
            return Ok(leaf);
        } else if let Some(piece) = self.carrying_piece(ty, carriage) {
            let pieces = (0..ty.lanes().div_ceil(piece.lanes()))
                .map(|_| self.carrier(piece, carriage, leaves));
            let pieces = pieces.collect::<Result<Vec<_>>>()?;
            return Ok(self.of_pieces(ty, &pieces));
        }
        let regular = self.planner.machine.regular(self.target.bits(ty).min(1 << 16));
        let (part, count) = match ty {
            _ if ty.is_vector() => (ty.element(), ty.lanes()),
            _ if ty.is_float() => {
                let bits = self.carrier(ty.plain(), carriage, leaves)?;
                return Ok(self.virtual_value(ty, What::Cast(bits)));
            }
            _ if !is_integer(ty) || ty == Type::NONE || self.planner.machine.natives.is_empty() => {
                return Err(Cause::NoRegister(ty).into());
            }
            _ if regular != ty => {
                let wide = self.carrier(regular, carriage, leaves)?;
                return Ok(
                    self.virtual_value(ty, What::Low(wide, Above::of(carriage.extension(ty))))
                );
            }
            _ => (Type(ty.0 / 2), 2),
        };
        let parts =
            (0..count).map(|_| self.carrier(part, carriage, leaves)).collect::<Result<Vec<_>>>()?;
        Ok(self.of_parts(ty, &parts))
    }

    /// Appends the registers that carry a value, in the order of [`Lowering::carrier`].
    #[inline]
    pub(super) fn leaves(
        &mut self,
        value: Reg,
        carriage: Carriage,
        out: &mut Vec<Reg>,
    ) -> Result<()> {
        if !self.is_leaf(self.type_of(value)) {
            return self.leaves_of_parts(value, carriage, out);
        }
        out.push(self.register(value)?);
        Ok(())
    }

    fn leaves_of_parts(
        &mut self,
        value: Reg,
        carriage: Carriage,
        out: &mut Vec<Reg>,
    ) -> Result<()> {
        let ty = self.type_of(value);
        let parts = if let Some(piece) = self.carrying_piece(ty, carriage) {
            self.pieces(value, piece)?
        } else if ty.is_vector() {
            self.lanes(value)?
        } else if ty.is_float() {
            let bits = self.cast(value, ty.plain())?;
            return self.leaves(bits, carriage, out);
        } else if !is_integer(ty) {
            return Err(Cause::NoRegister(ty).into());
        } else if let regular = self.planner.machine.regular(ty.0)
            && regular != ty
        {
            let wide = self.resize(value, regular, carriage.extension(ty))?;
            return self.leaves(wide, carriage, out);
        } else {
            self.halves(value)?.into()
        };
        parts.into_iter().try_for_each(|part| self.leaves(part, carriage, out))
    }

    /// Gives the result of a phi its value.
    pub(super) fn open_phi(&mut self, inst: Inst) -> Result<()> {
        let def = self.function.defs(inst).first().and_then(|def| def.as_reg());
        let def = def.ok_or_else(|| Error::invalid("a phi has no result"))?;
        let ty = self.type_of(def);
        let carriage = match ty {
            Type(2..32) if !self.holds(ty) => Carriage::Narrow(self.free_extension(inst)),
            _ => Carriage::Phi,
        };
        let leaves = if ty == Type::NONE || self.is_leaf(ty) {
            self.make_real(def)?;
            None
        } else {
            let mut leaves = core::mem::take(&mut self.work.flow.leaves);
            let start = leaves.len() as u32;
            let value = self.carrier(ty, carriage, &mut leaves)?;
            let len = leaves.len() as u32 - start;
            self.work.flow.leaves = leaves;
            self.define(def, value);
            Some(Run { start, len })
        };
        self.work.flow.phis.push(Phi { inst, carriage, leaves });
        Ok(())
    }

    /// An extension that costs nothing for those of a phi's inputs that have been reached.
    fn free_extension(&self, phi: Inst) -> Extension {
        let inputs = self.function.inputs(phi).iter().filter_map(|input| input.as_reg());
        let is_free = |&how: &Extension| {
            inputs.clone().all(|input| match self.value(input).what {
                What::Low(_, above) => above.gives(how),
                what => matches!(what, What::Pending | What::Constant(_) | What::Undefined),
            })
        };
        [Extension::Zero, Extension::Sign].into_iter().find(is_free).unwrap_or(Extension::None)
    }

    /// Gives all phis their inputs.
    pub(super) fn close_phis(&mut self) -> Result<()> {
        self.work.flow.edges.sort_unstable();
        self.work.flow.edges.dedup();
        let (mut leaves, mut sources, mut operands) = core::mem::take(&mut self.work.flow.room);
        for index in 0..self.work.flow.phis.len() {
            let Phi { inst, leaves: own, .. } = self.work.flow.phis[index];
            if own.is_none() && self.is_settled(inst) {
                continue;
            }
            leaves.clear();
            sources.clear();
            self.incoming(index, &mut leaves, &mut sources).map_err(|error| error.at(inst))?;
            let InstData { opcode, block, len, note, .. } = *self.function.inst(inst);
            if own.is_none() && usize::from(len) == 1 + 2 * sources.len() {
                for (pair, &(source, at)) in sources.iter().enumerate() {
                    self.function.set_operand(inst, 1 + 2 * pair, leaves[at].into());
                    self.function.set_operand(inst, 2 + 2 * pair, Operand::block(source));
                }
                continue;
            } else if 2 * sources.len() >= InstData::MAX_OPERANDS {
                return Err(Error::refused("a phi has too many inputs").at(inst));
            }
            let kept = self.function.defs(inst)[0].as_reg();
            (self.position, self.block, self.note) = (self.function.after(inst), block, note);
            self.function.erase(inst);
            for leaf in 0..own.map_or(1, |run| run.len as usize) {
                let def = own.map(|run| run.of(&self.work.flow.leaves)[leaf]).or(kept);
                operands.clear();
                operands.extend(
                    sources.iter().flat_map(|&(source, at)| {
                        [leaves[at + leaf].into(), Operand::block(source)]
                    }),
                );
                self.raw(opcode, def.as_slice(), &operands);
            }
        }
        self.work.flow.room = (leaves, sources, operands);
        Ok(())
    }

    /// Whether a phi's inputs are registers still, and come from the same blocks.
    #[inline]
    fn is_settled(&self, phi: Inst) -> bool {
        let Flow { exits, edges, .. } = &self.work.flow;
        let (operands, values) = (self.function.operands(phi), &self.work.values.all);
        let ty = values.get(operands[0].reg_key()).map(|def| def.ty);
        operands[1..].chunks_exact(2).all(|pair| {
            let (value, from) = (values.get(pair[0].reg_key()), pair[1].as_block());
            let is_kept = |from: Block| {
                exits.get(from.0 as usize) == Some(&Some(from))
                    && edges.binary_search_by_key(&from, |edge| edge.0).is_err()
            };
            value.is_some_and(|own| {
                (own.scope, Some(own.real), Some(own.ty)) == (EVERYWHERE, pair[0].as_reg(), ty)
            }) && from.is_some_and(is_kept)
        })
    }

    /// The blocks that lead to a phi, each with the place in `leaves` of what it brings.
    fn incoming(
        &mut self,
        index: usize,
        leaves: &mut Vec<Reg>,
        sources: &mut Vec<(Block, usize)>,
    ) -> Result<()> {
        let Phi { inst, carriage, .. } = self.work.flow.phis[index];
        let block = self.function.inst(inst).block;
        let ty = self.function.defs(inst)[0].as_reg().map_or(Type::NONE, |def| self.type_of(def));
        for pair in 0..self.function.inputs(inst).len() / 2 {
            let inputs = &self.function.inputs(inst)[2 * pair..];
            let (Some(value), Some(from)) = (inputs[0].as_reg(), inputs[1].as_block()) else {
                return Err(Error::invalid("a phi needs pairs of a register and a block"));
            };
            let Some(&Some(exit)) = self.work.flow.exits.get(from.0 as usize) else { continue };
            self.go_before_branches(exit);
            sources.extend(
                self.work.flow.sources(from, block, exit).map(|source| (source, leaves.len())),
            );
            if ty == Type::NONE {
                leaves.push(self.register(value)?);
            } else {
                let value = self.cast(value, ty)?;
                self.leaves(value, carriage, leaves)?;
            }
        }
        Ok(())
    }

    fn go_before_branches(&mut self, block: Block) {
        let is_branch = |&inst: &Inst| {
            self.target.effects(self.function.opcode(inst)).contains(Effects::BRANCH)
        };
        let mut position = self.function.end(block);
        while let Some(branch) = self.function.prev(position).filter(is_branch) {
            position = branch;
        }
        (self.position, self.block, self.note) = (position, block, 0);
    }

    /// Goes on in an empty block. The walk moves there what is left of the input's block.
    pub(super) fn go_to(&mut self, block: Block) {
        (self.position, self.block) = (self.function.end(block), block);
    }

    /// Starts a loop, and gives its variables.
    pub(super) fn open_loop(&mut self, values: &[Reg]) -> Result<(OpenLoop, Vec<Reg>)> {
        let (mut first, mut variables, mut carriers) = (Vec::new(), Vec::new(), Vec::new());
        for &value in values {
            self.leaves(value, Carriage::Phi, &mut first)?;
            carriers.push(self.carrier(self.type_of(value), Carriage::Phi, &mut variables)?);
        }
        let (before, top) = (self.block, self.function.add_block_after(self.block));
        self.branch(None, top)?;
        self.go_to(top);
        Ok((OpenLoop { before, top, first, variables }, carriers))
    }

    pub(super) fn close_loop(&mut self, open: OpenLoop, done: Reg, values: &[Reg]) -> Result<()> {
        let mut next = Vec::new();
        values.iter().try_for_each(|&value| self.leaves(value, Carriage::Phi, &mut next))?;
        let types =
            |regs: &[Reg]| regs.iter().map(|&reg| self.function.reg(reg).ty).collect::<Vec<_>>();
        if types(&next) != types(&open.first) {
            return Err(Error::invalid("a loop's variables change their types"));
        }
        let (bottom, after) = (self.block, self.function.add_block_after(self.block));
        self.branch(Some((done, after)), open.top)?;
        self.position = self.function.after(self.function.end(open.top));
        for ((&variable, &first), next) in open.variables.iter().zip(&open.first).zip(next) {
            self.raw(
                G_PHI,
                &[variable],
                &[first.into(), Operand::block(open.before), next.into(), Operand::block(bottom)],
            );
        }
        self.go_to(after);
        Ok(())
    }

    /// Ends the block: to one block if a condition holds, and else to another.
    pub(super) fn branch(&mut self, taken: Option<(Reg, Block)>, otherwise: Block) -> Result<()> {
        match taken.filter(|&(_, then)| then != otherwise) {
            Some((condition, then)) => {
                self.effect(G_BRCOND, &[condition.into(), Operand::block(then)])?;
                self.function.set_successors(self.block, &[then, otherwise]);
            }
            None => self.function.set_successors(self.block, &[otherwise]),
        }
        self.effect(G_BR, &[Operand::block(otherwise)])
    }
}
