//! Imported rules beside `llc`, on LLVM's own tests of its selector.
//!
//! Both keep the numbers of registers, so each result of a generic instruction can be followed to the opcode
//! that defines it afterwards. `llc` does not say whether its table or its C++ chose that. An opcode that no
//! imported rule builds did not come from the table's imported part, and other differences are listed here.

use harness::{Cache, Result, llvm_tests::Test};
use matcher_gen::model::Step;
use matcher_runtime::{Context, Selector, Target, ir::Function, mir};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

/// Where LLVM's C++ gets in before its table: the target, the generic opcode, and what `llc` gives.
const BY_CODE: &[(&str, &str, &str)] = &[
    // These patterns wait for a predicate or a renderer.
    ("Mips", "G_XOR", "XORi"),
    ("ARM", "G_CONSTANT", "t2MOVi"),
    ("AArch64", "G_MUL", "SMADDLrrr"),
    ("AArch64", "G_CONSTANT", "SUBREG_TO_REG"),
    // These are selected by hand: zeros, constant splats, shifts by constants, and lanes behind copies.
    ("AArch64", "G_CONSTANT", "COPY"),
    ("AArch64", "G_DUP", "MOVI"),
    ("AArch64", "G_SHL", "UBFMXri"),
    ("AArch64", "G_SEXT", "SMOVvi32to64"),
];

/// LLVM takes these from the triple, or has them on unless it is told otherwise.
fn implied_features(text: &str) -> &'static str {
    let triple = text.lines().find(|line| line.contains("target triple")).unwrap_or_default();
    match triple.split('"').nth(1).unwrap_or_default() {
        own if own.starts_with("aarch64_be") || own.starts_with("arm64eb") => "",
        own if ["aarch64", "arm64", "mipsel"].iter().any(|start| own.starts_with(start)) => {
            "+isLittleEndian,+isLittle"
        }
        own if own.starts_with("thumbv7") => "+useMulOps,+thumb-mode,+armv7-a",
        own if own.starts_with("thumb") => "+useMulOps,+thumb-mode",
        own if own.starts_with("armv7") => "+useMulOps,+armv7-a",
        own if own.starts_with("arm") => "+useMulOps",
        _ => "",
    }
}

/// For each function and register, the opcode that defines it.
fn definitions(text: &str) -> BTreeMap<(&str, &str), &str> {
    let (mut all, mut function) = (BTreeMap::new(), "");
    for line in text.lines() {
        function = line.strip_prefix("name:").map_or(function, str::trim);
        let Some((result, rest)) =
            line.trim_start().trim_start_matches("early-clobber ").split_once(" = ")
        else {
            continue;
        };
        let mut words = rest
            .split([' ', ','])
            .skip_while(|word| !word.contains(|own: char| own.is_ascii_uppercase()));
        if let (true, Some(opcode)) = (result.starts_with('%'), words.next()) {
            let register = result.split([':', '(', ',']).next().unwrap_or_default();
            all.insert((function, register), opcode);
        }
    }
    all
}

/// Selects what the rules can of each function, and leaves the rest as it is.
fn select(target: &Target, text: &str) -> Option<String> {
    let file = mir::File::parse(text).ok()?;
    let overrides = mir::Overrides { features: implied_features(text), pic: None };
    let (mut reader, mut out) = (mir::Reader::new(&file, target, overrides), String::new());
    for &document in file.documents() {
        let mut function = Function::new();
        let Ok(header) = reader.open(document) else { continue };
        let mut context = Context::new(target).with_features(header.features);
        if reader.read(&mut function).is_ok()
            && Selector::new()
                .select_with(&mut context, &mut function, &mut (), &mut |_, _| true)
                .is_ok()
        {
            reader.write(&function, &mut out);
        }
    }
    Some(out)
}

/// Each difference that is not known to come from LLVM's C++.
pub fn compare(source: &Path, name: &str, folder: &Path) -> Result<Vec<String>> {
    let model = matcher_gen::load_dir(folder)?;
    let target = matcher_gen::compile(&model)?.target;
    let steps = model.cases.iter().flat_map(|case| &case.steps);
    let built: HashSet<_> = steps
        .filter_map(|step| {
            if let Step::Inst(own) = step { Some(model.opcode_name(own.opcode)) } else { None }
        })
        .collect();
    let cache = Cache::open()?;
    let (mut counts, mut faults) = (HashMap::<_, usize>::new(), Vec::new());
    let mut by_code = BTreeMap::new();
    for test in Test::all(source, name, Some)? {
        let (Ok(input), Ok(theirs)) = (test.input(&cache)?, test.selected_by_llvm(&cache)?) else {
            continue;
        };
        let (input, theirs) = (input.text()?, theirs.text()?);
        let ours = select(&target, &input).unwrap_or_default();
        let (ours, theirs) = (definitions(&ours), definitions(&theirs));
        for (key, generic) in definitions(&input).into_iter().filter(|own| own.1.starts_with("G_"))
        {
            let is_selected = |own: &&str| !own.starts_with("G_");
            let Some(other) = theirs.get(&key).copied().filter(is_selected) else { continue };
            let is_known = |&(target, opcode, starts): &(&str, &str, &str)| {
                (target, opcode) == (name, generic)
                    && starts.split(' ').any(|start| other.starts_with(start))
            };
            let outcome = match ours
                .get(&key)
                .copied()
                .filter(|own| is_selected(own) && !generic.contains("PHI"))
            {
                None => "no rule fired",
                Some(own) if own == other => "the same",
                Some(own) if !built.contains(other) || BY_CODE.iter().any(is_known) => {
                    *by_code
                        .entry(format!("{generic} is {own}, and {other} in LLVM"))
                        .or_insert(0) += 1;
                    "chosen by C++"
                }
                Some(own) => {
                    let file = &test.name;
                    faults.push(format!(
                        "{name} {generic} is {own}, and {other} in LLVM: {file} {key:?}"
                    ));
                    "different"
                }
            };
            *counts.entry(outcome).or_default() += 1;
        }
    }
    println!("{name}, results in LLVM's tests: {:?}", BTreeMap::from_iter(&counts));
    by_code.iter().for_each(|(difference, count)| println!("  {count}: {difference}"));
    assert!(counts.get("the same").is_some_and(|&same| same >= 50));
    Ok(faults)
}
