//! Gives the C convention to `fastcc` functions, which some IR translators refuse.
//!
//! clang marks most static functions so. The change is safe only where every call is in view. A
//! function is *exposed* if that is not so, or if a call must keep its convention.

use super::edits::Edits;
use llvm_reader::{Body, Constant, Convention, Flags, GlobalId, Linkage, Module, Operand};
use llvm_reader::{Reader, Result};
use std::collections::HashSet;

fn is_fast(convention: Convention) -> bool {
    convention.name() == "fastcc"
}

fn named_in<'c>(constants: &'c [Constant]) -> impl Iterator<Item = GlobalId> + 'c {
    constants.iter().flat_map(|constant| match *constant {
        Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id) => vec![id],
        _ => constant.operands().iter().filter_map(Operand::global).collect(),
    })
}

/// The `fastcc` functions that only this module can call, and whose addresses stand in no data.
pub fn local_fast_functions(module: &Module) -> Result<HashSet<GlobalId>> {
    let local = module.iter().filter(|(_, global)| {
        matches!(global.linkage, Linkage::Internal | Linkage::Private)
            && global.function().is_some_and(|function| is_fast(function.convention))
    });
    let mut found: HashSet<_> = local.map(|(id, _)| id).collect();
    let mut reader = Reader::new(module);
    for constant in module.globals.iter().flat_map(|global| global.constants()) {
        if found.is_empty() {
            break;
        }
        let outermost = reader.value(constant)?.global();
        named_in(reader.constants()).chain(outermost).for_each(|id| _ = found.remove(&id));
    }
    Ok(found)
}

/// The globals that a body uses other than by a plain `fastcc` call.
pub fn exposed_by<'b>(body: &'b Body) -> impl Iterator<Item = GlobalId> + 'b {
    let in_code = body.insts.iter().flat_map(move |inst| {
        let call = body.call(inst);
        // Both ends of such a call must keep one convention.
        let is_bound = inst.flags.contains(Flags::MUSTTAIL);
        let is_callee = call.is_some_and(|call| is_fast(call.convention)) && !is_bound;
        let bundled =
            call.into_iter().flat_map(|call| &call.bundles).flat_map(|(_, values)| values);
        let others = body.operands(inst).iter().skip(is_callee.into()).chain(bundled);
        others.filter_map(Operand::global).chain(is_bound.then_some(body.function))
    });
    in_code.chain(named_in(body.constants))
}

/// Removes the keyword from a function, and from its calls, wherever the callee is one of these.
pub fn make_plain(body: Body, functions: &HashSet<GlobalId>, edits: &mut Edits) {
    let own = body.module[body.function].function().map(|own| (body.function, own.convention));
    let calls = body
        .insts
        .iter()
        .filter_map(|inst| Some((body.callee(inst)?, body.call(inst)?.convention)));
    for (_, convention) in own.into_iter().chain(calls).filter(|(id, _)| functions.contains(id)) {
        edits.replace(convention.span, " ".repeat(convention.span.range().len()));
    }
}
