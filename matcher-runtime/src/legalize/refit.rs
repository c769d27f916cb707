//! Runs the commonest sort of rule without rebuilding its instruction.
//!
//! Most uses of rules only resize an instruction's operands: a comparison gets a wider result, or a
//! branch a wider condition. For each form, such a rule is worked out once into a [`Refit`], which
//! gives the same code as its steps would.

use super::form::{Form, NOWHERE};
use super::plan::{Candidate, Planner, form_fact};
use super::values::{Above, Value, What};
use super::{Applied, Lowering, Result};
use crate::Target;
use crate::expr::Operator;
use crate::ir::{Extension, Flags, Inst, InstData, Opcode, Operand, Type, opcode};
use crate::table::{AccessChange, Fact, LoweringStep, TypeOf};
use alloc::vec::Vec;

/// The most inputs of an opcode that has a plan.
pub(super) const MAX_INPUTS: usize = 4;

/// A legal instruction that can take over the record of another.
#[derive(Clone, Copy)]
pub(super) struct Refit {
    opcode: Opcode,
    /// For each input that is resized, its new type.
    inputs: [Option<(Type, Extension)>; MAX_INPUTS],
    /// The type of the result, if it is wider now, and what its spare bits hold.
    result: Option<(Type, Above)>,
    /// So many low bits of the result are extended by a `G_SEXT_INREG` just after it.
    signed_bits: Option<u8>,
    /// The rule for the new form, if there had to be one, with that form.
    inner: Option<(u32, Form)>,
}

/// What a slot would hold.
#[derive(Clone, Copy)]
enum Held {
    Input(usize, Type, Option<Extension>),
    Result(Type, Option<Above>),
    Number(u32),
}

impl Held {
    fn ty(self) -> Type {
        match self {
            Held::Input(_, ty, _) | Held::Result(ty, _) => ty,
            Held::Number(_) => Type::NONE,
        }
    }
}

impl Planner {
    /// What a rule does to a form, if that is only to resize the operands of one legal instruction.
    pub(super) fn refit(&mut self, target: &Target, form: Form, own: Candidate) -> Option<Refit> {
        let table = target.table();
        let (row, shape) = (&table.lowerings[own.member as usize], form.opcode.shared()?.shape);
        let type_of = |role: &crate::ir::Role| {
            role.type_index().map_or(Type::NONE, |at| form.types[usize::from(at)])
        };
        let inputs = shape.inputs.iter().enumerate();
        let mut slots: Vec<_> =
            inputs.map(|(at, role)| Held::Input(at, type_of(role), None)).collect();
        let mut built: Option<(Refit, Form)> = None;
        for step in &table.lowering_steps[row.steps.range()] {
            let mut type_in = |ty| match ty {
                TypeOf::Root(index) => Some(form.types[usize::from(index)]),
                TypeOf::Chosen => Some(own.chosen),
                TypeOf::Fixed(ty) => Some(ty),
                TypeOf::Like(slot) => Some(slots.get(usize::from(slot))?.ty()),
                TypeOf::IntegerLike(_) => None,
                TypeOf::Bits(expr) => {
                    Type::scalar(self.fixed_value(target, &form, own.chosen, expr)?)
                }
            };
            match (*step, built) {
                (LoweringStep::Resize { ty, of, opcode, flags }, _) => {
                    let (ty, (how, above)) = (type_in(ty)?, super::rules::resizing(opcode, flags));
                    let of = Some(*slots.get(usize::from(of))?)
                        .filter(|of| [of.ty(), ty].into_iter().all(super::machine::is_integer))?;
                    slots.push(match of {
                        _ if of.ty() == ty => of,
                        Held::Input(at, _, None) if flags.is_empty() => {
                            Held::Input(at, ty, Some(how))
                        }
                        Held::Result(wide, None) if ty < wide => Held::Result(ty, Some(above)),
                        _ => return None,
                    });
                }
                (LoweringStep::Build { opcode, types: [result, None], inputs, access }, None) => {
                    let result = result.map_or(Some(None), |ty| type_in(ty).map(Some))?;
                    let inputs = table.lowering_slots[inputs.range()].iter();
                    let inputs = inputs
                        .map(|&slot| slots.get(usize::from(slot)).copied())
                        .collect::<Option<Vec<_>>>()?;
                    built = Some(self.in_place(target, form, opcode, result, &inputs)?);
                    if !self.keeps_access(target, &form, own.chosen, built?.1, access) {
                        return None;
                    }
                    slots.extend(result.map(|ty| Held::Result(ty, None)));
                }
                (LoweringStep::Number { value }, _) => {
                    slots.push(Held::Number(self.fixed_value(target, &form, own.chosen, value)?));
                }
                (
                    LoweringStep::Build { opcode: opcode::G_SEXT_INREG, inputs, .. },
                    Some((refit @ Refit { signed_bits: None, .. }, new)),
                ) => {
                    let &[of, bits] = &table.lowering_slots[inputs.range()] else { return None };
                    let (Held::Result(ty, None), Held::Number(bits)) =
                        (*slots.get(usize::from(of))?, *slots.get(usize::from(bits))?)
                    else {
                        return None;
                    };
                    // Only the extended result is kept.
                    let is_result = |own: &&mut Held| matches!(own, Held::Result(..));
                    slots
                        .iter_mut()
                        .filter(is_result)
                        .for_each(|own| *own = Held::Number(u32::MAX));
                    slots.push(Held::Result(ty, None));
                    let extension = Form::new(opcode::G_SEXT_INREG, &[ty]).with_number(bits);
                    let signed_bits = Some(bits.try_into().ok()?);
                    built = Some((Refit { signed_bits, ..refit }, new))
                        .filter(|_| self.is_kept(target, new) && self.is_kept(target, extension));
                    built?;
                }
                _ => return None,
            }
        }
        let (mut refit, new) = built?;
        if let Some(&slot) = table.lowering_slots[row.results.range()].first() {
            let Held::Result(ty, above) = *slots.get(usize::from(slot))? else { return None };
            refit.result = (ty == type_of(shape.defs.first()?))
                .then_some(above.map(|above| (new.types[0], above)))?;
        }
        if refit.signed_bits.is_some() && refit.result.is_none() {
            return None;
        }
        self.made_legal(target, refit, new)
    }

