//! The rows that the interpreter runs.
//!
//! Operations work on a *frame* of up to 256 slots, each holding one operand. Capturing an
//! instruction copies its first four operands into a group of four slots and records it in
//! `State.mis`, so the number of the group's first slot names the instruction. The root is group 0.
//!
//! A test that holds goes on with the next operation. Every other jump is a distance forwards,
//! so each walk ends and no stack of resume points is needed.

use super::{Feature, Span};
use crate::ir::{
    Class, Effects, Format, MemSource, Opcode, Operand, PhysReg, Symbol, SymbolFacts, Type,
};

/// The layout of the frame of a fragment or macro.
pub mod frame {
    /// The slots of a captured instruction.
    pub const GROUP: u8 = 4;
    /// The register that a fragment matches, or the one that a macro is asked to define.
    pub const SUBJECT: u8 = 0;
    /// Which plan, if any, has yet to be built for the results to be complete.
    pub const PLAN: u8 = 1;
    /// The first result. A macro has one, and its arguments follow.
    pub const RESULTS: u8 = 2;
    /// How deeply fragments and macros may nest.
    pub const MAX_DEPTH: u8 = 15;
}

/// What the selector does with an instruction that is not dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Match it against the rules.
    Match,
    /// It is selected already.
    Keep,
    /// It is a `COPY`: try the rules, then remove or keep it.
    Copy,
    /// It is a `G_PHI`: try the rules, then make it a `PHI`.
    Phi,
    /// Replace its result with its input.
    Hint,
    /// Give it the opcode that its [`OpcodeRow`](super::OpcodeRow) names, and keep it.
    Become,
    /// Erase it.
    Erase,
    /// It only informs a debugger.
    Debug,
}

/// How the drivers treat one opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// What the selector does.
    pub action: Action,
    /// Whether some rule matches a physical register as its input.
    pub reads_physical: bool,
    /// What the instruction does.
    pub effects: Effects,
    /// Where its selection rules start in `code`; 0, which is `Fail`, if it has none.
    pub select: u32,
    /// Where the same rules start with the tests of `features` left out, as the base has them.
    pub usual: u32,
    /// The [fold](crate::Features::folded) of the features that must be as in the base for `usual` to serve.
    pub features: u64,
    /// Where its combine rules start.
    pub combine: u32,
}

impl Dispatch {
    /// Where its selection rules start, given the fold of the features that are not as in the base.
    #[inline(always)]
    pub(crate) fn entry(&self, unusual: u64) -> u32 {
        if unusual & self.features == 0 { self.usual } else { self.select }
    }
}

/// A value and what it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case(pub i32, pub u32);

