//! The declarations with every family, definition and include written out.

use crate::lower::{Declarations, Item, fence_for_any_edition};
use crate::source::{Diagnostic, Name, Sources, Span, Term, TermKind, is_writable};
use crate::{Faults, Model};
use indexmap::{IndexMap, IndexSet};
use std::fmt::Write;

/// How the names of the definitions start that spell what RON cannot.
const SPELT: &str = "SpeltName";

/// Why there is no text.
#[derive(Debug)]
pub enum Error {
    /// A family cannot be written out.
    Rules(Faults),
    /// Nothing has a name that was asked for. This is the message.
    Unknown(String),
}

/// A rule file that holds the declarations with one of `names`, or all if none is given. With all,
/// it selects as the original files do.
///
/// A name is that of a declaration, a rule or a table. That of a definition gives all that its calls
/// declare. The declarations are not checked, so faulty ones can be looked at too.
pub fn expand(root: &str, read: &mut crate::Read, names: &[String]) -> Result<String, Error> {
    let (mut model, mut faults) = (Model::default(), Vec::new());
    let declarations =
        Declarations::read(root, read, &mut model.sources, Default::default(), &mut faults);
    let Some(declarations) = declarations.filter(|_| faults.is_empty()) else {
        return Err(Error::Rules(Faults::new(&model, faults)));
    };
    let wanted = names.iter().map(|name| (&**name, false)).collect();
    let is_current = declarations.families.current_files.len() == model.sources.paths().count();
    let mut writer = Writer {
        declarations: &declarations,
        sources: &model.sources,
        wanted,
        known: Vec::new(),
        is_current,
        sorts: IndexMap::new(),
        unwritable: IndexSet::new(),
        out: if is_current && names.is_empty() { "[\n  Edition(2),\n" } else { "[\n" }.into(),
    };
    writer.all().map_err(|fault| Error::Rules(Faults::new(&model, vec![fault])))?;
    match writer.wanted.iter().find(|(_, found)| !**found) {
        Some((name, _)) => {
            let fault = Diagnostic::new(Default::default(), format!("nothing is named `{name}`"));
            Err(Error::Unknown(fault.suggest(name, &writer.known).summary()))
        }
        None => Ok(writer.out + "]\n"),
    }
}

struct Writer<'a> {
    declarations: &'a Declarations,
    sources: &'a Sources,
    /// The names asked for, and whether each has been found.
    wanted: IndexMap<&'a str, bool>,
    known: Vec<Name>,
    /// Whether every file is in the second edition. If not, the text is in the first.
    is_current: bool,
    /// For each name of a rule or case, the sorts of declaration that it is found in.
    sorts: IndexMap<Name, IndexSet<String>>,
    /// The names that RON cannot spell. Each is written with the help of a definition.
    unwritable: IndexSet<Name>,
    out: String,
}

