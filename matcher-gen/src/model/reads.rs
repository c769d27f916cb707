//! How often an output reads a register, which matters where each read may see another value.

use super::{Case, Model, Operand, Owner, Sort, Step, Value, VarId};
use matcher_runtime::ir::{PhysReg, opcode::G_FREEZE};
use std::ops::Range;

impl Model {
    /// Whether the target wants `INIT_UNDEF` for an undefined register that must hold one value.
    pub fn settles_undefined(&self) -> bool {
        self.library.constant("SETTLES_UNDEFINED").is_some_and(|value| value != 0)
    }
}

impl Operand {
    /// The variable, if this is one or a part of one.
    pub fn whole(&self) -> Option<VarId> {
        match self.value {
            Value::Var(var) | Value::Part(var, _) => Some(var),
            _ => None,
        }
    }
}

impl Case {
    /// Whether a target instruction gives `var`, or a macro all of whose cases end in one.
    pub fn computes(&self, model: &Model, var: VarId) -> bool {
        self.computes_assuming(model, var, &mut Vec::new())
    }

    fn computes_assuming(&self, model: &Model, var: VarId, assumed: &mut Vec<usize>) -> bool {
        self.steps.iter().any(|step| match *step {
            Step::Inst(ref inst) => {
                inst.results.contains(&var) && model.inst(inst.opcode).is_some()
            }
            Step::Macro { sub, result, .. } if result == var && !assumed.contains(&sub) => {
                assumed.push(sub);
                let mut cases = model.subs[sub].cases.iter().map(|&case| &model.cases[case]);
                cases.all(|case| match case.results[..] {
                    [Some(Operand { value: Value::Var(var), .. })] => {
                        case.computes_assuming(model, var, assumed)
                    }
                    _ => case.decline.is_some(),
                })
            }
            Step::Macro { result, .. } => result == var,
            _ => false,
        })
    }

    /// Whether more than one instruction of the output may read a physical register.
    fn rereads_physical(&self, model: &Model, reg: PhysReg) -> bool {
        let overlaps = |other: &PhysReg| model.register(reg).overlaps(model.register(*other));
        let is_it = |own: &Operand| matches!(own.value, Value::Register(own) if overlaps(&own));
        let reads = |step: &&Step| {
            let declared = if let Step::Inst(inst) = step { model.inst(inst.opcode) } else { None };
            declared.is_some_and(|declared| declared.implicit_uses.iter().any(overlaps))
                || step.operands().iter().any(is_it)
        };
        let results = self.results.iter().flatten().filter(|result| is_it(result));
        // What a fragment sets is for its user to read.
        matches!(self.owner, Owner::Sub(_))
            || self.steps.iter().filter(reads).count() + results.count() > 1
    }

    /// The matched registers that must hold one value: the output rereads them, or they are frozen.
    /// A macro has none, since its user answers for its arguments.
    pub fn reread_registers(&self, model: &Model) -> Vec<VarId> {
        let is_frozen = self.root().is_some_and(|root| root.opcode == G_FREEZE);
        let is_matched = |var: &VarId| match &self.var(*var).sort {
            Sort::Param(kind) => kind.class.is_some() || kind.any,
            sort => matches!(sort, Sort::Reg { .. }),
        };
        if self.owner == Owner::Combine || self.variants.is_empty() || !model.settles_undefined() {
            return Vec::new();
        }
        let vars = (0..self.vars.len() as u32).map(VarId).filter(is_matched);
        vars.filter(|&var| Rereads::new(model, is_frozen).in_case(self, var)).collect()
    }
}

/// Finds whether some bit of a register, or of copies of it, may be read more than once.
pub struct Rereads<'a> {
    model: &'a Model,
    counts_users: bool,
    /// Each macro that has been looked into, with the parameter.
    asked: Vec<(usize, usize)>,
}

impl<'a> Rereads<'a> {
    /// If it `counts_users`, a rule's result is read any number of times.
    pub fn new(model: &'a Model, counts_users: bool) -> Self {
        Self { model, counts_users, asked: Vec::new() }
    }

    /// Asks it of a macro's parameter.
    pub fn in_macro(&mut self, sub: usize, param: usize) -> bool {
        if self.asked.contains(&(sub, param)) {
            return false;
        }
        self.asked.push((sub, param));
        let model = self.model;
        let mut cases = model.subs[sub].cases.iter().map(|&case| &model.cases[case]);
        cases.any(|case| self.in_case(case, VarId(param as u32)))
    }

    /// Asks it of a case's variable.
    pub fn in_case(&mut self, case: &Case, var: VarId) -> bool {
        let (model, is_var) = (self.model, |operand: &&Operand| operand.whole() == Some(var));
        let results = || case.results.iter().flatten().filter(is_var);
        let reads = case.steps.iter().flat_map(Step::operands).filter(is_var).chain(results());
        let mut bits: Vec<_> = reads.map(|operand| self.bits(operand)).collect();
        if bits.is_empty() {
            return false;
        }
        bits.sort_by_key(|bits| bits.start);
        let escapes = self.counts_users && !matches!(case.owner, Owner::Sub(_));
        let is_passed_on = |step: &Step| match step {
            Step::Inst(inst) if inst.inputs.iter().any(|input| is_var(&input)) => {
                let copies = model.inst(inst.opcode).is_none() && inst.opcode != G_FREEZE;
                copies && inst.results.iter().any(|&copy| self.in_case(case, copy))
            }
            Step::Macro { sub, result, args, .. } => {
                (0..args.len()).filter(|&index| is_var(&&args[index])).any(|index| {
                    self.in_macro(*sub, index)
                        || !case.computes(model, *result) && self.in_case(case, *result)
                })
            }
            Step::Set { reg, value } => is_var(&value) && case.rereads_physical(model, *reg),
            _ => false,
        };
        bits.windows(2).any(|pair| pair[0].end > pair[1].start)
            || escapes && results().next().is_some()
            || case.steps.iter().any(is_passed_on)
    }

    fn bits(&self, operand: &Operand) -> Range<u32> {
        let Value::Part(_, subreg) = operand.value else { return 0..u32::MAX };
        let part = &self.model.subregs[usize::from(subreg) - 1];
        part.offset..part.offset + part.bits
    }
}
