//! Prover, reference matcher and fuzzer.
