//! Translates the bodies of functions.
//!
//! Each of the IR's blocks keeps its number. They are translated in an order that puts a value
//! before its uses, and phis get their inputs at the end. An aggregate is a list of registers.

mod addresses;
mod assembly;
mod calls;
mod constants;
mod control;
mod exceptions;
mod fields;
mod frame;
mod funnels;
mod intrinsics;
mod masked;
mod memory;
mod operations;
mod phis;
mod reductions;
mod values;

use crate::error::{Locate, Result, invalid, unsupported};
use crate::{Error, Unit, shapes::Shapes};
use alloc::vec::Vec;
use llvm_reader::{self as llvm, Body, Inst, Opcode, Reader};
use matcher_runtime::build::Builder;
use matcher_runtime::ir::opcode::{G_CONSTANT, G_FRAME_INDEX, G_IMPLICIT_DEF};
use matcher_runtime::ir::{self, Block, Function, GlobalId, Note, Reg, Signature, Type};

/// Translates a unit's functions. Keep one for each thread: it reuses its memory.
pub struct Translator<'a> {
    unit: &'a Unit<'a>,
    reader: Reader<'a, 'a>,
    scratch: Scratch,
}

struct Scratch {
    shapes: Shapes,
    values: values::Values,
    constants: constants::Known,
    order: control::Order,
    edges: phis::Edges,
    /// A list of registers that one instruction at a time borrows.
    list: Vec<Reg>,
    signature: Signature,
    keeps_locations: bool,
}

/// The translation of one function.
struct Translation<'t> {
    unit: &'t Unit<'t>,
    id: GlobalId,
    body: Body<'t>,
    build: Builder<'t>,
    scratch: &'t mut Scratch,
    /// The integer that is as wide as a pointer.
    word: Type,
}

impl<'a> Translator<'a> {
    /// A translator for the functions of this unit.
    pub fn new(unit: &'a Unit<'a>) -> Self {
        let scratch = Scratch {
            shapes: Shapes::new(unit.layout.clone()),
            values: Default::default(),
            constants: constants::Known::new(unit.module.globals.len()),
            order: Default::default(),
            edges: Default::default(),
            list: Vec::new(),
            signature: Signature::default(),
            keeps_locations: false,
        };
        Translator { unit, reader: Reader::new(unit.source), scratch }
    }

    /// Has each instruction's [note](Function::note) name the `!dbg` node of the one that it is
    /// made of. That is of use to a compiler which has the module's text too.
    pub fn keeping_locations(mut self) -> Self {
        self.scratch.keeps_locations = true;
        self
    }

    /// Puts one of [`Unit::functions`] in `function`, in place of what that held.
    ///
    /// # Errors
    ///
    /// At the first thing that is wrong or unsupported.
    ///
    /// # Panics
    ///
    /// If the unit's module has no such global.
    pub fn translate(&mut self, id: GlobalId, function: &mut Function) -> Result<(), Error> {
        let (unit, origin) = (self.unit, &self.unit.origins[id.0 as usize]);
        let body = self.reader.body(origin.id)?;
        origin.objection.clone().map_or(Ok(()), Err)?;
        let name = unit.source(id).name_span;
        let build = Builder::for_function(unit.target, &unit.module, id, function);
        let build = build.map_err(Error::from).at(name)?;
        let word = Type(self.scratch.shapes.pointer_bits());
        Translation { unit, id, body, build, scratch: &mut self.scratch, word }.run().at(name)
    }
}

