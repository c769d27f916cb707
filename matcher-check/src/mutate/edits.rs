//! The mistakes that are planted.
//!
//! Outputs are changed in one expansion of the model, as a slip in one row of a family would do.
//! Bounds are changed in the text, since the loader may add a guard for them or refuse them.

use crate::explain::words::{case_name, quote, rule_name};
use matcher_gen::model::{GuardOrigin, InstDecl, InstStep, Model, Param, Step};
use matcher_gen::source::Span;
use matcher_runtime::ir::{Opcode, opcode};
use std::collections::BTreeSet;

/// A kind of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    /// An instruction gives way to the nearest one declared with the same operands and effects.
    WrongOpcode,
    /// Two inputs of one kind change places.
    SwappedOperands,
    /// A range grows by one, or a number in a pattern or guard moves by one.
    OffByOne,
}

/// One mistake in one rule.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// The kind of mistake.
    pub mistake: Mistake,
    /// An index into [`Model::rules`].
    pub rule: usize,
    /// The rule and the change, on one line.
    pub description: String,
    edit: Edit,
}

#[derive(Clone, Debug)]
enum Edit {
    Step { case: usize, index: usize, step: InstStep },
    Text(Span, String),
}

impl Mutant {
    /// The model with the mistake, unless it does not load. The rule keeps only changed expansions.
    pub(super) fn apply(&self, original: &Model) -> Option<Model> {
        match &self.edit {
            Edit::Step { case, index, step } => {
                let mut model = original.clone();
                model.cases[*case].steps[*index] = Step::Inst(step.clone());
                model.rules[self.rule].cases = vec![*case];
                Some(model)
            }
            Edit::Text(span, replacement) => {
                let sources = &original.sources;
                let mut read = |path: &str| {
                    let file =
                        (0..).find(|&file| sources.path(file) == path).ok_or("no such file")?;
                    let mut text = sources.text(file).to_owned();
                    if file == span.file {
                        text.replace_range(span.start as usize..span.end as usize, replacement);
                    }
                    Ok(text)
                };
                matcher_gen::load(sources.path(0), &mut read).ok()
            }
        }
    }
}

/// Every mutant of a target.
pub fn mutants(model: &Model) -> Vec<Mutant> {
    let mut all = Vec::new();
    for (rule, written) in model.rules.iter().enumerate() {
        written.cases.iter().for_each(|&case| change_outputs(model, case, &mut all));
        change_bounds(model, rule, &mut all);
    }
    all
}

fn change_outputs(model: &Model, case: usize, all: &mut Vec<Mutant>) {
    for (index, step) in model.cases[case].steps.iter().enumerate() {
        let Step::Inst(original) = step else { continue };
        let Some(declared) = model.inst(original.opcode) else { continue };
        let mut add = |mistake, change: String, step| {
            let description = format!("{}: {change}", case_name(model, case));
            let (rule, edit) = (model.cases[case].rule, Edit::Step { case, index, step });
            all.push(Mutant { mistake, rule, description, edit });
        };
        let others = (opcode::COUNT as u16..).map(Opcode).zip(&model.insts);
        let others =
            others.filter(|&(opcode, other)| opcode != original.opcode && alike(declared, other));
        if let Some((opcode, other)) =
            others.min_by_key(|other| other.0.0.abs_diff(original.opcode.0))
        {
            let change = format!("{} for {}", other.name, declared.name);
            add(Mistake::WrongOpcode, change, InstStep { opcode, ..original.clone() });
        }
        let inputs: Vec<_> = declared.inputs.iter().zip(&original.inputs).enumerate().collect();
        for (at, &(first, (param, operand))) in inputs.iter().enumerate() {
            for &(second, (other_param, other)) in &inputs[at + 1..] {
                if param.kind == other_param.kind && operand.value != other.value {
                    let mut step = original.clone();
                    step.inputs.swap(first, second);
                    let change = format!(
                        "{} with {} and {} swapped",
                        declared.name, param.name, other_param.name
                    );
                    add(Mistake::SwappedOperands, change, step);
                }
            }
        }
    }
}

/// Whether the loader would take one instruction wherever it takes the other.
fn alike(one: &InstDecl, other: &InstDecl) -> bool {
    let kinds = |params: &[Param]| params.iter().map(|param| param.kind).collect::<Vec<_>>();
    let shape = |inst: &InstDecl| {
        let implicit = (inst.implicit_defs.clone(), inst.implicit_uses.clone());
        let memory = (inst.effects, inst.load_bytes, inst.store_bytes);
        (kinds(&inst.results), kinds(&inst.inputs), implicit, memory, inst.sem.is_some())
    };
    shape(one) == shape(other)
}

fn change_bounds(model: &Model, rule: usize, all: &mut Vec<Mutant>) {
    let mut terms = BTreeSet::new();
    for case in model.rules[rule].cases.iter().map(|&case| &model.cases[case]) {
        case.variants
            .iter()
            .take(1)
            .for_each(|root| root.walk(&mut |pattern| terms.extend([pattern.span])));
        let written = case.guards.iter().filter(|guard| guard.origin == GuardOrigin::Written);
        terms.extend(written.map(|guard| guard.span));
    }
    let words: BTreeSet<_> = terms.into_iter().flat_map(|term| words(model, term)).collect();
    for word in words {
        for replacement in off_by_one(model, word) {
            let (place, old) = (model.sources.line_column(word), quote(model, word));
            let name = rule_name(model, rule);
            let description =
                format!("{name}: `{replacement}` for {old} at {}:{}", place.0, place.1);
            let edit = Edit::Text(word, replacement);
            all.push(Mutant { mistake: Mistake::OffByOne, rule, description, edit });
        }
    }
}

/// The names and unsigned numbers in a term.
fn words(model: &Model, term: Span) -> impl Iterator<Item = Span> {
    let text = model.sources.snippet(term);
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(move |word| {
        let start = term.start + (word.as_ptr().addr() - text.as_ptr().addr()) as u32;
        Span { start, end: start + word.len() as u32, ..term }
    })
}

/// What a word might say instead, if it is a number or names a range in a pattern.
fn off_by_one(model: &Model, word: Span) -> Vec<String> {
    let (text, spelt) = (model.sources.text(word.file), model.sources.snippet(word));
    let (before, after) = (&text[..word.start as usize], &text[word.end as usize..]);
    let range = model.immediates.iter().find(|kind| kind.dense && *kind.name == *spelt);
    if let Some((low, high)) = range.filter(|_| after.starts_with(')')).map(|kind| kind.range) {
        let wider = [low.checked_sub(1).zip(Some(high)), Some(low).zip(high.checked_add(1))];
        return wider.into_iter().flatten().map(|(low, high)| format!("{low}..={high}")).collect();
    }
    let number = match spelt.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(&digits.replace('_', ""), 16),
        None => spelt.parse(),
    };
    // An option such as `size: 4` is no bound.
    let Some(number) = number.ok().filter(|_| !before.ends_with(": ")) else { return Vec::new() };
    let up = if before.ends_with('-') { -1 } else { 1 };
    let steps: &[i128] = match () {
        _ if after.starts_with("..=") => &[-up],
        _ if before.trim_end_matches('-').ends_with("..=") => &[up],
        _ => &[-1, 1],
    };
    steps.iter().map(|step| (number + step).to_string()).collect()
}
