//! Puts the declarations and rules into files, and takes out what the judge finds fault with.

mod files;
pub mod folder;
mod report;

use crate::machine::encodings::{Encoder, Formats, Lack};
use crate::machine::meanings::Borrower;
use crate::machine::{Machine, has_flag};
use crate::rule::wanted::Sort;
use crate::rule::{Fate, Rule};
use crate::{Error, Judge, Map, Options, Remark, Set};
use files::{Item, Part};

/// An instruction as it will be declared.
struct Entry<'a> {
    /// The file, without its ending.
    file: String,
    /// Whether the target leaves it out, since nothing has a use for it.
    is_spare: bool,
    needs: Vec<&'a str>,
    sem: Option<String>,
    encoding: Option<String>,
}

pub struct Draft<'a> {
    machine: Machine<'a>,
    options: &'a Options,
    fates: Vec<Fate<'a>>,
    insts: Map<&'a str, Entry<'a>>,
    /// The semantics of generic opcodes and intrinsics.
    generic_sems: Map<String, String>,
    formats: Formats,
    /// The functions and constants that the semantics use.
    lent: Vec<String>,
    /// For each cause, the instructions that it leaves without an encoding, or without semantics.
    unencoded: Map<String, Vec<String>>,
    unmodelled: Map<String, Vec<String>>,
    /// For each encoder, how many instructions wait for it.
    encoders: Map<String, usize>,
    /// What hides each rule that can never fire.
    dead: Map<usize, String>,
    /// The text of each rule that the judge has found fault with.
    refused: Map<usize, String>,
}

impl<'a> Draft<'a> {
    pub fn new(machine: Machine<'a>, fates: Vec<Fate<'a>>, options: &'a Options) -> Self {
        let (insts, generic_sems, formats, lent, unencoded, unmodelled, encoders, dead) =
            Default::default();
        let mut draft = Draft {
            machine,
            options,
            fates,
            insts,
            generic_sems,
            formats,
            lent,
            unencoded,
            unmodelled,
            encoders,
            dead,
            refused: Map::default(),
        };
        draft.enter_insts();
        draft.borrow_semantics();
        draft
    }

    fn rules(&self) -> impl Iterator<Item = (usize, &Rule<'a>)> {
        self.fates.iter().enumerate().filter_map(|(at, fate)| {
            if let Fate::Rule(rule) = fate { Some((at, &**rule)) } else { None }
        })
    }

    fn enter_insts(&mut self) {
        let mut topics: Map<&str, String> = Map::default();
        for (_, rule) in self.rules() {
            rule.builds
                .iter()
                .for_each(|&name| _ = topics.entry(name).or_insert_with(|| rule.topic.clone()));
        }
        let nothing = Set::default();
        let defined = self.options.defined.as_ref().unwrap_or(&nothing);
        for name in Vec::from_iter(self.machine.insts.keys().copied()) {
            let Ok(inst) = &self.machine.insts[name] else { continue };
            let is_control =
                ["Call", "Return", "Branch"].iter().any(|flag| has_flag(inst.flags, flag));
            let is_lent = self.machine.lender.meanings.contains_key(name);
            let topic = topics
                .get(name)
                .map(String::as_str)
                .or(is_control.then_some("control"))
                .or(is_lent.then_some("others"));
            let encoding = match has_flag(inst.flags, "Pseudo") {
                true => Err(Lack::Other("it is a pseudo")),
                false => self.formats.encoding(&self.machine, inst, defined),
            };
            let mut needs = inst.needs.clone();
            needs.retain(|own| self.machine.features.add(own));
            let file = match (topic, needs.first()) {
                (Some(topic), _) => format!("instructions/{topic}"),
                (_, need) => format!(
                    "spare/{}",
                    need.map_or("base".into(), |own| crate::ron::identifier(&own.to_lowercase()))
                ),
            };
            let encoding = encoding.map_err(|lack| {
                let cause = match lack {
                    Lack::Other(cause) => cause.into(),
                    Lack::Encoders(all) => {
                        for Encoder { name, method, operands } in &all {
                            let code = format!("{method}()");
                            self.machine.wanted.add(name, Sort::Encoder(*operands), &code);
                            *self.encoders.entry(name.clone()).or_default() += 1;
                        }
                        format!("it waits for `{}`", all[0].name)
                    }
                };
                self.unencoded.entry(cause).or_default().push(name.into());
            });
            self.insts.insert(
                name,
                Entry {
                    file,
                    is_spare: topic.is_none(),
                    needs,
                    sem: None,
                    encoding: encoding.ok(),
                },
            );
        }
    }

