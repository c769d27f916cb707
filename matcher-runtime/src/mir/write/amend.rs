//! Writes a document back, replacing only what has changed.

use super::Printer;
use crate::ir::{Function, Inst, Reg};
use crate::mir::comments::{self, Syntax};
use crate::mir::read::{FRAME_FLAGS, frame_flags};
use crate::mir::yaml::{self, Section};
use crate::mir::{Reader, float, sites};
use alloc::{borrow::Cow, format, string::String, vec, vec::Vec};
use core::ops::Range;

/// What takes the place of a piece of the document.
enum Patch<'a> {
    Text(Cow<'a, str>),
    /// Whole lines, written as if the document's keys were not indented.
    Lines(Cow<'a, str>),
    Registers,
    LiveIns,
    /// New rows after a heading, as lines with this indent.
    Rows(List, &'a str, &'a str),
    /// New rows at the start of a list in brackets.
    FlowRows(List),
    JumpTables,
    Blocks,
}

/// A list that a pass can add to.
#[derive(Clone, Copy)]
pub(super) enum List {
    Constants,
    /// The stack slots from this number on.
    Slots(usize),
}

impl Patch<'_> {
    /// Whether its lines start with a top-level key.
    fn has_key(&self) -> bool {
        match self {
            Patch::Lines(_) | Patch::Registers | Patch::LiveIns | Patch::JumpTables => true,
            Patch::Rows(_, heading, _) => !heading.is_empty(),
            Patch::Text(_) | Patch::FlowRows(_) | Patch::Blocks => false,
        }
    }
}

impl<'a> Reader<'a> {
    /// Appends the document that was last [read](Self::read), with `function` as its function.
    pub fn write(&self, function: &Function, out: &mut String) {
        let layout = &self.layout;
        let mut patches = vec![(self.blocks_span.clone(), Patch::Blocks)];
        if function.properties.legalized {
            patches.push(self.set_flag(&layout.legalized, "legalized: true\n"));
            patches.push(self.set_flag(&layout.has_banks, "regBankSelected: true\n"));
        }
        if function.properties.selected {
            patches.push(self.set_flag(&layout.selected, "selected: true\n"));
        }
        self.set_frame_flags(function, &mut patches);
        if let Some(section) = &layout.registers {
            patches.push((self.without_comments(section), Patch::Registers));
        }
        if function.live_ins != self.live_ins {
            let span = layout.live_ins.as_ref().map(|section| self.without_comments(section));
            patches.push((span.unwrap_or(self.new_key()), Patch::LiveIns));
        }
        if function.pool_entries().next().is_some() {
            patches.push(self.add_rows(List::Constants, &layout.constants, "constants:\n"));
        }
        if function.slots().len() > self.slots {
            patches.push(self.add_rows(List::Slots(self.slots), &layout.stack, "stack:\n"));
        }
        if function.jump_tables().len() != 0 {
            patches.push((self.new_key(), Patch::JumpTables));
        }
        if !self.sites.is_empty() {
            let edits = sites::edits(&self.sites, function).into_iter();
            patches.extend(edits.map(|(span, text)| (span, Patch::Text(text.into()))));
        }
        patches.sort_by_key(|(span, _)| (span.start, span.end));
        self.copy(patches, function, out);
    }

    /// Appends the open document as it is, but marked `failedISel`.
    pub fn write_failed(&self, out: &mut String) {
        let mark = self.set_flag(&self.layout.failed, "failedISel: true\n");
        self.copy(vec![mark], &Function::new(), out);
    }

    /// Appends the open document as it is.
    pub fn write_unchanged(&self, out: &mut String) {
        self.copy(Vec::new(), &Function::new(), out);
    }

