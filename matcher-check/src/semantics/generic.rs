//! The behaviour of the shared generic opcodes: `generic.ron`, and those of any number of operands.

use super::poison::{Spread, with_poison};
use super::terms::{Terms, record};
use matcher_gen::expr::{Id, Library};
use matcher_gen::semantics::{Behaviour, Port, Signature, Slot, of_generic};
use matcher_gen::source::{Name, Sources, Term, TermKind, read};
use matcher_runtime::ir::{Opcode, Typing, Variadic, opcode};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone)]
struct Entry {
    names: Vec<Name>,
    sem: Term,
    lanewise: bool,
    is_of_library: bool,
}

#[derive(Default)]
struct Catalogue {
    library: Library,
    entries: FxHashMap<Name, Entry>,
}

fn names(term: &Term) -> Vec<Name> {
    match &term.kind {
        TermKind::Name(name) => vec![name.clone()],
        TermKind::List(terms) => terms.iter().flat_map(names).collect(),
        _ => unreachable!("generic.ron has names here"),
    }
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let mut sources = Sources::default();
    let file = sources.add("generic.ron".into(), include_str!("generic.ron").into());
    let mut catalogue = Catalogue::default();
    for term in read(&sources, file).expect("generic.ron is valid RON") {
        let TermKind::Call(form, parts) = &term.kind else {
            unreachable!("generic.ron holds calls")
        };
        let written = |names: Vec<Name>, text: String, lanewise| Entry {
            names,
            sem: Term { span: term.span, kind: TermKind::Str(text.into()) },
            lanewise,
            is_of_library: false,
        };
        let entry = match (&**form, &parts[parts.len() - 1].kind) {
            ("Fn", _) => {
                let name = names(&parts[0]).remove(0);
                catalogue.library.define(name, names(&parts[1]), &parts[2]).expect("a valid `Fn`");
                continue;
            }
            ("Update", TermKind::Str(new)) => {
                written(["r", "p", "operand"].map(Name::from).into(), update(new), false)
            }
            ("Arithmetic" | "Quieting", TermKind::Str(value)) => {
                let names = names(&parts[1]);
                let text = arithmetic(&names[1..], value, &**form == "Arithmetic");
                written(names, text, true)
            }
            (form, _) => Entry {
                names: names(&parts[1]),
                sem: parts[2].clone(),
                lanewise: form != "Whole",
                is_of_library: form == "Library",
            },
        };
        catalogue.entries.extend(names(&parts[0]).into_iter().map(|name| (name, entry.clone())));
    }
    catalogue
});

/// The semantics of an atomic update that gives each lane a `new` value.
fn update(new: &str) -> String {
    format!(
        "let n = MEMORY_BITS / lane_count(r);
         any_extend(width(r), atomic(MEMORY_BITS, valid(p), ordering, |all| lanes(lane_count(r), |i| {{
           let old = lane(all, n, i); let v = lane(operand, n, i); {new}
         }})))"
    )
}

/// The semantics of arithmetic on floats, under the fast-math flags.
fn arithmetic(operands: &[Name], value: &str, may_pass_nans: bool) -> String {
    let screens: String = operands.iter().map(|x| format!("screen({x}, nnan, ninf); ")).collect();
    let signals: String = operands.iter().map(|x| format!(" || is_signaling({x})")).collect();
    let passes = format!("{may_pass_nans} && !quiets && (false{signals})");
    format!("{screens}any_zero(any_nan(screen({value}, nnan, ninf), {passes}), nsz)")
}

/// The names of a shared opcode's results and other operands, and its semantics as they are written.
pub fn written_semantics(opcode: &str) -> Option<(&'static [Name], &'static Term)> {
    let entry = CATALOGUE.entries.get(opcode).filter(|entry| !entry.is_of_library);
    entry.map(|entry| (&*entry.names, &entry.sem))
}

/// Whether an opcode means only what the C library computes, which no machine need match.
pub fn is_of_library(opcode: Opcode) -> bool {
    let entry = opcode.shared().and_then(|shared| CATALOGUE.entries.get(shared.name));
    entry.is_some_and(|entry| entry.is_of_library)
}

