//! Puts other code round a pattern: more users, writes, calls, blocks and debug instructions.

use super::sketch::{Arg, CALL, Line, Sketch};
use super::vary::Varier;
use super::witness::Witnesses;
use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{MemFlags, MemOperand, PhysReg, Reg};

impl Varier<'_, '_> {
    /// Adds one thing that a rule must look past, or stop at.
    pub fn surround(&mut self, target: &Target, witnesses: &Witnesses) -> Option<()> {
        let has_load = self.sketch.lines[..self.sketch.root].iter().any(|l| l.memory.is_some());
        match self.dice.below(if has_load { 14 } else { 9 }) {
            0 | 1 | 9 => self.share(target),
            2 => self.split_block(),
            3 => self.keep_register_live(target),
            4 | 5 => self.feed_from(witnesses),
            6 => self.toggle_flag(),
            7 | 10 => {
                let (other, at) = (witnesses.any(self.dice)?, self.gap()?);
                let fits = other.combines == self.sketch.combines && !other.ends_in_branch(target);
                fits.then(|| self.splice(other, at, None))?
            }
            8 | 11 => self.gap().map(|at| self.sketch.insert(at, Line::new(CALL, 0, []))),
            _ => self.overwrite_loaded(),
        }
    }

    /// A position between the arguments and the root that does not part a phi from its block.
    fn gap(&mut self) -> Option<usize> {
        let gaps = self.sketch.prologue()..=self.sketch.root;
        self.dice.choose(gaps.filter(|&at| self.sketch.lines[at].opcode != G_PHI))
    }

    fn value_above(&mut self, at: usize) -> Option<Reg> {
        self.dice.choose(self.sketch.lines[..at].iter().flat_map(Line::results))
    }

    /// Gives a value another user, above the root or below it.
    fn share(&mut self, target: &Target) -> Option<()> {
        let root = self.sketch.root;
        let is_phi = self.sketch.lines[root].opcode == G_PHI;
        let below = is_phi || !self.sketch.ends_in_branch(target) && self.dice.one_in(2);
        let reg = self.value_above(root)?;
        self.sketch.insert(root + usize::from(below), Line::sink(Arg::Reg(reg)));
        Some(())
    }

    /// Starts a new block, into which one value may pass by a phi.
    fn split_block(&mut self) -> Option<()> {
        let at = self.gap()?;
        self.sketch.insert(at, Line::new(BLOCK_HEAD, 0, []));
        let passes = self.dice.one_in(2);
        let old = self.value_above(at).filter(|_| passes)?;
        let inputs = [Arg::Reg(old), Arg::Previous];
        let new = self.sketch.compute(at + 1, G_PHI, self.sketch.form(old), &inputs);
        let later = self.sketch.lines[at + 2..].iter_mut().flat_map(|line| &mut line.args);
        later.filter(|arg| **arg == Arg::Reg(old)).for_each(|arg| *arg = Arg::Reg(new));
        Some(())
    }

    /// Reads, at the very end, a physical register that some rule overwrites.
    fn keep_register_live(&mut self, target: &Target) -> Option<()> {
        let rows = (0..).map(PhysReg).zip(target.table().registers.iter());
        let (reg, _) = self.dice.choose(rows.filter(|(_, row)| row.bit != 0))?;
        let sink = Line::sink(Arg::Phys(reg));
        (!self.sketch.ends_in_branch(target)).then(|| self.sketch.lines.push(sink))
    }

    /// Stores to the address of a load, somewhere between it and the root.
    fn overwrite_loaded(&mut self) -> Option<()> {
        let root = self.sketch.root;
        let loads = self.sketch.lines[..root].iter().enumerate();
        let is_load = |line: &Line| matches!(line.opcode, G_LOAD | G_SEXTLOAD | G_ZEXTLOAD);
        let (at, load) = self.dice.choose(loads.filter(|(_, line)| is_load(line)))?;
        let (address, form) = (load.args[1], self.sketch.form(load.results().next()?));
        let MemOperand { bits, align_log2, space, .. } = load.memory?;
        let memory =
            MemOperand { flags: MemFlags::STORE, bits, align_log2, space, ..<_>::default() };
        let value = Arg::Reg(self.sketch.add_input(form));
        let store = Line { memory: Some(memory), ..Line::new(G_STORE, 0, [value, address]) };
        self.sketch.insert(at + 2, store);
        Some(())
    }

    /// Computes one of the arguments by another rule's pattern.
    fn feed_from(&mut self, witnesses: &Witnesses) -> Option<()> {
        let line = self.dice.choose(0..self.sketch.prologue())?;
        let reg = self.sketch.lines[line].results().next()?;
        let other = witnesses.giving(self.sketch.form(reg), self.dice)?;
        self.sketch.lines.remove(line);
        self.sketch.root -= 1;
        self.splice(other, self.sketch.prologue(), Some(reg))
    }

    /// Inserts another sketch before line `at`. Its arguments may be values from above.
    fn splice(&mut self, other: &Sketch, mut at: usize, result: Option<Reg>) -> Option<()> {
        let mut regs: Vec<_> = other.regs.iter().map(|&form| self.sketch.add_reg(form)).collect();
        if let Some(result) = result {
            regs[other.lines[other.root].results().next()?.0 as usize] = result;
        }
        let first_symbol = self.sketch.symbols.len();
        self.sketch.symbols.extend(&other.symbols);
        self.sketch.features |= other.features;
        let end = if result.is_some() { other.root + 1 } else { other.lines.len() };
        for line in &other.lines[..end] {
            if let Some(own) = line.results().next().filter(|_| line.is_input()) {
                let above = self.sketch.lines[..at].iter().flat_map(Line::results);
                let alike = above.filter(|&reg| self.sketch.form(reg) == other.form(own));
                if let Some(reg) = self.dice.choose(alike).filter(|_| self.dice.one_in(2)) {
                    regs[own.0 as usize] = reg;
                    continue;
                }
            }
            let mut line = line.clone();
            for arg in &mut line.args {
                match arg {
                    Arg::Reg(reg) => *reg = regs[reg.0 as usize],
                    Arg::Symbol(symbol, _) => *symbol += first_symbol,
                    _ => {}
                }
            }
            self.sketch.insert(if line.is_input() { 0 } else { at }, line);
            at += 1;
        }
        Some(())
    }

    /// Scatters debug values over the function.
    pub fn add_debug_values(&mut self) -> Option<()> {
        for _ in 0..1 + self.dice.below(4) {
            let at = self.gap()?;
            let reg = self.value_above(at)?;
            self.sketch.insert(at, Line::new(DBG_VALUE, 0, [Arg::Reg(reg), Arg::Nothing]));
        }
        Some(())
    }
}
