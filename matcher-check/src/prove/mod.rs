//! Proves rules with an SMT solver.
