//! Evaluates terms on concrete values: random ones, or the solver's.

use crate::semantics::{Bits, pure_call};
use matcher_gen::expr::{Definition, Id, Primitive, Program};
use rustc_hash::FxHashMap;

/// How many random inputs are tried before the solver is asked.
const SAMPLES: u64 = 48;

/// Values for unknowns. One that is missing is zero.
pub type Assignment = FxHashMap<Id, Bits>;

/// The values of the terms in `order`, by index.
pub fn evaluate(program: &Program, order: &[Id], assignment: &Assignment) -> Vec<Bits> {
    let graph = &program.graph;
    let mut values = vec![Bits::ZERO; graph.size()];
    // An opaque function takes the solver's value where it has one, but stays a function.
    let mut opaque = FxHashMap::default();
    for &id in order {
        let given = assignment.get(&id).cloned();
        values[id.index()] =
            match program.call_of(id).filter(|call| call.primitive != Primitive::Undefined) {
                Some(call) => {
                    let arguments: Vec<_> =
                        call.arguments.iter().map(|id| values[id.index()].clone()).collect();
                    let computed = pure_call(graph, call, &arguments);
                    match call.primitive {
                        Primitive::Float(_) => computed,
                        _ => opaque
                            .entry((&call.primitive, arguments, graph.width(id)))
                            .or_insert(given.unwrap_or(computed))
                            .clone(),
                    }
                }
                None => match graph.definition(id) {
                    Definition::Input(_) => given.unwrap_or_default(),
                    definition => Bits::compute(definition, graph.width(id), |id| {
                        (&values[id.index()], graph.width(id))
                    }),
                },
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
    let mut previous = Bits::ZERO;
    let free = order.iter().filter(|&&id| is_free(program, id));
    let draw_one = |&id: &Id| {
        let width = program.graph.width(id);
        let position = random.u32(..width);
        previous = match random.u32(..if round < 8 { 1 } else { 8 }) {
            _ if width == 1 => Bits::new((round >= 8 && random.u32(..4) == 0).into()),
            0 => Bits::new(random.u128(..8)),
            1 => Bits::ones(width).without(&Bits::new(random.u128(..4))),
            2 => &Bits::new(1) << position,
            3 => Bits::ones(position),
            4 if random.bool() => Bits::ones(width - 1),
            4 => &Bits::new(1) << (width - 1),
            5 => previous.clone(),
            _ => Bits::from_words(width, || random.u128(..)),
        };
        (id, previous.low(width))
    };
    free.map(draw_one).collect()
}

/// Random inputs that make `root` true.
pub fn samples(program: &Program, root: Id) -> impl Iterator<Item = Assignment> {
    let order = program.needed([root]);
    (0..SAMPLES).filter_map(move |round| {
        let inputs = draw(program, &order, round);
        (!evaluate(program, &order, &inputs)[root.index()].is_zero()).then_some(inputs)
    })
}
