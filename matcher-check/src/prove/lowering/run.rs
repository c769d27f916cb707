//! Runs a generic function on symbolic values.

use super::library::{self, Answers, Meaning};
use super::memory::{Memory, offset};
use crate::semantics::terms::{Request, Terms};
use crate::semantics::{Port, Semantics, Signature, Slot, Subject, Unmodelled};
use matcher_gen::expr::{Id, Operator, Primitive};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Block, Flags, Function, Inst, Opcode, Operand, OperandValue, Ordering, Reg, SymbolKind, Type,
};
use matcher_runtime::table::Upper;
use rustc_hash::FxHashMap;

/// The most instructions that are run, which bounds how far a loop is unrolled.
const MAX_STEPS: usize = 1500;

/// A value, with a bit for each lane that is poison.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Id,
    pub poison: Id,
    pub slot: Slot,
}

/// A load, a store or an update.
pub struct Access {
    pub address: Id,
    pub value: Id,
    pub ordering: Ordering,
    pub primitive: Primitive,
}

pub struct Run<'a, 'm> {
    pub terms: &'a mut Terms,
    semantics: &'a mut Semantics<'m>,
    function: &'a Function,
    values: FxHashMap<Reg, Held>,
    /// What each stack slot holds, by its address.
    slots: FxHashMap<Id, Option<Id>>,
    pub trace: Trace,
}

/// All that a run has done.
pub struct Trace {
    pub results: Vec<Held>,
    pub memory: Memory,
    pub accesses: Vec<Access>,
    /// Branches, fences and named effects.
    pub others: Vec<Request>,
    /// The conditions under which the behaviour is undefined.
    pub undefined: Vec<Id>,
    /// Those under which an argument is no valid value.
    pub invalid: Vec<Id>,
    /// The values that it may choose.
    pub choices: Vec<Id>,
    /// When a loop that waits for a compare-and-swap goes round again.
    pub retries: Id,
    /// The functions that it knows only by name.
    pub named: Vec<Opcode>,
}

fn unmodelled<T>(why: impl Into<String>) -> Result<T, Unmodelled> {
    Err(Unmodelled(why.into()))
}

impl<'a, 'm> Run<'a, 'm> {
    pub fn new(
        terms: &'a mut Terms,
        semantics: &'a mut Semantics<'m>,
        function: &'a Function,
        probe: Id,
    ) -> Self {
        let (memory, retries) = (Memory::new(terms, probe), terms.boolean(false));
        let (results, accesses, others, undefined, invalid, choices, named) = Default::default();
        let trace = Trace {
            results,
            memory,
            accesses,
            others,
            undefined,
            invalid,
            choices,
            retries,
            named,
        };
        Self { terms, semantics, function, values: <_>::default(), slots: <_>::default(), trace }
    }

