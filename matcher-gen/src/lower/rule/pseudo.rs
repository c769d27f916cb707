//! Copies, subregisters, and the other instructions that all targets share.

use super::Builder;
use super::want::Want;
use crate::expr::Expr;
use crate::lower::terms::{Checked, fault};
use crate::model::{InstStep, Memory, Operand, Sort, Step, Value};
use crate::source::{Diagnostic, Span, Term};
use matcher_runtime::ir::{Class, Flags, opcode};

fn no_class<T>(span: Span) -> Checked<T> {
    Err(Diagnostic::new(span, "nothing says which class this is in")
        .help("put the class round it, as in `gpr(..)`"))
}

impl Builder<'_> {
    /// The class for a value that comes from a register of this class, which may be a tiny one.
    pub(super) fn holder_of(&self, class: Class) -> Class {
        let mut holders = self
            .model
            .kinds
            .iter()
            .map(|kind| kind.class)
            .filter(|&holder| holder != Class::ANY && class != Class::ANY);
        holders.find(|&holder| self.model.meet(holder, class) == class).unwrap_or(class)
    }

    pub(super) fn class_of_part(&self, whole: Class, subreg: u8) -> Class {
        let classes = &self.model.subregs[subreg as usize - 1].classes;
        let own = classes.iter().find(|entry| entry.0 == whole);
        own.or_else(|| classes.iter().find(|entry| self.model.meet(entry.0, whole) == whole))
            .map_or(Class::CLASH, |entry| entry.1)
    }

    /// The class that a copy of a value has when nothing else says.
    fn natural_class(&self, operand: &Operand) -> Option<Class> {
        match operand.value {
            Value::Part(_, subreg) => Some(self.class_of_part(operand.class, subreg)),
            Value::Register(_) => self.class_of(&operand.value).map(|class| self.holder_of(class)),
            _ if operand.class != Class::ANY => Some(operand.class),
            Value::Var(var) => self.class_of(&operand.value).or_else(|| self.only_class(var)),
            _ => None,
        }
    }

    /// `class(value)`: a new register is made in the class, if it can be.
    pub(super) fn in_class(&mut self, operand: Operand, class: Class) -> Checked<Operand> {
        let model = self.model;
        match operand.value {
            Value::Register(_) => return self.copy_of(operand, Some(class)),
            Value::Var(var) => match self.sort_mut(var) {
                Sort::Temp(own) if model.meet(*own, class) == Class::CLASH => {
                    return self.copy_of(Operand { class: Class::ANY, ..operand }, Some(class));
                }
                Sort::Temp(own) => *own = model.meet(*own, class),
                _ => {}
            },
            _ => {}
        }
        Ok(operand)
    }

    /// Copies a value into a new register.
    pub(super) fn copy_of(&mut self, operand: Operand, class: Option<Class>) -> Checked<Operand> {
        let span = operand.span;
        let class =
            class.or_else(|| self.natural_class(&operand)).map_or_else(|| no_class(span), Ok)?;
        let result = self.add_var(span, Sort::Temp(class))?;
        if let Value::Var(var) | Value::Part(var, _) = operand.value {
            let mark = self.wanted_calls.len();
            self.wanted_calls
                .extend(self.calls.iter().position(|call| call.results.contains(&var)));
            self.build_wanted_calls(mark, &[]);
        }
        self.case.steps.push(Step::Inst(InstStep {
            opcode: opcode::COPY,
            span,
            results: vec![result],
            inputs: vec![operand],
            implicit: Vec::new(),
            flags: Flags::empty(),
            keep: Flags::INHERITED,
            keep_from: None,
            memory: Memory::Nothing,
        }));
        Ok(Operand { value: Value::Var(result), class: Class::ANY, span })
    }

    /// The entry of a subregister for the class `own`, or else the first whose whole class passes a
    /// test, if all such are equally wide.
    fn subreg_entry(
        &self,
        name: &Term,
        own: Option<Class>,
        suits: impl Fn(Class, Class) -> bool,
        whose: &str,
    ) -> Checked<(u8, Class, Class)> {
        let subreg = *self.lower.names.find(&self.lower.names.subregs, name)?;
        let decl = &self.model.subregs[subreg as usize - 1];
        let mut entries = decl.classes.iter().filter(|&&(whole, part)| suits(whole, part));
        // The first edition has no such preference.
        let own = own.filter(|_| self.lower.current_files.contains(&name.span.file));
        if let Some(&(whole, part)) = entries.clone().find(|entry| Some(entry.0) == own) {
            return Ok((subreg, whole, part));
        }
        let Some(&(whole, part)) = entries.next() else {
            let classes: Vec<_> =
                decl.classes.iter().map(|&(whole, _)| &*self.model.class(whole).name).collect();
            let error =
                Diagnostic::new(name.span, format!("{whose} has no subregister `{}`", decl.name));
            return Err(error.help(format!("the classes that have it: {}", classes.join(", "))));
        };
        if entries.any(|&(other, _)| self.model.class(other).bits != self.model.class(whole).bits) {
            return fault(
                name.span,
                format!(
                    "classes of several widths have `{}`: name the type or class of the whole register",
                    decl.name
                ),
            );
        }
        Ok((subreg, whole, part))
    }

    fn class_name(&self, class: Option<Class>) -> String {
        class.map_or("this register".into(), |class| {
            format!("the class `{}`", self.model.class(class).name)
        })
    }

    /// `Sub(index, value)`.
    pub(super) fn part(&mut self, term: &Term, want: &Want) -> Checked<Operand> {
        let [name, inner] = term.expect_args("Sub(subregister, value)")?;
        let mut whole =
            self.value(inner, &Want::register(Class::ANY, "the whole of a subregister"))?;
        if !matches!(whole.value, Value::Var(_)) {
            whole = self.copy_of(whole, None)?;
        }
        let Value::Var(var) = whole.value else { return no_class(inner.span) };
        let model = self.model;
        let own =
            Some(whole.class).filter(|&class| class != Class::ANY).or(self.class_of(&whole.value));
        let kinds = self.kinds_so_far(var);
        let holds = |class| {
            own.map_or_else(
                || kinds.intersects(self.kinds_held_by(class)),
                |own| model.meet(own, class) != Class::CLASH,
            )
        };
        let wanted =
            |part| want.class().is_none_or(|class| model.meet(part, class) != Class::CLASH);
        let whose = self.class_name(own.or_else(|| self.only_class(var)));
        let (subreg, class, _) = self
            .subreg_entry(name, own, |class, part| holds(class) && wanted(part), &whose)
            .or_else(|_| self.subreg_entry(name, own, |class, _| holds(class), &whose))?;
        self.demand(var, class, inner.span)?;
        Ok(Operand { value: Value::Part(var, subreg), class, span: term.span })
    }

    /// Gives a shared pseudo its operands and result.
    pub(super) fn fill_pseudo(
        &mut self,
        step: &mut InstStep,
        args: &[Term],
        want: &Want,
    ) -> Checked<()> {
        let (model, span) = (self.model, step.span);
        let mut class = want.class().or(want.hint);
        let plain = |value| Operand { value, class: Class::ANY, span };
        let mut insert = |builder: &mut Self, value: &Term, name: &Term| {
            let whose = builder.class_name(class);
            let suits =
                |whole, _| class.is_none_or(|class| model.meet(class, whole) != Class::CLASH);
            let (subreg, whole, part) = builder.subreg_entry(name, class, suits, &whose)?;
            class = Some(model.meet(class.unwrap_or(Class::ANY), whole));
            Ok::<_, Diagnostic>([
                builder.value(value, &Want::register(part, "a subregister's value"))?,
                plain(Value::SubregIndex(subreg)),
            ])
        };
        match (step.opcode, args) {
            (opcode::COPY, [source]) => {
                let source =
                    self.value(source, &Want::register(Class::ANY, "the input of a `COPY`"))?;
                class = class.or_else(|| self.natural_class(&source));
                self.check_copy(&source, class, span)?;
                step.inputs.push(source);
            }
            (opcode::IMPLICIT_DEF, []) => {}
            (opcode::SUBREG_TO_REG, [upper, value, name]) => {
                step.inputs.push(plain(Value::Imm(Expr::constant(upper.expect_int(0..=0)?, 64))));
                step.inputs.extend(insert(self, value, name)?);
            }
            (opcode::INSERT_SUBREG, [whole, value, name]) => {
                let inserted = insert(self, value, name)?;
                step.inputs.push(self.value(
                    whole,
                    &Want::register(class.unwrap_or(Class::ANY), "the whole of a subregister"),
                )?);
                step.inputs.extend(inserted);
            }
            (opcode::REG_SEQUENCE, [_, _, ..]) if args.len().is_multiple_of(2) => {
                for pair in args.chunks(2) {
                    step.inputs.extend(insert(self, &pair[0], &pair[1])?);
                }
            }
            (opcode::COPY, _) => return fault(span, "expected `COPY(value)`"),
            (opcode::IMPLICIT_DEF, _) => return fault(span, "expected `IMPLICIT_DEF()`"),
            (opcode::SUBREG_TO_REG, _) => {
                return fault(span, "expected `SUBREG_TO_REG(0, value, subregister)`");
            }
            (opcode::INSERT_SUBREG, _) => {
                return fault(span, "expected `INSERT_SUBREG(whole, value, subregister)`");
            }
            (opcode::REG_SEQUENCE, _) => {
                return fault(span, "expected `REG_SEQUENCE(value, subregister, ..)`");
            }
            (opcode::EXTRACT_SUBREG, _) => {
                return fault(span, "write `Sub(subregister, value)` instead");
            }
            (opcode::COPY_TO_REGCLASS, _) => {
                return fault(span, "write `class(COPY(value))` instead");
            }
            (other, _) if other.is_debug() => {
                return fault(span, "a rule cannot build a debug instruction");
            }
            (other, _) => {
                step.inputs = args
                    .iter()
                    .map(|arg| self.value(arg, &Want::VARIADIC))
                    .collect::<Checked<_>>()?;
                if !matches!(
                    other,
                    opcode::PHI | opcode::INIT_UNDEF | opcode::KILL | opcode::ARITH_FENCE
                ) {
                    return Ok(());
                }
            }
        }
        step.results
            .push(self.add_var(span, Sort::Temp(class.map_or_else(|| no_class(span), Ok)?))?);
        Ok(())
    }

    /// A copy may cross banks, but within one it cannot change a register's width.
    fn check_copy(&self, source: &Operand, to: Option<Class>, span: Span) -> Checked<()> {
        let (Some(from), Some(to)) = (self.natural_class(source), to) else { return Ok(()) };
        let (from, to) = (self.model.class(from), self.model.class(to));
        if from.bits != to.bits
            && from.banks == to.banks
            && !matches!(source.value, Value::Register(_))
        {
            let error = Diagnostic::new(
                span,
                format!("this copies `{}` to `{}`, which is not as wide", from.name, to.name),
            );
            return Err(error.help("change a register's width with a subregister"));
        }
        Ok(())
    }
}
