//! Varies a witness to the limits of what its case accepts, where mistakes in guards show.

use super::legal;
use super::sketch::{Address, Arg, Sketch};
use matcher_gen::model::Model;
use matcher_runtime::Features;
use matcher_runtime::ir::{SymbolFacts, opcode};

/// For each number, finds how far up and down it can go in even steps while the code passes `test`.
pub(super) fn of_numbers(
    model: &Model,
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    for (at, line) in witness.lines.iter().enumerate() {
        for (index, &arg) in line.args.iter().enumerate() {
            let Arg::Number(start) = arg else { continue };
            let (low, high) = legal::range(model, witness, line, index);
            for (direction, end) in [(1, high), (-1, low)] {
                let mut edge = witness.clone();
                let mut passes = |value: i128| {
                    edge.lines[at].args[index] = Arg::Number(value);
                    (low..=high).contains(&value) && test(&edge)
                };
                let last = if passes(end) { end } else { furthest(start, direction, &mut passes) };
                edge.lines[at].args[index] = Arg::Number(last);
                if edge != *witness && !edges.contains(&edge) {
                    edges.push(edge);
                }
            }
        }
    }
}

/// The end of the run of evenly spaced values from `start` that pass `test`.
fn furthest(start: i128, direction: i128, test: &mut impl FnMut(i128) -> bool) -> i128 {
    let mut steps = [1, 2, 4, 8, 16, 4096].into_iter().map(|step| step * direction);
    let Some(unit) = steps.find(|&step| start.checked_add(step).is_some_and(&mut *test)) else {
        return start;
    };
    let (mut last, mut stride, mut growing) = (start + unit, unit, true);
    while stride.abs() >= unit.abs() {
        let next = last.checked_add(stride).filter(|&next| test(next));
        last = next.unwrap_or(last);
        growing &= next.is_some() && stride.abs() < 1 << 64;
        stride = if growing { stride * 2 } else { stride / 2 };
    }
    last
}

/// Gives each constant the narrowest type that its users admit, where a negative amount is in range.
pub(super) fn of_narrow_constants(
    model: &Model,
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    let constants =
        witness.lines.iter().enumerate().filter(|line| line.1.opcode == opcode::G_CONSTANT);
    for (at, reg) in constants.filter_map(|(at, line)| Some((at, line.results().next()?))) {
        let (ty, bank) = witness.form(reg);
        let is_narrower = |other| model.bits(other) < model.bits(ty) && !other.is_vector();
        let kinds = model.kinds.iter().filter(|kind| kind.bank == bank && is_narrower(kind.ty));
        let Some(narrowest) = kinds.min_by_key(|kind| model.bits(kind.ty)) else { continue };
        let mut edge = witness.clone();
        (edge.regs[reg.0 as usize].0, edge.lines[at].args[1]) = (narrowest.ty, Arg::Number(-1));
        add(edges, edge, &mut test);
    }
}

/// Makes each symbol of every other kind, in code that is position-independent and in code that is not.
pub(super) fn of_symbols(
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    for (index, &old) in witness.symbols.iter().enumerate() {
        let facts = old.facts;
        let models = (0..=4).map(|model| SymbolFacts {
            thread_local: model != 0,
            tls_model: model,
            ..facts
        });
        let others = [
            SymbolFacts { dso_local: !facts.dso_local, ..facts },
            SymbolFacts { extern_weak: !facts.extern_weak, ..facts },
            SymbolFacts { align_log2: facts.align_log2.saturating_sub(1), ..facts },
        ];
        let kinds = models.chain(others).map(|facts| Address { facts, ..old });
        for new in kinds.chain([0, 1, 8].map(|offset| Address { offset, ..old })) {
            for features in [witness.features | Features::PIC, witness.features - Features::PIC] {
                let mut edge = Sketch { features, ..witness.clone() };
                edge.symbols[index] = new;
                add(edges, edge, &mut test);
            }
        }
    }
}

fn add(edges: &mut Vec<Sketch>, edge: Sketch, test: &mut impl FnMut(&Sketch) -> bool) {
    if !edges.contains(&edge) && test(&edge) {
        edges.push(edge);
    }
}
