//! Features, and TableGen's predicates as conditions on them.
//!
//! A predicate is C++ that mostly calls the getters of features. Any other test in it is taken from the
//! predicate's form for the assembler, if it has one, and otherwise becomes a feature of its own.

use crate::read::logic::{Logic, bare};
use crate::read::records::{Dag, Record, Records};
use crate::read::table::Table;
use crate::{Lender, Map, Set, ron};

/// How many features are declared. It leaves room for the user's own.
const MAX_FEATURES: usize = 480;

type Condition = Logic<String>;

pub struct Features<'a> {
    records: &'a Records<'a>,
    features: Vec<&'a Record<'a>>,
    words: &'a Set<String>,
    /// The rules' name of each feature and predicate, where a definition starts with a capital.
    names: Map<&'a str, String>,
    /// The C++ of the predicates that TableGen makes up for hardware modes.
    of_modes: Map<&'a str, &'a str>,
    /// What each test means to the assembler, where a predicate is nothing but that test.
    for_assembler: Map<String, Condition>,
    /// The predicates that are in use.
    used: Map<&'a str, Condition>,
    /// The tests that are no feature of LLVM's, by their names.
    pub unknown: Map<String, String>,
    /// What the chosen hardware mode turns on.
    of_mode: Vec<String>,
}

fn of_dag(dag: &Dag) -> Option<Condition> {
    let mut parts: Vec<_> = dag.parts.iter().map(of_dag).collect::<Option<_>>()?;
    match (dag.head, parts.len()) {
        ("not", 1) => parts.pop().map(Logic::negated),
        ("all_of" | "any_of", 1) => parts.pop(),
        ("all_of", 2..) => Some(Logic::All(parts)),
        ("any_of", 2..) => Some(Logic::Any(parts)),
        ("" | "all_of" | "any_of", _) | (_, 1..) => None,
        (feature, _) => Some(Logic::Is(feature.into())),
    }
}

impl<'a> Features<'a> {
    pub fn new(
        records: &'a Records<'a>,
        table: &Table<'a>,
        mode: &str,
        words: &'a Set<String>,
    ) -> Self {
        let mut for_assembler = Map::default();
        for predicate in records.of_class("Predicate") {
            let Some(meaning) = of_dag(&predicate.dag("AssemblerCondDag")) else { continue };
            let (test, meaning) = match Logic::read(&bare(predicate.text("CondString"))) {
                Logic::Not(test) => (*test, meaning.negated()),
                test => (test, meaning),
            };
            if let Logic::Is(test) = test {
                for_assembler.entry(test).or_insert(meaning);
            }
        }
        let of_modes = table.conditions.iter().filter(|own| records.get(own.0).is_none());
        let (mut names, mut used) = (Map::default(), Set::default());
        let written = records.of_class("Predicate").chain(records.of_class("SubtargetFeature"));
        for record in written.map(|own| own.name).chain(of_modes.clone().map(|own| *own.0)) {
            let name = ron::free(ron::capital(&ron::word(record)), |name| {
                let is_other = name != record && records.get(name).is_some();
                is_other || words.contains(name) || used.contains(name)
            });
            used.insert(name.clone());
            names.insert(record, name);
        }
        let mut all = Features {
            words,
            names,
            features: records.of_class("SubtargetFeature").collect(),
            of_modes: of_modes.map(|(name, code)| (*name, *code)).collect(),
            used: Map::default(),
            unknown: Map::default(),
            of_mode: Vec::new(),
            for_assembler,
            records,
        };
        for predicate in records.get(mode).into_iter().flat_map(|mode| mode.list("Predicates")) {
            if all.add(predicate)
                && let Logic::Is(feature) = &all.used[predicate]
            {
                all.of_mode.push(feature.clone());
            }
        }
        all
    }

