//! Runs the files in `cases/`: for each of LLVM's executor opcodes, a match and its near misses.
//!
//! | Line | Meaning |
//! |---|---|
//! | `case A B` | Starts a case that covers these opcodes |
//! | `rule ..` | A declaration |
//! | `with a b` | Features to turn on |
//! | `in ..` | An instruction. The last that is generic is the root |
//! | `out ..` | A line of the result; an instruction that no rule selects stays as it is |
//! | `used r` | The rule that the observer saw last |
//! | `edit A => B` | The same with the only `A` replaced. Unless `then` follows, the root has no rule |
//! | `then ..` | A line of the result after the edit |
//!
//! `in?` and `edit?` mark input that the verifier refuses, which the interpreter must still survive.
//! After `edit!` the refusal is the whole check.

use crate::support::{assert_counts_are_right, listing, target, unchecked_function};
use crate::{hooks::Hooks, small};
use matcher_runtime::exec::{RuleSet, State};
use matcher_runtime::ir::{Function, Inst, Operand, RegFlags};
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Features, Observer, Selector, Target};
use std::collections::{BTreeMap, HashMap};

const FILES: [&str; 3] = [
    include_str!("../cases/matching.txt"),
    include_str!("../cases/memory.txt"),
    include_str!("../cases/building.txt"),
];

/// The text of each case, from just after the word `case`.
fn cases(file: &str) -> impl Iterator<Item = &str> {
    file.split("\ncase").skip(1)
}

/// What follows a word on each line that starts with it.
fn field(text: &str, words: &[&str]) -> String {
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    let values = lines.filter(|(word, _)| words.contains(word)).map(|(_, value)| value.trim());
    values.collect::<Vec<_>>().join("\n")
}

struct LastMatch(u32);

impl Observer for LastMatch {
    fn matched(&mut self, _: &Function, position: u32, _: &[Operand]) {
        self.0 = position;
    }
}

/// The listing and the last rule used, if a rule applies to the root.
fn run(target: &Target, setup: &str, valid: bool) -> Option<(String, String)> {
    let mut function = unchecked_function(target, &field(setup, &["in", "in?"]));
    assert_eq!(Verifier::new().generic(target, &function).is_ok(), valid, "the verdict on{setup}");
    let regs = function.regs().len();
    let is_generic = |&inst: &Inst| {
        target.is_generic(function.opcode(inst)) && function.opcode(inst) != small::opcode::G_BR
    };
    let root = function.all_insts().filter(is_generic).last().unwrap();
    if let [result] = *function.defs(root) {
        let last = function.blocks().next_back().unwrap();
        function.push(last, small::opcode::RET, &[result.with_flags(RegFlags::IMPLICIT)]);
    }
    let features = field(setup, &["with"]);
    let features = features.split_whitespace().fold(Features::NONE, |features, name| match name {
        "pic" => features | Features::PIC,
        _ => target.with_feature(features, name, true).unwrap(),
    });
    let mut hooks = small::Adapter(Hooks);
    let mut context = Context::new(target).with_features(features).with_hooks(&mut hooks);
    let mut last = LastMatch(0);
    if setup.contains("Combine(") {
        let mut state = State::default();
        let found = state.find(&mut context, &mut function, root, RuleSet::Combine, &mut last)?;
        state.apply(&mut context, &mut function, found).unwrap();
        state.rename_replaced(&mut function);
    } else {
        let mut missed = false;
        let mut keep = |_: &mut Function, inst| {
            missed |= inst == root;
            true
        };
        Selector::new().select_with(&mut context, &mut function, &mut last, &mut keep).unwrap();
        (!missed).then_some(())?;
    }
    assert_counts_are_right(&function);
    Some((listing(target, &function, regs), target.rule_at(last.0)?.name.into()))
}

fn check(file: &str) {
    let mut faults = Vec::new();
    let mut targets = HashMap::new();
    let mut expect = |setup: &str, valid: bool, expectation: &str| {
        let rules = field(setup, &["rule"]);
        let target = targets.entry(rules).or_insert_with_key(|rules| target(rules));
        let (lines, used) = (field(expectation, &["out", "then"]), field(expectation, &["used"]));
        let (actual, rule) = run(target, setup, valid).unwrap_or(("no rule".into(), used.clone()));
        if actual != if lines.is_empty() { "no rule" } else { &lines }
            || !used.is_empty() && rule != used
        {
            faults.push(format!("case{setup}\nexpected:\n{lines}\ngot, by `{rule}`:\n{actual}\n"));
        }
    };
    for case in cases(file) {
        let mut parts = case.split("\nedit");
        let first = parts.next().unwrap();
        let setup = &first[..first.find("\nout").unwrap()];
        expect(setup, !setup.contains("\nin?"), first);
        assert!(case.contains("\nedit"), "case{setup}\nhas no near miss");
        for edit in parts {
            let line = edit.lines().next().unwrap().replace("\\n", "\n");
            let (from, to) = line.trim_start_matches(['?', '!'])[1..].split_once(" =>").unwrap();
            assert_eq!(setup.matches(from).count(), 1, "`{from}` in case{setup}");
            let setup = setup.replace(from, to.trim_start());
            if line.starts_with('!') {
                let function = unchecked_function(&small::TARGET, &field(&setup, &["in"]));
                Verifier::new().generic(&small::TARGET, &function).unwrap_err();
            } else {
                expect(&setup, !line.starts_with('?'), edit);
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn checks_of_operands() {
    check(FILES[0]);
}

#[test]
fn checks_of_memory() {
    check(FILES[1]);
}

#[test]
fn building() {
    check(FILES[2]);
}

/// The form that the manual gives for an opcode, in its row's last piece of code, is the one tested.
#[test]
fn the_manual_and_the_cases_cover_the_same_97_opcodes() {
    let mut tested = BTreeMap::new();
    for case in FILES.into_iter().flat_map(cases) {
        for opcode in case.lines().next().unwrap().split_whitespace() {
            assert!(tested.insert(opcode, field(case, &["rule"])).is_none(), "{opcode} twice");
        }
    }
    assert_eq!(tested.len(), 97);
    let rows = include_str!("../../../docs/reference/llvm-executor.md").lines();
    for row in rows.filter(|row| row.starts_with("| `")) {
        let cells: Vec<_> = row.split(" | ").collect();
        let form = cells[1].trim_matches('`');
        for opcode in cells[0].split('`').skip(1).step_by(2) {
            let rules = tested.remove(opcode).unwrap_or_else(|| panic!("{opcode} has no case"));
            assert!(rules.contains(form), "the case for {opcode} does not use `{form}`");
        }
    }
    assert!(tested.is_empty(), "the manual lacks {:?}", tested.keys());
}
