//! Puts one function through every check.

use super::agree::Agreement;
use super::execute::{Comparison, Machine};
use super::hidden::{self, Gate, Wanted};
use super::report::Fault;
use super::sketch::Sketch;
use crate::plain_matcher::PlainMatcher;
use matcher_gen::Compiled;
use matcher_gen::model::{Memory, Model, Owner, Step};
use matcher_runtime::exec::{RuleSet, State};
use matcher_runtime::ir::{Function, Inst, OperandValue};
use matcher_runtime::select::Cause;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Observer, SelectError, Selector, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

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

/// A target's rules, in each form that a trial needs.
pub(super) struct Tables<'a> {
    pub matcher: PlainMatcher<'a>,
    compiled: &'a Compiled,
    /// The table in which cases can be set aside, once that is needed.
    gated: OnceLock<Option<Compiled>>,
}

impl<'a> Tables<'a> {
    pub fn new(model: &'a Model, compiled: &'a Compiled) -> Self {
        let matcher = PlainMatcher::new(model, &compiled.target);
        Self { matcher, compiled, gated: OnceLock::new() }
    }

    fn table_for(&self, sketch: &Sketch) -> Option<&Compiled> {
        match sketch.set_aside.is_empty() {
            true => Some(self.compiled),
            false => self.gated.get_or_init(|| hidden::gated(self.matcher.model)).as_ref(),
        }
    }
}

/// One thread's tools. They serve case after case, so that stale state shows.
pub(super) struct Rig<'a> {
    pub model: &'a Model,
    pub matcher: &'a PlainMatcher<'a>,
    tables: &'a Tables<'a>,
    target: &'a Target,
    selector: Selector,
    state: State,
    verifier: Verifier,
    machine: Machine<'a>,
    /// The function before and after.
    pub source: Function,
    pub result: Function,
    spare: Function,
    /// The cases that applied in the last trial, the most suspect first.
    pub fired: Vec<usize>,
}

impl<'a> Rig<'a> {
    pub fn new(tables: &'a Tables<'a>) -> Self {
        let matcher = &tables.matcher;
        Self {
            model: matcher.model,
            matcher,
            tables,
            target: matcher.target,
            selector: Selector::new(),
            state: State::default(),
            verifier: Verifier::default(),
            machine: Machine::new(matcher.model),
            source: Function::new(),
            result: Function::new(),
            spare: Function::new(),
            fired: Vec::new(),
        }
    }

    /// Makes `source` from a sketch, and gives its root.
    pub fn build(&mut self, sketch: &Sketch) -> Option<Inst> {
        sketch.build(self.target, &mut self.source, true)
    }

    /// The cases to set aside so that `wanted` applies at a sketch's root, if it can.
    pub fn rivals(&mut self, sketch: &Sketch, wanted: &Wanted) -> Option<Vec<usize>> {
        let root = self.build(sketch)?;
        self.verifier.generic(self.target, &self.source).ok()?;
        wanted.rivals(self.matcher, &self.source, (root, sketch.rules(), sketch.features))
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
        let compiled = self.tables.table_for(sketch).ok_or(Verdict::Unselectable)?;
        let mut agreement = Agreement::new(self.matcher, compiled, sketch);
        let done = self.transform(sketch, Some(&mut agreement));
        agreement.settle(&self.result);
        self.fired = agreement.fired;
        agreement.dispute.map_or(Ok(()), |text| Err(Verdict::Failed(Fault::Disagreement, text)))?;
        done.ok_or(Verdict::Unselectable)?;
        let verify = if sketch.combines { Verifier::generic } else { Verifier::selected };
        let verified = verify(&mut self.verifier, self.target, &self.result);
        verified.map_err(|fault| Verdict::Failed(Fault::InvalidCode, fault.to_string()))?;
        self.check_immediates().map_err(|text| Verdict::Failed(Fault::InvalidCode, text))?;
        let rounds = if self.fired.iter().any(|&case| self.is_on_trust(case)) { 0 } else { rounds };
        let evaluated = match self.machine.compare(&self.source, &self.result, sketch, seed, rounds)
        {
            Comparison::Differ(text) => return Err(Verdict::Failed(Fault::WrongResult, text)),
            comparison => comparison == Comparison::Alike,
        };
        if !self.is_repeated(sketch, true) {
            let text = "the code differs when no observer watches";
            return Err(Verdict::Failed(Fault::Disagreement, text.into()));
        }
        if sketch.lines.iter().any(|line| line.opcode.is_debug())
            && !self.is_repeated(sketch, false)
        {
            let text = "the code differs when the debug instructions are left out";
            return Err(Verdict::Failed(Fault::DebugChangesCode, text.into()));
        }
        Ok(Verdict::Passed { evaluated })
    }

