//! The rows of a table, of a range, or of several tables combined.

use super::scope::{Binding, Scope};
use super::{Families, MAX_CALL_DEPTH, MAX_FAMILY, MAX_NAMES};
use crate::lower::terms::{Checked, fault};
use crate::source::{Diagnostic, Span, Term, TermKind};

fn too_many<T>(span: Span) -> Checked<T> {
    fault(span, format!("this family has more than {MAX_FAMILY} members before filtering"))
}

impl Families {
    /// `scope` with each row of `table` added.
    pub(super) fn rows(&self, table: &Term, scope: &Scope) -> Checked<Vec<Scope>> {
        self.nested_rows(table, scope, 0)
    }

    fn nested_rows(&self, table: &Term, scope: &Scope, depth: usize) -> Checked<Vec<Scope>> {
        if depth > MAX_CALL_DEPTH {
            return fault(table.span, format!("tables nest more than {MAX_CALL_DEPTH} deep"));
        }
        let _level = self.descend(table.span)?;
        let is_row = |term: &Term| matches!(term.kind, TermKind::Map(_));
        let rows = match &table.kind {
            TermKind::Name(_) => self.named_rows(table, scope, depth + 1),
            TermKind::Call(head, _) if &**head == "In" => self.range_rows(table, scope),
            TermKind::Call(head, _) if &**head == "If" => {
                let [test] = table.expect_args("If(\"condition\")")?;
                let holds = self.evaluate(test, scope, 0)?.expect_bool();
                let holds = holds.or_else(|_| fault(test.span, "expected a condition"))?;
                Ok(if holds { vec![scope.clone()] } else { Vec::new() })
            }
            TermKind::Call(head, _) => self.called_rows(head, table, scope, depth + 1),
            TermKind::List(factors) if !factors.first().is_none_or(is_row) => {
                let mut rows = vec![scope.clone()];
                for factor in factors.iter() {
                    let mut product = Vec::new();
                    for row in &rows {
                        product.extend(self.nested_rows(factor, row, depth + 1)?);
                        if product.len() > MAX_FAMILY {
                            return too_many(table.span);
                        }
                    }
                    rows = product;
                }
                Ok(rows)
            }
            _ => self.written_rows(table, scope),
        }?;
        if rows.len() > MAX_FAMILY { too_many(table.span) } else { Ok(rows) }
    }

    fn named_rows(&self, name: &Term, scope: &Scope, depth: usize) -> Checked<Vec<Scope>> {
        let (named, (_, written)) = (self.replace(name, scope)?, self.follow(name, scope)?);
        let Some(name) = named.as_name() else { return self.nested_rows(&named, scope, depth) };
        let table = self.tables.get(name, written, named.span);
        let table =
            table.or_else(|_| self.tables.get(name, scope, named.span))?.ok_or_else(|| {
                Diagnostic::new(named.span, format!("unknown table `{name}`"))
                    .suggest(name, self.tables.names())
            })?;
        let rows = self.nested_rows(&table.body, &scope.in_file_of(&table.scope), depth)?;
        Ok(rows.into_iter().map(|row| row.in_file_of(scope)).collect())
    }

    /// The rows of a definition whose body is a table.
    fn called_rows(
        &self,
        head: &str,
        call: &Term,
        scope: &Scope,
        depth: usize,
    ) -> Checked<Vec<Scope>> {
        let head = self.replace_in_name(&head.into(), scope, call.span)?;
        let Some((body, inner)) = self.enter(&head, call, scope)? else {
            return Err(Diagnostic::new(call.span, "expected a table")
                .suggest(&head, self.definitions.names().chain(["In", "If"])));
        };
        let bring_out = |row: Scope| {
            let added: Vec<_> = row.rows().collect();
            self.add_row(scope, added.into_iter().rev().flatten().cloned().collect(), call.span)
        };
        self.nested_rows(body, &inner, depth)?.into_iter().map(bring_out).collect()
    }

