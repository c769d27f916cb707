//! Edits functions.
