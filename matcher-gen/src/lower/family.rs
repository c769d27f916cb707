//! Families: a declaration repeated for each row of a table of substitutions.

use super::terms::{Checked, fault};
use crate::source::{Diagnostic, Name, Sources, Span, Term, TermKind};
use indexmap::IndexMap;
use std::{borrow::Cow, cell::Cell, rc::Rc};

/// The most expansions of one declaration.
pub const MAX_FAMILY: usize = 10_000;
/// The most terms and string bytes that all families together may expand to.
pub const MAX_EXPANDED: usize = 4_000_000;
/// The most names that one member of a family replaces.
const MAX_COLUMNS: usize = 64;
/// The most characters of a cell that a message quotes.
const MAX_QUOTED: usize = 200;
/// How deeply terms may nest once names are replaced.
const MAX_DEPTH: usize = 128;

/// A name, and the term that replaces it.
type Column = (Name, Rc<Term>);

/// The substitutions in force, outermost first.
pub type Row = Rc<Vec<Column>>;

/// One expansion of a declaration, its names not yet replaced.
#[derive(Clone)]
pub struct Item<'t> {
    pub term: &'t Term,
    pub row: Row,
}

impl<'t> Item<'t> {
    pub fn head(&self) -> &'t str {
        self.term.as_call().map_or("", |(head, _)| head)
    }

    /// The row as its author would say it.
    pub fn label(&self, sources: &Sources) -> String {
        let entry = |(name, value): &Column| match &value.kind {
            TermKind::Name(value) => format!("{name}: {value}"),
            _ => format!("{name}: {:.MAX_QUOTED$}", sources.snippet(value.span)),
        };
        self.row.iter().map(entry).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Default)]
pub struct Families<'t> {
    tables: IndexMap<Name, (Span, &'t Term)>,
    spent: Cell<usize>,
}

/// The `each` option of a declaration. A signature may have an operand of that name, but not a list.
fn each_of(term: &Term) -> Option<&Term> {
    let TermKind::Map(entries) = &term.as_call()?.1.last()?.kind else { return None };
    entries.iter().find(|(key, _)| key.is_word("each")).map(|(_, tables)| tables)
}

