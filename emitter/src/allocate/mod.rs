//! Register allocation.

pub mod scan;
