//! From files to a flat list of declarations, each with the names that are replaced in it.

use super::family::{Families, Item, Regrouped};
use super::files::{self, Need, Read};
use super::terms::{Checked, fault};
use super::{declare::CASES_AT, head_span, heads, is_rule};
use crate::MAX_FAULTS;
use crate::expr::Library;
use crate::source::{Diagnostic, Name, Sources, Span, Term};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

pub struct Declarations {
    pub families: Families,
    /// The `Table`s and `Define`s.
    pub helpers: Vec<Item>,
    /// The members of all other declarations, cases aside.
    pub items: Vec<Item>,
    /// The cases that are written outside their fragment or macro, by its name.
    added_cases: IndexMap<Name, (Span, Vec<Item>), FxBuildHasher>,
}

/// The rule that a member counts towards.
pub struct Identity {
    pub name: Name,
    /// Where the rule is written.
    pub span: Span,
    /// Where its name is. All that say `family` and give one name are one rule, and have none.
    pub origin: Option<Span>,
}

impl Declarations {
    /// `None` if the files are too faulty to say what they declare.
    pub fn read(
        root: &str,
        read: &mut Read,
        sources: &mut Sources,
        library: Library,
        faults: &mut Vec<Diagnostic>,
    ) -> Option<Declarations> {
        let mut families = Families::new(library);
        let written = files::read_all(root, read, sources, &mut families, faults);
        // A file that does not parse would make every name in it look unknown.
        faults.is_empty().then_some(())?;
        let is_helper = |item: &Item| matches!(item.head(), "Table" | "Define");
        let (helpers, others): (Vec<_>, Vec<_>) = written.items.into_iter().partition(is_helper);
        faults.extend(helpers.iter().filter_map(|item| families.declare(item).err()));
        let (mut items, mut early) = (Vec::new(), Vec::new());
        for Item { term, scope } in &others {
            early.extend(families.expand(term, scope, &mut items).err());
            if families.is_exhausted() || early.len() >= MAX_FAULTS {
                faults.append(&mut early);
                return None;
            }
        }
        let mut all = Declarations { families, helpers, items, added_cases: IndexMap::default() };
        // So would a name that a file needs, in all of that file.
        let unmet = all.unmet(&written.needs, sources);
        if !unmet.is_empty() {
            faults.extend(unmet);
            return None;
        }
        faults.append(&mut early);
        faults.extend(
            all.items.iter().filter_map(|item| all.misplaced(item, sources)).take(MAX_FAULTS),
        );
        all.omit_rules(faults);
        all.gather_cases(faults);
        faults.extend(all.extend_target().err());
        Some(all)
    }

    fn names_of(&self, is_wanted: impl Fn(&str) -> bool) -> IndexSet<Name, FxBuildHasher> {
        let items = self.items.iter().filter(|item| is_wanted(item.head()));
        items.filter_map(|item| self.families.name(item)).collect()
    }

    fn unmet(&self, needs: &[Need], sources: &Sources) -> Vec<Diagnostic> {
        if needs.is_empty() {
            return Vec::new();
        }
        let declared = self.names_of(|head| !is_rule(head) && !matches!(head, "Values" | "Omit"));
        let mut faults = IndexMap::<_, Diagnostic>::new();
        for Need { name: term, include } in needs {
            let is_met = |name: &&Name| declared.contains(*name) || self.families.declares(name);
            let Some(name) = term.as_name().filter(|name| !is_met(name)) else { continue };
            let (span, path) = (include.unwrap_or(term.span), sources.path(term.span.file));
            let fault = faults.entry(span).or_insert_with(|| {
                Diagnostic::new(
                    span,
                    format!("{path} needs `{name}`, which is not given or declared"),
                )
                .help(format!("declare it, or pass it as in `Include(\"..\", {{{name}: value}})`"))
            });
            *fault = fault.clone().label(term.span, "missing");
        }
        faults.into_values().collect()
    }

