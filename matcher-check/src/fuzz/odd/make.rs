//! Makes functions of odd types. Each has one argument, an address, and works on the memory there.

use crate::fuzz::dice::Dice;
use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Bank, Block, Function, MemFlags, MemOperand, Opcode, Operand, Predicate, Reg, Signature, Type,
};

const WIDTHS: [u32; 23] =
    [1, 2, 5, 7, 8, 11, 13, 16, 24, 31, 32, 33, 48, 63, 64, 65, 96, 127, 128, 129, 200, 256, 1024];
const LANES: [Type; 6] = [Type::S8, Type::S16, Type::S32, Type::S64, Type::F32, Type::F64];
const BINARY: [Opcode; 22] = [
    G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_UDIV, G_SDIV, G_UREM, G_SREM, G_SMIN, G_SMAX,
    G_UMIN, G_UMAX, G_UADDSAT, G_SADDSAT, G_USUBSAT, G_SSUBSAT, G_UMULH, G_SMULH, G_ROTL, G_ROTR,
];
/// The bytes between one value in memory and the next.
const STRIDE: i128 = 256;

/// Where a value is loaded from, and its type.
pub type Input = (u64, Type);

struct Maker<'a, 'd> {
    target: &'a Target,
    function: &'a mut Function,
    dice: &'a mut Dice<'d>,
    block: Block,
    base: Reg,
    used: i128,
    values: Vec<Reg>,
    inputs: Vec<Input>,
}

/// Makes a function, which may be invalid, and says what it loads.
pub fn make(target: &Target, function: &mut Function, dice: &mut Dice) -> Vec<Input> {
    function.clear();
    function.set_signature(&Signature::new(&[Type::P0], &[]));
    let (block, base) = (function.add_block(), function.add_reg(target, Type::P0, Bank::NONE));
    function.push(block, G_ARGUMENTS, &[Operand::def(base)]);
    let (values, inputs) = Default::default();
    let mut maker = Maker { target, function, dice, block, base, used: 0, values, inputs };
    let mut ty = maker.any_type();
    for _ in 0..maker.dice.of([1, 1, 2, 3, 5]) {
        let value = maker.step(ty);
        ty = maker.function.reg(value).ty();
        maker.values.push(value);
        maker.store(value);
    }
    maker.function.push(maker.block, G_RETURN, &[]);
    maker.inputs
}

fn integer(bits: u32) -> Type {
    Type::scalar(bits).expect("the width is in range")
}

/// `element` in as many lanes as `like` has.
fn shaped(like: Type, element: Type) -> Type {
    Type::vector(like.lanes(), element).filter(|_| like.is_vector()).unwrap_or(element)
}

impl Maker<'_, '_> {
    fn any_type(&mut self) -> Type {
        let lane = self.dice.of(LANES);
        match self.dice.below(8) {
            0 => self.dice.of([Type::F32, Type::F64, Type::F32, Type::F64, Type::F16, Type::F128]),
            1 | 2 => Type::vector(self.dice.of([2, 3, 4, 5, 8, 16]), lane).unwrap_or(lane),
            _ => integer(self.dice.of(WIDTHS)),
        }
    }

