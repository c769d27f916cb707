//! A selected function as the allocator sees it: a [`regalloc2::Function`].
//!
//! Every value has a whole register, so a copy, a truncation or a free extension only gives a value
//! another name, and is gone. A physical register that rules name becomes a constraint on the
//! instruction that reads or writes it. Phis become the parameters of blocks.

mod exits;
mod graph;
mod insts;
mod order;
mod plain;
mod sites;

pub use graph::{Graph, NONE};

use crate::allocate::scan::Freedoms;
use crate::calls::{Placed, Purpose, Site};
use crate::error::{Error, Result};
use crate::machine::{CLASSES, FILES, Machine};
use alloc::vec::Vec;
use matcher_runtime::ir::{self, Attributes, FramePointer, Function, PhysReg, Reg};
use matcher_runtime::table::{Job, Span};
use regalloc2::{Block, Inst, InstRange, Operand, PReg, PRegSet, RegClass, VReg};

/// What stands for one of the allocator's instructions in the code.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// An instruction of the target. The first operands are its virtual registers, in order.
    Inst(ir::Inst),
    Site(ir::Inst, Site),
    /// No code: a value that may be anything.
    Undefined,
    /// A copy from a register that is not allocated.
    Read(PhysReg),
    /// A copy to one.
    Write(PhysReg),
    /// A copy between banks.
    Transfer(Span),
    /// Goes on to the only successor.
    Jump,
    /// The instructions from this one to the end of its block, all of which are branches.
    Branches(ir::Inst),
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub action: Action,
    /// Whether it has one operand, a result that it could make anywhere.
    pub is_constant: bool,
    /// Whether its two inputs, of which the first is tied, may swap places.
    commutes: bool,
    /// Where its operands end.
    pub operands: u32,
    /// Its entry in the sets of registers that are overwritten.
    clobbers: u32,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    /// Where its steps and parameters end.
    steps: u32,
    parameters: u32,
    /// The values for its successor's parameters. If there are any, it has no other successor.
    arguments: Span,
}

/// The jobs for one file.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    pub copy: Span,
    pub store: Span,
    pub load: Span,
    pub release: Option<Span>,
    /// The size of a spilled value.
    words: usize,
}

impl Moves {
    fn of(machine: &Machine, file: u8, bits: u32) -> Result<Moves> {
        let (store, stored) = machine.sized_job(|bits| Job::Store(file, bits), bits)?;
        Ok(Moves {
            copy: machine.sized_job(|bits| Job::Move(file, bits), bits)?.0,
            store,
            load: machine.job(Job::Load(file, stored))?,
            release: machine.find(Job::Release(file)),
            words: stored.div_ceil(8 * machine.word).next_power_of_two() as usize,
        })
    }
}

#[derive(Default)]
pub struct Program {
    pub graph: Graph,
    pub steps: Vec<Step>,
    /// For each file, the width of its widest value, or 0.
    pub widths: [u32; FILES],
    /// For each file, how to move values of that width.
    pub moves: [Moves; FILES],
    /// The registers that instructions overwrite, calls aside.
    pub overwritten: PRegSet,
    /// Whether the return address must be saved, and the stack aligned.
    pub has_calls: bool,
    pub has_frame_pointer: bool,
    /// For each jump table, the node that jumps by it.
    pub table_users: Vec<u32>,
    /// The nodes that end with a computed jump.
    pub computed_jumps: Vec<u32>,
    extents: Vec<Extent>,
    operands: Vec<Operand>,
    clobbers: Vec<PRegSet>,
    /// Those of the sets that belong to calls.
    call_clobbers: Vec<u32>,
    parameters: Vec<VReg>,
    arguments: Vec<VReg>,
    /// For each virtual register of the function, the value that it holds.
    values: Vec<VReg>,
    value_count: usize,
    /// The values that may be anything, in order.
    undefined: Vec<VReg>,
    /// For each allocated register, the value that rules last put there.
    held: Vec<VReg>,
    /// For each block, which predecessor of the current phis' block it is.
    columns: Vec<u32>,
    /// By opcode, for those that have been met.
    shapes: Vec<Option<plain::Shape>>,
    /// For each file, the last width that it had, with its jobs.
    last_moves: [(u32, Moves); FILES],
}

