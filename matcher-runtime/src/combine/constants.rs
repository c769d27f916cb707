//! Shares the constants that rules make with those of the entry block, where an IR translator puts
//! them. Without this, each `x * 8` that becomes `x << 3` would add an instruction.

use crate::ir::{Block, Function, Inst, Reg, Type, opcode};

const SLOT_BITS: u32 = 8;

/// A cache of constants in the entry block. A collision costs only a second copy of one.
#[derive(Clone)]
pub(super) struct Constants([Inst; 1 << SLOT_BITS]);

impl Default for Constants {
    fn default() -> Self {
        Constants([Inst::NONE; 1 << SLOT_BITS])
    }
}

/// The register, type and value of a live `G_CONSTANT` that has no bank or class.
#[inline(always)]
fn parts(function: &Function, inst: Inst) -> Option<(Reg, Type, i128)> {
    function.insts.get(inst.0 as usize).filter(|data| data.opcode == opcode::G_CONSTANT)?;
    let &[def, value] = function.operands(inst) else { return None };
    let reg = function.reg_of(def).filter(|reg| reg.class == crate::ir::Class::ANY)?;
    Some((def.as_reg()?, reg.ty, function.number(value)?))
}

impl Constants {
    pub fn clear(&mut self) {
        self.0.fill(Inst::NONE);
    }

    /// Gives an equal constant that can stand for a new one, or else remembers this one.
    /// While `sweeping`, all that are remembered lie above it.
    #[inline(always)]
    pub fn share(
        &mut self,
        function: &mut Function,
        inst: Inst,
        is_new: bool,
        sweeping: bool,
    ) -> Option<Reg> {
        let in_entry = function.inst(inst).block() == Block(0);
        if if in_entry { !sweeping } else { !is_new } {
            return None;
        }
        let (_, ty, value) = parts(function, inst)?;
        let key = value as u64 ^ u64::from(ty.0) << 32;
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
        let slot = &mut self.0[hash as usize];
        if is_new {
            let known = parts(function, *slot).filter(|known| (known.1, known.2) == (ty, value));
            if let Some((twin, ..)) = known {
                return Some(twin);
            } else if !in_entry {
                hoist(function, inst);
            }
        }
        *slot = inst;
        None
    }
}

/// Moves a constant to the entry block, just below what defines the arguments. It then serves
/// many lines, so it has no debug location.
fn hoist(function: &mut Function, constant: Inst) {
    let is_work = |&inst: &Inst| match (function.opcode(inst), function.defs(inst)) {
        (opcode::COPY, [def]) => def.as_reg().is_none(),
        (other, _) => other != opcode::G_ARGUMENTS && !other.is_debug(),
    };
    let position = function.insts(Block(0)).find(is_work).unwrap_or(function.end(Block(0)));
    function.move_before(constant, position);
    function.insts[constant.0 as usize].note = 0;
}
