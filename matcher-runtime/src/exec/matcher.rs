//! Walks the decision graph.

use super::constant::{chain_of_copies, float_constant, int_operand, through_copies};
use super::state::{CALL_LIMIT, Call};
use super::{Captured, Context, State};
use crate::Observer;
use crate::ir::{Access, Function, Inst, InstData, Opcode, Operand, tag};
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
fn dense(table: &Table, value: i64, (first, len, jumps): (u8, u8, u32), fail: u32) -> u32 {
    let index = value.wrapping_sub(first.into()) as u64;
    if index < len.into() { table.jumps[jumps as usize + index as usize] } else { fail }
}

#[inline(always)]
fn sparse(table: &Table, value: i64, cases: Span) -> Option<u32> {
    let cases = &table.cases[cases.range()];
    let value = i32::try_from(value).ok()?;
    if cases.len() <= 8 {
        return cases.iter().find(|case| case.0 == value).map(|case| case.1);
    }
    cases.binary_search_by_key(&value, |&Case(value, _)| value).ok().map(|found| cases[found].1)
}

#[inline(always)]
fn in_range(function: &Function, operand: Operand, (low, high): (i64, i64)) -> bool {
    match operand.number() {
        Some(number) => (low <= number) & (number <= high),
        None => function.number(operand).is_some_and(|n| (low.into()..=high.into()).contains(&n)),
    }
}

#[inline(always)]
fn kind(function: &Function, operand: Operand) -> u8 {
    function.reg_of(operand).map_or(0, |reg| reg.kind.0)
}

