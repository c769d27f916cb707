//! Reads a target's files and follows their includes.

use super::family::{Binding, Families, Item, Parameters, Scope};
use super::terms::{Checked, fault};
use crate::parallel;
use crate::source::{self, Diagnostic, Name, Sources, Span, Term};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// How deeply includes may nest.
pub const MAX_INCLUDE_DEPTH: usize = 32;

/// How the paths of the bundled rule files start. They are not relative to the including file.
pub const BUNDLED: &str = "@gisel/";

/// Roughly: it only decides whether some files are worth a second thread.
const BYTES_OF_A_RULE: usize = 50;

/// Gives the text at a path, or says why it cannot.
pub type Read<'a> = dyn FnMut(&str) -> Result<String, String> + 'a;

/// A name that a file needs and is not given, so that the target must declare it.
pub struct Need {
    pub name: Term,
    pub include: Option<Span>,
}

/// The declarations as they are written, with each include replaced by its file's.
#[derive(Default)]
pub struct Written {
    pub items: Vec<Item>,
    pub needs: Vec<Need>,
}

struct File {
    declarations: Vec<Term>,
    parameters: Parameters,
    /// Whether it is in the second edition of the language.
    is_current: bool,
}

/// A file that was read before its turn, and its terms if it parses. They lack the file's number.
type Ahead = (Result<String, String>, Option<Vec<Term>>);

/// An `Include`, and the file that holds it.
struct Inclusion<'a> {
    span: Span,
    arguments: &'a [(Term, Term)],
    scope: &'a Scope,
    is_current: bool,
}

struct Files<'a, 'r> {
    read: &'a mut Read<'r>,
    sources: &'a mut Sources,
    families: &'a mut Families,
    faults: &'a mut Vec<Diagnostic>,
    /// `None` for a file that could not be read, which has been reported.
    parsed: FxHashMap<String, Option<Rc<File>>>,
    ahead: FxHashMap<String, Ahead>,
    /// Each path, and the arguments that it has been included with.
    included: FxHashSet<(String, Vec<Option<String>>)>,
    open: Vec<String>,
    /// The names that an `IncludeIf` can ask for, so far.
    defined: FxHashSet<Name>,
    written: Written,
}

pub fn read_all(
    root: &str,
    read: &mut Read,
    sources: &mut Sources,
    families: &mut Families,
    faults: &mut Vec<Diagnostic>,
) -> Written {
    let (parsed, ahead, included, open, defined, written) = Default::default();
    let mut files =
        Files { read, sources, families, faults, parsed, ahead, included, open, defined, written };
    if let Err(error) = files.file(join("", root), None) {
        files.faults.push(error);
    }
    files.written
}

/// The path of `relative` as seen from the file `from`, without `.` and needless `..`.
pub fn join(from: &str, relative: &str) -> String {
    let from = if relative.starts_with(BUNDLED) { "" } else { from };
    let mut clean = PathBuf::new();
    for part in Path::new(from).with_file_name("").join(relative).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean.to_string_lossy().into_owned()
}

fn is_include(term: &Term) -> bool {
    term.as_call().is_some_and(|(head, _)| matches!(&**head, "Include" | "IncludeIf"))
}

/// The name that a declaration gives to something that rules can call.
fn defined_name(term: &Term) -> Option<&Name> {
    let (head, [first, ..]) = term.as_call()? else { return None };
    let defines = matches!(&**head, "Fragment" | "Macro" | "Fn" | "Immediate" | "Define");
    first.as_name().or(first.as_call().map(|call| call.0)).filter(|_| defines)
}

