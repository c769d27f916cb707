//! Runs templates: the outputs of more than one step, and the cases of fragments and macros.

use super::constant::wrap;
use super::state::{CALL_LIMIT, Plan};
use super::{Context, State};
use crate::Target;
use crate::ir::{
    Class, Constant, Format, Function, Inst, LiveIn, Operand, Predicate, RegData, Symbol,
    SymbolFacts, SymbolKind, opcode,
};
use crate::table::{Span, Step, Table, Template, frame};

/// Where a template runs.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub root: Inst,
    pub base: usize,
    pub depth: u8,
}

impl State {
    /// Ends a case that has something to build, or offers it to a call that wants the shortest.
    #[inline(never)]
    pub(super) fn offer(&mut self, table: &Table, id: u32) {
        let base = self.calls.base();
        let plan = self.plan(table, id, base);
        let cost = |plan: u32| self.plans[plan as usize - 1].cost;
        let Some(call) = self.calls.current() else { return };
        if call.best == 0 || cost(plan) < cost(call.best) {
            call.best = plan;
        }
        if !call.shortest {
            self.slots.set(base + frame::PLAN as usize, Operand::int(plan as i32));
            self.copy_results(table, &table.templates[id as usize], base, base);
        }
    }

    #[inline(always)]
    fn copy_results(&mut self, table: &Table, template: &Template, from: usize, to: usize) {
        for (slot, arg) in
            (to + frame::RESULTS as usize..).zip(&table.args[template.results.range()])
        {
            let value = arg.value(self.slots.frame_for_args(from));
            self.slots.set(slot, value);
        }
    }

    /// Saves a case's frame, and gives one more than the index of its plan.
    #[inline(always)]
    fn plan(&mut self, table: &Table, id: u32, base: usize) -> u32 {
        let template = &table.templates[id as usize];
        let cost = |step: &Step| match *step {
            Step::Inst { .. } => 1,
            Step::Expand { frame, .. } => {
                self.plan_in(base + frame as usize).map_or(0, |plan| plan.cost)
            }
            _ => 0,
        };
        let cost =
            table.steps[template.steps.range()].iter().map(cost).fold(0, u32::saturating_add);
        if self.plans.is_empty() {
            self.saved.clear();
        }
        self.plans.push(Plan { template: id, saved: self.saved.len() as u32, cost });
        self.saved.extend_from_slice(&self.slots.frame(base)[..template.slots.into()]);
        self.plans.len() as u32
    }

    fn plan_in(&self, frame: usize) -> Option<Plan> {
        let number = self.slots.get(frame + frame::PLAN as usize).number()?;
        self.plans.get((number as usize).wrapping_sub(1)).copied()
    }

    /// Runs a rule's template and erases the root.
    #[inline(never)]
    pub(super) fn build_template(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        id: u32,
    ) {
        self.run_template(context, function, root, id);
        function.erase(root);
    }

    /// Runs a rule's template and leaves the root.
    #[inline(always)]
    pub(super) fn run_template(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        id: u32,
    ) {
        let (template, mut expansions) =
            (&context.target.table().templates[id as usize], CALL_LIMIT);
        self.run_steps(
            context,
            function,
            template,
            &Site { root, base: 0, depth: 0 },
            &mut expansions,
        );
    }

    /// Runs the commonest steps itself. With no more in it, the loop starts quickly.
    #[inline(never)]
    fn run_steps(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        template: &Template,
        site: &Site,
        expansions: &mut u32,
    ) {
        let target = context.target;
        for step in &target.table().steps[template.steps.range()] {
            match *step {
                Step::Inst { .. } => self.build_inst(target, function, site, step),
                Step::Temp { to, class } => {
                    let temp = Operand::reg(function.add_class_reg(target, class));
                    self.slots.set(site.base + usize::from(to), temp);
                }
                Step::Replace { def, from, selects } => {
                    let [def, from] =
                        [def, from].map(|slot| self.slots.get(site.base + usize::from(slot)));
                    self.replace(target, function, site.root, (def, selects), from);
                }
                Step::Expand { frame, args } => {
                    let frame = site.base + usize::from(frame);
                    if self.plan_in(frame).is_some()
                        && site.depth < frame::MAX_DEPTH
                        && *expansions > 0
                    {
                        *expansions -= 1;
                        let base = site.base + usize::from(template.slots);
                        let inner = Site { root: site.root, base, depth: site.depth + 1 };
                        self.expand(
                            context,
                            function,
                            (site.base, frame, args),
                            &inner,
                            expansions,
                        );
                    }
                }
                _ => self.run_rare_step(context, function, site, step),
            }
        }
    }

