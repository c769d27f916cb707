//! One expansion of a rule: its variables, pattern and guards.

use super::{Condition, Operand, OperandKind, Step};
use crate::expr::Expr;
use crate::source::{Name, Span};
use matcher_runtime::ir::{Class, Flags, Opcode, PhysReg, Predicate, Role, Type};
use matcher_runtime::table::Kinds;

/// A variable of a [`Case`]. Expressions read it through `table::Input`, as the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

/// What a variable stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    /// A register of the matched code.
    Reg {
        /// Variables with the same number have the same type.
        group: u32,
        /// The types that it may have. Empty means any, declared or not: only for constants.
        types: Vec<Type>,
        /// The kinds that it may have, where more than the type matters or nothing else implies it.
        kinds: Option<Kinds>,
        /// The number of uses that it must have.
        uses: Option<u32>,
    },
    /// A number that must lie in a range; 64 bits in expressions.
    Imm {
        /// The least and greatest values.
        range: (i64, i64),
        /// The declared kinds that it has. The case's guards hold whatever they add to the range.
        kinds: Vec<usize>,
        /// The register that holds it, if it is a constant's value.
        of: Option<VarId>,
    },
    /// The value of the constant in a register; 128 bits in expressions.
    Wide(VarId),
    /// A float constant, and the register that holds it unless it is a plain operand.
    Float(Option<VarId>),
    /// Any other operand of a generic instruction: a predicate, block, frame or symbol.
    Operand(Role),
    /// A result of a fragment or hook, or an argument of a macro, that is not always a number.
    Param(OperandKind),
    /// The remaining operands of an instruction.
    Rest,
    /// A matched instruction.
    Inst,
    /// A call of a fragment.
    Call,
    /// A new register of a class.
    Temp(Class),
    /// A new generic register, in the bank of `like`. It has type `ty`, or else that of `like`.
    #[allow(missing_docs)]
    GenericTemp { like: VarId, ty: Option<Type> },
}

/// A variable. Every position in a pattern has one, named or not.
#[derive(Clone, Debug)]
pub struct Var {
    /// The name, if the author gave one.
    pub name: Option<Name>,
    /// Where it first appears.
    pub span: Span,
    /// What it stands for.
    pub sort: Sort,
}

/// A pattern for one operand. A variable that appears twice must be the same operand twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The operand; at a root with no results, the instruction.
    pub var: VarId,
    /// The term.
    pub span: Span,
    /// What else the operand must be.
    pub form: Form,
}

/// What a [`Pattern`] asks beyond its variable's [`Sort`].
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// Nothing.
    Any,
    /// A result of such an instruction.
    Inst(Box<InstPattern>),
    /// A register that holds a constant or splat, whose value is this `Imm`, `Wide` or `Float`.
    Constant(VarId),
    /// A register that, behind any copies and hints, matches this.
    Through(Box<Pattern>),
    /// A register that a fragment matches. `call` names this use of it.
    #[allow(missing_docs)]
    Fragment { sub: usize, call: VarId, results: Vec<VarId> },
    /// A register that a hook matches.
    #[allow(missing_docs)]
    Hook { hook: u16, results: Vec<VarId> },
    /// This predicate.
    Predicate(Predicate),
    /// This intrinsic.
    Intrinsic(u16),
    /// A symbol with this target flag, which is 0 for none.
    Symbol(u16),
    /// This physical register.
    Physical(PhysReg),
    /// All the remaining operands, `min..=max` of them. It is the last of its instruction.
    #[allow(missing_docs)]
    Rest { min: u16, max: u16 },
}

/// A pattern for an instruction.
///
/// Below the root, a load must be foldable and a convergent instruction must be in the root's block.
#[derive(Clone, Debug, PartialEq)]
pub struct InstPattern {
    /// The instruction.
    pub var: VarId,
    /// Its opcode.
    pub opcode: Opcode,
    /// The intrinsic that it calls, which is also the first of `inputs`.
    pub intrinsic: Option<u16>,
    /// Its results.
    pub results: Vec<VarId>,
    /// Which of them the enclosing pattern stands for.
    pub result: usize,
    /// Its other operands.
    pub inputs: Vec<Pattern>,
    /// Whether the last of `inputs` stands for any number of equal operands, and if so whether
    /// they are compared behind copies.
    pub all_same: Option<bool>,
    /// The mask of the `ir::Access` ids that it may have.
    pub access: Option<u64>,
    /// The size of its access, if that is fixed.
    pub bytes: Option<u32>,
    /// Whether it must be in the root's block.
    pub local: bool,
    /// The flags that it must have.
    pub flags: Flags,
    /// The flags that it must not have.
    pub not_flags: Flags,
}

