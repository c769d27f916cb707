//! The names that stand for C++, which the user must define.

use super::output::Slot;
use super::{Writer, Written};
use crate::machine::Machine;
use crate::machine::insts::Kind;
use crate::read::pattern::{Form, Pattern, Test, Type};
use crate::{Map, Set, ron};

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Fragment,
    Immediate,
    FloatTest,
    RegisterTest,
    InstTest,
    /// It computes a number from a number.
    Renderer,
    /// It passes on an operand such as a stack object.
    OperandRenderer,
    /// It computes a number from a register or an instruction.
    OtherRenderer,
    /// It computes the bits of so many operands in an encoding.
    Encoder(usize),
}

pub struct Want {
    pub sort: Sort,
    /// The C++ that it stands for.
    pub code: String,
    types: Set<String>,
    pub(super) results: Vec<FragmentResult>,
}

#[derive(Default)]
pub(super) struct FragmentResult {
    name: String,
    kind: Option<Kind>,
    /// The instructions that it goes to, and the operand of each.
    users: Set<(String, usize)>,
}

#[derive(Default)]
pub struct Wanted {
    pub all: Map<String, Want>,
    /// The complex patterns that match several types, and so are several fragments.
    for_each_type: Set<String>,
}

fn suffix(ty: Option<Type<'_>>) -> &str {
    match ty {
        Some(Type::Exact(name)) if !name.starts_with('p') => name,
        _ => "pointer",
    }
}

impl Wanted {
    pub fn new(patterns: &[Pattern]) -> Self {
        let (mut wanted, mut first) = (Wanted::default(), Map::default());
        for operand in patterns.iter().flat_map(Pattern::operands) {
            if let Form::Complex(_, name, _) = operand.form
                && *first.entry(name).or_insert(suffix(operand.ty)) != suffix(operand.ty)
            {
                wanted.for_each_type.insert(name.into());
            }
        }
        wanted
    }

    pub fn add(&mut self, name: &str, sort: Sort, code: &str) -> &mut Want {
        let new = || Want { sort, code: code.into(), types: Set::default(), results: Vec::new() };
        self.all.entry(name.into()).or_insert_with(new)
    }
}

impl Want {
    /// Its C++, and then its [`Self::template`].
    pub fn prompt(&self, name: &str, machine: &Machine) -> String {
        // The first line has lost its indent already.
        let later = self.code.lines().skip(1).filter(|line| !line.trim().is_empty());
        let indent = later.map(|line| line.len() - line.trim_start_matches(' ').len()).min();
        let margin = " ".repeat(indent.unwrap_or(0));
        let line = |line: &str| format!("    {}\n", line.strip_prefix(&margin).unwrap_or(line));
        let code: String = self.code.lines().map(line).collect();
        format!("In LLVM:\n{code}{},", self.template(name, machine))
    }

    /// A declaration of it, to be filled in. It is of the right types as it stands.
    pub fn template(&self, name: &str, machine: &Machine) -> String {
        match self.sort {
            Sort::Fragment => {
                let mut names = ron::Names::default();
                let result = |own: &FragmentResult| {
                    let kind = own.kind.as_ref().map_or("any".into(), |kind| kind.show(machine));
                    format!("{}: {kind}", names.add(&own.name))
                };
                let results = ron::map(self.results.iter().map(result));
                format!("Fragment({name}, {}, {results}, _, [])", ron::items(&self.types))
            }
            Sort::Immediate => format!("Immediate({name}, \"x == 0\")"),
            Sort::FloatTest => format!("Fn({name}(value, size), \"low(value, size) == 0\")"),
            Sort::RegisterTest => format!("Define({name}(REGISTER), \"uses(REGISTER) == 1\")"),
            Sort::InstTest => format!("Define({name}(INSTRUCTION, VALUE), \"true\")"),
            Sort::Renderer => format!("Fn({name}(c), \"c ^ 1\")"),
            Sort::OperandRenderer => format!("Define({name}(OPERAND), OPERAND)"),
            Sort::OtherRenderer => format!("Define({name}(MATCHED), 0)"),
            Sort::Encoder(count) => {
                let parameters = ron::call(name, (0..count).map(|at| format!("x{at}")), None);
                format!("Fn({parameters}, \"x0\")")
            }
        }
    }
}

