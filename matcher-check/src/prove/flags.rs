//! The flags of matched instructions, and whether an output may have those that it is given.

use super::instance::Instance;
use super::tracked::Present;
use crate::semantics::{Behaviour, Port};
use matcher_gen::expr::Id;
use matcher_gen::model::{InstPattern, InstStep, Owner, Step};
use matcher_runtime::ir::{Effects, Flags};

pub fn value_of(flags: &Present, wanted: Flags) -> Option<Id> {
    flags.iter().find(|flag| flag.0 == wanted).map(|flag| flag.1)
}

fn name(flag: Flags) -> &'static str {
    Flags::NAMES.iter().find(|named| named.0 == flag).map_or("?", |named| named.1)
}

impl Instance<'_, '_> {
    /// The flags that a step copies, but for those that it inherits whatever its author says.
    fn kept_by(&self, step: &InstStep) -> Flags {
        let is_whole_output = self.case.steps.len() == 1 && self.case.owner == Owner::Select;
        let raises = self.model.effects(step.opcode).contains(Effects::FP_EXCEPTION);
        let inherits = is_whole_output && raises && step.keep_from.is_none();
        step.keep - Flags::INHERITED - if inherits { Flags::FAST_MATH } else { Flags::empty() }
    }

    /// Flags only loosen what an instruction must give, so the hardest case has no more than the
    /// pattern demands. That is not so of those that the output copies.
    pub(super) fn matched_flags(&mut self, inst: &InstPattern) -> Present {
        let mut kept = self.case.steps.iter().fold(Flags::empty(), |kept, step| match step {
            Step::Inst(step) => kept | self.kept_by(step),
            _ => kept,
        });
        if let Some(shared) = inst
            .opcode
            .shared()
            .filter(|_| inst.intrinsic.is_none() && self.case.owner != Owner::Combine)
        {
            kept &= shared.flags;
        }
        let mut flags: Present =
            inst.flags.iter().map(|flag| (flag, self.terms.boolean(true))).collect();
        for flag in (kept - inst.flags - inst.not_flags).iter() {
            let value = self.terms.undefined(1);
            self.mentions.push((format!("{} is set", name(flag)), value));
            flags.push((flag, value));
        }
        flags
    }

    /// The flags of a built instruction that say something about values.
    pub(super) fn built_flags(&mut self, step: &InstStep) -> Present {
        let set = (step.flags - Flags::INHERITED).iter();
        let mut flags: Present = set.map(|flag| (flag, self.terms.boolean(true))).collect();
        let kept = self.kept_by(step) - step.flags;
        let from =
            step.keep_from.or(self.root.map(|root| root.0)).and_then(|var| self.flags.get(&var));
        flags.extend(from.into_iter().flatten().filter(|flag| kept.contains(flag.0)));
        flags
    }

    /// Checks the flags of a built instruction that its behaviour does not read. One that lets later
    /// passes compute something else must have been on the root.
    pub(super) fn check_licences(
        &mut self,
        step: &InstStep,
        flags: &Present,
        behaviour: &Behaviour,
    ) {
        let (opcode, no) = (self.model.opcode_name(step.opcode), self.terms.boolean(false));
        let mut unread = flags.clone();
        unread.retain(|flag| behaviour.ports().all(|port| port != Port::Flag(flag.0)));
        let root_raises = self
            .root
            .is_some_and(|root| self.model.effects(root.1).contains(Effects::FP_EXCEPTION));
        if root_raises && step.flags.contains(Flags::NOFPEXCEPT) {
            unread.push((Flags::NOFPEXCEPT, self.terms.boolean(true)));
        }
        for (flag, is_set) in unread {
            if (Flags::FAST_MATH | Flags::NOFPEXCEPT).contains(flag) {
                let on_root = self.root.and_then(|root| value_of(&self.flags[&root.0], flag));
                let fault =
                    format!("its `{opcode}` has `{}`, and the pattern's root has not", name(flag));
                self.effects
                    .faults
                    .push((fault, self.terms.but_not(is_set, on_root.unwrap_or(no))));
            } else if !self.model.is_generic(step.opcode) {
                let why = format!("the semantics of `{opcode}` give `{}` no meaning", name(flag));
                self.unmodelled.get_or_insert(why);
            }
        }
    }

    /// Tells a counterexample of the flags that may have spoilt a target instruction's result.
    pub(super) fn mention_flags(&mut self, step: &InstStep, flags: &Present) {
        let opcode = self.model.opcode_name(step.opcode);
        for &(flag, is_set) in flags {
            let note = format!(
                "where the `{}` on `{opcode}` is untrue, its result may be anything",
                name(flag)
            );
            self.notes.push((note, is_set));
        }
    }
}
