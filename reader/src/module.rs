//! A module's declarations.

use crate::{Attribute, AttributeList, AttributeValue, DataLayout, Deferred, Global, GlobalId};
use crate::{Metadata, Name, Reader, Result, Selection, Span, Types};
use alloc::{borrow::Cow, vec::Vec};
use core::ops::Range;
use hashbrown::HashMap;

/// A module's declarations, and where the rest of it stands in the text.
#[derive(Debug, Default)]
pub struct Module<'a> {
    /// The text up to the module's end. Every [`Span`] counts from its start.
    pub text: &'a str,
    /// The `target triple`, unless it is missing or empty.
    pub triple: Option<(Cow<'a, str>, Span)>,
    /// The `target datalayout`, unless it is missing or empty.
    pub layout: Option<DataLayout>,
    /// The `source_filename`.
    pub source_filename: Option<Cow<'a, [u8]>>,
    /// Each line of `module asm`.
    pub assembly: Vec<(Cow<'a, [u8]>, Span)>,
    /// The functions, variables and aliases, in order.
    pub globals: Vec<Global<'a>>,
    /// The comdats, by name.
    pub comdats: HashMap<Name<'a>, Selection>,
    /// The entries of `!llvm.module.flags`.
    pub flags: Vec<ModuleFlag<'a>>,
    /// The types that the declarations use. A [`Reader`] adds to a copy.
    pub types: Types<'a>,
    /// Each list such as `!llvm.ident`, by its name without the `!`.
    pub named_metadata: Vec<(&'a str, Deferred)>,
    pub(crate) start: usize,
    pub(crate) ids: HashMap<Name<'a>, GlobalId>,
    pub(crate) attributes: Vec<Attribute<'a>>,
    pub(crate) groups: HashMap<u32, AttributeList>,
    /// The numbered metadata nodes, in the order of their numbers.
    pub(crate) nodes: Vec<(u32, Deferred)>,
}

/// An entry of `!llvm.module.flags`.
#[derive(Clone, Debug)]
pub struct ModuleFlag<'a> {
    /// Its name, such as `PIC Level`.
    pub name: Cow<'a, str>,
    /// Its value.
    pub value: FlagValue<'a>,
    /// Its node.
    pub span: Span,
}

/// The value of a module flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlagValue<'a> {
    /// An integer, sign-extended.
    Number(i64),
    /// A string.
    Text(Cow<'a, str>),
    /// A list or any other metadata.
    Other,
}

/// Settings that take the place of a module's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides<'a> {
    /// A list such as `+zba,-c`, applied after each function's own. Unknown names are skipped.
    pub features: &'a str,
    /// Whether the code is position-independent.
    pub pic: Option<bool>,
}

impl Overrides<'_> {
    /// Whether a module's code is to be position-independent.
    pub fn is_pic(&self, module: &Module) -> bool {
        self.pic.unwrap_or(module.has_flag("PIC Level"))
    }
}

impl<'a> core::ops::Index<GlobalId> for Module<'a> {
    type Output = Global<'a>;

    fn index(&self, id: GlobalId) -> &Global<'a> {
        &self.globals[id.index()]
    }
}

