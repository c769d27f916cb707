//! Registers that seem to share storage with one that a rule writes, and are not declared.
//!
//! The driver saves only declared registers, so such a one would be overwritten unnoticed. The rules
//! cannot know a machine's names, but they show where a name is missing: a register lacks a part that
//! its like have, or is like those that are parts of something.

use crate::model::{Model, RegisterDecl};
use crate::source::Diagnostic;
use matcher_runtime::ir::Class;
use std::collections::BTreeSet;

/// A warning for each written register that lacks a part or a whole.
pub fn undeclared_overlaps(model: &Model) -> Vec<Diagnostic> {
    let tracked = model.tracked_registers();
    let tracked = tracked.iter().filter_map(|reg| model.registers.get(usize::from(reg.0)));
    let wholes = tracked.filter(|reg| is_whole(model, reg) && reg.class != Class::ANY);
    let warning = |reg: &RegisterDecl| {
        let name = &reg.name;
        let lack = missing_part(model, reg).or_else(|| missing_whole(model, reg))?;
        let help = "if the machine has that register, a value in it can be overwritten: \
                    declare it with `in`, or under `Overlap`";
        Some(Diagnostic::new(reg.span, format!("rules write `{name}`, and {lack}")).help(help))
    };
    wholes.filter_map(warning).collect()
}

fn is_whole(model: &Model, reg: &RegisterDecl) -> bool {
    std::ptr::eq(model.register(reg.whole), reg)
}

fn are_alike(model: &Model, first: Class, second: Class) -> bool {
    first != Class::ANY && second != Class::ANY && model.meet(first, second) != Class::CLASH
}

/// The parts that can hold a value, of the registers whose whole is of this kind.
fn parts(model: &Model, whole: impl Fn(&RegisterDecl) -> bool) -> BTreeSet<(u32, u32)> {
    let parts = model.registers.iter().filter(|part| part.class != Class::ANY);
    parts.filter(|part| whole(model.register(part.whole))).map(|p| (p.offset, p.bits)).collect()
}

fn missing_part(model: &Model, reg: &RegisterDecl) -> Option<String> {
    let mut usual = parts(model, |other| are_alike(model, other.class, reg.class));
    let applies = |&(whole, _): &(Class, Class)| model.is_within(reg.class, whole);
    let subregs = model.subregs.iter().filter(|subreg| subreg.classes.iter().any(applies));
    usual.extend(subregs.map(|subreg| (subreg.offset, subreg.bits)));
    let own = model.registers.iter().filter(|part| part.whole == reg.whole);
    own.for_each(|part| _ = usual.remove(&(part.offset, part.bits)));
    let (offset, bits) = usual.pop_first()?;
    let last = offset + bits - 1;
    Some(format!("unlike others of its class it has no part for bits {offset} to {last}"))
}

fn missing_whole(model: &Model, reg: &RegisterDecl) -> Option<String> {
    if model.overlaps.iter().any(|other| other.with.contains(&reg.whole)) {
        return None;
    }
    let mut alike = model.registers.iter().filter(|other| are_alike(model, other.class, reg.class));
    let part = alike.find(|other| model.register(other.whole).bits > other.bits)?;
    let whole = &model.register(part.whole).name;
    Some(format!("it is part of no register, as `{}` is of `{whole}`", part.name))
}
