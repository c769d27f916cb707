//! Follows one instruction through the selector or the combine rules.

use super::Explainer;
use super::words::case_name;
use crate::plain_matcher::{Bound, Match};
use matcher_gen::model::Form;
use matcher_runtime::exec::{RuleSet, State};
use matcher_runtime::ir::{Function, Inst, Operand, opcode};
use matcher_runtime::select::Cause;
use matcher_runtime::{Context, Observer, Selector};

/// The most users that are named as folding an instruction.
const MAX_FOLDERS: usize = 10;

/// Watches the selector for what concerns one instruction.
struct Follower<'a> {
    explainer: &'a Explainer<'a>,
    inst: Inst,
    /// The function as it was when the instruction's turn came.
    on_arrival: Option<Function>,
    /// What was built in its place.
    built: Option<String>,
    /// The users whose patterns cover it, and their rules.
    folders: Vec<String>,
}

impl Observer for Follower<'_> {
    fn root(&mut self, function: &Function, root: Inst) {
        let explainer = self.explainer;
        if let Some(before) = &self.on_arrival {
            self.built.get_or_insert_with(|| explainer.built(before, function, self.inst));
        } else if root == self.inst {
            self.on_arrival = Some(function.clone());
        } else if let Some(winner) =
            explainer.matcher.at(function, explainer.features, root).winner(RuleSet::Select)
            && explainer.covers(function, &winner, self.inst)
        {
            let rule = case_name(explainer.matcher.model, winner.case);
            self.folders.push(format!("  {}\n    by {rule}\n", explainer.inst(function, root)));
        }
    }
}

