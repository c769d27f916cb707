//! Writes a term as SMT-LIB. Names are numbers in the order written, so no user's text appears
//! and equal questions have equal text. One-bit terms are booleans.

use crate::semantics::{Bits, float::quiet_nan};
use matcher_gen::expr::Operator::{self, *};
use matcher_gen::expr::{Call, Definition, Float, Graph, Id, Primitive, Program};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// How much the solver is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Theory {
    /// Floating-point operations, products and quotients are unknowns. What has no solution so
    /// has none at all.
    Abstract,
    Exact,
}

pub struct Script {
    pub text: String,
    /// The unknowns, with their names.
    pub variables: Vec<(Id, String)>,
}

/// Whether a term multiplies or divides by something that varies.
pub fn is_nonlinear(graph: &Graph, id: Id) -> bool {
    matches!(*graph.definition(id), Definition::Apply(Mul | Udiv | Sdiv | Urem | Srem, [_, b, _]) if graph.as_constant(b).is_none())
}

/// The operands first, in an order that depends only on the shape of `root`.
fn in_order(program: &Program, root: Id) -> Vec<Id> {
    let (mut order, mut seen, mut pending) =
        (Vec::new(), rustc_hash::FxHashSet::default(), vec![(root, false)]);
    while let Some((id, expanded)) = pending.pop() {
        if expanded {
            order.push(id);
        } else if seen.insert(id) {
            let operands = program
                .call_of(id)
                .map_or(program.graph.definition(id).operands(), |call| &call.arguments);
            pending.push((id, true));
            pending.extend(operands.iter().map(|&operand| (operand, false)));
        }
    }
    order
}

/// The script that asks whether `root` can be true.
pub fn script(program: &Program, root: Id, theory: Theory) -> Script {
    let (graph, mut text) = (&program.graph, String::new());
    let mut writer = Writer { graph, names: FxHashMap::default() };
    let (mut body, mut variables, mut logic) = (String::new(), Vec::new(), "QF_BV");
    for id in in_order(program, root) {
        let (name, width) = (format!("t{}", writer.names.len()), graph.width(id));
        let sort = if width == 1 { "Bool".to_owned() } else { format!("(_ BitVec {width})") };
        let value = match (program.call_of(id), graph.definition(id)) {
            (Some(call @ Call { primitive: Primitive::Float(operation), .. }), _)
                if theory == Theory::Exact =>
            {
                logic = "QF_FPBV";
                Some(from_bits(writer.float(*operation, call), width))
            }
            (_, Definition::Input(_)) => None,
            _ if theory == Theory::Abstract && is_nonlinear(graph, id) => None,
            (_, definition) => Some(writer.term(definition, width)),
        };
        let _ = match value {
            Some(value) => writeln!(body, "(let (({name} {value}))"),
            None => {
                variables.push((id, name.clone()));
                writeln!(text, "(declare-const {name} {sort})")
            }
        };
        writer.names.insert(id, name);
    }
    // Nested `let`s, since z3 4.8 takes quadratic time over a chain of `define-fun`s.
    let closing = ")".repeat(writer.names.len() - variables.len());
    let text =
        format!("(set-logic {logic})\n{text}(assert\n{body}{}{closing})\n", writer.names[&root]);
    Script { text, variables }
}

fn from_bits(term: String, width: u32) -> String {
    if width == 1 { format!("(= {term} #b1)") } else { term }
}

fn number(value: impl Into<u128>, width: u32) -> String {
    format!("(_ bv{} {width})", value.into())
}

/// The widths of the exponent and of the fraction.
fn format_of(width: u32) -> (u32, u32) {
    match width {
        16 => (5, 10),
        32 => (8, 23),
        64 => (11, 52),
        80 => (15, 63),
        _ => (15, 112),
    }
}

fn to_fp(width: u32) -> String {
    let (exponent, fraction) = format_of(width);
    format!("(_ to_fp {exponent} {})", fraction + 1)
}

