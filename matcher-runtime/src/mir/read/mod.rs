//! Turns one document at a time into a function.

mod blocks;
mod calls;
mod edges;
mod inst;
mod memory;
mod operand;
mod registers;
mod tables;

pub(super) use tables::{FRAME_FLAGS, frame_flags};

use super::header::{self, Header, Layout};
use super::names::{Home, Names, Space};
use super::sites::{self, Site};
use super::spelling::Spelling;
use super::{Acceptor, Document, Error, File, Overrides, Parsed, cursor::Cursor};
use crate::Target;
use crate::ir::{Function, Inst, LiveIn, MemOperand, Operand};
use alloc::vec::Vec;
use core::ops::Range;
use hashbrown::HashMap;

/// Reads the functions of a file and writes them back. It remembers the text of the last one
/// that it opened, and keeps its buffers from one to the next.
pub struct Reader<'a> {
    pub(super) file: &'a File<'a>,
    pub(super) target: &'a Target,
    pub(super) layout: Layout,
    pub(super) spelling: Spelling<'a>,
    /// Where the value of each of [`FRAME_FLAGS`] stands.
    pub(super) frame_flags: [Option<Range<usize>>; 3],
    pub(super) registers: registers::Registers<'a>,
    /// The lines from the first label to the end of the last block.
    pub(super) blocks_span: Range<usize>,
    pub(super) live_ins: Vec<LiveIn>,
    /// How many stack slots the function came with.
    pub(super) slots: usize,
    pub(super) sites: Vec<Site>,
    cursor: Cursor<'a>,
    names: Names<'a>,
    acceptor: Acceptor<'a>,
    selected: bool,
    /// Whether the function has an instruction that no convention has placed.
    has_unplaced: bool,
    /// Why the target does not serve the open function, if it does not.
    unserved: Option<Error>,
    foreign: HashMap<(Space, &'a str), u16>,
    last_home: (&'a str, Home),
    edges: edges::Edges,
    operands: Vec<Operand>,
    memory: Vec<MemOperand>,
}

impl<'a> Reader<'a> {
    /// A reader of the functions of `file`.
    pub fn new(file: &'a File<'a>, target: &'a Target, overrides: Overrides<'a>) -> Self {
        Reader {
            file,
            target,
            layout: Layout::default(),
            spelling: Spelling::default(),
            frame_flags: Default::default(),
            registers: Default::default(),
            blocks_span: 0..0,
            live_ins: Vec::new(),
            slots: 0,
            sites: Vec::new(),
            cursor: Cursor::default(),
            names: Names::new(target),
            acceptor: Acceptor::new(target, file.module().declarations(), overrides),
            selected: false,
            has_unplaced: false,
            unserved: None,
            foreign: HashMap::new(),
            last_home: ("_", Home::default()),
            edges: Default::default(),
            operands: Vec::new(),
            memory: Vec::new(),
        }
    }

    /// Turns to one of the file's documents and reads its header.
    pub fn open(&mut self, document: Document) -> Result<Header<'a>, Error> {
        let (header, layout) = header::read(self.file.text, document)?;
        (self.layout, self.selected) = (layout, header.selected);
        let global = self.file.module().named(self.file.text, self.name_span());
        let verdict = self.acceptor.features_of(global, self.name_span());
        let features = *verdict.as_ref().unwrap_or(&self.target.base_features());
        self.unserved = verdict.err().map(Error::from);
        Ok(Header { features, ..header })
    }

    /// Reads the open document into `function`, in place of what it held.
    ///
    /// The result is well formed text, not yet a valid function: see [`verify`](crate::verify).
    pub fn read(&mut self, function: &mut Function) -> Result<(), Error> {
        if let Some(refusal) = &self.unserved {
            return Err(refusal.clone());
        }
        let Some(body) = &self.layout.body else {
            return Err(*Error::new(self.layout.name.clone(), "this function has no `body:`"));
        };
        let mut body = body.cursor(self.file.text);
        if !body.eat("|") {
            return Err(*body.expected("`|` and the blocks on the lines below"));
        }
        body.line();
        self.reset(function, self.layout.document.span().len());
        self.read_tables(function)?;
        function.properties.selected = self.selected;
        self.read_body(function, body)?;
        for list in self.layout.sites.iter().flatten() {
            self.sites.append(&mut sites::read(self.file.text, list, function)?);
        }
        Ok(())
    }

    pub(super) fn read_bare(&mut self, function: &mut Function) -> Parsed {
        let text = self.file.text;
        self.reset(function, text.len());
        self.read_body(function, Cursor::new(text, 0..text.len()))
    }

    fn read_body(&mut self, function: &mut Function, body: Cursor<'a>) -> Parsed {
        self.read_blocks(function, body)?;
        if self.has_unplaced {
            self.read_signatures(function)?;
        } else {
            self.reserve_slots(function)?;
        }
        self.slots = function.slots().len();
        Ok(())
    }

    fn reset(&mut self, function: &mut Function, bytes: usize) {
        function.clear();
        self.spelling.clear();
        self.has_unplaced = false;
        self.registers.clear(bytes);
        self.edges.clear();
        self.sites.clear();
        self.foreign = HashMap::new();
    }

    /// The bytes of an instruction; for one made since reading, those of the function's name.
    pub fn span_of(&self, inst: Inst) -> Range<usize> {
        let span = self.spelling.spans.get(inst.0 as usize);
        span.map_or(self.name_span(), |span| span.start as usize..span.end as usize)
    }

    /// The bytes of the open function's name.
    pub fn name_span(&self) -> Range<usize> {
        self.layout.name.clone()
    }

    /// The instruction on the line that holds this byte.
    pub fn inst_at(&self, offset: usize) -> Option<Inst> {
        let text = self.file.text;
        let line_start = text.get(..offset)?.rfind('\n').map_or(0, |newline| newline + 1);
        let spans = &self.spelling.spans;
        let inst = Inst(spans.partition_point(|span| (span.start as usize) < line_start) as u32);
        let start = spans.get(inst.0 as usize)?.start as usize;
        (!text[line_start..start].contains('\n') && !text[start..].starts_with("bb."))
            .then_some(inst)
    }

    /// The id of a name, which is a foreign one if the target does not declare it.
    #[inline]
    fn id(&mut self, function: &mut Function, space: Space, name: &'a str) -> Parsed<u16> {
        match self.names.id(space, name) {
            Some(id) => Ok(id),
            None => self.foreign_id(function, space, name),
        }
    }

    fn foreign_id(&mut self, function: &mut Function, space: Space, name: &'a str) -> Parsed<u16> {
        if let Some(&id) = self.foreign.get(&(space, name)) {
            return Ok(id);
        }
        let text = function.add_text(name);
        let message = "a function can use at most 32,768 names that the target does not declare";
        let id = function.add_foreign_name(text);
        let id = id.ok_or_else(|| self.cursor.fault(self.cursor.at, message))?;
        self.foreign.insert((space, name), id);
        Ok(id)
    }
}
