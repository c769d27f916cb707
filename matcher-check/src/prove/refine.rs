//! States that a case's output refines its pattern, as a term that is true where it does not.

use super::choices::{Choices, Convention};
use super::effects::{Comparison, Side};
use super::instance::{Held, Instance};
use super::report::Report;
use super::sample::is_free;
use super::stop::{Built, Stop};
use crate::semantics::terms::Terms;
use crate::semantics::{Semantics, Subject};
use matcher_gen::expr::{Definition, Id, Operator};
use matcher_gen::model::{Case, Operand, Owner, Pattern, VarId};
use matcher_runtime::ir::Class;
use matcher_runtime::table::Upper;

pub struct Query {
    pub terms: Terms,
    /// The rule applies.
    pub facts: Id,
    /// The output differs from the pattern, whose undefined values are `choices`.
    pub wrong: Id,
    pub choices: Vec<Id>,
    /// For each lane: the rule applies, and is wrong for each of the likely values of `choices`.
    pub violations: Vec<Id>,
    /// The one of those that is being asked about.
    pub violation: Id,
    /// The declared conventions that it rests on.
    pub conventions: Vec<Convention>,
    pub immediates: Vec<Id>,
    pub report: Report,
    /// Why the rule is not proved even if there is no violation.
    pub unmodelled: Option<String>,
}

/// The query for one order of a case's operands, at the typing that `choices` gives.
pub fn query(
    case: &Case,
    variant: usize,
    semantics: &mut Semantics,
    choices: &mut Choices,
    supposed: Option<Convention>,
) -> Built<Query> {
    if !case.hooks.is_empty() {
        return Err(Stop::unmodelled("it uses a hook"));
    }
    let mut instance = Instance::new(case, semantics, choices);
    let pattern = case.variants.get(variant);
    instance.supposed = supposed;
    pattern.into_iter().try_for_each(|root| instance.choose_wavering(root))?;
    let contract = match (pattern, case.owner) {
        (None, Owner::Sub(index)) => {
            let bits = instance.class_bits(instance.model.subs[index].result)?;
            Some(instance.macro_contract(index, bits)?)
        }
        _ => pattern.map(|pattern| instance.pattern(pattern)).transpose()?.and(None),
    };
    for guard in &case.guards {
        let holds = instance.expression(&guard.expr)?;
        instance.assume(holds);
    }
    instance.leave_out_declined()?;
    if instance.effects.facts.iter().any(|&fact| instance.terms.as_constant(fact) == Some(0)) {
        return Err(Stop::Impossible);
    }
    case.steps.iter().try_for_each(|step| instance.step(step))?;
    match (contract, pattern, case.owner) {
        (Some(expected), ..) => {
            for result in case.results.iter().flatten() {
                let found = instance.operand(result)?;
                instance.compare("the result", 1, expected, found);
            }
        }
        (_, Some(pattern), Owner::Sub(index)) => instance.fragment_results(pattern, index)?,
        (_, pattern, _) => {
            pattern.into_iter().try_for_each(|pattern| instance.root_results(pattern))?
        }
    }
    instance.keep_reserved();
    instance.keep_frame();
    Ok(instance.into_query())
}

impl Instance<'_, '_> {
    /// Compares two values lane by lane, on the bits that `expected` has.
    fn compare(&mut self, what: &str, lanes: u32, expected: Held, found: Held) {
        let (width, poison) =
            (self.terms.width(expected.value), self.terms.sext(expected.poison, lanes));
        let (value, bits) = (self.terms.resize(found.value, width), width / lanes);
        for index in 0..lanes {
            let [expected, found] =
                [expected.value, value].map(|id| self.terms.extract(id, index * bits, bits));
            let (same, excused) =
                (self.terms.equal(expected, found), self.terms.extract(poison, index, 1));
            let matters = self.terms.not(excused);
            let (fails, lane) = (self.terms.but_not(matters, same), (lanes > 1).then_some(index));
            self.effects.comparisons.push(Comparison {
                what: in_lane(what, lane),
                lane,
                expected,
                found,
                fails,
            });
        }
        self.forbid_new_poison(what, lanes, expected, found);
    }

    fn forbid_new_poison(&mut self, what: &str, lanes: u32, expected: Held, found: Held) {
        let masks = [found, expected].map(|held| self.terms.sext(held.poison, lanes));
        for index in 0..lanes {
            let [found, expected] = masks.map(|mask| self.terms.extract(mask, index, 1));
            let what = in_lane(what, (lanes > 1).then_some(index));
            let fault = format!("{what} is poison where the pattern's is not");
            self.effects.faults.push((fault, self.terms.but_not(found, expected)));
        }
    }

    /// The frame and the return address are where a pattern expects them only if the function is told.
    fn keep_frame(&mut self) {
        let called = self.case.root().and_then(|root| root.intrinsic);
        let called = called.map(|id| &*self.model.intrinsics[usize::from(id)].mir);
        let needs = matches!(
            called,
            Some("llvm.frameaddress" | "llvm.returnaddress" | "llvm.addressofreturnaddress")
        );
        let takes = self.case.takes_frame_address || self.case.takes_return_address;
        let fault = "it reads the frame, and does not say so with `takes`".into();
        self.effects.faults.push((fault, self.terms.boolean(needs && !takes)));
    }

