//! Reaches a case on code that better ones take, since a proof covers that code too.
//!
//! A second table asks a hook before each case applies, so that any of them can be set aside.

use crate::plain_matcher::{Match, PlainMatcher};
use crate::prove::keeps_symbols_out;
use matcher_gen::Compiled;
use matcher_gen::model::{HookCall, HookDecl, Model, Owner};
use matcher_runtime::exec::RuleSet;
use matcher_runtime::ir::{Function, Inst, Operand};
use matcher_runtime::table::HookKind;
use matcher_runtime::{Features, Hooks};

/// The table in which each case has a hook, unless that is more than a table can hold.
pub(super) fn gated(model: &Model) -> Option<Compiled> {
    let mut model = model.clone();
    for case in &mut model.cases {
        let (hook, span) = (u16::try_from(model.hooks.len()).ok()?, case.output_span);
        let (name, kind) = ("gate".into(), HookKind::Predicate);
        model.hooks.push(HookDecl { name, span, kind, args: Vec::new(), results: Vec::new() });
        case.hooks.push(HookCall { hook, span, args: Vec::new() });
    }
    matcher_gen::compile_with_dead_rules(&model).ok()
}

/// Answers the hooks of the [`gated`] table. To a target's own it agrees to nothing.
pub(super) struct Gate<'a> {
    model: &'a Model,
    set_aside: &'a [usize],
    /// Whether a target's hook should have made an operand.
    pub rendered: bool,
}

impl<'a> Gate<'a> {
    pub fn new(model: &'a Model, set_aside: &'a [usize]) -> Self {
        Self { model, set_aside, rendered: false }
    }
}

impl Hooks for Gate<'_> {
    fn predicate(&mut self, hook: u16, _: &Function, _: &[Operand]) -> bool {
        let case = usize::from(hook).checked_sub(self.model.hooks.len());
        case.is_some_and(|case| !self.set_aside.contains(&case))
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

/// A case that is wanted at some instruction.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub case: usize,
    /// The case, and all that call its fragment or macro, however indirectly. Sorted.
    pub leading: Vec<usize>,
}

impl Wanted {
    /// The cases to set aside so that the wanted one applies at `root`, if it can.
    pub fn rivals(
        &self,
        matcher: &PlainMatcher,
        function: &Function,
        (root, rules, features): (Inst, RuleSet, Features),
    ) -> Option<Vec<usize>> {
        let mut rivals = Vec::new();
        loop {
            let winner = matcher.at(function, features, root).without(&rivals).winner(rules)?;
            match self.rival(matcher.model, &winner) {
                None => return Some(rivals),
                Some(rival) if keeps_symbols_out(&matcher.model.cases[rival]) => return None,
                Some(rival) => rivals.push(rival),
            }
        }
    }

    /// The outermost case of a match that turns away from the wanted one, unless that is used.
    fn rival(&self, model: &Model, found: &Match) -> Option<usize> {
        let leads = |case: &usize| self.leading.binary_search(case).is_ok();
        if found.uses(self.case) {
            return None;
        }
        let could_lead = |call: &&Match| matches!(model.cases[call.case].owner, Owner::Sub(sub) if model.subs[sub].cases.iter().any(leads));
        let call = found.calls.iter().map(|call| &call.1).find(could_lead);
        call.filter(|_| leads(&found.case)).map_or(Some(found.case), |call| self.rival(model, call))
    }
}
