//! Which declaration goes in which file.

use super::Draft;
use crate::rule::wanted::Sort;
use crate::{Files, Map, OWN_FILE, Set, ron};

/// How many spare instructions are judged together, since a target cannot have all of them.
pub const SPARE_AT_ONCE: usize = 16_000;

/// What a piece of a file stands for.
#[derive(Clone)]
pub enum Item {
    /// Something that the target cannot do without.
    Fixed,
    Rule(usize),
    Inst(usize),
    Generic(String),
    Format(String),
}

/// What to write.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The target as the user gets it.
    Target,
    /// The same with all the rules that wait, and templates in place of the user's definitions.
    Waiting,
    /// The declarations with some of the spare instructions.
    Spare(usize),
}

/// The offset of each item in each file.
pub type Items = Map<String, Vec<(usize, Item)>>;

#[derive(Default)]
struct Sheets {
    files: Files,
    items: Items,
}

impl Sheets {
    fn open(&mut self, path: &str, purpose: &str) -> &mut String {
        let start = || ron::comment(purpose).replace("  //", "//") + "[\n";
        if !self.files.contains_key(path) {
            self.files.insert(path.into(), start());
            self.items.insert(path.into(), Vec::new());
        }
        &mut self.files[path]
    }

    fn add(&mut self, path: &str, item: Item, comment: &str, text: &str) {
        let file = &mut self.files[path];
        *file += &ron::comment(comment);
        self.items[path].push((file.len(), item));
        file.extend(["  ", text, ",\n"]);
    }

    fn fill(&mut self, path: &str, purpose: &str, declarations: Vec<String>) {
        for text in declarations {
            self.open(path, purpose);
            self.add(path, Item::Fixed, "", &text);
        }
    }
}

