use super::*;
use crate::ir::{Bank, Block, Class, MemOperand, Opcode, Predicate, Type};
use crate::table::{KindRow, Table};
use alloc::{vec, vec::Vec};
use fastrand::Rng;

const WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];

/// A function, with the value that each register takes in one run of it.
struct Run {
    target: Target,
    function: Function,
    values: Vec<(Reg, u32, u64)>,
}

fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

impl Run {
    /// Booleans are zero-extended in 32 bits, sign-extended in 16, and otherwise undefined.
    fn new() -> Run {
        let kind = |ty, boolean| KindRow {
            ty,
            bank: Bank::NONE,
            class: Class::ANY,
            upper: Upper::Undefined,
            boolean,
            stands_in: false,
            floats: false,
        };
        let kinds = vec![
            kind(Type::S32, Upper::Zero),
            kind(Type::S16, Upper::Sign),
            kind(Type::S8, Upper::Undefined),
        ];
        let target =
            Target::validated_at_build_time(Table { kinds: kinds.into(), ..Table::default() });
        let mut function = Function::new();
        function.add_block();
        Run { target, function, values: Vec::new() }
    }

    fn add(&mut self, opcode: Opcode, width: u32, inputs: &[Operand], value: u64) -> Operand {
        let reg = self.function.add_reg(&self.target, Type(width), Bank::NONE);
        self.function.push(Block(0), opcode, &[&[Operand::def(reg)], inputs].concat());
        self.values.push((reg, width, value & low(width)));
        Operand::reg(reg)
    }

    fn constant(&mut self, width: u32, value: u64) -> Operand {
        let imm = self.function.imm(signed(value, width.min(64)).into());
        self.add(G_CONSTANT, width, &[imm], value)
    }

    fn load(&mut self, opcode: Opcode, width: u32, bits: u32, value: u64) -> Operand {
        let loaded = self.add(opcode, width, &[Operand::NO_REG], value);
        let def = self.function.reg_of(loaded).unwrap().def().unwrap();
        self.function.set_memory(def, &[MemOperand { bits, ..MemOperand::default() }]);
        loaded
    }

    /// A random tree of instructions, and its value.
    fn random(&mut self, rng: &mut Rng, width: u32, depth: u32) -> (Operand, u64) {
        let operand = loop {
            if let Some(operand) = self.attempt(rng, width, depth) {
                break operand;
            }
        };
        (operand, self.values.last().unwrap().2)
    }

