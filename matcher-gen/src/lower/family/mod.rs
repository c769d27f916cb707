//! Families and definitions: the declarations that a written one stands for.
//!
//! [`Families::expand`] gives an [`Item`] for each member, and [`Families::instance`] writes one out.
//! The later stages see only plain declarations.

mod compute;
mod define;
mod replace;
mod rows;
mod scope;
mod text;

pub use define::Parameters;
pub use scope::{Binding, Scope};
pub use text::Regrouped;

use super::terms::{Checked, fault};
use crate::expr::Library;
use crate::source::{Diagnostic, Name, Sources, Span, Term, TermKind};
use define::Definition;
use indexmap::{IndexMap, IndexSet};
use replace::Place;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use text::Reading;

/// The most expansions of one declaration.
pub const MAX_FAMILY: usize = 10_000;
/// The most terms and string bytes that all families together may expand to.
pub const MAX_EXPANDED: usize = 4_000_000;
/// The most columns of one member of a family, and the most parameters of a definition or a file.
const MAX_NAMES: usize = 64;
/// How deeply calls of definitions may nest, and tables within tables.
const MAX_CALL_DEPTH: usize = 32;
/// How deeply terms, tables and text may nest in each other, all counted together.
const MAX_NESTING: usize = 256;
/// The most characters of a cell that a message quotes.
const MAX_QUOTED: usize = 200;

/// The calls that mean something inside any term.
const FORMS: [&str; 3] = ["For", "Eval", "Text"];

pub fn built_in_words() -> impl Iterator<Item = &'static str> {
    super::heads().chain(super::names::KEYWORDS).chain(FORMS).chain(["In", "If"])
}

fn is_built_in(name: &str) -> bool {
    built_in_words().any(|word| word == name)
}

/// A declaration, with the names that are yet to be replaced in it.
#[derive(Clone)]
pub struct Item {
    pub term: Term,
    pub scope: Scope,
}

impl Item {
    pub fn head(&self) -> &str {
        self.term.as_call().map_or("", |(head, _)| head)
    }

    pub fn arguments(&self) -> &[Term] {
        self.term.as_call().map_or(&[], |(_, arguments)| arguments)
    }

    /// The outermost call of a definition that it comes from.
    pub fn call(&self) -> Option<Span> {
        self.scope.callers().last().map(|caller| caller.span)
    }
}

/// Tables or definitions by name. A file that is included twice declares its own each time.
#[derive(Default)]
struct Declared(IndexMap<Name, Vec<Definition>, FxBuildHasher>);

impl Declared {
    fn add(&mut self, what: &str, new: Definition) -> Checked<()> {
        let earlier = self.0.entry(new.name.clone()).or_default();
        if let Some(first) = earlier.first().filter(|first| first.span != new.span) {
            return Err(super::names::twice(what, &new.name, new.span, first.span));
        }
        earlier.push(new);
        Ok(())
    }

    fn get(&self, name: &str, scope: &Scope, span: Span) -> Checked<Option<&Definition>> {
        let Some(all) = self.0.get(name) else { return Ok(None) };
        match (all.iter().find(|own| own.scope.shares_file_with(scope)), &all[..]) {
            (Some(own), _) | (None, [own]) => Ok(Some(own)),
            _ => Err(Diagnostic::new(span, format!("`{name}` is ambiguous here"))
                .label(all[0].span, "declared once for each set of this file's arguments")
                .help("declare it in a file that is included once")),
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}

#[derive(Default)]
pub struct Families {
    tables: Declared,
    definitions: Declared,
    /// Parses and computes expressions. It has the prelude, and nothing that the files declare.
    library: Library,
    /// The files that are written in the second edition of the language.
    pub current_files: FxHashSet<u32>,
    /// Those of [`FORMS`] that the files use as names of their own.
    own_words: Vec<&'static str>,
    regrouped: RefCell<IndexSet<Regrouped, FxBuildHasher>>,
    computed: RefCell<FxHashMap<compute::Question, TermKind>>,
    spent: Cell<usize>,
    /// How much of [`MAX_NESTING`] is taken.
    nesting: Cell<usize>,
    /// What the files may spend on top of [`MAX_EXPANDED`], just to be read.
    allowance: usize,
}

/// One level of nesting, which is given back when this is dropped.
struct Level<'a>(&'a Cell<usize>);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Families {
    fn descend(&self, span: Span) -> Checked<Level<'_>> {
        if self.nesting.get() == MAX_NESTING {
            let message = format!("terms, tables and text nest more than {MAX_NESTING} deep");
            return Err(Diagnostic::new(span, message).help("a definition cannot refer to itself"));
        }
        self.nesting.set(self.nesting.get() + 1);
        Ok(Level(&self.nesting))
    }

