//! The mistakes that are planted in a target's own rules.
//!
//! Outputs are changed in one expansion of the model, as a slip in one row of a family would do.
//! Bounds are changed in the text, since the loader may add a guard for them or refuse them.

use super::mutant::{Edit, Mistake, Mutant};
use crate::explain::words::{case_name, quote, rule_name};
use crate::semantics::{Port, Semantics, Subject};
use matcher_gen::expr::Expr;
use matcher_gen::model::{
    Case, Guard, GuardOrigin, InstDecl, InstStep, Model, Operand, Owner, Param, Sort, Step, Value,
};
use matcher_gen::source::Span;
use matcher_runtime::ir::{Class, Flags, Opcode, PhysReg, opcode};
use matcher_runtime::table::{Input, Property};
use std::collections::BTreeSet;

pub fn edit_rules(model: &Model, all: &mut Vec<Mutant>) {
    let mut semantics = Semantics::new(model);
    for (rule, written) in model.rules.iter().enumerate() {
        for &index in &written.cases {
            let case = &model.cases[index];
            let mut add = |mistake, change: String, changed| {
                let description = format!("{}: {change}", case_name(model, index));
                all.push(Mutant {
                    mistake,
                    rule: Some(rule),
                    description,
                    edit: Edit::Case(index, Box::new(changed)),
                });
            };
            change_outputs(model, case, &mut add);
            drop_guards(case, &mut add);
            drop_steps(model, case, &mut add);
            // These are the same mistake in every row.
            if index == written.cases[0] {
                add_flags(&mut semantics, case, &mut add);
                write_reserved(model, case, &mut add);
            }
        }
        change_bounds(model, rule, all);
    }
}

type Add<'a> = dyn FnMut(Mistake, String, Case) + 'a;

fn instructions(case: &Case) -> impl Iterator<Item = (usize, &InstStep)> {
    let steps = case.steps.iter().enumerate();
    steps.filter_map(
        |(index, step)| if let Step::Inst(inst) = step { Some((index, inst)) } else { None },
    )
}

fn with_step(case: &Case, index: usize, step: InstStep) -> Case {
    let mut case = case.clone();
    case.steps[index] = Step::Inst(step);
    case
}

fn add_flags(semantics: &mut Semantics, case: &Case, add: &mut Add) {
    for (index, step) in instructions(case) {
        let means_something = |&flag: &Flags| match step.opcode.shared() {
            Some(shared) => shared.flags.contains(flag),
            None => semantics
                .behaviour(Subject::Flagged(step.opcode, flag))
                .is_ok_and(|own| own.ports().any(|port| port == Port::Flag(flag))),
        };
        let flags = [Flags::NSW, Flags::EXACT, Flags::DISJOINT, Flags::NNAN].into_iter();
        if let Some(flag) = flags.filter(|&flag| !step.flags.contains(flag)).find(means_something) {
            let name: String = flag.iter_names().map(|(name, _)| name.to_lowercase()).collect();
            let change = format!("{name} on {}", semantics.model().opcode_name(step.opcode));
            add(
                Mistake::OutputFlag,
                change,
                with_step(case, index, InstStep { flags: step.flags | flag, ..step.clone() }),
            );
        }
    }
}

fn write_reserved(model: &Model, case: &Case, add: &mut Add) {
    let registers = (0..).map(PhysReg).zip(&model.registers);
    let mut kept = registers
        .filter(|(_, reg)| reg.is_kept() && reg.value.is_none() && reg.class != Class::ANY);
    let Some((reg, declared)) = kept.next().filter(|_| case.owner == Owner::Select) else { return };
    let mut inputs = instructions(case)
        .flat_map(|(index, step)| step.inputs.iter().map(move |input| (index, input)));
    let fits = |class| class != Class::ANY && model.meet(class, declared.class) != Class::CLASH;
    let is_register = |value: &Value| matches!(*value, Value::Var(var) if matches!(case.var(var).sort, Sort::Reg { .. }));
    if let Some((index, input)) =
        inputs.find(|(_, input)| is_register(&input.value) && fits(input.class))
    {
        let mut changed = case.clone();
        changed.steps.insert(index, Step::Set { reg, value: input.clone() });
        add(Mistake::ReservedWrite, format!("an input copied to {}", declared.name), changed);
    }
}

fn drop_guards(case: &Case, add: &mut Add) {
    let tests = case.guards.iter().flat_map(|guard| {
        guard.expr.conjuncts().into_iter().map(|expr| Guard { expr, ..guard.clone() })
    });
    let tests: Vec<_> = tests.collect();
    let kind = |expr: &Expr| {
        let mut properties = expr.inputs().into_iter().map(|id| Input::from_id(id).property);
        properties.find(|own| {
            use Property::{DsoLocal, ExternWeak, Offset, ThreadLocal, TlsModel};
            matches!(own, ThreadLocal | TlsModel | DsoLocal | ExternWeak | Offset)
        })
    };
    for (index, property) in
        tests.iter().enumerate().filter_map(|(at, test)| Some((at, kind(&test.expr)?)))
    {
        let guards = [&tests[..index], &tests[index + 1..]].concat();
        add(
            Mistake::SymbolKind,
            format!("no test of {property:?}"),
            Case { guards, ..case.clone() },
        );
    }
}

fn drop_steps(model: &Model, case: &Case, add: &mut Add) {
    let root = case.root().map(|root| root.opcode);
    if root == Some(opcode::G_FENCE) && !case.steps.is_empty() {
        add(Mistake::Fence, "no fence".into(), Case { steps: Vec::new(), ..case.clone() });
    }
    let extends = |step: &InstStep, (_, user): (usize, &InstStep)| {
        user.opcode == opcode::SUBREG_TO_REG
            && step.results.first().map(|&var| Value::Var(var)).as_ref()
                == Some(&user.inputs[1].value)
    };
    for (index, step) in instructions(case) {
        let mistake = match root {
            Some(opcode::G_FCANONICALIZE) => Mistake::Quieting,
            _ if instructions(case).any(|user| extends(step, user)) => Mistake::UpperBits,
            _ => continue,
        };
        let Some(InstDecl { name, results, inputs, .. }) = model.inst(step.opcode) else {
            continue;
        };
        let is_alike = |(param, input): &(&Param, &Operand)| {
            matches!(results[..], [ref only] if only.kind == param.kind)
                && matches!(input.value, Value::Var(_))
        };
        if let Some((_, input)) = inputs.iter().zip(&step.inputs).find(is_alike) {
            let copy = InstStep {
                opcode: opcode::COPY,
                inputs: vec![input.clone()],
                implicit: Vec::new(),
                ..step.clone()
            };
            add(mistake, format!("a copy for {name}"), with_step(case, index, copy));
        }
    }
}

fn change_outputs(model: &Model, case: &Case, add: &mut Add) {
    for (index, original) in instructions(case) {
        let Some(declared) = model.inst(original.opcode) else { continue };
        let mut add = |mistake, change, step| add(mistake, change, with_step(case, index, step));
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
            all.push(Mutant { mistake: Mistake::OffByOne, rule: Some(rule), description, edit });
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
