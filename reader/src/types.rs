//! Types. Each is stored once, so two are equal if their ids are.

use crate::Name;
use alloc::{boxed::Box, vec::Vec};
use core::fmt;
use hashbrown::HashMap;

/// A type's id in its [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

macro_rules! fixed_types {
    ($($name:ident $word:literal = $data:expr,)*) => {
        #[allow(clippy::upper_case_acronyms, non_camel_case_types)]
        enum Fixed { $($name,)* }

        impl Type {
            $(#[doc = concat!("`", $word, "`")] pub const $name: Type = Type(Fixed::$name as u32);)*

            #[inline(always)]
            pub(crate) fn named(word: &str) -> Option<Type> {
                match word {
                    $($word => Some(Type::$name),)*
                    _ => None,
                }
            }
        }

        const FIXED: &[(&str, TypeData)] = &[$(($word, $data)),*];
    };
}

fixed_types! {
    PTR "ptr" = TypeData::Pointer { space: 0 },
    I32 "i32" = TypeData::Int(32),
    I64 "i64" = TypeData::Int(64),
    I8 "i8" = TypeData::Int(8),
    I1 "i1" = TypeData::Int(1),
    I16 "i16" = TypeData::Int(16),
    I128 "i128" = TypeData::Int(128),
    LABEL "label" = TypeData::Label,
    VOID "void" = TypeData::Void,
    DOUBLE "double" = TypeData::Float(FloatKind::Double),
    FLOAT "float" = TypeData::Float(FloatKind::Single),
    HALF "half" = TypeData::Float(FloatKind::Half),
    BFLOAT "bfloat" = TypeData::Float(FloatKind::Brain),
    X86_FP80 "x86_fp80" = TypeData::Float(FloatKind::X87),
    FP128 "fp128" = TypeData::Float(FloatKind::Quad),
    PPC_FP128 "ppc_fp128" = TypeData::Float(FloatKind::DoubleDouble),
    METADATA "metadata" = TypeData::Metadata,
    TOKEN "token" = TypeData::Token,
    X86_AMX "x86_amx" = TypeData::X86Amx,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum FloatKind {
    Half,
    Brain,
    Single,
    Double,
    X87,
    Quad,
    DoubleDouble,
}

impl FloatKind {
    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad | Self::DoubleDouble => 128,
        }
    }
}

/// What a type is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TypeData<'a> {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    /// An integer of so many bits.
    Int(u32),
    Float(FloatKind),
    Pointer {
        space: u32,
    },
    Vector {
        lanes: u32,
        element: Type,
        scalable: bool,
    },
    Array {
        length: u64,
        element: Type,
    },
    /// A structure. One that has a name equals no other.
    Struct {
        name: Option<Name<'a>>,
        fields: Box<[Type]>,
        packed: bool,
    },
    /// A named structure whose fields are not given.
    Opaque(Name<'a>),
    Function {
        result: Type,
        parameters: Box<[Type]>,
        variadic: bool,
    },
    /// `target("name", ..)`, by its name and its parameters.
    Target {
        name: &'a str,
        types: Box<[Type]>,
        numbers: Box<[u32]>,
    },
}

/// The types that have been read.
#[derive(Clone, Debug)]
pub struct Types<'a> {
    all: Vec<TypeData<'a>>,
    ids: HashMap<TypeData<'a>, Type>,
    pub(crate) named: HashMap<Name<'a>, Type>,
}

impl Default for Types<'_> {
    fn default() -> Self {
        let mut types = Types::empty();
        FIXED.iter().for_each(|(_, data)| _ = types.intern(data.clone()));
        types
    }
}

impl Type {
    /// Its place among the types, for tables of facts about them.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl<'a> core::ops::Index<Type> for Types<'a> {
    type Output = TypeData<'a>;

    fn index(&self, ty: Type) -> &TypeData<'a> {
        &self.all[ty.index()]
    }
}

impl<'a> Types<'a> {
    /// A table that costs nothing, for reading text that has no types.
    pub(crate) fn empty() -> Self {
        Types { all: Vec::new(), ids: HashMap::new(), named: HashMap::new() }
    }

