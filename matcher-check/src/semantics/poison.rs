//! Works out which lanes of a behaviour's results are poison.
//!
//! Each term gets a shadow: the mask of its bits that come from poison. An operation that only moves
//! bits moves the shadow with them, and any other is spoilt whole. So semantics that shuffle, join
//! or split lanes need say nothing of poison.

use super::terms::{Request, Terms, record};
use matcher_gen::expr::{Definition, Id, Operator::*, Primitive};
use matcher_gen::semantics::{Behaviour, Port, Slot};

/// How the poison of an operand reaches the results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// It spoils them all.
    Everywhere,
    /// It spoils the lanes that are computed from it.
    ByUse,
}

/// The same behaviour with [`Behaviour::poisons`], and with no call that speaks of poison. A store
/// that may be of poison has the mask of those bits as its third argument.
pub fn with_poison(
    raw: &Behaviour,
    results: &[Slot],
    inputs: &[Slot],
    spread: Spread,
) -> Behaviour {
    let mut terms = Terms::default();
    let (source, mut everything) = (&raw.program, terms.boolean(false));
    let masks = inputs.iter().enumerate();
    let masks =
        Vec::from_iter(masks.map(|(at, slot)| terms.input(Port::Poison(at).id(), slot.lanes)));
    let spreads = |index: &usize| *index < inputs.len() && !raw.handles_poison.contains(index);
    for index in (0..inputs.len()).filter(spreads).filter(|_| spread == Spread::Everywhere) {
        let spoilt = terms.is_set(masks[index]);
        everything = terms.or(everything, spoilt);
    }
    let mut copies = vec![Id::default(); source.graph.size()];
    let mut shadows: Vec<Option<Id>> = vec![None; source.graph.size()];
    for &id in &raw.order {
        let (width, definition) = (source.graph.width(id), *source.graph.definition(id));
        let (copy, shadow) = (|id: Id| copies[id.index()], |id: Id| shadows[id.index()]);
        (copies[id.index()], shadows[id.index()]) = match (source.call_of(id), definition) {
            (Some(call), _) => {
                let (primitive, condition) = (call.primitive.clone(), copy(call.condition));
                let mut arguments: Vec<_> = call.arguments.iter().copied().map(copy).collect();
                let own: Vec<_> = call.arguments.iter().copied().map(shadow).collect();
                match primitive {
                    Primitive::Poison => {
                        let causes =
                            [everything, condition].into_iter().chain(shadow(call.condition));
                        everything = terms.any(causes);
                        (condition, None)
                    }
                    Primitive::Spoil => {
                        let lane = whole(&mut terms, &[Some(arguments[1]), own[1]], width);
                        (arguments[0], either(&mut terms, own[0], lane))
                    }
                    Primitive::Float(_) | Primitive::Opaque(_) => {
                        (terms.pure(primitive, arguments, width), whole(&mut terms, &own, width))
                    }
                    _ => {
                        if primitive == Primitive::Store {
                            let bits = terms.width(arguments[1]);
                            let all =
                                Some(everything).filter(|&all| terms.as_constant(all) != Some(0));
                            let all = all.map(|all| terms.sext(all, bits));
                            arguments.splice(2..2, either(&mut terms, own[1], all));
                        }
                        (
                            record(&mut terms, Request { primitive, arguments, condition, width }),
                            None,
                        )
                    }
                }
            }
            (None, Definition::Input(port)) => match Port::from_id(port) {
                Port::Poison(index) => (terms.is_set(masks[index]), None),
                Port::Operand(index) if spread == Spread::ByUse && spreads(&index) => {
                    (terms.input(port, width), Some(terms.spread(masks[index], width)))
                }
                _ => (terms.input(port, width), None),
            },
            (None, _) => {
                let operands = definition.operands();
                let own: Vec<_> = operands.iter().copied().map(shadow).collect();
                let definition = definition.map_operands(copy);
                (terms.build(width, definition), follow(&mut terms, definition, &own, width))
            }
        };
    }
    let poisons = raw.results.iter().zip(results).map(|(result, slot)| {
        let shadow = result.and_then(|id| shadows[id.index()]);
        let lanes = (0..slot.lanes).map(|index| {
            let lane = shadow.map(|shadow| terms.extract(shadow, index * slot.bits, slot.bits));
            let spoilt = lane.map(|lane| terms.is_set(lane));
            terms.any([everything].into_iter().chain(spoilt))
        });
        let lanes: Vec<_> = lanes.collect();
        terms.join(lanes)
    });
    let poisons = poisons.collect();
    let values = raw.results.iter().map(|result| result.map(|id| copies[id.index()])).collect();
    let reads_booleans = raw.reads_booleans.clone();
    Behaviour { reads_booleans, ..Behaviour::with_poisons(terms.program, values, poisons) }
}

fn either(terms: &mut Terms, first: Option<Id>, second: Option<Id>) -> Option<Id> {
    first.into_iter().chain(second).reduce(|first, second| terms.or(first, second))
}

/// All of `width` bits, if any bit of these shadows is set.
fn whole(terms: &mut Terms, shadows: &[Option<Id>], width: u32) -> Option<Id> {
    let spoilt: Vec<_> = shadows.iter().flatten().map(|&shadow| terms.is_set(shadow)).collect();
    let any = spoilt.into_iter().reduce(|first, second| terms.or(first, second))?;
    Some(terms.sext(any, width))
}

/// The shadow of an operation, from those of its operands.
fn follow(terms: &mut Terms, definition: Definition, own: &[Option<Id>], width: u32) -> Option<Id> {
    own.iter().flatten().next()?;
    let operands = definition.operands();
    let shadows = own.iter().zip(operands).map(|(shadow, &operand)| {
        let width = terms.width(operand);
        shadow.unwrap_or_else(|| terms.constant(0, width))
    });
    let shadows: Vec<_> = shadows.collect();
    match definition {
        Definition::Extract(..)
        | Definition::Apply(Zext | Sext | Concat | Bswap | Bitreverse, _) => {
            let mut shadows = shadows.into_iter();
            Some(terms.build(width, definition.map_operands(|id| shadows.next().unwrap_or(id))))
        }
        Definition::Apply(Not, _) => own[0],
        Definition::Apply(Or | Xor, _) => either(terms, own[0], own[1]),
        // A mask takes bits out, poison or not.
        Definition::Apply(And, [a, b, _]) => {
            let kept = [terms.or(a, shadows[0]), terms.or(b, shadows[1])];
            let (both, any) = (terms.and(kept[0], kept[1]), terms.or(shadows[0], shadows[1]));
            Some(terms.and(any, both))
        }
        Definition::Apply(operator @ (Shl | Lshr | Ashr | Rotl | Rotr), [_, amount, _]) => {
            let (moved, all) =
                (terms.binary(operator, shadows[0], amount), whole(terms, &own[1..], width));
            either(terms, Some(moved), all)
        }
        Definition::Apply(Select, [condition, ..]) => {
            let chosen = terms.select(condition, shadows[1], shadows[2]);
            let all = whole(terms, &own[..1], width);
            either(terms, Some(chosen), all)
        }
        _ => whole(terms, own, width),
    }
}
