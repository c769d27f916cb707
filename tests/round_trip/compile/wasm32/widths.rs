//! The legalizer's widening: every integer operation at awkward widths,
//! on operands with each kind of upper bits, against SelectionDAG.

use super::programs::wasm32;
use crate::corpus::selector;
use harness::Suite;
use std::fs;

const WIDTHS: [u32; 8] = [1, 7, 8, 16, 24, 32, 48, 64];

/// Ways to make `%a` of `%whole`, which leave its upper bits unknown, zero and signed.
const SOURCES: [&str; 3] = ["add", "lshr", "ashr"];

const EDGES: [i64; 16] = [
    0,
    1,
    2,
    5,
    -1,
    -2,
    0x40,
    0x7f,
    0x80,
    0x8000,
    0x80_0000,
    0x7fff_ffff,
    0x8000_0000,
    1 << 47,
    i64::MIN,
    0x1234_5678_9abc_def3,
];

/// Ways to make `%r` of `%a` and `%b`, all of the type `T`.
fn operations(width: u32) -> Vec<String> {
    let each = |names: &'static str, form: &'static str| {
        names.split(' ').map(move |name| form.replace("OP", name))
    };
    let safe = "%z = icmp eq T %b, 0  %m = icmp eq T %b, -1  %bad = or i1 %z, %m  \
                %d = select i1 %bad, T 1, T %b  %r = OP T %a, %d";
    let overflow = "%p = call {T, i1} @llvm.OP.with.overflow.T(T %a, T %b)  \
                    %v = extractvalue {T, i1} %p, 0  %o = extractvalue {T, i1} %p, 1  \
                    %n = xor T %v, -1  %r = select i1 %o, T %n, T %v";
    let mut all: Vec<_> = [
        each("add sub mul and or xor", "%r = OP T %a, %b"),
        each("and or xor", "%r = OP T %a, -1"),
        each("eq ne slt sge ult uge", "%c = icmp OP T %a, %b  %r = select i1 %c, T %a, T -1"),
        each("smin smax umin umax uadd.sat usub.sat", "%r = call T @llvm.OP.T(T %a, T %b)"),
        each("sadd.sat ssub.sat", "%r = call T @llvm.OP.T(T %a, T %b)"),
        each("uadd sadd usub ssub umul smul", overflow),
        each("abs ctlz cttz", "%r = call T @llvm.OP.T(T %a, i1 false)"),
        each("ctpop bitreverse", "%r = call T @llvm.OP.T(T %a)"),
        each("fshl fshr", "%r = call T @llvm.OP.T(T %a, T %b, T %b)"),
        each("fshl fshr", "%r = call T @llvm.OP.T(T %a, T %a, T %b)"),
        each("fshl", "%r = call T @llvm.OP.T(T %a, T %b, T -1)"),
        each("store", "OP T %a, ptr @cell, align 1  %r = load volatile T, ptr @cell, align 1"),
        each(
            "sitofp uitofp",
            "%f = OP T %a to double  %c = fcmp ogt double %f, 3.0  %r = select i1 %c, T %a, T %b",
        ),
    ]
    .into_iter()
    .flatten()
    .collect();
    if width > 1 {
        all.extend(each("sdiv udiv srem urem", safe));
        all.extend(each("shl lshr ashr", "%n = urem T %b, WIDTH  %r = OP T %a, %n"));
        all.extend(each("scmp ucmp", "%r = call T @llvm.OP.T.T(T %a, T %b)"));
    }
    if width.is_multiple_of(16) {
        all.extend(each("bswap", "%r = call T @llvm.OP.T(T %a)"));
    }
    all
}

fn function(name: &str, width: u32, sources: [&str; 2], operation: &str) -> String {
    let cast = |opcode, from: u32, to: u32| if from == to { "bitcast" } else { opcode };
    let [cut, zext, sext] = ["trunc", "zext", "sext"].map(|opcode| cast(opcode, width, 64));
    let [first, second] = sources;
    let body = format!(
        "%u = {cut} i64 %x to T  %w = {cut} i64 %y to T  %a = {first} T %u, 0  %b = {second} T %w, 0
        {operation}
        %low = {zext} T %r to i64  %signed = {sext} T %r to i64  %high = mul i64 %signed, 65537
        %both = add i64 %low, %high"
    );
    let body = body.replace("WIDTH", &width.to_string()).replace('T', &format!("i{width}"));
    format!("define i64 @\"{name}\"(i64 %x, i64 %y) {{\n{body}\nret i64 %both\n}}\n")
}

/// A program that prints a digest of each function's results, after its name.
fn program() -> String {
    let edges = EDGES.map(|edge| format!("i64 {edge}")).join(", ");
    let mut text = include_str!("widths.ll").replace("zeroinitializer", &format!("[{edges}]"));
    let mut calls = String::new();
    let mut rng = fastrand::Rng::with_seed(1);
    for width in WIDTHS {
        for (number, operation) in operations(width).iter().enumerate() {
            for first in SOURCES {
                let second = if rng.bool() { first } else { SOURCES[rng.usize(..3)] };
                let name = format!("i{width} {first} {second} operation {number}");
                text += &function(&name, width, [first, second], operation);
                text +=
                    &format!("@\"{name}:\" = constant [{} x i8] c\"{name}\\00\"\n", name.len() + 1);
                calls += &format!("call void @try(ptr @\"{name}:\", ptr @\"{name}\")\n");
            }
        }
    }
    text + &format!("define i32 @main() {{\n{calls}ret i32 0\n}}\n")
}

#[test]
#[ignore = "needs LLVM 22 and node: run scripts/test"]
fn every_operation_is_right_at_every_width() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("widths.ll");
    fs::write(&path, program()).unwrap();
    // Without optimisation, no pass simplifies the operands first.
    let programs = vec![path.display().to_string()];
    let suite = Suite { programs, ..Suite::new(wasm32(), "O0", "").unwrap() };
    super::super::each_build(&suite, |build| {
        let (selection, _) = selector("wasm32-widths").round_trip(build)?;
        assert_eq!(selection.selected, selection.functions);
        Ok(())
    });
}
