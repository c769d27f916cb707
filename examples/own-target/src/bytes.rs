//! Compiles two functions on 64-bit numbers, which the machine lacks, and links them.

use crate::toy::{TARGET, opcode};
use matcher_emit::{Compiled, Compiler, Referee};
use matcher_runtime::Hooks;
use matcher_runtime::build::{BuildError, Builder};
use matcher_runtime::ir::{Function, GlobalId, Module, Predicate, Signature, Type};
use std::error::Error;

/// `product(a: i64, b: i64) = a * b`
fn product(mut build: Builder) -> Result<(), BuildError> {
    let result = build.binary(opcode::G_MUL, build.parameter(0)?, build.parameter(1)?)?;
    build.ret(&[result]).map(drop)
}

/// `factorial(n: i32) = if n < 2 { 1 } else { product(factorial(n - 1), n as i64) }`
fn factorial(mut build: Builder, own: GlobalId, product: GlobalId) -> Result<(), BuildError> {
    let (n, small, large) = (build.parameter(0)?, build.add_block(), build.add_block());
    let two = build.constant(Type::S32, 2)?;
    let is_small = build.compare(Predicate::SLT, Type::S1, n, two)?;
    build.branch(is_small, small, large)?;

    build.switch_to(small)?;
    let result = build.constant(Type::S64, 1)?;
    build.ret(&[result])?;

    build.switch_to(large)?;
    let step = build.constant(Type::S32, -1)?;
    let before = build.binary(opcode::G_ADD, n, step)?;
    let rest = build.call(own, &[before])?[0];
    let wide = build.convert(opcode::G_SEXT, Type::S64, n)?;
    let result = build.call(product, &[rest, wide])?[0];
    build.ret(&[result]).map(drop)
}

/// The bytes of both, with `factorial` at address 0.
pub fn compile(hooks: &mut dyn Hooks) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut module = Module::new();
    let first = module.add_function("factorial", Signature::new(&[Type::S32], &[Type::S64]));
    let second = module.add_function("product", Signature::new(&[Type::S64; 2], &[Type::S64]));

    let mut compiler = Compiler::new(&TARGET)?;
    let mut bodies = [Function::new(), Function::new()];
    factorial(Builder::for_function(&TARGET, &module, first, &mut bodies[0])?, first, second)?;
    product(Builder::for_function(&TARGET, &module, second, &mut bodies[1])?)?;
    let mut functions = Vec::new();
    for (id, body) in [first, second].into_iter().zip(&mut bodies) {
        functions.push((id, compiler.compile_with_hooks(&module, id, body, hooks)?));
    }
    link(&functions)
}

/// Lays functions end to end, and patches each call.
fn link(functions: &[(GlobalId, Compiled)]) -> Result<Vec<u8>, Box<dyn Error>> {
    let (mut image, mut starts) = (Vec::new(), Vec::new());
    for (id, code) in functions {
        starts.push((Referee::Global(*id), image.len() as u64));
        image.extend(&code.bytes);
    }
    for ((_, code), (_, start)) in functions.iter().zip(&starts) {
        for call in &code.relocations {
            let (_, to) = starts.iter().find(|own| own.0 == call.to).ok_or("an unknown callee")?;
            let (to, here) = (to.wrapping_add_signed(call.addend), start + u64::from(call.offset));
            call.fixup.apply(&TARGET, &mut image[here as usize..], to, here)?;
        }
    }
    Ok(image)
}
