//! What a function takes and gives, with no word of registers.

use super::Type;
use alloc::vec::Vec;

/// What fills the bits above a value that is narrower than its register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    /// Anything.
    #[default]
    None,
    /// Zeros.
    Zero,
    /// Copies of the sign bit.
    Sign,
}

/// What a parameter's value stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    /// Itself.
    #[default]
    Value,
    /// The address of memory of which the callee gets its own copy.
    ByVal {
        /// The size in bytes.
        size: u32,
        /// The alignment in bytes.
        align: u32,
    },
    /// The address at which the callee leaves its result.
    StructReturn,
    /// The static chain of a nested function.
    Nest,
}

/// One parameter or result. An aggregate is as many of these as it has scalars and vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The type.
    pub ty: Type,
    /// How it is widened.
    pub extension: Extension,
    /// What it stands for.
    pub passing: Passing,
    /// On the first member of an array, the number of members, and 0 on the others. Some
    /// conventions put all of them in registers or none. It is 1 on anything else.
    pub members: u16,
    /// Whether it is a member of an array, even of one with no other member.
    pub in_array: bool,
    /// The least alignment of its place on the stack in bytes, or 0 for the convention's own.
    pub stack_align: u16,
}

impl Param {
    /// A plain value.
    pub const fn new(ty: Type) -> Param {
        Param {
            ty,
            extension: Extension::None,
            passing: Passing::Value,
            members: 1,
            in_array: false,
            stack_align: 0,
        }
    }

    /// The same, widened in this way.
    pub const fn extended(self, extension: Extension) -> Param {
        Param { extension, ..self }
    }

    /// The same, standing for this.
    pub const fn passed(self, passing: Passing) -> Param {
        Param { passing, ..self }
    }
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        Param::new(ty)
    }
}

/// A calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// The platform's convention for C.
    #[default]
    C,
    /// LLVM's `fastcc`, for functions that only their own module calls.
    Fast,
    /// LLVM's `coldcc`, likewise.
    Cold,
}

/// The parameters and results of a function, or the arguments and results of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters. A call lists its variadic arguments too.
    pub params: Vec<Param>,
    /// The results.
    pub results: Vec<Param>,
    /// If the function is variadic, how many of `params` are fixed.
    pub variadic: Option<u32>,
    /// The calling convention.
    pub convention: Convention,
    /// A hint on a `G_CALL` that it may become a jump: the callee uses nothing in the caller's
    /// frame, and the next instruction is a `G_RETURN` of the call's results or of nothing.
    pub tail: bool,
    /// If a `G_UNWIND_EDGE` follows the call, which of the function's
    /// [landings](super::Function::landings) says what it catches.
    pub landing: Option<u32>,
}

impl Signature {
    /// A signature of plain values in the C convention.
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        let list = |types: &[Type]| types.iter().copied().map(Param::new).collect();
        Signature { params: list(params), results: list(results), ..Signature::default() }
    }

    /// Becomes a copy of another, and keeps its own allocations.
    pub fn copy_from(&mut self, other: &Signature) {
        self.params.clone_from(&other.params);
        self.results.clone_from(&other.results);
        (self.variadic, self.convention) = (other.variadic, other.convention);
        (self.tail, self.landing) = (other.tail, other.landing);
    }
}
