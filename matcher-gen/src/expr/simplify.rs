//! The constructors of a [`Graph`]'s operations. Each rewrite keeps the value for every input.

use super::graph::Definition::{self, Apply, Extract};
use super::graph::{Graph, Id};
use super::limits::WORD_BITS;
use matcher_runtime::expr::Operator::{self, *};
use matcher_runtime::expr::mask;

impl Graph {
    /// Adds a term of `width` bits through the constructor that suits its definition.
    pub fn build(&mut self, width: u32, definition: Definition) -> Id {
        match definition {
            Extract(source, low) => self.extract(source, low, width),
            Apply(Zext, [a, ..]) => self.zext(a, width),
            Apply(Sext, [a, ..]) => self.sext(a, width),
            Apply(Select, [a, b, c]) => self.select(a, b, c),
            Apply(operator, [a, ..]) if operator.arity() == 1 => self.unary(operator, a),
            Apply(operator, [a, b, _]) => self.binary(operator, a, b),
            _ => self.intern(width, definition),
        }
    }

    /// A one-bit constant.
    pub fn boolean(&mut self, value: bool) -> Id {
        self.constant(value.into(), 1)
    }

    /// The complement.
    pub fn not(&mut self, a: Id) -> Id {
        self.unary(Not, a)
    }

    /// Bitwise and.
    pub fn and(&mut self, a: Id, b: Id) -> Id {
        self.binary(And, a, b)
    }

    /// Bitwise or.
    pub fn or(&mut self, a: Id, b: Id) -> Id {
        self.binary(Or, a, b)
    }

    /// Whether two terms are equal.
    pub fn equal(&mut self, a: Id, b: Id) -> Id {
        self.binary(Equal, a, b)
    }

    /// An operator of one operand that keeps the width.
    pub fn unary(&mut self, operator: Operator, a: Id) -> Id {
        match (operator, *self.definition(a)) {
            (Not | Neg | Bswap | Bitreverse, Apply(inner, [x, ..])) if inner == operator => x,
            _ => self.intern(self.width(a), Apply(operator, [a, Id::default(), Id::default()])),
        }
    }

