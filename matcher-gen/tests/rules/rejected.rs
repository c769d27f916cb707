//! Each file in `rejected/` is refused with the messages in the snapshot beside it.

#[test]
fn rejected_files_get_their_messages() {
    let folder = "tests/rules/rejected";
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|own| own == "ron")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let mut read = |path: &str| matcher_gen::read_file(path).map_err(|_| "no such file".into());
        let result = matcher_gen::load(path.to_str().unwrap(), &mut read)
            .and_then(|model| matcher_gen::compile(&model));
        let faults = result.err().unwrap_or_else(|| panic!("{} was accepted", path.display()));
        insta::with_settings!({snapshot_path => "rejected", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str(), faults);
        });
    }
}
