//! Works on the MIR that passes between the two runs of `llc`.

mod documents;
mod expressions;

pub use documents::{Function, functions, mark_failed};

use crate::{Handover, Plan, screen::screen};
use llvm_reader::Reader;
use std::collections::HashSet;

/// The selector's input.
#[derive(Debug)]
pub struct Mended {
    /// Its text.
    pub text: String,
    /// Every function that is marked `failedISel` in it.
    pub handovers: Vec<Handover>,
}

impl Plan {
    /// Turns the front half's output into the selector's input. LLVM's passes on IR add constructs
    /// of their own, such as stack protectors, so each function is judged again as they left it.
    ///
    /// # Errors
    ///
    /// If the text is not MIR with a module.
    pub fn mend(&self, mir: &str) -> Result<Mended, String> {
        let module = documents::module(mir)?;
        let (mut reader, mut handovers) = (Reader::new(&module), Vec::new());
        let mut judge = |function: &Function| {
            if function.failed {
                return Err("its passes before selection gave up on it".into());
            }
            let id = module.find(&*function.name).ok_or("MIR text cannot hold its name")?;
            let body = reader.body(id).map_err(|error| error.to_string())?;
            screen(self, body, &HashSet::new()).map_err(|doubt| doubt.reason())?;
            for (fault, words) in &self.profile.written.signs_of_faults {
                if function.text.lines().any(|line| words.iter().all(|word| line.contains(word))) {
                    return Err(format!("its passes before selection {fault}"));
                }
            }
            if shares_a_stack_object(function) {
                return Err("MIR text cannot hold two variables in one stack object".into());
            }
            if function.handles_exceptions() {
                return Err("MIR text cannot hold its exception tables".to_owned());
            }
            Ok(())
        };
        let text = documents::rewrite(mir, |function| {
            let reason = if self.translates() { None } else { judge(function).err() }?;
            handovers.push(Handover { function: function.name.to_string(), reason, span: None });
            Some(function.emptied())
        });
        Ok(Mended { text, handovers })
    }

    /// Turns the selector's output into the input of the passes after selection.
    pub fn finish(&self, mir: &str) -> String {
        let mir = match self.translates() {
            true => documents::without_failed(mir),
            false => {
                documents::rewrite(mir, |function| function.failed.then(|| function.emptied()))
            }
        };
        expressions::numbered(&mir)
    }
}

/// `llc` runs the descriptions of such variables together, as in `'!7!8'`, and cannot read them back.
fn shares_a_stack_object(function: &Function) -> bool {
    let variables = function.text.split("debug-info-variable: '!").skip(1);
    { variables }.any(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('!'))
}
