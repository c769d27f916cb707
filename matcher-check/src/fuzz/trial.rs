//! Puts one function through every check.

use super::agree::Agreement;
use super::execute::{Comparison, Machine};
use super::sketch::Sketch;
use super::{Fault, Fuzzer};
use crate::reference::Reference;
use matcher_gen::model::Model;
use matcher_runtime::exec::{RuleSet, State};
use matcher_runtime::ir::{Function, Inst, Operand, OperandValue, opcode};
use matcher_runtime::select::Cause;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Hooks, Observer, Selector, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a trial ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The function is not valid to begin with.
    Invalid,
    /// Both matchers agree that it cannot be selected.
    Unselectable,
    /// All is well, and the two functions gave the same results if `evaluated`.
    Passed {
        evaluated: bool,
    },
    Failed(Fault, String),
}

/// Stands in for a target's hooks, and agrees to nothing.
#[derive(Default)]
struct NoHooks {
    rendered: bool,
}

impl Hooks for NoHooks {
    fn predicate(&mut self, _: u16, _: &Function, _: &[Operand]) -> bool {
        false
    }

    fn pattern(&mut self, _: u16, _: &mut Function, _: Operand, _: &mut [Operand]) -> bool {
        false
    }

    fn render(&mut self, _: u16, _: &mut Function, _: &[Operand]) -> Operand {
        self.rendered = true;
        Operand::NO_REG
    }

    fn finish(&mut self, _: u16, _: &mut Function, _: Inst) {}
}

/// One thread's tools. They serve case after case, so that stale state shows.
pub(super) struct Rig<'a> {
    pub model: &'a Model,
    pub reference: &'a Reference<'a>,
    fuzzer: &'a Fuzzer<'a>,
    target: &'a Target,
    selector: Selector,
    state: State,
    verifier: Verifier,
    machine: Machine<'a>,
    /// The function before and after.
    pub source: Function,
    pub result: Function,
    /// The cases that applied in the last trial, the most suspect first.
    pub fired: Vec<usize>,
}

impl<'a> Rig<'a> {
    pub fn new(fuzzer: &'a Fuzzer<'a>) -> Self {
        let reference = &fuzzer.reference;
        Self {
            model: reference.model,
            reference,
            fuzzer,
            target: reference.target,
            selector: Selector::new(),
            state: State::default(),
            verifier: Verifier::default(),
            machine: Machine::new(reference.model),
            source: Function::new(),
            result: Function::new(),
            fired: Vec::new(),
        }
    }

    /// Makes `source` from a sketch, and gives its root.
    pub fn build(&mut self, sketch: &Sketch) -> Option<Inst> {
        sketch.build(self.target, &mut self.source, true)
    }

