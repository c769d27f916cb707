//! The `.eh_frame` table, for object files and the JIT alike.

use crate::compiled::{Compiled, Unwind};
use crate::error::{Error, Result};
use alloc::{collections::BTreeMap, vec::Vec};
use gimli::write::{
    Address, CallFrameInstruction as Rule, CommonInformationEntry, EhFrame, EndianVec,
    FrameDescriptionEntry, FrameTable, RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, Encoding, LittleEndian, Register};
use matcher_runtime::Target;
use matcher_runtime::ir::{GlobalId, PhysReg, Type};

/// What a field of the table holds the distance to, in 32 bits.
#[derive(Clone, Copy)]
pub enum Link {
    /// The code of a function, by its place in the list.
    Code(usize),
    /// Its exception table.
    Exceptions(usize),
    /// A word that holds the address of a personality function.
    Personality(GlobalId),
}

#[derive(Default)]
pub struct UnwindTable {
    pub bytes: Vec<u8>,
    pub links: Vec<(usize, Link)>,
}

struct Sink(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Sink {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

/// What holds on entry to any function.
fn common_entry(target: &Target) -> Option<CommonInformationEntry> {
    let table = target.table();
    let (stack, word) = (table.stacks.first()?, target.bits(Type::P0).div_ceil(8) as u8);
    let number = |reg: PhysReg| table.storage[usize::from(reg.0)].dwarf.map(Register);
    let encoding = Encoding { address_size: word, format: gimli::Format::Dwarf32, version: 1 };
    let mut entry =
        CommonInformationEntry::new(encoding, 1, -(word as i8), number(stack.return_column)?);
    entry.fde_address_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
    let pushed = if stack.link.is_none() { word.into() } else { 0 };
    entry.add_instruction(Rule::Cfa(number(stack.pointer)?, pushed));
    if pushed != 0 {
        entry.add_instruction(Rule::Offset(number(stack.return_column)?, -pushed));
    }
    Some(entry)
}

fn rule(change: Unwind) -> Rule {
    match change {
        Unwind::Base(register, depth) => Rule::Cfa(Register(register), depth),
        Unwind::Depth(depth) => Rule::CfaOffset(depth),
        Unwind::Saved(register, offset) => Rule::Offset(Register(register), offset),
        Unwind::Restored(register) => Rule::Restore(Register(register)),
        Unwind::Remember => Rule::RememberState,
        Unwind::Recall => Rule::RestoreState,
    }
}

/// The table for those of the functions that need an entry.
pub fn table(target: &Target, functions: &[(GlobalId, Compiled)]) -> Result<UnwindTable> {
    if functions.iter().all(|(_, code)| code.unwind.is_none()) {
        return Ok(UnwindTable::default());
    }
    let (mut frames, mut links, mut entries) = (FrameTable::default(), Vec::new(), BTreeMap::new());
    let mut link = |to| {
        links.push(to);
        Address::Symbol { symbol: links.len() - 1, addend: 0 }
    };
    for (at, (_, code)) in functions.iter().enumerate() {
        let Some(changes) = code.unwind.as_ref().filter(|_| code.code_size != 0) else { continue };
        let personality = code.exceptions.as_ref().map(|table| table.personality);
        let common = match entries.get(&personality) {
            Some(&known) => known,
            None => {
                let lacking = || {
                    Error::unsupported(
                        "the stack pointer or the return address has no `dwarf` number",
                    )
                };
                let mut entry = common_entry(target).ok_or_else(lacking)?;
                let near = entry.fde_address_encoding;
                entry.personality =
                    personality.map(|id| (near | DW_EH_PE_indirect, link(Link::Personality(id))));
                entry.lsda_encoding = personality.map(|_| near);
                *entries.entry(personality).or_insert(frames.add_cie(entry))
            }
        };
        let mut entry = FrameDescriptionEntry::new(link(Link::Code(at)), code.code_size);
        entry.lsda = personality.map(|_| link(Link::Exceptions(at)));
        changes.iter().for_each(|&(offset, change)| entry.add_instruction(offset, rule(change)));
        frames.add_fde(common, entry);
    }
    let mut section = EhFrame(Sink(EndianVec::new(LittleEndian), Vec::new()));
    frames.write_eh_frame(&mut section).map_err(Error::unsupported)?;
    let EhFrame(Sink(bytes, relocations)) = section;
    let linked = relocations.into_iter().filter_map(|own| match own.target {
        RelocationTarget::Symbol(symbol) => Some((own.offset, links[symbol])),
        RelocationTarget::Section(_) => None,
    });
    Ok(UnwindTable { bytes: bytes.into_vec(), links: linked.collect() })
}
