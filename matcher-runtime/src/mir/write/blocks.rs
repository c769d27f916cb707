//! Writes a function's blocks, with the comments that stood among their instructions.

use super::Printer;
use crate::ir::{Block, Inst};
use crate::mir::spelling::Comment;

impl Printer<'_> {
    pub(super) fn blocks(&mut self) {
        let (function, spelling) = (self.function, self.spelling);
        let mut indent = "    ";
        for block in function.blocks() {
            let text = spelling.blocks.get(block.0 as usize);
            let mut comments =
                text.map_or(&[][..], |text| &spelling.comments[text.comments.clone()]);
            match text {
                Some(text) => {
                    indent = text.indent;
                    self.put(text.heading);
                    self.end_line();
                }
                None if spelling.blocks.is_empty() => self.heading(block, "  ", indent),
                None => self.heading(block, indent, indent),
            }
            // New instructions stand for one after the last that survives.
            let mut reached = function.end(block);
            for inst in function.insts(block) {
                let was_read = (inst.0 as usize) < spelling.spans.len();
                reached = if was_read { inst } else { reached };
                let due = Inst(reached.0 + u32::from(!was_read));
                while let [comment, later @ ..] = comments
                    && (comment.inst, comment.trails) < (due, true)
                {
                    self.comment(comment, indent);
                    comments = later;
                }
                self.put(indent);
                self.inst(inst);
                if let [comment, later @ ..] = comments
                    && comment.inst == inst
                {
                    self.out.extend([" ", comment.text]);
                    comments = later;
                }
                self.put("\n");
            }
            comments.iter().for_each(|comment| self.comment(comment, indent));
            self.put(text.map_or("", |text| text.footing));
            self.end_line();
        }
    }

    fn comment(&mut self, comment: &Comment, indent: &str) {
        match comment.trails {
            true => self.out.extend([indent, comment.text, "\n"]),
            false => self.put(comment.text),
        }
    }

    fn heading(&mut self, block: Block, label_indent: &str, indent: &str) {
        let function = self.function;
        self.put(label_indent);
        self.block_name("bb.", block);
        self.put(":\n");
        let is_last = block.0 as usize + 1 == function.blocks().len();
        if !function.successors(block).is_empty() || !is_last {
            self.out.extend([indent, "successors:"]);
            for (index, &successor) in function.successors(block).iter().enumerate() {
                self.block_name(if index == 0 { " %bb." } else { ", %bb." }, successor);
            }
            self.put("\n");
        }
        if !function.block_live_ins(block).is_empty() {
            self.out.extend([indent, "liveins:"]);
            for (index, &reg) in function.block_live_ins(block).iter().enumerate() {
                self.put(if index == 0 { " " } else { ", " });
                self.physical(reg);
            }
            self.put("\n");
        }
    }
}
