//! The table as a `static`. A row's `Debug` output is the Rust that builds it.
//!
//! The arrays are written as text: as tokens, a large one takes far longer to print than to compile.

use crate::parallel;
use matcher_runtime::table::Table;
use std::fmt::{Debug, Write};

const LINE: usize = 100;
const INDENT: &str = "        ";
/// Rows up to this long share lines.
const SHORT_ROW: usize = 24;
/// How many rows a thread writes at a time.
const BATCH: usize = 1024;

/// The enums whose variants an array's rows name. `Debug` prints variants bare, and some names
/// belong to several enums, so each array imports only its own.
fn enums_of(array: &str) -> &'static [&'static str] {
    match array {
        "lists" => &["Topic"],
        "kinds" => &["Upper"],
        "roles" => &["Role"],
        "hooks" => &["HookKind"],
        "dispatch" => &["Action"],
        "code" => &["Before", "Op"],
        "lowerings" => &["Choice", "TypeTest"],
        "lowering_steps" => &["LoweringStep", "Ordering", "TypeOf"],
        "hook_args" => &["HookArg"],
        "pieces" => &["Piece"],
        "fixups" => &["Referent"],
        "passes" => &["Carrier"],
        "va_fields" => &["VaField"],
        "jobs" => &["Job"],
        "lines" => &["Line"],
        "givens" => &["Given"],
        "nodes" => &["Operator"],
        "steps" => &["Format", "MemSource", "MemoryOf", "Step"],
        _ => &[],
    }
}

pub(super) fn statics(table: &Table, out: &mut String) {
    let mut fields = String::new();
    macro_rules! name_arrays {
        ($($array:ident: $row:ty, $doc:literal;)*) => {$(
            let name = stringify!($array);
            fields += &format!("{INDENT}{name}: Cow::Borrowed({}),\n", name.to_uppercase());
        )*};
    }
    matcher_runtime::table_arrays!(name_arrays);
    let Table { name, base_features, clobbered, .. } = table;
    let letters: Vec<char> = table.strings.chars().collect();
    let pieces = letters.chunks(LINE - 2 * INDENT.len()).map(String::from_iter);
    *out += &format!(
        "\
/// The target, ready for use.
#[allow(dead_code)]
pub static TARGET: ::matcher_runtime::Target =
    ::matcher_runtime::Target::validated_at_build_time(table::table());

#[allow(unused_imports)]
mod table {{
    extern crate alloc;

    use ::matcher_runtime::{{Features, expr::*, ir::*, table::*}};
    use alloc::borrow::Cow;

    pub const fn table() -> Table {{ Table {{
        strings: Cow::Borrowed(STRINGS),
        name: {name:?},
        base_features: {base_features:?},
        clobbered: {clobbered:#x},
{fields}    }} }}

    static STRINGS: &str = concat!(
"
    );
    *out += &lines(&pieces.collect::<Vec<_>>());
    *out += "    );\n";
    macro_rules! write_arrays {
        ($($array:ident: $row:ty, $doc:literal;)*) => {$(
            array(stringify!($array), stringify!($row), $doc, &table.$array, out);
        )*};
    }
    matcher_runtime::table_arrays!(write_arrays);
    *out += "}\n";
}

fn array(name: &str, row: &str, doc: &str, rows: &[impl Debug + Sync], out: &mut String) {
    *out += &format!("\n    /// {doc}\n    static {}: &[{row}] =", name.to_uppercase());
    let imports: Vec<_> = enums_of(name).iter().map(|name| format!("{name}::*")).collect();
    let (open, close) = match imports.is_empty() {
        true => (String::new(), ""),
        false => (format!(" {{ use {{{}}};", imports.join(", ")), " }"),
    };
    *out += &format!("{open} &[\n");
    let batches = Vec::from_iter(rows.chunks(BATCH));
    parallel::stream(&batches, rows.len(), |rows| lines(rows), |text| *out += &text);
    *out += &format!("    ]{close};\n");
}

/// The rows with a comma after each. Short ones share lines.
fn lines(rows: &[impl Debug]) -> String {
    let (mut out, mut line_start) = (String::with_capacity(rows.len() * LINE), 0);
    for row in rows {
        out += if out.len() == line_start { INDENT } else { " " };
        let row_start = out.len();
        let _ = write!(out, "{row:?},");
        if out.len() - row_start > SHORT_ROW || out.len() - line_start + SHORT_ROW >= LINE {
            out.push('\n');
            line_start = out.len();
        }
    }
    out.extend((out.len() != line_start).then_some('\n'));
    out
}
