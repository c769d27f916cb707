//! Errors and warnings on standard error, and the exit status.
//!
//! Text is always coloured here; the stream drops the colour unless it is wanted.

use clap::builder::styling::AnsiColor;
use std::{fmt::Display, io::Write, process::ExitCode};

/// Why a subcommand stops.
#[derive(Debug)]
pub struct Failure {
    text: String,
    status: u8,
}

impl Failure {
    /// The input is at fault.
    pub fn input(message: impl Display) -> Failure {
        Failure::rendered(titled("error", AnsiColor::BrightRed, message))
    }

    /// The call is wrong.
    pub fn usage(message: impl Display) -> Failure {
        Failure { status: 2, ..Failure::input(message) }
    }

    /// The input is at fault, and `text` already says so in full.
    pub fn rendered(text: impl Into<String>) -> Failure {
        Failure { text: text.into(), status: 1 }
    }

    /// Both failures, one after the other.
    pub fn and(self, next: Failure) -> Failure {
        let text = format!("{}\n{}", self.text.trim_end(), next.text);
        Failure { text, status: self.status.max(next.status) }
    }

    /// Its first line, with no colour and no title.
    pub fn gist(&self) -> String {
        let text = anstream::adapter::strip_str(&self.text).to_string();
        text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
    }

    /// Prints the failure and gives its exit status.
    pub fn report(self) -> ExitCode {
        say(&self.text);
        self.status.into()
    }
}

impl From<matcher_gen::Faults> for Failure {
    fn from(faults: matcher_gen::Faults) -> Failure {
        Failure::rendered(faults.render(true))
    }
}

/// Prints a warning.
pub fn warn(message: impl Display) {
    say(&titled("warning", AnsiColor::Yellow, message));
}

/// A message that quotes names from the user's file, with their control characters as escapes.
/// Such a name can then neither pass for another message nor be mistaken for another name.
pub fn one_line(message: &str) -> String {
    let shown = |letter: char| match letter.is_control() {
        true => letter.escape_debug().to_string(),
        false => letter.into(),
    };
    message.chars().map(shown).collect()
}

fn titled(title: &str, colour: AnsiColor, message: impl Display) -> String {
    let style = colour.on_default().bold();
    let is_hidden = |character: char| character.is_control() && character != '\n';
    format!("{style}{title}{style:#}: {}", message.to_string().replace(is_hidden, "\u{fffd}"))
}

/// Prints a message that is complete.
pub fn say(text: &str) {
    // If standard error is closed, there is nowhere left to say so.
    _ = writeln!(anstream::stderr().lock(), "{}", text.trim_end());
}
