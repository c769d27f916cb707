//! From terms to a checked [`Model`].
//!
//! Declarations are taken sort by sort, so their order in the files matters only among rules.
//! Each is checked on its own, and a run reports every one that is wrong.

mod condition;
mod declarations;
mod declare;
mod encoding;
mod family;
mod files;
mod frames;
mod link;
mod lowering;
mod members;
mod names;
mod rule;
mod terms;

pub use declarations::Declarations;
pub use declare::CASES_AT;
pub use family::{Item, MAX_EXPANDED, MAX_FAMILY, built_in_words};
pub use files::{BUNDLED, MAX_INCLUDE_DEPTH, Read, join};
pub use rule::{MAX_VARIABLES, MAX_VARIANTS, fence_for_any_edition};

use crate::MAX_FAULTS;
use crate::model::{Case, Model, Purpose};
use crate::source::{Diagnostic, Name, Sources, Span, Term};
use family::{Families, Regrouped};
use names::Names;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use terms::Checked;

/// The most operands and instructions in all forms of all patterns. Each takes about 200 bytes.
const MAX_MATCHED: usize = 2_000_000;

struct Lowerer {
    model: Model,
    names: Names,
    faults: Vec<Diagnostic>,
    most_faults: usize,
    /// The index in the model of each rule, by the place of its name and that name.
    written: FxHashMap<(Option<Span>, Name), usize>,
    /// The first rule or combine rule of each name, and the place of that name.
    rule_names: FxHashMap<Name, (Option<Span>, Span)>,
    /// The files that are written in the second edition of the language.
    current_files: FxHashSet<u32>,
    /// The warnings about rules, which are lowered in parallel.
    warnings: Mutex<BTreeMap<Span, Diagnostic>>,
    /// For each class, those that it is declared within.
    within: Vec<Vec<Term>>,
    /// The kinds of immediate that were written as bare ranges.
    ranges: FxHashMap<(i64, i64), usize>,
    /// Made when the first pattern or output is typed, by when all kinds and classes are declared.
    kind_sets: OnceLock<rule::KindSets>,
    /// How much of [`MAX_MATCHED`] is taken.
    matched: usize,
    /// Whether the families have passed their limit, so that no more can be written out.
    is_exhausted: bool,
    encoding: encoding::Declared,
    /// Where the `Stack` is declared.
    stack_span: Option<Span>,
}

type Declare = fn(&mut Lowerer, &Term) -> Checked<()>;

/// What to do, in order: take each declaration with a head, or finish a sort.
enum Phase {
    Each(&'static str, Declare),
    Then(fn(&mut Lowerer)),
}

const PHASES: &[Phase] = &[
    Phase::Each("Feature", Lowerer::feature),
    Phase::Each("Feature", Lowerer::feature_implications),
    Phase::Each("Target", Lowerer::target),
    Phase::Each("Serves", Lowerer::serves),
    Phase::Each("Harmless", Lowerer::harmless),
    Phase::Each("Refuses", Lowerer::refuses),
    Phase::Each("Bank", Lowerer::bank),
    Phase::Each("Class", Lowerer::class),
    Phase::Then(Lowerer::intersect_classes),
    Phase::Each("Types", Lowerer::types),
    Phase::Each("Values", Lowerer::values),
    Phase::Each("Register", Lowerer::register),
    Phase::Each("Register", Lowerer::register_part),
    Phase::Each("Overlap", Lowerer::overlap),
    Phase::Each("Subreg", Lowerer::subreg),
    Phase::Each("SymbolFlag", Lowerer::symbol_flag),
    Phase::Each("Const", Lowerer::constant),
    Phase::Each("Fn", Lowerer::function),
    Phase::Each("Immediate", Lowerer::immediate_function),
    Phase::Each("Immediate", Lowerer::immediate),
    Phase::Each("Operand", Lowerer::operand),
    Phase::Each("Group", Lowerer::group),
    Phase::Each("Hook", Lowerer::hook),
    Phase::Each("Inst", Lowerer::inst),
    Phase::Each("Generic", Lowerer::generic),
    Phase::Each("Intrinsic", Lowerer::intrinsic),
    Phase::Each("Format", Lowerer::format),
    Phase::Each("Fixup", Lowerer::fixup),
    Phase::Each("Padding", Lowerer::padding),
    Phase::Each("Allocate", Lowerer::allocate),
    Phase::Each("Stack", Lowerer::stack),
    Phase::Each("Convention", Lowerer::convention),
    Phase::Each("Pass", Lowerer::pass),
    Phase::Each("Emit", Lowerer::emit),
    Phase::Each("Expand", Lowerer::expand),
    Phase::Each("Untied", Lowerer::untied),
    Phase::Each("Commutes", Lowerer::commutes),
    Phase::Each("SlotOffset", Lowerer::slot_offset),
    Phase::Each("Opposites", Lowerer::opposites),
    Phase::Then(Lowerer::finish_frames),
];

const OTHER_HEADS: [&str; 14] = [
    "Rule",
    "Combine",
    "Lower",
    "Fragment",
    "Macro",
    "Case",
    "Table",
    "Define",
    "Each",
    "Include",
    "IncludeIf",
    "Needs",
    "Edition",
    "Omit",
];

/// Whether a declaration with this head is a rule.
pub(crate) fn is_rule(head: &str) -> bool {
    matches!(head, "Rule" | "Combine" | "Lower")
}

/// The words that start a declaration.
pub fn heads() -> impl Iterator<Item = &'static str> {
    let declared = PHASES
        .iter()
        .filter_map(|phase| if let Phase::Each(head, _) = phase { Some(*head) } else { None });
    declared.chain(OTHER_HEADS)
}

