//! Changes to a module's text, at the places that the reader gives.

use llvm_reader::{Body, Inst, Module, Operand, Span};
use std::collections::BTreeSet;

/// Changes that do not overlap.
pub struct Edits<'a> {
    text: &'a str,
    changes: Vec<(Span, String)>,
    /// What goes at the end.
    pub declarations: BTreeSet<String>,
    names: usize,
}

impl<'a> Edits<'a> {
    pub fn new(module: &Module<'a>) -> Self {
        Edits { text: module.text, changes: Vec::new(), declarations: BTreeSet::new(), names: 0 }
    }

    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.changes.push((span, text.into()));
    }

    pub fn insert_before(&mut self, inst: &Inst, instruction: &str) {
        self.replace(Span { end: inst.span.start, ..inst.span }, format!("{instruction}  "));
    }

    /// Puts instructions in the place of one. Each gets its debug location.
    pub fn replace_inst(&mut self, body: Body, inst: &Inst, instructions: &[String]) {
        let location = body.location(inst).map_or(String::new(), |node| format!(", !dbg !{node}"));
        let text = instructions.iter().map(|instruction| format!("{instruction}{location}  "));
        // What follows keeps its line.
        let line_ends = self.text[inst.span.range()].matches('\n').map(String::from);
        self.replace(inst.span, text.chain(line_ends).collect::<String>());
    }

    /// A name for a new value. No front end starts one with `$`.
    pub fn fresh(&mut self) -> String {
        self.names += 1;
        format!("%$added.{}", self.names)
    }

    pub fn spelling(&self, operand: &Operand) -> &'a str {
        &self.text[operand.span.range()]
    }

    pub fn apply(mut self) -> String {
        self.changes.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut result, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (span, text) in &self.changes {
            result.extend([&self.text[copied..span.start as usize], text]);
            copied = span.end as usize;
        }
        result += &self.text[copied..];
        result.extend(self.declarations.iter().flat_map(|line| ["\n", line, "\n"]));
        result
    }
}
