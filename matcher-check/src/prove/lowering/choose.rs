//! Chooses the types and the numbers at which a member of a lowering rule is proved.

use crate::members::{Example, Legalizers, Member, Setting, Typing};
use matcher_runtime::ir::Type;
use matcher_runtime::legalize::{Form, Legalizer};
use matcher_runtime::table::Fact;
use matcher_runtime::verify::Verifier;
use std::collections::{BTreeMap, BTreeSet};

/// A type of fewer bits shows little of what a rule does.
const TELLING_BITS: u32 = 5;
/// The typings nearest to these widths are tried: that of the first type, and that of the others.
const ANCHORS: [(u32, u32); 9] =
    [(1, 1), (8, 24), (1, 32), (32, 32), (64, 1), (64, 64), (80, 80), (256, 16), (4096, 4096)];
/// How many typings near an anchor may turn out to have no room for the numbers that a member wants.
const MAX_MISSES: usize = 12;
/// The most sets of numbers for one form, and how many are drawn where there are several in a set.
const MAX_NUMBERS: usize = 6;
const DRAWINGS: usize = 200;
/// The most sets of numbers that are only sampled, and the most forms of a typing that is.
const MAX_SAMPLED_NUMBERS: usize = 40;
const MAX_SAMPLED_FORMS: usize = 3;
const ALIGNMENTS: [u32; 3] = [1, 4, 16];

/// For each type, whether it is a float or a pointer, and its lanes.
type Sorts = [(bool, bool, u32); 3];

/// The examples of one typing.
pub struct Trial {
    pub sorts: Sorts,
    /// The width of the widest lane that is no pointer, if there is one.
    pub width: u32,
    pub examples: Vec<Example>,
}

/// What is tried of a member, for one sort of types.
pub struct Group {
    /// The one that decides comes first, and then the others from the narrowest.
    pub trials: Vec<Trial>,
    typings: Vec<Typing>,
    /// The typing of each trial, with the one that decides first.
    tried: Vec<usize>,
}

pub struct Chooser<'t> {
    pub legalizers: Legalizers<'t>,
    pub verifier: Verifier,
}

fn sorts(typing: &Typing) -> Sorts {
    typing.forms[0].types.map(|ty| (ty.element().is_float(), ty.is_pointer(), ty.lanes()))
}

