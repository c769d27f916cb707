//! A glance that spares the plain matcher most hopeless attempts. It never makes a case apply.

use super::look_through;
use matcher_gen::model::{Case, Model, Owner, Pattern, Sort, VarId};
use matcher_runtime::ir::{Function, Kind, Opcode, Operand};
use matcher_runtime::table::Kinds;

/// How many operands are glanced at.
const OPERANDS: usize = 4;

/// Each operand's kind, and the opcode of its def.
pub(super) type Glance = [(Kind, Option<Opcode>); OPERANDS];

pub(super) fn glance(function: &Function, operands: &[Operand]) -> Glance {
    std::array::from_fn(|index| {
        let operand = operands.get(index).copied().unwrap_or(Operand::NO_REG);
        let kind = function.reg_of(operand).map_or(Kind::UNDECLARED, |reg| reg.kind());
        (kind, look_through::def(function, operand).map(|def| function.opcode(def)))
    })
}

/// What a variant asks of the root's operands, or of a fragment's register.
pub(super) struct Sieve([(Kinds, Option<Opcode>); OPERANDS]);

impl Sieve {
    pub fn new(model: &Model, case: &Case, pattern: &Pattern) -> Self {
        let kinds = |var: VarId| match &case.var(var).sort {
            Sort::Reg { kinds: Some(kinds), .. } => *kinds,
            Sort::Reg { types, .. } if !types.is_empty() => {
                model.kinds_where(|row| types.contains(&row.ty)) | Kind::UNDECLARED.into()
            }
            _ => Kinds::ALL,
        };
        let of_input = |input: &Pattern| (kinds(input.var), input.inst().map(|inst| inst.opcode));
        let asked: Vec<_> = match (case.owner, pattern.inst()) {
            (Owner::Select | Owner::Combine, Some(root)) => {
                let results = root.results.iter().map(|&var| (kinds(var), None));
                results.chain(root.inputs.iter().map(of_input)).collect()
            }
            _ => vec![of_input(pattern)],
        };
        Self(std::array::from_fn(|index| asked.get(index).copied().unwrap_or((Kinds::ALL, None))))
    }

    pub fn passes(&self, glance: &Glance) -> bool {
        self.0.iter().zip(glance).all(|((kinds, wanted), (kind, def))| {
            kinds.has(*kind) && (wanted.is_none() || wanted == def)
        })
    }
}
