//! Evaluates one behaviour.

use super::bits::Bits;
use super::datum::Datum;
use super::float;
use super::terms::{GOT, GOT_ENTRY, JUMP_ENTRY};
use matcher_gen::expr::{Call, Definition, Graph, Id, Primitive};
use matcher_gen::semantics::{Behaviour, Port};
use matcher_gen::source::Name;
use matcher_runtime::ir::Ordering;
use std::hash::BuildHasher;

/// The evaluator puts the GOT entry of an address at that address with these bits flipped.
pub(super) const GOT_BITS: u64 = 0x4000_0000;

/// Something that an instruction does besides defining its results.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Event {
    /// A read. That of an atomic `update` is followed by its write.
    Load {
        address: u64,
        bits: u32,
        ordering: Ordering,
        update: bool,
    },
    Store {
        address: u64,
        bits: u32,
        ordering: Ordering,
        value: Datum,
    },
    Fence(Ordering),
    /// A taken branch: to a block's number, or to an address.
    Branch(u64),
    /// An `effect`, such as `trap`.
    Effect(Name, Vec<Datum>),
}

/// What running an instruction gave.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Its results.
    pub results: Vec<Datum>,
    /// What it did, in order.
    pub events: Vec<Event>,
    /// Whether its behaviour is undefined, or where it accesses or branches depends on undefined bits.
    pub undefined: bool,
    /// Whether it made up the value of a function that is known only by its name.
    pub invents: bool,
}

/// The value of a floating-point operation or opaque function on known arguments.
pub fn pure_call(graph: &Graph, call: &Call, values: &[Bits]) -> Bits {
    exact_call(graph, call, values).unwrap_or_else(|| invented(graph, call, values))
}

fn exact_call(graph: &Graph, call: &Call, values: &[Bits]) -> Option<Bits> {
    let (width, width_at) = (graph.width(call.result), |at: usize| graph.width(call.arguments[at]));
    match (&call.primitive, values) {
        (Primitive::Float(operation), _) => {
            Some(float::apply_wide(*operation, width, width_at(0), values))
        }
        (Primitive::Opaque(name), [place]) if [GOT, GOT_ENTRY, JUMP_ENTRY].contains(&&**name) => {
            Some((place ^ &Bits::new(GOT_BITS.into())).low(width))
        }
        // The evaluator's memory is one object, so no pointer is out of bounds.
        (Primitive::Opaque(name), [_]) if &**name == "object" => Some(Bits::ZERO),
        (Primitive::Opaque(name), [first, second]) if width_at(0) == width => {
            float::library(name, width, first.word(), (second, width_at(1))).map(Bits::new)
        }
        _ => None,
    }
}

/// Some value that depends only on the function and its arguments.
fn invented(graph: &Graph, call: &Call, values: &[Bits]) -> Bits {
    let seed = rustc_hash::FxBuildHasher.hash_one((&call.primitive, values));
    let mut random = fastrand::Rng::with_seed(seed);
    Bits::from_words(graph.width(call.result), || random.u128(..))
}

/// Evaluates `behaviour`. `input` gives its ports, and `read` so many bits of memory at an address.
///
/// Stores are only reported.
pub fn run(
    behaviour: &Behaviour,
    input: impl FnMut(Port) -> Datum,
    read: impl FnMut(u64, u32) -> Datum,
) -> Outcome {
    run_in(&mut Vec::new(), behaviour, input, read, (None, None))
}

