//! The grammar of instructions, apart from calls and memory accesses.

use super::{Reader, typing};
use crate::syntax::Kind;
use crate::*;

/// The flags that may follow an opcode.
fn flags_of(opcode: Opcode) -> Flags {
    use Opcode::*;
    match opcode {
        Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
        UDiv | SDiv | LShr | AShr => Flags::EXACT,
        Or => Flags::DISJOINT,
        ZExt | UiToFp => Flags::NNEG,
        ICmp => Flags::SAMESIGN,
        GetElementPtr => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        FNeg | FAdd | FSub | FMul | FDiv | FRem | FCmp | FpTrunc | FpExt | Select | Phi | Call => {
            Flags::FAST
        }
        Load | Store => Flags::ATOMIC | Flags::VOLATILE,
        CmpXchg => Flags::WEAK | Flags::VOLATILE,
        AtomicRmw => Flags::VOLATILE,
        Alloca => Flags::INALLOCA | Flags::SWIFTERROR,
        _ => Flags::empty(),
    }
}

impl Reader<'_, '_> {
    pub(super) fn inst(&mut self) -> Result<Opcode> {
        let (name_span, mut name) = (self.syntax.span(), None);
        if self.syntax.kind() == Kind::Local {
            name = Some(self.syntax.name()?);
            self.syntax.expect(b'=')?;
        }
        let (opcode, tail) = self.opcode()?;
        let [operands, attachments] = [self.parts.operands.len(), self.parts.attachments.len()]
            .map(|at| (at as u32, at as u32));
        let mut inst = Inst {
            opcode,
            flags: tail | self.syntax.flags(flags_of(opcode)),
            ty: Type::VOID,
            result: None,
            detail: Detail::None,
            span: name_span,
            operands,
            attachments,
        };
        // Whether the operands have taken the comma before the first attachment.
        let mut comma = self.operands(&mut inst)?;
        while core::mem::take(&mut comma) || self.syntax.eat(b',') {
            self.attachment()?;
        }
        inst.operands.1 = self.parts.operands.len() as u32;
        inst.attachments.1 = self.parts.attachments.len() as u32;
        inst.span = self.syntax.since(name_span.start);
        if inst.ty != Type::VOID {
            let origin = Origin::Inst(self.parts.insts.len() as u32);
            inst.result = Some(self.define(name, inst.ty, origin, name_span)?);
        } else if name.is_some() {
            return Err(Error::new(name_span, "this instruction has no result to name"));
        }
        self.parts.insts.push(inst);
        Ok(opcode)
    }

    #[inline]
    fn opcode(&mut self) -> Result<(Opcode, Flags)> {
        if let Some(opcode) = self.syntax.keyword(Opcode::named) {
            return Ok((opcode, Flags::empty()));
        }
        let tail = self.syntax.flags(Flags::TAIL | Flags::MUSTTAIL | Flags::NOTAIL);
        if !tail.is_empty() {
            return self.syntax.expect_word("call").map(|()| (Opcode::Call, tail));
        }
        Err(self.syntax.expected(match self.syntax.kind() {
            Kind::Label | Kind::Mark(b'}') => {
                "an instruction that ends the block, such as `br` or `ret`"
            }
            _ => "an instruction",
        }))
    }

    /// Takes a value of this type as the next operand.
    #[inline]
    pub(super) fn push(&mut self, ty: Type) -> Result<Operand> {
        let operand = self.operand(ty)?;
        self.parts.operands.push(operand);
        Ok(operand)
    }

    #[inline]
    pub(super) fn push_typed(&mut self) -> Result<Operand> {
        let ty = self.syntax.value_type()?;
        self.push(ty)
    }

    /// Takes so many operands, each with its type.
    #[inline]
    pub(super) fn push_several(&mut self, count: usize) -> Result {
        self.push_typed()?;
        (1..count)
            .try_for_each(|_| self.syntax.expect(b',').and_then(|()| self.push_typed().map(drop)))
    }

    #[inline]
    pub(super) fn push_label(&mut self) -> Result {
        self.syntax.expect_word("label")?;
        self.push(Type::LABEL).map(drop)
    }

    pub(super) fn push_labels(&mut self) -> Result {
        self.syntax.expect(b'[')?;
        let first = self.parts.operands.len();
        while self.syntax.has_item(self.parts.operands.len() == first, b']')? {
            self.push_label()?;
        }
        Ok(())
    }

