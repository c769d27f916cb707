//! Spellings that llc takes and never prints.

use crate::{TINY, select};
use matcher_runtime::mir;

/// Selecting it adds every key that the writer can add.
const PLAIN: &str = "\
---
name: f
tracksRegLiveness: true
registers:
  - { id: 0, class: gprb }
body: |
  bb.0:
    %0:gprb(s32) = G_FCONSTANT float 2.0
    %1:gprb(s32) = G_ADD %0, %0
    %2:gprb(p0) = COPY $r0
    G_STORE %1, %2 :: (store (s32))
    CALL @g, csr, implicit %1
...
";

fn indented(text: &str) -> String {
    let indent = |line: &str| if line.starts_with(['-', '.']) { "" } else { "   " };
    text.lines().map(|line| format!("{}{line}\n", indent(line))).collect()
}

#[test]
fn directives_and_empty_documents_are_copied() {
    let selected = select(PLAIN).unwrap();
    for frame in [
        "%YAML 1.2\nF",
        "%TAG ! tag:x,2000:\n%YAML 1.2\nF%YAML 1.2\nF",
        "---\n...\nF",
        "---\n---\nF---\n",
        "F---\n...\nF---\n---\n...\n",
        "---\n...\n--- |\n  @g = external global i8\n...\n---\n...\nF",
    ] {
        for end in ["...\n", ""].into_iter().filter(|end| !end.is_empty() || !frame.contains("F%"))
        {
            let framed = |text: &str| frame.replace('F', &text.replace("...\n", end));
            assert_eq!(select(&framed(PLAIN)).unwrap(), framed(&selected), "{frame}");
        }
    }
}

#[test]
fn keys_may_all_be_indented() {
    let selected = select(PLAIN).unwrap();
    assert!(selected.contains("\nconstants:\n") && selected.contains("\nframeInfo:\n"));
    assert_eq!(select(&indented(PLAIN).repeat(2)).unwrap(), indented(&selected).repeat(2));
    let uneven = indented(PLAIN).replace("   body", " body");
    assert!(select(&uneven).unwrap_err().1.contains("indented alike"));
}

#[test]
fn commas_and_comments_among_operands_change_nothing() {
    let body = |text: &str| mir::print_body(&TINY, &mir::parse(&TINY, text).unwrap());
    for (plain, typed) in [
        ("%0, %0", "%0, %0,"),
        ("%0, %0", "%0, %0 , ; Last."),
        ("%2 ::", "%2, ::"),
        ("implicit %1", "implicit %1,"),
        ("G_ADD %0, %0", "/* a */ G_ADD /* b */ %0 /* c */, /* d */ %0 /* e */"),
        ("%1:gprb(s32) =", "/* a */ %1 /* b */ : /* c */ gprb /* d */ (s32) /* e */ ="),
        ("float 2.0", "float /* a */ 2.0"),
        (":: (store (s32))", "/* a */ :: /* b */ (store (s32)) /* d */"),
        ("bb.0:", "bb.0 /* a */ : /* b */"),
    ] {
        assert!(PLAIN.contains(plain));
        assert_eq!(body(&PLAIN.replace(plain, typed)), body(PLAIN), "{typed}");
    }
}
