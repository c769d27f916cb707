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
    let text = lines.collect::<Vec<_>>().join("\n") + "\n\0";
    // MIR names metadata by its number in the text, which LLVM's library does not tell.
    let read = llvm_reader::Module::read(text.trim_end_matches('\0'))
        .map_err(|error| error.to_string())?;
    let mut reader = llvm_reader::Reader::new(&read);

    let context = Context::create();
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "module");
    let parsed = context.create_module_from_ir(buffer).map_err(|error| error.to_string())?;
    let unnamed = parsed.get_globals().filter(|global| global.get_name().is_empty());
    let module = Module {
        layout: TargetData::create(&parsed.get_data_layout().as_str().to_string_lossy()),
        unnamed: unnamed.map(|global| global.as_value_ref().addr()).zip(0..).collect(),
        has_target_types: text.contains("target(\""),
    };

    // llc prints definitions and documents in the module's order.
    let ids = read.iter().filter(|(_, global)| global.has_body()).map(|(id, _)| id);
    let defined = parsed.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let emitted =
        |(function, _): &(FunctionValue, _)| function.get_linkage() != Linkage::AvailableExternally;
    let mut names = documents.lines().filter(|line| line.starts_with("name:"));

    let mut result = Translation { mir: format!("{prelude}\n...\n"), declined: Vec::new() };
    for (function, id) in defined.zip(ids).filter(emitted) {
        let name = names.next().ok_or("llc left a function out of its MIR")?;
        let body = reader.body(id).map_err(|error| error.to_string())?;
        let locations: Vec<_> = body.insts.iter().map(|inst| body.location(inst)).collect();
        let document = function::translate(&module, function, &locations);
        let document = document.unwrap_or_else(|reason| {
            let function = function.get_name().to_string_lossy().into();
            result.declined.push(Declined { function, reason });
            "failedISel:      true\nbody: |\n".into()
        });
        _ = write!(result.mir, "---\n{name}\n{document}...\n");
    }
    Ok(result)
}
