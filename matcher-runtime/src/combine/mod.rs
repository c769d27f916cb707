//! The combiner.
