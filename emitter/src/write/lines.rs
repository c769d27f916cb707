//! Single instructions, and the runs of them that the target gives for each job.

use super::Pen;
use crate::compiled::Referee;
use crate::encode::{self, Arg, Label};
use crate::error::{Error, Result};
use crate::frame::Place;
use alloc::format;
use matcher_runtime::ir::{Opcode, PhysReg};
use matcher_runtime::table::{Given, Line, Span, slot};

/// Which operand is the base of a place in the frame, and the offset that is still to be added.
pub type Displaced = Option<(usize, i64)>;

impl Pen<'_, '_> {
    #[inline(always)]
    fn encode(&mut self, own: Opcode, args: &[Arg]) -> Result<()> {
        match self.input.origins {
            None => Ok(self.assembler.inst(own, args)?),
            Some(_) => self.encode_and_list(own, args),
        }
    }

    #[cold]
    fn encode_and_list(&mut self, own: Opcode, args: &[Arg]) -> Result<()> {
        let label = self.assembler.here();
        self.assembler.inst(own, args)?;
        let name_of = |id: u32| match self.notes.referees.get(id as usize) {
            Some(Referee::Global(id)) => &*self.input.module[*id].name,
            Some(Referee::External(name)) => name,
            _ => "",
        };
        let mut line = format!("{}", encode::show(self.input.machine.target, own, args, &name_of));
        if let Some(rule) = self.rule {
            line = format!("{line:<52} ; {} ({}:{})", rule.name, rule.file, rule.line);
        }
        self.notes.listing.push((label, line));
        Ok(())
    }

