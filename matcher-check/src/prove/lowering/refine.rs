//! States that one function refines another, as a term that is true where it does not.

use super::memory::{INITIAL, Memory};
use super::run::{Run, Unfinished, aligned, slot_of};
use super::trace::{Access, Held, Trace};
use crate::prove::effects::Comparison;
use crate::prove::refine::Query;
use crate::prove::report::Report;
use crate::semantics::terms::{Request, Terms};
use crate::semantics::{Semantics, Unmodelled};
use matcher_gen::expr::{Id, Operator, Primitive};
use matcher_gen::model::Model;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Block, Function, Ordering, Reg, Type};
use std::collections::BTreeMap;

/// The most choices of one bit whose every combination is tried.
const MAX_WAYS: usize = 3;

/// The ways in which the second run can be wrong.
struct Failures<'a> {
    terms: &'a mut Terms,
    faults: Vec<(String, Id)>,
    comparisons: Vec<Comparison>,
    /// The lane of vectors that is being compared.
    lane: Option<u32>,
    /// For each lane, and for all the rest: when it is wrong, and the values that the output has there.
    parts: BTreeMap<Option<u32>, (Vec<Id>, Vec<Id>)>,
}

pub fn query(
    semantics: &mut Semantics,
    before: &Function,
    after: &Function,
) -> Result<Query, Unfinished> {
    let (mut terms, model) = (Terms::default(), semantics.model());
    let probe = terms.undefined(model.bits(Type::P0));
    let (arguments, invalid) = arguments(&mut terms, model, before);
    let source = Run::new(&mut terms, semantics, before, (&arguments, probe)).finish()?;
    let output = Run::new(&mut terms, semantics, after, (&arguments, probe)).finish()?;
    let updated = |trace: &Trace| {
        let updates = trace.accesses.iter().filter(|own| own.primitive == Primitive::Update);
        updates.map(|own| terms.width(own.value)).max()
    };
    if updated(&source).is_some() && updated(&output) > updated(&source) {
        return Err(Unmodelled("it updates the bytes round its own".into()).into());
    }
    let (faults, comparisons, lane, parts) = Default::default();
    let mut failures = Failures { terms: &mut terms, faults, comparisons, lane, parts };
    failures.compare_results(&source, &output);
    failures.compare_memory(&source, &output, probe);
    failures.compare_atomics(&source.accesses, &output);
    failures.compare_others(&source, &output);
    let Failures { faults, comparisons, parts, .. } = failures;

    let excused = terms.any([&source.undefined[..], &invalid].concat());
    let (mut wrong, mut violations) = (terms.boolean(false), Vec::new());
    for (fails, found) in parts.into_values() {
        let differs = terms.any(fails);
        let fails = terms.but_not(differs, excused);
        wrong = terms.or(wrong, fails);
        violations.push(despite(&mut terms, fails, &source.choices, found));
    }
    let spoilt = source.results.first().map(|held| terms.is_among(held.poison, [u128::MAX]));
    let idle = terms.any([excused].into_iter().chain(spoilt));
    let facts = terms.not(idle);
    let shown =
        (0..).zip(&arguments).map(|(at, (_, held))| (format!("%{at}"), held.value, held.poison));
    let report = Report::of_arguments(&terms, shown.collect(), faults, comparisons);
    let named = terms.program.needed([wrong]).into_iter().find_map(|id| {
        match &terms.program.call_of(id)?.primitive {
            Primitive::Opaque(name) if &**name != INITIAL => {
                Some(format!("`{name}` is known only by its name"))
            }
            _ => None,
        }
    });
    let claim = Query::claim(terms, facts, wrong, Vec::new());
    Ok(Query { choices: source.choices, violations, report, unmodelled: named, ..claim })
}

/// The arguments of a function of one instruction, and when one of them is no valid value.
///
/// Each lane is an unknown of its own, so that the questions about all lanes have the same text.
fn arguments(terms: &mut Terms, model: &Model, function: &Function) -> (Vec<(Reg, Held)>, Vec<Id>) {
    let align_log2 = |reg: Reg| {
        let inst = function.all_insts().find(|&inst| !function.memory(inst).is_empty())?;
        let addresses = match function.opcode(inst) {
            G_STORE => 1..2,
            G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE => 0..2,
            _ => 0..1,
        };
        let is_address =
            function.inputs(inst)[addresses].iter().any(|own| own.as_reg() == Some(reg));
        is_address.then(|| function.memory(inst)[0].align_log2.into())
    };
    let (mut arguments, mut invalid) = (Vec::new(), Vec::new());
    let defs = function.insts(Block(0)).take(1).flat_map(|inst| function.defs(inst));
    for reg in defs.filter_map(|def| def.as_reg()) {
        let ty = function.reg(reg).ty();
        let slot = slot_of(model, ty);
        let lanes = (0..slot.lanes)
            .map(|_| (aligned(terms, slot.bits, align_log2(reg).unwrap_or(0)), terms.undefined(1)));
        let (values, poisons) = lanes.unzip();
        let (value, poison) = (terms.join(values), terms.join(poisons));
        if ty == Type::F80 {
            // No operation gives a leading digit that disagrees with the exponent.
            let (digit, exponent) = (terms.extract(value, 63, 1), terms.extract(value, 64, 15));
            let is_normal = terms.is_set(exponent);
            invalid.push(terms.binary(Operator::Xor, digit, is_normal));
        }
        arguments.push((reg, Held { value, poison, slot }));
    }
    (arguments, invalid)
}

