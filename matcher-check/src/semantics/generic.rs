//! The behaviour of the shared generic opcodes: `generic.ron`, and those of any number of operands.

use super::terms::{Terms, record};
use matcher_gen::expr::{Id, Library, Operator};
use matcher_gen::semantics::{Behaviour, Port, Signature, Slot, of_generic};
use matcher_gen::source::{Name, Sources, Term, TermKind, read};
use matcher_runtime::ir::{Opcode, Role, opcode};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone)]
struct Entry {
    names: Vec<Name>,
    sem: Term,
    lanewise: bool,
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
        let entry = match (&**form, &parts[1].kind) {
            ("Fn", _) => {
                let name = names(&parts[0]).remove(0);
                catalogue.library.define(name, names(&parts[1]), &parts[2]).expect("a valid `Fn`");
                continue;
            }
            ("Update", TermKind::Str(new)) => {
                let text = format!(
                    "let v = trunc(MEMORY_BITS, operand);
                     any_extend(width(r), atomic(MEMORY_BITS, valid(p), ordering, |old| {new}))"
                );
                let sem = Term { span: term.span, kind: TermKind::Str(text.into()) };
                Entry { names: ["r", "p", "operand"].map(Name::from).into(), sem, lanewise: false }
            }
            (form, _) => Entry {
                names: names(&parts[1]),
                sem: parts[2].clone(),
                lanewise: form == "Lanewise",
            },
        };
        catalogue.entries.extend(names(&parts[0]).into_iter().map(|name| (name, entry.clone())));
    }
    catalogue
});

/// The behaviour of a shared generic opcode, or why it has none.
pub fn behaviour(opcode: Opcode, name: &str, signature: &Signature) -> Result<Behaviour, String> {
    if let Some(behaviour) = variadic(opcode, signature) {
        return behaviour;
    }
    let entry = CATALOGUE.entries.get(name).ok_or("has no semantics")?;
    let slots = || signature.results.iter().chain(&signature.inputs);
    if entry.names.len() != slots().count() {
        return Err("has the wrong number of operands".into());
    }
    let compile = |signature: &Signature| {
        let behaviour = of_generic(&CATALOGUE.library, &entry.names, &entry.sem, signature);
        behaviour.map_err(|fault| format!("has no semantics at these types: {}", fault.message))
    };
    let lanes = slots().map(|slot| slot.lanes).max().unwrap_or(1);
    if lanes == 1 || !entry.lanewise {
        return compile(signature);
    }
    if slots().any(|slot| slot.lanes != 1 && slot.lanes != lanes) {
        return Err("has operands with different numbers of lanes".into());
    }
    let scalars = |slots: &[Slot]| slots.iter().map(|&slot| Slot { lanes: 1, ..slot }).collect();
    let (results, inputs) = (scalars(&signature.results), scalars(&signature.inputs));
    Ok(each_lane(&compile(&Signature { results, inputs, memory_bits: 0 })?, signature, lanes))
}

/// Whether a shared opcode's operands have lanes and sizes that valid MIR could give them.
pub fn is_well_formed(opcode: Opcode, signature: &Signature) -> bool {
    use opcode::*;
    let Some(shared) = opcode.shared() else { return true };
    let shape = shared.shape;
    let lanewise = CATALOGUE.entries.get(shared.name).map(|entry| entry.lanewise);
    let results = (0..).map(|index| shape.def(index)).zip(&signature.results);
    let inputs = (0..).map(|index| shape.input(index)).zip(&signature.inputs);
    // Where operands are seen whole, an address, offset, index or condition is no vector.
    let is_misplaced =
        |(role, slot): (Role, &Slot)| slot.lanes > 1 && !matches!(role, Role::Value(_));
    if lanewise == Some(false) && results.clone().chain(inputs.clone()).any(is_misplaced) {
        return false;
    }
    let registers: Vec<_> = results
        .chain(inputs)
        .filter_map(|(role, slot)| Some((role.type_index()?, *slot)))
        .collect();
    let of_type =
        |index| registers.iter().find(|register| register.0 == index).map(|register| register.1);
    let (Some(first), Some(second)) = (of_type(0), of_type(1)) else { return true };
    let (results, inputs) = (signature.results.len() as u32, signature.inputs.len() as u32);
    let fits = match opcode {
        G_SELECT => second.lanes == 1 || second.lanes == first.lanes,
        G_PTRMASK => first.lanes == second.lanes && first.bits == second.bits,
        G_SPLAT_VECTOR => first.lanes > 1 && second.lanes == 1,
        G_BUILD_VECTOR_TRUNC => {
            first.lanes == inputs && second.lanes == 1 && second.bits > first.bits
        }
        G_BUILD_VECTOR => first.lanes == inputs && second.lanes == 1 && second.bits == first.bits,
        G_MERGE_VALUES | G_CONCAT_VECTORS | G_UNMERGE_VALUES => {
            first.total_bits() * results == second.total_bits() * inputs
        }
        G_EXTRACT_VECTOR_ELT => first.lanes == 1 && second.lanes > 1,
        _ if lanewise == Some(true) => {
            registers.iter().all(|register| register.1.lanes == first.lanes)
        }
        _ => true,
    };
    fits && shape.relation.holds(first.total_bits(), second.total_bits())
}

