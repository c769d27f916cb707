//! The target's instructions.

use super::classes::class_record;
use super::registers::register_name;
use super::{Immediate, Machine, has_flag};
use crate::read::records::{Dag, Record};
use crate::{Set, ron};

/// What may stand in an operand's place.
#[derive(Clone, Default, PartialEq)]
pub struct Kind {
    pub class: Option<usize>,
    pub takes_numbers: bool,
    /// The numbers that it takes, unless it takes all.
    pub immediate: Option<Immediate>,
    /// Such as `frame` and `noreg`.
    pub others: Set<&'static str>,
}

pub struct Operand<'a> {
    pub name: String,
    pub kind: Kind,
    pub default: Option<String>,
    /// Whether it is a register that may be a number instead.
    pub is_mixed: bool,
    pub is_signed: bool,
    /// The names that constraints and encodings know it by, each with the record of that operand and
    /// how many of ours it has from here on.
    pub aliases: Vec<(String, &'a Record<'a>, usize)>,
}

pub struct Inst<'a> {
    pub record: &'a Record<'a>,
    pub flags: &'a str,
    pub results: usize,
    pub operands: Vec<Operand<'a>>,
    /// Those of its predicates that every rule which builds it asks for. LLVM selects without the others.
    pub needs: Vec<&'a str>,
}

impl Kind {
    /// Makes room for some numbers, or for any.
    pub fn admit(&mut self, numbers: Option<&Immediate>) {
        let holds = |own: &Immediate| {
            numbers.is_some_and(|other| {
                own == other || own.holds(other.hull()) && own.ranges.len() == 1
            })
        };
        self.immediate = self.immediate.take().filter(holds);
        self.takes_numbers = true;
    }

    pub fn show(&self, machine: &Machine) -> String {
        if self.others.contains("any") {
            return "any".into();
        }
        let class = self.class.map(|class| &*machine.classes.all[class].name);
        let numbers =
            self.takes_numbers.then(|| self.immediate.as_ref().map_or("imm", |own| &own.name));
        ron::items(class.into_iter().chain(numbers).chain(self.others.iter().copied()))
    }
}

impl<'a> Machine<'a> {
    pub(super) fn read_insts(&mut self) {
        for (name, flags) in self.flags.clone() {
            let own = self.records.get(name).filter(|own| {
                let is_shared =
                    own.is("StandardPseudoInstruction") && own.text("Namespace") == "TargetOpcode";
                !is_shared && !own.is("TargetSpecializedStandardPseudoInstruction")
            });
            let is_generic = has_flag(flags, "PreISelOpcode")
                || matches!(self.generics.own.get(name), Some(Ok(_)));
            if let Some(record) = own.filter(|_| !is_generic) {
                let inst = self.read_inst(record, flags);
                self.insts.insert(name, inst);
            }
        }
    }

    fn read_inst(&mut self, record: &'a Record<'a>, flags: &'a str) -> Result<Inst<'a>, String> {
        if !ron::is_name(record.name) {
            return Err("RON cannot spell its name".into());
        }
        let (mut operands, mut names, mut results) = (Vec::new(), ron::Names::default(), 0);
        // Semantics read the implicit registers by name too.
        let implicit: Set<_> = record.list("Uses").chain(record.list("Defs")).collect();
        implicit.into_iter().for_each(|register| _ = names.add(register));
        for list in ["OutOperandList", "InOperandList"] {
            results = operands.len();
            for operand in record.dag(list).parts.iter().filter(|own| own.head != "variable_ops") {
                operands.extend(self.read_operand(operand, &mut names)?);
            }
        }
        if let Some(result) = operands[..results].iter().find(|own| own.kind.class.is_none()) {
            return Err(format!("its result `{}` has no class", result.name));
        }
        for result in &mut operands[..results] {
            (result.kind, result.default) =
                (Kind { class: result.kind.class, ..Kind::default() }, None);
        }
        let mut inst =
            Inst { record, flags, results, operands, needs: record.list("Predicates").collect() };
        if let Some(lent) = self
            .lender
            .meanings
            .get(record.name)
            .filter(|own| own.operands.len() == inst.operands.len())
        {
            for (own, lent) in inst.operands.iter_mut().zip(&lent.operands).skip(results) {
                own.kind.others.extend(&lent.others);
            }
        }
        Ok(inst)
    }

    /// One of TableGen's operands, which may be several of ours.
    fn read_operand(
        &mut self,
        dag: &Dag<'a>,
        names: &mut ron::Names,
    ) -> Result<Vec<Operand<'a>>, String> {
        let records = self.records;
        let find =
            |name| records.get(name).ok_or_else(|| format!("TableGen has no record of `{name}`"));
        let record = find(dag.head)?;
        let (parts, defaults) = (record.dag("MIOperandInfo").parts, record.dag("DefaultOps").parts);
        let (count, mut all) = (parts.len().max(1), Vec::new());
        for at in 0..count {
            let own = parts.get(at).map_or(Ok(record), |part| find(part.head))?;
            let given = dag.parts.get(at).map(|part| part.name).filter(|name| !name.is_empty());
            let field = parts.get(at).map(|part| part.name).filter(|name| !name.is_empty());
            let name = match (given, field) {
                (Some(name), _) => name.into(),
                _ if count == 1 => dag.name.into(),
                (_, Some(field)) => format!("{}_{field}", dag.name),
                _ => format!("{}_{at}", dag.name),
            };
            let mut aliases = Vec::from_iter((at == 0).then(|| (dag.name.into(), record, count)));
            aliases.extend(given.map(|name| (name.into(), own, 1)));
            aliases.extend(field.map(|field| (format!("{}.{field}", dag.name), own, 1)));
            let mut operand = self.leaf_operand(own, names.add(&name), aliases);
            if let Some(default) = defaults.get(at).filter(|_| defaults.len() == count) {
                self.give_default(&mut operand, default.parts.first().unwrap_or(default).head);
            }
            all.push(operand);
        }
        Ok(all)
    }

