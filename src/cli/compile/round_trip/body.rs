//! A function's body, for rewrites that keep each instruction on its line.

use super::call::{after_parentheses, items, location};
use super::words::words;
use std::{borrow::Cow, collections::HashMap};

/// A change to a body. It leaves alone what it cannot read.
pub type Rewrite = fn(&mut Body);

pub struct Line<'a> {
    /// New instructions, which go first.
    pub added: String,
    /// The line without its ending.
    pub text: Cow<'a, str>,
    ending: &'a str,
}

pub struct Body<'a> {
    /// The line that starts the definition.
    header: String,
    pub lines: Vec<Line<'a>>,
    /// For each label, the line of the branch that ends its block. An unlabelled entry block is "".
    exits: HashMap<&'a str, Option<usize>>,
    /// Whether a name such as `%0` may be that of a type.
    pub has_numbered_types: bool,
}

/// Applies the rewrites to each function that is laid out as LLVM prints it.
pub fn rewrite(ir: &str, rewrites: &[Rewrite]) -> String {
    let has_numbered_types = ir.contains("%0 = type");
    let (mut result, mut lines) = (String::with_capacity(ir.len()), ir.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        if line.starts_with("define ") && line.trim_end().ends_with('{') {
            let mut end = "";
            let is_inside = |line: &&str| !line.trim_start().starts_with('}');
            let inside = lines.by_ref().inspect(|line| end = line).take_while(is_inside);
            let mut body = Body::new(line, inside, has_numbered_types);
            rewrites.iter().for_each(|rewrite| rewrite(&mut body));
            result += &body.header;
            result
                .extend(body.lines.iter().flat_map(|line| [&*line.added, &line.text, line.ending]));
            result.extend(Some(end).filter(|end| !is_inside(end)));
        } else {
            result += line;
        }
    }
    result
}

impl<'a> Body<'a> {
    fn new(
        header: &str,
        whole_lines: impl Iterator<Item = &'a str>,
        has_numbered_types: bool,
    ) -> Self {
        let (mut lines, mut exits, mut label) = (Vec::new(), HashMap::new(), "");
        for whole in whole_lines {
            let text = whole.trim_end_matches(['\r', '\n']);
            let line =
                Line { added: String::new(), text: text.into(), ending: &whole[text.len()..] };
            let first = text.split_whitespace().next().unwrap_or_default();
            let quoted = first.starts_with('"').then(|| text.split_inclusive("\":").next());
            if let Some(name) = quoted.flatten().unwrap_or(first).trim().strip_suffix(':') {
                label = name;
                exits.insert(label, None);
            } else if matches!(line.opcode(), Some("br" | "switch" | "indirectbr")) {
                exits.insert(label, Some(lines.len()));
            }
            lines.push(line);
        }
        Self { header: header.into(), lines, exits, has_numbered_types }
    }

    /// Gives the function an attribute.
    pub fn add_attribute(&mut self, attribute: &str) {
        let name = words(&self.header).find(|(_, word)| word.starts_with('@'));
        let Some(rest) = name.and_then(|(at, _)| after_parentheses(&self.header[at..])) else {
            return;
        };
        // Attributes come after this word.
        let rest =
            rest.trim_start().trim_start_matches("local_").trim_start_matches("unnamed_addr");
        self.header.insert_str(self.header.len() - rest.len(), &format!(" {attribute} "));
    }

    /// The line of the branch that ends a block, such as `%loop`. Other endings give `None`.
    pub fn exit(&self, block: &str) -> Option<usize> {
        let label = block.strip_prefix('%')?;
        let entry = || self.exits.get("").filter(|_| label.parse::<u32>().is_ok());
        *self.exits.get(label).or_else(entry)?
    }
}

impl Line<'_> {
    /// The first word of its instruction.
    pub fn opcode(&self) -> Option<&str> {
        let mut words = words(&self.text).map(|(_, word)| word);
        words.find(|word| !word.starts_with('%') && *word != "tail")
    }

    /// Adds an instruction just before the line's own.
    pub fn add(&mut self, instruction: &str) {
        self.added.extend(["  ", instruction]);
    }

    /// Puts instructions in the place of the line's own. The last becomes its own.
    pub fn replace(&mut self, instructions: &[String]) {
        if let Some((last, others)) = instructions.split_last() {
            others.iter().for_each(|instruction| self.add(instruction));
            self.text = format!("  {last}").into();
        }
    }
}

/// A `phi` of a scalar or a pointer.
pub struct Phi<'a> {
    pub result: &'a str,
    /// Each value with the block that it comes from.
    pub inputs: Vec<(&'a str, &'a str)>,
}

impl<'a> Phi<'a> {
    /// Reads a line that holds one of this type, and nothing else but metadata.
    pub fn parse(line: &'a str, ty: &str) -> Option<Self> {
        let (result, list) = line.split_once(" = phi ")?;
        let (list, tail) = list.strip_prefix(ty)?.rsplit_once(']')?;
        location(tail)?;
        let input = |item: &'a str| {
            let (value, block) = item.strip_prefix('[')?.trim_end_matches(']').rsplit_once(',')?;
            Some((value.trim(), block.trim()))
        };
        let inputs = items(list).map(input).collect::<Option<_>>()?;
        Some(result.trim())
            .filter(|name| name.starts_with('%') && words(name).count() == 1)
            .map(|result| Self { result, inputs })
    }
}
