//! The index from a register to the operands that read it.

use super::debug::{self, Source};
use super::repoint;
use crate::ir::{Function, Inst, Operand, Reg, opcode};
use alloc::vec::Vec;

/// An operand that reads a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// The instruction, which may be a debug value.
    pub inst: Inst,
    /// The position among its operands.
    pub index: usize,
}

#[derive(Clone, Copy)]
struct Link {
    inst: Inst,
    index: u16,
    /// The instruction's version when this was noted.
    version: u32,
    next: u32,
}

const END: u32 = u32::MAX;

/// Who reads each register of one function.
///
/// The index is built when it is first asked, and takes in new and erased instructions by itself.
/// Only an instruction whose operands were changed in place needs [`Users::changed`].
///
/// ```
/// # use matcher_runtime::{edit::Users, ir::{opcode::*, *}};
/// # let target = matcher_runtime::Target::validated_at_build_time(Default::default());
/// let mut function = Function::new();
/// let block = function.add_block();
/// let [a, b, sum] = [(); 3].map(|()| function.add_reg(&target, Type::S32, Bank::NONE));
/// function.push(block, G_ADD, &[Operand::def(sum), Operand::reg(a), Operand::reg(b)]);
///
/// let mut users = Users::new();
/// users.replace(&mut function, a, b);
/// assert_eq!(users.of(&function, b).count(), 2);
/// assert_eq!(function.reg(a).uses(), 0);
/// ```
#[derive(Clone, Default)]
pub struct Users {
    /// For each register, its newest link.
    heads: Vec<u32>,
    links: Vec<Link>,
    /// For each instruction seen so far, how often it has changed.
    versions: Vec<u32>,
}

impl Users {
    /// An index that has seen nothing.
    pub fn new() -> Users {
        Users::default()
    }

    /// Forgets the function and keeps the allocations.
    pub fn clear(&mut self) {
        self.heads.clear();
        self.links.clear();
        self.versions.clear();
    }

    /// The operands that read a register, debug values included, in no particular order.
    pub fn of<'a>(&'a mut self, function: &'a Function, reg: Reg) -> impl Iterator<Item = Use> {
        self.catch_up(function);
        let this = &*self;
        let link = move |at: u32| this.links.get(at as usize);
        core::iter::successors(link(this.heads[reg.0 as usize]), move |last| link(last.next))
            .filter(move |link| this.holds(function, link, reg))
            .map(|link| Use { inst: link.inst, index: link.index.into() })
    }

    /// Reads an instruction's operands again.
    pub fn changed(&mut self, function: &Function, inst: Inst) {
        if let Some(version) = self.versions.get_mut(inst.0 as usize) {
            *version += 1;
            self.note(function, inst);
        }
    }

    /// Makes all that read `old` read `new`. The caller sees to it that `new` suits them.
    pub fn replace(&mut self, function: &mut Function, old: Reg, new: Reg) {
        self.hand_over(function, old, new, |_| true);
    }

    /// Makes the def of `old` define `new`, and its debug values name `new`. Other users still read
    /// `old`, which needs a new def.
    pub fn rename(&mut self, function: &mut Function, old: Reg, new: Reg) {
        let Some(def) = function.reg(old).def() else { return };
        let defines = |operand: &Operand| operand.is_def() && operand.as_reg() == Some(old);
        if let Some(index) = function.operands(def).iter().position(defines) {
            let renamed = repoint(function.operands(def)[index], Operand::reg(new));
            function.set_operand(def, index, renamed);
        }
        self.hand_over(function, old, new, opcode::Opcode::is_debug);
    }

    /// Erases an instruction. The debug values of a copy or truncation turn to its input, and
    /// all others become undefined.
    pub fn remove(&mut self, function: &mut Function, inst: Inst) {
        let source = Source::of(function, inst);
        let values = self.debug_values(function, inst);
        function.erase(inst);
        for value in values {
            debug::salvage(function, value, false, |lost| source.filter(|own| own.result == lost));
            self.changed(function, value);
        }
    }

    /// The debug values that name a result of `def`, in any block.
    pub(super) fn debug_values(&mut self, function: &Function, def: Inst) -> Vec<Inst> {
        let mut values = Vec::new();
        if function.has_debug {
            for reg in function.defs(def).iter().filter_map(|def| def.as_reg()) {
                let users = self.of(function, reg).map(|user| user.inst);
                values.extend(users.filter(|&user| function.opcode(user).is_debug()));
            }
        }
        values
    }

    fn hand_over(
        &mut self,
        function: &mut Function,
        old: Reg,
        new: Reg,
        chosen: impl Fn(opcode::Opcode) -> bool,
    ) {
        self.catch_up(function);
        let mut next = core::mem::replace(&mut self.heads[old.0 as usize], END);
        while let Some(&link) = self.links.get(next as usize) {
            let at = core::mem::replace(&mut next, link.next);
            if self.holds(function, &link, old) {
                let heir = if chosen(function.opcode(link.inst)) { new } else { old };
                let operand = function.operands(link.inst)[link.index as usize];
                let operand = repoint(operand, Operand::reg(heir));
                function.set_operand(link.inst, link.index.into(), operand);
                self.links[at as usize].next =
                    core::mem::replace(&mut self.heads[heir.0 as usize], at);
            }
        }
    }

    fn holds(&self, function: &Function, link: &Link, reg: Reg) -> bool {
        let operand = function.operands(link.inst).get(link.index as usize);
        link.version == self.versions[link.inst.0 as usize]
            && function.opcode(link.inst) != opcode::ERASED
            && operand.and_then(|operand| operand.as_reg()) == Some(reg)
    }

    fn catch_up(&mut self, function: &Function) {
        self.heads.resize(function.regs.len(), END);
        for inst in self.versions.len()..function.inst_limit() {
            self.versions.push(0);
            self.note(function, Inst(inst as u32));
        }
    }

    fn note(&mut self, function: &Function, inst: Inst) {
        self.heads.resize(function.regs.len(), END);
        let version = self.versions[inst.0 as usize];
        for (index, operand) in (0..=u16::MAX).zip(function.operands(inst)) {
            let read = operand.as_reg().filter(|_| !operand.is_def());
            if let Some(head) = read.and_then(|reg| self.heads.get_mut(reg.0 as usize)) {
                let next = core::mem::replace(head, self.links.len() as u32);
                self.links.push(Link { inst, index, version, next });
            }
        }
    }
}
