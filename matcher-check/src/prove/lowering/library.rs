//! What the functions of the C library and the compiler's do, by their names.

use matcher_runtime::ir::{Opcode, Type, opcode::*};

/// The maths functions, without the letters that give their type.
const MATHS: [(&str, Opcode); 30] = [
    ("sqrt", G_FSQRT),
    ("ceil", G_FCEIL),
    ("floor", G_FFLOOR),
    ("rint", G_FRINT),
    ("nearbyint", G_FNEARBYINT),
    ("trunc", G_INTRINSIC_TRUNC),
    ("round", G_INTRINSIC_ROUND),
    ("roundeven", G_INTRINSIC_ROUNDEVEN),
    ("exp", G_FEXP),
    ("exp2", G_FEXP2),
    ("exp10", G_FEXP10),
    ("log", G_FLOG),
    ("log2", G_FLOG2),
    ("log10", G_FLOG10),
    ("cos", G_FCOS),
    ("sin", G_FSIN),
    ("tan", G_FTAN),
    ("acos", G_FACOS),
    ("asin", G_FASIN),
    ("atan", G_FATAN),
    ("cosh", G_FCOSH),
    ("sinh", G_FSINH),
    ("tanh", G_FTANH),
    ("fmod", G_FREM),
    ("pow", G_FPOW),
    ("atan2", G_FATAN2),
    ("fma", G_FMA),
    ("ldexp", G_FLDEXP),
    ("llround", G_LLROUND),
    ("llrint", G_INTRINSIC_LLRINT),
];

/// The compiler's functions, where `R` stands for the mode of the result and `A` for the first argument's.
const RUNTIME: [(&str, Opcode); 15] = [
    ("udivR3", G_UDIV),
    ("umodR3", G_UREM),
    ("modR3", G_SREM),
    ("addR3", G_FADD),
    ("subR3", G_FSUB),
    ("extendAR2", G_FPEXT),
    ("truncAR2", G_FPTRUNC),
    ("fixAR", G_FPTOSI),
    ("fixunsAR", G_FPTOUI),
    ("floatAR", G_SITOFP),
    ("floatunAR", G_UITOFP),
    ("powiR2", G_FPOWI),
    ("mulR3", G_MUL),
    ("divR3", G_SDIV),
    ("negR2", G_FNEG),
];

/// A comparison's result for operands that are less, equal, greater and unordered: -1 stands for
/// any negative number and 1 for any positive one, and 2 for any but zero.
pub type Answers = [i8; 4];

const COMPARISONS: [(&str, Answers); 7] = [
    ("eq", [2, 0, 2, 2]),
    ("ne", [2, 0, 2, 2]),
    ("unord", [0, 0, 0, 2]),
    ("lt", [-1, 0, 1, 1]),
    ("le", [-1, 0, 1, 1]),
    ("gt", [-1, 0, 1, -1]),
    ("ge", [-1, 0, 1, -1]),
];

pub enum Meaning {
    /// That of an opcode on the same operands.
    Like(Opcode),
    Comparison(Answers),
    AtomicLoad,
    /// Of so many bits.
    AtomicStore(u32),
}

fn mode(ty: Type) -> &'static str {
    match (ty.is_float(), ty.scalar_bits()) {
        (true, Some(16)) => "hf",
        (true, Some(32)) => "sf",
        (true, Some(64)) => "df",
        (true, Some(80)) => "xf",
        (true, Some(128)) => "tf",
        (false, Some(32)) => "si",
        (false, Some(64)) => "di",
        (false, Some(128)) => "ti",
        _ => "?",
    }
}

/// What a call means, if its name is known and suits the types of its result and first argument.
pub fn meaning(name: &str, result: Type, first: Type) -> Option<Meaning> {
    if let Some(bytes) = name.strip_prefix("__atomic_store_") {
        return Some(Meaning::AtomicStore(bytes.parse::<u32>().ok()?.checked_mul(8)?));
    } else if let Some(bytes) = name.strip_prefix("__atomic_load_") {
        return (bytes == (result.scalar_bits()? / 8).to_string()).then_some(Meaning::AtomicLoad);
    } else if let Some(name) = name.strip_prefix("__") {
        let is_named = |own: &str| own.replace('R', mode(result)).replace('A', mode(first)) == name;
        let compares =
            |own: &&(&str, Answers)| result == Type::S32 && is_named(&format!("{}A2", own.0));
        let opcode = RUNTIME.iter().find(|own| is_named(own.0)).map(|own| match own.1 {
            G_MUL if result.is_float() => G_FMUL,
            G_SDIV if result.is_float() => G_FDIV,
            opcode => opcode,
        });
        let comparison = || COMPARISONS.iter().find(compares).map(|own| Meaning::Comparison(own.1));
        return opcode.map(Meaning::Like).or_else(comparison);
    }
    // Which of the wide formats is `long double` is for the target to say.
    let ends: &[&str] = match mode(first) {
        "sf" => &["f"],
        "df" => &[""],
        "xf" => &["l"],
        "tf" => &["l", "f128"],
        _ => &[],
    };
    let maths =
        MATHS.iter().find(|own| name.strip_prefix(own.0).is_some_and(|end| ends.contains(&end)));
    let blocks = [("memcpy", G_MEMCPY), ("memmove", G_MEMMOVE), ("memset", G_MEMSET)];
    maths.or(blocks.iter().find(|own| own.0 == name)).map(|own| Meaning::Like(own.1))
}

/// Whether an opcode is a function that has no exact definition here, and is known only by its name.
pub fn is_only_named(opcode: Opcode) -> bool {
    matches!(opcode, G_FPOWI | G_FLDEXP) || MATHS[8..26].iter().any(|own| own.1 == opcode)
}