/// [`run`], with space for the terms' values that can be used again, any `junk` for its choices, and any
/// value for the functions of no arguments that are only `named`.
pub(super) fn run_in(
    values: &mut Vec<Datum>,
    behaviour: &Behaviour,
    mut input: impl FnMut(Port) -> Datum,
    mut read: impl FnMut(u64, u32) -> Datum,
    (mut junk, named): (Option<fastrand::Rng>, Option<u64>),
) -> Outcome {
    let (program, graph) = (&behaviour.program, &behaviour.program.graph);
    values.resize(values.len().max(graph.size()), Datum::default());
    let mut outcome = Outcome::default();
    for &id in &behaviour.order {
        let width = graph.width(id);
        values[id.index()] = match (graph.definition(id), program.call_of(id)) {
            (_, Some(call)) if call.primitive == Primitive::Undefined && junk.is_some() => {
                let word = || junk.as_mut().map_or(0, |junk| junk.u128(..));
                Datum::of(Bits::from_words(width, word), width)
            }
            (_, Some(Call { primitive: Primitive::Opaque(_), arguments, .. }))
                if arguments.is_empty() && named.is_some() =>
            {
                Datum::new(named.unwrap_or(0).into()).part(0, width)
            }
            (_, Some(call)) => perform(graph, call, values, &mut outcome, &mut read).part(0, width),
            (&Definition::Input(port), _) => {
                Datum { poison: Bits::ZERO, ..input(Port::from_id(port)).part(0, width) }
            }
            (&Definition::Constant(value), _) => Datum::of(Bits::new(value), width),
            (definition, _) => {
                Datum::compute(definition, width, |id| (&values[id.index()], graph.width(id)))
            }
        };
    }
    let result = |(index, id): (usize, &Option<Id>)| {
        let value = id.map_or(&Datum::UNDEFINED, |id| &values[id.index()]).clone();
        behaviour
            .poisons
            .get(index)
            .into_iter()
            .fold(value, |value, lanes| spoilt(value, &values[lanes.index()]))
    };
    outcome.results = behaviour.results.iter().enumerate().map(result).collect();
    outcome
}

/// `value` with poison in each lane whose bit in `lanes` may be set.
fn spoilt(value: Datum, lanes: &Datum) -> Datum {
    let (marked, bits) = (&lanes.bits | &lanes.undefined, value.width / lanes.width);
    let first = marked.trailing_zeros().unwrap_or(lanes.width);
    let poisoned = (first..lanes.width).filter(|&index| !marked.field(index, 1).is_zero());
    poisoned.fold(value, |value, index| value.spoilt(&(&Bits::ones(bits) << (index * bits))))
}

fn perform(
    graph: &Graph,
    call: &Call,
    values: &[Datum],
    outcome: &mut Outcome,
    read: &mut impl FnMut(u64, u32) -> Datum,
) -> Datum {
    let arguments = call.arguments.iter().map(|id| &values[id.index()]);
    let (condition, first) = (values[call.condition.index()].known(), arguments.clone().next());
    let address = first.map_or(0, |first| first.bits.word() as u64);
    let last = arguments.clone().next_back();
    let ordering = last.and_then(|last| Ordering::ALL.get(last.bits.word() as usize).copied());
    let ordering = ordering.unwrap_or(Ordering::SeqCst);
    let mut value = Datum::UNDEFINED;
    let event = match &call.primitive {
        Primitive::Float(_) | Primitive::Opaque(_) => {
            let known =
                arguments.map(|datum| datum.undefined.is_zero().then(|| datum.bits.clone()));
            let Some(known) = known.collect::<Option<Vec<_>>>() else { return value };
            let exact = exact_call(graph, call, &known);
            outcome.invents |= exact.is_none();
            let result = exact.unwrap_or_else(|| invented(graph, call, &known));
            return Datum::of(result, graph.width(call.result));
        }
        Primitive::Undefined | Primitive::Poison | Primitive::Spoil => return value,
        _ if condition == Some(0) => return value,
        Primitive::Unreachable => {
            outcome.undefined = true;
            return value;
        }
        Primitive::Load | Primitive::Update => {
            let bits = graph.width(call.result);
            value = read(address, bits);
            Event::Load { address, bits, ordering, update: call.primitive == Primitive::Update }
        }
        Primitive::Store => {
            let mut value = values[call.arguments[1].index()].clone();
            if let [_, _, poison, _] = call.arguments[..] {
                value = spoilt(value, &values[poison.index()]);
            }
            Event::Store { address, bits: value.width, ordering, value }
        }
        Primitive::Fence => Event::Fence(ordering),
        Primitive::Branch => Event::Branch(address),
        Primitive::Effect(name) => Event::Effect(name.clone(), arguments.cloned().collect()),
    };
    outcome.undefined |= condition.is_none() || first.is_some_and(|first| first.known().is_none());
    outcome.events.push(event);
    value
}