    fn leaf_operand(
        &mut self,
        record: &'a Record<'a>,
        name: String,
        aliases: Vec<(String, &'a Record<'a>, usize)>,
    ) -> Operand<'a> {
        let class = class_record(self.records, record.name, self.mode);
        let mut kind = Kind {
            class: class.and_then(|own| self.classes.all.get_index_of(own.name)),
            ..Kind::default()
        };
        let sort = record.text("OperandType");
        if record.name == "unknown" || record.is("PointerLikeRegClass") {
            kind.others.insert("any");
        } else if kind.class.is_none() {
            // The predicate of an operand with a transform is about the value before it.
            let is_plain = record.raw("OperandTransform") == "NOOP_SDNodeXForm";
            (kind.takes_numbers, kind.immediate) =
                (true, is_plain.then(|| self.immediate(record)).flatten());
            kind.others.extend(
                (sort == "OPERAND_PCREL").then_some(["block", "symbol"]).into_iter().flatten(),
            );
        }
        let is_signed = match &kind.immediate {
            Some(own) => own.hull().0 < 0,
            None => record.name.to_lowercase().contains("simm") || sort.contains("SIMM"),
        };
        let is_mixed = kind.class.is_some() && !matches!(sort, "" | "OPERAND_REGISTER");
        Operand { name, kind, default: None, is_mixed, is_signed, aliases }
    }

    fn give_default(&mut self, operand: &mut Operand, value: &'a str) {
        if let Ok(number) = value.parse::<i64>() {
            operand
                .kind
                .admit(Some(&Immediate { name: String::new(), ranges: vec![(number, number)] }));
            operand.default = Some(value.into());
        } else if value == "zero_reg" {
            operand.kind.others.insert("noreg");
            operand.default = Some("NoReg".into());
        }
    }

    /// `more` are further options.
    pub fn inst_declaration(
        &self,
        inst: &Inst,
        needs: &[&str],
        more: impl Iterator<Item = String>,
    ) -> String {
        let signature = |all: &[Operand]| {
            ron::map(all.iter().map(|own| format!("{}: {}", own.name, own.kind.show(self))))
        };
        let (results, inputs) = inst.operands.split_at(inst.results);
        let (ties, early) = inst.constraints();
        let pair = |&(input, result): &(usize, usize)| {
            format!("{}: {}", inst.operands[input].name, results[result].name)
        };
        let defaults = inputs
            .iter()
            .filter_map(|own| Some(format!("{}: {}", own.name, own.default.as_ref()?)));
        let map = |key, entries: Vec<String>| {
            (!entries.is_empty()).then(|| format!("{key}: {}", ron::map(entries)))
        };
        let options = [
            ron::option("effects", inst.effects()),
            ron::option("defs", inst.record.list("Defs").map(register_name)),
            ron::option("uses", inst.record.list("Uses").map(register_name)),
            map("ties", ties.iter().map(pair).collect()),
            ron::option("early", early.iter().map(|&at| &results[at].name)),
            map("defaults", defaults.collect()),
            has_flag(inst.flags, "Variadic").then(|| "variadic: true".into()),
            ron::option("needs", needs.iter().map(|own| self.features.name(own))),
        ];
        let parts = [inst.record.name, &signature(results), &signature(inputs)];
        ron::call("Inst", parts, options.into_iter().flatten().chain(more))
    }
}

impl<'a> Inst<'a> {
    /// The position of an operand that TableGen names, its record, and how many of ours it is.
    pub fn find(&self, name: &str) -> Option<(usize, &'a Record<'a>, usize)> {
        let mut operands = self.operands.iter().enumerate();
        operands.find_map(|(at, own)| {
            own.aliases.iter().find(|alias| alias.0 == name).map(|alias| (at, alias.1, alias.2))
        })
    }

    /// The pairs of an input and the result that it is tied to, and the results that are written early.
    fn constraints(&self) -> (Set<(usize, usize)>, Set<usize>) {
        let (mut ties, mut early) = (Set::default(), Set::default());
        let find = |name: &str| self.find(name.trim().trim_start_matches('$')).map(|own| own.0);
        for constraint in self.record.text("Constraints").split(',') {
            if let Some(name) = constraint.trim().strip_prefix("@earlyclobber") {
                early.extend(find(name).filter(|&at| at < self.results));
            } else if let Some((one, other)) = constraint.split_once('=') {
                let pair =
                    find(one).zip(find(other)).map(|(one, other)| (one.max(other), one.min(other)));
                ties.extend(
                    pair.filter(|&(input, result)| result < self.results && input >= self.results),
                );
            }
        }
        (ties, early)
    }

    pub fn effects(&self) -> Vec<&'static str> {
        let has = |flag| has_flag(self.flags, flag);
        let effects = [
            ("load", has("MayLoad")),
            ("store", has("MayStore")),
            ("side_effect", has("UnmodeledSideEffects")),
            ("call", has("Call")),
            ("return", has("Return")),
            ("branch", has("Branch") && !has("Barrier")),
            ("jump", has("Branch") && has("Barrier")),
            ("fp_exception", has("MayRaiseFPException")),
            ("convergent", has("Convergent")),
            ("pseudo", has("Pseudo")),
        ];
        effects.into_iter().filter(|own| own.1).map(|own| own.0).collect()
    }
}
