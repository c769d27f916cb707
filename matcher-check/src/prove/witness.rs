//! Chooses the pattern's undefined values so that it does what the output does.
//!
//! A rule is right if for all inputs *some* choice works, which is a hard question for a solver. So
//! a few likely choices are tried, and the rule is suspect only where all of them fail.

use super::instance::Instance;
use matcher_gen::expr::{Definition, Id, Operator::*, Primitive};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The most choices that are tried for one group.
const MAX_WITNESSES: usize = 1024;

/// Ways to fail that share their choices with no other group, and so can be mended on their own.
struct Group {
    lane: Option<u32>,
    failures: Vec<Id>,
    /// The expected and the found values that its failures compare.
    compared: Vec<(Id, Id)>,
    choices: Vec<Id>,
}

impl Instance<'_, '_> {
    /// For each lane, or once for a scalar, when the output differs under every likely choice.
    pub(super) fn failures(&mut self, open: &[Id], excused: Id) -> Vec<Id> {
        let mut by_lane = BTreeMap::new();
        for group in self.groups(open, excused) {
            let differs = self.terms.any(group.failures.clone());
            let (wrong, mut always) =
                (self.terms.but_not(differs, excused), self.terms.boolean(true));
            for witness in self.witnesses(&group) {
                let values = group.choices.iter().zip(witness).map(|(&choice, value)| {
                    let width = self.terms.width(choice);
                    (choice, self.terms.zext(value, width))
                });
                let values: FxHashMap<_, _> = values.collect();
                let still_wrong = self.terms.substitute(wrong, values);
                always = self.terms.and(always, still_wrong);
                if self.terms.as_constant(always) == Some(0) {
                    break;
                }
            }
            by_lane.entry(group.lane).or_insert_with(Vec::new).push(always);
        }
        by_lane.into_values().map(|failures| self.terms.any(failures)).collect()
    }

    fn groups(&self, open: &[Id], excused: Id) -> Vec<Group> {
        let comparisons = self
            .effects
            .comparisons
            .iter()
            .map(|own| (own.lane, own.fails, Some((own.expected, own.found))));
        let faults = self.effects.faults.iter().map(|fault| (None, fault.1, None));
        let mut groups: Vec<Group> = Vec::new();
        for (lane, fails, compared) in comparisons.chain(faults) {
            if self.terms.as_constant(fails) == Some(0) {
                continue;
            }
            let mut choices = if open.is_empty() {
                Vec::new()
            } else {
                self.terms.program.needed([fails, excused])
            };
            choices.retain(|id| open.contains(id));
            let mut group =
                Group { lane, failures: vec![fails], compared: Vec::from_iter(compared), choices };
            let shares =
                |other: &mut Group| other.choices.iter().any(|id| group.choices.contains(id));
            for other in groups.extract_if(.., shares).collect::<Vec<_>>() {
                group.failures.extend(other.failures);
                group.compared.extend(other.compared);
                group.choices.extend(other.choices);
            }
            group.choices.sort();
            group.choices.dedup();
            groups.push(group);
        }
        groups
    }