    /// Builds the plan of the call whose frame starts at a slot, with arguments from its caller's.
    #[inline(never)]
    fn expand(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        (caller, frame, args): (usize, usize, Span),
        site: &Site,
        expansions: &mut u32,
    ) {
        let (table, Some(plan)) = (context.target.table(), self.plan_in(frame)) else { return };
        let case = &table.templates[plan.template as usize];
        self.restore(table, plan, args, caller, site.base);
        self.run_steps(context, function, case, site, expansions);
        self.copy_results(table, case, site.base, frame);
    }

    #[inline(never)]
    fn run_rare_step(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        site: &Site,
        step: &Step,
    ) {
        let (target, at) = (context.target, |slot: u8| site.base + slot as usize);
        match *step {
            Step::Memory { memory } => {
                function.insts[site.root.0 as usize].memory =
                    self.memory(target, function, site, memory)
            }
            Step::GenericConstant { def, from } => {
                let value = function.number(self.slots.get(at(from))).unwrap_or(0);
                build_constant(target, function, site.root, self.slots.get(at(def)), value);
            }
            Step::Reread { slot } => {
                let operand = self.slots.get(at(slot));
                self.reread.extend(function.reg_of(operand).and(operand.as_reg()));
            }
            Step::Takes { frame_address, return_address } => {
                function.properties.frame_address_taken |= frame_address;
                function.properties.return_address_taken |= return_address;
            }
            _ => {
                if let Some((to, value)) = self.make_operand(context, function, site.base, step) {
                    self.slots.set(at(to), value);
                }
            }
        }
    }

    /// Brings back a plan's frame at `base`, with the arguments that matching did not have.
    #[inline(always)]
    fn restore(&mut self, table: &Table, plan: Plan, args: Span, caller: usize, base: usize) {
        let slots = table.templates[plan.template as usize].slots as usize;
        self.slots.frame(base)[..slots]
            .copy_from_slice(&self.saved[plan.saved as usize..][..slots]);
        let places = [frame::SUBJECT as usize].into_iter().chain(frame::RESULTS as usize + 1..);
        for (slot, arg) in places.zip(&table.args[args.range()]) {
            let value = arg.value(self.slots.frame_for_args(caller));
            self.slots.set(base + slot, value);
        }
    }

