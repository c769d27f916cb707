//! Loads, stores and atomic operations.

use super::Translation;
use crate::error::{Result, invalid, unsupported};
use llvm_reader::{self as llvm, Access, Detail, Inst, Operand, Update};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, MemFlags, MemOperand, Opcode, Ordering, Predicate, Reg, Type};

fn access_of(inst: &Inst) -> Access {
    if let Detail::Access(access) = inst.detail { access } else { Access::default() }
}

fn ordering(written: Option<llvm::Ordering>) -> Ordering {
    match written {
        None => Ordering::NotAtomic,
        Some(llvm::Ordering::Unordered) => Ordering::Unordered,
        Some(llvm::Ordering::Monotonic) => Ordering::Monotonic,
        Some(llvm::Ordering::Acquire) => Ordering::Acquire,
        Some(llvm::Ordering::Release) => Ordering::Release,
        Some(llvm::Ordering::AcqRel) => Ordering::AcqRel,
        Some(llvm::Ordering::SeqCst) => Ordering::SeqCst,
    }
}

fn updating(update: Update) -> Opcode {
    match update {
        Update::Xchg => G_ATOMICRMW_XCHG,
        Update::Add => G_ATOMICRMW_ADD,
        Update::Sub => G_ATOMICRMW_SUB,
        Update::And => G_ATOMICRMW_AND,
        Update::Nand => G_ATOMICRMW_NAND,
        Update::Or => G_ATOMICRMW_OR,
        Update::Xor => G_ATOMICRMW_XOR,
        Update::Max => G_ATOMICRMW_MAX,
        Update::Min => G_ATOMICRMW_MIN,
        Update::UMax => G_ATOMICRMW_UMAX,
        Update::UMin => G_ATOMICRMW_UMIN,
        Update::FAdd => G_ATOMICRMW_FADD,
        Update::FSub => G_ATOMICRMW_FSUB,
        Update::FMax => G_ATOMICRMW_FMAX,
        Update::FMin => G_ATOMICRMW_FMIN,
        Update::FMaximum => G_ATOMICRMW_FMAXIMUM,
        Update::FMinimum => G_ATOMICRMW_FMINIMUM,
        Update::UIncWrap => G_ATOMICRMW_UINC_WRAP,
        Update::UDecWrap => G_ATOMICRMW_UDEC_WRAP,
        Update::USubCond => G_ATOMICRMW_USUB_COND,
        Update::USubSat => G_ATOMICRMW_USUB_SAT,
    }
}