    /// Runs to the return. A loop with an atomic update is run once, from any values of its variables.
    pub fn finish(mut self) -> Result<Trace, Unmodelled> {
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
                                self.trace.retries = self.terms.not(holds);
                                to.as_block()
                            }
                            Some(holds) => to.as_block().filter(|_| holds != 0),
                            None => return unmodelled("its loop has no fixed number of turns"),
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
        unmodelled("its loop has too many turns")
    }

    fn slot(&self, ty: Type) -> Slot {
        let bits = self.semantics.model().lane_bits(ty);
        let boolean = if ty.is_vector() { Upper::Sign } else { Upper::Zero };
        Slot { lanes: ty.lanes(), bits, boolean }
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
        let (function, opcode) = (self.function, self.function.opcode(inst));
        let defs: Vec<_> = function.defs(inst).iter().filter_map(|def| def.as_reg()).collect();
        let slots: Vec<_> = defs.iter().map(|&def| self.slot(function.reg(def).ty())).collect();
        let operands = match opcode {
            G_CALL => &function.inputs(inst)[2..],
            G_FRAME_INDEX => &[],
            _ => function.inputs(inst),
        };
        let inputs =
            operands.iter().map(|&input| self.read(input)).collect::<Result<Vec<_>, _>>()?;
        let results = match opcode {
            G_ARGUMENTS => {
                let argument = |(index, &slot): (u32, &Slot)| Held {
                    value: self.terms.input(2 * index, slot.total_bits()),
                    poison: self.terms.input(2 * index + 1, slot.lanes),
                    slot,
                };
                let arguments: Vec<_> = (0..).zip(&slots).map(argument).collect();
                let types = defs.iter().map(|&def| function.reg(def).ty());
                for (held, _) in arguments.iter().zip(types).filter(|own| own.1 == Type::F80) {
                    // No operation gives a leading digit that disagrees with the exponent.
                    let digit = self.terms.extract(held.value, 63, 1);
                    let exponent = self.terms.extract(held.value, 64, 15);
                    let is_normal = self.terms.is_set(exponent);
                    self.trace.invalid.push(self.terms.binary(Operator::Xor, digit, is_normal));
                }
                arguments
            }
            G_FRAME_INDEX => {
                let address = self.terms.undefined(slots[0].bits);
                self.slots.insert(address, None);
                vec![self.sound(address)]
            }
            G_CALL => self.call(inst, &slots, &inputs)?,
            _ => {
                let access = function.memory(inst).first().copied().unwrap_or_default();
                let (flags, access) = (function.inst(inst).flags(), (access.bits, access.ordering));
                self.apply(opcode, &slots, &inputs, flags, access)?
            }
        };
        self.values.extend(defs.into_iter().zip(results));
        Ok(())
    }

    fn call(
        &mut self,
        inst: Inst,
        slots: &[Slot],
        inputs: &[Held],
    ) -> Result<Vec<Held>, Unmodelled> {
        let (function, operands) = (self.function, self.function.inputs(inst));
        let name = match function.symbol_of(operands[0]).map(|symbol| symbol.kind) {
            Some(SymbolKind::External(name)) => function.text(name).trim_start_matches('&'),
            _ => "",
        };
        let type_of = |operand: Option<&Operand>| {
            operand.and_then(|&own| function.reg_of(own)).map_or(Type::NONE, |reg| reg.ty())
        };
        let meaning =
            library::meaning(name, type_of(function.defs(inst).first()), type_of(operands.get(2)));
        // C numbers the strongest ordering 5.
        let is_strongest =
            inputs.last().is_some_and(|last| self.terms.as_constant(last.value) == Some(5));
        let none = Flags::empty();
        match (meaning, slots, inputs) {
            (Some(Meaning::Like(opcode)), ..) => {
                self.apply(opcode, slots, inputs, none, (0, Ordering::NotAtomic))
            }
            (Some(Meaning::Comparison(answers)), _, &[a, b]) => self.compare(answers, a, b),
            (Some(Meaning::AtomicLoad), [result], &[address, _]) if is_strongest => {
                self.apply(G_LOAD, slots, &[address], none, (result.bits, Ordering::SeqCst))
            }
            (Some(Meaning::AtomicStore(bits)), [], &[address, value, _]) if is_strongest => {
                self.apply(G_STORE, slots, &[value, address], none, (bits, Ordering::SeqCst))
            }
            _ => unmodelled(format!("nothing is known of such a call of `{name}`")),
        }
    }

    fn compare(&mut self, answers: Answers, a: Held, b: Held) -> Result<Vec<Held>, Unmodelled> {
        const OEQ: u128 = 1;
        const OGT: u128 = 2;
        const OLT: u128 = 4;
        let terms = &mut *self.terms;
        let (any, one, sign) =
            (terms.undefined(32), terms.constant(1, 32), terms.constant(1 << 31, 32));
        let (is_set, magnitude) = (terms.is_set(any), terms.without(any, sign));
        let has_size = terms.is_set(magnitude);
        let [less, equal, greater, unordered] = answers.map(|answer| match answer {
            0 => terms.constant(0, 32),
            1 => terms.select(has_size, magnitude, one),
            2 => terms.select(is_set, any, one),
            _ => terms.or(any, sign),
        });
        let (mut value, flag) = (unordered, [Slot::plain(1)]);
        for (predicate, answer) in [(OLT, less), (OEQ, equal), (OGT, greater)] {
            let predicate = self.terms.constant(predicate, 64);
            let inputs = [self.sound(predicate), a, b];
            let holds =
                self.apply(G_FCMP, &flag, &inputs, Flags::empty(), (0, Ordering::NotAtomic))?;
            value = self.terms.select(holds[0].value, answer, value);
        }
        let poison = self.terms.or(a.poison, b.poison);
        Ok(vec![Held { poison, ..self.sound(value) }])
    }

    fn apply(
        &mut self,
        opcode: Opcode,
        slots: &[Slot],
        inputs: &[Held],
        flags: Flags,
        (memory_bits, ordering): (u32, Ordering),
    ) -> Result<Vec<Held>, Unmodelled> {
        let spoilt: Vec<_> = inputs.iter().map(|held| self.terms.is_set(held.poison)).collect();
        let (terms, trace) = (&mut *self.terms, &mut self.trace);
        match (opcode, inputs) {
            (G_FSINCOS, _) => {
                let [sine, cosine] = [G_FSIN, G_FCOS]
                    .map(|own| self.apply(own, &slots[..1], inputs, flags, (0, ordering)));
                return Ok([sine?, cosine?].concat());
            }
            (G_PTR_ADD, [base, by]) if by.slot == base.slot && flags.is_empty() => {
                if let Some(by) = terms.as_constant(by.value) {
                    return Ok(vec![Held { value: offset(terms, base.value, by), ..*base }]);
                }
            }
            (G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE, [to, from, bytes, ..]) => {
                trace.undefined.extend(spoilt);
                let size = terms.zext(bytes.value, to.slot.bits);
                for (one, other) in
                    [(to, from), (from, to)].into_iter().filter(|_| opcode != G_MEMMOVE)
                {
                    let distance = terms.binary(Operator::Sub, one.value, other.value);
                    trace.undefined.push(terms.binary(Operator::Ult, distance, size));
                }
                trace.memory.copy(terms, to.value, from.value, size);
                return Ok(Vec::new());
            }
            (G_MEMSET, [to, value, bytes, ..]) => {
                trace.undefined.extend([spoilt[0], spoilt[2]]);
                trace.memory.fill(terms, to.value, (value.value, spoilt[1]), bytes.value);
                return Ok(Vec::new());
            }
            (G_BZERO, [to, bytes, ..]) => {
                trace.undefined.extend(spoilt);
                let zero = (terms.constant(0, 8), terms.boolean(false));
                trace.memory.fill(terms, to.value, zero, bytes.value);
                return Ok(Vec::new());
            }
            _ if library::is_only_named(opcode) && slots.len() == 1 => {
                trace.named.push(opcode);
                let name = self.semantics.model().opcode_name(opcode);
                let mut arguments: Vec<_> = inputs.iter().map(|held| held.value).collect();
                if let (G_FPOWI | G_FLDEXP, [_, power]) = (opcode, &mut arguments[..]) {
                    let width = terms.width(*power).max(64);
                    *power = terms.sext(*power, width);
                }
                let value = terms.pure(Primitive::Opaque(name.into()), arguments, slots[0].bits);
                return Ok(vec![Held { value, poison: terms.any(spoilt), slot: slots[0] }]);
            }
            _ => {}
        }
        let input_slots = inputs.iter().map(|held| held.slot).collect();
        let signature = Signature { results: slots.into(), inputs: input_slots, memory_bits };
        let stack: Vec<_> = self.slots.keys().copied().collect();
        let is_derived =
            |held: &Held| !stack.contains(&held.value) && terms.depends_on(held.value, &stack);
        if memory_bits != 0 && inputs.iter().any(is_derived) {
            return unmodelled("it computes an address from that of a slot");
        }
        let behaviour = self.semantics.behaviour(Subject::Generic(opcode, None, signature))?;
        let input = |terms: &mut Terms, port, width| match port {
            Port::Operand(index) => terms.resize(inputs[index].value, width),
            Port::Poison(index) => terms.sext(inputs[index].poison, width),
            Port::Flag(flag) => terms.boolean(flags.contains(flag)),
            Port::Ordering => terms.constant(ordering as u128, width),
            Port::Quiets => terms.boolean(true),
            _ => terms.undefined(width),
        };
        let (stack, poison) = (&mut self.slots, terms.any(spoilt));
        let outputs = terms.inline(&behaviour, input, |terms, request| {
            trace.perform(terms, stack, request, ordering, poison)
        });
        let results = outputs.values.into_iter().flatten().zip(outputs.poisons).zip(slots);
        Ok(results.map(|((value, poison), &slot)| Held { value, poison, slot }).collect())
    }
}

