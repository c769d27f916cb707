//! The rule files under tables/ load, alone and as a user's base.

#[test]
fn every_folder_loads_without_warnings() {
    let folders = std::fs::read_dir("../tables").unwrap().map(|entry| entry.unwrap().path());
    // The files in shared/ are parts of the others.
    let targets: Vec<_> =
        folders.filter(|path| path.is_dir() && !path.ends_with("shared")).collect();
    assert!(targets.len() >= 8, "{targets:?}");
    for folder in targets {
        assert_eq!(matcher_gen::load_dir(&folder).unwrap().warnings, [], "{folder:?}");
    }
}

#[test]
fn a_users_definition_leaves_the_strings_of_a_base_alone() {
    let expanded = |own: &str| {
        let mut read = |path: &str| match path {
            "root.ron" => Ok(format!(r#"[Include("../tables/riscv64/target.ron"), {own}]"#)),
            _ => matcher_gen::read_file(path),
        };
        matcher_gen::expand::expand("root.ron", &mut read, &[]).unwrap()
    };
    let plain = expanded("");
    assert!(plain.contains("PIC") && plain == expanded("Define(PIC, Pic)"));
}
