//! What instructions compute. One definition, a [`Behaviour`], serves the evaluator and the prover.
//!
//! - [`Semantics`] finds the behaviour of an opcode.
//! - [`run()`] evaluates a behaviour on given operands.
//! - [`Semantics::step`] runs an instruction of a function on a [`State`].

mod bits;
mod catalogue;
mod datum;
pub(crate) mod float;
pub(crate) mod generic;
pub(crate) mod library;
mod poison;
mod prepare;
mod promises;
mod pseudo;
mod run;
mod scratch;
mod state;
mod step;
mod symbols;
pub(crate) mod terms;
mod unmodelled;

pub use bits::Bits;
pub use catalogue::{Semantics, Subject};
pub use datum::Datum;
pub(crate) use datum::show_lanes;
pub use generic::written_semantics;
pub use matcher_gen::semantics::{Behaviour, Facet, Port, Signature, Slot};
pub use pseudo::Pseudo;
pub(crate) use run::pure_call;
pub use run::{Event, Outcome, run};
pub use state::State;
pub use unmodelled::Unmodelled;
