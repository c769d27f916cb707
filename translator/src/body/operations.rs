//! Operations whose results depend on their operands alone.

use super::Translation;
use crate::error::{Result, invalid, unsupported};
use alloc::vec::Vec;
use llvm_reader::{self as llvm, Constant, Detail, Inst, Opcode as Ir, Operand, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Flags, Opcode, Predicate, Reg, Type};

const FLAGS: [(llvm::Flags, Flags); 13] = [
    (llvm::Flags::NSW, Flags::NSW),
    (llvm::Flags::NUW, Flags::NUW),
    (llvm::Flags::EXACT, Flags::EXACT),
    (llvm::Flags::DISJOINT, Flags::DISJOINT),
    (llvm::Flags::NNEG, Flags::NNEG),
    (llvm::Flags::SAMESIGN, Flags::SAMESIGN),
    (llvm::Flags::NNAN, Flags::NNAN),
    (llvm::Flags::NINF, Flags::NINF),
    (llvm::Flags::NSZ, Flags::NSZ),
    (llvm::Flags::ARCP, Flags::ARCP),
    (llvm::Flags::CONTRACT, Flags::CONTRACT),
    (llvm::Flags::AFN, Flags::AFN),
    (llvm::Flags::REASSOC, Flags::REASSOC),
];

/// The generic opcode that has the same operands and meaning, if there is one.
fn twin(opcode: Ir) -> Option<Opcode> {
    Some(match opcode {
        Ir::Add => G_ADD,
        Ir::Sub => G_SUB,
        Ir::Mul => G_MUL,
        Ir::UDiv => G_UDIV,
        Ir::SDiv => G_SDIV,
        Ir::URem => G_UREM,
        Ir::SRem => G_SREM,
        Ir::Shl => G_SHL,
        Ir::LShr => G_LSHR,
        Ir::AShr => G_ASHR,
        Ir::And => G_AND,
        Ir::Or => G_OR,
        Ir::Xor => G_XOR,
        Ir::FNeg => G_FNEG,
        Ir::FAdd => G_FADD,
        Ir::FSub => G_FSUB,
        Ir::FMul => G_FMUL,
        Ir::FDiv => G_FDIV,
        Ir::FRem => G_FREM,
        Ir::Select => G_SELECT,
        Ir::Freeze => G_FREEZE,
        Ir::Trunc => G_TRUNC,
        Ir::ZExt => G_ZEXT,
        Ir::SExt => G_SEXT,
        Ir::FpTrunc => G_FPTRUNC,
        Ir::FpExt => G_FPEXT,
        Ir::FpToUi => G_FPTOUI,
        Ir::FpToSi => G_FPTOSI,
        Ir::UiToFp => G_UITOFP,
        Ir::SiToFp => G_SITOFP,
        Ir::ExtractElement => G_EXTRACT_VECTOR_ELT,
        Ir::InsertElement => G_INSERT_VECTOR_ELT,
        _ => return None,
    })
}

