//! Cranelift's instructions for the generic ones that compute, load and store.

use crate::clif::Translation;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use gisel::ir::opcode::*;
use gisel::ir::{Inst, Opcode, Operand, OperandValue};

/// The most bytes that are copied or set without a call.
const MAX_INLINE: i128 = 32;

fn int_condition(name: &str) -> Option<IntCC> {
    name.parse().ok()
}

fn float_condition(name: &str) -> Option<FloatCC> {
    match name {
        "une" => "ne",
        "oeq" | "ogt" | "oge" | "olt" | "ole" => &name[1..],
        _ => name,
    }
    .parse()
    .ok()
}

impl Translation<'_> {
    pub fn operation(&mut self, inst: Inst) -> Option<()> {
        let source = self.source;
        let (opcode, inputs) = (source.opcode(inst), source.inputs(inst));
        if source
            .memory(inst)
            .iter()
            .any(|access| access.ordering != gisel::ir::Ordering::NotAtomic)
        {
            return None;
        }
        match *source.defs(inst) {
            [] => self.effect(opcode, inputs),
            [result] => {
                let value = self.compute(opcode, result, inputs)?;
                self.define(result, value)
            }
            [result, overflow] => {
                let [a, b] = self.values(inputs)?[..] else { return None };
                let build = self.builder.ins();
                let values = match opcode {
                    G_UADDO => build.uadd_overflow(a, b),
                    G_SADDO => build.sadd_overflow(a, b),
                    G_USUBO => build.usub_overflow(a, b),
                    G_SSUBO => build.ssub_overflow(a, b),
                    G_UMULO => build.umul_overflow(a, b),
                    G_SMULO => build.smul_overflow(a, b),
                    _ => return None,
                };
                self.define(result, values.0).and(self.define(overflow, values.1))
            }
            _ => None,
        }
    }

    /// An address as a base and a constant offset.
    fn place(&mut self, address: Operand) -> Option<(cl::Value, i32)> {
        let sum =
            self.source.reg_of(address)?.def().filter(|&def| self.source.opcode(def) == G_PTR_ADD);
        let parts = sum.map(|sum| self.source.inputs(sum));
        let offset = parts
            .and_then(|parts| Some((parts[0], i32::try_from(self.constant_at(parts[1])?).ok()?)));
        let (base, offset) = offset.unwrap_or((address, 0));
        Some((self.value(base)?, offset))
    }

    fn effect(&mut self, opcode: Opcode, inputs: &[Operand]) -> Option<()> {
        let (config, flags) = (self.isa.frontend_config(), MemFlagsData::new().with_notrap());
        match opcode {
            G_STORE => {
                let (value, (base, offset)) = (self.value(inputs[0])?, self.place(inputs[1])?);
                self.builder.ins().store(flags, value, base, offset);
            }
            G_MEMCPY | G_MEMMOVE | G_MEMSET => {
                let [to, from, size] = self.values(&inputs[..3])?[..] else { return None };
                let small =
                    self.constant_at(inputs[2]).filter(|size| (1..=MAX_INLINE).contains(size));
                match (opcode, small.map(|size| size as u64), self.constant_at(inputs[1])) {
                    (G_MEMSET, Some(size), Some(byte)) => {
                        self.builder.emit_small_memset(config, to, byte as u8, size, 1, flags)
                    }
                    (G_MEMSET, ..) => self.builder.call_memset(config, to, from, size),
                    (_, Some(size), _) => self.builder.emit_small_memory_copy(
                        config,
                        to,
                        from,
                        size,
                        1,
                        1,
                        opcode == G_MEMCPY,
                        flags,
                    ),
                    (G_MEMCPY, ..) => self.builder.call_memcpy(config, to, from, size),
                    _ => self.builder.call_memmove(config, to, from, size),
                }
            }
            G_PREFETCH => {}
            _ => return None,
        }
        Some(())
    }

    fn compute(
        &mut self,
        opcode: Opcode,
        result: Operand,
        inputs: &[Operand],
    ) -> Option<cl::Value> {
        let ty = self.type_at(result)?;
        let has_bits = inputs.iter().chain([&result]).any(|&operand| self.is_bit(operand));
        match (opcode, self.source.value(*inputs.first()?)) {
            (G_FCONSTANT, OperandValue::Constant(float)) => Some(match ty {
                types::F32 => self.builder.ins().f32const(Ieee32::with_bits(float.bits as u32)),
                _ => self.builder.ins().f64const(Ieee64::with_bits(float.bits as u64)),
            }),
            (_, OperandValue::Predicate(predicate)) if !self.is_bit(inputs[1]) => {
                let [a, b] = self.values(&inputs[1..])?[..] else { return None };
                Some(match opcode {
                    G_ICMP => self.builder.ins().icmp(int_condition(predicate.name())?, a, b),
                    _ => self.builder.ins().fcmp(float_condition(predicate.name())?, a, b),
                })
            }
            (G_LOAD, _) => {
                let (base, offset) = self.place(inputs[0])?;
                Some(self.builder.ins().load(ty, MemFlagsData::new().with_notrap(), base, offset))
            }
            (G_ZEXT | G_ANYEXT | G_TRUNC | G_PTRTOINT | G_INTTOPTR | G_FREEZE | COPY, _) => {
                let value = self.value(inputs[0])?;
                let value = self.resize(value, ty);
                Some(if opcode == G_TRUNC && has_bits {
                    self.builder.ins().band_imm_u(value, 1)
                } else {
                    value
                })
            }
            (G_SEXT, _) if has_bits => {
                let value = self.value(inputs[0])?;
                let value = self.resize(value, ty);
                Some(self.builder.ins().ineg(value))
            }
            _ if has_bits && ![G_AND, G_OR, G_XOR, G_SELECT].contains(&opcode) => None,
            _ => match self.values(inputs)?[..] {
                [a] => self.unary(opcode, ty, a),
                [a, b] => self.binary(opcode, ty, a, b),
                [a, b, c] => self.ternary(opcode, ty, a, b, c),
                _ => None,
            },
        }
    }

    fn resize(&mut self, value: cl::Value, to: cl::Type) -> cl::Value {
        match self.builder.func.dfg.value_type(value).bits() {
            bits if bits < to.bits() => self.builder.ins().uextend(to, value),
            bits if bits > to.bits() => self.builder.ins().ireduce(to, value),
            _ => value,
        }
    }

    fn unary(&mut self, opcode: Opcode, ty: cl::Type, a: cl::Value) -> Option<cl::Value> {
        let build = self.builder.ins();
        Some(match opcode {
            G_SEXT => build.sextend(ty, a),
            G_BITCAST => build.bitcast(ty, MemFlagsData::new(), a),
            G_ABS => build.iabs(a),
            G_BSWAP => build.bswap(a),
            G_BITREVERSE => build.bitrev(a),
            G_CTLZ | G_CTLZ_ZERO_UNDEF => build.clz(a),
            G_CTTZ | G_CTTZ_ZERO_UNDEF => build.ctz(a),
            G_CTPOP => build.popcnt(a),
            G_FNEG => build.fneg(a),
            G_FABS => build.fabs(a),
            G_FSQRT => build.sqrt(a),
            G_FFLOOR => build.floor(a),
            G_FCEIL => build.ceil(a),
            G_INTRINSIC_TRUNC => build.trunc(a),
            G_FPEXT => build.fpromote(ty, a),
            G_FPTRUNC => build.fdemote(ty, a),
            G_SITOFP => build.fcvt_from_sint(ty, a),
            G_UITOFP => build.fcvt_from_uint(ty, a),
            G_FPTOSI if ty.bits() >= 32 => build.fcvt_to_sint_sat(ty, a),
            G_FPTOUI if ty.bits() >= 32 => build.fcvt_to_uint_sat(ty, a),
            _ => return None,
        })
    }

    fn binary(
        &mut self,
        opcode: Opcode,
        ty: cl::Type,
        a: cl::Value,
        b: cl::Value,
    ) -> Option<cl::Value> {
        let build = self.builder.ins();
        Some(match opcode {
            G_ADD | G_PTR_ADD => build.iadd(a, b),
            G_SUB => build.isub(a, b),
            G_MUL => build.imul(a, b),
            G_SDIV => build.sdiv(a, b),
            G_UDIV => build.udiv(a, b),
            G_SREM => build.srem(a, b),
            G_UREM => build.urem(a, b),
            G_AND | G_PTRMASK => build.band(a, b),
            G_OR => build.bor(a, b),
            G_XOR => build.bxor(a, b),
            G_SHL => build.ishl(a, b),
            G_LSHR => build.ushr(a, b),
            G_ASHR => build.sshr(a, b),
            G_ROTL => build.rotl(a, b),
            G_ROTR => build.rotr(a, b),
            G_SMIN => build.smin(a, b),
            G_SMAX => build.smax(a, b),
            G_UMIN => build.umin(a, b),
            G_UMAX => build.umax(a, b),
            G_FADD => build.fadd(a, b),
            G_FSUB => build.fsub(a, b),
            G_FMUL => build.fmul(a, b),
            G_FDIV => build.fdiv(a, b),
            G_FCOPYSIGN => build.fcopysign(a, b),
            G_USUBSAT => {
                let larger = build.umax(a, b);
                self.builder.ins().isub(larger, b)
            }
            G_SCMP | G_UCMP => {
                let greater = if opcode == G_SCMP {
                    IntCC::SignedGreaterThan
                } else {
                    IntCC::UnsignedGreaterThan
                };
                let [above, below] = [(a, b), (b, a)].map(|(a, b)| {
                    let holds = self.builder.ins().icmp(greater, a, b);
                    self.resize(holds, ty)
                });
                self.builder.ins().isub(above, below)
            }
            _ => return None,
        })
    }

    fn ternary(
        &mut self,
        opcode: Opcode,
        ty: cl::Type,
        a: cl::Value,
        b: cl::Value,
        c: cl::Value,
    ) -> Option<cl::Value> {
        let build = self.builder.ins();
        Some(match opcode {
            G_SELECT => build.select(a, b, c),
            G_FMA => build.fma(a, b, c),
            G_FSHL if ty.is_int() => {
                let (high, rest) = (build.ishl(a, c), self.builder.ins().bnot(c));
                let low = self.builder.ins().ushr_imm_u(b, 1);
                let low = self.builder.ins().ushr(low, rest);
                self.builder.ins().bor(high, low)
            }
            _ => return None,
        })
    }
}