    fn attempt(&mut self, rng: &mut Rng, width: u32, depth: u32) -> Option<Operand> {
        let junk = (rng.i64(..) >> rng.choice([0, 0, 31, 48, 56, 60, 63])?) as u64;
        let bits = rng.u32(1..=width);
        let sext = |value, from| signed(value, from) as u64;
        if depth == 0 || rng.u8(..8) == 0 {
            return Some(match rng.u8(..6) {
                0 => self.add(G_IMPLICIT_DEF, width, &[], junk),
                1 => self.load(G_ZEXTLOAD, width, bits, junk & low(bits)),
                2 => self.load(G_SEXTLOAD, width, bits, sext(junk, bits)),
                3 => self.constant(width, 1 << (bits - 1)),
                _ => self.constant(width, junk),
            });
        }
        let opcode = rng.choice([
            G_AND,
            G_OR,
            G_XOR,
            G_ADD,
            G_SUB,
            G_MUL,
            G_UDIV,
            G_UREM,
            G_SREM,
            G_SHL,
            G_LSHR,
            G_ASHR,
            G_UMIN,
            G_UMAX,
            G_SMIN,
            G_SMAX,
            G_SELECT,
            G_ICMP,
            G_ZEXT,
            G_SEXT,
            G_ANYEXT,
            G_TRUNC,
            G_SEXT_INREG,
            G_ASSERT_SEXT,
            G_ASSERT_ZEXT,
            G_ASSERT_ALIGN,
            G_UBFX,
            G_SBFX,
            G_CTPOP,
            G_CTLZ,
            G_CTTZ_ZERO_UNDEF,
            COPY,
        ])?;
        let from = match opcode {
            G_ZEXT | G_SEXT | G_ANYEXT => rng.choice(WIDTHS).filter(|&from| from < width)?,
            G_TRUNC => rng.choice(WIDTHS).filter(|&from| from > width)?,
            G_CTPOP | G_CTLZ | G_CTTZ_ZERO_UNDEF | G_ICMP => rng.choice(WIDTHS)?,
            _ => width,
        };
        let (first, a) = self.random(rng, from, depth - 1);
        let imm = Operand::int(bits as i32);
        let (inputs, value) = match opcode {
            COPY | G_ZEXT | G_TRUNC => (vec![first], a),
            G_SEXT => (vec![first], sext(a, from)),
            G_ANYEXT => (vec![first], a | junk << from),
            G_CTPOP => (vec![first], a.count_ones().into()),
            G_CTLZ => (vec![first], (a.leading_zeros() + from - 64).into()),
            G_CTTZ_ZERO_UNDEF if a != 0 => (vec![first], a.trailing_zeros().into()),
            G_SEXT_INREG => (vec![first, imm], sext(a, bits)),
            G_ASSERT_SEXT if sext(a, bits) == sext(a, width) => (vec![first, imm], a),
            G_ASSERT_ZEXT if a <= low(bits) => (vec![first, imm], a),
            G_ASSERT_ALIGN if a % 4 == 0 => (vec![first, Operand::int(4)], a),
            G_UBFX | G_SBFX => {
                let at = rng.u32(0..=width - bits);
                let inputs =
                    vec![first, self.constant(32, at.into()), self.constant(32, bits.into())];
                (inputs, if opcode == G_UBFX { a >> at & low(bits) } else { sext(a >> at, bits) })
            }
            _ => {
                let (second, b) = self.random(rng, from, depth - 1);
                let (x, y) = (signed(a, from), signed(b, from));
                let mut inputs = vec![first, second];
                let value = match opcode {
                    G_AND => a & b,
                    G_OR => a | b,
                    G_XOR => a ^ b,
                    G_ADD => a.wrapping_add(b),
                    G_SUB => a.wrapping_sub(b),
                    G_MUL => a.wrapping_mul(b),
                    G_UDIV => a.checked_div(b)?,
                    G_UREM => a.checked_rem(b)?,
                    G_SREM => x.checked_rem(y)? as u64,
                    G_SHL => a << (b % u64::from(width)),
                    G_LSHR => a >> (b % u64::from(width)),
                    G_ASHR => (x >> (b % u64::from(width))) as u64,
                    G_UMIN => a.min(b),
                    G_UMAX => a.max(b),
                    G_SMIN => x.min(y) as u64,
                    G_SMAX => x.max(y) as u64,
                    G_SELECT => {
                        inputs.insert(0, self.add(G_IMPLICIT_DEF, 1, &[], junk));
                        if junk & 1 == 1 { a } else { b }
                    }
                    G_ICMP => {
                        inputs.insert(0, Operand::predicate(Predicate::ULT));
                        match (width, u64::from(a < b)) {
                            (32, less) => less,
                            (16, less) => less.wrapping_neg(),
                            (_, less) => junk << 1 | less,
                        }
                    }
                    _ => return None,
                };
                (inputs, value)
            }
        };
        Some(self.add(opcode, width, &inputs, value))
    }

    fn facts(&self, operand: Operand) -> (u64, u64, u32) {
        let reg = operand.as_reg().unwrap();
        let KnownBits { zeros, ones } = known_bits(&self.target, &self.function, reg);
        (zeros, ones, sign_bits(&self.target, &self.function, reg))
    }
}

#[test]
fn every_claim_holds_of_the_value() {
    for seed in 0..6000 {
        let (mut rng, mut run) = (Rng::with_seed(seed), Run::new());
        run.random(&mut rng, WIDTHS[seed as usize % WIDTHS.len()], 3);
        for &(reg, width, value) in &run.values {
            let (zeros, ones, sign) = run.facts(Operand::reg(reg));
            let opcode = run.function.opcode(run.function.reg(reg).def().unwrap());
            let case = (seed, opcode.shared().unwrap().name);
            assert_eq!((zeros & (value | !low(width)), ones & !value), (0, 0), "{case:?}");
            assert_eq!(signed(value, width + 1 - sign), signed(value, width), "{case:?}");
        }
    }
}

