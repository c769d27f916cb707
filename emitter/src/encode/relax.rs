//! Settles the sizes of branches and padding.
//!
//! Code is first written as if every branch were short and no padding were needed. A *site* is a
//! place where that may be wrong. Each pass over the sites works out how far every one has moved,
//! and gives each branch that then falls short its next longer form. Branches only grow, so the
//! passes end, usually after two or three. Since a chain of branches could need a pass for each
//! link, the last pass that is allowed gives them all their longest forms. The bytes move once.

use super::encoder::{Encoder, Stream, To};
use super::{Arg, EncodeError, Label, pad};
use alloc::vec::Vec;
use core::ops::Range;
use matcher_runtime::Target;
use matcher_runtime::ir::Opcode;
use matcher_runtime::table::slot;

const MAX_PASSES: usize = 32;
const MAX_BYTES: i64 = i32::MAX as i64;

/// An offset in the code as first written, and the number of sites before it.
#[derive(Clone, Copy)]
pub struct Place(u32, u32);

struct Branch {
    opcode: Opcode,
    args: Range<u32>,
    attempt: u8,
    /// How many more times it can grow.
    growths: u8,
    /// Its bytes among the grown ones, if it has grown.
    grown: Range<u32>,
}

enum Content {
    Branch(Branch),
    Padding { alignment: u32, most: u32 },
}

struct Site {
    /// Its bytes as first written.
    written: Range<u32>,
    references: Range<u32>,
    content: Content,
}

#[derive(Default)]
pub struct Layout {
    pub labels: Vec<Option<Place>>,
    sites: Vec<Site>,
    /// How far the code before each site has moved, and last the code after them all.
    shifts: Vec<i64>,
    args: Vec<Arg>,
    grown: Stream,
    moved: Vec<u8>,
}

