//! Kinds of operand, and the signatures made of them.

use super::super::Lowerer;
use super::super::names::KindName;
use super::super::terms::{Checked, fault};
use crate::expr::{Expr, Graph, Operator, Scope};
use crate::model::{Immediate, OperandKind, Param};
use crate::source::{Term, TermKind};

const USAGE: &str = "Immediate(name, low..=high or \"test of x\", {options})";

/// The scope of an immediate's test.
struct OnlyX;

impl Scope for OnlyX {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        (name == "x").then(|| Ok(Expr::input(0, 64)))
    }

    fn property(&mut self, _: &str, _: &str) -> Option<Result<Expr, String>> {
        None
    }

    fn names(&self) -> Vec<String> {
        vec!["x".into()]
    }
}

/// Whether input 0 lies in a range and passes a test.
fn range_test((low, high): (i64, i64), test: Option<&Expr>) -> Expr {
    let mut graph = Graph::default();
    let x = graph.input(0, 64);
    let (low, high) =
        (graph.constant(low as u64 as u128, 64), graph.constant(high as u64 as u128, 64));
    let (below, above) =
        (graph.binary(Operator::Slt, x, low), graph.binary(Operator::Slt, high, x));
    let outside = graph.or(below, above);
    let mut holds = graph.not(outside);
    if let Some(test) = test {
        let passes = graph.import(test, |_, _, _| x);
        holds = graph.and(holds, passes);
    }
    graph.export(holds)
}

impl Term {
    /// A number or range as 64-bit immediates. A number from 2^63 up stands for its bits.
    pub(crate) fn expect_range(&self) -> Checked<(i64, i64)> {
        match self.kind {
            TermKind::Int(value) if (i64::MIN.into()..=u64::MAX.into()).contains(&value) => {
                Ok((value as i64, value as i64))
            }
            TermKind::Range(low, high) if low > high => fault(self.span, "this range is empty"),
            TermKind::Range(low, high) => match (low.try_into(), high.try_into()) {
                (Ok(low), Ok(high)) => Ok((low, high)),
                _ => fault(
                    self.span,
                    "immediates are signed and 64 bits wide, and this range is not",
                ),
            },
            _ => fault(self.span, "expected a number of 64 bits, or a range such as `0..=63`"),
        }
    }
}

/// An `Immediate`'s name, range and test.
fn immediate_parts(term: &Term) -> Checked<(&Term, (i64, i64), Option<&Term>)> {
    let ([name, body], options) = term.expect_form(USAGE, &["if"])?;
    match (&body.kind, options.get("if")) {
        (TermKind::Str(_), None) => Ok((name, (i64::MIN, i64::MAX), Some(body))),
        (_, test) => Ok((name, body.expect_range()?, test)),
    }
}

impl Lowerer {
    /// Makes the kind a function, before any test is compiled, so that tests can use each other.
    pub(in crate::lower) fn immediate_function(&mut self, term: &Term) -> Checked<()> {
        let (name, (low, high), test) = immediate_parts(term)?;
        let body = match test {
            Some(test) if (low, high) == (i64::MIN, i64::MAX) => test.clone(),
            _ => {
                let test =
                    test.map_or(Ok("true"), |test| test.expect_string().map(|text| &**text))?;
                let text = format!("x >= {low} && x <= {high} && {{ {test}\n}}");
                Term { span: name.span, kind: TermKind::Str(text.into()) }
            }
        };
        if let Some(test) = test {
            test.expect_string()?;
        }
        self.model.library.define(name.expect_name()?.clone(), vec!["x".into()], &body)
    }

    pub(in crate::lower) fn immediate(&mut self, term: &Term) -> Checked<()> {
        let (name, range, test) = immediate_parts(term)?;
        let test =
            test.map(|test| self.model.library.compile(test, &mut OnlyX, Some(1))).transpose()?;
        let kind = OperandKind { imm: Some(self.model.immediates.len()), ..OperandKind::default() };
        let name = self.names.kinds.declare(name, KindName::Kind(kind))?;
        let whole = match &test {
            Some(test) if range == (i64::MIN, i64::MAX) => test.clone(),
            _ => range_test(range, test.as_ref()),
        };
        self.model.immediates.push(Immediate {
            name,
            range,
            dense: test.is_none(),
            condition: test,
            test: whole,
        });
        Ok(())
    }

