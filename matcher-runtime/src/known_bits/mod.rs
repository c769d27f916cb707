//! What is sure of a register's bits, from an analysis of bounded depth.
//!
//! It reads generic instructions only, and stops at phis and at `G_FREEZE`, which may turn poison
//! into any value. A value of more than 64 bits is known only if it is a constant. For a vector,
//! the answer holds of every lane.

mod facts;
#[cfg(test)]
mod tests;

use crate::Target;
use crate::exec::int_constant;
use crate::ir::{Function, Inst, Operand, Reg, RegData, opcode::*};
use crate::table::Upper;
use facts::{Facts, low};

/// How many instructions lie on the longest path that the analysis follows.
pub const MAX_DEPTH: u32 = 6;

/// The low 64 bits of a value, or of each lane, that are sure to be clear and sure to be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

/// The known bits of a register. None above its width is known.
pub fn known_bits(target: &Target, function: &Function, reg: Reg) -> KnownBits {
    let operand = Operand::reg(reg);
    match (Analysis { target, function }).facts(operand, MAX_DEPTH) {
        Some(Facts { zeros, ones, .. }) => KnownBits { zeros, ones },
        None => int_constant(target, function, operand)
            .map(|value| KnownBits { zeros: !value as u64, ones: value as u64 })
            .unwrap_or_default(),
    }
}

/// How many of a register's top bits are sure to be equal; at least 1.
pub fn sign_bits(target: &Target, function: &Function, reg: Reg) -> u32 {
    let operand = Operand::reg(reg);
    match (Analysis { target, function }).facts(operand, MAX_DEPTH) {
        Some(facts) => facts.sign,
        None => int_constant(target, function, operand).map_or(1, |value| {
            let unused = 128u32.saturating_sub(target.lane_bits(function.reg(reg).ty()));
            (value ^ value >> 127).leading_zeros().saturating_sub(unused).max(1)
        }),
    }
}

#[derive(Clone, Copy)]
struct Analysis<'a> {
    target: &'a Target,
    function: &'a Function,
}

impl Analysis<'_> {
    /// The facts of an operand, if it is a whole register with lanes of 1 to 64 bits.
    fn facts(self, operand: Operand, depth: u32) -> Option<Facts> {
        let reg = self.function.reg_of(operand).filter(|_| operand.subreg() == 0)?;
        let width = Some(self.target.lane_bits(reg.ty())).filter(|bits| (1..=64).contains(bits))?;
        let derived = reg.def().and_then(|def| self.derive(def, operand, reg, width, depth));
        Some(derived.map_or(Facts::unknown(width), Facts::settled))
    }

    /// What its def says of `operand`. A def that is malformed says nothing.
    fn derive(
        self,
        def: Inst,
        operand: Operand,
        reg: &RegData,
        width: u32,
        depth: u32,
    ) -> Option<Facts> {
        let function = self.function;
        let (opcode, inputs) = (function.opcode(def), function.inputs(def));
        if opcode == G_CONSTANT {
            return Some(Facts::constant(width, function.number(*inputs.first()?)? as u64));
        }
        let depth = depth.checked_sub(1)?;
        let any = |index: usize| self.facts(*inputs.get(index)?, depth);
        let same = |index| any(index).filter(|facts| facts.width == width);
        // For operations that lose all with one unknown input, so that the other is not visited.
        let telling = |index| same(index).filter(|&facts| facts != Facts::unknown(width));
        let number = |index: usize| u32::try_from(function.number(*inputs.get(index)?)?).ok();
        let field = |bits: u32| (1..=width).contains(&bits).then_some(bits);
        let amount = || any(1).map_or((0, width - 1), |amount| amount.amounts(width));
        let is_second =
            || function.defs(def).get(1).map(|def| def.as_reg()) == Some(operand.as_reg());
        let loaded = || match function.memory(def) {
            [memory] if !reg.ty().is_vector() => Some(Facts::unknown(field(memory.bits)?)),
            _ => None,
        };
        Some(match opcode {
            COPY => same(0)?,
            G_AND | G_PTRMASK => same(0)?.and(same(1)?),
            G_OR => same(0)?.or(same(1)?),
            G_XOR => telling(0)?.xor(same(1)?),

            G_ICMP | G_FCMP | G_IS_FPCLASS => self.boolean(reg, width)?,
            G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO | G_UADDE | G_SADDE
            | G_USUBE | G_SSUBE
                if is_second() =>
            {
                self.boolean(reg, width)?
            }
            G_SELECT => telling(1)?.either(same(2)?),
            G_SMIN | G_SMAX | G_UMAX => telling(0)?.either(same(1)?),
            G_UMIN => {
                let (first, second) = (same(0)?, same(1)?);
                first.either(second).at_most(first.max().min(second.max()))
            }

            G_ADD | G_PTR_ADD | G_UADDO | G_SADDO => telling(0)?.add(same(1)?),
            G_SUB | G_USUBO | G_SSUBO => telling(0)?.sub(same(1)?),
            G_MUL | G_UMULO | G_SMULO => same(0)?.mul(same(1)?),
            G_UDIV => Facts::unknown(width).at_most(same(0)?.max() / same(1)?.ones.max(1)),
            G_UREM => same(0)?.urem(same(1)?),
            G_SREM => Facts { sign: same(0)?.sign, ..Facts::unknown(width) },

            G_SHL => same(0)?.shl(amount()),
            G_LSHR => same(0)?.lshr(amount()),
            G_ASHR => same(0)?.ashr(amount()),
            G_UBFX | G_SBFX => {
                let bits = field(any(2)?.value()?.try_into().ok()?)?;
                let part = same(0)?.lshr(amount()).resize(bits, Upper::Zero);
                part.resize(width, if opcode == G_UBFX { Upper::Zero } else { Upper::Sign })
            }
            G_CTPOP | G_CTLZ | G_CTTZ | G_CTLZ_ZERO_UNDEF | G_CTTZ_ZERO_UNDEF => {
                let counted = self.target.lane_bits(function.reg_of(*inputs.first()?)?.ty());
                let never_all = matches!(opcode, G_CTLZ_ZERO_UNDEF | G_CTTZ_ZERO_UNDEF);
                Facts::unknown(width).at_most(counted.checked_sub(never_all.into())?.into())
            }

            G_ZEXT | G_TRUNC | G_PTRTOINT | G_INTTOPTR => any(0)?.resize(width, Upper::Zero),
            G_SEXT => any(0)?.resize(width, Upper::Sign),
            G_ANYEXT => any(0)?.resize(width, Upper::Undefined),
            G_SEXT_INREG | G_ASSERT_SEXT => {
                same(0)?.resize(field(number(1)?)?, Upper::Zero).resize(width, Upper::Sign)
            }
            G_ASSERT_ZEXT => same(0)?.and(Facts::constant(width, low(field(number(1)?)?))),
            G_ASSERT_ALIGN => {
                same(0)?.and(Facts::constant(width, !low(number(1)?.checked_ilog2()?)))
            }
            G_ZEXTLOAD => loaded()?.resize(width, Upper::Zero),
            G_SEXTLOAD => loaded()?.resize(width, Upper::Sign),
            G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC | G_SPLAT_VECTOR => {
                Facts::constant(width, int_constant(self.target, function, operand)? as u64)
            }
            _ => return None,
        })
    }

    fn boolean(self, reg: &RegData, width: u32) -> Option<Facts> {
        Some(Facts::unknown(1).resize(width, self.target.kind(reg.kind())?.boolean))
    }
}
