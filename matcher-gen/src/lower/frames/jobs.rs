//! `Emit`, and the lines that it shares with `Expand` and `Untied`.

use super::super::Lowerer;
use super::super::names::Callable;
use super::super::terms::{Checked, Options, count, fault};
use super::required;
use crate::model::{InstDecl, OperandKind, Param};
use crate::source::{Diagnostic, Name, Term, TermKind};
use matcher_runtime::ir::Opcode;
use matcher_runtime::table::{Given, Job, Line, Span};

/// What a job's options must say.
#[derive(Clone, Copy)]
enum Needs {
    Nothing(Job),
    Width(fn(u8, u32) -> Job),
    Bank,
    TwoBanks,
}

/// Each job with its parameters.
const JOBS: [(&str, (&str, Needs)); 20] = [
    ("move", ("to, from", Needs::Width(Job::Move))),
    ("store", ("from, place", Needs::Width(Job::Store))),
    ("load", ("to, place", Needs::Width(Job::Load))),
    ("store_pair", ("low, high, place", Needs::Width(Job::StorePair))),
    ("load_pair", ("low, high, place", Needs::Width(Job::LoadPair))),
    ("transfer", ("to, from", Needs::TwoBanks)),
    ("release", ("results", Needs::Bank)),
    ("push", ("from", Needs::Nothing(Job::Push))),
    ("pop", ("to", Needs::Nothing(Job::Pop))),
    ("add", ("to, from, amount", Needs::Nothing(Job::Add))),
    ("probe", ("to", Needs::Nothing(Job::Probe))),
    ("jump", ("to", Needs::Nothing(Job::Jump))),
    ("call", ("callee", Needs::Nothing(Job::Call))),
    ("call_indirect", ("callee", Needs::Nothing(Job::CallIndirect))),
    ("tail_call", ("callee", Needs::Nothing(Job::TailCall))),
    ("tail_call_indirect", ("callee", Needs::Nothing(Job::TailCallIndirect))),
    ("leave", ("", Needs::Nothing(Job::Leave))),
    ("trap", ("", Needs::Nothing(Job::Trap))),
    ("stub", ("callee", Needs::Nothing(Job::Stub))),
    ("guard", ("to", Needs::Nothing(Job::Guard))),
];

/// The names that lines may use.
struct Scope<'a> {
    params: &'a [Param],
    marks: Vec<Name>,
}

fn mark_of(line: &Term) -> Option<&Term> {
    line.as_call().filter(|(head, _)| &***head == "Mark").and_then(|(_, args)| args.first())
}

impl Lowerer {
    pub(in crate::lower) fn emit(&mut self, term: &Term) -> Checked<()> {
        const USAGE: &str = "Emit(job(parameters), lines, {options})";
        let ([call, lines], options) = term.expect_form(USAGE, &["bank", "from", "bits"])?;
        let Some((head, names)) = call.as_call() else {
            return fault(call.span, format!("expected `{USAGE}`"));
        };
        let name = Term { span: self.head_span(call), kind: TermKind::Name(head.clone()) };
        let (usual, needs) = name.expect_choice("job", &JOBS)?;
        if names.len() != usual.split_whitespace().count() {
            return fault(call.span, format!("expected `{head}({usual})`"));
        }
        let job = self.job(needs, options, term)?;
        if self.model.frames.jobs.iter().any(|&(other, _)| other == job) {
            return fault(call.span, "this job already has its instructions");
        }
        let param = |name: &Term| {
            let (span, kind) = (name.span, OperandKind::default());
            Ok(Param { name: name.expect_name()?.clone(), span, kind, group: None })
        };
        let params = names.iter().map(param).collect::<Checked<Vec<_>>>()?;
        let lines = self.lines(lines, &params)?;
        self.model.frames.jobs.push((job, lines));
        Ok(())
    }

    fn job(&self, needs: Needs, options: Options, term: &Term) -> Checked<Job> {
        let file = |key| self.file(required(options, key, term)?);
        let bits = || required(options, "bits", term)?.expect_int(8..=0xffff);
        let (job, keys): (_, &[_]) = match needs {
            Needs::Nothing(job) => (job, &[]),
            Needs::Width(job) => (job(file("bank")?, bits()?), &["bank", "bits"]),
            Needs::Bank => (Job::Release(file("bank")?), &["bank"]),
            Needs::TwoBanks => {
                (Job::Transfer(file("bank")?, file("from")?, bits()?), &["bank", "from", "bits"])
            }
        };
        term.expect_form::<2>("Emit", keys).map(|_| job)
    }

    /// A target instruction, by its name.
    pub(super) fn named_inst(&self, name: &Term) -> Checked<(Opcode, &InstDecl)> {
        let inst = match *self.names.find(&self.names.callables, name)? {
            Callable::Opcode(opcode) => self.model.inst(opcode).map(|inst| (opcode, inst)),
            _ => None,
        };
        inst.map_or_else(|| fault(name.span, "expected the name of an `Inst`"), Ok)
    }

