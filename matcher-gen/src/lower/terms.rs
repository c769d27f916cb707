//! Reads the pieces of a term, with an error at the piece that is wrong.

use crate::source::{Diagnostic, Name, Span, Term, TermKind};

pub type Checked<T> = Result<T, Diagnostic>;

pub fn fault<T>(span: Span, message: impl Into<String>) -> Checked<T> {
    Err(Diagnostic::new(span, message))
}

/// "1 operand", "2 operands".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Term {
    #[doc(hidden)]
    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            TermKind::Name(name) => Some(name),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn as_call(&self) -> Option<(&Name, &[Term])> {
        match &self.kind {
            TermKind::Call(head, args) => Some((head, args)),
            _ => None,
        }
    }

    pub(crate) fn is_word(&self, word: &str) -> bool {
        self.as_name().is_some_and(|name| &**name == word)
    }

    pub(crate) fn list(items: Vec<Term>, span: Span) -> Term {
        Term { span, kind: TermKind::List(items.into()) }
    }

    /// The same call with other arguments.
    pub(crate) fn with_arguments(&self, arguments: Vec<Term>) -> Term {
        let head = self.as_call().map(|(head, _)| head.clone()).unwrap_or_default();
        Term { span: self.span, kind: TermKind::Call(head, arguments.into()) }
    }

    /// A call's arguments, less a trailing map, and that map's entries.
    pub(crate) fn split_options(&self) -> (&[Term], &[(Term, Term)]) {
        match self.as_call().map_or(&[][..], |(_, arguments)| arguments) {
            [own @ .., Term { kind: TermKind::Map(entries), .. }] => (own, entries),
            own => (own, &[]),
        }
    }

    /// The same call with these options in place of its own.
    pub(crate) fn with_options(&self, options: Vec<(Term, Term)>) -> Term {
        let map = (!options.is_empty())
            .then(|| Term { span: self.span, kind: TermKind::Map(options.into()) });
        self.with_arguments(self.split_options().0.iter().cloned().chain(map).collect())
    }

    /// The value of one of a call's options, and the call without it.
    pub(crate) fn without_option(&self, key: &str) -> Option<(&Term, Term)> {
        let (own, options) = self.split_options();
        let (_, value) = options.iter().find(|(own, _)| own.is_word(key))?;
        let others = options.iter().filter(|(own, _)| !own.is_word(key));
        let others = Term { span: self.span, kind: TermKind::Map(others.cloned().collect()) };
        Some((value, self.with_arguments([own, &[others]].concat())))
    }

    /// Whether a test holds of the term or of one inside it.
    pub(crate) fn any(&self, test: &dyn Fn(&Term) -> bool) -> bool {
        test(self)
            || match &self.kind {
                TermKind::Call(_, parts) | TermKind::List(parts) => {
                    parts.iter().any(|part| part.any(test))
                }
                TermKind::Map(entries) => {
                    entries.iter().any(|(key, value)| key.any(test) || value.any(test))
                }
                _ => false,
            }
    }

    pub(crate) fn expect_name(&self) -> Checked<&Name> {
        self.as_name().map_or_else(|| fault(self.span, "expected a name"), Ok)
    }

    pub(crate) fn expect_string(&self) -> Checked<&Name> {
        match &self.kind {
            TermKind::Str(text) => Ok(text),
            _ => fault(self.span, "expected a string"),
        }
    }

    pub(crate) fn expect_bool(&self) -> Checked<bool> {
        match self.kind {
            TermKind::Bool(value) => Ok(value),
            _ => fault(self.span, "expected `true` or `false`"),
        }
    }

    pub(crate) fn expect_int<T>(&self, range: std::ops::RangeInclusive<T>) -> Checked<T>
    where
        T: TryFrom<i128> + PartialOrd + std::fmt::Display,
    {
        if let TermKind::Int(value) = self.kind
            && let Some(value) = T::try_from(value).ok().filter(|value| range.contains(value))
        {
            return Ok(value);
        }
        fault(self.span, format!("expected a number from {} to {}", range.start(), range.end()))
    }

    pub(crate) fn expect_map(&self) -> Checked<&[(Term, Term)]> {
        match &self.kind {
            TermKind::Map(entries) => Ok(entries),
            _ => fault(self.span, "expected a map, such as `{name: value}`"),
        }
    }

    /// The value of the choice that this names.
    pub(crate) fn expect_choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Checked<T> {
        let name = self.expect_name()?;
        choices.iter().find(|(word, _)| *word == &**name).map(|&(_, value)| value).ok_or_else(
            || {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                Diagnostic::new(self.span, format!("unknown {what} `{name}`"))
                    .suggest(name, &words)
                    .help(format!("the choices are {}", words.join(", ")))
            },
        )
    }

    /// The items of a list; anything else is a list of itself.
    pub(crate) fn items(&self) -> &[Term] {
        match &self.kind {
            TermKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The arguments of a call that takes exactly `N` and no options.
    pub(crate) fn expect_args<const N: usize>(&self, usage: &str) -> Checked<&[Term; N]> {
        let args = self.as_call().map_or(&[][..], |(_, args)| args);
        args.try_into().or_else(|_| fault(self.span, format!("expected `{usage}`")))
    }

    /// The arguments of a call that takes exactly `N`, and then perhaps options among `keys`.
    pub(crate) fn expect_form<const N: usize>(
        &self,
        usage: &str,
        keys: &[&str],
    ) -> Checked<(&[Term; N], Options<'_>)> {
        let args = self.as_call().map_or(&[][..], |(_, args)| args);
        match args.split_first_chunk() {
            Some((own, [])) => Ok((own, Options(&[]))),
            Some((own, [Term { kind: TermKind::Map(entries), .. }])) => {
                Ok((own, Options::new(entries, keys)?))
            }
            _ => fault(self.span, format!("expected `{usage}`")),
        }
    }
}

/// A trailing map whose keys are all known.
#[derive(Clone, Copy)]
pub struct Options<'a>(&'a [(Term, Term)]);

