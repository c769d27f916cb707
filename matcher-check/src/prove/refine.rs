//! States that a case's output refines its pattern, as a term that is true where it does not.

use super::effects::Side;
use super::instance::{Built, Held, Instance, Stop};
use super::report::Report;
use super::sample::is_free;
use super::typing::Choices;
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
    /// The rule applies, and is wrong for each of the likely values of `choices`.
    pub violation: Id,
    pub immediates: Vec<Id>,
    pub report: Report,
}

/// The query for one order of a case's operands, at the typing that `choices` gives.
pub fn query(
    case: &Case,
    variant: usize,
    semantics: &mut Semantics,
    choices: &mut Choices,
) -> Built<Query> {
    if !case.hooks.is_empty() {
        return Err(Stop::unmodelled("it uses a hook"));
    }
    let mut instance = Instance::new(case, semantics, choices);
    let pattern = case.variants.get(variant);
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
    if instance.effects.facts.iter().any(|&fact| instance.terms.as_constant(fact) == Some(0)) {
        return Err(Stop::Impossible);
    }
    case.steps.iter().try_for_each(|step| instance.step(step))?;
    match (contract, pattern, case.owner) {
        (Some(expected), ..) => {
            for result in case.results.iter().flatten() {
                let found = instance.operand(result)?;
                instance.compare("the result", expected, found);
            }
        }
        (_, Some(pattern), Owner::Sub(index)) => instance.fragment_results(pattern, index)?,
        (_, pattern, _) => {
            pattern.into_iter().try_for_each(|pattern| instance.root_results(pattern))?
        }
    }
    Ok(instance.into_query())
}

impl Instance<'_, '_> {
    fn compare(&mut self, what: &str, expected: Held, found: Held) {
        let (matters, width) = (self.terms.not(expected.poison), self.terms.width(expected.value));
        let value = self.terms.resize(found.value, width);
        self.effects.compare(&mut self.terms, what.into(), expected.value, value, matters);
        if self.case.owner == Owner::Combine {
            self.forbid_new_poison(what, expected, found);
        }
    }

    fn forbid_new_poison(&mut self, what: &str, expected: Held, found: Held) {
        let fails = self.terms.but_not(found.poison, expected.poison);
        self.effects.faults.push((format!("{what} is poison where the pattern's is not"), fails));
    }

    fn fragment_results(&mut self, pattern: &Pattern, index: usize) -> Built<()> {
        let (sub, mut expected) = (&self.model.subs[index], self.value_of(pattern.var)?);
        let mut operands = self.arguments(self.case.results.iter().flatten(), &sub.params)?;
        for &reg in &sub.sets {
            let value = self.read_physical(reg)?;
            operands.push(self.plain(value));
        }
        let bits = self.terms.width(expected.value);
        let value = self.value_by(Side::Target, Subject::Contract(index, bits), &operands)?;
        let bits = bits.min(self.terms.width(value));
        expected.value = self.terms.zext(expected.value, bits);
        let found = self.contracted(value);
        self.compare("the contract's value", expected, found);
        self.forbid_new_poison("the contract's value", expected, found);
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
        self.compare(what, expected, found);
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

    /// The values to try for the pattern's undefined ones: what the output has in their place.
    fn witnesses(&mut self, choices: &[(usize, Id)]) -> Vec<Vec<Id>> {
        let constants = [0, u128::MAX].map(|value| self.terms.constant(value, 128));
        let compared = self
            .effects
            .comparisons
            .iter()
            .filter(|comparison| self.terms.as_constant(comparison.fails) != Some(0));
        let uniform: Vec<_> =
            constants.into_iter().chain(compared.map(|comparison| comparison.found)).collect();
        let mut witnesses: Vec<_> =
            uniform.into_iter().map(|value| vec![value; choices.len()]).collect();
        let first_register = |&(index, _): &(usize, Id)| {
            let mut beneath = self.beneath.get(index).into_iter().flatten();
            beneath.find_map(|var| self.registers.get(var)).copied().unwrap_or(constants[0])
        };
        witnesses.push(choices.iter().map(first_register).collect());
        // Where the pattern may go either of two ways, each way can need any of those values.
        let is_way = |choice: &(usize, Id)| self.terms.width(choice.1) == 1;
        if choices.iter().any(is_way) {
            let with_way = |witness: &[Id], way| {
                Vec::from_iter(
                    choices
                        .iter()
                        .zip(witness)
                        .map(|(choice, &value)| if is_way(choice) { way } else { value }),
                )
            };
            witnesses = witnesses
                .iter()
                .flat_map(|witness| constants.map(|way| with_way(witness, way)))
                .collect();
        }
        witnesses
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
        let open = self.effects.choices.iter().copied().enumerate();
        let open: Vec<_> =
            open.filter(|(_, id)| used.contains(id) && !settled.contains(id)).collect();
        let mut violation = facts;
        for witness in
            self.witnesses(&open).into_iter().take(if open.is_empty() { 1 } else { usize::MAX })
        {
            let mut values = rustc_hash::FxHashMap::default();
            for (&(_, choice), value) in open.iter().zip(witness) {
                let width = self.terms.width(choice);
                values.insert(choice, self.terms.zext(value, width));
            }
            let still_wrong = self.terms.substitute(wrong, values);
            violation = self.terms.and(violation, still_wrong);
        }
        let violation = self.with_equalities(violation);
        let (report, choices) = (self.report(), open.into_iter().map(|(_, id)| id).collect());
        Query {
            terms: self.terms,
            facts,
            wrong,
            choices,
            violation,
            immediates: self.immediates,
            report,
        }
    }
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
            violation,
            immediates,
            report: Report::default(),
        }
    }
}
