//! Patches addresses into bytes.

use super::EncodeError;
use super::pieces::{Machine, Sink};
use matcher_runtime::Target;
use matcher_runtime::table::{FixupRow, slot};

/// One of a target's ways to put an address into code or data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fixup(pub u16);

/// The bytes that are still to be patched. Their fields hold zeros.
struct Patch<'a>(&'a mut [u8]);

impl Sink for Patch<'_> {
    #[inline(always)]
    fn bytes(&mut self, word: u64, len: u8) {
        let all = core::mem::take(&mut self.0);
        let (own, rest) = all.split_at_mut(all.len().min(len.into()));
        match <&mut [u8; 4]>::try_from(&mut *own) {
            Ok(own) => *own = (u32::from_le_bytes(*own) | word as u32).to_le_bytes(),
            Err(_) => own.iter_mut().zip(word.to_le_bytes()).for_each(|(byte, new)| *byte |= new),
        }
        self.0 = rest;
    }
}

impl Fixup {
    /// The fixup that the target declares under a name.
    pub fn named(target: &Target, name: &str) -> Option<Fixup> {
        let table = target.table();
        table.fixups.iter().position(|row| table.str(row.name) == name).map(|at| Fixup(at as u16))
    }

    /// Its declaration.
    ///
    /// # Panics
    /// If it is not one of the target's.
    #[inline]
    pub fn row(self, target: &Target) -> &FixupRow {
        &target.table().fixups[usize::from(self.0)]
    }

    /// Patches the bytes at the start of `place`, which will run at the address `here`, to refer to
    /// `to`. That includes the addend, and is the address of whatever [`FixupRow::of`] says.
    /// Patch a place only once: this sets bits and clears none.
    pub fn apply(
        self,
        target: &Target,
        place: &mut [u8],
        to: u64,
        here: u64,
    ) -> Result<(), EncodeError> {
        self.patch(target, &mut Machine::new(target), place, to, here)
    }

    #[inline]
    pub(super) fn patch(
        self,
        target: &Target,
        machine: &mut Machine,
        place: &mut [u8],
        to: u64,
        here: u64,
    ) -> Result<(), EncodeError> {
        let (row, distance) = (self.row(target), to.wrapping_sub(here));
        let name = || target.table().str(row.name);
        let Some(place) = place.get_mut(..row.bytes.into()) else {
            return Err(EncodeError::new(format_args!("the fixup `{}` passes the end", name())));
        };
        machine.set(slot::TO, to);
        machine.set(slot::HERE, here);
        machine.set(slot::DISTANCE, distance);
        if machine.run(row.entry, &mut Patch(place)) {
            return Ok(());
        }
        let name = name();
        Err(EncodeError::new(format_args!(
            "the fixup `{name}` cannot reach {to:#x} from {here:#x}"
        )))
    }
}
