//! Walks the decision graph.

use super::state::{CALL_LIMIT, fill_group, group_of};
use super::{Captured, Context, State};
use crate::Observer;
use crate::ir::{Access, Arrays, Function, Inst, Operand, opcode, tag};
use crate::table::{Case, Op, Span, Table, frame};

/// How far a test sends the walk.
#[inline(always)]
fn test(holds: bool, fail: u32) -> u32 {
    if holds {
        // Keeps the test a branch. As a conditional move it would hide from the branch predictor
        // the one thing that tells it which operation comes next.
        core::hint::black_box(());
        1
    } else {
        fail
    }
}

#[inline(always)]
fn has(set: u64, member: u8) -> bool {
    set.wrapping_shr(member.into()) & 1 != 0
}

#[inline(always)]
fn dense(table: &Table, value: i64, first: i64, len: u8, jumps: u32) -> Option<u32> {
    let index = value.wrapping_sub(first) as u64;
    (index < len.into()).then(|| table.jumps[jumps as usize + index as usize])
}

#[inline(always)]
fn sparse(table: &Table, value: i32, cases: Span) -> Option<u32> {
    let cases = &table.cases[cases.range()];
    if cases.len() <= 24 {
        return cases.iter().find(|case| case.0 == value).map(|case| case.1);
    }
    cases.binary_search_by_key(&value, |&Case(value, _)| value).ok().map(|found| cases[found].1)
}

#[inline(always)]
fn in_range(operand: Operand, low: i64, high: i64) -> bool {
    operand.number().is_some_and(|number| low <= number && number <= high)
}

/// Whether the main loop would stop at once at an operation, of those that often follow a rare one.
fn is_rare(op: &Op) -> bool {
    matches!(
        op,
        Op::Guard { .. }
            | Op::Compute { .. }
            | Op::Yield { .. }
            | Op::Accept { .. }
            | Op::Build { .. }
    )
}

/// Where the main loop stopped.
pub(crate) enum Ended {
    /// At a `Build`.
    InPlace(u32),
    /// At another operation that ends a match, or at one that it cannot run.
    At(u32),
}

/// An observer with the function that it is to be shown.
pub(crate) trait Watch {
    fn step(&mut self, _position: u32) {}
    fn call(&mut self, _frame: u8) {}
    fn gave(&mut self, _position: u32, _slots: &[Operand]) {}
    fn back(&mut self) {}
}

impl Watch for () {}

impl<O: Observer> Watch for (&mut O, &Function) {
    #[inline(always)]
    fn step(&mut self, position: u32) {
        self.0.step(position);
    }

    fn call(&mut self, frame: u8) {
        self.0.call(frame);
    }

    fn gave(&mut self, position: u32, slots: &[Operand]) {
        self.0.matched(self.1, position, slots);
    }

    fn back(&mut self) {
        self.0.back();
    }
}

impl State {
    /// Captures a root, whose operands start at `first`.
    #[inline(always)]
    pub(crate) fn start(&mut self, operands: &[Operand], root: Inst, first: u32) {
        self.mis[0].inst = root;
        self.calls.budget = CALL_LIMIT;
        fill_group(self.slots.frame(0), 0, operands, first as usize);
    }

