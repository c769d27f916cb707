//! Resolves the names of a body's parameters, results and blocks.
//!
//! A name may be used before it is defined. Its first mention makes the local, and fixes its type.

use super::Reader;
use crate::{Error, Local, LocalId, Name, Origin, Result, Span, Type, declare::defined_twice};
use alloc::{format, vec::Vec};
use hashbrown::HashMap;

const UNDEFINED: Origin = Origin::Inst(u32::MAX);
const NONE: u32 = u32::MAX;

#[derive(Debug, Default)]
pub struct Scope<'a> {
    /// The type that the open function returns. Outside a body there is none.
    pub result: Option<Type>,
    by_name: HashMap<Name<'a>, u32>,
    by_number: Vec<u32>,
    /// Larger numbers go by name, so that memory follows the size of the text.
    dense_below: usize,
    next_number: u32,
    undefined: usize,
}

impl<'a> Scope<'a> {
    /// The place of a local among those of the body.
    pub fn find(&self, name: &Name<'a>) -> Option<u32> {
        let place = match *name {
            Name::Number(number) if (number as usize) < self.dense_below => {
                self.by_number.get(number as usize)
            }
            _ => self.by_name.get(name),
        };
        place.copied().filter(|&place| place != NONE)
    }

    pub fn open(&mut self, bytes: usize, result: Type) {
        // Clearing takes time in proportion to capacity, which one large function may have raised.
        if self.by_name.capacity() > bytes {
            self.by_name = HashMap::new();
        }
        self.by_name.clear();
        self.by_number.clear();
        (self.result, self.dense_below, self.next_number, self.undefined) =
            (Some(result), bytes, 0, 0);
    }

    pub fn close(&mut self) {
        self.result = None;
    }
}

impl<'a> Reader<'_, 'a> {
    /// Takes a use of a local.
    #[inline]
    pub(super) fn local(&mut self, ty: Type) -> Result<LocalId> {
        let span = self.syntax.span();
        if self.scope.result.is_none() {
            return Err(self.syntax.expected("a constant"));
        }
        let name = self.syntax.name()?;
        if let Name::Number(number) = name
            && let Some(&id) = self.scope.by_number.get(number as usize)
            && self.parts.locals.get(id as usize).is_some_and(|local| local.ty == ty)
        {
            return Ok(LocalId(id));
        }
        self.mention(name, ty, span)
    }

    #[inline]
    fn mention(&mut self, name: Name<'a>, ty: Type, span: Span) -> Result<LocalId> {
        let (scope, locals) = (&mut self.scope, &mut self.parts.locals);
        let slot = match name {
            Name::Number(number) if (number as usize) < scope.dense_below => {
                if number as usize >= scope.by_number.len() {
                    scope.by_number.resize(number as usize + 64, NONE);
                }
                &mut scope.by_number[number as usize]
            }
            _ => scope.by_name.entry(name.clone()).or_insert(NONE),
        };
        if *slot == NONE {
            *slot = locals.len() as u32;
            scope.undefined += 1;
            locals.push(Local { name, ty, origin: UNDEFINED, span });
        }
        let id = LocalId(*slot);
        match locals[id.index()].ty == ty {
            true => Ok(id),
            false => Err(self.other_type(id, ty, span)),
        }
    }

    #[cold]
    fn other_type(&self, id: LocalId, here: Type, span: Span) -> Error {
        let Local { name, ty, .. } = &self.parts.locals[id.index()];
        let [here, before] = [here, *ty].map(|ty| self.syntax.types.show(ty));
        Error::new(span, format!("`%{name}` is `{here}` here, but `{before}` earlier"))
    }

    /// A local with no name takes the next number.
    #[inline]
    pub(super) fn define(
        &mut self,
        name: Option<Name<'a>>,
        ty: Type,
        origin: Origin,
        span: Span,
    ) -> Result<LocalId> {
        let name = name.filter(|name| name.bytes().is_none_or(|bytes| !bytes.is_empty()));
        let written = if name.is_some() { span } else { Span { end: span.start, ..span } };
        let name = name.unwrap_or(Name::Number(self.scope.next_number));
        if let Name::Number(number) = name {
            let least = self.scope.next_number;
            if number < least || number == u32::MAX {
                let message = format!("numbers must rise, and the next that is free is {least}");
                return Err(Error::new(span, message));
            }
            self.scope.next_number = number + 1;
        }
        let id = self.mention(name, ty, span)?;
        let local = &mut self.parts.locals[id.index()];
        if local.origin != UNDEFINED {
            return Err(defined_twice(self.syntax.text, span));
        }
        (local.origin, local.span) = (origin, written);
        self.scope.undefined -= 1;
        Ok(id)
    }

    pub(super) fn check_all_defined(&self) -> Result {
        let locals = if self.scope.undefined > 0 { &self.parts.locals[..] } else { &[] };
        match locals.iter().find(|local| local.origin == UNDEFINED) {
            Some(Local { name, span, .. }) => {
                Err(Error::new(*span, format!("`%{name}` is not defined")))
            }
            None => Ok(()),
        }
    }
}
