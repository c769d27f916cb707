//! Counting one target's functions, and grouping the causes of its misses.

use super::batch::{self, Unit};
use super::{Family, Test};
use crate::{Cache, Selector, tablegen};
use anyhow::{Context, Result};
use llc_bridge::functions;
use std::{cmp::Reverse, collections::BTreeMap, fmt};

/// In the order of their numbers in a module's flags.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// What became of one target's tests.
#[derive(Debug, Default)]
pub struct Score {
    /// The functions that LLVM selects, but for those that are set aside.
    pub functions: usize,
    /// Those of them that we select and that pass the verifier.
    pub ours: usize,
    /// Those with scalable vectors, or with vectors of 512 bits or more.
    pub aside: usize,
    /// The files on which `llc` fails, whose functions are not counted.
    pub unusable: Vec<String>,
    /// For each opcode or other kind of cause, and each cause, the functions that it stopped.
    misses: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

/// Runs a target's tests: those whose names hold one of `words`, or all if there are none.
pub(super) fn score(
    selector: &Selector,
    family: &Family,
    triple: Option<&str>,
    words: &[String],
) -> Result<Score> {
    let (cache, mut score) = (Cache::open()?, Score::default());
    let mut tests =
        Test::all(&tablegen::source(&cache)?, family.folder, |run| family.adopt(run, triple))?;
    tests.retain(|test| words.is_empty() || words.iter().any(|word| test.name.contains(word)));
    let units = tests.iter().map(|test| score.prepare(&cache, family, test));
    let units = units.collect::<Result<Vec<_>>>()?;
    let mut outcomes = batch::select(selector, &cache, &units)?;
    for (number, (test, unit)) in tests.iter().zip(&units).enumerate() {
        let mut selected = Vec::new();
        for (name, _) in &unit.functions {
            match outcomes.remove(&(number, name.clone())).context("gisel lost a function")? {
                Ok(text) => selected.push((name, text)),
                Err(cause) => score.miss(test, name, cause),
            }
        }
        let verify = |some: &[(&String, String)]| {
            let documents = some.iter().map(|(_, text)| &**text);
            test.llc(&cache, "machineverifier", &batch::file(&unit.module, documents))
        };
        if selected.is_empty() || verify(&selected)?.is_ok() {
            score.ours += selected.len();
            continue;
        }
        for one in selected.chunks(1) {
            match verify(one)? {
                Ok(_) => score.ours += 1,
                Err(said) => score.miss(test, one[0].0, format!("llc: {}", complaint(&said))),
            }
        }
    }
    Ok(score)
}

impl Score {
    /// Ours, of all that count.
    pub fn share(&self) -> String {
        let percent = 100.0 * self.ours as f64 / self.functions.max(1) as f64;
        format!("{} of {}, {percent:.1}%", self.ours, self.functions)
    }

    /// Counts a test's functions, and gives those that we should select.
    fn prepare<'a>(&mut self, cache: &Cache, family: &Family, test: &'a Test) -> Result<Unit<'a>> {
        let relocation_model = test.run.option("relocation-model").unwrap_or("static");
        let mut unit = Unit { module: String::new(), relocation_model, functions: Vec::new() };
        let (Ok(input), Ok(theirs)) = (test.input(cache)?, test.selected_by_llvm(cache)?) else {
            self.unusable.push(test.name.clone());
            return Ok(unit);
        };
        cache.publish(&input, &format!("llvm-tests/{}/{}", family.target, test.name))?;
        let (input, theirs) = (input.text()?, theirs.text()?);
        let module = input.lines().skip(1).take_while(|line| *line != "...");
        unit.module = module.map(|line| format!("{line}\n")).collect();
        // `llc` does not record the option, as clang would.
        let model = test.run.option("code-model").filter(|&model| model != "small");
        if let Some(number) = CODE_MODELS.iter().position(|&own| Some(own) == model) {
            unit.module += "  !llvm.module.flags = !{!9999}\n";
            unit.module += &format!("  !9999 = !{{i32 1, !\"Code Model\", i32 {number}}}\n");
        }
        for (function, _) in functions(&input).zip(functions(&theirs)).filter(|own| !own.1.failed) {
            if has_long_vectors(function.text) {
                self.aside += 1;
                continue;
            }
            // Many tests leave these out, and `llc` then prints them as false.
            let text = function.text.replace("\nlegalized:       false", "\nlegalized:       true");
            let text = text.replace("\nregBankSelected: false", "\nregBankSelected: true");
            unit.functions.push((function.name.into(), text));
        }
        self.functions += unit.functions.len();
        Ok(unit)
    }

    fn miss(&mut self, test: &Test, function: &str, cause: String) {
        let shape = cause.strip_prefix("no rule selects this instruction: ");
        let opcode =
            shape.and_then(|shape| shape.split([' ', '`']).find(|word| word.starts_with("G_")));
        let kind = opcode.or(cause.split(['`', ':']).next()).unwrap_or_default().trim();
        let causes = self.misses.entry(kind.into()).or_default();
        let places = causes.entry(shape.unwrap_or(&cause).into()).or_default();
        places.push(format!("{} {function}", test.name));
    }
}

/// The misses, the most frequent first, with one place for each cause.
impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let total = |causes: &BTreeMap<_, Vec<_>>| causes.values().map(Vec::len).sum::<usize>();
        let mut kinds = Vec::from_iter(&self.misses);
        kinds.sort_by_key(|(_, causes)| Reverse(total(causes)));
        for (kind, causes) in kinds {
            writeln!(out, "{:>5}  {kind}", total(causes))?;
            let mut causes = Vec::from_iter(causes);
            causes.sort_by_key(|(_, places)| Reverse(places.len()));
            for (cause, places) in causes {
                writeln!(out, "{:>10}  {cause:.200}  ({})", places.len(), places[0])?;
            }
        }
        self.unusable.iter().try_for_each(|name| writeln!(out, "not counted, as llc fails: {name}"))
    }
}

fn has_long_vectors(text: &str) -> bool {
    let bits = |after_bracket: &str| {
        let (lanes, lane) = after_bracket.split_once('>')?.0.split_once(" x ")?;
        let width = lane.strip_prefix('s').map_or(Ok(64), str::parse::<u32>);
        Some(lanes.parse::<u32>().ok()? * width.ok()?)
    };
    text.contains("<vscale x") || text.split("(<").filter_map(bits).any(|bits| bits >= 512)
}

/// The line of `llc`'s messages that says what is wrong.
fn complaint(said: &str) -> &str {
    let after = |mark| said.lines().find_map(|line| Some(line.split_once(mark)?.1));
    let line = after("*** Bad machine code: ").or_else(|| after("error: "));
    line.or(said.lines().next()).unwrap_or_default().trim_end_matches(" ***")
}