/// Whether a declaration's first argument is a name that it declares, rather than one that it uses.
pub fn declares_a_name(head: &str) -> bool {
    !matches!(head, "Values" | "Serves" | "Harmless" | "Refuses" | "Pass")
}

/// The place of a call's name.
fn head_span(sources: &Sources, term: &Term) -> Span {
    let length = sources.snippet(term.span).find('(').filter(|_| term.as_call().is_some());
    length.map_or(term.span, |length| Span { end: term.span.start + length as u32, ..term.span })
}

/// Reads and checks a target. The model is whole only if there are no faults.
pub fn lower(root: &str, read: &mut Read) -> (Model, Vec<Diagnostic>) {
    lower_up_to(root, read, MAX_FAULTS)
}

/// [`lower`], which stops at so many faults.
pub fn lower_up_to(root: &str, read: &mut Read, most_faults: usize) -> (Model, Vec<Diagnostic>) {
    let mut lowerer = Lowerer { most_faults, ..Lowerer::new() };
    let Model { sources, library, .. } = &mut lowerer.model;
    if let Some(declarations) =
        Declarations::read(root, read, sources, library.bare(), &mut lowerer.faults)
    {
        lowerer.current_files = declarations.families.current_files.clone();
        lowerer.run(&declarations);
        let mut regrouped = declarations.families.regrouped();
        regrouped.sort_by_key(|own| own.cell);
        regrouped.dedup_by_key(|own| own.cell);
        lowerer.model.regrouped = regrouped.iter().map(|own| own.cell).collect();
        let others = lowerer.warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
        lowerer.model.warnings =
            regrouped.into_iter().map(Regrouped::warning).chain(others.into_values()).collect();
    }
    (lowerer.model, lowerer.faults)
}

/// Whether the rules that were accepted can be compiled in spite of these faults: all of them lie
/// in rules, which nothing else depends on.
pub fn only_rules_are_faulty(model: &Model, faults: &[Diagnostic]) -> bool {
    if model.cases.iter().map(matched).sum::<usize>() > MAX_MATCHED {
        return false;
    }
    let mut rules: Vec<_> = model
        .rules
        .iter()
        .filter(|rule| matches!(rule.purpose, Purpose::Select | Purpose::Combine))
        .map(|rule| rule.span)
        .collect();
    rules.sort_unstable();
    faults.iter().all(|fault| {
        let before = &rules[..rules.partition_point(|rule| {
            (rule.file, rule.start) <= (fault.span.file, fault.span.start)
        })];
        before.last().is_some_and(|rule| rule.file == fault.span.file && fault.span.end <= rule.end)
    })
}

fn matched(case: &Case) -> usize {
    case.variants.len() * case.vars.len()
}

