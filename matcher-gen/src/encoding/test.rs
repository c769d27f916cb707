//! Conditions as tests of [`Bits`] against ranges. Those that an operand's kind decides are gone.

use super::linear::{Analysis, Bits, Inputs, ones};
use crate::expr::{Definition, Expr, Id, Operator};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Whether a signed value lies in a range is this.
    Within(Bits, (i64, i64), bool),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Default for Test {
    fn default() -> Test {
        Test::ALWAYS
    }
}

impl Test {
    pub const ALWAYS: Test = Test::All(Vec::new());
    pub const NEVER: Test = Test::Any(Vec::new());

    fn constant(holds: bool) -> Test {
        if holds { Test::ALWAYS } else { Test::NEVER }
    }

    pub fn of(condition: &Expr, inputs: &Inputs) -> Test {
        if let Some(value) = condition.as_constant() {
            return Test::constant(value != 0);
        }
        let (mut analysis, root) = Analysis::new(condition, inputs);
        analysis.test(root)
    }

    /// Whether a value of at most 64 bits lies in a range. A narrower one is read as unsigned.
    pub fn fits(value: &Expr, range: (i64, i64), inputs: &Inputs) -> Test {
        let (mut analysis, root) = Analysis::new(value, inputs);
        analysis.within(root, range)
    }

    pub fn within(bits: Bits, (least, most): (i64, i64), inputs: &Inputs) -> Test {
        let (varying, constant) = (bits.varying(), bits.constant);
        let (low, high) = match bits.as_input(inputs) {
            Some(input) => input.range,
            None if (varying as i64) < 0 => (i64::MIN, i64::MAX),
            None => ((constant & !varying) as i64, (constant | varying) as i64),
        };
        if least <= low && high <= most || most < low || high < least || most < least {
            return Test::constant(least <= low && high <= most);
        }
        if least != most {
            return Test::Within(bits, (least, most), true);
        }
        // An equality becomes a test for zero, in as few bits as tell the values apart.
        let width = 64 - (high.wrapping_sub(low) as u64).leading_zeros();
        let enough = if low < 0 { ones(width) } else { u64::MAX };
        Test::zero(bits.xor(Bits::constant(least as u64)).masked(enough))
    }

    pub fn zero(bits: Bits) -> Test {
        match bits.varying() {
            varying if bits.constant & !varying != 0 => Test::NEVER,
            0 => Test::ALWAYS,
            _ => Test::Within(bits, (0, 0), true),
        }
    }

