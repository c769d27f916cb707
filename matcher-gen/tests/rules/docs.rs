//! The examples in the manual compile. Each page's `ron` blocks together make one target.

fn examples(page: &str) -> String {
    let text = std::fs::read_to_string(format!("../docs/{page}")).unwrap();
    let blocks: Vec<_> =
        text.split("```ron\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(blocks.len() > 3, "{page} has lost its examples");
    blocks.concat()
}

#[test]
fn the_reference_and_the_tablegen_page_compile() {
    for page in ["rules.md", "tablegen.md", "encodings.md", "frames.md"] {
        let model = matcher_gen::load_str(&format!("[\n{}]", examples(page))).unwrap();
        matcher_gen::compile(&model).unwrap();
    }
}