    /// Appends the open document with these changes, which are in order, and without its comments.
    fn copy(&self, patches: Vec<(Range<usize>, Patch)>, function: &Function, out: &mut String) {
        let (text, layout, start) = (self.file.text, &self.layout, out.len());
        let mut printer = Printer::new(self.target, function, &self.spelling, out);
        let Range { start: mut copied, end } = layout.document.span();
        // Where the body's lines will lie, from the start of the document.
        let old_body = layout.body_lines(text);
        let mut body = old_body.start - copied..old_body.end - copied;
        for (span, patch) in patches {
            printer.put(&text[copied..span.start]);
            copied = span.end;
            let at = printer.out.len();
            match &patch {
                Patch::Text(text) | Patch::Lines(text) => printer.put(text),
                Patch::Registers => self.write_registers(&mut printer),
                Patch::LiveIns => printer.live_ins(),
                &Patch::Rows(list, heading, indent) => printer.new_rows(list, heading, indent),
                &Patch::FlowRows(list) => printer.each_row(list, &[" "], ","),
                Patch::JumpTables => printer.jump_tables(),
                Patch::Blocks => printer.blocks(),
            }
            if layout.indent != 0 && patch.has_key() {
                let (lines, indent) = (printer.out.split_off(at), " ".repeat(layout.indent));
                printer.out.extend(lines.split_inclusive('\n').flat_map(|line| [&*indent, line]));
            }
            let moved = |place: &mut usize| *place = *place + (printer.out.len() - at) - span.len();
            match patch {
                Patch::Blocks => moved(&mut body.end),
                _ if span.start < old_body.start => {
                    [&mut body.start, &mut body.end].into_iter().for_each(moved)
                }
                _ => {}
            }
        }
        printer.put(&text[copied..end]);
        printer.end_line();
        if comments::may_be_in(&out[start..]) {
            let whole = out.split_off(start);
            comments::omit(&whole, (body, Syntax::Body), &mut |piece| out.push_str(piece));
        }
    }

    /// One instruction of the function last read, with the names that the file gives its operands.
    pub fn show(&self, function: &Function, inst: Inst) -> String {
        let mut out = String::new();
        Printer::new(self.target, function, &self.spelling, &mut out).inst(inst);
        out
    }

    /// A register of the function last read, by the name that the file gives it.
    pub fn show_reg(&self, function: &Function, reg: Reg) -> String {
        let mut out = String::new();
        Printer::new(self.target, function, &self.spelling, &mut out).reg_name(reg);
        out
    }

    /// Where a key that the document lacks goes.
    fn new_key(&self) -> Range<usize> {
        let layout = &self.layout;
        let line_start = || self.file.text[..layout.name.start].rfind('\n').map_or(0, |at| at + 1);
        let at = layout.body.as_ref().map_or_else(line_start, |body| body.span.start);
        at..at
    }

    fn set_flag(&self, value: &Option<Range<usize>>, line: &'a str) -> (Range<usize>, Patch<'a>) {
        match value {
            Some(value) => (value.clone(), Patch::Text("true".into())),
            None => (self.new_key(), Patch::Lines(line.into())),
        }
    }

    /// A section, less the comments and blank lines that lead up to the next.
    fn without_comments(&self, section: &Section) -> Range<usize> {
        let kept = yaml::without_filler(&self.file.text[section.span.clone()]);
        section.span.start..section.span.start + kept.len()
    }

    /// Where a section's first token is, and the line up to it.
    fn first_token(&self, section: &Section) -> Option<(usize, u8, &'a str)> {
        let mut cursor = section.cursor(self.file.text);
        yaml::skip_filler(&mut cursor);
        let before = cursor.since(section.span.start).rsplit('\n').next()?;
        (!cursor.is_done()).then_some((cursor.at, cursor.peek(), before))
    }

