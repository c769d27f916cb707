//! The values of the IR, and the registers that hold them.

use super::{Result, Translator, unsupported};
use crate::body::{Class, Reg, comma_list};
use crate::raw::{self, Operation};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{AnyValue, AsValueRef, BasicValueEnum};
use std::rc::Rc;

/// How deep constant expressions may nest.
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    /// Of 1 to 64 bits.
    Int(u32),
    Pointer,
    Float,
    Double,
}

impl Type {
    pub const BOOLEAN: Type = Type::Int(1);
    pub const WORD: Type = Type::Int(32);

    pub fn of(ty: BasicTypeEnum) -> Result<Type> {
        Ok(match ty {
            BasicTypeEnum::IntType(int) if int.get_bit_width() <= 64 => {
                Type::Int(int.get_bit_width())
            }
            BasicTypeEnum::PointerType(pointer) if pointer.get_address_space() == 0.into() => {
                Type::Pointer
            }
            BasicTypeEnum::FloatType(float) if float.get_bit_width() == 32 => Type::Float,
            BasicTypeEnum::FloatType(float) if float.get_bit_width() == 64 => Type::Double,
            _ => return unsupported(format!("the type `{}`", ty.print_to_string().to_string())),
        })
    }

    pub fn class(self) -> Class {
        match self {
            Type::Int(..=32) => Class::I32,
            Type::Int(_) => Class::I64,
            Type::Pointer => Class::Pointer,
            Type::Float => Class::F32,
            Type::Double => Class::F64,
        }
    }

    pub fn bits(self) -> u32 {
        if let Type::Int(bits) = self { bits } else { self.class().bits() }
    }

    /// How many bits of its register it leaves unused.
    pub fn spare(self) -> u32 {
        self.class().bits() - self.bits()
    }

    /// The integer that fills its register.
    pub fn widened(self) -> Type {
        Type::Int(self.class().bits())
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// What the bits above a narrow integer hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Upper {
    Any,
    Zero,
    Sign,
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub kind: Kind,
}

/// All but registers are built anew at each use, which costs no more than reading a local.
#[derive(Clone)]
pub enum Kind {
    Reg(Reg, Upper),
    /// An integer or pointer, zero-extended.
    Number(u64),
    /// As MIR spells it.
    Float(Rc<str>),
    Undefined,
    /// A variable, and an offset.
    Variable(Rc<str>, i32),
    /// A function or alias, which can take no offset.
    Symbol(Rc<str>),
    /// A frame object, and an offset within it.
    Frame(usize, u32),
    /// A result and its overflow. Only `extractvalue` can use it, as all else checks its type.
    Pair(Rc<[Value; 2]>),
}

impl Value {
    pub fn new(ty: Type, reg: Reg, upper: Upper) -> Value {
        Value { ty, kind: Kind::Reg(reg, upper) }
    }

    pub fn number(ty: Type, number: u64) -> Value {
        Value { ty, kind: Kind::Number(number & ty.mask()) }
    }

    /// Its number, extended to 64 bits.
    pub fn as_number(&self, upper: Upper) -> Option<i64> {
        let Kind::Number(number) = self.kind else { return None };
        let spare = if upper == Upper::Zero { 0 } else { 64 - self.ty.bits() };
        Some((number << spare) as i64 >> spare)
    }

    /// Whether it can be had with these upper bits at no cost.
    pub fn offers(&self, wanted: Upper) -> bool {
        match self.kind {
            Kind::Reg(_, upper) => wanted == Upper::Any || upper == wanted || self.ty.spare() == 0,
            _ => true,
        }
    }

    /// The extension that both values offer.
    pub fn shared_upper(&self, other: &Value) -> Upper {
        let both = |&upper: &Upper| self.offers(upper) && other.offers(upper);
        [Upper::Zero, Upper::Sign].into_iter().find(both).unwrap_or(Upper::Any)
    }
}

/// A global's name as MIR spells it.
fn quoted(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
    let spell = |byte: &u8| match is_plain(byte) {
        true => char::from(*byte).to_string(),
        false => format!("\\{byte:02X}"),
    };
    let text: String = name.iter().map(spell).collect();
    let is_bare = name.iter().all(is_plain) && !name[0].is_ascii_digit();
    if is_bare { format!("@{text}") } else { format!("@\"{text}\"") }
}

impl<'c> Translator<'_, 'c> {
    pub fn operand(&mut self, operation: Operation<'c>, index: u32) -> Result<Value> {
        match operation.operand(index) {
            Some(operand) => self.value(operand),
            None => unsupported("tokens and metadata"),
        }
    }

