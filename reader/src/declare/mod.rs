//! The first stage of reading: everything at the top level of a module.

mod global;
mod skip;

use crate::syntax::{Kind, Syntax, lossy};
use crate::{AttributeValue, DataLayout, Error, MAX_BYTES, Module, Name, Result, Selection, Span};
use crate::{TypeData, Types};
use alloc::format;

/// Each function or call that names a group goes through all of it.
const MAX_IN_GROUP: usize = 512;

struct Declarer<'a> {
    syntax: Syntax<'a>,
    module: Module<'a>,
    /// The number of the next global that has no name.
    next_number: u32,
}

pub fn module(text: &str, start: usize) -> Result<Module<'_>> {
    if text.len() > MAX_BYTES {
        return Err(Error::new(Span::default(), "the text is over 1 GiB, which is the limit"));
    }
    let start =
        start + if text[start..].starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut syntax = Syntax::new(text, start, Types::default());
    syntax.undefined_types = Some(Default::default());
    let mut declarer = Declarer { syntax, module: Module::default(), next_number: 0 };
    while declarer.syntax.kind() != Kind::End {
        declarer.entity()?;
    }
    let Declarer { mut syntax, module, .. } = declarer;
    syntax.close_types()?;
    let mut module =
        Module { text, start, types: syntax.types, attributes: syntax.attributes, ..module };
    module.nodes.sort_by_key(|&(number, _)| number);
    if let Some([_, (number, again)]) = module.nodes.windows(2).find(|pair| pair[0].0 == pair[1].0)
    {
        return Err(Error::new(again.span, format!("`!{number}` is defined twice")));
    }
    module.flags = module.read_flags()?;
    Ok(module)
}

pub(crate) fn defined_twice(text: &str, span: Span) -> Error {
    Error::new(span, format!("`{}` is defined twice", text[span.range()].trim_end_matches(':')))
}

impl Declarer<'_> {
    fn entity(&mut self) -> Result {
        let syntax = &mut self.syntax;
        match (syntax.kind(), syntax.word()) {
            (Kind::MetadataNumber, _) => {
                syntax.skip_node_lines(&mut self.module.nodes);
                let number = syntax.marked_number()?;
                syntax.expect(b'=')?;
                self.module.nodes.push((number, syntax.skip_node()?));
            }
            (Kind::MetadataName, _) => {
                let name = &syntax.spelling()[1..];
                syntax.advance();
                syntax.expect(b'=')?;
                self.module.named_metadata.push((name, syntax.skip_node()?));
            }
            (Kind::Global, _) => self.variable()?,
            (Kind::Local, _) => self.type_definition()?,
            (Kind::Comdat, _) => self.comdat()?,
            (Kind::Summary, _) => syntax.skip_summary()?,
            (_, "define" | "declare") => self.function()?,
            (_, "attributes") => self.group()?,
            (_, "target") => self.target()?,
            (_, "uselistorder" | "uselistorder_bb") => syntax.skip_use_order()?,
            (_, "source_filename") => {
                syntax.advance();
                syntax.expect(b'=')?;
                self.module.source_filename = Some(syntax.string()?);
            }
            (_, "module") => {
                syntax.advance();
                syntax.expect_word("asm")?;
                let span = syntax.span();
                self.module.assembly.push((syntax.string()?, span));
            }
            _ => return Err(syntax.expected("a definition or a declaration")),
        }
        Ok(())
    }

    fn target(&mut self) -> Result {
        let syntax = &mut self.syntax;
        syntax.advance();
        let is_triple = syntax.eat_word("triple");
        if !is_triple && !syntax.eat_word("datalayout") {
            return Err(syntax.expected("`triple` or `datalayout`"));
        }
        syntax.expect(b'=')?;
        let span = syntax.span();
        let text = Some(lossy(syntax.string()?)).filter(|text| !text.is_empty());
        if is_triple {
            self.module.triple = text.map(|text| (text, span));
        } else if let Some(text) = text {
            let layout = DataLayout::parse(&text).map_err(|message| Error::new(span, message))?;
            syntax.spaces = layout.named_spaces();
            self.module.layout = Some(layout);
        }
        Ok(())
    }

    fn type_definition(&mut self) -> Result {
        let syntax = &mut self.syntax;
        let span = syntax.span();
        let name = syntax.name()?;
        syntax.expect(b'=')?;
        syntax.expect_word("type")?;
        let data = if syntax.eat_word("opaque") {
            TypeData::Opaque(name.clone())
        } else if let Some((fields, packed)) = syntax.fields()? {
            TypeData::Struct { name: Some(name.clone()), fields, packed }
        } else {
            let meant = syntax.any_type()?;
            if syntax.types.named.insert(name, meant).is_some() {
                let message = "only a structure can be named before its one definition";
                return Err(Error::new(span, message));
            }
            return Ok(());
        };
        let undefined = syntax.undefined_types.get_or_insert_default();
        match syntax.types.named.get(&name) {
            Some(&ty) if undefined.remove(&ty).is_some() => syntax.types.complete(ty, data),
            Some(_) => return Err(defined_twice(syntax.text, span)),
            None => {
                let ty = syntax.types.intern(data);
                syntax.types.named.insert(name, ty);
            }
        }
        Ok(())
    }

    fn comdat(&mut self) -> Result {
        let syntax = &mut self.syntax;
        let span = syntax.span();
        let name: Name = syntax.name()?;
        syntax.expect(b'=')?;
        syntax.expect_word("comdat")?;
        let selection = syntax.keyword(Selection::named);
        let selection =
            selection.ok_or_else(|| syntax.expected("a kind of comdat, such as `any`"))?;
        match self.module.comdats.insert(name, selection) {
            Some(_) => Err(defined_twice(syntax.text, span)),
            None => Ok(()),
        }
    }

    fn group(&mut self) -> Result {
        let syntax = &mut self.syntax;
        syntax.advance();
        if syntax.kind() != Kind::Hash {
            return Err(syntax.expected("a group, such as `#0`"));
        }
        let (span, number) = (syntax.span(), syntax.marked_number()?);
        syntax.expect(b'=')?;
        syntax.expect(b'{')?;
        // A second definition adds to the first.
        let start = syntax.attributes.len() as u32;
        if let Some(earlier) = self.module.groups.get(&number) {
            syntax.attributes.extend_from_within(earlier.range());
        }
        let added = syntax.attribute_list()?;
        let is_group = |value: &AttributeValue| matches!(value, AttributeValue::Group(_));
        if let Some(inner) = syntax.attributes[added.range()].iter().find(|a| is_group(&a.value)) {
            return Err(Error::new(inner.span, "a group cannot name another"));
        }
        if syntax.attributes.len() - start as usize > MAX_IN_GROUP {
            return Err(Error::new(span, format!("a group has at most {MAX_IN_GROUP} attributes")));
        }
        self.module.groups.insert(number, syntax.attributes_since(start));
        if syntax.eat(b'}') {
            Ok(())
        } else {
            Err(syntax.expected("an attribute of LLVM 22, or `}`"))
        }
    }
}
