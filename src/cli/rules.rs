//! Finds the rules that a call asks for: built in, or read from a folder.

use crate::claims::{Use, claim};
use crate::failure::{Failure, warn};
use crate::input::Input;
use crate::options::{MachineArgs, RulesArgs};
use gisel::{Bundled, TARGETS};
use llc_bridge::Profile;
use matcher_gen::{Compiled, Read, model::Model};
use matcher_runtime::{Target, mir::Acceptor};
use std::path::{Path, PathBuf};
use std::{ops::Range, sync::OnceLock};

/// Rules last as long as the process, since freeing them piece by piece takes milliseconds.
type Source = &'static (Model, Compiled);

/// A module's `target triple`, and where that stands.
pub type Triple<'a> = (&'a str, Range<usize>);

/// A target that is ready to run.
pub enum Rules {
    /// Its sources are read only if something asks for them.
    Bundled(&'static Bundled, OnceLock<Source>),
    Folder(Source),
}

pub fn triple_of<'a>(module: &'a llvm_reader::Module) -> Option<Triple<'a>> {
    module.triple.as_ref().map(|(triple, span)| (&**triple, span.range()))
}

pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().map(|bundled| bundled.name)
}

/// The text of a file that is built in.
fn built_in(files: &[(&str, &str)], path: &str) -> Result<String, String> {
    let file = files.iter().find(|(known, _)| Path::new(known) == Path::new(path));
    file.map(|(_, text)| (*text).to_owned()).ok_or_else(|| "it is not built in".to_owned())
}

/// The path of the first file in a target's folder.
pub fn root_of(folder: &Path) -> String {
    folder.join("target.ron").to_string_lossy().into_owned()
}

/// The text of a file of a target's folder, or of a bundled one that it includes.
pub fn read_rules(path: &str) -> Result<String, String> {
    match path.starts_with(matcher_gen::BUNDLED) {
        true => built_in(gisel::RULES, path),
        false => matcher_gen::read_file(path),
    }
}

fn bundled_model(bundled: &Bundled) -> Result<Model, Failure> {
    Ok(matcher_gen::load(bundled.sources[0].0, &mut |path| built_in(bundled.sources, path))?)
}

fn compiled(model: Model) -> Result<Source, Failure> {
    let compiled = matcher_gen::compile(&model)?;
    Ok(Box::leak(Box::new((model, compiled))))
}

impl MachineArgs {
    /// The rules to run on an input: those that the call names, or else those for its triple.
    pub fn load_for(&self, input: &Input, triple: Option<Triple>) -> Result<Rules, Failure> {
        let rules = self.rules.load_for(input, triple)?;
        rules.refuse_hooks()?;
        // LLVM has many features that no rule depends on, so an unknown one is no error.
        let target = rules.target();
        let is_unknown = |name: &&str| !Acceptor::knows_feature(target, name);
        let unknown = Vec::from_iter(self.feature_names().filter(is_unknown)).join(", ");
        if !unknown.is_empty() {
            warn(format!("the rules for {} know no feature {unknown}", target.name()));
        }
        Ok(rules)
    }
}

impl RulesArgs {
    /// Whether the call names any rules.
    pub fn is_given(&self) -> bool {
        self.target.is_some() || self.rules.is_some()
    }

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

    /// Gives `work` the path of the rules' first file, and a way to read them all.
    pub fn with_files<T>(&self, work: impl FnOnce(&str, &mut Read) -> T) -> Result<T, Failure> {
        let Some(folder) = &self.rules else {
            let sources = self.bundled()?.sources;
            return Ok(work(sources[0].0, &mut |path| built_in(sources, path)));
        };
        let mut paths = Vec::new();
        let result = work(&root_of(folder), &mut |path| {
            paths.push(path.to_owned());
            read_rules(path)
        });
        paths.retain(|path| !path.starts_with(matcher_gen::BUNDLED));
        paths.iter().try_for_each(|path| claim(path.as_ref(), Use::Read))?;
        Ok(result)
    }

    /// The checked rules, not yet compiled.
    pub fn model(&self) -> Result<Model, Failure> {
        let model = self.with_files(matcher_gen::load)??;
        let warnings = model.warnings.iter().take(matcher_gen::MAX_FAULTS);
        warnings
            .for_each(|warning| crate::failure::say(&warning.render_warning(&model.sources, true)));
        Ok(model)
    }

    /// The rules that the call names.
    pub fn load(&self) -> Result<Rules, Failure> {
        match &self.rules {
            Some(_) => Ok(Rules::Folder(compiled(self.model()?)?)),
            None => Ok(Rules::Bundled(self.bundled()?, OnceLock::new())),
        }
    }

    /// The rules that the call names, which must suit the module; or else those for its triple.
    fn load_for(&self, input: &Input, triple: Option<Triple>) -> Result<Rules, Failure> {
        let Some((triple, span)) = triple else { return self.load() };
        if !self.is_given() {
            let bundled = Bundled::for_triple(triple);
            return bundled.map(|bundled| Rules::Bundled(bundled, OnceLock::new())).ok_or_else(
                || {
                    let names = bundled_names().collect::<Vec<_>>().join(", ");
                    input.error(span, format!("no built-in target ({names}) serves `{triple}`"))
                },
            );
        }
        self.load()?.suiting(input, Some((triple, span)))
    }

    /// The path of the folder's `llc.ron`, if it has one.
    pub fn own_profile(&self) -> Option<PathBuf> {
        Some(self.rules.as_ref()?.join(rule_editor::PROFILE)).filter(|path| path.exists())
    }

    /// What the round trip through llc needs to know. A folder that does not say takes what the
    /// built-in target for the triple says, or else only what holds on every machine.
    pub fn profile(&self, rules: &Rules, triple: Option<&str>) -> Result<Profile, Failure> {
        let input = match (self.own_profile(), rules) {
            (Some(path), _) => Input::read(&path)?,
            (None, Rules::Bundled(bundled, _)) => Input::new("llc.ron", bundled.llc.to_owned()),
            (None, Rules::Folder(_)) => {
                let similar = triple.and_then(Bundled::for_triple);
                Input::new(
                    "llc.ron",
                    similar.map_or(Profile::PLAIN, |bundled| bundled.llc).to_owned(),
                )
            }
        };
        Profile::parse(&input.text).map_err(|error| input.error(error.span, error.message))
    }
}

impl Rules {
    /// These rules, unless the module is for another target.
    pub fn suiting(self, input: &Input, triple: Option<Triple>) -> Result<Rules, Failure> {
        let target = self.target();
        match triple {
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
                None => {
                    compiled(bundled_model(bundled)?).map(|source| *cell.get_or_init(|| source))
                }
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
