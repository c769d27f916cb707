//! A function's signatures, stack slots, jump tables, labels and landings.

use super::{Block, Function, Run, Text};
use crate::ir::{
    GlobalId, Label, Module, Operand, OperandValue, Signature, Symbol, SymbolFacts, SymbolKind,
};
use alloc::{string::String, vec::Vec};
use core::fmt::Write;

/// A piece of the stack frame. `G_FRAME_INDEX` gives its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes: a power of two.
    pub align: u32,
    /// Whether it holds an array. A stack protector has those nearest to its secret.
    pub has_array: bool,
}

/// The exceptions that a call's landing pad wants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Landing {
    /// Whether it runs even if no clause applies.
    pub cleanup: bool,
    /// What it catches, in the order in which that is tried.
    pub clauses: Vec<Clause>,
}

/// One clause of a [`Landing`]. Its numbers come from [`Function::exception_type`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    /// An exception of this type.
    Catch(u32),
    /// An exception of none of these types.
    Filter(Vec<u32>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    own: Signature,
    /// Those past `calls` are kept for their allocations.
    signatures: Vec<Signature>,
    calls: usize,
    slots: Vec<Slot>,
    jump_tables: Vec<Run>,
    targets: Vec<Block>,
    labels: Vec<(Label, Block)>,
    landings: Vec<Landing>,
    exception_types: Vec<Option<GlobalId>>,
}

impl Tables {
    pub fn clear(&mut self) {
        self.own.copy_from(&Signature::default());
        self.calls = 0;
        self.slots.clear();
        self.jump_tables.clear();
        self.targets.clear();
        self.labels.clear();
        self.landings.clear();
        self.exception_types.clear();
    }
}

impl Function {
    /// What the function takes and gives. It is empty unless it has been set.
    pub fn signature(&self) -> &Signature {
        &self.tables.own
    }

    /// Says what the function takes and gives.
    pub fn set_signature(&mut self, signature: &Signature) {
        self.tables.own.copy_from(signature);
    }

    /// Makes the operand by which a call names its signature. It is an immediate.
    pub fn add_signature(&mut self, signature: &Signature) -> Operand {
        let Tables { signatures, calls, .. } = &mut self.tables;
        match signatures.get_mut(*calls) {
            Some(spare) => spare.copy_from(signature),
            None => signatures.push(signature.clone()),
        }
        *calls += 1;
        Operand::int(*calls as i32 - 1)
    }

    /// The signature that a call's operand names, if it names one.
    pub fn signature_of(&self, operand: Operand) -> Option<&Signature> {
        self.signatures().get(usize::try_from(operand.number()?).ok()?)
    }

    /// The signatures of the calls, by number.
    pub fn signatures(&self) -> &[Signature] {
        &self.tables.signatures[..self.tables.calls]
    }

    /// Adds a stack slot, and gives its number for [`Operand::frame`].
    pub fn add_slot(&mut self, size: u64, align: u32) -> u32 {
        self.tables.slots.push(Slot { size, align, has_array: false });
        self.tables.slots.len() as u32 - 1
    }

    /// The stack slots, by number.
    pub fn slots(&self) -> &[Slot] {
        &self.tables.slots
    }

    /// The same, to change them.
    pub fn slots_mut(&mut self) -> &mut [Slot] {
        &mut self.tables.slots
    }

    /// Adds a jump table, and gives the symbol that names it.
    pub fn add_jump_table(&mut self, blocks: &[Block]) -> Operand {
        let Tables { jump_tables, targets, .. } = &mut self.tables;
        let kind = SymbolKind::JumpTable(jump_tables.len() as u32);
        jump_tables.push(Run { start: targets.len() as u32, len: blocks.len() as u32 });
        targets.extend_from_slice(blocks);
        let facts = SymbolFacts { align_log2: 2, ..SymbolFacts::LOCAL };
        self.symbol(Symbol { kind, offset: 0, facts })
    }

