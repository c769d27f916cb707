//! A typed constant for each thing that a target declares.
//!
//! Like the table, they are written as text: there are thousands, and tokens take ten times as long.

use super::names::{Scope, quoted};
use crate::model::{InstDecl, Model, Param};
use crate::source::Name;
use matcher_runtime::ir::{Class, opcode};
use std::fmt::Write;

/// A constant's name, its numbers and its documentation. Only a set has more than one number.
type Row = (String, Vec<u64>, String);

/// The type of a module's constants.
enum Of {
    /// A tuple struct of the runtime's IR.
    Struct(&'static str),
    Integer(&'static str),
    Features,
}

pub(super) fn modules(model: &Model) -> Vec<String> {
    let ir = Of::Struct;
    let insts = model.insts.iter().map(|inst| (&inst.name, signature(inst)));
    let generics = model.generics.iter().map(|own| (&own.name, quoted(&own.mir)));
    let opcodes = (opcode::COUNT as u64..).zip(insts.chain(generics));
    let opcodes =
        opcodes.map(|(number, (name, doc))| (name.to_string(), vec![number], doc)).collect();
    let features = model.features.iter().map(|own| {
        let implied = own.implies.members().map(|feature| feature.0.into());
        (own.name.to_uppercase(), implied.collect(), quoted(&own.name))
    });
    let classes = numbered(Class::FIRST, &model.classes, |class| &class.name);
    let banks = numbered(1, &model.banks, |bank| &bank.name);
    let registers = numbered(0, &model.registers, |reg| &reg.name);
    let subregs = numbered(1, &model.subregs, |subreg| &subreg.name);
    let intrinsics = numbered(0, &model.intrinsics, |intrinsic| &intrinsic.name);
    let flags = numbered(1, &model.symbol_flags, |flag| &flag.name);
    vec![
        module("opcode", "The target's opcodes, and the shared ones.", ir("Opcode"), opcodes),
        module("class", "The register classes.", ir("Class"), classes),
        module("bank", "The register banks.", ir("Bank"), banks),
        module("reg", "The physical registers.", ir("PhysReg"), registers),
        module("subreg", "The subregister indices.", Of::Integer("u8"), subregs),
        module(
            "feature",
            "The features, each with all that it implies.",
            Of::Features,
            features.collect(),
        ),
        module("intrinsic", "The intrinsics.", Of::Integer("u16"), intrinsics),
        module("symbol_flag", "The target flags of symbols.", Of::Integer("u16"), flags),
    ]
}

fn numbered<T>(first: u16, items: &[T], name: impl Fn(&T) -> &Name) -> Vec<Row> {
    let rows = (first.into()..).zip(items.iter().map(name));
    rows.map(|(number, name)| (name.to_uppercase(), vec![number], quoted(name))).collect()
}

/// `rd = ADDI rs, imm`
fn signature(inst: &InstDecl) -> String {
    let list = |params: &[Param]| params.iter().map(|p| &*p.name).collect::<Vec<_>>().join(", ");
    let equals = if inst.results.is_empty() { "" } else { " = " };
    quoted(format!("{}{equals}{} {}", list(&inst.results), inst.name, list(&inst.inputs)).trim())
}

fn module(name: &str, doc: &str, of: Of, rows: Vec<Row>) -> String {
    let (ty, import) = match of {
        // The shared opcodes bring their type along.
        Of::Struct(ty @ "Opcode") => (ty, "    pub use ::matcher_runtime::ir::opcode::*;\n".into()),
        Of::Struct(ty) => (ty, format!("    use ::matcher_runtime::ir::{ty};\n")),
        Of::Integer(ty) => (ty, String::new()),
        Of::Features => ("Features", "    use ::matcher_runtime::Features;\n".into()),
    };
    let allow = "#[allow(dead_code, unused_imports, non_upper_case_globals)]";
    let mut text = format!("/// {doc}\n{allow}\npub mod {name} {{\n{import}");
    let mut scope = Scope::default();
    scope.name("Opcode");
    for (name, numbers, doc) in rows {
        _ = write!(text, "    /// {doc}\n    pub const {}: {ty} = ", scope.name(&name));
        _ = match of {
            Of::Struct(_) => writeln!(text, "{ty}({});", numbers[0]),
            Of::Integer(_) => writeln!(text, "{};", numbers[0]),
            Of::Features => writeln!(text, "{ty}::of(&{numbers:?});"),
        };
    }
    text + "}\n"
}
