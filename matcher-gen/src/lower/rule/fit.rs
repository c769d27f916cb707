//! Makes sure that every immediate fits the field that it goes to.

use super::{Builder, plain::ANY_NUMBER};
use crate::expr::Expr;
use crate::lower::terms::{Checked, fault};
use crate::model::{Guard, GuardOrigin, Sort, VarId};
use crate::source::{Diagnostic, Span};
use matcher_runtime::table::{Input, Property};

/// A range of no more values than this is tried one by one, which spares the matcher a test.
const FEW_VALUES: u64 = 256;

/// An immediate on its way to a field. Its range may depend on types still to be inferred.
pub(super) struct Pending {
    pub value: Expr,
    pub kind: usize,
    pub span: Span,
    /// The field's name, and its owner's.
    pub field: (crate::source::Name, crate::source::Name),
}

impl Builder<'_> {
    pub(super) fn settle_fits(&mut self) -> Vec<Diagnostic> {
        let vars = (0..self.case.vars.len() as u32).map(VarId);
        let mut faults: Vec<_> =
            vars.filter_map(|var| self.read_literal_at_width(var).err()).collect();
        faults.extend(
            std::mem::take(&mut self.fits).into_iter().filter_map(|fit| self.settle_fit(fit).err()),
        );
        faults
    }

    /// Constants are held sign-extended, so at 8 bits the literal 255 must be looked for as -1.
    fn read_literal_at_width(&mut self, var: VarId) -> Checked<()> {
        let Sort::Imm { range: (low, high), of: Some(reg), .. } = *self.sort(var) else {
            return Ok(());
        };
        let (least, most) = self.range_of_constants(reg);
        if low <= most && high >= least {
            return Ok(());
        }
        match self.lane_width(reg).filter(|&bits| low > most && high >> bits == 0) {
            Some(bits) => {
                if let Sort::Imm { range, .. } = self.sort_mut(var) {
                    *range = (low | -1 << bits, high | -1 << bits);
                }
                Ok(())
            }
            None => fault(
                self.case.var(var).span,
                format!("a constant here is from {least} to {most}, so this never matches"),
            ),
        }
    }

    fn range_of_constants(&self, reg: VarId) -> (i64, i64) {
        self.case.range_of_constants(self.model, reg).unwrap_or(ANY_NUMBER)
    }

    fn range_of_input(&self, id: u32) -> Option<(i64, i64)> {
        let Input { subject, property } = Input::from_id(id);
        match (property, self.sort(VarId(subject))) {
            (Property::Value, &Sort::Imm { range: (low, high), of, .. }) => {
                let (least, most) = of.map_or(ANY_NUMBER, |reg| self.range_of_constants(reg));
                Some((low.max(least), high.min(most)))
            }
            (Property::Value, Sort::Operand(role)) => role.predicates(),
            _ => None,
        }
    }

    fn settle_fit(
        &mut self,
        Pending { value, kind, span, field: (field, owner) }: Pending,
    ) -> Checked<()> {
        let decl = &self.model.immediates[kind];
        let bare =
            value.as_input().map(Input::from_id).filter(|input| input.property == Property::Value);
        let (low, high) = value.signed_range(|id| self.range_of_input(id));
        let has_kind = bare.is_some_and(|input| matches!(self.sort(VarId(input.subject)), Sort::Imm { kinds, .. } if kinds.contains(&kind)));
        let fits = |value: i64| decl.test.eval(|_| value as u64 as u128) != 0;
        if has_kind
            || decl.dense && decl.range.0 <= low && high <= decl.range.1
            || high.abs_diff(low) < FEW_VALUES && (low..=high).all(fits)
        {
            return Ok(());
        }
        let place = || format!("`{field}` of `{owner}`, which is {}", decl.name);
        let expr = decl.test.substitute(0, &value);
        let holds = if low == high { Some(0) } else { expr.as_constant() };
        match holds {
            Some(0) => {
                return fault(
                    span,
                    format!(
                        "{} does not fit {}",
                        if low == high { low.to_string() } else { "this".into() },
                        place()
                    ),
                );
            }
            Some(_) => return Ok(()),
            None => {}
        }
        let guarded = |input: Input| {
            self.case.guards.iter().any(|guard| guard.expr.inputs().contains(&input.id()))
        };
        if bare.is_some_and(|input| !guarded(input)) {
            let range = if (low, high) == ANY_NUMBER {
                "any number".into()
            } else {
                format!("from {low} to {high}")
            };
            let error =
                Diagnostic::new(span, format!("this may be {range}, and may not fit {}", place()));
            return Err(error.help(format!("match it as `Imm(.., {})`, or add a guard", decl.name)));
        }
        if self.case.guards.iter().all(|guard| guard.expr != expr) {
            self.case.guards.push(Guard { expr, span, origin: GuardOrigin::Kind(value, kind) });
        }
        Ok(())
    }
}
