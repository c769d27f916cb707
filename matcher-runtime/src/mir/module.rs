//! An index of the IR module that a file may embed: its triple, symbols and attributes.

use super::{Parsed, cursor::Cursor};
use crate::ir::SymbolFacts;
use alloc::{borrow::Cow, string::String};
use core::{fmt::Write, ops::Range};
use hashbrown::HashMap;

/// What follows `thread_local` for each of [`SymbolFacts::tls_model`], from 1 up.
pub(super) const TLS_MODELS: [&str; 4] = ["", "(localdynamic)", "(initialexec)", "(localexec)"];

/// What selection needs to know of a file's IR module.
#[derive(Debug, Default)]
pub struct Module<'a> {
    present: bool,
    triple: Option<(&'a str, Range<usize>)>,
    pic: bool,
    pie: bool,
    symbols: HashMap<&'a str, SymbolFacts>,
    /// For each function that is defined, the text before its name and that after its parameters.
    attributes: HashMap<&'a str, (&'a str, &'a str)>,
    groups: HashMap<u32, &'a str>,
}

impl<'a> Module<'a> {
    /// Looks only at the start of most lines, and leaves judging the IR to LLVM.
    pub(super) fn index(mut cursor: Cursor<'a>) -> Parsed<Module<'a>> {
        let mut module = Module { present: true, ..Module::default() };
        while !cursor.is_done() {
            cursor.blanks();
            let (start, first) = (cursor.at, cursor.peek());
            let length = cursor.line().len();
            if matches!(first, b'@' | b'd' | b'a' | b't' | b'!') {
                module.add_line(Cursor::new(cursor.text, start..start + length))?;
            }
        }
        Ok(module)
    }

    fn add_line(&mut self, mut line: Cursor<'a>) -> Parsed {
        if line.eat("@") {
            let name = line.symbol_name()?;
            if line.token("=") {
                self.symbols.insert(name, variable_facts(line));
            }
        } else if line.eat("!") {
            line.word();
            if line.token("=") && line.eat("!{i32") {
                line.skip_while(|byte| byte != b'!');
                let is_on = !line.rest().ends_with(b" 0}");
                self.pic |= is_on && line.sees("!\"PIC Level\"");
                self.pie |= is_on && line.sees("!\"PIE Level\"");
            }
        } else if line.sees("define ") || line.sees("declare ") {
            let defines = line.word() == "define";
            let start = line.at;
            let facts = SymbolFacts { function: true, ..linkage(&mut line) };
            line.skip_while(|byte| byte != b'@');
            let keywords = line.since(start);
            if line.eat("@") {
                let name = line.symbol_name()?;
                // Parameters that span lines leave the function with no attributes.
                let rest = line.enclosed("(", ")").map_or("", |_| &line.text[line.at..]);
                let before_body = rest.split(['{', '"']).next().unwrap_or_default();
                let align_log2 = alignment(before_body, " align ");
                self.symbols.insert(name, SymbolFacts { align_log2, ..facts });
                if defines {
                    self.attributes.insert(name, (keywords, rest));
                }
            }
        } else if line.eat("attributes #") {
            let group = line.number()?;
            self.groups.insert(group, &line.text[line.at..]);
        } else if line.eat("target triple") && line.token("=") && line.peek() == b'"' {
            let start = line.at;
            self.triple = Some((line.quoted()?, start..line.at));
        }
        Ok(())
    }

    /// The target triple, and where it stands in the file.
    pub fn triple(&self) -> Option<(&'a str, Range<usize>)> {
        self.triple.clone().filter(|(triple, _)| !triple.is_empty())
    }

    /// Whether the module has a `PIC Level`.
    pub fn is_pic(&self) -> bool {
        self.pic
    }

    /// Whether the module has a `PIE Level`.
    pub fn is_pie(&self) -> bool {
        self.pie
    }

    pub(super) fn is_present(&self) -> bool {
        self.present
    }

    pub(super) fn is_data_only(&self) -> bool {
        self.triple.is_some() && self.attributes.is_empty()
    }

    /// A thread-local symbol gets the quickest model that is sure to work, or that it asks for.
    pub(super) fn symbol(&self, name: &str, pic: bool) -> Option<SymbolFacts> {
        let mut facts = *self.symbols.get(name)?;
        if facts.thread_local {
            let least = if pic && !self.pie { 1 } else { 3 } + u8::from(facts.dso_local);
            facts.tls_model = facts.tls_model.max(least);
        }
        Some(facts)
    }

    /// The keywords and the attributes written on a function, which YAML calls `name`.
    pub(super) fn attributes(&self, name: &str) -> (&'a str, &'a str) {
        self.attributes.get(&*ir_spelling(name)).copied().unwrap_or_default()
    }

    pub(super) fn group(&self, number: u32) -> &'a str {
        self.groups.get(&number).unwrap_or(&"")
    }
}

