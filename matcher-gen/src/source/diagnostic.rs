//! Located errors and how they are shown.

use super::{Sources, Span};
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

/// A line longer than this is named but not shown.
const MAX_SHOWN_LINE: usize = 4096;
/// Messages quote the user's text, which can be of any length.
const MAX_SHOWN_MESSAGE: usize = 4096;
/// Edit distance is quadratic, so longer names get no suggestion.
const MAX_SUGGESTED_NAME: usize = 100;

/// A fault in the rules, with its position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where.
    pub span: Span,
    labels: Vec<(Span, String)>,
    helps: Vec<String>,
    unknown: Option<Box<Unknown>>,
}

/// A name that means nothing where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    /// The name.
    pub name: String,
    /// The one that was probably meant. For [`CURSOR`], all that could stand there.
    pub meant: Vec<String>,
}

/// An editor writes this name to learn which ones the checker expects in its place.
pub const CURSOR: &str = "GiselCursor";

impl Diagnostic {
    /// A fault at `span`.
    #[doc(hidden)]
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, labels: Vec::new(), helps: Vec::new(), unknown: None }
    }

    /// Points at a second place.
    #[must_use]
    #[doc(hidden)]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    /// Adds advice below the source.
    #[must_use]
    #[doc(hidden)]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }

    /// Adds "did you mean" if one of `candidates` is near `name`.
    #[must_use]
    #[doc(hidden)]
    pub fn suggest(
        mut self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let unknown = self.unknown.insert(Unknown { name: name.into(), meant: Vec::new() }.into());
        if name == CURSOR {
            unknown.meant.extend(candidates.into_iter().map(|other| other.as_ref().into()));
            return self;
        } else if name.len() > MAX_SUGGESTED_NAME {
            return self;
        }
        let (lowered, reach) = (name.to_lowercase(), (name.len() + 1) / 3);
        let nearest = candidates
            .into_iter()
            .filter(|other| other.as_ref() != name)
            .filter(|other| other.as_ref().len().abs_diff(name.len()) <= reach)
            .map(|other| {
                let other = other.as_ref();
                (strsim::osa_distance(&lowered, &other.to_lowercase()), other.to_owned())
            })
            .filter(|(distance, _)| *distance <= reach)
            .min();
        match nearest {
            Some((_, other)) => {
                unknown.meant.push(other.clone());
                self.help(format!("did you mean `{other}`?"))
            }
            None => self,
        }
    }

    /// The other places that it points at.
    #[doc(hidden)]
    pub fn labels(&self) -> &[(Span, String)] {
        &self.labels
    }

    /// Its advice.
    #[doc(hidden)]
    pub fn helps(&self) -> &[String] {
        &self.helps
    }

    /// The name, if the fault is that it is unknown.
    #[doc(hidden)]
    pub fn unknown(&self) -> Option<&Unknown> {
        self.unknown.as_deref()
    }

    /// A correction: the place of a misspelt name, and the one that was probably meant. A name that
    /// a family put together is written nowhere, and has none.
    #[doc(hidden)]
    pub fn fix(&self, sources: &Sources) -> Option<(Span, &str)> {
        let Unknown { name, meant } = self.unknown()?;
        let text = sources.snippet(self.span);
        let first = text.trim_start_matches('"');
        let rest = first.strip_prefix(name.as_str())?;
        let start = self.span.start + (text.len() - first.len()) as u32;
        let is_whole = !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        let span = Span { start, end: start + name.len() as u32, ..self.span };
        Some((span, meant.first().filter(|_| is_whole)?))
    }

    /// The message and its advice, without a place.
    pub fn summary(&self) -> String {
        let parts: Vec<_> =
            std::iter::once(&self.message).chain(&self.helps).map(|text| printable(text)).collect();
        parts.join("; ")
    }

    /// The place and the summary, on one line.
    pub fn render_line(&self, sources: &Sources) -> String {
        format!("{}: {}", printable(&sources.location(self.span)), self.summary())
    }

    /// The fault as an error with the source lines it concerns, without a final newline.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        self.render_as(Level::ERROR, sources, colour)
    }

    /// The same as a warning.
    pub fn render_warning(&self, sources: &Sources, colour: bool) -> String {
        self.render_as(Level::WARNING, sources, colour)
    }

    fn render_as(&self, level: Level<'static>, sources: &Sources, colour: bool) -> String {
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        let labels = self.labels.iter().map(|(span, text)| (*span, Some(printable(text))));
        let mut marks: Vec<Mark> = std::iter::once((self.span, None)).chain(labels).collect();
        marks.retain(|(span, _)| (span.file as usize) < sources.files.len());
        while let Some(&(first, _)) = marks.first() {
            let (line, rest): (Vec<_>, _) = marks.into_iter().partition(|(span, _)| {
                span.file == first.file && sources.line_of(*span) == sources.line_of(first)
            });
            group = group.elements(show_line(sources, line));
            marks = rest;
        }
        let helps = self.helps.iter().map(|text| Level::HELP.message(printable(text)));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.elements(helps)])
    }
}

/// A span to underline: the primary one, or one with a label.
type Mark = (Span, Option<String>);

/// Shows marks that start on one line, each cut off at that line's end.
fn show_line(sources: &Sources, marks: Vec<Mark>) -> Vec<Element<'_>> {
    let first = marks[0].0;
    let path = printable(sources.path(first.file));
    let (number, start) = sources.line_of(first);
    let line = sources.text(first.file)[start..].lines().next().unwrap_or_default();
    if line.len() > MAX_SHOWN_LINE {
        let column = sources.line_column(first).1 as usize;
        let origin = Origin::path(path).line(number).char_column(column);
        let notes = marks.into_iter().filter_map(|(_, label)| label);
        let notes = notes.map(|label| Level::NOTE.message(label).into());
        return std::iter::once(origin.into()).chain(notes).collect();
    }
    let offset = |at: u32| {
        let before = line.char_indices().take_while(|(index, _)| start + index < at as usize);
        before.map(|(_, character)| visible(character).len_utf8()).sum::<usize>()
    };
    let annotations = marks.into_iter().map(|(span, label)| {
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        kind.span(offset(span.start)..offset(span.end.max(span.start))).label(label)
    });
    let shown: String = line.chars().map(visible).collect();
    vec![Snippet::source(shown).path(path).line_start(number).annotations(annotations).into()]
}

fn visible(character: char) -> char {
    if character.is_control() && !matches!(character, '\n' | '\t') { '\u{fffd}' } else { character }
}

fn printable(text: &str) -> String {
    let mut characters = text.chars().map(visible);
    let mut shown: String = characters.by_ref().take(MAX_SHOWN_MESSAGE).collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}