    /// Selects `result`, or tries the combine rules once on each of its instructions.
    fn transform(&mut self, sketch: &Sketch, mut watcher: Option<&mut Agreement>) -> Option<()> {
        let (function, mut hooks) = (&mut self.result, Gate::new(self.model, &sketch.set_aside));
        let target = &self.tables.table_for(sketch)?.target;
        let mut context = Context::new(target).with_features(sketch.features);
        if !target.table().hooks.is_empty() {
            context = context.with_hooks(&mut hooks);
        }
        let (context, state) = (&mut context, &mut self.state);
        if sketch.combines {
            for inst in function.all_insts().collect::<Vec<_>>() {
                state.reset();
                let found = match watcher.as_deref_mut() {
                    Some(watcher) => state.find(context, function, inst, RuleSet::Combine, watcher),
                    None => state.find(context, function, inst, RuleSet::Combine, &mut ()),
                };
                found.map_or(Ok(()), |found| state.apply(context, function, found)).ok()?;
                state.rename_replaced(function);
            }
        } else if let Some(watcher) = watcher {
            let done = self.selector.select_with(context, function, watcher, &mut |_, _| false);
            // The driver need not ask about an opcode for which the table has no rules at all.
            if let Err(SelectError { inst: Some(inst), cause: Cause::NoRule, .. }) = done {
                watcher.root(function, inst);
            }
            done.ok()?;
        } else {
            self.selector.select(context, function).ok()?;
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

    /// Whether a case reads constant memory in a macro with no contract: nothing says what is there.
    fn is_on_trust(&self, case: usize) -> bool {
        let case = &self.model.cases[case];
        let reads = |step: &Step| matches!(step, Step::Inst(inst) if matches!(inst.memory, Memory::Constant(..)));
        matches!(case.owner, Owner::Sub(sub) if self.model.subs[sub].contract.is_none())
            && case.steps.iter().any(reads)
    }

    /// Whether a run with no observer gives the same code as the first.
    fn is_repeated(&mut self, sketch: &Sketch, with_debug: bool) -> bool {
        std::mem::swap(&mut self.result, &mut self.spare);
        sketch.build(self.target, &mut self.result, with_debug);
        let done = self.transform(sketch, None).is_some();
        std::mem::swap(&mut self.result, &mut self.spare);
        done && same_code(&self.result, &self.spare)
    }
}

/// Whether two functions are the same, debug instructions aside.
fn same_code(one: &Function, other: &Function) -> bool {
    fn code(function: &Function) -> impl Iterator<Item = Inst> {
        function.all_insts().filter(|&inst| !function.opcode(inst).is_debug())
    }
    fn operands(function: &Function, inst: Inst) -> impl Iterator<Item = impl PartialEq> {
        function.operands(inst).iter().map(|&operand| {
            let register = function.reg_of(operand).map(|reg| (reg.class(), operand.subreg()));
            (function.value(operand), operand.flags(), register)
        })
    }
    let head = |function: &Function, inst| (function.opcode(inst), function.inst(inst).flags());
    code(one).count() == code(other).count()
        && code(one).zip(code(other)).all(|(own, its)| {
            head(one, own) == head(other, its)
                && one.memory(own) == other.memory(its)
                && operands(one, own).eq(operands(other, its))
        })
}
