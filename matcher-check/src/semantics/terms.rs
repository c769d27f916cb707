//! Puts behaviours together into one program.

use super::bits::Bits;
use super::float;
use matcher_gen::expr::{Call, Definition, Float, Graph, Id, Operator::*, Primitive, Program};
use matcher_gen::semantics::{Behaviour, Facet, Port};
use rustc_hash::FxHashMap;

/// A program being built, in which equal pure calls are one term. It dereferences to its graph.
#[derive(Clone, Default)]
pub struct Terms {
    pub program: Program,
    pure: FxHashMap<(Primitive, Vec<Id>, u32), Id>,
    /// Whether a NaN that arithmetic gives is now any quiet one, as on a machine.
    pub varies_nans: bool,
    /// For each such result, the one that has the default NaN.
    pub varied: FxHashMap<Id, Id>,
}

/// The results of a behaviour that has been copied in, and their [`Behaviour::poisons`].
pub struct Outputs {
    pub values: Vec<Option<Id>>,
    pub poisons: Vec<Id>,
}

/// The opaque function that gives the place of an address in the GOT.
pub const GOT: &str = "got";
/// The opaque function that gives the word at a place in the GOT.
pub const GOT_ENTRY: &str = "got_entry";
/// The opaque function that gives the word at a place in a jump table.
pub const JUMP_ENTRY: &str = "jump_entry";

/// Whether a primitive is the opaque function of this name.
pub fn is_opaque(primitive: &Primitive, name: &str) -> bool {
    matches!(primitive, Primitive::Opaque(own) if &**own == name)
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

    /// A constant of any width.
    pub fn literal(&mut self, value: &Bits, width: u32) -> Id {
        let words = (0..width)
            .step_by(128)
            .map(|at| self.constant((value >> at).word(), (width - at).min(128)));
        let words = words.collect();
        self.join(words)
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
        if first == second { self.boolean(false) } else { self.without(first, second) }
    }

    /// The bits of `value` that are clear in `mask`.
    pub fn without(&mut self, value: Id, mask: Id) -> Id {
        let inverse = self.not(mask);
        self.and(value, inverse)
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

    /// Whether any bit is set.
    pub fn is_set(&mut self, id: Id) -> Id {
        match *self.definition(id) {
            Definition::Apply(Sext | Zext, [narrow, ..]) => self.is_set(narrow),
            _ => {
                let is_zero = self.is_among(id, [0]);
                self.not(is_zero)
            }
        }
    }

    /// Joins one part or more, the first lowest.
    pub fn join(&mut self, parts: Vec<Id>) -> Id {
        let joined = parts.into_iter().reduce(|low, high| self.binary(Concat, high, low));
        joined.expect("there is a part")
    }

    /// A mask of `width` bits from one with a bit for each lane.
    pub fn spread(&mut self, lanes: Id, width: u32) -> Id {
        let count = self.width(lanes);
        let parts = (0..count).map(|index| {
            let lane = self.extract(lanes, index, 1);
            self.sext(lane, width / count)
        });
        let parts = parts.collect();
        self.join(parts)
    }

    /// Whether `root` is computed from any of `ids`.
    pub fn depends_on(&self, root: Id, ids: &[Id]) -> bool {
        !ids.is_empty() && self.program.needed([root]).iter().any(|id| ids.contains(id))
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
        if matches!(primitive, Primitive::Float(operation) if operation.reads_floats()) {
            arguments.iter_mut().for_each(|id| *id = self.with_default_nans(*id));
        } else if let (true, &[place]) = (is_opaque(&primitive, GOT_ENTRY), &arguments[..])
            && let Some(slot) = self.program.call_of(place)
            && let (true, &[address]) = (is_opaque(&slot.primitive, GOT), &slot.arguments[..])
        {
            return self.zext(address, width);
        }
        // Once a float is integral, the mode of a second rounding has nothing left to decide.
        if let Primitive::Float(Float::Round | Float::ToSigned | Float::ToUnsigned) = primitive
            && let Some(inner) = self.program.call_of(arguments[0])
            && inner.primitive == Primitive::Float(Float::Round)
        {
            arguments = inner.arguments.clone();
        }
        let constants: Option<Vec<_>> =
            arguments.iter().map(|&id| self.as_constant(id).map(Bits::new)).collect();
        if let (Primitive::Float(operation), Some(values)) = (&primitive, constants) {
            let value = float::apply_wide(*operation, width, self.width(arguments[0]), &values);
            return self.literal(&value, width);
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

    /// A float that serves arithmetic as well as this one does, since all NaNs are alike to that.
    fn with_default_nans(&mut self, float: Id) -> Id {
        if self.varied.is_empty() || self.width(float) > 128 {
            return float;
        }
        let sign = 1u128 << (self.width(float) - 1);
        match (self.varied.get(&float), *self.definition(float)) {
            (Some(&plain), _) => plain,
            (None, Definition::Apply(operator @ (Xor | And), [value, bits, _]))
                if self.as_constant(bits)
                    == Some(if operator == Xor { sign } else { sign - 1 }) =>
            {
                let value = self.with_default_nans(value);
                self.binary(operator, value, bits)
            }
            _ => float,
        }
    }

    /// The result of arithmetic, with any sign and payload if it is a NaN.
    fn with_any_nan(&mut self, float: Id) -> Id {
        let width = self.width(float);
        let (default, payload) =
            (self.constant(float::quiet_nan(width), width), self.undefined(width));
        let (is_nan, other) = (self.equal(float, default), self.or(payload, default));
        let varied = self.select(is_nan, other, float);
        self.varied.insert(varied, float);
        varied
    }

    /// Copies a behaviour in and gives its results. `impure` answers the calls that are not pure.
    pub fn inline(
        &mut self,
        behaviour: &Behaviour,
        mut input: impl FnMut(&mut Self, Port, u32) -> Id,
        mut impure: impl FnMut(&mut Self, Request) -> Id,
    ) -> Outputs {
        let source = &behaviour.program;
        let mut copies = vec![Id::default(); source.graph.size()];
        for &id in &behaviour.order {
            let (width, copy) = (source.graph.width(id), |id: Id| copies[id.index()]);
            copies[id.index()] = match (source.call_of(id), *source.graph.definition(id)) {
                (Some(call), _) => {
                    let (primitive, condition) = (call.primitive.clone(), copy(call.condition));
                    let mut arguments: Vec<_> = call.arguments.iter().copied().map(copy).collect();
                    // The GOT holds what the loader finds, not what the linker would fill in.
                    if let (true, &[symbol]) = (is_opaque(&primitive, GOT), &call.arguments[..])
                        && let (None, &Definition::Input(port)) =
                            (source.call_of(symbol), source.graph.definition(symbol))
                        && let Port::Operand(index) = Port::from_id(port)
                    {
                        arguments[0] = input(
                            self,
                            Port::Symbol(index, Facet::InGot),
                            source.graph.width(symbol),
                        );
                    }
                    match primitive {
                        Primitive::Float(operation)
                            if self.varies_nans && operation.gives_float() =>
                        {
                            let result = self.pure(primitive, arguments, width);
                            self.with_any_nan(result)
                        }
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
        let copy = |id: &Id| copies[id.index()];
        let values = behaviour.results.iter().map(|result| result.as_ref().map(copy)).collect();
        Outputs { values, poisons: behaviour.poisons.iter().map(copy).collect() }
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
