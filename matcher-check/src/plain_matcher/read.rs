//! Evaluates guards and outputs on what a match has bound.

use super::{Bound, Match, PlainMatcher, Search};
use matcher_gen::expr::Expr;
use matcher_gen::model::Value;
use matcher_runtime::ir::{Function, MemFlags, Operand};
use matcher_runtime::known_bits::{known_bits, sign_bits};
use matcher_runtime::table::{Input, Property};

impl PlainMatcher<'_> {
    /// The value of an expression's input. One that its subject does not have reads as 0.
    pub fn read(&self, function: &Function, bound: &[Bound], id: u32) -> u128 {
        let Input { subject, property } = Input::from_id(id);
        self.property(function, bound[subject as usize], property).unwrap_or(0)
    }

    fn property(&self, function: &Function, subject: Bound, property: Property) -> Option<u128> {
        use Property::*;
        let power = |log2: u8| 1u128.checked_shl(log2.into());
        let operand = match subject {
            Bound::Operand(operand) => operand,
            Bound::Number(number) if property == Value => return Some(number as u128),
            Bound::Inst(inst) => {
                let memory = function.memory(inst).first()?;
                return match property {
                    MemoryBits => Some(memory.bits.into()),
                    MemoryAlign => power(memory.align_log2),
                    MemorySpace => Some(memory.space.into()),
                    Volatile => Some(memory.flags.contains(MemFlags::VOLATILE).into()),
                    Invariant => Some(memory.flags.contains(MemFlags::INVARIANT).into()),
                    NonTemporal => Some(memory.flags.contains(MemFlags::NON_TEMPORAL).into()),
                    _ => None,
                };
            }
            _ => return None,
        };
        let (reg, symbol) = (operand.as_reg(), function.symbol_of(operand));
        Some(match property {
            Value => function.number(operand)? as u128,
            Width => self.model.lane_bits(function.reg(reg?).ty()).into(),
            KnownZeros => known_bits(self.target, function, reg?).zeros.into(),
            KnownOnes => known_bits(self.target, function, reg?).ones.into(),
            SignBits => sign_bits(self.target, function, reg?).into(),
            Uses => function.reg(reg?).uses().into(),
            Offset => symbol?.offset as u128,
            DsoLocal => symbol?.facts.dso_local.into(),
            ThreadLocal => symbol?.facts.thread_local.into(),
            ExternWeak => symbol?.facts.extern_weak.into(),
            IsFunction => symbol?.facts.function.into(),
            SymbolAlign => power(symbol?.facts.align_log2)?,
            TlsModel => symbol?.facts.tls_model.into(),
            SymbolSize => symbol?.facts.size.into(),
            _ => return None,
        })
    }
}

impl Search<'_> {
    pub(super) fn evaluate(&self, expr: &Expr, bound: &[Bound]) -> u128 {
        expr.eval(|id| self.matcher.read(self.function, bound, id))
    }

    /// What is known of an output's value before anything is built.
    pub(super) fn output(&self, value: &Value, found: &Match) -> Bound {
        match value {
            Value::Var(var) => found.bound[var.0 as usize],
            Value::Imm(expr) => Bound::Number((self.evaluate(expr, &found.bound) as i64).into()),
            Value::Register(reg) => Bound::Operand(Operand::phys(*reg)),
            Value::NoReg => Bound::Operand(Operand::NO_REG),
            _ => Bound::Unset,
        }
    }
}
