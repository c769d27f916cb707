//! Builds a random function. It has one argument, an address, and works on the memory there.

use crate::fuzz::dice::Dice;
use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Bank, Block, Function, MemFlags, MemOperand, Opcode, Operand, Reg, Signature, Type,
};

pub const WIDTHS: [u32; 23] =
    [1, 2, 5, 7, 8, 11, 13, 16, 24, 31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 129, 200, 256, 1024];
pub const LANES: [Type; 6] = [Type::S8, Type::S16, Type::S32, Type::S64, Type::F32, Type::F64];
/// Places in memory start at multiples of this, or one byte on, and have as much room between them.
const SPACING: u64 = 16;
/// The room that a pointer from memory leads to, and its alignment.
const POINTEE_BYTES: u64 = 1024;
const POINTEE_ALIGN: u64 = 256;

/// A value that the function loads.
#[derive(Clone, Copy)]
pub struct Input {
    pub at: u64,
    /// The register that gets it. In memory each of its lanes takes whole bytes.
    pub reg: Reg,
    /// Where it leads, if it is a pointer.
    pub pointee: Option<u64>,
}

/// A function, which may be invalid.
pub struct Program {
    pub function: Function,
    pub inputs: Vec<Input>,
    /// The bytes of memory that it may use.
    pub size: u64,
}

pub struct Maker<'a, 'd> {
    pub target: &'a Target,
    pub function: Function,
    pub dice: &'a mut Dice<'d>,
    pub block: Block,
    /// The values that can be used here.
    pub values: Vec<Reg>,
    base: Reg,
    used: u64,
    inputs: Vec<Input>,
}

pub fn integer(bits: u32) -> Type {
    Type::scalar(bits).expect("the width is in range")
}

/// `element` in as many lanes as `like` has.
pub fn shaped(like: Type, element: Type) -> Type {
    Type::vector(like.lanes(), element).filter(|_| like.is_vector()).unwrap_or(element)
}

impl<'a, 'd> Maker<'a, 'd> {
    pub fn new(target: &'a Target, dice: &'a mut Dice<'d>) -> Self {
        let mut function = Function::new();
        function.set_signature(&Signature::new(&[Type::P0], &[]));
        let (block, base) = (function.add_block(), function.add_reg(target, Type::P0, Bank::NONE));
        function.push(block, G_ARGUMENTS, &[Operand::def(base)]);
        Self {
            target,
            function,
            dice,
            block,
            values: Vec::new(),
            base,
            used: 0,
            inputs: Vec::new(),
        }
    }

    /// Loads more values than a machine has registers. They are live until the end.
    pub fn crowd(&mut self) {
        use Type as T;
        let vector = T::vector(4, T::S32).unwrap_or(T::S32);
        for _ in 0..self.dice.of([8, 14, 24, 48]) {
            let ty = self.dice.of([
                T::S8,
                T::S32,
                T::S32,
                T::S64,
                T::S64,
                T::F32,
                T::F64,
                T::F64,
                vector,
            ]);
            let value = self.load(ty);
            self.values.push(value);
        }
    }

    /// Adds a few computations, each on the type that the last one gave.
    pub fn chain(&mut self) {
        let mut ty = self.any_type();
        for _ in 0..self.dice.of([1, 1, 2, 3, 5]) {
            let value = self.step(ty, 0);
            ty = self.function.reg(value).ty();
            self.values.push(value);
        }
    }

    /// Stores all the values, and returns.
    pub fn finish(mut self) -> Program {
        std::mem::take(&mut self.values).into_iter().for_each(|value| self.store(value));
        self.function.push(self.block, G_RETURN, &[]);
        Program { function: self.function, inputs: self.inputs, size: self.used + SPACING }
    }