    fn fragment_results(&mut self, pattern: &Pattern, index: usize) -> Built<()> {
        let (sub, mut expected) = (&self.model.subs[index], self.value_of(pattern.var)?);
        let mut operands = self.arguments(self.case.results.iter().flatten(), &sub.params)?;
        for &reg in &sub.sets {
            let value = self.read_physical(reg)?;
            operands.push(self.plain(value));
        }
        let slot = self.slot_of(pattern.var)?;
        let found =
            self.value_by(Side::Target, Subject::Contract(index, slot.total_bits()), &operands)?;
        // A contract may speak of the low bits alone.
        let bits = slot.total_bits().min(self.terms.width(found.value));
        let whole = if bits == slot.total_bits() {
            found.value
        } else {
            let low = self.terms.zext(found.value, bits);
            self.terms.insert(expected.value, low, 0)
        };
        if slot.lanes == 1 {
            expected.value = self.terms.zext(expected.value, bits);
        }
        self.compare("the contract's value", slot.lanes, expected, Held { value: whole, ..found });
        Ok(())
    }

    fn root_results(&mut self, pattern: &Pattern) -> Built<()> {
        let results =
            pattern.inst().map_or(std::slice::from_ref(&pattern.var), |root| &root.results);
        for (index, (&var, operand)) in results.iter().zip(&self.case.results).enumerate() {
            let what = if results.len() == 1 {
                "the result".to_owned()
            } else {
                format!("result {index}")
            };
            operand.iter().try_for_each(|operand| self.root_result(&what, var, operand))?;
        }
        Ok(())
    }

    fn root_result(&mut self, what: &str, var: VarId, operand: &Operand) -> Built<()> {
        let (expected, found) = (self.value_of(var)?, self.operand(operand)?);
        let lanes = self.slot_of(var)?.lanes;
        self.compare(what, lanes, expected, found);
        self.keep_frozen(what, expected, found);
        if self.case.owner == Owner::Combine {
            return Ok(());
        }
        // Later rules rely on the convention even where the value is poison.
        let (bits, upper) = self.holder_of(var, Class::ANY)?;
        let (register, width) =
            (self.terms.resize(found.value, bits), self.terms.width(expected.value));
        let value = self.terms.zext(register, width);
        let (kept, name) = match upper {
            Upper::Undefined => return Ok(()),
            Upper::Zero => (self.terms.zext(value, bits), "zero"),
            Upper::Sign => (self.terms.sext(value, bits), "sign"),
        };
        let always = self.terms.boolean(true);
        self.effects.compare(
            &mut self.terms,
            format!("{what}'s {name}-extended register"),
            kept,
            register,
            always,
        );
        Ok(())
    }

    /// Puts the value that a repeated variable must have in its place, so that terms can merge.
    fn with_equalities(&mut self, mut root: Id) -> Id {
        for &fact in &self.effects.facts {
            let Definition::Apply(Operator::Equal, [a, b, _]) = *self.terms.definition(fact) else {
                continue;
            };
            let program = &self.terms.program;
            let defines = |&(unknown, value): &(Id, Id)| {
                is_free(program, unknown) && !program.needed([value]).contains(&unknown)
            };
            if let Some(definition) = [(a, b), (b, a)].into_iter().find(defines) {
                let merged = self.terms.substitute(root, [definition].into_iter().collect());
                root = self.terms.and(fact, merged);
            }
        }
        root
    }

    fn into_query(mut self) -> Query {
        self.effects.compare_sides(&mut self.terms);
        let facts = self.terms.all(self.effects.facts.clone());
        let failures = self.effects.comparisons.iter().map(|comparison| comparison.fails);
        let differs =
            self.terms.any(failures.chain(self.effects.faults.iter().map(|fault| fault.1)));
        let excused = self.terms.any(self.effects.source.undefined.clone());
        let wrong = self.terms.but_not(differs, excused);

        // An undefined value that the output or a guard reads has been settled by another rule.
        let read = self.effects.comparisons.iter().map(|comparison| comparison.found);
        let settled =
            self.terms.program.needed(read.chain(self.registers.values().copied()).chain([facts]));
        let used = self.terms.program.needed([wrong]);
        let mut choices = self.effects.choices.clone();
        choices.retain(|id| used.contains(id) && !settled.contains(id));
        let violations = self.failures(&choices, excused).into_iter().map(|fails| {
            let violation = self.terms.and(facts, fails);
            self.with_equalities(violation)
        });
        let (violations, report) = (violations.collect(), self.report());
        let Self { terms, conventions, immediates, unmodelled, .. } = self;
        Query {
            terms,
            facts,
            wrong,
            choices,
            violations,
            violation: wrong,
            conventions,
            immediates,
            report,
            unmodelled,
        }
    }
}

fn in_lane(what: &str, lane: Option<u32>) -> String {
    lane.map_or(what.into(), |index| format!("lane {index} of {what}"))
}

impl Query {
    /// That `wrong` is false wherever `facts` is true.
    pub fn claim(mut terms: Terms, facts: Id, wrong: Id, immediates: Vec<Id>) -> Self {
        let violation = terms.and(facts, wrong);
        Self {
            terms,
            facts,
            wrong,
            choices: Vec::new(),
            violations: vec![violation],
            violation,
            conventions: Vec::new(),
            immediates,
            report: Report::default(),
            unmodelled: None,
        }
    }
}
