//! The plain matcher: tries the rules one by one on their pattern trees.
//!
//! It is the oracle for tables, so it shares nothing with them or their interpreter but the IR,
//! the operations of expressions and the analysis of known bits. It never calls a hook: a rule
//! that needs one to match does not apply.

mod look_through;
mod outcome;
mod pattern;
mod read;
mod sieve;

pub use outcome::{Bound, Match, Miss, Obstacle, Reason};

use matcher_gen::model::{Case, Condition, Model, Step, VarId};
use matcher_gen::source::Span;
use matcher_runtime::exec::RuleSet;
use matcher_runtime::ir::{Function, Inst, Opcode, Operand};
use matcher_runtime::table::frame::MAX_DEPTH;
use matcher_runtime::{Features, Target};
use rustc_hash::FxHashMap;
use sieve::{Glance, Sieve};

/// How many fragment and macro calls one search may make, as in the interpreter.
const CALL_LIMIT: u32 = 1 << 16;

/// A target's rules, ready to be tried one by one.
pub struct PlainMatcher<'a> {
    /// The rules.
    pub model: &'a Model,
    /// Serves the analysis of known bits, and nothing else.
    pub target: &'a Target,
    /// The selection cases and the combine cases for each opcode, best first.
    by_root: [FxHashMap<Opcode, Vec<usize>>; 2],
    /// For each case, those of its variants.
    sieves: Vec<Vec<Sieve>>,
}

impl<'a> PlainMatcher<'a> {
    /// The plain matcher for `model`, of which `target` was compiled.
    pub fn new(model: &'a Model, target: &'a Target) -> Self {
        let by_root = [&model.select_order, &model.combine_order].map(|order| {
            let mut cases = FxHashMap::<_, Vec<_>>::default();
            for &case in order {
                if let Some(root) = model.cases[case].root() {
                    cases.entry(root.opcode).or_default().push(case);
                }
            }
            cases
        });
        let sieves = model.cases.iter().map(|case| {
            case.variants.iter().map(|pattern| Sieve::new(model, case, pattern)).collect()
        });
        Self { model, target, by_root, sieves: sieves.collect() }
    }

    /// The cases whose root may have this opcode, in the order in which they are tried.
    pub fn candidates(&self, rules: RuleSet, opcode: Opcode) -> &[usize] {
        self.by_root[usize::from(rules == RuleSet::Combine)].get(&opcode).map_or(&[], Vec::as_slice)
    }

    /// Starts a search at the instruction `root`.
    pub fn at<'s>(&'s self, function: &'s Function, features: Features, root: Inst) -> Search<'s> {
        let (model, calls) = (self.model, CALL_LIMIT);
        Search {
            matcher: self,
            model,
            function,
            features,
            root,
            calls,
            set_aside: &[],
            watcher: None,
            memory: Some(Vec::new()),
        }
    }
}

/// The plain matcher at one instruction.
pub struct Search<'a> {
    matcher: &'a PlainMatcher<'a>,
    model: &'a Model,
    function: &'a Function,
    features: Features,
    root: Inst,
    calls: u32,
    set_aside: &'a [usize],
    watcher: Option<&'a mut dyn FnMut(&Miss)>,
    /// What fragments have given so far, unless the search is thorough.
    memory: Option<Vec<(FragmentCall, Option<Match>)>>,
}

/// A fragment, its register, whether that is shared, and the depth that is left.
type FragmentCall = (usize, Operand, bool, u8);

/// What a case is tried on.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Root,
    /// A fragment's register, and whether something between it and the root has another user.
    Register(Operand, bool),
    Arguments(&'a [Bound]),
}

/// One variant of a case, as far as it has matched.
struct Attempt<'a> {
    case: &'a Case,
    found: Match,
    progress: u32,
    /// How many more calls may be under way.
    depth: u8,
}

type Checked = Result<(), (Span, Reason)>;

impl Attempt<'_> {
    fn require(&mut self, holds: bool, span: Span, reason: impl FnOnce() -> Reason) -> Checked {
        self.progress += u32::from(holds);
        if holds { Ok(()) } else { Err((span, reason())) }
    }
}