    fn code(&self, predicate: &str) -> &'a str {
        let written = self.records.get(predicate).map(|record| record.text("CondString"));
        written.or(self.of_modes.get(predicate).copied()).unwrap_or_default()
    }

    /// The features that a test reads, if it is known to.
    fn meaning(&self, test: &str) -> Option<Condition> {
        let getter = test
            .strip_suffix("()")
            .and_then(|call| call.rsplit(['>', '.']).next())
            .unwrap_or_default();
        if getter == "isPositionIndependent" {
            return Some(Logic::Is("Pic".into()));
        } else if getter == "hasOptSize" || test.starts_with("shouldOptForSize(") {
            return Some(Logic::Is("OptSize".into()));
        }
        let level = getter.strip_prefix("has").unwrap_or_default();
        let sets_it = |feature: &&&Record| match feature.text("Value") {
            "true" => feature.text("FieldName").eq_ignore_ascii_case(getter),
            value => value.eq_ignore_ascii_case(level),
        };
        let setters = self.features.iter().filter(sets_it).filter(|_| !getter.is_empty());
        let mut setters: Vec<_> = setters.map(|feature| Logic::Is(feature.name.into())).collect();
        match setters.len() {
            0 => self.for_assembler.get(test).cloned(),
            1 => setters.pop(),
            _ => Some(Logic::Any(setters)),
        }
    }

    fn unknown_test(&mut self, test: &str, predicate: &str, is_whole: bool) -> Condition {
        let spelt = [("==", " is "), ("<=", " at most "), (">=", " at least ")];
        let spelt =
            spelt.iter().fold(test.replace("->", " "), |all, (sign, word)| all.replace(sign, word));
        let words = spelt.split(|letter: char| !letter.is_ascii_alphanumeric());
        let words =
            words.filter(|word| !word.contains("Subtarget") && !["MF", "TM"].contains(word));
        let mut name = ron::identifier(&words.map(ron::capital).collect::<String>());
        let is_taken = |name: &str| match self.unknown.get(name) {
            Some(other) => other != test,
            None if ron::is_taken(name) || self.words.contains(name) => true,
            None if is_whole && name == self.name(predicate) => false,
            None => self.records.get(name).is_some() || self.names.values().any(|own| own == name),
        };
        while is_taken(&name) {
            name += "Test";
        }
        let name = self.unknown.iter().find(|own| own.1 == test).map_or(name, |own| own.0.clone());
        self.unknown.insert(name.clone(), test.into());
        Logic::Is(name)
    }

    /// Takes a predicate into use, unless it always holds.
    pub fn add(&mut self, predicate: &'a str) -> bool {
        if !self.used.contains_key(predicate) {
            let code = bare(self.code(predicate));
            if matches!(&*code, "" | "true") {
                return false;
            }
            let logic = Logic::read(&code);
            let is_whole = matches!(logic, Logic::Is(_));
            let known = logic.map(&mut |test| self.meaning(test));
            let known =
                known.or_else(|| of_dag(&self.records.get(predicate)?.dag("AssemblerCondDag")));
            let condition = known.or_else(|| {
                logic.map(&mut |test| {
                    self.meaning(test)
                        .or_else(|| Some(self.unknown_test(test, predicate, is_whole)))
                })
            });
            self.used.extend(condition.map(|condition| (predicate, condition)));
        }
        true
    }

    /// Whether a predicate in use is that of a hardware mode other than the chosen one.
    pub fn is_for_other_mode(&self, predicate: &str) -> bool {
        let is_on = |feature: &String| self.of_mode.contains(feature);
        self.of_modes.contains_key(predicate)
            && self.used.get(predicate).is_some_and(|own| !own.holds(&is_on))
    }

    /// The name of a feature or a predicate in the rules.
    pub fn name<'n>(&'n self, record: &'n str) -> &'n str {
        self.names.get(record).map_or(record, String::as_str)
    }

    /// The features that conditions test, those that bring them, and as many others as there is room for.
    fn declared(&self) -> Set<&str> {
        let mut all: Set<&str> =
            self.used.values().flat_map(Logic::tests).map(String::as_str).collect();
        let brings = |own: &&&Record, all: &Set<&str>| {
            !all.contains(own.name) && own.list("Implies").any(|other| all.contains(other))
        };
        while let Some(feature) = self.features.iter().find(|own| brings(own, &all)) {
            all.insert(feature.name);
        }
        let most = MAX_FEATURES.max(all.len());
        all.extend(self.features.iter().map(|own| own.name));
        all.truncate(most);
        all
    }

    /// The features that there is no room for.
    pub fn left_out(&self) -> impl Iterator<Item = &'a str> {
        let declared = self.declared();
        self.features.iter().map(|own| own.name).filter(move |own| !declared.contains(own))
    }

    /// The declarations, each with its comment, and the features that are on by default.
    pub fn declarations(&self, lender: &Lender) -> (Vec<(String, String)>, Vec<String>) {
        let needed = self.declared();
        // A feature goes by the name of a predicate that is just it, which then needs no definition.
        let mut names: Map<&str, &str> = Map::default();
        let mut predicates: Vec<_> = self.used.iter().collect();
        predicates.sort_by_key(|(name, _)| {
            (self.of_modes.contains_key(*name), name.starts_with("anonymous"), **name)
        });
        for (predicate, condition) in &predicates {
            if let Logic::Is(feature) = condition
                && self.features.iter().any(|own| own.name == feature)
            {
                names.entry(feature).or_insert(self.name(predicate));
            }
        }
        let name = |test: &str| match self.records.get(test) {
            Some(own) if own.is("SubtargetFeature") => {
                names.get(test).copied().unwrap_or(self.name(test)).to_owned()
            }
            _ => test.to_owned(),
        };
        let listed = |record: &Record<'a>, field| -> Vec<_> {
            record.list(field).filter(|own| needed.contains(own)).map(name).collect()
        };
        let (mut all, mut base) =
            (Vec::new(), self.of_mode.iter().map(|own| name(own)).collect::<Set<_>>());
        let mut llvm_names = Set::from_iter(["pic", "optsize"].map(String::from));
        for feature in self.features.iter().filter(|own| needed.contains(own.name)) {
            let mut llvm_name = feature.text("Name").to_lowercase();
            base.extend(lender.features.contains(&llvm_name).then(|| name(feature.name)));
            while !llvm_names.insert(llvm_name.clone()) {
                llvm_name += "-";
            }
            let implies = ron::option("implies", listed(feature, "Implies"));
            all.push((
                String::new(),
                ron::call("Feature", [name(feature.name), ron::string(&llvm_name)], implies),
            ));
        }
        for (predicate, condition) in predicates {
            let (own, meaning) = (self.name(predicate), show(condition, &name));
            all.extend(
                (own != meaning)
                    .then(|| (self.code(predicate).into(), format!("Define({own}, {meaning})"))),
            );
        }
        let mut processors: Map<Vec<String>, Vec<String>> = Map::default();
        let mut seen = Set::default();
        for processor in
            self.records.of_class("Processor").filter(|own| seen.insert(own.text("Name")))
        {
            let (own, features) = (processor.text("Name"), listed(processor, "Features"));
            base.extend(features.iter().filter(|_| own == "generic").cloned());
            processors
                .entry(features)
                .or_default()
                .extend((!own.is_empty()).then(|| ron::string(own)));
        }
        for (features, names) in processors.into_iter().filter(|own| !own.1.is_empty()) {
            let parts = ["processors", &ron::list(names)];
            all.push((String::new(), ron::call("Serves", parts, ron::option("on", features))));
        }
        (all, base.into_iter().collect())
    }
}

fn show(condition: &Condition, name: &impl Fn(&str) -> String) -> String {
    let all = |head, parts: &[Condition]| {
        ron::call(head, parts.iter().map(|part| show(part, name)), None)
    };
    match condition {
        Logic::Is(feature) => name(feature),
        Logic::Not(inner) => format!("Not({})", show(inner, name)),
        Logic::All(parts) => all("All", parts),
        Logic::Any(parts) => all("Any", parts),
    }
}
