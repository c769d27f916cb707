//! Turns the names in rules into Rust identifiers.

use proc_macro2::{Ident, Span};
use rustc_hash::FxHashSet;

/// The identifiers taken in one scope.
#[derive(Default)]
pub(super) struct Scope(FxHashSet<String>);

impl Scope {
    /// A new identifier, as like `name` as can be. What Rust does not allow in one becomes `_`,
    /// a keyword gains a final `_`, and so does a repeat, with a number.
    pub fn name(&mut self, name: &str) -> String {
        let mut base = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if base.is_empty() || base.starts_with(|letter: char| letter.is_ascii_digit()) {
            base.insert(0, '_');
        }
        // Only one keyword has a capital, and syn does not know that `gen` is reserved.
        let may_be_keyword = base == "Self" || !base.contains(|own: char| own.is_ascii_uppercase());
        if may_be_keyword && (base == "gen" || syn::parse_str::<Ident>(&base).is_err()) {
            base.push('_');
        }
        let unique = if self.0.contains(&base) {
            let mut numbered = (self.0.len()..).map(|number| format!("{base}_{number}"));
            numbered.find(|name| !self.0.contains(name)).expect("the numbers never end")
        } else {
            base
        };
        self.0.insert(unique.clone());
        unique
    }

    /// The same as a token.
    pub fn ident(&mut self, name: &str) -> Ident {
        Ident::new(&self.name(name), Span::call_site())
    }
}

/// A name as code in a doc comment, whatever it holds.
pub(super) fn quoted(name: &str) -> String {
    if name
        .bytes()
        .all(|own| own.is_ascii_alphanumeric() || matches!(own, b' ' | b'_' | b',' | b'='))
    {
        return ["`", name, "`"].concat();
    }
    format!("`{}`", name.replace('`', "'").escape_debug())
}