impl Chooser<'_> {
    /// The trials for each sort of types that a member suits.
    pub fn groups(&mut self, member: &Member, word: Option<u32>) -> Vec<Group> {
        let mut groups = BTreeMap::<Sorts, Vec<Typing>>::new();
        let suits = |legalizer: &mut Legalizer, member, form| legalizer.suits(member, form);
        for typing in member.typings(&mut self.legalizers, word, suits) {
            groups.entry(sorts(&typing)).or_default().push(typing);
        }
        let anchors = if word.is_some() { &[][..] } else { &ANCHORS[..] };
        groups.into_values().map(|typings| self.group(member, typings, anchors)).collect()
    }

    fn group(&mut self, member: &Member, typings: Vec<Typing>, anchors: &[(u32, u32)]) -> Group {
        let target = self.legalizers.target;
        let widths = |at: usize| typings[at].forms[0].types.map(|ty| target.lane_bits(ty).max(1));
        let narrowness = |at: usize| {
            let lacking = widths(at).map(|bits| TELLING_BITS.saturating_sub(bits));
            (lacking.iter().sum::<u32>(), widths(at).iter().sum::<u32>())
        };
        let mut order: Vec<_> = (0..typings.len()).collect();
        let (mut trials, mut tried, mut seen) = (Vec::new(), Vec::new(), BTreeMap::new());
        for anchor in [None].into_iter().chain(anchors.iter().map(Some)) {
            match anchor {
                None => order.sort_by_cached_key(|&at| narrowness(at)),
                Some(&(first, rest)) => order.sort_by_cached_key(|&at| {
                    let pairs = widths(at).into_iter().zip([first, rest, rest]);
                    pairs.map(|(own, wanted)| 100 * own.max(wanted) / own.min(wanted)).sum::<u32>()
                }),
            }
            let misses = if anchor.is_some() { MAX_MISSES } else { usize::MAX };
            order.iter().take(misses).any(|&at| {
                *seen.entry(at).or_insert_with(|| {
                    let trial = self.trial(member, &typings[at]);
                    tried.extend(trial.is_some().then_some(at));
                    trial.map(|trial| trials.push(trial)).is_some()
                })
            });
        }
        trials.get_mut(1..).into_iter().for_each(|rest| rest.sort_by_key(|trial| trial.width));
        Group { trials, typings, tried }
    }

    /// What the trials leave out and samples can try cheaply: the other numbers, and each type that
    /// no trial has.
    pub fn extras(
        &mut self,
        member: &Member,
        Group { typings, tried, .. }: &Group,
    ) -> Vec<Example> {
        let mut extras = Vec::new();
        for &at in tried.iter().filter(|_| member.constants() > 0) {
            for &form in &typings[at].forms {
                let mut numbers = member.extremes(form);
                numbers.extend(member.numbers(form).into_iter().filter(|_| at == tried[0]));
                let place = (typings[at].setting, form);
                extras.extend(self.examples(member, place, &numbers, MAX_SAMPLED_NUMBERS));
            }
        }
        let types = |typing: &Typing| typing.forms[0].types.into_iter().enumerate();
        let mut covered: BTreeSet<_> = tried.iter().flat_map(|&at| types(&typings[at])).collect();
        // Wide types come first, since they leave the most room for numbers.
        for typing in typings.iter().rev() {
            if types(typing).all(|own| covered.contains(&own)) {
                continue;
            }
            covered.extend(types(typing));
            for form in spread(typing.forms.clone(), MAX_SAMPLED_FORMS) {
                let (place, numbers) = ((typing.setting, form), member.numbers(form));
                extras.extend(self.examples(member, place, &numbers, MAX_SAMPLED_FORMS));
            }
        }
        extras
    }

    /// For each alignment that matters, at most so many examples of a form with some of `numbers`.
    fn examples(
        &mut self,
        member: &Member,
        place: (Setting, Form),
        numbers: &[i128],
        most: usize,
    ) -> Vec<Example> {
        let alignments = if member.reads(Fact::Align) { &ALIGNMENTS[..] } else { &ALIGNMENTS[..1] };
        let rounds = [1, numbers.len(), DRAWINGS][member.constants().min(2)];
        let mut examples = Vec::new();
        for &align in alignments {
            let mut random = fastrand::Rng::with_seed(1);
            let found = (0..rounds).filter_map(|round| {
                let any = || {
                    *numbers.get(round).unwrap_or_else(|| &numbers[random.usize(..numbers.len())])
                };
                member.example((&mut self.legalizers, &mut self.verifier), place, any, align)
            });
            examples.extend(spread(found.collect(), most));
        }
        examples
    }

    fn trial(&mut self, member: &Member, typing: &Typing) -> Option<Trial> {
        let of_form = |&form: &Form| {
            self.examples(member, (typing.setting, form), &member.numbers(form), MAX_NUMBERS)
        };
        let examples: Vec<_> = typing.forms.iter().flat_map(of_form).collect();
        let types = examples.first()?.form.types;
        let bits =
            |ty: Type| (!ty.is_pointer() && ty != Type::NONE, self.legalizers.target.lane_bits(ty));
        Some(Trial { sorts: sorts(typing), width: types.map(bits).into_iter().max()?.1, examples })
    }
}

/// At most `count` items at even distances, among them the first and the last.
fn spread<T>(items: Vec<T>, count: usize) -> Vec<T> {
    let last = items.len().saturating_sub(1);
    let is_kept = |at: usize| (0..count).any(|step| step * last / (count - 1) == at);
    items.into_iter().enumerate().filter(|(at, _)| is_kept(*at)).map(|(_, item)| item).collect()
}
