//! The grammar of the instructions that touch memory.

use super::Reader;
use crate::*;

impl Reader<'_, '_> {
    /// Says whether it has taken the comma before an attachment.
    #[inline]
    pub(super) fn access(&mut self, inst: &mut Inst) -> Result<bool> {
        let mut access = Access::default();
        match inst.opcode {
            Opcode::Load => {
                inst.ty = self.syntax.value_type()?;
                self.syntax.expect(b',')?;
                self.push_address()?;
            }
            Opcode::Store => {
                self.push_typed()?;
                self.syntax.expect(b',')?;
                self.push_address()?;
            }
            Opcode::AtomicRmw => {
                let update = self.syntax.keyword(Update::named);
                access.update =
                    Some(update.ok_or_else(|| self.syntax.expected("an atomic operation"))?);
                self.push_address()?;
                self.syntax.expect(b',')?;
                inst.ty = self.push_typed()?.ty;
            }
            Opcode::CmpXchg => {
                self.push_address()?;
                self.syntax.expect(b',')?;
                let expected = self.push_typed()?.ty;
                self.syntax.expect(b',')?;
                let new = self.push_typed()?;
                self.require_type(new.ty, expected, new.span)?;
                let fields = [expected, Type::I1].into();
                inst.ty = self.syntax.types.intern(TypeData::Struct {
                    name: None,
                    fields,
                    packed: false,
                });
            }
            _ => {}
        }
        if inst.flags.contains(Flags::ATOMIC)
            || !matches!(inst.opcode, Opcode::Load | Opcode::Store)
        {
            self.orderings(&mut access, inst.opcode == Opcode::CmpXchg)?;
        }
        let comma = self.trailing(|this| {
            this.syntax.expect_word("align")?;
            access.align_log2 = Some(this.syntax.alignment()?.ilog2() as u8);
            Ok(())
        });
        inst.detail = Detail::Access(access);
        comma
    }

    #[inline]
    fn push_address(&mut self) -> Result {
        let address = self.push_typed()?;
        match self.syntax.types[address.ty] {
            TypeData::Pointer { .. } => Ok(()),
            _ => self.require_type(address.ty, Type::PTR, address.span),
        }
    }

    fn orderings(&mut self, access: &mut Access, can_fail: bool) -> Result {
        let syntax = &mut self.syntax;
        if syntax.eat_word("syncscope") {
            syntax.expect(b'(')?;
            let Span { start, end } = syntax.span();
            syntax.raw_string()?;
            access.scope = Span { start: start + 1, end: end - 1 };
            syntax.expect(b')')?;
        }
        let mut ordering = || {
            syntax
                .keyword(Ordering::named)
                .ok_or_else(|| syntax.expected("an ordering, such as `seq_cst`"))
        };
        access.ordering = Some(ordering()?);
        access.failure = can_fail.then(ordering).transpose()?;
        Ok(())
    }

    pub(super) fn alloca(&mut self, inst: &mut Inst) -> Result<bool> {
        let (element, mut align_log2, mut space) = (self.syntax.value_type()?, None, 0);
        let mut may_count = true;
        let comma = self.trailing(|this| {
            if this.syntax.eat_word("align") {
                align_log2 = Some(this.syntax.alignment()?.ilog2() as u8);
            } else if let Some(written) = this.syntax.address_space()? {
                space = written;
            } else if may_count {
                let count = this.push_typed()?;
                if this.syntax.types.int_bits(count.ty).is_none() {
                    return Err(Error::new(count.span, "a count is an integer"));
                }
            } else {
                return Err(this.syntax.expected("`align` or `addrspace`"));
            }
            may_count = false;
            Ok(())
        });
        inst.ty = self.syntax.pointer_type(space);
        inst.detail = Detail::Slot { element, align_log2 };
        comma
    }
}
