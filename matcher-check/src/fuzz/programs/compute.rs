//! The operations of a random function.

use super::make::{LANES, Maker, WIDTHS, integer, shaped};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Bank, MemFlags, MemOperand, Opcode, Operand, Predicate, Reg, Type};

const BINARY: [Opcode; 22] = [
    G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_UDIV, G_SDIV, G_UREM, G_SREM, G_SMIN, G_SMAX,
    G_UMIN, G_UMAX, G_UADDSAT, G_SADDSAT, G_USUBSAT, G_SSUBSAT, G_UMULH, G_SMULH, G_ROTL, G_ROTR,
];

impl Maker<'_, '_> {
    fn apply(&mut self, opcode: Opcode, ty: Type, count: usize) -> Reg {
        let inputs: Vec<_> = (0..count).map(|_| self.operand(ty)).collect();
        self.op(opcode, ty, &inputs)
    }

    /// Computes a value, mostly of this type.
    pub fn compute(&mut self, ty: Type) -> Reg {
        let (bits, is_float) = (self.target.lane_bits(ty), ty.element().is_float());
        match self.dice.below(16) {
            0 | 1 => self.choice(ty),
            2 => self.conversion(ty),
            3 => self.conversion(ty),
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
                    (G_FSQRT, 1),
                    (G_FREM, 2),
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

    /// Compares two values of a type.
    pub fn comparison(&mut self, ty: Type) -> Reg {
        let (opcode, predicate) = match ty.element().is_float() {
            true => (G_FCMP, self.dice.below(16) as u8),
            false => (G_ICMP, Predicate::EQ.0 + self.dice.below(10) as u8),
        };
        let compared =
            [Operand::predicate(Predicate(predicate)), self.operand(ty), self.operand(ty)];
        self.op(opcode, shaped(ty, Type::S1), &compared)
    }

    fn choice(&mut self, ty: Type) -> Reg {
        let inputs = [self.comparison(ty).into(), self.operand(ty), self.operand(ty)];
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

    fn block_of_memory(&mut self) {
        let size = self.dice.of([9, 40, 200]);
        let size = self.dice.below(size) as i128;
        let ((to, written), (from, read)) = (
            self.place(MemFlags::STORE, 8 * size as u32),
            self.place(MemFlags::LOAD, 8 * size as u32),
        );
        let [written, read] = [written, read].map(|own| MemOperand { bits: 0, ..own });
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