fn wide(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Layout {
    pub fn clear(&mut self) {
        self.labels.clear();
        self.sites.clear();
        self.args.clear();
        self.grown.clear();
    }

    #[inline]
    pub fn place(&self, offset: usize) -> Place {
        Place(offset as u32, self.sites.len() as u32)
    }

    /// Notes the instruction that has the code's bytes and references from `start` on.
    pub fn add_branch(
        &mut self,
        opcode: Opcode,
        args: &[Arg],
        growths: u8,
        start: (usize, usize),
        code: &Stream,
    ) {
        let first = self.args.len() as u32;
        args.iter().take(slot::OPERANDS.into()).for_each(|&arg| self.args.push(arg));
        let args = first..self.args.len() as u32;
        self.sites.push(Site {
            written: start.0 as u32..code.bytes.len() as u32,
            references: start.1 as u32..code.references.len() as u32,
            content: Content::Branch(Branch { opcode, args, attempt: 0, growths, grown: 0..0 }),
        });
    }

    pub fn add_padding(&mut self, alignment: u32, most: u32, code: &Stream) {
        let (offset, references) = (code.bytes.len() as u32, code.references.len() as u32);
        let content = Content::Padding { alignment, most };
        self.sites.push(Site {
            written: offset..offset,
            references: references..references,
            content,
        });
    }

    #[inline]
    pub fn label(&self, label: Label) -> Option<u32> {
        let Place(offset, site) = (*self.labels.get(label.0 as usize)?)?;
        Some((i64::from(offset) + self.shifts[site as usize]) as u32)
    }

    /// Where a label is, for a fixup.
    #[inline]
    pub fn reach(&self, label: Label) -> Result<i64, EncodeError> {
        let unbound = || EncodeError::new(format_args!("label {} is never bound", label.0));
        self.label(label).map(i64::from).ok_or_else(unbound)
    }

    /// Leaves the code with its final bytes, and its references with their final offsets.
    pub fn settle(&mut self, encoder: &mut Encoder, code: &mut Stream) -> Result<(), EncodeError> {
        for pass in 0.. {
            self.measure(code.bytes.len())?;
            let mut has_grown = false;
            for at in 0..self.sites.len() {
                let is_last = pass == MAX_PASSES;
                if matches!(&self.sites[at].content, Content::Branch(own) if own.growths != 0)
                    && (is_last || self.falls_short(at, encoder.target, code)?)
                {
                    self.grow(at, is_last, encoder, code)?;
                    has_grown = true;
                }
            }
            if !has_grown {
                break;
            }
        }
        if !self.grown.bytes.is_empty() || self.shifts.last() != Some(&0) {
            self.move_code(encoder.target, code);
        }
        Ok(())
    }

    fn measure(&mut self, written: usize) -> Result<(), EncodeError> {
        self.shifts.clear();
        let mut shift = 0;
        for site in &self.sites {
            self.shifts.push(shift);
            shift += match &site.content {
                Content::Branch(branch) if branch.attempt == 0 => 0,
                Content::Branch(branch) => branch.grown.len() as i64 - site.written.len() as i64,
                &Content::Padding { alignment, most } => {
                    let bytes = -(i64::from(site.written.start) + shift) & i64::from(alignment - 1);
                    if bytes <= most.into() { bytes } else { 0 }
                }
            };
        }
        self.shifts.push(shift);
        if written as i64 + shift.max(0) > MAX_BYTES {
            return Err(EncodeError::new(format_args!(
                "a function can have at most 2 GiB of code"
            )));
        }
        Ok(())
    }

    fn falls_short(&self, at: usize, target: &Target, code: &Stream) -> Result<bool, EncodeError> {
        for reference in &code.references[wide(&self.sites[at].references)] {
            let To::Label(label) = reference.to else { continue };
            let here = i64::from(reference.offset) + self.shifts[at];
            let distance = self.reach(label)? + reference.addend - here;
            let (least, most) = reference.fixup.row(target).reach;
            if distance < least || most < distance {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn grow(
        &mut self,
        at: usize,
        fully: bool,
        encoder: &mut Encoder,
        code: &mut Stream,
    ) -> Result<(), EncodeError> {
        let Site { written, references, content: Content::Branch(branch) } = &mut self.sites[at]
        else {
            return Ok(());
        };
        branch.attempt += if fully { branch.growths } else { 1 };
        let (start, args) = (self.grown.bytes.len() as u32, &self.args[wide(&branch.args)]);
        self.grown.references.clear();
        branch.growths = encoder.encode(branch.opcode, args, branch.attempt, &mut self.grown)?;
        branch.grown = start..self.grown.bytes.len() as u32;
        if self.grown.references.len() != references.len() {
            let name = encoder.target.opcode_name(branch.opcode).unwrap_or_default();
            return Err(EncodeError::new(format_args!("the forms of `{name}` differ in fixups")));
        }
        for (own, new) in code.references[wide(references)].iter_mut().zip(&self.grown.references) {
            *own = *new;
            own.offset = new.offset - start + written.start;
        }
        Ok(())
    }

    fn move_code(&mut self, target: &Target, code: &mut Stream) {
        self.moved.clear();
        let (mut copied, mut shifted) = (0, 0);
        let count = code.references.len();
        let mut shift_up_to = |end: usize, by: i64| {
            for reference in &mut code.references[core::mem::replace(&mut shifted, end)..end] {
                reference.offset = (i64::from(reference.offset) + by) as u32;
            }
        };
        for (site, shifts) in self.sites.iter().zip(self.shifts.windows(2)) {
            shift_up_to(site.references.end as usize, shifts[0]);
            if matches!(&site.content, Content::Branch(branch) if branch.attempt == 0) {
                continue;
            }
            self.moved.extend_from_slice(&code.bytes[copied..site.written.start as usize]);
            copied = site.written.end as usize;
            match &site.content {
                Content::Branch(own) => self.moved.extend(&self.grown.bytes[wide(&own.grown)]),
                _ => pad(target, &mut self.moved, (shifts[1] - shifts[0]) as usize),
            }
        }
        self.moved.extend_from_slice(&code.bytes[copied..]);
        shift_up_to(count, self.shifts[self.sites.len()]);
        core::mem::swap(&mut self.moved, &mut code.bytes);
    }
}
