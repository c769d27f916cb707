//! TableGen's records, as `-print-records` shows them. A record's fields are read when asked for.

use crate::Map;
use memchr::memmem;
use std::cell::OnceCell;

pub struct Records<'a>(Map<&'a str, Record<'a>>);

pub struct Record<'a> {
    pub name: &'a str,
    classes: &'a str,
    body: &'a str,
    /// Where each field that has been asked for is looked up.
    fields: OnceCell<Vec<(&'a str, &'a str)>>,
}

/// A value such as `(ins GPR:$a, (pair ?:$b, ?:$c):$d)`, or a leaf of one.
#[derive(Clone, Debug, Default)]
pub struct Dag<'a> {
    pub head: &'a str,
    pub name: &'a str,
    pub parts: Vec<Dag<'a>>,
}

impl<'a> Records<'a> {
    pub fn read(text: &'a str) -> Self {
        let start = memmem::find(text.as_bytes(), b"------------- Defs").unwrap_or(text.len());
        let text = &text[start..];
        let starts: Vec<_> = memmem::find_iter(text.as_bytes(), b"\ndef ")
            // Code in a field may have such a line too.
            .filter(|&at| text[..at].ends_with("\n}") || text[..at].ends_with("-----"))
            .collect();
        let ends = starts.iter().skip(1).copied().chain([text.len()]);
        let record = |(&start, end): (&usize, usize)| {
            let (first, body) = text[start + "\ndef ".len()..end].split_once('\n')?;
            let (name, classes) = first.split_once(" {")?;
            Some((name, Record { name, classes, body, fields: OnceCell::new() }))
        };
        Records(starts.iter().zip(ends).filter_map(record).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Record<'a>> {
        self.0.get(name)
    }

    pub fn of_class(&self, class: &'a str) -> impl Iterator<Item = &Record<'a>> {
        self.0.values().filter(move |record| record.is(class))
    }

    /// The record of this name, or the one that it stands for in a hardware mode.
    pub fn in_mode(&self, name: &str, mode: &str) -> Option<&Record<'a>> {
        let record = self.get(name)?;
        if !record.is("HwModeSelect") {
            return Some(record);
        }
        let place = |mode| record.list("Modes").position(|own| own == mode);
        self.get(record.list("Objects").nth(place(mode).or(place(DEFAULT_MODE)).unwrap_or(0))?)
    }
}

pub const DEFAULT_MODE: &str = "DefaultMode";

impl<'a> Record<'a> {
    pub fn is(&self, class: &str) -> bool {
        self.classes.split(' ').any(|own| own == class)
    }

    /// Whether it is of this class, and of none that derives from it.
    pub fn is_only(&self, class: &str) -> bool {
        self.classes.rsplit(' ').next() == Some(class)
    }

    /// A field as it is printed; empty if it is missing, unset or 0.
    pub fn raw(&self, name: &str) -> &'a str {
        let fields = self.fields.get_or_init(|| fields(self.body));
        fields.iter().find(|field| field.0 == name).map_or("", |field| field.1)
    }

    /// A string or a piece of code.
    pub fn text(&self, name: &str) -> &'a str {
        let raw = self.raw(name);
        let within = |open, close| raw.strip_prefix(open)?.strip_suffix(close);
        within("[{", "}]").or(within("\"", "\"")).unwrap_or(raw).trim()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.raw(name) == "1"
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.raw(name).parse().ok()
    }

    /// The items of a list of names or numbers, or the bits of a word from the highest down.
    pub fn list(&self, name: &str) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        let raw = self.raw(name);
        let inner = raw.get(1..raw.len().saturating_sub(1)).unwrap_or_default();
        inner.split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn dag(&self, name: &str) -> Dag<'a> {
        Dag::read(&mut self.raw(name), 0)
    }
}

/// Most fields of most records are 0 or empty, so those are not kept.
fn fields(mut body: &str) -> Vec<(&str, &str)> {
    let mut all = Vec::new();
    while let Some(equals) = memchr::memchr(b'=', body.as_bytes()) {
        let name = body[..equals].trim_end().rsplit(' ').next().unwrap_or_default();
        let rest = body[equals + 1..].trim_start_matches(' ');
        let close = if rest.starts_with("[{") { "}];" } else { ";" };
        let mut ends = memchr::memchr_iter(b'\n', rest.as_bytes()).chain([rest.len()]);
        let is_end =
            |&end: &usize| rest[..end].ends_with(if rest.starts_with('"') { "\";" } else { close });
        let Some(end) = ends.find(is_end) else { break };
        let value = &rest[..end - 1];
        if !matches!(value, "?" | "\"\"" | "[]" | "0") {
            all.push((name, value));
        }
        body = &rest[end..];
    }
    all
}

impl<'a> Dag<'a> {
    const MAX_DEPTH: usize = 32;

    fn read(text: &mut &'a str, depth: usize) -> Dag<'a> {
        let word = |text: &mut &'a str| {
            let word;
            (word, *text) =
                text.split_at(text.find([' ', ',', '(', ')', ':']).unwrap_or(text.len()));
            word
        };
        let mut dag = Dag::default();
        match text.strip_prefix('(').filter(|_| depth < Self::MAX_DEPTH) {
            None => dag.head = word(text),
            Some(inner) => {
                *text = inner;
                dag.head = word(text);
                while let Some(next) = text.strip_prefix(", ").or(text.strip_prefix(' ')) {
                    *text = next;
                    dag.parts.push(Dag::read(text, depth + 1));
                }
                *text = text.strip_prefix(')').unwrap_or_default();
            }
        }
        if let Some(named) = text.strip_prefix(":$") {
            *text = named;
            dag.name = word(text);
        }
        dag
    }
}

#[test]
fn fields_may_span_lines() {
    let text = "------------- Defs -----------------\ndef A {\t// B C\n  code Test = [{\n  int Size = 1;\n}];\n  \
                dag Ins = (ins R:$a, (pair ?:$b, ?:$c):$d);\n  int Size = 4;\n}\n";
    let records = Records::read(text);
    let record = records.get("A").unwrap();
    assert!(record.is("B") && !record.is("A"));
    assert_eq!((record.text("Test"), record.number("Size")), ("int Size = 1;", Some(4)));
    let ins = record.dag("Ins").parts;
    assert_eq!((ins[0].head, ins[1].name, ins[1].parts[1].name), ("R", "d", "c"));
}
