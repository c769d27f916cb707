//! One access of the pattern that the output makes in parts.

use super::effects::{Effects, Transfer};
use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Id, Operator::*};

/// Where a part lies in the whole access.
struct Place {
    /// Its distance from the start in bits, at the width of the whole.
    shift: Id,
    /// The bits of the whole that it accesses; none if it does not happen.
    mask: Id,
}

impl Effects {
    fn locate(&mut self, terms: &mut Terms, kind: &str, whole: Transfer, part: Transfer) -> Place {
        let (bits, part_bits) = (terms.width(whole.value), terms.width(part.value));
        // Addresses wrap at the width of a pointer.
        let pointer_bits = match *terms.definition(whole.address) {
            Definition::Apply(Zext, [pointer, ..]) => terms.width(pointer),
            _ => 64,
        };
        let distance = terms.binary(Sub, part.address, whole.address);
        let distance = terms.zext(distance, pointer_bits);
        let places =
            terms.constant((bits / 8 + 1).saturating_sub(part_bits / 8).into(), pointer_bits);
        let inside = terms.binary(Ult, distance, places);
        self.faults.push((
            format!("a part of its {kind} lies outside the pattern's"),
            terms.but_not(part.condition, inside),
        ));
        let (bytes, three) = (terms.zext(distance, bits), terms.constant(3, bits));
        let (shift, happens) =
            (terms.binary(Shl, bytes, three), terms.sext(part.condition, part_bits));
        let mask = terms.zext(happens, bits);
        Place { shift, mask: terms.binary(Shl, mask, shift) }
    }

    /// What a part of the pattern's one load reads.
    pub(super) fn read_part(&mut self, terms: &mut Terms, whole: Transfer, part: Transfer) -> Id {
        let Place { shift, mask } = self.locate(terms, "load", whole, part);
        self.read_in_parts =
            Some(self.read_in_parts.map_or(mask, |earlier| terms.or(earlier, mask)));
        let (moved, bits) = (terms.binary(Lshr, whole.value, shift), terms.width(part.value));
        terms.zext(moved, bits)
    }

    /// The one store that these parts make up.
    pub(super) fn join_stores(
        &mut self,
        terms: &mut Terms,
        whole: Transfer,
        parts: &[Transfer],
    ) -> Transfer {
        let bits = terms.width(whole.value);
        let [mut value, mut written] = [terms.constant(0, bits); 2];
        for &part in parts {
            let Place { shift, mask } = self.locate(terms, "store", whole, part);
            let new = terms.zext(part.value, bits);
            let new = terms.binary(Shl, new, shift);
            let (kept, new) = (terms.without(value, mask), terms.and(new, mask));
            (value, written) = (terms.or(kept, new), terms.or(written, mask));
        }
        self.require_all(terms, "store", written);
        Transfer { value, poison: None, ..whole }
    }

    pub(super) fn require_all(&mut self, terms: &mut Terms, kind: &str, accessed: Id) {
        let missed = terms.not(accessed);
        self.faults
            .push((format!("the parts of its {kind} leave out a byte"), terms.is_set(missed)));
    }
}
