//! Named functions and constants.

use super::syntax::{self, Ast, Kind, Origin, SyntaxError};
use super::{builtin, primitive};
use crate::source::{Diagnostic, Name, Sources, Span, Term, TermKind, read};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub params: Vec<Name>,
    pub body: Arc<Ast>,
    pub span: Span,
}

/// The functions and constants that a rule set declares, on top of the prelude.
#[derive(Clone, Debug, Default)]
pub struct Library {
    functions: IndexMap<Name, Function, FxBuildHasher>,
    constants: IndexMap<Name, (i128, Span), FxBuildHasher>,
    /// A family compiles one string once for each of its rows.
    parsed: Arc<Mutex<FxHashMap<Name, Arc<Ast>>>>,
}

static PRELUDE: LazyLock<Library> = LazyLock::new(|| {
    let mut sources = Sources::default();
    let file = sources.add("prelude.ron".into(), include_str!("prelude.ron").into());
    let mut library = Library::default();
    for term in read(&sources, file).expect("the prelude is valid RON") {
        let TermKind::Call(_, parts) = &term.kind else { unreachable!("the prelude holds `Fn`s") };
        let TermKind::List(params) = &parts[1].kind else { unreachable!("a `Fn` has parameters") };
        let name = |term: &Term| Name::from(sources.snippet(term.span));
        let body = library.parse(&parts[2]).expect("the prelude parses").into();
        let function =
            Function { params: params.iter().map(name).collect(), body, span: term.span };
        library.functions.insert(name(&parts[0]), function);
    }
    library
});

impl Library {
    /// One with nothing declared, which shares the strings that this one has parsed.
    pub(crate) fn bare(&self) -> Library {
        Library { parsed: self.parsed.clone(), ..Library::default() }
    }

    /// Declares a function. Its body is typed anew at each call.
    pub fn define(&mut self, name: Name, params: Vec<Name>, body: &Term) -> Result<(), Diagnostic> {
        self.check_unused(&name, body.span)?;
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(twice) = params.iter().find(|param| !seen.insert(*param)) {
            return Err(Diagnostic::new(
                body.span,
                format!("`{name}` has two parameters `{twice}`"),
            ));
        }
        let function = Function { params, body: self.parse(body)?.into(), span: body.span };
        self.functions.insert(name, function);
        Ok(())
    }

    /// Declares a constant, which takes its width from its use as a literal does.
    pub fn define_constant(
        &mut self,
        name: Name,
        value: i128,
        span: Span,
    ) -> Result<(), Diagnostic> {
        if self.constants.contains_key(&name) || self.functions.contains_key(&name) {
            self.check_unused(&name, span)?;
        }
        self.constants.insert(name, (value, span));
        Ok(())
    }

    /// Whether `name` is a constant, or a declared, prelude or built-in function.
    pub fn contains(&self, name: &str) -> bool {
        self.constant(name).is_some() || self.is_function(name)
    }

    /// The value of a declared constant.
    pub fn constant(&self, name: &str) -> Option<i128> {
        self.constants.get(name).map(|constant| constant.0)
    }