#[test]
fn the_usual_idioms_are_seen_through() {
    let mut run = Run::new();
    let byte = run.load(G_ZEXTLOAD, 32, 8, 0);
    let half = run.load(G_SEXTLOAD, 32, 16, 0);
    let any = run.add(G_IMPLICIT_DEF, 32, &[], 0);
    let (four, ten) = (run.constant(32, 4), run.constant(32, 10));
    let eq = Operand::predicate(Predicate::EQ);
    for (opcode, width, inputs, expected) in [
        (G_ADD, 32, &[byte, byte][..], (0xffff_fe00, 0, 23)),
        (G_SUB, 32, &[half, byte], (0, 0, 16)),
        (G_MUL, 32, &[byte, four], (0xffff_fc03, 0, 22)),
        (G_SHL, 32, &[byte, four], (0xffff_f00f, 0, 20)),
        (G_LSHR, 32, &[byte, any], (0xffff_ff00, 0, 24)),
        (G_ASHR, 32, &[half, four], (0, 0, 21)),
        (G_OR, 32, &[any, ten], (0, 10, 1)),
        (G_XOR, 32, &[half, byte], (0, 0, 17)),
        (G_UREM, 32, &[any, ten], (0xffff_fff0, 0, 28)),
        (G_UDIV, 32, &[any, ten], (0xe000_0000, 0, 3)),
        (G_SELECT, 32, &[any, four, ten], (0xffff_fff1, 0, 28)),
        (G_CTPOP, 32, &[any], (0xffff_ffc0, 0, 26)),
        (G_SBFX, 32, &[any, four, ten], (0, 0, 23)),
        (G_SEXT, 64, &[half], (0, 0, 49)),
        (G_ANYEXT, 64, &[byte], (0xffff_ff00, 0, 1)),
        (G_ICMP, 32, &[eq, any, any], (0xffff_fffe, 0, 31)),
        (G_ICMP, 16, &[eq, any, any], (0, 0, 16)),
        (G_ICMP, 8, &[eq, any, any], (0, 0, 1)),
        (G_FREEZE, 32, &[byte], (0, 0, 1)),
        (G_PHI, 32, &[byte, Operand::block(Block(0))], (0, 0, 1)),
        (G_CONSTANT, 128, &[Operand::int(-2)], (1, !1, 127)),
    ] {
        let result = run.add(opcode, width, inputs, 0);
        assert_eq!(run.facts(result), expected, "{}", opcode.shared().unwrap().name);
    }
}

#[test]
fn the_depth_is_bounded() {
    let mut run = Run::new();
    let mut value = run.load(G_ZEXTLOAD, 32, 8, 0);
    for depth in 2..100 {
        value = run.add(G_OR, 32, &[value, value], 0);
        assert_eq!(run.facts(value).2, if depth <= MAX_DEPTH { 24 } else { 1 });
    }
}

#[test]
fn malformed_instructions_give_consistent_answers() {
    let (mut rng, mut run) = (Rng::with_seed(1), Run::new());
    let mut operands = [-1, 0, 1, 64, 65, i32::MAX].map(Operand::int).to_vec();
    operands.extend([0, 1, 63, 64, u64::MAX].map(|value| run.constant(64, value)));
    for _ in 0..20_000 {
        // A register may read itself.
        operands.push(Operand::reg(Reg(run.values.len() as u32)));
        let pick = |rng: &mut Rng| {
            operands[rng.usize(..if rng.clone().bool() { 12 } else { operands.len() })]
        };
        let inputs: Vec<_> = (0..rng.u8(..4)).map(|_| pick(&mut rng)).collect();
        let width = rng.choice([0, 1, 7, 64, 64, 64, 65, 128, 300]).unwrap();
        let result = run.add(Opcode(rng.u16(COPY.0..COUNT as u16)), width, &inputs, 0);
        let (zeros, ones, sign) = run.facts(result);
        assert!(zeros & ones == 0 && (1..=width.max(1)).contains(&sign));
    }
}
