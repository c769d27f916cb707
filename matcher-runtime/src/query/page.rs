//! A page that lists what a target accepts, found by asking its table about the declared types.

use super::reach::may_select;
use super::{Form, Query, type_indices};
use crate::build::Typed;
use crate::exec::Context;
use crate::ir::{
    Effects, MemOperand, Opcode, Operand, Ordering, Predicate, Role, Shape, Variadic, opcode,
};
use crate::table::{KindRow, Op, Step};
use crate::{Features, Target};
use alloc::collections::BTreeSet;
use alloc::string::{String, ToString};
use alloc::{format, vec, vec::Vec};

/// The values tried for an instruction's first two immediates.
const IMMEDIATES: [i32; 5] = [1, 0, 7, 8, 32];

/// A generic opcode or intrinsic that has rules.
struct Subject<'a> {
    name: &'a str,
    opcode: Opcode,
    shape: Shape<'a>,
    intrinsic: Option<Operand>,
}

/// Something besides types that tells forms apart: a predicate, or an access.
struct Variant {
    label: String,
    /// The form is accepted if it is with any of these.
    others: Vec<Vec<Operand>>,
    memory: Option<MemOperand>,
}

/// A Markdown page of the generic instructions that a target accepts and the pseudos that it emits.
pub fn reference(context: &mut Context) -> String {
    let target = context.target;
    let base = context.features;
    let on = target.features().filter(|&(feature, _)| base.has(feature));
    let on = list(on.map(|(_, row)| code(target.table().str(row.name))));
    let (mut query, mut rows, mut partial) = (Query::new(), String::new(), Vec::new());
    for subject in subjects(target) {
        let groups = accepted(&mut query, context, &subject);
        if groups.is_empty() {
            partial.push(code(subject.name));
        }
        for (details, types) in groups {
            rows += &format!("| {} | {} | {details} |\n", code(subject.name), types.join(", "));
        }
    }
    let (own, shared): (Vec<_>, Vec<_>) = pseudos(target).partition(|own| own.shared().is_none());
    let names = |opcodes: Vec<Opcode>| {
        list(opcodes.iter().filter_map(|&own| target.opcode_name(own)).map(code))
    };
    format!(
        "\
# {}

Generated from the target's table by `query::reference`. The features that are on by default: {on}.

## What it accepts

Each form is selected whatever its registers hold. A form gives the opcode's types in the order of
its operands, each with its bank. Where there is an immediate operand, such as a constant's value, it is
selected for at least one of {IMMEDIATES:?}. Accesses are aligned. The driver also takes `COPY`,
`G_PHI` and the hints at every declared type.

| Opcode | Forms | For |
|---|---|---|
{rows}
In no such form, but only with particular operands, in larger patterns or not at all: {}.

## Pseudos that it emits

A later pass must expand these before encoding.

- The target's own: {}.
- Shared: {}.
",
        target.name(),
        list(partial),
        names(own),
        names(shared),
    )
}

fn code(name: &str) -> String {
    format!("`{}`", name.replace(['`', '|', '\n'], " "))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

fn subjects(target: &Target) -> impl Iterator<Item = Subject<'_>> {
    let table = target.table();
    let has_rules =
        |&opcode: &Opcode| target.is_generic(opcode) && target.dispatch(opcode).select != 0;
    let opcodes = target.opcodes().filter(has_rules).filter_map(|opcode| {
        let shape = target.shape(opcode).filter(|shape| shape.inputs != [Role::Intrinsic])?;
        Some(Subject { name: target.opcode_name(opcode)?, opcode, shape, intrinsic: None })
    });
    opcodes.chain((0..).zip(table.intrinsics.iter()).filter_map(|(id, row)| {
        let (shape, intrinsic) = (target.intrinsic_shape(id)?, Some(Operand::intrinsic(id)));
        Some(Subject { name: table.str(row.name), opcode: row.opcode, shape, intrinsic })
    }))
}

/// The forms that are accepted, grouped by the variants and features for which they are.
fn accepted(
    query: &mut Query,
    context: &mut Context,
    subject: &Subject,
) -> Vec<(String, Vec<String>)> {
    let target = context.target;
    let mut groups = Vec::new();
    for types in combinations(target, subject) {
        let variants = variants(target, subject, &types);
        let mut by_need = Vec::new();
        for variant in &variants {
            let accepts = |context: &mut Context| {
                variant.others.iter().any(|others| {
                    let form = Form {
                        opcode: subject.opcode,
                        types: &types,
                        others,
                        memory: variant.memory,
                    };
                    query.accepts(context, form) == Ok(true)
                })
            };
            if let Some(need) = needed_feature(context, accepts) {
                add(&mut by_need, need, variant.label.as_str());
            }
        }
        let spell = |typed: &Typed| {
            let bank = typed.bank.and_then(|bank| target.bank_name(bank));
            format!("{}:{}", typed.ty, bank.unwrap_or("_"))
        };
        let form = types.iter().map(spell).collect::<Vec<_>>().join(" ");
        for (need, mut labels) in by_need {
            if labels.len() == variants.len() && variants[0].memory.is_none() {
                labels.clear();
            }
            let details = [labels.join(", "), need].into_iter().filter(|part| !part.is_empty());
            let form = if form.is_empty() { "no types".into() } else { code(&form) };
            add(&mut groups, details.collect::<Vec<_>>().join("; "), form);
        }
    }
    groups
}