    /// Finds unknown names in the functions' bodies, and functions that call themselves.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        let mut callees = Vec::new();
        for function in self.functions.values() {
            let mut walk =
                Walk { library: self, locals: function.params.clone(), calls: Vec::new() };
            faults.extend(walk.visit(&function.body, Origin::File(function.span.file)).err());
            callees.push(walk.calls);
        }
        // A depth-first search, in which `Some(true)` marks the functions on the current path.
        let mut on_path = vec![None; callees.len()];
        let mut path: Vec<usize> = (0..callees.len()).rev().collect();
        while let Some(&caller) = path.last() {
            on_path[caller] = Some(!callees[caller].is_empty());
            match callees[caller].pop() {
                None => drop(path.pop()),
                Some((callee, _)) if on_path[callee].is_none() => path.push(callee),
                Some((callee, span)) if on_path[callee] == Some(true) => {
                    let name = &self.functions.keys()[callee];
                    let fault =
                        Diagnostic::new(span, format!("`{name}` calls itself through this call"));
                    faults.push(fault.help("functions are inlined; search with `find` or `any`"));
                }
                Some(_) => {}
            }
        }
        faults
    }

    /// A declared constant, or else a rounding mode or an ordering.
    pub(crate) fn any_constant(&self, name: &str) -> Option<i128> {
        self.constant(name).or_else(|| primitive::constant(name))
    }

    /// A function, and whether it is the prelude's.
    pub(super) fn function(&self, name: &str) -> Option<(&Function, bool)> {
        let declared = self.functions.get(name).map(|function| (function, false));
        declared.or_else(|| Some((PRELUDE.functions.get(name)?, true)))
    }

    fn is_function(&self, name: &str) -> bool {
        self.function(name).is_some() || builtin::names().any(|builtin| builtin == name)
    }

    pub(super) fn unknown_function(&self, span: Span, name: &str) -> Diagnostic {
        Diagnostic::new(span, format!("unknown function `{name}`")).suggest(name, self.functions())
    }

    /// The names of the declared, prelude and built-in functions.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        let declared = self.functions.keys().chain(PRELUDE.functions.keys());
        declared.map(|name| &**name).chain(builtin::names().map(|name| name as &str))
    }

    /// The names of the declared constants.
    pub fn constants(&self) -> impl Iterator<Item = &str> {
        self.constants.keys().map(|name| &**name)
    }

    pub(super) fn unknown_name(&self, span: Span, name: &str, locals: &[Name]) -> Diagnostic {
        let names = self.constants.keys().chain(locals);
        Diagnostic::new(span, format!("unknown name `{name}`")).suggest(name, names)
    }

    fn check_unused(&self, name: &str, span: Span) -> Result<(), Diagnostic> {
        let first = self.functions.get(name).map(|function| function.span);
        match first.or_else(|| Some(self.constants.get(name)?.1)) {
            Some(first) => Err(Diagnostic::new(span, format!("`{name}` is declared twice"))
                .label(first, "first declared here")),
            None if self.is_function(name) => {
                Err(Diagnostic::new(span, format!("`{name}` is a built-in function")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn parse_text(&self, text: &str) -> Result<Arc<Ast>, SyntaxError> {
        let parsed = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(ast) = parsed().get(text) {
            return Ok(ast.clone());
        }
        let ast = Arc::new(syntax::parse(text)?);
        parsed().insert(text.into(), ast.clone());
        Ok(ast)
    }

    pub(super) fn parse(&self, term: &Term) -> Result<Ast, Diagnostic> {
        let kind = match &term.kind {
            TermKind::Int(value) => Kind::Literal(*value),
            TermKind::Bool(value) => Kind::Sized((*value).into(), 1),
            TermKind::Name(name) => Kind::Name(name.clone()),
            TermKind::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.parse(argument));
                Kind::Call(name.clone(), arguments.collect::<Result<_, _>>()?)
            }
            TermKind::Str(text) => {
                let ast = self.parse_text(text).map_err(|SyntaxError(at, message)| {
                    Diagnostic::new(Origin::Text(term.span, text.len()).span(&at), message)
                })?;
                Kind::Quoted(term.span, text.len(), ast)
            }
            _ => return Err(Diagnostic::new(term.span, "expected an expression, as a string")),
        };
        Ok(Ast { at: term.span.start as usize..term.span.end as usize, kind })
    }
}

/// Resolves the names in a function's body and lists the declared functions that it calls.
struct Walk<'a> {
    library: &'a Library,
    locals: Vec<Name>,
    calls: Vec<(usize, Span)>,
}

impl Walk<'_> {
    fn visit(&mut self, ast: &Ast, origin: Origin) -> Result<(), Diagnostic> {
        let (library, span, outer) = (self.library, origin.span(&ast.at), self.locals.len());
        let children: Vec<&Ast> = match &ast.kind {
            Kind::Name(name)
                if !self.locals.contains(name) && library.any_constant(name).is_none() =>
            {
                return Err(library.unknown_name(span, name, &self.locals));
            }
            Kind::Literal(_) | Kind::Sized(..) | Kind::Name(_) => Vec::new(),
            Kind::Quoted(span, length, inner) => {
                return self.visit(inner, Origin::Text(*span, *length));
            }
            Kind::Call(name, arguments) => {
                self.calls.extend(library.functions.get_index_of(name).map(|index| (index, span)));
                // Only the caller's scope knows whether a call on one name is a property.
                let property = matches!(arguments[..], [Ast { kind: Kind::Name(_), .. }]);
                if !property && !library.is_function(name) {
                    return Err(library.unknown_function(span, name));
                }
                let label = ["effect", "opaque"].iter().position(|form| **form == **name);
                let values = arguments.iter().enumerate().filter(|(at, _)| Some(*at) != label);
                values.map(|(_, argument)| argument).collect()
            }
            Kind::Block(bindings, result) => {
                for (name, value) in bindings {
                    self.visit(value, origin)?;
                    self.locals.push(name.clone());
                }
                result.as_deref().into_iter().collect()
            }
            Kind::Closure(name, body) => {
                self.locals.push(name.clone());
                vec![body]
            }
            Kind::If(parts) => parts.iter().collect(),
            Kind::Range(bounds, _) => bounds.iter().collect(),
            Kind::Match(subject, arms) => {
                let arms =
                    arms.iter().flat_map(|(cases, body)| cases.iter().flatten().chain([body]));
                std::iter::once(&**subject).chain(arms).collect()
            }
        };
        children.into_iter().try_for_each(|child| self.visit(child, origin))?;
        self.locals.truncate(outer);
        Ok(())
    }
}