/// The float that has these bits. In 80 bits the leading digit is spelt out: without it a normal
/// number is a NaN, and with it a subnormal one is normal.
fn float_of(bits: &str, width: u32) -> String {
    let field = |high: u32, low: u32| format!("((_ extract {high} {low}) {bits})");
    if width != 80 {
        return format!("({} {bits})", to_fp(width));
    }
    let (sign, exponent, fraction) = (field(79, 79), field(78, 64), field(62, 0));
    let (is_low, leads) =
        (format!("(= {exponent} (_ bv0 15))"), format!("(= {} #b1)", field(63, 63)));
    format!(
        "(ite (or {is_low} {leads}) (fp {sign} (ite (and {is_low} {leads}) (_ bv1 15) {exponent}) {fraction}) (_ NaN 15 64))"
    )
}

/// The bits of the float `f`, which is no NaN.
fn bits_of_f(width: u32) -> &'static str {
    match width {
        80 => {
            "(let ((b (fp.to_ieee_bv f))) (concat ((_ extract 78 63) b) \
               (ite (= ((_ extract 77 63) b) (_ bv0 15)) #b0 #b1) ((_ extract 62 0) b)))"
        }
        _ => "(fp.to_ieee_bv f)",
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    names: FxHashMap<Id, String>,
}

impl Writer<'_> {
    /// A term as a bit-vector, even if it has one bit.
    fn bits(&self, id: Id) -> String {
        let name = &self.names[&id];
        if self.graph.width(id) == 1 { format!("(ite {name} #b1 #b0)") } else { name.clone() }
    }

    fn term(&self, definition: &Definition, width: u32) -> String {
        let names: Vec<_> = definition.operands().iter().map(|id| &*self.names[id]).collect();
        let bits: Vec<_> = definition.operands().iter().map(|&id| self.bits(id)).collect();
        let vector = match *definition {
            Definition::Input(_) => unreachable!("inputs are declared"),
            Definition::Constant(value) => number(value, width),
            Definition::Extract(_, low) => {
                format!("((_ extract {} {low}) {})", low + width - 1, bits[0])
            }
            Definition::Apply(operator, [a, ..]) => {
                let (function, operands) = match (operator, width) {
                    (Select, _) => ("ite", names.join(" ")),
                    (Equal, _) => ("=", names.join(" ")),
                    (Not, 1) => ("not", names.join(" ")),
                    (And, 1) => ("and", names.join(" ")),
                    (Or, 1) => ("or", names.join(" ")),
                    (Xor, 1) => ("xor", names.join(" ")),
                    (Ult, _) => ("bvult", bits.join(" ")),
                    (Slt, _) => ("bvslt", bits.join(" ")),
                    _ => {
                        return from_bits(
                            operation(operator, width, self.graph.width(a), &bits),
                            width,
                        );
                    }
                };
                return format!("({function} {operands})");
            }
        };
        from_bits(vector, width)
    }

    fn float(&self, operation: Float, call: &Call) -> String {
        let (width, source) = (self.graph.width(call.result), self.graph.width(call.arguments[0]));
        let (mode, operands) = call.arguments.split_last().expect("the last argument is the mode");
        let modes = ["RTZ", "RTN", "RTP", "RNA"].iter().zip(1u32..);
        let mode = modes.fold("RNE".to_owned(), |rest, (name, value)| {
            format!("(ite (= {} {}) {name} {rest})", self.bits(*mode), number(value, 3))
        });
        let floats: Vec<_> = operands.iter().map(|&id| float_of(&self.bits(id), source)).collect();
        let (function, operands) = match operation {
            Float::ToSigned | Float::ToUnsigned => {
                return to_integer(operation == Float::ToSigned, width, source, &mode, &floats[0]);
            }
            Float::FromSigned => (to_fp(width), self.bits(operands[0])),
            Float::FromUnsigned => {
                (to_fp(width).replace("to_fp", "to_fp_unsigned"), self.bits(operands[0]))
            }
            Float::Convert => (to_fp(width), floats.join(" ")),
            Float::Round => ("fp.roundToIntegral".to_owned(), floats.join(" ")),
            _ => (format!("fp.{operation:?}").to_lowercase(), floats.join(" ")),
        };
        let (nan, bits) = (number(quiet_nan(width), width), bits_of_f(width));
        format!("(let ((f ({function} {mode} {operands}))) (ite (fp.isNaN f) {nan} {bits}))")
    }
}

