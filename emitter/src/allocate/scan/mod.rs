//! A register allocator for SSA whose time is linear in its input.
//!
//! A scan from top to bottom is fast, but cannot know which values deserve the few registers that
//! survive a call, nor where the other arms of a phi will be. So a plan is made first. Values that a
//! phi or a tied operand joins form a *bundle*, and the bundles that span blocks or calls are given
//! a *home* register each, heaviest first, while there are any.
//!
//! The plan is only advice. The walk then gives each operand a register, and moves or evicts what
//! is in its way. A value is in at most one register at a time, and each bundle has one stack slot.
//!
//! Places in the code are counted in *gaps*: one before each instruction, and one more at the end
//! of each block, where its branch's arguments are read.

mod bundles;
mod check;
mod choose;
mod edges;
mod flow;
mod homes;
mod instruction;
mod join;
mod liveness;
mod moves;
mod occupancy;
mod output;
mod quick;
mod registers;
mod state;
mod survey;

pub use check::check;

use alloc::vec::Vec;
use regalloc2::{Block, Function, Inst, MachineEnv, Output, RegAllocError};

/// Stands for no value, block, loop or gap.
const NONE: u32 = u32::MAX;

/// What the allocator can use beyond regalloc2's view of a function.
pub trait Freedoms: Function {
    /// Whether the instruction has one operand, a result that it can make anywhere, touching nothing else.
    /// It then does not run in its own place: see [`constant_in`].
    fn is_constant(&self, _: Inst) -> bool {
        false
    }

    /// An input that may swap roles with the one that the instruction's only tied result reuses.
    /// They were swapped if the result's register is not that of the reused input.
    fn commutes_with(&self, _: Inst) -> Option<usize> {
        None
    }
}

/// The constant that a move from this place makes again. Constants stand in slots past the real ones.
pub fn constant_in(output: &Output, place: regalloc2::Allocation) -> Option<Inst> {
    place.as_stack()?.index().checked_sub(output.num_spillslots).map(Inst::new)
}

/// Why a function was not allocated.
#[derive(Debug)]
pub enum Refusal {
    /// It is valid, but has over 64 registers, an operand that must be on the stack, over 2^23
    /// instructions, or blocks that come before all that lead to them.
    Unsupported,
    /// No allocator would accept it.
    Invalid(RegAllocError),
}

impl From<RegAllocError> for Refusal {
    fn from(error: RegAllocError) -> Self {
        Refusal::Invalid(error)
    }
}

/// The allocator, with the buffers that it keeps from one function to the next.
#[derive(Default)]
pub struct Scan {
    registers: registers::Registers,
    flow: flow::Flow,
    values: Vec<survey::Value>,
    survey: survey::Survey,
    liveness: liveness::Liveness,
    bundles: bundles::Bundles,
    homes: homes::Homes,
    state: state::State,
    join: join::Join,
    moves: moves::Moves,
    slots: output::Slots,
}

impl Scan {
    /// Allocates a function whose blocks each come after their dominators. The code is best if the
    /// blocks of each loop are together.
    pub fn run(
        &mut self,
        function: &impl Freedoms,
        machine: &MachineEnv,
        output: &mut Output,
    ) -> Result<(), Refusal> {
        self.registers.number(machine)?;
        self.flow.study(function)?;
        self.survey(function, output)?;
        self.find_ranges(function)?;
        self.form_bundles();
        self.give_homes();
        self.walk(function, output)?;
        self.mend_edges(function);
        self.write_edits(function, output);
        Ok(())
    }

    fn walk(&mut self, function: &impl Freedoms, output: &mut Output) -> Result<(), Refusal> {
        self.state.reset();
        self.slots.reset();
        self.moves.reset(self.values.len());
        for block in (0..function.num_blocks()).map(Block::new) {
            if self.enter(function, block) {
                for inst in function.block_insns(block).iter() {
                    self.instruction(function, inst, output)?;
                }
                self.state.ends[block.index()].exit = self.save();
            }
            self.pass_arguments(function, block);
        }
        Ok(())
    }
}

/// Makes a buffer hold so many copies of one item.
fn refill<T: Clone>(buffer: &mut Vec<T>, count: usize, item: T) {
    buffer.clear();
    buffer.resize(count, item);
}
