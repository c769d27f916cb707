//! Runs a pattern: gives its variables values, and records what it does.

use super::effects::Side;
use super::generic::GenericInst;
use super::instance::{Access, Aspect, Built, Held, Instance, Stop};
use crate::semantics::Subject;
use crate::semantics::generic::join;
use matcher_gen::expr::Id;
use matcher_gen::model::{Form, InstPattern, Owner, Pattern, Sort, Step, VarId};
use matcher_runtime::ir::{self, Effects, Flags, Ordering, opcode};

impl Instance<'_, '_> {
    pub(super) fn pattern(&mut self, pattern: &Pattern) -> Built<()> {
        let var = pattern.var;
        let is_register = matches!(self.case.var(var).sort, Sort::Reg { .. });
        let value = match &pattern.form {
            Form::Any => return Ok(()),
            Form::Inst(inst) => return self.matched_inst(inst),
            Form::Through(inner) => {
                self.pattern(inner)?;
                let held = self.value_of(inner.var)?;
                if is_register && self.type_of(var)? != self.type_of(inner.var)? {
                    return Err(Stop::Impossible);
                }
                return self.bind(var, held);
            }
            Form::Constant(number) if is_register => self.constant(var, *number)?,
            Form::Constant(number) => self.value_of(*number)?.value,
            Form::Fragment { sub, call, results } => {
                return self.fragment(var, *sub, *call, results);
            }
            Form::Predicate(predicate) => self.terms.constant(predicate.0.into(), 64),
            Form::Intrinsic(_) => self.terms.constant(0, 64),
            Form::Symbol(flag) => {
                let address = self.unknown(var, 0, 64);
                let held = self.symbol(address, *flag)?;
                return self.bind(var, held);
            }
            Form::Physical(reg) if is_register => {
                let (value, bits) = (self.read_physical(*reg)?, self.slot_of(var)?.total_bits());
                self.terms.resize(value, bits)
            }
            Form::Physical(reg) => self.read_physical(*reg)?,
            Form::Hook { .. } => return Err(Stop::unmodelled("it uses a hook")),
            Form::Rest { .. } => return Err(Stop::unmodelled("it matches a list of operands")),
        };
        let held = self.plain(value);
        self.bind(var, held)
    }

    /// The value of `register`, each of whose lanes holds `number`.
    fn constant(&mut self, register: VarId, number: VarId) -> Built<Id> {
        let (slot, value) = (self.slot_of(register)?, self.value_of(number)?.value);
        let lane = self.terms.sext(value, slot.bits);
        if !matches!(self.case.var(number).sort, Sort::Float(_)) {
            let width = self.terms.width(value);
            let read_back = self.terms.sext(lane, width);
            self.assume_equal(read_back, value);
        }
        Ok(self.splat(lane, slot.lanes))
    }

    pub(super) fn splat(&mut self, lane: Id, lanes: u32) -> Id {
        join(&mut self.terms, vec![lane; lanes as usize]).unwrap_or(lane)
    }

    /// A fragment's user knows only its contract.
    fn fragment(
        &mut self,
        subject: VarId,
        index: usize,
        call: VarId,
        results: &[VarId],
    ) -> Built<()> {
        let (sub, bits) = (&self.model.subs[index], self.slot_of(subject)?.total_bits());
        let params =
            results.iter().zip(&sub.params).map(|(&var, param)| self.parameter(var, &param.kind));
        let mut operands = params.collect::<Built<Vec<_>>>()?;
        for &reg in &sub.sets {
            let value = self.terms.undefined(Stop::check_width(self.model.register(reg).bits)?);
            self.left.entry(call).or_default().push(value);
            operands.push(self.plain(value));
        }
        let value = self.value_by(Side::Given, Subject::Contract(index, bits), &operands)?;
        let value = self.terms.resize(value, bits);
        let mut held = self.contracted(value);
        if self.case.owner == Owner::Combine {
            let inherited = self.unknown(subject, Aspect::Poison as u32, 1);
            held.poison = self.terms.or(held.poison, inherited);
        }
        self.bind(subject, held)
    }

    /// The value of the contract that has just run, which is poison where that says so.
    pub(super) fn contracted(&mut self, value: Id) -> Held {
        let poison = self.terms.any(std::mem::take(&mut self.effects.poisons));
        Held { poison, ..self.plain(value) }
    }