/// An operation of the decision graph. `fail` is how far to jump when a test does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    /// No rule applies, or no case of the fragment or macro being run.
    Fail,
    /// A feature is on, or off.
    Feature { feature: Feature, on: bool, fail: u32 },
    /// A register's kind is in an entry of `kind_sets`.
    WideKind { slot: u8, set: u32, fail: u32 },
    /// A register's kind is in a set of those below 64.
    Kind { slot: u8, set: u64, fail: u32 },
    /// Three registers, not all different, have kinds in a set.
    Kinds { slots: [u8; 3], set: u64, fail: u32 },
    /// Jumps by `jumps[kind - first]`.
    SwitchKind { slot: u8, first: u8, len: u8, jumps: u32, fail: u32 },
    /// The instruction's access is in a set.
    Access { mi: u8, set: u64, fail: u32 },
    /// Jumps by `jumps[access - first]`.
    SwitchAccess { mi: u8, first: u8, len: u8, jumps: u32, fail: u32 },
    /// Jumps by `jumps[number - first]`, for predicates and other small numbers.
    SwitchSmall { slot: u8, first: u8, len: u8, jumps: u32, fail: u32 },
    /// Jumps by the case for the number in a slot.
    SwitchNumber { slot: u8, len: u16, cases: u32, fail: u32 },
    /// The number in a slot lies in a range.
    Range { slot: u8, low: i32, high: i32, fail: u32 },
    /// The same for an entry of `ranges`, which may need 64 bits.
    WideRange { slot: u8, range: u32, fail: u32 },
    /// The number in a slot is `first` plus the position of a bit of `set`.
    Among { slot: u8, first: i16, set: u64, fail: u32 },
    /// Puts `jumps[values + number - first]` in a slot, as a signed immediate.
    LookUp { from: u8, to: u8, len: u8, first: i16, values: u32 },
    /// Captures a register's def, which has this opcode.
    Def { from: u8, to: u8, opcode: Opcode, fail: u32 },
    /// Captures a register's def and jumps by the case for its opcode. `sieve` has the bit of each
    /// case's opcode modulo 32, which spares most misses the search.
    SwitchDef { from: u8, to: u8, len: u8, sieve: u32, cases: u32, fail: u32 },
    /// `Through` into the group before `to`, then `SwitchDef` from there.
    SwitchDefThrough { from: u8, to: u8, len: u8, sieve: u32, cases: u32, fail: u32 },
    /// Puts the register behind any copies and hints in the first slot of a new group.
    Through { from: u8, to: u8 },
    /// Fetches the integer constant or splat in a register.
    Constant { from: u8, to: u8, fail: u32 },
    /// `Constant`, then `Range`.
    ConstantIn { from: u8, to: u8, low: i32, high: i32, fail: u32 },
    /// Fetches the floating-point constant or splat in a register.
    FloatConstant { from: u8, to: u8, fail: u32 },
    /// The instruction has so many defs, and `min..=max` operands in all.
    Count { mi: u8, defs: u8, min: u16, max: u16, fail: u32 },
    /// Puts operands `index..index + 4` of an instruction in a new group.
    MoreOperands { mi: u8, to: u8, index: u16 },
    /// Puts all the operands from `index` on in one slot.
    Rest { mi: u8, to: u8, index: u16 },
    /// The operands in a `Rest` slot are all the same, behind copies if `through`.
    AllSame { slot: u8, through: bool, fail: u32 },
    /// Two slots name the same thing.
    Same { first: u8, second: u8, fail: u32 },
    /// The slot holds this physical register.
    Physical { slot: u8, reg: PhysReg, fail: u32 },
    /// The slot holds a symbol with this target flag.
    SymbolFlag { slot: u8, flag: u16, fail: u32 },
    /// The instruction has all of these flags, or none of them.
    Flags { mi: u8, present: bool, flags: u32, fail: u32 },
    /// The register has exactly so many uses.
    Uses { slot: u8, count: u32, fail: u32 },
    /// The load can move down to the root, and nothing else needs it.
    Foldable { mi: u8, fail: u32 },
    /// The instruction is in the root's block.
    SameBlock { mi: u8, fail: u32 },
    /// An expression is true.
    Guard { expr: u32, fail: u32 },
    /// Puts an expression's value in a slot, as an immediate.
    Compute { to: u8, expr: u32 },
    /// The low 64 bits of a number have none of these set.
    BitsClear { slot: u8, mask: i32, fail: u32 },
    /// Puts the low 64 bits of a number, shifted right arithmetically, in a slot as an immediate.
    Shift { from: u8, to: u8, shift: u8 },
    /// `Range`, a test that the low `shift` bits are clear, then `Shift`: an offset in larger units.
    Scaled { from: u8, to: u8, shift: u8, low: i32, high: i32, fail: u32 },
    /// Of the [properties of a symbol](Property::OF_SYMBOLS), each with the bit of its number, those
    /// in `need` are true and those in `without` are false.
    SymbolFacts { slot: u8, need: u32, without: u32, fail: u32 },
    /// Runs the fragment or macro at `entry` on slot `from`, in a frame that starts at slot `frame`.
    /// At most `depth` calls may be under way from this one down, itself included. With `shortest`
    /// it takes the case that builds the fewest instructions, not the first that applies.
    Call { from: u8, frame: u8, depth: u8, shortest: bool, sub: u16, entry: u32, fail: u32 },
    /// Asks a predicate hook about the operands in a run of `args`.
    Predicate { len: u8, hook: u16, args: u32, fail: u32 },
    /// Asks a pattern hook about slot `from`. Its results go where a fragment's would.
    Pattern { from: u8, frame: u8, results: u8, hook: u16, fail: u32 },
    /// A case of a fragment applies that has nothing to build. Its results are a run of `args`.
    Give { len: u8, args: u32 },
    /// Any other case applies. A call that wants the shortest goes on at `fail`.
    Yield { template: u32, fail: u32 },
    /// A rule applies.
    Accept { template: u32 },
    /// A selection rule applies that builds nothing: the root's result is the value in a slot.
    Forward { from: u8 },
    /// A rule applies whose last instruction takes the root's place, with its results and memory
    /// operands. `flags` is as for [`Step::Inst`], and `release` has a bit for each of the root's
    /// slots that loses a use.
    Build {
        before: Before,
        len: u8,
        release: u8,
        opcode: Opcode,
        flags: u16,
        args: u32,
        template: u32,
    },
}

/// What the template of an [`Op::Build`] has to do first, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Before {
    /// Nothing: there is no template.
    Nothing,
    /// Only to build what the cases of fragments have left, which is seldom anything.
    Plans,
    /// More than that.
    Steps,
}