impl Lowerer {
    fn new() -> Lowerer {
        let mut lowerer = Lowerer {
            model: Model::default(),
            names: Names::new(),
            faults: Vec::new(),
            most_faults: MAX_FAULTS,
            written: FxHashMap::default(),
            rule_names: FxHashMap::default(),
            current_files: FxHashSet::default(),
            warnings: Mutex::default(),
            within: Vec::new(),
            ranges: FxHashMap::default(),
            kind_sets: OnceLock::new(),
            matched: 0,
            is_exhausted: false,
            encoding: encoding::Declared::default(),
            stack_span: None,
        };
        lowerer.predefine();
        lowerer
    }

    fn run(&mut self, declarations: &Declarations) {
        let Declarations { families, items, .. } = declarations;
        for phase in PHASES {
            match *phase {
                Phase::Then(finish) => {
                    finish(self);
                    self.faults.retain(|fault| *fault != names::already_reported());
                }
                Phase::Each(head, declare) => {
                    for item in items.iter().filter(|item| item.head() == head) {
                        self.declare(families, item, declare);
                    }
                }
            }
        }
        if self.has_given_up() {
            return;
        }
        self.faults.extend(self.model.library.check());
        if self.faults.is_empty() {
            self.encodings();
        }
        if !items.iter().any(|item| item.head() == "Target") {
            let start = Span::default();
            self.faults.push(
                Diagnostic::new(start, "no `Target` is declared")
                    .help("add `Target(name, {pointer: 64})`"),
            );
        }
        let mut subs = Vec::new();
        for item in items.iter().filter(|item| matches!(item.head(), "Fragment" | "Macro")) {
            if self.declare(families, item, Lowerer::sub) {
                subs.push(item);
            }
        }
        self.refuse_hidden_names(families);
        self.lower_members(declarations, &subs);
        self.lowerings(declarations);
        if !self.has_given_up() {
            link::link(&mut self.model, &mut self.faults);
        }
    }

    fn warn(&self, warning: Diagnostic) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.insert(warning.span, warning);
    }

    fn has_given_up(&self) -> bool {
        self.faults.len() >= self.most_faults || self.matched > MAX_MATCHED || self.is_exhausted
    }

    /// A definition is used before any other meaning of its name, so there must be none.
    fn refuse_hidden_names(&mut self, families: &Families) {
        let (names, library) = (&self.names, &self.model.library);
        let hides = |(name, _): &(&Name, Span)| {
            names.callables.get(name).is_some()
                || names.kinds.get(name).is_some()
                || library.contains(name)
        };
        let hiding = families.definitions().filter(hides);
        self.faults.extend(hiding.map(|(name, span)| {
            Diagnostic::new(span, format!("`{name}` already names something else"))
        }));
    }

    /// Takes one expansion of a declaration, and says whether it was right.
    fn declare(&mut self, families: &Families, item: &Item, declare: Declare) -> bool {
        if self.has_given_up() {
            return false;
        }
        let result = families.instance(item).and_then(|term| {
            let name = term.as_call().and_then(|(_, args)| args.first()?.as_name().cloned());
            if name.as_ref().is_some_and(|name| self.names.broken.contains(name))
                && declares_a_name(item.head())
            {
                return Err(names::already_reported());
            }
            declare(self, &term).inspect_err(|_| self.names.broken.extend(name))
        });
        self.report(families, item, result)
    }

    fn report(&mut self, families: &Families, item: &Item, result: Checked<()>) -> bool {
        let Err(mut fault) = result else { return true };
        if std::mem::replace(&mut self.is_exhausted, families.is_exhausted()) {
            return false;
        }
        // A family says each fault once, and a fault that follows from another is not said at all.
        let is_repeated = |fault: &Diagnostic| {
            !item.scope.is_empty()
                && self.faults.iter().rev().take(8).any(|other| other.span == fault.span)
        };
        if fault == names::already_reported() || is_repeated(&fault) {
            return false;
        }
        let is_outside = |call: &Span| {
            call.file != fault.span.file || !(call.start..call.end).contains(&fault.span.start)
        };
        if let Some(call) = item.call().filter(is_outside) {
            fault = fault.label(call, "in this call");
        }
        let label = families.label(item, false, &self.model.sources);
        self.faults.push(if label.is_empty() {
            fault
        } else {
            fault.help(format!("in the family's member with {label}"))
        });
        false
    }

    fn head_span(&self, term: &Term) -> Span {
        head_span(&self.model.sources, term)
    }
}
