//! Gives arguments and results their places while a function is legalized.
//!
//! What goes on the stack becomes ordinary loads and stores. What goes in registers stays an operand
//! of the call, and is never copied: the call's first input is the number of a [`Site`], which says
//! what register the allocator must find each operand in.

mod assign;
mod pieces;
mod stack;
mod values;
mod variadic;

use crate::Options;
use crate::machine::Machine;
use alloc::{string::ToString, vec::Vec};
use assign::{Plans, Way};
use core::mem::take;
use matcher_runtime::Features;
use matcher_runtime::ir::{
    Convention, Function, Opcode, Operand, Passing, Reg, Signature, Symbol, SymbolFacts,
    SymbolKind, Type, opcode,
};
use matcher_runtime::legalize::{Calls, Error, Lowering};
use regalloc2::PReg;

type Lowered<T> = Result<T, Error>;

fn refuse(why: impl ToString) -> Error {
    Error::refused(why.to_string())
}

/// A symbol that the module need not declare. `name` is spelt as in MIR, with a leading `&`.
pub fn external(function: &mut Function, name: &str, is_function: bool) -> Operand {
    let kind = SymbolKind::External(function.add_text(name));
    let facts = SymbolFacts { function: is_function, ..SymbolFacts::default() };
    function.symbol(Symbol { kind, offset: 0, facts })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Arguments,
    /// The last input is the callee. If the call unwinds, it may go to one of the landings.
    Call(Option<u32>),
    TailCall,
    Return,
    ReadStack,
    WriteStack,
    /// As `WriteStack`, touching each page on the way.
    LowerStack,
    /// The lowest address of the stack that is not kept for the arguments of calls.
    AboveArguments,
    /// The stack protector's secret.
    Guard,
}

#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub purpose: Purpose,
    /// Where the registers of its leading inputs start in the list. Those of its results follow.
    first: u32,
    inputs: u16,
    results: u16,
}

/// What the calls of one function ask of the allocator and the frame.
#[derive(Default)]
pub struct Placed {
    sites: Vec<Site>,
    registers: Vec<PReg>,
    /// The slot that stands for the caller's arguments on the stack.
    pub incoming_slot: u32,
    /// The slot that stands for those of the function's own calls.
    pub outgoing_slot: u32,
    /// The slot of the stack protector's secret.
    pub guard_slot: Option<u32>,
    /// The most bytes that a call has on the stack.
    pub outgoing: u32,
    /// The greatest alignment of what is allocated as the function runs.
    pub dynamic_align: u32,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// The bytes just below the caller's arguments that are kept for variadic ones.
    pub gap: u32,
    /// As [`Compiled::passes_odd_values`](crate::Compiled::passes_odd_values).
    pub passes_odd_values: bool,
}

impl Placed {
    /// The site that an instruction's first input names.
    pub fn site(&self, function: &Function, inputs: &[Operand]) -> Option<Site> {
        self.sites.get(usize::try_from(function.number(*inputs.first()?)?).ok()?).copied()
    }

    /// The registers of a site's leading inputs, and those of its results.
    pub fn registers(&self, site: Site) -> (&[PReg], &[PReg]) {
        let all = &self.registers[site.first as usize..][..usize::from(site.inputs + site.results)];
        all.split_at(site.inputs.into())
    }
}

/// The site that is being put together.
#[derive(Default)]
struct Draft {
    defs: Vec<Reg>,
    results: Vec<PReg>,
    inputs: Vec<Operand>,
    registers: Vec<PReg>,
}

#[derive(Default)]
pub struct Placer {
    pub placed: Placed,
    /// The plans for the function itself, and for the current call.
    own: Plans,
    callee: Plans,
    /// The address at which the function leaves its results, if it has one.
    result_address: Option<Reg>,
    /// Whether the function is variadic, and reads those arguments.
    starts_list: bool,
    /// Where such a function has saved its argument registers.
    area_slot: u32,
    draft: Draft,
    pieces: Vec<Reg>,
    values: Vec<Reg>,
}

impl Placer {
    pub fn start(
        &mut self,
        machine: &Machine,
        features: Features,
        function: &mut Function,
    ) -> crate::error::Result<()> {
        let Placed { mut sites, mut registers, .. } = take(&mut self.placed);
        sites.clear();
        registers.clear();
        let [incoming_slot, outgoing_slot] =
            [0; 2].map(|size| function.add_slot(size, machine.stack.align));
        self.placed =
            Placed { sites, registers, incoming_slot, outgoing_slot, ..Placed::default() };
        self.result_address = None;
        self.starts_list = function.signature().variadic.is_some()
            && function.all_insts().any(|inst| function.opcode(inst) == opcode::G_VASTART);
        self.draft.clear();
        self.own.make(machine, features, function.signature())?;
        self.placed.passes_odd_values =
            function.signature().convention == Convention::C && !self.own.are_standard(machine);
        Ok(())
    }

    /// Whether a call can take the place of its caller's return without touching the stack.
    pub fn can_jump(
        &mut self,
        machine: &Machine,
        features: Features,
        caller: &Signature,
        callee: &Signature,
    ) -> bool {
        let plans = &mut self.callee;
        // A result that nobody takes is harmless, except in a bank that must be released.
        let is_harmless =
            || caller.results.is_empty() && callee.results.iter().all(|own| !own.ty.is_float());
        machine.convention.tail_callee.is_some()
            && (caller.variadic.is_none() || callee.variadic.is_none())
            && (caller.results == callee.results || is_harmless())
            && caller.params.iter().all(|param| param.passing != Passing::StructReturn)
            && plans.make(machine, features, callee).is_ok()
            && !plans.results_in_memory
            && plans.arguments.stack == 0
            && plans.arguments.values.iter().all(|own| matches!(own.way, Way::Pieces(..)))
    }
}

