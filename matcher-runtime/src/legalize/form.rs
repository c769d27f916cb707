//! Forms: all that decides whether an instruction is legal.

use crate::Target;
use crate::ir::{Effects, Extent, MemOperand, Opcode, Ordering, Predicate, Role, Type, Typing};
use crate::ir::{Variadic, opcode};
use alloc::{format, string::String, vec::Vec};

/// An opcode with its types, and its predicate, immediate or access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Form {
    /// The opcode.
    pub opcode: Opcode,
    /// Its types as its operands' roles number them, then [`Type::NONE`].
    pub types: [Type; 3],
    pub(super) detail: u32,
}

/// Where an opcode's instructions keep what makes their form.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Whether it has a fixed number of operands, and the legalizer knows nothing else of it.
    pub is_plain: bool,
    pub defs: u8,
    pub len: u8,
    /// For each type, the first operand that has it, or [`NOWHERE`].
    pub types: [u8; 3],
    /// The operand that is its predicate or its first immediate, or [`NOWHERE`].
    pub detail: u8,
    pub accesses: bool,
}

pub(super) const NOWHERE: u8 = u8::MAX;

const ORDER_BITS: u32 = 3;
const MISALIGNED: u32 = 1 << ORDER_BITS;
const BYTES_SHIFT: u32 = ORDER_BITS + 1;

impl Layout {
    pub fn of(opcode: Opcode) -> Layout {
        let shared = &opcode::SHARED[usize::from(opcode.0)];
        let shape = shared.shape;
        let site = |wanted: &dyn Fn(Role) -> bool| {
            let mut roles = shape.defs.iter().chain(shape.inputs);
            roles.position(|&role| wanted(role)).map_or(NOWHERE, |at| at as u8)
        };
        let is_detail =
            |role| matches!(role, Role::Imm | Role::IntPredicate | Role::FloatPredicate);
        Layout {
            is_plain: shape.variadic == Variadic::No
                && opcode >= opcode::G_ASSERT_SEXT
                && !opcode.is_unplaced()
                && opcode != opcode::G_INVOKE_REGION_START
                && !super::build::is_structural(opcode),
            defs: shape.defs.len() as u8,
            len: (shape.defs.len() + shape.inputs.len()) as u8,
            types: [0, 1, 2].map(|ty| site(&|role| role.type_index() == Some(ty))),
            detail: site(&is_detail),
            accesses: shared.effects.intersects(Effects::LOAD | Effects::STORE),
        }
    }
}

impl Form {
    /// An opcode at up to three types. Its predicate or immediate is 0.
    #[inline]
    pub fn new(opcode: Opcode, types: &[Type]) -> Form {
        let at = |index| types.get(index).copied().unwrap_or(Type::NONE);
        Form { opcode, types: [at(0), at(1), at(2)], detail: 0 }
    }

    /// The same with this predicate or immediate.
    #[inline]
    pub fn with_number(self, number: u32) -> Form {
        Form { detail: number, ..self }
    }

    /// The same with an access of so many bytes, which is aligned to its size or else to nothing.
    #[inline]
    pub fn with_access(self, bytes: u32, ordering: Ordering, is_aligned: bool) -> Form {
        let misaligned = if is_aligned { 0 } else { MISALIGNED };
        Form { detail: bytes << BYTES_SHIFT | misaligned | ordering as u32, ..self }
    }

    #[inline]
    pub(super) fn with_memory(self, memory: &MemOperand) -> Form {
        let bytes = memory.bits.div_ceil(8);
        self.with_access(bytes, memory.ordering, 1 << memory.align_log2.min(31) >= bytes)
    }

    pub(super) fn with_type(mut self, index: u8, ty: Type) -> Form {
        self.types[usize::from(index)] = ty;
        self
    }

    /// Its predicate or first immediate, if it makes no access.
    pub fn number(&self) -> u32 {
        self.detail
    }

    /// Its access, if its opcode makes one.
    pub fn memory(&self) -> Option<MemOperand> {
        use crate::ir::MemFlags;
        let effects = self.opcode.shared()?.effects;
        let mut flags = MemFlags::empty();
        flags.set(MemFlags::LOAD, effects.contains(Effects::LOAD));
        flags.set(MemFlags::STORE, effects.contains(Effects::STORE));
        let bytes = self.detail >> BYTES_SHIFT;
        let is_aligned = self.detail & MISALIGNED == 0;
        (!flags.is_empty()).then(|| MemOperand {
            flags,
            bits: bytes.saturating_mul(8),
            align_log2: if is_aligned { bytes.next_power_of_two().ilog2() as u8 } else { 0 },
            ordering: Ordering::ALL[(self.detail % (1 << ORDER_BITS)).min(6) as usize],
            ..MemOperand::default()
        })
    }

    #[inline]
    pub(super) fn has_vector(&self) -> bool {
        Type(self.types[0].0 | self.types[1].0 | self.types[2].0).is_vector()
    }

    /// Whether an instruction can have this form.
    pub fn is_valid(&self, target: &Target) -> bool {
        let Some(shared) = self.opcode.shared() else { return false };
        let (defs, inputs) = (shared.shape.defs, shared.shape.inputs);
        let types = self.types.map(|ty| Extent::of(ty, target.lane_bits(ty)));
        let typing = Typing { types, defs: defs.len(), inputs: inputs.len() };
        let fits = |role: &Role| {
            let Some(index) = role.type_index() else { return true };
            let ty = self.types[usize::from(index)];
            let is_float_right = match role {
                Role::Scalar(_) => ty.is_float() == self.opcode.wants_float(index),
                _ if self.opcode == opcode::G_ICMP => !ty.is_float(),
                _ => ty.is_float() || !self.opcode.wants_float(index),
            };
            ty != Type::NONE && role.admits(ty) && is_float_right
        };
        defs.iter().chain(inputs).all(fits)
            && shared.admits_types(&typing)
            && self.memory().is_none_or(|memory| {
                memory.bits != 0
                    && shared.admits_access(&typing, memory.bits)
                    && shared.effects.admits_ordering(memory.ordering)
            })
    }

    /// The form as an author would write it: `s1 = G_ICMP slt, s128, s128`.
    pub fn show(&self, target: &Target) -> String {
        let Some(shape) = target.shape(self.opcode) else { return "?".into() };
        let operand = |role: &Role| match (role, role.type_index()) {
            (_, Some(index)) => format!("{}", self.types[usize::from(index.min(2))]),
            (Role::IntPredicate | Role::FloatPredicate, _) => {
                Predicate(self.detail as u8).name().into()
            }
            _ => "_".into(),
        };
        let list = |roles: &[Role]| roles.iter().map(operand).collect::<Vec<_>>().join(", ");
        let equals = if shape.defs.is_empty() { "" } else { " = " };
        let name = target.opcode_name(self.opcode).unwrap_or("?");
        let mut text = format!("{}{equals}{name} {}", list(shape.defs), list(shape.inputs));
        if let Some(memory) = self.memory() {
            text += &format!(" :: {} bits", memory.bits);
            if memory.ordering != Ordering::NotAtomic {
                text += &format!(", {}", memory.ordering.name());
            }
            if self.detail & MISALIGNED != 0 {
                text += ", unaligned";
            }
        }
        text.trim_end().into()
    }
}