impl Machine<'_> {
    /// Lets the operands that fragments' results go to take all that those can be.
    pub(super) fn admit_results(&mut self) {
        for result in self.wanted.all.values().flat_map(|want| &want.results) {
            for (given, (inst, at)) in result
                .kind
                .iter()
                .flat_map(|kind| result.users.iter().map(move |user| (kind, user)))
            {
                if let Some(Ok(inst)) = self.insts.get_mut(&**inst) {
                    let kind = &mut inst.operands[*at].kind;
                    kind.others.extend(&given.others);
                    if given.takes_numbers {
                        kind.admit(given.immediate.as_ref());
                    }
                }
            }
        }
    }
}

impl<'a> Writer<'a, '_> {
    /// Makes the rule wait for a name, and gives that.
    pub(super) fn want(&mut self, name: &str, sort: Sort, code: &str) -> String {
        let mut name = match sort {
            Sort::Immediate | Sort::FloatTest | Sort::Renderer => self.machine.function_name(name),
            Sort::Fragment => ron::identifier(name),
            _ => ron::capital(&ron::identifier(name)),
        };
        let machine = &mut *self.machine;
        let is_other = |name: &str| {
            machine.records.get(name).is_some_and(|own| {
                ["Instruction", "Predicate", "SubtargetFeature"].iter().any(|sort| own.is(sort))
            }) || ron::is_taken(name)
                || machine.words.contains(name)
        };
        while is_other(&name) || machine.wanted.all.get(&name).is_some_and(|own| own.sort != sort) {
            name += "_2";
        }
        machine.wanted.add(&name, sort, code);
        self.waits_for.insert(name.clone());
        name
    }

    pub(super) fn want_test(&mut self, test: Test, sort: Sort) -> String {
        let field = match sort {
            Sort::InstTest => "GISelPredicateCode",
            Sort::RegisterTest => "GISelLeafPredicateCode",
            _ => "ImmediateCode",
        };
        self.want(
            test.record,
            sort,
            self.machine.records.get(test.record).map_or("", |own| own.text(field)),
        )
    }

    /// The name of the fragment for one use of a complex pattern.
    pub(super) fn fragment(&mut self, number: usize) -> Written<String> {
        let insts = self.pattern.matched.iter().enumerate();
        let mut operands = insts.flat_map(|(inst, own)| {
            own.operands.iter().enumerate().map(move |(at, own)| ((inst, at), own))
        });
        let found = operands.find_map(|(place, own)| match own.form {
            Form::Complex(other, name, results) if other == number => Some((place, name, results)),
            _ => None,
        });
        let (place, record, results) =
            found.ok_or("it reads a complex pattern that it does not match")?;
        let ty = self.type_at(place)?.ok_or("a fragment cannot match an immediate operand")?;
        let name = match self.machine.wanted.for_each_type.contains(record) {
            true => format!("{record}_{}", suffix(Some(ty))),
            false => record.into(),
        };
        let function =
            self.machine.records.get(record).map(|own| format!("{}()", own.text("SelectFunc")));
        let code = function
            .as_deref()
            .unwrap_or("the zero register for a constant 0, and else the operand");
        let (name, types) = (self.want(&name, Sort::Fragment, code), self.machine.types(ty));
        self.machine.type_name(ty);
        let want = &mut self.machine.wanted.all[&name];
        want.types.extend(types);
        want.results.resize_with(results.max(want.results.len()), Default::default);
        Ok(name)
    }

    /// Notes where a fragment's result goes, and gives its class if it is a register.
    pub(super) fn fragment_result(
        &mut self,
        number: usize,
        at: usize,
        name: &str,
        slot: Slot<'a>,
    ) -> Written<Option<usize>> {
        let fragment = self.fragment(number)?;
        let operand = slot
            .operand
            .and_then(|(inst, at)| self.machine.insts.get(inst)?.as_ref().ok()?.operands.get(at));
        let mut kind =
            operand.map_or(Kind { class: slot.class, ..Kind::default() }, |own| own.kind.clone());
        kind.takes_numbers |= operand.is_some_and(|own| own.is_mixed);
        let want = &mut self.machine.wanted.all[&fragment];
        if want.types.iter().any(|ty| ty.starts_with('p')) {
            kind.others.extend(if kind.class.is_some() {
                &["frame", "noreg"][..]
            } else {
                &["symbol"]
            });
        }
        want.results.resize_with(want.results.len().max(at + 1), Default::default);
        let result = &mut want.results[at];
        if kind != Kind::default() {
            let own = result.kind.get_or_insert_with(|| kind.clone());
            own.immediate = own.immediate.take().filter(|own| Some(own) == kind.immediate.as_ref());
        }
        if result.name.is_empty() {
            result.name = name.into();
        }
        result.users.extend(slot.operand.map(|(inst, at)| (inst.into(), at)));
        Ok(result.kind.as_ref().and_then(|kind| kind.class))
    }
}
