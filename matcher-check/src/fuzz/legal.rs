//! Draws numbers, accesses and flags that the generic opcodes' demands allow.

use super::dice::Dice;
use super::sketch::{Arg, Line, Sketch};
use matcher_gen::model::Model;
use matcher_runtime::ir::opcode::Shared;
use matcher_runtime::ir::{
    Access, Demand, Effects, Extent, Flags, MemFlags, MemOperand, Opcode, Ordering, Type, Typing,
};

/// The opcode of a line and its types, if the opcode demands anything of them.
fn typing(model: &Model, sketch: &Sketch, line: &Line) -> Option<(&'static Shared, Typing)> {
    let shared = line.opcode.shared().filter(|shared| !shared.demands.is_empty())?;
    let types = line.args.iter().map(|arg| arg.reg().map_or(Type::NONE, |reg| sketch.form(reg).0));
    Some((
        shared,
        Typing::of(shared, line.defs, types.map(|ty| Extent::of(ty, model.lane_bits(ty)))),
    ))
}

/// The values that the immediate at `index` of a line may have.
pub(super) fn range(model: &Model, sketch: &Sketch, line: &Line, index: usize) -> (i128, i128) {
    let bounds = |(shared, typing): (&Shared, Typing)| {
        Some(shared.bounds(index - line.defs)?.range(&typing))
    };
    let (least, greatest) =
        typing(model, sketch, line).and_then(bounds).unwrap_or((i64::MIN.into(), i64::MAX.into()));
    (least, greatest.max(least))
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
    let typing = typing(model, sketch, line);
    let value = typing.and_then(|(shared, typing)| Some(shared.accessed(&typing)?.bits()));
    let value =
        value.or(types.clone().next().map(|ty| model.bits(ty))).unwrap_or(8).next_multiple_of(8);
    let sizes = [8, 16, 32, 64, 128, value, value].into_iter().filter(|&bits| {
        typing.is_none_or(|(shared, typing)| shared.admits_access(&typing, bits))
            && bytes.is_none_or(|bytes| bytes * 8 == bits)
    });
    let direction = if loads { effects } else { effects | Effects::STORE };
    let orderings =
        Ordering::ALL.into_iter().filter(|&ordering| direction.admits_ordering(ordering));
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

/// Whether an input of instructions with this opcode is a float.
pub(super) fn is_float(opcode: Opcode, input: usize) -> bool {
    opcode.shared().is_some_and(|shared| {
        let ty = shared.shape.input(input).type_index();
        ty.is_some_and(|ty| shared.demands.contains(&Demand::Floats(ty)))
    })
}

/// The flags that mean something on an opcode.
pub(super) fn flags(opcode: Opcode) -> Flags {
    let flags = opcode.shared().map_or(Flags::empty(), |shared| shared.flags);
    // The others let later passes rewrite, and change no value.
    let idle = Flags::ARCP | Flags::CONTRACT | Flags::AFN | Flags::REASSOC;
    if flags.contains(Flags::FAST_MATH) { (flags - idle) | Flags::NOFPEXCEPT } else { flags }
}
