//! What the name of an intrinsic stands for.

use matcher_runtime::Target;
use matcher_runtime::ir::{Opcode, opcode::*};

/// How a call to an intrinsic is translated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intrinsic {
    /// It makes no code. Any result is undefined.
    Nothing,
    /// It gives its first argument.
    Identity,
    /// It gives this number.
    Number(i8),
    /// This opcode, on as many of its arguments as that takes.
    Plain(Opcode),
    /// The first opcode, or the second if its last argument says that zero gives poison.
    Count(Opcode, Opcode),
    /// The first opcode, or the second if both halves are one value.
    Funnel(Opcode, Opcode),
    /// `G_MEMCPY` or one of its kin.
    Memory(Opcode),
    /// A call of this function of the run-time library.
    Library(&'static str),
    /// One that the target declares, by its number there.
    Declared(u16),
    MultiplyAdd,
    IsConstant,
    ObjectSize,
    LoadRelative,
    TypeNumber,
    Reverse,
    FirstSetLane,
    PartialSum,
    MaskedLoad,
    MaskedStore,
    Unknown,
}

impl Intrinsic {
    /// `name` starts with `llvm.`.
    pub fn named(target: &Target, name: &str) -> Intrinsic {
        let name = llvm_reader::without_types(name);
        let shared = name.strip_prefix("llvm.").and_then(Intrinsic::shared);
        let declared = || {
            let table = target.table();
            let number = table.intrinsics.iter().position(|row| table.str(row.name) == name)?;
            Some(Intrinsic::Declared(number as u16))
        };
        shared.or_else(declared).unwrap_or(Intrinsic::Unknown)
    }

    fn shared(name: &str) -> Option<Intrinsic> {
        use Intrinsic::*;
        Some(match name {
            "lifetime.start" | "lifetime.end" | "invariant.start" | "invariant.end" => Nothing,
            "dbg.value" | "dbg.declare" | "dbg.label" | "dbg.assign" | "fake.use" => Nothing,
            "assume" | "experimental.noalias.scope.decl" | "var.annotation" => Nothing,
            "donothing" | "sideeffect" | "va_end" => Nothing,
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" => Identity,
            "launder.invariant.group" | "strip.invariant.group" | "ssa.copy" => Identity,
            "arithmetic.fence" | "threadlocal.address" => Identity,
            "allow.runtime.check" | "allow.ubsan.check" => Number(1),
            "ctlz" => Count(G_CTLZ, G_CTLZ_ZERO_UNDEF),
            "cttz" => Count(G_CTTZ, G_CTTZ_ZERO_UNDEF),
            "fshl" => Funnel(G_FSHL, G_ROTL),
            "fshr" => Funnel(G_FSHR, G_ROTR),
            "memcpy" => Memory(G_MEMCPY),
            "memcpy.inline" => Memory(G_MEMCPY_INLINE),
            "memmove" => Memory(G_MEMMOVE),
            "memset" => Memory(G_MEMSET),
            "clear_cache" => Library("__clear_cache"),
            "fmuladd" => MultiplyAdd,
            "is.constant" => IsConstant,
            "objectsize" => ObjectSize,
            "load.relative" => LoadRelative,
            "eh.typeid.for" => TypeNumber,
            "vector.reverse" => Reverse,
            "experimental.cttz.elts" => FirstSetLane,
            "vector.partial.reduce.add" => PartialSum,
            "masked.load" | "masked.gather" => MaskedLoad,
            "masked.store" | "masked.scatter" => MaskedStore,
            _ => Plain(integer(name).or(float(name)).or(reduction(name)).or(system(name))?),
        })
    }
}

fn integer(name: &str) -> Option<Opcode> {
    Some(match name {
        "abs" => G_ABS,
        "smin" => G_SMIN,
        "smax" => G_SMAX,
        "umin" => G_UMIN,
        "umax" => G_UMAX,
        "scmp" => G_SCMP,
        "ucmp" => G_UCMP,
        "ctpop" => G_CTPOP,
        "bswap" => G_BSWAP,
        "bitreverse" => G_BITREVERSE,
        "ptrmask" => G_PTRMASK,
        "sadd.with.overflow" => G_SADDO,
        "uadd.with.overflow" => G_UADDO,
        "ssub.with.overflow" => G_SSUBO,
        "usub.with.overflow" => G_USUBO,
        "smul.with.overflow" => G_SMULO,
        "umul.with.overflow" => G_UMULO,
        "sadd.sat" => G_SADDSAT,
        "uadd.sat" => G_UADDSAT,
        "ssub.sat" => G_SSUBSAT,
        "usub.sat" => G_USUBSAT,
        "sshl.sat" => G_SSHLSAT,
        "ushl.sat" => G_USHLSAT,
        _ => return None,
    })
}

