//! What a target says of the names in LLVM's modules: which it accepts, and which it refuses.

use super::{Span, Table};

/// What the names of a list stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Topic {
    System,
    Environment,
    CodeModel,
    ModuleFlag,
    Processor,
    TargetFeature,
    Convention,
    Attribute,
    SymbolProperty,
    Pseudo,
}

/// One name of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListRow {
    /// The list.
    pub topic: Topic,
    /// Whether it stands for all names that start with it.
    pub is_prefix: bool,
    /// The name; a feature's has its sign.
    pub name: Span,
    /// Why it is refused, if it is. The reason may be empty.
    pub refusal: Option<Span>,
    /// The features that it turns on and off, such as `+zba,-zbb`.
    pub features: Span,
}

impl Table {
    /// The rows of one list: its prefixes, or its whole names.
    fn list(&self, topic: Topic, prefixes: bool) -> &[ListRow] {
        let place = |row: &ListRow| (row.topic, row.is_prefix).cmp(&(topic, prefixes));
        let rest = &self.lists[self.lists.partition_point(|row| place(row).is_lt())..];
        &rest[..rest.partition_point(|row| place(row).is_eq())]
    }

    /// The row for the first of these spellings of a name that has one, or else for the longest
    /// prefix of the first.
    pub fn listed(&self, topic: Topic, spellings: &[&str]) -> Option<&ListRow> {
        let names = self.list(topic, false);
        let exact = |&name: &&str| {
            names.get(names.binary_search_by(|row| self.str(row.name).cmp(name)).ok()?)
        };
        spellings.iter().find_map(exact).or_else(|| {
            let name = spellings.first()?;
            self.list(topic, true).iter().rfind(|row| name.starts_with(self.str(row.name)))
        })
    }

    /// Whether a name that is not listed is refused. That is so once a list accepts any name.
    pub fn is_closed(&self, topic: Topic) -> bool {
        let mut rows = self.list(topic, false).iter().chain(self.list(topic, true));
        rows.any(|row| row.refusal.is_none())
    }
}
