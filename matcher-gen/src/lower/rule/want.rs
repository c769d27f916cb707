//! What a place in an output wants of its operand, and whether a value is that.

use super::plain::describe_role;
use super::{Builder, fit};
use crate::lower::terms::{Checked, fault};
use crate::model::{Operand, OperandKind, Param, Sort, Value, VarId};
use crate::source::{Diagnostic, Span};
use matcher_runtime::ir::{Class, Format, Role};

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

pub(super) const NOTHING: OperandKind = OperandKind {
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

    pub(super) fn place(&mut self, mut operand: Operand, want: &Want) -> Checked<Operand> {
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
            Value::Register(reg) if !self.model.members(class).any(|member| member == reg) => {
                let (reg, class) = (&self.model.register(reg).name, &self.model.class(class).name);
                return Err(Diagnostic::new(operand.span, format!("`{reg}` is not in `{class}`"))
                    .help("`COPY` it there"));
            }
            _ => {}
        }
        Ok(operand)
    }
}
