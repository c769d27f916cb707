//! The declarations with every family, definition and include written out.

use crate::lower::{Declarations, Item};
use crate::source::{Diagnostic, Name, Sources, Term, TermKind};
use crate::{Faults, Model};
use indexmap::IndexMap;
use std::fmt::Write;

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
    let mut writer = Writer {
        declarations: &declarations,
        sources: &model.sources,
        wanted,
        known: Vec::new(),
        out: "[\n".into(),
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
                "Rule" | "Combine" => {
                    let (text, family) = self.member(item, None)?;
                    if is_wanted | self.is_wanted([family]) {
                        self.out += &text;
                    }
                }
                _ if is_wanted => {
                    self.out += &self.line(item, "  ", &families.instance(item)?.to_string())
                }
                _ => {}
            }
        }
        Ok(())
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
    fn member(&self, item: &Item, case_name: Option<&Name>) -> Result<(String, Name), Diagnostic> {
        let (term, identity) = self.declarations.member(item, case_name)?;
        let mut options = term.split_options().1.to_vec();
        if identity.origin.is_none() || case_name.is_some() || !item.scope.is_empty() {
            let word = |kind| Term { span: term.span, kind };
            let (key, name) =
                (TermKind::Name("family".into()), TermKind::Str(identity.name.clone()));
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
            let (text, family) = self.member(case, Some(name))?;
            if is_wanted | self.is_wanted(self.names(case).into_iter().chain([family])) {
                list += &text;
            }
        }
        if is_wanted || !list.is_empty() {
            let term = self.declarations.families.instance(item)?;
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
