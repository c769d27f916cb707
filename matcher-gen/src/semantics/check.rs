//! Reports the faults in a model's semantics.

use super::{Signature, Slot, of_contract, of_declared, of_inst, of_symbol_flag};
use crate::expr::Primitive;
use crate::model::{GenericDecl, InstDecl, Model};
use crate::source::{Diagnostic, Term};
use matcher_runtime::ir::{Effects, Type};

/// The most assignments of types at which a generic opcode's semantics are tried.
const MAX_TYPINGS: usize = 4096;

/// Types every `sem` option and contract, and compares instructions' effects with those declared.
pub fn check(model: &Model) -> Vec<Diagnostic> {
    let check = |inst: &InstDecl| check_inst(model, inst, inst.sem.as_ref()?).err();
    let insts = crate::parallel::map(&model.insts, model.insts.len(), check).into_iter().flatten();
    let generics = model.generics.iter().chain(&model.intrinsics);
    let generics = generics.filter_map(|generic| check_generic(model, generic));
    let flags = model.symbol_flags.iter();
    let flags = flags.filter_map(|flag| of_symbol_flag(model, flag.sem.as_ref()?).err());
    let contracts = model.subs.iter().filter_map(|sub| {
        let built = sub.result.and_then(|class| model.classes.get(class.index()?));
        let mut widths =
            sub.types.iter().map(|&ty| model.bits(ty)).chain(built.map(|class| class.bits));
        widths.find_map(|bits| of_contract(model, sub, sub.contract.as_ref()?, bits).err())
    });
    insts.chain(generics).chain(flags).chain(contracts).collect()
}

/// The selector moves and deletes instructions by their declared effects, so none may be left out.
fn check_inst(model: &Model, inst: &InstDecl, sem: &Term) -> Result<(), Diagnostic> {
    let program = of_inst(model, inst, sem)?.program;
    for call in &program.calls {
        let bytes = |id| program.graph.width(id) / 8;
        let (action, declared, sizes) = match call.primitive {
            Primitive::Load | Primitive::Update => {
                ("load", Effects::LOAD, inst.load_bytes.zip(Some(bytes(call.result))))
            }
            Primitive::Store => {
                ("store", Effects::STORE, inst.store_bytes.zip(Some(bytes(call.arguments[1]))))
            }
            Primitive::Branch => ("branch", Effects::BRANCH, None),
            Primitive::Fence | Primitive::Effect(_) => {
                ("have a side effect", Effects::IMMOVABLE, None)
            }
            _ => continue,
        };
        let name = &inst.name;
        let message = match sizes {
            _ if !inst.effects.intersects(declared) => {
                format!("these semantics {action}, which `{name}` is not declared to do")
            }
            Some((declared, found)) if declared != found => {
                format!("these semantics {action} {found} bytes, but `{name}` declares {declared}")
            }
            _ => continue,
        };
        return Err(Diagnostic::new(sem.span, message));
    }
    Ok(())
}

/// A generic opcode has no fixed types, so its semantics are at fault only if they suit none.
fn check_generic(model: &Model, generic: &GenericDecl) -> Option<Diagnostic> {
    let mut types = vec![Type::S64, Type::S32];
    for kind in &model.kinds {
        if !types.contains(&kind.ty) {
            types.push(kind.ty);
        }
    }
    let indices = generic.roles.iter().filter_map(|role| role.type_index()).max();
    let typings = types.len().saturating_pow(indices.map_or(0, |last| u32::from(last) + 1));
    let mut first_fault = None;
    for typing in 0..typings.min(MAX_TYPINGS) {
        let mut slots = generic.roles.iter().map(|role| {
            role.type_index().map_or(Slot::plain(64), |index| {
                let ty = types[typing / types.len().saturating_pow(index.into()) % types.len()];
                Slot { lanes: ty.lanes(), ..Slot::plain(model.lane_bits(ty)) }
            })
        });
        let results = slots.by_ref().take(generic.defs).collect();
        let signature = Signature { results, inputs: slots.collect(), memory_bits: 32 };
        first_fault.get_or_insert(of_declared(model, generic, &signature)?.err()?);
    }
    first_fault
}
