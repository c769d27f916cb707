//! Calls of intrinsics. Nothing has checked their signatures, so the builder's checks do.

use super::Translation;
use crate::error::{Locate, Result, invalid, unsupported};
use crate::intrinsic::Intrinsic;
use alloc::vec::Vec;
use llvm_reader::{AttributeValue, Inst, Operand, Value};
use matcher_runtime::build::Callee;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, MemFlags, MemOperand, Opcode, Reg, Role, Signature, Type};

pub(super) fn misused<T>() -> Result<T> {
    invalid("the intrinsic does not take these arguments or give this result")
}

fn is_set(flag: &Operand) -> bool {
    flag.value != Value::Int(0)
}

impl Translation<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, inst: &Inst) -> Result {
        let arguments = &self.body.operands(inst)[1..];
        let value = match (intrinsic, arguments) {
            (Intrinsic::Nothing, _) if inst.result.is_none() => return Ok(()),
            (Intrinsic::Plain(opcode), _) => return self.plain(opcode, inst, arguments),
            (Intrinsic::Count(plain, zero_is_poison), [_, flag]) => {
                let opcode = if is_set(flag) { zero_is_poison } else { plain };
                return self.plain(opcode, inst, arguments);
            }
            (Intrinsic::Funnel(_, rotation), [high, low, _]) if high.value == low.value => {
                return self.plain(rotation, inst, &arguments[1..]);
            }
            (Intrinsic::Funnel(opcode, _), _) => return self.plain(opcode, inst, arguments),
            (Intrinsic::Memory(opcode), _) if inst.result.is_none() => {
                return self.bulk(opcode, inst);
            }
            (Intrinsic::Library(name), _) if inst.result.is_none() => {
                return self.library(name, arguments);
            }
            // Before LLVM 22, an alignment came before the mask.
            (Intrinsic::MaskedStore, [value, to, mask] | [value, to, _, mask])
                if inst.result.is_none() =>
            {
                return self.masked_store(value, to, mask);
            }
            (Intrinsic::Declared(number), _) => return self.declared(number, inst, arguments),
            (Intrinsic::Unknown, _) => {
                let name = self.body.intrinsic(inst).unwrap_or_default();
                return unsupported(format_args!("the intrinsic `llvm.{name:.100}`"));
            }
            _ => self.intrinsic_value(intrinsic, inst, arguments)?,
        };
        if self.build.type_of(value)? != self.ty(inst.ty)? {
            return misused();
        }
        self.define(inst, value);
        Ok(())
    }

    fn intrinsic_value(
        &mut self,
        intrinsic: Intrinsic,
        inst: &Inst,
        arguments: &[Operand],
    ) -> Result<Reg> {
        let ty = self.ty(inst.ty)?;
        match (intrinsic, arguments) {
            (Intrinsic::Nothing, _) => self.undefined(ty),
            (Intrinsic::Identity, [first, ..]) => self.value(first),
            (Intrinsic::Number(number), _) => self.integer(ty, number.into()),
            (Intrinsic::IsConstant, [subject]) => {
                self.integer(ty, matches!(subject.value, Value::Int(_) | Value::Float(_)).into())
            }
            // The size is unknown, and the flag asks for the least that it may be.
            (Intrinsic::ObjectSize, [_, least, ..]) => {
                self.integer(ty, i64::from(is_set(least)) - 1)
            }
            (Intrinsic::TypeNumber, [description]) => {
                let number = self.type_number(description)?;
                self.integer(ty, number.into())
            }
            (Intrinsic::MultiplyAdd, [first, second, third]) => {
                let [first, second, third] =
                    [self.value(first)?, self.value(second)?, self.value(third)?];
                let product = self.build.binary(G_FMUL, first, second)?;
                let sum = self.build.binary(G_FADD, product, third)?;
                for result in [product, sum] {
                    self.set_flags(result, inst.flags | llvm_reader::Flags::CONTRACT);
                }
                Ok(sum)
            }
            (Intrinsic::LoadRelative, [table, offset]) => {
                let (table, offset) = (self.value(table)?, self.value(offset)?);
                let offset = self.resize(offset, self.word, G_SEXT)?;
                let entry = self.build.binary(G_PTR_ADD, table, offset)?;
                let distance = self.build.load(Type::S32, entry)?;
                let distance = self.resize(distance, self.word, G_SEXT)?;
                Ok(self.build.binary(G_PTR_ADD, table, distance)?)
            }
            (Intrinsic::Reverse, [vector]) if vector.ty == inst.ty && ty.is_vector() => {
                let (vector, mask) = (self.value(vector)?, (0..ty.lanes()).rev().map(Some));
                self.shuffle(ty, vector, vector, &mask.collect::<Vec<_>>())
            }
            (Intrinsic::FirstSetLane, [vector, _]) => self.first_set_lane(ty, vector),
            (Intrinsic::PartialSum, [start, terms]) => self.partial_sum(start, terms),
            (Intrinsic::MaskedLoad, [from, mask, rest] | [from, _, mask, rest]) => {
                self.masked_load(from, mask, rest)
            }
            _ => misused(),
        }
    }

    fn plain(&mut self, opcode: Opcode, inst: &Inst, arguments: &[Operand]) -> Result {
        let roles = opcode.shared().map_or(&[][..], |shared| shared.shape.inputs);
        self.instruction_with(opcode, None, roles, inst, arguments)
    }

    fn declared(&mut self, number: u16, inst: &Inst, arguments: &[Operand]) -> Result {
        let target = self.unit.target;
        let row = &target.table().intrinsics[usize::from(number)];
        let roles = target.intrinsic_shape(number).map_or(&[][..], |shape| &shape.inputs[1..]);
        let properties = &mut self.build.function().properties;
        match target.table().str(row.name) {
            "llvm.frameaddress" | "llvm.addressofreturnaddress" => {
                properties.frame_address_taken = true
            }
            "llvm.returnaddress" => properties.return_address_taken = true,
            _ => {}
        }
        self.instruction_with(
            row.opcode,
            Some(ir::Operand::intrinsic(number)),
            roles,
            inst,
            arguments,
        )
    }

    /// Makes an instruction whose inputs after `first` are arguments in these roles.
    fn instruction_with(
        &mut self,
        opcode: Opcode,
        first: Option<ir::Operand>,
        roles: &[Role],
        inst: &Inst,
        arguments: &[Operand],
    ) -> Result {
        let mut inputs = Vec::from_iter(first);
        for (&role, argument) in roles.iter().zip(arguments) {
            inputs.push(match (role, argument.value) {
                (Role::Imm, Value::Int(number)) if opcode == G_UBSANTRAP => {
                    ir::Operand::int(number as u8 as i32)
                }
                (Role::Imm, Value::Int(number)) => self.build.function().imm(number.into()),
                (Role::Imm, _) => {
                    return invalid("this argument must be a number").at(argument.span);
                }
                _ => self.value(argument)?.into(),
            });
        }
        self.with_list(|this, results| {
            for leaf in this.flatten(inst.ty)? {
                results.push(this.build.reg(this.scratch.shapes.leaves[leaf].ty)?);
            }
            this.build.inst(opcode, results, &inputs)?;
            results.iter().take(1).for_each(|&result| this.set_flags(result, inst.flags));
            this.define_all(inst, results);
            Ok(())
        })
    }

    /// Translates `memcpy` and its kin.
    fn bulk(&mut self, opcode: Opcode, inst: &Inst) -> Result {
        let body = self.body;
        let [_, to, from, size, volatile] = body.operands(inst) else { return misused() };
        if size.value == Value::Int(0) {
            return Ok(());
        }
        let (to, from, size) = (self.value(to)?, self.value(from)?, self.value(size)?);
        if (self.build.type_of(from)? == Type::S8) != (opcode == G_MEMSET)
            || self.build.type_of(to)? != Type::P0
        {
            return misused();
        }
        let inputs = [
            to.into(),
            from.into(),
            self.resize(size, self.word, G_ZEXT)?.into(),
            ir::Operand::int(0),
        ];
        let flags = if is_set(volatile) { MemFlags::VOLATILE } else { MemFlags::empty() };
        let mut memory = [MemFlags::STORE, MemFlags::LOAD].map(|direction| MemOperand {
            flags: flags | direction,
            bits: 8,
            ..MemOperand::default()
        });
        for (operand, (_, written)) in memory.iter_mut().zip(body.arguments(inst)) {
            let align = body.attributes(written).find(|attribute| attribute.is("align"));
            if let Some(&AttributeValue::Number(bytes @ 1..)) = align.map(|align| &align.value) {
                operand.align_log2 = bytes.trailing_zeros() as u8;
            }
        }
        let inputs = &inputs[..if opcode == G_MEMCPY_INLINE { 3 } else { 4 }];
        let memory = &memory[..if opcode == G_MEMSET { 1 } else { 2 }];
        Ok(self.build.append(opcode, &[], inputs, memory).map(drop)?)
    }

    fn library(&mut self, name: &str, arguments: &[Operand]) -> Result {
        let types = arguments.iter().map(|own| self.ty(own.ty)).collect::<Result<Vec<_>>>()?;
        let values = arguments.iter().map(|own| self.value(own)).collect::<Result<Vec<_>>>()?;
        Ok(self
            .build
            .call_with(Callee::External(name), &Signature::new(&types, &[]), &values)
            .map(drop)?)
    }
}
