//! The globals that a function names.

use super::{Acceptor, Error, Parsed, value_of};
use crate::ir::SymbolFacts;
use crate::table::Topic;
use alloc::{format, string::String};
use llvm_reader::{
    FloatKind, Global, GlobalId, GlobalKind, Linkage, Name, TlsModel, Type, TypeData,
};

/// How many aliases may lead to a global.
const MAX_ALIASES: usize = 16;

impl Acceptor<'_> {
    /// What rules may ask of a global, unless it has a property or a convention that they do not know.
    pub fn symbol(&mut self, id: GlobalId) -> Result<SymbolFacts, Error> {
        if let Some(facts) = self.symbols[id.index()] {
            return Ok(facts);
        }
        // An alias lies wherever its target does.
        let targets = core::iter::successors(Some(&self.module[id]), |alias| self.aliased(alias));
        targets.take(MAX_ALIASES).try_for_each(|global| self.properties(global))?;
        let facts = self.facts(&self.module[id]);
        Ok(*self.symbols[id.index()].insert(facts))
    }

    /// The facts of the global that MIR spells so, and that is `name` without its `@` and quotes.
    pub(in crate::mir) fn spelt(&mut self, spelling: &str, name: &str) -> Parsed<SymbolFacts> {
        let is_plain = spelling.len() == name.len() + 1 && !name.as_bytes()[0].is_ascii_digit();
        match if is_plain { self.module.find(name) } else { self.module.find_spelt(spelling) } {
            Some(id) => Ok(self.symbol(id)?),
            None => Ok(self.unlisted()),
        }
    }

    pub(in crate::mir) fn unlisted(&self) -> SymbolFacts {
        SymbolFacts { dso_local: !self.pic, ..SymbolFacts::default() }
    }

    fn aliased(&self, alias: &Global) -> Option<&Global<'_>> {
        let GlobalKind::Alias(target) = &alias.kind else { return None };
        let text = &self.module.text[target.span.range()];
        Some(&self.module[self.module.find_spelt(&text[text.find('@')?..])?])
    }

    fn properties(&self, global: &Global) -> Parsed {
        let judge = |name: &str, value: &str| {
            self.judge_pair(Topic::SymbolProperty, name, value, global.name_span.range()).map(drop)
        };
        match global.function() {
            Some(function) => self.convention(function.convention)?,
            // A variable's quoted attributes only choose its section.
            None => (self.module.attributes(global.attributes))
                .filter(|attribute| !attribute.quoted)
                .try_for_each(|attribute| judge(&attribute.name, &value_of(attribute)))?,
        }
        global.dll_storage.map_or(Ok(()), |storage| judge(storage.name(), ""))?;
        if let Some(section) = &global.section {
            judge("section", &String::from_utf8_lossy(section))?;
        }
        if global.space != 0 {
            judge("addrspace", &format!("{}", global.space))?;
        }
        for (name, holds) in [
            ("ifunc", matches!(global.kind, GlobalKind::Ifunc(_))),
            ("absolute_symbol", global.attachments.iter().any(|own| own.0 == "absolute_symbol")),
            ("emulated_tls", global.thread_local.is_some() && self.is_emulated(global)),
        ] {
            if holds {
                judge(name, "")?;
            }
        }
        Ok(())
    }

    /// Only a flag of llc asks for that, but it leaves a variable of its own for each in the module.
    fn is_emulated(&self, global: &Global) -> bool {
        let control = [b"__emutls_v.", global.name.bytes().unwrap_or_default()].concat();
        self.module.find(Name::Text(control.into())).is_some()
    }

    /// A thread-local symbol gets the quickest model that is sure to work, or that it asks for.
    fn facts(&self, global: &Global) -> SymbolFacts {
        let sure = if self.pic && !self.pie { 1 } else { 3 } + u8::from(global.dso_local);
        let asked = |model| match model {
            TlsModel::GeneralDynamic => 1,
            TlsModel::LocalDynamic => 2,
            TlsModel::InitialExec => 3,
            TlsModel::LocalExec => 4,
        };
        let is_variable = matches!(global.kind, GlobalKind::Variable { .. });
        SymbolFacts {
            dso_local: global.dso_local,
            thread_local: global.thread_local.is_some(),
            tls_model: global.thread_local.map_or(0, |model| sure.max(asked(model))),
            extern_weak: global.linkage == Linkage::ExternWeak,
            function: matches!(global.kind, GlobalKind::Function(_) | GlobalKind::Ifunc(_)),
            align_log2: global.align.and_then(u64::checked_ilog2).unwrap_or(0) as u8,
            size: self.size(global.ty).filter(|_| is_variable).unwrap_or(0),
        }
    }

    /// The size of a number, or of nested arrays of numbers: types that need no data layout.
    fn size(&self, ty: Type) -> Option<u32> {
        match self.module.types[ty] {
            TypeData::Int(bits @ (1 | 8 | 16 | 32 | 64 | 128)) => Some(bits.div_ceil(8)),
            TypeData::Float(FloatKind::X87 | FloatKind::DoubleDouble) => None,
            TypeData::Float(kind) => Some(kind.bits() / 8),
            TypeData::Array { length, element } => {
                self.size(element)?.checked_mul(length.try_into().ok()?)
            }
            _ => None,
        }
    }
}