    /// An operator of two operands, which have one width unless it is `Concat`.
    pub fn binary(&mut self, operator: Operator, mut a: Id, mut b: Id) -> Id {
        let width = self.width(a);
        if matches!(operator, Add | Mul | And | Or | Xor | Equal) {
            // `&&` and `||` keep their order, since the left side can spare the right.
            let lazy = width == 1 && matches!(operator, And | Or);
            let rank =
                |id| (self.as_constant(id).is_some(), if lazy { 0 } else { self.fingerprint(id) });
            if rank(a) > rank(b) {
                (a, b) = (b, a);
            }
        }
        if matches!(operator, Equal | Ult | Slt)
            && let Some(narrowed) = self.narrow_comparison(operator, a, b)
        {
            return narrowed;
        }
        let (left, right) = (self.as_constant(a), self.as_constant(b));
        let ones = (width <= WORD_BITS).then(|| mask(width));
        let all_ones = ones.is_some() && right == ones;
        match (operator, right) {
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr | Rotl | Rotr, Some(0)) => a,
            (Mul | Udiv, Some(1)) => a,
            (Mul | And, Some(0)) => b,
            (Shl | Lshr | Ashr, _) if left == Some(0) => a,
            (And, _) if all_ones || a == b => a,
            (Or, _) if all_ones || a == b => b,
            (Xor, _) if all_ones => self.not(a),
            (Sub | Xor, _) if a == b => self.constant(0, width),
            (Equal | Ult | Slt, _) if a == b => self.boolean(operator == Equal),
            (Ult, _) if right == Some(0) || ones.is_some() && left == ones => self.boolean(false),
            (Slt, _) if ones.is_some_and(|ones| left == Some(ones >> 1)) => self.boolean(false),
            (Slt, _) if ones.is_some_and(|ones| right == Some(ones / 2 + 1)) => self.boolean(false),
            (Equal, Some(1)) if width == 1 => a,
            (Equal, Some(0)) if width == 1 => self.not(a),
            (Concat, _) if left == Some(0) => self.zext(b, width + self.width(b)),
            (Concat, _) => self.concat(a, b),
            (Equal | Ult | Slt, _) => self.intern(1, Apply(operator, [a, b, Id::default()])),
            _ => self.intern(width, Apply(operator, [a, b, Id::default()])),
        }
    }

    /// Neighbouring fields of one term join up again.
    fn concat(&mut self, high: Id, low: Id) -> Id {
        let width = self.width(high) + self.width(low);
        match (*self.definition(high), *self.definition(low)) {
            (Extract(source, above), Extract(other, below))
                if source == other && above == below + self.width(low) =>
            {
                self.extract(source, below, width)
            }
            _ => self.intern(width, Apply(Concat, [high, low, Id::default()])),
        }
    }

    /// Compares a zero-extended term with a constant at the term's own width, so that a test of
    /// a small number is one term at whatever width it is made.
    fn narrow_comparison(&mut self, operator: Operator, a: Id, b: Id) -> Option<Id> {
        let constant_first = self.as_constant(a).is_some();
        let (term, constant) = if constant_first { (b, a) } else { (a, b) };
        let (Apply(Zext, [narrow, ..]), Some(value)) =
            (*self.definition(term), self.as_constant(constant))
        else {
            return None;
        };
        let width = self.width(narrow);
        if value.unbounded_shr(width) != 0 {
            let is_below = operator == Slt && value.unbounded_shr(self.width(term) - 1) != 0;
            return Some(self.boolean(operator != Equal && is_below == constant_first));
        }
        let (constant, operator) =
            (self.constant(value, width), if operator == Equal { Equal } else { Ult });
        let (a, b) = if constant_first { (constant, narrow) } else { (narrow, constant) };
        Some(self.binary(operator, a, b))
    }

    /// A shift or rotation by an unsigned amount of any width.
    pub fn shift(&mut self, operator: Operator, value: Id, mut amount: Id) -> Id {
        let (width, amount_width) = (self.width(value), self.width(amount));
        if amount_width > width {
            let limit = self.constant(width.into(), amount_width);
            amount = if matches!(operator, Rotl | Rotr) {
                self.binary(Urem, amount, limit)
            } else {
                let in_range = self.binary(Ult, amount, limit);
                self.select(in_range, amount, limit)
            };
        }
        let amount = self.zext(amount, width);
        self.binary(operator, value, amount)
    }

    /// `then` if the one-bit `condition` is set, else `otherwise`.
    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let width = self.width(then);
        match *self.definition(condition) {
            Definition::Constant(0) => return otherwise,
            Definition::Constant(_) => return then,
            Apply(Not, [inverse, ..]) => return self.select(inverse, otherwise, then),
            _ => {}
        }
        match (width, self.as_constant(then), self.as_constant(otherwise)) {
            _ if then == otherwise => then,
            (_, Some(1), Some(0)) => self.zext(condition, width),
            (1, Some(1), _) => self.or(condition, otherwise),
            (1, _, Some(0)) => self.and(condition, then),
            (1, Some(0), Some(1)) => self.not(condition),
            _ => self.intern(width, Apply(Select, [condition, then, otherwise])),
        }
    }

    /// `width` bits of `source`, from position `low` up.
    pub fn extract(&mut self, mut source: Id, mut low: u32, width: u32) -> Id {
        while self.width(source) != width {
            (source, low) = match *self.definition(source) {
                Extract(inner, offset) => (inner, low + offset),
                Apply(Zext | Sext, [a, ..]) if low + width <= self.width(a) => (a, low),
                Apply(Zext, [a, ..]) if low >= self.width(a) => return self.constant(0, width),
                Apply(operator @ (Zext | Sext), [a, ..]) if low == 0 => {
                    return self.extend(operator, a, width);
                }
                Apply(Concat, [_, b, _]) if low + width <= self.width(b) => (b, low),
                Apply(Concat, [a, b, _]) if low >= self.width(b) => (a, low - self.width(b)),
                Apply(Lshr, [a, amount, _]) => match self.as_constant(amount) {
                    Some(by) if by <= (self.width(a) - low - width).into() => (a, low + by as u32),
                    _ => return self.intern(width, Extract(source, low)),
                },
                _ => return self.intern(width, Extract(source, low)),
            };
        }
        source
    }

    /// `a` zero-extended or truncated to `width` bits.
    pub fn zext(&mut self, a: Id, width: u32) -> Id {
        self.extend(Zext, a, width)
    }

    /// `a` sign-extended or truncated to `width` bits.
    pub fn sext(&mut self, a: Id, width: u32) -> Id {
        self.extend(Sext, a, width)
    }

    fn extend(&mut self, operator: Operator, a: Id, width: u32) -> Id {
        match *self.definition(a) {
            _ if width <= self.width(a) => self.extract(a, 0, width),
            Apply(inner, [x, ..]) if inner == operator || inner == Zext => {
                self.extend(inner, x, width)
            }
            _ => self.intern(width, Apply(operator, [a, Id::default(), Id::default()])),
        }
    }
}
