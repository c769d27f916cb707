//! Matches pattern trees.
//!
//! `shared` says that some value between the root and the operand in hand has a user outside the
//! pattern, so that what lies beneath must outlive the root.

use super::{Attempt, Bound, Checked, Obstacle, Reason, Search, Subject, look_through};
use matcher_gen::model::{Form, InstPattern, Pattern, Sort, VarId};
use matcher_gen::source::Span;
use matcher_runtime::ir::{Access, Effects, Inst, Operand, OperandValue, Ordering};

/// What finding the right opcode or a constant adds to the progress: more than a type or bank does.
const SHAPE: u32 = 8;
/// How many instructions may lie between a volatile load and the root that folds it.
const VOLATILE_REACH: usize = 8;

impl<'a> Search<'a> {
    pub(super) fn root_pattern(&mut self, attempt: &mut Attempt<'a>, pattern: &Pattern) -> Checked {
        let inst = pattern.inst().ok_or((pattern.span, Reason::Count(self.root)))?;
        self.instruction(attempt, inst, pattern.span, self.root, false)
    }

    /// Gives a variable its value, which must suit its sort and any value that it has already.
    pub(super) fn bind(
        &self,
        attempt: &mut Attempt,
        var: VarId,
        value: Bound,
        span: Span,
    ) -> Checked {
        let held = &mut attempt.found.bound[var.0 as usize];
        if *held != Bound::Unset {
            let same = held.same(value, self.function);
            return attempt.require(same, span, || Reason::Differs(var, value));
        }
        *held = value;
        match (&attempt.case.var(var).sort, value) {
            (_, Bound::Unset) => Ok(()),
            (Sort::Reg { types, kinds, uses, .. }, Bound::Operand(operand)) => {
                let reg = self.function.reg_of(operand).ok_or((span, Reason::Kind(var)))?;
                let row = self.model.kind(reg.kind());
                let typed = types.is_empty() || types.contains(&row.map_or(reg.ty(), |row| row.ty));
                let banked = kinds.is_none_or(|kinds| kinds.has(reg.kind()));
                attempt.require(typed && banked, span, || Reason::Kind(var))?;
                let Some(uses) = *uses else { return Ok(()) };
                attempt.require(reg.uses() == uses, span, || Reason::Uses(var))
            }
            (Sort::Reg { .. }, _) => Err((span, Reason::Kind(var))),
            (&Sort::Imm { range: (low, high), .. }, _) => {
                let number = match value {
                    Bound::Number(number) => Some(number),
                    Bound::Operand(operand) => self.function.number(operand),
                    _ => None,
                };
                let within = number.is_some_and(|n| (low.into()..=high.into()).contains(&n));
                attempt.require(within, span, || Reason::Range(var))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn operand(
        &mut self,
        attempt: &mut Attempt<'a>,
        pattern: &Pattern,
        operand: Operand,
        shared: bool,
    ) -> Checked {
        let (function, var, span) = (self.function, pattern.var, pattern.span);
        self.bind(attempt, var, Bound::of(function, operand), span)?;
        let is = |wanted| function.value(operand) == wanted;
        let holds = match pattern.form {
            Form::Any | Form::Rest { .. } => return Ok(()),
            Form::Inst(ref inst) => return self.nested(attempt, pattern, inst, operand, shared),
            Form::Constant(value) => {
                let float = matches!(attempt.case.var(value).sort, Sort::Float(_));
                let constant = match float {
                    true => look_through::float(function, operand).map(Bound::Operand),
                    false => {
                        look_through::integer(self.model, function, operand).map(Bound::Number)
                    }
                };
                let constant = constant.ok_or((span, Reason::NotConstant { var, float }))?;
                attempt.progress += SHAPE;
                return self.bind(attempt, value, constant, span);
            }
            Form::Through(ref inner) => {
                let (mut source, mut shared) = (operand, shared);
                for _ in 0..look_through::LIMIT {
                    let Some(next) = look_through::copy_source(function, source) else { break };
                    shared |= self.uses(source) != 1;
                    source = next;
                }
                return self.operand(attempt, inner, source, shared);
            }
            Form::Fragment { sub, call, ref results } => {
                let found = self.call(attempt, sub, Subject::Register(operand, shared), span)?;
                for (&var, result) in results.iter().zip(&self.model.cases[found.case].results) {
                    let value = result.as_ref().map(|result| self.output(&result.value, &found));
                    self.bind(attempt, var, value.unwrap_or(Bound::Unset), span)?;
                }
                attempt.found.calls.push((call, found));
                return Ok(());
            }
            Form::Hook { hook, .. } => return Err((span, Reason::Hook(hook))),
            Form::Predicate(predicate) => is(OperandValue::Predicate(predicate)),
            Form::Intrinsic(id) => is(OperandValue::Intrinsic(id)),
            Form::Physical(reg) => is(OperandValue::Phys(reg)),
            Form::Symbol(wanted) => {
                matches!(function.value(operand), OperandValue::Symbol(_, flag) if flag == wanted)
            }
        };
        attempt.require(holds, span, || Reason::Other(var))
    }

    fn uses(&self, operand: Operand) -> u32 {
        self.function.reg_of(operand).map_or(u32::MAX >> 8, |reg| reg.uses())
    }

    fn nested(
        &mut self,
        attempt: &mut Attempt<'a>,
        &Pattern { var, span, .. }: &Pattern,
        pattern: &InstPattern,
        operand: Operand,
        shared: bool,
    ) -> Checked {
        let (function, opcode, result) = (self.function, pattern.opcode, pattern.result);
        let is_wanted = |&inst: &Inst| {
            function.opcode(inst) == opcode
                && function.defs(inst).get(result).is_some_and(|r| r.as_reg() == operand.as_reg())
        };
        let def = look_through::def(function, operand).filter(is_wanted);
        let inst = def.ok_or((span, Reason::Def { var, opcode, result }))?;
        attempt.progress += SHAPE;
        let uses: u32 = function.defs(inst).iter().map(|&def| self.uses(def)).sum();
        let shared = shared || uses != 1;
        self.instruction(attempt, pattern, span, inst, shared)?;
        self.obstacle(inst, pattern.local, shared)
            .map_or(Ok(()), |why| Err((span, Reason::Fold(inst, why))))
    }

    fn instruction(
        &mut self,
        attempt: &mut Attempt<'a>,
        pattern: &InstPattern,
        span: Span,
        inst: Inst,
        shared: bool,
    ) -> Checked {
        let function = self.function;
        let (defs, inputs) = (function.defs(inst), function.inputs(inst));
        attempt.found.bound[pattern.var.0 as usize] = Bound::Inst(inst);
        let written = pattern.inputs.len();
        let rest = pattern.inputs.last().and_then(|last| match last.form {
            Form::Rest { min, max } => Some((last.var, usize::from(min), usize::from(max))),
            _ => None,
        });
        let (fixed, counts) = match rest {
            Some((_, min, max)) => (written - 1, written - 1 + min..=written - 1 + max),
            None if pattern.all_same.is_some() => (written, written..=usize::MAX),
            None => (written, written..=written),
        };
        let counted = defs.len() == pattern.results.len() && counts.contains(&inputs.len());
        attempt.require(counted, span, || Reason::Count(inst))?;
        for (&var, &def) in pattern.results.iter().zip(defs) {
            self.bind(attempt, var, Bound::of(function, def), attempt.case.var(var).span)?;
        }
        self.attributes(attempt, pattern, span, inst)?;
        for (input, &operand) in pattern.inputs[..fixed].iter().zip(inputs) {
            self.operand(attempt, input, operand, shared)?;
        }
        if let Some((var, ..)) = rest {
            attempt.found.bound[var.0 as usize] = Bound::Rest(inst, defs.len() + fixed);
        }
        let Some(through) = pattern.all_same else { return Ok(()) };
        let source = |&operand: &Operand| match through {
            true => look_through::behind_copies(function, operand),
            false => operand,
        };
        let first = source(&inputs[fixed - 1]);
        let same = inputs[fixed..].iter().all(|other| function.same_operand(first, source(other)));
        attempt.require(same, span, || Reason::NotAllSame(inst))
    }

    fn attributes(
        &self,
        attempt: &mut Attempt,
        pattern: &InstPattern,
        span: Span,
        inst: Inst,
    ) -> Checked {
        if let Some(allowed) = pattern.access {
            let allows = |access: Access| allowed >> access.0 & 1 != 0;
            let (holds, sized) = match self.function.memory(inst) {
                [memory] => {
                    let under = |ordering| allows(Access::new(memory.bits, ordering));
                    let exact = pattern.bytes.is_none_or(|bytes| bytes == memory.bits.div_ceil(8));
                    (exact && under(memory.ordering), exact && Ordering::ALL.into_iter().any(under))
                }
                _ => (allows(Access::NONE), false),
            };
            attempt.require(holds, span, || Reason::Access { inst, size: !sized })?;
        }
        let flags = self.function.inst(inst).flags();
        let (missing, unwanted) = (pattern.flags - flags, pattern.not_flags & flags);
        match (missing | unwanted).is_empty() {
            true => Ok(()),
            false => Err((span, Reason::Flags { inst, missing, unwanted })),
        }
    }

    /// What keeps a nested instruction from being computed at the root.
    fn obstacle(&self, inst: Inst, local: bool, shared: bool) -> Option<Obstacle> {
        let function = self.function;
        let effects = |inst| self.matcher.target.effects(function.opcode(inst));
        let elsewhere = function.inst(inst).block() != function.inst(self.root).block();
        if elsewhere && (local || effects(inst).intersects(Effects::LOAD | Effects::CONVERGENT)) {
            return Some(Obstacle::OtherBlock);
        }
        if !effects(inst).contains(Effects::LOAD) {
            return None;
        }
        let volatile = match function.memory(inst) {
            [only] if only.ordering == Ordering::NotAtomic => only.is_ordered(),
            all if all.is_empty() || all.iter().any(|access| access.is_ordered()) => {
                return Some(Obstacle::Ordered);
            }
            _ => false,
        };
        if shared {
            return Some(Obstacle::Shared);
        }
        let below = std::iter::successors(function.next(inst), |&inst| function.next(inst));
        let between = below.take_while(|&other| other != self.root);
        let between = between.filter(|&other| !function.opcode(other).is_debug());
        let stops = if volatile { Effects::BARRIER | Effects::LOAD } else { Effects::BARRIER };
        // Any register that is reserved or undeclared may be the stack pointer.
        let moves_stack = |other| {
            let written = function.operands(other).iter().filter(|operand| operand.is_def());
            let mut written = written.filter_map(|operand| operand.as_phys());
            written.any(|reg| self.matcher.target.register(reg).is_none_or(|row| row.reserved))
        };
        let barrier =
            between.clone().find(|&other| effects(other).intersects(stops) || moves_stack(other));
        let too_far = || (volatile && between.count() > VOLATILE_REACH).then_some(Obstacle::TooFar);
        barrier.map(Obstacle::Barrier).or_else(too_far)
    }
}