impl<'t> Families<'t> {
    pub fn declare_table(&mut self, term: &'t Term) -> Checked<()> {
        let [name, rows] = term.expect_args("Table(Name, [(A: a, B: b), ..])")?;
        match self.tables.insert(name.expect_name()?.clone(), (name.span, rows)) {
            Some((first, _)) => {
                Err(super::names::twice("table", name.expect_name()?, name.span, first))
            }
            None => Ok(()),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > MAX_EXPANDED
    }

    /// Adds the expansions of a declaration, or of those in an `Each`.
    pub fn expand(&self, term: &'t Term, outer: &Row, items: &mut Vec<Item<'t>>) -> Checked<()> {
        if term.as_call().is_some_and(|(head, _)| &**head == "Each") {
            let [tables, body] = term.expect_args("Each(table, [declarations])")?;
            let rows = self.rows(tables, outer)?;
            // Declaration by declaration, so that a family's place among the rules is as written.
            for inner in body.items() {
                rows.iter().try_for_each(|row| self.expand(inner, row, items))?;
            }
        } else if let Some(tables) = each_of(term) {
            items.extend(self.rows(tables, outer)?.into_iter().map(|row| Item { term, row }));
        } else {
            self.spend(if outer.is_empty() { 0 } else { 16 }, term.span)?;
            items.push(Item { term, row: outer.clone() });
        }
        Ok(())
    }

    fn rows(&self, tables: &Term, outer: &Row) -> Checked<Vec<Row>> {
        let is_row = |term: &Term| matches!(term.kind, TermKind::Map(_));
        let single = std::slice::from_ref(tables);
        let factors =
            if tables.items().first().is_none_or(is_row) { single } else { tables.items() };
        let mut rows = vec![outer.clone()];
        for factor in factors {
            let mut product = Vec::new();
            for row in &rows {
                self.extend_row(factor, row, &mut product)?;
                if product.len() > MAX_FAMILY {
                    return fault(
                        tables.span,
                        format!("this family has more than {MAX_FAMILY} members"),
                    );
                }
            }
            rows = product;
        }
        Ok(rows)
    }

    fn extend_row(&self, table: &Term, row: &Row, product: &mut Vec<Row>) -> Checked<()> {
        let named = table.as_name().map(|_| self.replace(table, row, 0)).transpose()?;
        let named = named.as_ref().unwrap_or(table);
        let table = match named.as_name() {
            None => named,
            Some(name) => self.tables.get(name).map(|&(_, rows)| rows).ok_or_else(|| {
                Diagnostic::new(named.span, format!("unknown table `{name}`"))
                    .suggest(name, self.tables.keys())
            })?,
        };
        let Some(first) = table.items().first() else {
            return fault(table.span, "this table has no rows");
        };
        for entry in table.items() {
            let columns = entry.expect_map()?;
            if row.len() + columns.len() > MAX_COLUMNS {
                return fault(
                    entry.span,
                    format!("a family can replace at most {MAX_COLUMNS} names"),
                );
            }
            let has = |columns: &[(Term, Term)], key: &Term| {
                columns.iter().any(|(own, _)| own.as_name() == key.as_name())
            };
            if columns.len() != first.expect_map()?.len()
                || first.expect_map()?.iter().any(|(key, _)| !has(columns, key))
            {
                return Err(Diagnostic::new(
                    entry.span,
                    "this row does not have the table's names",
                )
                .label(first.span, "the first row"));
            }
            self.spend(16 + row.len(), entry.span)?;
            let mut longer = Vec::clone(row);
            for (key, value) in columns {
                let name = key.expect_name()?;
                if row.iter().any(|(outer, _)| outer == name) {
                    return fault(
                        key.span,
                        format!("an earlier table of this family replaces `{name}` too"),
                    );
                }
                longer.push((name.clone(), self.replace(value, row, 0)?.into()));
            }
            product.push(Rc::new(longer));
        }
        Ok(())
    }

    fn spend(&self, amount: usize, span: Span) -> Checked<()> {
        self.spent.set(self.spent.get() + amount);
        if self.is_exhausted() {
            return fault(span, format!("the families expand to more than {MAX_EXPANDED} terms"));
        }
        Ok(())
    }

    /// A declaration with its row's names replaced and its `each` dropped. The argument at `keep`
    /// stays as written.
    pub fn instance(&self, item: &Item<'t>, keep: Option<usize>) -> Checked<Cow<'t, Term>> {
        let Some((head, args)) = item.term.as_call().filter(|_| !item.row.is_empty()) else {
            return Ok(Cow::Borrowed(item.term));
        };
        let has_each = each_of(item.term).is_some();
        let argument = |(position, arg): (usize, &Term)| match &arg.kind {
            TermKind::List(_) if Some(position) == keep => {
                Ok(Term { span: arg.span, kind: TermKind::List(Vec::new()) })
            }
            _ if Some(position) == keep => Ok(arg.clone()),
            TermKind::Map(entries) if has_each && position == args.len() - 1 => {
                let others = entries.iter().filter(|(key, _)| !key.is_word("each"));
                Ok(Term { span: arg.span, kind: self.replace_entries(others, &item.row, 0)? })
            }
            _ => self.replace(arg, &item.row, 0),
        };
        let args = args.iter().enumerate().map(argument).collect::<Checked<_>>()?;
        Ok(Cow::Owned(Term { span: item.term.span, kind: TermKind::Call(head.clone(), args) }))
    }

    fn replace(&self, term: &Term, row: &[Column], depth: usize) -> Checked<Term> {
        self.spend(1, term.span)?;
        if depth > MAX_DEPTH {
            return fault(
                term.span,
                format!("terms nest more than {MAX_DEPTH} deep once names are replaced"),
            );
        }
        let all = |terms: &[Term]| {
            terms.iter().map(|term| self.replace(term, row, depth + 1)).collect::<Checked<_>>()
        };
        let kind = match &term.kind {
            TermKind::Name(name) => match lookup(row, name) {
                Some(value) => return self.replace(value, &[], depth),
                None => TermKind::Name(self.replace_words(name, row, term.span)?),
            },
            TermKind::Call(head, args) => {
                TermKind::Call(self.replace_words(head, row, term.span)?, all(args)?)
            }
            TermKind::Str(text) => TermKind::Str(self.replace_words(text, row, term.span)?),
            TermKind::List(items) => TermKind::List(all(items)?),
            TermKind::Map(entries) => self.replace_entries(entries.iter(), row, depth)?,
            other => other.clone(),
        };
        Ok(Term { span: term.span, kind })
    }

    fn replace_entries<'a>(
        &self,
        entries: impl Iterator<Item = &'a (Term, Term)>,
        row: &[Column],
        depth: usize,
    ) -> Checked<TermKind> {
        let mut replaced: Vec<(Term, Term)> = Vec::new();
        for (written, value) in entries {
            // Each key is compared with all before it.
            self.spend(replaced.len() / 64, written.span)?;
            let key = self.replace(written, row, depth + 1)?;
            if let Some(name) =
                key.as_name().filter(|name| replaced.iter().any(|(other, _)| other.is_word(name)))
            {
                return fault(
                    written.span,
                    format!("the key `{name}` appears twice once names are replaced"),
                );
            }
            replaced.push((key, self.replace(value, row, depth + 1)?));
        }
        Ok(TermKind::Map(replaced))
    }

    /// Replaces whole words, and pieces of words between double underscores.
    fn replace_words(&self, text: &Name, row: &[Column], span: Span) -> Checked<Name> {
        self.spend(text.len() / 64, span)?;
        if !row.iter().any(|(name, _)| text.contains(&**name)) {
            return Ok(text.clone());
        }
        let is_boundary = |c: char| !(c.is_alphanumeric() || c == '_');
        let mut replaced = String::new();
        for chunk in text.split_inclusive(is_boundary) {
            let word = chunk.trim_end_matches(is_boundary);
            if word.split("__").all(|piece| lookup(row, piece).is_none()) {
                replaced.push_str(chunk);
                continue;
            }
            for piece in word.split("__") {
                let before = replaced.len();
                match lookup(row, piece).map(|value| &value.kind) {
                    None => replaced.push_str(piece),
                    Some(TermKind::Name(value) | TermKind::Str(value)) => replaced.push_str(value),
                    Some(TermKind::Int(value)) => replaced.push_str(&value.to_string()),
                    Some(TermKind::Bool(value)) => replaced.push_str(&value.to_string()),
                    Some(_) => {
                        return fault(
                            span,
                            format!(
                                "`{piece}` stands for a term, so it cannot be part of a name or string"
                            ),
                        );
                    }
                }
                self.spend(replaced.len() - before, span)?;
            }
            replaced.push_str(&chunk[word.len()..]);
        }
        Ok(replaced.into())
    }
}

fn lookup<'a>(row: &'a [Column], name: &str) -> Option<&'a Term> {
    row.iter().find(|(own, _)| &**own == name).map(|(_, value)| &**value)
}
