//! Lowers one operand of a target instruction, and checks it against its place.

use super::output::spread_groups;
use super::plain::describe_role;
use super::{Builder, Meaning, fit};
use crate::expr::Expr;
use crate::lower::names::{Callable, KindName};
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Operand, OperandKind, Param, Sort, Step, SymbolBase, Value, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::{Class, Format, Role};
use matcher_runtime::table::HookKind;

/// A place for an operand.
#[derive(Clone, Copy)]
pub(super) struct Want<'a> {
    /// What may stand there. A class of `Class::ANY` admits any register.
    pub kind: OperandKind,
    /// The class for a pseudo to take when `kind` gives none.
    pub hint: Option<Class>,
    pub field: &'a str,
    pub owner: &'a str,
    pub rest: bool,
}

const NOTHING: OperandKind = OperandKind {
    class: None,
    imm: None,
    cimm: None,
    symbol: false,
    frame: false,
    block: false,
    float: false,
    noreg: false,
    any: false,
};

impl<'a> Want<'a> {
    pub const ANY: Want<'static> = Want {
        kind: OperandKind { any: true, ..NOTHING },
        hint: None,
        field: "this",
        owner: "",
        rest: false,
    };
    pub const VARIADIC: Want<'static> = Want { rest: true, ..Want::ANY };

    pub fn param(param: &'a Param, owner: &'a str) -> Self {
        Want { kind: param.kind, field: &param.name, owner, ..Want::ANY }
    }

    pub fn register(class: Class, what: &'a str) -> Self {
        Want { kind: OperandKind { class: Some(class), ..NOTHING }, field: what, ..Want::ANY }
    }

    /// The class that it names, if it does.
    pub fn class(&self) -> Option<Class> {
        self.kind.class.filter(|&class| class != Class::ANY)
    }
}

