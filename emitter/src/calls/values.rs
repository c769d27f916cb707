//! The values that pass at entry, at a call and at a return.

use super::assign::{Assigned, Plan, Plans, Spot, Way};
use super::pieces::Cut;
use super::{Lowered, Lowerer, Placed, Purpose, malformed, refuse, register_of};
use alloc::vec::Vec;
use core::mem::take;
use matcher_runtime::ir::{Convention, Operand, Param, Passing, Reg, Type};
use matcher_runtime::legalize::Lowering;

/// A longer copy is a call of `memcpy`.
const LONGEST_INLINE_COPY: u32 = 256;

impl Lowerer<'_> {
    fn cut(&self, with: &Lowering, value: &Assigned) -> Cut {
        let (param, piece, ones) = match value.way {
            Way::Pieces(piece, padding) => (value.param, piece, padding.ones),
            _ => (Param::new(Type::P0), Type::P0, false),
        };
        Cut::new(self.machine.target, with, param, piece, ones)
    }

    /// The size of a value in memory, and its alignment there.
    fn extent(&self, ty: Type) -> (u32, u32) {
        let size = self.machine.target.bits(ty).div_ceil(8).next_power_of_two();
        (size, size.min(self.machine.stack.align))
    }

    /// The offset and alignment of each result in memory, and the size of them all.
    fn in_memory(&self, with: &Lowering, values: &[Reg]) -> (Vec<(i64, u32)>, u64) {
        let mut end = 0u64;
        let place = |&value: &Reg| {
            let (size, align) = self.extent(with.type_of(value));
            let start = end.next_multiple_of(align.into());
            end = start + u64::from(size);
            (start as i64, align.min(self.machine.word))
        };
        (values.iter().map(place).collect(), end)
    }

    /// Adds the results of the draft for the pieces that arrive in registers.
    fn expect(&mut self, with: &mut Lowering, plan: &Plan) -> Lowered<()> {
        self.placer.values.clear();
        for value in &plan.values {
            let piece = self.cut(with, value).piece;
            for spot in &plan.spots[value.spots.clone()] {
                if let Spot::Register(register) = *spot {
                    let reg = self.placer.draft.result(with, piece, register)?;
                    self.placer.values.push(reg);
                }
            }
        }
        Ok(())
    }

    /// Puts each value together, once its site is built.
    fn receive(
        &mut self,
        with: &mut Lowering,
        plan: &Plan,
        mut take: impl FnMut(&mut Lowering, usize, Reg),
    ) -> Lowered<()> {
        let (mut arrived, slot) = (0, self.placer.placed.incoming_slot);
        for (at, value) in plan.values.iter().enumerate() {
            if let (Way::Bytes(..), Spot::Stack(offset)) =
                (value.way, plan.spots[value.spots.start])
            {
                let address = Self::in_slot(with, slot, offset.into())?;
                take(with, at, address);
                continue;
            }
            let cut = self.cut(with, value);
            self.placer.pieces.clear();
            for spot in &plan.spots[value.spots.clone()] {
                let piece = match *spot {
                    Spot::Register(_) => {
                        arrived += 1;
                        self.placer.values[arrived - 1]
                    }
                    Spot::Stack(offset) => {
                        let address = Self::in_slot(with, slot, offset.into())?;
                        with.load(cut.piece, address, self.alignment_at(offset))?
                    }
                };
                self.placer.pieces.push(piece);
            }
            let mut whole = cut.join(with, &mut self.placer.pieces)?;
            if let Way::ByAddress = value.way {
                whole = with.load(value.param.ty, whole, self.machine.word)?;
            }
            take(with, at, whole);
        }
        Ok(())
    }

    fn alignment_at(&self, offset: u32) -> u32 {
        1 << (offset | self.machine.stack.align).trailing_zeros()
    }

    /// Stores a value's pieces at offsets in a slot, or makes them inputs of the draft.
    fn send(
        &mut self,
        with: &mut Lowering,
        plan: &Plan,
        at: usize,
        reg: Reg,
        slot: u32,
    ) -> Lowered<()> {
        let value = &plan.values[at];
        self.cut(with, value).split(with, reg, &mut self.placer.pieces)?;
        for (at, spot) in plan.spots[value.spots.clone()].iter().enumerate() {
            let piece = *self.placer.pieces.get(at).ok_or_else(malformed)?;
            match *spot {
                Spot::Register(register) => self.placer.draft.input(with, piece, register)?,
                Spot::Stack(offset) => {
                    let address = Self::in_slot(with, slot, offset.into())?;
                    with.store(piece, address, self.alignment_at(offset))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn arguments(&mut self, with: &mut Lowering, defs: &[Reg]) -> Lowered<()> {
        let plans = take(&mut self.placer.own);
        let hidden = usize::from(plans.results_in_memory);
        if defs.len() + hidden != plans.arguments.values.len() {
            return Err(malformed());
        }
        self.expect(with, &plans.arguments)?;
        let spare = self.expect_variadic(with, &plans.arguments)?;
        self.finish(with, Purpose::Arguments);
        self.save_variadic(with, spare)?;
        let mut result_address = None;
        self.receive(with, &plans.arguments, |with, at, value| {
            if plans.arguments.values[at].param.passing == Passing::StructReturn {
                result_address.get_or_insert(value);
            }
            if let Some(at) = at.checked_sub(hidden) {
                with.define(defs[at], value);
            }
        })?;
        (self.placer.own, self.placer.result_address) = (plans, result_address);
        Ok(())
    }

    pub(super) fn leave(&mut self, with: &mut Lowering, inputs: &[Operand]) -> Lowered<()> {
        let (plans, address) = (take(&mut self.placer.own), self.placer.result_address);
        if plans.results_in_memory {
            let values = inputs.iter().copied().map(register_of).collect::<Lowered<Vec<_>>>()?;
            for (&value, (offset, align)) in values.iter().zip(self.in_memory(with, &values).0) {
                let place = with.offset(address.ok_or_else(malformed)?, offset)?;
                with.store(value, place, align)?;
            }
        } else if inputs.len() != plans.results.values.len() {
            return Err(malformed());
        }
        for (at, &input) in inputs.iter().enumerate().take(plans.results.values.len()) {
            self.send(with, &plans.results, at, register_of(input)?, 0)?;
        }
        if self.machine.convention.returns_struct_address
            && plans.results.values.is_empty()
            && let (Some(address), Some(&register)) =
                (address, self.machine.files[0].results.first())
        {
            self.placer.draft.input(with, address, register)?;
        }
        self.finish(with, Purpose::Return);
        self.placer.own = plans;
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        with: &mut Lowering,
        defs: &[Reg],
        inputs: &[Operand],
        is_tail: bool,
    ) -> Lowered<()> {
        let &[callee, signature, ref given @ ..] = inputs else { return Err(malformed()) };
        let mut plans = take(&mut self.placer.callee);
        let signature = with.function().signature_of(signature).ok_or_else(malformed)?;
        if given.len() != signature.params.len()
            || !is_tail && defs.len() != signature.results.len()
        {
            return Err(malformed());
        }
        plans.make(self.machine, self.options.features, signature).map_err(refuse)?;
        self.placer.placed.passes_odd_values |=
            signature.convention == Convention::C && !plans.are_standard(self.machine);
        let landing = signature.landing;
        let Placed { incoming_slot, outgoing_slot, .. } = self.placer.placed;
        let mut restored = None;
        if is_tail {
            self.check_tail_call(&plans)?;
        } else {
            let outgoing = &mut self.placer.placed.outgoing;
            *outgoing = (plans.arguments.stack as u32).max(*outgoing);
            if plans.arguments.align > self.machine.stack.align {
                restored = Some(self.align_stack(with, plans.arguments.align)?);
            }
        }

        let mut values = take(&mut self.placer.values);
        values.clear();
        if plans.results_in_memory && is_tail {
            values.push(self.placer.result_address.ok_or_else(malformed)?);
        } else if plans.results_in_memory {
            let size = self.in_memory(with, defs).1;
            values.push(self.temporary(with, size, self.machine.stack.align)?);
        }
        let result_address = values.first().copied();
        given.iter().try_for_each(|&own| register_of(own).map(|reg| values.push(reg)))?;
        let slot = if is_tail { incoming_slot } else { outgoing_slot };
        self.copy_arguments(with, &plans.arguments, &mut values, slot)?;
        for (at, &value) in values.iter().enumerate() {
            if !matches!(plans.arguments.values[at].way, Way::Bytes(..)) {
                self.send(with, &plans.arguments, at, value, slot)?;
            }
        }
        self.placer.values = values;
        if let Some((register, file)) = self.machine.convention.counts.filter(|_| plans.is_variadic)
        {
            let count = with.constant(Type::S32, plans.arguments.taken[usize::from(file)] as i128);
            self.placer.draft.input(
                with,
                count,
                self.machine.preg(register).ok_or_else(malformed)?,
            )?;
        }
        let callee = match callee.as_reg() {
            Some(address) => Operand::reg(with.register(address)?),
            None => callee,
        };
        self.placer.draft.inputs.push(callee);

        if is_tail {
            self.finish(with, Purpose::TailCall);
        } else {
            self.expect(with, &plans.results)?;
            self.finish(with, Purpose::Call(landing));
            restored.map_or(Ok(()), |old| self.move_stack(with, Purpose::WriteStack, old))?;
            self.receive(with, &plans.results, |with, at, value| with.define(defs[at], value))?;
            result_address.map_or(Ok(()), |address| self.load_results(with, defs, address))?;
        }
        self.placer.callee = plans;
        Ok(())
    }

    fn load_results(&mut self, with: &mut Lowering, defs: &[Reg], address: Reg) -> Lowered<()> {
        for (&def, (offset, align)) in defs.iter().zip(self.in_memory(with, defs).0) {
            let place = with.offset(address, offset)?;
            let value = with.load(with.type_of(def), place, align)?;
            with.define(def, value);
        }
        Ok(())
    }

    fn check_tail_call(&self, plans: &Plans) -> Lowered<()> {
        let (own, slot) = (&self.placer.own, self.machine.convention.slot.into());
        let is_in_frame =
            |own: &Assigned| matches!(own.way, Way::ByAddress | Way::BytesByAddress(..));
        Err(refuse(if own.is_variadic && plans.is_variadic {
            "a tail call cannot pass on variadic arguments"
        } else if plans.arguments.stack > own.arguments.stack.next_multiple_of(slot) {
            "a tail call has more arguments on the stack than its caller"
        } else if plans.arguments.values.iter().any(is_in_frame) {
            "a tail call cannot pass the address of a copy"
        } else {
            return Ok(());
        }))
    }

    /// Makes the copies that arguments need. That may call `memcpy`, so it comes before the rest.
    fn copy_arguments(
        &mut self,
        with: &mut Lowering,
        plan: &Plan,
        values: &mut [Reg],
        slot: u32,
    ) -> Lowered<()> {
        // The bytes for a tail call may lie where others are about to go.
        let may_overlap = slot == self.placer.placed.incoming_slot;
        for (value, reg) in plan.values.iter().zip(&mut *values) {
            let source = *reg;
            match value.way {
                Way::Pieces(..) => {}
                Way::Bytes(..) if !may_overlap => {}
                Way::Bytes(size, align) | Way::BytesByAddress(size, align) => {
                    *reg = self.temporary(with, size.into(), align)?;
                    self.copy(with, *reg, source, size, align)?;
                }
                Way::ByAddress => {
                    let (size, align) = self.extent(value.param.ty);
                    *reg = self.temporary(with, size.into(), align)?;
                    with.store(source, *reg, align)?;
                }
            }
        }
        for (value, &source) in plan.values.iter().zip(&*values) {
            if let (Way::Bytes(size, align), Spot::Stack(offset)) =
                (value.way, plan.spots[value.spots.start])
            {
                let place = Self::in_slot(with, slot, offset.into())?;
                self.copy(with, place, source, size, align)?;
            }
        }
        Ok(())
    }

    fn copy(
        &mut self,
        with: &mut Lowering,
        to: Reg,
        from: Reg,
        size: u32,
        align: u32,
    ) -> Lowered<()> {
        if size <= LONGEST_INLINE_COPY {
            return with.copy_bytes(
                to,
                from,
                size.into(),
                align.clamp(1, self.machine.stack.align),
            );
        }
        let size = with.constant(self.machine.word_type, size.into());
        self.call_library(with, "&memcpy", &[], &[to, from, size])
    }
}