    /// The jump tables, by number.
    pub fn jump_tables(&self) -> impl ExactSizeIterator<Item = &[Block]> {
        self.tables.jump_tables.iter().map(|run| run.of(&self.tables.targets))
    }

    /// One jump table.
    pub fn jump_table(&self, number: u32) -> Option<&[Block]> {
        Some(self.tables.jump_tables.get(number as usize)?.of(&self.tables.targets))
    }

    /// One jump table, to point its entries at other blocks.
    pub fn jump_table_mut(&mut self, number: u32) -> Option<&mut [Block]> {
        let run = self.tables.jump_tables.get(number as usize)?;
        Some(&mut self.tables.targets[run.start as usize..][..run.len as usize])
    }

    /// Says which block a label of the module stands for.
    pub fn set_label(&mut self, label: Label, block: Block) {
        self.tables.labels.push((label, block));
    }

    /// The blocks whose addresses stand in the module's data.
    pub fn labels(&self) -> &[(Label, Block)] {
        &self.tables.labels
    }

    /// Adds a landing, and gives its number for [`Signature::landing`].
    pub fn add_landing(&mut self, landing: Landing) -> u32 {
        self.tables.landings.push(landing);
        self.tables.landings.len() as u32 - 1
    }

    /// The landings, by number.
    pub fn landings(&self) -> &[Landing] {
        &self.tables.landings
    }

    /// The number, from 1, that a landing pad gets for an exception of the type that this global
    /// describes. `None` stands for any type.
    pub fn exception_type(&mut self, description: Option<GlobalId>) -> u32 {
        let types = &mut self.tables.exception_types;
        let known = types.iter().position(|&known| known == description);
        1 + known.unwrap_or_else(|| {
            types.push(description);
            types.len() - 1
        }) as u32
    }

    /// The types of exceptions, from number 1 on.
    pub fn exception_types(&self) -> &[Option<GlobalId>] {
        &self.tables.exception_types
    }

    /// Makes a symbol operand for the address of one of the function's blocks.
    pub fn block_address(&mut self, block: Block) -> Operand {
        self.symbol(Symbol { kind: SymbolKind::Block(block), offset: 0, facts: SymbolFacts::LOCAL })
    }

    /// Makes a symbol operand for a global of a module, plus an offset.
    ///
    /// # Panics
    /// If the module has no such global.
    pub fn global(&mut self, module: &Module, id: GlobalId, offset: i64) -> Operand {
        let name = self.add_text(&module[id].name);
        self.symbol(Symbol {
            kind: SymbolKind::Declared(id, name),
            offset,
            facts: module.facts(id),
        })
    }

    /// Makes a symbol operand for a function that no module declares, such as `memcpy`.
    pub fn external(&mut self, name: &str) -> Operand {
        let start = self.text.len() as u32;
        self.text.extend(["&", name]);
        let kind = SymbolKind::External(Text { start, len: name.len() as u32 + 1 });
        let facts = SymbolFacts { function: true, ..SymbolFacts::default() };
        self.symbol(Symbol { kind, offset: 0, facts })
    }

    /// Makes the last operand of a `G_SHUFFLE_VECTOR`. `None` is a lane that may hold anything.
    pub fn shuffle_mask(&mut self, lanes: &[Option<u32>]) -> Operand {
        let mut text = String::from("shufflemask(");
        for (index, lane) in lanes.iter().enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            let _ = match lane {
                Some(lane) => write!(text, "{comma}{lane}"),
                None => write!(text, "{comma}undef"),
            };
        }
        text.push(')');
        let text = self.add_text(&text);
        self.opaque(text)
    }

    /// The lanes of a shuffle mask, if the operand is one.
    pub fn lanes_of_mask(&self, mask: Operand) -> Option<impl Iterator<Item = Option<u32>> + '_> {
        let OperandValue::Opaque(text) = self.value(mask) else { return None };
        let lanes = self.text(text).strip_prefix("shufflemask(")?.strip_suffix(')')?;
        Some(lanes.split(',').map(|lane| lane.trim().parse().ok()))
    }
}
