//! What expressions can read of a rule.

use super::{Builder, Meaning};
use crate::expr::{Expr, Scope};
use crate::model::{Operand, Sort, Value, VarId};
use matcher_runtime::ir::Role;
use matcher_runtime::table::{Input, Property};

const OF_REGISTERS: [(&str, Property); 5] = [
    ("width", Property::Width),
    ("known_zeros", Property::KnownZeros),
    ("known_ones", Property::KnownOnes),
    ("sign_bits", Property::SignBits),
    ("uses", Property::Uses),
];

const OF_SYMBOLS: [(&str, Property); 8] = [
    ("tls_model", Property::TlsModel),
    ("offset", Property::Offset),
    ("align", Property::SymbolAlign),
    ("size", Property::SymbolSize),
    ("dso_local", Property::DsoLocal),
    ("thread_local", Property::ThreadLocal),
    ("extern_weak", Property::ExternWeak),
    ("is_function", Property::IsFunction),
];

const OF_INSTS: [(&str, Property); 6] = [
    ("memory_bits", Property::MemoryBits),
    ("align", Property::MemoryAlign),
    ("space", Property::MemorySpace),
    ("volatile", Property::Volatile),
    ("invariant", Property::Invariant),
    ("non_temporal", Property::NonTemporal),
];

/// A property of a variable, as an expression.
pub(super) fn input(var: VarId, property: Property) -> Expr {
    use Property::*;
    let boolean = matches!(
        property,
        DsoLocal | ThreadLocal | ExternWeak | IsFunction | Volatile | Invariant | NonTemporal
    );
    Expr::input(Input { subject: var.0, property }.id(), if boolean { 1 } else { 64 })
}

impl Builder<'_> {
    /// The number in a variable, if it holds one.
    pub(super) fn number(&self, var: VarId) -> Option<Expr> {
        let wide = || Expr::input(Input { subject: var.0, property: Property::Value }.id(), 128);
        match *self.sort(var) {
            Sort::Wide(_) => Some(wide()),
            Sort::Float(Some(reg)) if self.lane_width(reg).is_some_and(|bits| bits > 64) => {
                Some(wide())
            }
            Sort::Imm { .. }
            | Sort::Float(_)
            | Sort::Operand(Role::IntPredicate | Role::FloatPredicate) => {
                Some(input(var, Property::Value))
            }
            _ => None,
        }
    }

    pub(super) fn width(&self, reg: VarId) -> Expr {
        self.lane_width(reg)
            .map_or_else(|| input(reg, Property::Width), |bits| Expr::constant(bits.into(), 64))
    }
}

impl Scope for Builder<'_> {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        let number = match self.look_up(name)? {
            Meaning::Var(var) => self.number(var),
            Meaning::Value(Operand { value: Value::Imm(expr), .. }) => Some(expr),
            Meaning::Value(_) => None,
        };
        Some(number.ok_or_else(|| {
            format!("`{name}` is not a number that is known when the rule is matched")
        }))
    }

    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>> {
        let find = |table: &[(&str, Property)]| {
            table.iter().find(|(name, _)| *name == function).map(|entry| entry.1)
        };
        let subject = if find(&OF_REGISTERS).is_some() {
            "register of the pattern"
        } else {
            find(&OF_SYMBOLS).map(|_| "symbol").or(find(&OF_INSTS).map(|_| "instruction"))?
        };
        let Meaning::Var(var) = self.look_up(variable)? else { return None };
        let found = match *self.sort(var) {
            Sort::Reg { .. } if function == "width" => Some(self.width(var)),
            Sort::Imm { of: Some(reg), .. } | Sort::Wide(reg) | Sort::Float(Some(reg))
                if function == "width" =>
            {
                Some(self.width(reg))
            }
            Sort::Imm { .. } if function == "width" => return None,
            Sort::Reg { .. } => find(&OF_REGISTERS).map(|property| input(var, property)),
            Sort::Operand(Role::Symbol) => find(&OF_SYMBOLS).map(|property| input(var, property)),
            Sort::Inst => find(&OF_INSTS).map(|property| input(var, property)),
            _ => None,
        };
        if found.is_none() && self.model.library.contains(function) {
            return None;
        }
        Some(
            found.ok_or_else(|| {
                format!("`{function}` takes a {subject}, and `{variable}` is not one")
            }),
        )
    }

    fn names(&self) -> Vec<String> {
        let properties = OF_REGISTERS
            .iter()
            .chain(&OF_SYMBOLS)
            .chain(&OF_INSTS)
            .map(|(name, _)| name.to_string());
        self.bindings.keys().map(|name| name.to_string()).chain(properties).collect()
    }
}
