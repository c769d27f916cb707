//! Gives the C convention to `fastcc` functions, which some IR translators refuse.
//!
//! clang marks most static functions so. The change is safe only where every call is in view.

use super::edits::Edits;
use llvm_reader::{Body, Constant, Convention, Flags, GlobalId, Linkage, Module, Operand};
use llvm_reader::{Reader, Result, Value};
use std::collections::HashSet;

fn is_fast(convention: Convention) -> bool {
    convention.name() == "fastcc"
}

fn global(operand: &Operand) -> Option<GlobalId> {
    if let Value::Global(id) = operand.value { Some(id) } else { None }
}

fn named_in<'c>(constants: &'c [Constant]) -> impl Iterator<Item = GlobalId> + 'c {
    constants.iter().flat_map(|constant| match *constant {
        Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id) => vec![id],
        _ => constant.operands().iter().filter_map(global).collect(),
    })
}

/// The `fastcc` functions that only this module can call, and whose addresses go nowhere.
pub fn local_fast_functions(module: &Module) -> Result<HashSet<GlobalId>> {
    let local = module.iter().filter(|(_, global)| {
        matches!(global.linkage, Linkage::Internal | Linkage::Private)
            && global.function().is_some_and(|function| is_fast(function.convention))
    });
    let mut found: HashSet<_> = local.map(|(id, _)| id).collect();
    let (mut reader, mut exposed) = (Reader::new(module), Vec::new());
    for (id, user) in module.iter().filter(|_| !found.is_empty()) {
        for constant in user.constants() {
            exposed.extend(global(&reader.value(constant)?));
            exposed.extend(named_in(reader.constants()));
        }
        if !user.has_body() {
            continue;
        }
        let body = reader.body(id)?;
        exposed.extend(named_in(body.constants));
        for inst in &body.insts {
            let call = body.call(inst);
            // Both ends of such a call must keep one convention.
            let is_bound = inst.flags.contains(Flags::MUSTTAIL);
            let is_callee = call.is_some_and(|call| is_fast(call.convention)) && !is_bound;
            let bundled =
                call.into_iter().flat_map(|call| &call.bundles).flat_map(|(_, values)| values);
            let others = body.operands(inst).iter().skip(is_callee.into()).chain(bundled);
            exposed.extend(others.filter_map(global).chain(is_bound.then_some(id)));
        }
    }
    exposed.iter().for_each(|id| _ = found.remove(id));
    Ok(found)
}

/// Removes the keyword from a function, and from its calls, wherever the callee is one of these.
pub fn make_plain(body: Body, functions: &HashSet<GlobalId>, edits: &mut Edits) {
    let own = body.module[body.function].function().map(|own| (body.function, own.convention));
    let calls = body.insts.iter().filter_map(|inst| {
        let convention = body.call(inst)?.convention;
        Some((global(&body.operands(inst)[0])?, convention))
    });
    for (_, convention) in own.into_iter().chain(calls).filter(|(id, _)| functions.contains(id)) {
        edits.replace(convention.span, " ".repeat(convention.span.range().len()));
    }
}
