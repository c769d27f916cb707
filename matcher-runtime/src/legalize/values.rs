//! What each register of the input stands for, and how such a value gets a register.

use super::{Cause, Error, Lowering, Result};
use crate::expr::{mask, signed};
use crate::ir::opcode::*;
use crate::ir::{Bank, Class, Function, Inst, Opcode, Operand, Reg, RegData, Run, Type};
use alloc::vec::Vec;

/// What the bits above a narrow value are known to hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Above {
    pub zeros: bool,
    pub sign: bool,
}

#[derive(Clone, Copy)]
pub(super) enum What {
    /// Its def has not been reached.
    Pending,
    /// A legal instruction defines its register.
    Real,
    Undefined,
    /// An integer or a pointer, sign-extended, or the bits of a float: one of the constants.
    Constant(u32),
    /// An address that one instruction with no register inputs gives: one of the addresses.
    Address(u32),
    /// The low bits of a wider integer.
    Low(Reg, Above),
    /// The halves of an integer, low first, or the lanes of a vector.
    Parts(Run),
    /// A vector in the machine's own, of which it fills one or more, or part of one.
    Pieces(Run),
    /// The bits of a value of another type.
    Cast(Reg),
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// The type that its author gave it.
    pub ty: Type,
    pub what: What,
    /// The register that holds it in the block `scope`.
    pub real: Reg,
    pub scope: u32,
}

pub(super) const EVERYWHERE: u32 = u32::MAX;
const NOWHERE: u32 = u32::MAX - 1;

impl Value {
    #[inline]
    pub fn new(ty: Type, what: What) -> Value {
        Value { ty, what, real: Reg(0), scope: NOWHERE }
    }

    #[inline]
    pub fn real(ty: Type, real: Reg) -> Value {
        Value { ty, what: What::Real, real, scope: EVERYWHERE }
    }
}

#[derive(Default)]
pub(super) struct Values {
    /// By register.
    pub all: Vec<Value>,
    pub constants: Vec<i128>,
    pub addresses: Vec<(Opcode, Operand)>,
    pub parts: Vec<Reg>,
}

impl Values {
    pub fn reset(&mut self, function: &Function) {
        self.all.clear();
        self.all.extend(function.regs.iter().map(|reg| Value::new(reg.ty, What::Pending)));
        self.constants.clear();
        self.addresses.clear();
        self.parts.clear();
    }

    /// A constant of a type whose lanes have so many bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u32, number: i128) -> Value {
        self.constants.push(match bits {
            1..=64 => ((number as i64) << (64 - bits) >> (64 - bits)).into(),
            65..128 => signed(number as u128, bits),
            _ => number,
        });
        Value::new(ty, What::Constant(self.constants.len() as u32 - 1))
    }
}

