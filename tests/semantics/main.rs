//! Tests the semantics that proofs trust. Every declared instruction is assembled by `llc`, run
//! under qemu or on the host, and compared with the evaluator, on awkward and random values.
//!
//! The machine verifier checks each declaration's operands, classes and implicit registers on the
//! way. Orderings and floating-point exceptions are not observed, and one NaN passes for another.
//! With `--nocapture`, the test lists the instructions that it cannot run, and why.

mod case;
mod machine;
mod native;
mod probe;
mod values;
mod wasm32;

use case::Case;
use fastrand::Rng;
use machine::Machine;
use matcher_check::semantics::Semantics;
use probe::Probe;
use std::collections::BTreeMap;

/// How many times each instruction runs, over all the choices of its immediates.
const CASES: usize = 512;

fn compare(machine: &Machine) -> harness::Result<()> {
    let folder = format!("tables/{}", machine.name);
    let model = matcher_gen::load_dir(folder.as_ref())
        .unwrap_or_else(|faults| panic!("{}", faults.render(false)));
    let (mut semantics, mut rng) = (Semantics::new(&model), Rng::with_seed(1));

    let (mut probes, mut faults) = (Vec::new(), BTreeMap::new());
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    for (index, inst) in model.insts.iter().enumerate() {
        match Probe::all(machine, &mut semantics, index, &mut rng) {
            Ok(mut variants) => {
                // Semantics may say with `assume` which immediates can be encoded.
                variants.retain(|probe| (0..32).any(|_| Case::draw(probe, &mut rng).is_some()));
                if variants.is_empty() {
                    faults.insert(&inst.name, "no input gives it a defined outcome".to_owned());
                }
                probes.push(variants);
            }
            Err(reason) => left_out.entry(reason).or_default().push(&*inst.name),
        }
    }
    for (reason, names) in &left_out {
        println!("{}: not run, {reason}: {}", machine.name, names.join(" "));
    }

    let tries = probes.iter().flat_map(|variants| {
        let is_vector = variants.first().is_some_and(|probe| (machine.has_lanes)(&probe.inst.name));
        variants.iter().cycle().take(if is_vector { CASES / 4 } else { CASES })
    });
    let cases: Vec<_> = tries.filter_map(|probe| Case::draw(probe, &mut rng)).collect();
    let finals = native::run(machine, &probes.iter().flatten().collect::<Vec<_>>(), &cases)?;
    for (case, state) in cases.iter().zip(&finals) {
        if let Err(fault) = case.check(state) {
            faults.entry(&case.probe.inst.name).or_insert(fault);
        }
    }

    // One with no semantics, such as those that only frames use, has nothing to compare.
    let (ran, declared) =
        (probes.len(), model.insts.iter().filter(|own| own.sem.is_some()).count());
    println!("{}: ran {ran} of {declared} instructions on {} inputs", machine.name, cases.len());
    let report: String = faults.iter().map(|(name, fault)| format!("\n{name}: {fault}")).collect();
    assert!(
        faults.is_empty(),
        "{} instructions differ from their semantics:{report}",
        faults.len()
    );
    assert!(ran * 10 >= declared * 9, "fewer than nine instructions in ten can be run");
    Ok(())
}

#[test]
#[ignore = "needs LLVM and qemu"]
fn riscv64() -> harness::Result<()> {
    compare(&machine::RISCV64)
}

#[test]
#[ignore = "needs LLVM and qemu"]
fn aarch64() -> harness::Result<()> {
    compare(&machine::AARCH64)
}

#[test]
#[ignore = "needs LLVM and an x86-64 host with AVX2"]
fn x86_64() -> harness::Result<()> {
    compare(&machine::X86_64)
}

#[test]
#[ignore = "needs LLVM and qemu"]
fn armv7() -> harness::Result<()> {
    compare(&machine::ARMV7)
}

#[test]
#[ignore = "needs LLVM and qemu"]
fn mipsel() -> harness::Result<()> {
    compare(&machine::MIPSEL)
}
