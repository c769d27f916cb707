//! Arbitrary rows of tables, and small changes to them.

use matcher_check::fuzz::Dice;
use matcher_runtime::expr::{Node, Operator};
use matcher_runtime::ir::{
    Bank, Class, Effects, Flags, Format, MemSource, Opcode, Operand, PhysReg, Type,
};
use matcher_runtime::table::*;

pub trait Tweak: Copy {
    fn any(dice: &mut Dice) -> Self;

    fn tweak(&mut self, dice: &mut Dice) {
        *self = Self::any(dice);
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Tweak for $number {
            fn any(dice: &mut Dice) -> Self {
                match dice.below(8) {
                    0 => dice.bits() as Self,
                    1 => Self::MAX.wrapping_sub(dice.below(4) as Self),
                    2 => dice.below(256) as Self,
                    _ => dice.below(16) as Self,
                }
            }

            fn tweak(&mut self, dice: &mut Dice) {
                *self = match dice.below(4) {
                    0 => self.wrapping_add(dice.of([1, 4])),
                    1 => self.wrapping_sub(dice.of([1, 4])),
                    2 => *self ^ 1 << dice.below(Self::BITS as usize),
                    _ => Self::any(dice),
                }
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 i16 i32 i64);

/// Changes one of some fields.
macro_rules! one_field {
    ($dice:ident $(, $field:expr)*) => {{
        let changes: &mut [&mut dyn FnMut(&mut Dice)] = &mut [$(&mut |dice| $field.tweak(dice)),*];
        $dice.choose(0..changes.len()).map(|index| changes[index]($dice));
    }};
}

macro_rules! structs {
    ($($name:ident { $($field:tt)* })*) => {$(
        impl Tweak for $name {
            fn any(dice: &mut Dice) -> Self {
                Self { $($field: Tweak::any(dice)),* }
            }

            fn tweak(&mut self, dice: &mut Dice) {
                one_field!(dice $(, self.$field)*)
            }
        }
    )*};
}

structs! {
    Bank { 0 } Class { 0 } Effects { 0 } Opcode { 0 } Operand { 0 } PhysReg { 0 } Type { 0 }
    Flags { 0 } Feature { 0 } Span { 0 1 } Case { 0 1 }
    Arg { bits slot class uses }
    Dispatch { action reads_physical effects select usual features combine }
    FlagChange { keep set }
    Node { operator width operands }
    Template { steps results slots }
    ClassRow { name bank bits divided }
    KindRow { ty bank class upper boolean stands_in floats }
    OpcodeRow { name generic pseudo variadic defs operands roles hook becomes }
    OperandRow { name class tied_to implicit }
    PointerRow { space bits }
    RegisterRow { name class reserved bit overlaps covers }
    SubregRow { name offset bits }
}

macro_rules! variants {
    ($name:ident: $($variant:ident { $($field:ident)* })*) => {
        impl Tweak for $name {
            fn any(dice: &mut Dice) -> Self {
                let makers: [fn(&mut Dice) -> Self; [$(stringify!($variant)),*].len()] =
                    [$(|_dice| Self::$variant { $($field: Tweak::any(_dice)),* }),*];
                dice.of(makers)(dice)
            }

            fn tweak(&mut self, dice: &mut Dice) {
                match self {
                    $(Self::$variant { $($field),* } => one_field!(dice $(, $field)*),)*
                }
            }
        }
    };
}

macro_rules! ops {
    ($($group:ident {$(
        $(#[$doc:meta])*
        $op:ident $({ $($field:ident: $ty:ty $(as $sort:ident $(($($with:expr),*))?)?),* })?
            => $flow:ident $words:literal;
    )*})*) => {
        variants!(Op: $($($op { $($($field)*)? })*)*);
    };
}
matcher_runtime::table_ops!(ops);

macro_rules! steps {
    ($(
        $(#[$doc:meta])*
        $step:ident { $($field:ident: $ty:ty $(as $sort:ident $(($($with:expr),*))?)?),* }
    )*) => {
        variants!(Step: $($step { $($field)* })*);
    };
}
matcher_runtime::table_steps!(steps);

macro_rules! choices {
    ($($name:ty: |$dice:ident| $choices:expr;)*) => {$(
        impl Tweak for $name {
            fn any($dice: &mut Dice) -> Self {
                let choices = $choices;
                $dice.of(choices)
            }
        }
    )*};
}

choices! {
    bool: |dice| [false, true];
    Before: |dice| [Before::Nothing, Before::Plans, Before::Steps];
    HookArg: |dice| [HookArg::Operand(u8::any(dice)), HookArg::Inst(u8::any(dice))];
    Kinds: |dice| [Kinds::NONE, Kinds::ALL, Kinds::of(&<[u8; 3]>::any(dice))];
    Upper: |dice| [Upper::Undefined, Upper::Zero, Upper::Sign];
    Action: |dice| {
        use Action::*;
        [Match, Keep, Copy, Phi, Hint, Become, Erase, Debug]
    };
    Format: |dice| [Format::Imm, Format::Int(u16::any(dice)), Format::Half, Format::X87, Format::Quad];
    MemoryOf: |dice| {
        use MemoryOf::*;
        [Nothing, Root, Merged(Span::any(dice), bool::any(dice)), Constant(MemSource::Got, u16::any(dice))]
    };
    Operator: |dice| {
        use Operator::*;
        [
            Input, Constant, SkipIfClear, SkipIfSet, Not, Neg, Clz, Ctz, Popcount, Bswap, Bitreverse,
            Zext, Sext, Extract, Add, Sub, Mul, Udiv, Urem, Sdiv, Srem, And, Or, Xor, Shl, Lshr, Ashr,
            Rotl, Rotr, Equal, Ult, Slt, Concat, Select,
        ]
    };
}

impl<T: Tweak> Tweak for Option<T> {
    fn any(dice: &mut Dice) -> Self {
        bool::any(dice).then(|| T::any(dice))
    }
}

impl<T: Tweak, U: Tweak> Tweak for (T, U) {
    fn any(dice: &mut Dice) -> Self {
        (T::any(dice), U::any(dice))
    }
}

impl<T: Tweak> Tweak for [T; 3] {
    fn any(dice: &mut Dice) -> Self {
        [(); 3].map(|()| T::any(dice))
    }

    fn tweak(&mut self, dice: &mut Dice) {
        self[dice.below(3)].tweak(dice);
    }
}
