//! Addresses, accesses, the frame, and copying and filling memory.

use super::values::{Kind, Type, Upper, Value};
use super::{ORDERED, Result, Translator, unsupported};
use crate::body::{Block, Class, Reg};
use crate::raw::{Indexing, Operation};
use inkwell::AtomicOrdering;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{InstructionOpcode::*, InstructionValue};

pub const STACK_ALIGNMENT: u32 = 16;
/// A copy or fill of a known size is written out if it takes no more stores than this.
const MAX_STORES: usize = 4;

/// How memory is read or written.
#[derive(Clone, Copy)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
}

impl Access {
    pub fn aligned(align: u32) -> Access {
        Access { align, volatile: false }
    }

    fn of(inst: InstructionValue) -> Result<Access> {
        match (inst.get_atomic_ordering(), inst.get_alignment(), inst.get_volatile()) {
            (Ok(AtomicOrdering::NotAtomic), Ok(align), Ok(volatile)) => {
                Ok(Access { align, volatile })
            }
            _ => unsupported("atomic accesses"),
        }
    }

    fn at(self, offset: u32) -> Access {
        Access { align: 1 << (self.align | offset).trailing_zeros(), ..self }
    }

    fn operand(self, verb: &str, bytes: u32) -> String {
        let volatile = if self.volatile { "volatile " } else { "" };
        format!(" :: ({volatile}{verb} (s{}), align {})", bytes * 8, self.align)
    }
}

/// The offset and size of each access that it takes to cover so many bytes.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let at = move |offset: u32| Some((offset, 1 << (bytes - offset).checked_ilog2()?.min(3)));
    std::iter::successors(at(0), move |(offset, size)| at(offset + size))
}

/// The pieces of a size that is known and small.
fn few_pieces(size: &Value, most: usize) -> Option<Vec<(u32, u32)>> {
    let bytes = size.as_number(Upper::Zero)?.try_into().ok()?;
    Some(pieces(bytes).take(most + 1).collect::<Vec<_>>()).filter(|found| found.len() <= most)
}

