//! Makes sure that an output accesses memory just as its pattern does.

use super::Builder;
use crate::lower::link::is_load;
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Case, Form, InstPattern, InstStep, Memory, Model, Pattern, Step, Value};
use crate::source::Diagnostic;
use matcher_runtime::ir::{Access, Effects, Ordering};

const DIRECTIONS: [(Effects, &str); 2] = [(Effects::LOAD, "read"), (Effects::STORE, "write")];

/// The accesses that are not atomic, as a mask.
fn plain() -> u64 {
    let sizes = Access::SIZES.iter().chain([&0]);
    sizes.fold(0, |mask, bytes| mask | 1 << Access::new(bytes * 8, Ordering::NotAtomic).0)
}

fn is_atomic(inst: &InstPattern) -> bool {
    inst.access.is_some_and(|mask| mask & plain() == 0)
}

fn built_bytes(model: &Model, step: &InstStep, direction: Effects) -> Option<u32> {
    model.inst(step.opcode).and_then(|inst| {
        if direction == Effects::LOAD { inst.load_bytes } else { inst.store_bytes }
    })
}

impl Builder<'_> {
    /// Hands each access of the pattern to the instruction that makes it now.
    pub(super) fn assign_memory(&mut self) -> Checked<()> {
        let model = self.model;
        let Case { vars, variants, steps, output_span, decline: None, .. } = &mut self.case else {
            return Ok(());
        };
        let accesses = |opcode| model.effects(opcode) & (Effects::LOAD | Effects::STORE);
        let mut matched = Vec::new();
        variants.iter().for_each(|root| root.walk(&mut |pattern| matched.extend(pattern.inst())));
        let mut built: Vec<_> = steps
            .iter_mut()
            .filter_map(|step| if let Step::Inst(inst) = step { Some(inst) } else { None })
            .collect();
        built.retain(|step| !accesses(step.opcode).is_empty() && step.memory == Memory::Nothing);
        // What such a root does is not modelled, so its output may access what it needs to.
        if let Some(root) =
            matched.first().filter(|root| model.effects(root.opcode).contains(Effects::SIDE_EFFECT))
        {
            if let Some(load) = matched
                .iter()
                .find(|inst| !accesses(inst.opcode).is_empty() && inst.var != root.var)
            {
                return fault(
                    vars[load.var.0 as usize].span,
                    "a load cannot fold into an instruction with side effects",
                );
            }
            built.into_iter().for_each(|step| step.memory = Memory::Of(vec![root.var]));
            return Ok(());
        }
        matched.retain(|inst| !accesses(inst.opcode).is_empty());
        let stores_first = matched
            .first()
            .is_some_and(|first| Some(first.var) == variants[0].inst().map(|root| root.var));
        matched.rotate_left(usize::from(stores_first));
        let from_first_store =
            built.iter().skip_while(|step| !accesses(step.opcode).contains(Effects::STORE));
        if let Some(late) =
            from_first_store.skip(1).find(|step| accesses(step.opcode).contains(Effects::LOAD))
        {
            return fault(
                late.span,
                "this reads memory after the output has written it, and the pattern reads first",
            );
        }
        for (direction, verb) in DIRECTIONS {
            let old: Vec<_> =
                matched.iter().filter(|inst| accesses(inst.opcode).contains(direction)).collect();
            let mut new: Vec<_> =
                built.iter_mut().filter(|step| accesses(step.opcode).contains(direction)).collect();
            let is_part =
                |step: &InstStep| model.inst(step.opcode).is_some_and(|inst| inst.partial);
            if let Some(part) = new.iter().find(|step| is_part(step)) {
                let whole = match old[..] {
                    [whole] if whole.access.is_some_and(|mask| mask & !plain() == 0) => whole,
                    _ => {
                        return fault(
                            part.span,
                            "only one access that is not atomic can be made in parts",
                        );
                    }
                };
                if new.len() < 2 || !new.iter().all(|step| is_part(step)) {
                    return fault(
                        part.span,
                        format!("this {verb}s a part, so other parts must make up the rest"),
                    );
                }
                new.iter_mut().for_each(|step| step.memory = Memory::Of(vec![whole.var]));
                continue;
            }
            match (&old[..], &new[..]) {
                // An exchange is a fair way to make an atomic store.
                ([], [_])
                    if matches!(matched[..], [only] if is_atomic(only))
                        && direction == Effects::LOAD =>
                {
                    continue;
                }
                ([], [extra, ..]) => {
                    let error = Diagnostic::new(
                        extra.span,
                        format!("this {verb}s memory, and the pattern does not"),
                    );
                    return Err(if direction == Effects::LOAD {
                        error.help("if that memory never changes, say which with `constant`")
                    } else {
                        error
                    });
                }
                ([_, ..], []) => {
                    return fault(
                        *output_span,
                        format!("the pattern {verb}s memory, and this output does not"),
                    );
                }
                (_, [_, .., extra]) if new.len() != old.len() => {
                    return fault(
                        extra.span,
                        format!(
                            "the pattern has {}, and the output has {}",
                            count(old.len(), verb),
                            new.len()
                        ),
                    );
                }
                _ => {}
            }
            let share = old.len() / new.len().max(1);
            for (step, sources) in new.iter_mut().zip(old.chunks(share.max(1))) {
                let old_bytes = sources.iter().map(|inst| inst.bytes).sum::<Option<u32>>();
                if let Some(bytes) =
                    built_bytes(model, step, direction).filter(|&bytes| Some(bytes) != old_bytes)
                {
                    let old = old_bytes
                        .map_or("a number that is not fixed".into(), |bytes| bytes.to_string());
                    return fault(
                        step.span,
                        format!("this {verb}s {bytes} bytes, and the pattern {verb}s {old}"),
                    );
                }
                let mut vars =
                    if let Memory::Of(vars) = &step.memory { vars.clone() } else { Vec::new() };
                vars.extend(
                    sources
                        .iter()
                        .map(|inst| inst.var)
                        .filter(|var| !vars.contains(var))
                        .collect::<Vec<_>>(),
                );
                step.memory = Memory::Of(vars);
            }
        }
        Ok(())
    }
}