impl Translation<'_> {
    /// Describes an access to a value of the type `whole`, or to the leaf at `offset` in it.
    #[inline]
    fn memory(
        &mut self,
        inst: &Inst,
        whole: llvm::Type,
        ty: Type,
        offset: u64,
    ) -> Result<MemOperand> {
        let (access, bits) = (access_of(inst), self.unit.target.bits(ty));
        let align_log2 = match (access.align_log2, access.ordering) {
            (Some(written), _) => written,
            (None, Some(_)) => bits.div_ceil(8).ilog2() as u8,
            (None, None) => self.scratch.shapes.layout(self.body.types, whole)?.align.ilog2() as u8,
        };
        let is_whole =
            || bits >= 8 && bits.is_power_of_two() && !self.body.types.is_aggregate(whole);
        if access.ordering.is_some() && !is_whole() {
            return invalid("an atomic access needs one value whose bytes are a power of two");
        }
        if access.ordering.is_some() && 8u64 << align_log2 < bits.into() {
            return unsupported("an atomic access that is not aligned to its size");
        }
        let is_volatile = inst.flags.contains(llvm::Flags::VOLATILE);
        Ok(MemOperand {
            flags: if is_volatile { MemFlags::VOLATILE } else { MemFlags::empty() },
            bits,
            align_log2: align_log2.min(offset.trailing_zeros() as u8),
            ordering: ordering(access.ordering).join(ordering(access.failure)),
            ..MemOperand::default()
        })
    }

    /// The type, the address and the description of an access to one leaf of an aggregate.
    fn leaf(
        &mut self,
        inst: &Inst,
        whole: llvm::Type,
        leaf: usize,
        at: Reg,
    ) -> Result<(Type, Reg, MemOperand)> {
        let leaf = self.scratch.shapes.leaves[leaf];
        let memory = self.memory(inst, whole, leaf.ty, leaf.offset)?;
        Ok((leaf.ty, self.displaced(at, leaf.offset as i64, true)?, memory))
    }

    #[inline]
    pub(super) fn load(&mut self, inst: &Inst, address: &Operand) -> Result {
        let address = self.value(address)?;
        if !self.body.types.is_aggregate(inst.ty) {
            let ty = self.ty(inst.ty)?;
            let memory = self.memory(inst, inst.ty, ty, 0)?;
            let value = match ty {
                // The rest of its byte is zeros, and a branch or a choice can test that whole.
                Type::S1 => {
                    let byte = self.build.load_with(
                        Type::S8,
                        address,
                        MemOperand { bits: 8, ..memory },
                    )?;
                    let zero = self.integer(Type::S8, 0)?;
                    self.build.compare(Predicate::NE, ty, byte, zero)?
                }
                _ => self.build.load_with(ty, address, memory)?,
            };
            self.define(inst, value);
            return Ok(());
        }
        self.with_list(|this, list| {
            for leaf in this.flatten(inst.ty)? {
                let (ty, address, memory) = this.leaf(inst, inst.ty, leaf, address)?;
                list.push(this.build.load_with(ty, address, memory)?);
            }
            this.define_all(inst, list);
            Ok(())
        })
    }

    #[inline]
    pub(super) fn store(&mut self, inst: &Inst, value: &Operand, address: &Operand) -> Result {
        let address = self.value(address)?;
        if !self.body.types.is_aggregate(value.ty) {
            let (ty, reg) = (self.ty(value.ty)?, self.value(value)?);
            let memory = self.memory(inst, value.ty, ty, 0)?;
            return Ok(self.build.store_with(reg, address, memory).map(drop)?);
        }
        self.with_list(|this, list| {
            this.gather(value, list)?;
            for (leaf, &part) in this.flatten(value.ty)?.zip(&*list) {
                let (_, address, memory) = this.leaf(inst, value.ty, leaf, address)?;
                this.build.store_with(part, address, memory)?;
            }
            Ok(())
        })
    }

    /// Translates `fence`, `cmpxchg` and `atomicrmw`. Only a fence gains by a narrower scope.
    pub(super) fn atomic(&mut self, inst: &Inst, operands: &[Operand]) -> Result {
        let access = access_of(inst);
        let [address, value, rest @ ..] = operands else {
            let is_local = &self.body.module.text[access.scope.range()] == "singlethread";
            return self.fence(ordering(access.ordering), is_local);
        };
        let ty = self.ty(value.ty)?;
        let memory = self.memory(inst, value.ty, ty, 0)?;
        let (address, value) = (self.value(address)?.into(), self.value(value)?.into());
        let old = self.build.reg(ty)?;
        if let Some(update) = access.update {
            self.build.access(updating(update), &[old], &[address, value], memory)?;
            self.define(inst, old);
        } else {
            let inputs = [address, value, self.value(&rest[0])?.into()];
            let results = [old, self.build.reg(Type::S1)?];
            self.build.access(G_ATOMIC_CMPXCHG_WITH_SUCCESS, &results, &inputs, memory)?;
            self.define_all(inst, &results);
        }
        Ok(())
    }

    /// `is_local` says that it orders only this thread and its signal handlers.
    pub(super) fn fence(&mut self, ordering: Ordering, is_local: bool) -> Result {
        // LLVM's numbers leave a gap before `acquire`.
        let inputs = [ordering as i32 + 1, i32::from(!is_local)].map(ir::Operand::int);
        Ok(self.build.inst(G_FENCE, &[], &inputs).map(drop)?)
    }
}
