//! What can be settled only once every case is known: the facts of fragments and macros, the order
//! of rules, and the flow of physical registers.

use super::terms::{Checked, fault};
use crate::model::{Case, Form, Model, Operand, Owner, Step, Value};
use crate::source::{Diagnostic, Span};
use matcher_runtime::ir::{Effects, PhysReg};
use matcher_runtime::table::RegisterSet;
use std::cmp::Reverse;

/// How deeply fragments may nest. The rest of the interpreter's depth is left to macros.
const MAX_FRAGMENT_DEPTH: usize = 7;

pub fn link(model: &mut Model, faults: &mut Vec<Diagnostic>) {
    let mut linker = Linker { heights: vec![None; model.subs.len()], open: Vec::new(), model };
    for sub in 0..linker.model.subs.len() {
        if let Err(error) = linker.settle(sub, linker.model.subs[sub].span) {
            faults.push(error);
            linker.open.drain(..).for_each(|open| linker.heights[open] = Some(1));
        }
    }
    for case in 0..model.cases.len() {
        model.cases[case].size = size(model, &model.cases[case]);
    }
    let rank = |&case: &usize| Reverse((model.cases[case].priority, model.cases[case].size));
    model.select_order.sort_by_key(rank);
    model.combine_order.sort_by_key(rank);
    model.subs.iter_mut().for_each(|sub| sub.cases.sort_by_key(rank));
    spread_clobbers(model);
    if faults.is_empty() {
        let empty = model.subs.iter().filter(|sub| sub.cases.is_empty());
        faults.extend(
            empty.map(|sub| Diagnostic::new(sub.span, format!("`{}` has no cases", sub.name))),
        );
    }
    if let Some(extra) = model.tracked_registers().get(RegisterSet::BITS as usize) {
        let message = format!(
            "rules may write at most {} physical registers, counting those that overlap them",
            RegisterSet::BITS
        );
        faults.push(Diagnostic::new(model.register(model.storage(extra)[0]).span, message));
    }
    let complete = faults.is_empty();
    for index in 0..model.cases.len() {
        let mut steps = std::mem::take(&mut model.cases[index].steps);
        let case = &model.cases[index];
        let checked = follow_registers(model, case, &mut steps)
            .and_then(|()| super::rule::check_folds(model, case, &steps));
        faults.extend(checked.err().filter(|_| {
            complete || !steps.iter().any(|step| matches!(step, Step::Fragment { .. }))
        }));
        model.cases[index].steps = steps;
    }
}

struct Linker<'m> {
    model: &'m mut Model,
    /// For each settled fragment, how deeply fragments nest from it down.
    heights: Vec<Option<usize>>,
    open: Vec<usize>,
}

impl Linker<'_> {
    /// Works out a fragment's facts, after those of the fragments that it uses.
    fn settle(&mut self, sub: usize, at: Span) -> Checked<usize> {
        if self.model.subs[sub].result.is_some() {
            return Ok(0);
        }
        if let Some(start) = self.open.iter().position(|&open| open == sub) {
            let names: Vec<_> = self.open[start..]
                .iter()
                .chain([&sub])
                .map(|&sub| &*self.model.subs[sub].name)
                .collect();
            return fault(at, format!("fragments form a cycle: {}", names.join(" -> ")));
        }
        if self.open.len() + self.heights[sub].unwrap_or(1) > MAX_FRAGMENT_DEPTH {
            return fault(at, format!("fragments nest more than {MAX_FRAGMENT_DEPTH} deep"));
        }
        if let Some(height) = self.heights[sub] {
            return Ok(height);
        }
        self.open.push(sub);
        let mut height = 1;
        for index in self.model.subs[sub].cases.clone() {
            for step in self.model.cases[index].steps.clone() {
                if let Step::Fragment { sub: inner, span, .. } = step {
                    height = height.max(1 + self.settle(inner, span)?);
                }
            }
            let (model, case) = (&*self.model, &self.model.cases[index]);
            let (size, builds, mut folds_load) = (size(model, case), builds(model, case), false);
            case.variants[0].walk(&mut |pattern| folds_load |= is_load(model, &pattern.form));
            self.model.cases[index].size = size;
            self.model.subs[sub].builds |= builds;
            self.model.subs[sub].folds_load |= folds_load;
        }
        self.open.pop();
        self.heights[sub] = Some(height);
        Ok(height)
    }
}

/// Whether a pattern below the root is a load, or a fragment that may be one.
pub fn is_load(model: &Model, form: &Form) -> bool {
    match form {
        Form::Inst(inst) => model.effects(inst.opcode).contains(Effects::LOAD),
        Form::Fragment { sub, .. } => model.subs[*sub].folds_load,
        _ => false,
    }
}

fn builds(model: &Model, case: &Case) -> bool {
    let is_ready = |result: &Operand| {
        matches!(result.value, Value::Var(_) | Value::Imm(_) | Value::NoReg)
            || matches!(result.value, Value::Register(reg) if !model.register(reg).live_in)
    };
    let step_builds = |step: &Step| {
        if let Step::Fragment { sub, .. } = step { model.subs[*sub].builds } else { true }
    };
    case.takes_frame_address
        || case.takes_return_address
        || case.steps.iter().any(step_builds)
        || !case.results.iter().flatten().all(is_ready)
        || !case.reread_registers(model).is_empty()
}

fn size(model: &Model, case: &Case) -> u32 {
    let mut size = 0u32;
    let Some(root) = case.variants.first() else { return 0 };
    root.walk(&mut |pattern| {
        size = size.saturating_add(match pattern.form {
            Form::Inst(_) | Form::Constant(_) | Form::Hook { .. } => 1,
            Form::Fragment { sub, .. } => {
                model.subs[sub].cases.iter().map(|&case| model.cases[case].size).min().unwrap_or(0)
            }
            _ => 0,
        });
    });
    size
}