impl State {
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
        let target = context.target;
        let table = target.table();
        let code = &*table.code;
        observer.root(function, root);
        self.capture(
            function,
            0,
            function.inst(root).first as usize,
            Captured { inst: root, via: 0 },
        );
        self.plans.clear();
        let mut position = entry;
        let mut base = 0;
        let mut running = 0;
        let mut depth = frame::MAX_DEPTH;
        let mut calls = 0;
        loop {
            observer.step(position);
            let at = move |slot: u8| base + slot as usize;
            let in_set =
                |set: u16, bit: u8| table.masks[set as usize].wrapping_shr(bit.into()) & 1 != 0;
            position += match code[position as usize] {
                Op::Accept { .. } | Op::Build { .. } if running == 0 => {
                    observer.matched(function, position, self.slots.frame(0));
                    return Some(position);
                }
                Op::Kinds { slots, set, fail } => {
                    let holds = |slot| in_set(set, kind(function, self.slots.get(at(slot))));
                    test(holds(slots[0]) & holds(slots[1]) & holds(slots[2]), fail)
                }
                Op::SwitchKind { slot, first, len, jumps, fail } => dense(
                    table,
                    kind(function, self.slots.get(at(slot))).into(),
                    (first, len, jumps),
                    fail,
                ),
                Op::Access { mi, set, fail } => {
                    test(in_set(set, self.access(function, at(mi)).0), fail)
                }
                Op::SwitchAccess { mi, first, len, jumps, fail } => {
                    dense(table, self.access(function, at(mi)).0.into(), (first, len, jumps), fail)
                }
                Op::SwitchSmall { slot, first, len, jumps, fail } => dense(
                    table,
                    self.slots.get(at(slot)).number().unwrap_or(-1),
                    (first, len, jumps),
                    fail,
                ),
                Op::SwitchNumber { slot, len, cases, fail } => {
                    let number = self.slots.get(at(slot)).number();
                    number
                        .and_then(|number| sparse(table, number, Span(cases, len.into())))
                        .unwrap_or(fail)
                }
                Op::Range { slot, range, fail } => test(
                    in_range(function, self.slots.get(at(slot)), table.ranges[range as usize]),
                    fail,
                ),
                Op::Def { from, to, opcode, fail } => {
                    let jump = |found| (found == opcode).then_some(1);
                    self.capture_def(function, at(from), at(to), jump).unwrap_or(fail)
                }
                Op::SwitchDef { from, to, len, cases, fail } => {
                    let jump =
                        |found: Opcode| sparse(table, found.0.into(), Span(cases, len.into()));
                    self.capture_def(function, at(from), at(to), jump).unwrap_or(fail)
                }
                Op::Constant { from, to, fail } => {
                    let constant = int_operand(target, function, self.slots.get(at(from)));
                    self.bind(at(to), constant, fail)
                }
                Op::ConstantIn { from, to, range, fail } => {
                    let constant = int_operand(target, function, self.slots.get(at(from)));
                    let range = table.ranges[range as usize];
                    self.bind(
                        at(to),
                        constant.filter(|&value| in_range(function, value, range)),
                        fail,
                    )
                }
                Op::Features { need, without, fail } => {
                    let (on, masks) = (context.features.0, &table.masks);
                    test(masks[need as usize] & !on | masks[without as usize] & on == 0, fail)
                }
                Op::Kind { slot, set, fail } => {
                    test(in_set(set, kind(function, self.slots.get(at(slot)))), fail)
                }
                Op::BitsClear { slot, mask, fail } => test(
                    function
                        .number(self.slots.get(at(slot)))
                        .is_some_and(|number| number as i64 & i64::from(mask) == 0),
                    fail,
                ),
                Op::Shift { from, to, shift } => {
                    let number = function.number(self.slots.get(at(from))).unwrap_or(0) as i64;
                    self.bind(
                        at(to),
                        Some(function.imm(number.wrapping_shr(shift.into()).into())),
                        0,
                    )
                }
                Op::Call { fail, .. } if depth == 0 || calls == CALL_LIMIT => fail,
                Op::Call { from, frame, sub, fail } => {
                    observer.call(frame);
                    let sub = &table.subs[sub as usize];
                    self.calls[running & frame::MAX_DEPTH as usize] = Call {
                        next: position + 1,
                        fail: position + fail,
                        caller_base: base as u16,
                        caller_depth: depth,
                        shortest: sub.shortest,
                        best: 0,
                    };
                    self.slots.set(at(frame), self.slots.get(at(from)));
                    self.set_mi(at(frame), Captured { inst: Inst::NONE, via: at(from) as u16 });
                    (base, running, calls) = (at(frame), running + 1, calls + 1);
                    depth = depth.min(sub.depth) - 1;
                    position = sub.entry;
                    continue;
                }
                Op::Yield { template, fail } if running != 0 => {
                    observer.matched(function, position, self.slots.frame(base));
                    let call = self.calls[(running - 1) & frame::MAX_DEPTH as usize];
                    if call.shortest {
                        self.keep_if_shorter(table, template, base, running - 1);
                        fail
                    } else {
                        self.hand_back(table, template, base);
                        observer.back();
                        (position, running) = (call.next, running - 1);
                        (base, depth) = (call.caller_base.into(), call.caller_depth);
                        continue;
                    }
                }
                Op::Fail | Op::Accept { .. } | Op::Build { .. } | Op::Yield { .. } => {
                    running = running.checked_sub(1)?;
                    observer.back();
                    let call = self.calls[running & frame::MAX_DEPTH as usize];
                    self.slots.set(at(frame::PLAN), Operand::int(call.best as i32));
                    position = if call.best == 0 { call.fail } else { call.next };
                    (base, depth) = (call.caller_base.into(), call.caller_depth);
                    continue;
                }
                ref rare => self.run_rare(context, function, base, rare),
            };
        }
    }

    /// Runs an operation that most matches do without. Keeping these out of line keeps the
    /// registers of the main loop for the others.
    #[inline(never)]
    fn run_rare(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        base: usize,
        op: &Op,
    ) -> u32 {
        let target = context.target;
        let at = |slot: u8| base + slot as usize;
        let slot = |slot: u8| self.slots.get(at(slot));
        let data = |mi: u8| function.insts.get(self.mi(at(mi)).inst.0 as usize).copied();
        match *op {
            Op::Guard { expr, fail } => test(self.eval(target, function, base, expr) != 0, fail),
            Op::Compute { to, expr } => {
                let value = self.eval(target, function, base, expr) as i64;
                self.bind(at(to), Some(function.imm(value.into())), 0)
            }
            Op::Through { from, to } => {
                let (mut last, mut via) = (slot(from), at(from) as u16);
                for source in chain_of_copies(function, last).skip(1) {
                    if function.reg_of(last).is_none_or(|reg| reg.uses != 1) {
                        via = Captured::SHARED;
                    }
                    last = source;
                }
                self.set_mi(at(to), Captured { inst: Inst::NONE, via });
                self.bind(at(to), Some(last), 0)
            }
            Op::FloatConstant { from, to, fail } => {
                self.bind(at(to), float_constant(function, slot(from)), fail)
            }
            Op::Count { mi, defs, min, max, fail } => {
                let fits =
                    |data: InstData| data.defs() == defs.into() && (min..=max).contains(&data.len);
                test(data(mi).is_some_and(fits), fail)
            }
            Op::MoreOperands { mi, to, index } => {
                let first = data(mi).map_or(0, |data| data.first) as usize + index as usize;
                let owner = self.mi(at(mi));
                let via = if at(mi) == 0 { Captured::ROOT } else { owner.via };
                self.capture(function, at(to), first, Captured { via, ..owner });
                1
            }
            Op::Rest { mi, to, index } => {
                let (first, len) = data(mi).map_or((0, 0), |data| (data.first, data.len));
                let rest =
                    Operand::pack(tag::REST, len.saturating_sub(index), first + u32::from(index));
                self.bind(at(to), Some(rest), 0)
            }
            Op::AllSame { slot: rest, through, fail } => {
                let source = |&operand: &Operand| {
                    if through { through_copies(function, operand) } else { operand }
                };
                let mut operands = rest_of(function, slot(rest)).iter().map(source);
                let first = operands.next().unwrap_or_default();
                test(operands.all(|other| function.same_operand(first, other)), fail)
            }
            Op::Same { first, second, fail } => {
                test(function.same_operand(slot(first), slot(second)), fail)
            }
            Op::Physical { slot: own, reg, fail } => test(slot(own).as_phys() == Some(reg), fail),
            Op::SymbolFlag { slot: own, flag, fail } => {
                test(slot(own).tag() == tag::SYMBOL && slot(own).aux() == flag, fail)
            }
            Op::Flags { mi, present, flags, fail } => {
                let wanted = if present { flags } else { 0 };
                test(data(mi).is_some_and(|data| data.flags().0 & flags == wanted), fail)
            }
            Op::Uses { slot: own, count, fail } => {
                test(function.reg_of(slot(own)).is_some_and(|reg| reg.uses == count), fail)
            }
            Op::Foldable { mi, fail } => test(self.foldable(target, function, at(mi)), fail),
            Op::SameBlock { mi, fail } => {
                let block = function.inst(self.mi(0).inst).block;
                test(data(mi).is_some_and(|data| data.block == block), fail)
            }
            Op::Predicate { len, hook, args, fail } => {
                self.gather_hook_args(target.table(), Span(args, len.into()), base);
                let hooks = context.hooks.as_mut();
                test(
                    hooks.is_some_and(|hooks| hooks.predicate(hook, function, &self.hook_args)),
                    fail,
                )
            }
            Op::Pattern { from, frame, results, hook, fail } => {
                let subject = slot(from);
                self.hook_args.clear();
                self.hook_args.resize(results.into(), Operand::NO_REG);
                let hooks = context.hooks.as_mut();
                let holds = hooks.is_some_and(|hooks| {
                    hooks.pattern(hook, function, subject, &mut self.hook_args)
                });
                for (slot, &result) in (at(frame) + frame::RESULTS as usize..).zip(&self.hook_args)
                {
                    self.slots.set(slot, result);
                }
                test(holds, fail)
            }
            _ => unreachable!("the main loop runs the other operations"),
        }
    }

    #[inline(always)]
    fn bind(&mut self, slot: usize, value: Option<Operand>, fail: u32) -> u32 {
        let Some(value) = value else { return fail };
        self.slots.set(slot, value);
        1
    }

    /// Captures the def of the register in slot `from`, if `jump` has a way on for its opcode.
    #[inline(always)]
    fn capture_def(
        &mut self,
        function: &Function,
        from: usize,
        to: usize,
        jump: impl FnOnce(Opcode) -> Option<u32>,
    ) -> Option<u32> {
        let inst = function.reg_of(self.slots.get(from))?.def;
        let data = function.insts.get(inst.0 as usize)?;
        let distance = jump(data.opcode)?;
        self.capture(function, to, data.first as usize, Captured { inst, via: from as u16 });
        Some(distance)
    }

    #[inline(always)]
    fn access(&self, function: &Function, mi: usize) -> Access {
        let data = function.insts.get(self.mi(mi).inst.0 as usize);
        data.map_or(Access::NONE, |data| function.memory_runs[data.memory as usize].access)
    }

    /// Collects a hook's arguments. One marked as having uses stands for its slot's instruction.
    pub(super) fn gather_hook_args(&mut self, table: &Table, args: Span, base: usize) {
        self.hook_args.clear();
        for arg in &table.args[args.range()] {
            let inst = self.mi(base + arg.slot as usize).inst;
            let value =
                if arg.uses == 0 { self.arg(arg, base) } else { Operand::int(inst.0 as i32) };
            self.hook_args.push(value);
        }
    }
}

/// The operands that a `Rest` slot stands for.
pub(super) fn rest_of(function: &Function, rest: Operand) -> &[Operand] {
    let first = rest.index() as usize;
    function.operands.get(first..first + rest.aux() as usize).unwrap_or_default()
}
