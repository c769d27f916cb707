//! Low-level types: scalars, floats, pointers and vectors of any.

use core::fmt;

/// A register's type, as MIR spells it: `s32`, `p0`, `<4 x s32>`.
///
/// Before legalizing, a type can also say that it is a float: `f64`. Afterwards its bank does.
///
/// A pointer's width belongs to the target: see [`Target::bits`](crate::Target::bits).
///
/// ```
/// use matcher_runtime::ir::Type;
/// let vector = Type::vector(4, Type::S32).unwrap();
/// assert_eq!(vector.to_string(), "<4 x s32>");
/// assert_eq!(Type::parse("<4 x s32>"), Some(vector));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(#[doc(hidden)] pub u32);

const PAYLOAD: u32 = 0xffff;
const POINTER: u32 = 1 << 16;
const SCALABLE: u32 = 1 << 17;
const LANES_SHIFT: u32 = 18;
const LANES: u32 = 0x1fff << LANES_SHIFT;
const FLOAT: u32 = 1 << 31;

#[allow(missing_docs)]
impl Type {
    pub const S1: Type = Type(1);
    pub const S8: Type = Type(8);
    pub const S16: Type = Type(16);
    pub const S32: Type = Type(32);
    pub const S64: Type = Type(64);
    pub const S128: Type = Type(128);
    pub const P0: Type = Type(POINTER);
    pub const F16: Type = Type(FLOAT | 16);
    pub const F32: Type = Type(FLOAT | 32);
    pub const F64: Type = Type(FLOAT | 64);
    pub const F80: Type = Type(FLOAT | 80);
    pub const F128: Type = Type(FLOAT | 128);
}

impl Type {
    /// The type of a register that has only a class.
    pub const NONE: Type = Type(0);

    /// A scalar of 1 to 65,535 bits.
    pub const fn scalar(bits: u32) -> Option<Type> {
        if bits == 0 || bits > PAYLOAD { None } else { Some(Type(bits)) }
    }

    /// A float of 16, 32, 64, 80 or 128 bits.
    pub const fn float(bits: u32) -> Option<Type> {
        if matches!(bits, 16 | 32 | 64 | 80 | 128) { Some(Type(FLOAT | bits)) } else { None }
    }

    /// Whether this is a float or a vector of floats.
    pub const fn is_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    /// The same type with scalars in place of floats.
    pub const fn plain(self) -> Type {
        Type(self.0 & !FLOAT)
    }

    /// A type with as many lanes as this, each of another type.
    pub const fn with_element(self, element: Type) -> Type {
        Type(self.0 & (LANES | SCALABLE) | element.element().0)
    }

    /// A pointer into an address space below 65,536.
    pub const fn pointer(space: u32) -> Option<Type> {
        if space > PAYLOAD { None } else { Some(Type(POINTER | space)) }
    }

    /// A vector of 1 to 8,191 scalars, floats or pointers.
    pub const fn vector(lanes: u32, element: Type) -> Option<Type> {
        if lanes == 0 || lanes > LANES >> LANES_SHIFT || element.0 == 0 || element.is_vector() {
            return None;
        }
        Some(Type(element.0 | lanes << LANES_SHIFT))
    }

    /// A vector with `vscale` times as many lanes as this. Any other type stays as it is.
    pub const fn scalable(self) -> Type {
        if self.is_vector() { Type(self.0 | SCALABLE) } else { self }
    }

    /// Whether this is a vector.
    pub const fn is_vector(self) -> bool {
        self.0 & LANES != 0
    }

    /// Whether this is a pointer or a vector of pointers.
    pub const fn is_pointer(self) -> bool {
        self.0 & POINTER != 0
    }

    /// Whether the number of lanes is a multiple of `vscale`.
    pub const fn is_scalable(self) -> bool {
        self.0 & SCALABLE != 0
    }

    /// The number of lanes; 1 for anything but a vector.
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & LANES) >> LANES_SHIFT } else { 1 }
    }

    /// The type of one lane.
    pub const fn element(self) -> Type {
        Type(self.0 & (FLOAT | POINTER | PAYLOAD))
    }

    /// The width of one lane, unless it is a pointer.
    pub const fn scalar_bits(self) -> Option<u32> {
        if self.is_pointer() { None } else { Some(self.0 & PAYLOAD) }
    }

    /// The address space of a pointer.
    pub const fn address_space(self) -> Option<u32> {
        if self.is_pointer() { Some(self.0 & PAYLOAD) } else { None }
    }

    /// Reads a type as MIR spells it.
    pub fn parse(text: &str) -> Option<Type> {
        let Some(inner) = text.strip_prefix('<') else {
            return Self::parse_element(text);
        };
        let (lanes, element) = inner.strip_suffix('>')?.rsplit_once('x')?;
        let (scalable, lanes) = match lanes.trim_start().strip_prefix("vscale") {
            Some(rest) => (SCALABLE, rest.trim_start().strip_prefix('x')?),
            None => (0, lanes),
        };
        let vector =
            Type::vector(lanes.trim().parse().ok()?, Self::parse_element(element.trim())?)?;
        Some(Type(vector.0 | scalable))
    }

    fn parse_element(text: &str) -> Option<Type> {
        match text.as_bytes() {
            [b's' | b'i', b'0'..=b'9', ..] => Type::scalar(text[1..].parse().ok()?),
            [b'f', b'0'..=b'9', ..] => Type::float(text[1..].parse().ok()?),
            [b'p', b'0'..=b'9', ..] => Type::pointer(text[1..].parse().ok()?),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_vector() {
            let scale = if self.is_scalable() { "vscale x " } else { "" };
            return write!(out, "<{scale}{} x {}>", self.lanes(), self.element());
        }
        if *self == Type::NONE {
            return out.write_str("_");
        }
        let letter = match (self.is_pointer(), self.is_float()) {
            (true, _) => 'p',
            (_, true) => 'f',
            _ => 's',
        };
        write!(out, "{letter}{}", self.0 & PAYLOAD)
    }
}
