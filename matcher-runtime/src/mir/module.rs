//! The IR module that a file may embed.

use super::{Error, Parsed, yaml};
use core::ops::Range;
use llvm_reader::{Global, Name};

/// The declarations of a file's IR module.
#[derive(Debug, Default)]
pub struct Module<'a> {
    present: bool,
    ir: llvm_reader::Module<'a>,
}

impl<'a> Module<'a> {
    pub(super) fn read(text: &'a str, lines: Range<usize>) -> Parsed<Module<'a>> {
        match llvm_reader::Module::read_within(text, lines) {
            Ok(ir) => Ok(Module { present: true, ir }),
            Err(error) => Err(Error::new(error.span().range(), alloc::format!("{error}"))),
        }
    }

    /// The declarations. Their spans count from the start of the file.
    pub fn declarations(&self) -> &llvm_reader::Module<'a> {
        &self.ir
    }

    /// The target triple, and where it stands in the file.
    pub fn triple(&self) -> Option<(&str, Range<usize>)> {
        self.ir.triple.as_ref().map(|(triple, span)| (&**triple, span.range()))
    }

    /// Whether the module has a `PIC Level`.
    pub fn is_pic(&self) -> bool {
        self.ir.has_flag("PIC Level")
    }

    /// Whether the module has a `PIE Level`.
    pub fn is_pie(&self) -> bool {
        self.ir.has_flag("PIE Level")
    }

    pub(super) fn is_present(&self) -> bool {
        self.present
    }

    pub(super) fn is_data_only(&self) -> bool {
        self.ir.triple.is_some() && !self.ir.globals.iter().any(Global::has_body)
    }

    /// The global whose name is the YAML value at these bytes of the file.
    pub(super) fn named(&self, text: &str, value: Range<usize>) -> Option<&Global<'a>> {
        let name = yaml::unquoted(text, value);
        self.ir.find(Name::Text(name.as_bytes().into())).map(|id| &self.ir[id])
    }
}
