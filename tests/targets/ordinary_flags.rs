//! The lists against the real thing: what clang and rustc write is accepted, and LLVM's names are known.

use gisel::{Bundled, Features, Target, mir};
use std::process::{Command, Stdio};
use std::{collections::BTreeSet, io::Write};

const SOURCE: &str = "int v[9]; _Thread_local int t; int g(int *); \
                      int f(int n, int (*p)(int *)) { int a[9]; return g(a) + p(v) / n + t; }";

/// Standard output, then standard error.
fn run(command: &str, input: &str) -> [String; 2] {
    let mut words = command.split_whitespace();
    let mut process = Command::new(words.next().unwrap());
    process.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = process.spawn().unwrap();
    // It need not read its input.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let said = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command}: {}", said[1]);
    said
}

fn clang(flags: &str, source: &str) -> String {
    let [ir, _] = run(&format!("clang-22 --target={flags} -S -emit-llvm -o - -xc -"), source);
    ir
}

/// The features of each function, or why it or a symbol is not served; nothing if the target is not built in.
fn verdicts(ir: &str) -> Vec<Result<Features, String>> {
    let module = llvm_reader::Module::read(ir).unwrap();
    let Some(bundled) = Bundled::for_triple(&module.triple.as_ref().unwrap().0) else {
        return Vec::new();
    };
    let mut acceptor = mir::Acceptor::new(bundled.target, &module, Default::default());
    let symbols = module.iter().try_for_each(|(id, _)| acceptor.symbol(id).map(drop));
    let functions = module.globals.iter().filter(|global| global.has_body());
    let verdicts =
        functions.map(|function| symbols.clone().and_then(|()| acceptor.function(function)));
    verdicts.map(|verdict| verdict.map_err(|error| error.to_string())).collect()
}

#[track_caller]
fn assert_served(ir: &str, call: &str) {
    verdicts(ir).into_iter().for_each(|verdict| assert_eq!(verdict.err(), None, "{call}"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_ordinary_flags_are_served() {
    let any_machine = [
        "-O0 -g -fno-pic -fstack-protector-strong",
        "-Oz -fPIC -ffast-math -fno-omit-frame-pointer -fno-plt -ffunction-sections -fno-builtin",
        "-Os -flto -fstack-clash-protection -fvisibility=hidden -fsemantic-interposition -pg",
        "-O2 -fsanitize=address,undefined -fpatchable-function-entry=2 -ffp-model=strict",
        "-O1 -fsanitize=thread -fprofile-instr-generate -finstrument-functions",
    ];
    let machines = ["x86_64-linux-gnu", "aarch64-linux-musl", "riscv64-linux-gnu"];
    let calls = machines.iter().flat_map(|own| any_machine.map(|flags| format!("{own} {flags}")));
    let particular = [
        "x86_64-linux-gnu -march=x86-64-v4 -mtune=znver5 -fcf-protection -fsanitize=memory",
        "x86_64-unknown-none-elf -ffreestanding -mno-red-zone -mcmodel=small",
        "aarch64-linux-gnu -march=armv9.5-a+sve2+sme -mbranch-protection=standard -ffixed-x18",
        "aarch64-none-elf -mcpu=neoverse-n1 -mtune=apple-m1",
        "riscv64-linux-gnu -march=rva20u64",
        "riscv64-linux-gnu -march=rva22s64 -mtune=sifive-u74",
        "riscv64-linux-gnu -march=rva23u64",
        "riscv64-unknown-elf -march=rv64imac -mabi=lp64 -mcmodel=medany",
        "armv7a-linux-gnueabihf -O2 -mcpu=cortex-a15 -mfpu=neon-vfpv4",
        "armv7a-none-eabihf -O2",
        "mipsel-linux-gnu -O2 -fno-pic -g",
        "amdgcn-amd-amdhsa -O2 -mcpu=gfx900 -nogpulib -D_Thread_local=",
        "wasm32-wasi -O2 -g",
    ];
    for call in calls.chain(particular.map(String::from)) {
        assert_served(&clang(&call, SOURCE), &call);
    }
}

#[test]
#[ignore = "needs rustc's own IR"]
fn rustcs_attributes_are_served() {
    let source = "#[unsafe(no_mangle)] pub fn f(n: usize) -> Vec<u8> { vec![1; n] }";
    for flags in ["-g", "-Copt-level=s -Cpanic=abort -Cforce-frame-pointers"] {
        let call = format!("rustc --edition 2024 --crate-type lib --emit llvm-ir {flags} -o - -");
        let [ir, _] = run(&call, source);
        if cfg!(target_os = "linux") {
            assert_served(&ir, &call);
        }
    }
}

/// The processors and the features that llc lists.
fn known_to_llvm(architecture: &str) -> [BTreeSet<String>; 2] {
    let [_, help] = run(&format!("llc-22 -mtriple={architecture} -mattr=help -o -"), "");
    let (processors, rest) = help.split_once("Available features").unwrap();
    [processors, rest.split("Use +feature").next().unwrap()].map(|list| {
        let rows = list.lines().filter(|line| line.starts_with("  "));
        rows.filter_map(|row| Some(row.split_whitespace().next()?.into())).collect()
    })
}

fn target(name: &str) -> Option<&'static Target> {
    Some(Bundled::for_triple(name)?.target)
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_feature_of_the_main_machines_has_been_judged() {
    for name in ["x86_64", "aarch64", "riscv64", "wasm32"] {
        let Some(target) = target(name) else { continue };
        let [_, features] = known_to_llvm(name);
        assert!(features.len() > 10);
        let unknown = features.iter().filter(|own| !mir::Acceptor::knows_feature(target, own));
        assert_eq!(unknown.collect::<Vec<_>>(), [""; 0], "{name}");
    }
}

/// rustc names only the processor, where clang also lists its features: both must come to the same.
#[test]
#[ignore = "needs LLVM 22"]
fn every_processor_is_served_with_the_features_that_clang_gives_it() {
    for (triple, key, refused) in [
        ("x86_64-linux-gnu", "arch", &["diamondrapids", "novalake"][..]),
        ("aarch64-linux-gnu", "cpu", &[]),
    ] {
        if target(triple).is_none() {
            continue;
        }
        let [processors, _] = known_to_llvm(triple);
        let is_x86 = key == "arch";
        let processors: Vec<_> =
            processors.into_iter().filter(|own| !is_x86 || is_x86_64(own)).collect();
        let function = |(index, name)| {
            format!("__attribute__((target(\"{key}={name}\"))) void f{index}() {{}}\n")
        };
        let ir = clang(triple, &processors.iter().enumerate().map(function).collect::<String>());
        let (listed, alone) =
            (verdicts(&ir), verdicts(&ir.replace("\"target-features\"", "\"tune-cpu\"")));
        assert!(listed.len() > 60 && listed.len() == processors.len());
        for ((name, listed), alone) in processors.iter().zip(listed).zip(alone) {
            assert_eq!(listed.is_err(), refused.contains(&&**name), "{name}: {listed:?}");
            assert_eq!(listed, alone, "{name}");
        }
    }
}

/// Whether clang takes this processor for 64-bit code. It lists those when it is given another.
fn is_x86_64(name: &str) -> bool {
    static LISTED: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let flags = ["--target=x86_64", "-march=none", "-E", "-xc", "/dev/null"];
        String::from_utf8(Command::new("clang-22").args(flags).output().unwrap().stderr).unwrap()
    });
    LISTED.split([' ', ',', '\n']).any(|word| word == name)
}
