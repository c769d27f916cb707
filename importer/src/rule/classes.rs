//! Brings a register of an output into the class that its operand needs.

use super::output::Slot;
use super::{Writer, Written};
use crate::read::pattern::{Built, Place, Type, Value};
use crate::ron;

impl Writer<'_, '_> {
    pub(super) fn class_name(&self, class: usize) -> &str {
        &self.machine.classes.all[class].name
    }

    /// The largest class that a new register of no class could be in.
    pub(super) fn class_for_type(&self, built: &Built) -> Option<usize> {
        let (Value::Temporary(number), _) = built.operands.first()? else { return None };
        let bits = self
            .machine
            .type_bits(self.pattern.temporaries.iter().find(|own| own.0 == *number)?.1)?;
        let classes = &self.machine.classes.all;
        (0..classes.len())
            .filter(|&own| classes[own].bits == bits)
            .max_by_key(|&own| classes[own].members.len())
    }

    /// The name of a subregister index that is given by name or number, and the class of that part.
    pub(super) fn subreg(&mut self, index: &str, whole: usize) -> Written<(String, usize)> {
        let classes = &mut self.machine.classes;
        let number = index.parse::<usize>().ok().and_then(|own| own.checked_sub(1));
        let number = number.or(classes.info.indices.get_index_of(index)).unwrap_or(usize::MAX);
        let name = ron::identifier(
            classes.info.indices.get_index(number).ok_or("it names no subregister")?.0,
        );
        let lacks = || {
            format!(
                "no class holds the `{name}` of every register of `{}`",
                classes.all[whole].name
            )
        };
        // Where a few registers lack it, the value is narrowed to a class without those.
        let inner = (0..classes.all.len()).filter(|&own| classes.all[own].within.contains(&whole));
        let with_part = |own| Some((own, classes.part(number, own)?));
        let (whole, part) =
            [whole].into_iter().chain(inner).find_map(with_part).ok_or_else(lacks)?;
        classes.used_parts.insert((number, whole));
        Ok((name, part))
    }

    /// Notes that a matched register goes in a class, and says whether it is in a bank of that.
    pub(super) fn place_register(&mut self, place: Place, class: usize) -> Written<bool> {
        let (ty, own) = (self.type_at(place)?, self.bank_at(place)?);
        let name = if let Some(Type::Exact(name)) = ty { name } else { "" };
        let bank = own.map_or(self.machine.classes.bank_for(class, name), |own| own.0);
        let banks = &self.machine.classes.all[class].banks;
        let suits = banks.contains(&bank);
        self.banked.extend((banks[..] == [bank]).then_some(place));
        ty.filter(|_| suits).into_iter().for_each(|ty| self.machine.vote(ty, bank, class));
        Ok(suits)
    }

    /// The class that holds a matched register's type, if that is not as wide as the one it goes in.
    pub(super) fn holder(&mut self, place: Place, class: usize) -> Written<Option<usize>> {
        let (Some(Type::Exact(ty)), classes) = (self.type_at(place)?, &self.machine.classes) else {
            return Ok(None);
        };
        let bank = self.bank_at(place)?.map_or(classes.bank_for(class, ty), |own| own.0);
        let holder = self.machine.values.settled.get(&(bank, ty.to_owned())).copied();
        let holder = holder.filter(|&own| classes.all[own].bits != classes.all[class].bits);
        if holder.is_some() {
            self.banked.swap_remove(&place);
        }
        Ok(holder)
    }

    /// A register as the low part of a wider class, or its own low part.
    pub(super) fn resized(&mut self, text: String, from: usize, to: usize) -> Written<String> {
        let classes = &self.machine.classes;
        let widens = classes.all[from].bits < classes.all[to].bits;
        let (narrow, wide) = if widens { (from, to) } else { (to, from) };
        let suits = |&index: &usize| {
            let is_low = classes.info.indices[index].offset == 0;
            is_low
                && classes
                    .part(index, wide)
                    .is_some_and(|part| classes.all[part].bits == classes.all[narrow].bits)
        };
        // In another mode the widths themselves are different.
        let is_plain = !self.is_for_other_mode;
        let Some(index) = (0..classes.info.indices.len()).find(suits).filter(|_| is_plain) else {
            return Ok(text);
        };
        let (index, _) = self.subreg(&(index + 1).to_string(), wide)?;
        let wide = self.class_name(wide);
        Ok(match widens {
            true => format!("{wide}(INSERT_SUBREG(IMPLICIT_DEF(), {text}, {index}))"),
            false => format!("Sub({index}, {wide}({text}))"),
        })
    }

    /// A register of a class, copied if its slot is in another bank.
    pub(super) fn moved(&mut self, text: String, class: Option<usize>, slot: Slot) -> String {
        let classes = &self.machine.classes.all;
        match class.zip(slot.class) {
            Some((own, wanted))
                if !classes[own].banks.iter().any(|bank| classes[wanted].banks.contains(bank)) =>
            {
                return format!("COPY({text})");
            }
            None if class.is_some() => self.admit(slot, "any"),
            _ => {}
        }
        text
    }
}