impl<'a> Search<'a> {
    /// Reports each failed attempt to `watcher`, those at cases of fragments and macros too.
    pub fn watch(self, watcher: &'a mut dyn FnMut(&Miss)) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// Passes over some cases, of rules or of fragments and macros.
    pub fn without(self, set_aside: &'a [usize]) -> Self {
        Self { set_aside, ..self }
    }

    /// Tries even the hopeless cases of fragments and macros, for the sake of their misses.
    pub fn thorough(self) -> Self {
        Self { memory: None, ..self }
    }

    /// The first rule that applies.
    pub fn winner(&mut self, rules: RuleSet) -> Option<Match> {
        let cases = self.matcher.candidates(rules, self.function.opcode(self.root));
        let glance = sieve::glance(self.function, self.function.operands(self.root));
        cases.iter().find_map(|&case| {
            self.has_hope(case, Some(&glance)).then(|| self.try_case(case).ok())?
        })
    }

    /// Tries one expansion of a rule. Of its variants' misses, gives the one that got furthest.
    ///
    /// Features are tested last, so a miss for a feature means that all else holds.
    pub fn try_case(&mut self, case: usize) -> Result<Match, Miss> {
        self.try_on(case, Subject::Root, MAX_DEPTH)
    }

    fn has_hope(&self, case: usize, glance: Option<&Glance>) -> bool {
        let (sieves, needs) = (&self.matcher.sieves[case], &self.model.cases[case].needs);
        glance.is_none_or(|glance| sieves.iter().any(|sieve| sieve.passes(glance)))
            && needs.holds(&self.features)
            && !self.set_aside.contains(&case)
    }

    fn try_on(&mut self, case: usize, subject: Subject, depth: u8) -> Result<Match, Miss> {
        let mut outcome = self.try_variant(case, 0, subject, depth);
        for variant in 1..self.model.cases[case].variants.len() {
            let Err(nearest) = &outcome else { break };
            match self.try_variant(case, variant, subject, depth) {
                Err(miss) if miss.progress <= nearest.progress => {}
                better => outcome = better,
            }
        }
        outcome
    }

    fn try_variant(
        &mut self,
        index: usize,
        variant: usize,
        subject: Subject,
        depth: u8,
    ) -> Result<Match, Miss> {
        let case = &self.model.cases[index];
        let bound = vec![Bound::Unset; case.vars.len()];
        let found = Match { case: index, variant, bound, calls: Vec::new() };
        let mut attempt = Attempt { case, found, progress: 0, depth };
        let Err((span, reason)) = self.conditions(&mut attempt, subject) else {
            return Ok(attempt.found);
        };
        let (progress, bound) = (attempt.progress, attempt.found.bound);
        let miss = Miss { case: index, progress, span, reason, bound };
        if let Some(watcher) = &mut self.watcher {
            watcher(&miss);
        }
        Err(miss)
    }

    fn conditions(&mut self, attempt: &mut Attempt<'a>, subject: Subject) -> Checked {
        let (case, variant) = (attempt.case, attempt.found.variant);
        match subject {
            Subject::Root => self.root_pattern(attempt, &case.variants[variant])?,
            Subject::Register(operand, shared) => {
                self.operand(attempt, &case.variants[variant], operand, shared)?
            }
            Subject::Arguments(arguments) => {
                for (var, &argument) in (0..).map(VarId).zip(arguments) {
                    self.bind(attempt, var, argument, case.var(var).span)?;
                }
            }
        }
        for (index, guard) in case.guards.iter().enumerate() {
            let holds = self.evaluate(&guard.expr, &attempt.found.bound) != 0;
            attempt.require(holds, guard.span, || Reason::Guard(index))?;
        }
        if let Some(call) = case.hooks.first() {
            return Err((call.span, Reason::Hook(call.hook)));
        }
        for step in &case.steps {
            let Step::Macro { sub, span, result, args } = step else { continue };
            let value = |arg: &matcher_gen::model::Operand| self.output(&arg.value, &attempt.found);
            let arguments: Vec<_> = args.iter().map(value).collect();
            let call = self.call(attempt, *sub, Subject::Arguments(&arguments), *span)?;
            attempt.found.calls.push((*result, call));
        }
        let unmet = case.needs.conjuncts().iter().filter(|part| !part.holds(&self.features));
        let span = self.model.rules[case.rule].span;
        let reason = || Reason::Features(Condition::all(unmet.cloned()));
        attempt.require(case.needs.holds(&self.features), span, reason)
    }

    /// Runs a fragment or macro.
    fn call(
        &mut self,
        caller: &mut Attempt,
        index: usize,
        subject: Subject,
        span: Span,
    ) -> Result<Match, (Span, Reason)> {
        caller.require(caller.depth != 0 && self.calls != 0, span, || Reason::TooDeep(index))?;
        self.calls -= 1;
        let depth = caller.depth.min(self.model.subs[index].depth) - 1;
        let no_case = |nearest: Option<Miss>| {
            (span, Reason::NoCase { sub: index, nearest: nearest.map(Box::new) })
        };
        let (Subject::Register(operand, shared), Some(memory)) = (subject, &self.memory) else {
            return self.best_case(index, subject, depth, None).map_err(no_case);
        };
        let call = (index, operand, shared, depth);
        if let Some((_, found)) = memory.iter().find(|(known, _)| *known == call) {
            return found.clone().ok_or_else(|| no_case(None));
        }
        let glance = sieve::glance(self.function, &[operand]);
        let found = self.best_case(index, subject, depth, Some(&glance));
        self.memory.get_or_insert_default().push((call, found.as_ref().ok().cloned()));
        found.map_err(no_case)
    }

    /// The first case that applies, or the shortest; or else the nearest miss.
    fn best_case(
        &mut self,
        index: usize,
        subject: Subject,
        depth: u8,
        glance: Option<&Glance>,
    ) -> Result<Match, Option<Miss>> {
        let (model, sub) = (self.model, &self.model.subs[index]);
        let (mut best, mut nearest) = (None::<Match>, None::<Miss>);
        for &case in &sub.cases {
            if self.memory.is_some() && !self.has_hope(case, glance) {
                continue;
            }
            match self.try_on(case, subject, depth) {
                Ok(found) if !sub.shortest => return Ok(found),
                Ok(found) if best.as_ref().is_none_or(|b| found.cost(model) < b.cost(model)) => {
                    best = Some(found)
                }
                Err(miss) if nearest.as_ref().is_none_or(|near| miss.progress > near.progress) => {
                    nearest = Some(miss)
                }
                _ => {}
            }
        }
        best.ok_or(nearest)
    }
}
