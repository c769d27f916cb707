//! Rewrites of a generic function that spare the later stages a special case each.

mod computed_jumps;
mod conditions;
mod protector;
mod second_returns;

use crate::calls::Placer;
use crate::error::{Error, Result};
use crate::machine::Machine;
use alloc::vec::Vec;
use matcher_runtime::ir::{
    Attributes, Bank, Block, Effects, Function, Inst, MemFlags, MemOperand, Opcode, Operand,
    OperandValue, Protector, Type, opcode,
};
use matcher_runtime::{Features, Target};

pub fn run(
    machine: &Machine,
    features: Features,
    attributes: &Attributes,
    function: &mut Function,
    placer: &mut Placer,
) -> Result<()> {
    if let Some(feature) = machine.convention.without.filter(|&own| features.has(own)) {
        let name = machine.table.str(machine.table.features[usize::from(feature.0)].name);
        return Err(Error::unsupported(format_args!(
            "the back end does not serve this ABI or hardening, or these reserved registers (feature `{name}`)"
        )));
    }
    check_ends(machine.target, function)?;
    placer.start(machine, features, function)?;
    let mut editor = Editor { target: machine.target, function };
    if editor.function.slots().iter().any(|slot| slot.align > machine.stack.align) {
        editor.align_slots(machine)?;
    }
    editor.split_conditions();
    editor.separate_computed_jumps();
    let properties = editor.function.properties;
    if properties.calls_returns_twice {
        editor.keep_values_in_memory();
    }
    if properties.needs_protector || attributes.protector == Protector::Always {
        placer.placed.guard_slot = Some(editor.protect(machine.word));
    } else if !properties.calls_returns_twice {
        editor.make_tail_calls(machine, features, placer);
    }
    Ok(())
}

/// The verifier lets a block fall through, as it may in MIR.
fn check_ends(target: &Target, function: &Function) -> Result<()> {
    let goes_on = |block: &Block| {
        let last = function.prev(function.end(*block));
        last.is_none_or(|last| {
            !target.effects(function.opcode(last)).contains(Effects::NO_FALL_THROUGH)
        })
    };
    match function.blocks().find(goes_on) {
        Some(Block(number)) => Err(Error::invalid(format_args!(
            "block {number} ends with neither a jump nor a return"
        ))),
        None if function.blocks().len() == 0 => Err(Error::invalid("the function has no blocks")),
        None => Ok(()),
    }
}

/// The emitter adds slots of its own, which a wrong number could name.
pub fn check_slots(function: &Function) -> Result<()> {
    let slots = function.slots();
    if slots.iter().any(|slot| !slot.align.is_power_of_two()) {
        return Err(Error::invalid("a slot's alignment is not a power of two"));
    }
    for inst in function.all_insts().filter(|&inst| function.opcode(inst) == opcode::G_FRAME_INDEX)
    {
        let slot = function.inputs(inst).first().map(|&slot| function.value(slot));
        if !matches!(slot, Some(OperandValue::Frame(number)) if (number as usize) < slots.len()) {
            return Err(Error::invalid("a `G_FRAME_INDEX` names no slot of the function"));
        }
    }
    Ok(())
}

struct Editor<'a> {
    target: &'a Target,
    function: &'a mut Function,
}

