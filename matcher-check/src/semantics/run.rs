//! Evaluates one behaviour.

use super::{Behaviour, Datum, Port, float};
use matcher_gen::expr::{Call, Definition, Graph, Primitive};
use matcher_gen::source::Name;
use matcher_runtime::expr::mask;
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
}

/// The value of a floating-point operation or opaque function on known arguments.
pub fn pure_call(graph: &Graph, call: &Call, values: &[u128]) -> u128 {
    let width = graph.width(call.result);
    match &call.primitive {
        Primitive::Float(operation) => {
            float::apply(*operation, width, graph.width(call.arguments[0]), values)
        }
        Primitive::Opaque(name) if matches!(&**name, "got" | "jump_entry") && values.len() == 1 => {
            (values[0] ^ u128::from(GOT_BITS)) & mask(width)
        }
        other => {
            fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one((other, values))).u128(..)
                & mask(width)
        }
    }
}

/// Evaluates `behaviour`. `input` gives its ports, and `read` so many bits of memory at an address.
///
/// Stores are only reported. The caller spreads the poison of operands that are not among
/// [`Behaviour::handles_poison`].
pub fn run(
    behaviour: &Behaviour,
    input: impl FnMut(Port) -> Datum,
    read: impl FnMut(u64, u32) -> Datum,
) -> Outcome {
    run_in(&mut Vec::new(), behaviour, input, read)
}

/// [`run`], with space for the terms' values that can be used again.
pub(super) fn run_in(
    values: &mut Vec<Datum>,
    behaviour: &Behaviour,
    mut input: impl FnMut(Port) -> Datum,
    mut read: impl FnMut(u64, u32) -> Datum,
) -> Outcome {
    let (program, graph) = (&behaviour.program, &behaviour.program.graph);
    values.resize(values.len().max(graph.size()), Datum::default());
    let (mut outcome, mut poison) = (Outcome::default(), false);
    for &id in &behaviour.order {
        let width = graph.width(id);
        values[id.index()] = match (graph.definition(id), program.call_of(id)) {
            (_, Some(call)) => {
                poison |= call.primitive == Primitive::Poison
                    && values[call.condition.index()] != Datum::new(0);
                perform(graph, call, values, &mut outcome, &mut read).part(0, width)
            }
            (&Definition::Input(port), _) => {
                Datum { poison: false, ..input(Port::from_id(port)).part(0, width) }
            }
            (&Definition::Constant(value), _) => Datum::new(value),
            (definition, _) => {
                Datum::compute(definition, width, |id| (values[id.index()], graph.width(id)))
            }
        };
    }
    let result = |id: &Option<_>| {
        id.map_or(Datum::UNDEFINED, |id: matcher_gen::expr::Id| values[id.index()])
    };
    outcome.results = behaviour
        .results
        .iter()
        .map(|id| if poison { Datum::POISON } else { result(id) })
        .collect();
    outcome
}

fn perform(
    graph: &Graph,
    call: &Call,
    values: &[Datum],
    outcome: &mut Outcome,
    read: &mut impl FnMut(u64, u32) -> Datum,
) -> Datum {
    let arguments = call.arguments.iter().map(|id| values[id.index()]);
    let (condition, first) =
        (values[call.condition.index()], arguments.clone().next().unwrap_or_default());
    let address = first.bits as u64;
    let ordering = arguments
        .clone()
        .next_back()
        .and_then(|last| Ordering::ALL.get(last.bits as usize).copied());
    let ordering = ordering.unwrap_or(Ordering::SeqCst);
    let mut value = Datum::UNDEFINED;
    let event = match &call.primitive {
        Primitive::Float(_) | Primitive::Opaque(_) => {
            let known: Option<Vec<_>> =
                arguments.map(|datum| (datum.undefined == 0).then_some(datum.bits)).collect();
            return known.map_or(value, |known| Datum::new(pure_call(graph, call, &known)));
        }
        Primitive::Undefined | Primitive::Poison => return value,
        _ if condition == Datum::new(0) => return value,
        Primitive::Unreachable => {
            outcome.undefined = true;
            return value;
        }
        Primitive::Load | Primitive::Update => {
            let bits = graph.width(call.result);
            value = read(address, bits);
            Event::Load { address, bits, ordering, update: call.primitive == Primitive::Update }
        }
        Primitive::Store => Event::Store {
            address,
            bits: graph.width(call.arguments[1]),
            ordering,
            value: values[call.arguments[1].index()],
        },
        Primitive::Fence => Event::Fence(ordering),
        Primitive::Branch => Event::Branch(address),
        Primitive::Effect(name) => Event::Effect(name.clone(), arguments.collect()),
    };
    outcome.undefined |= condition.undefined | first.undefined != 0;
    outcome.events.push(event);
    value
}
