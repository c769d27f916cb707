//! Differences in the text that must leave the table as it is.

use matcher_runtime::table::Table;

const RULES: &str = r#"[
  Include("machine.ron"),
  // The plain case.
  Rule(add, G_ADD(a, b), ADD(a, b)),
  Rule(addi, G_ADD(a, Imm(c)), ADDI(a, "c
    + 1"), {if: ["c > 0", "c != 7"]})
]
"#;

fn table(text: &str) -> Table {
    matcher_gen::compile(&crate::load_text(text).unwrap()).unwrap().target.table().clone()
}

#[test]
fn files_as_people_save_them_give_the_same_table() {
    for (what, text) in [
        ("the same text", RULES.to_string()),
        ("CRLF", RULES.replace('\n', "\r\n")),
        ("a byte-order mark", format!("\u{feff}{RULES}")),
        (
            "non-ASCII comments",
            RULES
                .replace("plain case.", "größte Fall, 加法 /* ∀ */")
                .replace("Rule(addi", "/* é /* ü */ */ Rule(addi"),
        ),
        ("trailing commas", RULES.replace("b))", "b,),)").replace("\"]})", "\",],},),")),
        ("no final newline", RULES.trim_end().to_string()),
        ("tabs", RULES.replace("  ", "\t")),
    ] {
        assert!(table(&text) == table(RULES), "{what} changed the table");
    }
}

#[test]
fn a_variable_may_share_its_name_with_an_operand_or_a_register() {
    for name in ["d", "zero", "low", "r64"] {
        assert!(
            table(&RULES.replace("(a,", &format!("({name},"))) == table(RULES),
            "`{name}` changed the table"
        );
    }
}
