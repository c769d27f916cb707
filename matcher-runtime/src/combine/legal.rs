//! Rewrites in legalized code: each is made, put to the selection rules, and undone if they fail.

use super::Combiner;
use crate::edit::{Use, repoint};
use crate::exec::{Context, Match};
use crate::ir::{Bank, Class, Function, Inst, Operand, Reg, RegData, opcode};
use crate::query::Query;
use alloc::vec::Vec;

#[derive(Clone, Default)]
pub(super) struct Trial {
    /// Most combiners never need one.
    query: Option<Query>,
    /// The operands that read the root's results, each as it was and with whether its instruction
    /// could be selected then.
    readers: Vec<(Use, Operand, bool)>,
    bankless: Vec<Reg>,
}

impl Trial {
    /// Whether the target selects an instruction, with one bank for all its registers that have none.
    fn selects(&mut self, context: &mut Context, function: &mut Function, inst: Inst) -> bool {
        let (target, query) = (context.target, self.query.get_or_insert_default());
        let regs = function.operands(inst).iter().filter_map(|operand| operand.as_reg());
        self.bankless.clear();
        self.bankless.extend(regs.filter(|&reg| function.reg(reg).class == Class::ANY));
        if self.bankless.is_empty() {
            return query.selects(context, function, inst);
        }
        let assign = |function: &mut Function, bank| {
            for &reg in &self.bankless {
                function.set_reg(target, reg, function.reg(reg).ty, bank, None);
            }
        };
        let selects = (1..=target.table().banks.len() as u8).any(|bank| {
            assign(function, Bank(bank));
            query.selects(context, function, inst)
        });
        assign(function, Bank::NONE);
        selects
    }

    /// Whether the target selects a new instruction, and the old ones that it reads: one of those
    /// may have been selectable only as a part of the root.
    fn selects_new(&mut self, context: &mut Context, function: &mut Function, inst: Inst) -> bool {
        function.inst(inst).operand_range().all(|index| {
            let def = function.reg_of(function.operands[index]).and_then(RegData::def);
            def.is_none_or(|def| self.selects(context, function, def))
        }) && (!function.defs(inst).is_empty() || self.selects(context, function, inst))
    }

    /// Points the readers of the root's results at what `heir` gives.
    fn point_readers(&self, function: &mut Function, mut heir: impl FnMut(Operand) -> Operand) {
        for &(Use { inst, index }, operand, _) in &self.readers {
            let range = function.inst(inst).operand_range();
            function.operands[range][index] = heir(operand);
        }
    }
}

impl Combiner {
    /// Applies a match, unless that leaves something that the target could select before and now cannot.
    pub(super) fn try_legally(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        found: Match,
    ) -> bool {
        self.note_readers(context, function, found.root);
        let before = Snapshot::of(function, found.root);
        let pairs = self.state.replaced().len();
        if self.state.apply(context, function, found).is_err() {
            return false;
        }
        let (trial, aliases) = (&mut self.trial, &mut self.state.aliases);
        let heir = |own: Operand| repoint(own, Operand::reg(aliases.resolve(Reg(own.index()))));
        trial.point_readers(function, heir);
        let mut new = (before.insts..function.inst_limit()).map(|inst| Inst(inst as u32));
        let mut heirs = aliases.pairs()[pairs..].iter();
        let legal = new.all(|inst| trial.selects_new(context, function, inst))
            && heirs.all(|&(_, heir)| {
                function.reg(heir).def().is_none_or(|def| trial.selects(context, function, def))
            })
            && (0..trial.readers.len()).all(|reader| {
                let (Use { inst, .. }, _, selected) = trial.readers[reader];
                !selected || trial.selects(context, function, inst)
            });
        trial.point_readers(function, |own| own);
        if !legal {
            before.restore(function, &self.state.replaced()[pairs..]);
            self.state.aliases.truncate(pairs);
        }
        legal
    }

    fn note_readers(&mut self, context: &mut Context, function: &mut Function, root: Inst) {
        self.trial.readers.clear();
        for reg in function.defs(root).iter().filter_map(|def| def.as_reg()) {
            let users = self.users.of(function, reg);
            let users =
                users.filter(|user| user.inst != root && !function.opcode(user.inst).is_debug());
            let noted = |user: Use| (user, function.operands(user.inst)[user.index], false);
            self.trial.readers.extend(users.map(noted));
        }
        for reader in 0..self.trial.readers.len() {
            let inst = self.trial.readers[reader].0.inst;
            self.trial.readers[reader].2 = self.trial.selects(context, function, inst);
        }
    }
}

/// What it takes to put a root back.
struct Snapshot {
    root: Inst,
    opcode: opcode::Opcode,
    insts: usize,
    /// Each result, with its number of uses.
    results: Vec<(Reg, u32)>,
}

impl Snapshot {
    fn of(function: &Function, root: Inst) -> Snapshot {
        let results = function.defs(root).iter().filter_map(|def| def.as_reg());
        let results = results.map(|reg| (reg, function.reg(reg).uses)).collect();
        Snapshot { root, opcode: function.opcode(root), insts: function.inst_limit(), results }
    }

    fn restore(self, function: &mut Function, replaced: &[(Reg, Reg)]) {
        let below = function.after(self.root);
        (self.insts..function.inst_limit()).for_each(|inst| function.erase(Inst(inst as u32)));
        for &(reg, uses) in &self.results {
            if let Some(&(_, heir)) = replaced.iter().find(|pair| pair.0 == reg) {
                let heir = &mut function.regs[heir.0 as usize];
                heir.uses = heir.uses.wrapping_sub(uses);
                function.regs[reg.0 as usize].uses = uses;
            }
        }
        function.revive(self.root, self.opcode, below);
    }
}