impl<'a> Module<'a> {
    /// Reads the declarations of a whole text.
    ///
    /// # Errors
    ///
    /// At the first fault in them.
    pub fn read(text: &'a str) -> Result<Module<'a>> {
        Module::read_within(text, 0..text.len())
    }

    /// Reads the declarations of a module that is part of a longer text, such as a MIR file.
    ///
    /// # Errors
    ///
    /// At the first fault in them.
    pub fn read_within(text: &'a str, part: Range<usize>) -> Result<Module<'a>> {
        crate::declare::module(&text[..part.end], part.start)
    }

    /// Reads all that [`Module::read`] has put off.
    ///
    /// # Errors
    ///
    /// At the first fault.
    pub fn check(&self) -> Result {
        let mut reader = Reader::new(self);
        for (id, global) in self.iter() {
            if global.has_body() {
                reader.body(id)?;
            }
        }
        reader.check_data()
    }

    /// The globals with their ids.
    pub fn iter(&self) -> impl Iterator<Item = (GlobalId, &Global<'a>)> {
        (0..).map(GlobalId).zip(&self.globals)
    }

    /// The global of this name.
    pub fn find<'n>(&self, name: impl Into<Name<'n>>) -> Option<GlobalId> {
        let ids: &HashMap<Name, GlobalId> = &self.ids;
        ids.get(&name.into()).copied()
    }

    /// The global that IR would write in this way, such as `@f`, `@"a b"` or `@7`.
    pub fn find_spelt(&self, spelling: &str) -> Option<GlobalId> {
        self.find(crate::syntax::Syntax::new(spelling, 0, Types::empty()).name().ok()?)
    }

    /// Every mention of a name and every label, with the text of the name alone. It is for
    /// renaming, and says whether the name is a global's.
    pub fn mentions(&self) -> impl Iterator<Item = (Name<'a>, Span, bool)> + use<'a> {
        use crate::syntax::{Kind, Syntax};
        let mut syntax = Syntax::new(self.text, self.start, Types::empty());
        core::iter::from_fn(move || {
            loop {
                let (kind, Span { start, end }) = (syntax.kind(), syntax.span());
                let span = match kind {
                    Kind::End => return None,
                    Kind::Label => Span { start, end: end - 1 },
                    _ => Span { start: start + 1, end },
                };
                match matches!(kind, Kind::Label | Kind::Local | Kind::Global)
                    .then(|| syntax.name())
                {
                    Some(Ok(name)) => return Some((name, span, kind == Kind::Global)),
                    _ => syntax.advance(),
                }
            }
        })
    }

    /// The attributes of a global, a result or a parameter, with those of the groups that it names.
    pub fn attributes(&self, list: AttributeList) -> impl Iterator<Item = &Attribute<'a>> {
        self.with_groups(&self.attributes[list.range()])
    }

    /// Of several with one name, the last counts.
    pub fn attribute(&self, list: AttributeList, name: &str) -> Option<&Attribute<'a>> {
        self.attributes(list).filter(|attribute| attribute.name == name).last()
    }

    /// The module flag of this name.
    pub fn flag(&self, name: &str) -> Option<&ModuleFlag<'a>> {
        self.flags.iter().find(|flag| flag.name == name)
    }

    /// Whether a module flag is there with a number other than zero.
    pub fn has_flag(&self, name: &str) -> bool {
        self.flag(name)
            .is_some_and(|flag| matches!(flag.value, FlagValue::Number(number) if number != 0))
    }

    /// Where the node `!number` stands.
    pub fn node(&self, number: u32) -> Option<Deferred> {
        // LLVM numbers them from 0 with no gaps.
        let guess = self.nodes.get(number as usize).filter(|(found, _)| *found == number);
        let search =
            || self.nodes.get(self.nodes.binary_search_by_key(&number, |node| node.0).ok()?);
        guess.or_else(search).map(|&(_, node)| node)
    }

    /// LLVM takes a group that is never defined for an empty one.
    pub(crate) fn with_groups<'s>(
        &'s self,
        written: &'s [Attribute<'a>],
    ) -> impl Iterator<Item = &'s Attribute<'a>> {
        written.iter().flat_map(|attribute| match attribute.value {
            AttributeValue::Group(number) => {
                &self.attributes[self.groups.get(&number).copied().unwrap_or_default().range()]
            }
            _ => core::slice::from_ref(attribute),
        })
    }

    pub(crate) fn read_flags(&self) -> Result<Vec<ModuleFlag<'a>>> {
        let lists = self.named_metadata.iter().filter(|(name, _)| *name == "llvm.module.flags");
        let (mut flags, mut reader) = (Vec::new(), None);
        for &(_, list) in lists {
            let reader = reader.get_or_insert_with(|| Reader::new(self));
            let Metadata::Tuple(entries) = reader.node(list)? else { continue };
            for entry in entries {
                let Metadata::Reference(number) = entry else { continue };
                let Some(node) = self.node(number) else { continue };
                flags.push(ModuleFlag::new(reader.node(node)?, node.span)?);
            }
        }
        Ok(flags)
    }
}

impl<'a> ModuleFlag<'a> {
    fn new(node: Metadata<'a>, span: Span) -> Result<Self> {
        use crate::{Operand, Value, syntax::lossy};
        let parts = if let Metadata::Tuple(parts) = node { parts } else { Vec::new() };
        let Ok([_, Metadata::String(name), value]) = <[Metadata; 3]>::try_from(parts) else {
            return Err(crate::Error::new(
                span,
                "a module flag is a behaviour, a name and a value",
            ));
        };
        let value = match value {
            Metadata::Value(Operand { value: Value::Int(number), .. }) => FlagValue::Number(number),
            Metadata::String(text) => FlagValue::Text(lossy(text)),
            _ => FlagValue::Other,
        };
        Ok(ModuleFlag { name: lossy(name), value, span })
    }
}
