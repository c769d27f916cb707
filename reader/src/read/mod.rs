//! The second stage of reading: bodies, constants and metadata, each on demand.

mod call;
mod constant;
mod inst;
mod locals;
mod memory;
mod metadata;
mod number;
mod typing;

use crate::syntax::{Kind, Syntax};
use crate::*;
use alloc::vec::Vec;
pub(crate) use locals::Scope;

/// Reads what a [`Module`] has put off. It reuses its memory from one body to the next.
pub struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    syntax: Syntax<'a>,
    constants: Vec<Constant<'a>>,
    parts: Parts<'a>,
    scope: Scope<'a>,
}

impl<'m, 'a> Reader<'m, 'a> {
    /// A reader for this module.
    pub fn new(module: &'m Module<'a>) -> Self {
        let mut syntax = Syntax::new(module.text, module.text.len(), module.types.clone());
        syntax.spaces = module.layout.as_ref().map_or([0; 3], DataLayout::named_spaces);
        let (parts, scope) = Default::default();
        Reader { module, syntax, constants: Vec::new(), parts, scope }
    }

    /// The module's types, and those that this reader has met since.
    pub fn types(&self) -> &Types<'a> {
        &self.syntax.types
    }

    /// What a [`Value::Constant`] from the latest reading stands for.
    pub fn constant(&self, id: ConstantId) -> &Constant<'a> {
        &self.constants[id.0 as usize]
    }

    /// All the constants of the latest reading, each after its parts.
    pub fn constants(&self) -> &[Constant<'a>] {
        &self.constants
    }

    fn start(&mut self, at: u32) {
        self.constants.clear();
        self.syntax.attributes.clear();
        self.scope.close();
        self.syntax.seek(at);
    }

    /// Reads an initialiser, an alias's address or the like.
    ///
    /// # Errors
    ///
    /// At the first fault in it.
    pub fn value(&mut self, constant: Deferred) -> Result<Operand> {
        self.start(constant.span.start);
        self.operand(constant.ty)
    }

    /// Reads a metadata node.
    ///
    /// # Errors
    ///
    /// At the first fault in it.
    pub fn node(&mut self, node: Deferred) -> Result<Metadata<'a>> {
        self.start(node.span.start);
        self.metadata()
    }

    /// Reads every constant and metadata node outside the bodies.
    ///
    /// # Errors
    ///
    /// At the first fault in them.
    pub fn check_data(&mut self) -> Result {
        let module = self.module;
        for constant in module.globals.iter().flat_map(Global::constants) {
            self.value(constant)?;
        }
        let attached = module.globals.iter().flat_map(|global| &global.attachments);
        let named = attached.chain(&module.named_metadata).map(|&(_, node)| node);
        let numbered = module.nodes.iter().map(|&(_, node)| node);
        named.chain(numbered).try_for_each(|node| self.node(node).map(drop))
    }

    /// Reads a function's body.
    ///
    /// # Errors
    ///
    /// At the first fault in it, or if the global has none.
    pub fn body(&mut self, id: GlobalId) -> Result<Body<'_>> {
        let global = &self.module[id];
        let (
            Some(Function { body: Some(span), parameters, .. }),
            &TypeData::Function { result, .. },
        ) = (global.function(), &self.syntax.types[global.ty])
        else {
            return Err(Error::new(global.name_span, "this has no body"));
        };
        self.start(span.start + 1);
        self.parts.clear();
        self.scope.open(span.range().len(), result);
        for (place, parameter) in (0..).zip(parameters) {
            self.define(
                parameter.name.clone(),
                parameter.ty,
                Origin::Parameter(place),
                parameter.span,
            )?;
        }
        self.block()?;
        while !self.syntax.sees(b'}') {
            match self.syntax.word() {
                "uselistorder" => self.syntax.skip_use_order()?,
                _ => self.block()?,
            }
        }
        self.check_all_defined()?;
        Ok(Body {
            module: self.module,
            function: id,
            types: &self.syntax.types,
            parts: &self.parts,
            scope: &self.scope,
            constants: &self.constants,
            attributes: &self.syntax.attributes,
        })
    }

    fn block(&mut self) -> Result {
        let (start, first) = (self.syntax.start(), self.parts.insts.len());
        let name = (self.syntax.kind() == Kind::Label).then(|| self.syntax.name()).transpose()?;
        let origin = Origin::Block(self.parts.blocks.len() as u32);
        let label = self.define(name, Type::LABEL, origin, self.syntax.since(start))?;
        loop {
            while self.syntax.kind() == Kind::Hash {
                self.record()?;
            }
            if self.inst()?.is_terminator() {
                self.parts.blocks.push(Block { label, insts: first..self.parts.insts.len() });
                return Ok(());
            }
        }
    }

    fn add(&mut self, constant: Constant<'a>) -> Value {
        self.constants.push(constant);
        Value::Constant(ConstantId(self.constants.len() as u32 - 1))
    }
}

impl Parts<'_> {
    fn clear(&mut self) {
        let Parts { blocks, insts, locals, calls, operands, attachments, arguments } = self;
        blocks.clear();
        insts.clear();
        locals.clear();
        calls.clear();
        operands.clear();
        attachments.clear();
        arguments.clear();
    }
}
