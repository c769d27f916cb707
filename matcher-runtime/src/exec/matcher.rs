//! Walks the decision graph.

use super::constant::{behind_copies, folded_constant};
use super::state::{fill_group, group_of};
use super::{Captured, Context, State};
use crate::ir::{Access, Function, Inst, Kind, Operand, opcode, tag};
use crate::table::{Arg, Case, Op, Property, Span, Table, frame};
use crate::{Observer, Target, rarely};

/// A pattern for the operations that `rare.rs` runs. Unlike `_` it names each, so that the jump
/// through the table needs no check of its own.
macro_rules! rare_ops {
    (common $common:tt rare { $($(#[$doc:meta])* $op:ident $fields:tt => $flow:ident $words:literal;)* }) => {
        $(Op::$op { .. })|*
    };
}

#[inline(always)]
fn has(set: u64, member: u8) -> bool {
    member < 64 && set >> member & 1 != 0
}

#[inline(always)]
fn dense<T: Copy>(rows: &[T], value: i64, first: i64, len: u8, start: u32) -> Option<T> {
    let index = value.wrapping_sub(first) as u64;
    (index < len.into()).then(|| rows[start as usize + index as usize])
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
fn in_range(operand: Operand, low: i32, high: i32) -> bool {
    operand.number().is_some_and(|number| i64::from(low) <= number && number <= high.into())
}

impl State {
    /// The operation that ends the walk from `entry`, with its position, if a rule applies.
    /// The root comes with the index of its first operand.
    #[inline(always)]
    pub(crate) fn run<'t>(
        &mut self,
        target: &'t Target,
        context: &mut Context,
        function: &mut Function,
        (root, first): (Inst, u32),
        entry: u32,
        observer: &mut impl Observer,
    ) -> Option<(u32, &'t Op)> {
        let table = target.table();
        observer.root(function, root);
        self.start(function, root, first);
        let mut frame = self.slots.frame(0);
        // The operations from the current one on. A slice is quicker to step through than an index.
        let mut ahead = &table.code[entry as usize..];
        let mut op = &ahead[0];
        loop {
            macro_rules! position {
                () => {
                    (table.code.len() - ahead.len()) as u32
                };
            }
            // Each way on is written out in full. Merged, they would become a conditional move,
            // which hides from the branch predictor the one thing that tells it what comes next.
            macro_rules! jump {
                ($distance:expr) => {{
                    let distance = $distance as usize;
                    (op, ahead) = (&ahead[distance], &ahead[distance..]);
                    continue;
                }};
            }
            macro_rules! test {
                ($holds:expr, $fail:expr) => {
                    if $holds { jump!(1) } else { jump!($fail) }
                };
            }
            macro_rules! slot {
                ($slot:expr) => {
                    frame[usize::from($slot)]
                };
            }
            macro_rules! mi {
                ($slot:expr) => {
                    self.mis[group_of(self.calls.base() + usize::from($slot))]
                };
            }
            macro_rules! via {
                ($slot:expr) => {
                    (self.calls.base() + usize::from($slot)) as u16
                };
            }
            macro_rules! kind {
                ($slot:expr) => {
                    function.reg_of(slot!($slot)).map_or(0, |reg| reg.kind.0)
                };
            }
            macro_rules! access {
                ($mi:expr) => {{
                    let data = function.insts.get(mi!($mi).inst.0 as usize);
                    let run = data.and_then(|data| function.memory_runs.get(data.memory as usize));
                    run.map_or(Access::NONE, |run| run.access).0
                }};
            }
            macro_rules! def {
                ($from:expr, $fail:expr) => {
                    match function.def_of(slot!($from)) {
                        Some(def) => def,
                        None => jump!($fail),
                    }
                };
            }
            macro_rules! capture {
                ($inst:expr, $data:expr, $from:expr, $to:expr) => {
                    mi!($to) = Captured { inst: $inst, via: via!($from) };
                    fill_group(frame, $to, &function.operands, $data.first);
                };
            }
            macro_rules! switch_def {
                ($def:expr, $from:expr, $to:expr, ($sieve:expr, $cases:expr), $fail:expr) => {{
                    let (inst, data) = $def;
                    if $sieve.wrapping_shr(data.opcode.0.into()) & 1 == 0 {
                        jump!($fail)
                    }
                    let Some(distance) = sparse(table, data.opcode.0.into(), $cases) else {
                        jump!($fail)
                    };
                    capture!(inst, data, $from, $to);
                    jump!(distance)
                }};
            }
            // The register behind any copies, how it is reached, and its def.
            macro_rules! through {
                ($from:expr) => {
                    match function.def_of(slot!($from)) {
                        Some((_, data)) if data.opcode.is_copy() => {
                            rarely();
                            let (source, via) = behind_copies(function, slot!($from), via!($from));
                            (source, via, function.def_of(source))
                        }
                        def => (slot!($from), via!($from), def),
                    }
                };
            }
            macro_rules! constant {
                ($from:expr, $fail:expr) => {{
                    let (_, data) = def!($from, $fail);
                    let value = if data.opcode == opcode::G_CONSTANT {
                        function.operands.with_room().get(data.first as usize + 1).copied()
                    } else if data.opcode.may_be_constant() {
                        rarely();
                        folded_constant(target, function, slot!($from))
                    } else {
                        None
                    };
                    let Some(value) = value else { jump!($fail) };
                    value
                }};
            }
            // Goes on at a position in the code, in whichever frame is now current.
            macro_rules! resume {
                ($position:expr) => {{
                    let position = $position as usize;
                    (op, ahead) = (&table.code[position], &table.code[position..]);
                    frame = self.slots.frame(self.calls.base());
                    continue;
                }};
            }
            macro_rules! end {
                () => {{
                    observer.matched(function, position!(), frame);
                    return Some((position!(), op));
                }};
            }
            // Not `position!()`: the arms would share this value, and every step would work it out.
            observer.step(
                ((ahead.as_ptr().addr() - table.code.as_ptr().addr()) / size_of::<Op>()) as u32,
            );
            match op {
                Op::Kind { slot, set, fail } => test!(has(*set, kind!(*slot)), *fail),
                Op::Kinds { slots: [a, b, c], set, fail } => {
                    test!(
                        has(*set, kind!(*a)) && has(*set, kind!(*b)) && has(*set, kind!(*c)),
                        *fail
                    )
                }
                Op::SwitchKind { slot, first, len, jumps, fail } => {
                    jump!(
                        dense(&table.jumps, kind!(*slot).into(), (*first).into(), *len, *jumps)
                            .unwrap_or(*fail)
                    )
                }
                Op::Access { mi, set, fail } => test!(has(*set, access!(*mi)), *fail),
                Op::SwitchAccess { mi, first, len, jumps, fail } => {
                    jump!(
                        dense(&table.jumps, access!(*mi).into(), (*first).into(), *len, *jumps)
                            .unwrap_or(*fail)
                    )
                }
                Op::SwitchSmall { slot, first, len, jumps, fail } => {
                    let Some(number) = slot!(*slot).number() else { jump!(*fail) };
                    jump!(
                        dense(&table.jumps, number, (*first).into(), *len, *jumps).unwrap_or(*fail)
                    )
                }
                Op::SwitchNumber { slot, len, cases, fail } => {
                    let Some(Ok(number)) = slot!(*slot).number().map(i32::try_from) else {
                        jump!(*fail)
                    };
                    jump!(sparse(table, number, Span(*cases, (*len).into())).unwrap_or(*fail))
                }
                Op::Range { slot, low, high, fail } => {
                    test!(in_range(slot!(*slot), *low, *high), *fail)
                }
                Op::WideRange { slot, range, fail } => {
                    let (low, high) = table.ranges[*range as usize];
                    let number =
                        function.number(slot!(*slot)).and_then(|wide| wide.try_into().ok());
                    test!(number.is_some_and(|number| (low..=high).contains(&number)), *fail)
                }
                Op::Among { slot, first, set, fail } => {
                    let Some(number) = slot!(*slot).number() else { jump!(*fail) };
                    let member = (number - i64::from(*first)) as u64;
                    test!(member < 64 && has(*set, member as u8), *fail)
                }
                Op::LookUp { from, to, len, first, values } => {
                    let value = slot!(*from).number().and_then(|number| {
                        dense(&table.numbers, number, (*first).into(), *len, *values)
                    });
                    slot!(*to) = Operand::int(value.unwrap_or(0));
                    jump!(1)
                }
                Op::BitsClear { slot, mask, fail } => {
                    let number = function.number(slot!(*slot));
                    test!(number.is_some_and(|number| number as i64 & i64::from(*mask) == 0), *fail)
                }
                Op::Scaled { from, to, shift, low, high, fail } => {
                    let value = slot!(*from);
                    let Some(number) = value.number().filter(|_| in_range(value, *low, *high))
                    else {
                        jump!(*fail)
                    };
                    slot!(*to) = Operand::int((number as i32).wrapping_shr((*shift).into()));
                    test!(number.trailing_zeros() >= (*shift).into(), *fail)
                }
                Op::SymbolFacts { slot, need, without, fail } => {
                    let facts = function.symbol_of(slot!(*slot)).map_or(0, Property::true_of);
                    test!(need & !facts | without & facts == 0, *fail)
                }
                Op::Shift { from, to, shift } => {
                    let number = function.number(slot!(*from)).unwrap_or(0) as i64;
                    slot!(*to) = function.imm(number.wrapping_shr((*shift).into()).into());
                    jump!(1)
                }
                Op::Def { from, to, opcode, fail } => {
                    let (inst, data) = def!(*from, *fail);
                    if data.opcode != *opcode {
                        jump!(*fail)
                    }
                    capture!(inst, data, *from, *to);
                    jump!(1)
                }
                Op::SwitchDef { from, to, len, sieve, cases, fail } => {
                    switch_def!(
                        def!(*from, *fail),
                        *from,
                        *to,
                        (*sieve, Span(*cases, (*len).into())),
                        *fail
                    )
                }
                Op::SwitchDefThrough { from, to, len, sieve, cases, fail } => {
                    let (source, via, def) = through!(*from);
                    let between = to.wrapping_sub(frame::GROUP);
                    (slot!(between), mi!(between)) = (source, Captured { inst: Inst::NONE, via });
                    let Some(def) = def else { jump!(*fail) };
                    switch_def!(def, between, *to, (*sieve, Span(*cases, (*len).into())), *fail)
                }
                Op::Through { from, to } => {
                    let (source, via, _) = through!(*from);
                    (slot!(*to), mi!(*to)) = (source, Captured { inst: Inst::NONE, via });
                    jump!(1)
                }
                Op::Constant { from, to, fail } => {
                    slot!(*to) = constant!(*from, *fail);
                    jump!(1)
                }
                Op::ConstantIn { from, to, low, high, fail } => {
                    let value = constant!(*from, *fail);
                    slot!(*to) = value;
                    test!(in_range(value, *low, *high), *fail)
                }
                Op::SymbolFlag { slot, flag, fail } => {
                    test!(slot!(*slot).has_tag(tag::SYMBOL) && slot!(*slot).aux() == *flag, *fail)
                }
                Op::Uses { slot, count, fail } => {
                    test!(
                        function.reg_of(slot!(*slot)).is_some_and(|reg| reg.uses == *count),
                        *fail
                    )
                }
                Op::Feature { feature, on, fail } => {
                    test!(context.features.has(*feature) == *on, *fail)
                }
                Op::WideKind { slot, set, fail } => {
                    test!(table.kind_sets[*set as usize].has(Kind(kind!(*slot))), *fail)
                }
                Op::Same { first, second, fail } => {
                    test!(function.same_operand(slot!(*first), slot!(*second)), *fail)
                }
                Op::Call { from, frame: head, depth, shortest, entry, fail, .. } => {
                    let (subject, via) = (slot!(*from), via!(*from));
                    let returns = (position!() + 1, position!() + *fail);
                    if self.calls.push(returns, *head, *depth, *shortest).is_none() {
                        jump!(*fail)
                    }
                    observer.call(*head);
                    mi!(0u8) = Captured { inst: Inst::NONE, via };
                    self.slots.frame(self.calls.base())[usize::from(frame::SUBJECT)] = subject;
                    resume!(*entry)
                }
                Op::Give { len, args } => {
                    let next = self.calls.pop()?.next;
                    observer.matched(function, position!(), frame);
                    observer.back();
                    (slot!(frame::PLAN), slot!(Arg::EMPTY)) = (Operand::int(0), Operand(0));
                    let args = &table.args[Span(*args, (*len).into()).range()];
                    for (to, arg) in (frame::RESULTS.into()..frame.len()).zip(args) {
                        frame[to] = arg.value(frame);
                    }
                    resume!(next)
                }
                Op::Yield { template, fail } => {
                    observer.matched(function, position!(), frame);
                    rarely();
                    self.offer(table, *template);
                    if self.calls.current()?.shortest {
                        resume!(position!() + *fail)
                    }
                    observer.back();
                    resume!(self.calls.pop()?.next)
                }
                Op::Fail => {
                    let call = *self.calls.pop()?;
                    observer.back();
                    slot!(frame::PLAN) = Operand::int(call.best as i32);
                    resume!(if call.best == 0 { call.fail } else { call.next })
                }
                Op::Build { .. } => end!(),
                Op::Accept { .. } => end!(),
                Op::Decline { .. } => end!(),
                crate::table_ops!(rare_ops) => {
                    rarely();
                    let distance = self.run_rare(context, function, op);
                    frame = self.slots.frame(self.calls.base());
                    jump!(distance)
                }
            }
        }
    }
}