    pub fn new(library: Library) -> Families {
        Families { library, ..Families::default() }
    }

    /// Takes note of a file that has just been read.
    pub fn admit(&mut self, text: &str, terms: &[Term]) {
        self.allowance += 4 * text.len();
        let declares = |term: &Term, word: &str| {
            term.any(&|part| match part.as_call() {
                Some((head, [first, ..])) if !matches!(&**head, "Each" | "Case") => {
                    first.as_call().is_some_and(|(name, _)| &**name == word)
                        && super::heads().any(|own| own == &**head)
                }
                _ => part.is_word(word),
            })
        };
        let is_own =
            |word: &&str| text.contains(word) && terms.iter().any(|term| declares(term, word));
        self.own_words.extend(FORMS.into_iter().filter(is_own));
    }

    /// Whether the files use one of [`FORMS`] as a name of their own.
    pub fn is_own_word(&self, word: &str) -> bool {
        self.own_words.contains(&word)
    }

    /// Whether a term is a call of one of [`FORMS`]. The first edition left those names free.
    fn is_form(&self, term: &Term, word: &str) -> bool {
        term.as_call().is_some_and(|(head, _)| &**head == word)
            && (!self.is_own_word(word) || self.current_files.contains(&term.span.file))
    }

    /// Declares a `Table` or a `Define`.
    pub fn declare(&mut self, item: &Item) -> Checked<()> {
        if item.head() == "Define" {
            let definition = self.read_definition(&item.term, &item.scope)?;
            return self.definitions.add("definition", definition);
        }
        let [name, rows] = item.term.expect_args("Table(Name, [(A: a, B: b), ..])")?;
        let (span, body, scope) = (name.span, rows.clone(), item.scope.clone());
        let name = name.expect_name()?.clone();
        self.tables.add("table", Definition { name, span, parameters: None, body, scope })
    }

    pub fn declares(&self, name: &str) -> bool {
        self.tables.0.contains_key(name) || self.definitions.0.contains_key(name)
    }

    /// Each definition's name and its place.
    pub fn definitions(&self) -> impl Iterator<Item = (&Name, Span)> {
        self.definitions.0.iter().map(|(name, all)| (name, all[0].span))
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > MAX_EXPANDED + self.allowance
    }

    pub fn spend(&self, amount: usize, span: Span) -> Checked<()> {
        self.spent.set(self.spent.get() + amount);
        if self.is_exhausted() {
            return fault(span, format!("the families expand to more than {MAX_EXPANDED} terms"));
        }
        Ok(())
    }

    /// The cells of files in the first edition whose meaning the brackets have changed so far.
    pub fn regrouped(&self) -> Vec<Regrouped> {
        self.regrouped.borrow().iter().copied().collect()
    }

    /// Adds the members of a declaration, of those in an `Each`, or of those in a definition.
    pub fn expand(&self, term: &Term, scope: &Scope, items: &mut Vec<Item>) -> Checked<()> {
        self.expand_below(term, scope, 0, items)
    }

    fn expand_below(
        &self,
        term: &Term,
        scope: &Scope,
        depth: usize,
        items: &mut Vec<Item>,
    ) -> Checked<()> {
        if depth > replace::MAX_DEPTH {
            return fault(
                term.span,
                format!("declarations nest more than {} deep", replace::MAX_DEPTH),
            );
        }
        self.spend(if scope.is_empty() { 1 } else { 16 }, term.span)?;
        let (term, scope) = self.follow(term, scope)?;
        let mut inner =
            |term: &Term, scope: &Scope| self.expand_below(term, scope, depth + 1, items);
        let head = term.as_call().map_or("", |(head, _)| head);
        if let TermKind::List(terms) = &term.kind {
            return terms.iter().try_for_each(|term| inner(term, scope));
        } else if head == "Each" {
            let [tables, body] = term.expect_args("Each(table, [declarations])")?;
            let rows = self.rows(tables, scope)?;
            // Declaration by declaration, so that a family's place among the rules is as written.
            return body
                .items()
                .iter()
                .try_for_each(|term| rows.iter().try_for_each(|row| inner(term, row)));
        } else if let Some((tables, rest)) = term.without_option("each") {
            // To a definition, an empty map would be one more argument.
            let rest = if is_built_in(head) {
                rest
            } else {
                rest.with_options(rest.split_options().1.to_vec())
            };
            return self.rows(tables, scope)?.iter().try_for_each(|row| inner(&rest, row));
        } else if !head.is_empty() && !super::heads().any(|own| own == head) {
            let head = self.replace_in_name(&head.into(), scope, term.span)?;
            if let Some((body, scope)) = self.enter(&head, term, scope)? {
                return inner(body, &scope);
            }
        }
        items.push(Item { term: term.clone(), scope: scope.clone() });
        Ok(())
    }

