//! The stack protector: a secret above the slots, which must be unchanged when the function leaves.

use super::Editor;
use crate::calls::external;
use matcher_runtime::edit::split_after;
use matcher_runtime::ir::{Block, Operand, Predicate, Signature, Type, opcode};

impl Editor<'_> {
    /// Gives the secret's slot.
    pub fn protect(&mut self, word: u32) -> u32 {
        let slot = self.function.add_slot(word.into(), word.next_power_of_two());
        let mut first = self.function.after(self.function.end(Block(0)));
        if self.function.opcode(first) == opcode::G_ARGUMENTS {
            first = self.function.after(first);
        }
        let secret = self.value(first, opcode::LOAD_STACK_GUARD, Type::P0, &[]);
        self.store(first, Type::P0, secret, slot);

        let (blocks, failure) = (self.function.blocks(), self.function.add_block());
        let callee = external(self.function, "&__stack_chk_fail", true);
        let signature = self.function.add_signature(&Signature::default());
        self.function.push(failure, opcode::G_CALL, &[callee, signature]);
        self.function.push(failure, opcode::G_UNREACHABLE, &[]);

        for block in blocks {
            let Some(last) = self.function.prev(self.function.end(block)) else { continue };
            if !matches!(self.function.opcode(last), opcode::G_RETURN | opcode::G_TAIL_CALL) {
                continue;
            }
            let kept = self.load(last, Type::P0, slot);
            let secret = self.value(last, opcode::LOAD_STACK_GUARD, Type::P0, &[]);
            let test = [Operand::predicate(Predicate::NE), kept, secret];
            let differs = self.value(last, opcode::G_ICMP, Type::S1, &test);
            let branch =
                self.function.insert(last, opcode::G_BRCOND, &[differs, Operand::block(failure)]);
            let exit = split_after(self.target, self.function, branch);
            self.function.push(block, opcode::G_BR, &[Operand::block(exit)]);
            self.function.set_successors(block, &[failure, exit]);
        }
        slot
    }
}