impl Draft {
    fn clear(&mut self) {
        self.defs.clear();
        self.results.clear();
        self.inputs.clear();
        self.registers.clear();
    }

    fn input(&mut self, with: &mut Lowering, value: Reg, register: PReg) -> Lowered<()> {
        self.inputs.push(Operand::reg(with.register(value)?));
        self.registers.push(register);
        Ok(())
    }

    fn result(&mut self, with: &mut Lowering, ty: Type, register: PReg) -> Lowered<Reg> {
        let reg = with.fresh(ty)?;
        self.defs.push(reg);
        self.results.push(register);
        Ok(reg)
    }

    /// Builds the instruction, and starts afresh.
    fn finish(&mut self, with: &mut Lowering, placed: &mut Placed, purpose: Purpose) {
        let own = match purpose {
            Purpose::Arguments => opcode::G_ARGUMENTS,
            Purpose::TailCall => opcode::G_TAIL_CALL,
            Purpose::Return => opcode::G_RETURN,
            _ => opcode::G_CALL,
        };
        self.inputs.insert(0, Operand::int(placed.sites.len() as i32));
        let (inputs, results) = (self.registers.len() as u16, self.results.len() as u16);
        placed.sites.push(Site { purpose, first: placed.registers.len() as u32, inputs, results });
        placed.registers.extend(self.registers.iter().chain(&self.results));
        with.raw(own, &self.defs, &self.inputs);
        self.clear();
    }
}

/// A [`Placer`] at work on one function.
pub struct Lowerer<'a> {
    machine: &'a Machine<'a>,
    options: &'a Options,
    placer: &'a mut Placer,
}

impl<'a> Lowerer<'a> {
    pub fn new(machine: &'a Machine, options: &'a Options, placer: &'a mut Placer) -> Lowerer<'a> {
        Lowerer { machine, options, placer }
    }

    fn finish(&mut self, with: &mut Lowering, purpose: Purpose) {
        self.placer.draft.finish(with, &mut self.placer.placed, purpose);
    }

    /// Calls a function of the C library.
    fn call_library(
        &mut self,
        with: &mut Lowering,
        name: &str,
        defs: &[Reg],
        arguments: &[Reg],
    ) -> Lowered<()> {
        let types = |all: &[Reg]| all.iter().map(|&own| with.type_of(own)).collect::<Vec<_>>();
        let signature = Signature::new(&types(arguments), &types(defs));
        let function = with.function();
        let mut inputs =
            alloc::vec![external(function, name, true), function.add_signature(&signature)];
        inputs.extend(arguments.iter().map(|&own| Operand::reg(own)));
        self.call(with, defs, &inputs, false)
    }

    /// The variable's own symbol stands for the record from which the library makes each thread's copy.
    fn emulate_thread_local(&mut self, with: &mut Lowering, def: Reg, of: Operand) -> Lowered<()> {
        let mut symbol = *with.function().symbol_of(of).ok_or_else(malformed)?;
        if symbol.offset != 0 {
            return Err(refuse("the address of a thread-local variable cannot have an offset"));
        }
        symbol.facts = SymbolFacts { dso_local: symbol.facts.dso_local, ..SymbolFacts::default() };
        let symbol = with.function().symbol(symbol);
        let record = with.op(opcode::G_GLOBAL_VALUE, Type::P0, &[symbol])?;
        self.call_library(with, "&__emutls_get_address", &[def], &[record])
    }
}

fn malformed() -> Error {
    refuse("the operands do not suit the instruction or its signature")
}

fn register_of(operand: Operand) -> Lowered<Reg> {
    operand.as_reg().ok_or_else(malformed)
}

impl Calls for Lowerer<'_> {
    fn lower(
        &mut self,
        with: &mut Lowering,
        own: Opcode,
        defs: &[Reg],
        inputs: &[Operand],
    ) -> Lowered<bool> {
        match (own, defs, inputs) {
            (opcode::G_ARGUMENTS, ..) => self.arguments(with, defs),
            (opcode::G_CALL, ..) => self.call(with, defs, inputs, false),
            (opcode::G_TAIL_CALL, ..) => self.call(with, defs, inputs, true),
            (opcode::G_RETURN, ..) => self.leave(with, inputs),
            (opcode::G_VASTART, _, &[list]) => self.start_list(with, register_of(list)?),
            (opcode::G_VACOPY, _, &[to, from]) => {
                self.copy_list(with, register_of(to)?, register_of(from)?)
            }
            (opcode::G_VAARG, &[def], &[list, _]) => {
                self.next_in_list(with, def, register_of(list)?)
            }
            (opcode::G_DYN_STACKALLOC, &[def], &[size, align]) => {
                let align = with.function().number(align).and_then(|own| own.try_into().ok());
                self.allocate(with, def, register_of(size)?, align.ok_or_else(malformed)?)
            }
            (opcode::G_STACKSAVE, &[def], _) => {
                self.read(with, Purpose::ReadStack).map(|value| with.define(def, value))
            }
            (opcode::G_STACKRESTORE, _, &[to]) => {
                self.move_stack(with, Purpose::WriteStack, register_of(to)?)
            }
            (opcode::LOAD_STACK_GUARD, &[def], _) => {
                self.guard(with).map(|value| with.define(def, value))
            }
            (opcode::G_GLOBAL_VALUE, &[def], &[symbol]) if self.options.emulate_thread_locals => {
                self.emulate_thread_local(with, def, symbol)
            }
            _ => return Ok(false),
        }
        .map(|()| true)
    }
}
