//! Keeps docs/targets current. `UPDATE_EXPECT=1 cargo test -p executor-tests pages` rewrites it.

use matcher_runtime::{Context, query};
use std::{fs, path::Path};

/// The first section that is generated.
const FIRST: &str = "## What it accepts";

/// The sections before that one, which are written by hand.
fn written_sections(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap_or_default();
    text.find("## ").zip(text.find(FIRST)).map_or("", |(start, end)| &text[start..end]).into()
}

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
        let mut text = query::reference(&mut Context::new(&target));
        text.insert_str(text.find(FIRST).unwrap(), &written_sections(&page));
        expect_test::expect_file![page].assert_eq(&text);
        pages += 1;
    }
    assert_eq!(pages, fs::read_dir(root.join("docs/targets")).unwrap().count());
}