    /// `In(N, 0..=7)` or `In(G, [G_ADD, G_SUB])`.
    fn range_rows(&self, table: &Term, scope: &Scope) -> Checked<Vec<Scope>> {
        let [name, values] = table.expect_args("In(NAME, range or list)")?;
        let row = |term: Term, written: &Scope| {
            let cell = Binding { name: name.expect_name()?.clone(), term, scope: written.clone() };
            self.add_row(scope, vec![cell], name.span)
        };
        let (values, written) = self.follow(values, scope)?;
        let range = match &values.kind {
            TermKind::List(items) => {
                return items.iter().map(|item| row(item.clone(), written)).collect();
            }
            TermKind::Range(low, high) if low > high => {
                return fault(values.span, "this range is empty");
            }
            TermKind::Str(_) => self.evaluate(values, written, 0)?,
            _ => self.replace(values, written)?,
        };
        match range.kind {
            TermKind::Range(low, high) if high.saturating_sub(low) >= MAX_FAMILY as i128 => {
                too_many(range.span)
            }
            TermKind::Range(low, high) => {
                let number = |value| Term { span: range.span, kind: TermKind::Int(value) };
                (low..=high).map(|value| row(number(value), &Scope::default())).collect()
            }
            TermKind::List(items) => {
                items.iter().map(|item| row(item.clone(), &Scope::default())).collect()
            }
            _ => fault(range.span, "expected a range or a list"),
        }
    }

    fn written_rows(&self, table: &Term, scope: &Scope) -> Checked<Vec<Scope>> {
        let Some(first) = table.items().first() else {
            return fault(table.span, "this table has no rows");
        };
        let names = first.expect_map()?;
        let row = |entry: &Term| {
            let cells = entry.expect_map()?;
            let has = |name: &Term| cells.iter().any(|(own, _)| own.as_name() == name.as_name());
            if cells.len() > MAX_NAMES {
                return too_many_names(entry.span);
            }
            if cells.len() != names.len() || !names.iter().all(|(name, _)| has(name)) {
                return Err(Diagnostic::new(
                    entry.span,
                    "this row does not have the table's names",
                )
                .label(first.span, "the first row"));
            }
            let mut bindings = Vec::with_capacity(cells.len());
            for (key, cell) in cells {
                let name = key.expect_name()?.clone();
                if scope.get(&name).is_some() {
                    return replaced_twice(&name, scope, key.span);
                }
                // A computed cell sees those before it in its row.
                let term = match self.is_form(cell, "Eval") {
                    true => self.replace(cell, &scope.with_row(bindings.clone()))?,
                    false => cell.clone(),
                };
                bindings.push(Binding { name, term, scope: scope.clone() });
            }
            self.push_row(scope, bindings, entry.span)
        };
        table.items().iter().map(row).collect()
    }

    fn add_row(&self, scope: &Scope, cells: Vec<Binding>, span: Span) -> Checked<Scope> {
        match cells.iter().find(|cell| scope.get(&cell.name).is_some()) {
            Some(cell) => replaced_twice(&cell.name, scope, span),
            None => self.push_row(scope, cells, span),
        }
    }

    fn push_row(&self, scope: &Scope, cells: Vec<Binding>, span: Span) -> Checked<Scope> {
        let earlier: usize = scope.rows().map(|row| row.len()).sum();
        if earlier + cells.len() > MAX_NAMES {
            return too_many_names(span);
        }
        self.spend(16 + cells.len(), span)?;
        Ok(if cells.is_empty() { scope.clone() } else { scope.with_row(cells) })
    }
}

fn too_many_names<T>(span: Span) -> Checked<T> {
    fault(span, format!("a family can replace at most {MAX_NAMES} names"))
}

fn replaced_twice<T>(name: &str, scope: &Scope, span: Span) -> Checked<T> {
    match scope.is_column(name) {
        true => fault(span, format!("an earlier table of this family replaces `{name}` too")),
        false => fault(span, format!("`{name}` is a parameter here, so it cannot be a column")),
    }
}