impl Translation<'_> {
    /// Translates an instruction or a constant expression that gives a scalar or a vector.
    pub(super) fn operation(
        &mut self,
        opcode: Ir,
        flags: llvm::Flags,
        detail: Detail,
        ty: llvm::Type,
        operands: &[Operand],
    ) -> Result<Reg> {
        let ty = self.ty(ty)?;
        if let (Ir::GetElementPtr, Detail::Element(element)) = (opcode, detail) {
            return self.element_address(ty, element, flags, operands);
        }
        let first = self.value(&operands[0])?;
        if let Some(field) = self.field(opcode, ty, first, &operands[1..])? {
            return Ok(field);
        }
        let result = match (twin(opcode), &operands[1..], detail) {
            (Some(twin), [], _) => self.build.convert(twin, ty, first)?,
            (Some(twin), [second], _) => {
                let inputs = [first.into(), self.value(second)?.into()];
                self.build.value(twin, ty, &inputs)?
            }
            (Some(twin), [second, third], _) => {
                let inputs = [first, self.value(second)?, self.value(third)?];
                self.build.value(twin, ty, &inputs.map(Into::into))?
            }
            (_, _, Detail::Predicate(llvm::Predicate::True)) => return self.in_each_lane(ty, 1),
            (_, _, Detail::Predicate(llvm::Predicate::False)) => return self.in_each_lane(ty, 0),
            (_, [second], Detail::Predicate(asked)) => {
                let second = self.value(second)?;
                self.build.compare(predicate(opcode, asked)?, ty, first, second)?
            }
            (_, [second, mask], _) => {
                let (second, mask) = (self.value(second)?, self.mask(ty, mask)?);
                return self.shuffle(ty, first, second, &mask);
            }
            _ => return self.cast(opcode, first, ty),
        };
        self.set_flags(result, flags);
        Ok(result)
    }

    /// Gives the instruction that defines a register those of these flags that it can have.
    #[inline]
    pub(super) fn set_flags(&mut self, result: Reg, flags: llvm::Flags) {
        if !flags.is_empty() {
            let set = FLAGS.iter().filter(|(written, _)| flags.contains(*written));
            self.mark(result, set.map(|&(_, own)| own).collect());
        }
    }

    #[inline]
    pub(super) fn mark(&mut self, result: Reg, flags: Flags) {
        let function = self.build.function();
        let Some(def) = function.reg(result).def() else { return };
        let allowed = function.opcode(def).shared().map_or(Flags::empty(), |shared| shared.flags);
        function.set_flags(def, flags & allowed);
    }

    fn cast(&mut self, opcode: Ir, input: Reg, ty: Type) -> Result<Reg> {
        let words = ty.with_element(self.word);
        match opcode {
            Ir::PtrToInt | Ir::PtrToAddr => {
                let number = self.build.convert(G_PTRTOINT, words, input)?;
                self.resize(number, ty, G_ZEXT)
            }
            Ir::IntToPtr => {
                let number = self.resize(input, words, G_ZEXT)?;
                Ok(self.build.convert(G_INTTOPTR, ty, number)?)
            }
            Ir::Bitcast if self.build.type_of(input)? == ty => Ok(input),
            Ir::Bitcast => Ok(self.build.convert(G_BITCAST, ty, input)?),
            _ => unsupported(format_args!("`{opcode}`")),
        }
    }

    /// Cuts integers to a type, or widens them with `extension`.
    pub(super) fn resize(&mut self, input: Reg, ty: Type, extension: Opcode) -> Result<Reg> {
        Ok(match self.build.type_of(input)?.scalar_bits().cmp(&ty.scalar_bits()) {
            core::cmp::Ordering::Equal => input,
            core::cmp::Ordering::Less => self.build.convert(extension, ty, input)?,
            core::cmp::Ordering::Greater => self.build.convert(G_TRUNC, ty, input)?,
        })
    }

    fn mask(&self, ty: Type, mask: &Operand) -> Result<Vec<Option<u32>>> {
        let lanes = match mask.value {
            Value::Constant(id) => match self.body.constant(id) {
                lanes @ (Constant::Aggregate(_) | Constant::Splat(_)) => lanes.operands(),
                _ => return invalid("a mask must be a list of numbers"),
            },
            _ => core::slice::from_ref(mask),
        };
        let lane = |lane: &Operand| match lane.value {
            Value::Int(number) => Ok(Some(number as u32)),
            Value::Zero => Ok(Some(0)),
            Value::Undef | Value::Poison => Ok(None),
            _ => invalid("a mask must be a list of numbers"),
        };
        lanes.iter().cycle().take(ty.lanes() as usize).map(lane).collect()
    }

    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        first: Reg,
        second: Reg,
        mask: &[Option<u32>],
    ) -> Result<Reg> {
        let lanes = 2 * self.build.type_of(first)?.lanes();
        if let Some(lane) = mask.iter().flatten().find(|&&lane| lane >= lanes) {
            return invalid(format_args!("the mask names lane {lane}, of {lanes} in all"));
        }
        self.scratch.shapes.spell_out(mask.len())?;
        let mask = self.build.function().shuffle_mask(mask);
        Ok(self.build.value(G_SHUFFLE_VECTOR, ty, &[first.into(), second.into(), mask])?)
    }

    /// Translates a `select` or a `freeze` of aggregates.
    pub(super) fn each_leaf(&mut self, inst: &Inst, operands: &[Operand]) -> Result {
        let count = self.flatten(inst.ty)?.len();
        self.with_list(|this, list| {
            operands.iter().try_for_each(|operand| this.gather(operand, list))?;
            let end = list.len();
            for leaf in 0..count {
                list.push(match inst.opcode {
                    Ir::Select => {
                        this.build.select(list[0], list[1 + leaf], list[1 + count + leaf])?
                    }
                    _ => this.build.unary(G_FREEZE, list[leaf])?,
                });
            }
            this.define_all(inst, &list[end..]);
            Ok(())
        })
    }
}

fn predicate(opcode: Ir, asked: llvm::Predicate) -> Result<Predicate> {
    use llvm::Predicate::*;
    let own = match asked {
        _ if opcode == Ir::FCmp => Predicate::float(asked.name()),
        Eq => Some(Predicate::EQ),
        Ne => Some(Predicate::NE),
        _ => Predicate::int(asked.name()),
    };
    own.map_or_else(|| invalid(format_args!("`{asked}` is no predicate of `{opcode}`")), Ok)
}
