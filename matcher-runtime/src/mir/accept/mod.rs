//! Decides, by a target's lists, whether its rules serve a module and each function in it.

mod features;
mod symbols;

use super::{Error, Parsed};
use crate::ir::SymbolFacts;
use crate::table::Topic;
use crate::{Features, Target};
use alloc::{borrow::Cow, boxed::Box, format, string::ToString, vec, vec::Vec};
use core::ops::Range;
use features::Change;
use hashbrown::HashMap;
use llvm_reader::{Attribute, AttributeValue, Convention, FlagValue, Global, Module, Overrides};

/// The names of the values of the module flag `Code Model`.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// Says what a target accepts of one module, and works out each function's features.
///
/// A refusal is an [`Error`] that is marked `undeclared`, at the bytes that the lists do not accept.
pub struct Acceptor<'a> {
    target: &'a Target,
    module: &'a Module<'a>,
    overrides: Overrides<'a>,
    pub(super) pic: bool,
    pie: bool,
    /// What the module as a whole does to the features, and then what the overrides do.
    whole: Parsed<Change>,
    last: Parsed<Change>,
    /// The verdict on each attribute, by where it starts: many functions share a group.
    attributes: HashMap<u32, Parsed<Change>>,
    /// Many groups in turn share a list of hundreds of features.
    feature_lists: HashMap<&'a str, Change>,
    /// The facts of each global that has been accepted.
    symbols: Vec<Option<SymbolFacts>>,
}

impl<'a> Acceptor<'a> {
    /// Judges the module as a whole. Its functions and symbols are judged on demand.
    pub fn new(target: &'a Target, module: &'a Module<'a>, overrides: Overrides<'a>) -> Self {
        let mut acceptor = Acceptor {
            target,
            module,
            overrides,
            pic: overrides.is_pic(module),
            pie: module.has_flag("PIE Level"),
            whole: Ok(Change::default()),
            last: Ok(Change::default()),
            attributes: HashMap::new(),
            feature_lists: HashMap::new(),
            symbols: vec![None; module.globals.len()],
        };
        acceptor.whole = acceptor.triple().and_then(|own| Ok(own.then(acceptor.flags()?)));
        acceptor.last = acceptor.overridden();
        acceptor
    }

    /// Whether the rules serve the module's system, code model and flags. Its architecture is for
    /// [`Target::has_architecture_of`] to judge.
    pub fn module(&self) -> Result<(), Error> {
        Ok(self.whole.clone().map(drop)?)
    }

    /// The features of a function, unless the rules do not serve its module, convention, processor,
    /// features or attributes.
    pub fn function(&mut self, function: &'a Global<'a>) -> Result<Features, Error> {
        Ok(self.features_of(Some(function), function.name_span.range())?)
    }

    /// Whether the rules serve the convention of a function or a call.
    pub fn convention(&self, convention: Convention) -> Result<(), Error> {
        Ok(self.of_convention(convention).map(drop)?)
    }

    /// Whether the rules serve an attribute of a call, or of the function that is called.
    pub fn call_attribute(&self, attribute: &Attribute) -> Result<(), Error> {
        let (name, span) = (&*attribute.name, attribute.span.range());
        if matches!(name, "target-cpu" | "target-features" | "optsize" | "minsize") {
            return Ok(());
        }
        Ok(self.judge_pair(Topic::Attribute, name, &value_of(attribute), span).map(drop)?)
    }

    /// A function that the module does not list has no attributes. `name` is where it is named.
    pub(super) fn features_of(
        &mut self,
        global: Option<&'a Global<'a>>,
        name: Range<usize>,
    ) -> Parsed<Features> {
        let mut change = self.whole.clone()?;
        if let Some((global, function)) = global.and_then(|own| Some((own, own.function()?))) {
            change = change.then(self.of_convention(function.convention)?);
            // The list of features has the last word, wherever it stands.
            let mut list = Change::default();
            for attribute in self.module.attributes(global.attributes) {
                let own = self.of_attribute(attribute)?;
                let part =
                    if attribute.name == "target-features" { &mut list } else { &mut change };
                *part = part.then(own);
            }
            change = change.then(list);
        }
        let last = self.last.clone().map_err(|error| Error { span: name, ..*error })?;
        Ok(change.then(last).applied_to(self.target.base_features()))
    }

    fn triple(&self) -> Parsed<Change> {
        let Some((triple, span)) = &self.module.triple else { return Ok(Change::default()) };
        let table = self.target.table();
        let parts: Vec<_> = triple.split('-').skip(1).collect();
        let listed = |topic, part| table.listed(topic, &versionless(part));
        let mut change = Change::default();
        for (index, &part) in parts.iter().enumerate() {
            let row = listed(Topic::System, part).or(listed(Topic::Environment, part));
            // Any word can name a vendor. It is known for one by the system that follows it.
            let is_system = |&next| listed(Topic::System, next).is_some() && next != "unknown";
            if row.is_none() && index == 0 && parts.get(1).is_some_and(is_system) {
                continue;
            }
            let is_last = index >= 2 && table.is_closed(Topic::Environment);
            let guess = if is_last { Topic::Environment } else { Topic::System };
            let topic = row.map_or(guess, |row| row.topic);
            change = change.then(self.judge(topic, &versionless(part), span.range())?);
        }
        Ok(change)
    }

