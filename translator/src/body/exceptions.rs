//! `invoke`, `landingpad` and `resume`.
//!
//! Each `invoke` unwinds to a block of its own, which takes the unwinder's two values and jumps to
//! the IR's pad. The `landingpad` there is a pair of phis.

use super::Translation;
use crate::error::{Locate, Result, invalid, unsupported};
use alloc::{collections::BTreeMap, vec::Vec};
use llvm_reader::{self as llvm, Constant, Inst, Opcode, Operand, TypeData, Value};
use matcher_runtime::build::Callee;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, Block, Clause, Landing, Reg, Signature, Type};

/// An exception's address, and the number of its type.
const UNWOUND: [Type; 2] = [Type::P0, Type::S32];

struct Pad {
    landing: u32,
    arrivals: Vec<(Block, [Reg; 2])>,
}

#[derive(Default)]
pub struct Landings(BTreeMap<Block, Pad>);

impl Landings {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Lists the blocks that lead to a pad, and the values that they bring.
    pub fn arrivals(&self, pad: Block, sources: &mut Vec<Block>, inputs: &mut Vec<Reg>) {
        for (source, values) in self.0.get(&pad).iter().flat_map(|pad| &pad.arrivals) {
            sources.push(*source);
            inputs.extend(values);
        }
    }
}

impl Translation<'_> {
    pub(super) fn invoke(&mut self, inst: &Inst) -> Result {
        let [.., normal, pad] = self.body.operands(inst) else {
            return invalid("it names no blocks");
        };
        let (from, normal, pad) = (self.build.block(), self.block_of(normal)?, self.block_of(pad)?);
        if self.unit.source(self.id).function().is_none_or(|own| own.personality.is_none()) {
            return invalid("a function with an `invoke` needs a `personality`");
        }
        if normal == pad {
            return invalid("an `invoke` cannot return to its landing pad");
        }
        let landing = self.landing(pad)?;
        self.with_list(|this, results| {
            this.invoke_callee(inst, landing, results)?;
            let own = this.build.add_block();
            let is_private =
                this.scratch.order.edges[normal.0 as usize] == 1 && !this.has_phis(normal);
            let next = if is_private { normal } else { this.add_next_block() };
            this.build.inst(G_UNWIND_EDGE, &[], &[ir::Operand::block(own)])?;
            this.build.jump(next)?;

            this.build.switch_to(next)?;
            this.define_all(inst, results);
            if !is_private {
                this.build.jump(normal)?;
                this.scratch.edges.detours.insert((from, normal), next);
            }

            this.build.switch_to(own)?;
            let values = [this.build.reg(UNWOUND[0])?, this.build.reg(UNWOUND[1])?];
            this.build.inst(G_LANDING_PAD, &values, &[])?;
            this.build.jump(pad)?;
            let edges = &mut this.scratch.edges;
            edges.detours.insert((from, pad), own);
            let pad = edges.landings.0.entry(pad).or_insert(Pad { landing, arrivals: Vec::new() });
            pad.arrivals.push((own, values));
            Ok(())
        })
    }

    /// The number of the landing that says what a pad catches.
    fn landing(&mut self, pad: Block) -> Result<u32> {
        if let Some(known) = self.scratch.edges.landings.0.get(&pad) {
            return Ok(known.landing);
        }
        let body = self.body;
        let mut insts = body.insts[body.blocks[pad.0 as usize].insts.clone()].iter();
        let inst = match insts.find(|inst| inst.opcode != Opcode::Phi) {
            Some(inst) if inst.opcode == Opcode::LandingPad => inst,
            Some(inst) if matches!(inst.opcode, Opcode::CatchSwitch | Opcode::CleanupPad) => {
                return unsupported(format_args!("`{}`", inst.opcode)).at(inst.span);
            }
            _ => return invalid("an `invoke` must unwind to a `landingpad`"),
        };
        self.check_unwound(inst.ty).at(inst.span)?;
        let clauses = body.operands(inst).iter().map(|clause| self.clause(clause).at(clause.span));
        let clauses = clauses.collect::<Result<_>>()?;
        let cleanup = inst.flags.contains(llvm::Flags::CLEANUP);
        Ok(self.build.function().add_landing(Landing { cleanup, clauses }))
    }

    fn check_unwound(&mut self, ty: llvm::Type) -> Result {
        let leaves = self.flatten(ty)?;
        match self.scratch.shapes.leaves[leaves].iter().map(|leaf| leaf.ty).eq(UNWOUND) {
            true => Ok(()),
            false => unsupported("an exception that is no `{ ptr, i32 }`"),
        }
    }

    fn clause(&mut self, clause: &Operand) -> Result<Clause> {
        let listed = match (&self.body.types[clause.ty], clause.value) {
            (TypeData::Array { length: 0, .. }, _) => &[],
            (TypeData::Array { .. }, Value::Constant(id)) => self.body.constant(id).operands(),
            (TypeData::Array { .. }, _) => core::slice::from_ref(clause),
            _ => return self.type_number(clause).map(Clause::Catch),
        };
        listed.iter().map(|own| self.type_number(own)).collect::<Result<_>>().map(Clause::Filter)
    }

    /// The number that a pad gets for an exception of the type that this global describes.
    pub(super) fn type_number(&mut self, description: &Operand) -> Result<u32> {
        let global = match description.value {
            Value::Zero => None,
            Value::Global(id) => Some(self.unit.global(id)?),
            Value::Constant(id) => match self.body.constant(id) {
                Constant::Expression { opcode: Opcode::Bitcast, operands, .. } => {
                    return self.type_number(&operands[0]);
                }
                _ => return unsupported("a type of exception that is no global"),
            },
            _ => return invalid("a type of exception must be a global or `null`"),
        };
        Ok(self.build.function().exception_type(global))
    }

    pub(super) fn resume(&mut self, exception: &Operand) -> Result {
        self.check_unwound(exception.ty)?;
        self.with_list(|this, list| {
            this.gather(exception, list)?;
            let signature = Signature::new(&UNWOUND[..1], &[]);
            this.build.call_with(Callee::External("_Unwind_Resume"), &signature, &list[..1])?;
            Ok(this.build.unreachable().map(drop)?)
        })
    }
}
