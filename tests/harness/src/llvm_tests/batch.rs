//! Selecting the functions of many files in few runs of `gisel`, each of which must load the rules.
//!
//! Files for one triple become one file. Each has a tag, which goes before its global names and
//! is taken out of the result again.

use crate::{Cache, Selector};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, HashMap};
use std::fs;

/// A module, and the functions that count in it.
pub struct Unit<'a> {
    /// The IR, without the marks of its YAML document.
    pub module: String,
    pub relocation_model: &'a str,
    /// Their names and documents.
    pub functions: Vec<(String, String)>,
}

/// For the number of a unit and a function's name, its selected document or why it has none.
pub type Outcomes = BTreeMap<(usize, String), Result<String, String>>;

/// A file of one module and some functions.
pub fn file<'a>(module: &str, documents: impl IntoIterator<Item = &'a str>) -> String {
    let documents = documents.into_iter().map(|text| format!("---\n{}\n", text.trim_end()));
    format!("--- |\n{module}...\n{}", documents.collect::<String>())
}

pub fn select(selector: &Selector, cache: &Cache, units: &[Unit]) -> Result<Outcomes> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for (number, unit) in units.iter().enumerate().filter(|(_, unit)| !unit.functions.is_empty()) {
        let triple = unit.module.lines().find(|line| line.starts_with("  target triple"));
        // Types, metadata and comdats get no tags.
        let is_alone = ["\n  %", "\n  !", "\n  $"].iter().any(|start| unit.module.contains(start));
        let key = (triple, unit.relocation_model, is_alone.then_some(number));
        batches.entry(key).or_default().push(number);
    }
    let mut outcomes = Outcomes::new();
    for numbers in batches.values() {
        run(selector, cache, units, numbers, &mut outcomes)?;
    }
    Ok(outcomes)
}

fn tag(number: usize) -> String {
    format!("unit{number}.")
}

fn with_tags(text: &str, tag: &str) -> String {
    let tagged = text.replace('@', &format!("@{tag}"));
    tagged
        .replace(&format!("@{tag}\""), &format!("@\"{tag}"))
        .replace(&format!("{tag}llvm."), "llvm.")
}

/// A module with its own names and groups of attributes. Intrinsics need no declarations.
fn tagged_module(module: &str, number: usize) -> String {
    let is_shared = |line: &&str| line.starts_with("  declare") && line.contains("@llvm.");
    let lines: String = module.split_inclusive('\n').filter(|line| !is_shared(line)).collect();
    with_tags(&lines, &tag(number)).replace(" #", &format!(" #{}000", number + 1))
}

fn run(
    selector: &Selector,
    cache: &Cache,
    units: &[Unit],
    numbers: &[usize],
    outcomes: &mut Outcomes,
) -> Result<()> {
    let module: String = numbers.iter().map(|&at| tagged_module(&units[at].module, at)).collect();
    let mut pending = Vec::new();
    for &number in numbers {
        for (name, text) in &units[number].functions {
            let (tag, body) = (tag(number), text.split_once('\n').unwrap_or_default().1);
            pending.push((
                (number, name.clone()),
                format!("name: '{tag}{name}'\n{}", with_tags(body, &tag)),
            ));
        }
    }
    let scratch = cache.scratch()?;
    let (input, output) = (scratch.path().join("in.mir"), scratch.path().join("out.mir"));
    // An error ends the run, so its function is taken out and the others are tried again.
    while !pending.is_empty() {
        let text = file(&module, pending.iter().map(|(_, text)| &**text));
        fs::write(&input, &text)?;
        let mut command = selector.command("select", &input, &output);
        command.args(["--relocation-model", units[numbers[0]].relocation_model]);
        let ended = command.output().with_context(|| format!("cannot run {command:?}"))?;
        let said = String::from_utf8_lossy(&ended.stderr);
        let mut causes = causes(&said, &format!("{}:", input.display()), &text);
        let mut cause_of =
            |at: usize, number| Some(causes.remove(&Some(at))?.replace(&tag(number), ""));
        if ended.status.success() {
            let result = crate::process::read(&output)?;
            for (at, ((key, _), function)) in
                pending.drain(..).zip(llc_bridge::functions(&result)).enumerate()
            {
                let outcome = match function.failed {
                    true => Err(cause_of(at, key.0).unwrap_or_default()),
                    false => Ok(function.text.replace(&tag(key.0), "")),
                };
                outcomes.insert(key, outcome);
            }
            break;
        }
        let before = pending.len();
        for at in (0..before).rev() {
            if let Some(cause) = cause_of(at, pending[at].0.0) {
                outcomes.insert(pending.remove(at).0, Err(cause));
            }
        }
        if pending.len() == before {
            // Whatever else has no place in the input is a fault of the rules or of the command.
            let option = said.lines().next().filter(|line| line.contains("--relocation-model"));
            let cause = causes.get(&None).map(String::as_str).or(option);
            let Some(cause) = cause else { bail!("{command:?}: {said}") };
            if numbers.len() == 1 {
                let cause = cause.replace(&tag(numbers[0]), "");
                outcomes.extend(pending.into_iter().map(|(key, _)| (key, Err(cause.clone()))));
                return Ok(());
            }
            let (first, second) = numbers.split_at(numbers.len() / 2);
            run(selector, cache, units, first, outcomes)?;
            return run(selector, cache, units, second, outcomes);
        }
    }
    Ok(())
}

/// What gisel said of each function of a file by its position, and of the module under `None`.
fn causes(said: &str, path: &str, text: &str) -> HashMap<Option<usize>, String> {
    let (mut starts, mut names) = (Vec::new(), HashMap::new());
    for (number, line) in text.lines().enumerate() {
        if let Some(name) = line.strip_prefix("name: ") {
            names.insert(name.trim_matches('\''), starts.len());
            starts.push(number);
        }
    }
    let (mut causes, mut headline) = (HashMap::new(), "");
    for line in said.lines() {
        headline = line.strip_prefix("error: ").unwrap_or(headline);
        let Some((_, place)) = line.split_once(path) else { continue };
        if let Some((before, cause)) = place.split_once("` is marked failedISel: ") {
            let name = before.rsplit('`').next().unwrap_or_default();
            causes.insert(names.get(name).copied(), cause.to_string());
        } else if let Some(Ok(number)) = place.split(':').next().map(str::parse::<usize>) {
            let function = starts.partition_point(|&start| start < number).checked_sub(1);
            let message = place.split_once(": ").map_or(headline, |(_, message)| message);
            causes.entry(function).or_insert(format!("error: {message}"));
        }
    }
    causes
}
