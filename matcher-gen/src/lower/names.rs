//! What names mean.

use super::terms::{Checked, fault};
use crate::model::{OperandKind, Param};
use crate::source::{Diagnostic, Name, Span, Term};
use indexmap::IndexMap;
use matcher_runtime::ir::{Bank, Class, Opcode, PhysReg, Type, opcode};
use matcher_runtime::{Features, table::Feature};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The words that patterns and outputs keep for themselves.
pub const KEYWORDS: [&str; 21] = [
    "Imm", "Wide", "FImm", "Sym", "As", "OneUse", "Unused", "Through", "Reg", "Rest", "AllSame",
    "NoReg", "Sub", "Pool", "External", "Let", "Set", "Yield", "Decline", "Like", "Case",
];

pub fn twice(what: &str, name: &str, span: Span, first: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the {what} `{name}` is declared twice"))
        .label(first, "first declared here")
}

/// Stands for a fault that follows from one already reported, and is never shown.
pub fn already_reported() -> Diagnostic {
    Diagnostic::new(Span::default(), "")
}

/// Whether a shared opcode is newer than the first release, whose files may declare its name.
fn is_newer_opcode(name: &str) -> bool {
    let for_vectors = &opcode::SHARED[opcode::G_PERMUTE.0.into()..=opcode::G_SIGN_MASK.0.into()];
    let for_back_ends = &opcode::SHARED[opcode::G_ARGUMENTS.0.into()..];
    for_vectors.iter().chain(for_back_ends).any(|shared| shared.name == name)
}

/// The declared names of one sort of thing.
pub struct Namespace<T> {
    what: &'static str,
    entries: IndexMap<Name, (Option<Span>, T), FxBuildHasher>,
}

impl<T> Namespace<T> {
    fn new(what: &'static str) -> Self {
        Namespace { what, entries: IndexMap::default() }
    }

    pub fn predefine(&mut self, name: &str, value: T) {
        self.entries.insert(name.into(), (None, value));
    }

    pub fn declare(&mut self, term: &Term, value: T) -> Checked<Name> {
        let name = term.expect_name()?;
        match self.entries.get(name) {
            Some((Some(first), _)) => return Err(twice("name", name, term.span, *first)),
            Some((None, _)) if !is_newer_opcode(name) => {
                return fault(term.span, format!("`{name}` is built in, and cannot be declared"));
            }
            _ => self.entries.insert(name.clone(), (Some(term.span), value)),
        };
        Ok(name.clone())
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.entries.get(name).map(|(_, value)| value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(|name| &**name)
    }
}

/// What may be called in a pattern or an output.
#[derive(Clone, Debug)]
pub enum Callable {
    Keyword,
    Opcode(Opcode),
    Intrinsic(u16),
    Sub(usize),
    Hook(u16),
    Types(Vec<Type>),
}

/// What a name means in a signature.
#[derive(Clone, Debug)]
pub enum KindName {
    Class(Class),
    Kind(OperandKind),
    Group(Vec<Param>),
}

pub struct Names {
    pub features: Namespace<Feature>,
    pub banks: Namespace<Bank>,
    pub registers: Namespace<PhysReg>,
    pub subregs: Namespace<u8>,
    pub symbol_flags: Namespace<u16>,
    pub kinds: Namespace<KindName>,
    pub callables: Namespace<Callable>,
    pub formats: Namespace<super::encoding::Format>,
    pub fixups: Namespace<u16>,
    /// The names whose declarations were refused. Their uses are not reported as well.
    pub broken: FxHashSet<Name>,
}

impl Names {
    pub fn new() -> Names {
        let mut callables = Namespace::new("opcode");
        KEYWORDS.iter().for_each(|word| callables.predefine(word, Callable::Keyword));
        for (number, shared) in opcode::SHARED.iter().enumerate().skip(opcode::COPY.0.into()) {
            callables.predefine(shared.name, Callable::Opcode(Opcode(number as u16)));
        }
        Names {
            features: Namespace::new("feature"),
            banks: Namespace::new("bank"),
            registers: Namespace::new("register"),
            subregs: Namespace::new("subregister"),
            symbol_flags: Namespace::new("symbol flag"),
            kinds: Namespace::new("class or kind of operand"),
            callables,
            formats: Namespace::new("format"),
            fixups: Namespace::new("fixup"),
            broken: FxHashSet::default(),
        }
    }

    pub fn find<'a, T>(&self, space: &'a Namespace<T>, term: &Term) -> Checked<&'a T> {
        let name = term.expect_name()?;
        space.get(name).ok_or_else(|| self.unknown(space.what, name, term.span, space.names()))
    }

    pub fn unknown<'a>(
        &self,
        what: &str,
        name: &str,
        span: Span,
        known: impl Iterator<Item = &'a str>,
    ) -> Diagnostic {
        if self.broken.contains(name) {
            return already_reported();
        }
        Diagnostic::new(span, format!("unknown {what} `{name}`")).suggest(name, known)
    }

    pub fn class(&self, term: &Term) -> Checked<Class> {
        match self.find(&self.kinds, term)? {
            KindName::Class(class) => Ok(*class),
            _ => fault(term.span, format!("`{}` is not a class", term.expect_name()?)),
        }
    }

    pub fn feature_set(&self, terms: &[Term]) -> Checked<Features> {
        terms.iter().map(|term| self.find(&self.features, term).copied()).collect()
    }

    pub fn register_list(&self, terms: &[Term]) -> Checked<Vec<PhysReg>> {
        terms.iter().map(|term| self.find(&self.registers, term).copied()).collect()
    }

    /// The types that a name stands for: one such as `s32` or `v4s32`, or a declared set.
    pub fn types(&self, name: &str) -> Option<Vec<Type>> {
        if let Some(callable) = self.callables.get(name) {
            return if let Callable::Types(types) = callable { Some(types.clone()) } else { None };
        }
        if name.starts_with(['i', 'f']) {
            return None;
        }
        let fixed = name.strip_prefix("nx").unwrap_or(name);
        let Some(vector) = fixed.strip_prefix('v') else { return Some(vec![Type::parse(name)?]) };
        let (lanes, element) = vector.split_at(vector.find(['s', 'p'])?);
        let vector = Type::vector(lanes.parse().ok()?, Type::parse(element)?)?;
        Some(vec![if fixed == name { vector } else { vector.scalable() }])
    }

    pub fn type_list(&self, term: &Term) -> Checked<Vec<Type>> {
        let mut all = Vec::new();
        for item in term.items() {
            let name = item.expect_name()?;
            let sets = self.callables.names().filter(|name| self.types(name).is_some());
            let types =
                self.types(name).ok_or_else(|| self.unknown("type", name, item.span, sets))?;
            all.extend(types.into_iter().filter(|ty| !all.contains(ty)).collect::<Vec<_>>());
        }
        if all.is_empty() { fault(term.span, "expected at least one type") } else { Ok(all) }
    }
}
