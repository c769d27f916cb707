//! Rules out the kinds that no rule takes, from the table alone.

use crate::Target;
use crate::ir::{Kind, Opcode};
use crate::table::{Action, Field, Flow, Op, Span, frame};
use alloc::{collections::BTreeSet, vec};

/// Whether some path to a selection rule lets this operand of the root have this kind. Every test
/// of anything else is taken to go either way, so only `false` is certain.
///
/// The root's first operands are in the first slots, and no step writes those again.
/// A fragment has a frame of its own, so a call counts as one more test.
pub fn may_select(target: &Target, opcode: Opcode, operand: usize, kind: Kind) -> bool {
    let (table, dispatch) = (target.table(), target.dispatch(opcode));
    let own = u8::try_from(operand).unwrap_or(frame::GROUP);
    if own >= frame::GROUP || dispatch.action != Action::Match {
        return true;
    }
    let lacks = |set: u64| set.unbounded_shr(kind.0.into()) & 1 == 0;
    let (mut pending, mut seen) = (vec![dispatch.select], BTreeSet::new());
    while let Some(at) = pending.pop() {
        if !seen.insert(at) {
            continue;
        }
        let mut follow = |distance: u32| pending.push(at + distance);
        match table.code[at as usize] {
            Op::Fail | Op::Decline { .. } => {}
            Op::Kind { slot, set, fail } if slot == own && lacks(set) => follow(fail),
            Op::Kinds { slots, set, fail } if slots.contains(&own) && lacks(set) => follow(fail),
            Op::WideKind { slot, set, fail }
                if slot == own && !table.kind_sets[set as usize].has(kind) =>
            {
                follow(fail);
            }
            Op::SwitchKind { slot, first, len, jumps, fail } if slot == own => {
                let index = kind.0.checked_sub(first).filter(|&index| index < len);
                follow(index.map_or(fail, |at| table.jumps[jumps as usize + usize::from(at)]));
            }
            op if op.flow() == Flow::End => return true,
            op => {
                if op.flow() == Flow::Next {
                    follow(1);
                }
                op.fields(|field| match field {
                    Field::Fail(distance) => follow(distance),
                    Field::Jumps(start, len, ..) => {
                        let jumps = &table.jumps[Span(start, len.into()).range()];
                        jumps.iter().for_each(|&distance| follow(distance));
                    }
                    Field::Cases(start, len, _) => {
                        let cases = &table.cases[Span(start, len.into()).range()];
                        cases.iter().for_each(|case| follow(case.1));
                    }
                    _ => {}
                });
            }
        }
    }
    false
}
