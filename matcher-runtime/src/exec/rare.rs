//! The operations that most matches do without. Keeping them out of the main loop keeps its
//! registers for the others.

use super::constant::{float_constant, through_copies};
use super::state::{fill_group, group_of};
use super::{Captured, Context, State};
use crate::ir::{Function, InstData, Operand, RegFlags, tag};
use crate::table::{HookArg, Op, Span, Table, frame};

fn test(holds: bool, fail: u32) -> u32 {
    if holds { 1 } else { fail }
}

impl State {
    /// Runs an operation that the main loop leaves to it, and says how far to jump.
    #[inline(never)]
    pub(super) fn run_rare(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        op: &Op,
    ) -> u32 {
        let (target, base) = (context.target, self.calls.base());
        let at = |slot: u8| base + slot as usize;
        let slot = |slot: u8| self.slots.get(at(slot));
        let data = |mi: u8| function.insts.get(self.mi(at(mi)).inst.0 as usize).copied();
        match *op {
            Op::Guard { expr, fail } => test(self.eval(target, function, base, expr) != 0, fail),
            Op::Compute { to, expr } => {
                let (table, value) = (target.table(), self.eval(target, function, base, expr));
                let root = table.nodes[table.exprs[expr as usize].range()].last();
                let is_wide = root.is_some_and(|root| root.width == 128);
                let value = if is_wide { value as i128 } else { (value as i64).into() };
                self.bind(at(to), Some(function.imm(value)), 0)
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
                let first = data(mi).map_or(0, |data| data.first).saturating_add(index.into());
                let owner = self.mi(at(mi));
                let via = if at(mi) == 0 { Captured::ROOT } else { owner.via };
                self.mis[group_of(at(to))] = Captured { via, ..owner };
                fill_group(self.slots.frame(base), to, &function.operands, first);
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
            Op::SameBlock { mi, fail } => {
                test(data(mi).is_some_and(|own| own.block == function.inst(self.root).block), fail)
            }
            Op::Physical { slot: own, reg, fail } => test(slot(own).as_phys() == Some(reg), fail),
            Op::Flags { mi, present, flags, fail } => {
                let wanted = if present { flags } else { 0 };
                test(data(mi).is_some_and(|data| data.flags().0 & flags == wanted), fail)
            }
            Op::Foldable { mi, fail } => test(self.foldable(target, function, at(mi)), fail),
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

    fn bind(&mut self, slot: usize, value: Option<Operand>, fail: u32) -> u32 {
        let Some(value) = value else { return fail };
        self.slots.set(slot, value);
        1
    }

    /// Collects a hook's arguments.
    pub(super) fn gather_hook_args(&mut self, table: &Table, args: Span, base: usize) {
        self.hook_args.clear();
        for arg in &table.hook_args[args.range()] {
            let value = match *arg {
                HookArg::Operand(slot) => {
                    self.slots.get(base + usize::from(slot)).with_flags(RegFlags::empty())
                }
                HookArg::Inst(slot) => {
                    Operand::int(self.mi(base + usize::from(slot)).inst.0 as i32)
                }
            };
            self.hook_args.push(value);
        }
    }
}

/// The operands that a `Rest` slot stands for.
pub(super) fn rest_of(function: &Function, rest: Operand) -> &[Operand] {
    let first = rest.index() as usize;
    function.operands.get(first..first + rest.aux() as usize).unwrap_or_default()
}