    /// Runs a step that only fills a slot.
    #[inline(always)]
    fn make_operand(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        base: usize,
        step: &Step,
    ) -> Option<(u8, Operand)> {
        let target = context.target;
        let slot = |slot: u8| self.slots.get(base + slot as usize);
        Some(match *step {
            Step::TempUnlessGiven { to, .. } if slot(to).as_reg().is_some() => return None,
            Step::TempUnlessGiven { to, class } => {
                (to, Operand::reg(function.add_class_reg(target, class)))
            }
            Step::LiveIn { to, reg: phys, class } => {
                // A register of its own: one that came with the function may be selected already.
                let reg = function.add_class_reg(target, class);
                function.live_ins.push(LiveIn { phys, reg: Some(reg) });
                (to, Operand::reg(reg))
            }
            Step::GenericTemp { to, like, ty } => {
                let like = *function.reg_of(slot(like))?;
                (to, Operand::reg(function.add_reg(target, ty.unwrap_or(like.ty), like.bank)))
            }
            Step::Convert { from, to, format } => {
                let value = wrap(function.number(slot(from))?, format.bits()) as u128;
                let unused = if format.is_float() { 128 - format.bits() } else { 0 };
                (to, function.constant(Constant { format, bits: value << unused >> unused }))
            }
            Step::ToPredicate { from, to } => {
                (to, Operand::predicate(Predicate(slot(from).number()? as u8)))
            }
            Step::Symbol { from, to, offset: None, flag } => {
                function.symbol_of(slot(from))?;
                (to, slot(from).with_symbol_flag(flag))
            }
            Step::Symbol { from, to, offset: Some(offset), flag } => {
                let mut symbol = *function.symbol_of(slot(from))?;
                symbol.offset = symbol.offset.wrapping_add(function.number(slot(offset))? as i64);
                (to, function.symbol(symbol).with_symbol_flag(flag))
            }
            Step::Pool { from, to } => {
                let constant =
                    *function.constant_of(slot(from)).filter(|c| c.format != Format::Imm)?;
                (to, function.pool_entry(constant))
            }
            Step::External { to, name } => {
                let kind = SymbolKind::External(function.add_text(target.table().str(name)));
                (to, function.symbol(Symbol { kind, offset: 0, facts: SymbolFacts::default() }))
            }
            Step::Render { to, len, hook, args } => {
                self.gather_hook_args(target.table(), Span(args, len.into()), base);
                (to, context.hooks.as_mut()?.render(hook, function, &self.hook_args))
            }
            _ => return None,
        })
    }

    /// Gives the register `def` the value of `source`: by renaming it if that is safe, else by a copy.
    #[inline(never)]
    fn replace(
        &mut self,
        target: &Target,
        function: &mut Function,
        root: Inst,
        (def, selects): (Operand, bool),
        source: Operand,
    ) {
        if def.as_reg() != source.as_reg() && !self.rename(target, &mut function.regs, def, source)
        {
            function.insert_copy(root, root, def, source);
            if let Some(reg) = function.reg_mut(def).filter(|reg| selects && reg.class().is_none())
            {
                reg.class = target.kind(reg.kind).map_or(reg.class, |kind| kind.class);
            }
        }
    }

    /// Renames `def` to `source`, if one register can be in the banks and classes of both.
    #[inline(always)]
    pub(crate) fn rename(
        &mut self,
        target: &Target,
        regs: &mut [RegData],
        def: Operand,
        source: Operand,
    ) -> bool {
        let (Some(&old), Some(new)) = (regs.get(def.reg_key()), regs.get(source.reg_key())) else {
            return false;
        };
        let class = target.meet(new.class, old.class);
        if class == Class::CLASH
            || source.subreg() != 0
            || (old.bank != new.bank && old.class != Class::ANY)
        {
            return false;
        }
        regs[source.index() as usize].class = class;
        self.aliases.replace(regs, crate::ir::Reg(def.index()), crate::ir::Reg(source.index()));
        true
    }
}

/// Defines a generic register as a `G_CONSTANT`, or as a vector of one.
fn build_constant(target: &Target, function: &mut Function, root: Inst, def: Operand, value: i128) {
    let Some(&RegData { ty, bank, .. }) = function.reg_of(def) else { return };
    let mut scalar = crate::ir::Reg(def.index());
    let whole = Operand::def(scalar);
    if ty.is_vector() {
        scalar = function.add_reg(target, ty.element(), bank);
    }
    let value = function.imm(wrap(value, target.lane_bits(ty)));
    let constant = function.insert(root, opcode::G_CONSTANT, &[Operand::def(scalar), value]);
    function.copy_note(constant, root);
    if ty.is_vector() {
        let (opcode, lanes) = if ty.is_scalable() {
            (opcode::G_SPLAT_VECTOR, 1)
        } else {
            (opcode::G_BUILD_VECTOR, ty.lanes())
        };
        let mut operands = alloc::vec![Operand::reg(scalar); lanes as usize + 1];
        operands[0] = whole;
        let vector = function.insert(root, opcode, &operands);
        function.copy_note(vector, root);
    }
}
