//! Looks up what a target declares by its name in MIR.

use crate::Target;
use crate::ir::{Bank, Class, Opcode};
use crate::table::Span;
use hashbrown::HashMap;

/// What follows the colon after a virtual register: a class, a bank, or `_` for neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Home {
    pub bank: Bank,
    pub class: Option<Class>,
}

impl Home {
    pub fn name(self, target: &Target) -> &str {
        match self.class.and_then(|class| target.class(class)) {
            Some(row) => target.table().str(row.name),
            None => target.bank_name(self.bank).unwrap_or("_"),
        }
    }
}

/// The kinds of name that have 16-bit ids, which can be foreign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Opcode,
    Register,
    Intrinsic,
    SymbolFlag,
}

pub(super) struct Names<'a> {
    ids: [HashMap<&'a str, u16>; 4],
    pub homes: HashMap<&'a str, Home>,
    pub subregs: HashMap<&'a str, u16>,
}

impl<'a> Names<'a> {
    pub fn new(target: &'a Target) -> Self {
        let table = target.table();
        let numbered = |first: u16, names: &mut dyn Iterator<Item = Span>| {
            names.map(|name| table.str(name)).zip(first..).collect()
        };
        let named = |opcode: Opcode| Some((target.opcode_name(opcode)?, opcode.0));
        let banks = table.banks.iter().zip(1..);
        let banks =
            banks.map(|(&name, id)| (table.str(name), Home { bank: Bank(id), class: None }));
        let classes = table.classes.iter().zip(Class::FIRST..).map(|(row, id)| {
            (table.str(row.name), Home { bank: row.bank, class: Some(Class(id)) })
        });
        Names {
            ids: [
                target.opcodes().filter_map(named).collect(),
                numbered(0, &mut table.registers.iter().map(|row| row.name)),
                numbered(0, &mut table.intrinsics.iter().map(|row| row.name)),
                numbered(1, &mut table.symbol_flags.iter().copied()),
            ],
            homes: banks.chain(classes).chain([("_", Home::default())]).collect(),
            subregs: numbered(1, &mut table.subregs.iter().map(|row| row.name)),
        }
    }

    #[inline]
    pub fn id(&self, space: Space, name: &str) -> Option<u16> {
        self.ids[space as usize].get(name).copied()
    }
}
