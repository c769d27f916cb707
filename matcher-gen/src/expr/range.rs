//! Interval analysis: bounds on each step as a signed number of its own width.

use super::graph::Definition;
use matcher_runtime::expr::Operator::{self, *};
use matcher_runtime::expr::{mask, signed};

type Range = (i128, i128);

pub fn signed_range(
    steps: &[(u32, Definition)],
    mut input: impl FnMut(u32) -> Option<(i64, i64)>,
) -> Range {
    let mut ranges: Vec<Range> = Vec::with_capacity(steps.len());
    for &(width, definition) in steps {
        let range = match definition {
            Definition::Input(id) => input(id).map(|(low, high)| (low.into(), high.into())),
            Definition::Constant(value) => Some((signed(value, width), signed(value, width))),
            Definition::Extract(source, low) => {
                let source = ranges[source.index()];
                Some((source.0 >> low, source.1 >> low))
            }
            Definition::Apply(operator, operands) => {
                let source = steps[operands[0].index()].0;
                bound(operator, width, source, operands.map(|id| ranges[id.index()]))
            }
        };
        let full = (i128::MIN >> (128 - width), i128::MAX >> (128 - width));
        ranges.push(range.filter(|range| full.0 <= range.0 && range.1 <= full.1).unwrap_or(full));
    }
    ranges[ranges.len() - 1]
}

/// Bounds on the result before it wraps.
fn bound(operator: Operator, width: u32, source: u32, [a, b, c]: [Range; 3]) -> Option<Range> {
    let amounts = (b.0 >= 0 && b.1 < width.min(127).into()).then_some((b.0 as u32, b.1 as u32));
    match operator {
        Not => Some((!a.1, !a.0)),
        Neg => corners((0, 0), a, i128::checked_sub),
        Clz if a.0 > 0 => Some((0, width as i128 - 1)),
        Ctz if a.0 > 0 => Some((0, a.1.ilog2().into())),
        Clz | Ctz | Popcount => Some((0, width.into())),
        Sext => Some(a),
        Zext => unsigned(a, source),
        Add => corners(a, b, i128::checked_add),
        Sub => corners(a, b, i128::checked_sub),
        Mul => corners(a, b, i128::checked_mul),
        Sdiv if b.0 > 0 => corners(a, b, i128::checked_div),
        Udiv if b.0 > 0 => corners(unsigned(a, width)?, b, i128::checked_div),
        Urem if b.0 > 0 => Some((0, b.1 - 1)),
        Srem if b.0 > 0 => Some((a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1))),
        And if a.0 >= 0 && b.0 >= 0 => Some((0, a.1.min(b.1))),
        And if a.0 >= 0 => Some((0, a.1)),
        And if b.0 >= 0 => Some((0, b.1)),
        And | Or | Xor => {
            let magnitude = a.1.max(b.1).max(!a.0).max(!b.0);
            let ones = i128::MAX >> (magnitude.leading_zeros() - 1);
            Some((if a.0 >= 0 && b.0 >= 0 { 0 } else { !ones }, ones))
        }
        Shl => corners(a, (1 << amounts?.0, 1 << amounts?.1), i128::checked_mul),
        Ashr | Lshr => {
            let a = if operator == Lshr { unsigned(a, width)? } else { a };
            let (least, most) = amounts.unwrap_or((0, 127));
            corners(a, (least.into(), most.into()), |value, amount| Some(value >> amount))
        }
        Concat => {
            let scale = 2i128.checked_pow(width - source)?;
            let high = corners(a, (scale, scale), i128::checked_mul)?;
            corners(high, unsigned(b, width - source)?, i128::checked_add)
        }
        Select => Some((b.0.min(c.0), b.1.max(c.1))),
        _ => None,
    }
}

fn unsigned(range: Range, width: u32) -> Option<Range> {
    if range.0 >= 0 { Some(range) } else { Some((0, mask(width).try_into().ok()?)) }
}

/// Bounds on an operation that is monotonic in each operand.
fn corners(a: Range, b: Range, operation: impl Fn(i128, i128) -> Option<i128>) -> Option<Range> {
    let values =
        [operation(a.0, b.0)?, operation(a.0, b.1)?, operation(a.1, b.0)?, operation(a.1, b.1)?];
    values.into_iter().min().zip(values.into_iter().max())
}
