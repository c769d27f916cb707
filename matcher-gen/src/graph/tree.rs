//! Arranges the tests of many rules into a decision graph.
//!
//! It keeps this contract: the rule found is the first, in the order given, whose tests all hold.
//! A rule moves ahead of another only if some two of their tests exclude each other, and a rule's
//! tests are reordered only after those that find the places they read.
//!
//! Rules that ask about one subject go through one operation. A rule that lies between them and asks
//! nothing of it is copied into the branches, as long as the graph stays small; past that, the
//! later rules wait and the subject is looked at again.

use super::flatten::Rule;
use super::place::{PlaceId, Places, Test};
use indexmap::IndexMap;
use matcher_runtime::table::Kinds;
use std::collections::VecDeque;
use std::ops::{BitAnd, Not};

/// How many of the next rules have a say in which test comes first.
const VOTERS: usize = 32;
/// How many rules without a test may be passed over in search of more that have it.
const MAX_PASSED: usize = 96;
/// The same in a queue of more than `CROWD` rules, where each one passed costs far more time.
const CROWD_PASSED: usize = 8;
pub const CROWD: usize = 400;
/// How many times over the copying may multiply the rules on the way down.
const MAX_GROWTH: f32 = 2.5;

/// Alternatives, tried in order until one ends in a rule.
pub type Tree = Vec<Node>;

#[derive(PartialEq)]
pub enum Node {
    /// This rule applies.
    Rule(usize),
    /// Goes on only if a test holds.
    If(Test, Tree),
    /// Picks a branch by one subject. `example` is one of the tests that it decides.
    Switch { example: Test, branches: Vec<(Values, Tree)> },
}

/// The values of a switch's subject that lead to one branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Values {
    Kinds(Kinds),
    Accesses(u64),
    One(i32),
}

/// A rule with the tests that it has yet to pass.
#[derive(Clone)]
struct Pending<'r> {
    rule: usize,
    tests: Vec<&'r Test>,
    /// The bits of the subjects of those tests.
    subjects: u64,
}

impl<'r> Pending<'r> {
    fn new(rule: usize, tests: Vec<&'r Test>, places: &Places) -> Self {
        Pending { rule, subjects: subject_bits(&tests, places), tests }
    }

    /// Drops the test that was asked and those that its outcome implies. Says whether the rule can
    /// still apply.
    fn learn(&mut self, asked: Option<usize>, outcome: &Test, places: &Places) -> bool {
        if let Some(position) = asked {
            self.tests.remove(position);
        }
        self.tests.retain(|test| !outcome.implies(test));
        self.subjects = subject_bits(&self.tests, places);
        self.admits(outcome, places)
    }

    fn admits(&self, outcome: &Test, places: &Places) -> bool {
        self.subjects & outcome.subject_bit(places) == 0
            || self.tests.iter().all(|test| !test.excludes(outcome, places))
    }
}

fn subject_bits(tests: &[&Test], places: &Places) -> u64 {
    tests.iter().fold(0, |bits, test| bits | test.subject_bit(places))
}

struct Builder<'r> {
    places: &'r Places,
    rules: &'r [Rule],
}

pub fn build(places: &Places, rules: &[Rule]) -> Tree {
    let pending = rules
        .iter()
        .enumerate()
        .map(|(rule, own)| Pending::new(rule, own.tests.iter().collect(), places));
    Builder { places, rules }.tree(pending.collect(), MAX_GROWTH)
}

/// What is left of a graph for inputs that have these defs, and about whose others nothing is known.
pub fn given_defs(tree: &Tree, defs: &[&Test]) -> Tree {
    let mut left = Vec::new();
    for node in tree {
        match node {
            &Node::Rule(rule) => left.push(Node::Rule(rule)),
            Node::If(test @ Test::Def(..), then) if defs.contains(&test) => {
                left.extend(given_defs(then, defs))
            }
            Node::If(Test::Def(..), _) => {}
            Node::If(test, then) => left.push(Node::If(test.clone(), given_defs(then, defs))),
            Node::Switch { example: example @ Test::Def(..), branches } => {
                let known =
                    defs.iter().find(|def| def.shares_with(example)).map(|def| Values::of(def));
                let taken = branches.iter().filter(|(values, _)| Some(*values) == known);
                left.extend(taken.flat_map(|(_, then)| given_defs(then, defs)));
            }
            Node::Switch { example, branches } => {
                let branches =
                    branches.iter().map(|(values, then)| (*values, given_defs(then, defs)));
                left.push(Node::Switch { example: example.clone(), branches: branches.collect() });
            }
        }
    }
    left
}

