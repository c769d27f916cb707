//! The table as a `static`. A row's `Debug` output is the Rust that builds it.
//!
//! The arrays are written as text: as tokens, a large one takes far longer to print than to compile.

use matcher_runtime::table::Table;
use std::fmt::Debug;

const LINE: usize = 100;
const INDENT: &str = "        ";
/// Rows up to this long share lines.
const SHORT_ROW: usize = 24;

/// The enums whose variants an array's rows name. `Debug` prints variants bare, and some names
/// belong to several enums, so each array imports only its own.
fn enums_of(array: &str) -> &'static [&'static str] {
    match array {
        "kinds" => &["Upper"],
        "roles" => &["Role"],
        "hooks" => &["HookKind"],
        "dispatch" => &["Action"],
        "code" => &["Before", "Op"],
        "nodes" => &["Operator"],
        "steps" => &["Format", "MemSource", "MemoryOf", "Step"],
        _ => &[],
    }
}

pub(super) fn statics(table: &Table) -> String {
    let (mut fields, mut arrays) = (String::new(), String::new());
    macro_rules! each_array {
        ($($array:ident: $row:ty, $doc:literal;)*) => {$(
            let name = stringify!($array);
            fields += &format!("{INDENT}{name}: Cow::Borrowed({}),\n", name.to_uppercase());
            arrays += &array(name, stringify!($row), $doc, &table.$array);
        )*};
    }
    matcher_runtime::table_arrays!(each_array);
    let Table { name, base_features, clobbered, .. } = table;
    let letters: Vec<char> = table.strings.chars().collect();
    let pieces = letters.chunks(LINE - 2 * INDENT.len()).map(String::from_iter);
    let strings = lines(&pieces.collect::<Vec<_>>());
    format!(
        "\
/// The target, ready for use.
#[allow(dead_code)]
pub static TARGET: ::matcher_runtime::Target =
    ::matcher_runtime::Target::validated_at_build_time(table::table());

#[allow(unused_imports)]
mod table {{
    extern crate alloc;

    use ::matcher_runtime::{{expr::*, ir::*, table::*}};
    use alloc::borrow::Cow;

    pub const fn table() -> Table {{ Table {{
        strings: Cow::Borrowed(STRINGS),
        name: {name:?},
        base_features: {base_features:#x},
        clobbered: {clobbered:#x},
{fields}    }} }}

    static STRINGS: &str = concat!(
{strings}    );
{arrays}}}
"
    )
}

fn array(name: &str, row: &str, doc: &str, rows: &[impl Debug]) -> String {
    let head = format!("\n    /// {doc}\n    static {}: &[{row}] =", name.to_uppercase());
    let imports: Vec<_> = enums_of(name).iter().map(|name| format!("{name}::*")).collect();
    if rows.is_empty() {
        format!("{head} &[];\n")
    } else if imports.is_empty() {
        format!("{head} &[\n{}    ];\n", lines(rows))
    } else {
        format!("{head} {{ use {{{}}}; &[\n{}    ] }};\n", imports.join(", "), lines(rows))
    }
}

/// The rows with a comma after each: one a line, unless all are short.
fn lines(rows: &[impl Debug]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| format!("{row:?},")).collect();
    let longest = rows.iter().map(String::len).max().unwrap_or(0);
    let per_line = if longest > SHORT_ROW { 1 } else { (LINE - INDENT.len()) / (longest + 1) };
    rows.chunks(per_line).map(|line| format!("{INDENT}{}\n", line.join(" "))).collect()
}
