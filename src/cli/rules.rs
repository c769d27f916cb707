//! Finds the rules that a call asks for: built in, or read from a folder.

use crate::claims::{Use, claim};
use crate::{failure::Failure, input::Input, options::RulesArgs};
use gisel::{Bundled, TARGETS};
use matcher_gen::{Compiled, model::Model};
use matcher_runtime::{Target, mir::Module};
use std::sync::OnceLock;

/// A target that is ready to run.
pub enum Rules {
    /// Its sources are read only if something asks for them.
    Bundled(&'static Bundled, OnceLock<(Model, Compiled)>),
    Folder((Model, Compiled)),
}

pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().map(|bundled| bundled.name)
}

fn bundled_model(bundled: &Bundled) -> Result<Model, Failure> {
    let mut read = |path: &str| {
        let source = bundled.sources.iter().find(|(known, _)| *known == path);
        source.map(|(_, text)| (*text).to_owned()).ok_or_else(|| "it is not built in".to_owned())
    };
    Ok(matcher_gen::load(bundled.sources[0].0, &mut read)?)
}

fn compiled(model: Model) -> Result<(Model, Compiled), Failure> {
    let compiled = matcher_gen::compile(&model)?;
    Ok((model, compiled))
}

impl RulesArgs {
    fn bundled(&self) -> Result<&'static Bundled, Failure> {
        TARGETS.iter().find(|bundled| Some(bundled.name) == self.target.as_deref()).ok_or_else(
            || {
                let names = bundled_names().collect::<Vec<_>>().join(", ");
                Failure::usage(format!(
                    "no target is named: give --target ({names}) or --rules DIR"
                ))
            },
        )
    }

    /// The checked rules, not yet compiled.
    pub fn model(&self) -> Result<Model, Failure> {
        match &self.rules {
            Some(folder) => {
                let model = matcher_gen::load_dir(folder)?;
                model.sources.paths().try_for_each(|path| claim(path.as_ref(), Use::Read))?;
                Ok(model)
            }
            None => bundled_model(self.bundled()?),
        }
    }

    /// The rules that the call names.
    pub fn load(&self) -> Result<Rules, Failure> {
        match &self.rules {
            Some(_) => Ok(Rules::Folder(compiled(self.model()?)?)),
            None => Ok(Rules::Bundled(self.bundled()?, OnceLock::new())),
        }
    }

    /// The rules that the call names, which must suit the module; or else those for its triple.
    pub fn load_for(&self, input: &Input, module: &Module) -> Result<Rules, Failure> {
        let Some((triple, span)) = module.triple() else { return self.load() };
        if self.target.is_none() && self.rules.is_none() {
            let bundled = Bundled::for_triple(triple);
            return bundled.map(|bundled| Rules::Bundled(bundled, OnceLock::new())).ok_or_else(
                || {
                    let names = bundled_names().collect::<Vec<_>>().join(", ");
                    input.error(span, format!("no built-in target ({names}) serves `{triple}`"))
                },
            );
        }
        self.load()?.suiting(input, module)
    }
}

impl Rules {
    /// These rules, unless the module is for another target.
    pub fn suiting(self, input: &Input, module: &Module) -> Result<Rules, Failure> {
        let target = self.target();
        match module.triple() {
            Some((triple, span))
                if !target.table().triples.is_empty() && !target.has_architecture_of(triple) =>
            {
                let name = target.name();
                Err(input.error(span, format!("this file is for `{triple}`, not for {name}")))
            }
            _ => Ok(self),
        }
    }

    pub fn target(&self) -> &Target {
        match self {
            Rules::Bundled(bundled, _) => bundled.target,
            Rules::Folder((_, compiled)) => &compiled.target,
        }
    }

    /// The rules as written, and what the generator made of them.
    pub fn source(&self) -> Result<&(Model, Compiled), Failure> {
        match self {
            Rules::Folder(source) => Ok(source),
            Rules::Bundled(bundled, cell) => match cell.get() {
                Some(source) => Ok(source),
                None => compiled(bundled_model(bundled)?).map(|source| cell.get_or_init(|| source)),
            },
        }
    }

    /// Refuses rules that call Rust, which only a program built with them can run.
    pub fn refuse_hooks(&self) -> Result<(), Failure> {
        let Rules::Folder((model, _)) = self else { return Ok(()) };
        let Some(hook) = model.hooks.first() else { return Ok(()) };
        let fault =
            matcher_gen::source::Diagnostic::new(hook.span, "the command cannot run a hook")
                .help("hooks are Rust: build these rules into your own program, from its build.rs");
        Err(Failure::rendered(fault.render(&model.sources, true)))
    }
}
