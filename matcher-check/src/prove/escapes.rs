//! Undefined registers that pass into a macro or out of a fragment.
//!
//! A contract speaks of one value for each parameter, while each read of an undefined register may
//! see another. So on the far side of a contract, such a register may be read only once.

use super::instance::{Held, Instance};
use super::target::is_computed;
use matcher_gen::model::{Case, Form, Model, Operand, Owner, Step, Value, VarId};
use matcher_runtime::ir::opcode::{G_FREEZE, G_IMPLICIT_DEF, IMPLICIT_DEF};

/// A fragment or macro, with the index of a parameter or result.
type Place = (usize, usize);

fn register(operand: &Operand) -> Option<VarId> {
    match operand.value {
        Value::Var(var) | Value::Part(var, _) => Some(var),
        _ => None,
    }
}

/// Asks a question of each case of a place, unless it is among those `asked` already.
fn any_case(
    model: &Model,
    place: Place,
    asked: &mut Vec<Place>,
    question: impl Fn(&Case, &mut Vec<Place>) -> bool,
) -> bool {
    if asked.contains(&place) {
        return false;
    }
    asked.push(place);
    model.subs[place.0].cases.iter().any(|&case| question(&model.cases[case], asked))
}

/// Whether a result of a fragment or macro may have bits that no instruction has settled.
fn yields_floating(model: &Model, place: Place, asked: &mut Vec<Place>) -> bool {
    any_case(model, place, asked, |case, asked| {
        let result = case.results.iter().flatten().nth(place.1).and_then(register);
        result.is_some_and(|var| floats(model, case, var, asked))
    })
}

fn floats(model: &Model, case: &Case, var: VarId, asked: &mut Vec<Place>) -> bool {
    let any = |operands: &[Operand], asked: &mut Vec<Place>| {
        operands.iter().filter_map(register).any(|var| floats(model, case, var, asked))
    };
    let is_built_so = case.steps.iter().any(|step| match step {
        Step::Inst(inst) if inst.results.contains(&var) => match inst.opcode {
            IMPLICIT_DEF | G_IMPLICIT_DEF => true,
            G_FREEZE => false,
            opcode => model.inst(opcode).is_none() && any(&inst.inputs, asked),
        },
        Step::Macro { sub, result, args, .. } if *result == var => {
            !is_computed(model, case, var, &mut Vec::new())
                && (yields_floating(model, (*sub, 0), asked) || any(args, asked))
        }
        _ => false,
    });
    let mut is_matched_so = false;
    for root in &case.variants {
        root.walk(&mut |pattern| {
            is_matched_so |= match &pattern.form {
                Form::Inst(inst) => inst.opcode == G_IMPLICIT_DEF && pattern.var == var,
                Form::Fragment { sub, results, .. } => {
                    let index = results.iter().position(|&result| result == var);
                    index.is_some_and(|index| yields_floating(model, (*sub, index), asked))
                }
                _ => false,
            }
        });
    }
    is_built_so || is_matched_so
}

fn macro_rereads(model: &Model, place: Place, asked: &mut Vec<Place>) -> bool {
    any_case(model, place, asked, |case, asked| rereads(model, case, VarId(place.1 as u32), asked))
}

/// Whether the output may read `var`, or copies of it, more than once.
fn rereads(model: &Model, case: &Case, var: VarId, asked: &mut Vec<Place>) -> bool {
    let is_var = |operand: &Operand| register(operand) == Some(var);
    let mut reads = case.results.iter().flatten().filter(|operand| is_var(operand)).count();
    // The result of a rule may have any number of users.
    let mut again = reads > 0 && !matches!(case.owner, Owner::Sub(_));
    for step in &case.steps {
        match step {
            Step::Inst(inst) if inst.inputs.iter().any(is_var) => {
                reads += inst.inputs.iter().filter(|operand| is_var(operand)).count();
                let copies = model.inst(inst.opcode).is_none() && inst.opcode != G_FREEZE;
                again |=
                    copies && inst.results.iter().any(|&copy| rereads(model, case, copy, asked));
            }
            Step::Macro { sub, result, args, .. } => {
                for index in (0..args.len()).filter(|&index| is_var(&args[index])) {
                    reads += 1;
                    again |= macro_rereads(model, (*sub, index), asked)
                        || !is_computed(model, case, *result, &mut Vec::new())
                            && rereads(model, case, *result, asked);
                }
            }
            Step::Set { value, .. } => reads += usize::from(is_var(value)),
            _ => {}
        }
    }
    again || reads > 1
}

impl Instance<'_, '_> {
    pub(super) fn check_macro_arguments(&mut self, sub: usize, arguments: &[Held]) {
        for (index, held) in arguments.iter().enumerate() {
            if self.is_floating(held.value)
                && macro_rereads(self.model, (sub, index), &mut Vec::new())
            {
                let name = &self.model.subs[sub].name;
                let fault = format!("`{name}` may read an undefined argument more than once");
                self.effects.faults.push((fault, self.terms.boolean(true)));
            }
        }
    }

    pub(super) fn check_fragment_results(&mut self, sub: usize, results: &[VarId]) {
        for (index, &var) in results.iter().enumerate() {
            if rereads(self.model, self.case, var, &mut Vec::new())
                && yields_floating(self.model, (sub, index), &mut Vec::new())
            {
                let name = &self.model.subs[sub].name;
                let fault = format!(
                    "`{name}` may yield an undefined register, which may be read more than once"
                );
                self.effects.faults.push((fault, self.terms.boolean(true)));
            }
        }
    }
}