    fn any_type(&mut self) -> Type {
        let lane = self.dice.of(LANES);
        match self.dice.below(8) {
            0 => self.dice.of([Type::F32, Type::F64, Type::F32, Type::F64, Type::F16, Type::F128]),
            1 | 2 => Type::vector(self.dice.of([2, 3, 4, 5, 8, 16]), lane).unwrap_or(lane),
            _ => integer(self.dice.of(WIDTHS)),
        }
    }

    pub fn op(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Reg {
        let result = self.function.add_reg(self.target, ty, Bank::NONE);
        self.function.push(self.block, opcode, &[&[Operand::def(result)], inputs].concat());
        result
    }

    /// An integer, or a vector of one.
    pub fn constant(&mut self, ty: Type, value: i128) -> Reg {
        let bits = self.target.lane_bits(ty).min(128);
        let value = self.function.imm(matcher_runtime::expr::signed(value as u128, bits));
        let lane = self.op(G_CONSTANT, ty.element(), &[value]);
        match ty.is_vector() {
            true => self.op(G_BUILD_VECTOR, ty, &vec![lane.into(); ty.lanes() as usize]),
            false => lane,
        }
    }

    /// A place that nothing else uses, with an access to it.
    pub fn place(&mut self, flags: MemFlags, bits: u32) -> (Reg, MemOperand) {
        let align_log2 = self.dice.of([0, 4, 4]);
        let at = self.used + u64::from(align_log2 == 0);
        self.used += u64::from(bits / 8).next_multiple_of(SPACING) + SPACING;
        let offset = self.constant(integer(self.target.bits(Type::P0)), at.into());
        let address = self.op(G_PTR_ADD, Type::P0, &[self.base.into(), offset.into()]);
        (address, MemOperand { flags, bits, align_log2, ..MemOperand::default() })
    }

    /// The same type, with lanes of whole bytes.
    fn in_bytes(&self, ty: Type) -> Type {
        let bits = self.target.lane_bits(ty);
        if bits.is_multiple_of(8) { ty } else { shaped(ty, integer(bits.next_multiple_of(8))) }
    }

    pub fn load(&mut self, ty: Type) -> Reg {
        let (whole, start) = (self.in_bytes(ty), self.used);
        let (address, memory) = self.place(MemFlags::LOAD, self.target.bits(whole));
        let mut reg = self.function.add_reg(self.target, whole, Bank::NONE);
        let load = self.function.push(self.block, G_LOAD, &[Operand::def(reg), address.into()]);
        self.function.set_memory(load, &[memory]);
        if whole != ty {
            reg = self.op(G_TRUNC, ty, &[reg.into()]);
        }
        let pointee = (ty == Type::P0).then(|| self.used.next_multiple_of(POINTEE_ALIGN));
        self.used = pointee.map_or(self.used, |start| start + POINTEE_BYTES);
        self.inputs.push(Input { at: start + u64::from(memory.align_log2 == 0), reg, pointee });
        reg
    }

    pub fn store(&mut self, mut value: Reg) {
        let ty = self.function.reg(value).ty();
        let whole = self.in_bytes(ty);
        if whole != ty {
            let extend = self.dice.of([G_ZEXT, G_SEXT]);
            value = self.op(extend, whole, &[value.into()]);
        }
        let (address, memory) = self.place(MemFlags::STORE, self.target.bits(whole));
        let store = self.function.push(self.block, G_STORE, &[value.into(), address.into()]);
        self.function.set_memory(store, &[memory]);
    }

    pub fn operand(&mut self, ty: Type) -> Operand {
        let earlier = self.values.iter().copied().filter(|&reg| self.function.reg(reg).ty() == ty);
        let value = match (self.dice.choose(earlier), self.dice.below(6)) {
            (Some(earlier), 0..=2) => earlier,
            (_, 3) if !ty.element().is_float() => {
                let value = self.dice.number(self.target.lane_bits(ty), &[]);
                self.constant(ty, value)
            }
            _ => self.load(ty),
        };
        value.into()
    }
}