impl<'r> Builder<'r> {
    fn tree(&self, mut queue: VecDeque<Pending<'r>>, growth: f32) -> Tree {
        // Most have one node.
        let mut tree = Vec::with_capacity(1);
        while let Some(first) = queue.front() {
            let rule = first.rule;
            let Some(test) = self.choose(&queue) else {
                tree.push(Node::Rule(rule));
                if !self.rules[rule].continues {
                    break;
                }
                queue.pop_front();
                continue;
            };
            tree.push(self.node(test, &mut queue, growth));
        }
        tree
    }

    /// Whether a rule may run its test at this position now.
    fn is_ready(&self, rule: &Pending, position: usize) -> bool {
        let test = rule.tests[position];
        let unfound = |place: PlaceId| {
            rule.tests[..position].iter().any(|earlier| earlier.finds() == Some(place))
        };
        if position == 0 || test.is_late(self.places) {
            return position == 0;
        }
        !test
            .reads(self.places)
            .into_iter()
            .flatten()
            .filter_map(|place| self.places.anchor(place))
            .any(unfound)
    }

    fn position_of(&self, rule: &Pending, test: &Test) -> Option<usize> {
        rule.tests
            .iter()
            .position(|own| own.shares_with(test))
            .filter(|&position| self.is_ready(rule, position))
    }

    fn exclusive(&self, first: &Pending, second: &Pending) -> bool {
        let mut asked_of_both =
            first.tests.iter().filter(|test| test.subject_bit(self.places) & second.subjects != 0);
        first.subjects & second.subjects != 0
            && asked_of_both
                .any(|one| second.tests.iter().any(|other| one.excludes(other, self.places)))
    }

