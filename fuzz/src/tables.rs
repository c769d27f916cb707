//! Damaged and arbitrary tables. Whatever the validator accepts must run to an end.

use super::random_rules;
use super::tweak::Tweak;
use matcher_check::fuzz::{Dice, Fuzzer, Options};
use matcher_runtime::exec::{RuleSet, State};
use matcher_runtime::ir::Function;
use matcher_runtime::table::Table;
use matcher_runtime::{Context, Features, Selector, Target};
use std::sync::LazyLock;

/// A valid table, and functions that its rules match.
type Original = (Table, Vec<(Function, Features)>);

static ORIGINALS: LazyLock<Vec<Original>> = LazyLock::new(|| {
    let original = |seed: u8| {
        let dice = &mut Dice::seeded(seed);
        let (_, model, compiled) = random_rules(dice);
        let fuzzer = Fuzzer::new(&model, &compiled, Options { brief: true, ..Options::default() });
        let mut runner = fuzzer.runner();
        let functions = (0..256).filter_map(|_| runner.function(dice)).collect();
        (compiled.target.table().clone(), functions)
    };
    (0..8).map(original).collect()
});

/// Damages a table as the bytes direct and, if it is still accepted, selects and combines with it.
pub fn tables(data: &[u8]) {
    let dice = &mut Dice::scripted(data);
    let (original, functions) = &ORIGINALS[dice.below(ORIGINALS.len())];
    let (first, mut table) = (dice.below(functions.len()), original.clone());
    // A change that is refused is undone, so that long scripts lead far from any real table.
    for _ in 0..1 + data.len().min(1024) / 8 {
        let mut changed = table.clone();
        damage(&mut changed, dice);
        if let Ok(target) = Target::new(changed) {
            table = target.table().clone();
        }
    }
    let target = Target::new(table).unwrap();
    let (mut selector, mut state) = (Selector::new(), State::default());
    for (function, features) in functions.iter().cycle().skip(first).take(24) {
        let context = &mut Context::new(&target).with_features(*features);
        let _ = selector.select(context, &mut function.clone());
        let mut combined = function.clone();
        state.reset();
        for inst in function.all_insts() {
            if let Some(found) = state.find(context, &mut combined, inst, RuleSet::Combine, &mut ())
            {
                let _ = state.apply(context, &mut combined, found);
            }
        }
        state.rename_replaced(&mut combined);
    }
}

fn damage(table: &mut Table, dice: &mut Dice) {
    macro_rules! any_array {
        ($($array:ident)*) => {{
            let changes = [$(|table: &mut Table, dice: &mut Dice| rows(table.$array.to_mut(), dice)),*];
            dice.of::<fn(&mut Table, &mut Dice), _>(changes)(table, dice)
        }};
    }
    match dice.below(8) {
        0..=2 => rows(table.code.to_mut(), dice),
        3..=5 => any_array!(steps steps args args templates nodes),
        6 => {
            any_array!(dispatch jumps numbers cases flag_changes kind_sets hook_args ranges exprs constants meet)
        }
        _ => any_array!(kinds classes registers pointers subregs opcodes operands banks),
    }
}

fn rows<T: Tweak>(rows: &mut Vec<T>, dice: &mut Dice) {
    let Some(at) = dice.choose(0..rows.len()) else { return rows.push(T::any(dice)) };
    match dice.below(16) {
        0 => drop(rows.pop()),
        1 => rows.push(T::any(dice)),
        2 | 3 => rows[at] = rows[dice.below(rows.len())],
        4..=6 => rows[at] = T::any(dice),
        _ => rows[at].tweak(dice),
    }
}
