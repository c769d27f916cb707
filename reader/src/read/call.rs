//! The grammar of `call`, `invoke` and `callbr`.

use super::Reader;
use crate::syntax::Kind;
use crate::*;
use alloc::{format, vec::Vec};

impl<'a> Reader<'_, 'a> {
    pub(super) fn call(&mut self, inst: &mut Inst) -> Result {
        let (convention, result) = (self.syntax.convention()?, self.syntax.attribute_list()?);
        let space = self.syntax.address_space()?.unwrap_or(self.syntax.spaces[2]);
        let written = self.syntax.any_type()?;
        self.callee(space)?;
        let (first, first_list) = (self.parts.operands.len(), self.parts.arguments.len());
        self.syntax.expect(b'(')?;
        while self.syntax.has_item(self.parts.operands.len() == first, b')')? {
            // A `musttail` call passes its caller's variable arguments on.
            if self.syntax.eat_kind(Kind::Ellipsis) {
                self.syntax.expect(b')')?;
                break;
            }
            let ty = self.syntax.value_type()?;
            let attributes = self.syntax.attribute_list()?;
            self.parts.arguments.push(attributes);
            self.push(ty)?;
        }
        let mut fixed_arguments = None;
        inst.ty = written;
        if let TypeData::Function { result, parameters, variadic } = &self.syntax.types[written] {
            let arguments = &self.parts.operands[first..];
            let (wanted, given) = (parameters.len(), arguments.len());
            if given < wanted || given > wanted && !variadic {
                let message =
                    format!("the call's type has {wanted} parameters, but it passes {given}");
                return Err(Error::new(self.syntax.since(inst.span.start), message));
            }
            for (argument, &ty) in arguments.iter().zip(parameters) {
                self.require_type(argument.ty, ty, argument.span)?;
            }
            (inst.ty, fixed_arguments) = (*result, variadic.then_some(wanted as u32));
        }
        let arguments = first_list..self.parts.arguments.len();
        let (attributes, bundles) = (self.syntax.attribute_list()?, self.bundles()?);
        inst.detail = Detail::Call(self.parts.calls.len() as u32);
        self.parts.calls.push(Call {
            convention,
            fixed_arguments,
            result,
            attributes,
            bundles,
            arguments,
        });
        if inst.opcode == Opcode::Call {
            return Ok(());
        }
        self.syntax.expect_word("to")?;
        self.push_label()?;
        if inst.opcode == Opcode::CallBr {
            return self.push_labels();
        }
        self.syntax.expect_word("unwind")?;
        self.push_label()
    }

    fn callee(&mut self, space: u32) -> Result {
        let (start, spelling) = (self.syntax.start(), self.syntax.spelling());
        let ty = self.syntax.pointer_type(space);
        let constant = if self.syntax.eat_word("asm") {
            let options =
                Flags::SIDE_EFFECT | Flags::ALIGN_STACK | Flags::INTEL_DIALECT | Flags::UNWIND;
            let (flags, text) = (self.syntax.flags(options), self.syntax.string()?);
            self.syntax.expect(b',')?;
            Constant::Assembly { text, constraints: self.syntax.string()?, flags }
        } else if spelling.starts_with("@llvm.") && self.module.find(&spelling[1..]).is_none() {
            self.syntax.advance();
            Constant::Intrinsic(&spelling[1..])
        } else {
            return self.push(ty).map(drop);
        };
        let value = self.add(constant);
        self.parts.operands.push(Operand { ty, value, span: self.syntax.since(start) });
        Ok(())
    }

    fn bundles(&mut self) -> Result<Vec<(&'a str, Vec<Operand>)>> {
        let mut bundles = Vec::new();
        if self.syntax.eat(b'[') {
            while self.syntax.has_item(bundles.is_empty(), b']')? {
                let (tag, mut values) = (self.syntax.raw_string()?, Vec::new());
                self.syntax.expect(b'(')?;
                while self.syntax.has_item(values.is_empty(), b')')? {
                    values.push(self.typed()?);
                }
                bundles.push((tag, values));
            }
        }
        Ok(bundles)
    }
}
