//! Writes a function's blocks.

use super::Printer;
use crate::ir::Block;
use crate::mir::spelling::BlockText;

impl Printer<'_> {
    pub(super) fn blocks(&mut self) {
        let (function, spelling) = (self.function, self.spelling);
        let mut indent = "    ";
        for block in function.layout() {
            let text = spelling.blocks.get(block.0 as usize);
            match text {
                Some(text) => {
                    indent = text.indent;
                    self.amended_heading(block, text);
                }
                None if spelling.blocks.is_empty() => self.heading(block, "  ", indent),
                None => self.heading(block, indent, indent),
            }
            for inst in function.insts(block) {
                self.put(indent);
                self.inst(inst);
                self.put("\n");
            }
            self.put(text.map_or("", |text| text.footing));
            self.end_line();
        }
    }

    /// Copies a block's heading, but for any line that no longer holds.
    #[inline]
    fn amended_heading(&mut self, block: Block, text: &BlockText) {
        let (function, read) = (self.function, text.data);
        if function.blocks[block.0 as usize] == read {
            self.put(text.heading);
            return self.end_line();
        }
        let new_successors = function.successors(block) != read.successors.of(&function.edges);
        let new_live_ins =
            function.block_live_ins(block) != read.live_ins.of(&function.block_live_ins);
        let is_stale = |line: &str| {
            let starts = |key| line.trim_ascii_start().starts_with(key);
            new_successors && starts("successors:") || new_live_ins && starts("liveins:")
        };
        let lists = text.heading.trim_ascii_end();
        self.out.extend(lists.split_inclusive('\n').filter(|line| !is_stale(line)));
        self.end_line();
        if new_successors {
            self.successors(block, text.indent);
        }
        if new_live_ins {
            self.block_live_ins(block, text.indent);
        }
        self.put(text.heading[lists.len()..].split_once('\n').map_or("", |(_, blanks)| blanks));
        self.end_line();
    }

    fn heading(&mut self, block: Block, label_indent: &str, indent: &str) {
        self.put(label_indent);
        self.block_name("bb.", block);
        self.put(":\n");
        if !self.function.successors(block).is_empty() || self.function.blocks().len() > 1 {
            self.successors(block, indent);
        }
        self.block_live_ins(block, indent);
    }

    fn successors(&mut self, block: Block, indent: &str) {
        self.out.extend([indent, "successors:"]);
        for (index, &successor) in self.function.successors(block).iter().enumerate() {
            self.block_name(if index == 0 { " %bb." } else { ", %bb." }, successor);
        }
        self.put("\n");
    }

    fn block_live_ins(&mut self, block: Block, indent: &str) {
        let regs = self.function.block_live_ins(block);
        if regs.is_empty() {
            return;
        }
        self.out.extend([indent, "liveins:"]);
        for (index, &reg) in regs.iter().enumerate() {
            self.put(if index == 0 { " " } else { ", " });
            self.physical(reg);
        }
        self.put("\n");
    }
}