impl Translation<'_> {
    fn run(&mut self) -> Result {
        let body = self.body;
        self.scratch.edges.clear();
        self.scratch.shapes.spelt_out = 0;
        self.scratch.constants.start_function();
        self.scratch.order.compute(body)?;
        (1..body.blocks.len()).for_each(|_| _ = self.build.add_block());
        self.take_parameters()?;
        for place in 0..self.scratch.order.blocks.len() {
            self.block(self.scratch.order.blocks[place])?;
        }
        for block in (0..body.blocks.len()).filter(|&block| !self.scratch.order.reaches(block)) {
            self.build.switch_to(Block(block as u32))?;
            self.build.unreachable()?;
        }
        self.finish_phis()?;
        self.set_labels()?;
        self.judge_frame()
    }

    fn block(&mut self, block: usize) -> Result {
        let body = self.body;
        self.build.switch_to(Block(block as u32))?;
        self.scratch.constants.start_block();
        let mut rest = &body.insts[body.blocks[block].insts.clone()];
        rest = &rest[self.start_phis(block, rest)?..];
        while let [inst, after @ ..] = rest {
            let first = self.build.function().inst_limit();
            let is_done = self.instruction(inst, after).at(inst.span)?;
            if self.scratch.keeps_locations {
                self.locate(inst, first);
            }
            rest = if is_done { &[] } else { after };
        }
        Ok(())
    }

    /// Gives an IR instruction's debug location to all that it has become, which start at `first`.
    /// Constants and slots get none, since other instructions share them.
    fn locate(&mut self, inst: &Inst, first: usize) {
        let Some(node) = self.body.location(inst) else { return };
        let function = self.build.function();
        let note =
            Note { location: function.add_text(&alloc::format!("!{node}")), ..Note::default() };
        for own in (first as u32..function.inst_limit() as u32).map(ir::Inst) {
            if !matches!(function.opcode(own), G_CONSTANT | G_IMPLICIT_DEF | G_FRAME_INDEX) {
                function.set_note(own, note);
            }
        }
    }

    /// Says whether it has done the work of the instructions `after` it too.
    #[inline]
    fn instruction(&mut self, inst: &Inst, after: &[Inst]) -> Result<bool> {
        use Opcode::*;
        let operands = self.body.operands(inst);
        match inst.opcode {
            Call => return self.call(inst, after),
            Load => self.load(inst, &operands[0]),
            Store => self.store(inst, &operands[0], &operands[1]),
            Br => self.branch(operands),
            Ret => self.leave(operands),
            Alloca => self.alloca(inst, operands.first()),
            Switch => self.switch(operands),
            IndirectBr => self.jump_indirect(operands),
            Unreachable => Ok(self.build.unreachable().map(drop)?),
            Invoke => self.invoke(inst),
            Resume => self.resume(&operands[0]),
            Fence | CmpXchg | AtomicRmw => self.atomic(inst, operands),
            VaArg => self.next_argument(inst, &operands[0]),
            ExtractValue | InsertValue => self.member(inst, operands),
            Select | Freeze if self.body.types.is_aggregate(inst.ty) => {
                self.each_leaf(inst, operands)
            }
            Phi | LandingPad => invalid(format_args!("a `{}` must start its block", inst.opcode)),
            CallBr | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => {
                unsupported(format_args!("`{}`", inst.opcode))
            }
            _ => {
                let result =
                    self.operation(inst.opcode, inst.flags, inst.detail, inst.ty, operands)?;
                self.define(inst, result);
                Ok(())
            }
        }
        .map(|()| false)
    }

    /// The type of the register for a scalar or a vector.
    #[inline]
    fn ty(&mut self, ty: llvm::Type) -> Result<Type> {
        self.scratch.shapes.single(self.body.types, ty)
    }

    /// The places among the shapes' leaves of all that a value holds.
    fn flatten(&mut self, ty: llvm::Type) -> Result<core::ops::Range<usize>> {
        self.scratch.shapes.flatten(self.body.types, ty)
    }

    /// Lends `work` an empty list.
    #[inline]
    fn with_list<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Vec<Reg>) -> Result<T>,
    ) -> Result<T> {
        let mut list = core::mem::take(&mut self.scratch.list);
        list.clear();
        let result = work(self, &mut list);
        self.scratch.list = list;
        result
    }
}