    fn op(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Reg {
        let result = self.function.add_reg(self.target, ty, Bank::NONE);
        self.function.push(self.block, opcode, &[&[Operand::def(result)], inputs].concat());
        result
    }

    /// An integer, or a vector of one.
    fn constant(&mut self, ty: Type, value: i128) -> Reg {
        let bits = self.target.lane_bits(ty).min(128);
        let value = self.function.imm(matcher_runtime::expr::signed(value as u128, bits));
        let lane = self.op(G_CONSTANT, ty.element(), &[value]);
        match ty.is_vector() {
            true => self.op(G_BUILD_VECTOR, ty, &vec![lane.into(); ty.lanes() as usize]),
            false => lane,
        }
    }

    /// A place that nothing else uses, with an access to it.
    fn place(&mut self, flags: MemFlags, bits: u32) -> (Reg, MemOperand) {
        let align_log2 = self.dice.of([0, 4, 4]);
        let at = self.used + i128::from(align_log2 == 0);
        self.used += STRIDE;
        let offset = self.constant(integer(self.target.bits(Type::P0)), at);
        let address = self.op(G_PTR_ADD, Type::P0, &[self.base.into(), offset.into()]);
        (address, MemOperand { flags, bits, align_log2, ..MemOperand::default() })
    }

    fn load(&mut self, ty: Type) -> Reg {
        let (bits, start) = (self.target.bits(ty).next_multiple_of(8), self.used as u64);
        let whole = if bits == self.target.bits(ty) { ty } else { integer(bits) };
        let (address, memory) = self.place(MemFlags::LOAD, bits);
        self.inputs.push((start + u64::from(memory.align_log2 == 0), whole));
        let value = self.function.add_reg(self.target, whole, Bank::NONE);
        let load = self.function.push(self.block, G_LOAD, &[Operand::def(value), address.into()]);
        self.function.set_memory(load, &[memory]);
        if whole == ty { value } else { self.op(G_TRUNC, ty, &[value.into()]) }
    }

    fn store(&mut self, mut value: Reg) {
        let ty = self.function.reg(value).ty();
        let lane = self.target.lane_bits(ty);
        let whole = lane.next_multiple_of(8);
        if whole != lane {
            let extend = self.dice.of([G_ZEXT, G_SEXT]);
            value = self.op(extend, shaped(ty, integer(whole)), &[value.into()]);
        }
        let (address, memory) = self.place(MemFlags::STORE, whole * ty.lanes());
        let store = self.function.push(self.block, G_STORE, &[value.into(), address.into()]);
        self.function.set_memory(store, &[memory]);
    }

    fn operand(&mut self, ty: Type) -> Operand {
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

    fn apply(&mut self, opcode: Opcode, ty: Type, count: usize) -> Reg {
        let inputs: Vec<_> = (0..count).map(|_| self.operand(ty)).collect();
        self.op(opcode, ty, &inputs)
    }

    fn step(&mut self, ty: Type) -> Reg {
        let (bits, is_float) = (self.target.lane_bits(ty), ty.element().is_float());
        match self.dice.below(16) {
            0 | 1 => self.choice(ty),
            2 => self.switch(ty),
            3 | 4 => self.conversion(ty),
            5 if ty.is_vector() => {
                let (vector, lane) = (self.operand(ty), self.operand(ty.element()));
                let at = self.dice.below(ty.lanes() as usize) as i128;
                let at = self.constant(Type::S32, at).into();
                match self.dice.one_in(2) {
                    true => self.op(G_INSERT_VECTOR_ELT, ty, &[vector, lane, at]),
                    false => self.op(G_EXTRACT_VECTOR_ELT, ty.element(), &[vector, at]),
                }
            }
            6 if self.dice.one_in(2) => {
                self.block_of_memory();
                self.load(ty)
            }
            _ if is_float => {
                let (opcode, count) = self.dice.of([
                    (G_FADD, 2),
                    (G_FSUB, 2),
                    (G_FMUL, 2),
                    (G_FDIV, 2),
                    (G_FNEG, 1),
                    (G_FABS, 1),
                    (G_FCOPYSIGN, 2),
                    (G_FMINIMUM, 2),
                    (G_FMAXNUM, 2),
                ]);
                self.apply(opcode, ty, count)
            }
            5..=7 => {
                let (value, far) = (self.operand(ty), self.dice.below(bits as usize) as i128);
                let mut amount = self.constant(ty, far);
                if self.dice.one_in(2) {
                    let any = self.operand(ty);
                    amount = self.op(G_AND, ty, &[any, amount.into()]);
                }
                let opcode = self.dice.of([G_SHL, G_LSHR, G_ASHR]);
                self.op(opcode, ty, &[value, amount.into()])
            }
            8 | 9 => {
                let swap = if bits % 16 == 0 { G_BSWAP } else { G_BITREVERSE };
                let opcode = self.dice.of([G_ABS, G_CTLZ, G_CTTZ, G_CTPOP, G_BITREVERSE, swap]);
                self.apply(opcode, ty, 1)
            }
            10 if self.dice.one_in(2) => {
                let opcode = self.dice.of([G_FSHL, G_FSHR]);
                self.apply(opcode, ty, 3)
            }
            10 | 11 => {
                let opcode = self.dice.of([G_UADDO, G_SADDO, G_USUBO, G_SSUBO, G_UMULO, G_SMULO]);
                let [result, flag] = [ty, shaped(ty, Type::S1)]
                    .map(|ty| self.function.add_reg(self.target, ty, Bank::NONE));
                let operands =
                    [Operand::def(result), Operand::def(flag), self.operand(ty), self.operand(ty)];
                self.function.push(self.block, opcode, &operands);
                self.store(flag);
                result
            }
            _ => {
                let opcode = self.dice.of(BINARY);
                self.apply(opcode, ty, 2)
            }
        }
    }

    fn choice(&mut self, ty: Type) -> Reg {
        let (opcode, predicate) = match ty.element().is_float() {
            true => (G_FCMP, self.dice.below(16) as u8),
            false => (G_ICMP, Predicate::EQ.0 + self.dice.below(10) as u8),
        };
        let compared =
            [Operand::predicate(Predicate(predicate)), self.operand(ty), self.operand(ty)];
        let holds = self.op(opcode, shaped(ty, Type::S1), &compared);
        let inputs = [holds.into(), self.operand(ty), self.operand(ty)];
        self.op(G_SELECT, ty, &inputs)
    }

    fn conversion(&mut self, from: Type) -> Reg {
        let scalar = if self.dice.one_in(6) { Type::F64 } else { integer(self.dice.of(WIDTHS)) };
        let lane = if from.is_vector() { self.dice.of(LANES) } else { scalar };
        let (old, new) = (self.target.lane_bits(from), self.target.bits(lane));
        let opcode = match (from.element().is_float(), lane.is_float(), new.cmp(&old)) {
            (true, false, _) => self.dice.of([G_FPTOSI_SAT, G_FPTOUI_SAT]),
            (false, true, _) => self.dice.of([G_SITOFP, G_UITOFP]),
            (.., std::cmp::Ordering::Equal) => COPY,
            (true, _, order) => {
                if order.is_gt() {
                    G_FPEXT
                } else {
                    G_FPTRUNC
                }
            }
            (false, _, order) => {
                if order.is_gt() {
                    self.dice.of([G_ZEXT, G_SEXT])
                } else {
                    G_TRUNC
                }
            }
        };
        let value = self.operand(from);
        self.op(opcode, shaped(from, lane), &[value])
    }

    /// A switch on a few bits of a value, with a phi of what its arms give.
    fn switch(&mut self, ty: Type) -> Reg {
        let on = integer(self.dice.of([8, 13, 32, 64, 96]));
        let (first, step) = (self.dice.of([0, 1, -5, 90, -100]), self.dice.of([1, 1, 2, 3]));
        let [any, mask, shift] =
            [self.operand(on), self.constant(on, 15).into(), self.constant(on, first - 2).into()];
        let low = self.op(G_AND, on, &[any, mask]);
        let value = self.op(G_ADD, on, &[low.into(), shift]);
        let given: Vec<_> = (0..self.dice.of([2, 3, 6])).map(|_| self.operand(ty)).collect();
        let arms: Vec<_> = given.iter().map(|_| self.function.add_block()).collect();
        let mut operands = vec![value.into(), Operand::block(arms[0])];
        for case in 0..arms.len() + self.dice.below(6) {
            let arm = if case + 1 < arms.len() { case + 1 } else { self.dice.below(arms.len()) };
            operands.extend([
                self.function.imm(first + step * case as i128),
                Operand::block(arms[arm]),
            ]);
        }
        self.function.push(self.block, G_SWITCH, &operands);
        self.function.set_successors(self.block, &arms);
        self.block = self.function.add_block();
        let mut pairs = Vec::new();
        for (&arm, value) in arms.iter().zip(given) {
            self.function.push(arm, G_BR, &[Operand::block(self.block)]);
            self.function.set_successors(arm, &[self.block]);
            pairs.extend([value, Operand::block(arm)]);
        }
        self.op(G_PHI, ty, &pairs)
    }

    fn block_of_memory(&mut self) {
        let size = self.dice.of([9, 40, 200]);
        let size = self.dice.below(size) as i128;
        let ((to, written), (from, read)) =
            (self.place(MemFlags::STORE, 0), self.place(MemFlags::LOAD, 0));
        let (size, tail) = (self.constant(Type::S32, size).into(), self.function.imm(0));
        let (opcode, operands, memory) =
            match self.dice.of([G_MEMCPY, G_MEMCPY_INLINE, G_MEMMOVE, G_MEMSET]) {
                G_MEMSET => {
                    (G_MEMSET, vec![to.into(), self.operand(Type::S8), size, tail], vec![written])
                }
                G_MEMCPY_INLINE => {
                    (G_MEMCPY_INLINE, vec![to.into(), from.into(), size], vec![written, read])
                }
                opcode => (opcode, vec![to.into(), from.into(), size, tail], vec![written, read]),
            };
        let inst = self.function.push(self.block, opcode, &operands);
        self.function.set_memory(inst, &memory);
    }
}
