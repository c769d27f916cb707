//! A module's declarations.

mod data;
mod sums;

use crate::attributes;
use crate::error::{Error, Locate, Result, invalid, unsupported};
use crate::intrinsic::Intrinsic;
use crate::shapes::Shapes;
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use llvm_reader::{self as llvm, DataLayout, Name, Selection, TypeData};
use matcher_runtime::Target;
use matcher_runtime::ir::{
    Attributes, Global, GlobalId, GlobalKind, Label, Linkage, Module, Signature, TlsModel, Type,
    Visibility,
};

/// What one of LLVM's globals has become.
#[derive(Clone, Copy)]
pub(crate) enum Meaning {
    Global(GlobalId),
    Intrinsic(Intrinsic),
    /// A list for the compiler, such as `llvm.used`.
    List,
}

/// What else is known of one of the module's globals.
pub(crate) struct Origin {
    pub id: llvm::GlobalId,
    pub returns_twice: bool,
    /// Why this function can be neither translated nor called, though its address can be taken.
    pub objection: Option<Error>,
}

/// A module without its functions' bodies.
pub struct Unit<'a> {
    /// Its functions, variables and aliases. Declarations stay even if nothing uses them.
    pub module: Module,
    /// Whether its code is to be position-independent.
    pub is_pic: bool,
    /// Whether that code is for an executable.
    pub is_pie: bool,
    /// Whether it has debug information, which the translator drops.
    pub has_debug_info: bool,
    pub(crate) target: &'a Target,
    pub(crate) source: &'a llvm::Module<'a>,
    pub(crate) layout: DataLayout,
    pub(crate) meanings: Vec<Meaning>,
    pub(crate) origins: Vec<Origin>,
    /// The blocks whose addresses stand in data, by their functions and their names as spelt.
    pub(crate) labels: BTreeMap<GlobalId, BTreeMap<String, Label>>,
    /// Whether we compile all of the module. If not, another compiler sees to its data and frames.
    pub(crate) is_whole: bool,
    functions: Vec<GlobalId>,
}

impl<'a> Unit<'a> {
    /// Takes in all of a module but its bodies.
    ///
    /// The caller judges the system in the triple, the flag `target-abi`, any code model that the
    /// target lists, and each function's processor and features.
    ///
    /// # Errors
    ///
    /// At the first thing that is wrong or unsupported. A function's own faults wait until it is
    /// translated.
    pub fn new(target: &'a Target, source: &'a llvm::Module<'a>) -> Result<Self> {
        if let Some((_, span)) =
            source.assembly.iter().find(|(text, _)| !text.trim_ascii().is_empty())
        {
            return unsupported("assembly at the top level").at(*span);
        }
        source.flags.iter().try_for_each(|flag| attributes::check_flag(target, flag))?;
        let mut unit = Unit::declare(target, source, true)?;
        data::define(&mut unit)?;
        Ok(unit)
    }

    /// As [`Unit::new`], for a caller that leaves data and frames to another compiler. Variables
    /// have no first values, and neither module flags nor functions' attributes are judged.
    ///
    /// # Errors
    ///
    /// If the module is for another machine, or a global has a name that no symbol can have.
    pub fn for_bodies(target: &'a Target, source: &'a llvm::Module<'a>) -> Result<Self> {
        Unit::declare(target, source, false)
    }

    /// The functions whose bodies belong in the object, in order.
    pub fn functions(&self) -> &[GlobalId] {
        &self.functions
    }

    /// The text's own declaration of one of the module's globals.
    ///
    /// # Panics
    ///
    /// If the module has no such global.
    pub fn source(&self, id: GlobalId) -> &'a llvm::Global<'a> {
        &self.source[self.origins[id.0 as usize].id]
    }

    /// The global that code or data means by one of LLVM's.
    #[inline]
    pub(crate) fn global(&self, id: llvm::GlobalId) -> Result<GlobalId> {
        match self.meanings[id.index()] {
            Meaning::Global(own) => Ok(own),
            _ => invalid(format_args!("`@{}` has no address", self.source[id].name)),
        }
    }

