//! Types a syntax tree, inlines its functions and unrolls its searches into a [`Graph`].

mod control;
mod integers;
mod primitives;
mod value;
mod widths;

use super::syntax::{Ast, Kind, Origin};
use super::{Call, Expr, Graph, Id, Library, MAX_NODES, Program, Scope};
use crate::source::{Diagnostic, Name, Span, Term};
use value::Value;

/// Bounds the work on expressions that fold to few nodes.
const MAX_STEPS: usize = 1_000_000;
/// How deeply operations may nest, through all the functions that are inlined.
const MAX_DEPTH: usize = 400;

/// A result whose fault is yet to be located.
type Typed<T> = Result<T, String>;
type Located<T> = Result<T, Diagnostic>;

impl Library {
    /// Compiles a string, number, name or call into a pure integer expression.
    ///
    /// The result must have `width` bits if that is given; a bare number defaults to 64.
    pub fn compile(
        &self,
        term: &Term,
        scope: &mut dyn Scope,
        width: Option<u32>,
    ) -> Result<Expr, Diagnostic> {
        let mut compiler = Compiler::new(self, scope);
        let root = compiler.term(term, width)?;
        Ok(compiler.graph.export(root))
    }

    /// Compiles semantics: `statements`, then each result at its width if it has one.
    pub fn compile_program(
        &self,
        statements: Option<&Term>,
        results: &[(&Term, Option<u32>)],
        scope: &mut dyn Scope,
    ) -> Result<(Program, Vec<Id>), Diagnostic> {
        let mut compiler = Compiler::new(self, scope);
        compiler.calls = Some(Vec::new());
        statements.map(|term| compiler.statements(term)).transpose()?;
        let results = results.iter().map(|(term, width)| compiler.term(term, *width));
        let results = results.collect::<Result<_, _>>()?;
        Ok((Program { graph: compiler.graph, calls: compiler.calls.unwrap_or_default() }, results))
    }
}

fn wrong_count(name: &str, expected: usize, found: usize) -> String {
    let plural = if expected == 1 { "" } else { "s" };
    format!("`{name}` takes {expected} argument{plural}, not {found}")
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

struct Compiler<'a> {
    library: &'a Library,
    scope: &'a mut dyn Scope,
    graph: Graph,
    /// The primitives used so far, if they are allowed.
    calls: Option<Vec<Call>>,
    /// The conditions under which the code being compiled runs, each with the value it has.
    path: Vec<(Id, bool)>,
    frame: Frame,
    steps: usize,
    depth: usize,
}

impl<'a> Compiler<'a> {
    fn new(library: &'a Library, scope: &'a mut dyn Scope) -> Self {
        let frame = Frame { origin: Origin::File(0), locals: Vec::new(), sees_scope: true };
        Self {
            library,
            scope,
            graph: Graph::default(),
            calls: None,
            path: Vec::new(),
            frame,
            steps: 0,
            depth: 0,
        }
    }

