//! Integer operations at any width up to 64 bits, in registers of 32 or 64.

use super::values::{Kind, Type, Upper, Value};
use super::{Result, Translator};
use crate::body::Class;
use crate::raw::Operation;
use inkwell::IntPredicate::{self, *};
use inkwell::values::InstructionOpcode::{self, *};
use inkwell::values::InstructionValue;

impl<'c> Translator<'_, 'c> {
    pub fn binary(&mut self, opcode: InstructionOpcode, a: &Value, b: &Value) -> Value {
        let shared = a.shared_upper(b);
        let (name, upper) = match opcode {
            Add => ("G_ADD", Upper::Any),
            Sub => ("G_SUB", Upper::Any),
            Mul => ("G_MUL", Upper::Any),
            SDiv => ("G_SDIV", Upper::Sign),
            SRem => ("G_SREM", Upper::Sign),
            UDiv => ("G_UDIV", Upper::Zero),
            URem => ("G_UREM", Upper::Zero),
            And if a.offers(Upper::Zero) != b.offers(Upper::Zero) => return self.masked(a, b),
            And => ("G_AND", shared),
            Or => ("G_OR", shared),
            Xor => ("G_XOR", shared),
            Shl => return self.shift("G_SHL", a, b, Upper::Any),
            LShr => return self.shift("G_LSHR", a, b, Upper::Zero),
            AShr => return self.shift("G_ASHR", a, b, Upper::Sign),
            _ => unreachable!("{opcode:?} is no operation on two integers"),
        };
        self.apply(name, &[a, b], upper, upper)
    }

    /// As [`Self::binary`], with a number on the right.
    pub fn by(&mut self, opcode: InstructionOpcode, a: &Value, number: impl Into<u64>) -> Value {
        match (opcode, number.into()) {
            (Add | Sub | Shl | LShr, 0) | (Mul, 1) => a.clone(),
            (Mul, factor) if factor.is_power_of_two() && factor <= a.ty.mask() => {
                self.by(Shl, a, factor.ilog2())
            }
            (_, number) => self.binary(opcode, a, &Value::number(a.ty, number)),
        }
    }

    /// An `and` of which one side has zeros above it, and so the result has.
    fn masked(&mut self, a: &Value, b: &Value) -> Value {
        let free = |value: &Value| if value.offers(Upper::Zero) { Upper::Zero } else { Upper::Any };
        let (x, y) = (self.register(a, free(a)), self.register(b, free(b)));
        Value::new(a.ty, self.body.define(x.class, format_args!("G_AND {x}, {y}")), Upper::Zero)
    }

    fn shift(&mut self, name: &str, a: &Value, amount: &Value, upper: Upper) -> Value {
        let (x, n) = (self.register(a, upper), self.register(amount, Upper::Zero));
        Value::new(a.ty, self.body.define(x.class, format_args!("{name} {x}, {n}")), upper)
    }

    pub fn compare_instruction(&mut self, inst: InstructionValue<'c>) -> Result<Value> {
        let operation = Operation::instruction(inst);
        let (a, b) = (self.operand(operation, 0)?, self.operand(operation, 1)?);
        Ok(self.compare(inst.get_icmp_predicate().ok_or("an `icmp` has no predicate")?, &a, &b))
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: &Value, b: &Value) -> Value {
        // Either extension keeps the unsigned order.
        let signed = matches!(predicate, SLT | SLE | SGT | SGE) || a.shared_upper(b) == Upper::Sign;
        let upper = if signed { Upper::Sign } else { Upper::Zero };
        let (a, b) = (self.register(a, upper), self.register(b, upper));
        let name = format!("{predicate:?}").to_lowercase();
        let holds = self.body.define(Class::I32, format_args!("G_ICMP intpred({name}), {a}, {b}"));
        Value::new(Type::BOOLEAN, holds, Upper::Zero)
    }

    pub fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        let upper = yes.shared_upper(no);
        let (a, b) = (self.register(yes, upper), self.register(no, upper));
        let condition = self.register(condition, Upper::Zero);
        let chosen = self.body.define(a.class, format_args!("G_SELECT {condition}, {a}, {b}"));
        Value::new(yes.ty, chosen, upper)
    }

    /// `no_wrap` says that only zeros are cut off.
    pub fn truncate(&mut self, value: &Value, ty: Type, no_wrap: bool) -> Value {
        let clean = no_wrap && value.offers(Upper::Zero);
        match self.resize(value, ty, Upper::Any) {
            Value { kind: Kind::Reg(reg, _), .. } if clean => Value::new(ty, reg, Upper::Zero),
            cut => cut,
        }
    }

    /// Cuts or extends an integer or pointer to another such type.
    pub fn resize(&mut self, value: &Value, ty: Type, extension: Upper) -> Value {
        if value.ty == ty {
            return value.clone();
        }
        if let Some(number) = value.as_number(extension) {
            return Value::number(ty, number as u64);
        }
        if value.ty == Type::Pointer {
            let word = self.convert("G_PTRTOINT", value, Upper::Any, Type::WORD);
            return self.resize(&word, ty, extension);
        }
        if ty == Type::Pointer {
            let word = self.resize(value, Type::WORD, extension);
            return self.convert("G_INTTOPTR", &word, Upper::Any, ty);
        }
        let upper = if ty.bits() > value.ty.bits() { extension } else { Upper::Any };
        let reg = self.register(value, upper);
        let opcode = match (ty.class(), upper) {
            (class, _) if class == reg.class => return Value::new(ty, reg, upper),
            (Class::I32, _) => "G_TRUNC",
            (_, Upper::Any) => "G_ANYEXT",
            (_, Upper::Zero) => "G_ZEXT",
            (_, Upper::Sign) => "G_SEXT",
        };
        Value::new(ty, self.body.define(ty.class(), format_args!("{opcode} {reg}")), upper)
    }

    /// The result of `Add`, `Sub` or `Mul`, and whether it wrapped. `sign` says how it reads them.
    pub fn checked(
        &mut self,
        opcode: InstructionOpcode,
        sign: Upper,
        a: &Value,
        b: &Value,
    ) -> [Value; 2] {
        let (ty, zero) = (a.ty, Value::number(a.ty, 0));
        if opcode == Mul && ty.bits() <= 32 {
            let [x, y] = [a, b].map(|factor| self.resize(factor, Type::Int(64), sign));
            let exact = self.binary(Mul, &x, &y);
            let result = self.resize(&exact, ty, Upper::Any);
            let kept = self.resize(&result, exact.ty, sign);
            return [result, self.compare(NE, &kept, &exact)];
        }
        let result = self.binary(opcode, a, b);
        let wrapped = match (opcode, sign) {
            (Add, Upper::Zero) => self.compare(ULT, &result, a),
            (Sub, Upper::Zero) => self.compare(ULT, a, b),
            (Mul, Upper::Zero) => self.exceeds(a, b, &Value::number(ty, u64::MAX)),
            (Mul, _) => {
                // A negative product may be larger by one.
                let signs = self.binary(Xor, a, b);
                let negative = self.by(LShr, &signs, ty.bits() - 1);
                let limit = self.by(Add, &negative, ty.mask() >> 1);
                let [x, y] = [a, b].map(|factor| self.absolute(factor));
                self.exceeds(&x, &y, &limit)
            }
            _ => {
                let fell = self.compare(SLT, &result, a);
                let should_fall = self.compare(if opcode == Add { SLT } else { SGT }, b, &zero);
                self.binary(Xor, &fell, &should_fall)
            }
        };
        [result, wrapped]
    }

    /// Whether the unsigned product of `a` and `b` is above the limit.
    fn exceeds(&mut self, a: &Value, b: &Value, limit: &Value) -> Value {
        let counts = self.compare(NE, a, &Value::number(a.ty, 0));
        let divisor = self.select(&counts, a, &Value::number(a.ty, 1));
        let most = self.binary(UDiv, limit, &divisor);
        let above = self.compare(UGT, b, &most);
        self.binary(And, &counts, &above)
    }

    pub fn absolute(&mut self, a: &Value) -> Value {
        self.apply("G_ABS", &[a], Upper::Sign, Upper::Zero)
    }

    pub fn saturating(
        &mut self,
        opcode: InstructionOpcode,
        sign: Upper,
        a: &Value,
        b: &Value,
    ) -> Value {
        match (opcode, sign) {
            (Sub, Upper::Zero) => self.apply("G_USUBSAT", &[a, b], sign, sign),
            (_, Upper::Zero) if a.ty.spare() == 0 => self.plain("G_UADDSAT", &[a, b]),
            _ => {
                let [result, wrapped] = self.checked(opcode, sign, a, b);
                let limit = if sign == Upper::Zero {
                    Value::number(a.ty, u64::MAX)
                } else {
                    let negative = self.by(AShr, a, a.ty.bits() - 1);
                    self.by(Xor, &negative, a.ty.mask() >> 1)
                };
                self.select(&wrapped, &limit, &result)
            }
        }
    }

    /// -1, 0 or 1, as `a` is below, equal to or above `b`.
    pub fn three_way(&mut self, tests: [IntPredicate; 2], a: &Value, b: &Value, ty: Type) -> Value {
        let [above, below] = tests.map(|test| {
            let holds = self.compare(test, a, b);
            self.resize(&holds, ty, Upper::Zero)
        });
        self.binary(Sub, &above, &below)
    }

    pub fn leading_zeros(&mut self, a: &Value) -> Value {
        let count = self.apply("G_CTLZ", &[a], Upper::Zero, Upper::Any);
        self.by(Sub, &count, a.ty.spare())
    }

    pub fn trailing_zeros(&mut self, a: &Value) -> Value {
        let mut wide = self.resize(a, a.ty.widened(), Upper::Any);
        if a.ty.spare() != 0 {
            wide = self.by(Or, &wide, !a.ty.mask());
        }
        Value { ty: a.ty, ..self.apply("G_CTTZ", &[&wide], Upper::Any, Upper::Zero) }
    }

    /// Reverses the order of the groups of `group` bits: 8 for bytes, or 1.
    pub fn reverse(&mut self, a: &Value, group: u32) -> Value {
        if (a.ty.bits(), group) == (16, 8) {
            return self.funnel(true, a, a, &Value::number(a.ty, 8));
        }
        let wide = self.resize(a, a.ty.widened(), Upper::Any);
        let mut result = self.plain("G_BSWAP", &[&wide]);
        for width in [4u32, 2, 1].into_iter().filter(|&width| width >= group) {
            let low_halves = u64::MAX / ((1 << width) + 1);
            let (low, high) = (self.by(And, &result, low_halves), self.by(LShr, &result, width));
            let (raised, lowered) = (self.by(Shl, &low, width), self.by(And, &high, low_halves));
            result = self.binary(Or, &raised, &lowered);
        }
        let result = self.by(LShr, &result, a.ty.spare());
        self.truncate(&result, a.ty, true)
    }

    /// Shifts `high` and `low` as one number, to the left or right.
    pub fn funnel(&mut self, left: bool, high: &Value, low: &Value, amount: &Value) -> Value {
        let bits = high.ty.bits();
        if high.ty.spare() == 0 {
            return match (&high.kind, &low.kind) {
                (Kind::Reg(a, _), Kind::Reg(b, _)) if a == b => {
                    self.plain(if left { "G_ROTL" } else { "G_ROTR" }, &[high, amount])
                }
                _ => self.plain(if left { "G_FSHL" } else { "G_FSHR" }, &[high, low, amount]),
            };
        }
        // In the whole register, a shift by the narrow width is defined.
        let wide = high.ty.widened();
        let amount = self.resize(amount, wide, Upper::Zero);
        let (amount, rest) = match amount.kind {
            Kind::Number(number) => {
                let number = number % u64::from(bits);
                (Value::number(wide, number), Value::number(wide, u64::from(bits) - number))
            }
            _ => {
                let amount = self.by(URem, &amount, bits);
                let rest = self.binary(Sub, &Value::number(wide, bits.into()), &amount);
                (amount, rest)
            }
        };
        let (up, down) = if left { (amount, rest) } else { (rest, amount) };
        let (a, b) = (self.resize(high, wide, Upper::Any), self.resize(low, wide, Upper::Zero));
        let (a, b) = (self.binary(Shl, &a, &up), self.binary(LShr, &b, &down));
        let result = self.binary(Or, &a, &b);
        self.resize(&result, high.ty, Upper::Any)
    }
}
