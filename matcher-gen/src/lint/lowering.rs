//! What is said of lowering rules: their cycles, and the forms that they leave out.

use crate::{Diagnostic, Model};
use matcher_runtime::Target;
use matcher_runtime::legalize::{Cause, Hole, Legalizer};

/// Each sort of width: a bit, odd ones, whole bytes, registers, and several words.
const ALL_WIDTHS: [u32; 14] = [1, 2, 7, 8, 16, 24, 32, 33, 48, 64, 65, 128, 200, 256];
/// Enough to find most cycles, in a few milliseconds.
const COMMON_WIDTHS: [u32; 4] = [1, 8, 32, 64];

/// Refuses rules that go round in a cycle or build invalid code, and gives a line for each opcode
/// and types that cannot be legalized. There are none to give unless they are wanted.
pub fn lowering_holes(
    model: &Model,
    target: &Target,
    is_wanted: bool,
) -> Result<Option<Vec<String>>, Diagnostic> {
    if model.lowerings.is_empty() {
        return Ok(None);
    }
    let widths: &[u32] = if is_wanted { &ALL_WIDTHS } else { &COMMON_WIDTHS };
    let mut holes = Legalizer::new(target, target.base_features()).holes(widths);
    let is_fault = |hole: &&Hole| matches!(hole.error.cause(), Cause::Cycle(_) | Cause::Invalid(_));
    if let Some(hole) = holes.iter().find(is_fault) {
        return Err(at_its_rules(model, hole.error.to_string()));
    }
    holes.dedup_by_key(|hole| (hole.form.opcode, hole.form.types));
    let line = |hole: &Hole| format!("{}: {}\n", hole.form.show(target), hole.error);
    Ok(is_wanted.then(|| holes.iter().map(line).collect()))
}

/// The legalizer knows only the table, and gives each rule as its name and its line.
fn at_its_rules(model: &Model, message: String) -> Diagnostic {
    let named = model.lowering_rules.iter().filter(|rule| {
        let line = format!(":{}", model.sources.line(rule.span));
        let start = format!("`{}` (", rule.name);
        let mut places = message.split(&start).skip(1).filter_map(|rest| rest.split(')').next());
        places.any(|place| place.ends_with(&line))
    });
    let mut places = Vec::from_iter(named.map(|rule| rule.span)).into_iter();
    let fault = Diagnostic::new(places.next().unwrap_or_default(), message);
    places.fold(fault, |fault, other| fault.label(other, "this rule takes part"))
}
