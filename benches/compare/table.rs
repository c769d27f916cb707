//! Results as Markdown.

use std::fmt;

/// A table whose first row is its heading.
pub struct Table(Vec<Vec<String>>);

impl Table {
    /// The heading and each row are cells separated by `|`.
    pub fn new(heading: &str, rows: impl IntoIterator<Item = String>) -> Self {
        let cells = |row: String| row.split('|').map(|cell| cell.trim().to_owned()).collect();
        Self(std::iter::once(heading.to_owned()).chain(rows).map(cells).collect())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| {
            self.0.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0)
        };
        let rule = (0..self.0[0].len()).map(|column| match column {
            0 => "-".repeat(width(0)),
            _ => format!("{:->1$}", ":", width(column)),
        });
        let rule = rule.collect();
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            write!(f, "| {:<1$} |", row[0], width(0))?;
            for (column, cell) in row.iter().enumerate().skip(1) {
                write!(f, " {cell:>0$} |", width(column))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
