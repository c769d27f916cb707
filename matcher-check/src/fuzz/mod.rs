//! Fuzzes the matcher and the rules.