impl Files<'_, '_> {
    fn file(&mut self, path: String, inclusion: Option<Inclusion>) -> Checked<()> {
        let include = inclusion.as_ref().map(|inclusion| inclusion.span);
        if let Some(span) = include {
            if let Some(start) = self.open.iter().position(|open| *open == path) {
                let cycle = self.open[start..].join(" -> ");
                return fault(span, format!("includes form a cycle: {cycle} -> {path}"));
            }
            if self.open.len() >= MAX_INCLUDE_DEPTH && !self.parsed.contains_key(&path) {
                return fault(span, format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"));
            }
        }
        let file = match self.parsed.get(&path) {
            Some(file) => file.clone(),
            None => {
                self.parsed.insert(path.clone(), None);
                let file = Rc::new(self.parse(&path, inclusion.as_ref())?);
                self.parsed.entry(path.clone()).or_default().insert(file).clone().into()
            }
        };
        let Some(file) = file else { return Ok(()) };
        let arguments = self.arguments(&path, &file.parameters, inclusion.as_ref())?;
        let spelt = |own: &Binding| self.families.spelling(own);
        let spelt = arguments
            .iter()
            .map(|own| own.as_ref().map(spelt).transpose())
            .collect::<Checked<_>>()?;
        if !self.included.insert((path.clone(), spelt)) {
            return Ok(());
        }
        self.families.spend(16 + file.declarations.len(), include.unwrap_or_default())?;
        let unbound = file.parameters.0.iter().zip(&arguments).filter(|(_, given)| given.is_none());
        self.written
            .needs
            .extend(unbound.map(|((name, _), _)| Need { name: name.clone(), include }));
        let scope = Scope::of_file(arguments.into_iter().flatten().collect());
        self.open.push(path);
        self.read_ahead(&file.declarations, &scope);
        for term in &file.declarations {
            if !is_include(term) {
                self.defined.extend(defined_name(term).cloned());
                self.written.items.push(Item { term: term.clone(), scope: scope.clone() });
            } else if !self.families.is_exhausted()
                && let Err(error) = self.include(term, &scope, file.is_current)
            {
                self.faults.push(error);
            }
        }
        self.open.pop();
        Ok(())
    }

    /// Parses the files that these declarations include, side by side. A fault waits for its turn.
    fn read_ahead(&mut self, declarations: &[Term], scope: &Scope) {
        let mut texts = IndexMap::new();
        for term in declarations.iter().filter(|term| is_include(term)) {
            if let Ok(Some((path, _))) = self.included_path(term, scope)
                && !self.parsed.contains_key(&path)
                && !self.ahead.contains_key(&path)
            {
                texts.entry(path).or_insert_with_key(|path| (self.read)(path));
            }
        }
        let texts = Vec::from_iter(texts);
        let bytes: usize = texts.iter().flat_map(|(_, text)| text).map(String::len).sum();
        let parsed = parallel::map(&texts, bytes / BYTES_OF_A_RULE, |(path, text)| {
            let mut alone = Sources::default();
            let number = alone.add(path.clone(), text.clone().ok()?);
            source::read(&alone, number).ok()
        });
        let files = texts.into_iter().zip(parsed);
        self.ahead.extend(files.map(|((path, text), terms)| (path, (text, terms))));
    }

    fn parse(&mut self, path: &str, inclusion: Option<&Inclusion>) -> Checked<File> {
        let (text, terms) = self.ahead.remove(path).unwrap_or_else(|| ((self.read)(path), None));
        let text = text.or_else(|why| {
            let empty =
                || Span { file: self.sources.add(path.into(), String::new()), start: 0, end: 0 };
            fault(
                inclusion.map_or_else(empty, |own| own.span),
                format!("cannot read {path}: {why}"),
            )
        })?;
        let number = self.sources.add(path.into(), text);
        let mut terms = terms.map_or_else(|| source::read(self.sources, number), Ok)?;
        terms.iter_mut().for_each(|term| term.move_to(number));
        self.families.admit(self.sources.text(number), &terms);
        let mut is_current = inclusion.is_some_and(|inclusion| inclusion.is_current);
        let (mut declarations, mut needs) = (Vec::new(), Vec::new());
        for term in terms {
            match term.as_call().map(|(head, arguments)| (&**head, arguments)) {
                Some(("Needs", names)) => needs.extend_from_slice(names),
                Some(("Edition", _)) => {
                    is_current = term.expect_args::<1>("Edition(2)")?[0].expect_int(1..=2)? == 2
                }
                _ => declarations.push(term),
            }
        }
        self.families.current_files.extend(is_current.then_some(number));
        Ok(File { declarations, parameters: Parameters::read(&needs)?, is_current })
    }

    /// What each name that a file needs stands for, if it is given or has a default.
    fn arguments(
        &self,
        path: &str,
        parameters: &Parameters,
        inclusion: Option<&Inclusion>,
    ) -> Checked<Vec<Option<Binding>>> {
        let bind = |name: &Term, term: &Term, scope: &Scope| {
            Some(Binding {
                name: name.as_name()?.clone(),
                term: term.clone(),
                scope: scope.clone(),
            })
        };
        let mut arguments = vec![None; parameters.0.len()];
        if let Some(Inclusion { arguments: given, scope, .. }) = inclusion {
            for (name, value) in *given {
                arguments[parameters.expect(name, path)?] = bind(name, value, scope);
            }
        }
        for (position, (name, default)) in parameters.0.iter().enumerate() {
            if let (None, Some(default)) = (&arguments[position], default) {
                let earlier = arguments[..position].iter().flatten().cloned().collect();
                arguments[position] = bind(name, default, &Scope::of_file(earlier));
            }
        }
        Ok(arguments)
    }

    /// The path of the file that an `Include` names, and where it is written. `None` for an
    /// `IncludeIf` that still lacks a name.
    fn included_path(&self, term: &Term, scope: &Scope) -> Checked<Option<(String, Span)>> {
        let is_plain = term.as_call().is_some_and(|(head, _)| &**head == "Include");
        let (names, path) = match (is_plain, term.split_options().0) {
            (true, [path]) => (&[][..], path),
            (false, [names, path]) => (names.items(), path),
            (true, _) => {
                return fault(term.span, "expected `Include(\"file.ron\", {NAME: value})`");
            }
            (false, _) => return fault(term.span, "expected `IncludeIf([names], \"file.ron\")`"),
        };
        for name in names {
            if !self.defined.contains(name.expect_name()?) {
                return Ok(None);
            }
        }
        let relative = self.families.plain(path, scope)?;
        Ok(Some((
            join(self.sources.path(relative.span.file), relative.expect_string()?),
            path.span,
        )))
    }

    fn include(&mut self, term: &Term, scope: &Scope, is_current: bool) -> Checked<()> {
        let Some((path, span)) = self.included_path(term, scope)? else { return Ok(()) };
        let arguments = term.split_options().1;
        self.file(path, Some(Inclusion { span, arguments, scope, is_current }))
    }
}
