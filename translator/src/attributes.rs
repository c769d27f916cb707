//! The attributes, conventions and module flags that are obeyed or known to be harmless.
//! All others are unsupported.

use crate::error::{Locate, Result, invalid, unsupported};
use crate::shapes::Shapes;
use alloc::vec::Vec;
use llvm_reader::{
    self as llvm, Attribute, AttributeValue, FlagValue, ModuleFlag, TypeData, Types,
};
use matcher_runtime::ir::{
    Attributes, Convention, Extension, FramePointer, Param, Passing, Protector, Type,
};
use matcher_runtime::{Target, table::Topic};

/// Whether a name is in a list of words, in which a final `*` stands for any ending.
fn is_listed(list: &str, name: &str) -> bool {
    let fits =
        |word: &str| word.strip_suffix('*').map_or(word == name, |stem| name.starts_with(stem));
    list.split_ascii_whitespace().any(fits)
}

fn refuse<T>(attribute: &Attribute) -> Result<T> {
    unsupported(format_args!("the attribute `{:.100}`", attribute.name)).at(attribute.span)
}

/// The attributes of functions and calls that say what those do or how to optimise them, or that
/// allow what we need not do.
#[rustfmt::skip]
fn is_harmless(attribute: &Attribute) -> bool {
    const RARE: &str = "alloc-family alloc-variant-zeroed approx-func-fp-math argmemonly coro_* \
        correctly-rounded-divide-sqrt-fp-math denormal-fp-math* disable_sanitizer_instrumentation \
        function-inline-* inaccessiblemem* inline-max-stacksize jumptable less-precise-fpmad llvm.assume \
        modular-format no-builtin-* no-builtins no-infs-fp-math no-inline-line-tables \
        no-nans-fp-math no-prototype no-signed-zeros-fp-math no-stack-arg-probe nocf_check \
        nodivergencesource noduplicate nooutline noprofile nosanitize_* null_pointer_is_valid \
        optdebug optforfuzzing prefer-vector-width readnone readonly reciprocal-estimates \
        skipprofile strictfp thunk unsafe-fp-math use-sample-profile vscale_range warn-stack-size \
        writeonly";
    match &*attribute.name {
        "nounwind" | "noreturn" | "cold" | "hot" | "memory" | "willreturn" | "mustprogress"
        | "nofree" | "nosync" | "norecurse" | "nocallback" | "speculatable" | "convergent"
        | "nocreateundeforpoison" | "allocsize" | "allockind" | "builtin" | "nobuiltin"
        | "noinline" | "alwaysinline" | "inlinehint" | "optnone" | "optsize" | "minsize" | "nomerge"
        | "nonlazybind" | "returns_twice" | "disable-tail-calls" | "tune-cpu"
        | "min-legal-vector-width" | "no-trapping-math" | "stack-protector-buffer-size" => true,
        // The reader has taken this for the function's own alignment.
        "align" => true,
        "use-soft-float" | "no-jump-tables" => attribute.text() == "false",
        name => is_listed(RARE, name),
    }
}

/// The attributes of a parameter or a result that only the optimiser needs.
#[rustfmt::skip]
fn is_promise(name: &str) -> bool {
    matches!(
        name,
        "noundef" | "nonnull" | "noalias" | "captures" | "dereferenceable" | "readonly"
        | "allocalign" | "allocptr" | "dead_on_return" | "dead_on_unwind" | "elementtype"
        | "dereferenceable_or_null" | "immarg" | "initializes" | "nocapture" | "noext" | "nofpclass"
        | "nofree" | "range" | "readnone" | "returned" | "writable" | "writeonly"
    )
}

/// Takes in an attribute of a function, or of a call to one.
pub fn apply(attribute: &Attribute, to: &mut Attributes) -> Result {
    match (&*attribute.name, attribute.text()) {
        ("uwtable", _) => to.unwind_table = true,
        ("noredzone", _) => to.no_red_zone = true,
        ("ssp", _) => to.protector = to.protector.max(Protector::Buffers),
        ("sspstrong", _) => to.protector = to.protector.max(Protector::Strong),
        ("sspreq", _) => to.protector = Protector::Always,
        // Large frames are always probed.
        ("probe-stack", "inline-asm") => {}
        // The caller judges these.
        ("target-cpu" | "target-features", _) => {}
        ("frame-pointer", "none") => to.frame_pointer = FramePointer::None,
        ("frame-pointer", "reserved") => to.frame_pointer = FramePointer::Reserved,
        ("frame-pointer", "non-leaf" | "non-leaf-no-reserve") => {
            to.frame_pointer = FramePointer::NonLeaf
        }
        ("frame-pointer", "all") => to.frame_pointer = FramePointer::All,
        _ if is_harmless(attribute) => {}
        _ => return refuse(attribute),
    }
    Ok(())
}

pub fn check_of_variable(attribute: &Attribute) -> Result {
    const HARMLESS: &str = "externally_initialized no_sanitize_* sanitize_address_dyninit";
    let is_near = attribute.name == "code_model" && attribute.text() == "small";
    if is_near || is_listed(HARMLESS, &attribute.name) { Ok(()) } else { refuse(attribute) }
}

