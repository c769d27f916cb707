//! Checks functions.