/// Refuses an output that reads a register whose load it also folds: the load would happen twice.
pub fn check_folds(model: &Model, case: &Case, steps: &[Step]) -> Checked<()> {
    let Some(root) = case.variants.first() else { return Ok(()) };
    let mut folded = Vec::new();
    let below_root = case.root().map_or(std::slice::from_ref(root), |inst| &inst.inputs);
    for pattern in below_root {
        collect_folded(model, pattern, &mut folded);
    }
    let operands = steps.iter().flat_map(Step::operands).chain(case.results.iter().flatten());
    for operand in operands {
        if let Value::Var(var) | Value::Part(var, _) = operand.value
            && let Some(pattern) = folded.iter().find(|pattern| pattern.var == var)
        {
            let error = Diagnostic::new(
                operand.span,
                "using this register keeps a load that the rule also folds, so it would happen twice",
            );
            return Err(error.label(pattern.span, "folded here"));
        }
    }
    Ok(())
}

/// Adds the patterns that are a load or lie above one, and says whether this is such a pattern.
fn collect_folded<'p>(model: &Model, pattern: &'p Pattern, folded: &mut Vec<&'p Pattern>) -> bool {
    let children = match &pattern.form {
        Form::Inst(inst) => &inst.inputs[..],
        Form::Through(inner) => std::slice::from_ref(&**inner),
        _ => &[],
    };
    let loads = children.iter().fold(is_load(model, &pattern.form), |loads, child| {
        collect_folded(model, child, folded) | loads
    });
    folded.extend(loads.then_some(pattern));
    loads
}
