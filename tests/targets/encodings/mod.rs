//! Every encoding agrees with `llvm-mc`, on random and extreme operands.
//!
//! The instructions have LLVM's names, so each sample is written as MIR, which `llc` expands and
//! prints as assembly. `llvm-mc` assembles that, and its bytes and relocations must be ours.

mod llvm;
mod machines;
mod samples;

use harness::Result;
use machines::{AARCH64, Machine, RISCV64, X86_64};
use matcher_emit::encode::{Arg, Assembler, show};
use matcher_gen::Model;
use matcher_runtime::{Features, Target, ir::Opcode};
use samples::Sample;
use std::{collections::BTreeMap, path::Path};

/// Bytes, and the offset, type and addend of each of their relocations.
#[derive(PartialEq)]
struct Encoded {
    bytes: Vec<u8>,
    relocations: Vec<(u64, u32, i64)>,
}

impl std::fmt::Display for Encoded {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let code = self.bytes.chunk_by(|&a, &b| a == 0 && a == b);
        code.into_iter().try_for_each(|run| match run.len() {
            1 => write!(out, "{:02x} ", run[0]),
            len => write!(out, "({len} zeros) "),
        })?;
        write!(out, "{:?}", self.relocations)
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start).is_some_and(|name| (0..=name.len()).any(|at| fits(rest, &name[at..])))
}

fn load(name: &str) -> Result<(Model, Target)> {
    let model =
        matcher_gen::load_dir(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tables").join(name))?;
    let target = matcher_gen::compile(&model)?.target;
    Ok((model, target))
}

fn encode(target: &Target, features: Features, opcode: Opcode, sample: &Sample) -> Option<Encoded> {
    let mut assembler = Assembler::new(target);
    assembler.start(features);
    let (label, filler) = (assembler.label(), vec![0; sample.gap.unsigned_abs()]);
    if sample.gap < 0 {
        assembler.bind(label);
        assembler.data(&filler);
    }
    assembler.inst(opcode, &sample.args).ok()?;
    if sample.gap >= 0 {
        assembler.data(&filler);
        assembler.bind(label);
    }
    let code = assembler.finish().ok()?;
    let mut relocations = Vec::new();
    for own in code.relocations {
        let (row, offset) = (own.fixup.row(target), u64::from(own.offset));
        relocations.push((offset, row.elf, own.addend));
        relocations.extend(row.pair.map(|(at, elf)| (offset + u64::from(at), elf, 0)));
    }
    Some(Encoded { bytes: code.bytes.to_vec(), relocations })
}

fn agrees_with_llvm(machine: &Machine) -> Result<()> {
    let (model, target) = load(machine.name)?;
    let features = machine.features.1.into_iter().fold(target.base_features(), |all, name| {
        target.with_feature(all, name, true).expect("it is declared")
    });
    let (mut random, mut cases, mut faults) =
        (fastrand::Rng::with_seed(1), vec![], BTreeMap::new());
    for opcode in target.opcodes() {
        let Some(inst) = model.inst(opcode).filter(|inst| inst.encoding.is_some()) else {
            continue;
        };
        let before = cases.len();
        for gap in samples::gaps(inst) {
            // Some draws fit no encoding, such as `ah` beside `r8b`, or a symbol with the wrong flag.
            cases.extend((0..1000).find_map(|_| {
                let sample = samples::draw(machine, &model, inst, &mut random, gap)?;
                let ours = encode(&target, features, opcode, &sample);
                let text = &sample.text;
                if ours.is_none() && !text.contains('@') && !(machine.may_refuse)(text) {
                    faults.insert(opcode.0, format!("{text} is refused"));
                }
                ours.map(|ours| (opcode, sample, ours))
            }));
        }
        if cases.len() == before {
            faults.insert(opcode.0, format!("{} takes none of its samples", inst.name));
        } else if machine.own.iter().any(|pattern| fits(pattern, &inst.name)) {
            cases.truncate(before);
        }
    }
    let theirs = llvm::assemble(machine, cases.iter().map(|(_, sample, _)| sample))?;
    assert!(cases.len() > 1000 && cases.len() == theirs.len());
    for ((opcode, sample, ours), theirs) in cases.iter().zip(theirs) {
        if *ours != theirs {
            let inst = show(&target, *opcode, &sample.args, &|_| "g");
            faults.insert(opcode.0, format!("{inst}\n  ours {ours}\n  LLVM {theirs}"));
        }
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults.into_values()).join("\n"));
    println!("{} samples agree", cases.len());
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn x86_64_agrees_with_llvm() -> Result<()> {
    agrees_with_llvm(&X86_64)
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn aarch64_agrees_with_llvm() -> Result<()> {
    agrees_with_llvm(&AARCH64)
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn riscv64_agrees_with_llvm() -> Result<()> {
    agrees_with_llvm(&RISCV64)?;
    let features = ("+m,+a,+f,+d,+zba,+zbb,+zbs,+zfh,+zicond,+zacas,+zabha", Some("no-c"));
    agrees_with_llvm(&Machine { features, ..RISCV64 })
}

#[test]
fn check_tells_of_an_instruction_without_an_encoding() {
    let warnings = |name: &str, (old, new): (&str, &str)| {
        let root = format!("{}/tables/{name}/target.ron", env!("CARGO_MANIFEST_DIR"));
        let mut read = |path: &str| Ok(matcher_gen::read_file(path)?.replace(old, new));
        let model = matcher_gen::load(&root, &mut read).unwrap();
        Vec::from_iter(
            matcher_gen::lint::missing_encodings(&model).into_iter().map(|own| own.message),
        )
    };
    for bundled in gisel::TARGETS {
        assert_eq!(warnings(bundled.name, ("", "")), [""; 0], "{}", bundled.name);
    }
    let found = warnings("x86_64", (", encoding: 0xcc", ""));
    assert_eq!(found, ["rules build `INT3`, which has no `encoding`"]);
}

#[test]
fn an_operand_that_does_not_fit_adds_nothing() -> Result<()> {
    let (_, target) = load("x86_64")?;
    let opcode = target.opcodes().find(|&own| target.opcode_name(own) == Some("PUSH64i32"));
    let (opcode, mut assembler) = (opcode.expect("it is declared"), Assembler::new(&target));
    let error = assembler.inst(opcode, &[Arg::Imm(1 << 31)]).unwrap_err().to_string();
    assert_eq!(error, "cannot encode `PUSH64i32 2147483648`: operand 0 does not suit `c`");
    assembler.inst(opcode, &[Arg::Imm(-1)])?;
    assert_eq!(assembler.finish()?.bytes, [0x6a, 0xff]);
    Ok(())
}
