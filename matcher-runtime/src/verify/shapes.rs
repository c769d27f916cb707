//! Checks the operands and types of instructions that are still to be selected.

use super::{Fault, Verdict};
use crate::Target;
use crate::ir::{
    Demand, Effects, Extent, Function, Inst, MemFlags, Opcode, Operand, OperandValue, RegFlags,
    Relation, Role, Shape, Type, Typing, Variadic, opcode::*,
};
use alloc::{format, string::String};

/// The types that an opcode's roles number.
type Types = [Type; TYPES];
const TYPES: usize = 8;

#[inline(always)]
pub(super) fn check(target: &Target, function: &Function, inst: Inst) -> Verdict {
    let opcode = function.opcode(inst);
    let site = Site { target, function, inst, opcode };
    if opcode == COPY {
        return site.copy();
    }
    match target.shape(opcode).filter(|_| target.is_generic(opcode)) {
        Some(_) if opcode == G_SWITCH => site.switch(),
        Some(shape) if shape.variadic == Variadic::Free => site.intrinsic(),
        Some(shape) => site.generic(shape),
        None if opcode.is_unplaced() => site.unplaced(),
        None => site.already_selected(),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub target: &'a Target,
    pub function: &'a Function,
    pub inst: Inst,
    pub opcode: Opcode,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Site<'_> {
    #[cold]
    pub fn fault(self, what: impl core::fmt::Display) -> Verdict {
        let name = self.target.opcode_name(self.opcode).unwrap_or("the instruction");
        Err(Fault::at(self.inst, format!("{name} {what}")))
    }

    #[cold]
    pub fn bad_operand(self, index: usize, what: impl core::fmt::Display) -> Verdict {
        Err(Fault::of_operand(self.function, self.inst, index, what))
    }

    fn copy(self) -> Verdict {
        let function = self.function;
        let is_register =
            |operand: Operand| operand.as_reg().is_some() || operand.as_phys().is_some();
        let implicit = |operand: &Operand| operand.flags().contains(RegFlags::IMPLICIT);
        let (&[def], &[source, ref rest @ ..]) =
            (function.defs(self.inst), function.inputs(self.inst))
        else {
            return self.fault("takes 1 result and 1 input");
        };
        if !rest.iter().all(implicit)
            || !is_register(def)
            || !is_register(source)
            || source.is_def()
        {
            return self.fault("copies one register to another");
        }
        let type_of =
            |operand| function.reg_of(operand).map(|reg| reg.ty()).filter(|&ty| ty != Type::NONE);
        match (type_of(def), type_of(source)) {
            (Some(to), Some(from)) if to != from && source.subreg() == 0 => {
                self.fault(format_args!("cannot change a type, as from `{from}` to `{to}`"))
            }
            _ => self.already_selected(),
        }?;
        super::copies::check(self.target, function, self.inst)
    }

    /// Each register that it defines needs a class, or a type to choose one by.
    pub fn already_selected(self) -> Verdict {
        let is_bare = |&def: &Operand| {
            let reg = self.function.reg_of(def).filter(|_| def.is_def());
            reg.is_some_and(|reg| reg.ty() == Type::NONE && reg.class().is_none())
        };
        match self.function.operands(self.inst).iter().position(is_bare) {
            Some(index) => self.bad_operand(index, "has neither a type nor a class"),
            None => Ok(()),
        }
    }

    fn intrinsic(self) -> Verdict {
        let first = self.function.inputs(self.inst).first().map(|&id| self.function.value(id));
        let Some(OperandValue::Intrinsic(id)) = first else {
            return self.fault("must name its intrinsic first");
        };
        if let Some(shape) = self.target.intrinsic_shape(id) {
            return self.generic(shape);
        }
        for (index, &operand) in self.function.operands(self.inst).iter().enumerate() {
            if operand.as_reg().is_some() {
                self.typed_register(index, operand)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn generic(self, shape: Shape) -> Verdict {
        let (operands, defs) =
            (self.function.operands(self.inst), self.function.inst(self.inst).defs());
        if !shape.admits(defs, operands.len() - defs) {
            return self.bad_count(shape, defs, operands.len() - defs);
        }
        let mut types = Types::default();
        for (index, &operand) in operands.iter().enumerate() {
            let role = if index < defs { shape.def(index) } else { shape.input(index - defs) };
            let Some(number) = role.type_index() else {
                self.other_operand(index, operand, role)?;
                continue;
            };
            let ty = self.typed_register(index, operand)?;
            let shared = &mut types[usize::from(number) % TYPES];
            if !role.admits(ty) {
                let must = if ty.is_pointer() { "cannot" } else { "must" };
                return self.bad_operand(index, format_args!("is `{ty}`, and {must} be a pointer"));
            }
            if ty.is_float() && role == Role::Scalar(number) && !self.opcode.wants_float(number) {
                return self.bad_operand(index, format_args!("is `{ty}`, and must be an integer"));
            }
            if *shared != ty && *shared != Type::NONE {
                return self.bad_operand(index, format_args!("is `{ty}`, and must be `{shared}`"));
            }
            *shared = ty;
        }
        if shape.relation != Relation::Unrelated {
            self.relation(shape.relation, types)?;
        }
        match self.opcode.shared() {
            Some(shared) if !shared.demands.is_empty() => self.demands(shared, types),
            _ => Ok(()),
        }
    }

    #[cold]
    fn bad_count(self, shape: Shape, defs: usize, inputs: usize) -> Verdict {
        let at_least = |variadic| if shape.variadic == variadic { "at least " } else { "" };
        let own_inputs = match shape.variadic {
            Variadic::Pairs => "pairs of inputs".into(),
            _ => format!("{}{}", at_least(Variadic::Inputs), counted(shape.inputs.len(), "input")),
        };
        let own_defs =
            format!("{}{}", at_least(Variadic::Defs), counted(shape.defs.len(), "result"));
        self.fault(format_args!("takes {own_defs} and {own_inputs}, not {defs} and {inputs}"))
    }

    #[inline(always)]
    pub fn typed_register(self, index: usize, operand: Operand) -> Result<Type, Fault> {
        let is_result = index < self.function.inst(self.inst).defs();
        let stray = operand.flags().contains(RegFlags::IMPLICIT) || operand.is_def() != is_result;
        let what = match self.function.reg_of(operand) {
            None => "must be a virtual register",
            Some(_) if operand.subreg() != 0 => "of a generic instruction cannot be a subregister",
            Some(_) if stray => "of a generic instruction cannot be implicit or marked `def`",
            Some(reg) if reg.ty() != Type::NONE => return Ok(reg.ty()),
            Some(reg) if reg.def().is_none() => "is never defined",
            Some(_) => "has no type",
        };
        Err(Fault::of_operand(self.function, self.inst, index, what))
    }

    pub fn other_operand(self, index: usize, operand: Operand, role: Role) -> Verdict {
        use OperandValue as Is;
        let value = self.function.value(operand);
        let (fits, what) = match role {
            Role::Imm => (matches!(value, Is::Imm(_)), "an immediate"),
            Role::Float => {
                (matches!(value, Is::Constant(c) if c.format.is_float()), "a floating-point number")
            }
            Role::IntPredicate => (matches!(value, Is::Predicate(p) if p.is_int()), "an `intpred`"),
            Role::FloatPredicate => {
                (matches!(value, Is::Predicate(p) if !p.is_int()), "a `floatpred`")
            }
            Role::Block => (matches!(value, Is::Block(_)), "a block"),
            Role::Frame => (matches!(value, Is::Frame(_) | Is::FixedFrame(_)), "a stack object"),
            Role::Symbol => (matches!(value, Is::Symbol(..)), "a symbol"),
            Role::Intrinsic => (matches!(value, Is::Intrinsic(_)), "an intrinsic"),
            _ => (!operand.is_def(), "an input"),
        };
        if fits { Ok(()) } else { self.bad_operand(index, format_args!("must be {what}")) }
    }

    fn relation(self, relation: Relation, [to, from, ..]: Types) -> Verdict {
        if relation.holds(self.target.bits(to), self.target.bits(from)) {
            return Ok(());
        }
        let must = match relation {
            Relation::Wider => "wider than",
            Relation::Narrower => "narrower than",
            _ => "as wide as",
        };
        self.fault(format_args!("must give a type {must} `{from}`, not `{to}`"))
    }

    #[inline(always)]
    fn demands(self, shared: &Shared, types: Types) -> Verdict {
        let (function, target) = (self.function, self.target);
        let (defs, inputs) = (function.defs(self.inst).len(), function.inputs(self.inst));
        let extents = [0, 1, 2].map(|at| Extent::of(types[at], target.lane_bits(types[at])));
        let typing = Typing { types: extents, defs, inputs: inputs.len() };
        for &demand in shared.demands {
            let holds = match demand {
                Demand::Number(at, bounds) => {
                    let (least, greatest) = bounds.range(&typing);
                    let number = function.number(inputs[usize::from(at)]);
                    number.is_some_and(|number| (least..=greatest).contains(&number))
                }
                Demand::Accesses(at) => {
                    self.memory(shared, &typing, types[usize::from(at)]).map(|()| true)?
                }
                _ => demand.admits(&typing),
            };
            if !holds {
                return self.fault(demand);
            }
        }
        let float = || function.constant_of(inputs[0]).map(|constant| constant.format.bits());
        if shared.shape.inputs == [Role::Float] && float() != Some(extents[0].bits()) {
            return self.fault("needs a constant as wide as its result");
        }
        Ok(())
    }

    fn memory(self, shared: &Shared, typing: &Typing, value: Type) -> Verdict {
        let [operand] = self.function.memory(self.inst) else {
            return self.fault("needs exactly one memory operand, such as `:: (load (s32))`");
        };
        for (effect, flag, word) in
            [(Effects::LOAD, MemFlags::LOAD, "load"), (Effects::STORE, MemFlags::STORE, "store")]
        {
            if shared.effects.contains(effect) && !operand.flags.contains(flag) {
                return self.fault(format_args!("needs a memory operand that says `{word}`"));
            }
        }
        if !shared.admits_access(typing, operand.bits) {
            return self.fault(format_args!("of `{value}` cannot access {} bits", operand.bits));
        }
        if !shared.effects.admits_ordering(operand.ordering) {
            return self.fault(format_args!("cannot be `{}`", operand.ordering.name()));
        }
        Ok(())
    }
}
