//! Says which rule selects or combines an instruction, and why each better one does not.

mod follow;
pub mod words;

use crate::plain_matcher::{Bound, Match, Miss, PlainMatcher};
use matcher_gen::model::{Model, Owner, Sort};
use matcher_runtime::exec::RuleSet;
use matcher_runtime::ir::{Function, Inst};
use matcher_runtime::mir::{self, Reader};
use matcher_runtime::{Features, Target};
use words::{case_name, why};

/// How many misses [`nearest_misses`] gives.
const NEAREST: usize = 3;

/// The rules that come nearest to selecting an instruction, each with what it lacks, on one line.
pub fn nearest_misses(
    model: &Model,
    target: &Target,
    features: Features,
    function: &Function,
    inst: Inst,
) -> Vec<String> {
    let explainer = Explainer::new(model, target, features);
    let (_, mut misses) = explainer.contest(function, inst, RuleSet::Select);
    misses.sort_by_key(|family| family.distance(model));
    misses.iter().take(NEAREST).map(|family| explainer.miss(function, &family.nearest)).collect()
}

/// Explains the instructions of functions that have passed the verifier.
pub struct Explainer<'a> {
    matcher: PlainMatcher<'a>,
    features: Features,
    reader: Option<&'a Reader<'a>>,
}

/// The expansions of one rule that do not apply.
struct Family {
    nearest: Miss,
    others: usize,
}

impl Family {
    /// Orders rules by how near they come: those that lack only a feature, then by what held.
    fn distance(&self, model: &Model) -> impl Ord + use<> {
        let Miss { reason, progress, case, .. } = &self.nearest;
        let featureless = matches!(reason, crate::plain_matcher::Reason::Features(_));
        (!featureless, std::cmp::Reverse(*progress), model.cases[*case].size)
    }
}

/// Adds a miss to its rule's family, which keeps the one that got furthest.
fn gather(model: &Model, families: &mut Vec<Family>, miss: Miss) {
    let rule = |miss: &Miss| model.cases[miss.case].rule;
    let Some(family) = families.iter_mut().find(|family| rule(&family.nearest) == rule(&miss))
    else {
        return families.push(Family { nearest: miss, others: 0 });
    };
    family.others += usize::from(family.nearest.case != miss.case);
    if miss.progress > family.nearest.progress {
        family.nearest = miss;
    }
}

impl<'a> Explainer<'a> {
    /// An explainer for `model`, of which `target` was compiled.
    pub fn new(model: &'a Model, target: &'a Target, features: Features) -> Self {
        Self { matcher: PlainMatcher::new(model, target), features, reader: None }
    }

    /// Names registers as the text does that `reader` last read.
    pub fn spelt_by(self, reader: &'a Reader<'a>) -> Self {
        Self { reader: Some(reader), ..self }
    }

    fn inst(&self, function: &Function, inst: Inst) -> String {
        let plain = || mir::print_inst(self.matcher.target, function, inst);
        self.reader.map_or_else(plain, |reader| reader.show(function, inst))
    }

    fn bound(&self, function: &Function, bound: Bound) -> String {
        match (bound, self.reader) {
            (Bound::Operand(operand), Some(reader)) if operand.as_reg().is_some() => {
                operand.as_reg().map(|reg| reader.show_reg(function, reg)).unwrap_or_default()
            }
            _ => words::show_bound(self.matcher.model, function, bound),
        }
    }

    fn miss(&self, function: &Function, miss: &Miss) -> String {
        let name = case_name(self.matcher.model, miss.case);
        format!("{name}: {}", why(&self.matcher, function, miss))
    }

    /// The rule that applies, and those tried before it.
    fn contest(
        &self,
        function: &Function,
        inst: Inst,
        rules: RuleSet,
    ) -> (Option<Match>, Vec<Family>) {
        let mut families = Vec::new();
        for &case in self.matcher.candidates(rules, function.opcode(inst)) {
            match self.matcher.at(function, self.features, inst).thorough().try_case(case) {
                Ok(winner) => return (Some(winner), families),
                Err(miss) => gather(self.matcher.model, &mut families, miss),
            }
        }
        (None, families)
    }