macro_rules! properties {
    ($($(#[$doc:meta])* $property:ident,)*) => {
        /// What an expression reads from a slot. Instruction properties read the slot's group.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[allow(missing_docs)]
        pub enum Property { $($(#[$doc])* $property,)* }

        impl Property {
            /// Every property, by its number.
            pub const ALL: &[Property] = &[$(Property::$property),*];
        }
    };
}

properties! {
    /// A number, or the bits of a float.
    Value,
    /// The width of one lane of a register.
    Width,
    KnownZeros, KnownOnes, SignBits, Uses,
    Offset, DsoLocal, ThreadLocal, TlsModel, ExternWeak, IsFunction, SymbolAlign, SymbolSize,
    /// The size of the access in bits.
    MemoryBits,
    MemoryAlign, MemorySpace, Volatile, Invariant, NonTemporal,
}

impl Property {
    /// The properties of a symbol that are true or false.
    pub const OF_SYMBOLS: [Property; 4] =
        [Property::DsoLocal, Property::ThreadLocal, Property::ExternWeak, Property::IsFunction];

    /// The bits of those that are true of a symbol.
    #[inline(always)]
    pub(crate) fn true_of(symbol: &Symbol) -> u32 {
        let SymbolFacts { dso_local, thread_local, extern_weak, function, .. } = symbol.facts;
        let facts =
            Self::OF_SYMBOLS.into_iter().zip([dso_local, thread_local, extern_weak, function]);
        facts.fold(0, |bits, (property, holds)| bits | u32::from(holds) << property as u32)
    }
}

/// An input of an expression: a property of a slot or, in the generator, of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Input {
    pub subject: u32,
    pub property: Property,
}

impl Input {
    /// The number by which an expression knows this input.
    pub const fn id(self) -> u32 {
        self.subject << 5 | self.property as u32
    }

    /// The input with this number.
    #[inline]
    pub fn from_id(id: u32) -> Input {
        let property = *Property::ALL.get(id as usize & 31).unwrap_or(&Property::Value);
        Input { subject: id >> 5, property }
    }
}

/// What a rule or case builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    /// A run of `steps`.
    pub steps: Span,
    /// What a case hands to its caller: a run of `args`.
    pub results: Span,
    /// The slots in use, rounded up to whole groups.
    pub slots: u16,
}

/// An operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    /// The operand itself or, for one from a slot, the flags and subregister to give it.
    pub bits: Operand,
    /// The slot, or [`Arg::LITERAL`].
    pub slot: u8,
    /// The class that a register must be narrowed to.
    pub class: Class,
    /// What to add to a register's use count.
    pub uses: u8,
}

impl Arg {
    /// In place of a slot: there is none. While operands are made, this slot holds no bits.
    pub const LITERAL: u8 = 255;
}

/// The memory operands of a built instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOf {
    /// It has none.
    Nothing,
    /// Those of the root.
    Root,
    /// Those of the defs of the registers in a run of `args`, then those of the root if `true`.
    Merged(Span, bool),
    /// A new one, for a load of so many bytes that never change.
    Constant(MemSource, u16),
}

/// A step of a template. Instructions go just before the root, with its debug location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Step {
    /// Builds an instruction. The low half of mask `flags` says which flags to take from the root,
    /// or from the def of slot `flags_of` unless that is [`Arg::LITERAL`]; the high half is set.
    /// With `spreads`, its last operand from a slot is a `Rest`.
    Inst {
        opcode: Opcode,
        spreads: bool,
        defs: u8,
        flags_of: u8,
        flags: u16,
        args: Span,
        memory: MemoryOf,
    },
    /// Replaces the memory operands of the root, for the `Build` that follows.
    Memory { memory: MemoryOf },
    /// Makes a register of a class.
    Temp { to: u8, class: Class },
    /// Makes a register of a class unless the slot holds one.
    TempUnlessGiven { to: u8, class: Class },
    /// Makes a generic register in the bank of `like`, of type `ty` or else of the type of `like`.
    GenericTemp { to: u8, like: u8, ty: Type },
    /// Defines a generic register as a constant or splat, cut to its width.
    GenericConstant { def: u8, from: u8 },
    /// Builds the plan of the call whose frame starts at slot `frame`. The first of `args` is the
    /// subject and the rest are a macro's arguments.
    Expand { frame: u8, args: Span },
    /// Turns a number into a constant of another format.
    Convert { from: u8, to: u8, format: Format },
    /// Turns a number into a predicate.
    ToPredicate { from: u8, to: u8 },
    /// Gives a symbol a target flag, and adds the number in slot `offset` unless it is `LITERAL`.
    Symbol { from: u8, to: u8, offset: u8, flag: u16 },
    /// Makes a symbol for a constant in the constant pool.
    Pool { from: u8, to: u8 },
    /// Makes a symbol for a name outside the module, spelt as in MIR.
    External { to: u8, name: Span },
    /// Asks a renderer hook for an operand.
    Render { to: u8, hook: u16, args: Span },
    /// The register in slot `def`, a result of the root, has the value of slot `from`. If that takes
    /// a copy and the rule `selects`, the result gets the class of its type and bank.
    Replace { def: u8, from: u8, selects: bool },
    /// Makes a register to hold a physical register's value on entry.
    LiveIn { to: u8, reg: PhysReg, class: Class },
    /// Records that the function reads its frame's address, or its return address.
    Takes { frame_address: bool, return_address: bool },
    /// Selection stops, for this reason. It is its template's only step.
    Decline { reason: Span },
}
