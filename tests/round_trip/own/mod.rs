//! Programs through our own back end, with nothing left to LLVM.

use crate::{GISEL, signatures};
use anyhow::ensure;
use harness::user::{Way, Workshop};
use harness::{Cache, Result, Suite, Target, gcc, own};
use std::path::{Path, PathBuf};

/// The targets that have a back end.
const TARGETS: [&str; 3] = ["x86_64", "aarch64", "riscv64"];

fn targets() -> impl Iterator<Item = &'static Target> {
    TARGETS.iter().map(|name| Target::named(name).unwrap())
}

fn is_host(target: &Target) -> bool {
    cfg!(target_os = "linux") && target.name == std::env::consts::ARCH
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/round_trip").join(name)
}

/// Runs a check at -O0 and -O2 on each target, and reports every failure.
fn on_each(check: impl Fn(&Workshop, &'static Target, u8) -> Result<()>) {
    let mut report = String::new();
    for (target, level) in targets().flat_map(|target| [(target, 0), (target, 2)]) {
        let shop = Workshop::new(GISEL, target, level).unwrap().by(Way::Object);
        if let Err(error) = check(&shop, target, level) {
            report += &format!("{} -O{level}: {error:#}\n", target.name);
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// A program must print what clang's build does, as an object and, on the host, in memory.
fn agrees_with_clang(name: &str, flags: &str, library: Option<&str>) {
    on_each(|shop, target, _| {
        let linked = library.map(|name| format!("-l:{name}"));
        let run = |object| shop.run(&[&[object], linked.as_deref().as_slice()].concat());
        shop.emit_ir(&source(name), flags, "program.ll")?;
        shop.clang(&shop.path("program.ll"), "-O0", "-c", "clang.o")?;
        let expected = run("clang.o")?;
        shop.compile("program.ll", "program.o", &[])?;
        assert_eq!(run("program.o")?, expected, "{}", target.name);
        if is_host(target) {
            let options: Vec<_> = library.iter().flat_map(|name| ["--library", name]).collect();
            assert_eq!(shop.run_in_memory("program.ll", &options)?, expected);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn the_corpus_runs() {
    let slices = [
        ("O2-plain", "small lua zlib csmith:0..3"),
        ("O0-plain O2-static-plain O2-pic-ext-plain", "control floats frames csmith:3..4"),
    ];
    for (configs, programs) in slices {
        let suite = Suite::new(targets().collect(), configs, programs).unwrap();
        let check = |build: &harness::Build| {
            own::check(GISEL.as_ref(), build, Way::Object)?;
            let is_wanted = is_host(build.target) && build.program.name != "lua";
            if is_wanted { own::check(GISEL.as_ref(), build, Way::Memory) } else { Ok(()) }
        };
        suite.map(0, check).unwrap().into_iter().for_each(Result::unwrap);
    }
}

#[test]
#[ignore = "needs LLVM 22, qemu and GCC's tests: run scripts/test"]
fn a_slice_of_gccs_tests_runs() {
    let programs = gcc::programs(&Cache::open().unwrap()).unwrap();
    on_each(|_, target, level| {
        let slice: Vec<_> = programs.iter().skip(level.into()).step_by(70).cloned().collect();
        let way = if is_host(target) && level == 0 { Way::Memory } else { Way::Object };
        let tally = gcc::run(GISEL.as_ref(), target, level, way, &slice)?;
        ensure!(tally.failures.is_empty() && tally.passed >= 18, "{tally:?}");
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn both_sides_of_a_call_agree_with_clang() {
    on_each(|_, target, level| signatures::compare(target, level, Way::Object));
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn values_survive_allocation_and_every_range_has_a_far_case() {
    agrees_with_clang("own/code.c", "", None);
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn masked_accesses_touch_only_the_lanes_that_are_on() {
    agrees_with_clang("own/masked.c", "", None);
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn vectorised_searches_and_sums_run() -> Result<()> {
    agrees_with_clang("own/searches.c", "", None);
    let shop = Workshop::new(GISEL, Target::named("aarch64")?, 2)?;
    shop.emit_ir(&source("own/searches.c"), "", "program.ll")?;
    let ir = harness::process::read(&shop.path("program.ll"))?;
    assert!(ir.contains("llvm.experimental.cttz.elts") && ir.contains("partial.reduce.add"));
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_mask_that_is_partly_in_lanes_becomes_an_integer() -> Result<()> {
    let shop = Workshop::new(GISEL, Target::named("x86_64")?, 2)?.by(Way::Object);
    shop.compile(&source("own/frozen.ll").to_string_lossy(), "a.o", &[])?;
    assert_eq!(shop.run(&["a.o"])?, "1\n2\n");
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn the_bytes_of_an_unaligned_load_are_joined_without_extensions() -> Result<()> {
    let shop = Workshop::new(GISEL, Target::named("riscv64")?, 2)?.by(Way::Object);
    let program = "long get(char *p) { long x; __builtin_memcpy(&x, p, 8); return x; }";
    std::fs::write(shop.path("a.c"), program)?;
    shop.emit_ir(&shop.path("a.c"), "", "a.ll")?;
    shop.compile("a.ll", "a.o", &[])?;
    let code = shop.disassemble("a.o")?;
    assert_eq!(["lbu", "slli", "srli"].map(|name| code.matches(name).count()), [8, 7, 0], "{code}");
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_vectorised_loop_loads_its_constants_before_it_starts() -> Result<()> {
    let shop = Workshop::new(GISEL, Target::named("x86_64")?, 2)?.by(Way::Object);
    shop.emit_ir(&source("../programs/vectors.c"), "", "program.ll")?;
    shop.compile("program.ll", "program.o", &[])?;
    let mut objdump = std::process::Command::new("llvm-objdump-22");
    objdump.arg("--disassemble-symbols=quantise").arg(shop.path("program.o"));
    let code = harness::process::stdout(&mut objdump)?;
    let (first, last) = (code.find("mulps").unwrap(), code.rfind("cvttps2dq").unwrap());
    assert!(!code[first..last].contains("%rip"), "{code}");
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn the_stack_is_safe() {
    agrees_with_clang("own/stack.c", "-fstack-protector-strong", None);
}

/// clang gets neither of these right by default, so the program is judged by itself.
#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn large_frames_stop_at_the_guard_page_and_arguments_are_aligned() {
    on_each(|shop, _, _| {
        shop.emit_ir(&source("own/probes.c"), "", "probes.ll")?;
        shop.compile("probes.ll", "probes.o", &[])?;
        ensure!(shop.run(&["probes.o"])? == "fixed: guard\nvariable: guard\n24 24 24 24 ");
        Ok(())
    });
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[ignore = "needs LLVM 22: run scripts/test"]
fn each_instruction_can_be_unwound_and_keeps_nothing_below_the_stack() {
    for (level, flags) in [(0, ""), (2, ""), (2, "-fno-omit-frame-pointer")] {
        let shop =
            Workshop::new(GISEL, Target::named("x86_64").unwrap(), level).unwrap().by(Way::Object);
        shop.clang(&source("own/steps.c"), "-DWATCHER", "-c", "watcher.o").unwrap();
        shop.emit_ir(&source("own/steps.c"), flags, "steps.ll").unwrap();
        shop.compile("steps.ll", "steps.o", &[]).unwrap();
        assert_eq!(shop.run(&["steps.o", "watcher.o"]).unwrap(), "right, with 0 steps lost\n");
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn symbols_link_as_clangs_do() {
    on_each(|shop, _, _| {
        let outputs = ["clang", "own"].map(|maker| -> Result<_> {
            for (part, flags) in [("library", "-fPIC"), ("main", "-fcommon"), ("other", "-fcommon")]
            {
                let (flags, object) = (format!("{flags} -DPART_{part}"), format!("{part}.o"));
                shop.emit_ir(&source("own/linking.c"), &flags, "part.ll")?;
                match maker {
                    "own" => shop.compile("part.ll", &object, &[]).map(drop)?,
                    _ => shop.clang(&source("own/linking.c"), &flags, "-c", &object)?,
                }
            }
            shop.clang(&shop.path("library.o"), "-fuse-ld=lld", "-shared", "libpart.so")?;
            shop.run(&["main.o", "other.o", "./libpart.so", "-Wl,--gc-sections"])
        });
        let [theirs, ours] = outputs;
        assert_eq!(ours?, theirs?);
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn cpp_throws_and_catches() {
    agrees_with_clang("programs/exceptions.cpp", "-std=c++14 -w", Some("libstdc++.so.6"));
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn another_abi_is_not_guessed_at() {
    for (name, flags) in [
        ("aarch64", "-ffixed-x20"),
        ("aarch64", "-mbranch-protection=standard"),
        ("aarch64", "-mtp=el1"),
        ("aarch64", "-fstack-clash-protection"),
        ("x86_64", "-mharden-sls=all"),
        ("riscv64", "-ffixed-x20"),
        ("riscv64", "-mabi=lp64"),
    ] {
        let shop = Workshop::new(GISEL, Target::named(name).unwrap(), 2).unwrap().by(Way::Object);
        std::fs::write(shop.path("a.c"), "double twice(double x) { return x + x; }").unwrap();
        shop.emit_ir(&shop.path("a.c"), flags, "a.ll").unwrap();
        let error = shop.compile("a.ll", "a.o", &[]).err().map(|error| format!("{error:#}"));
        assert!(error.is_some_and(|own| own.contains("the back end does not")), "{name} {flags}");
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn cpp_runs_threads() {
    agrees_with_clang("own/threads.cpp", "-std=c++14", Some("libstdc++.so.6"));
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn riscv_code_runs_under_either_code_model() {
    let shop = Workshop::new(GISEL, Target::named("riscv64").unwrap(), 2).unwrap().by(Way::Object);
    let outputs = ["medlow", "medany"].map(|model| {
        let flags = format!("-fno-pic -mcmodel={model}");
        shop.emit_ir(&source("own/code.c"), &flags, "code.ll").unwrap();
        shop.compile("code.ll", "code.o", &[]).unwrap();
        let is_absolute = shop.disassemble("code.o").unwrap().contains("R_RISCV_HI20");
        assert_eq!(is_absolute, model == "medlow");
        shop.run(&["code.o", "-static"]).unwrap()
    });
    assert_eq!(outputs[0], outputs[1]);
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn riscv_code_uses_the_optional_extensions() -> Result<()> {
    let target = Target::named("riscv64")?;
    let emulator = target.full_emulator()?;
    let emulator: Vec<_> = emulator.iter().map(String::as_str).collect();
    for (way, extensions, wanted) in [
        (Way::Object, "zfh_zicond_zacas_zabha", "fadd.h czero.eqz amocas.b amoadd.h"),
        (Way::Object, "zfhmin_zabha", "fcvt.s.h amoadd.b lr.w"),
        (Way::RoundTrip, "zfh_zicond_zacas_zabha", "fadd.h czero.eqz"),
    ] {
        let shop = Workshop::new(GISEL, target, 2)?.by(way);
        let flags = format!("-march=rv64gc_{extensions} -fno-math-errno -ffp-contract=off");
        shop.emit_ir(&source("own/extensions.c"), &flags, "program.ll")?;
        shop.clang(&shop.path("program.ll"), &flags, "-c", "clang.o")?;
        shop.compile("program.ll", "program.o", &[])?;
        let [ours, theirs] = ["program.o", "clang.o"].map(|own| shop.run_under(&emulator, &[own]));
        assert_eq!(ours?, theirs?, "{extensions}");
        let mut objdump = std::process::Command::new("llvm-objdump-22");
        objdump.args(["-d", "--mattr=+a,+zfh,+zicond,+zacas,+zabha"]).arg(shop.path("program.o"));
        let code = harness::process::stdout(&mut objdump)?;
        wanted.split(' ').for_each(|word| assert!(code.contains(word), "{extensions}: {word}"));
    }
    Ok(())
}