fn float(name: &str) -> Option<Opcode> {
    Some(match name {
        "fabs" => G_FABS,
        "copysign" => G_FCOPYSIGN,
        "sqrt" => G_FSQRT,
        "fma" => G_FMA,
        "canonicalize" => G_FCANONICALIZE,
        "is.fpclass" => G_IS_FPCLASS,
        "minnum" => G_FMINNUM,
        "maxnum" => G_FMAXNUM,
        "minimum" => G_FMINIMUM,
        "maximum" => G_FMAXIMUM,
        "minimumnum" => G_FMINIMUMNUM,
        "maximumnum" => G_FMAXIMUMNUM,
        "floor" => G_FFLOOR,
        "ceil" => G_FCEIL,
        "trunc" => G_INTRINSIC_TRUNC,
        "rint" => G_FRINT,
        "nearbyint" => G_FNEARBYINT,
        "round" => G_INTRINSIC_ROUND,
        "roundeven" => G_INTRINSIC_ROUNDEVEN,
        "lround" => G_LROUND,
        "llround" => G_LLROUND,
        "lrint" => G_INTRINSIC_LRINT,
        "llrint" => G_INTRINSIC_LLRINT,
        "fptosi.sat" => G_FPTOSI_SAT,
        "fptoui.sat" => G_FPTOUI_SAT,
        "pow" => G_FPOW,
        "powi" => G_FPOWI,
        "ldexp" => G_FLDEXP,
        "frexp" => G_FFREXP,
        "modf" => G_FMODF,
        "exp" => G_FEXP,
        "exp2" => G_FEXP2,
        "exp10" => G_FEXP10,
        "log" => G_FLOG,
        "log2" => G_FLOG2,
        "log10" => G_FLOG10,
        "sin" => G_FSIN,
        "cos" => G_FCOS,
        "tan" => G_FTAN,
        "sincos" => G_FSINCOS,
        "asin" => G_FASIN,
        "acos" => G_FACOS,
        "atan" => G_FATAN,
        "atan2" => G_FATAN2,
        "sinh" => G_FSINH,
        "cosh" => G_FCOSH,
        "tanh" => G_FTANH,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Opcode> {
    Some(match name.strip_prefix("vector.reduce.")? {
        "add" => G_VECREDUCE_ADD,
        "mul" => G_VECREDUCE_MUL,
        "and" => G_VECREDUCE_AND,
        "or" => G_VECREDUCE_OR,
        "xor" => G_VECREDUCE_XOR,
        "smax" => G_VECREDUCE_SMAX,
        "smin" => G_VECREDUCE_SMIN,
        "umax" => G_VECREDUCE_UMAX,
        "umin" => G_VECREDUCE_UMIN,
        "fadd" => G_VECREDUCE_SEQ_FADD,
        "fmul" => G_VECREDUCE_SEQ_FMUL,
        "fmax" => G_VECREDUCE_FMAX,
        "fmin" => G_VECREDUCE_FMIN,
        "fmaximum" => G_VECREDUCE_FMAXIMUM,
        "fminimum" => G_VECREDUCE_FMINIMUM,
        _ => return None,
    })
}

fn system(name: &str) -> Option<Opcode> {
    Some(match name {
        "va_start" => G_VASTART,
        "va_copy" => G_VACOPY,
        "stacksave" => G_STACKSAVE,
        "stackrestore" => G_STACKRESTORE,
        "prefetch" => G_PREFETCH,
        "trap" => G_TRAP,
        "debugtrap" => G_DEBUGTRAP,
        "ubsantrap" => G_UBSANTRAP,
        "readcyclecounter" => G_READCYCLECOUNTER,
        "get.rounding" => G_GET_ROUNDING,
        _ => return None,
    })
}
