//! The lines of a body: labels, block headings, comments and instructions.

use super::Reader;
use crate::ir::{Block, Function, Run};
use crate::mir::spelling::BlockText;
use crate::mir::{Parsed, cursor::Cursor};

impl<'a> Reader<'a> {
    pub(super) fn read_blocks(&mut self, function: &mut Function, body: Cursor<'a>) -> Parsed {
        self.cursor = body;
        let mut line = self.next_line();
        let first = line;
        if self.cursor.is_done() {
            return Err(self.cursor.fault(self.cursor.at, "this function has no blocks"));
        }
        while !self.cursor.is_done() {
            line = self.read_block(function, line)?;
        }
        self.blocks_span = first..line;
        self.reserve_numbers();
        self.edges.resolve(self.target, function, &self.spelling)?;
        self.spelling
            .blocks
            .iter_mut()
            .zip(&function.blocks)
            .for_each(|(text, data)| text.data = *data);
        Ok(())
    }

    /// Moves to the first token of the next line that has one, and says where that line starts.
    #[inline(always)]
    fn next_line(&mut self) -> usize {
        loop {
            let start = self.cursor.at;
            self.cursor.blanks();
            if self.cursor.is_done() {
                return self.cursor.at;
            }
            if !matches!(self.cursor.peek(), b'\n' | b';' | b'#') {
                return start;
            }
            self.cursor.line();
        }
    }

    /// Takes the end of a line, with its comment.
    #[inline(always)]
    fn end_line(&mut self, instead: &str) -> Parsed {
        if self.cursor.eat("\n") {
            return Ok(());
        }
        self.cursor.blanks();
        match self.cursor.peek() {
            b'\n' | b';' => {
                self.cursor.line();
                Ok(())
            }
            b'{' => Err(self.cursor.fault(self.cursor.at, "bundles are not supported")),
            _ => Err(self.cursor.expected(instead)),
        }
    }

    /// Reads the block whose label is on the line at `start`; says where the next one's starts.
    fn read_block(&mut self, function: &mut Function, start: usize) -> Parsed<usize> {
        let (text, label_indent) = (self.cursor.text, self.cursor.since(start));
        let (block, number) = self.label(function)?;
        let mut taken = self.cursor.at;
        let mut line = self.next_line();
        while self.heading_line(function, block)? {
            taken = self.cursor.at;
            line = self.next_line();
        }
        let is_over = |cursor: &Cursor| cursor.is_done() || cursor.sees("bb.");
        let mut indent = label_indent;
        if !is_over(&self.cursor) {
            (indent, taken) = (self.cursor.since(line), line);
        }
        let heading = &text[start..taken];
        while !is_over(&self.cursor) {
            let start = self.cursor.at;
            self.instruction(function, block)?;
            let end = start + self.cursor.since(start).trim_ascii_end().len();
            self.spelling.spans.push(start as u32..end as u32);
            self.end_line("`,` or the end of the line")?;
            taken = self.cursor.at;
            line = self.next_line();
        }
        let footing = &text[taken..line];
        let data = function.blocks[block.0 as usize];
        self.spelling.blocks.push(BlockText { number, data, heading, indent, footing });
        Ok(line)
    }

    fn label(&mut self, function: &mut Function) -> Parsed<(Block, u32)> {
        let start = self.cursor.at;
        if !self.cursor.eat("bb.") {
            return Err(self.cursor.expected("a block such as `bb.0:`"));
        }
        let number = self.cursor.number()?;
        self.spelling.spans.push(start as u32..self.cursor.at as u32);
        self.name_suffix()?;
        self.cursor.blanks();
        if self.cursor.peek() == b'(' {
            self.cursor.enclosed("(", ")")?;
        }
        self.cursor.expect(":")?;
        self.end_line("the end of the line")?;
        self.edges.add_block();
        Ok((function.add_block(), number))
    }

    /// Takes the `.name` that may follow the number of a block or stack object.
    #[inline]
    pub(super) fn name_suffix(&mut self) -> Parsed<&'a str> {
        let start = self.cursor.at;
        if self.cursor.word() == "." && self.cursor.peek() == b'"' {
            self.cursor.quoted()?;
        }
        Ok(self.cursor.since(start))
    }

    /// Takes a `successors:` or `liveins:` line, if one is next.
    fn heading_line(&mut self, function: &mut Function, block: Block) -> Parsed<bool> {
        let lists_successors = self.cursor.eat("successors:");
        if lists_successors {
            self.edges.mark_listed();
        } else if !self.cursor.eat("liveins:") {
            return Ok(false);
        }
        self.cursor.blanks();
        let mut more = !matches!(self.cursor.peek(), b'\n' | b';');
        while more {
            if lists_successors {
                let start = self.cursor.at;
                self.cursor.expect("%bb.")?;
                self.edges.add_successor(self.cursor.number()?, start..self.cursor.at);
                self.name_suffix()?;
                self.cursor.blanks();
                if self.cursor.peek() == b'(' {
                    self.cursor.enclosed("(", ")")?;
                }
            } else {
                let reg = self.physical(function)?;
                let run = &mut function.blocks[block.0 as usize].live_ins;
                *run =
                    Run { start: function.block_live_ins.len() as u32 - run.len, len: run.len + 1 };
                function.block_live_ins.push(reg);
                if self.cursor.eat(":") {
                    self.cursor.word();
                }
            }
            more = self.cursor.token(",");
        }
        self.end_line("`,` or the end of the line")?;
        Ok(true)
    }
}