impl Trace {
    /// Answers a call that is not pure. What is stored is `poison` if any operand is.
    fn perform(
        &mut self,
        terms: &mut Terms,
        stack: &mut FxHashMap<Id, Option<Id>>,
        request: Request,
        ordering: Ordering,
        poison: Id,
    ) -> Id {
        let mut value = terms.undefined(request.width);
        let address = request.arguments.first().copied().unwrap_or(value);
        let slot = stack.contains_key(&address).then_some(address);
        match (&request.primitive, slot) {
            (Primitive::Undefined, _) => self.choices.push(value),
            _ if terms.as_constant(request.condition) == Some(0) => {}
            (Primitive::Unreachable, _) => self.undefined.push(request.condition),
            // A slot that is read at another size than it was written holds anything.
            (Primitive::Load, Some(slot)) => {
                let held = stack[&slot].filter(|&held| terms.width(held) == request.width);
                value = held.unwrap_or(value);
            }
            (Primitive::Store, Some(slot)) => {
                stack.insert(slot, Some(request.arguments[1]));
            }
            (Primitive::Load | Primitive::Update, _) => {
                value = self.memory.load(terms, address, request.width);
                self.accesses.push(Access {
                    address,
                    value,
                    ordering,
                    primitive: request.primitive,
                });
            }
            (Primitive::Store, _) => {
                let value = request.arguments[1];
                self.memory.store(terms, address, value, poison);
                self.accesses.push(Access {
                    address,
                    value,
                    ordering,
                    primitive: request.primitive,
                });
            }
            _ => self.others.push(request),
        }
        value
    }
}
