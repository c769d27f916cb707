//! Varies a witness to the limits of what its case accepts, where mistakes in guards show.

use super::legal;
use super::sketch::{Address, Arg, Sketch};
use matcher_gen::model::Model;
use matcher_runtime::Features;
use matcher_runtime::expr::signed;
use matcher_runtime::ir::opcode::{G_ASHR, G_CONSTANT, G_LSHR, G_SHL};
use matcher_runtime::ir::{Constant, Predicate, Reg, SymbolFacts, Type};
use std::collections::BTreeSet;

const MAX_FLIPS: usize = 6;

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

/// For each number, flips the lowest and the highest of each run of bits that can be flipped alone.
pub(super) fn of_bits(
    model: &Model,
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    for (at, line) in witness.lines.iter().enumerate() {
        let (Some(reg), [_, arg @ (Arg::Number(_) | Arg::Float(_))]) =
            (line.results().next(), &line.args[..])
        else {
            continue;
        };
        let width = model.lane_bits(witness.form(reg).0).min(128);
        let flipped = |bit: u32| {
            let mut edge = witness.clone();
            edge.lines[at].args[1] = match *arg {
                Arg::Float(own) => Arg::Float(Constant { bits: own.bits ^ 1 << bit, ..own }),
                Arg::Number(own) => Arg::Number(signed(own as u128 ^ 1 << bit, width)),
                other => other,
            };
            edge
        };
        let free =
            (0..width).filter(|&bit| test(&flipped(bit))).fold(0u128, |all, bit| all | 1 << bit);
        let ends = free & !(free << 1 & free >> 1);
        for bit in (0..width).filter(|bit| ends >> bit & 1 != 0).take(MAX_FLIPS) {
            add(edges, flipped(bit), &mut |_| true);
        }
    }
}

/// Gives each constant the values next to where its type overflows, and where half of it does.
pub(super) fn of_limits(
    model: &Model,
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    for (at, reg) in constants(witness) {
        let width = model.lane_bits(witness.form(reg).0).clamp(2, 128);
        let (whole, half) = (1u128 << (width - 1), 1u128 << (width / 2 - 1));
        for value in [half, half.wrapping_neg(), whole + half, whole - half] {
            add(edges, with_number(witness, at, signed(value, width)), &mut test);
        }
    }
}

/// Makes each comparison one whose operands cannot change places.
pub(super) fn of_predicates(
    witness: &Sketch,
    edges: &mut Vec<Sketch>,
    mut test: impl FnMut(&Sketch) -> bool,
) {
    const OLT: Predicate = Predicate(4);
    for (at, line) in witness.lines.iter().enumerate() {
        if let Some(&Arg::Predicate(old)) = line.args.get(1) {
            let mut edge = witness.clone();
            edge.lines[at].args[1] =
                Arg::Predicate(if old.is_int() { Predicate::SLT } else { OLT });
            add(edges, edge, &mut test);
        }
    }
}

/// The line and the register of each integer constant.
pub(super) fn constants(witness: &Sketch) -> impl Iterator<Item = (usize, Reg)> {
    let lines = witness.lines.iter().enumerate().filter(|line| line.1.opcode == G_CONSTANT);
    lines.filter_map(|(at, line)| Some((at, line.results().next()?)))
}

pub(super) fn with_number(witness: &Sketch, at: usize, value: i128) -> Sketch {
    let mut edge = witness.clone();
    edge.lines[at].args[1] = Arg::Number(value);
    edge
}

/// The witness with each amount of a shift as -1 in one bit, which is in range since it means 1.
/// Amounts that were equal to it follow, and in the end all do.
pub(super) fn with_negative_amounts(witness: &Sketch) -> impl Iterator<Item = Sketch> {
    let shifts = witness.lines.iter().filter(|line| matches!(line.opcode, G_SHL | G_LSHR | G_ASHR));
    let amounts: Vec<_> = shifts.filter_map(|line| line.args.last()?.reg()).collect();
    let constants = witness.lines.iter().enumerate().filter_map(|(at, line)| match line.args[..] {
        [Arg::Reg(reg), Arg::Number(value)] if amounts.contains(&reg) => Some((at, reg, value)),
        _ => None,
    });
    let constants: Vec<_> = constants.collect();
    let values: BTreeSet<_> = constants.iter().map(|own| Some(own.2)).collect();
    let all = (values.len() > 1).then_some(None);
    values.into_iter().chain(all).map(move |value| {
        let mut edge = witness.clone();
        for &(at, reg, _) in constants.iter().filter(|other| value.is_none_or(|own| own == other.2))
        {
            (edge.regs[reg.0 as usize].0, edge.lines[at].args[1]) = (Type::S1, Arg::Number(-1));
        }
        edge
    })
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
