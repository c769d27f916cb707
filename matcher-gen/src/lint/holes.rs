//! Instructions that have rules for special cases, and none for the general one.

use super::cover::{Cover, Coverer, Space, effort, in_one_bank, totals};
use crate::graph::place::{Place, PlaceId, Places, Test};
use crate::graph::{by_root, flatten::Rule, flatten::flatten_all, tree};
use crate::model::{Model, Setting};
use crate::source::Diagnostic;
use indexmap::IndexMap;
use matcher_runtime::ir::{Bank, Bounds, Kind, Opcode, Predicate, opcode};
use matcher_runtime::table::KindRow;
use std::cmp::Reverse;

/// For each opcode, type and bank that some selection rule takes only in part, a warning at that rule.
///
/// A guard counts as a special case even where another rule has its opposite.
pub fn holes(model: &Model) -> Vec<Diagnostic> {
    let (totals, mut holes) = (totals(model), IndexMap::new());
    // The driver itself takes the copies and phis that no rule does.
    for (root, cases) in by_root(model, &model.select_order)
        .into_iter()
        .filter(|(root, _)| !root.is_copy() && *root != opcode::G_PHI)
    {
        let (places, rules) = flatten_all(model, &cases);
        let coverer = Coverer {
            model,
            places: &places,
            rules: &rules,
            totals: &totals,
            trusts_macros: true,
            effort: effort(&rules).into(),
        };
        let tree = tree::build(&places, &rules);
        for rule in rules.iter().filter(|rule| rule.variant == 0) {
            let general = general_case(&coverer, rule, root);
            let mut candidates = Vec::new();
            coverer.candidates(&tree, &general, rules.len(), &mut candidates);
            for space in by_kind(&coverer, general, root) {
                if let Cover::Misses(missed) = coverer.cover(space, &candidates) {
                    holes
                        .entry(describe(model, &places, root, &missed))
                        .or_insert(&model.rules[model.cases[rule.case].rule]);
                }
            }
        }
    }
    let warning = |(missed, rule): (String, &crate::model::Rule)| {
        Diagnostic::new(rule.span, format!("no rule takes every {missed}"))
            .help(format!("`{}` takes only special cases of it", rule.name))
    };
    holes.into_iter().map(warning).collect()
}

fn is_of_root(places: &Places, place: PlaceId) -> bool {
    match *places.get(place) {
        Place::Frame => true,
        Place::Slot(parent, _) | Place::More(parent, _) => is_of_root(places, parent),
        _ => false,
    }
}

/// A rule's inputs, with all that it asks of the root's operands' defs and values left open.
fn general_case<'r>(coverer: &Coverer<'r>, rule: &'r Rule, root: Opcode) -> Space<'r> {
    let (model, of_root) = (coverer.model, |place| is_of_root(coverer.places, place));
    let mut space = coverer.space_of(rule);
    let bounded = bounded_numbers(model, rule);
    let is_bounded = |place| bounded.iter().any(|number| number.0 == place);
    let keeps_number = |place| of_root(place) && root != opcode::G_CONSTANT && !is_bounded(place);
    space.facts.retain(|fact| match **fact {
        Test::Count { inst: place, .. } | Test::SymbolFlag(place, _) => of_root(place),
        Test::Number(place, ..) => keeps_number(place),
        _ => false,
    });
    space.accesses.retain(|access| of_root(access.0));
    space.registers.retain(|register| of_root(register.place));
    space.numbers.retain(|number| of_root(number.0) && !is_bounded(number.0));
    space.numbers.extend(&bounded);
    // Of an operand that may be in several banks, only the likeliest kind is asked about: the
    // widest scalar that fits a pointer, in its default bank.
    for register in space.registers.iter_mut().filter(|own| !in_one_bank(model, own.kinds)) {
        let banked = model.kinds_in(register.kinds).filter(|(_, kind)| kind.bank != Bank::NONE);
        let unlikeliness = |(_, kind): &(Kind, &KindRow)| {
            (
                kind.ty.is_vector(),
                model.bits(kind.ty) > model.pointers[0].bits,
                Reverse(model.bits(kind.ty)),
            )
        };
        register.kinds =
            banked.min_by_key(unlikeliness).map_or(register.kinds, |(kind, _)| kind.into());
    }
    if root == opcode::G_CONSTANT {
        space.numbers.iter_mut().for_each(|number| *number = (number.0, i64::MIN, i64::MAX));
    }
    space
}

/// The root's immediates for which its opcode lists the values, such as a fence's scope.
fn bounded_numbers(model: &Model, rule: &Rule) -> Vec<(PlaceId, i64, i64)> {
    let Some(root) = model.cases[rule.case].root() else { return Vec::new() };
    let bounded = root.inputs.iter().enumerate().filter_map(|(index, input)| {
        let Bounds::Between(least, greatest) = root.opcode.shared()?.bounds(index)? else {
            return None;
        };
        Some((rule.places[input.var.0 as usize]?, least.into(), greatest.into()))
    });
    bounded.collect()
}

/// A space in one piece for each kind of its first register.
fn by_kind<'r>(coverer: &Coverer<'r>, space: Space<'r>, root: Opcode) -> Vec<Space<'r>> {
    let Some(first) = space.registers.first() else { return vec![space] };
    let piece = |(kind, row): (Kind, &KindRow)| {
        let mut piece = coverer.narrowed(&space, 0, kind.into());
        let unused = 64u32.saturating_sub(coverer.model.lane_bits(row.ty));
        let constants = piece.numbers.iter_mut().filter(|_| root == opcode::G_CONSTANT);
        constants.for_each(|number| *number = (number.0, number.1 >> unused, number.2 >> unused));
        piece
    };
    let pieces = coverer.model.kinds_in(first.kinds).map(piece);
    pieces.filter(|piece| piece.registers.iter().all(|own| !own.kinds.is_empty())).collect()
}

fn describe(model: &Model, places: &Places, root: Opcode, missed: &Space) -> String {
    let kind = |register: &super::cover::Register| {
        model.kinds_in(register.kinds).next().map_or("_".into(), |(_, kind)| model.kind_name(kind))
    };
    let mut registers = missed.registers.clone();
    registers.sort_by_key(|register| {
        if let Place::Slot(parent, index) = *places.get(register.place) {
            (parent, index)
        } else {
            (register.place, 0)
        }
    });
    let mut text = model.opcode_name(root).to_string();
    if let (opcode::G_ICMP | opcode::G_FCMP, [(_, predicate, _)]) = (root, &missed.numbers[..]) {
        text = format!("{text} {}", Predicate(*predicate as u8).name());
    }
    let mut operands: Vec<_> = registers.iter().map(kind).collect();
    if operands.is_empty() {
        let range = |&(_, low, high): &(_, i64, i64)| {
            if low == high { low.to_string() } else { format!("{low}..={high}") }
        };
        operands.extend(missed.numbers.iter().map(range));
    }
    text = format!("{text} of {}", operands.join(", "));
    let example = model.satisfy(&missed.condition(), &missed.features, &!missed.features.off);
    let Setting { on, off } = example.unwrap_or(missed.features);
    for (mask, word) in [(on, "with"), (off, "without")] {
        text.extend((!mask.is_empty()).then(|| format!(" {word} {}", model.feature_names(mask))));
    }
    text
}
