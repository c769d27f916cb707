//! The operations of the decision graph, each declared once.
//!
//! Operations work on a *frame* of up to 256 slots, each holding one operand. Capturing an
//! instruction copies its first four operands into a group of four slots and records it in
//! `State.mis`, so the number of the group's first slot names the instruction. The root is group 0.
//!
//! A test that holds goes on with the next operation. Every other jump is a distance forwards,
//! so each walk ends and no stack of resume points is needed.
//!
//! A declaration gives an operation's fields, `as` what [`Field`] each is to be read, its [`Flow`],
//! and the words that `dump` prints. The enum, its validation, its description, its Rust and the
//! fuzzer's mutations all follow from that. What it *does* is an arm in `exec/matcher.rs` or, for
//! one in the group `rare`, in `exec/rare.rs`.

use super::field::{Field, Subject, field};
use super::{Before, Feature, Span};
use crate::ir::{Opcode, PhysReg};
use alloc::{format, string::String};

/// Calls a macro with the declaration of every operation.
#[macro_export]
#[doc(hidden)]
macro_rules! table_ops {
    ($with:ident) => {
        $with! {
            common {
                /// No rule applies, or no case of the fragment or macro being run.
                Fail => End "fail";
                /// A feature is on, or off.
                Feature { feature: Feature as Feature, on: bool as Word("needs", "without"), fail: u32 as Fail }
                    => Next "{on} {feature}";
                /// A register's kind is in a set of those below 64.
                Kind { slot: u8, set: u64 as Set(Subject::Kind), fail: u32 as Fail }
                    => Next "%{slot} is {set}";
                /// `Kind` for three registers, which need not all be different.
                Kinds { slots: [u8; 3] as Slots, set: u64 as Set(Subject::Kind), fail: u32 as Fail }
                    => Next "{slots} are {set}";
                /// A register's kind is in any set.
                WideKind { slot: u8, set: u32 as KindSet, fail: u32 as Fail }
                    => Next "%{slot} is {set}";
                /// Jumps by `jumps[kind - first]`.
                SwitchKind { slot: u8, first: u8, len: u8, jumps: u32 as Jumps(len, first, Subject::Kind), fail: u32 as Fail }
                    => Switch "switch on the type of %{slot}";
                /// The instruction's access is in a set.
                Access { mi: u8, set: u64 as Set(Subject::Access), fail: u32 as Fail }
                    => Next "%{mi} accesses {set}";
                /// Jumps by `jumps[access - first]`.
                SwitchAccess { mi: u8, first: u8, len: u8, jumps: u32 as Jumps(len, first, Subject::Access), fail: u32 as Fail }
                    => Switch "switch on the access of %{mi}";
                /// Jumps by `jumps[number - first]`, for predicates and other small numbers.
                SwitchSmall { slot: u8, first: u8, len: u8, jumps: u32 as Jumps(len, first, Subject::Number(0)), fail: u32 as Fail }
                    => Switch "switch on %{slot}";
                /// Jumps by the case for the number in a slot.
                SwitchNumber { slot: u8, len: u16, cases: u32 as Cases(len, Subject::Number(0)), fail: u32 as Fail }
                    => Switch "switch on %{slot}";
                /// The number in a slot lies in a range.
                Range { slot: u8, low: i32 as UpTo(high), high: i32, fail: u32 as Fail }
                    => Next "%{slot} is {low}";
                /// The same for a range that needs 64 bits.
                WideRange { slot: u8, range: u32 as Range, fail: u32 as Fail }
                    => Next "%{slot} is {range}";
                /// The number in a slot is `first` plus the position of a bit of `set`.
                Among { slot: u8, first: i16, set: u64 as Set(Subject::Number(first)), fail: u32 as Fail }
                    => Next "%{slot} is {set}";
                /// Puts `values[number - first]` in a slot, as an immediate.
                LookUp { from: u8, to: u8, len: u8, first: i16, values: u32 as Numbers(len) }
                    => Next "%{to} = {values}[%{from} - {first}]";
                /// Captures a register's def, which has this opcode.
                Def { from: u8, to: u8, opcode: Opcode as Opcode, fail: u32 as Fail }
                    => Next "%{to}.. = the def of %{from}, a {opcode}";
                /// Captures a register's def and jumps by the case for its opcode. `sieve` has the bit
                /// of each case's opcode modulo 32, which spares most misses the search.
                SwitchDef { from: u8, to: u8, len: u8, sieve: u32, cases: u32 as Cases(len.into(), Subject::Opcode), fail: u32 as Fail }
                    => Switch "%{to}.. = the def of %{from}; switch on its opcode";
                /// `Through` into the group before `to`, then `SwitchDef` from there.
                SwitchDefThrough { from: u8, to: u8, len: u8, sieve: u32, cases: u32 as Cases(len.into(), Subject::Opcode), fail: u32 as Fail }
                    => Switch "%{to}.. = the def of %{from} behind copies; switch on its opcode";
                /// Puts the register behind any copies and hints in the first slot of a new group.
                Through { from: u8, to: u8 }
                    => Next "%{to} = %{from} behind copies";
                /// Fetches the integer constant or splat in a register.
                Constant { from: u8, to: u8, fail: u32 as Fail }
                    => Next "%{to} = the constant in %{from}";
                /// `Constant`, then `Range`.
                ConstantIn { from: u8, to: u8, low: i32 as UpTo(high), high: i32, fail: u32 as Fail }
                    => Next "%{to} = the constant in %{from}, which is {low}";
                /// Two slots name the same thing.
                Same { first: u8, second: u8, fail: u32 as Fail }
                    => Next "%{first} is %{second}";
                /// The slot holds a symbol with this target flag.
                SymbolFlag { slot: u8, flag: u16 as SymbolFlag, fail: u32 as Fail }
                    => Next "%{slot} is a symbol with {flag}";
                /// The register has exactly so many uses.
                Uses { slot: u8, count: u32, fail: u32 as Fail }
                    => Next "the uses of %{slot} number {count}";
                /// The low 64 bits of a number have none of these set.
                BitsClear { slot: u8, mask: i32, fail: u32 as Fail }
                    => Next "%{slot} & {mask} is 0";
                /// Puts the low 64 bits of a number, shifted right arithmetically, in a slot.
                Shift { from: u8, to: u8, shift: u8 }
                    => Next "%{to} = %{from} >> {shift}";
                /// `Range`, a test that the low `shift` bits are clear, then `Shift`: an offset in
                /// larger units.
                Scaled { from: u8, to: u8, shift: u8, low: i32 as UpTo(high), high: i32, fail: u32 as Fail }
                    => Next "%{from} is {low} and %{to} = %{from} >> {shift} is exact";
                /// Of a symbol's properties, those in `need` are true and those in `without` are false.
                SymbolFacts { slot: u8, need: u32 as Facts(without), without: u32, fail: u32 as Fail }
                    => Next "the symbol %{slot} is {need}";
                /// Runs the fragment or macro at `entry` on slot `from`, in a frame that starts at slot
                /// `frame`. At most `depth` calls may be under way from this one down, itself included.
                /// With `shortest` it takes the case that builds the fewest instructions, not the first.
                Call { from: u8, frame: u8, depth: u8 as Depth, shortest: bool, sub: u16 as Sub(from), entry: u32 as Entry, fail: u32 as Fail }
                    => Next "%{frame}.. = {sub}";
                /// A case of a fragment applies that has nothing to build, with these results.
                Give { len: u8, args: u32 as Args(len) }
                    => End "yield";
                /// Any other case applies. A call that wants the shortest goes on at `fail`.
                Yield { template: u32 as Template, fail: u32 as Fail }
                    => End "yield";
                /// A rule applies.
                Accept { template: u32 as Template }
                    => End "build";
                /// A rule applies whose last instruction takes the root's place, with its results and
                /// memory operands. `release` has a bit for each of the root's slots that loses a use.
                Build { before: Before as Any, len: u8, release: u8, opcode: Opcode as Built, flags: u16 as FlagChange, args: u32 as Args(len), template: u32 as Template }
                    => End "rewrite in place by";
                /// A rule applies that stops selection.
                Decline { reason: Span as Text }
                    => End "build";
            }
            rare {
                /// Fetches the floating-point constant or splat in a register.
                FloatConstant { from: u8, to: u8, fail: u32 as Fail }
                    => Next "%{to} = the float in %{from}";
                /// The instruction has so many defs, and `min..=max` operands in all.
                Count { mi: u8, defs: u8, min: u16, max: u16, fail: u32 as Fail }
                    => Next "%{mi} has {min}..={max} operands, {defs} of them results";
                /// Puts operands `index..index + 4` of an instruction in a new group.
                MoreOperands { mi: u8, to: u8, index: u16 }
                    => Next "%{to}.. = the operands of %{mi} from {index}";
                /// Puts all the operands from `index` on in one slot.
                Rest { mi: u8, to: u8, index: u16 }
                    => Next "%{to} = all operands of %{mi} from {index}";
                /// The operands in a `Rest` slot are all the same, behind copies if `through`.
                AllSame { slot: u8, through: bool as Word(" behind copies", ""), fail: u32 as Fail }
                    => Next "all of %{slot} are the same{through}";
                /// The slot holds this physical register.
                Physical { slot: u8, reg: PhysReg as Register, fail: u32 as Fail }
                    => Next "%{slot} is ${reg}";
                /// The instruction has all of these flags, or none of them.
                Flags { mi: u8, present: bool as Word("all", "none"), flags: u32 as Flags, fail: u32 as Fail }
                    => Next "%{mi} has {present} of {flags}";
                /// The load can move down to the root, and nothing else needs it.
                Foldable { mi: u8, fail: u32 as Fail }
                    => Next "the load %{mi} can fold";
                /// The instruction is in the root's block.
                SameBlock { mi: u8, fail: u32 as Fail }
                    => Next "%{mi} is in the root's block";
                /// An expression is true.
                Guard { expr: u32 as Expr, fail: u32 as Fail }
                    => Next "{expr} holds";
                /// Puts an expression's value in a slot, as an immediate.
                Compute { to: u8, expr: u32 as Expr }
                    => Next "%{to} = {expr}";
                /// Asks a predicate hook.
                Predicate { len: u8, hook: u16 as Hook, args: u32 as HookArgs(len), fail: u32 as Fail }
                    => Next "the hook {hook} agrees";
                /// Asks a pattern hook about slot `from`. Its results go where a fragment's would.
                Pattern { from: u8, frame: u8, results: u8, hook: u16 as Hook, fail: u32 as Fail }
                    => Next "%{frame}.. = the hook {hook}(%{from})";
            }
        }
    };
}

