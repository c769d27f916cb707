//! The error for what the semantics do not describe.

/// Why something cannot be evaluated or proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmodelled(pub String);

impl std::fmt::Display for Unmodelled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unmodelled {}
