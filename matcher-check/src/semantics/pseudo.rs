//! The behaviour of the shared pseudos, which move whole registers and their parts.

use super::terms::{Request, Terms, record};
use matcher_gen::expr::{Library, MODE_BITS, Primitive};
use matcher_gen::semantics::{Behaviour, Port};
use matcher_runtime::ir::{Opcode, Ordering, opcode::*};

/// A use of a shared pseudo.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pseudo {
    /// Which one.
    pub opcode: Opcode,
    /// The width of its result, if it has one.
    pub result: Option<u32>,
    /// The width of each other operand.
    pub inputs: Vec<u32>,
    /// The offset and width of each subregister index among those.
    pub parts: Vec<(u32, u32)>,
    /// Whether the operand of a `SUBREG_TO_REG` is a part that clears the rest of its register, and
    /// a target instruction writes it. A copy may vanish and leave what was there.
    pub clears_rest: bool,
}

impl Pseudo {
    pub(super) fn behaviour(&self, library: &Library) -> Option<Behaviour> {
        let mut terms = Terms::default();
        if self.opcode == MEMBARRIER {
            let ordering =
                library.constant("MEMBARRIER_ORDERING").unwrap_or(Ordering::Unordered as i128);
            let (arguments, condition) =
                (vec![terms.constant(ordering as u128, MODE_BITS)], terms.boolean(true));
            record(
                &mut terms,
                Request { primitive: Primitive::Fence, arguments, condition, width: 1 },
            );
        }
        let Some(width) = self.result else {
            let inert = matches!(self.opcode, MEMBARRIER | KILL | FAKE_USE | JUMP_TABLE_DEBUG_INFO);
            return inert.then(|| Behaviour::new(terms.program, Vec::new()));
        };
        let operand = |terms: &mut Terms, index: usize, bits: u32| {
            let value = terms.input(Port::Operand(index).id(), *self.inputs.get(index)?);
            Some(terms.resize(value, bits))
        };
        let (mut result, first_part) = match self.opcode {
            COPY | COPY_TO_REGCLASS | KILL | ARITH_FENCE => (operand(&mut terms, 0, width)?, 0),
            IMPLICIT_DEF | INIT_UNDEF | REG_SEQUENCE => (terms.undefined(width), 0),
            INSERT_SUBREG => (operand(&mut terms, 0, width)?, 1),
            SUBREG_TO_REG if self.clears_rest => (terms.constant(0, width), 1),
            SUBREG_TO_REG => (terms.undefined(width), 1),
            EXTRACT_SUBREG => {
                let (offset, bits) = *self.parts.first()?;
                let whole = operand(&mut terms, 0, offset + bits)?;
                let part = terms.extract(whole, offset, bits);
                let result = terms.resize(part, width);
                return Some(Behaviour::new(terms.program, vec![Some(result)]));
            }
            _ => return None,
        };
        for (index, &(offset, bits)) in (first_part..).step_by(2).zip(&self.parts) {
            let part = operand(&mut terms, index, bits).filter(|_| offset + bits <= width)?;
            result = terms.insert(result, part, offset);
        }
        Some(Behaviour::new(terms.program, vec![Some(result)]))
    }
}
