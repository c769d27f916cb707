//! Variadic functions: they save their spare argument registers in an *area*, and a `va_list` walks
//! that and then the stack.

use super::assign::{Plan, Plans, Spot, Way};
use super::pieces::Cut;
use super::{Lowered, Lowerer, refuse};
use crate::machine::FILES;
use alloc::vec::Vec;
use matcher_runtime::ir::{Extension, Operand, Predicate, Reg, Signature, Type, opcode};
use matcher_runtime::legalize::Lowering;
use matcher_runtime::table::VaField;

/// Where one file's argument registers are saved in the area.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: i64,
    end: i64,
    /// The size of each.
    step: i64,
}

impl Lowerer<'_> {
    /// Each field of a list with its offset and type, and the size of the list.
    fn fields(&self) -> (Vec<(VaField, i64, Type)>, u64) {
        let mut end = 0u32;
        let place = |&field: &VaField| {
            let is_count = matches!(field, VaField::Used(_) | VaField::Left(_));
            let (ty, size) = if is_count { (Type::S32, 4) } else { (Type::P0, self.machine.word) };
            end = end.next_multiple_of(size) + size;
            (field, i64::from(end - size), ty)
        };
        (self.machine.table.va_fields.iter().map(place).collect(), end.into())
    }

    /// The file that is saved just below the caller's arguments, if one is.
    fn adjoining(&self) -> Option<usize> {
        self.machine.table.va_fields.iter().find_map(|field| match *field {
            VaField::Next(file) => Some(file.into()),
            _ => None,
        })
    }

    fn stretches(&self) -> [Stretch; FILES] {
        let mut end = 0;
        core::array::from_fn(|at| {
            let (file, fields) = (&self.machine.files[at], &self.machine.table.va_fields);
            if !fields.iter().any(|field| field.file() == Some(at as u8)) {
                return Stretch::default();
            }
            let step = u64::from(file.bits.div_ceil(8)).next_power_of_two();
            let size = (step * file.arguments.len() as u64) as i64;
            if self.adjoining() == Some(at) {
                return Stretch { start: -size, end: 0, step: step as i64 };
            }
            let start = (end as u64).next_multiple_of(step) as i64;
            end = start + size;
            Stretch { start, end, step: step as i64 }
        })
    }

    /// Makes the spare registers results of the draft, and gives each with its offset in the area.
    pub(super) fn expect_variadic(
        &mut self,
        with: &mut Lowering,
        plan: &Plan,
    ) -> Lowered<Vec<(Reg, i64)>> {
        let mut spare = Vec::new();
        if !self.placer.starts_list {
            return Ok(spare);
        }
        let (stretches, align) = (self.stretches(), self.machine.stack.align);
        for (at, (file, stretch)) in self.machine.files.iter().zip(stretches).enumerate() {
            let ty = match at {
                _ if stretch.step == 0 => continue,
                0 => Some(self.machine.word_type),
                _ if file.bits > 64 => Type::vector(file.bits / 64, Type::S64),
                _ => Type::float(file.bits),
            };
            let ty = ty.ok_or_else(|| refuse("the argument registers cannot be saved"))?;
            for (index, &register) in file.arguments.iter().enumerate().skip(plan.taken[at]) {
                let value = self.placer.draft.result(with, ty, register)?;
                spare.push((value, stretch.start + index as i64 * stretch.step));
            }
        }
        self.placer.area_slot = if self.adjoining().is_some() {
            let lowest = spare.iter().map(|&(_, offset)| offset).min().unwrap_or(0);
            self.placer.placed.gap = (lowest.unsigned_abs() as u32).next_multiple_of(align);
            self.placer.placed.incoming_slot
        } else {
            let size = stretches.iter().map(|own| own.end).max().unwrap_or(0);
            with.function().add_slot(size as u64, align)
        };
        Ok(spare)
    }

    pub(super) fn save_variadic(
        &mut self,
        with: &mut Lowering,
        spare: Vec<(Reg, i64)>,
    ) -> Lowered<()> {
        spare.into_iter().try_for_each(|(value, offset)| {
            let address = Self::in_slot(with, self.placer.area_slot, offset)?;
            with.store(value, address, self.machine.word)
        })
    }

    pub(super) fn start_list(&mut self, with: &mut Lowering, list: Reg) -> Lowered<()> {
        let (plan, stretches) = (&self.placer.own.arguments, self.stretches());
        if !self.placer.starts_list || self.machine.table.va_fields.is_empty() {
            return Err(refuse(
                "only a variadic function, in a convention with a `va_list`, can start one",
            ));
        }
        let (area, incoming) = (self.placer.area_slot, self.placer.placed.incoming_slot);
        let on_stack = plan.stack.next_multiple_of(self.machine.convention.slot.into()) as i64;
        for (field, offset, ty) in self.fields().0 {
            let file = usize::from(field.file().unwrap_or(0));
            let Stretch { start, end, step } = stretches[file];
            let next = start + plan.taken[file] as i64 * step;
            let value = match field {
                VaField::Stack => Self::in_slot(with, incoming, on_stack)?,
                VaField::Area => Self::in_slot(with, area, 0)?,
                VaField::Top(_) => Self::in_slot(with, area, end)?,
                VaField::Used(_) => with.constant(ty, next.into()),
                VaField::Left(_) => with.constant(ty, (next - end).into()),
                VaField::Next(_) => {
                    Self::in_slot(with, area, if next < 0 { next } else { on_stack })?
                }
            };
            let address = with.offset(list, offset)?;
            with.store(value, address, 4.min(self.machine.word))?;
        }
        Ok(())
    }

    pub(super) fn copy_list(&mut self, with: &mut Lowering, to: Reg, from: Reg) -> Lowered<()> {
        with.copy_bytes(to, from, self.fields().1, self.machine.word)
    }

    /// The address of the first field that passes a test, with its value.
    fn field(
        &self,
        with: &mut Lowering,
        list: Reg,
        test: impl Fn(VaField) -> bool,
    ) -> Lowered<(Reg, Reg)> {
        let found = self.fields().0.into_iter().find(|&(field, ..)| test(field));
        let (_, offset, ty) =
            found.ok_or_else(|| refuse("the `va_list` lacks a field for this type"))?;
        let address = with.offset(list, offset)?;
        Ok((address, with.load(ty, address, 4.min(self.machine.word))?))
    }

    /// `G_VAARG` of a value that takes one register or none. It chooses without a branch.
    pub(super) fn next_in_list(&mut self, with: &mut Lowering, def: Reg, list: Reg) -> Lowered<()> {
        let (machine, ty, mut plans) = (self.machine, with.type_of(def), Plans::default());
        let signature = Signature { variadic: Some(0), ..Signature::new(&[ty], &[]) };
        plans.make(machine, self.options.features, &signature).map_err(refuse)?;
        let (value, spots) = (&plans.arguments.values[0], &plans.arguments.spots[..]);
        let (Way::Pieces(piece, row), &[spot]) = (value.way, spots) else {
            return Err(refuse(format_args!(
                "`va_arg` cannot take a {ty}, which has several pieces"
            )));
        };
        let cut = Cut::new(machine.target, with, value.param, piece, row.ones);
        let align = row.align.max(machine.convention.slot);
        let size = machine
            .target
            .bits(piece)
            .div_ceil(8)
            .max(row.size)
            .next_multiple_of(machine.convention.slot);

        let is_stack = |field| matches!(field, VaField::Stack | VaField::Next(_));
        let (stack_field, stack) = self.field(with, list, is_stack)?;
        let raised = with.offset(stack, i64::from(align) - 1)?;
        let mut address = self.round_down(with, raised, align)?;
        let mut new_stack = with.offset(address, size.into())?;
        if let (Spot::Register(register), None) = (spot, self.adjoining()) {
            let file = register.class() as u8;
            let Stretch { end, step, .. } = self.stretches()[usize::from(file)];
            let is_counted_up = machine.table.va_fields.contains(&VaField::Used(file));
            let (counter, base, limit) = match is_counted_up {
                true => (VaField::Used(file), VaField::Area, end),
                false => (VaField::Left(file), VaField::Top(file), 0),
            };
            let (count_field, count) = self.field(with, list, |field| field == counter)?;
            let (_, base) = self.field(with, list, |field| field == base)?;
            let (limit, step) =
                (with.constant(Type::S32, limit.into()), with.constant(Type::S32, step.into()));
            let test =
                [Operand::predicate(Predicate::SLT), Operand::reg(count), Operand::reg(limit)];
            let is_saved = with.op(opcode::G_ICMP, Type::S1, &test)?;
            let choose = |with: &mut Lowering, saved: Reg, otherwise: Reg| {
                with.op(
                    opcode::G_SELECT,
                    with.type_of(saved),
                    &[is_saved, saved, otherwise].map(Operand::reg),
                )
            };
            let offset = with.resize(count, machine.word_type, Extension::Sign)?;
            let saved = Self::binary(with, opcode::G_PTR_ADD, base, offset)?;
            let advanced = Self::binary(with, opcode::G_ADD, count, step)?;
            let count = choose(with, advanced, count)?;
            with.store(count, count_field, 4)?;
            (address, new_stack) = (choose(with, saved, address)?, choose(with, stack, new_stack)?);
        }
        with.store(new_stack, stack_field, machine.word)?;
        let loaded = with.load(cut.piece, address, machine.word)?;
        cut.join(with, &mut [loaded]).map(|value| with.define(def, value))
    }
}