/// Whether valid code can give an opcode operands of these shapes.
pub fn is_well_formed(opcode: Opcode, signature: &Signature) -> bool {
    let shared = opcode.shared().filter(|shared| shared.shape.variadic != Variadic::Free);
    shared.is_none_or(|shared| {
        let extents = signature.results.iter().chain(&signature.inputs).map(|slot| slot.extent());
        let typing = Typing::of(shared, signature.results.len(), extents);
        shared.admits_types(&typing) && shared.admits_access(&typing, signature.memory_bits)
    })
}

/// The behaviour of a well-formed instruction with a shared generic opcode, or why it has none.
pub fn behaviour(opcode: Opcode, signature: &Signature) -> Result<Behaviour, String> {
    let Signature { results, inputs, .. } = signature;
    if let Some(raw) = variadic(opcode, signature) {
        return Ok(with_poison(&raw?, results, inputs, Spread::ByUse));
    }
    let entry = opcode.shared().and_then(|shared| CATALOGUE.entries.get(shared.name));
    let (entry, slots) = (entry.ok_or("has no semantics")?, || results.iter().chain(inputs));
    if entry.names.len() != slots().count() {
        return Err("has the wrong number of operands".into());
    }
    let compile = |signature: &Signature, spread| -> Result<_, String> {
        let raw = of_generic(&CATALOGUE.library, &entry.names, &entry.sem, signature);
        let raw =
            raw.map_err(|fault| format!("has no semantics at these types: {}", fault.message))?;
        Ok(with_poison(&raw, &signature.results, &signature.inputs, spread))
    };
    if !entry.lanewise {
        return compile(signature, Spread::ByUse);
    }
    let scalars = |slots: &[Slot]| slots.iter().map(|&slot| Slot { lanes: 1, ..slot }).collect();
    let lane = Signature { results: scalars(results), inputs: scalars(inputs), memory_bits: 0 };
    let scalar = compile(&lane, Spread::Everywhere)?;
    Ok(match slots().map(|slot| slot.lanes).max() {
        Some(lanes @ 2..) => each_lane(&scalar, signature, lanes),
        _ => scalar,
    })
}

/// Lane `index` of an operand, or all of one that is a scalar.
fn lane(terms: &mut Terms, signature: &Signature, operand: usize, index: u32) -> Id {
    let slot = signature.inputs[operand];
    let whole = terms.input(Port::Operand(operand).id(), slot.total_bits());
    terms.extract(whole, index % slot.lanes * slot.bits, slot.bits)
}

fn each_lane(scalar: &Behaviour, signature: &Signature, lanes: u32) -> Behaviour {
    let mut terms = Terms::default();
    let per_lane: Vec<_> = (0..lanes)
        .map(|index| {
            let input = |terms: &mut Terms, port: Port, width| match port {
                Port::Operand(operand) => lane(terms, signature, operand, index),
                Port::Poison(operand) => {
                    let count = signature.inputs[operand].lanes;
                    let mask = terms.input(port.id(), count);
                    terms.extract(mask, index % count, 1)
                }
                _ => terms.input(port.id(), width),
            };
            terms.inline(scalar, input, record)
        })
        .collect();
    let results = (0..scalar.results.len()).map(|at| {
        let values = terms.join(per_lane.iter().filter_map(|lane| lane.values[at]).collect());
        (Some(values), terms.join(per_lane.iter().map(|lane| lane.poisons[at]).collect()))
    });
    let ((results, poisons), reads_booleans) = (results.unzip(), scalar.reads_booleans.clone());
    Behaviour { reads_booleans, ..Behaviour::with_poisons(terms.program, results, poisons) }
}