    fn matched_inst(&mut self, inst: &InstPattern) -> Built<()> {
        if self.flags.insert(inst.var, (inst.flags, inst.not_flags)).is_some() {
            return Ok(());
        }
        let (mut inputs, mut beneath) = (Vec::new(), Vec::new());
        for input in &inst.inputs {
            self.pattern(input)?;
            input.walk(&mut |pattern| beneath.push(pattern.var));
            inputs.push((Some(input.var), self.value_of(input.var)?));
        }
        if let (Some(_), Some(&last), &[result]) = (inst.all_same, inputs.last(), &inst.results[..])
        {
            let (whole, part) = (self.slot_of(result)?, self.terms.width(last.1.value));
            let count = if inst.opcode == opcode::G_BUILD_VECTOR_TRUNC {
                whole.lanes
            } else {
                whole.total_bits() / part
            };
            inputs.resize(inputs.len().max(count as usize), last);
        }
        let (access, flags) = (self.access(inst)?, self.matched_flags(inst.var));
        let (loads, stores) = (self.effects.source.loads.len(), self.effects.source.stores.len());
        let InstPattern { opcode, intrinsic, .. } = *inst;
        self.generic(
            Side::Source,
            &GenericInst { opcode, intrinsic, results: &inst.results, inputs, flags, access },
        )?;
        self.beneath.resize(self.effects.choices.len(), beneath);
        if let Some(access) = access {
            let first =
                self.effects.source.loads.get(loads).or(self.effects.source.stores.get(stores));
            self.accesses
                .insert(inst.var, Access { address: first.map(|first| first.address), ..access });
        }
        Ok(())
    }

    /// Flags only loosen what an instruction must give, so the hardest case has no more than the
    /// pattern demands. That is not so of those that a combine rule hands on.
    pub(super) fn matched_flags(&mut self, inst: VarId) -> Vec<(Flags, Id)> {
        let (present, absent) = self.flags[&inst];
        let kept = self.case.steps.iter().fold(Flags::empty(), |kept, step| match step {
            Step::Inst(step) if self.case.owner == Owner::Combine => kept | step.keep,
            _ => kept,
        });
        let mut flags: Vec<_> =
            present.iter().map(|flag| (flag, self.terms.boolean(true))).collect();
        for flag in (kept - present - absent).iter() {
            let known = self.open_flags.iter().find(|open| (open.0, open.1) == (inst, flag));
            let value = known.map(|open| open.2).unwrap_or_else(|| {
                let value = self.terms.undefined(1);
                self.open_flags.push((inst, flag, value));
                value
            });
            flags.push((flag, value));
        }
        flags
    }

    /// Chooses the size of a matched instruction's access, if it makes one.
    fn access(&mut self, inst: &InstPattern) -> Built<Option<Access>> {
        use Ordering::*;
        let effects = self.model.effects(inst.opcode) & (Effects::LOAD | Effects::STORE);
        let stored = inst.inputs.first().map(|input| &input.var);
        let value = if effects == Effects::STORE { stored } else { inst.results.first() };
        if effects.is_empty() && inst.access.is_none() {
            return Ok(None);
        }
        let widest = match value {
            Some(&var) if inst.opcode.shared().is_some() && inst.intrinsic.is_none() => {
                self.slot_of(var)?.total_bits()
            }
            _ => 128,
        };
        let orderings = |bits: u32| {
            let valid = Ordering::ALL.into_iter().filter(move |ordering| match ordering {
                Acquire => effects != Effects::STORE,
                Release => effects != Effects::LOAD,
                AcqRel => effects != Effects::LOAD && effects != Effects::STORE,
                _ => true,
            });
            valid.filter(move |&ordering| {
                inst.access.unwrap_or(!0) >> ir::Access::new(bits, ordering).0 & 1 != 0
            })
        };
        // Three bytes stand for all the sizes that are no power of two.
        let sizes =
            inst.bytes.map_or(vec![1, 2, 3, 4, 8, 16, widest.div_ceil(8)], |bytes| vec![bytes]);
        let sizes =
            sizes.into_iter().filter(|&bytes| bytes <= widest.div_ceil(8)).map(|bytes| bytes * 8);
        let bits = self.choices.choose(sizes.filter(|&bits| orderings(bits).next().is_some()))?;
        let allowed: Vec<_> = orderings(bits).map(|ordering| ordering as u128).collect();
        Ok(Some(Access { bits, ordering: self.ordering(inst.var, &allowed), address: None }))
    }

    /// What a case of a macro must build: its contract, on any arguments of the declared kinds.
    pub(super) fn macro_contract(&mut self, index: usize, bits: u32) -> Built<Held> {
        let params = (0..).map(VarId).zip(&self.model.subs[index].params);
        let arguments = params.map(|(var, param)| self.parameter(var, &param.kind));
        let arguments = arguments.collect::<Built<Vec<_>>>()?;
        let value = self.value_by(Side::Source, Subject::Contract(index, bits), &arguments)?;
        let bits = bits.min(self.terms.width(value));
        let value = self.terms.zext(value, bits);
        Ok(self.plain(value))
    }
}
