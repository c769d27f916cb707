//! What the plain matcher finds.

use matcher_gen::model::Condition;
use matcher_gen::model::{Model, Step, VarId};
use matcher_gen::source::Span;
use matcher_runtime::ir::{Flags, Function, Inst, Opcode, Operand, OperandValue, opcode};

/// What a variable stands for in a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Nothing yet, or something that only the output makes.
    Unset,
    /// An operand of the function, with no register flags.
    Operand(Operand),
    /// An integer.
    Number(i128),
    /// An instruction.
    Inst(Inst),
    /// The operands of an instruction from this index on.
    Rest(Inst, usize),
}

impl Bound {
    /// An operand as a variable holds it.
    pub fn of(function: &Function, operand: Operand) -> Self {
        match function.value(operand) {
            OperandValue::Imm(number) => Self::Number(number),
            _ => Self::Operand(operand.with_flags(Default::default())),
        }
    }

    /// Whether the two name the same thing.
    pub fn same(self, other: Self, function: &Function) -> bool {
        match (self, other) {
            (Self::Operand(one), Self::Operand(other)) => function.same_operand(one, other),
            (Self::Number(number), Self::Operand(operand))
            | (Self::Operand(operand), Self::Number(number)) => {
                function.number(operand) == Some(number)
            }
            _ => self == other,
        }
    }
}

/// A case that applies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// An index into [`Model::cases`].
    pub case: usize,
    /// Which of its variants matched.
    pub variant: usize,
    /// What each variable stands for.
    pub bound: Vec<Bound>,
    /// The case chosen for each fragment, by its call, and for each macro, by its result.
    pub calls: Vec<(VarId, Match)>,
}

impl Match {
    /// Visits this match, and those of the fragments and macros that it uses.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Match)) {
        visit(self);
        self.calls.iter().for_each(|(_, call)| call.walk(visit));
    }

    /// Whether it is of `case`, or calls that.
    pub fn uses(&self, case: usize) -> bool {
        self.case == case || self.calls.iter().any(|(_, call)| call.uses(case))
    }

    /// Visits the opcodes that the output builds, in order.
    pub fn built(&self, model: &Model, visit: &mut impl FnMut(Opcode)) {
        for step in &model.cases[self.case].steps {
            match step {
                Step::Inst(inst) => visit(inst.opcode),
                Step::Set { .. } => visit(opcode::COPY),
                Step::Constant { .. } => visit(opcode::G_CONSTANT),
                Step::Macro { result: var, .. } | Step::Fragment { call: var, .. } => {
                    let calls = self.calls.iter().filter(|(call, _)| call == var);
                    calls.for_each(|(_, call)| call.built(model, visit));
                }
            }
        }
    }

    /// How many instructions the output builds.
    pub fn cost(&self, model: &Model) -> usize {
        let mut count = 0;
        self.built(model, &mut |_| count += 1);
        count
    }
}

/// The first condition of a case that does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// An index into [`Model::cases`].
    pub case: usize,
    /// A measure of how much held before it.
    pub progress: u32,
    /// The term that asks for it.
    pub span: Span,
    /// What is amiss.
    pub reason: Reason,
    /// What the variables stood for by then.
    pub bound: Vec<Bound>,
}

/// Why a case does not apply. A variable at fault is in [`Miss::bound`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reason {
    /// All else holds, but the features do not meet this part of its condition.
    Features(Condition),
    /// The variable is no register, or has another type or bank.
    Kind(VarId),
    /// The register has another number of uses.
    Uses(VarId),
    /// The number is outside its range.
    Range(VarId),
    /// A repeated variable is something else here.
    Differs(VarId, Bound),
    /// The register's def has another opcode, or the register is another of its results.
    Def { var: VarId, opcode: Opcode, result: usize },
    /// The instruction has another number of results or operands.
    Count(Inst),
    /// The register holds no constant.
    NotConstant { var: VarId, float: bool },
    /// The operand is another predicate, intrinsic or physical register, or has another flag.
    Other(VarId),
    /// The instruction's last operands are not all the same.
    NotAllSame(Inst),
    /// The access has another size, or else another ordering.
    Access { inst: Inst, size: bool },
    /// The instruction lacks some flags, or has some that it must not.
    Flags { inst: Inst, missing: Flags, unwanted: Flags },
    /// The nested instruction cannot move down to the root.
    Fold(Inst, Obstacle),
    /// The guard with this index is false.
    Guard(usize),
    /// Only this hook can tell.
    Hook(u16),
    /// No case of a fragment or macro applies.
    NoCase { sub: usize, nearest: Option<Box<Miss>> },
    /// A call of this fragment or macro would be past its depth.
    TooDeep(usize),
}

/// What keeps an instruction from being folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is not in the root's block.
    OtherBlock,
    /// It is atomic, or does not say what it accesses.
    Ordered,
    /// It is volatile, and too many instructions lie between it and the root.
    TooFar,
    /// It, or a value between it and the root, has another user.
    Shared,
    /// This write, call or side effect lies between it and the root; or, if it is volatile, this load.
    Barrier(Inst),
}
