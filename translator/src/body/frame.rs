//! Stack slots, variable arguments, and whether a frame needs its protector.

use super::Translation;
use crate::error::{Result, unsupported};
use llvm_reader::{self as llvm, Detail, Flags, Inst, Opcode, Operand, TypeData, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, Block, Protector, Type};

/// The smallest array of bytes that `ssp` guards, unless the function says otherwise.
const BUFFER_BYTES: u64 = 8;

impl Translation<'_> {
    pub(super) fn alloca(&mut self, inst: &Inst, count: Option<&Operand>) -> Result {
        let (Detail::Slot { element, align_log2 }, true) =
            (inst.detail, inst.flags == Flags::empty())
        else {
            return unsupported("`inalloca` and `swifterror`");
        };
        self.ty(inst.ty)?;
        let layout = self.scratch.shapes.layout(self.body.types, element)?;
        let Ok(align) = i32::try_from(align_log2.map_or(layout.align, |log2| 1 << log2)) else {
            return unsupported("an alignment of 2 GiB");
        };
        let known = match count.map(|count| count.value) {
            None => Some(1),
            Some(Value::Int(count)) => u64::try_from(count).ok(),
            _ => None,
        };
        let size = known.and_then(|count| layout.size.checked_mul(count));
        let address = match size.filter(|_| self.build.block() == Block(0)) {
            // Even an empty object has an address of its own.
            Some(size) => {
                let has_array = self.protector() != Protector::None && self.is_buffer(inst, None);
                let address = self.build.slot(size.max(1), align as u32)?;
                if let Some(slot) = self.build.function().slots_mut().last_mut() {
                    slot.has_array = has_array;
                }
                address
            }
            None => {
                let mut size = self.integer(self.word, layout.size as i64)?;
                if let Some(count) = count {
                    let count = self.value(count)?;
                    let count = self.resize(count, self.word, G_ZEXT)?;
                    size = if layout.size == 1 {
                        count
                    } else {
                        self.build.binary(G_MUL, count, size)?
                    };
                }
                self.build.value(
                    G_DYN_STACKALLOC,
                    Type::P0,
                    &[size.into(), ir::Operand::int(align)],
                )?
            }
        };
        self.define(inst, address);
        Ok(())
    }

    pub(super) fn next_argument(&mut self, inst: &Inst, list: &Operand) -> Result {
        let (ty, list) = (self.ty(inst.ty)?, self.value(list)?);
        let align = self.scratch.shapes.layout(self.body.types, inst.ty)?.align;
        let inputs = [list.into(), self.build.function().imm(align.into())];
        let value = self.build.value(G_VAARG, ty, &inputs)?;
        self.define(inst, value);
        Ok(())
    }

    fn protector(&self) -> Protector {
        self.unit.module[self.id].attributes().map(|own| own.protector).unwrap_or_default()
    }

    pub(super) fn judge_frame(&mut self) -> Result {
        let has_buffer = |least| self.body.insts.iter().any(|inst| self.is_buffer(inst, least));
        let needs_protector = match self.protector() {
            Protector::None => false,
            Protector::Buffers => has_buffer(Some(self.least_buffer())),
            Protector::Strong => has_buffer(None) || self.lets_slot_escape(),
            Protector::Always => true,
        };
        self.build.function().properties.needs_protector = needs_protector;
        Ok(())
    }

    fn least_buffer(&self) -> u64 {
        let list = self.unit.source(self.id).attributes;
        let written = self.unit.source.attribute(list, "stack-protector-buffer-size");
        written.and_then(|size| size.text().parse().ok()).unwrap_or(BUFFER_BYTES)
    }

    /// Whether an instruction allocates an array: any at all, or one of at least so many bytes.
    fn is_buffer(&self, inst: &Inst, least: Option<u64>) -> bool {
        let Detail::Slot { element, .. } = inst.detail else { return false };
        if self
            .body
            .operands(inst)
            .first()
            .is_some_and(|count| !matches!(count.value, Value::Int(1)))
        {
            return true;
        }
        let types = self.body.types;
        let (mut waiting, mut seen) = (alloc::vec![element], alloc::collections::BTreeSet::new());
        while let Some(ty) = waiting.pop() {
            match &types[ty] {
                &TypeData::Array { length, element }
                    if least.is_none_or(|least| element == llvm::Type::I8 && length >= least) =>
                {
                    return true;
                }
                TypeData::Struct { fields, .. } if seen.insert(ty.index()) => {
                    waiting.extend(fields)
                }
                _ => {}
            }
        }
        false
    }

    /// Whether a slot's address is used for anything but a load or a store there.
    fn lets_slot_escape(&self) -> bool {
        let body = self.body;
        let is_slot = |operand: &Operand| {
            body.definition(operand).is_some_and(|def| def.opcode == Opcode::Alloca)
        };
        body.insts.iter().any(|inst| match inst.opcode {
            Opcode::Load => false,
            Opcode::Store => is_slot(&body.operands(inst)[0]),
            _ if body.intrinsic(inst).is_some_and(|name| name.starts_with("lifetime.")) => false,
            _ => body.operands(inst).iter().any(is_slot),
        })
    }
}
