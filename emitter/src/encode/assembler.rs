//! The code of one function, with its labels.
//!
//! Instructions are encoded as they come, each branch in its shortest form. Branches that may have
//! to grow, and padding, are noted as sites, whose sizes `relax` settles at the end.

use super::encoder::{Encoder, Reference, Stream, To};
use super::relax::{Layout, Place};
use super::{Arg, EncodeError, Fixup, Label};
use alloc::vec::Vec;
use matcher_runtime::ir::Opcode;
use matcher_runtime::{Features, Target};

/// A reference to a symbol, as ELF's `RELA` has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the bytes to patch start.
    pub offset: u32,
    /// How to patch them.
    pub fixup: Fixup,
    /// The `id` of the [`Arg::Symbol`], or [`Relocation::OWN`].
    pub symbol: u32,
    /// What to add to the address of what it refers to.
    pub addend: i64,
}

impl Relocation {
    /// The start of the function itself. Some fixups need the address of a label, not its distance.
    pub const OWN: u32 = u32::MAX;
}

/// The finished code of a function.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The machine code.
    pub bytes: &'a [u8],
    /// Its references to symbols, in order.
    pub relocations: &'a [Relocation],
    /// The alignment that its padding takes for granted.
    pub alignment: u32,
    layout: &'a Layout,
}

impl Code<'_> {
    /// Where a label is, if it was bound.
    pub fn offset(&self, label: Label) -> Option<u32> {
        self.layout.label(label)
    }
}

/// Encodes one function after another, and keeps its memory from each for the next.
pub struct Assembler<'t> {
    encoder: Encoder<'t>,
    code: Stream,
    layout: Layout,
    relocations: Vec<Relocation>,
    alignment: u32,
    /// What was misused, and could not be said at the time.
    fault: Option<&'static str>,
}

impl<'t> Assembler<'t> {
    /// One that is ready for a function with the target's default features.
    pub fn new(target: &'t Target) -> Assembler<'t> {
        let mut own = Assembler {
            encoder: Encoder::new(target),
            code: Stream::default(),
            layout: Layout::default(),
            relocations: Vec::new(),
            alignment: 1,
            fault: None,
        };
        own.start(target.base_features());
        own
    }

    /// Forgets all code and labels, and starts a function.
    pub fn start(&mut self, features: Features) {
        self.encoder.set_features(features);
        self.code.clear();
        self.layout.clear();
        (self.alignment, self.fault) = (1, None);
    }

    /// A new label, to be bound later.
    #[inline]
    pub fn label(&mut self) -> Label {
        self.layout.labels.push(None);
        Label(self.layout.labels.len() as u32 - 1)
    }

    /// Makes so many labels.
    pub(crate) fn labels(&mut self, count: usize) {
        self.layout.labels.resize(self.layout.labels.len() + count, None);
    }

    /// Puts a label before whatever is added next.
    #[inline]
    pub fn bind(&mut self, label: Label) {
        let place = self.place();
        match self.layout.labels.get_mut(label.0 as usize) {
            Some(own @ None) => *own = Some(place),
            _ => self.fault = Some("a label is bound twice, or belongs to another function"),
        }
    }

    /// A new label for the current place.
    #[inline]
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    fn place(&self) -> Place {
        self.layout.place(self.code.bytes.len())
    }

    /// Adds an instruction. `args` are its results and then its inputs, as they are declared; any
    /// more are ignored. After an error nothing has been added.
    pub fn inst(&mut self, opcode: Opcode, args: &[Arg]) -> Result<(), EncodeError> {
        let before = (self.code.bytes.len(), self.code.references.len());
        let growths = self.encoder.encode(opcode, args, 0, &mut self.code)?;
        if growths != 0 {
            self.layout.add_branch(opcode, args, growths, before, &self.code);
        }
        Ok(())
    }

    /// The short way for an instruction that refers to nothing, whose operands `arg` gives in turn.
    /// If it says `false`, nothing has been added, and [`Self::inst`] can do the rest or say why not.
    #[inline(always)]
    pub(crate) fn plain(&mut self, opcode: Opcode, arg: impl FnMut(usize) -> Option<Arg>) -> bool {
        self.encoder.encode_plain(opcode, arg, &mut self.code.bytes).is_some()
    }

    /// Adds bytes as they are.
    pub fn data(&mut self, bytes: &[u8]) {
        self.code.bytes.extend_from_slice(bytes);
    }

    /// Adds a word of data that refers to a label or a symbol.
    pub fn refer(&mut self, fixup: Fixup, to: Arg) -> Result<(), EncodeError> {
        let row = self.encoder.target.table().fixups.get(usize::from(fixup.0));
        let Some((row, (to, _, addend))) = row.zip(to.as_reference()) else {
            return Err(EncodeError::new(format_args!("{fixup:?} cannot refer to {to:?}")));
        };
        let (offset, len) = (self.code.bytes.len(), usize::from(row.bytes));
        let addend = if row.from_end { addend.wrapping_sub(len as i64) } else { addend };
        self.code.references.push(Reference { offset: offset as u32, fixup, to, addend });
        self.code.bytes.resize(offset + len, 0);
        Ok(())
    }

    /// Pads with no-ops to a multiple of `bytes`, unless that takes more than `most` of them.
    pub fn align(&mut self, bytes: u32, most: u32) {
        if !bytes.is_power_of_two() || bytes > 1 << 16 {
            self.fault = Some("an alignment is not a power of two up to 65536");
        } else if bytes > 1 {
            self.alignment = self.alignment.max(bytes);
            self.layout.add_padding(bytes, most, &self.code);
        }
    }

    /// Makes each branch long enough, and patches in the labels. Call [`start`](Self::start) next.
    pub fn finish(&mut self) -> Result<Code<'_>, EncodeError> {
        if let Some(fault) = self.fault.replace("the function was finished before") {
            return Err(EncodeError::new(format_args!("{fault}")));
        }
        let Assembler { encoder, code, layout, relocations, .. } = self;
        layout.settle(encoder, code)?;
        relocations.clear();
        for &Reference { offset, fixup, to, addend } in &code.references {
            match to {
                To::Symbol(symbol) => {
                    relocations.push(Relocation { offset, fixup, symbol, addend })
                }
                To::Label(label) => {
                    let to = layout.reach(label)?.wrapping_add(addend);
                    if !fixup.row(encoder.target).relative {
                        let symbol = Relocation::OWN;
                        relocations.push(Relocation { offset, fixup, symbol, addend: to });
                        continue;
                    }
                    let place = code.bytes.get_mut(offset as usize..).unwrap_or_default();
                    let (target, machine) = (encoder.target, &mut encoder.machine);
                    fixup.patch(target, machine, place, to as u64, offset.into())?;
                }
            }
        }
        Ok(Code { bytes: &code.bytes, relocations, alignment: self.alignment, layout })
    }
}
