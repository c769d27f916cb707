//! What a pattern asks of a memory access. LLVM accepts whatever it does not test, and rules do not.

use super::Written;
use crate::read::pattern::{Matched, ORDERINGS};
use crate::ron;

const ALL: u8 = (1 << ORDERINGS.len()) - 1;
const NOT_ATOMIC: u8 = 1;

/// The options for an instruction whose value has so many bits.
pub fn options(inst: &Matched, bits: Option<u32>, is_root: bool) -> Written<Vec<String>> {
    let (access, is_update) = (&inst.access, inst.opcode.starts_with("G_ATOMIC"));
    let is_whole = access.bytes.zip(bits).map(|(bytes, bits)| bytes * 8 == i64::from(bits));
    let size = match access.bytes {
        _ if is_whole == Some(access.is_narrower) && (access.is_narrower || access.is_whole) => {
            return Err("it never matches: it asks for two sizes of one access".into());
        }
        _ if is_whole == Some(true) && inst.intrinsic().is_none() => None,
        Some(bytes) => Some(bytes.to_string()),
        None if access.is_whole => None,
        None => Some(if access.is_narrower { "narrower" } else { "any" }.into()),
    };
    let accepted = ALL & !access.refused_orderings;
    let order = match accepted {
        0 => return Err("it never matches: it asks for two orderings of one access".into()),
        NOT_ATOMIC => None,
        _ if !is_root && accepted & NOT_ATOMIC != 0 => None,
        ALL if !is_update => Some("any".into()),
        _ if accepted | NOT_ATOMIC == ALL => Some("atomic".into()),
        _ => {
            let orderings = ORDERINGS.iter().enumerate().filter(|own| accepted >> own.0 & 1 == 1);
            Some(ron::items(orderings.map(|own| own.1.1)))
        }
    };
    let options = [
        size.map(|size| format!("size: {size}")),
        order.map(|order| format!("order: {order}")),
        access.align.map(|least| format!("align: {least}")),
        ron::option("space", access.spaces.iter().map(i64::to_string)),
    ];
    Ok(options.into_iter().flatten().collect())
}
