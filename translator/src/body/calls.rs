//! Calls of functions.

use super::Translation;
use crate::attributes;
use crate::error::{Locate, Result, invalid, unsupported};
use crate::intrinsic::Intrinsic;
use crate::unit::Meaning;
use alloc::vec::Vec;
use llvm_reader::{Call, Constant, Flags, Inst, Opcode, Operand, Value};
use matcher_runtime::build::Callee;
use matcher_runtime::ir::{Attributes, Extension, Param, Passing, Reg};

/// A call has the attributes of the function that it calls, besides its own.
fn inherit(params: &mut [Param], declared: &[Param]) {
    for (param, declared) in
        params.iter_mut().zip(declared).take_while(|(own, other)| own.ty == other.ty)
    {
        if param.extension == Extension::None {
            param.extension = declared.extension;
        }
        if param.passing == Passing::Value {
            param.passing = declared.passing;
        }
    }
}

impl Translation<'_> {
    /// Says whether it has also translated the `ret` that follows.
    pub(super) fn call(&mut self, inst: &Inst, after: &[Inst]) -> Result<bool> {
        let callee = &self.body.operands(inst)[0];
        if let Some(intrinsic) = self.intrinsic_of(callee) {
            return self.intrinsic(intrinsic, inst).map(|()| false);
        }
        if let Value::Constant(id) = callee.value
            && let Constant::Assembly { text, constraints, .. } = self.body.constant(id)
        {
            return self.assembly(inst, text, constraints).map(|()| false);
        }
        self.with_list(|this, list| {
            let callee = this.prepare_call(inst, list)?;
            let is_last = inst.flags.intersects(Flags::TAIL | Flags::MUSTTAIL)
                && this.is_last(inst, &after[0]);
            if !inst.flags.contains(Flags::MUSTTAIL) {
                this.scratch.signature.tail = is_last && this.may_jump();
                this.finish_call(callee, list)?;
                this.define_all(inst, list);
                return Ok(false);
            }
            if !is_last {
                return invalid("a `musttail` call must be followed by a `ret` of its result");
            }
            if this.build.function().signature().variadic.is_some() {
                return unsupported("a `musttail` call in a variadic function");
            }
            this.build.tail_call(callee, &this.scratch.signature, list)?;
            Ok(true)
        })
    }

    /// Makes the call of an `invoke`, and lists its results.
    pub(super) fn invoke_callee(
        &mut self,
        inst: &Inst,
        landing: u32,
        list: &mut Vec<Reg>,
    ) -> Result {
        if self.intrinsic_of(&self.body.operands(inst)[0]).is_some() {
            return unsupported("an `invoke` of an intrinsic");
        }
        let callee = self.prepare_call(inst, list)?;
        self.scratch.signature.landing = Some(landing);
        self.finish_call(callee, list)
    }

    #[inline]
    fn intrinsic_of(&self, callee: &Operand) -> Option<Intrinsic> {
        match callee.value {
            Value::Global(id) => match self.unit.meanings[id.index()] {
                Meaning::Intrinsic(intrinsic) => Some(intrinsic),
                _ => None,
            },
            Value::Constant(id) => match self.body.constant(id) {
                Constant::Intrinsic(name) => Some(Intrinsic::named(self.unit.target, name)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a call is followed by a `ret` of its result or of nothing.
    fn is_last(&self, call: &Inst, next: &Inst) -> bool {
        let is_result = |returned: &Operand| Some(returned.value) == call.result.map(Value::Local);
        next.opcode == Opcode::Ret && self.body.operands(next).iter().all(is_result)
    }

    /// Whether the callee's results would serve as this function's.
    fn may_jump(&mut self) -> bool {
        let list = self.unit.source(self.id).attributes;
        let forbids = self.unit.source.attribute(list, "disable-tail-calls");
        let (own, given) =
            (&self.build.function().signature().results, &self.scratch.signature.results);
        let serves = |(own, given): (&Param, &Param)| {
            own.extension == Extension::None || own.extension == given.extension
        };
        own.iter().zip(given).all(serves) && forbids.is_none_or(|flag| flag.text() != "true")
    }

    /// Lists a call's arguments, and leaves its signature in the scratch space.
    fn prepare_call(&mut self, inst: &Inst, list: &mut Vec<Reg>) -> Result<Callee<'static>> {
        let body = self.body;
        let Some(call) = body.call(inst) else { return invalid("this is no call") };
        let mut returns_twice = self.check_call(call)?;
        let signature = &mut self.scratch.signature;
        signature.params.clear();
        signature.results.clear();
        (signature.tail, signature.landing, signature.variadic) =
            (false, None, call.fixed_arguments.map(|_| 0));
        signature.convention = attributes::convention(call.convention)?;
        for (place, (argument, written)) in (0..).zip(body.arguments(inst)) {
            self.gather(argument, list)?;
            let (shapes, signature) = (&mut self.scratch.shapes, &mut self.scratch.signature);
            attributes::add_params(
                shapes,
                body.types,
                argument.ty,
                body.attributes(written),
                &mut signature.params,
            )
            .at(argument.span)?;
            if call.fixed_arguments.is_some_and(|fixed| place < fixed) {
                signature.variadic = Some(list.len() as u32);
            }
        }
        let (shapes, signature) = (&mut self.scratch.shapes, &mut self.scratch.signature);
        attributes::add_results(
            shapes,
            body.types,
            inst.ty,
            body.attributes(call.result),
            &mut signature.results,
        )?;

        let callee = &body.operands(inst)[0];
        let callee = if let Value::Global(id) = callee.value {
            let id = self.unit.global(id)?;
            let origin = &self.unit.origins[id.0 as usize];
            origin.objection.clone().map_or(Ok(()), Err)?;
            returns_twice |= origin.returns_twice;
            if let Some(declared) = self.unit.module[id].signature() {
                inherit(&mut signature.params, &declared.params);
                inherit(&mut signature.results, &declared.results);
            }
            Callee::Global(id)
        } else {
            Callee::Address(self.value(callee)?)
        };
        self.build.function().properties.calls_returns_twice |= returns_twice;
        Ok(callee)
    }

    /// Judges a call's bundles and its own attributes, and says whether it may return twice.
    fn check_call(&self, call: &Call) -> Result<bool> {
        if let Some((tag, _)) = call.bundles.first() {
            return unsupported(format_args!("the operand bundle `{tag:.100}`"));
        }
        let mut returns_twice = false;
        for attribute in self.body.attributes(call.attributes) {
            returns_twice |= attribute.is("returns_twice");
            attributes::apply(attribute, &mut Attributes::default())
                .or_else(|error| self.unit.if_whole(error))?;
        }
        Ok(returns_twice)
    }

    /// Makes the call that has been prepared, and puts its results in place of its arguments.
    fn finish_call(&mut self, callee: Callee, list: &mut Vec<Reg>) -> Result {
        let results = self.build.call_with(callee, &self.scratch.signature, list)?;
        list.clear();
        list.extend_from_slice(results);
        Ok(())
    }
}
