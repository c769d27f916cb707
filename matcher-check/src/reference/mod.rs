//! A plain rule-by-rule matcher, the oracle for tables.
