//! What each landing pad of a function catches.

use llvm_reader::{
    Body, Constant, Flags, GlobalId, Inst, Opcode, Operand, Reader, TypeData, Value,
};
use std::collections::HashMap;

/// One thing that a pad does with an exception. A number counts [`Handlers::types`] from 1.
pub enum Clause {
    Catch(usize),
    /// Takes every exception but these.
    Filter(Vec<usize>),
    Cleanup,
}

/// How a function handles exceptions.
pub struct Handlers {
    pub personality: GlobalId,
    /// Each type's symbol, or none for any type, in the order of the numbers that the code expects.
    pub types: Vec<Option<GlobalId>>,
    /// The name of each pad's block, and its clauses in the order that they are tried.
    pub pads: Vec<(String, Vec<Clause>)>,
    numbers: HashMap<Option<GlobalId>, usize>,
}

/// Reads a function's personality, if that is a plain symbol.
pub fn personality(reader: &mut Reader, function: &llvm_reader::Global) -> Option<GlobalId> {
    let personality = reader.value(function.function()?.personality?).ok()?;
    if let Value::Global(id) = personality.value { Some(id) } else { None }
}

impl Handlers {
    /// Gives nothing if a type is more than a symbol.
    pub fn read(body: Body, personality: GlobalId) -> Option<Self> {
        let mut handlers =
            Handlers { personality, types: Vec::new(), pads: Vec::new(), numbers: HashMap::new() };
        // The IR translator numbered each type as it first met it, walking the blocks this way.
        for block in reverse_post_order(body).into_iter().map(|place| &body.blocks[place]) {
            for inst in &body.insts[block.insts.clone()] {
                if inst.opcode == Opcode::LandingPad {
                    let clauses = handlers.clauses(body, inst)?;
                    handlers
                        .pads
                        .push((body.locals[block.label.index()].name.to_string(), clauses));
                } else if body.intrinsic(inst).is_some_and(|name| name.starts_with("eh.typeid.for"))
                {
                    handlers.number(body, body.arguments(inst).next()?.0)?;
                }
            }
        }
        Some(handlers)
    }

    /// The translator met them last first.
    fn clauses(&mut self, body: Body, pad: &Inst) -> Option<Vec<Clause>> {
        let mut clauses =
            Vec::from_iter(pad.flags.contains(Flags::CLEANUP).then_some(Clause::Cleanup));
        for clause in body.operands(pad).iter().rev() {
            clauses.push(match (&body.types[clause.ty], clause.value) {
                (TypeData::Array { length: 0, .. }, _) => Clause::Filter(Vec::new()),
                (TypeData::Array { .. }, Value::Constant(id)) => {
                    let Constant::Aggregate(types) = body.constant(id) else { return None };
                    Clause::Filter(
                        types.iter().map(|ty| self.number(body, ty)).collect::<Option<_>>()?,
                    )
                }
                (TypeData::Array { .. }, _) => return None,
                _ => Clause::Catch(self.number(body, clause)?),
            });
        }
        clauses.reverse();
        Some(clauses)
    }

    fn number(&mut self, body: Body, ty: &Operand) -> Option<usize> {
        let is_special = |id: GlobalId| {
            body.module[id].name.bytes().is_none_or(|name| name.starts_with(b"llvm."))
        };
        let symbol = match ty.value {
            Value::Global(id) if !is_special(id) => Some(id),
            Value::Zero => None,
            _ => return None,
        };
        Some(*self.numbers.entry(symbol).or_insert_with(|| {
            self.types.push(symbol);
            self.types.len()
        }))
    }
}

fn reverse_post_order(body: Body) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; body.blocks.len()]);
    let mut path = vec![(0, body.successors(0))];
    seen[0] = true;
    while let Some((block, unvisited)) = path.last_mut() {
        match unvisited.find(|&next| !std::mem::replace(&mut seen[next], true)) {
            Some(next) => path.push((next, body.successors(next))),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