impl Explainer<'_> {
    /// Selects a copy of the function, and says what becomes of one instruction. Those that no rule
    /// selects are passed by.
    pub fn selection(&self, function: &Function, inst: Inst) -> String {
        let (target, mut after) = (self.matcher.target, function.clone());
        let mut follower =
            Follower { explainer: self, inst, on_arrival: None, built: None, folders: Vec::new() };
        let (context, mut unselected) =
            (&mut Context::new(target).with_features(self.features), None);
        let result = Selector::new().select_with(
            context,
            &mut after,
            &mut follower,
            &mut |function, root| {
                unselected = unselected.take().or_else(|| (root == inst).then(|| function.clone()));
                true
            },
        );
        let Follower { on_arrival, built, mut folders, .. } = follower;
        if folders.len() > MAX_FOLDERS {
            let more = format!("  and {} more\n", folders.len() - MAX_FOLDERS);
            folders.splice(MAX_FOLDERS.., [more]);
        }
        let (folders, erased) = (folders.concat(), after.opcode(inst) == opcode::ERASED);
        let stopped = result
            .err()
            .filter(|error| !matches!(error.cause, Cause::Declined(_)) || error.inst != Some(inst));
        let mut text = match (on_arrival.or(unselected.clone()), &stopped) {
            (Some(before), _) => {
                let (choice, misses) = self.account(&before, inst, RuleSet::Select);
                let outcome = match choice {
                    Some(choice) => {
                        choice + &built.unwrap_or_else(|| self.built(&before, &after, inst))
                    }
                    None if unselected.is_some() => "No rule selects it.\n".into(),
                    None => self.by_driver(function, &after, inst),
                };
                self.inputs(&before, inst) + &outcome + &misses
            }
            (None, _) if erased && !folders.is_empty() => {
                return format!("It is not selected on its own. It is folded into:\n{folders}");
            }
            (None, Some(error)) if !erased && error.inst != Some(inst) => {
                let place = error.inst.map(|inst| format!("  {}\n", self.inst(function, inst)));
                return format!(
                    "Selection stops elsewhere: {error}\n{}",
                    place.unwrap_or_default()
                );
            }
            (None, _) => self.by_driver(function, &after, inst),
        };
        if let Some(error) = stopped.filter(|error| error.inst == Some(inst)) {
            text += &format!("\nSelection stops here: {error}.\n");
        }
        if !folders.is_empty() {
            text += &format!("\nIt is also folded into:\n{folders}");
        }
        text
    }

    /// Says which combine rule applies to an instruction as it stands.
    pub fn combination(&self, function: &Function, inst: Inst) -> String {
        let (choice, misses) = self.account(function, inst, RuleSet::Combine);
        let (mut state, mut after) = (State::default(), function.clone());
        let context = &mut Context::new(self.matcher.target).with_features(self.features);
        if let Some(found) = state.find(context, &mut after, inst, RuleSet::Combine, &mut ()) {
            // A rule that declines builds nothing, and its account says so.
            let _ = state.apply(context, &mut after, found);
        }
        let outcome = choice.map(|choice| choice + &self.built(function, &after, inst));
        self.inputs(function, inst)
            + outcome.as_deref().unwrap_or("No combine rule applies.\n")
            + &misses
    }

    fn by_driver(&self, before: &Function, after: &Function, inst: Inst) -> String {
        let (old, new) = (before.opcode(inst), after.opcode(inst));
        let forwards = old.is_copy() || old == opcode::G_CONSTANT_FOLD_BARRIER;
        let used = before
            .defs(inst)
            .iter()
            .any(|&def| before.reg_of(def).is_some_and(|reg| reg.uses() != 0));
        match new {
            opcode::ERASED if forwards && used => {
                "It needs no rule: any users read its input instead.\n".into()
            }
            opcode::ERASED if before.defs(inst).is_empty() => {
                "It needs no rule, and is erased.\n".into()
            }
            opcode::ERASED => {
                "It is dead: nothing that runs reads its result, so it is erased.\n".into()
            }
            _ => format!("It needs no rule, and is left as:\n  {}\n", self.inst(after, inst)),
        }
    }

    /// The defs of an instruction's inputs, with the counts of uses that rules see.
    fn inputs(&self, function: &Function, inst: Inst) -> String {
        let mut regs: Vec<_> =
            function.inputs(inst).iter().filter_map(|&op| function.reg_of(op)).collect();
        regs.dedup();
        let lines = regs.into_iter().filter_map(|reg| {
            let plural = if reg.uses() == 1 { "" } else { "s" };
            Some(format!("  {}  ; {} use{plural}\n", self.inst(function, reg.def()?), reg.uses()))
        });
        let lines: String = lines.collect();
        if lines.is_empty() { lines } else { format!("It reads:\n{lines}\n") }
    }

    /// The instructions that have taken the place of `root`.
    fn built(&self, before: &Function, after: &Function, root: Inst) -> String {
        if after.opcode(root) == before.opcode(root)
            && after.inst_limit() == before.inst_limit()
            && after.operands(root) == before.operands(root)
        {
            return String::new();
        }
        let block = after.insts(before.inst(root).block());
        let new = block.filter(|&inst| inst == root || inst.0 as usize >= before.inst_limit());
        let lines: String = new.map(|inst| format!("  {}\n", self.inst(after, inst))).collect();
        if lines.is_empty() {
            "\nIt builds nothing.\n".into()
        } else {
            format!("\nIt builds:\n{lines}")
        }
    }

    /// Whether a match takes in an instruction below its root.
    fn covers(&self, function: &Function, winner: &Match, inst: Inst) -> bool {
        let def = |operand: &Operand| function.reg_of(*operand)?.def();
        let mut covered = false;
        winner.walk(&mut |used| {
            covered |= used.bound.contains(&Bound::Inst(inst));
            let Some(pattern) = self.matcher.model.cases[used.case].variants.get(used.variant)
            else {
                return;
            };
            pattern.walk(&mut |pattern| {
                let Bound::Operand(operand) = used.bound[pattern.var.0 as usize] else { return };
                let chain = std::iter::successors(def(&operand), |&link| {
                    def(function.inputs(link).first()?)
                });
                covered |= match pattern.form {
                    Form::Constant(_) => chain.into_iter().any(|link| link == inst),
                    Form::Through(_) => chain
                        .take_while(|&link| function.opcode(link).is_copy())
                        .any(|link| link == inst),
                    _ => false,
                };
            });
        });
        covered
    }
}
