//! Instructions that would stop a function on its way to bytes.

use crate::model::{Model, Step};
use crate::source::Diagnostic;
use std::collections::BTreeMap;

/// A warning for each instruction that a rule can build and that has no encoding, if any other has.
pub fn missing_encodings(model: &Model) -> Vec<Diagnostic> {
    if model.insts.iter().all(|inst| inst.encoding.is_none()) {
        return Vec::new();
    }
    let mut built = BTreeMap::new();
    for step in model.cases.iter().flat_map(|case| &case.steps) {
        if let Step::Inst(step) = step {
            built.entry(step.opcode.0).or_insert(step);
        }
    }
    let warnings = built.into_values().filter_map(|step| {
        let inst = model.inst(step.opcode).filter(|own| own.encoding.is_none() && !own.expanded)?;
        let message = format!("rules build `{}`, which has no `encoding`", inst.name);
        Some(Diagnostic::new(inst.span, message).label(step.span, "it is built here"))
    });
    warnings.collect()
}