    /// The lists of values to try for a group's choices.
    fn witnesses(&mut self, group: &Group) -> Vec<Vec<Id>> {
        let choices = &group.choices;
        let widest = choices.iter().map(|&id| self.terms.width(id)).max().unwrap_or(1);
        let constants = [0, -1].map(|value| self.terms.number(value, widest));
        let mut witnesses = Vec::from(constants.map(|value| vec![value; choices.len()]));
        for &(expected, found) in &group.compared {
            let in_place: Vec<_> =
                choices.iter().map(|&id| self.in_place_of(id, expected, found)).collect();
            let (floats, mut likely) = (self.float_arguments(expected), Vec::new());
            // The pattern may negate a NaN after it has chosen it.
            if !floats.is_empty() || !self.terms.varied.is_empty() {
                let pairs = choices.iter().zip(&in_place);
                likely.push(pairs.map(|(&id, &value)| self.negated(id, value)).collect());
            }
            likely.extend([in_place, vec![found; choices.len()]]);
            // A NaN that only feeds more arithmetic is best left as the default one.
            let (fed, shown) = (self.terms.program.needed(floats), self.shown_in(expected));
            let is_inner = |id: &Id| fed.contains(id) && !shown.contains(id);
            witnesses.extend(likely.into_iter().map(|values: Vec<Id>| {
                let pairs = choices.iter().zip(values);
                pairs.map(|(id, value)| if is_inner(id) { constants[0] } else { value }).collect()
            }));
        }
        let first_register = |&choice: &Id| {
            let origin = self.undefined.origin(choice);
            let index = self.effects.choices.iter().position(|&other| other == origin);
            let mut beneath = index.and_then(|index| self.beneath.get(index)).into_iter().flatten();
            beneath.find_map(|var| self.registers.get(var)).copied().unwrap_or(constants[0])
        };
        witnesses.push(choices.iter().map(first_register).collect());
        let seen_by_output = |&choice: &Id| {
            let mut siblings = self.undefined.siblings(choice);
            siblings.find(|id| !self.effects.choices.contains(id)).unwrap_or(constants[0])
        };
        witnesses.push(choices.iter().map(seen_by_output).collect());

        // Where the pattern may go either of two ways, each way can need any of those values.
        let is_selector = |id: &Id| self.undefined.selectors.contains(id);
        let (selectors, others): (Vec<_>, Vec<_>) =
            (0..choices.len()).partition(|&at| is_selector(&choices[at]));
        let ways: Vec<_> =
            others.into_iter().filter(|&at| self.terms.width(choices[at]) == 1).collect();
        witnesses = crossed(witnesses, &ways, &constants);
        let count = self.undefined.wavering.map_or(0, |(_, count)| count);
        let sightings: Vec<_> =
            (0..count).map(|index| self.terms.constant(index.into(), 32)).collect();
        selectors.into_iter().fold(witnesses, |witnesses, at| crossed(witnesses, &[at], &sightings))
    }

    /// The arguments of the floating-point operations beneath `value`.
    fn float_arguments(&self, value: Id) -> Vec<Id> {
        let program = &self.terms.program;
        let calls = program.needed([value]).into_iter().filter_map(|id| program.call_of(id));
        let floats = calls.filter(|call| matches!(call.primitive, Primitive::Float(_)));
        floats.flat_map(|call| call.arguments.iter().copied()).collect()
    }

    /// The terms whose bits reach `value` other than through a call or a condition.
    fn shown_in(&self, value: Id) -> FxHashSet<Id> {
        let (mut shown, mut open) = (FxHashSet::default(), vec![value]);
        while let Some(id) = open.pop() {
            if shown.insert(id) && self.terms.width(id) > 1 {
                open.extend(self.terms.definition(id).operands().iter().copied());
            }
        }
        shown
    }

    /// The bits of `found` that lie where `choice` does in `expected`.
    fn in_place_of(&mut self, choice: Id, mut expected: Id, found: Id) -> Id {
        let (mut up, mut down) = (0, 0);
        while expected != choice {
            expected = match *self.terms.definition(expected) {
                Definition::Apply(Concat, [high, low, _])
                    if !self.terms.depends_on(low, &[choice]) =>
                {
                    down += self.terms.width(low);
                    high
                }
                Definition::Apply(Concat, [_, inner, _])
                | Definition::Apply(Zext | Sext, [inner, ..]) => inner,
                Definition::Extract(source, low) => {
                    up += low;
                    source
                }
                _ => break,
            };
        }
        let width = self.terms.width(found).max(self.terms.width(choice));
        let (found, by) =
            (self.terms.zext(found, width), self.terms.constant(up.abs_diff(down).into(), width));
        self.terms.binary(if up > down { Shl } else { Lshr }, found, by)
    }

    fn negated(&mut self, choice: Id, value: Id) -> Id {
        let width = self.terms.width(choice);
        let (value, sign) = (
            self.terms.zext(value, width),
            self.terms.constant(1u128.unbounded_shl(width - 1), width),
        );
        self.terms.binary(Xor, value, sign)
    }
}

/// Each witness with each of `values` at all of `places`, and no witness twice.
fn crossed(witnesses: Vec<Vec<Id>>, places: &[usize], values: &[Id]) -> Vec<Vec<Id>> {
    let mut seen = FxHashSet::default();
    let pairs =
        witnesses.iter().flat_map(|witness| values.iter().map(move |value| (witness, value)));
    let all = pairs.map(|(witness, &value)| {
        let mut witness = witness.clone();
        places.iter().for_each(|&at| witness[at] = value);
        witness
    });
    all.filter(|witness| seen.insert(witness.clone())).take(MAX_WITNESSES).collect()
}
