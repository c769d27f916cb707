//! Finds the first thing in a function that its target's profile does not list as right.

mod calls;

use crate::Plan;
use llvm_reader::{Body, Constant, Detail, Flags, GlobalId, Inst, Opcode, Operand};
use llvm_reader::{Span, Type, TypeData, Value};
use std::collections::HashSet;

/// The most scalars in an array or a structure that is used as one value.
const MAX_MEMBERS: usize = 64;

/// Something that is not known to be right, and where it stands.
pub struct Doubt {
    pub what: String,
    pub span: Span,
}

impl Doubt {
    pub fn reason(&self) -> String {
        format!("the round trip through llc is not known to be right for {}", self.what)
    }
}

type Verdict = Result<(), Doubt>;

struct Screen<'s> {
    plan: &'s Plan,
    body: Body<'s>,
    /// The functions whose `fastcc` is going to be removed.
    plain_calls: &'s HashSet<GlobalId>,
    /// What is being looked at.
    span: Span,
}

pub fn screen(plan: &Plan, body: Body, plain_calls: &HashSet<GlobalId>) -> Verdict {
    let span = body.module[body.function].name_span;
    let mut screen = Screen { plan, body, plain_calls, span };
    screen.signature()?;
    let entry = body.blocks[0].insts.end;
    for (place, inst) in body.insts.iter().enumerate() {
        screen.span = inst.span;
        screen.inst(inst, place < entry)?;
        body.operands(inst).iter().try_for_each(|operand| screen.value(operand))?;
    }
    Ok(())
}

impl Screen<'_> {
    fn doubt(&self, what: String) -> Verdict {
        Err(Doubt { what, span: self.span })
    }

    /// Requires that a construct is listed for all of these types.
    fn require(&self, construct: &str, used: impl IntoIterator<Item = Type>) -> Verdict {
        let Body { module, function, types, .. } = self.body;
        let has = |feature: &str| self.plan.has_feature(module, &module[function], feature);
        let Some(right) = self.plan.profile.types(construct, &has) else {
            return self.doubt(format!("`{construct}`"));
        };
        for ty in used {
            let is_right = |members: Vec<Type>| members.iter().all(|&ty| right.contains(types, ty));
            if !right.contains(types, ty) && !self.members(ty).is_some_and(is_right) {
                return self.doubt(format!("`{construct}` of `{}`", types.show(ty)));
            }
        }
        Ok(())
    }

    /// The scalars and vectors that a value is made of, unless they are too many.
    fn members(&self, ty: Type) -> Option<Vec<Type>> {
        let (mut members, mut waiting) = (Vec::new(), vec![ty]);
        for _ in 0..4 * MAX_MEMBERS {
            let Some(ty) = waiting.pop() else { return Some(members) };
            match &self.body.types[ty] {
                TypeData::Void | TypeData::Label | TypeData::Metadata => {}
                TypeData::Struct { fields, .. } => {
                    waiting.extend(fields.iter().take(MAX_MEMBERS + 1).rev())
                }
                &TypeData::Array { length, element } => {
                    waiting.extend((0..length).take(MAX_MEMBERS + 1).map(|_| element));
                }
                _ => members.push(ty),
            }
            if members.len() + waiting.len() > MAX_MEMBERS {
                break;
            }
        }
        None
    }

    fn inst(&self, inst: &Inst, in_entry: bool) -> Verdict {
        use Opcode::*;
        let operands = self.body.operands(inst);
        let (name, is_atomic) = (inst.opcode.name(), inst.flags.contains(Flags::ATOMIC));
        let types =
            |operands: &'_ [Operand]| operands.iter().map(|operand| operand.ty).collect::<Vec<_>>();
        if matches!(inst.opcode, Load | Store) {
            self.alignment(inst, if inst.opcode == Load { inst.ty } else { operands[0].ty })?;
        }
        match inst.opcode {
            Call | Invoke | CallBr => self.call(inst),
            Load => self
                .require(if is_atomic { "atomic_load" } else { name }, [inst.ty, operands[0].ty]),
            Store if is_atomic => self.require("atomic_store", types(operands)),
            Select | ExtractValue | InsertValue => self.require(name, [inst.ty]),
            ICmp | FCmp | CmpXchg => self.require(name, types(operands)),
            Alloca => self.alloca(inst, in_entry),
            Phi => {
                let is_invoke = |operand: &Operand| {
                    self.body.definition(operand).is_some_and(|def| def.opcode == Invoke)
                };
                if operands.iter().any(is_invoke) {
                    self.require("phi_of_invoke", [inst.ty])?;
                }
                self.require(name, [inst.ty])
            }
            _ => self.require(name, operands.iter().map(|operand| operand.ty).chain([inst.ty])),
        }
    }

    /// The members of an array or a structure are not looked into, and count as unaligned.
    fn alignment(&self, inst: &Inst, ty: Type) -> Verdict {
        let Detail::Access(access) = inst.detail else { return Ok(()) };
        let bits = match self.body.types[self.body.types.scalar(ty)] {
            TypeData::Int(bits) => bits,
            TypeData::Float(kind) => kind.bits(),
            TypeData::Pointer { .. } => self.plan.profile.written.registers.bits,
            _ => return self.require("unaligned", [ty]),
        };
        match access.align_log2 {
            Some(log2) if 8u64 << log2 < bits.into() => self.require("unaligned", [ty]),
            _ => Ok(()),
        }
    }

    fn alloca(&self, inst: &Inst, in_entry: bool) -> Verdict {
        let (module, count) = (self.body.module, self.body.operands(inst).first());
        let is_scalable =
            |ty| matches!(self.body.types[ty], TypeData::Vector { scalable: true, .. });
        if !inst.flags.is_empty()
            || matches!(inst.detail, Detail::Slot { element, .. } if is_scalable(element))
        {
            return self.doubt("this kind of `alloca`".into());
        }
        let construct = match count.map(|count| count.value) {
            None | Some(Value::Int(_)) if in_entry => "alloca",
            _ if module
                .attribute(module[self.body.function].attributes, "probe-stack")
                .is_some() =>
            {
                "probed_alloca"
            }
            _ => "dynamic_alloca",
        };
        self.require(construct, count.map(|count| count.ty).into_iter().chain([inst.ty]))
    }

    fn value(&self, operand: &Operand) -> Verdict {
        let constant = match operand.value {
            Value::Global(id) if self.body.module[id].thread_local.is_some() => {
                return self.require("thread_local", []);
            }
            Value::Constant(id) => self.body.constant(id),
            _ => return Ok(()),
        };
        match constant {
            Constant::Expression { opcode, operands, .. } => {
                let types = operands.iter().map(|operand| operand.ty);
                self.require(opcode.name(), types.chain([operand.ty]))?;
            }
            Constant::BlockAddress(..) => self.require("blockaddress", [])?,
            Constant::DsoLocalEquivalent(_) | Constant::NoCfi(_) | Constant::SignedPointer(_) => {
                return self.doubt("this kind of address".into());
            }
            _ => {}
        }
        constant.operands().iter().try_for_each(|part| self.value(part))
    }
}