impl Writer<'_> {
    fn all(&mut self) -> Result<(), Diagnostic> {
        let Declarations { families, helpers, items, .. } = self.declarations;
        for item in helpers {
            let first = item.arguments().first();
            let name =
                first.and_then(|first| first.as_name().or(first.as_call().map(|call| call.0)));
            if !self.wanted.is_empty() && self.is_wanted(name.cloned()) {
                // A table that needs the columns of another is shown as it is written.
                let rows = (item.head() == "Table").then(|| families.table_instance(item).ok());
                self.helper(item, &rows.flatten().unwrap_or_else(|| item.term.clone()));
            }
        }
        for item in items {
            let is_wanted = self.is_wanted(self.names(item));
            match item.head() {
                "Fragment" | "Macro" => self.with_cases(item, is_wanted)?,
                head if crate::lower::is_rule(head) => {
                    let (text, family) = self.member(item, item.head(), None)?;
                    if is_wanted | self.is_wanted([family]) {
                        self.out += &text;
                    }
                }
                _ if is_wanted => {
                    let term = self.writable(&families.instance(item)?);
                    self.out += &self.line(item, "  ", &term.to_string())
                }
                _ => {}
            }
        }
        for (number, name) in self.unwritable.iter().enumerate() {
            if self.wanted.is_empty() || self.out.contains(&format!("{SPELT}{number}__")) {
                let text = Term { span: Span::default(), kind: TermKind::Str(name.clone()) };
                _ = writeln!(self.out, "  Define({SPELT}{number}, {text}),");
            }
        }
        Ok(())
    }

    /// The term with names that RON can spell.
    fn writable(&mut self, term: &Term) -> Term {
        let mut spelt = |name: &Name| -> Name {
            if is_writable(name) {
                return name.clone();
            }
            format!("{SPELT}{}__", self.unwritable.insert_full(name.clone()).0).into()
        };
        let kind = match &term.kind {
            TermKind::Name(name) => TermKind::Name(spelt(name)),
            TermKind::Call(head, parts) => {
                TermKind::Call(spelt(head), parts.iter().map(|part| self.writable(part)).collect())
            }
            TermKind::List(parts) => {
                TermKind::List(parts.iter().map(|part| self.writable(part)).collect())
            }
            TermKind::Map(entries) => TermKind::Map(
                entries
                    .iter()
                    .map(|(key, value)| (self.writable(key), self.writable(value)))
                    .collect(),
            ),
            other => other.clone(),
        };
        Term { span: term.span, kind }
    }

    /// An item's name, that name as it is written, and those of the definitions that it comes from.
    fn names(&self, item: &Item) -> Vec<Name> {
        let written =
            item.arguments().first().and_then(Term::as_name).filter(|_| item.head() != "Case");
        let definitions = item.scope.callers().map(|caller| caller.name.clone());
        self.declarations
            .families
            .name(item)
            .into_iter()
            .chain(written.cloned())
            .chain(definitions)
            .collect()
    }

    fn is_wanted(&mut self, names: impl IntoIterator<Item = Name>) -> bool {
        let mut is_wanted = self.wanted.is_empty();
        for name in names {
            is_wanted |= self.wanted.get_mut(&*name).map(|found| *found = true).is_some();
            self.known.push(name);
        }
        is_wanted
    }

    /// A declaration under a comment that says where it is from.
    fn line(&self, item: &Item, indent: &str, text: &str) -> String {
        let span = item.call().unwrap_or(item.term.span);
        let mut comment = format!("{}:{}", self.sources.path(span.file), self.sources.line(span));
        let label = self.declarations.families.label(item, false, self.sources);
        if !label.is_empty() {
            _ = write!(comment, ", with {label}");
        }
        let words = comment.split(|letter: char| letter == ' ' || letter.is_control());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("{indent}// {}\n{indent}{text},\n", words.join(" "))
    }

    fn helper(&mut self, item: &Item, term: &Term) {
        let text = match term.as_call() {
            Some((head, [name, rows])) if rows.items().len() > 1 => {
                let rows: String = rows.items().iter().map(|row| format!("    {row},\n")).collect();
                format!("{head}({name}, [\n{rows}  ])")
            }
            _ => term.to_string(),
        };
        self.out += &self.line(item, "  ", &text);
    }

    /// The lines of a rule's or case's member, and the name of its family.
    fn member(
        &mut self,
        item: &Item,
        sort: &str,
        case_name: Option<&Name>,
    ) -> Result<(String, Name), Diagnostic> {
        let (mut term, identity) = self.declarations.member(item, case_name)?;
        if let Some((_, parts)) = term.as_call().filter(|_| !self.is_current) {
            let current = &self.declarations.families.current_files;
            let spelt =
                |part| fence_for_any_edition(part, |word| current.contains(&word.span.file));
            term = term.with_arguments(parts.iter().map(spelt).collect());
        }
        let term = self.writable(&term);
        // A fragment's case and a macro's can have one name, but cannot be one family.
        let sorts = self.sorts.entry(identity.name.clone()).or_default();
        let family = match sorts.insert_full(sort.into()).0 {
            1.. if case_name.is_some() => format!("{sort} {}", identity.name).into(),
            _ => identity.name.clone(),
        };
        let mut options = term.split_options().1.to_vec();
        if identity.origin.is_none() || case_name.is_some() || !item.scope.is_empty() {
            let word = |kind| Term { span: term.span, kind };
            let (key, name) = (TermKind::Name("family".into()), TermKind::Str(family));
            options.push((word(key), word(name)));
        }
        let indent = if case_name.is_some() { "    " } else { "  " };
        Ok((self.line(item, indent, &term.with_options(options).to_string()), identity.name))
    }

    fn with_cases(&mut self, item: &Item, is_wanted: bool) -> Result<(), Diagnostic> {
        let (cases, expanded) = self.declarations.cases(item, self.sources);
        expanded?;
        let mut list = String::new();
        for (case, name) in &cases {
            let (text, family) = self.member(case, item.head(), Some(name))?;
            if is_wanted | self.is_wanted(self.names(case).into_iter().chain([family])) {
                list += &text;
            }
        }
        if is_wanted || !list.is_empty() {
            let term = self.writable(&self.declarations.families.instance(item)?);
            let mut parts: Vec<_> =
                term.as_call().iter().flat_map(|call| call.1).map(Term::to_string).collect();
            if let Some(cases) = parts.get_mut(crate::lower::CASES_AT) {
                *cases = format!("[\n{list}  ]");
            }
            self.out += &self.line(item, "  ", &format!("{}({})", item.head(), parts.join(", ")));
        }
        Ok(())
    }
}