/// Where an operation may lead, besides the jumps in its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next operation.
    Next,
    /// Nowhere: each of its outcomes has a jump.
    Switch,
    /// Out of the search, or back to a caller.
    End,
}

macro_rules! declare_ops {
    ($($group:ident {$(
        $(#[$doc:meta])*
        $op:ident $({ $($field:ident: $ty:ty $(as $sort:ident $(($($with:expr),*))?)?),* })?
            => $flow:ident $words:literal;
    )*})*) => {
        /// An operation of the decision graph. `fail` is how far to jump when a test does not hold.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Op { $($($(#[$doc])* $op $({ $($field: $ty),* })?,)*)* }

        impl Op {
            /// Where it may lead, besides the jumps in its fields.
            pub fn flow(self) -> Flow {
                match self { $($(Op::$op { .. } => Flow::$flow,)*)* }
            }

            /// Shows `visit` each of its fields.
            #[inline]
            pub fn fields(self, mut visit: impl FnMut(Field)) {
                match self {$($(Op::$op $({ $($field),* })? => {
                    $($(visit(field!($field $($sort $(($($with),*))?)?));)*)?
                })*)*}
            }

            /// What it does, with each field as `show` words it.
            #[allow(unused_variables)]
            pub fn describe(self, show: impl Fn(Field) -> String) -> String {
                match self {$($(Op::$op $({ $($field),* })? => {
                    $(let ($($field,)*) = ($(show(field!($field $($sort $(($($with),*))?)?)),)*);)?
                    format!($words)
                })*)*}
            }
        }
    };
}
table_ops!(declare_ops);

// Four operations share a cache line.
const _: () = assert!(size_of::<Op>() == 16);
