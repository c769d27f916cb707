//! Integer expressions as flat arrays, and the one definition of their operations.
//!
//! Values are bit-vectors of 1 to 128 bits, held with the bits above their width clear. Every
//! operation is total and means what it does in SMT-LIB, so that guards, the evaluator and the
//! solver agree.

use alloc::vec::Vec;

/// What a [`Node`] computes. `a`, `b` and `c` stand for its three operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    /// The caller's input number `a`.
    Input,
    /// The constant at index `a + (b << 16)`.
    Constant,
    /// Goes on at node `b` if `a` is zero. The skipped nodes hold arbitrary values.
    SkipIfClear,
    /// Goes on at node `b` unless `a` is zero.
    SkipIfSet,
    /// Bitwise complement.
    Not,
    /// Wrapping negation.
    Neg,
    /// Leading zeros; the width for zero.
    Clz,
    /// Trailing zeros; the width for zero.
    Ctz,
    /// Number of set bits.
    Popcount,
    /// Bytes in reverse order.
    Bswap,
    /// Bits in reverse order.
    Bitreverse,
    /// Zero extension.
    Zext,
    /// Sign extension.
    Sext,
    /// The bits of `a` from position `b` up. `b` is a number, not a node.
    Extract,
    /// Wrapping sum.
    Add,
    /// Wrapping difference.
    Sub,
    /// Wrapping product.
    Mul,
    /// Unsigned quotient; all ones for a zero divisor.
    Udiv,
    /// Unsigned remainder; the dividend for a zero divisor.
    Urem,
    /// Signed quotient; for a zero divisor, 1 if the dividend is negative and otherwise -1.
    Sdiv,
    /// Signed remainder; the dividend for a zero divisor.
    Srem,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Left shift; zero from the width on.
    Shl,
    /// Logical right shift; zero from the width on.
    Lshr,
    /// Arithmetic right shift; the sign from the width on.
    Ashr,
    /// Left rotation, modulo the width.
    Rotl,
    /// Right rotation, modulo the width.
    Rotr,
    /// Equality, as one bit.
    Equal,
    /// Unsigned less-than, as one bit.
    Ult,
    /// Signed less-than, as one bit.
    Slt,
    /// `a` above `b`.
    Concat,
    /// `b` if `a` is set, else `c`.
    Select,
}

impl Operator {
    /// How many of a node's leading operands refer to other nodes.
    pub const fn arity(self) -> usize {
        use Operator::*;
        match self {
            Input | Constant => 0,
            SkipIfClear | SkipIfSet | Not | Neg | Clz | Ctz | Popcount | Bswap | Bitreverse
            | Zext | Sext | Extract => 1,
            Select => 3,
            _ => 2,
        }
    }
}

/// One step of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The operation.
    pub operator: Operator,
    /// The result's width in bits.
    pub width: u8,
    /// Indices of earlier nodes, then any numbers that the operator takes.
    pub operands: [u16; 3],
}

impl Node {
    fn constant_index(self) -> usize {
        usize::from(self.operands[0]) | usize::from(self.operands[1]) << 16
    }
}

/// The low `width` bits set, for a width of 1 to 128.
#[inline]
pub const fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// A value of `width` bits read as a signed number.
#[inline]
pub const fn signed(value: u128, width: u32) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