/// A [`Program`] while it is built.
struct Builder<'a> {
    program: &'a mut Program,
    machine: &'a Machine<'a>,
    function: &'a mut Function,
    placed: &'a Placed,
    /// The frame pointer, if it is one of the allocated registers but not in this function.
    withheld: Option<PReg>,
}

impl Program {
    pub fn build(
        &mut self,
        machine: &Machine,
        attributes: &Attributes,
        function: &mut Function,
        placed: &Placed,
    ) -> Result<()> {
        self.clear(function);
        self.has_frame_pointer = placed.is_dynamic
            || function.properties.frame_address_taken
            || match attributes.frame_pointer {
                FramePointer::None => false,
                FramePointer::NonLeaf => function.properties.has_calls,
                FramePointer::Reserved | FramePointer::All => true,
            };
        let withheld = machine.preg(machine.stack.frame_pointer).filter(|_| self.has_frame_pointer);
        let mut builder = Builder { program: self, machine, function, placed, withheld };
        builder.end_blocks_at_invokes()?;
        builder.program.graph.build(builder.function)?;
        (0..builder.program.graph.nodes.len()).try_for_each(|node| builder.node(node))?;
        builder.pass_arguments()?;
        self.widths[0] = self.widths[0].max(8 * machine.word);
        for (at, (file, &width)) in machine.files.iter().zip(&self.widths).enumerate() {
            if width != 0 && width != self.last_moves[at].0 {
                self.last_moves[at] = (width, Moves::of(machine, at as u8, width)?);
            }
            self.moves[at] = if width == 0 { Moves::default() } else { self.last_moves[at].1 };
            // A call keeps only the low bits of some registers.
            if width > file.kept_bits {
                self.call_clobbers
                    .iter()
                    .for_each(|&at| self.clobbers[at as usize].union_from(file.kept));
            }
        }
        Ok(())
    }

    fn clear(&mut self, function: &Function) {
        macro_rules! clear {
            ($($list:ident)*) => { $(self.$list.clear();)* };
        }
        clear!(steps table_users computed_jumps extents operands clobbers call_clobbers);
        clear!(parameters arguments values undefined held);
        self.table_users.resize(function.jump_tables().len(), NONE);
        self.values.resize(function.regs().len(), VReg::invalid());
        self.held.resize(PReg::NUM_INDEX, VReg::invalid());
        self.clobbers.push(PRegSet::empty());
        self.value_count = 0;
        self.extents.push(Extent::default());
        (self.widths, self.overwritten, self.has_calls) = ([0; FILES], PRegSet::empty(), false);
    }

    /// The steps of a node.
    #[inline]
    pub fn steps_of(&self, node: usize) -> core::ops::Range<usize> {
        self.extents[node].steps as usize..self.extents[node + 1].steps as usize
    }
}

#[cold]
fn homeless(ty: ir::Type) -> Error {
    Error::unsupported(format_args!("no register can hold a {ty}"))
}

