//! Writes a decision graph as operations.
//!
//! The code is written backwards, so that every jump's target is in place before the jump is.

use super::flatten::Rule;
use super::operations::{fused, single};
use super::place::{Place, PlaceId, Places, Test};
use super::slots::{Filler, MAX_SLOTS, Slots};
use super::tree::{Node, Tree, Values};
use super::{Binding, Compiler, template};
use crate::model::{Condition, Owner, VarId};
use crate::source::Diagnostic;
use matcher_runtime::table::{Case, Op, frame};

/// How many of a switch's other branches are compared with each, in search of an equal one.
const MAX_TWINS: usize = 16;

/// An operation's distance from the end of its entry's code.
type Label = u32;

pub struct Emitter<'a, 'm> {
    compiler: &'a mut Compiler<'m>,
    places: &'a Places,
    rules: &'a [Rule],
    backwards: Vec<Op>,
    bindings: Vec<Binding>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub fn new(compiler: &'a mut Compiler<'m>, places: &'a Places, rules: &'a [Rule]) -> Self {
        Emitter { compiler, places, rules, backwards: vec![Op::Fail], bindings: Vec::new() }
    }

    pub fn emit(mut self, tree: &Tree) {
        let model = self.compiler.model;
        let head = match self.rules.first().map(|rule| model.cases[rule.case].owner) {
            Some(Owner::Sub(sub)) => self.head_of(sub),
            _ => frame::GROUP.into(),
        };
        self.tree(tree, &Slots::new(head), 0);
        let last = (self.compiler.code.len() + self.backwards.len() - 1) as u32;
        let placed = self
            .bindings
            .into_iter()
            .rev()
            .map(|binding| Binding { position: last - binding.position, ..binding });
        self.compiler.bindings.extend(placed);
        self.compiler.code.extend(self.backwards.iter().rev());
    }

    /// The slots at the head of a fragment's or macro's frame.
    fn head_of(&self, sub: usize) -> usize {
        let sub = &self.compiler.model.subs[sub];
        frame::RESULTS as usize + usize::from(sub.result.is_some()) + sub.params.len()
    }

    /// The distance from the next operation written to a label.
    fn distance(&self, label: Label) -> u32 {
        self.backwards.len() as u32 - label
    }

    /// Writes operations that run in this order, and gives the label of the first.
    fn prepend(
        &mut self,
        ops: impl IntoIterator<Item = Op, IntoIter: DoubleEndedIterator>,
    ) -> Label {
        self.backwards.extend(ops.into_iter().rev());
        self.backwards.len() as u32 - 1
    }

    fn filler<'s>(&'s mut self, slots: &'s mut Slots) -> Filler<'s> {
        Filler { places: self.places, pools: &mut self.compiler.pools, slots, ops: Vec::new() }
    }

    fn tree(&mut self, tree: &Tree, slots: &Slots, fail: Label) -> Label {
        if tree.is_empty() {
            // A test that always fails gives what falls through to here somewhere to land.
            return self.prepend([Op::Kind { slot: 0, set: 0, fail: self.distance(fail) }]);
        }
        tree.iter().rev().fold(fail, |fail, node| match node {
            Node::Rule(rule) => self.rule(&self.rules[*rule], slots.clone(), fail),
            Node::If(test @ Test::Def(def, opcode), then) if self.is_behind_copies(*def) => {
                let branch = (Values::One(opcode.0.into()), then);
                self.switch(test, [branch].into_iter(), slots.clone(), fail)
            }
            Node::If(Test::Features(condition), then) => {
                let holds = self.tree(then, slots, fail);
                self.condition(condition, holds, fail)
            }
            Node::If(test, then) => self.test(test, then, slots.clone(), fail),
            Node::Switch { example, branches } => {
                let branches = branches.iter().map(|(values, tree)| (*values, tree));
                self.switch(example, branches, slots.clone(), fail)
            }
        })
    }

    /// Tests one feature after another until the answer is known. One of the two labels is that of
    /// the operation written last, so each test can fall through to one and jump to the other.
    fn condition(&mut self, condition: &Condition, holds: Label, fails: Label) -> Label {
        match condition {
            &Condition::Is(feature, on) => {
                let (on, away) = if self.distance(holds) == 1 { (on, fails) } else { (!on, holds) };
                self.prepend([Op::Feature { feature, on, fail: self.distance(away) }])
            }
            Condition::All(parts) => {
                parts.iter().rfold(holds, |rest, part| self.condition(part, rest, fails))
            }
            Condition::Any(parts) => {
                parts.iter().rfold(fails, |rest, part| self.condition(part, holds, rest))
            }
        }
    }

    /// Only a switch can look through copies and find a def in one operation.
    fn is_behind_copies(&self, def: PlaceId) -> bool {
        self.places.source(def).is_some_and(|reg| matches!(self.places.get(reg), Place::Through(_)))
    }