/// Defines the operations and the evaluator on one size of word.
macro_rules! define_operations {
    ($name:ident, $eval:ident, $unsigned:ty, $signed:ty) => {
        #[inline(always)]
        fn $eval(
            nodes: &[Node],
            constants: &[u128],
            scratch: &mut Vec<$unsigned>,
            mut input: impl FnMut(u16) -> u128,
        ) -> u128 {
            if scratch.len() < nodes.len() {
                scratch.resize(nodes.len(), 0);
            }
            let values = &mut scratch[..nodes.len()];
            let (mut at, mut result) = (0, 0);
            while let Some(node) = nodes.get(at) {
                let [a, b, c] = node.operands.map(usize::from);
                let width = u32::from(node.width);
                let cut = |value: u128| {
                    value as $unsigned & <$unsigned>::MAX >> (<$unsigned>::BITS - width)
                };
                // Each common operator has a copy of this, from which all that it does not need falls away.
                macro_rules! compute {
                    ($operator:expr) => {{
                        let value = |at: usize| values.get(at).copied().unwrap_or(0);
                        let is_number = $operator == Operator::Extract;
                        let second = if is_number { b as $unsigned } else { value(b) };
                        let source = nodes.get(a).map_or(1, |own| own.width.into());
                        $name($operator, width, source, [value(a), second, value(c)])
                    }};
                }
                result = match node.operator {
                    Operator::Input => cut(input(node.operands[0])),
                    Operator::Constant => cut(constants[node.constant_index()]),
                    Operator::SkipIfClear | Operator::SkipIfSet => {
                        let skips = (values[a] != 0) == (node.operator == Operator::SkipIfSet);
                        at = if skips { b } else { at + 1 };
                        continue;
                    }
                    Operator::And => compute!(Operator::And),
                    Operator::Or => compute!(Operator::Or),
                    Operator::Not => compute!(Operator::Not),
                    Operator::Add => compute!(Operator::Add),
                    Operator::Sub => compute!(Operator::Sub),
                    Operator::Equal => compute!(Operator::Equal),
                    Operator::Ult => compute!(Operator::Ult),
                    Operator::Slt => compute!(Operator::Slt),
                    Operator::Zext => compute!(Operator::Zext),
                    Operator::Sext => compute!(Operator::Sext),
                    Operator::Extract => compute!(Operator::Extract),
                    Operator::Select => compute!(Operator::Select),
                    operator => {
                        #[inline(never)]
                        fn rare(own: Operator, bits: [u32; 2], of: [$unsigned; 3]) -> $unsigned {
                            $name(own, bits[0], bits[1], of)
                        }
                        let of = [values[a], values[b], values[c]];
                        rare(operator, [width, nodes[a].width.into()], of)
                    }
                };
                values[at] = result;
                at += 1;
            }
            result as u128
        }

        #[inline(always)]
        fn $name(
            operator: Operator,
            width: u32,
            source: u32,
            [a, b, c]: [$unsigned; 3],
        ) -> $unsigned {
            use Operator::*;
            let spare = <$unsigned>::BITS - source;
            let signed = |value: $unsigned| (value << spare) as $signed >> spare;
            let in_range = b < width as $unsigned;
            let rotate = |by: u32| if by % width == 0 { a } else { a << by | a >> (width - by) };
            let result = match operator {
                Input | Constant | SkipIfClear | SkipIfSet | Zext => a,
                Not => !a,
                Neg => a.wrapping_neg(),
                Clz => (a << spare).leading_zeros().min(source).into(),
                Ctz => a.trailing_zeros().min(source).into(),
                Popcount => a.count_ones().into(),
                Bswap => a.swap_bytes() >> spare,
                Bitreverse => a.reverse_bits() >> spare,
                Sext => signed(a) as $unsigned,
                Extract => a >> b,
                Add => a.wrapping_add(b),
                Sub => a.wrapping_sub(b),
                Mul => a.wrapping_mul(b),
                Udiv => a.checked_div(b).unwrap_or(!0),
                Urem => a.checked_rem(b).unwrap_or(a),
                Sdiv if signed(b) != 0 => signed(a).wrapping_div(signed(b)) as $unsigned,
                Sdiv if signed(a) < 0 => 1,
                Sdiv => !0,
                Srem if signed(b) != 0 => signed(a).wrapping_rem(signed(b)) as $unsigned,
                Srem => a,
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                Shl if in_range => a << b,
                Lshr if in_range => a >> b,
                Shl | Lshr => 0,
                Ashr => (signed(a) >> if in_range { b as u32 } else { width - 1 }) as $unsigned,
                Rotl => rotate((b % width as $unsigned) as u32),
                Rotr => rotate(width - (b % width as $unsigned) as u32),
                Equal => (a == b).into(),
                Ult => (a < b).into(),
                Slt => (signed(a) < signed(b)).into(),
                Concat => a << (width - source) | b,
                Select if a != 0 => b,
                Select => c,
            };
            result & <$unsigned>::MAX >> (<$unsigned>::BITS - width)
        }
    };
}

