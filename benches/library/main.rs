//! Times building and selecting a small function through the library, and how that depends on the
//! size of the table.

use gisel::build::{BuildError, Builder};
use gisel::ir::{Function, Type, opcode::*};
use gisel::{Context, Selector, Target};
use std::{hint::black_box, time::Instant};

const BATCHES: usize = 301;
const BATCH: u32 = 200;

/// Ten instructions: `a = p[0]; b = p[1]; p[0] = (a + 7) * b ^ a`.
fn build(target: &Target, function: &mut Function) -> Result<(), BuildError> {
    let word = Type(target.bits(Type::P0));
    let mut build = Builder::new(target, function);
    let first = build.frame_index(Type::P0, 0)?;
    let offset = build.constant(word, 8)?;
    let second = build.binary(G_PTR_ADD, first, offset)?;
    let (a, b) = (build.load(word, first)?, build.load(word, second)?);
    let seven = build.constant(word, 7)?;
    let sum = build.binary(G_ADD, a, seven)?;
    let product = build.binary(G_MUL, sum, b)?;
    let result = build.binary(G_XOR, product, a)?;
    build.store(result, first).map(drop)
}

fn build_and_select(target: &Target, function: &mut Function, selector: &mut Selector) {
    build(black_box(target), function).expect("the function is well typed");
    selector.select(&mut Context::new(target), function).expect("the target selects it");
    black_box(function);
}

/// The nanoseconds that a call takes in the median batch.
fn time(mut call: impl FnMut()) -> u128 {
    let batch = |_| {
        let start = Instant::now();
        (0..BATCH).for_each(|_| call());
        (start.elapsed() / BATCH).as_nanos()
    };
    let mut times: Vec<_> = (0..BATCHES).map(batch).collect();
    *times.select_nth_unstable(BATCHES / 2).1
}

fn report(name: &str, target: &Target) {
    let (mut function, mut selector) = (Function::new(), Selector::new());
    let built = time(|| build(black_box(target), &mut function).expect("it is well typed"));
    assert_eq!(function.all_insts().count(), 10);
    let warm = time(|| build_and_select(target, &mut function, &mut selector));
    let fresh = time(|| build_and_select(target, &mut Function::new(), &mut Selector::new()));
    println!("| {name} | {} | {built} | {warm} | {fresh} |", target.table().code_bytes());
}

/// A target that selects the function, with so many more rules for subtraction.
fn padded(rules: usize) -> Target {
    let padding: String =
        (0..rules).map(|n| format!("Rule(r{n}, G_SUB(s64(a), {n}), OPI(a, {n})),\n")).collect();
    let text = include_str!("target.ron").replace("// padding", &padding);
    let compiled = matcher_gen::load_str(&text).and_then(|model| matcher_gen::compile(&model));
    compiled.expect("the rules are valid").target
}

fn main() {
    println!(
        "| Target | Table, bytes | Build, ns | Build and select, ns | With a new selector and function, ns |"
    );
    println!("|---|--:|--:|--:|--:|");
    // A GPU has no frames in address space 0.
    for bundled in gisel::TARGETS.iter().filter(|bundled| bundled.name != "amdgcn") {
        report(bundled.name, bundled.target);
    }
    for rules in [0, 100, 10_000] {
        report(&format!("minimal, plus {rules} rules"), &padded(rules));
    }
}
