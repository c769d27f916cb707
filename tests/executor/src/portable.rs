//! Functions that have signatures: building, verifying, printing and selecting them.

use crate::small::{TARGET, bank, opcode::*};
use crate::support::*;
use expect_test::expect;
use matcher_runtime::build::{BuildError, Builder, Callee};
use matcher_runtime::ir::{
    Block, Extension, Function, GlobalId, Module, Operand, Param, Passing, Predicate, Reg,
    Signature, Type,
};
use matcher_runtime::verify::{self, Verifier};
use matcher_runtime::{mir, query};

const S37: Type = Type::scalar(37).unwrap();

/// A module with `f(s37, f64) -> s37`, a variadic function and a variable.
fn module() -> (Module, [GlobalId; 3]) {
    let mut module = Module::new();
    let own = module.add_function("f", Signature::new(&[S37, Type::F64], &[S37]));
    let printing = Signature { variadic: Some(1), ..Signature::new(&[Type::P0], &[Type::S32]) };
    let ids = [own, module.import_function("print", printing), module.add_data("a b", &[0; 8], 4)];
    (module, ids)
}

#[test]
fn a_function_of_any_types_is_built_printed_and_read_back() -> Result<(), BuildError> {
    let ((module, [own, print, text]), mut function) = (module(), Function::new());
    let mut build = Builder::for_function(&TARGET, &module, own, &mut function)?;
    let (number, real) = (build.parameter(0)?, build.parameter(1)?);
    let [printing, copying, done] = [(); 3].map(|()| build.add_block());
    build.switch(number, done, &[(1, printing), ((1 << 37) - 1, copying), (5, printing)])?;
    build.switch_to(printing)?;
    let (inside, outside) = (build.address_of(text, 4)?, build.address_of(text, 9)?);
    let count = build.call(print, &[inside, real, outside])?[0];
    let widened = build.convert(G_SEXT, S37, count)?;
    let address = build.block_address(done)?;
    build.jump_indirect(address, &[done])?;
    build.switch_to(copying)?;
    let slot = build.slot(24, 8)?;
    let copy = Param::new(Type::P0).passed(Passing::ByVal { size: 24, align: 8 });
    let params = vec![copy, Param::new(S37).extended(Extension::Sign)];
    let signature = Signature { params, ..Signature::new(&[], &[S37]) };
    build.tail_call(Callee::External("g"), &signature, &[slot, number])?;
    build.switch_to(done)?;
    let result = build.phi(S37)?;
    build.incoming(result, &[(number, Block(0)), (widened, printing)])?;
    build.ret(&[result])?;

    Verifier::new().generic(&TARGET, &function).unwrap();
    let printed = mir::print(&TARGET, &function, "f");
    expect![[r#"
        ---
        name: f
        signature: '(s37, f64) (s37)'
        stack:
          - { id: 0, size: 24, alignment: 8 }
        body: |
          bb.0:
            successors: %bb.1, %bb.2, %bb.3
            %0:_(s37), %1:_(f64) = G_ARGUMENTS
            %9:_(p0) = G_FRAME_INDEX %stack.0
            G_SWITCH %0(s37), %bb.3, 1, %bb.1, -1, %bb.2, 5, %bb.1
          bb.1:
            successors: %bb.3
            %2:_(p0) = G_GLOBAL_VALUE @"a b" + 4
            %3:_(p0) = G_GLOBAL_VALUE @"a b"
            %4:_(s32) = G_CONSTANT i32 9
            %5:_(p0) = G_PTR_ADD %3, %4(s32)
            %6:_(s32) = G_CALL @print, signature((p0, ..., f64, p0) (s32)), %2(p0), %1(f64), %5(p0)
            %7:_(s37) = G_SEXT %6(s32)
            %8:_(p0) = G_BLOCK_ADDR %bb-address.3
            G_BRINDIRECT %8(p0)
          bb.2:
            successors:
            G_TAIL_CALL &g, signature((p0 byval 24 8, s37 signext) (s37)), %9(p0), %0(s37)
          bb.3:
            successors:
            %10:_(s37) = G_PHI %0(s37), %bb.0, %7(s37), %bb.1
            G_RETURN %10(s37)
        ...
    "#]]
    .assert_eq(&printed);
    let read = mir::parse(&TARGET, &printed).unwrap();
    Verifier::new().generic(&TARGET, &read).unwrap();
    assert_eq!(
        (read.signature(), read.signatures()),
        (function.signature(), function.signatures())
    );
    assert_eq!(read.slots(), function.slots());
    assert!(mir::print(&TARGET, &read, "f").contains("G_BLOCK_ADDR %bb-address.3"));
    Ok(())
}

#[test]
fn misuse_is_an_error_and_adds_nothing() -> Result<(), BuildError> {
    let ((module, [own, print, text]), mut function) = (module(), Function::new());
    let refusal = Builder::for_function(&TARGET, &module, text, &mut function).err();
    let mut build = Builder::for_function(&TARGET, &module, own, &mut function)?;
    let (number, real) = (build.parameter(0)?, build.parameter(1)?);
    let word = build.constant(Type::S64, 1)?;
    let before = query::show(&TARGET, build.function()).to_string();
    let errors = [
        refusal,
        build.parameter(2).err(),
        build.call(own, &[number]).err(),
        build.call(own, &[real, number]).err(),
        build.call(print, &[]).err(),
        build.call(GlobalId(9), &[]).err(),
        build.call(own, &[number, Reg(99)]).err(),
        build.call_with(Callee::Address(word), &Signature::default(), &[]).err(),
        build.call_with(Callee::External("g"), &Signature::new(&[], &[S37; 256]), &[]).err(),
        build.tail_call(Callee::External("g"), &Signature::default(), &[]).err(),
        build.ret(&[]).err(),
        build.slot(8, 3).err(),
        build.switch(number, Block(0), &[(-1, Block(0)), ((1 << 37) - 1, Block(0))]).err(),
        build.switch(number, Block(0), &[(1 << 37, Block(0))]).err(),
        build.switch(real, Block(0), &[]).err(),
        build.binary(G_ADD, real, real).err(),
        build.binary(G_FADD, word, word).err(),
        build.compare(Predicate::EQ, Type::S1, number, word).err(),
        build.constant(Type::F64, 0).err(),
    ];
    let errors = errors.map(|error| error.unwrap().to_string() + "\n");
    expect![[r#"
        `a b` is not a function
        the function has no parameter 2
        G_CALL: the signature has 2 arguments, not 1
        G_CALL: argument 1 is `f64`, and the signature has `s37`
        G_CALL: the signature has 1 argument, not 0
        the builder's module has no global 9
        an operand or opcode belongs to another function or target
        G_CALL: the callee is `s64`, and must be a pointer
        an instruction has at most 255 results and 65,535 operands
        G_TAIL_CALL: the signature has 1 result, not 0
        G_RETURN: the signature has 1 result, not 0
        the alignment 3 is no power of two
        G_SWITCH has two cases for -1
        the constant does not fit s37
        G_SWITCH: input 1 is `f64`, and must be an integer
        G_ADD: the result is `f64`, and must be an integer
        G_FADD: `s64` stands where a float type must
        G_ICMP: input 3 is `s64`, and must be `s37`
        the constant does not fit f64
    "#]]
    .assert_eq(&errors.concat());
    assert_eq!(query::show(&TARGET, build.function()).to_string(), before);
    build.unreachable()?;
    assert_eq!(build.ret(&[number]), Err(BuildError::BlockEnded(Block(0))));
    assert_counts_are_right(&function);
    Ok(())
}

#[test]
fn the_builder_accepts_only_what_the_verifier_does() {
    let vector = Type::vector(2, Type::S32).unwrap();
    let types = [Type::S1, Type::S32, Type::S64, Type::F32, Type::F64, Type::P0, vector];
    let (mut rng, mut function, mut accepted) = (fastrand::Rng::with_seed(3), Function::new(), 0);
    for _ in 0..300 {
        let signature = Signature::new(&types, &[]);
        let mut build = Builder::with_signature(&TARGET, &signature, &mut function).unwrap();
        for _ in 0..300 {
            let mut operand = || match rng.u8(..8) {
                0 => Operand::predicate(Predicate(rng.u8(..42))),
                _ => Operand::reg(Reg(rng.u32(..types.len() as u32))),
            };
            let inputs = [operand(), operand(), operand()];
            let (opcode, ty) = (Opcode(rng.u16(..G_SWITCH.0)), rng.choice(types).unwrap());
            if let Ok(result) = build.value(opcode, ty, &inputs[..rng.usize(..4)]) {
                let def = build.function().reg(result).def().unwrap();
                verify::check_inst(&TARGET, build.function(), def).unwrap();
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}

#[test]
fn the_verifier_checks_calls_against_their_signatures() {
    let fault = |lines: &str| {
        let function = mir::parse(&TARGET, &format!("bb.0:\n{lines}\n")).unwrap();
        Verifier::new().generic(&TARGET, &function).unwrap_err().message + "\n"
    };
    let faults = [
        "%0:_(s8) = G_ARGUMENTS\nG_CALL @f, signature((s16) ()), %0",
        "%0:_(s8) = G_ARGUMENTS\nG_CALL %0, signature(() ())",
        "%0:_(s8) = G_IMPLICIT_DEF\n%1:_(s8) = G_ARGUMENTS",
        "%0:_(s8), %1:_(f32) = G_ARGUMENTS\nG_RETURN %0\nbb.1:\nG_RETURN %1",
        "%0:_(f32) = G_ARGUMENTS\n%1:_(f32) = G_MUL %0, %0",
        "%0:_(s8) = G_ARGUMENTS\nG_SWITCH %0, %bb.1, 200, %bb.1\nbb.1:",
        "%0:_(s8), %1:_(s32) = G_LANDING_PAD",
    ];
    expect![[r#"
        G_CALL does not fit: argument 1 is `s8`, and the signature has `s16`
        input 1 must be a symbol or a pointer
        G_ARGUMENTS must come first in the entry block
        G_RETURN does not fit: result 1 is `f32`, and the signature has `s8`
        the result is `f32`, and must be an integer
        input 3 is no signed `s8`
        result 1 is `s8`, and must be a pointer
    "#]]
    .assert_eq(&faults.map(fault).concat());
}

#[test]
fn selection_leaves_calls_alone_and_gives_their_values_classes() {
    let text = "bb.0:
        %0:gprb(s32) = G_ARGUMENTS
        %1:gprb(s32) = G_ADD %0, %0
        %2:gprb(s32), %3:fprb(s32) = G_CALL @f, signature((s32) (s32, f32)), %1
        G_RETURN %2\n";
    let mut function = mir::parse(&TARGET, text).unwrap();
    try_select(&TARGET, &mut function).unwrap();
    Verifier::new().selected(&TARGET, &function).unwrap();
    assert!(function.properties.has_calls);
    assert_eq!(function.reg(Reg(3)).bank(), bank::FPRB);
    let selected = "  bb.0:
    %0:gpr = G_ARGUMENTS
    %1:gpr = ADD %0, %0
    %2:gpr, %3:fpr = G_CALL @f, signature((s32) (s32, f32)), %1
    G_RETURN %2\n";
    assert_eq!(mir::print_body(&TARGET, &function), selected);
}
