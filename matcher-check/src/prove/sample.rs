//! Evaluates terms on concrete values: random ones, or the solver's.

use crate::semantics::pure_call;
use matcher_gen::expr::{Definition, Id, Primitive, Program};
use matcher_runtime::expr::mask;
use rustc_hash::FxHashMap;

/// How many random inputs are tried before the solver is asked.
const SAMPLES: u64 = 48;

/// Values for unknowns. One that is missing is zero.
pub type Assignment = FxHashMap<Id, u128>;

/// The values of the terms in `order`, by index.
pub fn evaluate(program: &Program, order: &[Id], assignment: &Assignment) -> Vec<u128> {
    let graph = &program.graph;
    let mut values = vec![0; graph.size()];
    // An opaque function takes the solver's value where it has one, but stays a function.
    let mut opaque = FxHashMap::default();
    for &id in order {
        let given = assignment.get(&id).copied();
        values[id.index()] =
            match program.call_of(id).filter(|call| call.primitive != Primitive::Undefined) {
                Some(call) => {
                    let arguments: Vec<_> =
                        call.arguments.iter().map(|id| values[id.index()]).collect();
                    let computed = pure_call(graph, call, &arguments);
                    match call.primitive {
                        Primitive::Float(_) => computed,
                        _ => *opaque
                            .entry((&call.primitive, arguments, graph.width(id)))
                            .or_insert(given.unwrap_or(computed)),
                    }
                }
                None => {
                    let operand = |id: Id| (values[id.index()], graph.width(id));
                    graph.definition(id).eval(graph.width(id), operand, |_| given.unwrap_or(0))
                }
            };
    }
    values
}

/// Whether a term is an unknown that nothing else determines.
pub fn is_free(program: &Program, id: Id) -> bool {
    let is_input = matches!(program.graph.definition(id), Definition::Input(_));
    is_input && program.call_of(id).is_none_or(|call| call.primitive == Primitive::Undefined)
}

/// Values for the unknowns in `order`. Early rounds are plain, so that counterexamples read well.
pub fn draw(program: &Program, order: &[Id], round: u64) -> Assignment {
    let mut random = fastrand::Rng::with_seed(round);
    let mut previous = 0;
    let free = order.iter().filter(|&&id| is_free(program, id));
    let draw_one = |&id: &Id| {
        let width = program.graph.width(id);
        let power = 1u128 << random.u32(..width);
        previous = match random.u32(..if round < 8 { 1 } else { 8 }) {
            _ if width == 1 => u128::from(round >= 8 && random.u32(..4) == 0),
            0 => random.u128(..8),
            1 => random.i128(-4..0) as u128,
            2 => power,
            3 => power - 1,
            4 => (1u128 << (width - 1)) - random.u128(..2),
            5 => previous,
            _ => random.u128(..),
        };
        (id, previous & mask(width))
    };
    free.map(draw_one).collect()
}

/// Random inputs that make `root` true.
pub fn samples(program: &Program, root: Id) -> impl Iterator<Item = Assignment> {
    let order = program.needed([root]);
    (0..SAMPLES).filter_map(move |round| {
        let inputs = draw(program, &order, round);
        (evaluate(program, &order, &inputs)[root.index()] == 1).then_some(inputs)
    })
}
