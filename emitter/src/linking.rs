//! What object files and the JIT both need to know of a module.

use crate::encode::Fixup;
use crate::error::{Error, Result};
use matcher_runtime::Target;
use matcher_runtime::ir::{Data, Global, GlobalId, GlobalKind, Linkage, Module, Type};

/// The most bytes of one variable, and of one section.
pub const MAX_SIZE: u64 = 1 << 31;

/// The fixups that every target has for data.
pub struct DataFixups<'t> {
    target: &'t Target,
    /// The size of an address in bytes.
    pub word: u8,
}

impl<'t> DataFixups<'t> {
    pub fn new(target: &'t Target) -> DataFixups<'t> {
        DataFixups { target, word: target.bits(Type::P0).div_ceil(8) as u8 }
    }

    fn named(&self, kind: &str, bytes: u8) -> Result<Fixup> {
        let name = alloc::format!("{kind}{}", 8 * u32::from(bytes));
        let fixup = Fixup::named(self.target, &name);
        fixup.ok_or_else(|| Error::unsupported(format_args!("the target has no fixup `{name}`")))
    }

    #[cfg(feature = "elf")]
    pub fn absolute(&self, bytes: u8) -> Result<Fixup> {
        self.named("abs", bytes)
    }

    pub fn relative(&self, bytes: u8) -> Result<Fixup> {
        self.named("relative", bytes)
    }
}

pub fn global(module: &Module, id: GlobalId) -> Result<&Global> {
    module.get(id).ok_or_else(|| Error::invalid(format_args!("the module has no global {}", id.0)))
}

/// A variable that the module defines.
pub struct Variable<'a> {
    pub data: &'a Data,
    /// Its size. An empty one takes a byte, so that its address is its own, unless it is in a named
    /// section: a program may read that as one array.
    pub size: u64,
    pub is_constant: bool,
}

fn check(global: &Global) -> Result<()> {
    let is_zero = || match &global.kind {
        GlobalKind::Data { definition, .. } => definition.as_ref().is_none_or(Data::is_zero),
        _ => false,
    };
    let message = if !global.align.is_power_of_two() || global.name.contains('\0') {
        "a global needs a name with no NUL, and a power of two as its alignment"
    } else if global.linkage == Linkage::Common && !is_zero() {
        "only a variable of zeros can be `common`"
    } else {
        return Ok(());
    };
    Err(Error::invalid(message).within(&global.name))
}

/// Checks a global that is being given code. `has_code` says whether it has some already.
pub fn function(module: &Module, id: GlobalId, has_code: bool) -> Result<&Global> {
    let global = global(module, id)?;
    if global.attributes().is_none() || has_code {
        let message = "it has code twice, or is no function that the module defines";
        return Err(Error::invalid(message).within(&global.name));
    }
    check(global).map(|()| global)
}

/// Checks a global, and gives it as a variable if it is one that is defined.
pub fn variable(global: &Global) -> Result<Option<Variable<'_>>> {
    let fault = |error: Error| Err(error.within(&global.name));
    check(global)?;
    let GlobalKind::Data { size, constant, definition: Some(data) } = &global.kind else {
        return Ok(None);
    };
    let fits =
        |offset: u64, len: u8| offset.checked_add(len.into()).is_some_and(|end| end <= *size);
    if *size > MAX_SIZE {
        return fault(Error::unsupported("a variable can have at most 2 GiB"));
    } else if data.bytes.len() as u64 > *size
        || !data
            .relocations
            .iter()
            .all(|own| matches!(own.size, 4 | 8) && fits(own.offset, own.size))
    {
        return fault(Error::invalid("its first value does not fit in it"));
    }
    let size = (*size).max(global.section.is_none().into());
    Ok(Some(Variable { data, size, is_constant: *constant }))
}
