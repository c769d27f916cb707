use super::*;
use crate::source::{Diagnostic, Sources, Term, read};
use matcher_runtime::expr::{eval, mask, signed, validate};

/// `x` and `y` have 64 bits and `b` has 8; `g` has only a property.
struct Variables;

impl Scope for Variables {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        let id = ["x", "y", "b"].iter().position(|known| *known == name)?;
        Some(Ok(Expr::input(id as u32, [64, 64, 8][id])))
    }

    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>> {
        match (function, variable) {
            ("dso_local", "g") => Some(Ok(Expr::constant(1, 1))),
            // As for a constant in a rule: the width of the register that holds it.
            ("width", "y") => Some(Ok(Expr::constant(16, 64))),
            _ => None,
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

fn string(sources: &mut Sources, text: &str) -> Term {
    let file = sources.add("a.ron".into(), format!("[\"{text}\"]"));
    read(sources, file).unwrap().remove(0)
}

fn library(sources: &mut Sources, functions: &[(&str, &str)]) -> Library {
    let mut library = Library::default();
    for (name, body) in functions {
        library.define((*name).into(), vec!["v".into()], &string(sources, body)).unwrap();
    }
    library
}

/// The expression, or the fault's message and the text that it points at.
fn compile(text: &str) -> Result<Expr, (String, String)> {
    let mut sources = Sources::default();
    let library = library(&mut sources, &[("local", "dso_local(v)"), ("again", "again(v)")]);
    let compiled = library.compile(&string(&mut sources, text), &mut Variables, None);
    compiled.map_err(|Diagnostic { message, span, .. }| (message, sources.snippet(span).into()))
}

#[test]
fn operations_have_their_documented_values() {
    for (text, expected) in [
        ("x / 0", 1),
        ("udiv(b, 0)", -1),
        ("x % 0 + (x >> 70)", -8),
        ("lshr(b, 256) + (b << 1)", 2),
        ("rotl(b, 9) + rotr(b, 0)", -124),
        ("clz(b) + ctz(0u8) + popcount(b)", 10),
        ("concat(bswap(zext(16, b)), bitreverse(1u4))", -0x7eff8),
        ("b & mask(y - 38)", 1),
        ("b + if x < 0 { 1 } else { 2 }", -126),
        ("find(0..16, |i| bit(y, i)) + find(0..=3, |i| y == i)", 5),
        ("match x { 0 | 1 => 5, -8..=-2 => 6, _ => 7 }", 6),
        ("if width(b) == 8 { 3 } else { bits(b, 63, 0) }", 3),
        ("let wide = sext(128, x) * zext(128, x); trunc(64, wide >> 64)", -7),
        ("log2(y) + abs(x) + umin(x, y)", 54),
        ("zext(8, fits_signed(x, 4) && !fits_signed(x, 3) && local(g) && !is_pow2(y))", 1),
    ] {
        let expr = compile(text).unwrap();
        let value = expr.eval(|id| [-7i128 as u128, 42, 0x81][id as usize]);
        assert_eq!(signed(value, expr.width()), expected, "{text}");
    }
}

#[test]
fn faults_point_inside_the_string() {
    for (text, message, place) in [
        ("1 + (x + b)", "expected 64 bits, found 8", "(x + b)"),
        ("b == 256 || true", "256 does not fit 8 bits", "b == 256"),
        ("x + is_pow2(z)", "unknown name `z`", "z"),
        ("x && true", "expected a condition", "x"),
        ("1 + min(x, b)", "expected 64 bits", "min(x, b)"),
        ("x as u8", "use `trunc`", "as"),
        ("match x { 1 => 2 }", "needs a `_` arm", "match x { 1 => 2 }"),
        ("again(x)", "nest deeper", "\"again(v)\""),
    ] {
        let fault = compile(text).unwrap_err();
        assert!(fault.0.contains(message) && fault.1 == place, "{text}: {fault:?}");
    }
}

#[test]
fn deep_and_large_expressions_are_refused() {
    for piece in ["-", "|i| ", "if ", "x = ", "x + ", "..", "if x {1} else ", "<A", "return "] {
        assert!(compile(&format!("{}x", piece.repeat(3000))).is_err(), "{piece}");
        for count in [20, 40, 150, 380] {
            assert!(compile(&format!("{}z", piece.repeat(count))).is_err(), "{piece}");
        }
    }
    let nested = |depth| compile(&format!("{}x{}", "abs(".repeat(depth), ")".repeat(depth)));
    assert!(nested(40).is_ok() && nested(3000).is_err());
    let fault = compile("any(1..4096, |i| any(0..4096, |j| x * i == j))").unwrap_err();
    assert!(fault.0.contains("limit"), "{fault:?}");
}

#[test]
fn check_finds_cycles_and_unknown_names() {
    let functions = [("f", "g(v)"), ("g", "f(v)"), ("h", "let w = v; w + u"), ("i", "g(v) + g(v)")];
    let faults = library(&mut Sources::default(), &functions).check();
    let messages: Vec<_> = faults.iter().map(|fault| &fault.message).collect();
    assert_eq!(messages, ["unknown name `u`", "`f` calls itself through this call"]);
}

#[test]
fn conjuncts_equal_the_same_text_alone() {
    let parts = ["x > 0", "y + x == 3", "b != 1"];
    let whole = compile(&parts.join(" && ")).unwrap();
    assert_eq!(whole.conjuncts(), parts.map(|part| compile(part).unwrap()));
}

#[test]
fn ranges_are_sharp_on_encodings() {
    for (text, expected) in [
        ("sext(64, trunc(12, x))", (-2048, 2047)),
        ("((x + 0x800) >> 12) & 0xfffff", (0, 0xfffff)),
        ("lshr(x, 60) << 1", (0, 30)),
        ("64 - clz(x)", (0, 64)),
        ("find(2..9, |i| x == i)", (2, 9)),
    ] {
        assert_eq!(compile(text).unwrap().signed_range(|_| None), expected, "{text}");
    }
}

/// Builds a random term, with the value that it has before any simplification.
fn random_term(
    random: &mut fastrand::Rng,
    graph: &mut Graph,
    inputs: &[u128],
    (width, depth): (u32, u32),
) -> (Id, u128) {
    use Operator::*;
    if depth == 0 {
        let (id, constant) = (random.u32(..2), random.i128(-2..4) as u128);
        return match random.bool() {
            true => (graph.input(id, width), inputs[id as usize] & mask(width)),
            false => (graph.constant(constant, width), constant & mask(width)),
        };
    }
    let same = [
        Not, Neg, Clz, Ctz, Add, Sub, Mul, Udiv, Urem, Sdiv, Srem, And, Or, Xor, Shl, Lshr, Ashr,
        Rotl, Rotr,
    ];
    let other = random.choice([1, 3, 8, 64, 65, 128]).unwrap();
    let (operator, widths) = match random.u32(..7) {
        0 => (Select, [1, width, width]),
        1 | 2 if other < width => (random.choice([Zext, Sext]).unwrap(), [other; 3]),
        1 | 2 => (Extract, [other; 3]),
        3 if other < width => (Concat, [other, width - other, 1]),
        3 | 4 if width == 1 => (random.choice([Equal, Ult, Slt]).unwrap(), [other; 3]),
        _ => (random.choice(same).unwrap(), [width; 3]),
    };
    let (mut ids, mut values) = ([Id::default(); 3], [0; 3]);
    for index in 0..operator.arity() {
        let shape = (widths[index], random.u32(..depth));
        (ids[index], values[index]) = random_term(random, graph, inputs, shape);
    }
    let mut definition = Definition::Apply(operator, ids);
    if operator == Extract {
        values[1] = random.choice([0, other - width]).unwrap().into();
        definition = Definition::Extract(ids[0], values[1] as u32);
    }
    let value = matcher_runtime::expr::apply(operator, width, widths[0], values);
    (graph.build(width, definition), value)
}

#[test]
fn simplifying_flattening_and_bounding_keep_the_value() {
    let (mut random, mut scratch) = (fastrand::Rng::with_seed(7), Vec::new());
    for _ in 0..20_000 {
        let inputs = [random.u128(..), random.i128(-3..4) as u128];
        let (mut graph, width) = (Graph::default(), random.choice([1, 8, 64]).unwrap());
        let (root, value) = random_term(&mut random, &mut graph, &inputs, (width, 6));
        let expr = graph.export(root);
        assert_eq!(expr.eval(|id| inputs[id as usize]), value, "{expr:?}");
        let mut constants = Vec::new();
        let nodes = expr.to_nodes(|constant| {
            constants.push(constant);
            constants.len() as u32 - 1
        });
        validate(&nodes, &constants).unwrap();
        assert_eq!(eval(&nodes, &constants, &mut scratch, |id| inputs[id as usize]), value);
        let (low, high) = expr.signed_range(|id| (id == 1).then_some((-3, 3)));
        assert!((low..=high).contains(&(signed(value, width) as i64)), "{expr:?}");
    }
}
