//! The declaration of a function, a variable or an alias.

use crate::{AttributeList, Convention, Name, Span, Type};
use alloc::{borrow::Cow, vec::Vec};

/// A global's place in [`Module::globals`](crate::Module::globals).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(pub(crate) u32);

impl GlobalId {
    /// Its place in [`Module::globals`](crate::Module::globals).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A constant or a metadata node that a [`Reader`](crate::Reader) can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deferred {
    /// Its text.
    pub span: Span,
    pub(crate) ty: Type,
}

/// A function, a variable or another name for one.
#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Its name's text, with the `@`.
    pub name_span: Span,
    /// The whole of it.
    pub span: Span,
    /// What it is.
    pub kind: GlobalKind<'a>,
    /// The type of what it holds. A function's is its signature.
    pub ty: Type,
    /// Its address space.
    pub space: u32,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// `dllimport` or `dllexport`.
    pub dll_storage: Option<DllStorage>,
    /// Whether it is marked `dso_local`, or is so by its linkage or visibility.
    pub dso_local: bool,
    /// The model that a thread-local variable asks for.
    pub thread_local: Option<TlsModel>,
    /// Whether it is `unnamed_addr`, so that it may be merged with an equal one.
    pub unnamed_addr: bool,
    /// Its alignment in bytes, if that is given.
    pub align: Option<u64>,
    /// Its section.
    pub section: Option<Cow<'a, [u8]>>,
    /// Its comdat.
    pub comdat: Option<Name<'a>>,
    /// Its attributes. Rarer properties are among them, under their keywords: `partition`,
    /// `code_model`, `gc`, `externally_initialized` and those of the sanitizers.
    pub attributes: AttributeList,
    /// Its metadata: each kind, and its node.
    pub attachments: Vec<(&'a str, Deferred)>,
}

/// What a global is.
#[derive(Clone, Debug)]
pub enum GlobalKind<'a> {
    /// A function.
    Function(Function<'a>),
    /// A variable.
    Variable {
        /// Whether it is never written.
        constant: bool,
        /// Its first value, unless it is defined elsewhere.
        initializer: Option<Deferred>,
    },
    /// Another name for this address.
    Alias(Deferred),
    /// A function whose address this resolver gives when the program is loaded.
    Ifunc(Deferred),
}

/// What only functions have.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Its calling convention.
    pub convention: Convention<'a>,
    /// The attributes of its result.
    pub result: AttributeList,
    /// Its parameters.
    pub parameters: Vec<Parameter<'a>>,
    /// Its `personality`.
    pub personality: Option<Deferred>,
    /// Its `prefix`.
    pub prefix: Option<Deferred>,
    /// Its `prologue`.
    pub prologue: Option<Deferred>,
    /// Its body with the braces, if it is defined.
    pub body: Option<Span>,
}

/// A function's parameter.
#[derive(Clone, Debug)]
pub struct Parameter<'a> {
    /// Its type.
    pub ty: Type,
    /// Its attributes.
    pub attributes: AttributeList,
    /// Its name, if one is written.
    pub name: Option<Name<'a>>,
    /// The name's text, or else the type's.
    pub span: Span,
}

keywords! {
    /// How a global is linked.
    #[derive(Default)]
    Linkage {
        #[default]
        External = "external",
        Private = "private",
        Internal = "internal",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
    }
}

keywords! {
    /// Which other objects see a global.
    #[derive(Default)]
    Visibility {
        #[default]
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keywords! {
    /// How a global crosses the edge of a Windows library.
    DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keywords! {
    /// How a thread-local variable is reached, from the most general way to the quickest.
    TlsModel {
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    /// Which of several comdats of one name the linker keeps.
    Selection {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

impl<'a> Global<'a> {
    /// Its facts as a function, if it is one.
    pub fn function(&self) -> Option<&Function<'a>> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// Whether it is a function with a body.
    pub fn has_body(&self) -> bool {
        self.function().is_some_and(|function| function.body.is_some())
    }

    /// The constants that its declaration holds, such as an initialiser or a personality.
    pub fn constants(&self) -> impl Iterator<Item = Deferred> + use<> {
        let constants = match self.kind {
            GlobalKind::Function(Function { personality, prefix, prologue, .. }) => {
                [personality, prefix, prologue]
            }
            GlobalKind::Variable { initializer, .. } => [initializer, None, None],
            GlobalKind::Alias(meant) | GlobalKind::Ifunc(meant) => [Some(meant), None, None],
        };
        constants.into_iter().flatten()
    }

    /// Whether an object file of this module holds it.
    pub fn is_emitted(&self) -> bool {
        self.linkage != Linkage::AvailableExternally
            && match &self.kind {
                GlobalKind::Function(function) => function.body.is_some(),
                GlobalKind::Variable { initializer, .. } => initializer.is_some(),
                GlobalKind::Alias(_) | GlobalKind::Ifunc(_) => true,
            }
    }
}
