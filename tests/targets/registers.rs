//! Physical registers: those that are live survive, copies fit them, and the stack pointer is heeded.

use gisel::ir::{Function, PhysReg, Type};
use gisel::{Context, Selector, TARGETS, Target, build::Builder, mir, verify::Verifier};
use matcher_gen::model::Condition;
use std::{collections::BTreeSet, path::Path, process::Command};

fn target(name: &str) -> Option<&'static Target> {
    TARGETS.iter().find(|bundled| bundled.name == name).map(|bundled| bundled.target)
}

/// The selected text of one block whose lines are parted by `|`, or why there is none.
fn selected(target: &Target, lines: &str) -> Result<String, String> {
    let mut function = mir::parse(target, &format!("bb.0:\n{}", lines.replace('|', "\n"))).unwrap();
    Verifier::new().generic(target, &function).map_err(|fault| fault.message)?;
    let result = Selector::new().select(&mut Context::new(target), &mut function);
    result.map_err(|error| error.to_string())?;
    Ok(mir::print_body(target, &function))
}

fn folder(name: &str) -> String {
    format!("{}/tables/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_live_part_of_a_written_register_survives() {
    let Some(x86) = target("x86_64") else { return };
    let across = |opcode, live| {
        let start = "%a:gpr(s64) = COPY $rdi | %b:gpr(s64) = COPY $rsi";
        selected(
            x86,
            &format!(
                "{start} | %q:gpr(s64) = {opcode} %a, %b | RET 0, implicit %q, implicit ${live}"
            ),
        )
    };
    for live in ["dh", "dl", "dx", "ah", "eax"] {
        let text = across("G_UDIV", live).unwrap();
        let order = [&format!("= COPY ${live}\n"), "DIV64r", &format!("${live} = COPY")];
        assert!(order.map(|piece| text.rfind(piece).expect(&text)).is_sorted(), "{text}");
    }
    assert!(across("G_UDIV", "hdx").unwrap_err().contains("cannot be saved"));
    assert!(!across("G_UDIV", "ch").unwrap().contains("$ch = COPY"));
}

#[test]
fn a_copy_keeps_its_size() {
    for (name, register, value, fits) in [
        ("x86_64", "rax", "gpr(s32)", false),
        ("x86_64", "r12d", "gpr(s64)", false),
        ("x86_64", "ax", "gpr(s8)", false),
        ("x86_64", "xmm0", "gpr(s8)", false),
        ("x86_64", "al", "gpr(s1)", true),
        ("x86_64", "xmm0", "vecr(s32)", true),
        ("x86_64", "fp0", "psr(s32)", true),
        ("aarch64", "x20", "gpr(s32)", false),
        ("aarch64", "w0", "gpr(p0)", false),
        ("aarch64", "q9", "fpr(s64)", false),
        ("aarch64", "s0", "fpr(s16)", false),
        ("aarch64", "w0", "gpr(s8)", true),
        ("aarch64", "s0", "gpr32(s16)", true),
        ("riscv64", "f10_d", "fprb(s32)", false),
        ("riscv64", "f10_f", "fprb(s64)", false),
        ("riscv64", "x10", "gprb(s32)", true),
        ("armv7", "r0", "fprb(s64)", false),
        ("armv7", "d0", "fprb(s32)", false),
        ("mipsel", "f12", "fprb(s64)", false),
        ("amdgcn", "vcc", "sgpr(s32)", false),
        ("amdgcn", "vcc", "vcc(s1)", true),
    ] {
        let Some(target) = target(name) else { continue };
        let into = format!("%0:{value} = G_IMPLICIT_DEF\n${register} = COPY %0");
        for lines in [into, format!("%0:{value} = COPY ${register}")] {
            let function = mir::parse(target, &format!("bb.0:\n{lines}")).unwrap();
            let verdict = Verifier::new().generic(target, &function);
            assert_eq!(verdict.is_ok(), fits, "{name}: {lines}: {verdict:?}");
        }
    }
}

#[test]
#[cfg(feature = "x86_64")]
fn the_builder_refuses_a_copy_of_another_size() {
    use gisel::x86_64::{TARGET, reg};
    let mut function = Function::new();
    let mut build = Builder::new(&TARGET, &mut function);
    let value = build.argument(Type::S32, reg::EDI).unwrap();
    let refusal = build.copy_to(reg::RAX, value).unwrap_err().to_string();
    assert_eq!(refusal, "COPY cannot change a size, as from 32 to 64 bits");
    assert!(build.argument(Type::S64, reg::ESI).is_err());
    assert!(build.copy_from(Type::S16, reg::EAX).is_err());
}

#[test]
fn no_load_moves_past_a_write_to_the_stack_pointer() {
    for (name, bank, argument, writes) in [
        (
            "x86_64",
            "gpr",
            "rdi",
            &["$rsp = COPY %p", "$esp = COPY $esi", "$rsp = ADD64ri32 $rsp, 8"][..],
        ),
        (
            "riscv64",
            "gprb",
            "x10",
            &["$x2 = COPY %p", "$x2 = ADDI $x2, 16", "$x2_w = IMPLICIT_DEF"],
        ),
        ("armv7", "gprb", "r0", &["$sp = COPY %p"]),
    ] {
        let Some(target) = target(name) else { continue };
        let (narrow, wide) = if name == "armv7" { ("s8", "s32") } else { ("s32", "s64") };
        for access in ["load", "volatile load"] {
            let load_is_last = |between: &str| {
                let text = selected(target, &format!(
                    "%p:{bank}(p0) = COPY ${argument} | %n:{bank}({narrow}) = G_LOAD %p :: ({access} ({narrow}))
                     {between} | %x:{bank}({wide}) = G_SEXT %n | ${argument} = COPY %x"
                ));
                text.unwrap().lines().nth_back(1).unwrap().contains("::")
            };
            assert!(load_is_last(&format!("${argument} = COPY %p")), "{name}");
            writes.iter().for_each(|write| assert!(!load_is_last(write), "{name}: {write}"));
        }
    }
}

#[test]
fn check_tells_of_a_missing_part_or_whole() {
    let warnings = |name: &str, (old, new): (&str, &str)| {
        let mut read = |path: &str| Ok(matcher_gen::read_file(path)?.replace(old, new));
        let model = matcher_gen::load(&format!("{}/target.ron", folder(name)), &mut read).unwrap();
        let warnings = matcher_gen::lint::undeclared_overlaps(&model).into_iter();
        warnings.map(|warning| warning.message).collect::<Vec<_>>()
    };
    for bundled in TARGETS {
        assert_eq!(warnings(bundled.name, ("", "")), [""; 0], "{}", bundled.name);
    }
    let machine = |registers: &str| {
        let model = matcher_gen::load_str(&format!(
            "[Target(t), Bank(b), Class(word, b, 16), Class(byte, b, 8), Values(b, s16, word), {registers}
              Inst(NOP, {{}}, {{}}, {{defs: d, effects: side_effect}}), Rule(trap, G_TRAP(), NOP())]"
        ));
        let warnings = matcher_gen::lint::undeclared_overlaps(&model.unwrap()).into_iter();
        warnings.map(|warning| warning.message).collect::<String>()
    };
    let halves =
        "Register(a, word), Register(al, byte, {in: a}), Register(ah, byte, {in: a, offset: 8}),";
    let low_only = format!("{halves} Register(d, word), Register(dl, byte, {{in: d}}),");
    assert!(machine(&low_only).contains("no part for bits 8 to 15"));
    assert_eq!(machine(&format!("{low_only} Register(dh, byte, {{in: d, offset: 8}}),")), "");
    assert!(machine("Register(d, word), Subreg(low, 8, {word: byte}),").contains("bits 0 to 7"));
    assert!(machine(&format!("{halves} Register(d, byte),")).contains("as `al` is of `a`"));
}