pub fn check_flag(target: &Target, flag: &ModuleFlag) -> Result {
    const HARMLESS: [&str; 24] = [
        // `Unit::has_debug_info` tells the caller of these.
        "Debug Info Version",
        "Dwarf Version",
        "DWARF64",
        "debug-info-assignment-tracking",
        // Each symbol says whether it is local, and each function what its frame needs.
        "PIC Level",
        "PIE Level",
        "RtLibUseGOT",
        "SemanticInterposition",
        "direct-access-external-data",
        "Large Data Threshold",
        "SmallDataLimit",
        "frame-pointer",
        "uwtable",
        // For linkers and optimisers.
        "wchar_size",
        "min_enum_size",
        "CG Profile",
        "EnableSplitLTOUnit",
        "ProfileSummary",
        "ThinLTO",
        "UnifiedLTO",
        "Virtual Function Elim",
        "StrictVTablePointers",
        "openmp",
        // The target's own lists judge this.
        "target-abi",
    ];
    const SMALL: FlagValue = FlagValue::Number(1);
    let is_accepted = match &*flag.name {
        "Code Model" => flag.value == SMALL || target.table().is_closed(Topic::CodeModel),
        // A list of extensions repeats what the functions' features say.
        name => {
            HARMLESS.contains(&name) || name.ends_with("-isa") || flag.value == FlagValue::Number(0)
        }
    };
    match is_accepted {
        true => Ok(()),
        false => unsupported(format_args!("the module flag `{:.100}`", flag.name)).at(flag.span),
    }
}

pub fn convention(written: llvm::Convention) -> Result<Convention> {
    Ok(match written.name() {
        "ccc" => Convention::C,
        "fastcc" => Convention::Fast,
        "coldcc" => Convention::Cold,
        name => {
            return unsupported(format_args!("the calling convention `{name}`")).at(written.span);
        }
    })
}

/// Adds the parameters or results that one of LLVM's becomes.
pub fn add_params<'a>(
    shapes: &mut Shapes,
    types: &Types,
    ty: llvm::Type,
    attributes: impl Iterator<Item = &'a Attribute<'a>>,
    params: &mut Vec<Param>,
) -> Result {
    let (mut param, mut copied, mut align) = (Param::new(Type::NONE), None, None);
    for attribute in attributes {
        match (&*attribute.name, &attribute.value) {
            (name, _) if is_promise(name) => {}
            ("align", &AttributeValue::Number(bytes)) => align = Some(bytes),
            ("zeroext", _) => param.extension = Extension::Zero,
            ("signext", _) => param.extension = Extension::Sign,
            ("sret", _) => param.passing = Passing::StructReturn,
            ("nest", _) => param.passing = Passing::Nest,
            ("byval", &AttributeValue::Type(ty)) => copied = Some(shapes.layout(types, ty)?),
            ("alignstack", &AttributeValue::Number(bytes @ ..=256)) if bytes.is_power_of_two() => {
                param.stack_align = bytes as u16
            }
            _ => return refuse(attribute),
        }
    }
    if let Some(layout) = copied {
        let align = align.unwrap_or(layout.align);
        let (Ok(size), Ok(align)) = (layout.size.try_into(), u32::try_from(align)) else {
            return unsupported("a `byval` argument of 4 GiB or more");
        };
        if !align.is_power_of_two() {
            return invalid("an alignment must be a power of two");
        }
        param.passing = Passing::ByVal { size, align };
    }
    if param.passing != Passing::Value && ty != llvm::Type::PTR {
        return invalid("`byval`, `sret` and `nest` are for pointers");
    }
    if param.extension != Extension::None && types.int_bits(types.scalar(ty)).is_none() {
        return invalid("`zeroext` and `signext` are for integers");
    }
    let leaves = shapes.flatten(types, ty)?;
    if matches!(types[ty], TypeData::Array { .. }) {
        (param.in_array, param.members) = (true, leaves.len() as u16);
    }
    for leaf in &shapes.leaves[leaves] {
        params.push(Param { ty: leaf.ty, ..param });
        (param.members, param.stack_align) = (u16::from(!param.in_array), 0);
    }
    Ok(())
}

/// As [`add_params`], for a result.
///
/// A signature has no offsets. So a convention that returns a result in memory aligns each member to
/// its size, which must be where LLVM has it.
pub fn add_results<'a>(
    shapes: &mut Shapes,
    types: &Types,
    ty: llvm::Type,
    attributes: impl Iterator<Item = &'a Attribute<'a>>,
    results: &mut Vec<Param>,
) -> Result {
    add_params(shapes, types, ty, attributes, results)?;
    if results.len() < 2 {
        return Ok(());
    }
    let (leaves, mut end) = (shapes.flatten(types, ty)?, 0u64);
    for leaf in &shapes.leaves[leaves] {
        let lane_bits = leaf.ty.scalar_bits().unwrap_or(shapes.pointer_bits());
        let bytes = (u64::from(lane_bits) * u64::from(leaf.ty.lanes())).div_ceil(8);
        let align = bytes.next_power_of_two().min(if leaf.ty.is_vector() { u64::MAX } else { 16 });
        if leaf.offset != end.next_multiple_of(align) {
            return unsupported("a result whose members are packed or padded");
        }
        end = leaf.offset + bytes.next_multiple_of(align);
    }
    Ok(())
}
