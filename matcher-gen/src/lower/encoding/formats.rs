//! Formats: their declarations, and calls of them and of instructions.

use super::super::Lowerer;
use super::super::names::{Callable, KindName};
use super::super::terms::{Checked, count, fault};
use super::Compiler;
use super::parts::{Bindings, KEYWORDS, MAX_SIZE};
use crate::encoding::{Sequence, Test};
use crate::expr::{Expr, Graph, Id, Operator};
use crate::model::InstDecl;
use crate::source::{Diagnostic, Name, Term, TermKind};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
enum Field {
    Any,
    Unsigned(u32),
    Signed(u32),
    /// These bits, which no argument gives.
    Fixed(Expr),
}

#[derive(Clone, Debug)]
pub struct Format {
    fields: Vec<(Name, Field)>,
    groups: Vec<(Name, Vec<Name>)>,
    /// Without one it is its fields side by side, the first highest.
    body: Option<Term>,
}

impl Lowerer {
    pub(in crate::lower) fn format(&mut self, term: &Term) -> Checked<()> {
        let (name, fields, body) = match term.as_call() {
            Some((_, [name, fields])) => (name, fields, None),
            Some((_, [name, fields, body])) => (name, fields, Some(body.clone())),
            _ => return fault(term.span, "expected `Format(Name, {fields}, encoding)`"),
        };
        let own = name.expect_name()?;
        let is_inst = matches!(self.names.callables.get(own), Some(Callable::Opcode(_)));
        if is_inst || KEYWORDS.contains(&&**own) || self.model.library.contains(own) {
            return fault(name.span, format!("`{own}` already names something else"));
        }
        let mut format = Format { fields: Vec::new(), groups: Vec::new(), body };
        for (key, kind) in fields.expect_map()? {
            let key = key.expect_name()?;
            match kind.as_name().and_then(|kind| self.names.kinds.get(kind)) {
                Some(KindName::Group(params)) => {
                    let names = params.iter().map(|param| format!("{key}_{}", param.name).into());
                    let names: Vec<Name> = names.collect();
                    format.fields.extend(names.iter().map(|name| (name.clone(), Field::Any)));
                    format.groups.push((key.clone(), names));
                }
                _ => format.fields.push((key.clone(), field(kind)?)),
            }
        }
        if format.fields.len() > 64 {
            return fault(fields.span, "a format can have at most 64 fields");
        }
        let width: Option<u32> = format.fields.iter().map(|(_, field)| field.width()).sum();
        if format.body.is_none() && !width.is_some_and(super::parts::is_whole_bytes) {
            let found =
                width.map_or("one has no width".into(), |bits| format!("they have {bits} bits"));
            return fault(fields.span, format!("these fields must make 1 to 8 bytes, but {found}"));
        }
        self.names.formats.declare(name, format).map(drop)
    }
}

fn field(term: &Term) -> Checked<Field> {
    let is_bits = |text: &str| text.bytes().all(|digit| b"01".contains(&digit));
    Ok(match (&term.kind, term.as_call()) {
        (TermKind::Int(_), _) => Field::Unsigned(term.expect_int(1..=64)?),
        (_, Some((head, [bits]))) if &**head == "signed" => Field::Signed(bits.expect_int(1..=64)?),
        (TermKind::Str(text), _) if is_bits(text) && (1..=64).contains(&text.len()) => {
            let value = u128::from_str_radix(text, 2).unwrap_or_default();
            Field::Fixed(Expr::constant(value, text.len() as u32))
        }
        _ if term.is_word("any") => Field::Any,
        _ => {
            let kinds = "a width, `signed(width)`, bits such as \"0110\", `any` or a group";
            return fault(term.span, format!("a field is {kinds}"));
        }
    })
}

impl Field {
    fn width(&self) -> Option<u32> {
        match self {
            Field::Any => None,
            Field::Unsigned(width) | Field::Signed(width) => Some(*width),
            Field::Fixed(bits) => Some(bits.width()),
        }
    }
}

fn resized(value: &Expr, width: u32, extend: fn(&mut Graph, Id, u32) -> Id) -> Expr {
    if value.width() == width {
        return value.clone();
    }
    let mut graph = Graph::default();
    let own = graph.import(value, Graph::input);
    let own = extend(&mut graph, own, width);
    graph.export(own)
}

/// What a call in an encoding calls.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Format(&'a Format),
    Inst(&'a InstDecl),
}

