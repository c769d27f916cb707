//! For a toy machine: selects one function and prints it, then compiles others and runs their bytes.

mod bytes;
mod machine;

mod toy {
    include!(concat!(env!("OUT_DIR"), "/toy.rs"));
}

use matcher_runtime::build::{BuildError, Builder};
use matcher_runtime::ir::{Function, Predicate, Type};
use matcher_runtime::{Context, Selector, query, verify::Verifier};
use std::error::Error;
use toy::{TARGET, opcode, reg};

/// A core whose multiplier takes a cycle for each bit of the factor.
struct Core;

impl toy::Hooks for Core {
    fn multiply_is_slow(&mut self, _function: &Function, factor: i128) -> bool {
        !(0..4).contains(&factor)
    }
}

/// `sum = 0; i = 0; do { sum += i * 5; i += 1 } while (i < n); return sum`
fn build(function: &mut Function) -> Result<(), BuildError> {
    let mut build = Builder::new(&TARGET, function);
    let (entry, body, exit) = (build.block(), build.add_block(), build.add_block());
    let n = build.argument(Type::S32, reg::R1)?;
    let zero = build.constant(Type::S32, 0)?;
    build.jump(body)?;

    build.switch_to(body)?;
    let (i, sum) = (build.phi(Type::S32)?, build.phi(Type::S32)?);
    let (one, five) = (build.constant(Type::S32, 1)?, build.constant(Type::S32, 5)?);
    let term = build.binary(opcode::G_MUL, i, five)?;
    let next_sum = build.binary(opcode::G_ADD, sum, term)?;
    let next_i = build.binary(opcode::G_ADD, i, one)?;
    let again = build.compare(Predicate::SLT, Type::S32, next_i, n)?;
    build.branch(again, body, exit)?;
    build.incoming(i, &[(zero, entry), (next_i, body)])?;
    build.incoming(sum, &[(zero, entry), (next_sum, body)])?;

    build.switch_to(exit)?;
    build.copy_to(reg::R1, next_sum)?;
    build.inst(opcode::RET, &[], &[])?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut function = Function::new();
    build(&mut function)?;
    Verifier::new().generic(&TARGET, &function)?;

    let mut hooks = toy::Adapter(Core);
    let mut context = Context::new(&TARGET).with_hooks(&mut hooks);
    Selector::new().select(&mut context, &mut function)?;

    print!("{}", query::show(&TARGET, &function));

    let code = bytes::compile(&mut hooks)?;
    let [low, high] = machine::run(&code, 0, 20)?;
    println!("20! = {}", u64::from(high) << 32 | u64::from(low));
    Ok(())
}
