//! wasm32, whose input comes from our translator and legalizer.

mod programs;
mod stress;
mod widths;
