//! Works out constants that the linker can finish.

use super::data::Definer;
use crate::error::{Locate, Result, invalid, unsupported};
use crate::shapes::Step;
use alloc::string::ToString;
use llvm_reader::{self as llvm, Constant, Name, Opcode, Operand, Value};
use matcher_runtime::ir::{Address, GlobalId};

/// `target - minus + number`.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub target: Option<Address>,
    pub minus: Option<Address>,
    pub number: i64,
}

impl Sum {
    fn of(address: Address) -> Sum {
        Sum { target: Some(address), ..Sum::default() }
    }

    pub fn as_number(self) -> Option<i64> {
        (self.target.is_none() && self.minus.is_none()).then_some(self.number)
    }

    /// The global of which this is the address, and how far into it that is.
    pub fn as_global(self) -> Option<(GlobalId, i64)> {
        match (self.target, self.minus) {
            (Some(Address::Global(id)), None) => Some((id, self.number)),
            _ => None,
        }
    }

    fn negated(self) -> Sum {
        Sum { target: self.minus, minus: self.target, number: self.number.wrapping_neg() }
    }

    fn plus(self, other: Sum) -> Option<Sum> {
        let one = |a: Option<Address>, b| if a.and(b).is_some() { None } else { Some(a.or(b)) };
        let (target, minus) = (one(self.target, other.target)?, one(self.minus, other.minus)?);
        let number = self.number.wrapping_add(other.number);
        Some(if target == minus {
            Sum { number, ..Sum::default() }
        } else {
            Sum { target, minus, number }
        })
    }
}

impl Definer<'_, '_> {
    pub fn sum(&mut self, reader: &llvm::Reader, operand: &Operand) -> Result<Sum> {
        let global = |id| Ok(Sum::of(Address::Global(self.unit.global(id).at(operand.span)?)));
        let sum = match operand.value {
            Value::Int(number) => Some(Sum { number, ..Sum::default() }),
            Value::Float(bits) => Some(Sum { number: bits as i64, ..Sum::default() }),
            Value::Zero | Value::Undef | Value::Poison => Some(Sum::default()),
            Value::Global(id) => return global(id),
            Value::Constant(id) => match reader.constant(id) {
                &Constant::NoCfi(id) => return global(id),
                &Constant::DsoLocalEquivalent(id) if self.unit.source[id].dso_local => {
                    return global(id);
                }
                Constant::BlockAddress(function, block) => Some(self.label(*function, block)?),
                Constant::Expression { opcode, element, operands, .. } => {
                    self.expression(reader, *opcode, *element, operands, operand.ty)?
                }
                _ => None,
            },
            Value::Local(_) => None,
        };
        sum.map_or_else(|| unsupported("this constant in data").at(operand.span), Ok)
    }

    fn label(&mut self, function: llvm::GlobalId, block: &Name) -> Result<Sum> {
        let (source, function) = (&self.unit.source[function], self.unit.global(function)?);
        if !source.has_body() || !source.is_emitted() {
            return invalid(format_args!("`@{}` has no blocks here", source.name));
        }
        let (labels, module) = (&mut self.unit.labels, &mut self.unit.module);
        let label = labels.entry(function).or_default().entry(block.to_string());
        Ok(Sum::of(Address::Label(*label.or_insert_with(|| module.add_label(function)))))
    }

    /// The width of an integer, a float or a pointer, if a sum can hold one.
    pub fn width(&mut self, reader: &llvm::Reader, ty: llvm::Type) -> Option<u32> {
        let ty = self.shapes.single(reader.types(), ty).ok().filter(|ty| !ty.is_vector())?;
        Some(ty.scalar_bits().unwrap_or(self.shapes.pointer_bits())).filter(|&bits| bits <= 64)
    }

    fn expression(
        &mut self,
        reader: &llvm::Reader,
        opcode: Opcode,
        mut element: llvm::Type,
        operands: &[Operand],
        ty: llvm::Type,
    ) -> Result<Option<Sum>> {
        let widths = self.width(reader, operands[0].ty).zip(self.width(reader, ty));
        let Some((from, to)) = widths else { return Ok(None) };
        let mut sum = self.sum(reader, &operands[0])?;
        let result = match (opcode, &operands[1..]) {
            (Opcode::Add, [other]) => sum.plus(self.sum(reader, other)?),
            (Opcode::Sub, [other]) => sum.plus(self.sum(reader, other)?.negated()),
            (Opcode::GetElementPtr, indices) => {
                for (place, index) in indices.iter().enumerate() {
                    let Some(index) = self.sum(reader, index)?.as_number() else { return Ok(None) };
                    let step =
                        self.shapes.step(reader.types(), &mut element, place == 0, Some(index))?;
                    sum.number = sum.number.wrapping_add(match step {
                        Step::Field(offset) => offset as i64,
                        Step::Stride(stride) => index.wrapping_mul(stride as i64),
                    });
                }
                Some(sum)
            }
            _ if opcode.is_cast() && to <= from => Some(sum),
            _ if opcode.is_cast() => {
                let widened = |number: i64| number & (u64::MAX >> (64 - from)) as i64;
                sum.as_number().map(|number| Sum { number: widened(number), ..sum })
            }
            _ => None,
        };
        Ok(result.map(|sum| Sum { number: sum.number << (64 - to) >> (64 - to), ..sum }))
    }
}
