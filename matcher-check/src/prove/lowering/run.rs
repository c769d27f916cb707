//! Runs a generic function on symbolic values.

use super::memory::offset;
use super::trace::{Held, Room, Trace};
use crate::semantics::terms::Terms;
use crate::semantics::{Port, Semantics, Signature, Slot, Subject, Unmodelled};
use matcher_gen::expr::Id;
use matcher_gen::model::Model;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Block, Function, Inst, MemOperand, Operand, OperandValue, Reg, Type};
use matcher_runtime::table::Upper;
use rustc_hash::FxHashMap;

/// The most instructions that are run, which bounds how far a loop is unrolled.
const MAX_STEPS: usize = 1500;

/// Why a function was not run to its end.
pub enum Unfinished {
    TooManyTurns,
    Unmodelled(Unmodelled),
}

impl From<Unmodelled> for Unfinished {
    fn from(why: Unmodelled) -> Self {
        Self::Unmodelled(why)
    }
}

pub struct Run<'a, 'm> {
    terms: &'a mut Terms,
    semantics: &'a mut Semantics<'m>,
    function: &'a Function,
    values: FxHashMap<Reg, Held>,
    trace: Trace,
}

fn unmodelled<T>(why: impl Into<String>) -> Result<T, Unmodelled> {
    Err(Unmodelled(why.into()))
}

/// A condition is 0 or 1, and in a lane 0 or all ones.
pub fn slot_of(model: &Model, ty: Type) -> Slot {
    let boolean = if ty.is_vector() { Upper::Sign } else { Upper::Zero };
    Slot { lanes: ty.lanes(), bits: model.lane_bits(ty), boolean }
}

/// Any address that is a multiple of two to this power.
pub fn aligned(terms: &mut Terms, bits: u32, align_log2: u32) -> Id {
    let zeros = (align_log2 > 0).then(|| terms.constant(0, align_log2));
    let parts = zeros.into_iter().chain([terms.undefined(bits - align_log2)]).collect();
    terms.join(parts)
}

impl<'a, 'm> Run<'a, 'm> {
    pub fn new(
        terms: &'a mut Terms,
        semantics: &'a mut Semantics<'m>,
        function: &'a Function,
        (arguments, probe): (&[(Reg, Held)], Id),
    ) -> Self {
        let (trace, values) = (Trace::new(terms, probe), arguments.iter().copied().collect());
        Self { terms, semantics, function, values, trace }
    }

