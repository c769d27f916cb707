//! The short way for an instruction with at most one result, whose operands may be in any register.

use super::Builder;
use crate::machine::{CLASSES, Machine};
use matcher_runtime::ir::{Effects, Inst, Opcode, RegFlags};
use regalloc2::{Operand, VReg};

/// What the short way needs to know of an opcode.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub effects: Effects,
    /// Whether it is the target's, and no return.
    pub is_own: bool,
    pub commutes: bool,
    is_plain: bool,
    has_result: bool,
    /// How many inputs it declares.
    inputs: u8,
    /// Whether its first input is tied to its result, and whether it has another form in which it is not.
    is_tied: bool,
    has_untied: bool,
}

impl Shape {
    #[cold]
    pub fn of(machine: &Machine, own: Opcode) -> Shape {
        let effects = machine.target.effects(own);
        let Some((row, traits)) = machine.target.own_opcode(own).zip(machine.traits(own)) else {
            return Shape { effects, ..Shape::default() };
        };
        let (rows, defs) = (&machine.table.operands[row.operands.range()], usize::from(row.defs));
        let explicit = rows.iter().take_while(|row| row.implicit.is_none()).count();
        let is_free = rows.iter().all(|row| machine.restriction(row.class).is_none());
        Shape {
            effects,
            is_own: !effects.contains(Effects::RETURN),
            commutes: traits.commutes,
            is_plain: is_free
                && defs <= explicit.min(1)
                && traits.early == 0
                && rows.iter().skip(2).all(|row| row.tied_to.is_none()),
            has_result: defs == 1,
            inputs: explicit.saturating_sub(defs).try_into().unwrap_or(0),
            is_tied: rows.get(1).is_some_and(|row| row.tied_to.is_some()),
            has_untied: traits.untied.is_some(),
        }
    }
}

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn shape(&mut self, own: Opcode) -> Shape {
        let shapes = &mut self.program.shapes;
        match shapes.get(usize::from(own.0)) {
            Some(&Some(known)) => known,
            _ => {
                shapes.resize(shapes.len().max(usize::from(own.0) + 1), None);
                *shapes[usize::from(own.0)].insert(Shape::of(self.machine, own))
            }
        }
    }

    /// Adds the virtual registers, and says whether some physical one matters too. If it gives
    /// `None`, the caller must take back the operands that it has added.
    #[inline(always)]
    pub(super) fn plain_operands(&mut self, inst: Inst, shape: Shape) -> Option<bool> {
        let (program, machine, function) = (&mut *self.program, self.machine, &*self.function);
        let (mut inputs, first) = (function.operands(inst), program.operands.len());
        let mut result = None;
        if !shape.is_plain {
            return None;
        } else if shape.has_result {
            let (def, rest) = inputs.split_first()?;
            let reg = def.as_reg()?;
            let (file, bits) = machine.home(function.reg(reg).class()?)?;
            let value = VReg::new(program.value_count, CLASSES[file]);
            program.widths[file] = program.widths[file].max(bits);
            program.operands.push(Operand::reg_def(value));
            (result, inputs) = (Some((reg, value)), rest);
        }
        let (mut has_physical, mut has_live_def) = (false, false);
        for (at, &input) in inputs.iter().enumerate() {
            if let Some(reg) = input.as_reg() {
                let value = program.values[reg.0 as usize];
                if value == VReg::invalid() || input.subreg() != 0 || at >= shape.inputs.into() {
                    return None;
                }
                program.operands.push(Operand::reg_use(value));
            } else if let Some(reg) = input.as_phys() {
                has_physical |= machine.is_tracked(reg);
                has_live_def |= input.flags() & (RegFlags::DEF | RegFlags::LAST) == RegFlags::DEF;
            }
        }
        if let Some((reg, value)) = result {
            if shape.is_tied {
                inputs.first()?.as_reg()?;
                if !shape.has_untied || has_live_def {
                    program.operands[first] = Operand::reg_reuse_def(value, 1);
                }
            }
            program.values[reg.0 as usize] = value;
            program.value_count += 1;
        }
        Some(has_physical)
    }
}
