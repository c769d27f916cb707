//! Types a syntax tree, inlines its functions and unrolls its searches into a [`Graph`].

use super::builtin::wrong_count;
use super::syntax::{Ast, Kind, Pattern};
use super::value::Value;
use super::{Expr, Graph, Id, Library, MAX_NODES, Operator, Scope};
use crate::source::{Diagnostic, Name, Span, Term};
use std::ops::Range;

/// Bounds the work on expressions that fold to few nodes.
const MAX_STEPS: usize = 1_000_000;
/// How deeply operations may nest, through all the functions that are inlined.
const MAX_DEPTH: usize = 400;
/// The most values that `find` or `any` tries.
const MAX_SEARCH: i128 = 4096;

/// A result whose fault is yet to be located.
pub type Typed<T> = Result<T, String>;
type Located<T> = Result<T, Diagnostic>;

/// What the offsets in a syntax tree count from.
#[derive(Clone, Copy)]
pub enum Origin {
    File(u32),
    /// A string and the length of its value.
    Text(Span, usize),
    /// The prelude, whose faults are the caller's.
    Caller(Span),
}

impl Origin {
    pub fn span(self, at: &Range<usize>) -> Span {
        let (start, end) = (at.start as u32, at.end as u32);
        match self {
            Self::File(file) => Span { file, start, end },
            Self::Text(span, length) if span.start as usize + length + 2 == span.end as usize => {
                Span { file: span.file, start: span.start + 1 + start, end: span.start + 1 + end }
            }
            // Escapes have moved the offsets.
            Self::Text(span, _) | Self::Caller(span) => span,
        }
    }
}

#[derive(Clone)]
enum Binding {
    Value(Value),
    /// A name of the scope, passed on unread so that a function can ask for its properties.
    Outer(Name, Span),
}

struct Frame {
    origin: Origin,
    locals: Vec<(Name, Binding)>,
    /// A function's body sees only its parameters.
    sees_scope: bool,
}

