//! Writes a decision graph as operations.
//!
//! The code is written backwards, so that every jump's target is in place before the jump is.

use super::flatten::Rule;
use super::place::{Place, PlaceId, Places, Test};
use super::quick::Shape;
use super::slots::{Filler, MAX_SLOTS, Slots};
use super::tree::{Node, Tree, Values};
use super::{Binding, Compiler, quick, template};
use crate::model::{Owner, VarId};
use crate::source::Diagnostic;
use matcher_runtime::ir::{Class, Operand};
use matcher_runtime::table::{Arg, Case, Op, frame};

/// How many of a switch's other branches are compared with each, in search of an equal one.
const MAX_TWINS: usize = 16;

/// An operation's distance from the end of its entry's code.
type Label = u32;

/// An operation that is complete but for how far it jumps on failure.
type Unfinished<'a> = Box<dyn FnOnce(u32, &mut super::pools::Pools) -> Op + 'a>;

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
    fn prepend(&mut self, ops: Vec<Op>) -> Label {
        self.backwards.extend(ops.into_iter().rev());
        self.backwards.len() as u32 - 1
    }

    fn filler<'s>(&'s mut self, slots: &'s mut Slots) -> Filler<'s> {
        Filler { places: self.places, pools: &mut self.compiler.pools, slots, ops: Vec::new() }
    }

    fn tree(&mut self, tree: &Tree, slots: &Slots, fail: Label) -> Label {
        if tree.is_empty() {
            // A test that always fails gives what falls through to here somewhere to land.
            return self.prepend(vec![Op::Kind { slot: 0, set: 0, fail: self.distance(fail) }]);
        }
        tree.iter().rev().fold(fail, |fail, node| match node {
            Node::Rule(rule) => self.rule(&self.rules[*rule], slots.clone(), fail),
            Node::If(test @ Test::Def(def, opcode), then) if self.is_behind_copies(*def) => {
                let branch = (Values::One(opcode.0.into()), then);
                self.switch(test, [branch].into_iter(), slots.clone(), fail)
            }
            Node::If(test, then) => self.test(test, then, slots.clone(), fail),
            Node::Switch { example, branches } => {
                let branches = branches.iter().map(|(values, tree)| (*values, tree));
                self.switch(example, branches, slots.clone(), fail)
            }
        })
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
        let mut ops = filler.ops;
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
        ops.push(ending);
        self.prepend(ops)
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
        let mut ops = filler.ops;
        self.tree(then, &slots, fail);
        ops.push(op(self.distance(fail), &mut self.compiler.pools));
        self.prepend(ops)
    }

    fn switch<'t>(
        &mut self,
        example: &Test,
        branches: impl DoubleEndedIterator<Item = (Values, &'t Tree<'t>)>,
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
                Values::Mask(mask) => targets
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
            fail = self.prepend(vec![op]);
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

/// One operation for a test and for those that always follow it, which `then` moves past.
fn fused<'t>(
    test: &Test,
    then: &mut &Tree,
    rules: &[Rule],
    filler: &mut Filler,
) -> Option<Unfinished<'t>> {
    let [Node::If(next, rest)] = &then[..] else { return None };
    match (test, next) {
        (&Test::Found(place), &Test::Number(number, low, high)) if number == place => {
            let &Place::Constant(reg) = filler.places.get(place) else { return None };
            let (low, high) = (low.try_into().ok()?, high.try_into().ok()?);
            let (from, to) = (filler.slot(reg), filler.slots.give(place));
            *then = rest;
            Some(Box::new(move |fail, _| Op::ConstantIn { from, to, low, high, fail }))
        }
        (&Test::Number(number, low, high), Test::Guard(condition)) => {
            let (_, shift) = Shape::alignment(condition).filter(|&(place, _)| place == number)?;
            let [Node::Rule(rule)] = rest[..] else { return None };
            let is_scaled = |place: &PlaceId| matches!(filler.places.get(*place), Place::Computed(expr) if Shape::shift(expr) == Some((number, shift)));
            let scaled = rules[rule].computed.iter().map(|&(_, place)| place).find(is_scaled)?;
            let (low, high) = (low.try_into().ok()?, high.try_into().ok()?);
            let (from, to) = (filler.slot(number), filler.slots.give(scaled));
            *then = rest;
            Some(Box::new(move |fail, _| Op::Scaled { from, to, shift, low, high, fail }))
        }
        (Test::Guard(first), Test::Guard(second)) => {
            let (first, second) = (Shape::symbol_fact(first)?, Shape::symbol_fact(second)?);
            let slot = (first.0 == second.0).then(|| filler.slot(first.0))?;
            let (need, without) = (first.1 | second.1, first.2 | second.2);
            *then = rest;
            Some(Box::new(move |fail, _| Op::SymbolFacts { slot, need, without, fail }))
        }
        (&Test::Kind(first, mask), &Test::Kind(second, other)) if mask == other => {
            let mut places: [PlaceId; 3] = [first, second, second];
            *then = rest;
            if let [Node::If(Test::Kind(third, other), rest)] = &rest[..]
                && *other == mask
            {
                (places[2], *then) = (*third, rest);
            }
            let (slots, set) = (places.map(|place| filler.slot(place)), mask);
            Some(Box::new(move |fail, _| Op::Kinds { slots, set, fail }))
        }
        _ => None,
    }
}