    /// A declaration with its names replaced. The cases of a fragment or macro are left out, as
    /// they are items of their own.
    pub fn instance(&self, item: &Item) -> Checked<Term> {
        let head = item.head();
        let argument = |(position, term): (usize, &Term)| {
            let replaced = |scope, reading| self.replace_at(term, scope, Place::top(reading));
            match (head, position) {
                (_, 0) if super::is_rule(head) => {
                    replaced(&item.scope.without_rows(), Reading::Plain)
                }
                ("Fragment" | "Macro", super::declare::CASES_AT) => {
                    Ok(Term::list(Vec::new(), term.span))
                }
                ("Target" | "Feature" | "Serves" | "Harmless" | "Refuses", _)
                | ("SymbolFlag" | "Intrinsic", 1) => replaced(&item.scope, Reading::Plain),
                _ => replaced(&item.scope, Reading::Expression),
            }
        };
        let arguments =
            item.arguments().iter().enumerate().map(argument).collect::<Checked<_>>()?;
        Ok(item.term.with_arguments(arguments))
    }

    /// The name that an item declares, if it has one.
    pub fn name(&self, item: &Item) -> Option<Name> {
        let is_rule = super::is_rule(item.head());
        let scope = if is_rule { &item.scope.without_rows() } else { &item.scope };
        let first =
            self.plain(item.arguments().first().filter(|_| item.head() != "Case")?, scope).ok()?;
        first.as_name().or(first.as_call().map(|(head, _)| head)).cloned()
    }

    /// A term whose strings are not expressions, with its names replaced.
    pub fn plain(&self, term: &Term, scope: &Scope) -> Checked<Term> {
        self.replace_at(term, scope, Place::top(Reading::Plain))
    }

    /// What tells one argument of an `Include` from another. Tables and definitions are not known
    /// yet, so one that computes from them is told by its text and by the names in that.
    pub fn spelling(&self, argument: &Binding) -> Checked<String> {
        let Binding { term, scope, .. } = argument;
        let _level = self.descend(term.span)?;
        if let Ok(plain) = self.plain(term, scope) {
            return Ok(plain.to_string());
        }
        let written = term.to_string();
        self.spend(written.len(), term.span)?;
        let used = scope.member(true).into_iter().filter(|own| written.contains(&*own.name));
        let used = used.map(|own| self.spelling(own)).collect::<Checked<Vec<_>>>()?;
        Ok(format!("{written} with [{}]", used.join(", ")))
    }

    /// A `Table` with its rows written out.
    pub fn table_instance(&self, item: &Item) -> Checked<Term> {
        let [name, table] = item.term.expect_args("Table(Name, rows)")?;
        let cell = |cell: &Binding| {
            let name = Term { span: cell.term.span, kind: TermKind::Name(cell.name.clone()) };
            Ok((name, self.replace(&cell.term, &cell.scope)?))
        };
        let row = |row: &Scope| {
            let cells = row.in_file_of(&Scope::default());
            let cells = cells.member(false).into_iter().map(cell).collect::<Checked<_>>()?;
            Ok(Term { span: table.span, kind: TermKind::Map(cells) })
        };
        let rows = self.rows(table, &item.scope)?.iter().map(row).collect::<Checked<_>>()?;
        Ok(item.term.with_arguments(vec![name.clone(), Term::list(rows, table.span)]))
    }

    /// Which member of its family an item is, as its author would say it.
    pub fn label(&self, item: &Item, with_arguments: bool, sources: &Sources) -> String {
        use std::fmt::Write;
        let bindings = item.scope.member(with_arguments);
        let mut label = String::with_capacity(16 * bindings.len());
        for binding in bindings {
            let written = (&binding.term, &binding.scope);
            let (term, scope) = self.follow(written.0, written.1).unwrap_or(written);
            label.extend([if label.is_empty() { "" } else { ", " }, &binding.name, ": "]);
            let text = sources.snippet(term.span);
            _ = match &term.kind {
                TermKind::Name(name) => label.write_str(
                    self.replace_in_name(name, scope, term.span).as_ref().unwrap_or(name),
                ),
                // A number from a range or an `Eval` is written nowhere.
                TermKind::Int(_) if text.contains(['.', '"']) => write!(label, "{term}"),
                TermKind::Range(..) if text.contains('"') => write!(label, "{term}"),
                _ if text.len() <= MAX_QUOTED => label.write_str(text),
                _ => write!(label, "{text:.MAX_QUOTED$}"),
            };
        }
        label
    }
}
