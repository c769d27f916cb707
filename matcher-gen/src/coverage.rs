//! Counts how often each rule is used.

use crate::model::{Model, Owner, Step};
use crate::{Binding, Compiled};
use matcher_runtime::Observer;
use matcher_runtime::ir::{Function, Inst, Operand};

/// A case that applies, and the cases that it takes from the fragments and macros it calls.
#[derive(Clone, Default)]
struct Choice {
    rules: Vec<usize>,
    /// How many instructions they build.
    cost: usize,
}

/// A match under way: a root's, or that of a fragment or macro.
#[derive(Default)]
struct Frame {
    /// Where it starts in its caller's frame.
    slot: u8,
    /// What the latest call with a frame at each slot chose.
    calls: Vec<(u8, Choice)>,
    chosen: Option<Choice>,
}

/// An observer that counts uses. A case of a fragment or macro counts only when the rule that called
/// it applies, so a match that is thrown away adds nothing.
pub struct Coverage<'a> {
    model: &'a Model,
    compiled: &'a Compiled,
    frames: Vec<Frame>,
    /// The uses of each of [`Model::rules`].
    pub uses: Vec<u64>,
}

impl<'a> Coverage<'a> {
    /// Counts for runs of `compiled`, starting from nothing.
    pub fn new(model: &'a Model, compiled: &'a Compiled) -> Self {
        Coverage { model, compiled, frames: Vec::new(), uses: vec![0; model.rules.len()] }
    }

    fn choice(&self, binding: &Binding, frame: &Frame) -> Choice {
        let case = &self.model.cases[binding.case];
        let cost = case
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Inst(_) | Step::Set { .. }))
            .count();
        let mut choice = Choice { rules: vec![case.rule], cost };
        for (_, inner) in frame.calls.iter().filter(|(slot, _)| binding.calls.contains(slot)) {
            choice.rules.extend(&inner.rules);
            choice.cost += inner.cost;
        }
        choice
    }
}

impl Observer for Coverage<'_> {
    fn root(&mut self, _: &Function, _: Inst) {
        self.frames.clear();
        self.frames.push(Frame::default());
    }

    fn call(&mut self, slot: u8) {
        self.frames.push(Frame { slot, ..Frame::default() });
    }

    fn back(&mut self) {
        if let (Some(Frame { slot, chosen, .. }), Some(caller)) =
            (self.frames.pop(), self.frames.last_mut())
        {
            caller.calls.retain(|(other, _)| *other != slot);
            caller.calls.extend(chosen.map(|choice| (slot, choice)));
        }
    }

    fn matched(&mut self, _: &Function, position: u32, _: &[Operand]) {
        let (Some(binding), Some(frame)) = (self.compiled.binding_at(position), self.frames.last())
        else {
            return;
        };
        let choice = self.choice(binding, frame);
        match (self.model.cases[binding.case].owner, self.frames.last_mut()) {
            (Owner::Sub(_), Some(frame)) => {
                if frame.chosen.as_ref().is_none_or(|best| choice.cost < best.cost) {
                    frame.chosen = Some(choice);
                }
            }
            _ => choice.rules.into_iter().for_each(|rule| self.uses[rule] += 1),
        }
    }
}
