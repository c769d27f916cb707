//! Undefined registers that pass into a macro or out of a fragment.
//!
//! A contract speaks of one value for each parameter, while each read of an undefined register may
//! see another. So on the far side of a contract, such a register may be read only once.

use super::instance::{Held, Instance};
use matcher_gen::model::{Case, Form, Model, Operand, Rereads, Step, VarId};
use matcher_runtime::ir::opcode::{G_FREEZE, G_IMPLICIT_DEF, IMPLICIT_DEF};

/// A fragment or macro, with the index of a parameter or result.
type Place = (usize, usize);

/// Whether a result of a fragment or macro may have bits that no instruction has settled.
fn yields_floating(model: &Model, place: Place, asked: &mut Vec<Place>) -> bool {
    if asked.contains(&place) {
        return false;
    }
    asked.push(place);
    model.subs[place.0].cases.iter().map(|&case| &model.cases[case]).any(|case| {
        let result = case.results.iter().flatten().nth(place.1).and_then(Operand::whole);
        result.is_some_and(|var| floats(model, case, var, asked))
    })
}

fn floats(model: &Model, case: &Case, var: VarId, asked: &mut Vec<Place>) -> bool {
    let any = |operands: &[Operand], asked: &mut Vec<Place>| {
        operands.iter().filter_map(Operand::whole).any(|var| floats(model, case, var, asked))
    };
    let is_built_so = case.steps.iter().any(|step| match step {
        Step::Inst(inst) if inst.results.contains(&var) => match inst.opcode {
            IMPLICIT_DEF | G_IMPLICIT_DEF => true,
            G_FREEZE => false,
            opcode => model.inst(opcode).is_none() && any(&inst.inputs, asked),
        },
        Step::Macro { sub, result, args, .. } if *result == var => {
            !case.computes(model, var)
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

impl Instance<'_, '_> {
    pub(super) fn check_macro_arguments(&mut self, sub: usize, arguments: &[Held]) {
        for (index, held) in arguments.iter().enumerate() {
            if self.is_floating(held.value) && Rereads::new(self.model, true).in_macro(sub, index) {
                let name = &self.model.subs[sub].name;
                let fault = format!("`{name}` may read an undefined argument more than once");
                self.effects.faults.push((fault, self.terms.boolean(true)));
            }
        }
    }

    pub(super) fn check_fragment_results(&mut self, sub: usize, results: &[VarId]) {
        for (index, &var) in results.iter().enumerate() {
            if Rereads::new(self.model, true).in_case(self.case, var)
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
