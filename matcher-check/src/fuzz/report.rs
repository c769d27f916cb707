//! What a run found.

use crate::explain::words::case_name;
use matcher_gen::model::Model;
use matcher_runtime::exec::RuleSet;
use matcher_runtime::ir::Function;
use matcher_runtime::{Features, Target, mir};

/// The check that a function failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// The output does not compute what the input does.
    WrongResult,
    /// The output fails the verifier, or has an immediate that does not fit its field.
    InvalidCode,
    /// The table and the plain matcher differ on a rule, a binding or what is built.
    Disagreement,
    /// The output depends on debug instructions.
    DebugChangesCode,
    /// Something panicked.
    Panic,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Fault::WrongResult => "wrong result",
            Fault::InvalidCode => "invalid code",
            Fault::Disagreement => "the table differs from the rules",
            Fault::DebugChangesCode => "debug instructions change the code",
            Fault::Panic => "panic",
        })
    }
}

/// A function that fails, shrunk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The check that it fails.
    pub fault: Fault,
    /// How.
    pub message: String,
    /// The number of the case that it was shrunk from.
    pub case: u64,
    /// The expansions that applied, as indices into [`Model::cases`]; the most suspect first.
    pub applied: Vec<usize>,
    /// The better expansions that were passed over, and that hide the fault from `gisel select`.
    pub set_aside: Vec<usize>,
    /// The rules that it was put through.
    #[doc(hidden)]
    pub rules: RuleSet,
    /// The features that were on.
    pub features: Features,
    /// The function.
    pub function: Function,
    /// What it became.
    pub output: Function,
}

impl Failure {
    /// The most suspect rule, as an index into [`Model::rules`].
    pub fn rule(&self, model: &Model) -> Option<usize> {
        self.applied.first().map(|&case| model.cases[case].rule)
    }

    /// One line that names the fault and the most suspect rule.
    pub fn summary(&self, model: &Model) -> String {
        let rule = self.applied.first().map(|&case| format!(" at {}", case_name(model, case)));
        format!("{}{}: {}", self.fault, rule.unwrap_or_default(), self.message)
    }

    /// The function as a file that `gisel select` and `gisel explain` read, features and all.
    pub fn to_mir(&self, model: &Model, target: &Target) -> String {
        let summary = self.summary(model).replace(char::is_control, " ");
        format!("# {summary}\n{}", mir::print_file(target, &self.function, "f", self.features))
    }
}

/// What a run found. Rules are indices into [`Model::rules`], which has the cases of fragments and
/// macros too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How many functions were tried.
    pub cases: u64,
    /// How many of them were selected and then evaluated alike.
    pub evaluated: u64,
    /// How many rules functions were made from.
    pub rules: usize,
    /// How many of them applied in a function that was evaluated.
    pub rules_evaluated: usize,
    /// Those of them that never applied.
    pub never_fired: Vec<usize>,
    /// Those that applied, but never in a function that could be evaluated.
    pub never_evaluated: Vec<usize>,
    /// The expansions that never applied although others of their rule did.
    #[doc(hidden)]
    pub idle_expansions: Vec<usize>,
    /// Those that applied but were never evaluated, although others of their rule were.
    #[doc(hidden)]
    pub unevaluated_expansions: Vec<usize>,
    /// One failure for each suspect rule and kind of fault.
    pub failures: Vec<Failure>,
}

impl Report {
    pub(super) fn new(
        model: &Model,
        rules: &[usize],
        cases: u64,
        evaluated: u64,
        counts: &[[u64; 2]],
        mut failures: Vec<Failure>,
    ) -> Self {
        let size = |failure: &Failure| failure.function.all_insts().count();
        failures.sort_by_key(|failure| {
            (failure.rule(model), failure.fault, size(failure), failure.case)
        });
        failures.dedup_by_key(|failure| (failure.rule(model), failure.fault));
        let expansions = |rule: usize| model.rules[rule].cases.iter().copied();
        let ever = |rule: usize, what: usize| expansions(rule).any(|case| counts[case][what] != 0);
        let (fired, never_fired): (Vec<_>, _) = rules.iter().partition(|&&rule| ever(rule, 0));
        let builds = |rule| expansions(rule).any(|case| model.cases[case].decline.is_none());
        let unevaluated = fired.iter().copied().filter(|&rule| !ever(rule, 1) && builds(rule));
        let idle =
            fired.iter().flat_map(|&rule| expansions(rule)).filter(|&case| counts[case][0] == 0);
        let (never_evaluated, idle_expansions) = (unevaluated.collect(), idle.collect());
        let partly = fired.iter().filter(|&&rule| ever(rule, 1)).flat_map(|&rule| expansions(rule));
        let unevaluated_expansions = partly
            .filter(|&case| {
                matches!(counts[case], [(1..), 0]) && model.cases[case].decline.is_none()
            })
            .collect();
        let (rules, rules_evaluated) =
            (rules.len(), fired.iter().filter(|&&rule| ever(rule, 1)).count());
        Self {
            cases,
            evaluated,
            rules,
            rules_evaluated,
            never_fired,
            never_evaluated,
            idle_expansions,
            unevaluated_expansions,
            failures,
        }
    }

    /// How many rules applied at least once.
    pub fn rules_fired(&self) -> usize {
        self.rules - self.never_fired.len()
    }
}
