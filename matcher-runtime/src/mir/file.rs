//! Splits a file into its YAML documents.

use super::comments::{self, Syntax};
use super::{Error, Module, Parsed, cursor::Cursor, yaml};
use alloc::{format, string::String, vec::Vec};
use core::ops::Range;

/// The size of the largest file that can be read.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// The text of one function, from its `---` line up to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Document {
    start: usize,
    end: usize,
}

impl Document {
    /// Its bytes in the file.
    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A MIR file: an optional IR module, then a document for each function.
#[derive(Debug)]
pub struct File<'a> {
    pub(super) text: &'a str,
    module: Module<'a>,
    module_lines: Range<usize>,
    documents: Vec<Document>,
}

impl<'a> File<'a> {
    /// Finds the documents and reads the declarations of the module. The functions are not read yet.
    pub fn parse(text: &'a str) -> Result<File<'a>, Error> {
        let mut file = File::without_documents(text)?;
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        let markers = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
        for end in markers.chain([text.len()]) {
            file.add(start..end)?;
            start = end;
        }
        if file.documents.is_empty() && !file.module.is_data_only() {
            return Err(File::no_function());
        }
        Ok(file)
    }

    pub(super) fn without_documents(text: &'a str) -> Parsed<File<'a>> {
        if text.len() > MAX_FILE_BYTES {
            return Err(Error::new(0..0, format!("the file is over {MAX_FILE_BYTES} bytes long")));
        }
        Ok(File { text, module: Module::default(), module_lines: 0..0, documents: Vec::new() })
    }

    pub(super) fn no_function() -> Error {
        *Error::new(0..0, "the file holds no machine function: expected `name:` and `body:`")
    }

    /// An empty document joins the document before it.
    fn add(&mut self, span: Range<usize>) -> Parsed {
        let mut cursor = Cursor::new(self.text, span.clone());
        cursor.eat("---");
        yaml::skip_filler(&mut cursor);
        if yaml::sees_end(&cursor) || cursor.peek() == b'%' {
            let before = cursor.at;
            yaml::skip_between(&mut cursor);
            if cursor.at != before && !cursor.is_done() {
                return Err(cursor.expected("`---` to start a document"));
            }
        }
        if cursor.eat("|") {
            if self.module.is_present() || !self.documents.is_empty() {
                return Err(cursor.fault(span.start, "only the first document can be a module"));
            }
            cursor.line();
            let lines = module_lines(cursor);
            self.module = Module::read(self.text, lines.clone())?;
            self.module_lines = lines;
        } else if !cursor.is_done() {
            let starts_ir = ["; ModuleID", "source_filename =", "target ", "define ", "declare "];
            if starts_ir.iter().any(|start| cursor.sees(start)) {
                let message = "this is LLVM IR, not MIR: `llc -global-isel \
                               -stop-before=instruction-select` makes MIR of it";
                return Err(Error::new(cursor.at..cursor.at, message));
            }
            yaml::key(&mut cursor)?;
            self.documents.push(Document { start: span.start, end: span.end });
        } else if let Some(last) = self.documents.last_mut() {
            last.end = span.end;
        }
        Ok(())
    }

    /// The text before the first function, which holds the module, without its comments.
    pub fn prelude(&self) -> String {
        let mut out = String::new();
        self.prelude_pieces(|piece| out.push_str(piece));
        out
    }

    /// Gives `emit` the [prelude](Self::prelude) piece by piece, so that nothing is copied.
    pub fn prelude_pieces(&self, mut emit: impl FnMut(&'a str)) {
        let end = self.documents.first().map_or(self.text.len(), |first| first.start);
        comments::omit(&self.text[..end], (self.module_lines.clone(), Syntax::Ir), &mut emit);
    }

    /// Whether llc printed the file, and yet it lacks the `...` that llc ends with.
    pub fn seems_cut_short(&self) -> bool {
        let last = self.documents.last().map_or("\n...", |last| &self.text[last.span()]);
        self.text.starts_with("--- |\n  ; ModuleID")
            && !last.rsplit('\n').any(|line| line.starts_with("..."))
    }

    /// The embedded module; an empty one if the file has none.
    pub fn module(&self) -> &Module<'a> {
        &self.module
    }

    /// The functions, in order. With the prelude they cover the file.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }
}

/// The bytes of a module's IR, given a cursor on its first line: all but the YAML at its end.
fn module_lines(cursor: Cursor) -> Range<usize> {
    let is_yaml = |line: &&str| {
        ["...", "%YAML", "%TAG"].iter().any(|start| line.starts_with(start))
            || matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..])
    };
    let last_lines = cursor.text[cursor.at..].split_inclusive('\n').rev().take_while(is_yaml);
    cursor.at..cursor.text.len() - last_lines.map(str::len).sum::<usize>()
}
