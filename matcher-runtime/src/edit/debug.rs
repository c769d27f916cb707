//! What becomes of a debug value whose def is gone. The driver and [`Users`](super::Users) share it.
//!
//! The forms are `DBG_VALUE location, indirect, variable, expression` and
//! `DBG_VALUE_LIST variable, expression, locations..`.

use super::repoint;
use crate::ir::{Function, Inst, Operand, OperandValue, Reg, opcode};
use alloc::{format, vec::Vec};

/// How many removed copies and truncations a debug value is followed through.
const MAX_CHAIN: usize = 32;
/// The most elements that an expression may grow to, as in LLVM.
const MAX_ELEMENTS: usize = 128;
const EXPRESSION: usize = 3;

/// Where the value of a removed copy or truncation can still be found.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub result: Reg,
    /// Its input is read only when needed, so that it has been renamed along with all others.
    inst: Inst,
    /// For a truncation, the widths before and after.
    widths: Option<(u32, u32)>,
}

impl Source {
    /// For an instruction that is about to be erased.
    pub fn of(function: &Function, inst: Inst) -> Option<Source> {
        let &[def, input, ..] = function.operands(inst) else { return None };
        let bits = |operand| {
            let ty = function.reg_of(operand)?.ty();
            ty.scalar_bits().filter(|_| !ty.is_vector())
        };
        let widths = match function.opcode(inst) {
            opcode::G_TRUNC => Some((bits(input)?, bits(def)?)),
            other if other.is_copy() && input.subreg() == 0 => None,
            _ => return None,
        };
        Some(Source { result: def.as_reg()?, inst, widths })
    }
}

/// Points each location whose register has no def at the source of its value, or else at `$noreg`.
/// A physical register will do only `at_entry`, where nothing has overwritten it.
pub(crate) fn salvage(
    function: &mut Function,
    value: Inst,
    at_entry: bool,
    source_of: impl Fn(Reg) -> Option<Source>,
) {
    for index in 0..function.operands(value).len() {
        for steps in 0.. {
            let location = function.operands(value)[index];
            let lost = location.as_reg().filter(|&reg| function.reg(reg).def().is_none());
            let Some(lost) = lost else { break };
            let heir = source_of(lost).filter(|_| steps < MAX_CHAIN).and_then(|source| {
                let input = function.operands(source.inst)[1];
                if input.as_reg().is_none() && !(at_entry && input.as_phys().is_some()) {
                    return None;
                }
                if let Some(widths) = source.widths {
                    truncate(function, value, widths)?;
                }
                Some(repoint(location, input))
            });
            function.set_operand(value, index, heir.unwrap_or(Operand::NO_REG));
        }
    }
}

/// Makes a direct `DBG_VALUE` cut its location down before it computes anything else.
fn truncate(function: &mut Function, value: Inst, (from, to): (u32, u32)) -> Option<()> {
    let &[_, indirect, _, expression] = function.operands(value) else { return None };
    let direct = function.value(indirect) == OperandValue::NoReg;
    let text = text_of(function, expression).filter(|_| direct)?;
    let old = text.strip_prefix("!DIExpression(")?.strip_suffix(')')?;
    let convert = |bits| format!("DW_OP_LLVM_convert, {bits}, DW_ATE_unsigned");
    let conversions = format!("{}, {}", convert(from), convert(to));
    let mut elements: Vec<_> = conversions.split(", ").collect();
    elements.extend(old.split(',').map(str::trim).filter(|element| !element.is_empty()));
    if !elements.contains(&"DW_OP_stack_value") {
        let fragment = elements.iter().position(|&element| element == "DW_OP_LLVM_fragment");
        elements.insert(fragment.unwrap_or(elements.len()), "DW_OP_stack_value");
    }
    if elements.len() > MAX_ELEMENTS || elements.contains(&"DW_OP_LLVM_arg") {
        return None;
    }
    let text = function.add_text(&format!("!DIExpression({})", elements.join(", ")));
    let expression = function.opaque(text);
    function.set_operand(value, EXPRESSION, expression);
    Some(())
}

fn text_of(function: &Function, operand: Operand) -> Option<&str> {
    match function.value(operand) {
        OperandValue::Opaque(text) => Some(function.text(text)),
        _ => None,
    }
}

/// The variable that an instruction gives a value, as MIR spells it.
pub(super) fn variable(function: &Function, inst: Inst) -> Option<&str> {
    let index = match function.opcode(inst) {
        opcode::DBG_VALUE => 2,
        opcode::DBG_VALUE_LIST | opcode::DBG_INSTR_REF => 0,
        _ => return None,
    };
    text_of(function, *function.operands(inst).get(index)?)
}

/// Leaves a debug value with no location.
pub(super) fn make_undefined(function: &mut Function, value: Inst) {
    for index in 0..function.operands(value).len() {
        if function.operands(value)[index].as_reg().is_some() {
            function.set_operand(value, index, Operand::NO_REG);
        }
    }
}

/// The debug values at the top of the entry block, with only copies to virtual registers above.
pub(crate) fn at_entry(function: &Function) -> impl Iterator<Item = Inst> {
    let reads_only = |&inst: &Inst| match (function.opcode(inst), function.defs(inst)) {
        (opcode::COPY, [def]) => def.as_reg().is_some(),
        (other, _) => other.is_debug(),
    };
    let entry = function.blocks().take(1).flat_map(|entry| function.insts(entry));
    entry.take_while(reads_only).filter(|&inst| function.opcode(inst).is_debug())
}

/// Puts off [`salvage`] until a whole function is done, so that it needs no index of users.
#[derive(Clone, Default)]
pub(crate) struct Deferred {
    values: Vec<Inst>,
    sources: Vec<Source>,
}

impl Deferred {
    pub fn clear(&mut self) {
        self.values.clear();
        self.sources.clear();
    }

    /// Notes a debug instruction.
    #[inline]
    pub fn watch(&mut self, value: Inst) {
        self.values.push(value);
    }

    /// Notes an instruction that is about to be erased.
    pub fn removing(&mut self, function: &Function, inst: Inst) {
        self.sources.extend(Source::of(function, inst));
    }

    pub fn settle(&mut self, function: &mut Function) {
        if self.values.is_empty() {
            return;
        }
        self.sources.sort_unstable_by_key(|source| source.result);
        let source_of = |lost| {
            let found = self.sources.binary_search_by_key(&lost, |source| source.result);
            found.ok().map(|found| self.sources[found])
        };
        for value in at_entry(function).collect::<Vec<_>>() {
            salvage(function, value, true, source_of);
        }
        for &value in &self.values {
            salvage(function, value, false, source_of);
        }
    }
}