impl Editor<'_> {
    /// Adds an instruction with one result, and gives a use of that.
    fn value(&mut self, before: Inst, own: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
        let reg = self.function.add_reg(self.target, ty, Bank::NONE);
        self.function.insert(before, own, &[&[Operand::def(reg)], inputs].concat());
        Operand::reg(reg)
    }

    /// Makes the instruction before a position a volatile access of a whole value.
    fn mark_access(&mut self, before: Inst, ty: Type, direction: MemFlags) {
        let (flags, bits) = (direction | MemFlags::VOLATILE, self.target.bits(ty));
        let align_log2 = self.alignment(ty).ilog2() as u8;
        if let Some(access) = self.function.prev(before) {
            let operand = MemOperand { flags, bits, align_log2, ..MemOperand::default() };
            self.function.set_memory(access, &[operand]);
        }
    }

    fn alignment(&self, ty: Type) -> u32 {
        let word = self.target.bits(Type::P0);
        self.target.bits(ty).min(word).div_ceil(8).next_power_of_two()
    }

    fn load(&mut self, before: Inst, ty: Type, slot: u32) -> Operand {
        let address = self.value(before, opcode::G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)]);
        let value = self.value(before, opcode::G_LOAD, ty, &[address]);
        self.mark_access(before, ty, MemFlags::LOAD);
        value
    }

    fn store(&mut self, before: Inst, ty: Type, value: Operand, slot: u32) {
        let address = self.value(before, opcode::G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)]);
        self.function.insert(before, opcode::G_STORE, &[value, address]);
        self.mark_access(before, ty, MemFlags::STORE);
    }

    /// A slot that needs more alignment than the stack has becomes the aligned part of a larger one.
    fn align_slots(&mut self, machine: &Machine) -> Result<()> {
        let (usual, word) = (machine.stack.align, machine.word_type);
        let mut larger = alloc::vec![None; self.function.slots().len()];
        for inst in self.function.all_insts().collect::<Vec<_>>() {
            let (opcode::G_FRAME_INDEX, &[def, slot]) =
                (self.function.opcode(inst), self.function.operands(inst))
            else {
                continue;
            };
            let OperandValue::Frame(number) = self.function.value(slot) else { continue };
            let Some(&slot) = self.function.slots().get(number as usize) else {
                return Err(Error::invalid(format_args!("there is no stack slot {number}")));
            };
            if slot.align <= usual {
                continue;
            }
            let spare = slot.align - usual;
            let size = slot.size.saturating_add(spare.into());
            let own =
                *larger[number as usize].get_or_insert_with(|| self.function.add_slot(size, usual));
            let [spare, mask] = [spare.into(), -i128::from(slot.align)].map(|number| {
                let number = self.function.imm(number);
                self.value(inst, opcode::G_CONSTANT, word, &[number])
            });
            let start = self.value(inst, opcode::G_FRAME_INDEX, Type::P0, &[Operand::frame(own)]);
            let start = self.value(inst, opcode::G_PTRTOINT, word, &[start]);
            let raised = self.value(inst, opcode::G_ADD, word, &[start, spare]);
            let aligned = self.value(inst, opcode::G_AND, word, &[raised, mask]);
            self.function.insert(inst, opcode::G_INTTOPTR, &[def, aligned]);
            self.function.erase(inst);
        }
        Ok(())
    }

    /// Turns each call that may be a jump, and can be one at no cost, into a `G_TAIL_CALL`.
    fn make_tail_calls(&mut self, machine: &Machine, features: Features, placer: &mut Placer) {
        let function = &mut *self.function;
        if !function.signatures().iter().any(|signature| signature.tail) {
            return;
        }
        for block in function.blocks() {
            let is = |own| {
                let function = &*function;
                move |inst: &Inst| function.opcode(*inst) == own
            };
            let Some(leave) = function.prev(function.end(block)).filter(is(opcode::G_RETURN))
            else {
                continue;
            };
            let Some(call) = function.prev(leave).filter(is(opcode::G_CALL)) else { continue };
            let signature =
                function.inputs(call).get(1).and_then(|&own| function.signature_of(own));
            let (results, given) = (function.defs(call), function.inputs(leave));
            let passes_on =
                results.iter().map(|def| def.as_reg()).eq(given.iter().map(|own| own.as_reg()));
            if (passes_on || given.is_empty())
                && signature.is_some_and(|callee| {
                    callee.tail && placer.can_jump(machine, features, function.signature(), callee)
                })
            {
                let inputs = function.inputs(call).to_vec();
                function.insert(call, opcode::G_TAIL_CALL, &inputs);
                function.erase(leave);
                function.erase(call);
            }
        }
    }
}