    /// Checks a sketch, evaluating it on `rounds` sets of arguments.
    pub fn try_out(&mut self, sketch: &Sketch, seed: u64, rounds: usize) -> Verdict {
        self.fired.clear();
        self.build(sketch);
        if self.verifier.generic(self.target, &self.source).is_err() {
            return Verdict::Invalid;
        }
        let checks = AssertUnwindSafe(|| self.check(sketch, seed, rounds));
        catch_unwind(checks).map_or_else(
            |panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                Verdict::Failed(Fault::Panic, text.into())
            },
            |checked| checked.unwrap_or_else(|verdict| verdict),
        )
    }

    fn check(&mut self, sketch: &Sketch, seed: u64, rounds: usize) -> Result<Verdict, Verdict> {
        sketch.build(self.target, &mut self.result, true);
        let compiled = self.fuzzer.compiled;
        let mut agreement =
            Agreement::new(self.reference, compiled, sketch.rules(), sketch.features);
        let done = self.transform(sketch, &mut agreement);
        agreement.settle(&self.result);
        self.fired = agreement.fired;
        agreement.dispute.map_or(Ok(()), |text| Err(Verdict::Failed(Fault::Disagreement, text)))?;
        done.ok_or(Verdict::Unselectable)?;
        let verify = if sketch.combines { Verifier::generic } else { Verifier::selected };
        let verified = verify(&mut self.verifier, self.target, &self.result);
        verified.map_err(|fault| Verdict::Failed(Fault::InvalidCode, fault.to_string()))?;
        self.check_immediates().map_err(|text| Verdict::Failed(Fault::InvalidCode, text))?;
        let evaluated = match self.machine.compare(&self.source, &self.result, seed, rounds) {
            Comparison::Differ(text) => return Err(Verdict::Failed(Fault::WrongResult, text)),
            comparison => comparison == Comparison::Alike,
        };
        if sketch.lines.iter().any(|line| line.opcode.is_debug())
            && !self.same_without_debug(sketch)
        {
            let text = "the code differs when the debug instructions are left out";
            return Err(Verdict::Failed(Fault::DebugChangesCode, text.into()));
        }
        Ok(Verdict::Passed { evaluated })
    }

    /// Selects `result`, or tries the combine rules once on each of its instructions.
    fn transform(&mut self, sketch: &Sketch, observer: &mut impl Observer) -> Option<()> {
        let (function, mut hooks) = (&mut self.result, NoHooks::default());
        let context = Context::new(self.target).with_features(sketch.features);
        let context = &mut context.with_hooks(&mut hooks);
        if sketch.combines {
            for inst in function.all_insts().collect::<Vec<_>>() {
                self.state.reset();
                let found = self.state.find(context, function, inst, RuleSet::Combine, observer);
                found.map_or(Ok(()), |found| self.state.apply(context, function, found)).ok()?;
                self.state.rename_replaced(function);
            }
        } else if let Err(error) =
            self.selector.select_with(context, function, observer, &mut |_, _| false)
        {
            // The driver does not ask about an opcode for which the table has no rules at all.
            if let (Some(inst), Cause::NoRule) = (error.inst, error.cause) {
                observer.root(function, inst);
            }
            return None;
        }
        (!hooks.rendered).then_some(())
    }

    fn check_immediates(&self) -> Result<(), String> {
        for inst in self.result.all_insts() {
            let Some(declared) = self.model.inst(self.result.opcode(inst)) else { continue };
            for (param, &operand) in declared.inputs.iter().zip(self.result.inputs(inst)) {
                let OperandValue::Imm(value) = self.result.value(operand) else { continue };
                let Some(kind) = param.kind.imm.map(|kind| &self.model.immediates[kind]) else {
                    continue;
                };
                let within = (kind.range.0.into()..=kind.range.1.into()).contains(&value);
                if !within || !kind.dense && kind.test.eval(|_| value as u128) == 0 {
                    let (inst, field, kind) = (&declared.name, &param.name, &kind.name);
                    return Err(format!("`{field}` of {inst} is {value}, outside {kind}"));
                }
            }
        }
        Ok(())
    }

    fn same_without_debug(&mut self, sketch: &Sketch) -> bool {
        let mut with_debug = std::mem::take(&mut self.result);
        sketch.build(self.target, &mut self.result, false);
        let same = self.transform(sketch, &mut ()).is_some()
            && code(&with_debug).eq(code(&self.result))
            && (self.result.all_insts().flat_map(|inst| self.result.defs(inst))).all(|&def| {
                self.result.reg_of(def).map(|reg| reg.class())
                    == with_debug.reg_of(def).map(|reg| reg.class())
            });
        std::mem::swap(&mut self.result, &mut with_debug);
        same
    }
}

fn code(function: &Function) -> impl Iterator<Item = impl PartialEq> {
    let insts = function.all_insts().filter(|&inst| function.opcode(inst) != opcode::DBG_VALUE);
    insts.map(|inst| {
        let flags = function.inst(inst).flags();
        (function.opcode(inst), flags, function.operands(inst), function.memory(inst))
    })
}
