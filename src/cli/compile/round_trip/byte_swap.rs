//! Splits wide byte swaps and bit reversals into 32-bit ones.
//!
//! LLVM 22's legalizer sign-extends the mask of the fourth byte when it lowers a swap of 64 bits.
//! It lowers a bit reversal through a swap, and anything wider through 64-bit halves.

use super::{Refusal, call::Call, words::words};

const PIECE: u32 = 32;

/// Replaces every call that is wider than a piece, each within its own line.
pub fn expand(ir: &str) -> Result<String, Refusal> {
    let mut result = String::with_capacity(ir.len());
    let mut copied = 0;
    for (at, word) in words(ir) {
        let Some(intrinsic) = Intrinsic::parse(word).filter(|found| found.bits > PIECE) else {
            continue;
        };
        let start = ir[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let end = ir[at..].find('\n').map_or(ir.len(), |newline| at + newline);
        let (before, after) = (&ir[start..at], &ir[at + word.len()..end]);
        if words(before).any(|(_, word)| word == "declare") {
            continue;
        }
        let call = Call::parse(before, after).filter(|_| start >= copied);
        let expanded = call.and_then(|call| intrinsic.expand(&call, at)).ok_or_else(|| Refusal {
            line: ir[..at].matches('\n').count() + 1,
            message: format!(
                "LLVM miscompiles `{word}` here; to have it expanded, write the call on a line of \
                 its own, as `%result = call ...`"
            ),
        })?;
        result += &ir[copied..start];
        result += &expanded;
        copied = end;
    }
    Ok(result + &ir[copied..])
}

struct Intrinsic<'a> {
    operation: &'a str,
    lanes: Option<u32>,
    bits: u32,
}

impl<'a> Intrinsic<'a> {
    /// Reads a name such as `@llvm.bswap.i64` or `@llvm.bitreverse.v2i64`.
    fn parse(word: &'a str) -> Option<Self> {
        let (operation, suffix) = word.strip_prefix("@llvm.")?.split_once('.')?;
        let (lanes, bits) = suffix.split_once('i')?;
        let lanes = match lanes {
            "" => None,
            vector => Some(vector.strip_prefix('v')?.parse().ok()?),
        };
        // No integer type is wider than 2^23 bits; llc says so.
        let bits = bits.parse().ok().filter(|&bits| bits <= 1 << 23)?;
        matches!(operation, "bswap" | "bitreverse").then_some(Self { operation, lanes, bits })
    }

    fn type_of(&self, bits: u32) -> String {
        self.lanes.map_or(format!("i{bits}"), |lanes| format!("<{lanes} x i{bits}>"))
    }

    fn constant(&self, value: u32) -> String {
        self.lanes.map_or(value.to_string(), |_| format!("splat (i{} {value})", self.bits))
    }

    /// Reverses each piece and moves it to the other end. `id` keeps the new names apart.
    fn expand(&self, call: &Call, id: usize) -> Option<String> {
        let (result, operand) = (call.result?, call.arguments.first()?.value);
        let (wide, narrow) = (self.type_of(self.bits), self.type_of(PIECE));
        let lanes = self.lanes.map_or(String::new(), |lanes| format!("v{lanes}"));
        let callee = format!("@llvm.{}.{lanes}i{PIECE}", self.operation);
        let mut text = String::new();
        let mut emit = |instruction: String| {
            let name = format!("%swap.{id}.{}", text.len());
            text += &format!("  {name} = {instruction}{}", call.location);
            name
        };
        let mut joined = self.constant(0);
        for low in (0..self.bits).step_by(PIECE as usize) {
            let lowered = emit(format!("lshr {wide} {operand}, {}", self.constant(low)));
            let piece = emit(format!("trunc {wide} {lowered} to {narrow}"));
            let reversed = emit(format!("call {narrow} {callee}({narrow} {piece})"));
            let widened = emit(format!("zext {narrow} {reversed} to {wide}"));
            let shift = if low + PIECE <= self.bits { "shl" } else { "lshr" };
            let distance = self.constant(self.bits.abs_diff(low + PIECE));
            let placed = emit(format!("{shift} {wide} {widened}, {distance}"));
            joined = emit(format!("or {wide} {placed}, {joined}"));
        }
        Some(format!("{text}  {result} = bitcast {wide} {joined} to {wide}{}", call.location))
    }
}
