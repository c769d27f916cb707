//! What the target's selection rules say of types and forms.

use super::form::Form;
use crate::ir::{
    Bank, Class, Function, Inst, Kind, Operand, Ordering, Predicate, RegData, Role, Type, opcode,
};
use crate::query::{self, Query};
use crate::table::Upper;
use crate::{Context, Features, Target};
use alloc::vec::Vec;

/// The kind of register for the values of one of an author's types.
#[derive(Clone, Copy)]
pub(super) struct Home {
    ty: Type,
    /// The record of a new register.
    pub data: RegData,
    /// Whether the target works on such registers, so that values rest in them between blocks.
    pub is_held: bool,
    /// Whether a condition of this type is 0 or 1.
    pub is_boolean: bool,
}

/// `G_PERMUTE` reaches no more than 16 bytes.
const MAX_VECTOR_BITS: u32 = 128;

pub(super) struct Machine {
    pub features: Features,
    /// The commonest first.
    homes: Vec<Home>,
    /// By [`bucket`], where the commonest home with a type there is.
    guesses: [u8; BUCKETS],
    /// The integer types that the target adds, narrowest first.
    pub natives: Vec<Type>,
    /// The width of the widest of them.
    pub word_bits: u32,
    /// The width of the widest vector that the target adds, within the limit, or 0.
    pub vector_bits: u32,
    query: Query,
}

const BUCKETS: usize = 256;

#[inline(always)]
fn bucket(ty: Type) -> usize {
    (ty.0.wrapping_mul(0x9e37_79b9) >> (32 - BUCKETS.ilog2())) as usize
}

impl Machine {
    pub fn new(target: &Target, features: Features) -> Machine {
        let (homes, natives) = (homes(target), Vec::new());
        let mut machine = Machine {
            features,
            homes,
            guesses: [0; BUCKETS],
            natives,
            word_bits: 8,
            vector_bits: 0,
            query: Query::new(),
        };
        for index in 0..machine.homes.len() {
            let ty = machine.homes[index].ty;
            let form = if is_integer(ty) {
                Form::new(opcode::G_ADD, &[ty])
            } else {
                let bytes = target.bits(ty).div_ceil(8);
                Form::new(opcode::G_LOAD, &[ty, Type::P0]).with_access(
                    bytes,
                    Ordering::NotAtomic,
                    true,
                )
            };
            let is_pointer = ty.is_pointer() && !ty.is_vector();
            let is_held = is_pointer || machine.selects(target, form);
            machine.homes[index].is_held = is_held;
            machine.natives.extend((is_held && is_integer(ty)).then_some(ty));
            if is_held
                && ty.is_vector()
                && target.bits(ty) <= MAX_VECTOR_BITS
                && machine.selects(target, Form::new(opcode::G_ADD, &[ty]))
            {
                machine.vector_bits = machine.vector_bits.max(target.bits(ty));
            }
        }
        machine.natives.sort_unstable();
        machine.word_bits = machine.natives.last().map_or(8, |&ty| target.bits(ty));
        let word_bits = machine.word_bits;
        machine.homes.retain(|home| !is_integer(home.ty) || home.ty.0 <= word_bits);
        for (at, home) in machine.homes.iter().enumerate().rev() {
            machine.guesses[bucket(home.ty)] = at as u8;
        }
        machine
    }

    #[inline(always)]
    pub fn home(&self, ty: Type) -> Option<&Home> {
        let guess = self.homes.get(usize::from(self.guesses[bucket(ty)]));
        guess.filter(|home| home.ty == ty).or_else(|| self.search(ty))
    }

    #[inline(never)]
    fn search(&self, ty: Type) -> Option<&Home> {
        self.homes.iter().find(|home| home.ty == ty)
    }

    #[inline]
    pub fn holds(&self, ty: Type) -> bool {
        self.home(ty).is_some_and(|home| home.is_held)
    }

    /// The narrowest integer type of at least so many bits that is native, or halves to a word.
    #[inline]
    pub fn regular(&self, bits: u32) -> Type {
        let native = self.natives.iter().copied().find(|ty| ty.0 >= bits);
        native.unwrap_or_else(|| Type(bits.next_power_of_two()))
    }

    /// Whether the target selects an instruction with the operands that it has.
    pub fn selects_inst(&mut self, target: &Target, function: &mut Function, inst: Inst) -> bool {
        self.query.selects(&mut Context::new(target).with_features(self.features), function, inst)
    }

    /// Whether the target selects a form whatever its registers hold.
    pub fn selects(&mut self, target: &Target, form: Form) -> bool {
        let Some(shape) = target.shape(form.opcode) else { return false };
        let (mut seen, mut types, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for &role in shape.defs.iter().chain(shape.inputs) {
            match (role.type_index(), role) {
                (Some(index), _) if seen.contains(&index) => {}
                (Some(index), _) => {
                    let Some(home) = self.home(form.types[usize::from(index)]) else {
                        return false;
                    };
                    seen.push(index);
                    types.push((home.data.ty, home.data.bank).into());
                }
                (_, Role::IntPredicate | Role::FloatPredicate) => {
                    others.push(Operand::predicate(Predicate(form.number() as u8)));
                }
                (_, Role::Imm) if others.is_empty() && form.memory().is_none() => {
                    others.push(Operand::int(form.number() as i32));
                }
                _ => {}
            }
        }
        let probe = query::Form {
            opcode: form.opcode,
            types: &types,
            others: &others,
            memory: form.memory(),
        };
        let mut context = Context::new(target).with_features(self.features);
        self.query.accepts(&mut context, probe) == Ok(true)
    }
}

pub(super) fn is_integer(ty: Type) -> bool {
    !ty.is_float() && !ty.is_pointer() && !ty.is_vector()
}

/// A type lives in the first bank that declares it, and a float in the first that is for floats.
fn homes(target: &Target) -> Vec<Home> {
    let mut homes: Vec<Home> = Vec::new();
    let rows = (1..=u8::MAX).map(Kind).zip(target.table().kinds.iter());
    for (kind, row) in rows.filter(|(_, row)| row.bank != Bank::NONE) {
        let float =
            row.ty.scalar_bits().and_then(Type::float).map(|lane| row.ty.with_element(lane));
        let is_vector = row.ty.is_vector();
        let plain = (is_vector || !row.floats).then_some(row.ty);
        for ty in plain.into_iter().chain(float.filter(|_| is_vector || row.floats)) {
            if homes.iter().all(|home| home.ty != ty) {
                let (bank, class) = (row.bank, Class::in_bank(row.bank));
                let data = RegData { def: Inst::NONE, uses: 0, ty: row.ty, kind, bank, class };
                homes.push(Home {
                    ty,
                    data,
                    is_held: false,
                    is_boolean: row.boolean == Upper::Zero,
                });
            }
        }
    }
    let common = [Type::P0, Type::S32, Type::S64, Type::S8, Type::S1, Type::F64];
    homes.sort_by_key(|home| common.iter().position(|&ty| ty == home.ty).unwrap_or(common.len()));
    homes
}
