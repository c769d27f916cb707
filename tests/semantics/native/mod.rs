//! Builds the probes into one program, and runs the cases through it.

use crate::case::Case;
use crate::machine::{Machine, State, slot};
use crate::probe::Probe;
use harness::{Result, Target, process};
use llc_bridge::LLC;
use std::{collections::HashMap, fs, path::Path, process::Command, ptr};

/// The state that each case leaves.
pub fn run(machine: &Machine, probes: &[&Probe], cases: &[Case]) -> Result<Vec<State>> {
    let target = Target::named(machine.name)?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("semantics").join(machine.name);
    fs::create_dir_all(&folder)?;
    let [mir, object, program, before, after] =
        ["probes.mir", "probes.o", "probes", "before", "after"].map(|name| folder.join(name));

    fs::write(&mir, module(probes))?;
    process::run(
        Command::new(LLC)
            .args([format!("-mtriple={}", machine.triple), format!("-mattr={}", machine.features)])
            .args(["-O0", "-global-isel=0", "-start-before=finalize-isel", "-verify-machineinstrs"])
            .args(["-filetype=obj", "-o"])
            .args([&object, &mir]),
    )?;
    let sources = ["driver.c", &format!("{}.s", machine.name)]
        .map(|name| Path::new(file!()).with_file_name(name));
    process::run(
        Command::new("clang-22")
            .args(target.clang)
            .args(["-O1", "-static", "-fuse-ld=lld", "-o"])
            .args([&program, &object])
            .args(sources),
    )?;

    let numbers: HashMap<_, u128> =
        probes.iter().map(|&probe| ptr::from_ref(probe)).zip(0..).collect();
    let states = cases.iter().flat_map(|case| {
        let mut state = case.before;
        state[slot::PROBE] = numbers[&ptr::from_ref(case.probe)];
        state
    });
    fs::write(&before, states.flat_map(u128::to_le_bytes).collect::<Vec<_>>())?;
    process::filter(
        Command::new("env").args(target.full_emulator()?).arg(&program),
        &before,
        &after,
    )?;

    let bytes = fs::read(&after)?;
    assert_eq!(bytes.len(), cases.len() * size_of::<State>(), "the driver skipped a case");
    let slots: Vec<_> = bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes).collect();
    Ok(slots.as_chunks().0.to_vec())
}

/// A MIR file with a function for each probe, and the array `probes` that lists them.
fn module(probes: &[&Probe]) -> String {
    let names: Vec<_> = probes
        .iter()
        .enumerate()
        .map(|(number, probe)| format!("{}.{number}", probe.inst.name))
        .collect();
    let pointers: Vec<_> = names.iter().map(|name| format!("ptr @{name}")).collect();
    let mut text =
        format!("--- |\n  @probes = constant [{} x ptr] [{}]\n", names.len(), pointers.join(", "));
    text.extend(
        names.iter().map(|name| format!("  define void @{name}() nounwind {{ ret void }}\n")),
    );
    for (name, probe) in names.iter().zip(probes) {
        text += &format!("...\n---\nname: {name}\ntracksRegLiveness: true\nbody: |\n");
        text.extend(probe.body().iter().map(|line| format!("  {line}\n")));
    }
    text + "...\n"
}
