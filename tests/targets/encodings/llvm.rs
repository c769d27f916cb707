//! LLVM's bytes for samples.

use super::samples::Sample;
use super::{Encoded, Machine};
use harness::{Result, process};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags};
use std::{collections::HashMap, fmt::Write, fs, process::Command};

const VARIABLES: &str = "--- |
  @g = external global i8
  @dynamic = external thread_local global i8
  @initial_exec = external thread_local(initialexec) global i8
  @local_exec = external thread_local(localexec) global i8
";

pub fn assemble<'a>(
    machine: &Machine,
    samples: impl Iterator<Item = &'a Sample>,
) -> Result<Vec<Encoded>> {
    // The files stay if a tool fails.
    let mut folder = tempfile::tempdir()?;
    folder.disable_cleanup(true);
    let samples: Vec<_> = samples.collect();
    fs::write(folder.path().join("a.mir"), module(&samples)?)?;
    let tool = |name: &str, triple: &str| {
        let mut command = Command::new(name);
        command.current_dir(folder.path()).arg(format!("-{triple}={}", machine.triple));
        command.arg(format!("-mattr={}", machine.features.0));
        command
    };
    let passes = format!("-run-pass={}", machine.passes);
    process::run(tool("llc-22", "mtriple").args([&passes, "a.mir", "-o", "b.mir"]))?;
    let last = "-start-after=unpack-mi-bundles";
    process::run(tool("llc-22", "mtriple").args([
        last,
        "-O0",
        "-relocation-model=pic",
        "b.mir",
        "-o",
        "c.s",
    ]))?;
    let flags = machine.assembler_flags;
    process::run(tool("llvm-mc-22", "triple").args(flags).args([
        "-filetype=obj",
        "c.s",
        "-o",
        "d.o",
    ]))?;
    folder.disable_cleanup(false);
    read(&fs::read(folder.path().join("d.o"))?, samples.len())
}

/// Each sample lies between two labels. A function that failed selection is not verified, and so
/// may go on after a jump.
fn module(samples: &[&Sample]) -> Result<String> {
    let groups = Vec::from_iter(samples.chunk_by(|a, b| a.gap == 0 && b.gap == 0));
    let mut text = String::from(VARIABLES);
    for at in 0..groups.len() {
        writeln!(text, "  define void @f{at}() nounwind {{ unreachable }}")?;
    }
    let mut count = 0;
    for (at, group) in groups.into_iter().enumerate() {
        writeln!(
            text,
            "...\n---\nname: f{at}\nfailedISel: true\ntracksRegLiveness: true\nbody: |"
        )?;
        for (block, sample) in (0..).step_by(5).zip(group) {
            let gap = format!("INLINEASM &\".space {}\", 1", sample.gap.unsigned_abs());
            let inst = sample.text.replace("BLOCK", if sample.gap < 0 { "%bb.0" } else { "%bb.3" });
            let [start, end] =
                ["start", "end"].map(|name| format!("EH_LABEL <mcsymbol {name}{count}>"));
            let blocks = match sample.gap {
                0 => vec![format!("{start}\n    {inst}"), end],
                ..0 => vec![start, inst.clone(), end],
                _ => vec![start, inst.clone(), gap.clone(), end],
            };
            for (at, lines) in (block..).zip(blocks) {
                writeln!(text, "  bb.{at}:\n    {lines}")?;
                if sample.gap < 0 && at == 0 {
                    writeln!(text, "    {gap}")?;
                }
            }
            count += 1;
        }
    }
    Ok(text + "...\n")
}

fn read(bytes: &[u8], count: usize) -> Result<Vec<Encoded>> {
    let file = object::File::parse(bytes)?;
    let section = file.section_by_name(".text").expect("code");
    let labels: HashMap<_, _> =
        file.symbols().filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect();
    let mut relocations = Vec::new();
    for (offset, relocation) in section.relocations() {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { unreachable!("it is ELF") };
        relocations.push((offset, r_type.0, relocation.addend()));
    }
    relocations.sort_unstable();
    let code = section.data()?;
    let sample = |at| {
        let [start, end] = ["start", "end"].map(|name| labels[&*format!("{name}{at}")]);
        let [first, last] = [start, end].map(|at| relocations.partition_point(|own| own.0 < at));
        let own = relocations[first..last].iter().map(|own| (own.0 - start, own.1, own.2));
        Encoded { bytes: code[start as usize..end as usize].to_vec(), relocations: own.collect() }
    };
    Ok((0..count).map(sample).collect())
}