impl Pattern {
    /// Calls `visit` on this pattern and on all within it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Pattern)) {
        visit(self);
        match &self.form {
            Form::Inst(inst) => inst.inputs.iter().for_each(|input| input.walk(visit)),
            Form::Through(inner) => inner.walk(visit),
            _ => {}
        }
    }

    /// The instruction pattern, if this is one.
    pub fn inst(&self) -> Option<&InstPattern> {
        match &self.form {
            Form::Inst(inst) => Some(inst),
            _ => None,
        }
    }
}

/// Why a case has a guard.
#[derive(Clone, Debug, PartialEq)]
pub enum GuardOrigin {
    /// The author wrote it, as `if` or as an option of an instruction.
    Written,
    /// This value must be of this kind of immediate: for a pattern, or to fit a field.
    Kind(Expr, usize),
}

/// A condition of a case.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The condition, one bit wide.
    pub expr: Expr,
    /// The term that it comes from.
    pub span: Span,
    /// Why it is there.
    pub origin: GuardOrigin,
}

/// A call of a predicate hook.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct HookCall {
    pub hook: u16,
    pub span: Span,
    pub args: Vec<VarId>,
}

/// What a case belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The selector.
    Select,
    /// The combiner.
    Combine,
    /// A fragment or macro, by index.
    Sub(usize),
}

/// One expansion of a rule, or of a case of a fragment or macro.
///
/// It applies when the features are right, one of `variants` matches, every guard and hook agrees,
/// and each macro among `steps` has a case that applies.
#[derive(Clone, Debug)]
pub struct Case {
    /// The rule as written.
    pub rule: usize,
    /// What it belongs to.
    pub owner: Owner,
    /// The family's row, as `T: s32, I: ADDW`; empty outside a family.
    pub label: String,
    /// The explicit priority.
    pub priority: i64,
    /// The pattern's size.
    pub size: u32,
    /// What it asks of the features, with what the instructions that it builds ask.
    pub needs: Condition,
    /// The variables. A macro's arguments come first.
    pub vars: Vec<Var>,
    /// The pattern as written, then its commuted forms, in the order tried. None for a macro.
    pub variants: Vec<Pattern>,
    /// The conditions.
    pub guards: Vec<Guard>,
    /// The predicate hooks.
    pub hooks: Vec<HookCall>,
    /// What it builds, in order.
    pub steps: Vec<Step>,
    /// The values of the root's results, the fragment's results, or the macro's one.
    /// `None` stands for a result of the root that has no uses.
    pub results: Vec<Option<Operand>>,
    /// Whether it reads the address of the frame.
    pub takes_frame_address: bool,
    /// Whether it reads the return address.
    pub takes_return_address: bool,
    /// The output's term.
    pub output_span: Span,
    /// The reason, if it builds nothing and stops selection.
    pub decline: Option<Name>,
    /// The reason, if its author vouches for it where there is no proof.
    pub trusted: Option<Name>,
}

impl Case {
    /// A variable.
    pub fn var(&self, var: VarId) -> &Var {
        &self.vars[var.0 as usize]
    }

    /// The numbers that a constant in a register can be, unless they may need more than 64 bits.
    pub fn range_of_constants(&self, model: &super::Model, reg: VarId) -> Option<(i64, i64)> {
        let Sort::Reg { types, .. } = &self.var(reg).sort else { return None };
        let unused = 64u32.checked_sub(types.iter().map(|&ty| model.lane_bits(ty)).max()?)?;
        Some((i64::MIN >> unused, i64::MAX >> unused))
    }

    /// The root of a rule's pattern as written.
    pub fn root(&self) -> Option<&InstPattern> {
        self.variants.first().filter(|_| !matches!(self.owner, Owner::Sub(_)))?.inst()
    }
}
