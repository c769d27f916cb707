//! The first values of variables, what aliases stand for, and the lists such as `llvm.used`.

use super::{Meaning, Unit};
use crate::attributes;
use crate::error::{Locate, Result, invalid, unsupported};
use crate::shapes::Shapes;
use alloc::vec::Vec;
use llvm_reader::{self as llvm, Constant, Deferred, Operand, Reader, TypeData, Value};
use matcher_runtime::ir::{Data, GlobalId, GlobalKind, Relocation, Structor};

/// The most bytes in the first values of all variables, less the zeros that end each.
const MAX_BYTES: u64 = 1 << 30;
/// How many aliases may stand for one another in a row.
const MAX_ALIASES: usize = 64;

pub struct Definer<'u, 'a> {
    pub unit: &'u mut Unit<'a>,
    pub shapes: Shapes,
    data: Data,
    /// What the variables before this one have left of [`MAX_BYTES`].
    bytes_left: u64,
}

pub fn define(unit: &mut Unit) -> Result {
    let (source, shapes) = (unit.source, Shapes::new(unit.layout.clone()));
    let (mut definer, mut reader) = (
        Definer { unit, shapes, data: Data::default(), bytes_left: MAX_BYTES },
        Reader::new(source),
    );
    for (id, global) in source.iter() {
        let defined = match definer.unit.meanings[id.index()] {
            Meaning::Global(own) => definer.global(&mut reader, global, own),
            Meaning::List => definer.list(&mut reader, global),
            Meaning::Intrinsic(_) if global.has_body() => invalid("an intrinsic cannot be defined"),
            Meaning::Intrinsic(_) => Ok(()),
        };
        defined.at(global.name_span)?;
    }
    let mut ids = (0..unit.module.globals.len() as u32).map(GlobalId);
    ids.try_for_each(|id| resolve_alias(unit, id).at(unit.source(id).name_span))
}

/// Points an alias past any other alias.
fn resolve_alias(unit: &mut Unit, id: GlobalId) -> Result {
    for _ in 0..MAX_ALIASES {
        let GlobalKind::Alias { of, offset, size } = unit.module[id].kind else { return Ok(()) };
        match unit.module[of].kind {
            GlobalKind::Alias { of, offset: more, .. } => {
                unit.module[id].kind =
                    GlobalKind::Alias { of, offset: offset.wrapping_add(more), size };
            }
            _ if unit.module[of].is_defined() => return Ok(()),
            _ => return invalid("an alias must stand for something that is defined here"),
        }
    }
    invalid(format_args!("this alias leads to itself, or through more than {MAX_ALIASES} others"))
}

fn members<'r>(reader: &'r Reader, operand: &Operand) -> &'r [Operand] {
    let Value::Constant(id) = operand.value else { return &[] };
    if let Constant::Aggregate(members) = reader.constant(id) { members } else { &[] }
}

impl Definer<'_, '_> {
    fn global(&mut self, reader: &mut Reader, global: &llvm::Global, id: GlobalId) -> Result {
        match global.kind {
            llvm::GlobalKind::Variable { initializer, .. } => {
                self.unit
                    .source
                    .attributes(global.attributes)
                    .try_for_each(attributes::check_of_variable)?;
                let is_note = global.section.as_deref() == Some(b"llvm.metadata");
                let Some(value) = initializer.filter(|_| global.is_emitted() && !is_note) else {
                    return Ok(());
                };
                let value = reader.value(value)?;
                self.shapes.layout(reader.types(), value.ty)?;
                self.write(reader, &value, 0)?;
                self.bytes_left -= self.data.bytes.len() as u64;
                if let GlobalKind::Data { definition, .. } = &mut self.unit.module[id].kind {
                    *definition = Some(core::mem::take(&mut self.data));
                }
            }
            llvm::GlobalKind::Alias(meant) if global.is_emitted() => {
                let (of, offset) = self.address(reader, meant)?;
                let size = self.shapes.layout(reader.types(), global.ty).map_or(0, |own| own.size);
                self.unit.module[id].kind = GlobalKind::Alias { of, offset, size };
            }
            llvm::GlobalKind::Function(llvm::Function { personality: Some(meant), .. }) => {
                let (function, _) = self.address(reader, meant)?;
                if let GlobalKind::Function { definition: Some(own), .. } =
                    &mut self.unit.module[id].kind
                {
                    own.personality = Some(function);
                }
            }
            llvm::GlobalKind::Ifunc(_) => return unsupported("an `ifunc`"),
            _ => {}
        }
        Ok(())
    }

    fn address(&mut self, reader: &mut Reader, constant: Deferred) -> Result<(GlobalId, i64)> {
        let value = reader.value(constant)?;
        match self.sum(reader, &value)?.as_global() {
            Some(address) => Ok(address),
            None => unsupported("an address that is in no global").at(constant.span),
        }
    }

