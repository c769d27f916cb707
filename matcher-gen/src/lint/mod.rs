//! Finds dead rules and holes.
