//! What the generic opcodes allow of their numbers, accesses and flags.

use super::dice::Dice;
use super::sketch::{Arg, Line, Sketch};
use matcher_gen::model::Model;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Access, Effects, Flags, MemFlags, MemOperand, Opcode, Ordering, Type};

/// The values that the immediate at `index` of a line may have.
pub(super) fn range(model: &Model, sketch: &Sketch, line: &Line, index: usize) -> (i128, i128) {
    let ty = |at: usize| line.args.get(at).and_then(|arg| arg.reg()).map(|reg| sketch.form(reg).0);
    let lane = ty(0).map_or(64, |ty| model.lane_bits(ty)).clamp(1, 128);
    let bits = |at| i128::from(ty(at).map_or(0, |ty| model.bits(ty)));
    match (line.opcode, index) {
        (G_CONSTANT, _) => (i128::MIN >> (128 - lane), i128::MAX >> (128 - lane)),
        (G_SEXT_INREG | G_ASSERT_SEXT | G_ASSERT_ZEXT, _) => (1, i128::from(lane.max(2)) - 1),
        (G_ASSERT_ALIGN, _) => (1, 1),
        (G_EXTRACT, _) => (0, (bits(1) - bits(0)).max(0)),
        (G_INSERT, _) => (0, (bits(0) - bits(2)).max(0)),
        (G_FENCE, 0) => (Ordering::Acquire as i128 + 1, Ordering::SeqCst as i128 + 1),
        (G_FENCE, _) | (G_PREFETCH, 1 | 3) => (0, 1),
        (G_PREFETCH, _) => (0, 3),
        (G_IS_FPCLASS, _) => (0, 0x3ff),
        (G_UBSANTRAP, _) => (0, 0xff),
        _ => (i64::MIN.into(), i64::MAX.into()),
    }
}

/// Whether a sketch keeps what LLVM asks and the verifier does not: an amount has as many lanes as
/// what it shifts, an index is no vector, and a mask is as wide as its pointer.
pub(super) fn is_legal(model: &Model, sketch: &Sketch) -> bool {
    sketch.lines.iter().all(|line| {
        let mut types = line.args.iter().filter_map(|arg| Some(sketch.form(arg.reg()?).0));
        let Some(first) = types.next() else { return true };
        match line.opcode {
            G_INDEXED_LOAD | G_INDEXED_SEXTLOAD | G_INDEXED_ZEXTLOAD | G_INDEXED_STORE
            | G_INSERT_VECTOR_ELT | G_EXTRACT_VECTOR_ELT | G_BRJT | G_BRCOND | G_DYN_STACKALLOC => {
                !types.next_back().unwrap_or(first).is_vector()
            }
            G_PTR_ADD => types.all(|ty| ty.lanes() == first.lanes()),
            G_PTRMASK => types.all(|ty| model.bits(ty) == model.bits(first)),
            opcode if (G_SHL..=G_CTPOP).contains(&opcode) || is_float(opcode) => {
                types.all(|ty| ty.lanes() == first.lanes())
            }
            _ => true,
        }
    })
}

/// What a line does: for an intrinsic, what its declaration says.
pub(super) fn effects(model: &Model, line: &Line) -> Effects {
    match line.args.get(line.defs) {
        Some(&Arg::Intrinsic(id)) => model.intrinsics[usize::from(id)].effects,
        _ => model.effects(line.opcode),
    }
}

/// An access for a line that has one: in the mask `allowed`, and of `bytes` if that is given.
pub(super) fn access(
    model: &Model,
    sketch: &Sketch,
    line: &Line,
    (allowed, bytes): (u64, Option<u32>),
    dice: &mut Dice,
) -> Option<MemOperand> {
    let effects = effects(model, line);
    let loads = effects.contains(Effects::LOAD);
    let stores = effects.contains(Effects::STORE) || !loads;
    let types = line.args.iter().filter_map(|arg| Some(sketch.form(arg.reg()?).0));
    let value = types.clone().nth(usize::from(line.opcode == G_INDEXED_STORE));
    let value = value.map_or(8, |ty| model.bits(ty)).next_multiple_of(8);
    let most = match line.opcode {
        G_SEXTLOAD | G_ZEXTLOAD | G_INDEXED_SEXTLOAD | G_INDEXED_ZEXTLOAD => value - 1,
        opcode if (G_LOAD..=G_ATOMICRMW_USUB_SAT).contains(&opcode) => value,
        _ => u32::MAX,
    };
    let sizes = [8, 16, 32, 64, 128, value, value].into_iter();
    let sizes = sizes.filter(|&bits| bits <= most && bytes.is_none_or(|bytes| bytes * 8 == bits));
    let orderings = Ordering::ALL.into_iter().filter(|ordering| match ordering {
        Ordering::NotAtomic | Ordering::Unordered => {
            !(G_ATOMIC_CMPXCHG_WITH_SUCCESS..=G_ATOMICRMW_USUB_SAT).contains(&line.opcode)
        }
        Ordering::Acquire => loads,
        Ordering::Release => stores,
        Ordering::AcqRel => loads && stores,
        Ordering::Monotonic | Ordering::SeqCst => true,
    });
    let pairs = sizes.flat_map(|bits| orderings.clone().map(move |ordering| (bits, ordering)));
    let pairs = pairs.filter(|&(bits, ordering)| allowed >> Access::new(bits, ordering).0 & 1 != 0);
    let (bits, ordering) = dice.choose(pairs)?;
    let mut flags = MemFlags::empty();
    flags.set(MemFlags::LOAD, loads);
    flags.set(MemFlags::STORE, stores);
    flags.set(MemFlags::VOLATILE, dice.one_in(12));
    flags.set(MemFlags::NON_TEMPORAL, dice.one_in(12));
    let align_log2 = if dice.one_in(5) { dice.below(6) as u32 } else { (bits / 8).ilog2() } as u8;
    let space = types.rev().find_map(Type::address_space).unwrap_or(0);
    Some(MemOperand { flags, bits, align_log2, space, ordering, ..MemOperand::default() })
}

/// Whether instructions with this opcode work on floats.
pub(super) fn is_float(opcode: Opcode) -> bool {
    (G_FADD..=G_STRICT_FLDEXP).contains(&opcode)
        || (G_FPTOSI_SAT..=G_INTRINSIC_LLRINT).contains(&opcode)
        || matches!(opcode, G_FCMP | G_FPEXT | G_FPTRUNC | G_FPTOSI | G_FPTOUI)
}

/// The flags that mean something on an opcode.
pub(super) fn flags(opcode: Opcode) -> Flags {
    match opcode {
        G_ADD | G_SUB | G_MUL | G_SHL | G_TRUNC => Flags::NSW | Flags::NUW,
        G_PTR_ADD => Flags::NUW | Flags::NUSW | Flags::INBOUNDS,
        G_UDIV | G_SDIV | G_LSHR | G_ASHR => Flags::EXACT,
        G_OR => Flags::DISJOINT,
        G_ZEXT | G_UITOFP => Flags::NNEG,
        G_ICMP => Flags::SAMESIGN,
        _ if is_float(opcode) => Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::NOFPEXCEPT,
        _ => Flags::empty(),
    }
}