    /// The instruction that a step builds and its form, if it has the old one's operands in order.
    fn in_place(
        &self,
        target: &Target,
        old: Form,
        opcode: Opcode,
        result: Option<Type>,
        inputs: &[Held],
    ) -> Option<(Refit, Form)> {
        let [layout, old_layout] =
            [opcode, old.opcode].map(|own| self.layouts.get(usize::from(own.0)));
        let (layout, old_layout, shape) = (layout?, old_layout?, target.shape(opcode)?);
        let likeness =
            |own: &super::form::Layout| (own.is_plain, own.defs, own.len, own.detail, own.accesses);
        if likeness(layout) != likeness(old_layout)
            || inputs.len() > MAX_INPUTS
            || usize::from(layout.len) != inputs.len() + result.iter().len()
        {
            return None;
        }
        let mut refit = Refit {
            opcode,
            inputs: [None; MAX_INPUTS],
            result: None,
            signed_bits: None,
            inner: None,
        };
        let types: Vec<_> = result.into_iter().chain(inputs.iter().map(|own| own.ty())).collect();
        let form = Form {
            opcode,
            types: layout
                .types
                .map(|site| if site == NOWHERE { Type::NONE } else { types[usize::from(site)] }),
            ..old
        };
        for (position, (&input, role)) in inputs.iter().zip(shape.inputs).enumerate() {
            let wanted =
                role.type_index().map_or(Type::NONE, |index| form.types[usize::from(index)]);
            match input {
                Held::Input(at, ty, how) if at == position && ty == wanted => {
                    refit.inputs[at] = how.map(|how| (ty, how))
                }
                _ => return None,
            }
        }
        Some((refit, form))
    }

    fn keeps_access(
        &mut self,
        target: &Target,
        old: &Form,
        chosen: Type,
        new: Form,
        change: Option<AccessChange>,
    ) -> bool {
        let (Some(change), Some(memory)) = (change, old.memory()) else { return change.is_none() };
        let bits = match change.size {
            Some(expr) => {
                self.fixed_value(target, old, chosen, expr).map(|bytes| bytes.saturating_mul(8))
            }
            None => Some(target.bits(new.types[0])),
        };
        change == AccessChange { size: change.size, ..AccessChange::default() }
            && bits == Some(memory.bits)
    }

