//! Moves and copies of a def, with its debug values.

use super::debug::{make_undefined, variable};
use super::{Users, duplicate};
use crate::ir::{Function, Inst, Note, Operand, Reg, Text, opcode};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::iter::successors;

impl Users {
    /// Moves `def` to just before `position`, which must dominate its users.
    ///
    /// The debug values that it passes become undefined, and a copy of each that can follow goes
    /// beneath it. Nothing changes if only those values lie between. In another block it keeps its
    /// debug location only if that block has the location already.
    pub fn sink(&mut self, function: &mut Function, def: Inst, position: Inst) {
        let mut between = below(function, def).take_while(|&inst| inst != position);
        let same_block = function.inst(def).block() == function.inst(position).block();
        let way = way(function, def, position);
        let downwards = way.is_some() && same_block;
        if def == position || downwards && between.all(|inst| names_result(function, inst, def)) {
            return;
        }
        drop(between);
        let followers = followers(function, def, way.as_deref().unwrap_or_default());
        let stranded = if same_block {
            way.unwrap_or_default()
                .into_iter()
                .filter(|&inst| names_result(function, inst, def))
                .collect()
        } else {
            let values = self.debug_values(function, def);
            let block = function.inst(position).block();
            let beneath = function.insts(block).skip_while(|&inst| inst != position);
            let beneath: BTreeSet<_> = beneath.take_while(|_| !values.is_empty()).collect();
            values.into_iter().filter(|value| !beneath.contains(value)).collect::<Vec<_>>()
        };
        let note = note_at(function, def, position);
        function.move_before(def, position);
        renote(function, def, note);
        for value in followers {
            duplicate(function, value, position, (Operand::NO_REG, Operand::NO_REG));
        }
        stranded.into_iter().for_each(|value| make_undefined(function, value));
    }
}

/// Adds a copy of the def of `old` before `position` that defines `new`, with copies of the debug
/// values that can follow. The originals stay. Gives `None` unless `old` is its def's only result.
pub fn clone_sink(function: &mut Function, old: Reg, position: Inst, new: Reg) -> Option<Inst> {
    let def = function.reg(old).def().filter(|&def| function.defs(def).len() == 1)?;
    let note = note_at(function, def, position);
    let clone = duplicate(function, def, position, (Operand::reg(old), Operand::reg(new)));
    renote(function, clone, note);
    clone_debug_values(function, old, position, new);
    Some(clone)
}

/// Adds copies of the debug values of `old` that can follow to `position`. They name `new`, which
/// may be `old`.
pub fn clone_debug_values(function: &mut Function, old: Reg, position: Inst, new: Reg) {
    let Some(def) = function.reg(old).def().filter(|_| function.has_debug) else { return };
    for value in followers(function, def, &way(function, def, position).unwrap_or_default()) {
        duplicate(function, value, position, (Operand::reg(old), Operand::reg(new)));
    }
}

fn below(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    successors(function.next(inst), |&inst| function.next(inst))
}

/// The instructions from `def` down to `position`, if that is beneath it or in a direct successor.
fn way(function: &Function, def: Inst, position: Inst) -> Option<Vec<Inst>> {
    let (from, to) = (function.inst(def).block(), function.inst(position).block());
    let mut way: Vec<_> = below(function, def).take_while(|&inst| inst != position).collect();
    if from == to {
        return (function.after(*way.last().unwrap_or(&def)) == position).then_some(way);
    }
    way.extend(function.insts(to).take_while(|&inst| inst != position));
    function.successors(from).contains(&to).then_some(way)
}

fn names_result(function: &Function, inst: Inst, def: Inst) -> bool {
    let is_result = |&operand| function.reg_of(operand).is_some_and(|reg| reg.def() == Some(def));
    function.opcode(inst).is_debug() && function.operands(inst).iter().any(is_result)
}

/// The debug values of `def` on a way that can move to its end, first to last.
fn followers(function: &Function, def: Inst, way: &[Inst]) -> Vec<Inst> {
    // For each variable set further down, whether it is only ever set to the constant of `def`.
    let mut harmless = BTreeMap::new();
    let mut followers = Vec::new();
    for &inst in way.iter().rev() {
        let Some(variable) = variable(function, inst) else { continue };
        if !names_result(function, inst, def) {
            *harmless.entry(variable).or_insert(true) &= names_equal_constant(function, inst, def);
        } else if harmless.get(variable) != Some(&false) {
            followers.push(inst);
        }
    }
    followers.reverse();
    followers
}

/// Whether a debug value names the scalar constant that `def` makes: the same opcode on the same
/// numbers, as in a `G_CONSTANT` or a target's load of an immediate.
fn names_equal_constant(function: &Function, value: Inst, def: Inst) -> bool {
    let (Some(&location), [result]) = (function.operands(value).first(), function.defs(def)) else {
        return false;
    };
    let (Some(theirs), Some(ours)) = (function.reg_of(location), function.reg_of(*result)) else {
        return false;
    };
    let equal = |(&a, &b)| function.number(a).is_some() && function.same_operand(a, b);
    theirs.def().is_some_and(|other| {
        let (inputs, others) = (function.inputs(def), function.inputs(other));
        function.opcode(value) == opcode::DBG_VALUE
            && (function.opcode(def), ours.ty()) == (function.opcode(other), theirs.ty())
            && !ours.ty().is_vector()
            && function.memory(def).is_empty()
            && (inputs.len(), others.len()) == (1, 1)
            && inputs.iter().zip(others).all(equal)
    })
}

/// The note for `def` at `position`. A location new to a block would make a debugger jump back.
fn note_at(function: &Function, def: Inst, position: Inst) -> Note {
    let (note, block) = (function.note(def), function.inst(position).block());
    let location = function.text(note.location);
    let has_it = |inst| {
        !function.opcode(inst).is_debug() && function.text(function.note(inst).location) == location
    };
    let keeps = location.is_empty()
        || block == function.inst(def).block()
        || function.insts(block).any(has_it);
    if keeps { note } else { Note { location: Text::default(), ..note } }
}

fn renote(function: &mut Function, inst: Inst, note: Note) {
    if function.note(inst) != note {
        function.set_note(inst, note);
    }
}