pub struct Compiler<'a> {
    library: &'a Library,
    scope: &'a mut dyn Scope,
    pub graph: Graph,
    frame: Frame,
    steps: usize,
    depth: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(library: &'a Library, scope: &'a mut dyn Scope) -> Self {
        let frame = Frame { origin: Origin::File(0), locals: Vec::new(), sees_scope: true };
        Self { library, scope, graph: Graph::default(), frame, steps: 0, depth: 0 }
    }

    pub fn term(&mut self, term: &Term, width: Option<u32>) -> Located<Id> {
        let ast = self.library.parse(term)?;
        self.frame.origin = Origin::File(term.span.file);
        let value = self.value(&ast)?;
        let id = match width {
            Some(width) => self.sized(&value, width),
            None => self.bits(&value),
        };
        let id = id.and_then(|id| self.spend().map(|()| id));
        self.locate(&ast, id)
    }

    pub(super) fn spend(&mut self) -> Typed<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.graph.size() > MAX_NODES {
            return Err(format!("the expression grows past the limit of {MAX_NODES} operations"));
        }
        Ok(())
    }

    fn span(&self, ast: &Ast) -> Span {
        self.frame.origin.span(&ast.at)
    }

    fn locate<T>(&self, ast: &Ast, result: Typed<T>) -> Located<T> {
        result.map_err(|message| Diagnostic::new(self.span(ast), message))
    }

    fn value(&mut self, ast: &Ast) -> Located<Value> {
        let mut budget = self.spend();
        if self.depth == MAX_DEPTH {
            budget = Err(format!("operations and calls nest deeper than the limit of {MAX_DEPTH}"));
        }
        self.locate(ast, budget)?;
        self.depth += 1;
        let value = match &ast.kind {
            Kind::Literal(number) => Ok(Value::Literal(*number)),
            Kind::Sized(value, width) => Ok(Value::Bits(self.graph.constant(*value, *width))),
            Kind::Name(name) => self.name(ast, name),
            Kind::Call(name, arguments) => self.call(ast, name, arguments),
            Kind::Block(bindings, result) => self.block(bindings, result.as_deref()),
            Kind::If(parts) => self.choose(ast, parts),
            Kind::Match(subject, arms) => self.arms(ast, subject, arms),
            Kind::Quoted(span, length, inner) => self.quoted(Origin::Text(*span, *length), inner),
            Kind::Range(..) | Kind::Closure(..) => {
                self.locate(ast, Err("only `find` and `any` take ranges and closures".into()))
            }
        };
        self.depth -= 1;
        value
    }

    fn quoted(&mut self, origin: Origin, inner: &Ast) -> Located<Value> {
        let outer = self.frame.origin;
        if !matches!(outer, Origin::Caller(_)) {
            self.frame.origin = origin;
        }
        let value = self.value(inner);
        self.frame.origin = outer;
        value
    }

    fn condition(&mut self, ast: &Ast) -> Located<Id> {
        let value = self.value(ast)?;
        let id = self.sized(&value, 1);
        self.locate(ast, id)
    }

    fn binding(&self, ast: &Ast) -> Option<Binding> {
        let Kind::Name(name) = &ast.kind else { return None };
        let local = self.frame.locals.iter().rev().find(|local| local.0 == *name);
        let outer = || self.frame.sees_scope.then(|| Binding::Outer(name.clone(), self.span(ast)));
        local.map(|local| local.1.clone()).or_else(outer)
    }

    fn import(&mut self, span: Span, expr: Typed<Expr>) -> Located<Value> {
        let expr = expr.map_err(|message| Diagnostic::new(span, message))?;
        Ok(Value::Bits(self.graph.import(&expr, Graph::input)))
    }

    fn name(&mut self, ast: &Ast, name: &Name) -> Located<Value> {
        let mut known: Vec<Name> = Vec::new();
        let (name, span) = match self.binding(ast) {
            Some(Binding::Value(value)) => return Ok(value),
            Some(Binding::Outer(name, span)) => {
                if let Some(number) = self.scope.literal(&name) {
                    return Ok(Value::Literal(number));
                } else if let Some(expr) = self.scope.variable(&name) {
                    return self.import(span, expr);
                }
                (name, span)
            }
            None => (name.clone(), self.span(ast)),
        };
        self.library.constant(&name).map(Value::Literal).ok_or_else(|| {
            known.extend(self.scope.names().into_iter().map(Name::from));
            known.extend(self.frame.locals.iter().map(|local| local.0.clone()));
            self.library.unknown_name(span, &name, &known)
        })
    }

    fn block(&mut self, bindings: &[(Name, Ast)], result: Option<&Ast>) -> Located<Value> {
        let outer = self.frame.locals.len();
        for (name, value) in bindings {
            let value = self.value(value)?;
            self.frame.locals.push((name.clone(), Binding::Value(value)));
        }
        let value = result.map_or(Ok(Value::Nothing), |result| self.value(result));
        self.frame.locals.truncate(outer);
        value
    }

    fn call(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
        if let Some(value) = self.special_form(ast, name, arguments) {
            return value;
        }
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.value(argument)?);
        }
        match self.builtin(name, &values) {
            Some(value) => self.locate(ast, value),
            None => Err(self.library.unknown_function(self.span(ast), name)),
        }
    }

    /// The calls that do not begin by evaluating all their arguments.
    fn special_form(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Option<Located<Value>> {
        if let [argument] = arguments
            && let Some(Binding::Outer(variable, _)) = self.binding(argument)
            && let Some(expr) = self.scope.property(name, &variable)
        {
            return Some(match (name, expr.as_ref().ok().and_then(Expr::as_constant)) {
                ("width", Some(width)) => Ok(Value::Literal(width as i128)),
                _ => self.import(self.span(ast), expr),
            });
        }
        match (name, arguments) {
            ("&&" | "||", [left, right]) => Some(self.logical(name == "&&", left, right)),
            ("find" | "any", _) => Some(self.search(ast, name, arguments)),
            _ => self.library.function(name).map(|_| self.inline(ast, name, arguments)),
        }
    }

    fn inline(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
        let (library, call) = (self.library, self.span(ast));
        let (function, in_prelude) =
            library.function(name).ok_or_else(|| library.unknown_function(call, name))?;
        if arguments.len() != function.params.len() {
            return self
                .locate(ast, Err(wrong_count(name, function.params.len(), arguments.len())));
        }
        let mut locals = Vec::with_capacity(arguments.len());
        for (param, argument) in function.params.iter().zip(arguments) {
            let binding = match self.binding(argument) {
                Some(binding) => binding,
                None => Binding::Value(self.value(argument)?),
            };
            locals.push((param.clone(), binding));
        }
        let origin =
            if in_prelude { Origin::Caller(call) } else { Origin::File(function.span.file) };
        let caller =
            std::mem::replace(&mut self.frame, Frame { origin, locals, sees_scope: false });
        let value = self.value(&function.body);
        self.frame = caller;
        value.map_err(|fault| match self.frame.sees_scope && !in_prelude {
            true => fault.label(call, format!("in this call of `{name}`")),
            false => fault,
        })
    }

    fn logical(&mut self, is_and: bool, left: &Ast, right: &Ast) -> Located<Value> {
        let left = self.condition(left)?;
        if self.graph.as_constant(left) == Some((!is_and).into()) {
            return Ok(Value::Bits(left));
        }
        let right = self.condition(right)?;
        let operator = if is_and { Operator::And } else { Operator::Or };
        Ok(Value::Bits(self.graph.binary(operator, left, right)))
    }

    fn choose(&mut self, ast: &Ast, [condition, then, otherwise]: &[Ast; 3]) -> Located<Value> {
        let condition = self.condition(condition)?;
        match self.graph.as_constant(condition) {
            Some(0) => self.value(otherwise),
            Some(_) => self.value(then),
            None => {
                let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
                let value = self.cases(vec![(condition, then)], otherwise);
                self.locate(ast, value)
            }
        }
    }

    fn arms(&mut self, ast: &Ast, subject: &Ast, arms: &[(Vec<Pattern>, Ast)]) -> Located<Value> {
        let subject = self.value(subject)?;
        let mut cases = Vec::new();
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
                    let value = self.cases(cases, last);
                    return self.locate(ast, value);
                }
                None => cases.push((condition, self.value(body)?)),
            }
        }
        self.locate(ast, Err("this `match` needs a `_` arm".into()))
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

    fn search(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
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
            self.frame.locals.push((index.clone(), Binding::Value(Value::Literal(candidate))));
            let holds = self.condition(test)?;
            self.frame.locals.pop();
            match self.graph.as_constant(holds) {
                Some(0) => {}
                Some(_) => {
                    (last, found) = (candidate, holds);
                    break;
                }
                None => cases.push((holds, Value::Literal(candidate))),
            }
        }
        if name == "any" {
            let any = cases.iter().rev().fold(found, |rest, case| self.graph.or(case.0, rest));
            return Ok(Value::Bits(any));
        }
        let value = self.cases(cases, Value::Literal(last));
        self.locate(ast, value)
    }
}