impl<'a> Options<'a> {
    fn new(entries: &'a [(Term, Term)], keys: &[&str]) -> Checked<Self> {
        for (key, _) in entries {
            let name = key.expect_name()?;
            if !keys.contains(&&**name) {
                let known = if keys.is_empty() { "none".into() } else { keys.join(", ") };
                return Err(Diagnostic::new(key.span, format!("`{name}` is not an option here"))
                    .suggest(name, keys)
                    .help(format!("the options here are: {known}")));
            }
        }
        Ok(Options(entries))
    }

    /// Splits the options off the end of some arguments.
    pub fn split(args: &'a [Term], keys: &[&str]) -> Checked<(&'a [Term], Self)> {
        match args {
            [own @ .., Term { kind: TermKind::Map(entries), .. }] => {
                Ok((own, Options::new(entries, keys)?))
            }
            _ => Ok((args, Options(&[]))),
        }
    }

    pub fn get(self, key: &str) -> Option<&'a Term> {
        self.0.iter().find(|(own, _)| own.is_word(key)).map(|(_, value)| value)
    }

    /// Where an option is given. Its value may be written elsewhere, in a definition.
    pub fn place(self, key: &str) -> Option<Span> {
        self.0.iter().find(|(own, _)| own.is_word(key)).map(|(own, _)| own.span)
    }

    pub fn list(self, key: &str) -> &'a [Term] {
        self.get(key).map_or(&[], Term::items)
    }

    pub fn map(self, key: &str) -> Checked<&'a [(Term, Term)]> {
        self.get(key).map_or(Ok(&[]), Term::expect_map)
    }

    pub fn flag(self, key: &str, default: bool) -> Checked<bool> {
        self.get(key).map_or(Ok(default), Term::expect_bool)
    }

    pub fn int<T>(self, key: &str, range: std::ops::RangeInclusive<T>) -> Checked<Option<T>>
    where
        T: TryFrom<i128> + PartialOrd + std::fmt::Display,
    {
        self.get(key).map(|term| term.expect_int(range)).transpose()
    }
}
