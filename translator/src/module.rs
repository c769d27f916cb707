//! Has LLVM read the module, and writes a document for each of its functions.

use crate::{Declined, Translation, function};
use inkwell::module::Linkage;
use inkwell::values::{AsValueRef, FunctionValue};
use inkwell::{context::Context, memory_buffer::MemoryBuffer, targets::TargetData};
use std::collections::HashMap;
use std::fmt::Write;

/// What the functions of a module share.
pub struct Module {
    pub layout: TargetData,
    /// The number of each variable that has no name, by its address.
    pub unnamed: HashMap<usize, usize>,
    /// inkwell panics on these.
    pub has_target_types: bool,
}

pub fn translate(mir: &str) -> Result<Translation, String> {
    let (prelude, documents) = mir.split_once("\n...\n").ok_or("llc did not write MIR")?;
    let lines = prelude.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
    let lines: Vec<_> = lines.collect();

    let context = Context::create();
    let text = lines.join("\n") + "\n\0";
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "module");
    let parsed = context.create_module_from_ir(buffer).map_err(|error| error.to_string())?;
    let unnamed = parsed.get_globals().filter(|global| global.get_name().is_empty());
    let module = Module {
        layout: TargetData::create(&parsed.get_data_layout().as_str().to_string_lossy()),
        unnamed: unnamed.map(|global| global.as_value_ref().addr()).zip(0..).collect(),
        has_target_types: text.contains("target(\""),
    };

    // llc prints definitions and documents in the module's order.
    let texts = lines.chunk_by(|_, next| !next.starts_with("define "));
    let texts = texts.filter(|text| text[0].starts_with("define "));
    let defined = parsed.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let emitted =
        |(function, _): &(FunctionValue, _)| function.get_linkage() != Linkage::AvailableExternally;
    let mut names = documents.lines().filter(|line| line.starts_with("name:"));

    let mut result = Translation { mir: format!("{prelude}\n...\n"), declined: Vec::new() };
    for (function, text) in defined.zip(texts).filter(emitted) {
        let name = names.next().ok_or("llc left a function out of its MIR")?;
        let document = function::translate(&module, function, &locations(text));
        let document = document.unwrap_or_else(|reason| {
            let function = function.get_name().to_string_lossy().into();
            result.declined.push(Declined { function, reason });
            "failedISel:      true\nbody: |\n".into()
        });
        _ = write!(result.mir, "---\n{name}\n{document}...\n");
    }
    Ok(result)
}

/// The debug location of each instruction, such as `!7`. MIR names metadata by its number in the
/// printed module, and LLVM's library does not tell those numbers.
fn locations<'a>(function: &[&'a str]) -> Vec<Option<&'a str>> {
    // The last line of an instruction is indented by two, and only a switch has others.
    let ends_instruction = |line: &&&str| {
        line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with(' ')) && !line.ends_with('[')
    };
    let location = |line: &&'a str| {
        let found = line.rsplit_once(", !dbg ")?.1.split(',').next()?;
        found.strip_prefix('!')?.parse::<u32>().is_ok().then_some(found)
    };
    function.iter().filter(ends_instruction).map(location).collect()
}
