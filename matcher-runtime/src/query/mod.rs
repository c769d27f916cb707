//! Asks what a target selects.
