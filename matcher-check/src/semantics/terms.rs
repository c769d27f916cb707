//! Puts behaviours together into one program.

use super::float;
use matcher_gen::expr::{Call, Definition, Float, Graph, Id, Primitive, Program};
use matcher_gen::semantics::{Behaviour, Port};
use rustc_hash::FxHashMap;

/// A program being built, in which equal pure calls are one term. It dereferences to its graph.
#[derive(Clone, Default)]
pub struct Terms {
    pub program: Program,
    pure: FxHashMap<(Primitive, Vec<Id>, u32), Id>,
}

/// A call that has yet to be given a result.
#[derive(Clone, Debug)]
pub struct Request {
    pub primitive: Primitive,
    pub arguments: Vec<Id>,
    pub condition: Id,
    pub width: u32,
}

impl std::ops::Deref for Terms {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.program.graph
    }
}

impl std::ops::DerefMut for Terms {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.program.graph
    }
}

/// Adds a call to the program as it is.
pub fn record(terms: &mut Terms, request: Request) -> Id {
    let Request { primitive, arguments, condition, width } = request;
    let number = Program::FIRST_CALL + terms.program.calls.len() as u32;
    let result = terms.input(number, width);
    terms.program.calls.push(Call { primitive, arguments, condition, result });
    result
}

impl Terms {
    /// A new value about which nothing is known.
    pub fn undefined(&mut self, width: u32) -> Id {
        let condition = self.boolean(true);
        record(
            self,
            Request { primitive: Primitive::Undefined, arguments: vec![], condition, width },
        )
    }

    /// Whether all the conditions hold.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Id>) -> Id {
        let always = self.boolean(true);
        conditions.into_iter().fold(always, |all, next| self.and(all, next))
    }

    /// Whether any of the conditions holds.
    pub fn any(&mut self, conditions: impl IntoIterator<Item = Id>) -> Id {
        let never = self.boolean(false);
        conditions.into_iter().fold(never, |any, next| self.or(any, next))
    }

    /// Whether `first` holds and `second` does not.
    pub fn but_not(&mut self, first: Id, second: Id) -> Id {
        let inverse = self.not(second);
        if first == second { self.boolean(false) } else { self.and(first, inverse) }
    }

    /// Whether `second` holds if `first` does.
    pub fn implies(&mut self, first: Id, second: Id) -> Id {
        let broken = self.but_not(first, second);
        self.not(broken)
    }

    /// Whether a term has one of these values.
    pub fn is_among(&mut self, id: Id, values: impl IntoIterator<Item = u128>) -> Id {
        let width = self.width(id);
        let tests = values.into_iter().map(|value| {
            let value = self.constant(value, width);
            self.equal(id, value)
        });
        let tests: Vec<_> = tests.collect();
        self.any(tests)
    }

    /// `value` cut to `width` bits, or extended with undefined ones.
    pub fn resize(&mut self, value: Id, width: u32) -> Id {
        if width <= self.width(value) {
            return self.extract(value, 0, width);
        }
        let base = self.undefined(width);
        self.insert(base, value, 0)
    }

    /// `base` with `part` in place of its bits from `offset` up.
    pub fn insert(&mut self, base: Id, part: Id, offset: u32) -> Id {
        use matcher_gen::expr::Operator::Concat;
        let (end, width) = (offset + self.width(part), self.width(base));
        let mut result = part;
        if offset > 0 {
            let below = self.extract(base, 0, offset);
            result = self.binary(Concat, result, below);
        }
        if end < width {
            let above = self.extract(base, end, width - end);
            result = self.binary(Concat, above, result);
        }
        result
    }

    /// The result of a floating-point operation or an opaque function.
    pub fn pure(&mut self, primitive: Primitive, mut arguments: Vec<Id>, width: u32) -> Id {
        // Once a float is integral, the mode of a second rounding has nothing left to decide.
        if let Primitive::Float(Float::Round | Float::ToSigned | Float::ToUnsigned) = primitive
            && let Some(inner) = self.program.call_of(arguments[0])
            && inner.primitive == Primitive::Float(Float::Round)
        {
            arguments = inner.arguments.clone();
        }
        let constants: Option<Vec<_>> = arguments.iter().map(|&id| self.as_constant(id)).collect();
        if let (Primitive::Float(operation), Some(values)) = (&primitive, constants) {
            let value = float::apply(*operation, width, self.width(arguments[0]), &values);
            return self.constant(value, width);
        }
        let key = (primitive.clone(), arguments.clone(), width);
        if let Some(&known) = self.pure.get(&key) {
            return known;
        }
        let condition = self.boolean(true);
        let result = record(self, Request { primitive, arguments, condition, width });
        self.pure.insert(key, result);
        result
    }

    /// Copies a behaviour in and gives its results. `impure` answers the calls that are not pure.
    pub fn inline(
        &mut self,
        behaviour: &Behaviour,
        mut input: impl FnMut(&mut Self, Port, u32) -> Id,
        mut impure: impl FnMut(&mut Self, Request) -> Id,
    ) -> Vec<Option<Id>> {
        let source = &behaviour.program;
        let mut copies = vec![Id::default(); source.graph.size()];
        for &id in &behaviour.order {
            let (width, copy) = (source.graph.width(id), |id: Id| copies[id.index()]);
            copies[id.index()] = match (source.call_of(id), *source.graph.definition(id)) {
                (Some(call), _) => {
                    let (primitive, condition) = (call.primitive.clone(), copy(call.condition));
                    let arguments = call.arguments.iter().copied().map(copy).collect();
                    match primitive {
                        Primitive::Float(_) | Primitive::Opaque(_) => {
                            self.pure(primitive, arguments, width)
                        }
                        _ => impure(self, Request { primitive, arguments, condition, width }),
                    }
                }
                (None, Definition::Input(port)) => input(self, Port::from_id(port), width),
                (None, definition) => self.build(width, definition.map_operands(copy)),
            };
        }
        behaviour.results.iter().map(|result| result.map(|id| copies[id.index()])).collect()
    }

    /// `root` with some of the terms beneath it replaced.
    pub fn substitute(&mut self, root: Id, mut copies: FxHashMap<Id, Id>) -> Id {
        for id in self.program.needed([root]) {
            if copies.contains_key(&id) {
                continue;
            }
            let (width, definition) =
                (self.width(id), self.definition(id).map_operands(|id| copies[&id]));
            let copy = match self.program.call_of(id) {
                Some(Call {
                    primitive: primitive @ (Primitive::Float(_) | Primitive::Opaque(_)),
                    arguments,
                    ..
                }) => {
                    let arguments = arguments.iter().map(|id| copies[id]).collect();
                    self.pure(primitive.clone(), arguments, width)
                }
                _ => self.build(width, definition),
            };
            copies.insert(id, copy);
        }
        copies[&root]
    }
}
