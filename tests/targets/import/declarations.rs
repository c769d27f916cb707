//! Our instructions beside LLVM's: operands, classes, ties, implicit registers, effects and features.

use harness::Result;
use matcher_gen::model::{Condition, InstDecl, Model, Param, Setting, Unmet};
use matcher_runtime::Features;
use matcher_runtime::ir::{Class, Effects, PhysReg};
use matcher_runtime::table::Feature;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// The differences that are meant: the target, how the instructions' names start, what differs, and why.
const MEANT: &[(&str, &str, &str, &str)] = &[
    (
        "mipsel",
        "PseudoSDIV PseudoUDIV",
        "effects",
        "a division by zero is undefined, so need not trap",
    ),
    ("x86_64", "DIV IDIV", "effects", "a division by zero is undefined, so need not trap"),
    (
        "armv7",
        "UBFX SBFX RSBrr",
        "effects",
        "with no pattern to go by, TableGen assumes a side effect",
    ),
    (
        "amdgcn",
        "S_INDIRECT_REG V_INDIRECT_REG",
        "effects",
        "they touch only the registers that they name",
    ),
    (
        "aarch64",
        "XPACLRI TLSDESC_CALLSEQ",
        "effects",
        "they touch only the registers that they name",
    ),
    (
        "aarch64",
        "CAS SWP LDADD LDAR LDCLR LDEOR LDSET LDSM LDUM STLR",
        "effects",
        "their accesses have orderings",
    ),
    ("armv7", "LEApcrel", "effects", "it only computes an address"),
    ("armv7", "LDRcp", "classes", "its base is always an entry of the constant pool"),
    ("aarch64", "SQDMULH SQRDMULH", "effects", "integers raise no floating-point exception"),
    ("amdgcn", "S_INDIRECT_REG", "classes", "`sgpr_1024` has the registers of `sreg_1024`"),
    (
        "x86_64",
        "TAILJMPr64",
        "classes",
        "only our back end builds it, and chooses the register itself",
    ),
    ("riscv64", "PseudoLA_TLS_IE", "uses", "our semantics read the thread pointer"),
    ("x86_64", "CVTSI2SDrr", "uses", "it is exact, and a use that it does not need is harmless"),
];

/// Each difference that is not meant.
pub fn compare(bundled: &str, imported: &Path) -> Result<Vec<String>> {
    let ours =
        matcher_gen::load_dir(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tables").join(bundled))?;
    let theirs = matcher_gen::load_dir(imported)?;
    let by_name: HashMap<_, _> = theirs.insts.iter().map(|inst| (&inst.name, inst)).collect();
    let pairs: Vec<_> =
        ours.insts.iter().filter_map(|own| Some((own, *by_name.get(&own.name)?))).collect();
    println!(
        "{bundled}: {} of {} instructions are compared with LLVM's",
        pairs.len(),
        ours.insts.len()
    );
    assert!(pairs.len() * 4 >= ours.insts.len() * 3);
    let mut faults = Vec::new();
    for (own, other) in pairs {
        for (what, detail) in differences((&ours, own), (&theirs, other)) {
            let is_meant = |&(target, starts, meant, _): &(&str, &str, &str, &str)| {
                (target, meant) == (bundled, what)
                    && starts.split(' ').any(|start| own.name.starts_with(start))
            };
            faults.extend(
                (!MEANT.iter().any(is_meant))
                    .then(|| format!("{bundled} {} {what}: {detail}", own.name)),
            );
        }
    }
    Ok(faults)
}

type Side<'a> = (&'a Model, &'a InstDecl);

fn differences((ours, own): Side, (theirs, other): Side) -> Vec<(&'static str, String)> {
    let mut all = Vec::new();
    let mut same = |what, show: &dyn Fn(Side) -> String| {
        let (one, other) = (show((ours, own)), show((theirs, other)));
        all.extend((one != other).then(|| (what, format!("{one}, and LLVM has {other}"))));
        one == other
    };
    let is_aligned =
        same("operands", &|(_, inst)| format!("{} and {}", inst.results.len(), inst.inputs.len()));
    let names = |model: &Model, all: &[PhysReg]| {
        format!("{:?}", Vec::from_iter(all.iter().map(|&own| &model.register(own).name)))
    };
    same("defs", &|(model, inst)| names(model, &inst.implicit_defs));
    same("uses", &|(model, inst)| names(model, &inst.implicit_uses));
    same("ties", &|(_, inst)| format!("{:?}", BTreeSet::from_iter(&inst.ties)));
    same("early", &|(_, inst)| format!("{:?}", BTreeSet::from_iter(&inst.early)));
    // To claim more than LLVM does costs only speed.
    let mut lacking = other.effects - own.effects;
    if own.effects.intersects(Effects::SIDE_EFFECT | Effects::CALL) {
        lacking -= Effects::LOAD | Effects::STORE;
    }
    // Nothing moves or drops an instruction that transfers control.
    if own.effects.intersects(Effects::CALL | Effects::RETURN | Effects::BRANCH) {
        lacking -= Effects::SIDE_EFFECT;
    }
    all.extend((!lacking.is_empty()).then(|| ("effects", format!("it lacks {lacking:?}"))));
    let params =
        |inst: &InstDecl| inst.results.iter().chain(&inst.inputs).cloned().collect::<Vec<Param>>();
    for (one, other) in params(own).iter().zip(params(other)).filter(|_| is_aligned) {
        let name = one.kind.class.map(|class| &ours.class(class).name);
        let position = theirs.classes.iter().position(|class| Some(&class.name) == name);
        let class = position.map(|at| Class(at as u16 + Class::FIRST));
        let suits = match (name, other.kind.class) {
            (Some(_), Some(wanted)) => class.is_some_and(|class| theirs.is_within(class, wanted)),
            (Some(_), None) => other.kind.any,
            (None, Some(_)) => one.kind.noreg || one.kind.any || one.kind.imm.is_some(),
            (None, None) => true,
        };
        let wanted = other.kind.class.map(|class| &theirs.class(class).name);
        all.extend((!suits).then(|| {
            ("classes", format!("`{}` is in {name:?}, and LLVM has {wanted:?}", one.name))
        }));
    }
    if !is_enough(ours, &own.needs, theirs, &other.needs) {
        all.push(("features", format!("LLVM needs {}", theirs.condition_text(&other.needs))));
    }
    all
}

/// Whether LLVM's condition can hold wherever ours does. A feature that our target does not declare is
/// part of its baseline, so it may be taken either way; one that it declares is on only if ours asks for it.
fn is_enough(ours: &Model, own: &Condition, theirs: &Model, other: &Condition) -> bool {
    let Ok(least) = ours.satisfy(own, &Setting::default(), &Features::NONE) else { return false };
    let (mut on, mut declared) = (Features::NONE, Features::NONE);
    for (number, feature) in (0..).zip(&theirs.features) {
        let Some(at) = ours.features.iter().position(|own| own.llvm_name == feature.llvm_name)
        else {
            continue;
        };
        declared |= Feature(number).into();
        if (least.on | ours.base_features).has(Feature(at as u16)) {
            on |= feature.implies;
        }
    }
    theirs.satisfy(other, &Setting { on, off: declared & !on }, &Features::NONE).err()
        != Some(Unmet::Never)
}
