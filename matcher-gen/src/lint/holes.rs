//! Instructions that have rules for special cases, and none for the general one.

use super::cover::{Cover, Coverer, Space, totals};
use crate::graph::place::{Place, PlaceId, Places, Test};
use crate::graph::{by_root, flatten::Rule, flatten::flatten_all, tree};
use crate::model::Model;
use crate::source::Diagnostic;
use indexmap::IndexMap;
use matcher_runtime::ir::{Opcode, Predicate, opcode};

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
        let coverer =
            Coverer { model, places: &places, rules: &rules, totals: &totals, trusts_macros: true };
        let tree = tree::build(&places, &rules);
        for rule in rules.iter().filter(|rule| rule.variant == 0) {
            let (space, mut candidates) = (general_case(&coverer, rule, root), Vec::new());
            coverer.candidates(&tree, &space, rules.len(), &mut candidates);
            if let Cover::Misses(missed) = coverer.cover(space, &candidates) {
                holes
                    .entry(describe(model, &places, root, &missed))
                    .or_insert(&model.rules[model.cases[rule.case].rule]);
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
    let keeps_number = |place| of_root(place) && root != opcode::G_CONSTANT;
    space.facts.retain(|fact| match **fact {
        Test::Count { inst: place, .. } | Test::SymbolFlag(place, _) => of_root(place),
        Test::Number(place, ..) => keeps_number(place),
        _ => false,
    });
    space.accesses.retain(|access| of_root(access.0));
    space.registers.retain(|register| of_root(register.place));
    space.numbers.retain(|number| of_root(number.0));
    // An operand whose bank the rule leaves open is taken to be where its group's first is, or else
    // in its type's default bank.
    let tested = |place| {
        rule.tests.iter().find_map(|test| {
            if let Test::Kind(own, kinds) = *test { (own == place).then_some(kinds) } else { None }
        })
    };
    let is_default = |kind: &matcher_runtime::table::KindRow| {
        model.kinds.iter().find(|other| other.ty == kind.ty && other.bank.index().is_some())
            == Some(kind)
    };
    let banked = |kinds: u64| {
        model
            .kinds_in(kinds)
            .map(|(_, kind)| kind.bank)
            .all(|bank| model.kinds_in(kinds).next().is_some_and(|(_, first)| first.bank == bank))
    };
    for position in 0..space.registers.len() {
        let own = space.registers[position];
        let mut peers = space.registers.iter().filter(|peer| peer.group == own.group);
        let known = tested(own.place)
            .filter(|&kinds| banked(kinds))
            .or_else(|| peers.find_map(|peer| tested(peer.place).filter(|&kinds| banked(kinds))));
        let widest = || {
            model.kinds_in(own.kinds & model.kinds_where(is_default)).max_by_key(|(kind, row)| {
                (
                    !row.ty.is_vector(),
                    model.bits(row.ty) <= model.pointers[0].bits,
                    model.bits(row.ty),
                    std::cmp::Reverse(kind.0),
                )
            })
        };
        space.registers[position].kinds =
            known.or_else(|| widest().map(|(kind, _)| 1 << kind.0)).unwrap_or(own.kinds);
    }
    if root == opcode::G_CONSTANT {
        let bits = space
            .registers
            .iter()
            .flat_map(|result| model.kinds_in(result.kinds))
            .map(|(_, kind)| model.lane_bits(kind.ty))
            .min();
        let unused = 64u32.saturating_sub(bits.unwrap_or(64));
        space
            .numbers
            .iter_mut()
            .for_each(|number| *number = (number.0, i64::MIN >> unused, i64::MAX >> unused));
    }
    space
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
    text = format!("{text} of {}", registers.iter().map(kind).collect::<Vec<_>>().join(", "));
    for (mask, word) in [(missed.on, "with"), (missed.off, "without")] {
        text.extend((mask != 0).then(|| format!(" {word} {}", model.feature_names(mask))));
    }
    text
}
