//! Names the numbered blocks whose addresses are taken.
//!
//! LLVM prints such an address in a later function, but cannot read it there.

use super::edits::Edits;
use llvm_reader::{Constant, GlobalId, LocalId, Module, Name, Operand, Reader, Result, Value};
use std::{borrow::Cow, collections::HashSet};

pub fn may_be_taken(text: &str) -> bool {
    text.contains("blockaddress")
}

/// The module's text, in a form that `llc` can read if it could print it. Lines keep their numbers.
///
/// # Errors
///
/// If the IR cannot be read.
pub fn with_named_blocks<'a>(module: &Module<'a>) -> Result<Cow<'a, str>> {
    if !may_be_taken(module.text) {
        return Ok(module.text.into());
    }
    let (mut reader, mut edits, mut taken) =
        (Reader::new(module), Edits::new(module), HashSet::new());
    let mut rename_in = |constants: &[Constant], outermost: &[Operand]| {
        for operand in constants.iter().flat_map(Constant::operands).chain(outermost) {
            if let Value::Constant(id) = operand.value
                && let Constant::BlockAddress(function, Name::Number(number)) =
                    constants[id.index()]
            {
                taken.insert((function, number));
                let function = &module[function].name;
                edits
                    .replace(operand.span, format!("blockaddress(@{function}, %{})", name(number)));
            }
        }
    };
    for (id, global) in module.iter() {
        for constant in global.constants() {
            let value = reader.value(constant)?;
            rename_in(reader.constants(), &[value]);
        }
        if global.has_body() {
            let body = reader.body(id)?;
            let operands: Vec<_> =
                body.insts.iter().flat_map(|inst| body.operands(inst)).copied().collect();
            rename_in(body.constants, &operands);
        }
    }
    for function in taken.iter().map(|&(function, _)| function).collect::<HashSet<GlobalId>>() {
        let body = reader.body(function)?;
        let new_name = |id: LocalId| match body.locals[id.index()].name {
            Name::Number(number) if taken.contains(&(function, number)) => Some(name(number)),
            _ => None,
        };
        for block in &body.blocks {
            if let Some(name) = new_name(block.label) {
                edits.replace(body.locals[block.label.index()].span, format!("{name}: "));
            }
        }
        for operand in body.insts.iter().flat_map(|inst| body.operands(inst)) {
            if let (Value::Local(id), Some(_)) = (operand.value, body.block(operand))
                && let Some(name) = new_name(id)
            {
                edits.replace(operand.span, format!("%{name}"));
            }
        }
    }
    Ok(edits.apply().into())
}

fn name(number: u32) -> String {
    format!("taken$.{number}")
}