    pub fn value(&mut self, value: BasicValueEnum<'c>) -> Result<Value> {
        let ty = Type::of(value.get_type())?;
        if let Some(known) = self.values.get(&value) {
            return Ok(known.clone());
        }
        if let Some(expression) = Operation::expression(value) {
            if self.depth == MAX_DEPTH {
                return unsupported(format!("constants that nest more than {MAX_DEPTH} deep"));
            }
            self.depth += 1;
            let result = self.operation(expression, None);
            self.depth -= 1;
            return result;
        }
        use inkwell::llvm_sys::LLVMValueKind::*;
        let kind = match raw::kind(value) {
            LLVMConstantIntValueKind => {
                let number = value.into_int_value().get_zero_extended_constant();
                Kind::Number(number.ok_or("LLVM gave no value for an integer")?)
            }
            LLVMConstantPointerNullValueKind => Kind::Number(0),
            LLVMConstantFPValueKind => Kind::Float(value.print_to_string().to_string().into()),
            LLVMUndefValueValueKind | LLVMPoisonValueKind => Kind::Undefined,
            LLVMGlobalVariableValueKind => Kind::Variable(self.symbol(value)?, 0),
            LLVMFunctionValueKind | LLVMGlobalAliasValueKind => Kind::Symbol(self.symbol(value)?),
            LLVMInlineAsmValueKind => return unsupported("inline assembly"),
            LLVMBlockAddressValueKind => return unsupported("the address of a block"),
            _ => return unsupported(format!("`{:.80}`", value.print_to_string().to_string())),
        };
        Ok(Value { ty, kind })
    }

    fn symbol(&self, global: BasicValueEnum) -> Result<Rc<str>> {
        let number = self.module.unnamed.get(&global.as_value_ref().addr());
        match (number, global.get_name().to_bytes()) {
            (Some(number), _) => Ok(format!("@{number}").into()),
            (None, []) => unsupported("a function or alias that has no name"),
            (None, name) => Ok(quoted(name).into()),
        }
    }

    pub fn constant(&mut self, class: Class, number: i64) -> Reg {
        let (bits, spare) = (class.bits(), 64 - class.bits());
        self.body.define(class, format_args!("G_CONSTANT i{bits} {}", number << spare >> spare))
    }

    /// A register that holds the value, with these bits above it.
    pub fn register(&mut self, value: &Value, upper: Upper) -> Reg {
        let class = value.ty.class();
        match &value.kind {
            &Kind::Reg(reg, _) if value.offers(upper) => reg,
            Kind::Reg(reg, _) if upper == Upper::Sign => {
                self.body.define(class, format_args!("G_SEXT_INREG {reg}, {}", value.ty.bits()))
            }
            Kind::Reg(reg, _) => {
                let mask = self.constant(class, value.ty.mask() as i64);
                self.body.define(class, format_args!("G_AND {reg}, {mask}"))
            }
            Kind::Undefined if upper == Upper::Any || value.ty.spare() == 0 => {
                self.body.define(class, format_args!("G_IMPLICIT_DEF"))
            }
            Kind::Number(_) | Kind::Undefined | Kind::Pair(_) => {
                self.constant(class, value.as_number(upper).unwrap_or(0))
            }
            Kind::Float(text) => self.body.define(class, format_args!("G_FCONSTANT {text}")),
            Kind::Symbol(name) | Kind::Variable(name, 0) => {
                self.body.define(class, format_args!("G_GLOBAL_VALUE {name}"))
            }
            Kind::Variable(name, offset) => {
                let (sign, distance) = (if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
                self.body.define(class, format_args!("G_GLOBAL_VALUE {name} {sign} {distance}"))
            }
            &Kind::Frame(index, offset) => {
                let start = self.body.define(class, format_args!("G_FRAME_INDEX %stack.{index}"));
                if offset == 0 {
                    return start;
                }
                let offset = self.constant(Class::I32, offset.into());
                self.body.define(class, format_args!("nuw G_PTR_ADD {start}, {offset}"))
            }
        }
    }

    /// Applies an opcode to inputs with the upper bits `given`. The result has the first one's type.
    pub fn apply(&mut self, opcode: &str, inputs: &[&Value], given: Upper, left: Upper) -> Value {
        let ty = inputs[0].ty;
        let inputs = comma_list(inputs.iter().map(|input| self.register(input, given)));
        Value::new(ty, self.body.define(ty.class(), format_args!("{opcode} {inputs}")), left)
    }

    /// Applies an opcode whose low bits depend on low bits alone.
    pub fn plain(&mut self, opcode: &str, inputs: &[&Value]) -> Value {
        self.apply(opcode, inputs, Upper::Any, Upper::Any)
    }

    /// Applies an opcode whose result has another type.
    pub fn convert(&mut self, opcode: &str, input: &Value, given: Upper, ty: Type) -> Value {
        let input = self.register(input, given);
        Value::new(ty, self.body.define(ty.class(), format_args!("{opcode} {input}")), Upper::Any)
    }

    /// The upper bits of poison are unknown, whatever its flags have promised.
    pub fn freeze(&mut self, value: &Value) -> Value {
        match value.kind {
            Kind::Undefined if matches!(value.ty, Type::Int(_)) => Value::number(value.ty, 0),
            Kind::Reg(..) | Kind::Undefined => self.plain("G_FREEZE", &[value]),
            _ => value.clone(),
        }
    }
}
