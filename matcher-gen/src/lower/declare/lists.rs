//! `Serves`, `Harmless` and `Refuses`.

use super::super::Lowerer;
use super::super::names::twice;
use super::super::terms::{Checked, fault};
use super::room;
use crate::model::{ListName, Listing};
use crate::source::{Name, Term};
use matcher_runtime::ir::opcode::SHARED;
use matcher_runtime::table::Topic;

const TOPICS: [(&str, Topic); 10] = [
    ("systems", Topic::System),
    ("environments", Topic::Environment),
    ("code_models", Topic::CodeModel),
    ("module_flags", Topic::ModuleFlag),
    ("processors", Topic::Processor),
    ("features", Topic::TargetFeature),
    ("conventions", Topic::Convention),
    ("attributes", Topic::Attribute),
    ("symbols", Topic::SymbolProperty),
    ("pseudos", Topic::Pseudo),
];
const MAX_NAMES: usize = 20_000;
/// Each is tried in turn.
const MAX_PREFIXES: usize = 500;

impl Lowerer {
    pub(in crate::lower) fn serves(&mut self, term: &Term) -> Checked<()> {
        let ([topic, names], options) =
            term.expect_form("Serves(list, [names], {options})", &["on", "off"])?;
        let mut features = Vec::new();
        for (key, sign) in [("off", '-'), ("on", '+')] {
            for feature in self.names.feature_set(options.list(key))?.members() {
                let name = &self.model.features[usize::from(feature.0)].llvm_name;
                features.push(format!("{sign}{name}"));
            }
        }
        self.list(topic, names, None, features.join(","))
    }

    pub(in crate::lower) fn harmless(&mut self, term: &Term) -> Checked<()> {
        let [topic, names] = term.expect_args("Harmless(list, [names])")?;
        self.list(topic, names, None, String::new())
    }

    pub(in crate::lower) fn refuses(&mut self, term: &Term) -> Checked<()> {
        let [topic, names, why] = term.expect_args("Refuses(list, [names], \"why\")")?;
        self.list(topic, names, Some(why.expect_string()?.clone()), String::new())
    }

    /// The option `refuses` of `Target`, which gives no reason and may repeat a name.
    pub(super) fn refuse_features(&mut self, names: &[Term]) -> Checked<()> {
        for term in names {
            let name = ListName { is_prefix: false, text: format!("+{}", term.expect_string()?) };
            let listing =
                Listing { span: term.span, refusal: Some("".into()), features: String::new() };
            self.model.lists.insert((Topic::TargetFeature, name), listing);
        }
        Ok(())
    }

    fn list(
        &mut self,
        topic: &Term,
        names: &Term,
        refusal: Option<Name>,
        features: String,
    ) -> Checked<()> {
        let topic = topic.expect_choice("list", &TOPICS)?;
        for term in names.items() {
            let (written, span, lists) = (term.expect_string()?, term.span, &mut self.model.lists);
            let is_pseudo = |name: &str| !name.starts_with("G_") && name == &**written;
            if topic == Topic::Pseudo && !SHARED.iter().any(|shared| is_pseudo(shared.name)) {
                return fault(span, format!("`{written}` is no shared pseudo-instruction"));
            }
            let is_unsigned = topic == Topic::TargetFeature && !written.starts_with(['+', '-']);
            let text = format!("{}{written}", if is_unsigned { "+" } else { "" });
            let stem = text.strip_suffix('*');
            let name = ListName { is_prefix: stem.is_some(), text: stem.unwrap_or(&text).into() };
            room(lists.len(), MAX_NAMES, "listed names", span)?;
            if name.is_prefix {
                let prefixes = lists.keys().filter(|(_, other)| other.is_prefix).count();
                room(prefixes, MAX_PREFIXES, "listed names that end in `*`", span)?;
            }
            let listing = Listing { span, refusal: refusal.clone(), features: features.clone() };
            if let Some(first) = lists.insert((topic, name), listing) {
                return Err(twice("name", written, span, first.span));
            }
        }
        Ok(())
    }
}
