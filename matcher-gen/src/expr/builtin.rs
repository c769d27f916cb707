//! The operators and built-in functions on integers.

use matcher_runtime::expr::Operator::{self, *};

#[derive(Clone, Copy)]
pub enum Builtin {
    Unary(Operator),
    Binary(Operator),
    Compare { operator: Operator, swapped: bool, negated: bool },
    Resize(Operator),
    Bits,
    Bit,
    Concatenate,
    Width,
}

const fn compare(operator: Operator, swapped: bool, negated: bool) -> Builtin {
    Builtin::Compare { operator, swapped, negated }
}

pub const BUILTINS: &[(&str, Builtin)] = &[
    ("+", Builtin::Binary(Add)),
    ("-", Builtin::Binary(Sub)),
    ("*", Builtin::Binary(Mul)),
    ("/", Builtin::Binary(Sdiv)),
    ("%", Builtin::Binary(Srem)),
    ("&", Builtin::Binary(And)),
    ("|", Builtin::Binary(Or)),
    ("^", Builtin::Binary(Xor)),
    ("<<", Builtin::Binary(Shl)),
    (">>", Builtin::Binary(Ashr)),
    ("!", Builtin::Unary(Not)),
    ("==", compare(Equal, false, false)),
    ("!=", compare(Equal, false, true)),
    ("<", compare(Slt, false, false)),
    (">", compare(Slt, true, false)),
    ("<=", compare(Slt, true, true)),
    (">=", compare(Slt, false, true)),
    ("ult", compare(Ult, false, false)),
    ("ugt", compare(Ult, true, false)),
    ("ule", compare(Ult, true, true)),
    ("uge", compare(Ult, false, true)),
    ("lshr", Builtin::Binary(Lshr)),
    ("udiv", Builtin::Binary(Udiv)),
    ("urem", Builtin::Binary(Urem)),
    ("rotl", Builtin::Binary(Rotl)),
    ("rotr", Builtin::Binary(Rotr)),
    ("clz", Builtin::Unary(Clz)),
    ("ctz", Builtin::Unary(Ctz)),
    ("popcount", Builtin::Unary(Popcount)),
    ("bswap", Builtin::Unary(Bswap)),
    ("bitreverse", Builtin::Unary(Bitreverse)),
    ("trunc", Builtin::Resize(Extract)),
    ("sext", Builtin::Resize(Sext)),
    ("zext", Builtin::Resize(Zext)),
    ("bits", Builtin::Bits),
    ("bit", Builtin::Bit),
    ("concat", Builtin::Concatenate),
    ("width", Builtin::Width),
];

/// Every function that needs no declaration, other than the prelude's.
pub fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS
        .iter()
        .map(|builtin| builtin.0)
        .chain(["&&", "||", "find", "any", "lanes"])
        .chain(super::primitive::names())
}
