//! Small changes to a sketch: those that may satisfy a guard, and those that may miss a rule.

use super::dice::Dice;
use super::sketch::{Arg, Form, Line, Sketch};
use super::{draw, legal};
use matcher_gen::model::Model;
use matcher_runtime::expr::{mask, signed};
use matcher_runtime::ir::opcode::{self, *};
use matcher_runtime::ir::{Bank, MemFlags, Opcode, Reg, Role};

/// Changes a sketch.
pub(super) struct Varier<'a, 'd> {
    pub model: &'a Model,
    pub sketch: &'a mut Sketch,
    /// Numbers that the rule in hand cares about.
    pub hints: &'a [i128],
    pub dice: &'a mut Dice<'d>,
}

impl Varier<'_, '_> {
    /// The line and index of an input that passes `test`, at or above the root.
    pub fn place(&mut self, test: impl Fn(&Line, Arg) -> bool + Copy) -> Option<(usize, usize)> {
        let lines = self.sketch.lines[..=self.sketch.root].iter().enumerate();
        self.dice.choose(lines.flat_map(|(at, line)| {
            let inputs = line.defs..line.args.len();
            inputs.filter(move |&index| test(line, line.args[index])).map(move |index| (at, index))
        }))
    }

    /// A register that an instruction of the pattern reads, and where.
    fn read(&mut self) -> Option<(usize, usize, Reg)> {
        let computes = |line: &Line| !matches!(line.opcode, FAKE_USE | G_PHI | DBG_VALUE);
        let (at, index) = self.place(|line, arg| arg.reg().is_some() && computes(line))?;
        Some((at, index, self.sketch.lines[at].args[index].reg()?))
    }

    /// Changes a number, float, predicate, symbol or access.
    pub fn turn(&mut self) -> Option<()> {
        use Arg::{Float, Number, Predicate, Symbol};
        let (at, index) = self.place(|line, arg| {
            let is_access = line.memory.is_some() && Some(&arg) == line.args.last();
            is_access || matches!(arg, Number(_) | Float(_) | Predicate(_) | Symbol(..))
        })?;
        let (line, dice) = (&self.sketch.lines[at], &mut *self.dice);
        self.sketch.lines[at].args[index] = match line.args[index] {
            Number(old) => {
                let (low, high) = legal::range(self.model, self.sketch, line, index);
                let hints = if dice.one_in(4) { &[old][..] } else { self.hints };
                Number(dice.number_in((low, high), hints))
            }
            Float(old) => {
                let (width, any) = (old.format.bits(), dice.one_in(3));
                let bits =
                    if any { dice.number(width, self.hints) as _ } else { dice.float(width) };
                Float(matcher_runtime::ir::Constant { bits: bits & mask(width), ..old })
            }
            Predicate(old) if old.is_int() => Predicate(draw::predicate(Role::IntPredicate, dice)),
            Predicate(_) => Predicate(draw::predicate(Role::FloatPredicate, dice)),
            Symbol(symbol, _) => {
                let old = &mut self.sketch.symbols[symbol];
                *old = draw::address(old.opcode, self.hints, dice);
                return Some(());
            }
            _ => return self.change_access(at),
        };
        Some(())
    }

    fn change_access(&mut self, at: usize) -> Option<()> {
        let line = &self.sketch.lines[at];
        let old = line.memory?;
        let mut new = legal::access(self.model, self.sketch, line, (!0, None), self.dice)?;
        if self.dice.one_in(2) {
            new.ordering = old.ordering;
        }
        if self.dice.one_in(2) {
            new.bits = old.bits;
        }
        new.flags.set(MemFlags::VOLATILE, self.dice.one_in(4));
        let only_reads = !new.flags.contains(MemFlags::STORE);
        new.flags.set(MemFlags::INVARIANT, only_reads && self.dice.one_in(4));
        self.sketch.lines[at].memory = Some(new);
        Some(())
    }

    /// Moves a number by one.
    pub fn nudge(&mut self) -> Option<()> {
        let (at, index) = self.place(|_, arg| matches!(arg, Arg::Number(_)))?;
        let Arg::Number(old) = self.sketch.lines[at].args[index] else { return None };
        let new = old.checked_add(self.dice.of([-1, 1]))?;
        let (low, high) = legal::range(self.model, self.sketch, &self.sketch.lines[at], index);
        (low..=high).contains(&new).then(|| self.sketch.lines[at].args[index] = Arg::Number(new))
    }

