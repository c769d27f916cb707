//! Derives the commuted forms of a pattern.
//!
//! A swap is left out only when it could match nothing new: when both operands ask the same, and
//! nothing that can make the rule fail tells their variables apart.

use crate::lower::terms::{Checked, fault};
use crate::model::{Case, Form, InstPattern, Model, Operand, Pattern, Sort, Step, Value, VarId};
use matcher_runtime::ir::Effects;
use matcher_runtime::table::Input;

/// The most forms that commutation may give one pattern.
pub const MAX_VARIANTS: usize = 256;

struct Commuter<'a> {
    model: &'a Model,
    case: &'a Case,
    /// For each variable, whether the rule's success depends on it beyond its one place.
    watched: Vec<bool>,
}

pub(super) fn add_variants(model: &Model, case: &mut Case) -> Checked<()> {
    let Some(root) = case.variants.first() else { return Ok(()) };
    let mut commutes = false;
    root.walk(&mut |pattern| commutes |= pattern.inst().is_some_and(|inst| can_swap(model, inst)));
    if commutes {
        case.variants = Commuter { model, case, watched: watched(case) }.forms(root)?;
    }
    Ok(())
}

fn can_swap(model: &Model, inst: &InstPattern) -> bool {
    let declared = inst.intrinsic.map(|id| model.intrinsics[id as usize].effects);
    declared.unwrap_or_else(|| model.effects(inst.opcode)).contains(Effects::COMMUTES)
}

fn watched(case: &Case) -> Vec<bool> {
    let mut mentions = vec![0; case.vars.len()];
    case.variants[0].walk(&mut |pattern| {
        let inner = match &pattern.form {
            Form::Constant(value) => std::slice::from_ref(value),
            Form::Fragment { results, .. } | Form::Hook { results, .. } => results,
            Form::Inst(inst) => &inst.results,
            _ => &[],
        };
        inner
            .iter()
            .filter(|&&var| var != pattern.var)
            .chain([&pattern.var])
            .for_each(|var| mentions[var.0 as usize] += 1);
    });
    let macro_args = case
        .steps
        .iter()
        .filter(|step| matches!(step, Step::Macro { .. }))
        .flat_map(Step::operands);
    let numbers =
        macro_args.filter_map(
            |Operand { value, .. }| if let Value::Imm(expr) = value { Some(expr) } else { None },
        );
    let read =
        case.guards.iter().map(|guard| &guard.expr).chain(numbers).flat_map(|expr| expr.inputs());
    let hooked = case.hooks.iter().flat_map(|call| &call.args).map(|var| var.0);
    read.map(|id| Input::from_id(id).subject)
        .chain(hooked)
        .for_each(|var| mentions[var as usize] += 2);
    mentions.into_iter().map(|mentions| mentions > 1).collect()
}

impl Commuter<'_> {
    /// Every form of a pattern, the written one first.
    fn forms(&self, pattern: &Pattern) -> Checked<Vec<Pattern>> {
        let with = |form| Pattern { form, var: pattern.var, span: pattern.span };
        let inst = match &pattern.form {
            Form::Inst(inst) => inst,
            Form::Through(inner) => {
                return Ok(self
                    .forms(inner)?
                    .into_iter()
                    .map(|inner| with(Form::Through(Box::new(inner))))
                    .collect());
            }
            _ => return Ok(vec![pattern.clone()]),
        };
        let first = usize::from(inst.intrinsic.is_some());
        let swaps =
            can_swap(self.model, inst) && !self.alike(&inst.inputs[first], &inst.inputs[first + 1]);
        let mut rows = vec![Vec::new()];
        for input in &inst.inputs {
            let forms = self.forms(input)?;
            if (rows.len() * forms.len()) << usize::from(swaps) > MAX_VARIANTS {
                let message = format!(
                    "commutation gives this pattern more than {MAX_VARIANTS} forms; split it into fragments, or use `commute: false`"
                );
                return fault(pattern.span, message);
            }
            rows = rows
                .iter()
                .flat_map(|row| {
                    forms.iter().map(|form| [&row[..], std::slice::from_ref(form)].concat())
                })
                .collect();
        }
        if swaps {
            let written = rows.len();
            rows.extend_from_within(..);
            rows[written..].iter_mut().for_each(|row| row.swap(first, first + 1));
        }
        let form = |inputs| {
            Form::Inst(Box::new(InstPattern { inputs, results: inst.results.clone(), ..**inst }))
        };
        Ok(rows.into_iter().map(|inputs| with(form(inputs))).collect())
    }

    fn alike_vars(&self, first: VarId, second: VarId) -> bool {
        let same_sort = match (&self.case.var(first).sort, &self.case.var(second).sort) {
            (
                Sort::Reg { types, kinds, uses, .. },
                Sort::Reg { types: other_types, kinds: other_kinds, uses: other_uses, .. },
            ) => (types, kinds, uses) == (other_types, other_kinds, other_uses),
            (Sort::Imm { range, .. }, Sort::Imm { range: other, .. }) => range == other,
            (Sort::Wide(_), Sort::Wide(_)) | (Sort::Float(_), Sort::Float(_)) => true,
            (one, other) => one == other,
        };
        first == second
            || same_sort && !self.watched[first.0 as usize] && !self.watched[second.0 as usize]
    }

    fn alike(&self, first: &Pattern, second: &Pattern) -> bool {
        let all = |one: &[VarId], other: &[VarId]| {
            one.len() == other.len() && one.iter().zip(other).all(|(&a, &b)| self.alike_vars(a, b))
        };
        self.alike_vars(first.var, second.var)
            && match (&first.form, &second.form) {
                (Form::Inst(one), Form::Inst(other)) => {
                    let key = |inst: &InstPattern| {
                        (
                            inst.opcode,
                            inst.result,
                            inst.inputs.len(),
                            inst.all_same,
                            inst.local,
                            inst.access,
                            inst.flags,
                            inst.not_flags,
                        )
                    };
                    key(one) == key(other)
                        && self.alike_vars(one.var, other.var)
                        && all(&one.results, &other.results)
                        && one.inputs.iter().zip(&other.inputs).all(|(a, b)| self.alike(a, b))
                }
                (&Form::Constant(one), &Form::Constant(other)) => self.alike_vars(one, other),
                (Form::Through(one), Form::Through(other)) => self.alike(one, other),
                (
                    Form::Fragment { sub, results, .. },
                    Form::Fragment { sub: other, results: others, .. },
                ) => sub == other && all(results, others),
                (one, other) => one == other,
            }
    }
}
