//! The terms that an encoding is made of, and the names that its expressions see.

use super::super::Lowerer;
use super::super::terms::{Checked, fault};
use super::Compiler;
use crate::encoding::{Bits, Input, Inputs, Sequence, Test};
use crate::expr::{Expr, Graph, Scope};
use crate::model::{Condition, InstDecl};
use crate::source::{Name, Term, TermKind};
use matcher_runtime::table::slot;

pub const KEYWORDS: [&str; 4] = ["First", "Only", "Has", "Refer"];

/// The most fields, tests and calls in one encoding, with its formats written out.
pub const MAX_SIZE: usize = 4096;

pub fn is_whole_bytes(bits: u32) -> bool {
    bits.is_multiple_of(8) && (8..=64).contains(&bits)
}

/// The operands of an instruction, or the fields of a format.
#[derive(Default)]
pub struct Bindings {
    pub values: Vec<(Name, Expr)>,
    pub groups: Vec<(Name, Vec<Name>)>,
}

impl Bindings {
    pub fn of_inst(inst: &InstDecl, values: Vec<Expr>) -> Bindings {
        let params: Vec<_> = inst.results.iter().chain(&inst.inputs).collect();
        let groups = params.iter().enumerate().filter_map(|(at, param)| {
            let (name, size) = param.starts_group()?;
            let members = params[at..][..size].iter().map(|own| own.name.clone());
            Some((name.into(), members.collect()))
        });
        let names = params.iter().map(|param| param.name.clone());
        Bindings { values: names.zip(values).collect(), groups: groups.collect() }
    }

    fn get(&self, name: &str) -> Option<&Expr> {
        self.values.iter().find(|(own, _)| &**own == name).map(|(_, value)| value)
    }

    fn members(&self, name: &str) -> Option<&Vec<Name>> {
        self.groups.iter().find(|(own, _)| &**own == name).map(|(_, members)| members)
    }

    pub fn group(&self, name: &str) -> Option<impl Iterator<Item = Expr>> {
        Some(self.members(name)?.iter().filter_map(|member| self.get(member).cloned()))
    }
}

struct Names<'a> {
    lowerer: &'a Lowerer,
    bindings: &'a Bindings,
    inputs: &'a Inputs,
}

impl Scope for Names<'_> {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        let unnumbered = || Err(format!("the register `{name}` has no `number`"));
        let own = self.bindings.get(name).cloned().map(Ok);
        own.or_else(|| self.lowerer.names.registers.get(name).map(|_| unnumbered()))
    }

    fn literal(&mut self, name: &str) -> Option<i128> {
        let Lowerer { names, model, .. } = self.lowerer;
        match self.bindings.get(name) {
            Some(value) if value.width() == 64 => Some((value.as_constant()? as i64).into()),
            Some(_) => None,
            None => model.number(*names.registers.get(name)?).map(Into::into),
        }
    }

    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>> {
        let (first, may): (_, fn(&Input) -> bool) = match function {
            "is_none" => (slot::IS_NONE, |input| input.may_be_none),
            "is_number" => (slot::IS_NUMBER, |input| input.may_be_number),
            "is_reference" => (slot::IS_REFERENCE, Input::may_refer),
            _ => return None,
        };
        let Some(id) = self.bindings.get(variable)?.as_input() else {
            return Some(Ok(Expr::constant((first == slot::IS_NUMBER).into(), 1)));
        };
        let input = *self.inputs.get(id);
        let mut graph = Graph::default();
        let sorts = graph.input(Inputs::SORTS, 64);
        let bit = graph.extract(sorts, (first + input.slot).into(), 1);
        Some(Ok(if may(&input) { graph.export(bit) } else { Expr::constant(0, 1) }))
    }

    fn names(&self) -> Vec<String> {
        self.bindings.values.iter().map(|(name, _)| name.to_string()).collect()
    }

    fn group(&self, name: &str) -> Option<Vec<Name>> {
        self.bindings.members(name).cloned()
    }
}

