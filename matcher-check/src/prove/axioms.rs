//! True facts about the operations that the solver sees as unknowns.
//!
//! Most rules compute the same product or sum of floats on both sides, so it is enough to know
//! that equal operands give equal results. That is far cheaper than the circuits.

use super::smt::{Script, Theory, is_nonlinear, script};
use crate::semantics::{Bits, terms::Terms};
use matcher_gen::expr::Operator::{self, *};
use matcher_gen::expr::{Call, Definition, Float, Id, Primitive};

/// The question whether `root` can be true, given the facts about its unknowns.
pub fn script_for(terms: &mut Terms, root: Id, theory: Theory) -> Script {
    let root = with_axioms(terms, root, theory);
    script(&terms.program, root, theory)
}

/// `root`, and the facts about the unknowns in it.
pub fn with_axioms(terms: &mut Terms, mut root: Id, theory: Theory) -> Id {
    if theory == Theory::Abstract {
        for id in terms.program.needed([root]) {
            if let Some(definition) = remainder(terms, id) {
                root = terms.and(root, definition);
            }
        }
    }
    let mut unknowns = terms.program.needed([root]);
    unknowns.retain(|&id| match terms.program.call_of(id).map(|call| &call.primitive) {
        Some(Primitive::Opaque(_)) => true,
        Some(Primitive::Float(_)) => theory == Theory::Abstract,
        _ => theory == Theory::Abstract && is_nonlinear(terms, id),
    });
    for (index, &first) in unknowns.iter().enumerate() {
        for &second in &unknowns[..index] {
            let calls =
                terms.program.call_of(first).cloned().zip(terms.program.call_of(second).cloned());
            let axiom = match calls {
                Some((first, second)) => of_calls(terms, &first, &second),
                None if terms.width(first) < terms.width(second) => {
                    of_integers(terms, first, second)
                }
                None => of_integers(terms, second, first),
            };
            root = axiom.map_or(root, |axiom| terms.and(root, axiom));
        }
    }
    root
}

fn remainder(terms: &mut Terms, id: Id) -> Option<Id> {
    let Definition::Apply(operator @ (Urem | Srem), [a, b, _]) = *terms.definition(id) else {
        return None;
    };
    is_nonlinear(terms, id).then(|| {
        let quotient = terms.binary(if operator == Urem { Udiv } else { Sdiv }, a, b);
        let product = terms.binary(Mul, quotient, b);
        let rest = terms.binary(Sub, a, product);
        terms.equal(id, rest)
    })
}

fn all_equal(terms: &mut Terms, first: &[Id], second: &[Id]) -> Id {
    let pairs: Vec<_> = first.iter().zip(second).map(|(&a, &b)| terms.equal(a, b)).collect();
    terms.all(pairs)
}

/// Whether the lists are equal, perhaps with their first two items swapped.
fn equal_commuted(terms: &mut Terms, first: &[Id], second: &[Id]) -> Id {
    let mut swapped = second.to_vec();
    swapped.swap(0, 1);
    let (straight, crossed) = (all_equal(terms, first, second), all_equal(terms, first, &swapped));
    terms.or(straight, crossed)
}

/// The low bits of a wide product or quotient are the narrow one.
pub fn of_integers(terms: &mut Terms, narrow: Id, wide: Id) -> Option<Id> {
    let (Definition::Apply(operator, [a, b, _]), Definition::Apply(other, [x, y, _])) =
        (*terms.definition(narrow), *terms.definition(wide))
    else {
        return None;
    };
    let (bits, wide_bits) = (terms.width(narrow), terms.width(wide));
    let low = terms.zext(wide, bits);
    let mut same = terms.equal(narrow, low);
    if operator != other {
        return None;
    } else if operator == Mul {
        let low = [x, y].map(|id| terms.zext(id, bits));
        let alike = equal_commuted(terms, &[a, b], &low);
        return Some(terms.implies(alike, same));
    }
    let extension = if matches!(operator, Sdiv | Srem) { Sext } else { Zext };
    let [wide_a, wide_b, extended] =
        [a, b, narrow].map(|id| terms.build(wide_bits, Definition::Apply(extension, [id; 3])));
    // The wide result is the narrow one extended, but for a quotient by zero or one that overflows.
    let is_exception = match operator {
        Udiv => terms.is_among(b, [0]),
        Sdiv if bits > 128 => terms.boolean(true),
        Sdiv => {
            let (least, minus_one) =
                (terms.is_among(a, [1 << (bits - 1)]), terms.is_among(b, [u128::MAX]));
            let (zero, overflows) = (terms.is_among(b, [0]), terms.and(least, minus_one));
            terms.or(zero, overflows)
        }
        _ => terms.boolean(false),
    };
    let wholly_same = terms.equal(wide, extended);
    same = terms.select(is_exception, same, wholly_same);
    let alike = all_equal(terms, &[wide_a, wide_b], &[x, y]);
    Some(terms.implies(alike, same))
}

/// A call as the operation and arguments that decide its result.
fn normal_form(terms: &mut Terms, call: &Call) -> (Primitive, Vec<Id>) {
    let Primitive::Float(mut operation) = call.primitive else {
        return (call.primitive.clone(), call.arguments.clone());
    };
    let mut arguments = call.arguments.clone();
    let width = terms.width(arguments[0]);
    let sign = terms.literal(&(&Bits::new(1) << (width - 1)), width);
    match operation {
        Float::Sub => {
            (operation, arguments[1]) = (Float::Add, terms.binary(Xor, arguments[1], sign))
        }
        Float::Mul | Float::Fma | Float::Div => {
            let signs = terms.binary(Xor, arguments[0], arguments[1]);
            arguments.push(terms.and(signs, sign));
            for factor in &mut arguments[..2] {
                *factor = terms.extract(*factor, 0, width - 1);
            }
        }
        Float::FromSigned | Float::FromUnsigned if width < 128 => {
            let extension: Operator = if operation == Float::FromSigned { Sext } else { Zext };
            let extended = Definition::Apply(extension, [arguments[0]; 3]);
            (operation, arguments[0]) = (Float::FromSigned, terms.build(128, extended));
        }
        _ => {}
    }
    (Primitive::Float(operation), arguments)
}

fn of_calls(terms: &mut Terms, first: &Call, second: &Call) -> Option<Id> {
    let ((primitive, ours), (other, theirs)) =
        (normal_form(terms, first), normal_form(terms, second));
    let widths = |call: &Call, ids: &[Id]| {
        Vec::from_iter(ids.iter().chain([&call.result]).map(|&id| terms.width(id)))
    };
    if primitive != other || widths(first, &ours) != widths(second, &theirs) {
        return None;
    }
    let alike = match primitive {
        Primitive::Float(Float::Add | Float::Mul | Float::Fma) => {
            equal_commuted(terms, &ours, &theirs)
        }
        _ => all_equal(terms, &ours, &theirs),
    };
    let same = terms.equal(first.result, second.result);
    Some(terms.implies(alike, same))
}
