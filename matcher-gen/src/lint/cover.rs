//! Whether some rules together accept all that a shape of input can be.

use crate::graph::flatten::{Rule, flatten_first};
use crate::graph::place::{Place, PlaceId, Places, Test};
use crate::graph::tree::{Node, Set, Tree, Values};
use crate::model::{Condition, Model, Setting, Sort, VarId};
use matcher_runtime::ir::Kind;
use matcher_runtime::table::{Input, Kinds, Property};
use std::cell::Cell;

/// How many pieces a space may be cut into before the search gives up.
const MAX_PIECES: usize = 20_000;
/// A guard is evaluated on each number of a range no longer than this.
const MAX_EVALUATED: i128 = 256;

#[derive(Clone, Copy)]
pub struct Register {
    pub place: PlaceId,
    /// Registers of one group have one type.
    pub group: u32,
    pub kinds: Kinds,
}

/// A set of inputs: what is sure of them all, and the values that each open choice can take.
#[derive(Clone, Default)]
pub struct Space<'r> {
    pub facts: Vec<&'r Test>,
    pub registers: Vec<Register>,
    pub accesses: Vec<(PlaceId, u64)>,
    pub numbers: Vec<(PlaceId, i64, i64)>,
    pub features: Setting,
    /// What the features also meet, where that leaves a choice.
    pub choices: Vec<&'r Condition>,
}

/// How a test divides a space.
enum Verdict<'r> {
    Always,
    /// It fails for all inputs, or may fail for some that cannot be set apart.
    Fails,
    /// The inputs that pass it, then the others.
    Splits(Vec<Space<'r>>),
}

pub enum Cover<'r> {
    /// Every input is accepted, by these rules.
    By(Vec<usize>),
    /// These inputs may not be.
    Misses(Box<Space<'r>>),
    Unknown,
}

pub struct Coverer<'r> {
    pub model: &'r Model,
    pub places: &'r Places,
    pub rules: &'r [Rule],
    /// For each fragment, the kinds that it matches whatever defines them.
    pub totals: &'r [Kinds],
    /// Whether a macro is taken to have a case for all arguments.
    pub trusts_macros: bool,
    /// How many more nodes and rules it may look at. After that it finds nothing covered.
    pub effort: Cell<usize>,
}

/// The effort that a graph's rules are worth. Where the graph cannot tell them apart, comparing
/// them all would take quadratic time.
pub fn effort(rules: &[Rule]) -> usize {
    2_000_000 + 200 * rules.len()
}

/// For each fragment, the kinds that one of its cases takes on no other condition.
pub fn totals(model: &Model) -> Vec<Kinds> {
    let total = |&case: &usize| match flatten_first(model, case).tests[..] {
        [Test::Kind(_, kinds)] => kinds,
        _ => Kinds::NONE,
    };
    // A case that matches an instruction tests more than a kind.
    let is_bare = |&&case: &&usize| {
        model.cases[case].variants.first().is_none_or(|pattern| pattern.inst().is_none())
    };
    model
        .subs
        .iter()
        .map(|sub| {
            sub.cases.iter().filter(is_bare).map(total).fold(Kinds::NONE, |all, kinds| all | kinds)
        })
        .collect()
}