impl Step {
    /// The physical registers that the step may write.
    pub fn writes(&self, model: &Model) -> Vec<PhysReg> {
        match self {
            Step::Inst(inst) => inst
                .implicit
                .iter()
                .filter(|operand| operand.def)
                .map(|operand| operand.reg)
                .collect(),
            Step::Set { reg, .. } => vec![*reg],
            Step::Macro { sub, .. } | Step::Fragment { sub, .. } => {
                model.subs[*sub].clobbers.clone()
            }
            Step::Constant { .. } => Vec::new(),
        }
    }

    /// The values that the step reads.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Step::Inst(inst) => &inst.inputs,
            Step::Set { value, .. } => std::slice::from_ref(value),
            Step::Macro { args, .. } => args,
            Step::Fragment { .. } | Step::Constant { .. } => &[],
        }
    }
}

/// Gives each fragment and macro the registers that anything it calls may write.
fn spread_clobbers(model: &mut Model) {
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for sub in 0..model.subs.len() {
            let steps = model.subs[sub].cases.iter().flat_map(|&case| &model.cases[case].steps);
            let mut clobbers: Vec<_> = steps.flat_map(|step| step.writes(model)).collect();
            clobbers.sort();
            clobbers.dedup();
            grew |= clobbers != model.subs[sub].clobbers;
            model.subs[sub].clobbers = clobbers;
        }
    }
}

fn named_registers<'a>(operands: impl Iterator<Item = &'a Operand>) -> Vec<(PhysReg, Span)> {
    operands
        .filter_map(|operand| {
            if let Value::Register(reg) = operand.value { Some((reg, operand.span)) } else { None }
        })
        .collect()
}

/// The physical registers that a step reads, and where.
fn reads(step: &Step) -> Vec<(PhysReg, Span)> {
    let mut reads = named_registers(step.operands().iter());
    if let Step::Inst(inst) = step {
        let implicit = inst.implicit.iter().filter(|operand| !operand.def);
        reads.extend(implicit.map(|operand| (operand.reg, inst.span)));
    }
    reads
}

/// Checks that each read of a physical register has a write before it, and marks those writes live.
fn follow_registers(model: &Model, case: &Case, steps: &mut [Step]) -> Checked<()> {
    for position in 0..steps.len() {
        for (reg, span) in reads(&steps[position]) {
            find_write(model, &mut steps[..position], reg, span)?;
        }
    }
    if let Owner::Sub(sub) = case.owner {
        for &reg in &model.subs[sub].sets {
            find_write(model, steps, reg, case.output_span)?;
        }
    }
    (0..steps.len()).try_for_each(|position| check_setting_is_read(model, &steps[position..]))
}

/// If the first step is a fragment, checks that nothing overwrites what it sets before that is read.
fn check_setting_is_read(model: &Model, steps: &[Step]) -> Checked<()> {
    let [Step::Fragment { sub, span, .. }, later @ ..] = steps else { return Ok(()) };
    for set in model.subs[*sub].sets.iter().map(|&reg| model.register(reg)) {
        let overlaps = |reg: PhysReg| model.register(reg).overlaps(set);
        let read = |step| Some(reads(step).into_iter().find(|read| overlaps(read.0))?.1);
        let first_read = later.iter().enumerate().find_map(|(at, step)| Some((at, read(step)?)));
        if let Some((at, reader)) = first_read
            && later[..at].iter().flat_map(|step| step.writes(model)).any(overlaps)
        {
            let (register, fragment) = (&set.name, &model.subs[*sub].name);
            let message =
                format!("the `{register}` of `{fragment}` is overwritten before this reads it");
            return Err(Diagnostic::new(reader, message)
                .label(*span, "set here")
                .help("a rule can use only one fragment that sets a register"));
        }
    }
    Ok(())
}

fn find_write(model: &Model, before: &mut [Step], reg: PhysReg, span: Span) -> Checked<()> {
    let read = model.register(reg);
    if read.reserved {
        return Ok(());
    }
    let overlaps = |other: &PhysReg| model.register(*other).overlaps(read);
    // The bits of `read` that have no write yet; parts may be written one by one.
    let mut missing: Vec<u32> = (read.offset..read.offset + read.bits).collect();
    for step in before.iter_mut().rev() {
        let mut writes = step.writes(model);
        match step {
            Step::Inst(inst) => inst
                .implicit
                .iter_mut()
                .filter(|operand| overlaps(&operand.reg))
                .for_each(|operand| operand.dead = false),
            Step::Fragment { sub, .. } if model.subs[*sub].sets.iter().any(overlaps) => {
                writes.clone_from(&model.subs[*sub].sets)
            }
            Step::Macro { sub, span: call, .. } | Step::Fragment { sub, span: call, .. }
                if writes.iter().any(overlaps) =>
            {
                let message = format!(
                    "`{}` may overwrite `{}` before this reads it",
                    model.subs[*sub].name, read.name
                );
                return Err(Diagnostic::new(span, message).label(*call, "built here"));
            }
            _ => {}
        }
        for write in writes.into_iter().filter(overlaps).map(|write| model.register(write)) {
            missing.retain(|bit| !(write.offset..write.offset + write.bits).contains(bit));
        }
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(Diagnostic::new(
        span,
        format!("`{}` is needed here, and no earlier step writes it", read.name),
    )
    .help("write it first, or declare it with `reserved: true` if it belongs to the machine"))
}
