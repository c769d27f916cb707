//! Writes the operands of an output, with the steps that make those which are neither fixed nor matched.

use super::Writer;
use crate::expr::Expr;
use crate::graph::operations::hook_arg;
use crate::model::{self, Sort, SymbolBase, Value};
use matcher_runtime::ir::{Class, Operand};
use matcher_runtime::table::{Arg, Step};

pub(super) fn literal(bits: Operand) -> Arg {
    Arg { bits, slot: Arg::EMPTY, class: Class::ANY, uses: 0 }
}

pub(super) fn from_slot(slot: u8) -> Arg {
    Arg { bits: Operand(0), slot, class: Class::ANY, uses: 1 }
}

/// A name as MIR spells a symbol outside the module.
fn external(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-$".contains(&byte);
    if name.bytes().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return format!("&{name}");
    }
    let escape = |byte: u8| {
        if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") }
    };
    format!("&\"{}\"", name.bytes().map(escape).collect::<String>())
}

impl Writer<'_, '_> {
    pub(super) fn arg(&mut self, operand: &model::Operand) -> Arg {
        let small = |expr: &Expr| Operand::small_imm(expr.as_constant()? as i64);
        match operand.value {
            Value::Register(reg)
                if self.model.register(reg).live_in && !self.written.contains(&reg) =>
            {
                let class = self.model.register(reg).class;
                Arg {
                    class: operand.class,
                    ..from_slot(self.made(|to| Step::LiveIn { to, reg, class }))
                }
            }
            Value::Register(reg) => literal(Operand::phys(reg)),
            Value::NoReg => literal(Operand::NO_REG),
            Value::SubregIndex(subreg) => literal(Operand::subreg_index(subreg)),
            Value::Intrinsic(id) => literal(Operand::intrinsic(id)),
            Value::Imm(ref expr) => {
                small(expr).map_or_else(|| from_slot(self.number(expr)), literal)
            }
            Value::Part(var, subreg) => Arg {
                bits: Operand(0).with_subreg(subreg),
                class: operand.class,
                ..from_slot(self.slot(var))
            },
            ref value => Arg { class: operand.class, ..from_slot(self.value_slot(value)) },
        }
    }

    /// The slot of a variable, or of an operand that a step makes.
    fn value_slot(&mut self, value: &Value) -> u8 {
        match *value {
            Value::Var(var) => self.slot(var),
            Value::Typed(ref expr, format) => {
                let from = self.number(expr);
                self.made(|to| Step::Convert { from, to, format })
            }
            Value::Predicate(ref expr) => {
                let from = self.number(expr);
                self.made(|to| Step::ToPredicate { from, to })
            }
            Value::Symbol { ref base, flag, ref offset } => {
                let from = self.symbol_slot(base);
                let offset = offset.as_ref().map(|offset| self.number(offset));
                self.made(|to| Step::Symbol { from, to, offset, flag })
            }
            Value::Render(hook, ref vars) => {
                let arg = |&var| hook_arg(self.slot(var), self.case.var(var).sort == Sort::Inst);
                let args = vars.iter().map(arg).collect();
                let args = self.filler.pools.hook_args.add(args);
                self.made(|to| Step::Render { to, len: args.1 as u8, hook, args: args.0 })
            }
            _ => unreachable!("other values are literals or have their own slot"),
        }
    }

    fn symbol_slot(&mut self, base: &SymbolBase) -> u8 {
        match base {
            &SymbolBase::Var(var) => self.slot(var),
            SymbolBase::Pool(constant) => {
                let from = self.value_slot(constant);
                self.made(|to| Step::Pool { from, to })
            }
            SymbolBase::External(name) => {
                let name = self.filler.pools.name(&external(name));
                self.made(|to| Step::External { to, name })
            }
        }
    }
}
