//! Checks, once, everything that the interpreter takes on trust.
