//! Shows an allocation to regalloc2's checker, which knows nothing of the liberties that we take.

use super::{Freedoms, constant_in};
use alloc::vec::Vec;
use regalloc2::checker::{Checker, CheckerErrors};
use regalloc2::{
    Block, Function, Inst, InstRange, MachineEnv, Operand, OperandConstraint, Output, PRegSet,
    RegClass, VReg,
};

/// Checks that every operand gets its value, in a register that it allows. Any allocator's output will do.
pub fn check(
    function: &impl Freedoms,
    machine: &MachineEnv,
    output: &Output,
) -> Result<(), CheckerErrors> {
    let restate = |inst| {
        let places = output.inst_allocs(inst);
        let operands = function.inst_operands(inst).iter().zip(places);
        Vec::from_iter(operands.map(|(operand, &place)| {
            let constraint = match (operand.constraint(), function.commutes_with(inst)) {
                (OperandConstraint::Reuse(input), Some(other)) if places[input] != place => {
                    OperandConstraint::Reuse(other)
                }
                _ if constant_in(output, place) == Some(inst) && function.is_constant(inst) => {
                    OperandConstraint::Any
                }
                (constraint, _) => constraint,
            };
            Operand::new(operand.vreg(), constraint, operand.kind(), operand.pos())
        }))
    };
    let operands = (0..function.num_insts()).map(Inst::new).map(restate).collect();
    let restated = Restated { function, operands };
    let mut checker = Checker::new(&restated, machine);
    checker.prepare(output);
    checker.run()
}

/// A function whose swapped inputs are tied as they ended up, and whose constants are defined in their slots.
struct Restated<'a, F> {
    function: &'a F,
    operands: Vec<Vec<Operand>>,
}

macro_rules! unchanged {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> $result {
            self.function.$name($($argument),*)
        })*
    };
}

impl<F: Function> Function for Restated<'_, F> {
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[inst.index()]
    }

    unchanged! {
        num_insts() -> usize;
        num_blocks() -> usize;
        num_vregs() -> usize;
        entry_block() -> Block;
        block_insns(block: Block) -> InstRange;
        block_succs(block: Block) -> &[Block];
        block_preds(block: Block) -> &[Block];
        block_params(block: Block) -> &[VReg];
        is_ret(inst: Inst) -> bool;
        is_branch(inst: Inst) -> bool;
        branch_blockparams(block: Block, inst: Inst, edge: usize) -> &[VReg];
        inst_clobbers(inst: Inst) -> PRegSet;
        spillslot_size(class: RegClass) -> usize;
    }
}
