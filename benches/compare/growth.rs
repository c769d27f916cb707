//! Made-up IR of the shapes that make a back end quadratic, and the same ten times as large.

use crate::{Bench, measure::Cost, table::Table};
use anyhow::Result;
use std::fs;

/// Writes a function's body with so many repeats of something. Its parameters are `%p` and `%s0`.
type Shape = fn(usize) -> String;

/// Each with the smaller number of repeats.
const SHAPES: &[(&str, Shape, usize)] = &[
    ("One block", block, 5_000),
    ("Many blocks and loops", blocks, 5_000),
    ("Many live values", |count| live_values(count, false), 5_000),
    ("Many live values and blocks", |count| live_values(count, true), 5_000),
    ("One switch", switch, 5_000),
];

fn repeat(count: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|n| piece(n, n + 1)).collect()
}

fn load(n: usize) -> String {
    format!("  %a{n} = getelementptr i64, ptr %p, i64 {n}\n  %v{n} = load i64, ptr %a{n}\n")
}

fn block(count: usize) -> String {
    let piece = |n, next| {
        format!("{}  %s{next} = mul i64 %s{n}, %v{n}\n  store i64 %s{next}, ptr %a{n}\n", load(n))
    };
    format!("{}  ret i64 %s{count}\n", repeat(count, piece))
}

fn blocks(count: usize) -> String {
    let piece = |n, next| {
        format!(
            "b{n}:\n{}  %c{n} = icmp ult i64 %s{n}, %v{n}\n  br i1 %c{n}, label %l{n}, label %j{n}\n\
             l{n}:\n  %i{n} = phi i64 [%s{n}, %b{n}], [%k{n}, %l{n}]\n  %k{n} = call i64 @g(i64 %i{n})\n  \
             %d{n} = icmp ult i64 %k{n}, %v{n}\n  br i1 %d{n}, label %l{n}, label %j{n}\n\
             j{n}:\n  %s{next} = phi i64 [%s{n}, %b{n}], [%k{n}, %l{n}]\n  br label %b{next}\n",
            load(n)
        )
    };
    format!("  br label %b0\n{}b{count}:\n  ret i64 %s{count}\n", repeat(count, piece))
}

fn live_values(count: usize, has_branches: bool) -> String {
    let piece = |n, next| {
        let sum = format!("  %s{next} = xor i64 %s{n}, %v{n}\n");
        let branch = format!(
            "  %c{n} = icmp eq i64 %s{next}, 0\n  br i1 %c{n}, label %t{n}, label %j{n}\n\
             t{n}:\n  store i64 %v{n}, ptr %p\n  br label %j{n}\nj{n}:\n"
        );
        if has_branches { sum + &branch } else { sum }
    };
    let loads = repeat(count, |n, _| load(n));
    format!("{loads}  call i64 @g(i64 0)\n{}  ret i64 %s{count}\n", repeat(count, piece))
}

/// Its cases lie in dense runs, far apart.
fn switch(count: usize) -> String {
    let cases = repeat(count, |n, _| format!("    i64 {}, label %c{n}\n", n / 50 * 1000 + n));
    let blocks = repeat(count, |n, _| format!("c{n}:\n{}  br label %end\n", load(n)));
    let inputs = repeat(count, |n, _| format!(", [%v{n}, %c{n}]"));
    format!(
        "  switch i64 %s0, label %end [\n{cases}  ]\n{blocks}end:\n  %r = phi i64 [0, %entry]{inputs}\n  ret i64 %r\n"
    )
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let scratch = tempfile::tempdir()?;
    let [small, large, output] = ["small.ll", "large.ll", "out"].map(|x| scratch.path().join(x));
    let module = |body: String| {
        format!(
            "target triple = \"x86_64-unknown-linux-gnu\"\ndeclare i64 @g(i64)\n\
             define i64 @f(ptr %p, i64 %s0) {{\nentry:\n{body}}}\n"
        )
    };
    let mut rows = Vec::new();
    for &(name, shape, repeats) in SHAPES {
        fs::write(&small, module(shape(repeats)))?;
        fs::write(&large, module(shape(10 * repeats)))?;
        let cost = |input| Cost::of(&bench.compile(1, input, &output));
        let [once, tenfold] = bench.race([&|| cost(&small), &|| cost(&large)])?;
        let growth = |from: f64, to: f64| format!("{from:.1} to {to:.1} | {:.1}x", to / from);
        let time = growth(once.milliseconds(), tenfold.milliseconds());
        rows.push(format!(
            "{name} | {repeats} | {time} | {}",
            growth(once.mebibytes, tenfold.mebibytes)
        ));
    }
    Ok(Table::new(
        "Shape | Repeats, and ten times as many | Command ms | Growth | MiB | Growth",
        rows,
    ))
}