fn add<T>(groups: &mut Vec<(String, Vec<T>)>, key: String, item: T) {
    match groups.iter_mut().find(|(own, _)| *own == key) {
        Some((_, items)) => items.push(item),
        None => groups.push((key, vec![item])),
    }
}

/// What a form needs beyond the context's features: nothing, one feature, or several.
fn needed_feature(
    context: &mut Context,
    mut accepts: impl FnMut(&mut Context) -> bool,
) -> Option<String> {
    let (base, table) = (context.features, context.target.table());
    let mut with = |more: Features| {
        context.features = base | more;
        let accepted = accepts(context);
        context.features = base;
        accepted
    };
    if with(Features::NONE) {
        return Some(String::new());
    }
    let enough = with(!(Features::PIC | Features::OPT_SIZE));
    let single = table.features.iter().take_while(|_| enough).find(|row| with(row.implies));
    let name = single.map_or("more features".into(), |row| code(table.str(row.name)));
    enough.then(|| format!("with {name}"))
}

/// Every way to give each of an opcode's types a declared type and bank that some rule may take.
fn combinations(target: &Target, Subject { opcode, shape, .. }: &Subject) -> Vec<Vec<Typed>> {
    let mut combinations = vec![Vec::new()];
    for index in type_indices(shape) {
        let roles = shape.defs.iter().chain(shape.inputs).enumerate();
        let roles = roles.filter(|(_, role)| role.type_index() == Some(index));
        let suits = |row: &&KindRow| {
            let kind = target.kind_of(row.ty, row.bank);
            // A variadic opcode's operands do not line up with its roles, so no kind is ruled out.
            let reaches =
                |at| shape.variadic != Variadic::No || may_select(target, *opcode, at, kind);
            row.bank.index().is_some()
                && roles.clone().all(|(at, role)| role.admits(row.ty) && reaches(at))
        };
        let kinds: Vec<_> = target.table().kinds.iter().filter(suits).collect();
        let extended = combinations.iter().flat_map(|types| {
            kinds.iter().map(|kind| [&types[..], &[(kind.ty, kind.bank).into()]].concat())
        });
        combinations = extended.collect();
    }
    combinations
}

fn variants(target: &Target, subject: &Subject, types: &[Typed]) -> Vec<Variant> {
    let compare = |predicate: Predicate| Variant {
        label: predicate.name().to_string(),
        others: vec![vec![Operand::predicate(predicate)]],
        memory: None,
    };
    if let Some((low, high)) = subject.shape.inputs.first().and_then(|role| role.predicates()) {
        return (low as u8..=high as u8).map(Predicate).map(compare).collect();
    }
    let mut others = vec![Vec::from_iter(subject.intrinsic)];
    let fixed = subject.shape.inputs.iter().filter(|role| role.type_index().is_none());
    for _ in fixed.skip(others[0].len()).take_while(|&&role| role == Role::Imm).take(2) {
        let extended = others.iter().flat_map(|start| {
            IMMEDIATES.map(|value| [&start[..], &[Operand::int(value)]].concat())
        });
        others = extended.collect();
    }
    let accesses = target.effects(subject.opcode).intersects(Effects::LOAD | Effects::STORE);
    let Some(value) = types.first().filter(|_| accesses) else {
        return vec![Variant { label: String::new(), others, memory: None }];
    };
    let whole = target.bits(value.ty);
    let space = types.iter().rev().find_map(|typed| typed.ty.address_space()).unwrap_or(0);
    let sizes = [8, 16, 32, 64].into_iter().filter(|&bits| bits < whole).chain([whole]);
    let accesses = [Ordering::NotAtomic, Ordering::Monotonic, Ordering::SeqCst].into_iter();
    let accesses = accesses.flat_map(|ordering| sizes.clone().map(move |bits| (ordering, bits)));
    let access = |(ordering, bits): (Ordering, u32)| {
        let prefix = if ordering == Ordering::NotAtomic { "" } else { ordering.name() };
        let align_log2 = bits.div_ceil(8).trailing_zeros() as u8;
        let memory =
            Some(MemOperand { bits, align_log2, space, ordering, ..MemOperand::default() });
        Variant {
            label: format!("{prefix} {bits} bits").trim_start().into(),
            others: others.clone(),
            memory,
        }
    };
    accesses.map(access).collect()
}

/// The pseudos that some rule builds, and the two that the driver leaves.
fn pseudos(target: &Target) -> impl Iterator<Item = Opcode> {
    let table = target.table();
    let fused = table.code.iter().filter_map(|op| match *op {
        Op::Build { opcode, .. } => Some(opcode),
        _ => None,
    });
    let stepped = table.steps.iter().filter_map(|step| match *step {
        Step::Inst { opcode, .. } => Some(opcode),
        _ => None,
    });
    let built: BTreeSet<_> = fused.chain(stepped).chain([opcode::COPY, opcode::PHI]).collect();
    built.into_iter().filter(|&opcode| {
        !target.is_generic(opcode) && target.own_opcode(opcode).is_none_or(|row| row.pseudo)
    })
}
