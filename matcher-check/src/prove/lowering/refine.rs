//! States that one function refines another, as a term that is true where it does not.

use super::memory::Memory;
use super::run::{Access, Run, Trace};
use crate::prove::effects::Comparison;
use crate::prove::refine::Query;
use crate::prove::report::Report;
use crate::semantics::terms::Terms;
use crate::semantics::{Semantics, Unmodelled};
use matcher_gen::expr::{Id, Primitive};
use matcher_runtime::ir::{Block, Function, Ordering, Type};

/// The most choices of one bit whose every combination is tried.
const MAX_WAYS: usize = 3;

/// The ways in which the second run can be wrong.
struct Failures<'a> {
    terms: &'a mut Terms,
    faults: Vec<(String, Id)>,
    comparisons: Vec<Comparison>,
}

pub fn query(
    semantics: &mut Semantics,
    before: &Function,
    after: &Function,
) -> Result<Query, Unmodelled> {
    let (mut terms, model) = (Terms::default(), semantics.model());
    let probe = terms.undefined(model.bits(Type::P0));
    let source = Run::new(&mut terms, semantics, before, probe).finish()?;
    let output = Run::new(&mut terms, semantics, after, probe).finish()?;
    let updated = |trace: &Trace| {
        let updates = trace.accesses.iter().filter(|own| own.primitive == Primitive::Update);
        updates.map(|own| terms.width(own.value)).max()
    };
    if updated(&source).is_some() && updated(&output) > updated(&source) {
        return Err(Unmodelled("it updates the bytes round its own".into()));
    }
    let mut failures = Failures { terms: &mut terms, faults: Vec::new(), comparisons: Vec::new() };
    failures.compare_results(&source, &output);
    failures.compare_memory(&source, &output, probe);
    failures.compare_atomics(&source.accesses, &output.accesses);
    failures.compare_others(&source, &output)?;
    let Failures { faults, comparisons, .. } = failures;

    let differs = comparisons.iter().map(|own| own.fails).chain(faults.iter().map(|own| own.1));
    let (differs, excused) =
        (terms.any(differs), terms.any([&source.undefined[..], &source.invalid].concat()));
    let wrong = terms.but_not(differs, excused);
    let used = terms.program.needed([wrong]);
    let choices: Vec<_> = source.choices.iter().copied().filter(|id| used.contains(id)).collect();
    let stored = output.accesses.iter().filter(|own| own.primitive == Primitive::Store);
    let found = output.results.iter().map(|held| held.value).chain(stored.map(|own| own.value));
    let violation = despite(&mut terms, wrong, &choices, found.collect());

    let arguments = before.insts(Block(0)).take(1).flat_map(|inst| before.defs(inst));
    let arguments = (0..).zip(arguments.filter_map(|&def| before.reg_of(def))).map(|(at, reg)| {
        let (bits, lanes) = (model.bits(reg.ty()), reg.ty().lanes());
        (format!("%{at}"), terms.input(2 * at, bits), terms.input(2 * at + 1, lanes))
    });
    let arguments: Vec<_> = arguments.collect();
    let report = Report::of_arguments(&terms, arguments, faults, comparisons);
    let named = source.named.first().or(output.named.first());
    let unmodelled =
        named.map(|&own| format!("`{}` is known only by its name", model.opcode_name(own)));
    let always = terms.boolean(true);
    Ok(Query {
        wrong,
        choices,
        report,
        unmodelled,
        ..Query::claim(terms, always, violation, Vec::new())
    })
}

/// When `wrong` holds for each likely value of the choices: zero, or what the output has.
fn despite(terms: &mut Terms, wrong: Id, choices: &[Id], mut likely: Vec<Id>) -> Id {
    let (ways, others): (Vec<Id>, Vec<Id>) = choices.iter().partition(|&&id| terms.width(id) == 1);
    likely.push(terms.boolean(false));
    let mut always = terms.boolean(true);
    for value in likely {
        for way in 0..1u32 << ways.len().min(MAX_WAYS) {
            let mut values = Vec::new();
            for &id in &others {
                let width = terms.width(id);
                values.push((id, terms.zext(value, width)));
            }
            let bits = ways.iter().enumerate();
            values
                .extend(bits.map(|(at, &id)| (id, terms.boolean(way >> (at % MAX_WAYS) & 1 != 0))));
            let still = terms.substitute(wrong, values.into_iter().collect());
            always = terms.and(always, still);
        }
    }
    always
}