    /// The first rule's test that settles most for the rules after it; the earliest on a tie.
    fn choose(&self, queue: &VecDeque<Pending<'r>>) -> Option<&'r Test> {
        let first = queue.front()?;
        if queue.len() == 1 {
            return first.tests.first().copied();
        }
        let ready = (0..first.tests.len())
            .filter(|&position| self.is_ready(first, position))
            .map(|position| first.tests[position]);
        let mut best = None;
        for test in ready {
            let (mut unbroken, mut votes) = (true, 0);
            for rule in queue.iter().take(VOTERS) {
                let shares = self.position_of(rule, test).is_some();
                unbroken &= shares;
                votes += usize::from(unbroken) * VOTERS + usize::from(shares);
            }
            if unbroken {
                return Some(test);
            } else if best.is_none_or(|(_, most)| votes > most) {
                best = Some((test, votes));
            }
        }
        best.map(|(test, _)| test)
    }

    /// Takes the next rules out of the queue, up to the last that has a form of a test.
    fn candidates(&self, test: &Test, queue: &mut VecDeque<Pending<'r>>) -> Vec<Candidate<'r>> {
        let (mut positions, mut passed) = (Vec::with_capacity(queue.len().min(CROWD)), 0);
        for rule in queue.iter() {
            positions.push(self.position_of(rule, test));
            passed += usize::from(positions[positions.len() - 1].is_none());
            if passed == if queue.len() > CROWD { CROWD_PASSED } else { MAX_PASSED } {
                break;
            }
        }
        positions.truncate(positions.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        queue
            .drain(..positions.len())
            .zip(positions)
            .map(|(rule, position)| Candidate { rule, position })
            .collect()
    }

    /// For each outcome of a test: what it makes sure of, and the candidates that ask for it.
    fn branches(&self, candidates: &[Candidate<'r>]) -> Branches {
        let tests =
            || candidates.iter().enumerate().filter_map(|(index, own)| Some((index, own.test()?)));
        let kinds = partition(tests().filter_map(|(_, test)| match *test {
            Test::Kind(_, kinds) => Some(kinds),
            _ => None,
        }));
        let accesses = partition(tests().filter_map(|(_, test)| match *test {
            Test::Access(_, mask) => Some(mask),
            _ => None,
        }));
        let mut branches = Branches::default();
        for (index, test) in tests() {
            let mut add = |outcome| branches.entry(outcome).or_default().push(index);
            match *test {
                Test::Kind(place, own) => {
                    meeting(&kinds, own).for_each(|part| add(Test::Kind(place, part)))
                }
                Test::Access(place, own) => {
                    meeting(&accesses, own).for_each(|part| add(Test::Access(place, part)))
                }
                _ => add(test.clone()),
            }
        }
        branches
    }

    /// Copies into each branch the rules that it would otherwise overtake, and counts them. It gives
    /// up once there are more than `allowed`.
    fn add_copies(
        &self,
        candidates: &[Candidate<'r>],
        branches: &mut Branches,
        allowed: usize,
    ) -> Option<usize> {
        let others: Vec<_> =
            (0..candidates.len()).filter(|&index| candidates[index].position.is_none()).collect();
        let mut copies = 0;
        for (outcome, kept) in branches {
            for &other in others.iter().rev() {
                let rule = &candidates[other].rule;
                let after = kept.partition_point(|&index| index < other);
                if after < kept.len()
                    && rule.admits(outcome, self.places)
                    && kept[after..]
                        .iter()
                        .any(|&later| !self.exclusive(rule, &candidates[later].rule))
                {
                    kept.insert(after, other);
                    copies += 1;
                }
            }
            if copies > allowed {
                return None;
            }
        }
        Some(copies)
    }

    /// Leaves out of an operation each rule that would overtake one that is not part of it.
    fn hold_back(&self, candidates: &mut [Candidate<'r>]) {
        let mut passed: Vec<usize> = Vec::new();
        for index in 0..candidates.len() {
            let overtakes = |&earlier: &usize| {
                !self.exclusive(&candidates[earlier].rule, &candidates[index].rule)
            };
            if candidates[index].position.is_none()
                || passed.len() >= MAX_PASSED
                || passed.iter().any(overtakes)
            {
                candidates[index].position = None;
                passed.push(index);
            }
        }
    }

    /// One operation for a test of the queue's first rule. The rules that it settles leave the queue.
    fn node(&self, example: &'r Test, queue: &mut VecDeque<Pending<'r>>, mut growth: f32) -> Node {
        // Most nodes are for a test that all the rules left begin with, which needs no weighing.
        if queue.iter().all(|rule| rule.tests.first() == Some(&example)) {
            queue.retain_mut(|rule| rule.learn(Some(0), example, self.places));
            return Node::If(example.clone(), self.tree(std::mem::take(queue), growth));
        }
        let mut candidates = self.candidates(example, queue);
        let mut branches = self.branches(&candidates);
        let allowed = ((growth - 1.0) * candidates.len() as f32) as usize;
        if let Some(copies) = self.add_copies(&candidates, &mut branches, allowed) {
            growth /= 1.0 + copies as f32 / candidates.len() as f32;
        } else {
            self.hold_back(&mut candidates);
            branches = self.branches(&candidates);
        }
        let mut trees = branches.into_iter().map(|(outcome, kept)| {
            let rules =
                kept.into_iter().map(|index| candidates[index].after(&outcome, self.places));
            let tree = self.tree(rules.flatten().collect(), growth);
            (outcome, tree)
        });
        let node = match (trees.len(), trees.next()) {
            (1, Some((outcome, tree))) => Node::If(outcome, tree),
            (_, first) => Node::Switch {
                example: example.clone(),
                branches: first
                    .into_iter()
                    .chain(trees)
                    .map(|(outcome, tree)| (Values::of(&outcome), tree))
                    .collect(),
            },
        };
        candidates
            .into_iter()
            .rev()
            .filter(|own| own.position.is_none())
            .for_each(|own| queue.push_front(own.rule));
        node
    }
}

/// The candidates to try after each outcome of a test.
type Branches = IndexMap<Test, Vec<usize>, rustc_hash::FxBuildHasher>;

/// A rule near the front of the queue, with the position of its form of the test being placed.
struct Candidate<'r> {
    rule: Pending<'r>,
    position: Option<usize>,
}

impl<'r> Candidate<'r> {
    fn test(&self) -> Option<&'r Test> {
        self.position.map(|position| self.rule.tests[position])
    }

    /// What is left of the rule once an outcome is known, unless that rules it out.
    fn after(&self, outcome: &Test, places: &Places) -> Option<Pending<'r>> {
        let mut rule = self.rule.clone();
        rule.learn(self.position, outcome, places).then_some(rule)
    }
}

impl Values {
    pub fn of(outcome: &Test) -> Values {
        match *outcome {
            Test::Kind(_, kinds) => Values::Kinds(kinds),
            Test::Access(_, mask) => Values::Accesses(mask),
            Test::Def(_, opcode) => Values::One(opcode.0.into()),
            Test::Number(_, value, _) => Values::One(value as i32),
            _ => unreachable!("other tests are shared only with their equals"),
        }
    }
}

/// A set of kinds or of accesses. The default is empty.
pub trait Set: Copy + Default + PartialEq + BitAnd<Output = Self> + Not<Output = Self> {
    fn meets(self, other: Self) -> bool {
        self & other != Self::default()
    }
}

impl Set for Kinds {}
impl Set for u64 {}

fn meeting<S: Set>(parts: &[S], set: S) -> impl Iterator<Item = S> {
    parts.iter().copied().filter(move |part| part.meets(set))
}

/// The coarsest disjoint sets of which each of these is a union.
fn partition<S: Set>(sets: impl Iterator<Item = S>) -> Vec<S> {
    let (mut parts, none) = (Vec::<S>::new(), S::default());
    for set in sets {
        let fresh = parts.iter().fold(set, |fresh, &part| fresh & !part);
        if fresh != none || parts.iter().any(|part| part.meets(set) && part.meets(!set)) {
            parts = parts
                .iter()
                .flat_map(|&part| [part & set, part & !set])
                .chain([fresh])
                .filter(|&part| part != none)
                .collect();
        }
    }
    parts
}
