//! Shows a table.
