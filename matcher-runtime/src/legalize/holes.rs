//! Finds the scalar forms that have no way to the machine, by legalizing each.

use super::form::{Layout, NOWHERE};
use super::{Error, Form, Legalizer, Sample};
use crate::ir::opcode::{self, *};
use crate::ir::{Bounds, Effects, Function, Opcode, Ordering, Predicate, Role, Type};
use crate::table::TypeTest;
use alloc::{vec, vec::Vec};

/// A form that cannot be legalized.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hole {
    /// The form.
    pub form: Form,
    /// What stops it.
    pub error: Error,
}

/// Whether an opcode means nothing without a machine that has it, or without a calling convention.
fn is_particular(opcode: Opcode) -> bool {
    matches!(
        opcode,
        G_VSCALE
            | G_STEP_VECTOR
            | G_PTRAUTH_GLOBAL_VALUE
            | G_ADDRSPACE_CAST
            | G_INTRINSIC_FPTRUNC_ROUND
            | G_INDEXED_LOAD
            | G_INDEXED_SEXTLOAD
            | G_INDEXED_ZEXTLOAD
            | G_INDEXED_STORE
            | G_READCYCLECOUNTER
            | G_READSTEADYCOUNTER
            | G_READ_REGISTER
            | G_WRITE_REGISTER
            | G_BRINDIRECT
            | G_BRJT
            | G_INVOKE_REGION_START
            | G_VECTOR_COMPRESS
    ) || (G_STRICT_FADD..=G_RESET_FPMODE).contains(&opcode)
        || opcode.is_unplaced()
        || super::vectors::is_reduction(opcode)
}

impl Legalizer<'_> {
    /// The valid forms of an opcode whose types are among pointers, the floats that the target can
    /// name, integers of these widths, and the vectors that the opcode's lowering rules name.
    pub fn forms(&self, opcode: Opcode, widths: &[u32]) -> Vec<Form> {
        let Some(layout) = opcode.shared().map(|_| Layout::of(opcode)) else { return Vec::new() };
        let x87 = self.planner.machine.home(Type::F80).map(|_| Type::F80);
        let others = [Type::P0, Type::F16, Type::F32, Type::F64, Type::F128].into_iter().chain(x87);
        let mut types: Vec<_> =
            widths.iter().filter_map(|&bits| Type::scalar(bits)).chain(others).collect();
        for test in super::plan::members(self.target, opcode).flat_map(|(_, row)| row.types) {
            if let TypeTest::Is(ty) = test
                && ty.is_vector()
                && !types.contains(&ty)
            {
                types.push(ty);
            }
        }
        let mut forms = vec![Form::new(opcode, &[])];
        for (index, _) in (0..).zip(layout.types).filter(|own| own.1 != NOWHERE) {
            forms = forms
                .iter()
                .flat_map(|form| types.iter().map(move |&ty| form.with_type(index, ty)))
                .collect();
        }
        let mut forms: Vec<_> = forms.into_iter().flat_map(|form| self.variants(form)).collect();
        forms.sort_unstable();
        forms.dedup();
        forms
    }

    /// The valid forms with the types of this one: each predicate and access, and some immediates.
    #[doc(hidden)]
    pub fn variants(&self, form: Form) -> Vec<Form> {
        let Some(shared) = form.opcode.shared() else { return Vec::new() };
        let (layout, bits) = (Layout::of(form.opcode), self.target.bits(form.types[0]));
        let detail = usize::from(layout.detail.wrapping_sub(layout.defs));
        let numbers = match (shared.shape.inputs.get(detail), shared.bounds(detail)) {
            _ if layout.accesses => Vec::new(),
            (Some(Role::IntPredicate), _) => {
                (Predicate::EQ.0.into()..=Predicate::SLE.0.into()).collect()
            }
            (Some(Role::FloatPredicate), _) => (0..16).collect(),
            (_, Some(Bounds::Between(least, greatest))) if greatest - least < 8 => {
                (least..=greatest).collect()
            }
            (_, Some(Bounds::Between(_, greatest))) => vec![1, greatest / 3, greatest - 1],
            (_, Some(Bounds::InLane)) => {
                [1, 8, 32, bits - 1].into_iter().filter(|own| (1..bits).contains(own)).collect()
            }
            (_, Some(Bounds::InWhole)) => vec![0, bits.abs_diff(self.target.bits(form.types[1]))],
            (Some(Role::Imm), _) => vec![0, 1.min(bits.saturating_sub(1))],
            _ => vec![0],
        };
        let mut forms: Vec<_> = match layout.accesses {
            true => accesses(form, bits, shared.effects),
            false => numbers.into_iter().map(|number| form.with_number(number)).collect(),
        };
        forms.retain(|form| form.is_valid(self.target) && has_meaning(form));
        forms.dedup();
        forms
    }

    /// The scalar forms, with integers of these widths, that the target cannot take. Those that
    /// need a machine's own feature, such as its cycle counter, are left out.
    pub fn holes(&mut self, widths: &[u32]) -> Vec<Hole> {
        let (mut holes, mut function) = (Vec::new(), Function::new());
        for opcode in (0..opcode::COUNT as u16).map(Opcode).filter(|&own| !is_particular(own)) {
            if !super::takes_rules(opcode) && !matches!(opcode, G_BITCAST | G_FREEZE) {
                continue;
            }
            for form in self.forms(opcode, widths).into_iter().filter(|form| !form.has_vector()) {
                if Sample::new(form).build(self.target, &mut function).is_some() {
                    holes.extend(
                        self.legalize(&mut function).err().map(|error| Hole { form, error }),
                    );
                }
            }
        }
        holes
    }
}

