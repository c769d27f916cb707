//! The forms that decide what is evaluated: conditions, searches and calls that take a closure.

use super::value::Value;
use super::{Compiler, Located, Typed};
use crate::expr::syntax::{Ast, Kind, Pattern};
use crate::expr::{Id, Operator, Primitive};

/// The most values that `find` or `any` tries.
const MAX_SEARCH: i128 = 4096;

impl Compiler<'_> {
    /// Evaluates `ast`, whose effects happen only if `test` is as `holds` says.
    fn provided(&mut self, test: Id, holds: bool, ast: &Ast) -> Located<Value> {
        self.path.push((test, holds));
        let value = self.value(ast);
        self.path.pop();
        value
    }

    pub(super) fn logical(&mut self, is_and: bool, left: &Ast, right: &Ast) -> Located<Value> {
        let left = self.condition(left)?;
        if self.graph.as_constant(left) == Some((!is_and).into()) {
            return Ok(Value::Bits(left));
        }
        self.path.push((left, is_and));
        let right = self.condition(right)?;
        self.path.pop();
        let operator = if is_and { Operator::And } else { Operator::Or };
        Ok(Value::Bits(self.graph.binary(operator, left, right)))
    }

    pub(super) fn choose(
        &mut self,
        ast: &Ast,
        [condition, then, otherwise]: &[Ast; 3],
    ) -> Located<Value> {
        let condition = self.condition(condition)?;
        match self.graph.as_constant(condition) {
            Some(0) => self.value(otherwise),
            Some(_) => self.value(then),
            None => {
                let then = self.provided(condition, true, then)?;
                let otherwise = self.provided(condition, false, otherwise)?;
                let value = self.cases(vec![(condition, then)], otherwise);
                self.locate(ast, value)
            }
        }
    }

    pub(super) fn arms(
        &mut self,
        ast: &Ast,
        subject: &Ast,
        arms: &[(Vec<Pattern>, Ast)],
    ) -> Located<Value> {
        let subject = self.value(subject)?;
        let (mut cases, outer) = (Vec::new(), self.path.len());
        for (patterns, body) in arms {
            let mut condition = self.graph.boolean(false);
            for pattern in patterns {
                let matches = match pattern {
                    Some(pattern) => self.matches(&subject, pattern)?,
                    None => self.graph.boolean(true),
                };
                condition = self.graph.or(condition, matches);
            }
            match self.graph.as_constant(condition) {
                Some(0) => {}
                Some(_) => {
                    let last = self.value(body)?;
                    self.path.truncate(outer);
                    let value = self.cases(cases, last);
                    return self.locate(ast, value);
                }
                None => {
                    cases.push((condition, self.provided(condition, true, body)?));
                    self.path.push((condition, false));
                }
            }
        }
        let message = match self.number(&subject) {
            Some(number) => format!("no arm of this `match` takes {number}"),
            None => "this `match` needs a `_` arm".into(),
        };
        self.locate(ast, Err(message))
    }

    fn matches(&mut self, subject: &Value, pattern: &Ast) -> Located<Id> {
        let holds = if let Kind::Range(bounds, inclusive) = &pattern.kind {
            let (low, high) = (self.number_at(&bounds[0])?, self.number_at(&bounds[1])?);
            // Counting from the low end serves signed and unsigned ranges alike.
            let last = high.saturating_sub(low).saturating_sub((!inclusive).into());
            let offset = self.binary(Operator::Sub, subject, &Value::Literal(low));
            let offset = offset.and_then(|offset| {
                if last < 0 { Err("the range is empty".into()) } else { Ok(offset) }
            });
            let past = offset
                .and_then(|offset| self.compare(Operator::Ult, &Value::Literal(last), &offset));
            past.map(|past| self.graph.not(past))
        } else {
            let number = Value::Literal(self.number_at(pattern)?);
            self.compare(Operator::Equal, subject, &number)
        };
        self.locate(pattern, holds)
    }

    fn number_at(&mut self, ast: &Ast) -> Located<i128> {
        let value = self.value(ast)?;
        self.locate(ast, self.number(&value).ok_or_else(|| "expected a constant".into()))
    }

    pub(super) fn search(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
        let [
            Ast { kind: Kind::Range(bounds, inclusive), .. },
            Ast { kind: Kind::Closure(index, test), .. },
        ] = arguments
        else {
            return self.locate(ast, Err(format!("expected `{name}(low..high, |i| condition)`")));
        };
        let start = self.number_at(&bounds[0])?;
        let end = self.number_at(&bounds[1])?.saturating_add((*inclusive).into());
        if end.saturating_sub(start) > MAX_SEARCH {
            return self.locate(ast, Err(format!("a search tries at most {MAX_SEARCH} values")));
        }
        let (mut cases, mut last, mut found) = (Vec::new(), end, self.graph.boolean(false));
        for candidate in start..end {
            let holds = self.with_local(index, Value::Literal(candidate), test)?;
            let holds = self.sized(&holds, 1);
            let holds = self.locate(test, holds)?;
            match self.graph.as_constant(holds) {
                Some(0) => {}
                Some(_) => {
                    (last, found) = (candidate, holds);
                    break;
                }
                None => {
                    cases.push((holds, Value::Literal(candidate)));
                    self.path.push((holds, false));
                }
            }
        }
        self.path.truncate(self.path.len() - cases.len());
        if name == "any" {
            let any = cases.iter().rev().fold(found, |rest, case| self.graph.or(case.0, rest));
            return Ok(Value::Bits(any));
        }
        let value = self.cases(cases, Value::Literal(last));
        self.locate(ast, value)
    }

    pub(super) fn lanes(&mut self, ast: &Ast, arguments: &[Ast]) -> Located<Value> {
        let [count, Ast { kind: Kind::Closure(index, lane), .. }] = arguments else {
            return self.locate(ast, Err("expected `lanes(count, |i| value)`".into()));
        };
        let count = self.value(count)?;
        let count = self.bounded(&count, "the number of lanes", 1, self.max_bits());
        let (count, never) = (self.locate(ast, count)?, self.graph.boolean(false));
        let lanes = (0..count).map(|at| {
            let earlier = self.calls.as_ref().map_or(0, Vec::len);
            let value = self.with_local(index, Value::Literal(at.into()), lane)?;
            let value = self.confine_poison(value, earlier, never);
            self.locate(lane, value)
        });
        let mut lanes = lanes.collect::<Located<Vec<_>>>()?;
        lanes.reverse();
        let vector = self.concatenate(&lanes).map(Value::Bits);
        self.locate(ast, vector)
    }

    /// Makes each `poison_if` after the `earlier` calls speak of `lane` alone.
    fn confine_poison(&mut self, lane: Value, earlier: usize, never: Id) -> Typed<Value> {
        let mut spoilt = never;
        for call in self.calls.iter_mut().flat_map(|calls| &mut calls[earlier..]) {
            if call.primitive == Primitive::Poison {
                spoilt = self.graph.or(spoilt, std::mem::replace(&mut call.condition, never));
            }
        }
        match lane {
            Value::Bits(id) if spoilt != never => {
                self.record(Primitive::Spoil, vec![id, spoilt], Some(self.graph.width(id)))
            }
            _ => Ok(lane),
        }
    }

    pub(super) fn atomic(&mut self, ast: &Ast, arguments: &[Ast]) -> Located<Value> {
        let [width, address, ordering, Ast { kind: Kind::Closure(name, update), .. }] = arguments
        else {
            return self
                .locate(ast, Err("expected `atomic(bits, address, ordering, |old| new)`".into()));
        };
        let (width, address, ordering) =
            (self.value(width)?, self.value(address)?, self.value(ordering)?);
        let read = self.leading_width(&width).and_then(|width| {
            let operands = [self.address(&address, width)?, self.mode(&ordering)?];
            Ok((width, operands, self.record(Primitive::Update, operands.into(), Some(width))?))
        });
        let (width, [address, ordering], old) = self.locate(ast, read)?;
        let new = self.with_local(name, old.clone(), update)?;
        let written = self
            .sized(&new, width)
            .and_then(|new| self.record(Primitive::Store, vec![address, new, ordering], None));
        self.locate(update, written.map(|_| old))
    }

    /// `effect(name, values...)` and `opaque(bits, name, values...)`.
    pub(super) fn named(
        &mut self,
        ast: &Ast,
        is_opaque: bool,
        arguments: &[Ast],
    ) -> Located<Value> {
        let Some([Ast { kind: Kind::Name(name), .. }, rest @ ..]) =
            arguments.get(usize::from(is_opaque)..)
        else {
            let form = if is_opaque { "opaque(bits, " } else { "effect(" };
            return self.locate(ast, Err(format!("expected `{form}name, values...)`")));
        };
        let (mut primitive, mut width) = (Primitive::Effect(name.clone()), None);
        if is_opaque {
            let bits = self.value(&arguments[0])?;
            width = Some(self.locate(ast, self.leading_width(&bits))?);
            primitive = Primitive::Opaque(name.clone());
        }
        let mut values = Vec::new();
        for argument in rest {
            let id = self.value(argument).map(|value| self.bits(&value))?;
            values.push(self.locate(argument, id)?);
        }
        let value = self.record(primitive, values, width);
        self.locate(ast, value)
    }
}
