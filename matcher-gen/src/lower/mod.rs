//! From terms to a checked [`Model`].
//!
//! Declarations are taken sort by sort, so their order in the files matters only among rules.
//! Each is checked on its own, and a run reports every one that is wrong.

mod condition;
mod declare;
mod family;
mod files;
mod link;
mod names;
mod rule;
mod terms;

pub use family::{MAX_EXPANDED, MAX_FAMILY};
pub use files::{MAX_INCLUDE_DEPTH, Read};
pub use rule::{MAX_VARIABLES, MAX_VARIANTS};

use crate::MAX_FAULTS;
use crate::model::{Case, Model, Owner, Purpose, Rule};
use crate::source::{Diagnostic, Name, Span, Term};
use family::{Families, Item, Row};
use names::Names;
use rustc_hash::FxHashMap;
use terms::Checked;

/// The most operands and instructions in all forms of all patterns. Each takes about 200 bytes.
const MAX_MATCHED: usize = 2_000_000;

struct Lowerer {
    model: Model,
    names: Names,
    faults: Vec<Diagnostic>,
    /// The rule that each term written in the files became.
    written: FxHashMap<Span, usize>,
    rule_names: FxHashMap<Name, Span>,
    /// For each class, those that it is declared within.
    within: Vec<Vec<Term>>,
    /// The kinds of immediate that were written as bare ranges.
    ranges: FxHashMap<(i64, i64), usize>,
    /// How much of [`MAX_MATCHED`] is taken.
    matched: usize,
}

type Declare = fn(&mut Lowerer, &Term) -> Checked<()>;

/// What to do, in order: take each declaration with a head, or finish a sort.
enum Phase {
    Each(&'static str, Declare),
    Then(fn(&mut Lowerer)),
}

const PHASES: [Phase; 26] = [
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
];

const OTHER_HEADS: [&str; 7] = ["Rule", "Combine", "Fragment", "Macro", "Table", "Each", "Include"];

/// Reads and checks a target. The model is whole only if there are no faults.
pub fn lower(root: &str, read: &mut Read) -> (Model, Vec<Diagnostic>) {
    let mut lowerer = Lowerer::new();
    let terms = files::read_all(root, read, &mut lowerer.model.sources, &mut lowerer.faults);
    // A file that does not parse would make every name in it look unknown.
    if lowerer.faults.is_empty() {
        lowerer.run(&terms);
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
            written: FxHashMap::default(),
            rule_names: FxHashMap::default(),
            within: Vec::new(),
            ranges: FxHashMap::default(),
            matched: 0,
        };
        lowerer.predefine();
        lowerer
    }

    fn run(&mut self, terms: &[Term]) {
        let mut families = Families::default();
        let items = self.expand(terms, &mut families);
        for phase in PHASES {
            match phase {
                Phase::Then(finish) => {
                    finish(self);
                    self.faults.retain(|fault| *fault != names::already_reported());
                }
                Phase::Each(head, declare) => {
                    for item in items.iter().filter(|item| item.head() == head) {
                        self.declare(&families, item, None, declare);
                    }
                }
            }
        }
        if self.has_given_up() {
            return;
        }
        self.faults.extend(self.model.library.check());
        if !items.iter().any(|item| item.head() == "Target") {
            let start = Span::default();
            self.faults.push(
                Diagnostic::new(start, "no `Target` is declared")
                    .help("add `Target(name, {pointer: 64})`"),
            );
        }
        let mut subs = Vec::new();
        for item in items.iter().filter(|item| matches!(item.head(), "Fragment" | "Macro")) {
            if self.declare(&families, item, Some(declare::CASES_AT), Lowerer::sub) {
                subs.push(item);
            }
        }
        for (sub, item) in subs.into_iter().enumerate() {
            self.lower_cases(&families, sub, item);
        }
        for item in items.iter().filter(|item| matches!(item.head(), "Rule" | "Combine")) {
            let result = self.lower_rule(&families, item);
            self.report(item, result);
        }
        if !self.has_given_up() {
            link::link(&mut self.model, &mut self.faults);
        }
    }

    fn has_given_up(&self) -> bool {
        self.faults.len() >= MAX_FAULTS || self.matched > MAX_MATCHED
    }

    fn expand<'t>(&mut self, terms: &'t [Term], families: &mut Families<'t>) -> Vec<Item<'t>> {
        let is_table = |term: &&Term| term.as_call().is_some_and(|(head, _)| &**head == "Table");
        self.faults.extend(
            terms.iter().filter(is_table).filter_map(|term| families.declare_table(term).err()),
        );
        let (mut items, outer) = (Vec::new(), Row::default());
        for term in terms.iter().filter(|term| !is_table(term)) {
            self.faults.extend(families.expand(term, &outer, &mut items).err());
            if families.is_exhausted() || self.has_given_up() {
                items.retain(|item| item.head() == "Target");
                break;
            }
        }
        let declared = PHASES
            .iter()
            .filter_map(|phase| if let Phase::Each(head, _) = phase { Some(*head) } else { None });
        let heads: Vec<_> = declared.chain(OTHER_HEADS).collect();
        for item in &items {
            if self.has_given_up() {
                break;
            }
            let message = match item.head() {
                "" => "expected a declaration, such as `Rule(..)`".into(),
                head @ ("Table" | "Include") => format!("`{head}` cannot be part of a family"),
                head if heads.contains(&head) => continue,
                head => format!("unknown declaration `{head}`"),
            };
            let fault = Diagnostic::new(self.head_span(item.term), message);
            self.faults.push(if heads.contains(&item.head()) {
                fault
            } else {
                fault.suggest(item.head(), &heads)
            });
        }
        items
    }

