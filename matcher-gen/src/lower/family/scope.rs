//! The names that are replaced at some place in the files, and what each stands for.
//!
//! A term is not rewritten when it is given a name. It keeps the scope in which it was written, and
//! is rewritten where the name is used, since only there is it known whether text is an expression.

use crate::source::{Name, Span, Term};
use std::rc::Rc;

/// A column's cell, or an argument of a call or an `Include`.
#[derive(Clone)]
pub struct Binding {
    pub name: Name,
    pub term: Term,
    pub scope: Scope,
}

/// A call of a definition.
pub struct Caller {
    pub name: Name,
    pub span: Span,
    pub scope: Scope,
}

/// The cells of one row, or the arguments of one call.
struct Link {
    bindings: Vec<Binding>,
    /// The earlier rows. A call has none, for a definition's body sees only its arguments.
    outer: Option<Rc<Link>>,
    caller: Option<Caller>,
}

#[derive(Clone, Default)]
pub struct Scope {
    innermost: Option<Rc<Link>>,
    /// The arguments of the `Include` that brought this file in.
    file: Option<Rc<[Binding]>>,
}

impl Scope {
    /// The scope at the top of a file that is included with these arguments.
    pub fn of_file(arguments: Vec<Binding>) -> Scope {
        Scope { innermost: None, file: (!arguments.is_empty()).then(|| arguments.into()) }
    }

    pub fn with_row(&self, bindings: Vec<Binding>) -> Scope {
        let link = Link { bindings, outer: self.innermost.clone(), caller: None };
        Scope { innermost: Some(link.into()), file: self.file.clone() }
    }

    /// The scope in the body of a definition that is written in this scope's file.
    pub fn with_call(&self, bindings: Vec<Binding>, caller: Caller) -> Scope {
        let link = Link { bindings, outer: None, caller: Some(caller) };
        Scope { innermost: Some(link.into()), file: self.file.clone() }
    }

    /// The same rows, for a term that is written in the file of `other`.
    pub fn in_file_of(&self, other: &Scope) -> Scope {
        Scope { innermost: self.innermost.clone(), file: other.file.clone() }
    }

    pub fn shares_file_with(&self, other: &Scope) -> bool {
        self.file.as_ref().map(Rc::as_ptr) == other.file.as_ref().map(Rc::as_ptr)
    }

    /// Only the arguments of the call and of the file.
    pub fn without_rows(&self) -> Scope {
        let mut links = std::iter::successors(self.innermost.as_ref(), |link| link.outer.as_ref());
        Scope {
            innermost: links.find(|link| link.caller.is_some()).cloned(),
            file: self.file.clone(),
        }
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.innermost.as_deref(), |link| link.outer.as_deref())
    }

    fn file_arguments(&self) -> &[Binding] {
        self.file.as_deref().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.innermost.is_none() && self.file.is_none()
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        // The first letter spares most of the comparisons.
        let initial = name.bytes().next();
        let is_it = |own: &&Binding| own.name.bytes().next() == initial && *own.name == *name;
        let in_links = self.links().find_map(|link| link.bindings.iter().find(is_it));
        in_links.or_else(|| self.file_arguments().iter().find(is_it))
    }

    pub fn is_column(&self, name: &str) -> bool {
        self.rows().any(|row| row.iter().any(|binding| *binding.name == *name))
    }

    /// The rows in force, innermost first.
    pub fn rows(&self) -> impl Iterator<Item = &[Binding]> {
        self.links().filter(|link| link.caller.is_none()).map(|link| &*link.bindings)
    }

    /// The calls under way, innermost first.
    pub fn callers(&self) -> impl Iterator<Item = &Caller> {
        fn caller(scope: &Scope) -> Option<&Caller> {
            scope.links().last()?.caller.as_ref()
        }
        std::iter::successors(caller(self), |inner| caller(&inner.scope))
    }

    /// All that tells this member of a family from the others, outermost first.
    pub fn member(&self, with_arguments: bool) -> Vec<&Binding> {
        let scopes: Vec<_> =
            std::iter::once(self).chain(self.callers().map(|own| &own.scope)).collect();
        let links = scopes.iter().flat_map(|scope| scope.links());
        let shown = links.filter(|link| with_arguments || link.caller.is_none());
        let file = scopes[scopes.len() - 1].file_arguments();
        let mut groups: Vec<_> = shown.map(|link| &*link.bindings).chain([file]).collect();
        groups.reverse();
        groups.into_iter().flatten().collect()
    }
}
