//! One small function after another through both JITs, each from its builder to an address.

use crate::{peer, table::Table};
use anyhow::{Context, Result, ensure};
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use gisel::ir::opcode::{G_ADD, G_MUL, G_XOR};
use gisel::ir::{Function, GlobalKind, Signature, Type};
use gisel::{Target, build::Builder};
use matcher_emit::Jit;
use std::time::{Duration, Instant};

const FUNCTIONS: usize = 4096;
/// So many are timed together, so that work which is done only now and then counts too.
const BATCH: usize = 64;
/// Each round is three instructions, and the return is the tenth.
const ROUNDS: usize = 3;

fn expected(mut a: u64, b: u64) -> u64 {
    (0..ROUNDS).for_each(|_| a = a.wrapping_add(b).wrapping_mul(a) ^ b);
    a
}

/// The time of making one function in the best batch, in microseconds.
fn median(mut make: impl FnMut(&str) -> Result<*const u8>) -> Result<f64> {
    let mut times = Vec::new();
    for name in (0..FUNCTIONS).map(|number| format!("f{number}")) {
        let start = Instant::now();
        let address = make(&name)?;
        times.push(start.elapsed());
        // SAFETY: both JITs have just made a C function of this type, and outlive the call.
        let function: extern "C" fn(u64, u64) -> u64 = unsafe { std::mem::transmute(address) };
        ensure!(function(5, 7) == expected(5, 7), "{name} gives a wrong result");
    }
    let best = times.chunks(BATCH).map(|own| own.iter().sum::<Duration>()).min();
    Ok(1e6 * best.unwrap_or_default().as_secs_f64() / BATCH as f64)
}

fn ours(target: &Target) -> Result<f64> {
    let (mut jit, mut function) = (Jit::new(target)?, Function::new());
    // Cranelift neither verifies nor optimises here.
    (jit.options_mut().verify, jit.options_mut().combine) = (false, false);
    median(|name| {
        let id = jit.module_mut().add_function(name, Signature::new(&[Type::S64; 2], &[Type::S64]));
        // Cranelift's JIT makes no unwind table either.
        if let GlobalKind::Function { definition: Some(attributes), .. } =
            &mut jit.module_mut().globals[id.0 as usize].kind
        {
            attributes.unwind_table = false;
        }
        let mut builder = Builder::for_function(target, jit.module(), id, &mut function)?;
        let (mut a, b) = (builder.parameter(0)?, builder.parameter(1)?);
        for _ in 0..ROUNDS {
            let sum = builder.binary(G_ADD, a, b)?;
            let product = builder.binary(G_MUL, sum, a)?;
            a = builder.binary(G_XOR, product, b)?;
        }
        builder.ret(&[a])?;
        jit.define(id, &mut function)?;
        jit.link()?;
        jit.address(id).context("it was not linked")
    })
}

fn theirs(target: &Target) -> Result<f64> {
    let isa = peer::isa(target, "none", false)?;
    let mut jit =
        JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
    let (mut context, mut scratch) = (jit.make_context(), FunctionBuilderContext::new());
    median(|name| {
        jit.clear_context(&mut context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let id =
            jit.declare_function(name, cranelift_module::Linkage::Export, &context.func.signature)?;
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let block = builder.create_block();
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let (mut a, b) = (builder.block_params(block)[0], builder.block_params(block)[1]);
        for _ in 0..ROUNDS {
            let sum = builder.ins().iadd(a, b);
            let product = builder.ins().imul(sum, a);
            a = builder.ins().bxor(product, b);
        }
        builder.ins().return_(&[a]);
        builder.seal_all_blocks();
        builder.finalize(jit.target_config());
        jit.define_function(id, &mut context)?;
        jit.finalize_definitions()?;
        Ok(jit.get_finalized_function(id))
    })
}

pub fn measure(target: &Target) -> Result<Table> {
    let (ours, theirs) = (ours(target)?, theirs(target)?);
    let row = format!("{} | {ours:.1} | {theirs:.1} | {:.1}x", target.name(), theirs / ours);
    Ok(Table::new("Host | gisel us | cranelift-jit us | Speed-up", [row]))
}
