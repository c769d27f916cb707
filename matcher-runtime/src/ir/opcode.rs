//! The opcodes that all targets share, each declared once with its shape, effects and demands.

use super::Role::{
    self, Block, Float, FloatPredicate, Frame, Imm, IntPredicate, Other, Pointer, Scalar, Symbol,
    Value,
};
use super::{Bounds::*, Demand, Demand::*, Effects, Flags, Relation, Shape, Variadic};

/// An opcode: one of the constants here, then the target's own, or a [foreign](super::FOREIGN) one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub u16);

/// The declaration of a shared opcode.
#[derive(Debug)]
#[doc(hidden)]
pub struct Shared {
    /// The name in MIR.
    pub name: &'static str,
    /// The operands.
    pub shape: Shape<'static>,
    /// The effects.
    pub effects: Effects,
    /// What else a well-formed instruction has.
    pub demands: &'static [Demand],
    /// The flags that change what it computes.
    pub flags: Flags,
}

impl Opcode {
    /// The declaration, if this is a shared opcode.
    #[doc(hidden)]
    pub fn shared(self) -> Option<&'static Shared> {
        SHARED.get(self.0 as usize)
    }

    /// Whether this is `DBG_VALUE` or one of its relatives.
    pub const fn is_debug(self) -> bool {
        self.0.wrapping_sub(DBG_VALUE.0) <= DBG_LABEL.0 - DBG_VALUE.0
    }

    /// The operation with which a reduction joins two lanes.
    #[doc(hidden)]
    pub fn reduces_by(self) -> Option<Opcode> {
        Some(match self {
            G_VECREDUCE_SEQ_FADD | G_VECREDUCE_FADD => G_FADD,
            G_VECREDUCE_SEQ_FMUL | G_VECREDUCE_FMUL => G_FMUL,
            G_VECREDUCE_FMAX => G_FMAXNUM,
            G_VECREDUCE_FMIN => G_FMINNUM,
            G_VECREDUCE_FMAXIMUM => G_FMAXIMUM,
            G_VECREDUCE_FMINIMUM => G_FMINIMUM,
            G_VECREDUCE_ADD => G_ADD,
            G_VECREDUCE_MUL => G_MUL,
            G_VECREDUCE_AND => G_AND,
            G_VECREDUCE_OR => G_OR,
            G_VECREDUCE_XOR => G_XOR,
            G_VECREDUCE_SMAX => G_SMAX,
            G_VECREDUCE_SMIN => G_SMIN,
            G_VECREDUCE_UMAX => G_UMAX,
            G_VECREDUCE_UMIN => G_UMIN,
            _ => return None,
        })
    }

    /// Whether selection leaves this for a back end: `G_ARGUMENTS`, `G_CALL`, `G_TAIL_CALL`,
    /// `G_RETURN`, `G_UNWIND_EDGE`, `G_LANDING_PAD` or `G_UNREACHABLE`.
    pub const fn is_unplaced(self) -> bool {
        self.0.wrapping_sub(G_ARGUMENTS.0) <= G_UNREACHABLE.0 - G_ARGUMENTS.0
    }

    /// Whether the registers with this number among the opcode's types hold floats.
    #[doc(hidden)]
    pub fn wants_float(self, ty: u8) -> bool {
        self.shared().is_some_and(|shared| shared.demands.contains(&Floats(ty)))
            || (G_VECREDUCE_SEQ_FADD..=G_VECREDUCE_FMINIMUM).contains(&self)
    }

    /// Whether [`int_constant`](crate::exec::int_constant) can find a constant in its result.
    #[doc(hidden)]
    pub const fn may_be_constant(self) -> bool {
        self.is_in(
            &const {
                Self::set(&[
                    G_CONSTANT,
                    COPY,
                    G_TRUNC,
                    G_SEXT,
                    G_ZEXT,
                    G_INTTOPTR,
                    G_BUILD_VECTOR,
                    G_BUILD_VECTOR_TRUNC,
                    G_SPLAT_VECTOR,
                ])
            },
        )
    }

    /// Whether the result is always the first input, as with `COPY` and the `G_ASSERT_*` hints.
    pub const fn is_copy(self) -> bool {
        self.is_in(&const { Self::set(&[COPY, G_ASSERT_SEXT, G_ASSERT_ZEXT, G_ASSERT_ALIGN]) })
    }

    /// A look-up in this takes one branch, where a `match` takes several that are hard to predict.
    const fn set(mut members: &[Opcode]) -> [bool; COUNT] {
        let mut set = [false; COUNT];
        while let [first, rest @ ..] = members {
            (set[first.0 as usize], members) = (true, rest);
        }
        set
    }

    #[inline(always)]
    const fn is_in(self, set: &[bool; COUNT]) -> bool {
        (self.0 as usize) < COUNT && set[self.0 as usize]
    }
}