    fn misplaced(&self, item: &Item, sources: &Sources) -> Option<Diagnostic> {
        let at = |message| Diagnostic::new(head_span(sources, &item.term), message);
        Some(match item.head() {
            "" => at("expected a declaration, such as `Rule(..)`".into()),
            head @ ("Table" | "Define" | "Include" | "IncludeIf" | "Needs" | "Edition") => {
                at(format!("`{head}` cannot be part of a family"))
            }
            head if heads().any(|known| known == head) => return None,
            head => {
                let defined = self.families.definitions().map(|(name, _)| name.to_string());
                at(format!("unknown declaration `{head}`"))
                    .suggest(head, heads().map(Into::into).chain(defined))
            }
        })
    }

    fn take(&mut self, head: &str) -> Vec<Item> {
        self.items.extract_if(.., |item| item.head() == head).collect()
    }

    /// `Omit(names..)` drops rules of other files, so that its own file can replace them.
    fn omit_rules(&mut self, faults: &mut Vec<Diagnostic>) {
        let mut omitted = IndexMap::<Name, (Span, bool)>::new();
        for omit in self.take("Omit") {
            let listed = self.families.instance(&omit).and_then(|term| {
                term.split_options()
                    .1
                    .first()
                    .map_or(Ok(()), |(key, _)| fault(key.span, "expected a rule's name"))?;
                term.split_options().0.iter().try_for_each(|name| {
                    let text = name.expect_string().or_else(|_| name.expect_name())?;
                    omitted.insert(text.clone(), (name.span, false));
                    Ok(())
                })
            });
            faults.extend(listed.err());
        }
        if omitted.is_empty() {
            return;
        }
        let known = self.names_of(is_rule);
        self.items.retain(|item| {
            if !is_rule(item.head()) {
                return true;
            }
            let family = item.term.without_option("family").and_then(|(family, _)| {
                self.families.plain(family, &item.scope).ok()?.expect_string().ok().cloned()
            });
            let (file, mut is_kept) = (item.call().unwrap_or(item.term.span).file, true);
            for name in self.families.name(item).into_iter().chain(family) {
                if let Some((_, found)) = omitted.get_mut(&name).filter(|own| own.0.file != file) {
                    (*found, is_kept) = (true, false);
                }
            }
            is_kept
        });
        faults.extend(omitted.into_iter().filter(|(_, (_, found))| !found).map(
            |(name, (span, _))| {
                Diagnostic::new(span, format!("no other file has a rule `{name}`"))
                    .suggest(&name, &known)
            },
        ));
    }

    fn gather_cases(&mut self, faults: &mut Vec<Diagnostic>) {
        for Item { term, scope } in self.take("Case") {
            let Some((owner, case)) = term.without_option("of") else {
                let message =
                    "a case outside its fragment or macro must name it, as in `{of: Addr}`";
                faults.push(Diagnostic::new(term.span, message));
                continue;
            };
            match self.families.plain(owner, &scope).and_then(|name| name.expect_name().cloned()) {
                Ok(name) => {
                    let (_, cases) =
                        self.added_cases.entry(name).or_insert((owner.span, Vec::new()));
                    cases.push(Item { term: case, scope });
                }
                Err(fault) => faults.push(fault),
            }
        }
        let owners = self.names_of(|head| matches!(head, "Fragment" | "Macro"));
        let unknown = self.added_cases.iter().filter(|(name, _)| !owners.contains(*name));
        faults.extend(unknown.take(MAX_FAULTS).map(|(name, (span, _))| {
            Diagnostic::new(*span, format!("unknown fragment or macro `{name}`"))
                .suggest(name, &owners)
        }));
    }

    /// Makes one declaration of `Target(name, {extends: base})` and its base. Lists are joined, and
    /// other options replace the base's.
    fn extend_target(&mut self) -> Checked<()> {
        let extends =
            |item: &Item| item.head() == "Target" && item.term.without_option("extends").is_some();
        while let Some(at) = self.items.iter().position(extends) {
            let whole = self.families.instance(&self.items[at])?;
            let Some((name, own)) = whole.without_option("extends") else { break };
            let is_base = |item: &Item| {
                item.head() == "Target" && self.families.name(item).as_ref() == name.as_name()
            };
            let found =
                (0..self.items.len()).find(|&other| other != at && is_base(&self.items[other]));
            let Some(base_at) = found else {
                self.items[at].term = own;
                return Err(Diagnostic::new(
                    name.span,
                    format!("no file declares the target `{name}`"),
                )
                .help("include its target.ron"));
            };
            let mut options =
                self.families.instance(&self.items[base_at])?.split_options().1.to_vec();
            for (key, value) in own.split_options().1 {
                match options.iter_mut().find(|(other, _)| other.as_name() == key.as_name()) {
                    Some((_, old)) => *old = joined(key, old, value),
                    None => options.push((key.clone(), value.clone())),
                }
            }
            self.items[at] = Item { term: own.with_options(options), scope: Default::default() };
            self.items.remove(base_at);
        }
        Ok(())
    }

