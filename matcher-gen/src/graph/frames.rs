//! Moves a model's calls and frames into its table.

use super::pools::Pools;
use crate::model::Frames;
use matcher_runtime::table::{Given, Table};

pub fn add(all: &Frames, table: &mut Table, pools: &mut Pools) {
    if all.stacks.is_empty() {
        return;
    }
    macro_rules! copy {
        ($($array:ident)*) => { $(table.$array = all.$array.clone().into();)* };
    }
    copy!(files class_files storage register_lists stacks conventions passes va_fields);
    copy!(jobs lines givens traits);
    for given in table.givens.to_mut() {
        if let Given::External(name, _) = given {
            *name = pools.name(&all.externals[name.0 as usize]);
        }
    }
}
