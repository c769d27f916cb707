//! The expression language of guards, computed immediates and semantics.
//!
//! `syntax` parses a string, `compile` types it and inlines functions into a [`Graph`], and an
//! [`Expr`] is the part of a graph that one value needs. See `docs/reference/expressions.md`.

mod builtin;
mod compile;
mod expression;
mod flatten;
mod graph;
mod grouping;
mod library;
mod limits;
mod primitive;
mod range;
mod scope;
mod simplify;
mod syntax;
#[cfg(test)]
mod tests;

pub use expression::Expr;
pub use graph::{Definition, Graph, Id};
pub use library::Library;
pub use limits::{MAX_BITS, MAX_NODES, WORD_BITS};
pub use matcher_runtime::expr::Operator;
pub use primitive::{Call, Float, MODE_BITS, Primitive, Program};
pub use scope::Scope;
