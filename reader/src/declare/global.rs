//! Functions, variables and aliases.

use super::{Declarer, defined_twice};
use crate::syntax::{Kind, Syntax};
use crate::*;
use alloc::vec::Vec;

impl<'a> Declarer<'a> {
    pub(super) fn variable(&mut self) -> Result {
        let (start, name_span) = (self.syntax.start(), self.syntax.span());
        let name = self.global_name()?;
        let syntax = &mut self.syntax;
        syntax.expect(b'=')?;
        let is_declaration = matches!(syntax.word(), "external" | "extern_weak");
        let mut global = Global { name, name_span, ..syntax.linking() };
        if syntax.eat_word("thread_local") {
            global.thread_local = Some(syntax.tls_model()?);
        }
        global.unnamed_addr = syntax.unnamed_addr();
        global.space = syntax.address_space()?.unwrap_or(0);
        let first_attribute = syntax.attributes.len() as u32;
        if syntax.word() == "externally_initialized" {
            syntax.property(false)?;
        }
        let keyword = syntax.word();
        if !matches!(keyword, "global" | "constant" | "alias" | "ifunc") {
            return Err(syntax.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        syntax.advance();
        global.ty = syntax.any_type()?;
        global.kind = if matches!(keyword, "global" | "constant") {
            let initializer = (!is_declaration).then(|| syntax.skip_constant(global.ty));
            let constant = keyword == "constant";
            GlobalKind::Variable { constant, initializer: initializer.transpose()? }
        } else {
            syntax.expect(b',')?;
            // An expression is written here without its type.
            let ty = if syntax.sees_type() { syntax.value_type()? } else { Type::VOID };
            if let TypeData::Pointer { space } = syntax.types[ty] {
                global.space = space;
            }
            let meant = syntax.skip_constant(ty)?;
            if keyword == "alias" { GlobalKind::Alias(meant) } else { GlobalKind::Ifunc(meant) }
        };
        while syntax.eat(b',') {
            if !syntax.placement(&mut global)? && !syntax.attachment(&mut global)? {
                return Err(syntax.expected("a property of a variable, such as `align`"));
            }
        }
        syntax.attribute_list()?;
        global.attributes = syntax.attributes_since(first_attribute);
        self.add(global, start)
    }

    pub(super) fn function(&mut self) -> Result {
        let syntax = &mut self.syntax;
        let (start, is_defined) = (syntax.start(), syntax.word() == "define");
        syntax.advance();
        let mut attachments = Vec::new();
        while let Some(attachment) = syntax.attached()? {
            attachments.push(attachment);
        }
        let mut global = Global { attachments, ..syntax.linking() };
        let (convention, result) = (syntax.convention()?, syntax.attribute_list()?);
        let result_type = syntax.any_type()?;
        global.name_span = syntax.span();
        global.name = self.global_name()?;
        let syntax = &mut self.syntax;
        let (parameters, variadic) = syntax.parameters()?;
        let types = parameters.iter().map(|parameter| parameter.ty).collect();
        let signature = TypeData::Function { result: result_type, parameters: types, variadic };
        global.ty = syntax.types.intern(signature);
        global.unnamed_addr = syntax.unnamed_addr();
        global.space = syntax.address_space()?.unwrap_or(syntax.spaces[2]);

        let written = syntax.attribute_list()?;
        for attribute in &syntax.attributes[written.range()] {
            if let (true, AttributeValue::Number(bytes)) = (attribute.is("align"), &attribute.value)
            {
                global.align = Some(*bytes);
            }
        }
        while syntax.placement(&mut global)? {}
        global.attributes = syntax.attributes_since(written.start);
        let mut data = |keyword| match syntax.eat_word(keyword) {
            true => syntax.value_type().and_then(|ty| syntax.skip_constant(ty)).map(Some),
            false => Ok(None),
        };
        let (prefix, prologue, personality) =
            (data("prefix")?, data("prologue")?, data("personality")?);
        let mut body = None;
        if is_defined {
            while syntax.attachment(&mut global)? {}
            let open = syntax.start();
            if !syntax.sees(b'{') {
                return Err(syntax.expected("an attribute of LLVM 22, or `{`"));
            }
            syntax.skip_group()?;
            body = Some(syntax.since(open));
        }
        let function =
            Function { convention, result, parameters, personality, prefix, prologue, body };
        self.add(Global { kind: GlobalKind::Function(function), ..global }, start)
    }

    fn global_name(&mut self) -> Result<Name<'a>> {
        if self.syntax.kind() != Kind::Global {
            return Err(self.syntax.expected("a name that starts with `@`"));
        }
        let name = match self.syntax.name()? {
            Name::Text(text) if text.is_empty() => Name::Number(self.next_number),
            name => name,
        };
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    fn add(&mut self, global: Global<'a>, start: u32) -> Result {
        let id = GlobalId(self.module.globals.len() as u32);
        if self.module.ids.insert(global.name.clone(), id).is_some() {
            return Err(defined_twice(self.syntax.text, global.name_span));
        }
        self.module.globals.push(Global { span: self.syntax.since(start), ..global });
        Ok(())
    }
}

impl<'a> Syntax<'a> {
    /// Takes the words that say how a global is linked, and gives one that has only those facts.
    fn linking(&mut self) -> Global<'a> {
        let linkage = self.keyword(Linkage::named).unwrap_or_default();
        let is_marked = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        let visibility = self.keyword(Visibility::named).unwrap_or_default();
        let is_hidden = visibility != Visibility::Default && linkage != Linkage::ExternWeak;
        Global {
            name: Name::Number(0),
            name_span: Span::default(),
            span: Span::default(),
            kind: GlobalKind::Variable { constant: false, initializer: None },
            ty: Type::VOID,
            space: 0,
            linkage,
            visibility,
            dll_storage: self.keyword(DllStorage::named),
            dso_local: is_marked
                || is_hidden
                || matches!(linkage, Linkage::Private | Linkage::Internal),
            thread_local: None,
            unnamed_addr: false,
            align: None,
            section: None,
            comdat: None,
            attributes: AttributeList::default(),
            attachments: Vec::new(),
        }
    }

    fn tls_model(&mut self) -> Result<TlsModel> {
        if !self.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let model = self.keyword(TlsModel::named);
        let model = model.ok_or_else(|| self.expected("a model, such as `localexec`"))?;
        self.expect(b')').map(|()| model)
    }

    fn unnamed_addr(&mut self) -> bool {
        !self.eat_word("local_unnamed_addr") && self.eat_word("unnamed_addr")
    }

    /// Takes one property that says where a global goes, if one is in view.
    fn placement(&mut self, global: &mut Global<'a>) -> Result<bool> {
        match self.word() {
            "partition" | "code_model" | "gc" => self.property(true)?,
            "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_address_dyninit"
            | "sanitize_memtag" => self.property(false)?,
            _ if self.eat_word("section") => global.section = Some(self.string()?),
            _ if self.eat_word("align") => global.align = Some(self.alignment()?),
            _ if self.eat_word("comdat") => {
                global.comdat = Some(global.name.clone());
                if self.eat(b'(') {
                    global.comdat = Some(self.name()?);
                    self.expect(b')')?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn attached(&mut self) -> Result<Option<(&'a str, Deferred)>> {
        let kind = self.spelling();
        if !self.eat_kind(Kind::MetadataName) {
            return Ok(None);
        }
        Ok(Some((&kind[1..], self.skip_node()?)))
    }

    fn attachment(&mut self, global: &mut Global<'a>) -> Result<bool> {
        Ok(self.attached()?.map(|found| global.attachments.push(found)).is_some())
    }

    /// Also says whether the function is variadic.
    fn parameters(&mut self) -> Result<(Vec<Parameter<'a>>, bool)> {
        self.expect(b'(')?;
        let mut parameters = Vec::new();
        while self.has_item(parameters.is_empty(), b')')? {
            if self.eat_kind(Kind::Ellipsis) {
                return self.expect(b')').map(|()| (parameters, true));
            }
            let start = self.start();
            let ty = self.value_type()?;
            let (mut span, mut name) = (self.since(start), None);
            let attributes = self.attribute_list()?;
            if self.kind() == Kind::Local {
                span = self.span();
                name = Some(self.name()?);
            }
            parameters.push(Parameter { ty, attributes, name, span });
        }
        Ok((parameters, false))
    }
}