impl Lowering<'_> {
    /// The function, for its signatures, slots and symbols.
    pub fn function(&mut self) -> &mut Function {
        self.function
    }

    #[inline(always)]
    pub(super) fn value(&self, reg: Reg) -> Value {
        match self.work.values.all.get(reg.0 as usize) {
            Some(&value) => value,
            // One that a calling convention has made by itself.
            None => Value::real(
                self.function.regs.get(reg.0 as usize).map_or(Type::NONE, |own| own.ty),
                reg,
            ),
        }
    }

    /// The type of a value, as its author gave it.
    #[inline(always)]
    pub fn type_of(&self, value: Reg) -> Type {
        self.value(value).ty
    }

    #[inline]
    pub(super) fn bits_of(&self, value: Reg) -> u32 {
        self.target.bits(self.type_of(value))
    }

    /// Whether one register holds a value of this type.
    pub fn holds(&self, ty: Type) -> bool {
        self.planner.machine.holds(ty)
    }

    /// Says that `def` stands for `value` from now on.
    #[inline]
    pub fn define(&mut self, def: Reg, value: Reg) {
        let value = self.value(value);
        if let Some(own) = self.work.values.all.get_mut(def.0 as usize) {
            *own = value;
        }
    }

    #[inline(always)]
    fn add(&mut self, data: RegData, value: impl FnOnce(Reg) -> Value) -> Reg {
        if self.work.values.all.len() != self.function.regs.len() {
            self.adopt_registers();
        }
        let reg = self.function.push_reg(data);
        self.work.values.all.push(value(reg));
        reg
    }

    #[cold]
    fn adopt_registers(&mut self) {
        let all = &mut self.work.values.all;
        while let Some(theirs) = self.function.regs.get(all.len()) {
            all.push(Value::real(theirs.ty, Reg(all.len() as u32)));
        }
    }

    #[inline]
    pub(super) fn add_value(&mut self, value: Value) -> Reg {
        self.add(RegData::of_class(Class::ANY, Bank::NONE), |_| value)
    }

    #[inline]
    pub(super) fn virtual_value(&mut self, ty: Type, what: What) -> Reg {
        self.add_value(Value::new(ty, what))
    }

    /// A register, which is also a value, for [`Lowering::raw`] to define.
    #[inline(always)]
    pub fn fresh(&mut self, ty: Type) -> Result<Reg> {
        self.check_room()?;
        let data = if self.is_literal {
            let kind = self.target.kind_of(ty, Bank::NONE);
            RegData { ty, kind, ..RegData::of_class(Class::ANY, Bank::NONE) }
        } else {
            let Some(home) = self.planner.machine.home(ty) else {
                return Err(Cause::NoRegister(ty).into());
            };
            home.data
        };
        Ok(self.add(data, |reg| Value::real(ty, reg)))
    }

    /// An integer or a pointer, or a float with these bits. A vector has it in every lane.
    #[inline]
    pub fn constant(&mut self, ty: Type, number: i128) -> Reg {
        if ty.is_vector() {
            let lane = self.constant(ty.element(), number);
            return self.of_parts(ty, &alloc::vec![lane; ty.lanes() as usize]);
        }
        let value = self.work.values.constant(ty, self.target.lane_bits(ty), number);
        self.add_value(value)
    }

    /// The number in a constant, sign-extended.
    #[inline]
    pub fn constant_of(&self, value: Reg) -> Option<i128> {
        let What::Constant(index) = self.value(value).what else { return None };
        Some(self.work.values.constants[index as usize])
    }

    /// The same, zero-extended, unless that needs more than 128 bits.
    pub(super) fn unsigned_of(&self, value: Reg) -> Option<u128> {
        let (number, bits) = (self.constant_of(value)?, self.bits_of(value));
        (bits <= 128 || number >= 0).then(|| number as u128 & mask(bits.clamp(1, 128)))
    }

    #[inline]
    pub(super) fn add_parts(&mut self, parts: &[Reg]) -> Run {
        let pool = &mut self.work.values.parts;
        let run = Run { start: pool.len() as u32, len: parts.len() as u32 };
        pool.extend_from_slice(parts);
        run
    }

    pub(super) fn of_parts(&mut self, ty: Type, parts: &[Reg]) -> Reg {
        let run = self.add_parts(parts);
        self.virtual_value(ty, What::Parts(run))
    }

    pub(super) fn parts(&self, run: Run) -> &[Reg] {
        run.of(&self.work.values.parts)
    }

    /// A register that holds a value at this point.
    #[inline(always)]
    pub fn register(&mut self, value: Reg) -> Result<Reg> {
        match self.work.values.all.get(value.0 as usize) {
            Some(own) if own.scope == EVERYWHERE || own.scope == self.block.0 => Ok(own.real),
            Some(&own) => self.new_register(value, own),
            None => Ok(value),
        }
    }

    #[inline(never)]
    fn new_register(&mut self, value: Reg, own: Value) -> Result<Reg> {
        let real = self.make_register(value, own)?;
        let own = &mut self.work.values.all[value.0 as usize];
        (own.real, own.scope) = (real, self.block.0);
        Ok(real)
    }

    /// Makes the operand at a place in the function's pool read another register.
    #[inline(always)]
    pub(super) fn replace_use(&mut self, place: usize, old: Reg, new: Reg) {
        if old != new {
            let Function { operands, regs, .. } = &mut *self.function;
            operands[place] = operands[place].with_index_flipped(old.0 ^ new.0);
            regs[old.0 as usize].uses -= 1;
            regs[new.0 as usize].uses += 1;
        }
    }

    /// Each block makes its own, so that no register is kept busy with what is cheap to make.
    fn make_register(&mut self, reg: Reg, Value { ty, what, .. }: Value) -> Result<Reg> {
        match what {
            What::Pending | What::Real => {
                Err(Error::invalid("a register is read before it is defined"))
            }
            What::Undefined => self.raw_value(G_IMPLICIT_DEF, ty, &[]),
            What::Constant(index) => {
                self.constant_register(ty, self.work.values.constants[index as usize])
            }
            What::Address(index) => {
                let (opcode, operand) = self.work.values.addresses[index as usize];
                self.raw_value(opcode, ty, &[operand])
            }
            What::Low(wide, _) => self.low_register(ty, wide),
            What::Cast(from) => {
                let cast = if self.holds(ty) {
                    self.cast_in_registers(from, ty)?
                } else {
                    self.cast(from, ty.plain())?
                };
                self.register(cast)
            }
            What::Parts(_) | What::Pieces(_) if ty.is_vector() && self.holds(ty) => {
                self.vector_register(reg)
            }
            What::Parts(_) | What::Pieces(_) => Err(Cause::NoRegister(ty).into()),
        }
    }

    /// Adds an instruction as it is. Its registers must be real ones.
    #[inline]
    pub fn raw(&mut self, opcode: Opcode, defs: &[Reg], inputs: &[Operand]) -> Inst {
        let inst = self.function.insert_parts(self.position, opcode, defs, inputs);
        self.function.insts[inst.0 as usize].note = self.note;
        inst
    }

    #[inline]
    pub(super) fn raw_value(
        &mut self,
        opcode: Opcode,
        ty: Type,
        inputs: &[Operand],
    ) -> Result<Reg> {
        let def = self.fresh(ty)?;
        self.raw(opcode, &[def], inputs);
        Ok(def)
    }

    /// The same value, with one fixed pattern of bits if it had none.
    pub(super) fn frozen(&mut self, reg: Reg) -> Result<Reg> {
        let Value { ty, what, real, .. } = self.value(reg);
        let what = match what {
            What::Undefined => return Ok(self.constant(ty, 0)),
            What::Real if self.is_legal(super::Form::new(G_FREEZE, &[ty])) => {
                return self.raw_value(G_FREEZE, ty, &[real.into()]);
            }
            // What lies above may be known only by a flag that gives poison if it is wrong.
            What::Low(wide, above) => {
                What::Low(self.frozen(wide)?, if ty == Type::S1 { above } else { Above::default() })
            }
            What::Cast(from) => What::Cast(self.frozen(from)?),
            What::Parts(run) | What::Pieces(run) => {
                let parts = self.parts(run).to_vec().into_iter().map(|part| self.frozen(part));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                let run = self.add_parts(&parts);
                if matches!(what, What::Parts(_)) { What::Parts(run) } else { What::Pieces(run) }
            }
            _ => return Ok(reg),
        };
        Ok(self.virtual_value(ty, what))
    }
}