    fn constant(&mut self, at: usize, form: Form, value: i128) -> Arg {
        let value = signed(value as u128, self.model.lane_bits(form.0).clamp(1, 128));
        Arg::Reg(self.sketch.compute(at, G_CONSTANT, form, &[Arg::Number(value)]))
    }

    /// Makes some bits of an argument known, by putting an instruction between it and its users.
    pub fn refine(&mut self) -> Option<()> {
        let at = self.sketch.prologue();
        let line = self.dice.choose(0..at)?;
        let refined = self.sketch.lines[line].results().next()?;
        let own = self.sketch.form(refined);
        let own_width = own.0.scalar_bits().filter(|&bits| bits > 1 && !own.0.is_vector())?;
        // A target may compute nothing at a narrow type.
        let is_wider = |form: Form| {
            form.1 == own.1 && !form.0.is_vector() && form.0.scalar_bits() > Some(own_width)
        };
        let form = self.form(own, is_wider).filter(|_| self.dice.one_in(3)).unwrap_or(own);
        let width = form.0.scalar_bits()?;
        let source = Arg::Reg(self.sketch.add_reg(form));
        self.sketch.lines[line].args[0] = source;
        let opcode =
            self.dice.of([G_ASSERT_SEXT, G_ASSERT_ZEXT, G_AND, G_AND, G_OR, G_SHL, G_LSHR]);
        let count = self.dice.number_in((1, i128::from(own_width) - 1), self.hints);
        let second = match opcode {
            G_ASSERT_SEXT | G_ASSERT_ZEXT => Arg::Number(count),
            G_SHL | G_LSHR => self.constant(at, form, count),
            _ => {
                let bits = self.dice.number(width, self.hints);
                self.constant(at, form, bits)
            }
        };
        let at = at + usize::from(second.reg().is_some());
        let result = if form == own { refined } else { self.sketch.add_reg(form) };
        self.sketch.insert(at, Line::new(opcode, 1, [Arg::Reg(result), source, second]));
        if form != own {
            self.sketch
                .insert(at + 1, Line::new(G_TRUNC, 1, [Arg::Reg(refined), Arg::Reg(result)]));
        }
        Some(())
    }

    /// Makes one change that a rule should notice. The result may be invalid.
    pub fn near_miss(&mut self) -> Option<()> {
        let minds_undefined = self.sketch.combines || self.model.settles_undefined();
        match self.dice.below(if minds_undefined { 14 } else { 12 }) {
            0 | 1 => self.nudge(),
            2 | 3 => self.turn(),
            4 => self.change_opcode(),
            5 => self.swap_operands(),
            6 => self.replace_operand(),
            7 => self.retype(),
            8 => self.toggle_flag(),
            9 => self.disguise_constant(),
            10 => self.interpose(),
            _ if minds_undefined && self.dice.one_in(2) => self.undefine(),
            _ => self.refine(),
        }
    }

    /// Makes an argument undefined, so that each of its uses may see another value.
    fn undefine(&mut self) -> Option<()> {
        let at = self.dice.choose(0..self.sketch.prologue())?;
        let reg = self.sketch.lines.remove(at).args[0];
        self.sketch.lines.insert(self.sketch.prologue(), Line::new(G_IMPLICIT_DEF, 1, [reg]));
        Some(())
    }

    fn change_opcode(&mut self) -> Option<()> {
        let (at, ..) = self.read()?;
        let line = &mut self.sketch.lines[at];
        let old = line.opcode.shared()?;
        let kin = (0..).map(Opcode).zip(&opcode::SHARED).filter(|(_, other)| {
            other.shape == old.shape
                && (other.effects ^ old.effects)
                    .difference(matcher_runtime::ir::Effects::COMMUTES)
                    .is_empty()
        });
        line.opcode = self.dice.choose(kin)?.0;
        Some(())
    }

    fn swap_operands(&mut self) -> Option<()> {
        let (at, index, reg) = self.read()?;
        let line = &self.sketch.lines[at];
        let ty = |arg: Arg| Some(self.sketch.form(arg.reg()?).0);
        let alike = |&other: &usize| other != index && ty(line.args[other]) == ty(Arg::Reg(reg));
        let other = self.dice.choose((line.defs..line.args.len()).filter(alike))?;
        self.sketch.lines[at].args.swap(index, other);
        Some(())
    }