    fn rule(&mut self, rule: &Rule, mut slots: Slots, fail: Label) -> Label {
        let (model, places, fail) = (self.compiler.model, self.places, self.distance(fail));
        let vars = (0..).map(VarId).zip(&rule.places).filter(|(var, _)| {
            !matches!(model.cases[rule.case].var(*var).sort, crate::model::Sort::Temp(_))
        });
        let mut filler = self.filler(&mut slots);
        let ending = template::finish(model, rule, &mut filler, fail);
        let ops = filler.ops;
        let bound =
            vars.filter_map(|(var, place)| Some((var, slots.known(places, (*place)?)?))).collect();
        let is_call =
            |&place: &PlaceId| matches!(places.get(place), Place::Fragment(..) | Place::Macro(..));
        let calls = rule
            .tests
            .iter()
            .filter_map(Test::finds)
            .filter(is_call)
            .filter_map(|call| slots.known(places, call))
            .collect();
        if slots.top > MAX_SLOTS {
            let span = model.rules[model.cases[rule.case].rule].span;
            let message = format!(
                "this needs more than {MAX_SLOTS} slots: about 4 for each instruction, and 1 for each other value"
            );
            self.compiler
                .faults
                .push(Diagnostic::new(span, message).help("move a part into a fragment or macro"));
        }
        let position = self.backwards.len() as u32;
        self.bindings.push(Binding {
            position,
            case: rule.case,
            variant: rule.variant,
            slots: bound,
            calls,
        });
        self.prepend(ops.into_iter().chain([ending]))
    }

    fn test(&mut self, test: &Test, mut then: &Tree, mut slots: Slots, fail: Label) -> Label {
        let head = match test.finds().map(|place| self.places.get(place)) {
            Some(&(Place::Fragment(_, sub) | Place::Macro(sub, ..))) => self.head_of(sub),
            Some(&Place::Hook(_, hook)) => {
                frame::RESULTS as usize + self.compiler.model.hooks[hook as usize].results.len()
            }
            _ => 0,
        };
        let rules = self.rules;
        let mut filler = self.filler(&mut slots);
        let op = fused(test, &mut then, rules, &mut filler)
            .unwrap_or_else(|| single(test, head, &mut filler));
        let ops = filler.ops;
        self.tree(then, &slots, fail);
        let op = op(self.distance(fail), &mut self.compiler.pools);
        self.prepend(ops.into_iter().chain([op]))
    }

    fn switch<'t>(
        &mut self,
        example: &Test,
        branches: impl DoubleEndedIterator<Item = (Values, &'t Tree)>,
        mut slots: Slots,
        mut fail: Label,
    ) -> Label {
        let subject = example.reads(self.places)[0].expect("a switch has a subject");
        let mut filler = self.filler(&mut slots);
        let slot = filler.slot(subject);
        let mut fills = filler.ops;
        let to = example.finds().map_or(0, |def| slots.give_groups(def, 1));
        let (mut targets, mut written) = (Vec::new(), Vec::<(&Tree, Label)>::new());
        for (values, tree) in branches.rev() {
            // Types often part ways for one rule and agree again for the rest.
            let twin = written
                .iter()
                .rev()
                .take(MAX_TWINS)
                .find(|(other, _)| *other == tree)
                .map(|&(_, label)| label);
            let label = twin.unwrap_or_else(|| self.tree(tree, &slots, fail));
            written.push((tree, label));
            match values {
                Values::One(value) => targets.push((value, label)),
                Values::Kinds(kinds) => {
                    targets.extend(kinds.members().map(|kind| (kind.0.into(), label)))
                }
                Values::Accesses(mask) => targets
                    .extend((0..64).filter(|bit| mask >> bit & 1 != 0).map(|bit| (bit, label))),
            }
        }
        targets.sort_unstable();
        // A switch with more cases than its operation can count falls through to another.
        for targets in targets.chunks(if matches!(example, Test::Def(..)) {
            u8::MAX.into()
        } else {
            u16::MAX.into()
        }) {
            let op = self.switch_op(example, (slot, to), targets, self.distance(fail));
            fail = self.prepend([op]);
        }
        if let ([.., Op::Through { from, to: between }], Some(switch)) =
            (&fills[..], self.backwards.last_mut())
            && let Op::SwitchDef { to, len, sieve, cases, fail, .. } = *switch
            && (slot, to) == (*between, between.wrapping_add(frame::GROUP))
        {
            *switch = Op::SwitchDefThrough { from: *from, to, len, sieve, cases, fail };
            fills.pop();
        }
        self.prepend(fills)
    }

    fn switch_op(
        &mut self,
        example: &Test,
        (slot, to): (u8, u8),
        targets: &[(i32, Label)],
        fail: u32,
    ) -> Op {
        let cases: Vec<_> =
            targets.iter().map(|&(value, label)| Case(value, self.distance(label))).collect();
        let (low, high, pools) = (cases[0].0, cases[cases.len() - 1].0, &mut self.compiler.pools);
        let is_dense =
            low >= 0 && high < u8::MAX.into() && (high - low) as usize <= 4 * cases.len();
        match example {
            Test::Def(..) => {
                return Op::SwitchDef {
                    from: slot,
                    to,
                    sieve: cases.iter().fold(0, |sieve, case| sieve | 1 << (case.0 % 32)),
                    len: cases.len() as u8,
                    cases: pools.cases.add(cases).0,
                    fail,
                };
            }
            Test::Number(..) if !is_dense => {
                return Op::SwitchNumber {
                    slot,
                    len: cases.len() as u16,
                    cases: pools.cases.add(cases).0,
                    fail,
                };
            }
            _ => {}
        }
        let mut row = vec![fail; (high - low + 1) as usize];
        cases.iter().for_each(|case| row[(case.0 - low) as usize] = case.1);
        let (first, len, jumps) = (low as u8, row.len() as u8, pools.jumps.add(row).0);
        match example {
            Test::Kind(..) => Op::SwitchKind { slot, first, len, jumps, fail },
            Test::Access(..) => Op::SwitchAccess { mi: slot, first, len, jumps, fail },
            _ => Op::SwitchSmall { slot, first, len, jumps, fail },
        }
    }
}
