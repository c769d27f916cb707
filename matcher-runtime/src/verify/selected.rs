//! Checks selected instructions against their declarations.

use super::{Fault, Verdict};
use crate::Target;
use crate::ir::{Class, Function, Inst, Operand, RegFlags, opcode::COPY, tag};
use crate::table::OpcodeRow;
use alloc::format;

pub(super) fn check(target: &Target, function: &Function, inst: Inst) -> Verdict {
    let opcode = function.opcode(inst);
    if target.is_generic(opcode) {
        let name = target.opcode_name(opcode).unwrap_or_default();
        return Err(Fault::at(inst, format!("{name} has not been selected")));
    }
    for (index, &operand) in function.operands(inst).iter().enumerate() {
        let Some(reg) = function.reg_of(operand) else { continue };
        if opcode.is_debug() && reg.def().is_none() {
            return Err(Fault::of_operand(function, inst, index, "has lost its def"));
        }
        if reg.class().is_none() {
            return Err(Fault::of_operand(function, inst, index, "has no register class"));
        }
    }
    if opcode == COPY {
        return super::copies::check(target, function, inst);
    }
    target.own_opcode(opcode).map_or(Ok(()), |row| declared(target, function, inst, row))
}

fn declared(target: &Target, function: &Function, inst: Inst, row: &OpcodeRow) -> Verdict {
    let (table, operands) = (target.table(), function.operands(inst));
    let (name, rows) = (table.str(row.name), &table.operands[row.operands.range()]);
    let is_implicit = |operand: &Operand| operand.flags().contains(RegFlags::IMPLICIT);
    let is_explicit = |operand: &&Operand| !is_implicit(operand) && operand.tag() != tag::REG_MASK;
    let explicit = rows.iter().filter(|row| row.implicit.is_none());
    let (wanted, found) = (explicit.clone().count(), operands.iter().filter(is_explicit).count());
    let (wanted_defs, defs) = (usize::from(row.defs), function.inst(inst).defs());
    let is_exact = (found, defs) == (wanted, wanted_defs);
    let has_more = row.variadic && operands.len() >= wanted && defs >= wanted_defs;
    if !is_exact && !has_more {
        let message = format!(
            "{name} takes {wanted} operands, {wanted_defs} of them results, not {found} and {defs}"
        );
        return Err(Fault::at(inst, message));
    }
    for (index, (row, &operand)) in explicit.zip(operands).enumerate() {
        let class = match operand.as_phys() {
            Some(reg) => {
                target.register(reg).map(|reg| reg.class).filter(|&class| class != Class::ANY)
            }
            None => function.reg_of(operand).and_then(|reg| reg.class()),
        };
        // The table does not record the classes of a register's parts.
        let class = class.filter(|_| operand.subreg() == 0);
        if let Some(class) = class.filter(|&class| target.meet(class, row.class) != class) {
            let [is, must] = [class, row.class]
                .map(|class| target.class(class).map_or("?", |class| table.str(class.name)));
            let what = format_args!("of {name} is in `{is}`, and must be in `{must}`");
            return Err(Fault::of_operand(function, inst, index, what));
        }
    }
    for (reg, written) in rows.iter().filter_map(|row| row.implicit) {
        let is_it = |operand: &Operand| {
            is_implicit(operand) && operand.as_phys() == Some(reg) && operand.is_def() == written
        };
        if !operands.iter().any(is_it) {
            let reg = target.register(reg).map_or("?", |reg| table.str(reg.name));
            let def = if written { "-def" } else { "" };
            return Err(Fault::at(inst, format!("{name} lacks its `implicit{def} ${reg}`")));
        }
    }
    Ok(())
}
