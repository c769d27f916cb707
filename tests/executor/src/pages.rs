//! Keeps docs/targets current. `UPDATE_EXPECT=1 cargo test -p executor-tests pages` rewrites it.

use matcher_runtime::{Context, query};
use std::{fs, path::Path};

#[test]
fn each_target_has_a_current_reference() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = fs::read_dir(root.join("tables")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages = 0;
    for folder in folders.filter(|folder| folder.join("target.ron").exists()) {
        let model = matcher_gen::load_dir(&folder).unwrap();
        if model.select_order.is_empty() {
            continue;
        }
        let target = matcher_gen::compile(&model).unwrap().target;
        let page = root.join(format!("docs/targets/{}.md", target.name()));
        expect_test::expect_file![page].assert_eq(&query::reference(&mut Context::new(&target)));
        pages += 1;
    }
    assert_eq!(pages, fs::read_dir(root.join("docs/targets")).unwrap().count());
}