/// The opcodes that join, split or reduce any number of parts.
fn variadic(opcode: Opcode, signature: &Signature) -> Option<Result<Behaviour, String>> {
    use opcode::*;
    let (result, first) = (*signature.results.first()?, *signature.inputs.first()?);
    let count = signature.inputs.len().max(signature.results.len()) as u32;
    let mut terms = Terms::default();
    let whole =
        |terms: &mut Terms, index| terms.input(Port::Operand(index).id(), first.total_bits());
    let reduced_by = match opcode {
        G_MERGE_VALUES | G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC | G_CONCAT_VECTORS => {
            let bits = result.total_bits() / count;
            let parts = (0..signature.inputs.len()).map(|index| {
                let part = whole(&mut terms, index);
                terms.zext(part, bits)
            });
            let parts: Vec<_> = parts.collect();
            let results = vec![Some(terms.join(parts))];
            return Some(Ok(Behaviour::new(terms.program, results)));
        }
        G_UNMERGE_VALUES => {
            let (source, bits) = (whole(&mut terms, 0), result.total_bits());
            let results =
                (0..count).map(|index| Some(terms.extract(source, index * bits, bits))).collect();
            return Some(Ok(Behaviour::new(terms.program, results)));
        }
        G_VECREDUCE_SEQ_FADD | G_VECREDUCE_SEQ_FMUL => return None,
        _ => opcode.reduces_by()?,
    };
    Some(reduce(reduced_by, signature))
}

fn reduce(by: Opcode, signature: &Signature) -> Result<Behaviour, String> {
    let element = Slot::plain(signature.inputs[0].bits);
    let pair = Signature { results: vec![element], inputs: vec![element; 2], memory_bits: 0 };
    let step = behaviour(by, &pair)?;
    let mut terms = Terms::default();
    let lanes = (0..signature.inputs[0].lanes).map(|index| lane(&mut terms, signature, 0, index));
    let mut parts: Vec<_> = lanes.collect();
    let mut join = |first, second| {
        let input = |terms: &mut Terms, port, width| match port {
            Port::Operand(operand) => [first, second][operand],
            _ => terms.constant(0, width),
        };
        terms.inline(&step, input, record).values[0].unwrap_or(first)
    };
    // Floats may be joined in any order. Neighbours come first, as in machines that add pairs.
    while by.wants_float(0) && parts.len() > 1 {
        parts = parts.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&mut join)).collect();
    }
    let total = parts.into_iter().reduce(join).ok_or("has no lanes")?;
    let total = terms.resize(total, signature.results[0].bits);
    Ok(Behaviour::new(terms.program, vec![Some(total)]))
}

/// No valid instruction may slip past the prover because its entry does not compile.
#[cfg(test)]
#[test]
fn every_entry_compiles_at_every_valid_typing() {
    assert_eq!(CATALOGUE.library.check(), []);
    let scalars = [1, 7, 32, 80, 1024].map(Slot::plain);
    let slots = [&scalars[..], &[Slot { lanes: 3, ..Slot::plain(16) }]].concat();
    for name in CATALOGUE.entries.keys() {
        let index = opcode::SHARED.iter().position(|shared| shared.name == &**name).expect(name);
        let (shared, opcode) = (&opcode::SHARED[index], Opcode(index as u16));
        let typings = slots
            .iter()
            .flat_map(|&first| slots.iter().map(move |&other| [first, other, Slot::plain(1)]));
        let signatures = typings.map(|types| {
            let slot = |role: &matcher_runtime::ir::Role| match *role {
                matcher_runtime::ir::Role::Pointer(_) => Slot::plain(64),
                role => role.type_index().map_or(Slot::plain(64), |ty| types[usize::from(ty)]),
            };
            let results: Vec<_> = shared.shape.defs.iter().map(slot).collect();
            let inputs = shared.shape.inputs.iter().map(slot).collect();
            Signature { results, inputs, memory_bits: if shared.flags.is_empty() { 24 } else { 0 } }
        });
        let valid: std::collections::HashSet<_> =
            signatures.filter(|own| is_well_formed(opcode, own)).collect();
        assert!(!valid.is_empty(), "{name}");
        for signature in valid {
            // Floats are updated at their own width.
            let is_float = |demand: &_| matches!(demand, matcher_runtime::ir::Demand::Floats(_));
            if !name.contains("ATOMIC") || !shared.demands.iter().any(is_float) {
                assert_eq!(behaviour(opcode, &signature).err(), None, "{name} {signature:?}");
            }
        }
    }
}