/// SMT-LIB leaves conversions that are out of range unspecified; ours saturate.
fn to_integer(signed: bool, width: u32, source: u32, mode: &str, value: &str) -> String {
    let (exponent, fraction) = format_of(source);
    let magnitude = width - u32::from(signed);
    let power = ((1 << (exponent - 1)) - 1 + u128::from(magnitude)).min((1 << exponent) - 1);
    let limit =
        format!("({} {})", to_fp(source), number(power << fraction, 1 + exponent + fraction));
    let greatest = format!("(_ bv{} {width})", Bits::ones(magnitude).long());
    let (zero, function) = (number(0u8, width), if signed { "fp.to_sbv" } else { "fp.to_ubv" });
    let (too_low, least) = match signed {
        true => (format!("(fp.leq f (fp.neg {limit}))"), format!("(bvnot {greatest})")),
        false => ("(fp.isNegative f)".to_owned(), zero.clone()),
    };
    format!(
        "(let ((f (fp.roundToIntegral {mode} {value}))) (ite (fp.isNaN f) {zero} \
         (ite (fp.geq f {limit}) {greatest} (ite {too_low} {least} ((_ {function} {width}) RTZ f)))))"
    )
}

/// An operation on bit-vectors.
fn operation(operator: Operator, width: u32, source: u32, operands: &[String]) -> String {
    let a = &operands[0];
    let field = |low: u32, bits: u32| format!("((_ extract {} {low}) {a})", low + bits - 1);
    let count = |position: &dyn Fn(u32) -> u32| {
        (0..width).rev().fold(number(width, width), |rest, zeros| {
            format!("(ite (= {} #b1) {} {rest})", field(position(zeros), 1), number(zeros, width))
        })
    };
    let reverse = |bits: u32| {
        let fields = (0..width / bits).map(|index| field(index * bits, bits));
        fields.reduce(|high, low| format!("(concat {high} {low})")).unwrap_or_default()
    };
    let rotate = |towards: &str, back: &str| {
        let size = number(width, width);
        let by = format!("(bvurem {} {size})", operands[1]);
        format!("(bvor ({towards} {a} {by}) ({back} {a} (bvsub {size} {by})))")
    };
    match operator {
        Zext => format!("((_ zero_extend {}) {a})", width - source),
        Sext => format!("((_ sign_extend {}) {a})", width - source),
        Concat => format!("(concat {})", operands.join(" ")),
        Clz => count(&|zeros| width - 1 - zeros),
        Ctz => count(&|zeros| zeros),
        Popcount => {
            let narrow = width.ilog2() + 1;
            let ones = (0..width)
                .map(|index| format!("((_ zero_extend {}) {})", narrow - 1, field(index, 1)));
            let sum = ones.reduce(|sum, one| format!("(bvadd {sum} {one})")).unwrap_or_default();
            format!("((_ zero_extend {}) {sum})", width - narrow)
        }
        Bswap => reverse(8),
        Bitreverse => reverse(1),
        Rotl => rotate("bvshl", "bvlshr"),
        Rotr => rotate("bvlshr", "bvshl"),
        // The others have SMT-LIB's names.
        _ => format!("({} {})", format!("bv{operator:?}").to_lowercase(), operands.join(" ")),
    }
}