impl Builder<'_> {
    /// Ends a step, whose operands have been added.
    #[inline]
    fn step(&mut self, action: Action, clobbers: u32) {
        let operands = self.program.operands.len() as u32;
        self.program.steps.push(Step {
            action,
            is_constant: false,
            commutes: false,
            operands,
            clobbers,
        });
    }

    fn add_clobbers(&mut self, set: PRegSet) -> u32 {
        self.program.clobbers.push(set);
        self.program.clobbers.len() as u32 - 1
    }

    #[inline]
    fn new_value(&mut self, class: RegClass) -> VReg {
        self.program.value_count += 1;
        VReg::new(self.program.value_count - 1, class)
    }

    /// The file and the width of a virtual register, which the function is thereby known to need.
    #[inline(always)]
    fn home(&mut self, reg: Reg) -> Result<(RegClass, u32)> {
        let data = self.function.reg(reg);
        let class = data.class().or_else(|| Some(self.machine.target.kind(data.kind())?.class));
        let home = class.and_then(|class| self.machine.home(class));
        let (file, bits) = home.ok_or_else(|| homeless(data.ty()))?;
        self.program.widths[file] = self.program.widths[file].max(bits);
        Ok((CLASSES[file], bits))
    }

    #[inline(always)]
    fn define(&mut self, reg: Reg) -> Result<VReg> {
        let (class, _) = self.home(reg)?;
        let value = self.new_value(class);
        self.program.values[reg.0 as usize] = value;
        Ok(value)
    }

    /// The value that an operand reads.
    #[inline(always)]
    fn value(&self, operand: ir::Operand) -> Result<VReg> {
        let value = match (operand.as_reg(), operand.as_phys()) {
            (Some(reg), _) => self.program.values[reg.0 as usize],
            (_, Some(reg)) => {
                self.allocated(reg).map_or(VReg::invalid(), |own| self.program.held[own.index()])
            }
            _ => VReg::invalid(),
        };
        if value == VReg::invalid() {
            return Err(Error::invalid("a register is read where it has no value"));
        }
        if operand.subreg() != 0 {
            self.check_low(operand.subreg())?;
        }
        Ok(value)
    }

    fn check_low(&self, subreg: u8) -> Result<()> {
        match self.machine.table.subregs.get(usize::from(subreg).wrapping_sub(1)) {
            Some(row) if row.offset != 0 => Err(Error::unsupported(format_args!(
                "the subregister `{}` is not the low part of its register",
                self.machine.table.str(row.name)
            ))),
            _ => Ok(()),
        }
    }

    #[inline]
    fn allocated(&self, reg: PhysReg) -> Option<PReg> {
        self.machine.preg(reg).filter(|&own| Some(own) != self.withheld)
    }
}

impl regalloc2::Function for Program {
    fn num_insts(&self) -> usize {
        self.steps.len()
    }

    fn num_blocks(&self) -> usize {
        self.graph.nodes.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    #[inline]
    fn block_insns(&self, block: Block) -> InstRange {
        let steps = self.steps_of(block.index());
        InstRange::new(Inst::new(steps.start), Inst::new(steps.end))
    }

    #[inline]
    fn block_succs(&self, block: Block) -> &[Block] {
        self.graph.successors.of(block.index())
    }

    #[inline]
    fn block_preds(&self, block: Block) -> &[Block] {
        self.graph.predecessors.of(block.index())
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[VReg] {
        let extents = &self.extents[..block.index() + 2];
        let (above, own) = (extents[block.index()], extents[block.index() + 1]);
        &self.parameters[above.parameters as usize..own.parameters as usize]
    }

    fn is_ret(&self, inst: Inst) -> bool {
        match self.steps[inst.index()].action {
            Action::Site(_, site) => matches!(site.purpose, Purpose::Return | Purpose::TailCall),
            action => matches!(action, Action::Unreachable),
        }
    }

    fn is_branch(&self, inst: Inst) -> bool {
        match self.steps[inst.index()].action {
            Action::Site(_, site) => matches!(site.purpose, Purpose::Call(Some(_))),
            action => matches!(action, Action::Jump | Action::Branches(_)),
        }
    }

    #[inline(always)]
    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.arguments[self.extents[block.index() + 1].arguments.range()]
    }

    #[inline(always)]
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        let start = self.steps.get(inst.index().wrapping_sub(1)).map_or(0, |above| above.operands);
        &self.operands[start as usize..self.steps[inst.index()].operands as usize]
    }

    #[inline]
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers[self.steps[inst.index()].clobbers as usize]
    }

    fn num_vregs(&self) -> usize {
        self.value_count
    }

    /// Slots are counted in words.
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.moves[class as usize].words.max(1)
    }

    #[inline]
    fn is_block_cold(&self, block: Block) -> bool {
        self.graph.nodes[block.index()].is_cold
    }
}

impl Freedoms for Program {
    #[inline]
    fn is_constant(&self, inst: Inst) -> bool {
        self.steps[inst.index()].is_constant
    }

    #[inline]
    fn may_clobber(&self, inst: Inst) -> bool {
        self.steps[inst.index()].clobbers != 0
    }

    #[inline]
    fn commutes_with(&self, inst: Inst) -> Option<usize> {
        self.steps[inst.index()].commutes.then_some(2)
    }
}
