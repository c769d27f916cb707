//! The grammar of types.

use super::{Kind, Syntax};
use crate::{Error, Result, Span, Type, TypeData};
use alloc::{boxed::Box, format, vec::Vec};

const MAX_INT_BITS: u32 = 1 << 23;

impl<'a> Syntax<'a> {
    /// Takes a type, which may be `void` or a function's.
    #[inline]
    pub fn any_type(&mut self) -> Result<Type> {
        let ty = match self.keyword(Type::named) {
            Some(ty) => ty,
            None => self.built_type()?,
        };
        if matches!(self.kind(), Kind::Mark(b'(' | b'*')) || self.word() == "addrspace" {
            return self.suffixes(ty);
        }
        Ok(ty)
    }

    /// Takes the type of a value or a member.
    #[inline]
    pub fn value_type(&mut self) -> Result<Type> {
        let start = self.start();
        match self.any_type()? {
            Type::VOID => Err(Error::new(self.since(start), "no value has the type `void`")),
            ty => Ok(ty),
        }
    }

    /// Whether a type starts here.
    pub fn sees_type(&self) -> bool {
        let word = self.word();
        matches!(self.kind(), Kind::Local | Kind::Mark(b'[' | b'{' | b'<'))
            || Type::named(word).is_some()
            || word == "target"
            || int_width(word).is_some()
    }

    /// Takes `addrspace(N)`, if it is there.
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let named = ["\"A\"", "\"G\"", "\"P\""].iter().position(|name| *name == self.spelling());
        let space = match named {
            Some(place) => {
                self.advance();
                self.spaces[place]
            }
            None => self.number()?,
        };
        self.expect(b')')?;
        Ok(Some(space))
    }

    pub fn pointer_type(&mut self, space: u32) -> Type {
        if space == 0 { Type::PTR } else { self.types.intern(TypeData::Pointer { space }) }
    }

    /// Takes the parameters of a function's type, or the star of an older release's pointer.
    fn suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            if self.eat(b'(') {
                self.enter()?;
                let (mut parameters, mut variadic) = (Vec::new(), false);
                while !variadic && self.has_item(parameters.is_empty(), b')')? {
                    variadic = self.eat_kind(Kind::Ellipsis);
                    match variadic {
                        true => self.expect(b')')?,
                        false => parameters.push(self.value_type()?),
                    }
                }
                self.leave();
                let parameters = parameters.into();
                ty = self.types.intern(TypeData::Function { result: ty, parameters, variadic });
            } else if let Some(space) = self.address_space()? {
                if ty != Type::PTR {
                    self.expect(b'*')?;
                }
                ty = self.pointer_type(space);
            } else if self.eat(b'*') {
                ty = Type::PTR;
            } else {
                return Ok(ty);
            }
        }
    }

    fn built_type(&mut self) -> Result<Type> {
        if self.kind() == Kind::Local {
            return self.named_type();
        }
        let span = self.span();
        self.enter()?;
        let data = if let Some(bits) = self.keyword(int_width) {
            if !(1..=u64::from(MAX_INT_BITS)).contains(&bits) {
                return Err(Error::new(span, format!("an integer has 1 to {MAX_INT_BITS} bits")));
            }
            TypeData::Int(bits as u32)
        } else if let Some((fields, packed)) = self.fields()? {
            TypeData::Struct { name: None, fields, packed }
        } else if self.eat(b'[') {
            let length = self.number()?;
            self.expect_word("x")?;
            let element = self.value_type()?;
            self.expect(b']')?;
            TypeData::Array { length, element }
        } else if self.eat(b'<') {
            self.vector(span.start)?
        } else if self.eat_word("target") {
            self.target_type()?
        } else {
            return Err(self.expected("a type"));
        };
        self.leave();
        Ok(self.types.intern(data))
    }

    /// Takes the fields of a structure if one starts here, and says whether it is packed.
    pub fn fields(&mut self) -> Result<Option<(Box<[Type]>, bool)>> {
        let packed = self.sees(b'<') && self.following().0 == Kind::Mark(b'{') && self.eat(b'<');
        if !self.eat(b'{') {
            return Ok(None);
        }
        let mut fields = Vec::new();
        while self.has_item(fields.is_empty(), b'}')? {
            fields.push(self.value_type()?);
        }
        if packed {
            self.expect(b'>')?;
        }
        Ok(Some((fields.into(), packed)))
    }

    fn vector(&mut self, start: u32) -> Result<TypeData<'a>> {
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let lanes = self.number()?;
        self.expect_word("x")?;
        let element = self.value_type()?;
        self.expect(b'>')?;
        use TypeData::{Float, Int, Pointer, Target};
        if lanes > 0
            && matches!(self.types[element], Int(_) | Float(_) | Pointer { .. } | Target { .. })
        {
            return Ok(TypeData::Vector { lanes, element, scalable });
        }
        Err(Error::new(self.since(start), "a vector has one or more integers, floats or pointers"))
    }

    fn target_type(&mut self) -> Result<TypeData<'a>> {
        self.expect(b'(')?;
        let (name, mut types, mut numbers) = (self.raw_string()?, Vec::new(), Vec::new());
        while self.has_item(false, b')')? {
            match self.kind() {
                Kind::Number => numbers.push(self.number()?),
                _ => types.push(self.any_type()?),
            }
        }
        Ok(TypeData::Target { name, types: types.into(), numbers: numbers.into() })
    }

    fn named_type(&mut self) -> Result<Type> {
        let span = self.span();
        let name = self.name()?;
        if let Some(&ty) = self.types.named.get(&name) {
            return Ok(ty);
        }
        let Some(undefined) = &mut self.undefined_types else {
            return Err(undefined_type(self.text, span));
        };
        let ty = self.types.intern(TypeData::Opaque(name.clone()));
        self.types.named.insert(name, ty);
        undefined.insert(ty, span);
        Ok(ty)
    }

    /// Ends the time in which a type can be named before it is defined.
    pub fn close_types(&mut self) -> Result {
        let undefined = self.undefined_types.take().unwrap_or_default();
        let first = undefined.into_values().min_by_key(|span| span.start);
        first.map_or(Ok(()), |span| Err(undefined_type(self.text, span)))
    }
}

fn undefined_type(text: &str, span: Span) -> Error {
    Error::new(span, format!("the type `{}` is not defined", &text[span.range()]))
}

fn int_width(word: &str) -> Option<u64> {
    word.strip_prefix('i')?.parse().ok()
}
