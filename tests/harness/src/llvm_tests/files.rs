//! Finding the tests, reading their `RUN` lines, and what `llc` makes of them.

use crate::{Artifact, Cache, cache::hash, process};
use anyhow::Result;
use llc_bridge::LLC;
use std::{fs, path::Path, path::PathBuf, process::Command};

const SELECTOR: &str = "instruction-select";
/// The options that bear on what is selected.
const OPTIONS: [&str; 4] = ["mattr", "mcpu", "relocation-model", "code-model"];

/// A `RUN` line that runs LLVM's selector by itself, or after a few other passes.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    /// The line's triple, or else the module's.
    pub triple: String,
    /// Other options of `llc`, each as one word.
    options: Vec<String>,
    earlier_passes: Vec<String>,
}

impl Run {
    fn all(text: &str) -> Vec<Run> {
        let in_module = text.lines().find(|line| line.contains("target triple"));
        let triple = in_module.and_then(|line| line.split('"').nth(1)).unwrap_or_default();
        let lines = text.lines().filter_map(|line| Some(line.split_once("RUN:")?.1.trim_end()));
        let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
        joined.lines().filter_map(|line| Run::read(line, triple)).collect()
    }

    fn read(line: &str, triple: &str) -> Option<Run> {
        let mut run = Run { triple: triple.into(), ..Run::default() };
        let command = line.split('|').next()?.replace(['\'', '"'], "");
        let mut words = command.split_whitespace();
        while let Some(word) = words.next() {
            let word = word.trim_start_matches('-');
            let (name, attached) = word.split_once('=').unzip();
            let mut value = || attached.or_else(|| words.next());
            match name.unwrap_or(word) {
                "mtriple" => run.triple = value()?.into(),
                "run-pass" => run.earlier_passes.extend(value()?.split(',').map(String::from)),
                "O0" => run.options.push("-O0".into()),
                name if OPTIONS.contains(&name) => {
                    run.options.push(format!("-{name}={}", value()?))
                }
                _ => {}
            }
        }
        let selector = run.earlier_passes.iter().position(|pass| pass == SELECTOR)?;
        run.earlier_passes.truncate(selector);
        Some(run)
    }

    /// The value of an option such as `mcpu`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find_map(|own| own[1..].strip_prefix(name)?.strip_prefix('='))
    }
}

/// One file, with the way to run it.
#[derive(Debug)]
pub struct Test {
    /// Its path under the target's folder of tests.
    pub name: String,
    /// How it is run.
    pub run: Run,
    text: String,
}

impl Test {
    /// The tests of LLVM's `target` by name, each with the first of its runs that `choose` takes.
    pub fn all(
        source: &Path,
        target: &str,
        choose: impl Fn(Run) -> Option<Run>,
    ) -> Result<Vec<Test>> {
        let root = source.join("test/CodeGen").join(target).join("GlobalISel");
        let (mut paths, mut tests): (Vec<PathBuf>, _) = (vec![root.clone()], Vec::new());
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
                continue;
            }
            let (name, text) =
                (path.strip_prefix(&root)?.display().to_string(), process::read(&path)?);
            let run = Run::all(&text).into_iter().find_map(&choose);
            tests.extend(run.map(|run| Test { name, run, text }));
        }
        tests.sort_by(|a: &Test, b| a.name.cmp(&b.name));
        Ok(tests)
    }

    /// The selector's input as `llc` prints it: with numbered registers, and with the processor and
    /// features on each function.
    pub fn input(&self, cache: &Cache) -> Result<Result<Artifact, String>> {
        let passes = self.run.earlier_passes.join(",");
        self.llc(cache, if passes.is_empty() { "none" } else { &passes }, &self.text)
    }

    /// What LLVM's selector makes of it. A function that it cannot select is marked.
    pub fn selected_by_llvm(&self, cache: &Cache) -> Result<Result<Artifact, String>> {
        let passes = [&self.run.earlier_passes[..], &[SELECTOR.into()]].concat();
        self.llc(cache, &passes.join(","), &self.text)
    }

    /// Runs passes on some MIR with the test's options. `llc` verifies whatever it reads. Its
    /// complaint is a result too, and is cached like the rest.
    pub(super) fn llc(
        &self,
        cache: &Cache,
        passes: &str,
        mir: &str,
    ) -> Result<Result<Artifact, String>> {
        const FAILED: &str = "llc failed: ";
        let (triple, passes) =
            (format!("-mtriple={}", self.run.triple), format!("-run-pass={passes}"));
        let mut flags = vec!["-x=mir", "-global-isel-abort=2", &passes];
        flags.extend((!self.run.triple.is_empty()).then_some(&*triple));
        flags.extend(self.run.options.iter().map(String::as_str));
        let result = cache.step(&[&flags[..], &[&hash(mir.as_bytes())]].concat(), |out| {
            let input = out.with_extension("mir");
            fs::write(&input, mir)?;
            let mut llc = Command::new(LLC);
            // A trace with symbols takes seconds.
            llc.args(&flags).env("LLVM_DISABLE_SYMBOLIZATION", "1");
            let ended = llc.stdin(fs::File::open(input)?).output()?;
            let complaint = [FAILED.as_bytes(), &ended.stderr].concat();
            Ok(fs::write(out, if ended.status.success() { ended.stdout } else { complaint })?)
        })?;
        Ok(result.text()?.strip_prefix(FAILED).map_or(Ok(result), |said| Err(said.into())))
    }
}

#[cfg(test)]
mod tests {
    use super::Run;

    #[test]
    fn runs_span_lines_and_spell_options_in_two_ways() {
        let runs = Run::all(
            "# RUN: llc -run-pass=legalizer %s\n\
             # RUN: llc -mtriple arm-- -mattr='+a' \\\n\
             # RUN:   --run-pass=regbankselect,instruction-select | FileCheck -mcpu=x\n",
        );
        let (options, earlier_passes) = (vec!["-mattr=+a".into()], vec!["regbankselect".into()]);
        assert_eq!(runs, [Run { triple: "arm--".into(), options, earlier_passes }]);
    }
}
