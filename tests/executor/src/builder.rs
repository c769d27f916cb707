//! The builder: what it makes, and what it refuses.

use crate::small::{TARGET, bank, intrinsic, opcode::*, reg};
use crate::support::*;
use matcher_runtime::build::{BuildError, Builder};
use matcher_runtime::ir::{Block, Function, Operand, Predicate, Reg, Type};
use matcher_runtime::{mir, query, verify::Verifier};

#[test]
fn a_loop_is_built_with_its_successors_and_live_ins() -> Result<(), BuildError> {
    let mut function = Function::new();
    let mut build = Builder::new(&TARGET, &mut function);
    let (entry, body, exit) = (build.block(), build.add_block(), build.add_block());
    let zero = build.constant(Type::S32, 0)?;
    build.jump(body)?;
    build.switch_to(body)?;
    let address = build.argument(Type::P0, reg::R3)?;
    let step = build.load(Type::S32, address)?;
    let sum = build.phi(Type::S32)?;
    let next = build.binary(G_ADD, sum, step)?;
    let again = build.compare(Predicate::ULT, Type::S32, sum, next)?;
    build.branch(again, body, exit)?;
    build.incoming(sum, &[(zero, entry), (next, body)])?;
    build.switch_to(exit)?;
    let mixed =
        build.value(G_INTRINSIC, Type::S32, &[Operand::intrinsic(intrinsic::MIX), next.into()])?;
    let result = build.copy_to(reg::R0, mixed)?;
    build.inst(RET, &[], &[result])?;

    Verifier::new().generic(&TARGET, &function).unwrap();
    assert_eq!(function.successors(body), [body, exit]);
    assert_eq!(function.block_live_ins(entry), [reg::R3]);
    let text = mir::print(&TARGET, &function, "f");
    assert_eq!(
        mir::parse(&TARGET, &text).unwrap().all_insts().count(),
        function.all_insts().count()
    );
    try_select(&TARGET, &mut function).unwrap();
    assert_eq!(
        query::show(&TARGET, &function).to_string(),
        "bb.0:
  %1:gpr = COPY $r3
  %0:gpr = ADDI $zero, 0
  JUMP %bb.1
bb.1:
  %3:gpr = PHI %0, %bb.0, %4, %bb.1
  %4:gpr = ADDM %3, %1 :: 32 bits
  CMP %3, %4, implicit-def $carry
  %5:gpr = SETC implicit $carry
  BNZ %5, %bb.1
  JUMP %bb.2
bb.2:
  %6:gpr = OP1 %4
  $r0 = COPY %6
  RET implicit $r0
"
    );
    Ok(())
}

#[test]
fn banks_come_from_the_defaults_the_register_or_the_input() -> Result<(), BuildError> {
    let mut function = Function::new();
    let mut build = Builder::new(&TARGET, &mut function);
    let (int, wide) = (build.constant(Type::S32, 1)?, build.constant(Type::S128, 1)?);
    let (argument, float) =
        (build.argument(Type::S32, reg::F0)?, build.float((Type::S32, bank::FPRB), 0)?);
    let sum = build.binary(G_FADD, argument, float)?;
    let moved = build.convert(COPY, Type::S32, sum)?;
    let banks = [int, wide, argument, sum, moved].map(|reg| function.reg(reg).bank());
    assert_eq!(banks, [bank::GPRB, bank::FPRB, bank::FPRB, bank::FPRB, bank::GPRB]);
    Ok(())
}

#[test]
fn a_constant_may_be_signed_or_unsigned() {
    let mut function = Function::new();
    let mut build = Builder::new(&TARGET, &mut function);
    let fits = [-129, -128, -1, 255, 256].map(|value| build.constant(Type::S8, value).is_ok());
    assert_eq!(fits, [false, true, true, true, false]);
    let values =
        function.all_insts().map(|inst| function.number(function.inputs(inst)[0]).unwrap());
    assert_eq!(values.collect::<Vec<_>>(), [-128, -1, -1]);
}

#[test]
fn a_mistake_is_an_error_and_adds_nothing() -> Result<(), BuildError> {
    let mut function = Function::new();
    let mut build = Builder::new(&TARGET, &mut function);
    let (word, byte) = (build.constant(Type::S32, 1)?, build.constant(Type::S8, 1)?);
    let (phi, fresh) = (build.phi(Type::S32)?, build.reg(Type::S32)?);
    let before = query::show(&TARGET, build.function()).to_string();
    let errors = [
        build.binary(G_ADD, word, byte).err(),
        build.convert(G_ZEXT, Type::S8, word).err(),
        build.load(Type::S32, word).err(),
        build.unary(G_ADD, word).err(),
        build.constant(Type::S1, 1).err(),
        build.constant((Type::S8, bank::FPRB), 1).err(),
        build.float(Type::S8, 0).err(),
        build.binary(G_ADD, word, Reg(99)).err(),
        build.branch(word, Block(0), Block(9)).err(),
        build.inst(BLOCK_HEAD, &[], &[]).err(),
        build.inst(G_ABS, &[word], &[word.into()]).err(),
        build.inst(OP2, &[fresh], &[word.into()]).err(),
        build.inst(FAKE_USE, &[], &vec![word.into(); 1 << 16]).err(),
        build.incoming(word, &[]).err(),
        build.incoming(phi, &[(byte, Block(0))]).err(),
    ];
    assert_lines(
        &errors.map(|error| error.unwrap().to_string()).join("\n"),
        "G_ADD: input 2 is `s8`, and must be `s32`
         G_ZEXT must give a type wider than `s32`, not `s8`
         G_LOAD: input 1 is `s32`, and must be a pointer
         G_ADD takes 1 result and 2 inputs, not 1 and 1
         the target declares no values of type s1
         the target declares no values of type s8 in this bank
         the constant does not fit s8
         an operand or opcode belongs to another function or target
         an operand or opcode belongs to another function or target
         an operand or opcode belongs to another function or target
         %0 is defined already
         OP2 takes 1 results and 2 inputs
         an instruction has at most 255 results and 65,535 operands
         %0 is not the result of a phi
         G_PHI: input 1 is `s8`, and must be `s32`",
    );
    assert_eq!(query::show(&TARGET, build.function()).to_string(), before);
    build.jump(Block(0))?;
    assert_eq!(build.constant(Type::S32, 1), Err(BuildError::BlockEnded(Block(0))));
    assert_counts_are_right(&function);
    Ok(())
}

#[test]
fn no_call_makes_it_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut function = Function::new();
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut build = Builder::new(&TARGET, &mut function);
        for _ in 0..30 {
            let ty =
                |rng: &mut fastrand::Rng| rng.choice([Type::S32, Type::S64, Type::P0]).unwrap();
            let results: Vec<_> =
                (0..rng.u8(..3)).map(|_| build.reg(ty(&mut rng)).unwrap()).collect();
            let operand = |_| match rng.u8(..8) {
                0 => Operand(rng.u64(..) & 0x0fff_0000_0000_0003),
                1 => Operand::int(rng.i32(-1..65)),
                _ => Operand::reg(Reg(rng.u32(..8))),
            };
            let inputs: Vec<_> = (0..accepted % 4).map(operand).collect();
            accepted += usize::from(build.inst(Opcode(rng.u16(..400)), &results, &inputs).is_ok());
        }
        assert_counts_are_right(&function);
        assert!(query::show(&TARGET, &function).to_string().starts_with("bb.0:"));
    }
    assert!(accepted > 1000);
}
