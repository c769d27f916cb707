//! Puts a counterexample into words.

use super::effects::Comparison;
use super::instance::Instance;
use super::sample::{Assignment, evaluate};
use crate::semantics::terms::Terms;
use matcher_gen::expr::Id;
use matcher_gen::model::{Sort, VarId};
use matcher_runtime::expr::signed;
use matcher_runtime::ir::{Ordering, Predicate, Role};
use std::mem::take;

/// How a counterexample shows a value.
#[derive(Clone, Copy)]
enum Style {
    Bits,
    Number,
    Predicate,
    Ordering,
    /// Only the name, and only if the value is true.
    Mention,
}

/// The ways in which an instance can fail, and the values to show when it does.
#[derive(Default)]
pub struct Report {
    faults: Vec<(String, Id)>,
    comparisons: Vec<Comparison>,
    shown: Vec<(String, Style, Id)>,
    types: Vec<String>,
}

impl Instance<'_, '_> {
    /// Takes the failures, and names the values that a counterexample lists.
    pub(super) fn report(&mut self) -> Report {
        let (mut shown, mut types) = (Vec::new(), Vec::new());
        for (var, declared) in (0..).map(VarId).zip(&self.case.vars) {
            shown.extend(
                self.accesses
                    .get(&var)
                    .map(|access| ("ordering".into(), Style::Ordering, access.ordering)),
            );
            let (Some(name), Some(held)) = (&declared.name, self.held.get(&var)) else { continue };
            let style = match declared.sort {
                Sort::Temp(_) | Sort::GenericTemp { .. } => continue,
                Sort::Imm { .. } | Sort::Wide(_) => Style::Number,
                Sort::Operand(Role::IntPredicate | Role::FloatPredicate) => Style::Predicate,
                Sort::Reg { group, .. } => {
                    types.extend(self.types.get(&group).map(|ty| format!("{name}: {ty}")));
                    Style::Bits
                }
                _ => Style::Bits,
            };
            shown.push((name.to_string(), style, *self.registers.get(&var).unwrap_or(&held.value)));
            shown.push((format!("{name} is poison"), Style::Mention, held.poison));
        }
        shown.extend(
            self.effects
                .source
                .loads
                .iter()
                .map(|load| ("the value loaded".into(), Style::Bits, load.value)),
        );
        for &(_, flag, value) in &self.open_flags {
            shown.extend(flag.iter_names().map(|(name, _)| {
                (format!("{} is set", name.to_lowercase()), Style::Mention, value)
            }));
        }
        let (faults, comparisons) =
            (take(&mut self.effects.faults), take(&mut self.effects.comparisons));
        Report { faults, comparisons, shown, types }
    }
}

impl Report {
    /// The types of the named registers, if there are any.
    pub fn typing(&self) -> Option<String> {
        (!self.types.is_empty()).then(|| format!("types: {}", self.types.join(", ")))
    }

    /// What goes wrong on `inputs`, and the details.
    pub fn describe(&self, terms: &Terms, inputs: &Assignment) -> (String, Vec<String>) {
        let compared = self
            .comparisons
            .iter()
            .flat_map(|comparison| [comparison.expected, comparison.found, comparison.fails]);
        let roots =
            self.shown.iter().map(|shown| shown.2).chain(self.faults.iter().map(|fault| fault.1));
        let order = terms.program.needed(roots.chain(compared));
        let values = evaluate(&terms.program, &order, inputs);
        let bits = |id: Id| match terms.width(id) {
            1 => values[id.index()].to_string(),
            _ => format!("{:#x}", values[id.index()]),
        };
        let shown = self.shown.iter().filter_map(|(name, style, id)| {
            let value = values[id.index()];
            let text = match style {
                Style::Mention => return (value == 1).then(|| name.clone()),
                Style::Bits => bits(*id),
                Style::Number => signed(value, terms.width(*id)).to_string(),
                Style::Predicate => Predicate(value as u8).name().to_owned(),
                Style::Ordering => {
                    Ordering::ALL.get(value as usize).filter(|_| value != 0)?.name().to_owned()
                }
            };
            Some(format!("{name} = {text}"))
        });
        let shown: Vec<_> = shown.collect();
        let mut details = Vec::from_iter(self.typing());
        details.extend((!shown.is_empty()).then(|| format!("inputs: {}", shown.join(", "))));
        let fault = self
            .faults
            .iter()
            .find(|fault| values[fault.1.index()] == 1)
            .map(|fault| fault.0.clone());
        let differing =
            self.comparisons.iter().find(|comparison| values[comparison.fails.index()] == 1);
        let differing = differing.map(|Comparison { what, expected, found, .. }| {
            format!("{what} is {}, and should be {}", bits(*found), bits(*expected))
        });
        (fault.or(differing).unwrap_or_default(), details)
    }
}
