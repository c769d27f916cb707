//! Makes a failing function as small as it can be while it fails in the same way.

use super::sketch::{Arg, Line, Sketch};
use super::trial::{Rig, Verdict};
use super::{Failure, Fault};
use matcher_gen::model::Model;
use matcher_runtime::ir::opcode::{BLOCK_HEAD, COPY, FAKE_USE};
use matcher_runtime::ir::{Flags, Reg};
use matcher_runtime::table::Feature;

/// How many sets of arguments a simpler function is evaluated on.
const ROUNDS: usize = 24;

impl Rig<'_> {
    /// The record of the last trial, which failed.
    pub fn failure(&self, sketch: &Sketch, fault: Fault, message: String, case: u64) -> Failure {
        let (function, output) = (self.source.clone(), self.result.clone());
        let (features, rules, applied) = (sketch.features, sketch.rules(), self.fired.clone());
        let set_aside = sketch.set_aside.clone();
        Failure { fault, message, case, applied, set_aside, rules, features, function, output }
    }

    /// Takes simpler sketches for as long as one fails. A failure that needs what earlier functions
    /// left behind does not recur, and stays as it was found.
    pub fn shrink(&mut self, mut sketch: Sketch, seed: u64, mut failure: Failure) -> Failure {
        let model = self.model;
        let mut fails = |sketch: &Sketch| match self.try_out(sketch, seed, ROUNDS) {
            Verdict::Failed(fault, message) if fault == failure.fault => {
                failure = self.failure(sketch, fault, message, failure.case);
                true
            }
            _ => false,
        };
        while let Some(next) = simpler(model, &sketch).into_iter().find(&mut fails) {
            sketch = next;
        }
        fails(&renumber(&sketch));
        failure
    }
}

/// Every sketch that is one step simpler, those with fewer instructions first.
fn simpler(model: &Model, sketch: &Sketch) -> Vec<Sketch> {
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Sketch)| {
        let mut changed = sketch.clone();
        change(&mut changed);
        all.extend(Some(changed).filter(|changed| changed != sketch));
    };
    add(&|sketch| sketch.set_aside.clear());
    for (at, line) in sketch.lines.iter().enumerate().rev() {
        add(&|sketch| remove_with_users(sketch, at));
        if line.is_input() || matches!(line.opcode, FAKE_USE | BLOCK_HEAD) {
            continue;
        }
        add(&|sketch| {
            // The fault may lie in one of the inputs, which nothing would look at any more.
            remove_with_users(sketch, at);
            sketch.lines.extend(line.reads().map(|reg| Line::sink(Arg::Reg(reg))));
        });
        add(&|sketch| {
            sketch.lines.remove(at);
            let input = |reg| Line::new(COPY, 1, [Arg::Reg(reg), Arg::Input]);
            sketch.lines.splice(0..0, line.results().map(input));
        });
    }
    for (at, line) in sketch.lines.iter().enumerate() {
        add(&|sketch| sketch.lines[at].flags = Flags::empty());
        for (index, &arg) in line.args.iter().enumerate() {
            let Arg::Number(old) = arg else { continue };
            let smaller = [0, 1, old / 256, old / 2, old & old.wrapping_sub(1)];
            for new in smaller.into_iter().filter(|new| new.unsigned_abs() < old.unsigned_abs()) {
                let (low, high) = super::legal::range(model, sketch, line, index);
                if (low..=high).contains(&new) {
                    add(&|sketch| sketch.lines[at].args[index] = Arg::Number(new));
                }
            }
        }
    }
    let base = model.base_features;
    add(&|sketch| sketch.features = base);
    let declared = || (0..).map(Feature).zip(&model.features);
    for feature in (sketch.features - base).members() {
        let dependants = declared().filter(|(_, decl)| decl.implies.has(feature));
        let off = dependants.map(|(other, _)| other).collect();
        add(&|sketch| sketch.features = sketch.features - off);
    }
    all
}

fn remove_with_users(sketch: &mut Sketch, at: usize) {
    let mut lost: Vec<_> = sketch.lines.remove(at).results().collect();
    sketch.lines.retain(|line| {
        let depends = line.reads().any(|reg| lost.contains(&reg));
        lost.extend(line.results().filter(|_| depends));
        !depends
    });
}

/// Numbers the registers in the order of their defs, and drops the others.
fn renumber(sketch: &Sketch) -> Sketch {
    let order: Vec<_> = sketch.lines.iter().flat_map(Line::results).collect();
    let mut tidy =
        Sketch { regs: order.iter().map(|&reg| sketch.form(reg)).collect(), ..sketch.clone() };
    for arg in tidy.lines.iter_mut().flat_map(|line| &mut line.args) {
        if let Some(number) = order.iter().position(|&reg| Arg::Reg(reg) == *arg) {
            *arg = Arg::Reg(Reg(number as u32));
        }
    }
    tidy
}
