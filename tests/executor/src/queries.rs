//! What a target says of itself, and of a selected function.

use crate::small::{self, TARGET, bank, class, feature, intrinsic, opcode::*, reg};
use crate::{hooks::Hooks, support::*};
use matcher_runtime::Context;
use matcher_runtime::build::{BuildError, Typed};
use matcher_runtime::ir::{MemOperand, Operand, OperandValue, Ordering, Predicate, Reg, Type};
use matcher_runtime::query::{self, Form, Query, describe};

#[test]
fn it_says_which_forms_are_selected() {
    let (mut query, mut context) = (Query::new(), Context::new(&TARGET));
    let [s32, s64, s1, p0] = [Type::S32, Type::S64, Type::S1, Type::P0].map(Typed::from);
    let float = (Type::S32, bank::FPRB).into();
    let mut accepts = |form| query.accepts(&mut context, form);
    let types = [[s32], [s64], [s1], [float]];
    assert_eq!(
        types.each_ref().map(|types| accepts(Form::new(G_ADD, types))),
        [true, false, false, false].map(Ok)
    );
    assert_eq!(accepts(Form::new(G_FADD, &types[3])), Ok(true));
    assert_eq!(accepts(Form::new(G_SDIV, &types[0])), Ok(false));
    assert_eq!(accepts(Form::new(G_MUL, &types[0])), Ok(false));
    assert_eq!(accepts(Form::new(G_PHI, &types[1])), Ok(true));
    assert_eq!(accepts(Form::new(G_ZEXT, &types[0])), Err(BuildError::TooFewTypes));

    let (twice, access) = ([s32, s32], [s32, p0]);
    let below = [Operand::predicate(Predicate::ULT)];
    assert_eq!(accepts(Form::new(G_ICMP, &twice)), Ok(false));
    assert_eq!(accepts(Form { others: &below, ..Form::new(G_ICMP, &twice) }), Ok(true));
    assert!(matches!(accepts(Form::new(G_ZEXT, &twice)), Err(BuildError::Malformed(G_ZEXT, _))));

    let memory =
        Some(MemOperand { bits: 32, ordering: Ordering::Acquire, ..MemOperand::default() });
    assert_eq!(accepts(Form::new(G_LOAD, &access)), Ok(true));
    assert_eq!(accepts(Form { memory, ..Form::new(G_LOAD, &access) }), Ok(false));

    let ids = [intrinsic::MIX, intrinsic::STIR].map(|id| [Operand::intrinsic(id)]);
    let calls =
        ids.each_ref().map(|others| accepts(Form { others, ..Form::new(G_INTRINSIC, &types[0]) }));
    assert_eq!(calls, [Ok(true), Ok(false)]);

    let mut faster = Context::new(&TARGET).with_features(feature::FASTER);
    assert_eq!(query.accepts(&mut faster, Form::new(G_MUL, &[s32])), Ok(true));
}

#[test]
fn it_says_whether_an_instruction_is_selected_as_it_stands() {
    let lines =
        "%10 = G_CONSTANT i32 7\n%11 = G_MUL %0, %10\n%12 = G_MUL %0, %11\nRET implicit %12";
    let mut function = function(&TARGET, lines);
    let before = listing(&TARGET, &function, 13);
    let mut hooks = small::Adapter(Hooks);
    let mut context = Context::new(&TARGET).with_hooks(&mut hooks);
    let insts = [0, 11, 12].map(|reg| def_of(&function, reg));
    assert_eq!(
        insts.map(|inst| Query::new().selects(&mut context, &mut function, inst)),
        [true, true, false]
    );
    assert_eq!(listing(&TARGET, &function, 13), before);
}

#[test]
fn operands_are_described_for_a_register_allocator() {
    let mut function = function(&TARGET, "%10 = G_SUB %0, %1\nRET implicit %10");
    try_select(&TARGET, &mut function).unwrap();
    let operands: Vec<_> = describe(&TARGET, &function, def_of(&function, 10)).collect();
    let [result, first, second, carry] = operands[..] else { panic!("{operands:?}") };
    assert_eq!(
        (result.value, result.name, result.class),
        (OperandValue::Reg(Reg(10)), Some("d"), Some(class::GPR))
    );
    assert!(result.is_def && result.is_early && !result.is_dead && !first.is_def);
    assert_eq!((first.tied_to, second.tied_to), (Some(0), None));
    assert_eq!(carry.value, OperandValue::Phys(reg::CARRY));
    assert!(carry.is_def && carry.is_implicit && carry.is_dead);
}

#[test]
fn the_reference_lists_forms_features_and_pseudos() {
    let page = query::reference(&mut Context::new(&TARGET));
    for line in [
        "| `G_ADD` | `s32:gprb` |  |",
        "| `G_MUL` | `s32:gprb` | with `Fast` |",
        "| `G_ICMP` | `s32:gprb s32:gprb` | ult |",
        "| `G_STORE` | `s32:gprb p0:gprb` | 32 bits |",
        "| `llvm.small.mix` | `s32:gprb` |  |",
        "In no such form, but only with particular operands, in larger patterns or not at all: \
         `G_SDIV`, `llvm.small.stir`.",
        "- The target's own: `CHOOSE`.",
    ] {
        assert!(page.lines().any(|own| own == line), "no `{line}` in\n{page}");
    }
}
