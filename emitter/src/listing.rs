//! Which rule built each instruction.

use alloc::vec::Vec;
use matcher_runtime::ir::{Function, Inst, Operand};
use matcher_runtime::{Context, Observer, Rule, SelectError, Selector, Target};

/// A rule builds instructions that are newer than any before it, and may reuse its root.
#[derive(Default)]
pub struct Origins {
    /// For each instruction, where its rule's match ended in the table.
    positions: Vec<Option<u32>>,
    root: Inst,
    matched: Option<u32>,
}

impl Origins {
    pub fn select(
        &mut self,
        selector: &mut Selector,
        context: &mut Context,
        function: &mut Function,
    ) -> Result<(), SelectError> {
        self.positions.clear();
        self.matched = None;
        selector.select_with(context, function, self, &mut |_, _| false)?;
        self.settle(function);
        Ok(())
    }

    fn settle(&mut self, function: &Function) {
        let matched = self.matched.take();
        self.positions.resize(function.inst_limit(), matched);
        if matched.is_some() {
            self.positions[self.root.0 as usize] = matched;
        }
    }

    pub fn rule<'t>(&self, target: &'t Target, inst: Inst) -> Option<Rule<'t>> {
        target.rule_at((*self.positions.get(inst.0 as usize)?)?)
    }
}

impl Observer for Origins {
    fn root(&mut self, function: &Function, root: Inst) {
        self.settle(function);
        self.root = root;
    }

    fn matched(&mut self, _: &Function, position: u32, _: &[Operand]) {
        self.matched = Some(position);
    }
}
