//! The names in LLVM's modules that a target accepts or refuses.

use super::Model;
use crate::source::{Name, Span};
use matcher_runtime::table::Topic;

/// A name in a list, less the `*` that ends a prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct ListName {
    pub is_prefix: bool,
    pub text: String,
}

/// What a list says of a name.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The name's place.
    pub span: Span,
    /// Why it is refused, if it is.
    pub refusal: Option<Name>,
    /// The features that it turns on and off, by their names in LLVM: `+zba,-zbb`.
    pub features: String,
}

#[doc(hidden)]
impl Model {
    /// Whether a shared pseudo-instruction may stay in selected code.
    pub fn keeps_pseudo(&self, name: &str) -> bool {
        let mut pseudos = self.lists.iter().filter(|((topic, _), _)| *topic == Topic::Pseudo);
        match pseudos.clone().find(|((_, own), _)| own.text == name) {
            Some((_, listing)) => listing.refusal.is_none(),
            None => pseudos.all(|(_, listing)| listing.refusal.is_some()),
        }
    }
}