    fn set_frame_flags(&self, function: &Function, patches: &mut Vec<(Range<usize>, Patch<'a>)>) {
        let mut missing = Vec::new();
        let set = frame_flags(&mut { function.properties }).map(|flag| *flag);
        for flag in (0..set.len()).filter(|&flag| set[flag]) {
            match &self.frame_flags[flag] {
                Some(value) => patches.push((value.clone(), Patch::Text("true".into()))),
                None => missing.push(format!("{}: true", FRAME_FLAGS[flag])),
            }
        }
        if missing.is_empty() {
            return;
        }
        let section = self.layout.frame_info.as_ref();
        patches.push(match section.and_then(|section| self.first_token(section)) {
            Some((at, b'{', _)) => {
                (at + 1..at + 1, Patch::Text(format!(" {},", missing.join(", ")).into()))
            }
            Some((at, _, indent)) => {
                let next_line = format!("\n{indent}");
                (at..at, Patch::Text((missing.join(&next_line) + &next_line).into()))
            }
            None => (
                section.map_or(self.new_key(), |section| self.without_comments(section)),
                Patch::Lines(format!("frameInfo:\n  {}\n", missing.join("\n  ")).into()),
            ),
        });
    }

    fn add_rows(
        &self,
        list: List,
        section: &Option<Section>,
        heading: &'a str,
    ) -> (Range<usize>, Patch<'a>) {
        let whole = Patch::Rows(list, heading, "  ");
        let Some(section) = section else { return (self.new_key(), whole) };
        let span = self.without_comments(section);
        match self.first_token(section) {
            Some((_, b'-', indent)) => (span.end..span.end, Patch::Rows(list, "", indent)),
            Some((at, b'[', _)) if self.file.text[span.clone()].contains('{') => {
                (at + 1..at + 1, Patch::FlowRows(list))
            }
            _ => (span, whole),
        }
    }

    /// Lists the numbered registers that are still in use, in the order of their numbers.
    fn write_registers(&self, printer: &mut Printer) {
        let (function, spelling) = (printer.function, &self.spelling);
        let mut named: Vec<bool> =
            function.regs.iter().map(|reg| reg.def().is_some() || reg.uses() != 0).collect();
        function
            .live_ins
            .iter()
            .filter_map(|live| live.reg)
            .for_each(|reg| named[reg.0 as usize] = true);
        printer.put("registers:");
        let empty = printer.out.len();
        for (number, slot) in self.registers.slots() {
            // A hint may name any register.
            let reg = slot.reg.filter(|reg| named.get(reg.0 as usize) == Some(&true));
            match (reg, slot.declared) {
                (Some(reg), _) => printer.register_row(number, |printer| printer.home(reg)),
                (None, Some(home)) if !spelling.hints.is_empty() => {
                    printer.register_row(number, |printer| printer.put(home.name(self.target)))
                }
                _ => {}
            }
        }
        let added = function.regs().skip(spelling.regs.len()).zip(spelling.new_numbers());
        for (reg, number) in added.filter(|(reg, _)| named[reg.0 as usize]) {
            printer.register_row(number, |printer| printer.home(reg));
        }
        printer.put(if printer.out.len() == empty { "       []\n" } else { "\n" });
    }
}

impl Printer<'_> {
    #[inline(always)]
    fn register_row(&mut self, number: u32, home: impl FnOnce(&mut Self)) {
        self.number("\n  - { id: ", number);
        self.put(", class: ");
        home(self);
        match self.spelling.hints.get(&number) {
            None => self.put(", preferred-register: '', flags: [  ] }"),
            Some(&[preferred, flags]) => {
                let flags = if flags.is_empty() { "[  ]" } else { flags };
                self.out.extend([", preferred-register: '", preferred, "', flags: ", flags, " }"]);
            }
        }
    }

    pub(super) fn live_ins(&mut self) {
        let live_ins = &self.function.live_ins;
        self.put(if live_ins.is_empty() { "liveins:         []\n" } else { "liveins:\n" });
        for live in live_ins {
            self.put("  - { reg: '");
            self.physical(live.phys);
            self.put("', virtual-reg: '");
            live.reg.into_iter().for_each(|reg| self.reg_name(reg));
            self.put("' }\n");
        }
    }

    pub(super) fn new_rows(&mut self, list: List, heading: &str, indent: &str) {
        self.end_line();
        self.put(heading);
        self.each_row(list, &[indent, "- "], "\n");
    }

    /// The tables that the legalizer has made.
    pub(super) fn jump_tables(&mut self) {
        self.put("jumpTable:\n  kind: label-difference32\n  entries:\n");
        for (number, blocks) in self.function.jump_tables().enumerate() {
            self.number("  - { id: ", number);
            self.put(", blocks: [");
            for (index, &block) in blocks.iter().enumerate() {
                self.block_name(if index == 0 { "'%bb." } else { ", '%bb." }, block);
                self.put("'");
            }
            self.put("] }\n");
        }
    }

    fn each_row(&mut self, list: List, before: &[&str], after: &str) {
        if let List::Slots(first) = list {
            for (number, slot) in self.function.slots().iter().enumerate().skip(first) {
                self.out.extend(before.iter().copied());
                self.number("{ id: ", number);
                self.number(", size: ", slot.size);
                self.number(", alignment: ", slot.align);
                self.out.extend([" }", after]);
            }
            return;
        }
        for (number, constant) in self.function.pool_entries() {
            self.out.extend(before.iter().copied());
            self.number("{ id: ", number);
            self.put(", value: '");
            float::write(self.out, constant);
            self.number("', alignment: ", constant.format.bits().div_ceil(8).next_power_of_two());
            self.out.extend([" }", after]);
        }
    }
}