    fn list(&mut self, reader: &mut Reader, global: &llvm::Global) -> Result {
        let Some(value) = global.constants().next() else { return Ok(()) };
        let (value, reader) = (reader.value(value)?, &*reader);
        let entries = members(reader, &value);
        match global.name.bytes().unwrap_or_default() {
            b"llvm.global_ctors" => {
                self.unit.module.constructors = self.structors(reader, entries)?
            }
            b"llvm.global_dtors" => {
                self.unit.module.destructors = self.structors(reader, entries)?
            }
            b"llvm.used" => {
                for entry in entries {
                    if let Some((id, _)) = self.sum(reader, entry)?.as_global() {
                        self.unit.module[id].retained = true;
                    }
                }
            }
            b"llvm.compiler.used" | b"llvm.global.annotations" => {}
            _ => return unsupported(format_args!("the variable `@{}`", global.name)),
        }
        Ok(())
    }

    fn structors(&mut self, reader: &Reader, entries: &[Operand]) -> Result<Vec<Structor>> {
        let mut structors = Vec::new();
        // A null function ends the list.
        for entry in entries.iter().take_while(|entry| !matches!(entry.value, Value::Zero)) {
            let [priority, function, key] = members(reader, entry) else {
                return invalid("an entry has a priority, a function and a key").at(entry.span);
            };
            let priority = self.sum(reader, priority)?.number.try_into().unwrap_or(u16::MAX);
            let key = self.sum(reader, key)?.as_global().map(|(key, _)| key);
            let Some((function, _)) = self.sum(reader, function)?.as_global() else { break };
            if !self.unit.module.facts(function).function {
                return invalid("a constructor or destructor must be a function").at(entry.span);
            }
            // The object that defines the key has the entry.
            if key.is_none_or(|key| self.unit.source(key).is_emitted()) {
                structors.push(Structor { function, priority, key });
            }
        }
        Ok(structors)
    }

    fn write(&mut self, reader: &Reader, operand: &Operand, offset: u64) -> Result {
        let (types, ty) = (reader.types(), operand.ty);
        let constant = match operand.value {
            Value::Zero | Value::Undef | Value::Poison | Value::Int(0) => return Ok(()),
            Value::Constant(id) => Some(reader.constant(id)),
            _ => None,
        };
        match (constant, &types[ty]) {
            (Some(Constant::Bytes(bytes)), _) => {
                self.room(offset, bytes.len())?.copy_from_slice(bytes)
            }
            (
                Some(parts @ (Constant::Aggregate(_) | Constant::Splat(_))),
                TypeData::Vector { .. },
            ) => {
                let vector = self.shapes.single(types, ty)?;
                let bits = vector.scalar_bits().unwrap_or(self.shapes.pointer_bits());
                for (place, lane) in (0..vector.lanes()).zip(parts.operands().iter().cycle()) {
                    let start = u64::from(place) * u64::from(bits);
                    self.scalar(reader, lane, offset + start / 8, (start % 8) as u32)?;
                }
            }
            (Some(Constant::Aggregate(members)), _) => {
                for (index, member) in (0..).zip(members) {
                    let (start, _) = self.shapes.member(types, ty, index)?;
                    self.write(reader, member, offset + start)?;
                }
            }
            _ => self.scalar(reader, operand, offset, 0)?,
        }
        Ok(())
    }

    /// Writes an integer, a float or a pointer, from bit `shift` of a byte on.
    fn scalar(&mut self, reader: &Reader, operand: &Operand, offset: u64, shift: u32) -> Result {
        let bits = match reader.types()[operand.ty] {
            TypeData::Int(bits) => bits,
            TypeData::Float(kind) => kind.bits(),
            TypeData::Pointer { space: 0 } => self.shapes.pointer_bits(),
            _ => return unsupported("this constant in data").at(operand.span),
        };
        if let Value::Constant(id) = operand.value
            && let Constant::Wide(words) = reader.constant(id)
        {
            return self.put(words, bits, offset, shift);
        }
        let sum = self.sum(reader, operand)?;
        match (sum.as_number(), sum.target, bits) {
            (Some(number), ..) => self.put(&[number as u64], bits, offset, shift),
            (_, Some(target), 32 | 64) => {
                let (size, minus, addend) = (bits as u8 / 8, sum.minus, sum.number);
                self.data.relocations.push(Relocation { offset, size, target, minus, addend });
                Ok(())
            }
            _ => unsupported(format_args!("this address in {bits} bits of data")).at(operand.span),
        }
    }

    /// Writes the lowest bits of a number whose words, lowest first, are sign-extended.
    fn put(&mut self, words: &[u64], bits: u32, offset: u64, shift: u32) -> Result {
        let fill = words.last().map_or(0, |&top| (top as i64 >> 63) as u64);
        let bytes = self.room(offset, (bits + shift).div_ceil(8) as usize)?;
        for index in 0..bits.div_ceil(8) as usize {
            let byte = (words.get(index / 8).unwrap_or(&fill) >> (index % 8 * 8)) as u8;
            let kept = (bits - index as u32 * 8).min(8);
            let [low, high] = (u16::from(byte & 0xff >> (8 - kept)) << shift).to_le_bytes();
            bytes[index] |= low;
            if high != 0 {
                bytes[index + 1] |= high;
            }
        }
        Ok(())
    }

    fn room(&mut self, offset: u64, size: usize) -> Result<&mut [u8]> {
        if offset.saturating_add(size as u64) > self.bytes_left {
            return unsupported("more than 1 GiB of data");
        }
        let (bytes, end) = (&mut self.data.bytes, offset as usize + size);
        bytes.resize(bytes.len().max(end), 0);
        Ok(&mut bytes[offset as usize..end])
    }
}
