//! The names that the user of an expression supplies.

use super::expression::Expr;
use crate::source::Name;

/// The names that an expression can use besides those of its [`Library`](super::Library).
///
/// Each method gives `None` for a name that is not the scope's, and an error message for one that
/// is but cannot be used in that way.
pub trait Scope {
    /// The value of a variable.
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>>;
    /// The value of `function(variable)`. Asked first for any call on one bare name.
    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>>;
    /// Names to suggest in place of a misspelt one.
    fn names(&self) -> Vec<String>;
    /// A name that stands for a number and takes its width from its use, as a literal does.
    fn literal(&mut self, _name: &str) -> Option<i128> {
        None
    }
    /// The variables that a name stands for among the arguments of a declared function.
    fn group(&self, _name: &str) -> Option<Vec<Name>> {
        None
    }
}