/// YAML and IR escape the odd bytes of a name in different ways.
fn ir_spelling(name: &str) -> Cow<'_, str> {
    if name.is_ascii() && !name.contains(['\\', '\'']) {
        return name.into();
    }
    let mut spelt = String::new();
    for byte in name.replace("''", "'").replace("\\x", "\\").bytes() {
        match byte {
            0..0x80 => spelt.push(byte.into()),
            _ => _ = write!(spelt, "\\{byte:02X}"),
        }
    }
    spelt.into()
}

/// Takes the words that say how a symbol is linked.
fn linkage(line: &mut Cursor) -> SymbolFacts {
    let (mut facts, mut hidden) = (SymbolFacts::default(), false);
    loop {
        line.blanks();
        // A declaration's metadata, as in `declare !dbg !7`, comes before its linkage.
        line.eat("!");
        let before = *line;
        match line.word() {
            "dso_local" | "internal" | "private" => facts.dso_local = true,
            "hidden" | "protected" => hidden = true,
            "extern_weak" => facts.extern_weak = true,
            "thread_local" => {
                let named = |model: &&str| line.sees(model);
                let written = TLS_MODELS.iter().rposition(named).unwrap_or(0);
                (facts.thread_local, facts.tls_model) = (true, written as u8 + 1);
            }
            "ifunc" => facts.function = true,
            "" | "global" | "constant" | "alias" => {
                *line = before;
                facts.dso_local |= hidden && !facts.extern_weak;
                return facts;
            }
            _ => {}
        }
        if line.peek() == b'(' {
            _ = line.enclosed("(", ")");
        }
    }
}

fn variable_facts(mut line: Cursor) -> SymbolFacts {
    let mut facts = linkage(&mut line);
    if matches!(line.word(), "global" | "constant") {
        facts.size = simple_size(&mut line).unwrap_or(0);
    }
    // The alignment follows the initialiser and any section, which may hold any text.
    let tail = line.text[line.at..].rsplit(['"', ']', '}', ')']).next().unwrap_or_default();
    SymbolFacts { align_log2: alignment(tail, ", align "), ..facts }
}

/// The log2 of the number after `key`, or 0.
fn alignment(text: &str, key: &str) -> u8 {
    let number =
        text.split_once(key).and_then(|(_, rest)| Cursor::new(rest, 0..rest.len()).number().ok());
    number.filter(|number| number.is_power_of_two()).map_or(0, |number| number.ilog2() as u8)
}

/// The size of a number, or of nested arrays of numbers: types that need no data layout.
fn simple_size(line: &mut Cursor) -> Option<u32> {
    let mut count = 1u32;
    while line.token("[") {
        count = count.checked_mul(line.number().ok()?)?;
        line.token("x");
    }
    count.checked_mul(match line.word() {
        "i1" | "i8" => 1,
        "i16" | "half" | "bfloat" => 2,
        "i32" | "float" => 4,
        "i64" | "double" => 8,
        "i128" | "fp128" => 16,
        _ => return None,
    })
}