    fn borrow_semantics(&mut self) {
        let machine = &self.machine;
        let own = machine
            .immediates
            .values()
            .flatten()
            .map(|own| &own.name)
            .chain(machine.wanted.all.keys());
        let mut borrower = Borrower::new(machine.lender, own.cloned().collect());
        let mut borrow = |name: &str, results, operands: &[(&str, Option<u32>)]| {
            let sem = borrower.sem(name, results, operands);
            if sem.is_none() && machine.lender.meanings.contains_key(name) {
                self.unmodelled.entry("its operands differ".into()).or_default().push(name.into());
            }
            sem
        };
        for (name, entry) in &mut self.insts {
            let Ok(inst) = &machine.insts[name] else { continue };
            let operands = inst.operands.iter().map(|own| {
                (&*own.name, own.kind.class.map(|class| machine.classes.all[class].bits))
            });
            entry.sem = borrow(name, inst.results, &operands.collect::<Vec<_>>());
        }
        for (name, generic) in &machine.generics.own {
            let Ok(generic) = generic else { continue };
            let operands: Vec<_> = generic.operands.iter().map(|own| (&**own, None)).collect();
            self.generic_sems.extend(
                borrow(&generic.mir, generic.shape.results, &operands)
                    .map(|sem| (name.clone(), sem)),
            );
        }
        self.lent = borrower.declarations();
    }

    /// Has every part judged until it has no fault. The target itself comes last, for its dead rules.
    pub fn revise(&mut self, judge: &mut Judge) -> Result<(), Error> {
        let spare = self.insts.values().filter(|own| own.is_spare).count();
        let chunks = (0..spare.div_ceil(files::SPARE_AT_ONCE).max(1)).map(Part::Spare);
        for part in [Part::Waiting].into_iter().chain(chunks).chain([Part::Target]) {
            loop {
                let (files, items) = self.files(part);
                let item = |remark: &Remark| {
                    let items = items.get(&remark.path)?;
                    items[..items.partition_point(|own| own.0 <= remark.offset)].last().cloned()
                };
                let [mut faults, dead] = judge(&files);
                faults.retain(|fault| {
                    !(fault.path == crate::OWN_FILE && fault.message.ends_with("has no cases"))
                });
                let Some(first) = faults.first() else {
                    let rule = |own: Remark| {
                        if let (_, Item::Rule(at)) = item(&own)? {
                            Some((at, own.message))
                        } else {
                            None
                        }
                    };
                    self.dead = dead
                        .into_iter()
                        .filter_map(rule)
                        .filter(|_| part == Part::Target)
                        .collect();
                    break;
                };
                let mut is_changed = false;
                for fault in &faults {
                    if let Some((start, item)) = item(fault) {
                        is_changed |= self.take_out(
                            item,
                            &files[&fault.path][start..fault.offset],
                            &fault.message,
                        );
                    }
                }
                if !is_changed {
                    let line = files.get(&first.path).map_or("", |text| {
                        let start = text[..first.offset].rfind('\n').map_or(0, |at| at + 1);
                        text[start..].lines().next().unwrap_or_default()
                    });
                    let message = &first.message;
                    return Err(Error(format!(
                        "the rules cannot describe this target: {message}\n{line:.200}"
                    )));
                }
                self.skip_orphans();
            }
        }
        Ok(())
    }

    /// Takes out an item, or the option of it that a fault follows. Says whether that was possible.
    fn take_out(&mut self, item: Item, before: &str, cause: &str) -> bool {
        let note = |causes: &mut Map<String, Vec<String>>, name: &str| {
            causes.entry(cause.into()).or_default().push(name.into());
            true
        };
        match item {
            Item::Fixed => return false,
            Item::Rule(at) => {
                if let Fate::Rule(rule) = &self.fates[at] {
                    self.refused.insert(at, rule.declaration(&self.machine));
                }
                self.fates[at] = Fate::Skipped(cause.into());
            }
            Item::Format(format) => {
                let is_user = |own: &mut String| own.split('(').next() == Some(&format);
                let mut users = self
                    .insts
                    .iter_mut()
                    .filter_map(|(name, own)| own.encoding.take_if(is_user).map(|_| *name));
                return users.by_ref().fold(false, |_, name| note(&mut self.unencoded, name));
            }
            Item::Generic(name) if before.contains("sem: ") => {
                return self.generic_sems.swap_remove(&name).is_some()
                    && note(&mut self.unmodelled, &name);
            }
            Item::Generic(name) => self.machine.generics.own[&name] = Err(cause.into()),
            Item::Inst(at) => {
                let Some((name, entry)) = self.insts.get_index_mut(at) else { return false };
                if before.contains("encoding: ") {
                    return entry.encoding.take().is_some() && note(&mut self.unencoded, name);
                } else if before.contains("sem: ") {
                    return entry.sem.take().is_some() && note(&mut self.unmodelled, name);
                }
                self.machine.insts[name] = Err(cause.into());
            }
        }
        true
    }

    /// Skips the rules that use what could not be declared.
    fn skip_orphans(&mut self) {
        let Machine { insts, generics, .. } = &self.machine;
        for fate in &mut self.fates {
            let Fate::Rule(rule) = fate else { continue };
            let built =
                rule.builds.iter().find_map(|&name| Some((name, insts[name].as_ref().err()?)));
            let matched = || {
                rule.matches
                    .iter()
                    .find_map(|name| Some((&**name, generics.own.get(name)?.as_ref().err()?)))
            };
            if let Some((name, why)) = built.or_else(matched) {
                *fate = Fate::Skipped(format!("`{name}` cannot be declared: {why}"));
            }
        }
    }
}