    /// Runs to the return. A loop with an atomic update is run once, from any values of its variables.
    pub fn finish(mut self) -> Result<Trace, Unfinished> {
        let function = self.function;
        let waits = function.all_insts().any(|inst| {
            matches!(function.opcode(inst), G_ATOMIC_CMPXCHG | G_ATOMIC_CMPXCHG_WITH_SUCCESS)
        });
        let has_loop = function.all_insts().any(|inst| function.opcode(inst) == G_PHI);
        let (mut block, mut previous, mut steps) = (Block(0), Block(0), 0);
        'blocks: while steps < MAX_STEPS {
            let mut phis = Vec::new();
            for inst in function.insts(block) {
                steps += 1;
                let (opcode, inputs) = (function.opcode(inst), function.inputs(inst));
                if opcode != G_PHI {
                    self.values.extend(phis.drain(..));
                }
                let next = match (opcode, inputs) {
                    (G_RETURN, _) => {
                        let results = inputs.iter().map(|&input| self.read(input));
                        self.trace.results = results.collect::<Result<_, _>>()?;
                        return Ok(self.trace);
                    }
                    (G_PHI, _) => {
                        let pair =
                            inputs.chunks(2).find(|pair| pair[1].as_block() == Some(previous));
                        let mut held = self.read(pair.map_or(Operand::NO_REG, |pair| pair[0]))?;
                        if waits {
                            held.value = self.terms.undefined(held.slot.total_bits());
                        }
                        phis.extend(function.defs(inst)[0].as_reg().map(|def| (def, held)));
                        None
                    }
                    (G_BR, [to]) => to.as_block(),
                    (G_BRCOND, &[condition, to]) if has_loop => {
                        let condition = self.read(condition)?;
                        self.trace.undefined.push(condition.poison);
                        let holds = self.terms.is_set(condition.value);
                        match self.terms.as_constant(holds) {
                            _ if waits && to.as_block() != Some(block) => {
                                self.note_retry(block, holds)?;
                                to.as_block()
                            }
                            Some(holds) => to.as_block().filter(|_| holds != 0),
                            None => unmodelled("its loop has no fixed number of turns")?,
                        }
                    }
                    _ => self.step(inst).map(|()| None)?,
                };
                if let Some(next) = next {
                    (previous, block) = (block, next);
                    continue 'blocks;
                }
            }
            let &[next, ..] = function.successors(block) else { break };
            (previous, block) = (block, next);
        }
        Err(Unfinished::TooManyTurns)
    }

    /// Notes when the loop that is `block` goes round again, and when it would do so on the next turn too.
    fn note_retry(&mut self, block: Block, ends: Id) -> Result<(), Unmodelled> {
        let (function, mut next) = (self.function, FxHashMap::default());
        for phi in function.insts(block).filter(|&inst| function.opcode(inst) == G_PHI) {
            let mut pairs = function.inputs(phi).chunks(2);
            let back = pairs.find(|pair| pair[1].as_block() == Some(block));
            let now = function.defs(phi)[0].as_reg().map_or(Operand::NO_REG, Operand::reg);
            let then = back.map_or(Operand::NO_REG, |pair| pair[0]);
            next.insert(self.read(now)?.value, self.read(then)?.value);
        }
        self.trace.retries = self.terms.not(ends);
        let again = self.terms.substitute(self.trace.retries, next);
        self.trace.stalls = self.terms.and(self.trace.retries, again);
        Ok(())
    }

    fn sound(&mut self, value: Id) -> Held {
        let slot = Slot { boolean: Upper::Zero, ..Slot::plain(self.terms.width(value)) };
        Held { value, poison: self.terms.boolean(false), slot }
    }

    fn read(&mut self, operand: Operand) -> Result<Held, Unmodelled> {
        let value = match self.function.value(operand) {
            OperandValue::Reg(reg) if self.values.contains_key(&reg) => {
                return Ok(self.values[&reg]);
            }
            OperandValue::Imm(value) if i64::try_from(value).is_ok() => {
                self.terms.number(value, 64)
            }
            OperandValue::Imm(value) => self.terms.number(value, 128),
            OperandValue::Constant(own) => self.terms.constant(own.bits, own.format.bits().max(64)),
            OperandValue::Predicate(predicate) => self.terms.constant(predicate.0.into(), 64),
            OperandValue::Block(block) => self.terms.constant(block.0.into(), 64),
            _ => return unmodelled("it has an operand with no value"),
        };
        Ok(self.sound(value))
    }

    fn step(&mut self, inst: Inst) -> Result<(), Unmodelled> {
        let (function, model) = (self.function, self.semantics.model());
        let defs: Vec<_> = function.defs(inst).iter().filter_map(|def| def.as_reg()).collect();
        let slots: Vec<_> =
            defs.iter().map(|&def| slot_of(model, function.reg(def).ty())).collect();
        let first = function.inputs(inst).first().map(|&input| function.value(input));
        let results = match (function.opcode(inst), first) {
            (G_ARGUMENTS, _) => return Ok(()),
            (G_FRAME_INDEX, Some(OperandValue::Frame(number))) => {
                let own = &function.slots()[number as usize];
                let address = aligned(self.terms, slots[0].bits, own.align.ilog2());
                self.trace.stack.insert(address, Room { bytes: own.size, held: None });
                vec![self.sound(address)]
            }
            _ => {
                let inputs = function.inputs(inst).iter().map(|&input| self.read(input));
                let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
                let own = self.apply_directly(inst, &slots, &inputs);
                own.map_or_else(|| self.apply(inst, &slots, &inputs), Ok)?
            }
        };
        self.values.extend(defs.into_iter().zip(results));
        Ok(())
    }

    fn access(&self, inst: Inst) -> MemOperand {
        let all = self.function.memory(inst).iter();
        all.max_by_key(|own| own.align_log2).copied().unwrap_or_default()
    }

    /// Runs a copy or an instruction on a block of memory, and keeps sums of addresses in one form.
    fn apply_directly(&mut self, inst: Inst, slots: &[Slot], inputs: &[Held]) -> Option<Vec<Held>> {
        let (opcode, access) = (self.function.opcode(inst), self.access(inst));
        let (terms, trace) = (&mut *self.terms, &mut self.trace);
        let spoilt: Vec<_> = inputs.iter().map(|held| terms.is_set(held.poison)).collect();
        match (opcode, inputs) {
            (COPY, [own]) if own.slot.lanes == slots[0].lanes => {
                let value = terms.resize(own.value, slots[0].total_bits());
                return Some(vec![Held { value, slot: slots[0], ..*own }]);
            }
            (G_PTR_ADD, [base, by])
                if by.slot == base.slot && self.function.inst(inst).flags().is_empty() =>
            {
                let by = terms.as_constant(by.value)?;
                return Some(vec![Held { value: offset(terms, base.value, by), ..*base }]);
            }
            (G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE, [to, from, bytes, ..]) => {
                trace.undefined.extend(spoilt);
                trace.align(terms, from.value, &access);
                let overlaps = trace.memory.copy(terms, to.value, from.value, bytes.value);
                trace.undefined.extend((opcode != G_MEMMOVE).then_some(overlaps));
            }
            (G_MEMSET, [to, value, bytes, ..]) => {
                trace.undefined.extend([spoilt[0], spoilt[2]]);
                trace.memory.fill(terms, to.value, (value.value, spoilt[1]), bytes.value);
            }
            (G_BZERO, [to, bytes, ..]) => {
                trace.undefined.extend(spoilt);
                let zero = (terms.constant(0, 8), terms.boolean(false));
                trace.memory.fill(terms, to.value, zero, bytes.value);
            }
            _ => return None,
        }
        trace.align(terms, inputs[0].value, &access);
        Some(Vec::new())
    }

    fn apply(
        &mut self,
        inst: Inst,
        slots: &[Slot],
        inputs: &[Held],
    ) -> Result<Vec<Held>, Unmodelled> {
        let (data, access) = (self.function.inst(inst), self.access(inst));
        let (terms, trace) = (&mut *self.terms, &mut self.trace);
        let stack: Vec<_> = trace.stack.keys().copied().collect();
        let stack_parts = terms.program.needed(stack.iter().copied());
        let unknowns: Vec<_> =
            stack_parts.into_iter().filter(|&id| terms.as_constant(id).is_none()).collect();
        let is_derived =
            |held: &Held| !stack.contains(&held.value) && terms.depends_on(held.value, &unknowns);
        if access.bits != 0 && inputs.iter().any(is_derived) {
            return unmodelled("it computes an address from that of a slot");
        }
        let input_slots = inputs.iter().map(|held| held.slot).collect();
        let signature =
            Signature { results: slots.into(), inputs: input_slots, memory_bits: access.bits };
        let behaviour =
            self.semantics.behaviour(Subject::Generic(data.opcode(), None, signature))?;
        let input = |terms: &mut Terms, port, width| match port {
            Port::Operand(index) => terms.resize(inputs[index].value, width),
            Port::Poison(index) => terms.sext(inputs[index].poison, width),
            Port::Flag(flag) => terms.boolean(data.flags().contains(flag)),
            Port::Ordering => terms.constant(access.ordering as u128, width),
            Port::Quiets => terms.boolean(true),
            _ => terms.undefined(width),
        };
        let spoilt: Vec<_> = inputs.iter().map(|held| terms.is_set(held.poison)).collect();
        let (given, first_choice) = (terms.any(spoilt), trace.choices.len());
        let mut poison = given;
        let outputs = terms.inline(&behaviour, input, |terms, request| {
            trace.perform(terms, request, &access, &mut poison)
        });
        let results = outputs.values.into_iter().flatten().zip(outputs.poisons).zip(slots);
        let mut results: Vec<_> =
            results.map(|((value, poison), &slot)| Held { value, poison, slot }).collect();
        for result in results.iter_mut().filter(|_| poison != given) {
            let loaded = terms.sext(poison, result.slot.lanes);
            result.poison = terms.or(result.poison, loaded);
        }
        self.note_nans(inst, &results, first_choice);
        Ok(results)
    }

    /// Where a float may be any NaN and has no other freedom, notes the one with the default NaN.
    /// Zero is the choice that gives it.
    fn note_nans(&mut self, inst: Inst, results: &[Held], first_choice: usize) {
        let (opcode, terms) = (self.function.opcode(inst), &mut *self.terms);
        let roles = opcode.shared().map_or(&[][..], |shared| shared.shape.defs);
        for (held, role) in results.iter().zip(roles) {
            let mut own = self.trace.choices[first_choice..].to_vec();
            own.retain(|&id| terms.depends_on(held.value, &[id]));
            if let ([choice], Some(ty)) = (&own[..], role.type_index())
                && opcode.wants_float(ty)
                && terms.width(*choice) == held.slot.total_bits()
            {
                let zero = terms.constant(0, held.slot.bits);
                let plain = terms.substitute(held.value, [(*choice, zero)].into_iter().collect());
                terms.varied.insert(held.value, plain);
            }
        }
    }
}
