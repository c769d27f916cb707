//! Chooses the operation for a test, or for a run of tests that one operation can decide.

use super::flatten::Rule;
use super::place::{Place, PlaceId, Test};
use super::quick::{self, Shape};
use super::slots::Filler;
use super::tree::{Node, Tree};
use matcher_runtime::table::{HookArg, Op, frame};

/// An operation that is complete but for how far it jumps on failure.
type Unfinished<'a> = Box<dyn FnOnce(u32, &mut super::pools::Pools) -> Op + 'a>;

/// One operation for a test and for those that always follow it, which `then` moves past.
pub fn fused<'t>(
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
            let set = mask.as_word()?;
            let mut places: [PlaceId; 3] = [first, second, second];
            *then = rest;
            if let [Node::If(Test::Kind(third, other), rest)] = &rest[..]
                && *other == mask
            {
                (places[2], *then) = (*third, rest);
            }
            let slots = places.map(|place| filler.slot(place));
            Some(Box::new(move |fail, _| Op::Kinds { slots, set, fail }))
        }
        _ => None,
    }
}

pub fn hook_arg(slot: u8, is_inst: bool) -> HookArg {
    if is_inst { HookArg::Inst(slot) } else { HookArg::Operand(slot) }
}

/// The operation for one test. `head` is the size of the head of the frame that it starts, if any.
pub fn single<'t>(test: &Test, head: usize, filler: &mut Filler) -> Unfinished<'t> {
    macro_rules! op {
        ($name:ident { $($field:ident $(: $value:expr)?),* }) => {{
            $($(let $field = $value;)?)*
            Box::new(move |fail, _| Op::$name { $($field,)* fail })
        }};
    }
    let places = filler.places;
    match *test {
        Test::Features(_) => unreachable!("a condition may take several operations"),
        Test::Kind(place, kinds) => match kinds.as_word() {
            Some(set) => op!(Kind { slot: filler.slot(place), set }),
            None => {
                op!(WideKind { slot: filler.slot(place), set: filler.pools.kind_sets.add(kinds) })
            }
        },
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
            let arg = |&(place, is_inst): &(PlaceId, bool)| hook_arg(filler.slot(place), is_inst);
            let args: Vec<_> = args.iter().map(arg).collect();
            op!(Predicate { len: args.len() as u8, hook, args: filler.pools.hook_args.add(args).0 })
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