    /// Whether a form is legal, and no rule may take it.
    fn is_kept(&mut self, target: &Target, form: Form) -> bool {
        let plan = self.plan_without_refits(target, form);
        plan.is_legal && plan.rules.len == 0
    }

    /// The refit, once the one rule that its form may need has been applied too.
    fn made_legal(&mut self, target: &Target, mut refit: Refit, form: Form) -> Option<Refit> {
        let plan = self.plan_without_refits(target, form);
        let Some(&candidate) = plan.rules.of(&self.candidates).first() else {
            return (plan.is_legal && !form.has_vector()).then_some(refit);
        };
        if !target.table().lowerings[candidate.member as usize].is_unconditional()
            || self.is_refitting
        {
            return None;
        }
        self.is_refitting = true;
        let inner = self.refit(target, form, candidate);
        self.is_refitting = false;
        let inner = inner.filter(|own| own.signed_bits.is_none())?;
        fn either<T>(first: Option<T>, second: Option<T>) -> Option<Option<T>> {
            (first.is_none() || second.is_none()).then(|| first.or(second))
        }
        for (own, other) in refit.inputs.iter_mut().zip(inner.inputs) {
            *own = either(*own, other)?;
        }
        let result = either(refit.result, inner.result)?;
        Some(Refit { opcode: inner.opcode, result, inner: Some((candidate.member, form)), ..refit })
    }

    /// The value of an expression, if the form fixes it.
    fn fixed_value(
        &mut self,
        target: &Target,
        form: &Form,
        chosen: Type,
        expr: u32,
    ) -> Option<u32> {
        let table = target.table();
        let nodes = &table.nodes[table.exprs[expr as usize].range()];
        let mut inputs = nodes.iter().filter(|node| node.operator == Operator::Input);
        let is_fixed = inputs.all(|node| Fact::from_id(node.operands[0]).is_of_form());
        let fact = |id| form_fact(target, &self.machine, form, chosen, Fact::from_id(id));
        is_fixed.then(|| self.evaluator.eval(nodes, &table.constants, fact))?.try_into().ok()
    }
}

impl Lowering<'_> {
    #[inline(never)]
    pub(super) fn refit(
        &mut self,
        inst: Inst,
        data: &InstData,
        member: u32,
        form: Form,
        refit: u32,
    ) -> Result<()> {
        let refit = self.planner.refits[refit as usize];
        if let Some(trace) = &mut self.work.trace {
            let rules = [(member, form)].into_iter().chain(refit.inner).enumerate();
            trace.extend(rules.map(|(depth, (member, form))| Applied {
                inst,
                depth,
                form,
                member,
            }));
        }
        self.work.rules.root = inst;
        let (first, defs) = (data.operand_range().start, data.defs());
        for (index, resized) in (defs..data.len.into()).zip(&refit.inputs) {
            let Some(old) = self.function.operands.with_room()[first + index].as_reg() else {
                continue;
            };
            let real = match *resized {
                Some((ty, how)) => self.resized_register(old, ty, how)?,
                None => self.register(old)?,
            };
            self.replace_use(first + index, old, real);
        }
        self.function.set_opcode(inst, refit.opcode);
        self.function.set_flags(inst, data.flags() & Flags::INHERITED);
        let def = self.function.operands.with_room()[first].as_reg().filter(|_| defs != 0);
        match (def, refit.result) {
            (Some(def), Some((ty, above))) => {
                let mut wide = self.fresh(ty)?;
                self.function.set_operand(inst, 0, Operand::def(wide));
                if let Some(bits) = refit.signed_bits {
                    self.position = self.function.after(inst);
                    let inputs = [wide.into(), Operand::int(bits.into())];
                    wide = self.raw_value(opcode::G_SEXT_INREG, ty, &inputs)?;
                }
                let own = &mut self.work.values.all[def.0 as usize];
                *own = Value::new(own.ty, What::Low(wide, above));
                Ok(())
            }
            (Some(def), None) => self.make_real(def),
            (None, _) if defs != 0 => Err(super::walk::defines_physical()),
            (None, _) => Ok(()),
        }
    }
}

const _: () = {
    let mut index = opcode::G_ASSERT_SEXT.0 as usize;
    while index < opcode::COUNT {
        assert!(opcode::SHARED[index].shape.inputs.len() <= MAX_INPUTS);
        index += 1;
    }
};
