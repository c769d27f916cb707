//! What an editor asks of the rules. Every answer holds as much as faulty files allow.

use crate::lower::{self, Declarations, Item};
use crate::source::{CURSOR, Diagnostic, Name, Sources, Span, Term};
use crate::{Faults, Model, Read};

pub use crate::lower::{built_in_words, heads, join};

/// The options that are taken from a declaration before it is checked, so that no fault lists them.
pub const FAMILY_OPTIONS: [&str; 2] = ["each", "family"];

/// All that checking finds.
pub struct Checked {
    /// Whatever was accepted.
    pub model: Model,
    /// Whether the model is whole. It can be so and still have rules that never fire.
    pub is_whole: bool,
    /// The faults, in the order of the files.
    pub errors: Vec<Diagnostic>,
    /// What the author should know besides.
    pub warnings: Vec<Diagnostic>,
    /// The size of the table, if the rules compile.
    pub table_bytes: Option<usize>,
}

/// Loads and compiles a target.
pub fn check(root: &str, read: &mut Read) -> Checked {
    let (model, faults) = crate::load_despite_faults(root, read);
    let is_whole = faults.is_empty();
    let compiled = if is_whole { crate::compile(&model) } else { Err(Faults::new(&model, faults)) };
    let mut warnings: Vec<_> = model.warnings.iter().take(crate::MAX_FAULTS).cloned().collect();
    let (errors, table_bytes) = match compiled {
        Ok(compiled) => {
            warnings.extend(crate::lint::warnings(&model));
            let cycle = crate::lint::lowering_holes(&model, &compiled.target, false).err();
            (Vec::from_iter(cycle), Some(compiled.target.table().code_bytes()))
        }
        Err(Faults { mut diagnostics, .. }) => {
            diagnostics.retain(|fault| !model.warnings.contains(fault));
            (diagnostics, None)
        }
    };
    Checked { model, is_whole, errors, warnings, table_bytes }
}

/// The names that could stand in place of [`CURSOR`], if checking gets as far as that.
pub fn expected(root: &str, read: &mut Read) -> Option<Vec<String>> {
    let (model, faults) = lower::lower(root, read);
    let semantics = std::iter::once(&model).flat_map(crate::semantics::check);
    faults.into_iter().chain(semantics).find_map(|fault| {
        fault.unknown().filter(|unknown| unknown.name == CURSOR).map(|own| own.meant.clone())
    })
}

/// A declaration, a rule or a case, with its family's names replaced.
pub struct Member {
    /// Each part has the place that it came from. Tables and definitions are as written.
    pub term: Term,
    /// The name that it declares, and where that comes from. A case has that of its rule.
    pub name: Option<(Name, Span)>,
    /// Whether it is a rule or a case, which no other declaration depends on.
    pub is_rule: bool,
    /// The fragment or macro of a case.
    pub owner: Option<Name>,
    /// The calls of definitions that it comes from, innermost first.
    pub calls: Vec<Span>,
    /// The columns and parameters in force, each with its cell or argument.
    pub cells: Vec<(Name, Term)>,
}

/// Whether this word starts a rule or a case.
pub fn starts_a_rule(head: &str) -> bool {
    lower::is_rule(head) || head == "Case"
}

/// Every member that can be written out. Files have the numbers that [`check`] gives them.
pub fn members(root: &str, read: &mut Read) -> Vec<Member> {
    let mut sources = Sources::default();
    let all = Declarations::read(root, read, &mut sources, Default::default(), &mut Vec::new());
    let Some(all) = all else { return Vec::new() };
    let mut members: Vec<_> =
        all.helpers.iter().map(|item| Member::new(item, item.term.clone())).collect();
    let rule = |item: &Item, case_name: Option<&Name>| {
        let Ok((term, identity)) = all.member(item, case_name) else {
            return Member::new(item, item.term.clone());
        };
        let place = identity.origin.unwrap_or(identity.span);
        Member { name: Some((identity.name, place)), ..Member::new(item, term) }
    };
    for item in &all.items {
        if starts_a_rule(item.head()) {
            members.push(rule(item, None));
            continue;
        }
        let term = all.families.instance(item).unwrap_or_else(|_| item.term.clone());
        members.push(Member::new(item, term));
        if matches!(item.head(), "Fragment" | "Macro") {
            let (owner, (cases, _)) = (all.families.name(item), all.cases(item, &sources));
            let case = |(case, name): &_| Member { owner: owner.clone(), ..rule(case, Some(name)) };
            members.extend(cases.iter().map(case));
        }
    }
    members
}

impl Member {
    fn new(item: &Item, term: Term) -> Member {
        let head = item.head();
        let declares = lower::declares_a_name(head) && head != "Case";
        let is_known = heads().any(|own| own == head);
        let first = term.as_call().and_then(|(_, parts)| parts.first());
        let name = first.filter(|_| declares && is_known).and_then(|first| {
            Some((first.as_name().or(first.as_call().map(|call| call.0))?.clone(), first.span))
        });
        let cells = item.scope.member(true).into_iter();
        Member {
            term,
            name,
            is_rule: starts_a_rule(head),
            owner: None,
            calls: item.scope.callers().map(|caller| caller.span).collect(),
            cells: cells.map(|cell| (cell.name.clone(), cell.term.clone())).collect(),
        }
    }
}
