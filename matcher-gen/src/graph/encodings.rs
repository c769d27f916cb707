//! Moves a model's encodings into its table.

use super::pools::Pools;
use crate::encoding::Encodings;
use matcher_runtime::table::{FixupRow, Piece, Table};

pub fn add(all: &Encodings, table: &mut Table, pools: &mut Pools) {
    macro_rules! copy {
        ($($array:ident)*) => { $(table.$array = all.$array.clone().into();)* };
    }
    copy!(encodings encoded_operands register_numbers encoding_features pieces bit_fields);
    copy!(flag_fixups paddings);
    for piece in table.pieces.to_mut() {
        if let Piece::Compute { expr, .. } = piece {
            *expr = pools.expr(&all.exprs[*expr as usize]);
        }
    }
    let named = all.fixups.iter().map(|(name, row)| FixupRow { name: pools.name(name), ..*row });
    table.fixups = named.collect();
}
