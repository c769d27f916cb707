//! Rules that can never fire.

use super::cover::{Cover, Coverer, effort, totals};
use crate::graph::{flatten::Rule, place::Places, place::Test, tree, tree::CROWD, tree::Tree};
use crate::model::Model;
use crate::source::{Diagnostic, Span};
use matcher_runtime::table::Kinds;
use rustc_hash::FxHashMap;

/// The most rules that a message points at.
const MAX_SHOWN: usize = 6;

/// Gathers, graph by graph, which rules as written have an expansion that can fire.
pub(crate) struct DeadRules<'m> {
    model: &'m Model,
    totals: Vec<Kinds>,
    /// For each rule, those that hide it, or `None` once it is known to be alive.
    hiders: Vec<Option<Vec<usize>>>,
    false_guards: Vec<Option<Span>>,
}

impl<'m> DeadRules<'m> {
    pub fn new(model: &'m Model) -> Self {
        let rules = model.rules.len();
        DeadRules {
            model,
            totals: totals(model),
            hiders: vec![Some(Vec::new()); rules],
            false_guards: vec![None; rules],
        }
    }

    pub fn study(&mut self, places: &Places, rules: &[Rule], tree: &Tree) {
        let coverer = Coverer {
            model: self.model,
            places,
            rules,
            totals: &self.totals,
            trusts_macros: false,
            effort: effort(rules).into(),
        };
        let (mut candidates, mut by_defs) = (Vec::new(), FxHashMap::default());
        for (position, rule) in rules.iter().enumerate() {
            let case = &self.model.cases[rule.case];
            let Some(hiders) = &mut self.hiders[case.rule] else { continue };
            if let Some(guard) =
                case.guards.iter().find(|guard| guard.expr.as_constant() == Some(0))
            {
                self.false_guards[case.rule] = Some(guard.span);
                continue;
            }
            let space = coverer.space_of(rule);
            candidates.clear();
            // Among thousands of rules, many have the same defs, and those rule out most of the graph.
            let defs = rule.tests.iter().filter(|test| matches!(test, Test::Def(..)));
            let tree = match rules.len() > CROWD {
                true => by_defs
                    .entry(defs.collect::<Vec<_>>())
                    .or_insert_with_key(|defs| tree::given_defs(tree, defs)),
                false => tree,
            };
            coverer.candidates(tree, &space, position, &mut candidates);
            candidates.sort_unstable();
            candidates.dedup();
            match coverer.cover(space, &candidates) {
                Cover::By(found) => hiders.extend(
                    found.into_iter().map(|hider| self.model.cases[rules[hider].case].rule),
                ),
                _ => self.hiders[case.rule] = None,
            }
        }
    }

    pub fn faults(self) -> impl Iterator<Item = Diagnostic> {
        let model = self.model;
        model.rules.iter().enumerate().zip(self.hiders).zip(self.false_guards).filter_map(
            move |(((own, rule), hiders), guard)| {
                let mut hiders = hiders?;
                hiders.retain(|&hider| hider != own);
                hiders.sort_unstable();
                hiders.dedup();
                if hiders.is_empty() {
                    return Some(Diagnostic::new(
                        guard?,
                        format!("`{}` can never fire: this is always false", rule.name),
                    ));
                }
                let mut names: Vec<_> = hiders
                    .iter()
                    .take(MAX_SHOWN)
                    .map(|&hider| format!("`{}`", model.rules[hider].name))
                    .collect();
                names.extend(
                    (hiders.len() > MAX_SHOWN)
                        .then(|| format!("{} more", hiders.len() - MAX_SHOWN)),
                );
                let verb = if hiders.len() == 1 {
                    "comes first and takes"
                } else {
                    "come first and together take"
                };
                let error = Diagnostic::new(
                    rule.span,
                    format!(
                        "`{}` can never fire: {} {verb} all that it matches",
                        rule.name,
                        names.join(", ")
                    ),
                );
                let error = hiders.iter().take(MAX_SHOWN).fold(error, |error, &hider| {
                    error.label(model.rules[hider].span, "tried first")
                });
                Some(error.help(
                    "the order is by priority, then by the size of the pattern, then by position",
                ))
            },
        )
    }
}