/// When `wrong` holds for each likely value of the choices: zero, or what the output has.
fn despite(terms: &mut Terms, wrong: Id, choices: &[Id], mut likely: Vec<Id>) -> Id {
    let used = terms.program.needed([wrong]);
    let choices = choices.iter().filter(|id| used.binary_search(id).is_ok());
    let (ways, others): (Vec<Id>, Vec<Id>) = choices.partition(|&&id| terms.width(id) == 1);
    likely.truncate(if others.is_empty() { 0 } else { usize::MAX });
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
    fn part(&mut self) -> &mut (Vec<Id>, Vec<Id>) {
        self.parts.entry(self.lane).or_default()
    }

    fn compare(&mut self, what: &str, [expected, found]: [Id; 2], matters: Id) {
        let same = self.terms.equal(expected, found);
        let (fails, lane) = (self.terms.but_not(matters, same), self.lane);
        self.part().0.push(fails);
        self.comparisons.push(Comparison { what: what.into(), lane, expected, found, fails });
    }

    fn forbid(&mut self, what: &str, happens: Id, unless: Id) {
        let fails = self.terms.but_not(happens, unless);
        self.part().0.push(fails);
        self.faults.push((what.into(), fails));
    }

    fn require(&mut self, holds: bool, otherwise: &str) {
        let (fails, never) = (self.terms.boolean(!holds), self.terms.boolean(false));
        self.forbid(otherwise, fails, never);
    }

    fn compare_results(&mut self, source: &Trace, output: &Trace) {
        let (undefined, no) = (self.terms.any(output.undefined.clone()), self.terms.boolean(false));
        self.forbid("its behaviour is undefined where the pattern's is not", undefined, no);
        for (index, (expected, found)) in source.results.iter().zip(&output.results).enumerate() {
            let (lanes, bits) = (expected.slot.lanes, expected.slot.bits);
            for lane in 0..lanes {
                self.lane = (lanes > 1).then_some(lane);
                let what = match self.lane {
                    Some(lane) => format!("lane {lane} of result {index}"),
                    None => format!("result {index}"),
                };
                let [spoilt, added] =
                    [expected, found].map(|own| self.terms.extract(own.poison, lane, 1));
                let mut values =
                    [expected, found].map(|own| self.terms.extract(own.value, lane * bits, bits));
                // If both may be any NaN, it is enough that they are alike with the default one.
                if let [Some(&one), Some(&other)] = values.map(|own| self.terms.varied.get(&own)) {
                    values = [one, other];
                }
                let excused = self.terms.or(spoilt, output.retries);
                let matters = self.terms.not(excused);
                self.forbid(
                    &format!("{what} is poison where the pattern's is not"),
                    added,
                    excused,
                );
                self.compare(&what, values, matters);
                self.part().1.push(values[1]);
            }
        }
        self.lane = None;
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
        let stored = output.accesses.iter().filter(|own| own.primitive == Primitive::Store);
        self.part().1.extend(stored.map(|own| own.value));
        self.forbid("its loop goes on though no other thread writes", output.stalls, no);
        let untouched = Memory::new(self.terms, probe).byte;
        self.compare("a byte after a turn that fails", [untouched, new.byte], output.retries);
    }

    /// Atomic accesses stay whole and are the last that the output makes. Only loads come before.
    fn compare_atomics(&mut self, source: &[Access], output: &Trace) {
        if source.iter().all(|own| own.ordering == Ordering::NotAtomic) {
            return;
        }
        let (earlier, last) =
            output.accesses.split_at(output.accesses.len().saturating_sub(source.len()));
        let is_fenced = |place: usize, least: Ordering| {
            output.fences.iter().any(|fence| fence.0 == place && fence.1.at_least(least))
        };
        let (before, after) = (earlier.len(), output.accesses.len());
        // Fences can order a monotonic access. A sequentially consistent one has a full fence on its other side too.
        let is_ordered = |old: &Access, new: &Access| {
            use Ordering::*;
            let (own, near, far) = match old.primitive {
                Primitive::Store => (Release, before, after),
                _ => (Acquire, after, before),
            };
            new.ordering.at_least(old.ordering)
                || new.ordering.at_least(Monotonic)
                    && (!old.ordering.at_least(own) || is_fenced(near, own))
                    && (old.ordering != SeqCst || is_fenced(far, SeqCst))
        };
        let serves = |(old, new): (&Access, &Access)| {
            (&old.primitive, old.address) == (&new.primitive, new.address)
                && self.terms.width(old.value) == self.terms.width(new.value)
                && is_ordered(old, new)
        };
        let is_kept = last.len() == source.len()
            && source.iter().zip(last).all(serves)
            && earlier.iter().all(|own| own.primitive == Primitive::Load);
        self.require(is_kept, "its access is not as atomic as the pattern's");
    }

    /// An output may have fences where the pattern has none.
    fn compare_others(&mut self, source: &Trace, output: &Trace) {
        let matters =
            |own: &&Request| own.primitive != Primitive::Fence || !source.others.is_empty();
        let found: Vec<_> = output.others.iter().filter(matters).collect();
        let pairs = || source.others.iter().zip(&found);
        let is_alike = source.others.len() == found.len()
            && pairs().all(|(old, new)| {
                (&old.primitive, &old.arguments) == (&new.primitive, &new.arguments)
            });
        self.require(is_alike, "its effects are not the pattern's");
        for (old, new) in pairs() {
            let always = self.terms.boolean(true);
            self.compare("whether its effect happens", [old.condition, new.condition], always);
        }
    }
}