/// The registers that LLVM says a function changes, if it has these lines.
fn changed_in_llvm(triple: &str, lines: &str) -> BTreeSet<String> {
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    let module = "--- |\n  define void @f() { ret void }\n  @used = global ptr @f\n...\n";
    std::fs::write(&file, format!("{module}---\nname: f\nbody: |\n  bb.0:\n{lines}")).unwrap();
    let flags =
        ["-run-pass=RegUsageInfoCollector", "-print-regusage", "-o", "-", "-mtriple", triple];
    let output = Command::new("llc-22").args(flags).arg(file.path()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && said.contains("Clobbered"), "{said}");
    said.split_whitespace().filter_map(|word| Some(word.strip_prefix('$')?.into())).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn all_that_overlaps_a_written_register_in_llvm_is_followed() {
    for bundled in TARGETS {
        let mut model = matcher_gen::load_dir(Path::new(&folder(bundled.name))).unwrap();
        // What only our own back end writes never meets LLVM's other names for a register.
        let own = model.features.iter().position(|own| &*own.llvm_name == "own-back-end");
        let is_own = |part: &Condition| matches!(*part, Condition::Is(feature, true) if Some(feature.0.into()) == own);
        model.cases.retain(|case| !case.needs.conjuncts().iter().any(is_own));
        let table = bundled.target.table();
        let name = |reg: &PhysReg| table.str(table.registers[usize::from(reg.0)].name).to_owned();
        let tracked = model.tracked_registers();
        let written = tracked.iter().filter(|reg| usize::from(reg.0) < model.registers.len());
        let lines: String =
            written.map(|reg| format!("    ${} = IMPLICIT_DEF\n", name(reg))).collect();
        let triple = table.str(table.triples[0]);
        let changed = &changed_in_llvm(triple, &lines) - &changed_in_llvm(triple, "");
        assert_eq!(changed, tracked.iter().map(name).collect(), "{}", bundled.name);
    }
}