    fn flags(&self) -> Parsed<Change> {
        self.module.flags.iter().try_fold(Change::default(), |change, flag| {
            let value = match &flag.value {
                FlagValue::Number(number) => number.to_string().into(),
                FlagValue::Text(text) => Cow::Borrowed(&**text),
                FlagValue::Other => "".into(),
            };
            let own = if flag.name == "Code Model" {
                let named = value.parse().ok().and_then(|number: usize| CODE_MODELS.get(number));
                self.judge(Topic::CodeModel, &[named.unwrap_or(&&*value)], flag.span.range())
            } else {
                self.judge_pair(Topic::ModuleFlag, &flag.name, &value, flag.span.range())
            };
            Ok(change.then(own?))
        })
    }

    fn of_convention(&self, convention: Convention) -> Parsed<Change> {
        let (name, span) = (convention.name(), convention.span.range());
        Change::of_feature(self.target, name, true)
            .map_or_else(|| self.judge(Topic::Convention, &[name], span), Ok)
    }

    fn of_attribute(&mut self, attribute: &'a Attribute<'a>) -> Parsed<Change> {
        if let Some(known) = self.attributes.get(&attribute.span.start) {
            return known.clone();
        }
        let (name, span) = (&*attribute.name, attribute.span.range());
        let verdict = match name {
            "target-cpu" => self.of_processor(attribute.text(), span),
            "target-features" => self.of_features(attribute.text(), span),
            "optsize" | "minsize" if !attribute.quoted => Ok(Change::on(Features::OPT_SIZE)),
            _ => self.judge_pair(Topic::Attribute, name, &value_of(attribute), span),
        };
        self.attributes.insert(attribute.span.start, verdict.clone());
        verdict
    }

    /// A list may name something with one value, as `name=value`, or with any.
    fn judge_pair(
        &self,
        topic: Topic,
        name: &str,
        value: &str,
        span: Range<usize>,
    ) -> Parsed<Change> {
        match value {
            "" => self.judge(topic, &[name], span),
            _ => self.judge(topic, &[&format!("{name}={value}"), name], span),
        }
    }

    /// Looks up the spellings of one name, the fullest first.
    fn judge(&self, topic: Topic, spellings: &[&str], span: Range<usize>) -> Parsed<Change> {
        let table = self.target.table();
        match table.listed(topic, spellings) {
            Some(row) => match row.refusal {
                Some(why) => Err(self.refusal(topic, spellings[0], table.str(why), span)),
                None => Ok(Change::of_list(self.target, table.str(row.features))),
            },
            None if table.is_closed(topic) => Err(self.refusal(topic, spellings[0], "", span)),
            None => Ok(Change::default()),
        }
    }

    #[cold]
    fn refusal(&self, topic: Topic, name: &str, why: &str, span: Range<usize>) -> Box<Error> {
        const MAX_QUOTED: usize = 100;
        let (noun, name) = match (topic, name.split_at_checked(1)) {
            (Topic::TargetFeature, Some(("-", name))) => ("code without the feature", name),
            (Topic::TargetFeature, _) => ("the feature", name.trim_start_matches('+')),
            (Topic::System, _) => ("the system", name),
            (Topic::Environment, _) => ("the environment", name),
            (Topic::CodeModel, _) => ("the code model", name),
            (Topic::ModuleFlag, _) => ("the module flag", name),
            (Topic::Processor, _) => ("the `target-cpu`", name),
            (Topic::Convention, _) => ("the calling convention", name),
            (Topic::Attribute, _) => ("the attribute", name),
            (Topic::SymbolProperty, _) => ("a symbol with", name),
            (Topic::Pseudo, _) => ("the instruction", name),
        };
        let (target, colon) = (self.target.name(), if why.is_empty() { "" } else { ": " });
        let message =
            format!("the {target} rules do not cover {noun} `{name:.MAX_QUOTED$}`{colon}{why}");
        Box::new(Error { span, message: message.into(), undeclared: true })
    }
}

/// A part of a triple, and the same without the version that may end it.
fn versionless(part: &str) -> [&str; 2] {
    [part, part.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')]
}

fn value_of<'a>(attribute: &'a Attribute) -> Cow<'a, str> {
    match attribute.value {
        AttributeValue::Number(number) => number.to_string().into(),
        _ => attribute.text().into(),
    }
}