/// Whether any front end could mean something by a valid form.
fn has_meaning(form: &Form) -> bool {
    let is_plain = |ty: Type| !ty.is_float() && !ty.is_pointer();
    match form.opcode {
        G_EXTRACT | G_INSERT => form.types.into_iter().all(is_plain),
        G_MEMSET => form.types[1] == Type::S8 && is_plain(form.types[2]),
        G_SEXTLOAD | G_ZEXTLOAD => is_plain(form.types[0]),
        G_ATOMIC_CMPXCHG | G_ATOMIC_CMPXCHG_WITH_SUCCESS => !form.types[0].is_float(),
        G_SCMP | G_UCMP => form.types[0] != Type::S1,
        opcode if (G_ATOMICRMW_ADD..=G_ATOMICRMW_USUB_SAT).contains(&opcode) => {
            is_plain(form.types[0])
        }
        _ => true,
    }
}

/// Atomic accesses are aligned, and have a power of two of bytes, up to 16.
fn accesses(form: Form, bits: u32, effects: Effects) -> Vec<Form> {
    let (whole, is_plain) = (bits.div_ceil(8), form.opcode <= G_STORE);
    let mut sizes = vec![whole];
    if is_plain && super::machine::is_integer(form.types[0]) {
        sizes.extend([1, 2, 3, 4].into_iter().filter(|&bytes| bytes < whole));
    }
    let mut forms = Vec::new();
    for bytes in sizes {
        if is_plain {
            forms.extend(
                [true, bytes == 1]
                    .map(|is_aligned| form.with_access(bytes, Ordering::NotAtomic, is_aligned)),
            );
        }
        if bytes.is_power_of_two() && bytes <= 16 && bits.is_power_of_two() && bits >= 8 {
            let least = if is_plain { Ordering::Unordered } else { Ordering::Monotonic };
            let orderings = Ordering::ALL
                .into_iter()
                .filter(|&own| own.at_least(least) && effects.admits_ordering(own));
            forms.extend(orderings.map(|ordering| form.with_access(bytes, ordering, true)));
        }
    }
    forms
}