const T0: Role = Value(0);
const T1: Role = Value(1);
const T2: Role = Value(2);
const S0: Role = Scalar(0);
const S1: Role = Scalar(1);
const S2: Role = Scalar(2);
const P0: Role = Pointer(0);
const P1: Role = Pointer(1);
const P2: Role = Pointer(2);

macro_rules! shared_opcodes {
    ($($defs:tt $inputs:tt $variadic:ident $relation:ident $effects:tt $more:tt: $($name:ident)+;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($($name,)+)* }

        $($(
            #[doc = concat!("`", stringify!($name), "`")]
            pub const $name: Opcode = Opcode(Number::$name as u16);
        )+)*

        /// The number of shared opcodes, which is also the first of a target's own.
        #[doc(hidden)]
        pub const COUNT: usize = [$($($name,)+)*].len();

        /// Every shared opcode, indexed by its number.
        #[doc(hidden)]
        pub static SHARED: [Shared; COUNT] = [$($(Shared {
            name: stringify!($name),
            shape: Shape {
                defs: &$defs,
                inputs: &$inputs,
                variadic: Variadic::$variadic,
                relation: Relation::$relation,
            },
            effects: shared_opcodes!(@effects $effects),
            demands: shared_opcodes!(@demands $more),
            flags: shared_opcodes!(@flags $more),
        },)+)*];
    };
    (@effects ($($effect:ident)*)) => { Effects(0 $(| Effects::$effect.0)*) };
    (@demands {$($demand:expr),* $(; $($flag:ident)*)?}) => { &[$($demand),*] };
    (@flags {$($demand:expr),* $(; $($flag:ident)*)?}) => { Flags(0 $($(| Flags::$flag.0)*)?) };
}

