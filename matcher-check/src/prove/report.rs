//! Puts a counterexample into words.

use super::effects::Comparison;
use super::instance::Instance;
use super::sample::{Assignment, evaluate};
use crate::semantics::{show_lanes, terms::Terms};
use matcher_gen::expr::Id;
use matcher_gen::model::{Sort, VarId};
use matcher_runtime::expr::signed;
use matcher_runtime::ir::{Ordering, Predicate, Role};
use std::mem::take;

/// How a counterexample shows a value.
#[derive(Clone, Copy)]
enum Style {
    /// So many lanes, and the term that says which are poison.
    Lanes(u32, Id),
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
    notes: Vec<(String, Id)>,
}

impl Instance<'_, '_> {
    /// Takes the failures, and names the values that a counterexample lists.
    pub(super) fn report(&mut self) -> Report {
        let (mut shown, mut types, no) = (Vec::new(), Vec::new(), self.terms.boolean(false));
        let mut mentions = take(&mut self.mentions);
        for (var, declared) in (0..).map(VarId).zip(&self.case.vars) {
            shown.extend(
                self.accesses
                    .get(&var)
                    .map(|access| ("ordering".into(), Style::Ordering, access.ordering)),
            );
            let (Some(name), Some(held)) = (&declared.name, self.held.get(&var)) else { continue };
            let mut value = *self.registers.get(&var).unwrap_or(&held.value);
            let style = match declared.sort {
                Sort::Temp(_) | Sort::GenericTemp { .. } => continue,
                Sort::Imm { .. } | Sort::Wide(_) => Style::Number,
                Sort::Operand(Role::IntPredicate | Role::FloatPredicate) => Style::Predicate,
                Sort::Reg { group, .. } => {
                    let ty = self.types.get(&group).copied().unwrap_or_default();
                    types.push(format!("{name}: {ty}"));
                    if !ty.is_vector() {
                        mentions.push((format!("{name} is poison"), held.poison));
                        Style::Lanes(1, no)
                    } else {
                        value = held.value;
                        Style::Lanes(ty.lanes(), self.terms.sext(held.poison, ty.lanes()))
                    }
                }
                _ => Style::Lanes(1, no),
            };
            if let Some(symbol) = self.symbols.get(&var) {
                value = symbol.address;
                mentions.push((format!("{name} is thread-local"), symbol.is_thread_local));
                mentions.push((format!("{name} may be in another module"), symbol.is_foreign));
                mentions.push((format!("{name} is weak"), symbol.is_weak));
                mentions
                    .push((format!("{name} is in position-independent code"), symbol.is_movable));
                shown.push((format!("offset({name})"), Style::Number, symbol.offset));
            }
            shown.push((name.to_string(), style, value));
        }
        if let Some((var, _)) = self.undefined.wavering {
            let name = self.case.var(var).name.as_deref().unwrap_or("an input");
            let note = format!(
                "`{name}` is undefined, so each of the output's uses may see another value: freeze it first"
            );
            self.notes.push((note, self.terms.boolean(true)));
        }
        shown.extend(
            self.effects
                .source
                .loads
                .iter()
                .map(|load| ("the value loaded".into(), Style::Lanes(1, no), load.value)),
        );
        shown.extend(mentions.into_iter().map(|(text, holds)| (text, Style::Mention, holds)));
        let (faults, comparisons) =
            (take(&mut self.effects.faults), take(&mut self.effects.comparisons));
        Report { faults, comparisons, shown, types, notes: take(&mut self.notes) }
    }
}

impl Report {
    /// One that shows a function's arguments, each with its name and its poison.
    pub fn of_arguments(
        terms: &Terms,
        arguments: Vec<(String, Id, Id)>,
        faults: Vec<(String, Id)>,
        comparisons: Vec<Comparison>,
    ) -> Self {
        let show = |(name, value, poison)| (name, Style::Lanes(terms.width(poison), poison), value);
        Self {
            faults,
            comparisons,
            shown: arguments.into_iter().map(show).collect(),
            ..Self::default()
        }
    }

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
        let shown = self.shown.iter().flat_map(|&(_, style, id)| match style {
            Style::Lanes(_, poison) => [id, poison],
            _ => [id, id],
        });
        let conditions = self.faults.iter().chain(&self.notes).map(|fault| fault.1);
        let order = terms.program.needed(shown.chain(conditions).chain(compared));
        let values = evaluate(&terms.program, &order, inputs);
        let holds = |id: Id| !values[id.index()].is_zero();
        let field = |id: Id, offset, bits| match bits {
            1 => format!("{:x}", values[id.index()].field(offset, 1)),
            _ => format!("{:#x}", values[id.index()].field(offset, bits)),
        };
        let bits = |id: Id| field(id, 0, terms.width(id));
        let shown = self.shown.iter().filter_map(|(name, style, id)| {
            let value = values[id.index()].word();
            let text = match *style {
                Style::Mention => return holds(*id).then(|| name.clone()),
                Style::Lanes(lanes, poison) => show_lanes(lanes, |index| {
                    let width = terms.width(*id) / lanes;
                    let is_sound = values[poison.index()].field(index, 1).is_zero();
                    if is_sound { field(*id, index * width, width) } else { "poison".into() }
                }),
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
        details.extend(self.notes.iter().filter(|note| holds(note.1)).map(|note| note.0.clone()));
        let fault = self.faults.iter().find(|fault| holds(fault.1)).map(|fault| fault.0.clone());
        let differing = self.comparisons.iter().find(|comparison| holds(comparison.fails));
        let differing = differing.map(|Comparison { what, expected, found, .. }| {
            format!("{what} is {}, and should be {}", bits(*found), bits(*expected))
        });
        (fault.or(differing).unwrap_or_default(), details)
    }
}
