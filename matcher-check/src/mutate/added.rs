//! Wrong rules that are added to a target, for mistakes that none of its own could be edited into.

use super::mutant::{Mistake, Mutant};
use matcher_gen::model::Model;
use matcher_runtime::ir::Bank;
use matcher_runtime::table::{KindRow, Upper};

/// Ahead of the target's own rules.
const FIRST: &str = "priority: 1000";

pub fn add_rules(model: &Model, all: &mut Vec<Mutant>) {
    for kind in model.kinds.iter().filter(|kind| !kind.ty.is_pointer()) {
        let rules =
            if kind.bank == Bank::NONE { combining(model, kind) } else { selecting(model, kind) };
        let on = |(mistake, what, text): (_, &str, String)| {
            Mutant::adding(mistake, format!("{what}, on {}", model.kind_name(kind)), text)
        };
        all.extend(rules.into_iter().map(on));
    }
}

fn combining(model: &Model, kind: &KindRow) -> Vec<(Mistake, &'static str, String)> {
    let text = format!("Combine(planted, G_MUL({}(x), 2), G_ADD(x, x), {{{FIRST}}})", kind.ty);
    let is_integer = !kind.ty.is_vector() && model.bits(kind.ty) > 2;
    Vec::from_iter(is_integer.then_some((Mistake::Undefined, "an input used twice", text)))
}

fn selecting(model: &Model, kind: &KindRow) -> Vec<(Mistake, &'static str, String)> {
    let (lanes, bits, class) = (kind.ty.lanes(), model.lane_bits(kind.ty), model.class(kind.class));
    let (bank, name) = (kind.bank.index().map_or("", |bank| &model.banks[bank].name), &class.name);
    let ty = if lanes > 1 { format!("v{lanes}s{bits}") } else { kind.ty.to_string() };
    let of = |pattern: &str| format!("{bank}({ty}({pattern}))");
    let rule = |pattern: &str, output: &str| {
        format!("Rule(planted, {}, {output}, {{{FIRST}}})", of(pattern))
    };
    let binary = |pattern: &str, sem: &str| {
        format!(
            "Inst(PLANTED, {{d: {name}}}, {{a: {name}, b: {name}}}, {{sem: {sem:?}}}), {}",
            rule(pattern, "PLANTED(a, b)")
        )
    };
    let (a, b, fills) = (of("a"), of("b"), lanes * bits == class.bits);
    let thawed = rule("G_FREEZE(G_IMPLICIT_DEF())", &format!("{name}(IMPLICIT_DEF())"));
    let mut rules = vec![(Mistake::Undefined, "a freeze left undefined", thawed)];
    if matches!(bits, 16 | 32 | 64) {
        rules.push((
            Mistake::Quieting,
            "a NaN passed on",
            rule(&format!("G_FCANONICALIZE({a})"), "a"),
        ));
    }
    let (x, y) = (format!("lane(a, {bits}, i)"), format!("lane(b, {bits}, i)"));
    if fills && bits > 1 && kind.boolean != Upper::Undefined {
        let other = if kind.boolean == Upper::Zero { "sext" } else { "zext" };
        let sem = format!("lanes({lanes}, |i| {other}({bits}, ult({x}, {y})))");
        rules.push((
            Mistake::Convention,
            "the other boolean",
            binary(&format!("G_ICMP(ult, {a}, {b})"), &sem),
        ));
    }
    if fills && lanes > 1 {
        let sem = format!(
            "if any(0..{lanes}, |i| uge({y}, {bits})) {{ 0 }} else {{ lanes({lanes}, |i| {x} << {y}) }}"
        );
        rules.push((
            Mistake::LanePoison,
            "one bad amount clears all lanes",
            binary(&format!("G_SHL({a}, {b})"), &sem),
        ));
    }
    for subreg in model
        .subregs
        .iter()
        .filter(|own| fills && lanes == 1 && own.offset == 0 && own.bits < bits.min(64))
    {
        let Some(&(_, part)) = subreg.classes.iter().find(|pair| pair.0 == kind.class) else {
            continue;
        };
        let (index, part, n) = (&subreg.name, &model.class(part).name, subreg.bits);
        let low = format!(
            "Macro(Planted, {{a: {name}}}, {part}, \"trunc({n}, a)\", [Case(COPY(Sub({index}, a)))])"
        );
        let user = rule(
            &format!("G_AND({a}, {})", (1u64 << n) - 1),
            &format!("{name}(SUBREG_TO_REG(0, Planted(a), {index}))"),
        );
        rules.push((Mistake::UpperBits, "a macro that only copies", format!("{low}, {user}")));
    }
    rules
}