impl<'a> Compiler<'a> {
    pub(super) fn callee(&self, name: &str) -> Option<Callee<'a>> {
        let Lowerer { names, model, .. } = self.lowerer;
        names.formats.get(name).map(Callee::Format).or_else(|| match names.callables.get(name)? {
            Callable::Opcode(opcode) => model.inst(*opcode).map(Callee::Inst),
            _ => None,
        })
    }

    pub(super) fn call(
        &mut self,
        call: &Term,
        callee: Callee,
        bindings: &Bindings,
    ) -> Checked<Sequence> {
        let Some((name, terms)) = call.as_call() else { return Ok(Sequence::default()) };
        let (mut values, mut places) = (Vec::new(), Vec::new());
        for term in terms {
            match term.as_name().and_then(|name| bindings.group(name)) {
                Some(group) => values.extend(group),
                None => values.push(self.value(term, bindings, None)?),
            }
            places.resize(values.len(), term);
        }
        let key = (name.clone(), values);
        if let Some(known) = self.calls.get(&key) {
            return Ok(known.clone());
        }
        let wanted = match callee {
            Callee::Format(format) => {
                format.fields.iter().filter(|own| !matches!(own.1, Field::Fixed(_))).count()
            }
            Callee::Inst(inst) => inst.results.len() + inst.inputs.len(),
        };
        if wanted != key.1.len() {
            let (wanted, found) = (count(wanted, "argument"), key.1.len());
            return fault(call.span, format!("`{name}` takes {wanted}, and has {found} here"));
        }
        if self.depth == MAX_DEPTH || self.effort == 0 {
            let limits = format!("at most {MAX_DEPTH} deep, and {MAX_SIZE} times in one encoding");
            return fault(call.span, format!("formats can be called {limits}"));
        }
        (self.depth, self.effort) = (self.depth + 1, self.effort - 1);
        let sequence = match callee {
            Callee::Format(format) => self.apply(format, key.1.iter().zip(places), call),
            Callee::Inst(inst) => self.apply_inst(inst, &key.1, call),
        };
        self.depth -= 1;
        let sequence = sequence?;
        if !sequence.is_never() {
            self.calls.insert(key, sequence.clone());
        }
        Ok(sequence)
    }

    fn apply_inst(&mut self, inst: &InstDecl, values: &[Expr], call: &Term) -> Checked<Sequence> {
        let Some(body) = &inst.encoding else {
            return fault(call.span, format!("`{}` has no encoding", inst.name));
        };
        let values = values.iter().map(|value| resized(value, 64, Graph::zext)).collect();
        self.part(body, &Bindings::of_inst(inst, values)).map(Sequence::ended)
    }

    fn apply<'t>(
        &mut self,
        format: &Format,
        mut arguments: impl Iterator<Item = (&'t Expr, &'t Term)>,
        call: &Term,
    ) -> Checked<Sequence> {
        let (mut values, mut needs) = (Vec::new(), Test::ALWAYS);
        for (name, field) in &format.fields {
            let value = match field {
                Field::Fixed(bits) => Some(bits.clone()),
                _ => arguments.next().map(|(value, place)| {
                    let (value, fits) = self.fit(value, field);
                    if fits == Test::NEVER {
                        let width = count(value.width() as usize, "bit");
                        let message = format!("this cannot fit `{name}`, a field of {width}");
                        self.misfit = Some(Diagnostic::new(place.span, message));
                    }
                    needs.require(fits);
                    value
                }),
            };
            values.extend(value.map(|value| (name.clone(), value)));
        }
        let mut sequence = Sequence::only(needs, &self.inputs);
        if !sequence.is_never() {
            sequence.append(match &format.body {
                Some(body) => {
                    self.part(body, &Bindings { values, groups: format.groups.clone() })?
                }
                None => self.bytes(&side_by_side(&values), call)?,
            });
        }
        Ok(sequence)
    }

    /// A value at its field's width, and the test that nothing of it is lost.
    fn fit(&mut self, value: &Expr, field: &Field) -> (Expr, Test) {
        let (width, is_signed) = match *field {
            Field::Unsigned(width) => (width, false),
            Field::Signed(width) => (width, true),
            _ => return (value.clone(), Test::ALWAYS),
        };
        let (extend, inputs) = (if is_signed { Graph::sext } else { Graph::zext }, &self.inputs);
        let fitted = self.fitted.entry((value.clone(), width, is_signed)).or_insert_with(|| {
            let fits = if value.width() <= width {
                Test::ALWAYS
            } else if is_signed {
                let range = (i64::MIN >> (64 - width), i64::MAX >> (64 - width));
                Test::fits(&resized(value, 64, extend), range, inputs)
            } else {
                Test::fits(value, (0, i64::MAX >> (63 - width)), inputs)
            };
            (resized(value, width, extend), fits)
        });
        fitted.clone()
    }
}

fn side_by_side(values: &[(Name, Expr)]) -> Expr {
    let mut graph = Graph::default();
    let ids: Vec<_> = values.iter().map(|(_, value)| graph.import(value, Graph::input)).collect();
    let all = ids.into_iter().reduce(|high, low| graph.binary(Operator::Concat, high, low));
    graph.export(all.expect("a format without a body has fields"))
}