    /// Takes items that each follow a comma. Says whether the last comma led to an attachment.
    #[inline]
    pub(super) fn trailing(&mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result<bool> {
        while self.syntax.eat(b',') {
            if self.syntax.kind() == Kind::MetadataName {
                return Ok(true);
            }
            item(self)?;
        }
        Ok(false)
    }

    #[inline]
    fn operands(&mut self, inst: &mut Inst) -> Result<bool> {
        use Opcode::*;
        match inst.opcode {
            Load | Store | CmpXchg | AtomicRmw | Fence => self.access(inst),
            Alloca => self.alloca(inst),
            Call | Invoke | CallBr => self.call(inst).map(|()| false),
            Phi => self.phi(inst),
            Br | Ret | Switch | IndirectBr | Unreachable | Resume => {
                self.control(inst).map(|()| false)
            }
            LandingPad | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet => {
                self.handler(inst).map(|()| false)
            }
            VaArg => {
                self.push_typed()?;
                self.syntax.expect(b',')?;
                inst.ty = self.syntax.value_type()?;
                Ok(false)
            }
            _ => self.operation(inst),
        }
    }

    /// An instruction whose result's type follows from its operands.
    #[inline]
    fn operation(&mut self, inst: &mut Inst) -> Result<bool> {
        use Opcode::*;
        let (opcode, mut written, mut comma) = (inst.opcode, Type::VOID, false);
        match opcode {
            GetElementPtr => {
                written = self.syntax.value_type()?;
                inst.detail = Detail::Element(written);
                self.syntax.expect(b',')?;
                self.push_typed()?;
                comma = self.trailing(|this| this.push_typed().map(drop))?;
            }
            FNeg | Freeze => self.push_several(1)?,
            ExtractElement => self.push_several(2)?,
            Select | InsertElement | ShuffleVector => self.push_several(3)?,
            ExtractValue | InsertValue => {
                self.push_several(if opcode == InsertValue { 2 } else { 1 })?;
                comma = self.trailing(|this| this.push(Type::I64).map(drop))?;
            }
            _ if opcode.is_cast() => {
                self.push_typed()?;
                self.syntax.expect_word("to")?;
                written = self.syntax.value_type()?;
            }
            _ => {
                if matches!(opcode, ICmp | FCmp) {
                    inst.detail = Detail::Predicate(self.predicate(opcode)?);
                }
                let ty = self.push_typed()?.ty;
                self.syntax.expect(b',')?;
                self.push(ty)?;
            }
        }
        let (types, operands) =
            (&mut self.syntax.types, &self.parts.operands[inst.operands.0 as usize..]);
        inst.ty = typing::result(types, opcode, written, operands).ok_or_else(|| {
            typing::mismatch(
                &self.syntax.types,
                opcode,
                operands,
                self.syntax.since(inst.span.start),
            )
        })?;
        Ok(comma)
    }

    fn predicate(&mut self, opcode: Opcode) -> Result<Predicate> {
        let allowed = match opcode {
            Opcode::ICmp => Predicate::Eq..=Predicate::Uge,
            _ => Predicate::Ult..=Predicate::False,
        };
        let found =
            self.syntax.keyword(|word| Predicate::named(word).filter(|p| allowed.contains(p)));
        found.ok_or_else(|| self.syntax.expected(format_args!("a predicate of `{opcode}`")))
    }

    fn phi(&mut self, inst: &mut Inst) -> Result<bool> {
        inst.ty = self.syntax.value_type()?;
        let input = |this: &mut Self| {
            this.syntax.expect(b'[')?;
            this.push(inst.ty)?;
            this.syntax.expect(b',')?;
            this.push(Type::LABEL)?;
            this.syntax.expect(b']')
        };
        // A block that nothing leads to may have a phi with no inputs.
        if self.syntax.sees(b'[') {
            input(self)?;
        }
        self.trailing(input)
    }

    fn control(&mut self, inst: &Inst) -> Result {
        match inst.opcode {
            Opcode::Br if self.syntax.word() == "label" => self.push_label(),
            Opcode::Br => {
                let condition = self.push_typed()?;
                self.require_type(condition.ty, Type::I1, condition.span)?;
                (0..2).try_for_each(|_| self.syntax.expect(b',').and_then(|()| self.push_label()))
            }
            Opcode::Ret => {
                let start = self.syntax.start();
                let ty = self.syntax.any_type()?;
                self.require_type(ty, self.scope.result.unwrap_or(ty), self.syntax.since(start))?;
                if ty == Type::VOID { Ok(()) } else { self.push(ty).map(drop) }
            }
            Opcode::Switch => self.switch(),
            Opcode::IndirectBr => {
                self.push_typed()?;
                self.syntax.expect(b',')?;
                self.push_labels()
            }
            Opcode::Resume => self.push_several(1),
            _ => Ok(()),
        }
    }

    fn switch(&mut self) -> Result {
        let subject = self.push_typed()?;
        if self.syntax.types.int_bits(subject.ty).is_none() {
            return Err(Error::new(subject.span, "a `switch` is on an integer"));
        }
        self.syntax.expect(b',')?;
        self.push_label()?;
        self.syntax.expect(b'[')?;
        while !self.syntax.eat(b']') {
            let case = self.push_typed()?;
            self.require_type(case.ty, subject.ty, case.span)?;
            let is_number = match case.value {
                Value::Constant(id) => matches!(self.constant(id), Constant::Wide(_)),
                value => matches!(value, Value::Int(_)),
            };
            if !is_number {
                return Err(Error::new(case.span, "a case is a number"));
            }
            self.syntax.expect(b',')?;
            self.push_label()?;
        }
        Ok(())
    }

    /// The instructions that handle exceptions.
    fn handler(&mut self, inst: &mut Inst) -> Result {
        use Opcode::*;
        if inst.opcode == LandingPad {
            inst.ty = self.syntax.value_type()?;
            inst.flags = self.syntax.flags(Flags::CLEANUP);
            while self.syntax.eat_word("catch") || self.syntax.eat_word("filter") {
                self.push_typed()?;
            }
            return Ok(());
        }
        let returns = matches!(inst.opcode, CatchRet | CleanupRet);
        inst.ty = if returns { Type::VOID } else { Type::TOKEN };
        self.syntax.expect_word(if returns { "from" } else { "within" })?;
        self.push(Type::TOKEN)?;
        match inst.opcode {
            CatchRet => return self.syntax.expect_word("to").and_then(|()| self.push_label()),
            CatchSwitch => self.push_labels()?,
            CleanupRet => {}
            _ => {
                self.syntax.expect(b'[')?;
                let first = self.parts.operands.len();
                while self.syntax.has_item(self.parts.operands.len() == first, b']')? {
                    self.push_typed()?;
                }
                return Ok(());
            }
        }
        self.syntax.expect_word("unwind")?;
        if self.syntax.eat_word("to") {
            self.syntax.expect_word("caller")
        } else {
            self.push_label()
        }
    }
}