    pub(crate) fn intern(&mut self, data: TypeData<'a>) -> Type {
        *self.ids.entry(data).or_insert_with_key(|data| {
            self.all.push(data.clone());
            Type(self.all.len() as u32 - 1)
        })
    }

    /// Gives its fields to a structure that was opaque so far.
    pub(crate) fn complete(&mut self, ty: Type, data: TypeData<'a>) {
        self.all[ty.index()] = data;
    }

    /// The names that the module gives to types, in no order.
    pub fn names(&self) -> impl Iterator<Item = &Name<'a>> {
        self.named.keys()
    }

    /// The width of an integer type.
    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        if let TypeData::Int(bits) = self[ty] { Some(bits) } else { None }
    }

    /// The type of a vector's lanes, or else the type itself.
    pub fn scalar(&self, ty: Type) -> Type {
        if let TypeData::Vector { element, .. } = self[ty] { element } else { ty }
    }

    /// Whether it is an array or a structure.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self[ty], TypeData::Array { .. } | TypeData::Struct { .. })
    }

    /// The type of one member of an array or a structure.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match &self[ty] {
            &TypeData::Array { length, element } => (index < length).then_some(element),
            TypeData::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// `element`, in as many lanes as `shape` has.
    pub(crate) fn shaped_like(&mut self, shape: Type, element: Type) -> Type {
        match self[shape] {
            TypeData::Vector { lanes, scalable, .. } => {
                self.intern(TypeData::Vector { lanes, element, scalable })
            }
            _ => element,
        }
    }

    /// A type as IR spells it. Aliases can make one far larger than its text, so a large one is
    /// cut short with `..`.
    pub fn show(&self, ty: Type) -> impl fmt::Display + '_ {
        Shown(self, ty)
    }

    /// `left` is how many more types may be named.
    fn write(&self, f: &mut fmt::Formatter, ty: Type, left: &mut u32) -> fmt::Result {
        if *left == 0 {
            return f.write_str("..");
        }
        *left -= 1;
        match &self[ty] {
            _ if ty.index() < FIXED.len() => f.write_str(FIXED[ty.index()].0),
            TypeData::Int(bits) => write!(f, "i{bits}"),
            TypeData::Pointer { space } => write!(f, "ptr addrspace({space})"),
            TypeData::Struct { name: Some(name), .. } | TypeData::Opaque(name) => {
                write!(f, "%{name}")
            }
            TypeData::Vector { lanes, element, scalable } => {
                write!(f, "<{}{lanes} x ", if *scalable { "vscale x " } else { "" })?;
                self.write(f, *element, left)?;
                f.write_str(">")
            }
            TypeData::Array { length, element } => {
                write!(f, "[{length} x ")?;
                self.write(f, *element, left)?;
                f.write_str("]")
            }
            TypeData::Struct { fields, packed, .. } => {
                f.write_str(if *packed { "<{ " } else { "{ " })?;
                self.write_list(f, fields, left)?;
                f.write_str(if *packed { " }>" } else { " }" })
            }
            TypeData::Function { result, parameters, variadic } => {
                self.write(f, *result, left)?;
                f.write_str(" (")?;
                self.write_list(f, parameters, left)?;
                f.write_str(match (variadic, parameters.is_empty()) {
                    (false, _) => ")",
                    (true, true) => "...)",
                    (true, false) => ", ...)",
                })
            }
            TypeData::Target { name, .. } => write!(f, "target(\"{name}\")"),
            _ => Ok(()),
        }
    }

    fn write_list(&self, f: &mut fmt::Formatter, types: &[Type], left: &mut u32) -> fmt::Result {
        for (index, &ty) in types.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            if *left == 0 {
                return f.write_str("..");
            }
            self.write(f, ty, left)?;
        }
        Ok(())
    }
}

struct Shown<'t, 'a>(&'t Types<'a>, Type);

impl fmt::Display for Shown<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MAX_SHOWN: u32 = 64;
        self.0.write(f, self.1, &mut { MAX_SHOWN })
    }
}