    /// The position of the `Accept` or `Build` that ends the walk from `entry`, if one does.
    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        entry: u32,
        observer: &mut impl Observer,
    ) -> Option<u32> {
        observer.root(function, root);
        self.calls.reset();
        self.start(&function.operands, root, function.inst(root).first);
        let (Ended::At(position) | Ended::InPlace(position)) =
            self.walk_on(context, function, entry, observer);
        self.resume(context, function, root, position, observer)
    }

    /// Finishes a walk that the main loop has left at `position`.
    #[inline(always)]
    pub(crate) fn resume(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        mut position: u32,
        observer: &mut impl Observer,
    ) -> Option<u32> {
        let table = context.target.table();
        self.root = root;
        self.plans.clear();
        loop {
            match table.code[position as usize] {
                Op::Accept { .. } | Op::Build { .. } if self.calls.base == 0 => {
                    observer.matched(function, position, self.slots.frame(0));
                    return Some(position);
                }
                Op::Fail | Op::Accept { .. } | Op::Build { .. } | Op::Give { .. } => {
                    self.calls.reset();
                    return None;
                }
                Op::Yield { template, fail } => {
                    observer.matched(function, position, self.slots.frame(self.calls.base));
                    self.offer(table, template);
                    if self.calls.current()?.shortest {
                        position += fail;
                    } else {
                        position = self.calls.pop()?.next;
                        observer.back();
                    }
                }
                ref rare => position += self.run_rare(context, function, rare),
            }
            // Rare operations come in runs, and the main loop takes a while to start.
            if is_rare(&table.code[position as usize]) {
                observer.step(position);
            } else {
                let (Ended::At(next) | Ended::InPlace(next)) =
                    self.walk_on(context, function, position, observer);
                position = next;
            }
        }
    }

    #[inline(never)]
    fn walk_on(
        &mut self,
        context: &Context,
        function: &Function,
        position: u32,
        observer: &mut impl Observer,
    ) -> Ended {
        self.walk(
            context.target.table(),
            function.arrays(),
            context.features.0,
            position,
            &mut (observer, function),
        )
    }

    /// The main loop. It runs the common operations on the common kinds of operand, and calls
    /// nothing, so that what it needs stays in the processor's registers.
    #[inline(always)]
    pub(crate) fn walk(
        &mut self,
        table: &Table,
        arrays: Arrays,
        features: u64,
        start: u32,
        observer: &mut impl Watch,
    ) -> Ended {
        let (State { slots, mis, calls, .. }, Arrays { insts, regs, operands, memory_runs }) =
            (self, arrays);
        let (code, mut at) = (&table.code[..], start as usize);
        let mut frame = slots.frame(calls.base);
        loop {
            let position = at as u32;
            observer.step(position);
            macro_rules! slot {
                ($slot:expr) => {
                    frame[usize::from($slot)]
                };
            }
            macro_rules! kind {
                ($slot:expr) => {
                    regs.get(slot!($slot).reg_key()).map_or(0, |reg| reg.kind.0)
                };
            }
            macro_rules! access {
                ($mi:expr) => {{
                    let data =
                        insts.get(mis[group_of(calls.base + usize::from($mi))].inst.0 as usize);
                    data.and_then(|data| memory_runs.get(data.memory as usize))
                        .map_or(Access::NONE, |run| run.access)
                        .0
                }};
            }
            // Goes on with the def of the register in a slot, or fails.
            macro_rules! with_def {
                ($from:expr, $fail:expr, |$inst:pat_param, $data:ident| $then:expr) => {{
                    let inst = regs.get(slot!($from).reg_key()).map_or(Inst::NONE, |reg| reg.def);
                    match (inst, insts.get(inst.0 as usize)) {
                        ($inst, Some($data)) => $then,
                        (_, None) => $fail,
                    }
                }};
            }
            macro_rules! capture {
                ($inst:expr, $data:expr, $from:expr, $to:expr) => {
                    mis[group_of(calls.base + usize::from($to))] =
                        Captured { inst: $inst, via: (calls.base + usize::from($from)) as u16 };
                    fill_group(frame, $to, operands, $data.first as usize);
                };
            }
            // Binds a constant that passes a test. Looking through other instructions is for `run_rare`.
            macro_rules! constant {
                ($from:expr, $to:expr, $fail:expr, $passes:expr) => {
                    with_def!($from, $fail, |_, data| match operands.get(data.first as usize + 1) {
                        Some(&value) if data.opcode == opcode::G_CONSTANT => {
                            slot!($to) = value;
                            test($passes(value), $fail)
                        }
                        _ if data.opcode.may_be_constant() => return Ended::At(position),
                        _ => $fail,
                    })
                };
            }
            macro_rules! small {
                ($slot:expr) => {
                    match slot!($slot).number() {
                        Some(number) => number,
                        None => return Ended::At(position),
                    }
                };
            }
            let distance = match code[at] {
                Op::Kind { slot, set, fail } => test(has(set, kind!(slot)), fail),
                Op::Kinds { slots: [a, b, c], set, fail } => {
                    test(has(set, kind!(a)) && has(set, kind!(b)) && has(set, kind!(c)), fail)
                }
                Op::SwitchKind { slot, first, len, jumps, fail } => {
                    dense(table, kind!(slot).into(), first.into(), len, jumps).unwrap_or(fail)
                }
                Op::Access { mi, set, fail } => test(has(set, access!(mi)), fail),
                Op::SwitchAccess { mi, first, len, jumps, fail } => {
                    dense(table, access!(mi).into(), first.into(), len, jumps).unwrap_or(fail)
                }
                Op::SwitchSmall { slot, first, len, jumps, fail } => slot!(slot)
                    .number()
                    .and_then(|number| dense(table, number, first.into(), len, jumps))
                    .unwrap_or(fail),
                Op::SwitchNumber { slot, len, cases, fail } => {
                    let number = slot!(slot).number().and_then(|number| number.try_into().ok());
                    number
                        .and_then(|number| sparse(table, number, Span(cases, len.into())))
                        .unwrap_or(fail)
                }
                Op::Range { slot, low, high, fail } => {
                    test(in_range(slot!(slot), low.into(), high.into()), fail)
                }
                Op::WideRange { slot, range, fail } => {
                    let (low, high) = table.ranges[range as usize];
                    test((low..=high).contains(&small!(slot)), fail)
                }
                Op::Among { slot, first, set, fail } => {
                    let member = slot!(slot)
                        .number()
                        .map_or(u64::MAX, |number| (number - i64::from(first)) as u64);
                    test(member < 64 && has(set, member as u8), fail)
                }
                Op::LookUp { from, to, len, first, values } => {
                    let value = slot!(from)
                        .number()
                        .and_then(|number| dense(table, number, first.into(), len, values));
                    slot!(to) = Operand::int(value.unwrap_or(0) as i32);
                    1
                }
                Op::BitsClear { slot, mask, fail } => {
                    test(small!(slot) & i64::from(mask) == 0, fail)
                }
                Op::Shift { from, to, shift } => {
                    slot!(to) = Operand::small_imm(small!(from).wrapping_shr(shift.into()))
                        .unwrap_or_default();
                    1
                }
                Op::Def { from, to, opcode, fail } => {
                    with_def!(from, fail, |inst, data| if data.opcode == opcode {
                        capture!(inst, data, from, to);
                        1
                    } else {
                        fail
                    })
                }
                Op::SwitchDef { from, to, len, sieve, cases, fail } => {
                    with_def!(from, fail, |inst, data| {
                        let may_have_case = sieve.wrapping_shr(data.opcode.0.into()) & 1 != 0;
                        match may_have_case
                            .then(|| sparse(table, data.opcode.0.into(), Span(cases, len.into())))
                            .flatten()
                        {
                            Some(distance) => {
                                capture!(inst, data, from, to);
                                distance
                            }
                            None => fail,
                        }
                    })
                }
                Op::Constant { from, to, fail } => constant!(from, to, fail, |_| true),
                Op::ConstantIn { from, to, low, high, fail } => {
                    constant!(from, to, fail, |value| in_range(value, low.into(), high.into()))
                }
                Op::SymbolFlag { slot, flag, fail } => {
                    test(slot!(slot).tag() == tag::SYMBOL && slot!(slot).aux() == flag, fail)
                }
                Op::SameBlock { mi, fail } => {
                    let block = |slot| {
                        insts.get(mis[group_of(slot)].inst.0 as usize).map(|data| data.block)
                    };
                    test(block(calls.base + usize::from(mi)) == block(0), fail)
                }
                Op::Uses { slot, count, fail } => {
                    test(regs.get(slot!(slot).reg_key()).is_some_and(|reg| reg.uses == count), fail)
                }
                Op::Features { need, without, fail } => test(
                    table.masks[need as usize] & !features
                        | table.masks[without as usize] & features
                        == 0,
                    fail,
                ),
                Op::Call { from, frame: head, depth, shortest, entry, fail, .. } => {
                    let (subject, via, base) = (
                        slot!(from),
                        calls.base + usize::from(from),
                        calls.base + usize::from(head),
                    );
                    if calls.push((position + 1, position + fail), base, depth, shortest).is_none()
                    {
                        fail
                    } else {
                        observer.call(head);
                        mis[group_of(base)] = Captured { inst: Inst::NONE, via: via as u16 };
                        frame = slots.frame(base);
                        slot!(frame::SUBJECT) = subject;
                        at = entry as usize;
                        continue;
                    }
                }
                Op::Give { len, args } => {
                    let Some(call) = calls.pop() else { return Ended::At(position) };
                    observer.gave(position, frame);
                    observer.back();
                    (slot!(frame::PLAN), slot!(crate::table::Arg::LITERAL)) =
                        (Operand::int(0), Operand(0));
                    for (to, arg) in (0..len).zip(&table.args[Span(args, len.into()).range()]) {
                        slot!(to.wrapping_add(frame::RESULTS)) = arg.value(frame);
                    }
                    (frame, at) = (slots.frame(calls.base), call.next as usize);
                    continue;
                }
                Op::Fail => {
                    let Some(call) = calls.pop() else { return Ended::At(position) };
                    observer.back();
                    slot!(frame::PLAN) = Operand::int(call.best as i32);
                    (frame, at) = (
                        slots.frame(calls.base),
                        if call.best == 0 { call.fail as usize } else { call.next as usize },
                    );
                    continue;
                }
                Op::Through { from, to } => {
                    let operand = slot!(from);
                    if with_def!(from, false, |_, data| data.opcode.is_copy()) {
                        return Ended::At(position);
                    }
                    mis[group_of(calls.base + usize::from(to))] =
                        Captured { inst: Inst::NONE, via: (calls.base + usize::from(from)) as u16 };
                    slot!(to) = operand;
                    1
                }
                // These settle here the cases that are plain, which for most roots is all of them.
                Op::Foldable { mi, fail } => match regs.get(slot!(mi).reg_key()) {
                    Some(loaded) if loaded.uses > 1 => fail,
                    _ => return Ended::At(position),
                },
                Op::Same { first, second, fail } => {
                    match (slot!(first).as_reg(), slot!(second).as_reg()) {
                        (Some(one), Some(other)) if one != other => fail,
                        _ => return Ended::At(position),
                    }
                }
                Op::Build { .. } => return Ended::InPlace(position),
                // Named one by one, so that the jump through the table needs no check of its own.
                Op::Accept { .. }
                | Op::Yield { .. }
                | Op::FloatConstant { .. }
                | Op::Count { .. }
                | Op::MoreOperands { .. }
                | Op::Rest { .. }
                | Op::AllSame { .. }
                | Op::Physical { .. }
                | Op::Flags { .. }
                | Op::Guard { .. }
                | Op::Compute { .. }
                | Op::Predicate { .. }
                | Op::Pattern { .. } => return Ended::At(position),
            };
            at += distance as usize;
        }
    }
}
