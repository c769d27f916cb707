//! The generated Rust, and the call that build scripts make.

use crate::small::{TARGET, bank, class, feature, opcode, reg, subreg, symbol_flag};
use matcher_gen::rust::{Build, BuildError};
use matcher_runtime::Features;
use std::{fs, path::Path};

#[test]
fn the_static_table_is_the_one_compiled() {
    let model = matcher_gen::load_dir(Path::new("rules")).unwrap();
    assert!(TARGET.table() == matcher_gen::compile(&model).unwrap().target.table());
}

#[test]
fn the_constants_name_what_was_declared() {
    let table = TARGET.table();
    assert_eq!(
        [opcode::ADDI, opcode::G_TWIST].map(|own| TARGET.opcode_name(own).unwrap()),
        ["ADDI", "G_TWIST"]
    );
    assert_eq!(TARGET.bank_name(bank::FPRB), Some("fprb"));
    assert_eq!(TARGET.class_name(class::WIDE), Some("wide"));
    assert_eq!(TARGET.register_name(reg::CARRY), Some("carry"));
    assert_eq!(table.str(table.subregs[usize::from(subreg::HI) - 1].name), "hi");
    assert_eq!(table.str(table.symbol_flags[usize::from(symbol_flag::PAGE) - 1]), "small-page");
    assert_eq!(TARGET.with_feature(Features::NONE, "faster", true), Some(feature::FASTER));
    assert_eq!(feature::PIC, Features::PIC);
}

/// Builds a folder that holds one file, and gives the module and the names of the files watched.
fn build(text: &str, provided: &[(&str, &str)]) -> (Result<String, BuildError>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("target.ron"), text).unwrap();
    let mut watched = Vec::new();
    let watch =
        |path: &str| watched.push(Path::new(path).file_name().unwrap().display().to_string());
    let built = Build::new(folder.path()).provide(provided).generate_in(folder.path(), watch);
    (built.map(|built| fs::read_to_string(built.module).unwrap()), watched)
}

#[test]
fn a_fault_is_located_and_its_files_are_still_watched() {
    let (built, watched) = build("[Target(t, {pointer: 32}),\n  Include(\"absent.ron\")]", &[]);
    let message = built.unwrap_err().to_string();
    assert!(
        message.starts_with("error: cannot read") && message.contains("target.ron:2:"),
        "{message}"
    );
    assert_eq!(watched, ["target.ron", "absent.ron"]);
}

#[test]
fn provided_files_can_be_included() {
    let text = "[Target(t, {pointer: 32}), Include(\"shared/banks.ron\")]";
    let (built, watched) = build(text, &[("shared/banks.ron", "[Bank(lent)]")]);
    assert!(built.unwrap().contains("pub const LENT: Bank = Bank(1);"));
    assert_eq!(watched, ["target.ron"]);
}

#[test]
fn awkward_names_become_distinct_identifiers() {
    let text = "[Target(t, {pointer: 32}), Bank(b), Bank(B), Class(r, b, 32),
                 Inst(type, {}, {}), Inst(Opcode, {}, {}), Inst(gen, {}, {}), Inst(Self, {}, {})]";
    let module = build(text, &[]).0.unwrap();
    let constants =
        module.lines().filter_map(|line| line.trim().strip_prefix("pub const ")?.split_once(':'));
    let names: Vec<_> = constants.map(|(name, _)| name).take(7).collect();
    assert_eq!(names, ["type_", "Opcode_2", "gen_", "Self_", "R", "B", "B_2"]);
}
