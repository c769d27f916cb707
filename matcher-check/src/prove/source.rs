//! Runs a pattern: gives its variables values, and records what it does.

use super::effects::Side;
use super::generic::GenericInst;
use super::instance::{Access, Aspect, Held, Instance};
use super::stop::{Built, Stop};
use crate::semantics::Subject;
use matcher_gen::expr::Id;
use matcher_gen::model::{Form, InstPattern, Owner, Pattern, Sort, VarId};
use matcher_runtime::ir::{self, Effects, Ordering, Typing, opcode};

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
                let is_new = !self.symbols.contains_key(&var);
                return if is_new {
                    self.declare_symbol(var, *flag, false).map(drop)
                } else {
                    Ok(())
                };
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
        self.terms.join(vec![lane; lanes as usize])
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
        self.check_fragment_results(index, results);
        for &reg in &sub.sets {
            let value = self.terms.undefined(Stop::check_width(self.model.register(reg).bits)?);
            self.left.entry(call).or_default().push(value);
            operands.push(self.plain(value));
        }
        let mut held = self.value_by(Side::Given, Subject::Contract(index, bits), &operands)?;
        held.value = self.terms.resize(held.value, bits);
        if self.case.owner == Owner::Combine {
            let inherited = self.unknown(subject, Aspect::Poison as u32, 1);
            held.poison = self.terms.or(held.poison, inherited);
        }
        self.bind(subject, held)
    }

    fn matched_inst(&mut self, inst: &InstPattern) -> Built<()> {
        if self.flags.contains_key(&inst.var) {
            return Ok(());
        }
        let (flags, is_root) = (self.matched_flags(inst), self.root.is_none());
        self.flags.insert(inst.var, flags.clone());
        self.root.get_or_insert((inst.var, inst.opcode));
        let mut beneath = Vec::new();
        for input in &inst.inputs {
            if let (
                Form::Symbol(flag),
                opcode::G_CONSTANT_POOL
                | opcode::G_BLOCK_ADDR
                | opcode::G_JUMP_TABLE
                | opcode::G_BRJT,
            ) = (&input.form, inst.opcode)
            {
                self.declare_symbol(input.var, *flag, true)?;
            }
            self.pattern(input)?;
            input.walk(&mut |pattern| beneath.push(pattern.var));
        }
        // The other users of a freeze have a say in what it gives, so this pattern cannot choose.
        let is_shared =
            |&var: &VarId| !matches!(self.case.var(var).sort, Sort::Reg { uses: Some(1), .. });
        let is_freeze = inst.opcode == opcode::G_FREEZE;
        let is_settled = is_freeze && !is_root && inst.results.iter().any(is_shared);
        let (side, earlier) =
            (if is_settled { Side::Given } else { Side::Source }, self.terms.program.calls.len());
        let mut inputs = Vec::new();
        for input in &inst.inputs {
            let mut held = self.value_of(input.var)?;
            // To a shared opcode, a target flag only says how the address is to be reached.
            if let Some(symbol) = self
                .symbols
                .get(&input.var)
                .filter(|_| inst.opcode.shared().is_some() && inst.intrinsic.is_none())
            {
                held.value = symbol.address;
            }
            inputs.push((Some(input.var), self.use_of(held, side)));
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
        let access = self.access(inst)?;
        let (loads, stores) = (self.effects.source.loads.len(), self.effects.source.stores.len());
        let InstPattern { opcode, intrinsic, .. } = *inst;
        self.generic(
            side,
            &GenericInst { opcode, intrinsic, results: &inst.results, inputs, flags, access },
        )?;
        if is_freeze {
            self.note_frozen(earlier);
        }
        self.beneath.resize(self.effects.choices.len(), beneath);
        if let Some(access) = access {
            let first =
                self.effects.source.loads.get(loads).or(self.effects.source.stores.get(stores));
            self.accesses
                .insert(inst.var, Access { address: first.map(|first| first.address), ..access });
        }
        Ok(())
    }

    /// Chooses the size of a matched instruction's access, if it makes one.
    fn access(&mut self, inst: &InstPattern) -> Built<Option<Access>> {
        let declared = inst.intrinsic.map(|id| self.model.intrinsics[usize::from(id)].effects);
        let effects = declared.unwrap_or(self.model.effects(inst.opcode));
        if !self.model.effects(inst.opcode).intersects(Effects::LOAD | Effects::STORE)
            && inst.access.is_none()
        {
            return Ok(None);
        }
        let mut widest = 128;
        if let Some(shared) = inst.opcode.shared().filter(|shared| !shared.demands.is_empty()) {
            let mut extents = Vec::new();
            for var in inst.results.iter().copied().chain(inst.inputs.iter().map(|input| input.var))
            {
                let is_register = matches!(self.case.var(var).sort, Sort::Reg { .. });
                extents.push(if is_register {
                    self.slot_of(var)?.extent()
                } else {
                    <_>::default()
                });
            }
            let value =
                shared.accessed(&Typing::of(shared, inst.results.len(), extents.into_iter()));
            widest = value.map_or(widest, |value| value.bits());
        }
        let orderings = |bits: u32| {
            Ordering::ALL.into_iter().filter(move |&ordering| {
                effects.admits_ordering(ordering)
                    && inst.access.unwrap_or(!0) >> ir::Access::new(bits, ordering).0 & 1 != 0
            })
        };
        // Three bytes stand for all the sizes that are no power of two.
        let sizes = inst
            .bytes
            .map_or(vec![1, 2, 3, 4, 8, 16, 32, 64, widest.div_ceil(8)], |bytes| vec![bytes]);
        let sizes =
            sizes.into_iter().filter(|&bytes| inst.bytes.is_some() || bytes <= widest.div_ceil(8));
        let sizes = sizes.map(|bytes| bytes * 8);
        let bits = self.choices.choose(sizes.filter(|&bits| orderings(bits).next().is_some()))?;
        let allowed: Vec<_> = orderings(bits).map(|ordering| ordering as u128).collect();
        Ok(Some(Access { bits, ordering: self.ordering(inst.var, &allowed), address: None }))
    }

    /// What a case of a macro must build: its contract, on any arguments of the declared kinds.
    pub(super) fn macro_contract(&mut self, index: usize, bits: u32) -> Built<Held> {
        let params = (0..).map(VarId).zip(&self.model.subs[index].params);
        let arguments = params.map(|(var, param)| self.parameter(var, &param.kind));
        let arguments = arguments.collect::<Built<Vec<_>>>()?;
        let value = self.value_by(Side::Source, Subject::Contract(index, bits), &arguments)?.value;
        let bits = bits.min(self.terms.width(value));
        let value = self.terms.zext(value, bits);
        Ok(self.plain(value))
    }
}