/// The operation for one test. `head` is the size of the head of the frame that it starts, if any.
fn single<'t>(test: &Test, head: usize, filler: &mut Filler) -> Unfinished<'t> {
    macro_rules! op {
        ($name:ident { $($field:ident $(: $value:expr)?),* }) => {{
            $($(let $field = $value;)?)*
            Box::new(move |fail, _| Op::$name { $($field,)* fail })
        }};
    }
    let places = filler.places;
    match *test {
        Test::Features { need, without } => {
            op!(Features { need: filler.pools.mask(need), without: filler.pools.mask(without) })
        }
        Test::Kind(place, mask) => {
            op!(Kind { slot: filler.slot(place), set: mask })
        }
        Test::Access(place, mask) => {
            op!(Access { mi: filler.slot(place), set: mask })
        }
        Test::Number(place, low, high) => match (low.try_into(), high.try_into()) {
            (Ok(low), Ok(high)) => op!(Range { slot: filler.slot(place), low, high }),
            _ => op!(WideRange {
                slot: filler.slot(place),
                range: filler.pools.ranges.add((low, high))
            }),
        },
        Test::Among(place, first, set) => op!(Among { slot: filler.slot(place), first, set }),
        Test::Def(def, opcode) => {
            op!(Def {
                from: places.source(def).map_or(0, |reg| filler.slot(reg)),
                to: filler.slots.give_groups(def, 1),
                opcode
            })
        }
        Test::Count { inst, defs, min, max } => {
            op!(Count { mi: filler.slot(inst), defs, min, max })
        }
        Test::AllSame(place, through) => op!(AllSame { slot: filler.slot(place), through }),
        Test::Same(one, other) => op!(Same { first: filler.slot(one), second: filler.slot(other) }),
        Test::Physical(place, reg) => op!(Physical { slot: filler.slot(place), reg }),
        Test::SymbolFlag(place, flag) => op!(SymbolFlag { slot: filler.slot(place), flag }),
        Test::Flags(place, present, flags) => op!(Flags { mi: filler.slot(place), present, flags }),
        Test::Uses(place, count) => op!(Uses { slot: filler.slot(place), count }),
        Test::SameBlock(place) => op!(SameBlock { mi: filler.slot(place) }),
        Test::Foldable(place) => op!(Foldable { mi: filler.slot(place) }),
        Test::Guard(ref expr) => {
            let expr = filler.over_slots(expr);
            Box::new(move |fail, pools| quick::guard(&expr, fail, pools))
        }
        Test::Predicate(hook, ref args) => {
            let arg = |&(place, is_inst): &(PlaceId, bool)| Arg {
                bits: Operand(0),
                slot: filler.slot(place),
                class: Class::ANY,
                uses: is_inst.into(),
            };
            let args: Vec<_> = args.iter().map(arg).collect();
            op!(Predicate { len: args.len() as u8, hook, args: filler.pools.args.add(args).0 })
        }
        Test::Found(place) => match *places.get(place) {
            Place::Constant(reg) => {
                op!(Constant { from: filler.slot(reg), to: filler.slots.give(place) })
            }
            Place::FloatConstant(reg) => {
                op!(FloatConstant { from: filler.slot(reg), to: filler.slots.give(place) })
            }
            Place::Fragment(reg, sub) => op!(Call {
                from: filler.slot(reg),
                frame: filler.slots.give_groups(place, head),
                depth: 0,
                shortest: false,
                sub: sub as u16,
                entry: 0
            }),
            Place::Hook(reg, hook) => {
                op!(Pattern {
                    from: filler.slot(reg),
                    frame: filler.slots.give_groups(place, head),
                    results: head as u8 - frame::RESULTS,
                    hook
                })
            }
            Place::Macro(sub, ref args, _) => {
                let args: Vec<_> = args
                    .iter()
                    .map(|arg| arg.as_ref().map(|expr| filler.over_slots(expr)))
                    .collect();
                let frame = filler.slots.give_groups(place, head);
                for (position, expr) in (frame::RESULTS + 1..).zip(&args) {
                    filler.ops.extend(expr.as_ref().map(|expr| {
                        quick::compute(expr, frame.wrapping_add(position), filler.pools)
                    }));
                }
                op!(Call { from: 0, frame, depth: 0, shortest: false, sub: sub as u16, entry: 0 })
            }
            _ => unreachable!("other places need no test to find them"),
        },
    }
}