impl Compiler<'_> {
    pub(super) fn part(&mut self, term: &Term, bindings: &Bindings) -> Checked<Sequence> {
        let sequence = match &term.kind {
            TermKind::Int(_) => {
                Sequence::bytes(Bits::constant(term.expect_int(0..=255)?), 1, &self.inputs)
            }
            TermKind::List(parts) => {
                let mut all = Sequence::default();
                for part in parts.iter() {
                    // What follows a condition that cannot hold need not make sense.
                    if !all.is_never() && all.size <= MAX_SIZE {
                        all.append(self.part(part, bindings)?);
                    }
                }
                all
            }
            TermKind::Call(head, arguments) => match &**head {
                "First" if arguments.len() <= 64 => {
                    let mut all = Vec::new();
                    for own in arguments.iter() {
                        // Stopping here is what ends a format that calls itself.
                        if !all.last().is_some_and(Sequence::is_sure) {
                            all.push(self.part(own, bindings)?);
                        }
                    }
                    Sequence::first(all, &self.inputs)
                }
                "First" => return fault(term.span, "a choice can have at most 64 alternatives"),
                "Only" => {
                    let [condition] = term.expect_args("Only(\"condition\")")?;
                    let condition = self.value(condition, bindings, Some(1))?;
                    Sequence::only(Test::of(&condition, &self.inputs), &self.inputs)
                }
                "Has" => {
                    let [features] = term.expect_args("Has(features)")?;
                    let test = self.features(&self.lowerer.one_condition(features)?, term)?;
                    Sequence::only(test, &self.inputs)
                }
                "Refer" => self.refer(term, bindings)?,
                _ => match self.callee(head) {
                    Some(callee) => self.call(term, callee, bindings)?,
                    None if self.lowerer.model.library.contains(head) => {
                        self.expression(term, bindings)?
                    }
                    None => {
                        let (names, span) = (&self.lowerer.names, self.lowerer.head_span(term));
                        let known = names.formats.names().chain(KEYWORDS);
                        return Err(names.unknown("format", head, span, known));
                    }
                },
            },
            _ => self.expression(term, bindings)?,
        };
        if sequence.size > MAX_SIZE {
            return fault(term.span, format!("an encoding can have at most {MAX_SIZE} parts"));
        }
        Ok(sequence)
    }

    fn expression(&mut self, term: &Term, bindings: &Bindings) -> Checked<Sequence> {
        let value = self.value(term, bindings, None)?;
        self.bytes(&value, term)
    }

    pub(super) fn bytes(&self, value: &Expr, term: &Term) -> Checked<Sequence> {
        let (width, len) = (value.width(), value.width() / 8);
        if !is_whole_bytes(width) {
            return fault(term.span, format!("expected whole bytes, found {width} bits"));
        }
        let bits = Bits::of(value, &self.inputs);
        let bits = if self.lowerer.model.big_endian { bits.swapped(len) } else { bits };
        Ok(Sequence::bytes(bits, len, &self.inputs))
    }

    pub(super) fn value(
        &self,
        term: &Term,
        bindings: &Bindings,
        width: Option<u32>,
    ) -> Checked<Expr> {
        match (&term.kind, term.as_name().and_then(|name| bindings.get(name)), width) {
            (_, Some(value), None) => return Ok(value.clone()),
            (&TermKind::Int(value), _, None) if i64::try_from(value).is_ok() => {
                return Ok(Expr::constant(value as u128, 64));
            }
            _ => {}
        }
        let mut names = Names { lowerer: self.lowerer, bindings, inputs: &self.inputs };
        let value = self.lowerer.model.library.compile(term, &mut names, width)?;
        if value.width() > 64 {
            return fault(term.span, "a value in an encoding has at most 64 bits; use a list");
        }
        Ok(value)
    }

    fn features(&mut self, condition: &Condition, term: &Term) -> Checked<Test> {
        let (feature, on) = match condition {
            &Condition::Is(feature, on) => (feature, on),
            Condition::All(parts) | Condition::Any(parts) => {
                let tests = parts.iter().map(|part| self.features(part, term));
                let tests = tests.collect::<Checked<Vec<_>>>()?;
                let is_all = matches!(condition, Condition::All(_));
                return Ok(if is_all { Test::all(tests) } else { Test::any(tests) });
            }
        };
        let known = &mut self.all.encoding_features;
        let bit = known.iter().position(|&own| own == feature).unwrap_or(known.len());
        if bit == 64 {
            return fault(term.span, "a target's encodings can test at most 64 features");
        }
        known.extend((bit == known.len()).then_some(feature));
        let off = Test::zero(Bits::input(&self.inputs, Inputs::FEATURES).masked(1 << bit));
        Ok(if on { off.negated() } else { off })
    }

    fn refer(&mut self, term: &Term, bindings: &Bindings) -> Checked<Sequence> {
        let [operand, kinds] = term.expect_args("Refer(operand, fixup or {flag: fixup})")?;
        let names = &self.lowerer.names;
        let fixup = |term| names.find(&names.fixups, term).copied();
        let flag = |term: &Term| match term.is_word("_") {
            true => Ok(0),
            false => names.find(&names.symbol_flags, term).copied(),
        };
        let fixups = match &kinds.kind {
            TermKind::Map(entries) => {
                let pairs = entries.iter().map(|(key, own)| Ok((flag(key)?, fixup(own)?)));
                pairs.collect::<Checked<_>>()?
            }
            _ => vec![(0, fixup(kinds)?)],
        };
        let input = self.value(operand, bindings, None)?.as_input().map(|id| self.inputs.get(id));
        let referring = input.filter(|input| input.may_refer());
        Ok(referring.map(|input| Sequence::refer(input, fixups)).unwrap_or_default())
    }
}
