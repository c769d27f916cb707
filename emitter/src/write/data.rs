//! The jump tables and constants that follow a function's code.

use super::Pen;
use crate::encode::{Arg, Fixup, Label};
use crate::error::{Error, Result};
use crate::program::NONE;

impl Pen<'_, '_> {
    pub(super) fn table_label(&self, table: u32) -> Option<Label> {
        let first = self.input.program.graph.nodes.len() as u32;
        self.input.function.jump_table(table).map(|_| Label(first + table))
    }

    pub(super) fn constant_label(&self, entry: u32) -> Option<Label> {
        let function = self.input.function;
        let first = (self.input.program.graph.nodes.len() + function.jump_tables().len()) as u32;
        let at = entry.checked_sub(function.pool_entries().next()?.0)?;
        Some(Label(first + at)).filter(|_| (at as usize) < function.pool_entries().size_hint().0)
    }

    pub(super) fn data(&mut self) -> Result<()> {
        let function = self.input.function;
        (0..function.jump_tables().len() as u32).try_for_each(|table| self.jump_table(table))?;
        // The largest come first, so that the rest need no padding.
        for size in [16, 8, 4, 2, 1] {
            let mut is_aligned = false;
            for (entry, constant) in function.pool_entries() {
                if constant.format.bits().div_ceil(8).next_power_of_two() == size
                    && let Some(label) = self.constant_label(entry)
                {
                    if !core::mem::replace(&mut is_aligned, true) {
                        self.assembler.align(size, size);
                    }
                    self.bind(label);
                    self.assembler.data(&constant.bits.to_le_bytes()[..size as usize]);
                }
            }
        }
        Ok(())
    }

    /// Each entry is the distance from the table's start to the way to its block.
    fn jump_table(&mut self, table: u32) -> Result<()> {
        let (function, graph) = (self.input.function, &self.input.program.graph);
        let fixup = Fixup::named(self.input.machine.target, "relative32");
        let fixup =
            fixup.ok_or_else(|| Error::unsupported("a jump table needs the fixup `relative32`"))?;
        let mut ways = core::mem::take(&mut self.notes.ways);
        ways.resize(graph.node_of.len(), NONE);
        let user =
            Some(self.input.program.table_users[table as usize]).filter(|&user| user != NONE);
        let successors = user.map_or(&[][..], |user| graph.successors.of(user as usize));
        successors.iter().for_each(|to| ways[graph.nodes[to.index()].goal.0 as usize] = to.0);
        self.assembler.align(4, 4);
        self.table_label(table).inspect(|&label| self.bind(label));
        for (at, block) in (0..).zip(function.jump_table(table).unwrap_or_default()) {
            let label = self.label(ways.get(block.0 as usize).copied().unwrap_or(NONE));
            self.assembler.refer(fixup, Arg::Local { label, flag: 0, addend: 4 * at })?;
        }
        self.notes.ways = ways;
        Ok(())
    }
}
