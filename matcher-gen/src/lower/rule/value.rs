//! Lowers one operand of a target instruction.

use super::output::spread_groups;
use super::want::{NOTHING, Want};
use super::{Builder, Meaning};
use crate::expr::Expr;
use crate::lower::names::{Callable, KindName};
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Operand, OperandKind, Param, Sort, Step, SymbolBase, Value, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::Class;
use matcher_runtime::table::HookKind;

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
                let named =
                    super::fence::named_number(name).filter(|_| !self.bindings.contains_key(name));
                if let Some(number) = named {
                    return self.unplaced_value(
                        &Term { span: term.span, kind: TermKind::Int(number) },
                        want,
                    );
                }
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
                    _ => Value::Imm(self.number_for(term, want)?),
                }
            }
            TermKind::Name(_) | TermKind::Int(_) | TermKind::Str(_) => {
                Value::Imm(self.number_for(term, want)?)
            }
            _ => return fault(term.span, "expected an operand"),
        };
        Ok(Operand { value, class: Class::ANY, span: term.span })
    }

    /// An immediate, or all the bits of a constant of 128.
    fn number_for(&mut self, term: &Term, want: &Want) -> Checked<Expr> {
        if want.kind.cimm == Some(128)
            && let Ok(wide) = self.model.library.compile(term, self, None)
            && wide.width() == 128
        {
            return Ok(wide);
        }
        self.immediate(term)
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
}