    fn declare(target: &'a Target, source: &'a llvm::Module<'a>, is_whole: bool) -> Result<Self> {
        let mut unit = Unit {
            module: Module::new(),
            is_pic: source.has_flag("PIC Level"),
            is_pie: source.has_flag("PIE Level"),
            has_debug_info: source.named_metadata.iter().any(|(name, _)| *name == "llvm.dbg.cu"),
            target,
            source,
            layout: layout_of(target, source)?,
            meanings: Vec::with_capacity(source.globals.len()),
            origins: Vec::with_capacity(source.globals.len()),
            labels: BTreeMap::new(),
            is_whole,
            functions: Vec::new(),
        };
        let file = source.source_filename.as_deref().unwrap_or_default();
        unit.module.source = String::from_utf8_lossy(file).into();
        let mut shapes = Shapes::new(unit.layout.clone());
        for (id, global) in source.iter() {
            let meaning = unit.declare_global(&mut shapes, id).at(global.name_span)?;
            unit.meanings.push(meaning);
        }
        Ok(unit)
    }

    fn declare_global(&mut self, shapes: &mut Shapes, id: llvm::GlobalId) -> Result<Meaning> {
        let (source, global) = (self.source, &self.source[id]);
        let name = symbol_name(source, &global.name)?;
        match global.function() {
            Some(_) if name.starts_with("llvm.") => {
                return Ok(Meaning::Intrinsic(Intrinsic::named(self.target, &name)));
            }
            None if name.starts_with("llvm.") => return Ok(Meaning::List),
            _ => {}
        }
        let mut origin = Origin { id, returns_twice: false, objection: None };
        let layout = shapes.layout(&source.types, global.ty).ok();
        let kind = match &global.kind {
            llvm::GlobalKind::Function(function) => {
                let (mut signature, mut own) = Default::default();
                let signed = sign(shapes, source, global, function, &mut signature);
                let judged = self.take_attributes(global, function, &mut own);
                origin.objection = signed.and(judged).at(global.name_span).err();
                origin.returns_twice =
                    source.attribute(global.attributes, "returns_twice").is_some();
                GlobalKind::Function { signature, definition: global.is_emitted().then_some(own) }
            }
            // `data::define` later adds the first value, or turns this into an alias.
            kind => GlobalKind::Data {
                size: layout.map_or(0, |layout| layout.size),
                constant: matches!(kind, llvm::GlobalKind::Variable { constant: true, .. }),
                definition: None,
            },
        };
        let is_variable = matches!(global.kind, llvm::GlobalKind::Variable { .. });
        let natural = layout.filter(|_| is_variable).map_or(1, |layout| layout.align);
        let Ok(align) = global.align.unwrap_or(natural).try_into() else {
            return unsupported("an alignment of 4 GiB");
        };
        let mut own = Global { align, ..Global::new(name, kind) };
        link(global, &mut own);
        if self.is_whole {
            place(source, global, &mut own)?;
        }
        let own = self.module.add(own);
        self.origins.push(origin);
        self.functions.extend((global.has_body() && global.is_emitted()).then_some(own));
        Ok(Meaning::Global(own))
    }

    fn take_attributes(
        &self,
        global: &llvm::Global,
        function: &llvm::Function,
        own: &mut Attributes,
    ) -> Result {
        let mut may_unwind = true;
        for attribute in self.source.attributes(global.attributes) {
            may_unwind &= !attribute.is("nounwind");
            attributes::apply(attribute, own).or_else(|error| self.if_whole(error))?;
        }
        own.unwind_table |= may_unwind || function.personality.is_some();
        match function.prefix.or(function.prologue) {
            Some(data) if self.is_whole => unsupported("data before a function").at(data.span),
            _ => Ok(()),
        }
    }

    /// Drops an objection to something that is another compiler's business.
    pub(crate) fn if_whole(&self, error: Error) -> Result {
        if self.is_whole { Err(error) } else { Ok(()) }
    }
}

