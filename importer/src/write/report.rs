//! The report, and the first form of the user's own file.

use super::Draft;
use super::files::{Part, unknown_feature};
use crate::machine::registers::register_name;
use crate::read::pattern::Pattern;
use crate::rule::Fate;
use crate::rule::wanted::Sort;
use crate::{Import, Map, OWN_FILE, ron};
use std::cmp::Reverse;

/// How many of the rules that wait for a name the user's file lists. The report has them all.
const LISTED: usize = 12;

const OWN_PURPOSE: &str = "\
// Your part of the target. An import never changes this file once it exists.
//
// Each name below stands for C++. Take the comment marks off its declaration and fill that in, and the
// rules that wait for it are read. Your own rules can go here too.
";

/// A part of the report that lists things under their causes, the commonest first.
fn section(title: &str, about: &str, mut causes: Map<String, Vec<String>>) -> String {
    causes.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let mut text =
        if causes.is_empty() { String::new() } else { format!("\n## {title}\n\n{about}\n") };
    for (cause, items) in causes {
        text += &format!("\n### {cause} ({})\n\n", items.len());
        items.iter().for_each(|item| text.extend(["    ", item, "\n"]));
    }
    text
}

fn by_cause(
    pairs: impl Iterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Map<String, Vec<String>> {
    let mut causes: Map<String, Vec<String>> = Map::default();
    pairs.for_each(|(cause, item)| causes.entry(cause.into()).or_default().push(item.into()));
    causes
}

impl Draft<'_> {
    fn is_defined(&self, name: &str) -> bool {
        self.options.defined.as_ref().is_some_and(|own| own.contains(name))
    }

    /// The rules that wait for each name, the most wanted first.
    fn waiting(&self) -> Map<String, Vec<String>> {
        let pairs = self
            .rules()
            .flat_map(|(_, rule)| rule.waits_for.iter().map(move |name| (name, &rule.name)));
        let mut all = by_cause(pairs.filter(|own| !self.is_defined(own.0)));
        all.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
        all
    }

    fn own_file(&self) -> String {
        let (machine, mut text) = (&self.machine, format!("{OWN_PURPOSE}[\n"));
        let mut add = |name: &str, heading: String| {
            let want = &machine.wanted.all[name];
            text += &(ron::comment(&format!("{heading}\n{}", want.prompt(name, machine))) + "\n");
        };
        for (name, rules) in self.waiting() {
            let more = if rules.len() > LISTED { ", and more in report.md" } else { "" };
            let listed: Vec<_> =
                rules[..rules.len().min(LISTED)].chunks(4).map(|line| line.join(", ")).collect();
            add(
                &name,
                format!(
                    "{name}, which these rules wait for ({}):\n    {}{more}",
                    rules.len(),
                    listed.join(",\n    ")
                ),
            );
        }
        let mut encoders: Vec<_> = self.encoders.iter().collect();
        encoders.sort_by_key(|own| Reverse(own.1));
        for (name, count) in encoders
            .into_iter()
            .filter(|own| matches!(machine.wanted.all[own.0].sort, Sort::Encoder(_)))
        {
            add(
                name,
                format!(
                    "{name}, which encodings wait for ({count}); import again once it is defined"
                ),
            );
        }
        if !machine.features.unknown.is_empty() {
            text += &ron::comment(
                "Tests that are no feature of LLVM's. Each is off unless --features turns it on. To make one follow\n\
                 from other features, write `Define(Name, condition)` in its place.",
            );
        }
        for (name, test) in &machine.features.unknown {
            text += &format!("{}  {},\n", ron::comment(test), unknown_feature(name));
        }
        text + "]\n"
    }

    /// `left_out` has the cause and place of each pattern that is not in TableGen's table.
    pub fn finish(self, patterns: &[Pattern], left_out: &[(&str, &str)]) -> Import {
        let fate = |at: usize| if let Fate::Repeats(first) = self.fates[at] { first } else { at };
        let rule = |at: usize| {
            if let Fate::Rule(rule) = &self.fates[fate(at)] { Some(rule) } else { None }
        };
        let count =
            |test: &dyn Fn(usize) -> bool| (0..patterns.len()).filter(|&at| test(at)).count();
        let is_imported =
            |at| rule(at).is_some_and(|own| own.waits_for.iter().all(|name| self.is_defined(name)));
        let machine = &self.machine;
        let insts =
            || self.insts.iter().filter(|own| machine.insts[own.0].is_ok()).map(|own| own.1);
        let counts = Map::from_iter([
            ("patterns", patterns.len()),
            ("imported", count(&is_imported)),
            ("skipped", count(&|at| !is_imported(at))),
            ("waiting", count(&|at| rule(at).is_some() && !is_imported(at))),
            ("rules", count(&|at| is_imported(at) && fate(at) == at)),
            ("dead", self.dead.len()),
            ("plain", count(&|at| !patterns[at].needs_code())),
            ("plain_imported", count(&|at| !patterns[at].needs_code() && is_imported(at))),
            ("left_out_by_tablegen", left_out.len()),
            ("instructions", insts().count()),
            ("encodings", insts().filter(|own| own.encoding.is_some()).count()),
            ("semantics", insts().filter(|own| own.sem.is_some()).count()),
        ]);
        let mut summary = format!(
            "{}: imported {{imported}} of {{patterns}} patterns, and {{plain_imported}} of the {{plain}} that need no C++\n\
             they make {{rules}} rules, of which {{dead}} never fire; {{waiting}} more patterns wait for names in {OWN_FILE}\n\
             {{instructions}} instructions, {{encodings}} with encodings and {{semantics}} with semantics\n",
            self.name()
        );
        counts.iter().for_each(|(key, count)| {
            summary = summary.replace(&format!("{{{key}}}"), &count.to_string())
        });

        let skipped = (0..patterns.len()).filter_map(|at| match &self.fates[fate(at)] {
            Fate::Skipped(cause) => {
                let rule = self.refused.get(&fate(at)).map(|own| format!("\n        {own}"));
                Some((cause, patterns[at].shown() + &rule.unwrap_or_default()))
            }
            _ => None,
        });
        let repeats = (0..patterns.len()).filter(|&at| fate(at) != at);
        let repeats = repeats.filter_map(|at| {
            Some((
                "The same rule as another",
                format!("{}: {}", rule(at)?.name, patterns[at].shown()),
            ))
        });
        let dead = self.dead.values().map(|why| ("Hidden by earlier rules", why.clone()));
        let waiting = self.waiting();
        let undeclared = machine
            .insts
            .iter()
            .filter_map(|(name, own)| Some((own.as_ref().err()?.clone(), name.to_string())));
        let generics = machine
            .generics
            .own
            .iter()
            .filter_map(|(name, own)| Some((own.as_ref().err()?.clone(), name.clone())));
        let subregs = machine.classes.subregs(machine.records, machine.lender).1.into_iter();
        let features =
            machine.features.left_out().map(|own| ("a target can have only so many features", own));
        let registers = machine.classes.info.registers.keys();
        let made_up = registers.clone().filter(|own| machine.records.get(own).is_none());
        let made_up =
            made_up.map(|own| ("it is a tuple of registers that TableGen makes up", *own));
        let others = subregs.chain(features).chain(made_up);
        let others = others.map(|(cause, name)| (cause.to_owned(), name.to_owned()));
        let classes =
            machine.classes.all.values().map(|own| ("Classes", own.record, own.name.clone()));
        let written = registers.filter(|own| machine.records.get(own).is_some());
        let names = classes.chain(written.map(|&own| ("Registers", own, register_name(own))));
        let renamed = names.filter(|own| !own.1.eq_ignore_ascii_case(&own.2));
        let renamed = renamed.map(|(sort, old, new)| (sort, format!("{old} is {new}")));
        // The user's file may be older than a name.
        let prompts = machine.wanted.all.iter().filter(|(name, want)| {
            let is_wanted = self.encoders.contains_key(*name)
                || !matches!(want.sort, Sort::Encoder(_)) && waiting.contains_key(*name);
            is_wanted && self.options.defined.is_some()
        });
        let prompts = prompts.map(|(name, want)| {
            ("Not yet defined", want.prompt(name, machine).replace('\n', "\n    ") + "\n")
        });
        let prompts = by_cause(prompts);
        let banks = machine
            .classes
            .banks
            .iter()
            .filter(|bank| !bank.is_own)
            .map(|bank| ("Banks that LLVM lacks", &*bank.name));
        let reserved = machine
            .read
            .iter()
            .filter(|own| machine.is_reserved(own))
            .map(|own| ("Registers that are taken to be reserved", *own));
        let tests =
            machine.features.unknown.values().map(|own| ("Tests that are off by default", &**own));
        let report = [
            format!(
                "# Import of {}\n\n{}",
                self.name(),
                summary.lines().map(|line| format!("- {line}\n")).collect::<String>()
            ),
            section(
                "Guesses",
                "TableGen does not say these.",
                by_cause(banks.chain(reserved).chain(tests)),
            ),
            section(
                "Skipped patterns",
                "These are in TableGen's table, and in no file here. Under a pattern is its rule, if it has one to mend.",
                by_cause(skipped),
            ),
            section("Waiting rules", &format!("Define the names in {OWN_FILE}."), waiting),
            section("Declarations to start from", &format!("Copy them to {OWN_FILE}."), prompts),
            section("Changed names", "MIR must have the new ones.", by_cause(renamed)),
            section(
                "Dead patterns",
                "They are imported, and change nothing.",
                by_cause(dead.chain(repeats)),
            ),
            section(
                "Declarations that were left out",
                "No rule can use these.",
                by_cause(undeclared.chain(generics).chain(others)),
            ),
            section(
                "Semantics that were not taken",
                &format!("{} has them.", machine.lender.name),
                self.unmodelled.clone(),
            ),
            section(
                "Instructions without encodings",
                "A selector needs none.",
                self.unencoded.clone(),
            ),
            section(
                "Patterns that TableGen leaves out",
                "LLVM's GlobalISel lacks these too.",
                by_cause(left_out.iter().copied()),
            ),
        ];
        let mut files = self.files(Part::Target).0;
        files[OWN_FILE] = self.own_file();
        files.insert("report.md".into(), report.concat());
        Import { files, counts, summary }
    }
}