impl Builder<'_> {
    pub(super) fn value(&mut self, term: &Term, want: &Want) -> Checked<Operand> {
        let operand = self.unplaced_value(term, want)?;
        self.place(Operand { span: term.span, ..operand }, want)
    }

    fn unplaced_value(&mut self, term: &Term, want: &Want) -> Checked<Operand> {
        let names = &self.lower.names;
        let value = match &term.kind {
            TermKind::Name(name) if &**name == "NoReg" => Value::NoReg,
            TermKind::Name(name)
                if name.starts_with(char::is_uppercase) && names.callables.get(name).is_some() =>
            {
                return fault(term.span, format!("to build `{name}`, write `{name}(..)`"));
            }
            TermKind::Name(name) if !name.starts_with(char::is_uppercase) => {
                match self.meaning(term)? {
                    Meaning::Var(var) => Value::Var(var),
                    Meaning::Value(operand) => return Ok(operand),
                }
            }
            TermKind::Call(head, args) => {
                match (names.callables.get(head), names.kinds.get(head)) {
                    (Some(callable), _) => return self.call(callable, head, args, term, want),
                    (None, Some(&KindName::Class(class))) => {
                        let [inner] = term.expect_args("class(value)")?;
                        let operand = self.value(
                            inner,
                            &Want::register(class, "a value with a class round it"),
                        )?;
                        return self.in_class(operand, class);
                    }
                    _ if head.starts_with(char::is_uppercase)
                        || want.kind.imm.is_none()
                            && !want.kind.any
                            && !self.model.library.contains(head)
                            && want.kind.cimm.is_none() =>
                    {
                        let known = names.callables.names().chain(names.kinds.names());
                        return Err(names.unknown(
                            "instruction, macro or class",
                            head,
                            self.lower.head_span(term),
                            known,
                        ));
                    }
                    _ => Value::Imm(self.immediate(term)?),
                }
            }
            TermKind::Name(_) | TermKind::Int(_) | TermKind::Str(_) => {
                Value::Imm(self.immediate(term)?)
            }
            _ => return fault(term.span, "expected an operand"),
        };
        Ok(Operand { value, class: Class::ANY, span: term.span })
    }

    pub(super) fn immediate(&mut self, term: &Term) -> Checked<Expr> {
        self.model.library.compile(term, self, Some(64))
    }

    fn call(
        &mut self,
        callable: &Callable,
        head: &str,
        args: &[Term],
        term: &Term,
        want: &Want,
    ) -> Checked<Operand> {
        let names = &self.lower.names;
        let value = match (callable, head) {
            (Callable::Opcode(_) | Callable::Intrinsic(_), _) => {
                match self.target_instruction(term, want)?[..] {
                    [result] => Value::Var(result),
                    ref results => {
                        let error = Diagnostic::new(
                            term.span,
                            format!(
                                "`{head}` has {}, and one value is needed here",
                                count(results.len(), "result")
                            ),
                        );
                        return Err(if results.is_empty() {
                            error
                        } else {
                            error.help("name them with `Let([a, _], ..)`")
                        });
                    }
                }
            }
            (&Callable::Sub(sub), _) if self.model.subs[sub].result.is_some() => {
                Value::Var(self.call_macro(sub, args, term.span)?)
            }
            (&Callable::Hook(hook), _)
                if self.model.hooks[hook as usize].kind == HookKind::Renderer =>
            {
                Value::Render(hook, self.hook_arguments(hook, args, term.span)?)
            }
            (_, "Reg") => Value::Register(
                *names.find(&names.registers, &term.expect_args::<1>("Reg(name)")?[0])?,
            ),
            (_, "Sub") => return self.part(term, want),
            (_, "Sym") => self.symbol(args, term.span)?,
            (_, "External") => {
                let name = term.expect_args::<1>("External(\"name\")")?[0].expect_string()?.clone();
                Value::Symbol { base: SymbolBase::External(name), flag: 0, offset: None }
            }
            (_, "Pool") => Value::Symbol {
                base: SymbolBase::Pool(Box::new(self.pool_constant(args, term.span)?)),
                flag: 0,
                offset: None,
            },
            _ => {
                return fault(
                    self.lower.head_span(term),
                    format!("`{head}` cannot stand for an operand of an output"),
                );
            }
        };
        Ok(Operand { value, class: Class::ANY, span: term.span })
    }

    fn call_macro(&mut self, sub: usize, args: &[Term], span: Span) -> Checked<VarId> {
        let (decl, mark) = (&self.model.subs[sub], self.wanted_calls.len());
        let args = spread_groups(&decl.params, args);
        if args.len() != decl.params.len() {
            return fault(
                span,
                format!(
                    "`{}` takes {}, not {}",
                    decl.name,
                    count(decl.params.len(), "argument"),
                    args.len()
                ),
            );
        }
        let argument = |(param, arg): (&Param, &Term)| match self
            .value(arg, &Want::param(param, &decl.name))?
        {
            operand @ Operand { value: Value::Part(..), .. } => {
                self.copy_of(operand, param.kind.class)
            }
            operand
                if param.kind.only_imm().is_some() && !matches!(operand.value, Value::Imm(_)) =>
            {
                fault(
                    arg.span,
                    "a macro chooses its case by this number, so it must be known when the rule is matched",
                )
            }
            operand => Ok(operand),
        };
        let args = decl.params.iter().zip(&*args).map(argument).collect::<Checked<_>>()?;
        let result = self.add_var(span, Sort::Temp(decl.result.unwrap_or(Class::ANY)))?;
        self.build_wanted_calls(mark, &[]);
        self.case.steps.push(Step::Macro { sub, span, result, args });
        Ok(result)
    }

    fn symbol(&mut self, args: &[Term], span: Span) -> Checked<Value> {
        let ([base, flag] | [base, flag, _]) = args else {
            return fault(span, "expected `Sym(symbol, flag)` or `Sym(symbol, flag, offset)`");
        };
        let want = Want {
            kind: OperandKind { symbol: true, ..NOTHING },
            field: "the first argument of `Sym`",
            ..Want::ANY
        };
        let base = match self.value(base, &want)?.value {
            Value::Var(var) => SymbolBase::Var(var),
            Value::Symbol { base, flag: 0, offset: None } => base,
            _ => return fault(base.span, "expected a symbol with no flag or offset of its own"),
        };
        let flag = if flag.is_word("_") {
            0
        } else {
            *self.lower.names.find(&self.lower.names.symbol_flags, flag)?
        };
        Ok(Value::Symbol {
            base,
            flag,
            offset: args.get(2).map(|offset| self.immediate(offset)).transpose()?,
        })
    }

    fn pool_constant(&mut self, args: &[Term], span: Span) -> Checked<Value> {
        match args {
            [float] => match self.matched(float)? {
                var if matches!(self.sort(var), Sort::Float(_)) => Ok(Value::Var(var)),
                _ => {
                    fault(float.span, "expected a float; for an integer, write `Pool(bits, value)`")
                }
            },
            [bits, value] => {
                let kind = OperandKind { cimm: Some(bits.expect_int(8..=128)?), ..NOTHING };
                Ok(self.value(value, &Want { kind, field: "a pool entry", ..Want::ANY })?.value)
            }
            _ => fault(span, "expected `Pool(float)` or `Pool(bits, value)`"),
        }
    }

    /// The class of a new register, of a fragment's or macro's operand, or of a physical register.
    pub(super) fn class_of(&self, value: &Value) -> Option<Class> {
        match *value {
            Value::Var(var) => match *self.sort(var) {
                Sort::Temp(class) => Some(class),
                Sort::Param(kind) => kind.class,
                _ => None,
            },
            Value::Register(reg) => {
                Some(self.model.register(reg).class).filter(|&class| class != Class::ANY)
            }
            _ => None,
        }
    }

    /// Records that a register goes where a class is needed.
    pub(super) fn demand(&mut self, var: VarId, class: Class, span: Span) -> Checked<()> {
        if class == Class::ANY {
            return Ok(());
        }
        let Some(own) = self.class_of(&Value::Var(var)) else {
            self.typing
                .register_mut(var)
                .into_iter()
                .for_each(|register| register.classes.push((class, span)));
            return Ok(());
        };
        let (own, wanted) = (self.model.class(own), self.model.class(class));
        if own.bits != wanted.bits || !own.banks.iter().any(|bank| wanted.banks.contains(bank)) {
            let error = Diagnostic::new(
                span,
                format!("this is in `{}`, and `{}` is needed here", own.name, wanted.name),
            );
            return Err(error.help(if own.bits == wanted.bits {
                "move it between banks with `COPY`"
            } else {
                "change its width with a subregister"
            }));
        }
        Ok(())
    }

    /// What a value may turn out to be, as a kind of operand.
    fn kind_of(&self, value: &Value) -> Result<OperandKind, &'static str> {
        let register = OperandKind { class: Some(Class::ANY), ..NOTHING };
        Ok(match *value {
            Value::Var(var) => match *self.sort(var) {
                Sort::Reg { .. } | Sort::Temp(_) | Sort::GenericTemp { .. } => register,
                Sort::Param(kind) => kind,
                Sort::Float(_) => OperandKind { float: true, ..NOTHING },
                Sort::Operand(Role::Block) => OperandKind { block: true, ..NOTHING },
                Sort::Operand(Role::Frame) => OperandKind { frame: true, ..NOTHING },
                Sort::Operand(Role::Symbol) => OperandKind { symbol: true, ..NOTHING },
                Sort::Operand(Role::Other) => Want::ANY.kind,
                Sort::Operand(role) => return Err(describe_role(role)),
                Sort::Imm { .. } => return Err("an immediate"),
                Sort::Wide(_) => return Err("an immediate of 128 bits"),
                Sort::Rest => return Err("any number of operands"),
                Sort::Inst | Sort::Call => return Err("an instruction"),
            },
            Value::Part(..) | Value::Register(_) => register,
            Value::NoReg => OperandKind { noreg: true, ..NOTHING },
            Value::Symbol { .. } => OperandKind { symbol: true, ..NOTHING },
            Value::Render(hook, _) => self.model.hooks[hook as usize].results[0].kind,
            _ => return Err("an immediate"),
        })
    }

    fn describe(&self, kind: OperandKind) -> String {
        let class = kind.class.map(|class| {
            class.index().map_or("a register".into(), |_| {
                format!("a register of `{}`", self.model.class(class).name)
            })
        });
        let imm = kind.imm.map(|imm| format!("an immediate ({})", self.model.immediates[imm].name));
        let others = [
            (kind.cimm.is_some(), "an immediate"),
            (kind.symbol, "a symbol"),
            (kind.frame, "a stack object"),
            (kind.block, "a block"),
            (kind.float, "a float"),
            (kind.noreg, "`NoReg`"),
            (kind.any, "any operand"),
        ];
        let others =
            others.into_iter().filter(|(admitted, _)| *admitted).map(|(_, text)| text.to_string());
        class.into_iter().chain(imm).chain(others).collect::<Vec<_>>().join(" or ")
    }

    fn admits(&self, place: OperandKind, own: OperandKind) -> bool {
        let imm_fits = |own: usize| {
            place.imm.is_some_and(|wanted| {
                let ((low, high), field) =
                    (self.model.immediates[own].range, &self.model.immediates[wanted]);
                own == wanted || field.dense && field.range.0 <= low && high <= field.range.1
            })
        };
        let flags = |kind: OperandKind| {
            [
                kind.class.is_some(),
                kind.symbol,
                kind.frame,
                kind.block,
                kind.float,
                kind.noreg,
                kind.any,
            ]
        };
        place.any
            || flags(own).into_iter().zip(flags(place)).all(|(own, admitted)| admitted || !own)
                && own.imm.is_none_or(imm_fits)
                && own.cimm.is_none_or(|bits| place.cimm == Some(bits))
    }

    /// A number in the form that its place takes, if the value is a number and the place takes one.
    fn place_number(&mut self, operand: &Operand, want: &Want) -> Option<Value> {
        let expr = match operand.value {
            Value::Imm(ref expr) => expr.clone(),
            Value::Var(var)
                if matches!(self.sort(var), Sort::Float(_))
                    && (want.kind.float || want.kind.any) =>
            {
                return None;
            }
            Value::Var(var) => self.number(var)?,
            _ => return None,
        };
        if let Some(bits) = want.kind.cimm {
            return Some(Value::Typed(expr, Format::Int(bits)));
        }
        if expr.width() != 64 || want.kind.imm.is_none() && !want.kind.any {
            return None;
        }
        let field = (want.field.into(), want.owner.into());
        self.fits.extend(want.kind.imm.map(|kind| fit::Pending {
            value: expr.clone(),
            kind,
            span: operand.span,
            field,
        }));
        Some(Value::Imm(expr))
    }

    fn place(&mut self, mut operand: Operand, want: &Want) -> Checked<Operand> {
        if let Some(value) = self.place_number(&operand, want) {
            return Ok(Operand { value, ..operand });
        }
        if want.rest && matches!(operand.value, Value::Var(var) if *self.sort(var) == Sort::Rest) {
            return Ok(operand);
        }
        let own = self.kind_of(&operand.value);
        if !own.is_ok_and(|own| self.admits(want.kind, own)) {
            let place = if want.owner.is_empty() {
                want.field.into()
            } else {
                format!("`{}` of `{}`", want.field, want.owner)
            };
            let found = own.map_or_else(str::to_string, |own| self.describe(own));
            return fault(
                operand.span,
                format!("{place} must be {}, and this is {found}", self.describe(want.kind)),
            );
        }
        let Some(class) = want.class() else { return Ok(operand) };
        let within = |own: Class| self.model.meet(own, class) == own;
        match operand.value {
            Value::Var(var) if own.is_ok_and(|own| own.class.is_some()) => {
                self.demand(var, class, operand.span)?;
                let narrowed = self.model.meet(operand.class, class);
                operand.class = if narrowed == Class::CLASH { class } else { narrowed };
            }
            Value::Part(_, subreg) if !within(self.class_of_part(operand.class, subreg)) => {
                let part = self.copy_of(operand, None)?;
                return self.place(part, want);
            }
            Value::Register(reg) if !self.class_of(&operand.value).is_some_and(within) => {
                let (reg, class) = (&self.model.register(reg).name, &self.model.class(class).name);
                return Err(Diagnostic::new(operand.span, format!("`{reg}` is not in `{class}`"))
                    .help("`COPY` it there"));
            }
            _ => {}
        }
        Ok(operand)
    }
}
