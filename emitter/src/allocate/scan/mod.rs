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
mod snapshot;
mod state;
mod survey;
mod values;

pub use check::check;

use alloc::vec::Vec;
use regalloc2::{Function, Inst, MachineEnv, Output, PRegSet, RegAllocError};

/// Stands for no value, block, loop or gap.
const NONE: u32 = u32::MAX;

/// What the allocator can use beyond regalloc2's view of a function.
pub trait Freedoms: Function {
    /// Whether the instruction has one operand, a result that it can make anywhere, touching nothing else.
    /// It then does not run in its own place: see [`constant_in`].
    fn is_constant(&self, _: Inst) -> bool {
        false
    }

    /// Whether the instruction may have clobbers. Only a `false` must be right.
    #[inline(always)]
    fn may_clobber(&self, inst: Inst) -> bool {
        self.inst_clobbers(inst) != PRegSet::empty()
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
    values: Vec<values::Value>,
    survey: survey::Survey,
    liveness: liveness::Liveness,
    bundles: bundles::Bundles,
    homes: homes::Homes,
    state: state::State,
    join: join::Join,
    moves: moves::Moves,
    slots: output::Slots,
    order: Order,
}

impl Scan {
    /// Allocates a function that has no critical edge, and whose blocks each come after their
    /// dominators. The code is best if the blocks of each loop are together.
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

    #[inline(never)]
    fn walk(&mut self, function: &impl Freedoms, output: &mut Output) -> Result<(), Refusal> {
        self.state.reset();
        self.slots.reset();
        self.join.reset(self.values.len());
        self.moves.reset(self.values.len());
        let mut rest = &mut output.allocs[..];
        for block in 0..self.flow.blocks.len() as u32 {
            let &flow::Node { end, arguments, .. } = &self.flow.blocks[block as usize];
            if self.enter(function, block) {
                while self.state.gap + 1 < end {
                    let (outline, places) = (self.survey.outlines[self.state.inst().index()], rest);
                    let places = places.split_at_mut(outline.operands as usize);
                    if !self.is_quickly_done(outline.sort, places.0)? {
                        self.instruction(function, outline.sort, places.0)?;
                    }
                    (self.state.gap, rest) = (self.state.gap + 1, places.1);
                }
                self.state.ends[block as usize].exit = self.save();
            }
            (0..arguments).for_each(|_| _ = self.pass());
        }
        Ok(())
    }
}

/// The indices of a list in the order of some keys. A stable sort of the list itself is slower, and allocates.
#[derive(Default)]
struct Order(Vec<u64>);

impl Order {
    fn sort(&mut self, keys: impl Iterator<Item = u32>) {
        self.0.clear();
        self.0.extend(keys.enumerate().map(|(index, key)| u64::from(key) << 32 | index as u64));
        self.0.sort_unstable();
    }

    #[inline]
    fn get(&self, at: usize) -> usize {
        self.0[at] as u32 as usize
    }
}

/// Makes a buffer hold so many copies of one item.
fn refill<T: Clone>(buffer: &mut Vec<T>, count: usize, item: T) {
    buffer.clear();
    buffer.resize(count, item);
}