define_operations!(apply_narrow, eval_narrow, u64, i64);
define_operations!(apply_wide, eval_wide, u128, i128);

/// Computes one operation with a result of `width` bits, whose first operand has `source` bits.
///
/// The widths must be ones that [`validate`] accepts. `Extract` takes its position as the second
/// value.
#[inline]
pub fn apply(operator: Operator, width: u32, source: u32, values: [u128; 3]) -> u128 {
    if width.max(source) <= 64 {
        apply_narrow(operator, width, source, values.map(|value| value as u64)).into()
    } else {
        apply_wide(operator, width, source, values)
    }
}

/// Evaluates `nodes`, which [`validate`] has accepted, and gives the last one's value. Each node's
/// is left in `values`.
pub fn eval(
    nodes: &[Node],
    constants: &[u128],
    values: &mut Vec<u128>,
    input: impl FnMut(u16) -> u128,
) -> u128 {
    eval_wide(nodes, constants, values, input)
}

/// Evaluates in the narrowest words that will do, and keeps its room from one expression to the next.
#[derive(Clone, Default)]
pub(crate) struct Evaluator {
    narrow: Vec<u64>,
    wide: Vec<u128>,
}

impl Evaluator {
    /// As [`eval`].
    #[inline(never)]
    pub fn eval(
        &mut self,
        nodes: &[Node],
        constants: &[u128],
        input: impl FnMut(u16) -> u128,
    ) -> u128 {
        if nodes.iter().all(|node| node.width <= 64) {
            eval_narrow(nodes, constants, &mut self.narrow, input)
        } else {
            eval(nodes, constants, &mut self.wide, input)
        }
    }
}

/// Checks that `nodes` are well formed, after which [`eval`] ends without a panic.
pub fn validate(nodes: &[Node], constants: &[u128]) -> Result<(), &'static str> {
    use Operator::*;
    if nodes.is_empty() {
        return Err("an expression is empty");
    }
    for (at, node) in nodes.iter().enumerate() {
        let (operator, width) = (node.operator, usize::from(node.width));
        if !(1..=128).contains(&width) {
            return Err("an expression's width is not 1 to 128 bits");
        }
        let operands = node.operands.map(usize::from);
        let mut widths = [0; 3];
        for (slot, &operand) in widths.iter_mut().zip(&operands).take(operator.arity()) {
            let earlier = nodes[..at].get(operand).ok_or("an expression refers to a later node")?;
            *slot = usize::from(earlier.width);
        }
        let numbers = match operator {
            Input | Extract | SkipIfClear | SkipIfSet => 1,
            Constant => 2,
            _ => 0,
        };
        let [a, b, c] = widths;
        let well_formed = match operator {
            Input => true,
            Constant => node.constant_index() < constants.len(),
            SkipIfClear | SkipIfSet => (at + 1..nodes.len()).contains(&operands[1]),
            Not | Neg | Clz | Ctz | Popcount | Bitreverse => a == width,
            Bswap => a == width && width % 8 == 0,
            Zext | Sext => a <= width,
            Extract => operands[1] + width <= a,
            Equal | Ult | Slt => a == b && width == 1,
            Concat => a + b == width,
            Select => a == 1 && b == width && c == width,
            _ => a == width && b == width,
        };
        if !well_formed || operands[operator.arity() + numbers..].iter().any(|&unused| unused != 0)
        {
            return Err("an expression's operands do not suit its operator");
        }
    }
    Ok(())
}