    /// The cases of a fragment or macro, each with its rule, and the fault that cut them short if any.
    pub fn cases(&self, owner: &Item, sources: &Sources) -> (Vec<(Item, Name)>, Checked<()>) {
        let (Some(name), Some(own)) = (owner.arguments().first(), owner.arguments().get(CASES_AT))
        else {
            return (Vec::new(), Ok(()));
        };
        let mut cases = Vec::new();
        let expanded = self.families.expand(own, &owner.scope, &mut cases);
        let added = self.families.name(owner).and_then(|name| self.added_cases.get(&name));
        cases.extend(added.iter().flat_map(|(_, added)| added).cloned());
        let mut places = IndexSet::<Span, FxBuildHasher>::default();
        let numbered = |case: Item| {
            let number = places.insert_full(case.term.span).0 + 1;
            (case, format!("{}.{number}", sources.snippet(name.span)).into())
        };
        (cases.into_iter().map(numbered).collect(), expanded)
    }

    /// A member of a rule or case written out, and its rule. Only a case comes with a name.
    pub fn member(&self, item: &Item, case_name: Option<&Name>) -> Checked<(Term, Identity)> {
        let term = self.families.instance(item)?;
        let call = item.call().unwrap_or(term.span);
        if let Some((family, rest)) = term.without_option("family") {
            return Ok((
                rest,
                Identity { name: family.expect_string()?.clone(), span: call, origin: None },
            ));
        }
        let (name, span, origin) =
            match (case_name, item.arguments().first(), term.split_options().0.first()) {
                (Some(name), ..) => (name, term.span, term.span),
                // A rule that takes its name from a call is that call's.
                (_, Some(written), Some(name))
                    if written.as_name() != name.as_name() && item.call().is_some() =>
                {
                    (name.expect_name()?, call, call)
                }
                (_, _, Some(name)) => (name.expect_name()?, term.span, name.span),
                _ => {
                    return fault(
                        term.span,
                        format!("expected `{}(name, pattern, output, {{options}})`", item.head()),
                    );
                }
            };
        let identity = Identity { name: name.clone(), span, origin: Some(origin) };
        Ok((term, identity))
    }
}

/// An option of a target that extends another.
fn joined(key: &Term, base: &Term, own: &Term) -> Term {
    use crate::source::TermKind::{List, Map};
    let both = || Term::list([base.items(), own.items()].concat(), own.span);
    match (&base.kind, &own.kind) {
        (Map(base), Map(added)) => {
            let is_kept = |(key, _): &&(Term, Term)| {
                added.iter().all(|(own, _)| own.to_string() != key.to_string())
            };
            let entries = base.iter().filter(is_kept).chain(added.iter()).cloned().collect();
            Term { span: own.span, kind: Map(entries) }
        }
        (List(_), _) | (_, List(_)) => both(),
        // A list may be written as its only item.
        _ if ["triples", "features", "refuses"].iter().any(|list| key.is_word(list)) => both(),
        _ => own.clone(),
    }
}

impl Regrouped {
    /// The warning for it.
    pub fn warning(self) -> Diagnostic {
        Diagnostic::new(
            self.cell,
            "this expression now keeps its grouping, which changes how the other is read",
        )
        .label(self.within, "it goes in here, in brackets")
        .help("if that is meant, add `Edition(2)` to target.ron")
        .help(
            "if the rules are older, `gisel fmt --upgrade FOLDER` keeps the meaning that they had",
        )
    }
}
