//! `gisel translate`, which shows what the back end is given. It is for debugging.

use crate::failure::Failure;
use crate::options::{MachineArgs, OutputArgs};
use crate::{compile::wasm32, input::Input, pipeline::Job, rules::triple_of};
use llvm_translator::{Error, Translator, Unit};
use matcher_runtime::{ir::Function, mir, verify::Verifier};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR as text, or for wasm32 what `llc -stop-before=stack-protector` makes of it
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let input = Input::read(&args.input)?;
    if input.text.starts_with("--- |") {
        let filled = wasm32::fill(&Job::new(&input, &args.machine)?).map_err(Failure::input)?;
        return args.output.write(&[filled.text]);
    }
    let source = input.module()?;
    let rules = args.machine.load_for(&input, triple_of(&source))?;
    let located = |error: Error| {
        let lead = if error.is_unsupported() { "the translator does not handle " } else { "" };
        input.error(error.span().range(), format!("{lead}{error}"))
    };
    let unit = Unit::new(rules.target(), &source).map_err(located)?;
    let (mut translator, mut function) = (Translator::new(&unit), Function::new());
    let (mut verifier, mut documents) = (Verifier::new(), Vec::new());
    for &id in unit.functions() {
        let name = &unit.module[id].name;
        if args.function.as_ref().is_none_or(|wanted| wanted == name) {
            translator.translate(id, &mut function).map_err(located)?;
            let fault = |fault| Failure::input(format!("`{name}` is translated wrongly: {fault}"));
            verifier.generic(rules.target(), &function).map_err(fault)?;
            documents.push(mir::print(rules.target(), &function, name));
        }
    }
    match &args.function {
        Some(name) if documents.is_empty() => {
            Err(Failure::usage(format!("{} defines no function `{name}`", input.name)))
        }
        _ => args.output.write(&documents),
    }
}
