//! Shuffles of two pieces, as a `G_PERMUTE` that the target selects.
//!
//! A *mask* here gives each lane's source, counting on from the first piece into the second, or `None`
//! for a lane that may hold anything. `G_PERMUTE` leaves nothing open, so several ways to fill in a
//! mask are tried, at each width of lane that can express it.

use super::values::What;
use super::{Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Function, Operand, Reg, Type};
use alloc::vec::Vec;

/// `G_PERMUTE` has four bits for each lane.
const MAX_LANES: u32 = 16;

type Mask = [Option<u32>];

/// The same shuffle of lanes twice as wide, if it moves them in pairs.
fn in_pairs(mask: &Mask) -> Option<Vec<Option<u32>>> {
    let pair = |pair: &Mask| match *pair {
        [None, None] => Some(None),
        [Some(low), high] if low % 2 == 0 && high.is_none_or(|own| own == low + 1) => {
            Some(Some(low / 2))
        }
        [None, Some(high)] if high % 2 == 1 => Some(Some(high / 2)),
        _ => None,
    };
    mask.chunks(2).map(pair).collect()
}

/// The full masks that agree with one: the shuffles that machines commonly have, then the rest in place.
fn completions(mask: &Mask, is_single: bool) -> Vec<Vec<u32>> {
    let count = mask.len() as u32;
    let span = if is_single { count } else { 2 * count };
    let (at, from) = (0..).zip(mask).find_map(|(at, own)| Some((at, (*own)?))).unwrap_or((0, 0));
    let usual: [&dyn Fn(u32) -> u32; 4] = [
        &|lane| from % count / (count / 2) * (count / 2) + lane / 2 + lane % 2 * count,
        &|lane| 2 * lane + from % 2,
        &|lane| lane + (span + from - at) % span,
        &|_| from,
    ];
    let agrees = |full: &Vec<u32>| {
        mask.iter().zip(full).all(|(own, &full)| own.is_none_or(|own| own % span == full % span))
    };
    let usual =
        usual.iter().map(|source| (0..count).map(|lane| source(lane) % (2 * count)).collect());
    let in_place = (0..).zip(mask).map(|(at, own)| own.unwrap_or(at));
    usual.filter(agrees).chain([in_place.collect()]).collect()
}

impl Lowering<'_> {
    /// A shuffle of two pieces, lane by lane if need be.
    pub(super) fn shuffle(&mut self, first: Reg, second: Reg, mask: &Mask) -> Result<Reg> {
        if let Some(whole) = self.permute(first, second, mask)? {
            return Ok(whole);
        }
        let (ty, lanes) = (self.type_of(first), [self.lanes(first)?, self.lanes(second)?].concat());
        let spare = self.virtual_value(ty.element(), What::Undefined);
        let lanes: Vec<_> =
            mask.iter().map(|own| own.map_or(spare, |at| lanes[at as usize])).collect();
        Ok(self.of_parts(ty, &lanes))
    }

    /// A shuffle by one `G_PERMUTE`, or by one for each piece and a choice between their lanes.
    pub(super) fn permute(&mut self, first: Reg, second: Reg, mask: &Mask) -> Result<Option<Reg>> {
        let (ty, count) = (self.type_of(first), mask.len() as u32);
        let of = |side| {
            mask.iter()
                .map(|own| own.filter(|at| at / count == side).map(|at| at % count))
                .collect::<Vec<_>>()
        };
        if first == second {
            let mask: Vec<_> = mask.iter().map(|own| own.map(|at| at % count)).collect();
            return match (0..).zip(&mask).all(|(at, own)| own.is_none_or(|own| own == at)) {
                true => Ok(Some(first)),
                false => self.permute_at_any_width(first, first, &mask),
            };
        }
        let swapped: Vec<_> = mask.iter().map(|own| own.map(|at| at ^ count)).collect();
        for (first, second, mask) in [(first, second, mask), (second, first, &swapped)] {
            if let Some(whole) = self.permute_at_any_width(first, second, mask)? {
                return Ok(Some(whole));
            }
        }
        let (Some(low), Some(high)) =
            (self.permute(first, first, &of(0))?, self.permute(second, second, &of(1))?)
        else {
            return Ok(None);
        };
        let lane = ty.plain().element();
        let chosen: Vec<_> =
            of(0).iter().map(|own| self.constant(lane, own.map_or(0, |_| -1))).collect();
        let chosen = self.of_parts(ty.plain(), &chosen);
        self.try_op(G_SELECT, ty, &[chosen, low, high].map(Operand::reg))
    }

    /// The widest lanes come first.
    fn permute_at_any_width(
        &mut self,
        first: Reg,
        second: Reg,
        mask: &Mask,
    ) -> Result<Option<Reg>> {
        let ty = self.type_of(first);
        if let Some((wider, mask)) =
            self.integer_piece(2 * self.target.lane_bits(ty)).zip(in_pairs(mask))
        {
            let low = self.cast(first, wider)?;
            let high = if first == second { low } else { self.cast(second, wider)? };
            if let Some(whole) = self.permute_at_any_width(low, high, &mask)? {
                return self.cast(whole, ty).map(Some);
            }
        }
        for full in completions(mask, first == second) {
            let Some([lanes, sides]) = permute_operands(self.function, ty, &full) else { break };
            // One piece may also stand for both.
            let alone = Some(Operand::int(0)).filter(|&alone| first == second && sides != alone);
            for sides in alone.into_iter().chain([sides]) {
                let inputs = &[first.into(), second.into(), lanes, sides];
                if let Some(whole) = self.try_op(G_PERMUTE, ty, inputs)? {
                    return Ok(Some(whole));
                }
            }
        }
        Ok(None)
    }
}

/// The `lanes` and `sides` of a `G_PERMUTE` with these sources, if it can have them.
pub(crate) fn permute_operands(
    function: &mut Function,
    ty: Type,
    sources: &[u32],
) -> Option<[Operand; 2]> {
    let count = ty.lanes();
    if count > MAX_LANES
        || !ty.is_vector()
        || sources.len() != count as usize
        || sources.iter().any(|&from| from >= 2 * count)
    {
        return None;
    }
    let (lanes, sides) = sources.iter().rev().fold((0u64, 0), |(lanes, sides), &from| {
        (lanes << 4 | u64::from(from % count), sides << 1 | (from / count) as i32)
    });
    Some([function.imm((lanes as i64).into()), Operand::int(sides)])
}

/// The source of each lane of a `G_PERMUTE` of this type.
pub(super) fn sources(ty: Type, lanes: i128, sides: i128) -> impl Iterator<Item = usize> {
    let count = ty.lanes() as usize;
    (0..count.min(MAX_LANES as usize)).map(move |at| {
        (lanes >> (4 * at) & 15) as usize % count + (sides >> at & 1) as usize * count
    })
}
