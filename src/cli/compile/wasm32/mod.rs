//! The selector's input for wasm32, for which LLVM has no GlobalISel.
//!
//! llc runs its passes on the IR and prints empty functions. Each is translated and legalized here,
//! and written in the form that llc's later passes expect.

mod calls;
mod document;
mod memory;
mod pieces;
mod pseudos;
mod tidy;
mod traps;

use crate::pipeline::Job;
use llc_bridge::{Handover, Mended};
use llvm_translator::{Translator, Unit};
use matcher_runtime::ir::{Function, GlobalId, Symbol, SymbolKind};
use matcher_runtime::{Features, Target, legalize::Legalizer};
use std::fmt::{Display, Write};

struct Filler<'a> {
    target: &'a Target,
    unit: &'a Unit<'a>,
    translator: Translator<'a>,
    legalizer: Legalizer<'a>,
    function: Function,
}

/// Fills in the functions that `llc -stop-before=stack-protector` prints after the module. One that
/// is left to LLVM has no body, and is marked `failedISel`.
pub fn fill(job: &Job) -> Result<Mended, String> {
    let (target, source) = (job.rules.target(), job.file.module().declarations());
    let unit = Unit::for_bodies(target, source).map_err(reason)?;
    let mut filler = Filler {
        target,
        unit: &unit,
        translator: Translator::new(&unit).keeping_locations(),
        legalizer: Legalizer::new(target, target.base_features()),
        function: Function::new(),
    };
    filler.legalizer.share_constants(false);
    let (mut reader, documents) = (job.reader(), job.file.documents());
    if documents.len() != unit.functions().len() {
        return Err("llc's MIR does not list the functions of its module".into());
    }
    let mut filled = Mended { text: job.file.prelude(), handovers: Vec::new() };
    // llc prints definitions and documents in the module's order.
    for (&id, &document) in unit.functions().iter().zip(documents) {
        let features = reader.open(document).map_err(|error| error.to_string())?.features;
        let body = filler.document(id, features).unwrap_or_else(|reason| {
            let function = unit.module[id].name.clone();
            filled.handovers.push(Handover { function, reason, span: None });
            "failedISel:      true\nbody: |\n".into()
        });
        let name = job.input.text[document.span()].lines().find(|line| line.starts_with("name:"));
        _ = write!(filled.text, "---\n{}\n{body}...\n", name.unwrap_or_default());
    }
    Ok(filled)
}

fn unhandled(what: impl Display) -> String {
    format!("the translator does not handle {what}")
}

fn reason(error: llvm_translator::Error) -> String {
    if error.is_unsupported() { unhandled(error) } else { error.to_string() }
}

impl Filler<'_> {
    /// A function's document without its name, or the reason for leaving the function to LLVM.
    fn document(&mut self, id: GlobalId, features: Features) -> Result<String, String> {
        if self.unit.source(id).name.bytes().is_none() {
            return Err("MIR text cannot refer to a function that has no name".into());
        }
        self.translator.translate(id, &mut self.function).map_err(reason)?;
        self.objection().map_or(Ok(()), |what| Err(unhandled(what)))?;
        traps::end_blocks(self.target, &mut self.function);
        let has = |feature| self.target.with_feature(features, feature, true) == Some(features);
        let pieces = pieces::Pieces { has_vectors: has("simd128") };
        let mut convention = calls::Convention::new(self.target, has("bulk-memory-opt"), pieces);
        self.legalizer.set_features(features);
        let legalized = self.legalizer.legalize_with(&mut self.function, &mut convention);
        legalized.map_err(|error| error.to_string())?;
        traps::mark_unreachable(&mut self.function);
        tidy::turn_branches(self.target, &mut self.function);
        tidy::repeat_constants(self.target, &mut self.function);
        self.spell_symbols();
        Ok(document::print(self.target, &self.function, &convention.own))
    }

    /// What LLVM alone can do for the function, if there is any such thing.
    fn objection(&self) -> Option<&'static str> {
        let function = &self.function;
        let mut accesses = function.all_insts().flat_map(|inst| function.memory(inst));
        if function.properties.needs_protector {
            // LLVM adds the check later, and only to functions that it selects.
            Some("stack protectors")
        } else if !function.landings().is_empty() {
            Some("`invoke`")
        } else if accesses.any(|memory| memory.ordering != Default::default()) {
            // Without the feature, llc has made them plain.
            Some("atomic accesses")
        } else {
            None
        }
    }

    /// MIR names a global as the IR does, and not by its symbol.
    fn spell_symbols(&mut self) {
        let function = &mut self.function;
        for inst in function.all_insts().collect::<Vec<_>>() {
            for index in 0..function.operands(inst).len() {
                if let Some(&symbol) = function.symbol_of(function.operands(inst)[index])
                    && let SymbolKind::Declared(id, _) = symbol.kind
                {
                    let name = function.add_text(&format!("@{}", self.unit.source(id).name));
                    let spelt =
                        function.symbol(Symbol { kind: SymbolKind::Global(name), ..symbol });
                    function.set_operand(inst, index, spelt);
                }
            }
        }
    }
}