    /// Puts an earlier value, a constant or an argument in an operand's place.
    fn replace_operand(&mut self) -> Option<()> {
        let (mut at, index, old) = self.read()?;
        let (form, lines) = (self.sketch.form(old), self.sketch.lines.len());
        let new = match self.dice.below(3) {
            0 => {
                let earlier = self.sketch.lines[..at].iter().flat_map(Line::results);
                Arg::Reg(self.dice.choose(earlier.filter(|&reg| self.sketch.form(reg) == form))?)
            }
            1 if !form.0.is_vector() => {
                let value = self.dice.number(self.model.lane_bits(form.0), self.hints);
                self.constant(at, form, value)
            }
            _ => Arg::Reg(self.sketch.add_input(form)),
        };
        at += self.sketch.lines.len() - lines;
        self.sketch.lines[at].args[index] = new;
        Some(())
    }

    /// A declared form that passes `test`, and that has a bank if `like` has.
    fn form(&mut self, like: Form, test: impl Fn(Form) -> bool + Copy) -> Option<Form> {
        let forms = self.model.kinds.iter().map(|row| (row.ty, row.bank));
        let banked = |form: Form| form.1 != Bank::NONE;
        self.dice.choose(forms.filter(|&form| banked(form) == banked(like) && test(form)))
    }

    /// Moves one register to another bank, or gives all those of one form another.
    fn retype(&mut self) -> Option<()> {
        let reg = self.dice.choose(0..self.sketch.regs.len())?;
        let old = self.sketch.regs[reg];
        if self.dice.one_in(3) {
            self.sketch.regs[reg] = self.form(old, |new| new.0 == old.0 && new != old)?;
            return Some(());
        }
        let new = self.form(old, |new| new != old && new.0.lanes() == old.0.lanes())?;
        self.sketch.regs.iter_mut().filter(|form| **form == old).for_each(|form| *form = new);
        for at in 0..self.sketch.lines.len() {
            let line = &self.sketch.lines[at];
            let Some(index) = line.args.iter().position(|arg| matches!(arg, Arg::Number(_))) else {
                continue;
            };
            let (low, high) = legal::range(self.model, self.sketch, line, index);
            if let Arg::Number(number) = &mut self.sketch.lines[at].args[index] {
                *number = (*number).clamp(low, high);
            }
        }
        Some(())
    }

    pub fn toggle_flag(&mut self) -> Option<()> {
        let lines = self.sketch.lines.iter().enumerate();
        let flagged =
            lines.filter(|(_, line)| !(legal::flags(line.opcode) | line.flags).is_empty());
        let (at, line) = self.dice.choose(flagged)?;
        let flags: Vec<_> = (legal::flags(line.opcode) | line.flags).iter().collect();
        self.sketch.lines[at].flags ^= self.dice.pick(&flags)?;
        Some(())
    }

    /// Makes a constant the conversion of one of another width.
    fn disguise_constant(&mut self) -> Option<()> {
        let (at, _) = self.place(|line, _| line.opcode == G_CONSTANT)?;
        let [Arg::Reg(reg), Arg::Number(value)] = self.sketch.lines[at].args[..] else {
            return None;
        };
        let own = self.sketch.form(reg);
        let scalar = |form: Form| !form.0.is_pointer() && !form.0.is_vector();
        let form = self.form(own, |form| scalar(form) && form.1 == own.1 && form != own)?;
        let (from, to) = (self.model.bits(form.0), self.model.bits(own.0));
        let (opcode, value) = match () {
            _ if own.0.is_pointer() => (G_INTTOPTR, value),
            _ if from > to => (G_TRUNC, value ^ self.dice.bits().unbounded_shl(to) as i128),
            _ => (self.dice.of([G_SEXT, G_ZEXT, G_ANYEXT]), value),
        };
        let source = self.constant(at, form, value);
        self.sketch.lines[at + 1] = Line::new(opcode, 1, [Arg::Reg(reg), source]);
        Some(())
    }

    /// Puts a copy or the like between a register and one of its users.
    pub fn interpose(&mut self) -> Option<()> {
        let (at, index, reg) = self.read()?;
        let opcode = self.dice.of([COPY, COPY, COPY, G_FREEZE, G_CONSTANT_FOLD_BARRIER]);
        let copy = self.sketch.compute(at, opcode, self.sketch.form(reg), &[Arg::Reg(reg)]);
        self.sketch.lines[at + 1].args[index] = Arg::Reg(copy);
        Some(())
    }
}