    pub fn negated(self) -> Test {
        match self {
            Test::Within(bits, (0, 0), true)
                if (bits.varying() | bits.constant).is_power_of_two() =>
            {
                let bit = Bits::constant(bits.varying());
                Test::Within(bits.xor(bit), (0, 0), true)
            }
            Test::Within(bits, (i64::MIN, most), true) => {
                Test::Within(bits, (most + 1, i64::MAX), true)
            }
            Test::Within(bits, (least, i64::MAX), true) => {
                Test::Within(bits, (i64::MIN, least - 1), true)
            }
            Test::Within(bits, range, holds) => Test::Within(bits, range, !holds),
            Test::All(parts) => Test::any(parts.into_iter().map(Test::negated)),
            Test::Any(parts) => Test::all(parts.into_iter().map(Test::negated)),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Test>) -> Test {
        Test::join(true, parts)
    }

    pub fn any(parts: impl IntoIterator<Item = Test>) -> Test {
        Test::join(false, parts)
    }

    pub fn require(&mut self, more: Test) {
        if more != Test::ALWAYS {
            *self = Test::all([std::mem::take(self), more]);
        }
    }

    fn join(all: bool, parts: impl IntoIterator<Item = Test>) -> Test {
        let mut kept: Vec<Test> = Vec::new();
        for part in parts {
            let inner = match (part, all) {
                (Test::All(inner), true) | (Test::Any(inner), false) => inner,
                (part, _) if part == Test::constant(!all) => return part,
                (part, _) => vec![part],
            };
            for part in inner {
                if !kept.iter_mut().any(|own| own.absorb(all, &part)) {
                    kept.push(part);
                }
            }
        }
        match <[Test; 1]>::try_from(kept) {
            Ok([only]) => only,
            Err(parts) if all => Test::All(parts),
            Err(parts) => Test::Any(parts),
        }
    }

    /// Becomes its conjunction or disjunction with another test, if that is one test.
    fn absorb(&mut self, all: bool, other: &Test) -> bool {
        let (Test::Within(bits, own, true), Test::Within(same, range, true)) = (&mut *self, other)
        else {
            return self == other;
        };
        let common = (own.0.max(range.0), own.1.min(range.1));
        let union = (own.0.min(range.0), own.1.max(range.1));
        let joins = match all {
            true => common.0 <= common.1,
            false => common.0 <= common.1.saturating_add(1) && union != (i64::MIN, i64::MAX),
        };
        if joins && bits == same {
            *own = if all { common } else { union };
        }
        joins && bits == same
    }

    /// The values that it tests.
    pub fn visit(&self, visit: &mut impl FnMut(&Bits)) {
        match self {
            Test::Within(bits, ..) => visit(bits),
            Test::All(parts) | Test::Any(parts) => parts.iter().for_each(|part| part.visit(visit)),
        }
    }

    /// The tests that must each hold.
    pub fn conjuncts(&self) -> &[Test] {
        if let Test::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }
}

impl Analysis<'_> {
    fn test(&mut self, id: Id) -> Test {
        self.comparison(id).unwrap_or_else(|| Test::zero(self.bits(id, 1)).negated())
    }

    fn comparison(&mut self, id: Id) -> Option<Test> {
        use Operator::*;
        let Definition::Apply(operator, [a, b, _]) = self.open(id)? else { return None };
        Some(match operator {
            Not => self.test(a).negated(),
            And => Test::all([self.test(a), self.test(b)]),
            Or => Test::any([self.test(a), self.test(b)]),
            Equal => match self.number(b) {
                Some(value) => self.within(a, (value as i64, value as i64)),
                None => Test::zero(self.bits(a, u64::MAX).xor(self.bits(b, u64::MAX))),
            },
            Ult | Slt => match (self.number(a), self.number(b)) {
                (Some(limit), _) => self.up_to(operator, b, limit)?.negated(),
                (_, limit) => self.up_to(operator, a, limit?.wrapping_sub(1))?,
            },
            _ => return None,
        })
    }

    /// Whether a term is at most `limit`, in the order that `less` has.
    fn up_to(&mut self, less: Operator, id: Id, limit: u64) -> Option<Test> {
        let width = self.graph.width(id);
        Some(match (less, width) {
            (Operator::Ult, _) => self.within(id, (0, limit.try_into().ok()?)),
            (_, 64) => self.within(id, (i64::MIN, limit as i64)),
            _ => {
                let sign = 1 << (width - 1);
                let raised = self.bits(id, u64::MAX).xor(Bits::constant(sign));
                Test::within(raised, (0, ((limit ^ sign) & ones(width)) as i64), self.inputs)
            }
        })
    }

    fn within(&mut self, id: Id, (least, most): (i64, i64)) -> Test {
        if self.graph.width(id) == 64
            && let Some(Definition::Apply(Operator::Ashr, [shifted, by, _])) = self.open(id)
            && let Some(by @ ..64) = self.number(by)
        {
            let (least, most) = (i128::from(least) << by, ((i128::from(most) + 1) << by) - 1);
            if let (Ok(least), Ok(most)) = (least.try_into(), most.try_into()) {
                return self.within(shifted, (least, most));
            }
        }
        Test::within(self.bits(id, u64::MAX), (least, most), self.inputs)
    }
}
