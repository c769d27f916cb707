//! Tries every input of a small question. For halves and narrow products that beats the solver.

use super::sample::{Assignment, is_free};
use crate::semantics::{Bits, float, terms::Terms};
use matcher_gen::expr::{Id, Primitive, WORD_BITS};
use matcher_runtime::expr::mask;

/// So many bits are tried sooner than the solver starts.
pub const FEW_BITS: u32 = 10;
pub const MOST_BITS: u32 = 16;
/// Unknowns of one bit, which mostly stand for poison, fold away and are counted apart.
const MOST_FLAGS: usize = 4;

fn unknowns(terms: &Terms, order: &[Id]) -> (Vec<Id>, Vec<Id>) {
    let free = order.iter().copied().filter(|&id| is_free(&terms.program, id));
    free.partition(|&id| terms.width(id) == 1)
}

/// How many bits decide `root`, if it can be computed in words.
pub fn bits(terms: &Terms, root: Id) -> Option<u32> {
    let order = terms.program.needed([root]);
    let is_plain = |&id: &Id| {
        let primitive = terms.program.call_of(id).map(|call| &call.primitive);
        terms.width(id) <= WORD_BITS && !matches!(primitive, Some(Primitive::Opaque(_)))
    };
    let (flags, numbers) = unknowns(terms, &order);
    let bits = numbers.iter().map(|&id| terms.width(id)).sum();
    (order.iter().all(is_plain) && flags.len() <= MOST_FLAGS).then_some(bits)
}

/// Inputs that make `root` true, if any do.
pub fn solution(terms: &mut Terms, root: Id) -> Option<Assignment> {
    let order = terms.program.needed([root]);
    let (flags, numbers) = unknowns(terms, &order);
    if let Some(&flag) = flags.first() {
        return [false, true].into_iter().find_map(|value| {
            let constant = terms.boolean(value);
            let rest = terms.substitute(root, [(flag, constant)].into_iter().collect());
            let mut inputs = solution(terms, rest)?;
            inputs.insert(flag, Bits::new(value.into()));
            Some(inputs)
        });
    }
    let steps = order.iter().filter(|id| !numbers.contains(id));
    let steps: Vec<_> =
        steps.map(|&id| (id, terms.definition(id), terms.program.call_of(id))).collect();
    let mut values = vec![(0, 0); terms.size()];
    order.iter().for_each(|&id| values[id.index()].1 = terms.width(id));
    let mut operands = Vec::new();
    let holds = |&(mut rest): &u128| {
        for number in &numbers {
            let (value, width) = &mut values[number.index()];
            (*value, rest) = (rest & mask(*width), rest >> *width);
        }
        for &(id, definition, call) in &steps {
            let width = values[id.index()].1;
            values[id.index()].0 = match call.map(|call| (&call.primitive, &call.arguments)) {
                Some((Primitive::Float(operation), arguments)) => {
                    operands.clear();
                    operands.extend(arguments.iter().map(|id| values[id.index()].0));
                    float::apply(*operation, width, values[arguments[0].index()].1, &operands)
                }
                _ => definition.eval(width, |id| values[id.index()], |_| 0),
            };
        }
        values[root.index()].0 != 0
    };
    (0..1 << numbers.iter().map(|&id| terms.width(id)).sum::<u32>()).find(holds)?;
    Some(numbers.into_iter().map(|id| (id, Bits::new(values[id.index()].0))).collect())
}
