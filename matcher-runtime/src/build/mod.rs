//! Builds generic functions.