fn layout_of(target: &Target, source: &llvm::Module) -> Result<DataLayout> {
    let (bits, span) = (target.bits(Type::P0), source.triple.as_ref().map(|(_, span)| *span));
    if let Some((triple, span)) = &source.triple
        && !target.table().triples.is_empty()
        && !target.has_architecture_of(triple)
    {
        return unsupported(format_args!("the triple `{triple:.100}`")).at(*span);
    }
    // LLVM would take the machine's own, in which nearly always all is aligned to its size.
    let natural = || DataLayout::parse(&format!("e-p:{bits}:{bits}-i64:64-i128:128-f80:128"));
    let layout = source.layout.clone().unwrap_or_else(|| natural().unwrap_or_default());
    let spaces = layout.program_space | layout.stack_space | layout.global_space;
    let widths = [layout.pointer_bits(0), layout.index_bits(0)];
    if layout.big_endian || spaces != 0 || widths != [bits; 2] || bits > 64 {
        let what = format_args!("a data layout that is not little-endian with {bits}-bit pointers");
        return unsupported(what).at(span.unwrap_or_default());
    }
    Ok(layout)
}

fn text_of(bytes: &[u8]) -> Result<String> {
    match core::str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && !text.contains('\0') => Ok(text.into()),
        _ => unsupported("a name that is empty, is not UTF-8 or holds a zero byte"),
    }
}

fn symbol_name(source: &llvm::Module, name: &Name) -> Result<String> {
    let own = match name {
        Name::Number(number) => format!("__unnamed_{number}"),
        // This mark forbids the prefixes that some systems add.
        Name::Text(bytes) => match bytes.strip_prefix(b"\x01") {
            Some(rest) => text_of(rest)?,
            None => return text_of(bytes),
        },
    };
    match source.find(own.as_str()) {
        Some(_) => unsupported(format_args!("two globals whose symbol is `{own}`")),
        None => Ok(own),
    }
}

fn sign(
    shapes: &mut Shapes,
    source: &llvm::Module,
    global: &llvm::Global,
    function: &llvm::Function,
    signature: &mut Signature,
) -> Result {
    let types = &source.types;
    let TypeData::Function { result, variadic, .. } = types[global.ty] else {
        return invalid("a function needs the type of one");
    };
    signature.convention = attributes::convention(function.convention)?;
    for parameter in &function.parameters {
        let written = source.attributes(parameter.attributes);
        attributes::add_params(shapes, types, parameter.ty, written, &mut signature.params)
            .at(parameter.span)?;
    }
    signature.variadic = variadic.then_some(signature.params.len() as u32);
    let written = source.attributes(function.result);
    attributes::add_results(shapes, types, result, written, &mut signature.results)
}

fn link(global: &llvm::Global, own: &mut Global) {
    use llvm::Linkage::*;
    own.linkage = match global.linkage {
        External | AvailableExternally | Appending => Linkage::External,
        Private => Linkage::Private,
        Internal => Linkage::Internal,
        LinkOnce | LinkOnceOdr | Weak | WeakOdr | ExternWeak => Linkage::Weak,
        Common => Linkage::Common,
    };
    own.visibility = match global.visibility {
        llvm::Visibility::Default => Visibility::Default,
        llvm::Visibility::Hidden => Visibility::Hidden,
        llvm::Visibility::Protected => Visibility::Protected,
    };
    own.thread_local = global.thread_local.map(|model| match model {
        llvm::TlsModel::GeneralDynamic => TlsModel::GeneralDynamic,
        llvm::TlsModel::LocalDynamic => TlsModel::LocalDynamic,
        llvm::TlsModel::InitialExec => TlsModel::InitialExec,
        llvm::TlsModel::LocalExec => TlsModel::LocalExec,
    });
    (own.dso_local, own.mergeable) = (global.dso_local, global.unnamed_addr);
}

fn place(source: &llvm::Module, global: &llvm::Global, own: &mut Global) -> Result {
    if global.space != 0 || global.dll_storage == Some(llvm::DllStorage::Import) {
        return unsupported("a global in another address space or a DLL");
    }
    own.section =
        global.section.as_deref().filter(|name| !name.is_empty()).map(text_of).transpose()?;
    let Some(name) = &global.comdat else { return Ok(()) };
    match source.comdats.get(name).copied().unwrap_or(Selection::Any) {
        Selection::Any => own.comdat = Some(symbol_name(source, name)?),
        Selection::NoDeduplicate => {}
        other => return unsupported(format_args!("a comdat of the kind `{other}`")),
    }
    Ok(())
}