    /// Takes one expansion of a declaration, and says whether it was right.
    fn declare(
        &mut self,
        families: &Families,
        item: &Item,
        keep: Option<usize>,
        declare: Declare,
    ) -> bool {
        if self.has_given_up() {
            return false;
        }
        let result = families.instance(item, keep).and_then(|term| {
            let name = term.as_call().and_then(|(_, args)| args.first()?.as_name().cloned());
            if name.as_ref().is_some_and(|name| self.names.broken.contains(name))
                && !matches!(item.head(), "Values" | "Serves" | "Harmless" | "Refuses")
            {
                return Err(names::already_reported());
            }
            declare(self, &term).inspect_err(|_| self.names.broken.extend(name))
        });
        self.report(item, result)
    }

    fn report(&mut self, item: &Item, result: Checked<()>) -> bool {
        let Err(fault) = result else { return true };
        if fault == names::already_reported() {
            // The model is still incomplete, and the fault behind this one says why.
        } else if item.row.is_empty() {
            self.faults.push(fault);
        } else if !self.faults.iter().rev().take(8).any(|other| other.span == fault.span) {
            self.faults.push(
                fault.help(format!(
                    "in the family's member with {}",
                    item.label(&self.model.sources)
                )),
            );
        }
        false
    }

    /// The place of a call's name.
    fn head_span(&self, term: &Term) -> Span {
        let length =
            self.model.sources.snippet(term.span).find('(').filter(|_| term.as_call().is_some());
        length
            .map_or(term.span, |length| Span { end: term.span.start + length as u32, ..term.span })
    }

    /// The entry for a term in the files, made when its first expansion is seen.
    fn written(&mut self, span: Span, purpose: Purpose, name: impl FnOnce() -> Name) -> usize {
        *self.written.entry(span).or_insert_with(|| {
            self.model.rules.push(Rule { name: name(), span, purpose, cases: Vec::new() });
            self.model.rules.len() - 1
        })
    }

    fn lower_rule(&mut self, families: &Families, item: &Item) -> Checked<()> {
        let term = families.instance(item, Some(0))?;
        let usage = format!("{}(name, pattern, output, {{options}})", item.head());
        let ([name, pattern, output], options) = term.expect_form(&usage, &rule::RULE_OPTIONS)?;
        let (owner, purpose) = if item.head() == "Rule" {
            (Owner::Select, Purpose::Select)
        } else {
            (Owner::Combine, Purpose::Combine)
        };
        let own = name.expect_name()?;
        let first = *self.rule_names.entry(own.clone()).or_insert(name.span);
        if first != name.span {
            self.faults.push(names::twice("rule", own, name.span, first));
        }
        let rule = self.written(term.span, purpose, || own.clone());
        self.add_case(item, rule, owner, (Some(pattern), output, options))
    }

    fn lower_cases(&mut self, families: &Families, sub: usize, item: &Item) {
        let Some((_, [name, _, _, _, cases, ..])) = item.term.as_call() else { return };
        let mut items = Vec::new();
        let expanded =
            cases.items().iter().try_for_each(|case| families.expand(case, &item.row, &mut items));
        self.report(item, expanded);
        let mut places: Vec<_> = items.iter().map(|case| case.term.span).collect();
        places.dedup();
        for case in &items {
            let number = places.partition_point(|&place| place < case.term.span) + 1;
            let result = self.lower_case(
                families,
                sub,
                case,
                format!("{}.{number}", self.model.sources.snippet(name.span)),
            );
            self.report(case, result);
        }
    }

    fn lower_case(
        &mut self,
        families: &Families,
        sub: usize,
        item: &Item,
        name: String,
    ) -> Checked<()> {
        if item.head() != "Case" {
            return terms::fault(self.head_span(item.term), "expected a `Case(..)`");
        }
        let term = families.instance(item, None)?;
        let (purpose, parts) = if self.model.subs[sub].result.is_some() {
            let ([output], options) = term
                .expect_form("Case(output, {options})", &["if", "needs", "without", "trusted"])?;
            (Purpose::MacroCase, (None, output, options))
        } else {
            let ([pattern, output], options) =
                term.expect_form("Case(pattern, output, {options})", &rule::RULE_OPTIONS)?;
            (Purpose::FragmentCase, (Some(pattern), output, options))
        };
        let rule = self.written(term.span, purpose, || name.into());
        self.add_case(item, rule, Owner::Sub(sub), parts)
    }

    fn add_case(
        &mut self,
        item: &Item,
        rule: usize,
        owner: Owner,
        parts: rule::Parts,
    ) -> Checked<()> {
        if self.has_given_up() {
            return Ok(());
        }
        let (mut case, faults) = rule::lower_case(self, rule, owner, parts)?;
        if !faults.is_empty() {
            for fault in faults {
                self.report(item, Err(fault));
            }
            return Ok(());
        }
        self.matched += matched(&case);
        if self.matched > MAX_MATCHED {
            let message = format!(
                "the rules' commuted forms have more than {MAX_MATCHED} operands and instructions"
            );
            self.faults.push(Diagnostic::new(self.head_span(item.term), message));
        }
        case.label = item.label(&self.model.sources);
        let index = self.model.cases.len();
        self.model.cases.push(case);
        self.model.rules[rule].cases.push(index);
        match owner {
            Owner::Select => self.model.select_order.push(index),
            Owner::Combine => self.model.combine_order.push(index),
            Owner::Sub(sub) => self.model.subs[sub].cases.push(index),
        }
        Ok(())
    }
}