impl<'r> Coverer<'r> {
    /// The inputs that a rule accepts.
    pub fn space_of(&self, rule: &'r Rule) -> Space<'r> {
        let (model, case) = (self.model, &self.model.cases[rule.case]);
        let mut space = Space { facts: rule.tests.iter().collect(), ..Space::default() };
        for part in case.needs.conjuncts() {
            match *part {
                Condition::Is(feature, on) => {
                    let known = model.with_feature(&space.features, feature, on);
                    space.features = known.unwrap_or(space.features);
                }
                _ => space.choices.push(part),
            }
        }
        for (var, place) in
            (0..).map(VarId).zip(&rule.places).filter_map(|(var, place)| Some((var, (*place)?)))
        {
            match case.var(var).sort {
                Sort::Reg { group, ref types, kinds, .. } => {
                    let by_type = if types.is_empty() {
                        Kinds::ALL
                    } else {
                        model.kinds_where(|kind| types.contains(&kind.ty))
                    };
                    space.registers.push(Register {
                        place,
                        group,
                        kinds: kinds.unwrap_or(by_type),
                    });
                }
                Sort::Imm { range: (low, high), of, .. } => {
                    let (least, most) = of
                        .and_then(|reg| case.range_of_constants(model, reg))
                        .unwrap_or((low, high));
                    space.numbers.push((place, low.max(least), high.min(most)));
                }
                Sort::Operand(role) => {
                    space.numbers.extend(role.predicates().map(|(low, high)| (place, low, high)))
                }
                _ => {}
            }
        }
        for test in &rule.tests {
            if let Test::Same(first, place) = *test
                && let (Some(first), None) = (space.register(first), space.register(place))
            {
                space.registers.push(Register { place, ..space.registers[first] });
            }
        }
        self.presume_banks(rule, &mut space);
        for test in &rule.tests {
            match *test {
                Test::Access(place, mask) => space.accesses.push((place, mask)),
                Test::Number(place, low, high) => {
                    let numbers = space.numbers.iter_mut().filter(|number| number.0 == place);
                    numbers.for_each(|number| {
                        *number = (place, number.1.max(low), number.2.min(high))
                    });
                }
                _ => {}
            }
        }
        space
    }

    /// Takes a register whose bank a rule leaves open to be in that of the others of its type, if
    /// they have one. Bank selection puts a copy between a def and a user in different banks.
    fn presume_banks(&self, rule: &Rule, space: &mut Space) {
        if space.registers.iter().any(|own| matches!(self.places.get(own.place), Place::Through(_)))
        {
            return;
        }
        for position in 0..space.registers.len() {
            let own = space.registers[position];
            let peers = space.registers.iter().filter(|peer| peer.group == own.group);
            let tested = peers
                .filter_map(|peer| rule.kinds_at(peer.place))
                .fold(Kinds::NONE, |all, kinds| all | kinds);
            if rule.kinds_at(own.place).is_none() && in_one_bank(self.model, tested) {
                space.registers[position].kinds &= tested;
            }
        }
    }

    /// Adds the rules before `limit` that an input of the space may reach in a graph.
    pub fn candidates(&self, tree: &Tree, space: &Space<'r>, limit: usize, found: &mut Vec<usize>) {
        for node in tree.iter().take_while(|_| self.spend()) {
            match node {
                Node::Rule(rule) => {
                    found.extend((*rule < limit && !self.rules[*rule].continues).then_some(*rule))
                }
                Node::If(test, then) if self.may_hold(test, space) => {
                    self.candidates(then, space, limit, found)
                }
                Node::If(..) => {}
                Node::Switch { example, branches } => {
                    let reachable = self.values_in(example, space);
                    branches
                        .iter()
                        .filter(|(values, _)| reachable(*values))
                        .for_each(|(_, tree)| self.candidates(tree, space, limit, found));
                }
            }
        }
    }

    fn spend(&self) -> bool {
        self.effort.replace(self.effort.get().saturating_sub(1)) > 0
    }

    /// A quick test that is false only where `judge` would say that the test fails.
    fn may_hold(&self, test: &Test, space: &Space<'r>) -> bool {
        match *test {
            Test::Kind(..) | Test::Access(..) => self.values_in(test, space)(Values::of(test)),
            Test::Number(place, low, high) => {
                space.number(place).is_none_or(|(least, most)| low <= most && least <= high)
            }
            Test::Features(_) | Test::Among(..) | Test::Guard(_) | Test::Found(_) => true,
            _ => space.facts.contains(&test),
        }
    }

    fn values_in(&self, subject: &Test, space: &Space<'r>) -> impl Fn(Values) -> bool + use<> {
        let fact = || {
            space.facts.iter().filter(|fact| fact.shares_with(subject)).find_map(
                |fact| match **fact {
                    Test::Def(_, opcode) => Some((opcode.0.into(), opcode.0.into())),
                    Test::Number(_, low, high) => Some((low, high)),
                    _ => None,
                },
            )
        };
        let (mut kinds, mut accesses, mut range) = (Kinds::NONE, 0, None);
        match *subject {
            Test::Kind(place, _) => {
                kinds = space.register(place).map_or(kinds, |at| space.registers[at].kinds)
            }
            Test::Access(place, _) => {
                accesses = space.accesses.iter().find(|own| own.0 == place).map_or(0, |own| own.1)
            }
            Test::Number(place, ..) => range = space.number(place).or_else(fact),
            _ => range = fact(),
        }
        move |values| match values {
            Values::Kinds(own) => own.meets(kinds),
            Values::Accesses(own) => own.meets(accesses),
            Values::One(value) => {
                range.is_some_and(|(low, high)| (low..=high).contains(&value.into()))
            }
        }
    }

    /// Cuts the space along the candidates' tests until each piece lies within one of them.
    pub fn cover(&self, space: Space<'r>, candidates: &[usize]) -> Cover<'r> {
        let (mut pieces, mut hiders) = (vec![(space, 0)], Vec::new());
        for _ in 0..MAX_PIECES {
            let Some((space, first)) = pieces.pop() else { return Cover::By(hiders) };
            let verdicts = (first..candidates.len()).take_while(|_| self.spend()).map(|position| {
                (position, self.judge_all(&self.rules[candidates[position]], &space))
            });
            match verdicts.into_iter().find(|(_, verdict)| !matches!(verdict, Verdict::Fails)) {
                Some((position, Verdict::Splits(parts))) => {
                    pieces.extend(parts.into_iter().map(|part| (part, position)))
                }
                Some((position, _)) => hiders.push(candidates[position]),
                None if self.effort.get() == 0 => break,
                None => return Cover::Misses(space.into()),
            }
        }
        Cover::Unknown
    }

    fn judge_all(&self, rule: &Rule, space: &Space<'r>) -> Verdict<'r> {
        let mut outcome = Verdict::Always;
        for test in &rule.tests {
            match (self.judge(test, space), &outcome) {
                // A guard may come to hold once its number is narrowed.
                (Verdict::Fails, Verdict::Splits(_)) if matches!(test, Test::Guard(_)) => {}
                (Verdict::Fails, _) => return Verdict::Fails,
                (verdict, Verdict::Always) => outcome = verdict,
                _ => {}
            }
        }
        outcome
    }

    fn judge(&self, test: &Test, space: &Space<'r>) -> Verdict<'r> {
        let verdict = match *test {
            _ if space.facts.contains(&test) => Some(Verdict::Always),
            Test::Kind(place, mask) => self.judge_kind(place, mask, space),
            Test::Access(place, mask) => {
                space.accesses.iter().position(|access| access.0 == place).map(|position| {
                    split_mask(space.accesses[position].1, mask, |part| {
                        space.with(|space| space.accesses[position].1 = part)
                    })
                })
            }
            Test::Number(place, low, high) => judge_number(place, (low, high), space),
            Test::Features(ref condition) => Some(self.judge_features(condition, space)),
            Test::Found(place) => match *self.places.get(place) {
                Place::Fragment(reg, sub) => self.judge_kind(reg, self.totals[sub], space),
                Place::Macro(..) => self.trusts_macros.then_some(Verdict::Always),
                _ => None,
            },
            Test::Among(place, ..) => space.number(place).and_then(|(low, high)| {
                // One number at a time: a set has at most 64.
                let verdict = |number| Test::Number(place, number, number).implies(test);
                if low == high {
                    return verdict(low).then_some(Verdict::Always);
                }
                let is_short = high.saturating_sub(low) < 64;
                judge_number(place, (low, low), space)
                    .filter(|_| is_short && (low..=high).any(verdict))
            }),
            Test::Guard(ref expr) => self.judge_guard(expr, space),
            _ => None,
        };
        verdict.unwrap_or(Verdict::Fails)
    }

    /// The part of a space in which one register has these kinds, and its group their types.
    pub fn narrowed(&self, space: &Space<'r>, position: usize, kinds: Kinds) -> Space<'r> {
        let (group, same_types) = (
            space.registers[position].group,
            self.model.same_types(kinds) | kinds & Kind::UNDECLARED.into(),
        );
        space.with(|space| {
            space
                .registers
                .iter_mut()
                .filter(|other| other.group == group)
                .for_each(|other| other.kinds &= same_types);
            space.registers[position].kinds = kinds;
        })
    }

    fn judge_kind(&self, place: PlaceId, mask: Kinds, space: &Space<'r>) -> Option<Verdict<'r>> {
        let position = space.register(place)?;
        let narrowed = |part| self.narrowed(space, position, part);
        Some(match split_mask(space.registers[position].kinds, mask, narrowed) {
            Verdict::Splits(parts) => Verdict::Splits(
                parts
                    .into_iter()
                    .filter(|part| part.registers.iter().all(|own| !own.kinds.is_empty()))
                    .collect(),
            ),
            verdict => verdict,
        })
    }

    fn judge_features(&self, condition: &Condition, space: &Space<'r>) -> Verdict<'r> {
        let (model, left) = (self.model, condition.given(&space.features));
        if left == Condition::ALWAYS {
            return Verdict::Always;
        }
        let is_possible = |features: &Setting, condition: &Condition| {
            !model.rules_out(features, condition, &self.effort)
        };
        let Some(feature) = left.next_feature().filter(|_| is_possible(&space.features, &left))
        else {
            return Verdict::Fails;
        };
        let choices = space.condition();
        let parts = [true, false]
            .into_iter()
            .filter_map(|on| model.with_feature(&space.features, feature, on))
            .filter(|features| is_possible(features, &choices));
        Verdict::Splits(parts.map(|features| Space { features, ..space.clone() }).collect())
    }

    fn judge_guard(&self, expr: &crate::expr::Expr, space: &Space<'r>) -> Option<Verdict<'r>> {
        let [id] = expr.inputs()[..] else { return None };
        let input = Some(Input::from_id(id)).filter(|input| input.property == Property::Value)?;
        let (low, high) = space.number(PlaceId(input.subject))?;
        let is_short = i128::from(high) - i128::from(low) < MAX_EVALUATED;
        (is_short && (low..=high).all(|number| expr.eval(|_| number as u128) != 0))
            .then_some(Verdict::Always)
    }
}

pub fn in_one_bank(model: &Model, kinds: Kinds) -> bool {
    let mut banks = model.kinds_in(kinds).map(|(_, kind)| kind.bank);
    banks.next().is_some_and(|first| banks.all(|bank| bank == first))
}

fn split_mask<'r, S: Set>(own: S, mask: S, with: impl Fn(S) -> Space<'r>) -> Verdict<'r> {
    match (own.meets(mask), own.meets(!mask)) {
        (false, _) => Verdict::Fails,
        (_, false) => Verdict::Always,
        _ => Verdict::Splits(vec![with(own & mask), with(own & !mask)]),
    }
}

fn judge_number<'r>(
    place: PlaceId,
    (low, high): (i64, i64),
    space: &Space<'r>,
) -> Option<Verdict<'r>> {
    let position = space.numbers.iter().position(|number| number.0 == place)?;
    let (_, least, most) = space.numbers[position];
    if high < least || most < low {
        return None;
    }
    let parts = [
        Some((least.max(low), most.min(high))),
        (least < low).then(|| (least, low - 1)),
        (high < most).then(|| (high + 1, most)),
    ];
    let parts = parts
        .into_iter()
        .flatten()
        .map(|(low, high)| space.with(|space| space.numbers[position] = (place, low, high)));
    Some(if low <= least && most <= high {
        Verdict::Always
    } else {
        Verdict::Splits(parts.collect())
    })
}

impl Space<'_> {
    /// What its features meet, beyond those that are known.
    pub fn condition(&self) -> Condition {
        Condition::all(self.choices.iter().map(|&choice| choice.clone()))
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut space = self.clone();
        change(&mut space);
        space
    }

    fn register(&self, place: PlaceId) -> Option<usize> {
        self.registers.iter().position(|register| register.place == place)
    }

    fn number(&self, place: PlaceId) -> Option<(i64, i64)> {
        self.numbers.iter().find(|number| number.0 == place).map(|&(_, low, high)| (low, high))
    }
}