    pub(super) fn lines(&mut self, term: &Term, params: &[Param]) -> Checked<Span> {
        let marks = term.items().iter().filter_map(mark_of).map(|name| name.expect_name().cloned());
        let scope = Scope { params, marks: marks.collect::<Checked<_>>()? };
        let is_repeated = |(at, name)| scope.marks[..at].contains(name);
        if scope.marks.len() > Line::MARKS || scope.marks.iter().enumerate().any(is_repeated) {
            let limit = Line::MARKS;
            return fault(term.span, format!("expected at most {limit} marks, all different"));
        }
        let (start, mut marks) = (self.model.frames.lines.len() as u32, 0..);
        for line in term.items() {
            let line = match mark_of(line) {
                Some(_) => {
                    line.expect_args::<1>("Mark(name)")?;
                    Line::Mark(marks.next().unwrap_or_default())
                }
                None => self.line(line, &scope)?,
            };
            self.model.frames.lines.push(line);
        }
        Ok(Span(start, term.items().len() as u32))
    }

    fn line(&mut self, term: &Term, scope: &Scope) -> Checked<Line> {
        let Some((head, args)) = term.as_call() else {
            return fault(term.span, "expected an instruction with its operands, or `Mark(name)`");
        };
        let name = Term { span: self.head_span(term), kind: TermKind::Name(head.clone()) };
        let mut givens = Vec::new();
        for arg in args {
            let group = arg.as_name().and_then(|name| group_of(scope.params, name));
            match group {
                Some(members) => givens.extend(members.map(|at| (Given::Parameter(at), arg))),
                None => givens.push((self.given(arg, scope)?, arg)),
            }
        }
        let (opcode, inst) = self.named_inst(&name)?;
        let operands: Vec<_> = inst.results.iter().chain(&inst.inputs).collect();
        if inst.encoding.is_none() {
            return fault(name.span, format!("`{head}` has no encoding"));
        }
        if givens.len() != operands.len() {
            let wanted = count(operands.len(), "operand");
            return fault(term.span, format!("`{head}` takes {wanted}, its results first"));
        }
        if let Some(((_, arg), operand)) =
            givens.iter().zip(operands).find(|((given, _), own)| !self.suits(*given, own.kind))
        {
            return fault(arg.span, format!("this does not suit `{}` of `{head}`", operand.name));
        }
        let all = &mut self.model.frames.givens;
        let run = Span(all.len() as u32, givens.len() as u32);
        all.extend(givens.into_iter().map(|(given, _)| given));
        Ok(Line::Build(opcode, run))
    }

    fn suits(&self, given: Given, kind: OperandKind) -> bool {
        let holds = |imm: usize, value: i64| {
            self.model.immediates[imm].test.eval(|_| (value as u64).into()) != 0
        };
        let starts = |reg| (self.model.register(reg).whole, self.model.register(reg).offset);
        let has = |class, reg| self.model.members(class).any(|own| starts(own) == starts(reg));
        kind.any
            || match given {
                Given::Parameter(_) => true,
                Given::Flagged(..) | Given::External(..) => kind.symbol,
                Given::Register(reg) => kind.class.is_some_and(|class| has(class, reg)),
                Given::Nothing => kind.noreg,
                Given::Number(value) => kind.imm.is_some_and(|imm| holds(imm, value)),
                Given::Marked(_) => kind.block,
            }
    }

    fn given(&mut self, term: &Term, scope: &Scope) -> Checked<Given> {
        let param = |name: &Name| scope.params.iter().position(|param| param.name == *name);
        let flag = |name| self.names.find(&self.names.symbol_flags, name).copied();
        let name = match (&term.kind, term.as_call().map(|(head, args)| (&**head, args))) {
            (TermKind::Name(name), _) => name,
            (TermKind::Int(_), _) => {
                return term.expect_int(i64::MIN..=i64::MAX).map(Given::Number);
            }
            (_, Some(("Sym", [name, own]))) => {
                let Some(at) = param(name.expect_name()?) else {
                    return fault(name.span, "expected a parameter");
                };
                return Ok(Given::Flagged(at as u8, flag(own)?));
            }
            (_, Some(("External", [name, own @ ..]))) if own.len() <= 1 => {
                let (flag, name) = (own.first().map_or(Ok(0), flag)?, name.expect_string()?);
                let all = &mut self.model.frames.externals;
                all.push(name.clone());
                return Ok(Given::External(Span(all.len() as u32 - 1, 0), flag));
            }
            _ => return fault(term.span, "expected a name, a number, `Sym` or `External`"),
        };
        let mark = || scope.marks.iter().position(|own| own == name);
        let constant = || i64::try_from(self.model.library.any_constant(name)?).ok();
        let found = (param(name).map(|at| Given::Parameter(at as u8)))
            .or_else(|| mark().map(|at| Given::Marked(at as u8)))
            .or_else(|| self.names.registers.get(name).map(|&reg| Given::Register(reg)))
            .or_else(|| term.is_word("NoReg").then_some(Given::Nothing))
            .or_else(|| constant().map(Given::Number));
        found.ok_or_else(|| {
            let known = scope.params.iter().map(|param| &param.name).chain(&scope.marks);
            Diagnostic::new(term.span, format!("`{name}` is no parameter, mark or register"))
                .suggest(name, known)
        })
    }
}

/// The positions of a group's members.
fn group_of(params: &[Param], name: &str) -> Option<std::ops::Range<u8>> {
    params.iter().zip(0..).find_map(|(param, at)| {
        let (own, size) = param.starts_group()?;
        (own == name).then(|| at..at + size as u8)
    })
}
