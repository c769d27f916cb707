//! Finds rules that can never fire, and cases that no rule covers.
//!
//! Both ask one question: do these rules, between them, accept every input of that shape? The answer
//! is cautious. A rule is called dead only when it surely is, since guards are compared as written
//! and evaluated only over small ranges.

mod cover;
mod dead;
mod encodings;
mod holes;
mod lowering;
mod parts;

pub(crate) use dead::DeadRules;
pub use encodings::missing_encodings;
pub use holes::holes;
pub use lowering::lowering_holes;
pub use parts::undeclared_overlaps;

/// What the author of rules that compile should know.
pub fn warnings(model: &crate::Model) -> Vec<crate::Diagnostic> {
    [undeclared_overlaps(model), missing_encodings(model)].concat()
}
