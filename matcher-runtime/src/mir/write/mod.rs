//! Writes functions as MIR text.

mod amend;
mod blocks;
mod inst;
mod module;
mod standalone;

pub use module::print_file;
pub use standalone::{print, print_body, print_inst};

use super::spelling::{RegName, Spelling};
use crate::Target;
use crate::ir::{Block, Function, Reg};
use alloc::{string::String, vec::Vec};

/// Appends the parts of a function to a string, spelt as they were read.
struct Printer<'a> {
    target: &'a Target,
    function: &'a Function,
    spelling: &'a Spelling<'a>,
    /// The numbers of the registers that have no spelling.
    new_numbers: Vec<u32>,
    /// The number of the first block that has no spelling.
    new_block: u64,
    out: &'a mut String,
}

impl<'a> Printer<'a> {
    fn new(
        target: &'a Target,
        function: &'a Function,
        spelling: &'a Spelling<'a>,
        out: &'a mut String,
    ) -> Self {
        let added = function.regs().len().saturating_sub(spelling.regs.len());
        let new_numbers = spelling.new_numbers().take(added).collect();
        let after_blocks = spelling.blocks.iter().map(|block| u64::from(block.number) + 1);
        let new_block = after_blocks.max().unwrap_or(0);
        Printer { target, function, spelling, new_numbers, new_block, out }
    }

    #[inline(always)]
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    #[inline(always)]
    fn number(&mut self, prefix: &str, number: impl itoa::Integer) {
        self.put(prefix);
        self.put(itoa::Buffer::new().format(number));
    }

    #[inline(always)]
    fn reg_name(&mut self, reg: Reg) {
        match self.spelling.reg(reg) {
            Some(RegName::Number(number)) => self.number("%", number),
            Some(RegName::Word(word)) => self.out.extend(["%", word]),
            None => {
                let added = self.new_numbers.get(reg.0 as usize - self.spelling.regs.len());
                self.number("%", *added.unwrap_or(&reg.0));
            }
        }
    }

    fn block_name(&mut self, prefix: &str, block: Block) {
        let (index, read) = (block.0 as usize, &self.spelling.blocks);
        match read.get(index) {
            Some(text) => self.number(prefix, text.number),
            None => self.number(prefix, self.new_block + (index - read.len()) as u64),
        }
    }

    /// Ends the last line, if the text that it was copied from did not.
    fn end_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.put("\n");
        }
    }
}