/// Whether a shared opcode has an entry, though perhaps not at every type.
pub fn is_catalogued(opcode: Opcode) -> bool {
    opcode.shared().is_some_and(|shared| CATALOGUE.entries.contains_key(shared.name))
}

/// Lane `index` of an operand, or all of one that is a scalar.
fn lane(terms: &mut Terms, signature: &Signature, operand: usize, index: u32) -> Id {
    let slot = signature.inputs[operand];
    let whole = terms.input(Port::Operand(operand).id(), slot.total_bits());
    terms.extract(whole, index % slot.lanes * slot.bits, slot.bits)
}

/// Joins parts, the first lowest.
pub fn join(terms: &mut Terms, parts: impl IntoIterator<Item = Id>) -> Option<Id> {
    parts.into_iter().reduce(|low, high| terms.binary(Operator::Concat, high, low))
}

fn each_lane(scalar: &Behaviour, signature: &Signature, lanes: u32) -> Behaviour {
    let mut terms = Terms::default();
    let per_lane: Vec<_> = (0..lanes)
        .map(|index| {
            let input = |terms: &mut Terms, port: Port, width| match port {
                Port::Operand(operand) => lane(terms, signature, operand, index),
                _ => terms.input(port.id(), width),
            };
            terms.inline(scalar, input, record)
        })
        .collect();
    let results = (0..scalar.results.len())
        .map(|at| join(&mut terms, per_lane.iter().filter_map(|lane| lane[at])));
    let results = results.collect();
    let (reads_booleans, handles_poison) =
        (scalar.reads_booleans.clone(), scalar.handles_poison.clone());
    Behaviour { reads_booleans, handles_poison, ..Behaviour::new(terms.program, results) }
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
            if bits * count != result.total_bits() || bits > first.total_bits() {
                return Some(Err("has parts that do not make up its result".into()));
            }
            let parts = (0..signature.inputs.len()).map(|index| {
                let part = whole(&mut terms, index);
                terms.zext(part, bits)
            });
            let parts: Vec<_> = parts.collect();
            let results = vec![join(&mut terms, parts)];
            return Some(Ok(Behaviour::new(terms.program, results)));
        }
        G_UNMERGE_VALUES => {
            let (source, bits) = (whole(&mut terms, 0), result.total_bits());
            if bits * count != first.total_bits() {
                return Some(Err("has results that do not make up its operand".into()));
            }
            let results =
                (0..count).map(|index| Some(terms.extract(source, index * bits, bits))).collect();
            return Some(Ok(Behaviour::new(terms.program, results)));
        }
        G_VECREDUCE_ADD => G_ADD,
        G_VECREDUCE_MUL => G_MUL,
        G_VECREDUCE_AND => G_AND,
        G_VECREDUCE_OR => G_OR,
        G_VECREDUCE_XOR => G_XOR,
        G_VECREDUCE_SMAX => G_SMAX,
        G_VECREDUCE_SMIN => G_SMIN,
        G_VECREDUCE_UMAX => G_UMAX,
        G_VECREDUCE_UMIN => G_UMIN,
        _ => return None,
    };
    (result.bits == first.bits).then(|| reduce(reduced_by, signature))
}

fn reduce(by: Opcode, signature: &Signature) -> Result<Behaviour, String> {
    let element = signature.results[0];
    let pair = Signature { results: vec![element], inputs: vec![element; 2], memory_bits: 0 };
    let step = behaviour(by, opcode::SHARED[usize::from(by.0)].name, &pair)?;
    let mut terms = Terms::default();
    let mut total = lane(&mut terms, signature, 0, 0);
    for index in 1..signature.inputs[0].lanes {
        let operands = [total, lane(&mut terms, signature, 0, index)];
        let input = |terms: &mut Terms, port, width| match port {
            Port::Operand(operand) => operands[operand],
            _ => terms.constant(0, width),
        };
        total = terms.inline(&step, input, record)[0].unwrap_or(total);
    }
    Ok(Behaviour::new(terms.program, vec![Some(total)]))
}

#[cfg(test)]
#[test]
fn every_entry_is_a_shared_opcode_and_compiles() {
    use matcher_runtime::ir::Relation;
    assert_eq!(CATALOGUE.library.check(), []);
    for name in CATALOGUE.entries.keys() {
        let index = opcode::SHARED.iter().position(|shared| shared.name == &**name).expect(name);
        let shape = opcode::SHARED[index].shape;
        let slot = |role: &Role| match (role.type_index(), shape.relation) {
            (Some(1), Relation::Wider) | (Some(0), Relation::Narrower) => Slot::plain(32),
            _ => Slot::plain(64),
        };
        let (results, inputs) =
            (shape.defs.iter().map(slot).collect(), shape.inputs.iter().map(slot).collect());
        let signature = Signature { results, inputs, memory_bits: 32 };
        assert_eq!(behaviour(Opcode(index as u16), name, &signature).err(), None, "{name}");
    }
}
