//! The grammar of values and constants.

use super::Reader;
use crate::syntax::Kind;
use crate::*;
use alloc::{boxed::Box, format, vec::Vec};

impl<'a> Reader<'_, 'a> {
    /// Takes a type and a value.
    #[inline]
    pub(super) fn typed(&mut self) -> Result<Operand> {
        let ty = self.syntax.value_type()?;
        self.operand(ty)
    }

    /// Takes a value of this type. `void` stands for whatever type a global or an expression has.
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result<Operand> {
        let start = self.syntax.start();
        let (ty, value) = match self.syntax.kind() {
            _ if ty == Type::METADATA => (ty, self.metadata_argument()?),
            Kind::Local => (ty, Value::Local(self.local(ty)?)),
            Kind::Number => (ty, self.number(ty)?),
            _ => self.other_value(ty)?,
        };
        Ok(Operand { ty, value, span: self.syntax.since(start) })
    }

    #[cold]
    pub(super) fn no_value_of(&self, ty: Type) -> Error {
        self.syntax.expected(format_args!("a value of type `{}`", self.syntax.types.show(ty)))
    }

    fn other_value(&mut self, ty: Type) -> Result<(Type, Value)> {
        let (start, word, data) = (self.syntax.start(), self.syntax.word(), &self.syntax.types[ty]);
        let is_data = !matches!(data, TypeData::Label | TypeData::Function { .. } | TypeData::Void);
        let simple = match (word, data) {
            ("true" | "false", TypeData::Int(1)) => Value::Int(-i64::from(word == "true")),
            ("null", TypeData::Pointer { .. }) | ("none", TypeData::Token) => Value::Zero,
            ("zeroinitializer", TypeData::Int(_)) => Value::Int(0),
            ("zeroinitializer", TypeData::Float(kind)) if kind.bits() <= 64 => Value::Float(0),
            ("zeroinitializer", _) if is_data => Value::Zero,
            ("undef", _) if is_data => Value::Undef,
            ("poison", _) if is_data => Value::Poison,
            _ if word.get(1..3) == Some("0x") => return Ok((ty, self.number(ty)?)),
            _ => {
                self.syntax.enter()?;
                let (found, value) = self.compound(ty)?;
                self.syntax.leave();
                if ty != Type::VOID {
                    self.require_type(found, ty, self.syntax.since(start))?;
                }
                return Ok((found, value));
            }
        };
        self.syntax.advance();
        Ok((ty, simple))
    }

    pub(super) fn global(&mut self) -> Result<GlobalId> {
        let span = self.syntax.span();
        if self.syntax.kind() != Kind::Global {
            return Err(self.syntax.expected("a name that starts with `@`"));
        }
        let name = self.syntax.name()?;
        let id = self.module.ids.get(&name).copied();
        id.ok_or_else(|| Error::new(span, format!("`@{name}` is not declared")))
    }

    fn address_of(&mut self, id: GlobalId, ty: Type) -> Type {
        match self.module[id].kind {
            // The space of an alias for an expression is known only to the expression.
            GlobalKind::Alias(meant) if meant.ty == Type::VOID && ty != Type::VOID => ty,
            _ => self.syntax.pointer_type(self.module[id].space),
        }
    }

    /// Takes a constant that has parts, and gives the type that those make.
    fn compound(&mut self, ty: Type) -> Result<(Type, Value)> {
        if self.syntax.kind() == Kind::Global {
            let id = self.global()?;
            return Ok((self.address_of(id, ty), Value::Global(id)));
        }
        let word = self.syntax.word();
        let (ty, constant) = if matches!(self.syntax.kind(), Kind::Mark(b'[' | b'{' | b'<')) {
            (ty, Constant::Aggregate(self.members(ty)?))
        } else if let Some(opcode) = self.syntax.keyword(Opcode::named) {
            self.expression(opcode)?
        } else if self.syntax.eat_word("c") {
            let bytes = self.syntax.string()?;
            let array = TypeData::Array { length: bytes.len() as u64, element: Type::I8 };
            (self.syntax.types.intern(array), Constant::Bytes(bytes))
        } else if self.syntax.eat_word("splat") {
            self.syntax.expect(b'(')?;
            let lane = self.constant_operand()?;
            self.syntax.expect(b')')?;
            (self.syntax.types.shaped_like(ty, lane.ty), Constant::Splat(lane))
        } else if self.syntax.eat_word("blockaddress") {
            self.syntax.expect(b'(')?;
            let function = self.global()?;
            self.syntax.expect(b',')?;
            let block = self.syntax.name()?;
            self.syntax.expect(b')')?;
            (self.address_of(function, ty), Constant::BlockAddress(function, block))
        } else if self.syntax.eat_word("dso_local_equivalent") || self.syntax.eat_word("no_cfi") {
            let id = self.global()?;
            let wrap =
                if word == "no_cfi" { Constant::NoCfi } else { Constant::DsoLocalEquivalent };
            (self.address_of(id, ty), wrap(id))
        } else if self.syntax.eat_word("ptrauth") {
            self.syntax.expect(b'(')?;
            let operands = self.constant_list(b')')?;
            (
                operands.first().map_or(Type::VOID, |first| first.ty),
                Constant::SignedPointer(operands),
            )
        } else {
            return Err(self.no_value_of(ty));
        };
        Ok((ty, self.add(constant)))
    }

    fn constant_operand(&mut self) -> Result<Operand> {
        let operand = self.typed()?;
        match operand.value {
            Value::Local(_) => {
                Err(Error::new(operand.span, "a constant cannot hold a local value"))
            }
            _ => Ok(operand),
        }
    }

    fn constant_list(&mut self, close: u8) -> Result<Box<[Operand]>> {
        let mut operands = Vec::new();
        while self.syntax.has_item(operands.is_empty(), close)? {
            operands.push(self.constant_operand()?);
        }
        Ok(operands.into())
    }

    fn members(&mut self, ty: Type) -> Result<Box<[Operand]>> {
        let (brackets, count): (&[u8], _) = match self.syntax.types[ty] {
            TypeData::Array { length, .. } => (b"[", length),
            TypeData::Vector { lanes, .. } => (b"<", lanes.into()),
            TypeData::Struct { ref fields, packed, .. } => {
                (if packed { b"<{" } else { b"{" }, fields.len() as u64)
            }
            _ => return Err(self.no_value_of(ty)),
        };
        let start = self.syntax.start();
        brackets.iter().try_for_each(|&bracket| self.syntax.expect(bracket))?;
        let members = self.constant_list(brackets[brackets.len() - 1] + 2)?;
        if brackets.len() == 2 {
            self.syntax.expect(b'>')?;
        }
        if members.len() as u64 != count {
            let (ty, found) = (self.syntax.types.show(ty), members.len());
            let message = format!("`{ty}` has {count} members, and this has {found}");
            return Err(Error::new(self.syntax.since(start), message));
        }
        for (index, member) in (0..).zip(&members) {
            let types = &self.syntax.types;
            let wanted = types.member(ty, index).unwrap_or(types.scalar(ty));
            self.require_type(member.ty, wanted, member.span)?;
        }
        Ok(members)
    }

    fn expression(&mut self, opcode: Opcode) -> Result<(Type, Constant<'a>)> {
        use Opcode::*;
        let start = self.syntax.last_end - opcode.name().len() as u32;
        let casts =
            matches!(opcode, Trunc | PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast);
        let arity = match opcode {
            Add | Sub | Xor | ExtractElement => 2..=2,
            InsertElement | ShuffleVector => 3..=3,
            GetElementPtr => 1..=usize::MAX,
            _ if casts => 1..=1,
            _ => {
                let message = format!("LLVM 22 has no constant `{opcode}`: make it an instruction");
                return Err(Error::new(self.syntax.since(start), message));
            }
        };
        let (flags, mut element) = (self.syntax.expression_flags()?, Type::VOID);
        self.syntax.expect(b'(')?;
        if opcode == GetElementPtr {
            element = self.syntax.value_type()?;
            self.syntax.expect(b',')?;
        }
        let (operands, written): (Box<[_]>, _) = if casts {
            let input = self.constant_operand()?;
            self.syntax.expect_word("to")?;
            let ty = self.syntax.value_type()?;
            self.syntax.expect(b')')?;
            ([input].into(), ty)
        } else {
            (self.constant_list(b')')?, element)
        };
        let span = self.syntax.since(start);
        if !arity.contains(&operands.len()) {
            return Err(Error::new(span, format!("`{opcode}` has the wrong number of operands")));
        }
        let ty = super::typing::result(&mut self.syntax.types, opcode, written, &operands);
        let ty =
            ty.ok_or_else(|| super::typing::mismatch(&self.syntax.types, opcode, &operands, span))?;
        Ok((ty, Constant::Expression { opcode, flags, element, operands }))
    }

    #[inline]
    pub(super) fn require_type(&self, found: Type, wanted: Type, span: Span) -> Result {
        if found == wanted {
            return Ok(());
        }
        let [found, wanted] = [found, wanted].map(|ty| self.syntax.types.show(ty));
        Err(Error::new(
            span,
            format!("expected a value of type `{wanted}`, found one of `{found}`"),
        ))
    }
}