    /// The account of a contest: the part before what is built, and the part after.
    fn account(&self, function: &Function, inst: Inst, rules: RuleSet) -> (Option<String>, String) {
        let model = self.matcher.model;
        let (winner, mut families) = self.contest(function, inst, rules);
        let mut passed_over = Vec::new();
        let choice = winner.as_ref().map(|winner| {
            let mut misses = Vec::new();
            let mut watcher = |miss: &Miss| misses.push(miss.clone());
            let _ = self
                .matcher
                .at(function, self.features, inst)
                .thorough()
                .watch(&mut watcher)
                .try_case(winner.case);
            for (_, call) in &winner.calls {
                let better = misses.iter().filter(|miss| is_passed_over(model, miss, call));
                better.for_each(|miss| gather(model, &mut passed_over, miss.clone()));
            }
            families.retain(|family| {
                model.cases[family.nearest.case].rule != model.cases[winner.case].rule
            });
            self.choice(function, winner, rules)
        });
        if choice.is_none() {
            families.sort_by_key(|family| family.distance(model));
        }
        let heading = if choice.is_some() {
            "Better rules that do not apply"
        } else {
            "The rules, nearest first"
        };
        let misses = self.list(function, heading, &families)
            + &self.list(function, "Better cases that do not apply", &passed_over);
        (choice, misses)
    }

    fn list(&self, function: &Function, heading: &str, families: &[Family]) -> String {
        let lines = families.iter().map(|family| {
            let others = match family.others {
                0 => String::new(),
                others => format!(" (the nearest of {} rows)", others + 1),
            };
            format!("  {}{others}\n", self.miss(function, &family.nearest))
        });
        let heading = families.first().map(|_| format!("\n{heading}:\n"));
        heading.into_iter().chain(lines).collect()
    }

    fn choice(&self, function: &Function, winner: &Match, rules: RuleSet) -> String {
        let model = self.matcher.model;
        let case = &model.cases[winner.case];
        let verb = match (&case.decline, rules) {
            (Some(_), _) => "Declined",
            (None, RuleSet::Select) => "Selected",
            (None, RuleSet::Combine) => "Combined",
        };
        let commuted = if winner.variant == 0 { "" } else { ", commuted" };
        let mut text = format!("{verb} by {}{commuted}:\n", case_name(model, winner.case));
        for line in model.sources.snippet(model.rules[case.rule].span).lines() {
            text += &format!("    {line}\n");
        }
        self.bindings(function, winner, 1, &mut text);
        text
    }

    fn bindings(&self, function: &Function, found: &Match, depth: usize, text: &mut String) {
        let model = self.matcher.model;
        let case = &model.cases[found.case];
        let named = case.vars.iter().zip(&found.bound).filter_map(|(var, &bound)| {
            let shown = bound != Bound::Unset && var.sort != Sort::Inst;
            Some(format!(
                "{} = {}",
                var.name.as_ref().filter(|_| shown)?,
                self.bound(function, bound)
            ))
        });
        let (named, indent) = (named.collect::<Vec<_>>().join(", "), "  ".repeat(depth));
        match case.owner {
            Owner::Sub(_) => {
                let colon = if named.is_empty() { "" } else { ": " };
                *text += &format!("{indent}by {}{colon}{named}\n", case_name(model, found.case));
            }
            _ if named.is_empty() => {}
            _ => *text += &format!("{indent}with {named}\n"),
        }
        let deeper = depth + usize::from(matches!(case.owner, Owner::Sub(_)));
        found.calls.iter().for_each(|(_, call)| self.bindings(function, call, deeper, text));
    }
}

/// Whether a case of a fragment was tried on the same register as `chosen`, and before it.
fn is_passed_over(model: &Model, miss: &Miss, chosen: &Match) -> bool {
    let [missed, taken] = [miss.case, chosen.case].map(|case| &model.cases[case]);
    let (Some(own), Some(other)) = (missed.variants.first(), taken.variants.first()) else {
        return false;
    };
    missed.owner == taken.owner
        && missed.rule != taken.rule
        && miss.bound[own.var.0 as usize] == chosen.bound[other.var.0 as usize]
}
