//! Finds instructions that a given lowering rule takes.

use crate::fuzz::dice::Dice;
use crate::members::{Example, Legalizers, Member, Setting, Typing};
use matcher_gen::model::Model;
use matcher_runtime::Target;
use matcher_runtime::ir::{Opcode, opcode::*};
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::table::Fact;
use matcher_runtime::verify::Verifier;
use rayon::prelude::*;

/// How many instructions are drawn to find one that meets a guard.
const TRIES: usize = 40;
/// A member that no proof covers gets so many more cases.
const TRUSTED_SHARE: usize = 8;

/// A member, and the forms for which no earlier rule is sure to come first.
pub struct Aim<'a> {
    member: Member<'a>,
    typings: Vec<Typing>,
}

pub struct Aims<'a> {
    all: Vec<Aim<'a>>,
    /// The order in which cases take them.
    turns: Vec<usize>,
}

impl<'a> Aims<'a> {
    pub fn new(model: &'a Model, target: &Target, rules: &[usize]) -> Self {
        let members: Vec<_> = rules.iter().flat_map(|&rule| Member::all_of(model, rule)).collect();
        let aim = |legalizers: &mut Legalizers, member: Member<'a>| {
            let reaches = |legalizer: &mut Legalizer, member, form| legalizer.reaches(member, form);
            Aim { typings: member.typings(legalizers, None, reaches), member }
        };
        let aims =
            members.into_par_iter().with_min_len(64).map_init(|| Legalizers::new(target), aim);
        let all: Vec<_> = aims.filter(|aim| !aim.typings.is_empty()).collect();
        let share = |aim: &Aim| if aim.member.own.trusted.is_some() { TRUSTED_SHARE } else { 1 };
        let turns =
            all.iter().enumerate().flat_map(|(at, aim)| std::iter::repeat_n(at, share(aim)));
        let mut turns: Vec<_> = turns.collect();
        // Even a short run then has all sorts.
        fastrand::Rng::with_seed(0).shuffle(&mut turns);
        Self { turns, all }
    }

    pub fn turn(&self, number: u64) -> Option<&Aim<'a>> {
        Some(&self.all[self.turns[number.checked_rem(self.turns.len() as u64)? as usize]])
    }

    /// Whether a rule can apply to anything on the target.
    pub fn has(&self, rule: usize) -> bool {
        self.all.iter().any(|aim| aim.member.own.row.rule as usize == rule)
    }
}

impl Aim<'_> {
    pub fn draw(
        &self,
        (legalizers, verifier): (&mut Legalizers, &mut Verifier),
        dice: &mut Dice,
    ) -> Option<(Setting, Example)> {
        (0..TRIES).find_map(|_| {
            let typing = dice.choose(self.typings.iter())?;
            let (form, align) = (dice.pick(&typing.forms)?, dice.of([1, 2, 4, 8, 16]));
            let numbers = [self.member.numbers(form), self.member.extremes(form)].concat();
            let number = || {
                if dice.one_in(3) {
                    dice.number(64, &numbers)
                } else {
                    numbers[dice.below(numbers.len())]
                }
            };
            let example = self.member.example(
                (legalizers, verifier),
                (typing.setting, form),
                number,
                align,
            )?;
            Some((typing.setting, example))
        })
    }

    /// An opcode whose result the legalizer knows to be extended in the way that the member wants.
    pub fn preparation(&self) -> Option<Opcode> {
        let reads = |fact: fn(u8) -> Fact| (0..3).any(|at| self.member.reads(fact(at)));
        reads(Fact::Zeroed).then_some(G_UMAX).or(reads(Fact::Signed).then_some(G_SMAX))
    }
}
