//! The steps that build an output, each declared once, as [operations](super::Op) are.
//!
//! What a step does is an arm in `exec/template.rs`.

use super::field::{Field, field};
use super::{MemoryOf, Span};
use crate::ir::{Class, Format, Opcode, PhysReg, Type};

/// Calls a macro with the declaration of every step.
#[macro_export]
#[doc(hidden)]
macro_rules! table_steps {
    ($with:ident) => {
        $with! {
            /// Builds an instruction. It inherits flags from the def of slot `flags_of`, or else from
            /// the root. With `spreads`, its last operand from a slot is a `Rest`.
            Inst {
                opcode: Opcode as Built,
                spreads: bool,
                defs: u8,
                flags_of: Option<u8> as Any,
                flags: u16 as FlagChange,
                args: Span as ArgSpan,
                memory: MemoryOf as Memory
            }
            /// Replaces the memory operands of the root, for the `Build` that follows.
            Memory { memory: MemoryOf as Memory }
            /// Makes a register of a class.
            Temp { to: u8, class: Class as Class }
            /// Makes a register of a class unless the slot holds one.
            TempUnlessGiven { to: u8, class: Class as Class }
            /// Makes a generic register in the bank of `like`, of type `ty` or else of that of `like`.
            GenericTemp { to: u8, like: u8, ty: Option<Type> as Any }
            /// Defines a generic register as a constant or splat, cut to its width.
            GenericConstant { def: u8, from: u8 }
            /// Builds the plan of the call whose frame starts at slot `frame`. The first of `args` is
            /// the subject and the rest are a macro's arguments.
            Expand { frame: u8, args: Span as ArgSpan }
            /// Turns a number into a constant of another format.
            Convert { from: u8, to: u8, format: Format as Format }
            /// Turns a number into a predicate.
            ToPredicate { from: u8, to: u8 }
            /// Gives a symbol a target flag, and adds to it the number in slot `offset`.
            Symbol { from: u8, to: u8, offset: Option<u8> as Any, flag: u16 as SymbolFlag }
            /// Makes a symbol for a constant in the constant pool.
            Pool { from: u8, to: u8 }
            /// Makes a symbol for a name outside the module, spelt as in MIR.
            External { to: u8, name: Span as Text }
            /// Asks a renderer hook for an operand.
            Render { to: u8, len: u8, hook: u16 as Hook, args: u32 as HookArgs(len) }
            /// The register in slot `def`, a result of the root, has the value of slot `from`. If that
            /// takes a copy and the rule `selects`, the result gets the class of its type and bank.
            Replace { def: u8, from: u8, selects: bool }
            /// Makes a register to hold a physical register's value on entry.
            LiveIn { to: u8, reg: PhysReg as Register, class: Class as Class }
            /// Notes that the register in a slot must hold one value, even if that is undefined.
            Reread { slot: u8 }
            /// Records that the function reads its frame's address, or its return address.
            Takes { frame_address: bool, return_address: bool }
        }
    };
}

macro_rules! declare_steps {
    ($(
        $(#[$doc:meta])*
        $step:ident { $($field:ident: $ty:ty $(as $sort:ident $(($($with:expr),*))?)?),* }
    )*) => {
        /// A step of a template. Instructions go just before the root, with its debug location.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Step { $($(#[$doc])* $step { $($field: $ty),* },)* }

        impl Step {
            /// Shows `visit` each of its fields.
            #[inline]
            pub fn fields(self, mut visit: impl FnMut(Field)) {
                match self {$(Step::$step { $($field),* } => {
                    $(visit(field!($field $($sort $(($($with),*))?)?));)*
                })*}
            }
        }
    };
}
table_steps!(declare_steps);