// A row has results, inputs, which of them repeat, how the first two types compare, `(effects)` and
// `{demands; flags}`.
shared_opcodes! {
    // Not instructions: the head of a block's list, and the record of an erased instruction.
    [] [] Free Unrelated (SIDE_EFFECT) {}: BLOCK_HEAD ERASED;

    // Pseudos that selection leaves in place.
    [T0] [T0] No Unrelated () {}: COPY;
    [] [] Free Unrelated () {}: PHI IMPLICIT_DEF INIT_UNDEF KILL EXTRACT_SUBREG INSERT_SUBREG
        SUBREG_TO_REG COPY_TO_REGCLASS REG_SEQUENCE ARITH_FENCE;
    [] [] Free Unrelated (DEBUG) {}: DBG_VALUE DBG_VALUE_LIST DBG_INSTR_REF DBG_PHI DBG_LABEL;
    [] [] Free Unrelated (LOAD) {}: LOAD_STACK_GUARD;
    [] [] Free Unrelated (PINNED) {}: PSEUDO_PROBE FAKE_USE JUMP_TABLE_DEBUG_INFO;
    [] [] Free Unrelated (SIDE_EFFECT) {}: INLINEASM INLINEASM_BR CFI_INSTRUCTION EH_LABEL GC_LABEL
        ANNOTATION_LABEL LIFETIME_START LIFETIME_END LOCAL_ESCAPE MEMBARRIER RELOC_NONE;
    [] [] Free Unrelated (CALL) {}: STACKMAP PATCHPOINT STATEPOINT;

    // Hints.
    [T0] [T0, Imm] No Unrelated () {Number(1, InLane)}: G_ASSERT_SEXT G_ASSERT_ZEXT;
    [T0] [T0, Imm] No Unrelated () {}: G_ASSERT_ALIGN;
    [T0] [T0] No Unrelated () {}: G_CONSTANT_FOLD_BARRIER G_FREEZE;
    [] [] No Unrelated (SIDE_EFFECT) {}: G_INVOKE_REGION_START;

    // Constants and addresses.
    [T0] [] No Unrelated () {}: G_IMPLICIT_DEF;
    [T0] [Imm] No Unrelated () {Single(0), Number(0, OfType)}: G_CONSTANT;
    [S0] [Imm] No Unrelated () {}: G_VSCALE G_STEP_VECTOR;
    [S0] [Float] No Unrelated () {Single(0), Floats(0)}: G_FCONSTANT;
    [P0] [Frame] No Unrelated () {Single(0)}: G_FRAME_INDEX;
    [P0] [Symbol] No Unrelated () {Single(0)}: G_GLOBAL_VALUE G_CONSTANT_POOL G_BLOCK_ADDR
        G_JUMP_TABLE;
    [P0] [P0, Imm, P1, Imm] No Unrelated () {}: G_PTRAUTH_GLOBAL_VALUE;
    [P0] [P0, S1] No Unrelated () {SameLanes; NUW NUSW INBOUNDS}: G_PTR_ADD;
    [P0] [P0, S1] No Unrelated () {SameLanes}: G_PTRMASK;

    // Integers.
    [S0] [S0, S0] No Unrelated (COMMUTES) {; NUW NSW}: G_ADD G_MUL;
    [S0] [S0, S0] No Unrelated (COMMUTES) {}: G_AND G_XOR G_UMULH G_SMULH G_SMIN G_SMAX G_UMIN
        G_UMAX G_UADDSAT G_SADDSAT G_ABDS G_ABDU G_UAVGFLOOR G_UAVGCEIL G_SAVGFLOOR G_SAVGCEIL;
    [S0] [S0, S0] No Unrelated (COMMUTES) {; DISJOINT}: G_OR;
    [S0] [S0, S0] No Unrelated () {; NUW NSW}: G_SUB;
    [S0] [S0, S0] No Unrelated () {; EXACT}: G_SDIV G_UDIV;
    [S0] [S0, S0] No Unrelated () {}: G_SREM G_UREM G_USUBSAT G_SSUBSAT;
    [S0, S0] [S0, S0] No Unrelated () {}: G_SDIVREM G_UDIVREM;
    [S0] [S0, S1] No Unrelated () {SameLanes; NUW NSW}: G_SHL;
    [S0] [S0, S1] No Unrelated () {SameLanes; EXACT}: G_LSHR G_ASHR;
    [S0] [S0, S1] No Unrelated () {SameLanes}: G_ROTR G_ROTL G_USHLSAT G_SSHLSAT;
    [S0] [S0, S0, S1] No Unrelated () {SameLanes}: G_FSHL G_FSHR;
    [S0] [S0, S1, S1] No Unrelated () {SameLanes}: G_SBFX G_UBFX;
    [S0, S1] [S0, S0] No Unrelated (COMMUTES) {SameLanes}: G_UADDO G_SADDO G_UMULO G_SMULO;
    [S0, S1] [S0, S0] No Unrelated () {SameLanes}: G_USUBO G_SSUBO;
    [S0, S1] [S0, S0, S1] No Unrelated (COMMUTES) {SameLanes}: G_UADDE G_SADDE;
    [S0, S1] [S0, S0, S1] No Unrelated () {SameLanes}: G_USUBE G_SSUBE;
    [S0] [S0, S0, Imm] No Unrelated () {}: G_SMULFIX G_UMULFIX G_SMULFIXSAT G_UMULFIXSAT G_SDIVFIX
        G_UDIVFIX G_SDIVFIXSAT G_UDIVFIXSAT;
    [S0] [S0] No Unrelated () {}: G_ABS G_BITREVERSE;
    [S0] [S0] No Unrelated () {WholeBytes}: G_BSWAP;
    [S0] [S1] No Unrelated () {SameLanes}: G_CTTZ G_CTTZ_ZERO_UNDEF G_CTLZ G_CTLZ_ZERO_UNDEF
        G_CTPOP;

    // Comparison and choice.
    [S0] [IntPredicate, T1, T1] No Unrelated () {SameLanes; SAMESIGN}: G_ICMP;
    [S0] [FloatPredicate, S1, S1] No Unrelated () {SameLanes, Floats(1); FAST_MATH}: G_FCMP;
    [S0] [S1, S1] No Unrelated () {SameLanes}: G_SCMP G_UCMP;
    [T0] [S1, T0, T0] No Unrelated () {OneOrSameLanes; FAST_MATH}: G_SELECT;
    [T0] [T0, Block] Pairs Unrelated () {}: G_PHI;

    // Conversions.
    [S0] [S1] No Wider () {SameLanes}: G_ANYEXT G_SEXT;
    [S0] [S1] No Wider () {SameLanes; NNEG}: G_ZEXT;
    [S0] [S1] No Wider () {SameLanes, Floats(0), Floats(1); FAST_MATH}: G_FPEXT;
    [S0] [S1] No Narrower () {SameLanes; NUW NSW}: G_TRUNC;
    [S0] [S1] No Narrower () {SameLanes}: G_TRUNC_SSAT_S G_TRUNC_SSAT_U G_TRUNC_USAT_U;
    [S0] [S1] No Narrower () {SameLanes, Floats(0), Floats(1); FAST_MATH}: G_FPTRUNC;
    [S0] [S1, Imm] No Narrower () {SameLanes, Floats(0), Floats(1); FAST_MATH}:
        G_INTRINSIC_FPTRUNC_ROUND;
    [S0] [S0, Imm] No Unrelated () {Number(1, InLane)}: G_SEXT_INREG;
    [S0] [P1] No Unrelated () {SameLanes}: G_PTRTOINT;
    [P0] [S1] No Unrelated () {SameLanes}: G_INTTOPTR;
    [P0] [P1] No Unrelated () {SameLanes}: G_ADDRSPACE_CAST;
    [T0] [T1] No SameSize () {}: G_BITCAST;
    [S0] [S1] No Unrelated () {SameLanes, Floats(1)}: G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT
        G_LROUND G_LLROUND G_INTRINSIC_LRINT G_INTRINSIC_LLRINT;
    [S0] [S1] No Unrelated () {SameLanes, Floats(0)}: G_SITOFP;
    [S0] [S1] No Unrelated () {SameLanes, Floats(0); NNEG}: G_UITOFP;

    // Floating point.
    [S0] [S0, S0] No Unrelated (COMMUTES) {Floats(0); FAST_MATH}: G_FADD G_FMUL G_FMINNUM G_FMAXNUM
        G_FMINNUM_IEEE G_FMAXNUM_IEEE G_FMINIMUM G_FMAXIMUM G_FMINIMUMNUM G_FMAXIMUMNUM;
    [S0] [S0, S0] No Unrelated () {Floats(0); FAST_MATH}: G_FSUB G_FDIV G_FREM G_FPOW G_FATAN2;
    [S0] [S0, S0, S0] No Unrelated (COMMUTES) {Floats(0); FAST_MATH}: G_FMA G_FMAD;
    [S0] [S0] No Unrelated () {Floats(0); FAST_MATH}: G_FNEG G_FABS G_FSQRT G_FCANONICALIZE G_FCEIL
        G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND G_INTRINSIC_ROUNDEVEN
        G_FEXP G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10 G_FCOS G_FSIN G_FTAN G_FACOS G_FASIN G_FATAN
        G_FCOSH G_FSINH G_FTANH;
    [S0] [S0, S1] No Unrelated () {SameLanes, Floats(0), Floats(1); FAST_MATH}: G_FCOPYSIGN;
    [S0] [S0, S1] No Unrelated () {Floats(0); FAST_MATH}: G_FPOWI;
    [S0] [S0, S1] No Unrelated () {SameLanes, Floats(0); FAST_MATH}: G_FLDEXP;
    [S0, S0] [S0] No Unrelated () {Floats(0); FAST_MATH}: G_FMODF G_FSINCOS;
    [S0, S1] [S0] No Unrelated () {SameLanes, Floats(0); FAST_MATH}: G_FFREXP;
    [S0] [S1, Imm] No Unrelated () {SameLanes, Floats(1), Number(1, Between(0, 0x3ff))}:
        G_IS_FPCLASS;
    [S0] [S0, S0] No Unrelated (FP_EXCEPTION PINNED) {Floats(0); FAST_MATH}: G_STRICT_FADD
        G_STRICT_FSUB G_STRICT_FMUL G_STRICT_FDIV G_STRICT_FREM;
    [S0] [S0, S0, S0] No Unrelated (FP_EXCEPTION PINNED) {Floats(0); FAST_MATH}: G_STRICT_FMA;
    [S0] [S0] No Unrelated (FP_EXCEPTION PINNED) {Floats(0); FAST_MATH}: G_STRICT_FSQRT;
    [S0] [S0, S1] No Unrelated (FP_EXCEPTION PINNED) {SameLanes, Floats(0); FAST_MATH}:
        G_STRICT_FLDEXP;
    [S0] [] No Unrelated (SIDE_EFFECT) {}: G_GET_FPENV G_GET_FPMODE G_GET_ROUNDING;
    [] [S0] No Unrelated (SIDE_EFFECT) {}: G_SET_FPENV G_SET_FPMODE G_SET_ROUNDING;
    [] [] No Unrelated (SIDE_EFFECT) {}: G_RESET_FPENV G_RESET_FPMODE;

    // Aggregates and vectors.
    [T0] [T1, Imm] No Narrower () {Number(1, InWhole)}: G_EXTRACT;
    [T0] [T0, T1, Imm] No Wider () {Number(2, InWhole)}: G_INSERT;
    [T0] [T1] Defs Narrower () {AddsUp}: G_UNMERGE_VALUES;
    [T0] [T1] Inputs Unrelated () {AddsUp}: G_MERGE_VALUES;
    [T0] [T1] Inputs Unrelated () {Single(1), AddsUp}: G_BUILD_VECTOR;
    [T0] [T1] Inputs Unrelated () {AddsUp}: G_CONCAT_VECTORS;
    [T0] [T1] Inputs Unrelated () {Single(1), CutsToLanes}: G_BUILD_VECTOR_TRUNC;
    [T0] [T1] No Unrelated () {Vector(0), Single(1), HoldsLane(1, 0)}: G_SPLAT_VECTOR;
    [T0] [T0, T1, Imm] No Unrelated () {}: G_INSERT_SUBVECTOR;
    [T0] [T1, Imm] No Unrelated () {}: G_EXTRACT_SUBVECTOR;
    [T0] [T0, T1, S2] No Unrelated () {Vector(0), Single(1), HoldsLane(1, 0), Single(2)}:
        G_INSERT_VECTOR_ELT;
    [T0] [T1, S2] No Unrelated () {Single(0), Vector(1), HoldsLane(0, 1), Single(2)}:
        G_EXTRACT_VECTOR_ELT;
    [T0] [T1, T1, Other] No Unrelated () {}: G_SHUFFLE_VECTOR;
    // `G_PERMUTE a, b, lanes, sides`: a shuffle whose mask rules can read. Each lane of the result has
    // four bits of `lanes` for its source, and one of `sides` that is set if that is in `b`.
    [T0] [T0, T0, Imm, Imm] No Unrelated () {Vector(0)}: G_PERMUTE;
    // A vector of up to 128 bits, from the low 64 of them and the rest.
    [T0] [Imm, Imm] No Unrelated () {Vector(0)}: G_VECTOR_CONSTANT;
    // The top bit of each lane, side by side, and zeros above them.
    [S0] [S1] No Unrelated () {Single(0), Vector(1)}: G_SIGN_MASK;
    [T0] [T0, S1, T0] No Unrelated () {}: G_VECTOR_COMPRESS;
    [S0] [S1, S2] No Unrelated () {}: G_VECREDUCE_SEQ_FADD G_VECREDUCE_SEQ_FMUL;
    [S0] [S1] No Unrelated () {}: G_VECREDUCE_FADD G_VECREDUCE_FMUL G_VECREDUCE_FMAX
        G_VECREDUCE_FMIN G_VECREDUCE_FMAXIMUM G_VECREDUCE_FMINIMUM;
    [S0] [S1] No Unrelated () {Single(0), HoldsLane(0, 1)}: G_VECREDUCE_ADD G_VECREDUCE_MUL
        G_VECREDUCE_AND G_VECREDUCE_OR G_VECREDUCE_XOR G_VECREDUCE_SMAX G_VECREDUCE_SMIN
        G_VECREDUCE_UMAX G_VECREDUCE_UMIN;

    // Memory.
    [T0] [P1] No Unrelated (LOAD) {Single(1), Accesses(0)}: G_LOAD;
    [T0] [P1] No Unrelated (LOAD) {Single(1), Accesses(0), Extends}: G_SEXTLOAD G_ZEXTLOAD;
    [T0, P1] [P1, S2, Imm] No Unrelated (LOAD) {Single(1), Single(2), Accesses(0)}: G_INDEXED_LOAD;
    [T0, P1] [P1, S2, Imm] No Unrelated (LOAD) {Single(1), Single(2), Accesses(0), Extends}:
        G_INDEXED_SEXTLOAD G_INDEXED_ZEXTLOAD;
    [] [T0, P1] No Unrelated (STORE) {Single(1), Accesses(0)}: G_STORE;
    [P0] [T1, P0, S2, Imm] No Unrelated (STORE) {Single(0), Single(2), Accesses(1)}:
        G_INDEXED_STORE;
    [T0, S1] [P2, T0, T0] No Unrelated (LOAD STORE) {Single(0), Single(1), Single(2), Accesses(0)}:
        G_ATOMIC_CMPXCHG_WITH_SUCCESS;
    [T0] [P1, T0, T0] No Unrelated (LOAD STORE) {Single(0), Single(1), Accesses(0)}:
        G_ATOMIC_CMPXCHG;
    [T0] [P1, T0] No Unrelated (LOAD STORE) {Single(1), Accesses(0)}: G_ATOMICRMW_XCHG
        G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_NAND G_ATOMICRMW_OR
        G_ATOMICRMW_XOR G_ATOMICRMW_MAX G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN
        G_ATOMICRMW_UINC_WRAP G_ATOMICRMW_UDEC_WRAP G_ATOMICRMW_USUB_COND G_ATOMICRMW_USUB_SAT;
    [T0] [P1, T0] No Unrelated (LOAD STORE) {Single(1), Accesses(0), Floats(0)}: G_ATOMICRMW_FADD
        G_ATOMICRMW_FSUB G_ATOMICRMW_FMAX G_ATOMICRMW_FMIN G_ATOMICRMW_FMAXIMUM
        G_ATOMICRMW_FMINIMUM;
    [] [Imm, Imm] No Unrelated (SIDE_EFFECT) {Number(0, Between(4, 7)), Number(1, Between(0, 255))}:
        G_FENCE;
    [] [P0, Imm, Imm, Imm] No Unrelated (SIDE_EFFECT) {Single(0), Number(1, Between(0, 1)),
        Number(2, Between(0, 3)), Number(3, Between(0, 1))}: G_PREFETCH;
    [] [P0, P1, S2, Imm] No Unrelated (SIDE_EFFECT) {}: G_MEMCPY G_MEMMOVE;
    [] [P0, P1, S2] No Unrelated (SIDE_EFFECT) {}: G_MEMCPY_INLINE;
    [] [P0, T1, T2, Imm] No Unrelated (SIDE_EFFECT) {}: G_MEMSET;
    [] [P0, S1, Imm] No Unrelated (SIDE_EFFECT) {}: G_BZERO;

    // The stack and the machine.
    [] [P0] No Unrelated (SIDE_EFFECT) {Single(0)}: G_VASTART G_STACKRESTORE;
    [T0] [P1, Imm] No Unrelated (SIDE_EFFECT) {}: G_VAARG;
    [P0] [S1, Imm] No Unrelated (SIDE_EFFECT) {Single(0), Single(1)}: G_DYN_STACKALLOC;
    [P0] [] No Unrelated (SIDE_EFFECT) {Single(0)}: G_STACKSAVE;
    [S0] [] No Unrelated (SIDE_EFFECT) {}: G_READCYCLECOUNTER G_READSTEADYCOUNTER;
    [T0] [Other] No Unrelated (SIDE_EFFECT) {}: G_READ_REGISTER;
    [] [Other, T0] No Unrelated (SIDE_EFFECT) {}: G_WRITE_REGISTER;
    [] [] No Unrelated (SIDE_EFFECT) {}: G_TRAP G_DEBUGTRAP;
    [] [Imm] No Unrelated (SIDE_EFFECT) {Number(0, Between(0, 255))}: G_UBSANTRAP;

    // Control flow.
    [] [Block] No Unrelated (BRANCH NO_FALL_THROUGH) {}: G_BR;
    [] [S0, Block] No Unrelated (BRANCH) {Single(0)}: G_BRCOND;
    [] [P0] No Unrelated (BRANCH NO_FALL_THROUGH) {Single(0)}: G_BRINDIRECT;
    [] [P0, Symbol, S1] No Unrelated (BRANCH NO_FALL_THROUGH) {Single(0), Single(1)}: G_BRJT;

    // Intrinsics: the id follows the defs, and the target declares the rest.
    [] [Role::Intrinsic] Free Unrelated () {}: G_INTRINSIC;
    [] [Role::Intrinsic] Free Unrelated (SIDE_EFFECT) {}: G_INTRINSIC_W_SIDE_EFFECTS;
    [] [Role::Intrinsic] Free Unrelated (CONVERGENT) {}: G_INTRINSIC_CONVERGENT;
    [] [Role::Intrinsic] Free Unrelated (CONVERGENT SIDE_EFFECT) {}:
        G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS;

    // Calls that no convention has placed yet. Signatures give their types:
    // `values.. = G_ARGUMENTS`, `results.. = G_CALL callee, signature, arguments..`, the same
    // inputs for `G_TAIL_CALL`, and `G_RETURN values..`.
    [] [] Free Unrelated (SIDE_EFFECT) {}: G_ARGUMENTS;
    [] [] Free Unrelated (CALL) {}: G_CALL;
    [] [] Free Unrelated (CALL RETURN NO_FALL_THROUGH) {}: G_TAIL_CALL;
    [] [] Free Unrelated (RETURN NO_FALL_THROUGH) {}: G_RETURN;
    // The way that the call above takes if it unwinds, and what the unwinder brings along it.
    [] [Block] No Unrelated (BRANCH) {}: G_UNWIND_EDGE;
    [P0, S1] [] No Unrelated (SIDE_EFFECT) {Single(0), Single(1)}: G_LANDING_PAD;
    [] [] No Unrelated (SIDE_EFFECT NO_FALL_THROUGH) {}: G_UNREACHABLE;
    [] [P0, P0] No Unrelated (SIDE_EFFECT) {Single(0)}: G_VACOPY;
    // `G_SWITCH value, default block, (number, block)..`
    [] [] Free Unrelated (BRANCH NO_FALL_THROUGH) {}: G_SWITCH;
}
