//! Semantics that are borrowed from a bundled target, and put in the imported names.

use crate::{Lender, Map, Meaning, Set, ron};

/// The words of an expression, and all that is between them.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_letter =
        |letter: &u8| letter.is_ascii_alphanumeric() || *letter == b'_' || !letter.is_ascii();
    let mut start = 0;
    text.as_bytes().chunk_by(move |one, next| is_letter(one) == is_letter(next)).map(move |chunk| {
        start += chunk.len();
        &text[start - chunk.len()..start]
    })
}

pub struct Borrower<'a> {
    lender: &'a Lender,
    /// The names that the imported target has for functions of its own.
    taken: Set<String>,
    /// The lender's functions that have been called.
    called: Set<&'a str>,
}

impl<'a> Borrower<'a> {
    pub fn new(lender: &'a Lender, taken: Set<String>) -> Self {
        Borrower { lender, taken, called: Set::default() }
    }

    fn rename(&mut self, text: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
        let tokens: Vec<_> = tokens(text).collect();
        let mut renamed = String::new();
        for (at, &word) in tokens.iter().enumerate() {
            let is_call = tokens.get(at + 1).is_some_and(|next| next.starts_with('('));
            let is_declared = at == 2 && tokens[0] == "Immediate";
            renamed +=
                &match self.lender.functions.get_key_value(word).filter(|_| is_call || is_declared)
                {
                    Some((name, _)) => {
                        self.called.insert(name);
                        format!("{name}{}", if self.taken.contains(name) { "_lent" } else { "" })
                    }
                    None => variable(word).filter(|_| !is_call).unwrap_or_else(|| word.into()),
                };
        }
        renamed
    }

    /// The `sem` option for operands of these names and widths, if they are like the lender's.
    pub fn sem(
        &mut self,
        name: &str,
        results: usize,
        own: &[(&str, Option<u32>)],
    ) -> Option<String> {
        let Meaning { operands, results: lent_results, sem } = self.lender.meanings.get(name)?;
        if (operands.len(), *lent_results) != (own.len(), results) {
            return None;
        }
        let mut reads: Map<&str, Vec<String>> = Map::default();
        for (lent, &(name, bits)) in operands.iter().zip(own) {
            let read = match (lent.bits, bits) {
                (Some(lent), Some(own)) if lent < own => format!("trunc({lent}, {name})"),
                (Some(lent), Some(own)) if lent > own => format!("zext({lent}, {name})"),
                (Some(_), None) => return None,
                (None, Some(own)) if own < 64 => format!("zext(64, {name})"),
                _ => name.into(),
            };
            reads.extend(
                lent.group
                    .as_deref()
                    .filter(|group| !reads.contains_key(group))
                    .map(|group| (group, Vec::new())),
            );
            lent.group.iter().for_each(|group| reads[&**group].push(read.clone()));
            reads.insert(&lent.name, vec![read]);
        }
        let variable = |word: &str| match reads.get(word) {
            Some(read) => Some(read.join(", ")),
            None => own.iter().any(|own| own.0 == word).then(|| format!("{word}_own")),
        };
        let mut entries = Vec::new();
        for (key, text) in sem {
            let result = match key {
                Some(key) => operands[..results].iter().position(|lent| lent.name == *key),
                None => (results == 1).then_some(0),
            };
            let mut text = self.rename(text, &variable);
            if let Some((lent, own)) = result
                .and_then(|at| operands[at].bits.zip(own[at].1))
                .filter(|(lent, own)| lent != own)
            {
                text = format!(
                    "{}({own}, {{ {text} }})",
                    if lent < own { "any_extend" } else { "trunc" }
                );
            }
            let text = ron::string(&text);
            entries.push(match key {
                Some(key) => format!("{}: {text}", result.map_or(&**key, |at| own[at].0)),
                None => return Some(format!("sem: {text}")),
            });
        }
        Some(format!("sem: {}", ron::map(entries)))
    }

    /// The lender's constants, and all the functions that have been called.
    pub fn declarations(&mut self) -> Vec<String> {
        let (lender, mut all) = (self.lender, Vec::new());
        while let Some(&name) = self.called.get_index(all.len()) {
            all.push(self.rename(&lender.functions[name], &|_| None));
        }
        [&lender.constants[..], &all].concat()
    }
}