    /// The kind of immediate that is just a range.
    pub(in crate::lower) fn range_kind(&mut self, range: (i64, i64)) -> usize {
        *self.ranges.entry(range).or_insert_with(|| {
            let name = if range == (i64::MIN, i64::MAX) {
                "imm".into()
            } else {
                format!("{}..={}", range.0, range.1)
            };
            self.model.immediates.push(Immediate {
                name: name.into(),
                range,
                dense: true,
                condition: None,
                test: range_test(range, None),
            });
            self.model.immediates.len() - 1
        })
    }

    pub(in crate::lower) fn operand(&mut self, term: &Term) -> Checked<()> {
        let ([name, kind], _) = term.expect_form("Operand(name, [kinds])", &[])?;
        let kind = self.operand_kind(kind)?;
        self.names.kinds.declare(name, KindName::Kind(kind)).map(drop)
    }

    pub(in crate::lower) fn group(&mut self, term: &Term) -> Checked<()> {
        let ([name, fields], _) = term.expect_form("Group(name, {field: kind})", &[])?;
        let params = self.signature(fields)?;
        if params.is_empty() {
            return fault(fields.span, "a group needs at least one operand");
        }
        self.names.kinds.declare(name, KindName::Group(params)).map(drop)
    }

    pub(super) fn operand_kind(&mut self, term: &Term) -> Checked<OperandKind> {
        let none = OperandKind::default();
        let mut all = none;
        for item in term.items() {
            let kind = match &item.kind {
                TermKind::Range(..) | TermKind::Int(_) => {
                    OperandKind { imm: Some(self.range_kind(item.expect_range()?)), ..none }
                }
                TermKind::Call(head, _) if &**head == "cimm" => OperandKind {
                    cimm: Some(item.expect_args::<1>("cimm(bits)")?[0].expect_int(1..=128)?),
                    ..none
                },
                _ => match self.names.find(&self.names.kinds, item)? {
                    KindName::Class(class) => OperandKind { class: Some(*class), ..none },
                    KindName::Kind(kind) => *kind,
                    KindName::Group(_) => {
                        return fault(item.span, "a group cannot be one of several kinds");
                    }
                },
            };
            let numbers = |kind: &OperandKind| kind.imm.is_some() || kind.cimm.is_some();
            if all.class.is_some() && kind.class.is_some() || numbers(&all) && numbers(&kind) {
                return fault(item.span, "an operand can have one class and one kind of immediate");
            }
            all = OperandKind {
                class: all.class.or(kind.class),
                imm: all.imm.or(kind.imm),
                cimm: all.cimm.or(kind.cimm),
                symbol: all.symbol | kind.symbol,
                frame: all.frame | kind.frame,
                block: all.block | kind.block,
                float: all.float | kind.float,
                noreg: all.noreg | kind.noreg,
                any: all.any | kind.any,
            };
        }
        if all == none { fault(term.span, "expected a kind of operand") } else { Ok(all) }
    }

    /// The operands in a map of names to kinds, with groups spread out.
    pub(super) fn signature(&mut self, term: &Term) -> Checked<Vec<Param>> {
        let mut params: Vec<Param> = Vec::new();
        for (key, kind) in term.expect_map()? {
            let (name, span, first) = (key.expect_name()?, key.span, params.len());
            if let Some(KindName::Group(fields)) =
                kind.as_name().and_then(|name| self.names.kinds.get(name))
            {
                params.extend(fields.iter().map(|field| Param {
                    name: format!("{name}_{}", field.name).into(),
                    span,
                    kind: field.kind,
                    group: None,
                }));
                params[first].group = Some(fields.iter().map(|field| field.name.clone()).collect());
            } else {
                params.push(Param {
                    name: name.clone(),
                    span,
                    kind: self.operand_kind(kind)?,
                    group: None,
                });
            }
            if params.len() > 64 {
                return fault(span, "a signature can have at most 64 operands");
            }
        }
        distinct(params.iter())?;
        Ok(params)
    }
}

/// Refuses two operands of one name.
pub(super) fn distinct<'a>(params: impl Iterator<Item = &'a Param>) -> Checked<()> {
    let mut seen: Vec<&Param> = Vec::new();
    for param in params {
        if let Some(first) = seen.iter().find(|first| first.name == param.name) {
            return Err(super::super::names::twice("operand", &param.name, param.span, first.span));
        }
        seen.push(param);
    }
    Ok(())
}