impl<'c> Translator<'_, 'c> {
    fn pointer_add(&mut self, pointer: &Value, offset: &Value, no_wrap: bool) -> Value {
        self.plain(if no_wrap { "nuw G_PTR_ADD" } else { "G_PTR_ADD" }, &[pointer, offset])
    }

    /// `no_wrap` says that the sum of the two, as unsigned numbers, fits in 32 bits.
    pub fn offset(&mut self, pointer: &Value, offset: u32, no_wrap: bool) -> Value {
        let kind = match &pointer.kind {
            kind if offset == 0 => kind.clone(),
            Kind::Variable(name, at) => {
                Kind::Variable(name.clone(), at.wrapping_add(offset as i32))
            }
            &Kind::Frame(index, at)
                if u64::from(at.wrapping_add(offset)) <= self.body.frame_object_size(index) =>
            {
                Kind::Frame(index, at.wrapping_add(offset))
            }
            _ => {
                let offset = Value::number(Type::WORD, offset.into());
                return self.pointer_add(pointer, &offset, no_wrap);
            }
        };
        Value { ty: Type::Pointer, kind }
    }

    /// Translates a `getelementptr`.
    pub fn element_address(&mut self, gep: Operation<'c>, indexing: Indexing<'c>) -> Result<Value> {
        let (layout, unsigned) = (&self.module.layout, indexing.no_unsigned_wrap);
        let cannot_wrap = |offset: u32| unsigned || indexing.no_signed_wrap && offset as i32 >= 0;
        let (mut pointer, mut pending) = (self.operand(gep, 0)?, 0u32);
        let mut ty = indexing.element;
        for place in 1..gep.operand_count() {
            let index = self.operand(gep, place)?;
            let index = self.resize(&index, Type::WORD, Upper::Sign);
            let number = index.as_number(Upper::Zero).map(|number| number as u32);
            match (ty, number) {
                _ if place == 1 => {}
                (BasicTypeEnum::ArrayType(array), _) => ty = array.get_element_type(),
                (BasicTypeEnum::StructType(fields), Some(field)) => {
                    let offset = layout.offset_of_element(&fields, field);
                    let found = fields.get_field_type_at_index(field).zip(offset);
                    let (inner, offset) = found.ok_or("a structure lacks a field")?;
                    (ty, pending) = (inner, pending.wrapping_add(offset as u32));
                    continue;
                }
                _ => return unsupported("vectors"),
            }
            let stride = layout.get_abi_size(&ty) as u32;
            if let Some(number) = number {
                pending = pending.wrapping_add(number.wrapping_mul(stride));
                continue;
            }
            // An access can absorb a constant that comes last, but only unsigned sums may be reordered.
            if !unsigned {
                pointer = self.offset(&pointer, pending, cannot_wrap(pending));
                pending = 0;
            }
            let distance = self.by(Mul, &index, stride);
            pointer = self.pointer_add(&pointer, &distance, unsigned);
        }
        Ok(self.offset(&pointer, pending, cannot_wrap(pending)))
    }

    pub fn load_instruction(&mut self, inst: InstructionValue<'c>) -> Result<Value> {
        let operation = Operation::instruction(inst);
        let result = operation.result().ok_or("a load has no value")?;
        let (ty, address) = (Type::of(result.get_type())?, self.operand(operation, 0)?);
        Ok(self.load(ty, &address, Access::of(inst)?))
    }

    pub fn store_instruction(&mut self, inst: InstructionValue<'c>) -> Result<()> {
        let operation = Operation::instruction(inst);
        let (value, address) = (self.operand(operation, 0)?, self.operand(operation, 1)?);
        self.store(&value, &address, Access::of(inst)?);
        Ok(())
    }

    fn part(&mut self, address: &Value, offset: u32) -> Reg {
        let address = self.offset(address, offset, true);
        self.register(&address, Upper::Any)
    }

    pub fn load(&mut self, ty: Type, address: &Value, access: Access) -> Value {
        let mut whole: Option<Value> = None;
        for (offset, bytes) in pieces(ty.bits().div_ceil(8)) {
            let (at, memory) =
                (self.part(address, offset), access.at(offset).operand("load", bytes));
            let opcode = if bytes * 8 == ty.class().bits() { "G_LOAD" } else { "G_ZEXTLOAD" };
            let reg = self.body.define(ty.class(), format_args!("{opcode} {at}{memory}"));
            let piece = self.by(Shl, &Value::new(ty.widened(), reg, Upper::Any), offset * 8);
            whole = Some(whole.map_or(piece.clone(), |whole| self.binary(Or, &whole, &piece)));
        }
        let whole = whole.unwrap_or(Value::number(ty, 0));
        Value::new(ty, self.register(&whole, Upper::Any), Upper::Zero)
    }

    /// Zeros fill the last byte, as loads expect.
    pub fn store(&mut self, value: &Value, address: &Value, access: Access) {
        let bits = value.ty.bits();
        let reg =
            self.register(value, if bits.is_multiple_of(8) { Upper::Any } else { Upper::Zero });
        for (offset, bytes) in pieces(bits.div_ceil(8)) {
            let piece = self.by(LShr, &Value::new(value.ty.widened(), reg, Upper::Any), offset * 8);
            let (piece, at) = (self.register(&piece, Upper::Any), self.part(address, offset));
            let memory = access.at(offset).operand("store", bytes);
            self.body.add(format_args!("G_STORE {piece}, {at}{memory}"));
        }
    }

    pub fn frame_object(&mut self, size: u64, align: u32) -> Value {
        let index = self.body.add_frame_object(size.max(1), align);
        Value { ty: Type::Pointer, kind: Kind::Frame(index, 0) }
    }

    pub fn alloca(&mut self, inst: InstructionValue<'c>) -> Result<Value> {
        self.refuse_protection(&["ssp", "sspstrong"])?;
        let element = inst.get_allocated_type().map_err(|error| error.to_string())?;
        let align = inst.get_alignment().map_err(|error| error.to_string())?;
        let stride = self.module.layout.get_abi_size(&element);
        let count = self.operand(Operation::instruction(inst), 0)?;
        let count = self.resize(&count, Type::WORD, Upper::Zero);
        if let (Some(count), Block(0)) = (count.as_number(Upper::Zero), self.body.origin()) {
            return Ok(self.frame_object(stride.saturating_mul(count as u64), align));
        }
        // LLVM writes the stack pointer to its global at the second of these markers.
        let marker = "0, 0, implicit-def dead $sp32, implicit-def dead $sp64, implicit $sp32, implicit $sp64";
        self.body.add_frame_object(0, 1);
        let size = self.by(Mul, &count, stride as u32);
        self.body.add(format_args!("ADJCALLSTACKDOWN {marker}"));
        let top = self.stack_pointer();
        let top = self.resize(&top, Type::WORD, Upper::Any);
        let start = self.binary(Sub, &top, &size);
        let start = self.by(And, &start, align.max(STACK_ALIGNMENT).wrapping_neg());
        let start = self.resize(&start, Type::Pointer, Upper::Any);
        self.set_stack_pointer(&start);
        self.body.add(format_args!("ADJCALLSTACKUP {marker}"));
        Ok(start)
    }

    pub fn stack_pointer(&mut self) -> Value {
        let reg = self.body.define(Class::Pointer, format_args!("COPY $sp32"));
        Value::new(Type::Pointer, reg, Upper::Any)
    }

    pub fn set_stack_pointer(&mut self, value: &Value) {
        let reg = self.register(value, Upper::Any);
        self.body.add(format_args!("$sp32 = COPY {reg}"));
    }

    /// Does the work of `memcpy` or `memmove`, as `name` says.
    pub fn copy(&mut self, name: &str, to: (&Value, Access), from: (&Value, Access), size: &Value) {
        let Some(pieces) = few_pieces(size, if name == "memcpy" { MAX_STORES } else { 1 }) else {
            return self.bulk(
                name,
                ["MEMORY_COPY_A32 0, 0", "MEMCPY_A32 0, 0"],
                to.0,
                from.0,
                size,
            );
        };
        for (offset, bytes) in pieces {
            let source = self.offset(from.0, offset, true);
            let piece = self.load(Type::Int(bytes * 8), &source, from.1.at(offset));
            let destination = self.offset(to.0, offset, true);
            self.store(&piece, &destination, to.1.at(offset));
        }
    }

    pub fn fill(&mut self, to: &Value, access: Access, byte: &Value, size: &Value) {
        let Some((pieces, byte)) = few_pieces(size, MAX_STORES).zip(byte.as_number(Upper::Zero))
        else {
            return self.bulk("memset", ["MEMORY_FILL_A32 0", "MEMSET_A32 0"], to, byte, size);
        };
        for (offset, bytes) in pieces {
            let pattern = Value::number(Type::Int(bytes * 8), u64::MAX / 0xff * byte as u64);
            let destination = self.offset(to, offset, true);
            self.store(&pattern, &destination, access.at(offset));
        }
    }

    /// The instructions check their addresses even for no bytes, so `guarded` skips that case.
    fn bulk(&mut self, name: &str, opcodes: [&str; 2], to: &Value, from: &Value, size: &Value) {
        let size = self.resize(size, Type::WORD, Upper::Zero);
        let [plain, guarded] = opcodes;
        let opcode = if size.as_number(Upper::Zero).unwrap_or(0) == 0 { guarded } else { plain };
        let inputs = [to.clone(), from.clone(), size];
        if self.has_feature("bulk-memory-opt") {
            let [to, from, size] = inputs.map(|input| self.register(&input, Upper::Any));
            self.body.add(format_args!("{opcode}, {to}, {from}, {size}, {ORDERED}"));
        } else {
            self.library_call(name, Type::Pointer, &inputs);
        }
    }
}