impl Draft<'_> {
    /// The file of the rules that wait for each set of names.
    pub(super) fn waiting_files(&self) -> Map<&[String], String> {
        let (mut all, mut taken) = (Map::default(), Set::default());
        for (_, rule) in self.rules().filter(|own| !own.1.waits_for.is_empty()) {
            all.entry(&rule.waits_for[..]).or_insert_with(|| {
                // Some file systems take long names ill, and capitals for small letters.
                let mut stem = format!("{:.100}", rule.waits_for.join("-"));
                while !taken.insert(stem.to_lowercase()) {
                    stem += "+";
                }
                format!("waiting/{stem}.ron")
            });
        }
        all
    }

    pub(super) fn files(&self, part: Part) -> (Files, Items) {
        let mut sheets = Sheets::default();
        let base = self.machine_files(&mut sheets, part);
        self.inst_files(&mut sheets, part);
        if !matches!(part, Part::Spare(_)) {
            self.rule_files(&mut sheets);
        }
        let is_included = |path: &&String| {
            !path.starts_with("waiting/") && (part != Part::Target || !path.starts_with("spare"))
        };
        let mut included: Vec<_> = sheets.files.keys().filter(is_included).cloned().collect();
        included.sort_by_key(|path| {
            (path.contains('/') || path.starts_with("wait")).then(|| path.clone())
        });
        let mut spare: Vec<_> =
            sheets.files.keys().filter(|path| path.starts_with("spare/")).cloned().collect();
        spare.sort();
        let include = |path: &String| format!("Include({})", ron::string(path));
        let purpose = "The instructions and intrinsics that no pattern uses. Include this in own.ron, or only the files that you need.";
        sheets.fill("spare.ron", purpose, spare.iter().map(include).collect());

        let machine = &self.machine;
        let spaces = machine
            .pointers
            .iter()
            .filter(|own| *own.0 != 0)
            .map(|(space, bits)| format!("{space}: {bits}"));
        let options = [
            Some(format!("pointer: {}", machine.pointers[&0])),
            (machine.pointers.len() > 1).then(|| format!("spaces: {}", ron::map(spaces))),
            self.options.big_endian.then(|| "big_endian: true".into()),
            ron::option("features", base),
            Some("dead_rules: true".into()),
        ];
        let target = ron::call("Target", [self.name()], options.into_iter().flatten());
        let includes = [OWN_FILE.into()].into_iter().chain(included).map(|path| include(&path));
        let purpose = format!(
            "Imported from TableGen, with the widths of {}. report.md says what was left out.",
            machine.mode
        );
        sheets.fill(
            "target.ron",
            &purpose,
            ["Edition(2)".into(), target].into_iter().chain(includes).collect(),
        );

        // A draft is judged without the user's own file, whose faults are not the importer's to mend.
        let defined = self.options.defined.iter().flatten();
        let features = defined
            .clone()
            .filter(|own| machine.features.unknown.contains_key(*own))
            .map(|own| unknown_feature(own));
        let is_needed = |name: &String, sort| match sort {
            Sort::Encoder(_) => defined.clone().any(|own| own == name),
            _ => part == Part::Waiting,
        };
        let templates = machine.wanted.all.iter().filter(|(name, want)| is_needed(name, want.sort));
        let templates = templates.map(|(name, want)| want.template(name, machine));
        let fresh = machine
            .features
            .unknown
            .keys()
            .filter(|_| self.options.defined.is_none())
            .map(|own| unknown_feature(own));
        sheets.open(OWN_FILE, "");
        sheets.fill(OWN_FILE, "", features.chain(fresh).chain(templates).collect());
        sheets.files.values_mut().for_each(|text| *text += "]\n");
        (sheets.files, sheets.items)
    }

    pub(super) fn name(&self) -> String {
        let target = self.machine.records.of_class("Target").next();
        ron::identifier(&target.map_or("imported".into(), |own| own.name.to_lowercase()))
    }

    /// Gives the features that are on by default.
    fn machine_files(&self, sheets: &mut Sheets, part: Part) -> Vec<String> {
        let machine = &self.machine;
        let (mut features, base) = machine.features.declarations(machine.lender);
        let is_new =
            |name: &String| self.options.defined.as_ref().is_some_and(|own| !own.contains(name));
        let unknown = machine.features.unknown.iter().filter(|own| is_new(own.0));
        features.extend(unknown.map(|(name, test)| (test.clone(), unknown_feature(name))));
        for (comment, text) in features {
            sheets.open(
                "features.ron",
                "Features, TableGen's predicates as conditions on them, and processors.",
            );
            sheets.add("features.ron", Item::Fixed, &comment, &text);
        }
        let classes = [
            machine.classes.declarations(),
            machine.classes.subregs(machine.records, machine.lender).0,
        ];
        sheets.fill("classes.ron", "Banks, classes and subregisters.", classes.concat());
        sheets.fill("values.ron", "Which class holds each type.", machine.value_declarations());
        sheets.fill("registers.ron", "Physical registers.", machine.register_declarations());
        let immediates = machine.immediates.values().flatten().map(|own| own.declaration());
        sheets.fill("immediates.ron", "Kinds of immediate.", immediates.collect());
        let purpose =
            format!("What the semantics that are taken from {} need.", machine.lender.name);
        sheets.fill("semantics.ron", &purpose, self.lent.clone());
        for (name, generic) in &machine.generics.own {
            let Ok(generic) = generic else { continue };
            let (path, purpose) = match *name == generic.mir {
                true => ("opcodes.ron", "The target's own generic opcodes."),
                false if generic.is_spare && !matches!(part, Part::Target | Part::Spare(0)) => {
                    continue;
                }
                false if generic.is_spare => {
                    ("spare/intrinsics.ron", "The intrinsics that no pattern matches.")
                }
                false => ("intrinsics.ron", "The intrinsics that patterns match."),
            };
            sheets.open(path, purpose);
            sheets.add(
                path,
                Item::Generic(name.clone()),
                "",
                &generic.declaration(name, self.generic_sems.get(name).cloned()),
            );
        }
        base
    }

    fn inst_files(&self, sheets: &mut Sheets, part: Part) {
        let (mut spare, mut formats) = (0, Set::default());
        for (at, (name, entry)) in self.insts.iter().enumerate() {
            let is_wanted = match part {
                Part::Target => true,
                Part::Waiting => !entry.is_spare,
                Part::Spare(chunk) => entry.is_spare && spare / SPARE_AT_ONCE == chunk,
            };
            spare += usize::from(entry.is_spare);
            let (true, Ok(inst)) = (is_wanted, &self.machine.insts[name]) else { continue };
            let encoding = entry.encoding.as_ref().map(|own| format!("encoding: {own}"));
            let text = self.machine.inst_declaration(
                inst,
                &entry.needs,
                entry.sem.clone().into_iter().chain(encoding),
            );
            let path = format!("{}.ron", entry.file);
            sheets.open(
                &path,
                if entry.is_spare {
                    "Instructions that no pattern builds."
                } else {
                    "Instructions."
                },
            );
            sheets.add(&path, Item::Inst(at), "", &text);
            formats.extend(entry.encoding.iter().filter_map(|own| own.split('(').next()));
        }
        for (rest, name) in self.formats.all.iter().filter(|own| formats.contains(&**own.1)) {
            sheets.open(
                "formats.ron",
                "The layouts of instruction words, each named after its first user.",
            );
            sheets.add(
                "formats.ron",
                Item::Format(name.clone()),
                "",
                &format!("Format({name}, {rest})"),
            );
        }
    }

    fn rule_files(&self, sheets: &mut Sheets) {
        let waiting = self.waiting_files();
        for (at, rule) in self.rules() {
            let (path, purpose) = match waiting.get(&rule.waits_for[..]) {
                Some(path) => {
                    (path.clone(), format!("Rules that wait for {}.", rule.waits_for.join(", ")))
                }
                None => (format!("rules/{}.ron", rule.topic), "Rules, in LLVM's order.".into()),
            };
            sheets.open(&path, &purpose);
            sheets.add(
                &path,
                Item::Rule(at),
                self.dead.get(&at).map_or("", |why| why),
                &rule.declaration(&self.machine),
            );
        }
        let include = |(names, path): (&&[String], &String)| {
            format!("IncludeIf({}, {})", ron::list(*names), ron::string(path))
        };
        let purpose =
            "Each of these files is read once own.ron defines the names that it waits for.";
        sheets.fill("waiting.ron", purpose, waiting.iter().map(include).collect());
    }
}

/// A test in C++ as a feature of its own.
pub fn unknown_feature(name: &str) -> String {
    format!("Feature({name}, \"{}{}\")", name[..1].to_lowercase(), &name[1..])
}