    /// Writes an instruction, with the offset of its place in the frame added in.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        own: Opcode,
        args: &mut [Arg],
        displaced: Displaced,
    ) -> Result<()> {
        match displaced {
            None | Some((_, 0)) => self.encode(own, args),
            Some((base, offset)) => self.put_displaced(own, args, base, offset),
        }
    }

    fn put_displaced(
        &mut self,
        own: Opcode,
        args: &mut [Arg],
        base: usize,
        offset: i64,
    ) -> Result<()> {
        let machine = self.input.machine;
        if let Some((at, shift)) = machine.traits(own).and_then(|traits| traits.slot_offset)
            && let Some(&Arg::Imm(old)) = args.get(usize::from(at))
            && offset.trailing_zeros() >= shift.into()
        {
            let (at, new) = (usize::from(at), old.wrapping_add(offset >> shift));
            args[at] = Arg::Imm(new);
            if encode::may_fit(machine.target, own, at, new) && self.encode(own, args).is_ok() {
                return Ok(());
            }
            args[at] = Arg::Imm(old);
        }
        let scratch = machine.stack.scratch;
        let (Arg::Reg(from), None) = (args[base], machine.preg(scratch)) else {
            return Err(Error::unsupported(
                "a place in the frame is out of reach, and `scratch` is allocated",
            ));
        };
        self.add(scratch, from, offset)?;
        args[base] = Arg::Reg(scratch);
        self.encode(own, args)
    }

    pub(super) fn lines(
        &mut self,
        lines: Span,
        params: &[Arg],
        displaced: Displaced,
    ) -> Result<()> {
        let (table, mut lines) = (self.input.machine.table, lines);
        while let [Line::Build(own, givens), ..] = table.lines[lines.range()]
            && self.input.origins.is_none()
            && self.plain_line(own, &table.givens[givens.range()], params, displaced).is_some()
        {
            lines = Span(lines.0 + 1, lines.1 - 1);
        }
        if lines.1 == 0 { Ok(()) } else { self.any_lines(lines, params, displaced) }
    }

    /// The short way for a line of registers and numbers.
    #[inline(always)]
    fn plain_line(
        &mut self,
        own: Opcode,
        givens: &[Given],
        params: &[Arg],
        displaced: Displaced,
    ) -> Option<()> {
        let (mut place, mut added) = (usize::MAX, 0);
        if let Some((base, offset)) = displaced
            && givens.contains(&Given::Parameter(base as u8))
        {
            let (at, shift) = self.input.machine.traits(own)?.slot_offset?;
            if offset.trailing_zeros() < shift.into()
                || !matches!(givens.get(usize::from(at)), Some(Given::Number(_)))
            {
                return None;
            }
            (place, added) = (at.into(), offset >> shift);
        }
        let arg = |at: usize| match *givens.get(at)? {
            Given::Parameter(own) => params.get(usize::from(own)).copied(),
            Given::Register(register) => Some(Arg::Reg(register)),
            Given::Nothing => Some(Arg::NoReg),
            Given::Number(number) if at == place => Some(Arg::Imm(number.wrapping_add(added))),
            Given::Number(number) => Some(Arg::Imm(number)),
            _ => None,
        };
        self.assembler.plain(own, arg).then_some(())
    }

    #[inline(never)]
    pub(super) fn any_lines(
        &mut self,
        lines: Span,
        params: &[Arg],
        displaced: Displaced,
    ) -> Result<()> {
        let table = self.input.machine.table;
        let mut marks = [None; Line::MARKS];
        let mut mark = |pen: &mut Pen, own: u8| -> Label {
            *marks[usize::from(own)].get_or_insert_with(|| pen.assembler.label())
        };
        for line in &table.lines[lines.range()] {
            let (own, givens) = match *line {
                Line::Build(own, givens) => (own, &table.givens[givens.range()]),
                Line::Mark(own) => {
                    let label = mark(self, own);
                    self.bind(label);
                    continue;
                }
            };
            let (mut args, mut inner) = ([Arg::NoReg; slot::OPERANDS as usize], None);
            let param = |at: u8| params.get(usize::from(at)).copied().unwrap_or(Arg::NoReg);
            for (at, (arg, given)) in args.iter_mut().zip(givens).enumerate() {
                *arg = match *given {
                    Given::Parameter(own) => {
                        let offset = displaced.filter(|&(base, _)| base == own.into());
                        inner = offset.map(|(_, offset)| (at, offset)).or(inner);
                        param(own)
                    }
                    Given::Flagged(own, flag) => match param(own) {
                        Arg::Symbol { id, addend, .. } => Arg::Symbol { id, flag, addend },
                        Arg::Local { label, addend, .. } => Arg::Local { label, flag, addend },
                        other => other,
                    },
                    Given::Register(register) => Arg::Reg(register),
                    Given::Nothing => Arg::NoReg,
                    Given::Number(number) => Arg::Imm(number),
                    Given::Marked(own) => Arg::Label(mark(self, own)),
                    Given::External(name, flag) => {
                        self.symbol(Referee::External(table.str(name).into()), flag, 0)
                    }
                };
            }
            self.put(own, &mut args[..givens.len()], inner)?;
        }
        Ok(())
    }

    pub(super) fn symbol(&mut self, to: Referee, flag: u16, addend: i64) -> Arg {
        self.notes.referees.push(to);
        Arg::Symbol { id: self.notes.referees.len() as u32 - 1, flag, addend }
    }

    pub(super) fn add(&mut self, to: PhysReg, from: PhysReg, amount: i64) -> Result<()> {
        if to == from && amount == 0 {
            return Ok(());
        }
        self.lines(
            self.input.machine.jobs.add,
            &[Arg::Reg(to), Arg::Reg(from), Arg::Imm(amount)],
            None,
        )
    }

    /// A copy, to or from any register. Some machines cannot name the stack pointer in a move.
    pub(super) fn copy(&mut self, to: PhysReg, from: PhysReg, file: usize) -> Result<()> {
        let machine = self.input.machine;
        if [to, from].contains(&machine.stack.pointer) {
            return self.add(to, from, 0);
        }
        self.lines(self.input.program.moves[file].copy, &[Arg::Reg(to), Arg::Reg(from)], None)
    }

    /// A job whose parameters are a register and a place.
    pub(super) fn access(
        &mut self,
        lines: Span,
        register: PhysReg,
        (base, offset): Place,
    ) -> Result<()> {
        self.lines(lines, &[Arg::Reg(register), Arg::Reg(base)], Some((1, offset)))
    }
}
