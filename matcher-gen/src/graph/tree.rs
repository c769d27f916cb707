//! Arranges the tests of many rules into a decision graph.
//!
//! It keeps this contract: the rule found is the first, in the order given, whose tests all hold.
//! A rule moves ahead of another only if some two of their tests exclude each other, and a rule's
//! tests are reordered only after those that find the places they read.

use super::flatten::Rule;
use super::place::{PlaceId, Places, Test};
use indexmap::IndexMap;
use std::collections::VecDeque;

/// How many of the next rules have a say in which test comes first.
const VOTERS: usize = 32;
/// How many rules without a test may be passed over in search of more that have it.
const MAX_PASSED: usize = 48;

/// Alternatives, tried in order until one ends in a rule.
pub type Tree<'r> = Vec<Node<'r>>;

pub enum Node<'r> {
    /// This rule applies.
    Rule(usize),
    /// Goes on only if a test holds.
    If(Test, Tree<'r>),
    /// Picks a branch by one subject. `example` is one of the tests that it decides.
    Switch { example: &'r Test, branches: Vec<(Values, Tree<'r>)> },
}

/// The values of a switch's subject that lead to one branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Values {
    Mask(u64),
    One(i32),
}

/// A rule with the tests that it has yet to pass.
#[derive(Clone)]
struct Pending<'r> {
    rule: usize,
    tests: Vec<&'r Test>,
}

struct Builder<'r> {
    places: &'r Places,
    rules: &'r [Rule],
}

pub fn build<'r>(places: &'r Places, rules: &'r [Rule]) -> Tree<'r> {
    let pending = rules
        .iter()
        .enumerate()
        .map(|(rule, own)| Pending { rule, tests: own.tests.iter().collect() });
    Builder { places, rules }.tree(pending.collect())
}

impl<'r> Builder<'r> {
    fn tree(&self, mut queue: VecDeque<Pending<'r>>) -> Tree<'r> {
        let mut tree = Vec::new();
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
            let members = self.gather(test, &mut queue);
            tree.push(self.node(test, members));
        }
        tree
    }

    /// Whether a rule may run its test at this position now.
    fn is_ready(&self, rule: &Pending, position: usize) -> bool {
        let test = rule.tests[position];
        let unfound = |place: PlaceId| {
            rule.tests[..position].iter().any(|earlier| earlier.finds() == Some(place))
        };
        if test.is_late(self.places) {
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
        first
            .tests
            .iter()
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
        ready.min_by_key(|test| {
            let (mut unbroken, mut votes) = (true, 0);
            for rule in queue.iter().take(VOTERS) {
                let shares = self.position_of(rule, test).is_some();
                unbroken &= shares;
                votes += usize::from(unbroken) * VOTERS + usize::from(shares);
            }
            std::cmp::Reverse(votes)
        })
    }

    /// Takes out the rules that can go through one operation for a test, each with its own form of it.
    fn gather(
        &self,
        test: &Test,
        queue: &mut VecDeque<Pending<'r>>,
    ) -> Vec<(&'r Test, Pending<'r>)> {
        let (mut members, mut passed) = (Vec::new(), Vec::new());
        while passed.len() < MAX_PASSED
            && let Some(mut rule) = queue.pop_front()
        {
            match self
                .position_of(&rule, test)
                .filter(|_| passed.iter().all(|earlier| self.exclusive(earlier, &rule)))
            {
                Some(position) => members.push((rule.tests.remove(position), rule)),
                None => passed.push(rule),
            }
        }
        passed.into_iter().rev().for_each(|rule| queue.push_front(rule));
        members
    }

    fn node(&self, example: &'r Test, members: Vec<(&'r Test, Pending<'r>)>) -> Node<'r> {
        if members.iter().all(|(test, _)| *test == example) {
            return Node::If(
                example.clone(),
                self.tree(members.into_iter().map(|(_, rule)| rule).collect()),
            );
        }
        let mut branches = IndexMap::<Values, VecDeque<Pending>>::new();
        let masks = partition(members.iter().filter_map(|(test, _)| {
            if let Test::Kind(_, mask) | Test::Access(_, mask) = test { Some(*mask) } else { None }
        }));
        for (test, rule) in members {
            match *test {
                Test::Kind(_, own) | Test::Access(_, own) => {
                    let within = masks.iter().filter(|&&mask| mask & own != 0);
                    within.for_each(|&mask| {
                        branches.entry(Values::Mask(mask)).or_default().push_back(rule.clone())
                    });
                }
                Test::Def(_, opcode) => {
                    branches.entry(Values::One(opcode.0.into())).or_default().push_back(rule)
                }
                Test::Number(_, value, _) => {
                    branches.entry(Values::One(value as i32)).or_default().push_back(rule)
                }
                _ => unreachable!("other tests are shared only with their equals"),
            }
        }
        Node::Switch {
            example,
            branches: branches
                .into_iter()
                .map(|(values, rules)| (values, self.tree(rules)))
                .collect(),
        }
    }
}

/// The coarsest disjoint sets of which each mask is a union.
fn partition(masks: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut parts: Vec<u64> = Vec::new();
    for mask in masks {
        let fresh = parts.iter().fold(mask, |fresh, part| fresh & !part);
        if fresh != 0 || parts.iter().any(|part| part & mask != 0 && part & !mask != 0) {
            parts = parts
                .iter()
                .flat_map(|part| [part & mask, part & !mask])
                .chain([fresh])
                .filter(|&part| part != 0)
                .collect();
        }
    }
    parts
}
