//! The interpreter: finds the rule for one instruction, and builds its output.
//!
//! Finding changes nothing that a function shows. Nothing here trusts a slot to hold what the
//! table expects, so a table that passes validation cannot make it panic. Unchecked indexing
//! would save only a few percent, which does not pay for `unsafe`.

mod aliases;
mod constant;
mod emit;
mod fold;
mod inputs;
mod matcher;
mod rare;
mod state;
mod template;

pub use constant::{float_constant, int_constant, through_copies};
pub use state::{Captured, State};

use crate::ir::{Function, Inst, Reg};
use crate::table::Span;
use crate::{Features, Hooks, Observer, Target};

/// What a run depends on besides the function.
#[non_exhaustive]
pub struct Context<'a> {
    /// The rules.
    pub target: &'a Target,
    /// The features that are on.
    pub features: Features,
    /// The hooks, if the target declares any.
    pub hooks: Option<&'a mut dyn Hooks>,
}

impl<'a> Context<'a> {
    /// A target with its base features and no hooks.
    pub fn new(target: &'a Target) -> Self {
        Context { target, features: target.base_features(), hooks: None }
    }

    /// The fold of the features that are not as in the base, which chooses between decision graphs.
    #[inline]
    pub(crate) fn unusual(&self) -> u64 {
        let (own, base) = (self.features, self.target.base_features());
        ((own - base) | (base - own)).folded()
    }

    /// The same with these features.
    pub fn with_features(self, features: Features) -> Self {
        Context { features, ..self }
    }

    /// The same with these hooks.
    pub fn with_hooks(self, hooks: &'a mut dyn Hooks) -> Self {
        Context { hooks: Some(hooks), ..self }
    }
}

/// Which of a target's rules to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum RuleSet {
    Select,
    Combine,
}

/// A rule that applies. Its bindings stay in the [`State`] until the next search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// The instruction.
    pub root: Inst,
    /// Where the match ended in the code: see [`Target::expansion_at`].
    pub position: u32,
}

/// A rule applied that stops selection, for a reason in the table's strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declined(pub Span);

impl State {
    /// Finds the first rule that applies to an instruction.
    pub fn find(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        rules: RuleSet,
        observer: &mut impl Observer,
    ) -> Option<Match> {
        let dispatch = context.target.dispatch(function.opcode(root));
        let entry = if rules == RuleSet::Select {
            dispatch.entry(context.unusual())
        } else {
            dispatch.combine
        };
        let (position, _) = self.run(
            context.target,
            context,
            function,
            (root, function.inst(root).first),
            entry,
            observer,
        )?;
        Some(Match { root, position })
    }

    /// Builds the output of the last match in its root's place.
    ///
    /// Where a result is an existing register, the use counts move to it at once but the operands
    /// do not: the caller renames the pairs in [`State::replaced`].
    pub fn apply(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        found: Match,
    ) -> Result<(), Declined> {
        let op = &context.target.table().code[found.position as usize];
        self.build(context.target, context, function, found.root, op)
    }

    /// The registers replaced so far, oldest first, each with the one that takes its place.
    pub fn replaced(&self) -> &[(Reg, Reg)] {
        self.aliases.pairs()
    }

    /// Renames the replaced registers throughout a function, in one sweep, and forgets them.
    pub fn rename_replaced(&mut self, function: &mut Function) {
        self.aliases.sweep(function, 0, &[], &[]);
    }

    /// Forgets all that was learnt of a function. Call it before the next one.
    pub fn reset(&mut self) {
        self.aliases.clear();
        self.reread.clear();
        self.forget_barriers();
    }

    /// Forgets where loads can move to. Call it after an edit that adds or moves a write to memory.
    pub fn forget_barriers(&mut self) {
        self.window.forget();
    }
}
