//! Physical registers, and the rule that those of the machine are left as they were found.

use super::effects::Side;
use super::instance::Instance;
use super::stop::{Built, Stop};
use super::tracked::Whole;
use matcher_gen::expr::Id;
use matcher_runtime::ir::PhysReg;

impl Instance<'_, '_> {
    fn whole(&mut self, reg: PhysReg) -> Built<Whole> {
        let reg = self.model.register(reg).whole;
        let declared = self.model.register(reg);
        let bits = Stop::check_width(declared.bits)?;
        Ok(*self.physical.entry(reg).or_insert_with(|| {
            let value = match declared.value {
                Some(value) => self.terms.number(value, bits),
                None => self.terms.undefined(bits),
            };
            Whole { now: value, owed: value }
        }))
    }

    pub(super) fn read_physical(&mut self, reg: PhysReg) -> Built<Id> {
        let (declared, whole) = (self.model.register(reg), self.whole(reg)?);
        Ok(match declared.value {
            Some(value) => self.terms.number(value, declared.bits),
            None => {
                let value = self.terms.extract(whole.now, declared.offset, declared.bits);
                let held = self.plain(value);
                self.use_of(held, Side::Target).value
            }
        })
    }

    /// Writes a physical register, or makes it undefined.
    pub(super) fn write_physical(&mut self, reg: PhysReg, value: Option<Id>) -> Built<()> {
        let (declared, whole) = (self.model.register(reg), self.whole(reg)?);
        let value = value.unwrap_or_else(|| self.terms.undefined(declared.bits));
        let value = self.terms.resize(value, declared.bits);
        let now = self.terms.insert(whole.now, value, declared.offset);
        self.physical.insert(declared.whole, Whole { now, ..whole });
        Ok(())
    }

    /// Writes a register for an instruction that has an effect where `happens`. The pattern has that
    /// effect too, which excuses this write, but no earlier one.
    pub(super) fn write_by_effect(
        &mut self,
        reg: PhysReg,
        value: Option<Id>,
        happens: Id,
    ) -> Built<()> {
        let (declared, before) = (self.model.register(reg), self.whole(reg)?);
        self.write_physical(reg, value)?;
        if self.terms.as_constant(happens) == Some(0) {
            return Ok(());
        }
        let now = self.whole(reg)?.now;
        let [old, owed, new] = [before.now, before.owed, now]
            .map(|id| self.terms.extract(id, declared.offset, declared.bits));
        let was_intact = self.terms.equal(old, owed);
        let is_excused = self.terms.and(happens, was_intact);
        let owed = self.terms.select(is_excused, new, owed);
        let owed = self.terms.insert(before.owed, owed, declared.offset);
        self.physical.insert(declared.whole, Whole { now, owed });
        Ok(())
    }

    /// Makes undefined what a fragment or macro may write. Its cases keep the reserved registers.
    pub(super) fn clobber(&mut self, registers: &[PhysReg]) -> Built<()> {
        let model = self.model;
        let mut lost = registers.iter().filter(|&&reg| !model.register(reg).is_kept());
        lost.try_for_each(|&reg| self.write_physical(reg, None))
    }

    pub(super) fn keep_reserved(&mut self) {
        for declared in self.model.registers.iter().filter(|declared| declared.is_kept()) {
            let Some(whole) =
                self.physical.get(&declared.whole).filter(|whole| whole.now != whole.owed)
            else {
                continue;
            };
            let [now, owed] = [whole.now, whole.owed]
                .map(|id| self.terms.extract(id, declared.offset, declared.bits));
            let (same, name) = (self.terms.equal(now, owed), &declared.name);
            let changed = self.terms.not(same);
            self.effects
                .faults
                .push((format!("it changes the reserved register `{name}`"), changed));
            self.notes.push((
                format!(
                    "if `{name}` holds nothing between instructions, declare it `scratch: true`"
                ),
                changed,
            ));
        }
    }
}