impl Failures<'_> {
    fn compare(&mut self, what: &str, [expected, found]: [Id; 2], matters: Id) {
        let same = self.terms.equal(expected, found);
        let fails = self.terms.but_not(matters, same);
        self.comparisons.push(Comparison { what: what.into(), lane: None, expected, found, fails });
    }

    fn forbid(&mut self, what: &str, happens: Id, unless: Id) {
        self.faults.push((what.into(), self.terms.but_not(happens, unless)));
    }

    fn compare_results(&mut self, source: &Trace, output: &Trace) {
        let (undefined, no) = (self.terms.any(output.undefined.clone()), self.terms.boolean(false));
        self.forbid("its behaviour is undefined where the pattern's is not", undefined, no);
        for (index, (expected, found)) in source.results.iter().zip(&output.results).enumerate() {
            for lane in 0..expected.slot.lanes {
                let bits = expected.slot.bits;
                let [spoilt, added] =
                    [expected, found].map(|own| self.terms.extract(own.poison, lane, 1));
                let values =
                    [expected, found].map(|own| self.terms.extract(own.value, lane * bits, bits));
                let excused = self.terms.or(spoilt, output.retries);
                let matters = self.terms.not(excused);
                self.forbid(
                    &format!("result {index} is poison where the pattern's is not"),
                    added,
                    excused,
                );
                self.compare(&format!("result {index}"), values, matters);
            }
        }
    }

    fn compare_memory(&mut self, source: &Trace, output: &Trace, probe: Id) {
        let (old, new, no) = (&source.memory, &output.memory, self.terms.boolean(false));
        self.forbid("it reads a byte that the pattern does not", new.is_read, old.is_read);
        self.forbid("it writes a byte that the pattern does not", new.is_written, old.is_written);
        self.forbid("it reads a byte that it has written", new.is_read_late, no);
        let excused = self.terms.or(old.is_poison, output.retries);
        self.forbid("it stores poison where the pattern does not", new.is_poison, excused);
        let matters = self.terms.not(excused);
        self.compare("a byte of memory", [old.byte, new.byte], matters);
        let untouched = Memory::new(self.terms, probe).byte;
        self.compare("a byte after a turn that fails", [untouched, new.byte], output.retries);
    }

    /// Atomic accesses stay whole and are the last that the output makes. Only loads come before.
    fn compare_atomics(&mut self, source: &[Access], output: &[Access]) {
        if source.iter().all(|own| own.ordering == Ordering::NotAtomic) {
            return;
        }
        let (earlier, last) = output.split_at(output.len().saturating_sub(source.len()));
        let serves = |(old, new): (&Access, &Access)| {
            (&old.primitive, old.address) == (&new.primitive, new.address)
                && self.terms.width(old.value) == self.terms.width(new.value)
                && new.ordering.at_least(old.ordering)
        };
        let is_kept = last.len() == source.len()
            && source.iter().zip(last).all(serves)
            && earlier.iter().all(|own| own.primitive == Primitive::Load);
        self.faults.push((
            "its access is not as atomic as the pattern's".into(),
            self.terms.boolean(!is_kept),
        ));
    }

    fn compare_others(&mut self, source: &Trace, output: &Trace) -> Result<(), Unmodelled> {
        let pairs = || source.others.iter().zip(&output.others);
        if output.others.iter().any(|own| own.primitive == Primitive::Fence) {
            return Err(Unmodelled("it has a fence".into()));
        }
        let is_alike = source.others.len() == output.others.len()
            && pairs().all(|(old, new)| {
                (&old.primitive, &old.arguments) == (&new.primitive, &new.arguments)
            });
        self.faults
            .push(("its effects are not the pattern's".into(), self.terms.boolean(!is_alike)));
        for (old, new) in pairs() {
            let always = self.terms.boolean(true);
            self.compare("whether its effect happens", [old.condition, new.condition], always);
        }
        Ok(())
    }
}
