//! Turns TableGen's patterns into rules.

mod access;
mod classes;
mod order;
mod output;
mod pattern;
pub mod wanted;

use crate::machine::{Machine, generics};
use crate::read::pattern::{Pattern, Place, Type};
use crate::{Map, Set, ron};

/// A part of a rule, or why the rule cannot be written.
type Written<T> = Result<T, String>;

pub struct Rule<'a> {
    pub name: String,
    /// Its pattern and its output.
    parts: [String; 2],
    options: Vec<String>,
    /// Its predicates.
    needs: Vec<&'a str>,
    priority: usize,
    /// What the order of rules counts: its instructions and constants.
    size: usize,
    /// Rules can match the same instruction only if they agree in this.
    rivalry: (String, Option<Type<'a>>),
    pub topic: String,
    /// The names that the user must define first, in order.
    pub waits_for: Vec<String>,
    pub builds: Vec<&'a str>,
    pub matches: Vec<String>,
}

/// What became of a pattern.
pub enum Fate<'a> {
    Rule(Box<Rule<'a>>),
    /// It gives the very rule that the pattern at this position does.
    Repeats(usize),
    Skipped(String),
}

/// What a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Operand(Place),
    Inst(usize),
    Complex(usize, usize),
}

struct Writer<'a, 'm> {
    machine: &'m mut Machine<'a>,
    pattern: &'m Pattern<'a>,
    names: ron::Names,
    variables: Map<Subject, String>,
    /// The registers whose bank follows from the class that the output puts them in.
    banked: Set<Place>,
    steps: Vec<String>,
    written: Set<&'a str>,
    guards: Vec<String>,
    waits_for: Set<String>,
    size: usize,
    commutes: bool,
    is_for_other_mode: bool,
}

impl Writer<'_, '_> {
    fn variable(&mut self, subject: Subject, wish: &str) -> String {
        let own =
            if let Subject::Operand(place) = subject { self.pattern.operand(place) } else { None };
        let own =
            own.map(|own| own.name).filter(|own| !own.is_empty() && !own.contains(['[', ':']));
        let wish = own
            .or(Some(wish).filter(|wish| !wish.is_empty() && !wish.contains('[')))
            .unwrap_or("x");
        self.variables.entry(subject).or_insert_with(|| self.names.add(wish)).clone()
    }

    /// A variable for a definition, which need not read it.
    fn spare_variable(&mut self, subject: Subject, wish: &str) -> String {
        self.variables
            .entry(subject)
            .or_insert_with(|| format!("_{}", self.names.add(wish)))
            .clone()
    }
}

fn write<'a>(machine: &mut Machine<'a>, pattern: &Pattern<'a>) -> Written<Rule<'a>> {
    if let Some(row) = pattern.unread {
        return Err(format!("the importer does not know `{row}`"));
    }
    let root = pattern.matched.first().ok_or("it matches nothing")?;
    let mut needs = pattern.predicates.clone();
    needs.retain(|predicate| machine.features.add(predicate));
    let is_for_other_mode = needs.iter().any(|own| machine.features.is_for_other_mode(own));
    let mut writer = Writer {
        machine,
        pattern,
        names: Default::default(),
        variables: Map::default(),
        banked: Set::default(),
        steps: Vec::new(),
        written: Set::default(),
        guards: Vec::new(),
        waits_for: Set::default(),
        size: 0,
        commutes: false,
        is_for_other_mode,
    };
    let output = writer.output()?;
    let matcher = writer.root()?;
    let Writer { guards, mut waits_for, size, commutes, written, .. } = writer;
    machine.written.extend(written);
    let builds: Vec<_> = pattern
        .built
        .iter()
        .map(|own| own.opcode)
        .filter(|own| machine.insts.contains_key(own))
        .collect();
    for name in &builds {
        if let Ok(inst) = &mut machine.insts[name] {
            inst.needs.retain(|own| pattern.predicates.contains(own));
        }
    }
    let has_meaning = builds.iter().all(|own| machine.lender.meanings.contains_key(*own))
        && !machine.lender.meanings.is_empty();
    let options = [
        ron::option("if", guards),
        // TableGen has a pattern of its own for each order that it wants.
        commutes.then(|| "commute: false".into()),
        (is_for_other_mode && has_meaning)
            .then(|| format!("trusted: \"the semantics are those of {}\"", machine.mode)),
    ];
    waits_for.sort_unstable();
    let ty = root.operands.iter().find_map(|own| own.ty);
    let head = generics::head(root);
    Ok(Rule {
        name: builds
            .last()
            .map_or_else(|| head.trim_start_matches("G_").to_lowercase(), |own| (*own).into()),
        parts: [matcher, output],
        options: options.into_iter().flatten().collect(),
        needs,
        priority: 0,
        size,
        topic: order::topic(machine, &head, ty),
        rivalry: (head, ty.filter(|ty| matches!(ty, Type::Exact(name) if !name.starts_with('p')))),
        waits_for: waits_for.into_iter().collect(),
        builds,
        matches: pattern.matched.iter().map(generics::head).collect(),
    })
}

/// The fate of each pattern, in their order.
pub fn write_all<'a>(machine: &mut Machine<'a>, patterns: &[Pattern<'a>]) -> Vec<Fate<'a>> {
    machine.wanted = wanted::Wanted::new(patterns);
    machine.elect(patterns);
    let (mut texts, mut counts) = (Map::default(), Map::default());
    let mut names = Set::default();
    let fate = |(position, pattern)| {
        let mut rule = match write(machine, pattern) {
            Ok(rule) => rule,
            Err(cause) => return Fate::Skipped(cause),
        };
        let text = (rule.parts.clone(), rule.options.clone(), rule.needs.clone());
        let first = *texts.entry(text).or_insert(position);
        if first != position {
            return Fate::Repeats(first);
        }
        let (stem, count) = (rule.name.clone(), counts.entry(rule.name.clone()).or_insert(1));
        while !names.insert(rule.name.clone()) {
            *count += 1;
            rule.name = format!("{stem}_{count}");
        }
        Fate::Rule(Box::new(rule))
    };
    let mut fates: Vec<_> = patterns.iter().enumerate().map(fate).collect();
    machine.admit_results();
    order::keep(
        fates
            .iter_mut()
            .filter_map(|fate| if let Fate::Rule(rule) = fate { Some(&mut **rule) } else { None }),
    );
    fates
}

impl Rule<'_> {
    /// It does not repeat what the instructions that it builds need.
    pub fn declaration(&self, machine: &Machine) -> String {
        let insts = || self.builds.iter().flat_map(|&name| &machine.insts[name]);
        let needs = self.needs.iter().filter(|own| !insts().any(|inst| inst.needs.contains(own)));
        let needs = ron::option("needs", needs.map(|own| machine.features.name(own)));
        let priority = (self.priority > 0).then(|| format!("priority: {}", self.priority));
        ron::call(
            "Rule",
            [&self.name, &self.parts[0], &self.parts[1]],
            needs.into_iter().chain(self.options.iter().cloned()).chain(priority),
        )
    }
}
