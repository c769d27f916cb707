//! The signatures and slots of a function whose calls no convention has placed.

use super::Reader;
use crate::ir::opcode::{G_ARGUMENTS, G_CALL, G_RETURN, G_SWITCH, G_TAIL_CALL};
use crate::ir::{Function, Operand, OperandValue, Param, Signature};
use crate::mir::{Error, Parsed, signature, yaml};
use alloc::vec::Vec;

const EXPECTED: &str = "expected a signature such as `(p0, s32 signext, ...) (f64)`";

fn plain(function: &Function, values: &[Operand]) -> Vec<Param> {
    values.iter().filter_map(|&value| Some(Param::new(function.reg_of(value)?.ty()))).collect()
}

impl Reader<'_> {
    /// A signature that is not written is that of plain values in the C convention.
    pub(super) fn read_signatures(&mut self, function: &mut Function) -> Parsed {
        let first = |opcode| function.all_insts().find(|&inst| function.opcode(inst) == opcode);
        let values = |opcode| {
            first(opcode).map_or(Vec::new(), |inst| plain(function, function.operands(inst)))
        };
        let own = match &self.layout.signature {
            Some(section) => {
                let value = yaml::scalar(&mut section.cursor(self.file.text), false)?;
                let written = signature::parse(&value.text[value.at..]);
                written.ok_or_else(|| Error::new(value.at..value.text.len(), EXPECTED))?
            }
            None => Signature {
                params: values(G_ARGUMENTS),
                results: values(G_RETURN),
                ..Signature::default()
            },
        };
        function.set_signature(&own);
        if let Some((switch, _)) = function
            .all_insts()
            .find(|&inst| function.opcode(inst) == G_SWITCH)
            .zip(self.layout.jump_tables.as_ref())
        {
            return Err(Error::new(
                self.span_of(switch),
                "a function with a `G_SWITCH` cannot have a `jumpTable` yet",
            ));
        }
        let is_call = |&inst: &_| matches!(function.opcode(inst), G_CALL | G_TAIL_CALL);
        for call in function.all_insts().filter(is_call).collect::<Vec<_>>() {
            let (defs, inputs) = (function.defs(call), function.inputs(call));
            let signature = match inputs.get(1).map(|&operand| function.value(operand)) {
                Some(OperandValue::Opaque(text)) => {
                    let text = function.text(text).trim_end().strip_prefix("signature(");
                    let written = text.and_then(|text| signature::parse(text.strip_suffix(')')?));
                    written.ok_or_else(|| Error::new(self.span_of(call), EXPECTED))?
                }
                Some(OperandValue::Imm(_)) => Signature {
                    params: plain(function, &inputs[2..]),
                    results: plain(function, defs),
                    ..Signature::default()
                },
                _ => continue,
            };
            let (place, operand) = (defs.len() + 1, function.add_signature(&signature));
            function.set_operand(call, place, operand);
        }
        self.read_slots(function)
    }

    /// Keeps the legalizer off the numbers of the stack objects that LLVM has made.
    pub(super) fn reserve_slots(&self, function: &mut Function) -> Parsed {
        const MAX_SLOTS: u32 = 1 << 24;
        let is_legal =
            self.layout.legalized.clone().is_some_and(|flag| &self.file.text[flag] == "true");
        let Some(section) = self.layout.stack.as_ref().filter(|_| !is_legal) else { return Ok(()) };
        yaml::fields(section.cursor(self.file.text), |yaml::Field { key, value, .. }| {
            if key == "id" {
                let number = yaml::number(value)?;
                if number >= MAX_SLOTS {
                    return Err(value.expected("a number below 2^24"));
                }
                (function.slots().len() as u32..=number)
                    .for_each(|_| _ = function.add_slot(16, 16));
            }
            Ok(())
        })
    }

    fn read_slots(&self, function: &mut Function) -> Parsed {
        let Some(section) = &self.layout.stack else { return Ok(()) };
        let mut slots = Vec::new();
        yaml::fields(section.cursor(self.file.text), |yaml::Field { opens, key, value }| {
            slots.extend(opens.then_some((0, 1)));
            let count = slots.len();
            match (key, slots.last_mut()) {
                ("id", _) if yaml::number(value)? as usize + 1 != count => {
                    return Err(value.expected("the slots to be numbered from 0, in order"));
                }
                ("size", Some((size, _))) => *size = yaml::number(value)?,
                ("alignment", Some((_, align))) => *align = yaml::number(value)?,
                _ => {}
            }
            match slots.last() {
                Some((_, align)) if !u32::is_power_of_two(*align) => {
                    Err(value.expected("a power of two"))
                }
                _ => Ok(()),
            }
        })?;
        slots.into_iter().for_each(|(size, align)| _ = function.add_slot(size.into(), align));
        Ok(())
    }
}