    fn term(&mut self, term: &Term, width: Option<u32>) -> Located<Id> {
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

    /// Runs a string of statements, whose `let`s stay in scope for the terms that follow.
    fn statements(&mut self, term: &Term) -> Located<()> {
        let ast = self.library.parse(term)?;
        self.frame.origin = Origin::File(term.span.file);
        let value = if let Kind::Quoted(span, length, inner) = &ast.kind
            && let Kind::Block(bindings, last) = &inner.kind
        {
            self.frame.origin = Origin::Text(*span, *length);
            self.open_block(bindings, last.as_deref())?
        } else {
            self.value(&ast)?
        };
        if matches!(value, Value::Nothing) {
            return Ok(());
        }
        let fault = Diagnostic::new(term.span, "this gives a value, but to no result");
        Err(fault.help("name its result, as in `{flags: \"...\"}`, or end it with `;`"))
    }

    fn with_local(&mut self, name: &Name, value: Value, body: &Ast) -> Located<Value> {
        self.frame.locals.push((name.clone(), Binding::Value(value)));
        let value = self.value(body);
        self.frame.locals.pop();
        value
    }

    fn spend(&mut self) -> Typed<()> {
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
                self.locate(ast, Err("a range or closure cannot stand here".into()))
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
        self.library.any_constant(&name).map(Value::Literal).ok_or_else(|| {
            let mut known: Vec<_> = self.scope.names().into_iter().map(Name::from).collect();
            known.extend(self.frame.locals.iter().map(|local| local.0.clone()));
            self.library.unknown_name(span, &name, &known)
        })
    }

    fn block(&mut self, bindings: &[(Name, Ast)], result: Option<&Ast>) -> Located<Value> {
        let outer = self.frame.locals.len();
        let value = self.open_block(bindings, result);
        self.frame.locals.truncate(outer);
        value
    }

    fn open_block(&mut self, bindings: &[(Name, Ast)], result: Option<&Ast>) -> Located<Value> {
        for (name, value) in bindings {
            let value = self.value(value)?;
            self.frame.locals.push((name.clone(), Binding::Value(value)));
        }
        result.map_or(Ok(Value::Nothing), |result| self.value(result))
    }

    fn call(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
        if let Some(value) = self.special_form(ast, name, arguments) {
            return value;
        }
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.value(argument)?);
        }
        match self.builtin(name, &values).or_else(|| self.primitive(name, &values)) {
            Some(value) => self.locate(ast, value),
            None => Err(self.library.unknown_function(self.span(ast), name)),
        }
    }

    /// The calls that do not begin by evaluating all their arguments.
    fn special_form(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Option<Located<Value>> {
        if let [argument] = arguments
            && let Some(Binding::Outer(variable, _)) = self.binding(argument)
            && !self.asks_own_width(name, &variable)
            && let Some(expr) = self.scope.property(name, &variable)
        {
            return Some(match (name, expr.as_ref().ok().and_then(Expr::as_constant)) {
                ("width" | "lane_bits" | "lane_count", Some(count)) => {
                    Ok(Value::Literal(count as i128))
                }
                _ => self.import(self.span(ast), expr),
            });
        }
        match (name, arguments) {
            ("&&" | "||", [left, right]) => Some(self.logical(name == "&&", left, right)),
            ("find" | "any", _) => Some(self.search(ast, name, arguments)),
            ("lanes", _) => Some(self.lanes(ast, arguments)),
            ("atomic", _) => Some(self.atomic(ast, arguments)),
            ("effect" | "opaque", _) => Some(self.named(ast, name == "opaque", arguments)),
            _ => self.library.function(name).map(|_| self.inline(ast, name, arguments)),
        }
    }

    /// In a function's body, `width` of a number is that of its bits, whatever the scope makes of it.
    fn asks_own_width(&mut self, function: &str, variable: &str) -> bool {
        function == "width"
            && !self.frame.sees_scope
            && self.scope.variable(variable).is_some_and(|value| value.is_ok())
    }

    fn inline(&mut self, ast: &Ast, name: &str, arguments: &[Ast]) -> Located<Value> {
        let (library, call) = (self.library, self.span(ast));
        let (function, in_prelude) =
            library.function(name).ok_or_else(|| library.unknown_function(call, name))?;
        let mut bindings = Vec::with_capacity(arguments.len());
        for argument in arguments {
            match self.binding(argument) {
                Some(Binding::Outer(name, span)) => {
                    let fields = self.scope.group(&name).unwrap_or_else(|| vec![name]);
                    bindings.extend(fields.into_iter().map(|field| Binding::Outer(field, span)));
                }
                Some(binding) => bindings.push(binding),
                None => bindings.push(Binding::Value(self.value(argument)?)),
            }
        }
        if bindings.len() != function.params.len() {
            return self.locate(ast, Err(wrong_count(name, function.params.len(), bindings.len())));
        }
        let locals = function.params.iter().cloned().zip(bindings).collect();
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
}
