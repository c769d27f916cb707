//! Random rule sets, which put the generator's optimisations to the test.
//!
//! Each pattern is made together with an output that computes it, so the rules are right by
//! construction and any failure is the generator's or the interpreter's. A set draws on only a few
//! opcodes, so that its rules overlap.

use matcher_check::fuzz::{Dice, Fuzzer, Options};
use matcher_gen::{Compiled, Model};

const MACHINE: &str = include_str!("machine.ron");

/// Makes a rule set as the bytes direct, and fuzzes its table.
pub fn rule_sets(data: &[u8]) {
    let (text, model, compiled) = random_rules(&mut Dice::scripted(data));
    let options = Options { cases: Some(400), brief: true, ..Options::default() };
    if let Some(failure) = Fuzzer::new(&model, &compiled, options).run().failures.first() {
        panic!("{}\n{text}", failure.to_mir(&model, &compiled.target));
    }
}

/// A random rule set, less the lines that the loader refuses: its text, model and table.
pub fn random_rules(dice: &mut Dice) -> (String, Model, Compiled) {
    let palette = (0..2 + dice.below(5)).map(|_| dice.of(SHAPES)).collect();
    let mut author = Author {
        dice,
        palette,
        fragments: Vec::new(),
        names: Vec::new(),
        guards: Vec::new(),
        steps: Vec::new(),
        combines: false,
    };
    let mut lines = vec![author.address_fragment()];
    lines.extend((0..author.dice.below(3)).map(|number| author.fragment(number)));
    lines.extend((0..1 + author.dice.below(24)).map(|number| author.rule(number)));
    let first_line = MACHINE.lines().count() + 2;
    loop {
        let text = format!("[\n{MACHINE}{}\n]", lines.join("\n"));
        let compile =
            |model| matcher_gen::compile_with_dead_rules(&model).map(|table| (model, table));
        let faults = match matcher_gen::load_str(&text).and_then(compile) {
            Ok((model, compiled)) => return (text, model, compiled),
            Err(faults) => faults,
        };
        let mut refused = 0;
        for fault in &faults.diagnostics {
            let number =
                (faults.sources.line_column(fault.span).0 as usize).checked_sub(first_line);
            let line = number.and_then(|number| lines.get_mut(number));
            refused += line.map_or(0, |line| std::mem::take(line).len());
        }
        assert_ne!(refused, 0, "{faults}");
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Binary(&'static str),
    Shift(&'static str),
    Multiply,
    Compare,
    Select,
    Convert,
    Extend,
    Carry,
    Load,
}

const SHAPES: [Shape; 16] = {
    use Shape::*;
    [
        Binary("ADD"),
        Binary("ADD"),
        Binary("SUB"),
        Binary("AND"),
        Binary("OR"),
        Binary("XOR"),
        Shift("SHL"),
        Shift("LSHR"),
        Multiply,
        Compare,
        Select,
        Convert,
        Extend,
        Carry,
        Load,
        Load,
    ]
};

/// The sorts of variable that are not integers of some width.
const NUMBER: u32 = 0;
const YIELDED: u32 = 1;
const VECTOR: u32 = 2;
const PREDICATE: u32 = 3;
const SYMBOL: u32 = 4;
const POINTER: u32 = 5;

/// A pattern, and an output that computes the same.
type Term = (String, String);

struct Author<'a, 'd> {
    dice: &'a mut Dice<'d>,
    palette: Vec<Shape>,
    /// The width of each fragment so far.
    fragments: Vec<u32>,
    /// The variables of the case in hand, each with its width or with a sort from above.
    names: Vec<(String, u32)>,
    guards: Vec<String>,
    steps: Vec<String>,
    combines: bool,
}

impl Author<'_, '_> {
    fn name(&mut self, width: u32) -> String {
        let earlier = self.dice.choose(self.names.iter().filter(|name| name.1 == width));
        earlier
            .filter(|_| self.dice.one_in(5))
            .map(|name| name.0.clone())
            .unwrap_or_else(|| self.fresh(width))
    }

    fn fresh(&mut self, width: u32) -> String {
        self.names.push((format!("v{}", self.names.len()), width));
        format!("v{}", self.names.len() - 1)
    }

    fn width(&mut self) -> u32 {
        self.dice.of([64, 64, 32])
    }

    /// Ends a case: its steps, its value and its options.
    fn finish(&mut self, value: String) -> String {
        self.names.clear();
        let mut options = vec![format!("priority: {}", self.dice.of([0, 0, 0, 1, -1]))];
        let guards: Vec<_> = self.guards.drain(..).map(|guard| format!("\"{guard}\"")).collect();
        options.extend(guards.first().map(|_| format!("if: [{}]", guards.join(", "))));
        let others = [
            "needs: A",
            "needs: B",
            "without: A",
            "needs: C, without: B",
            "needs: Any(A, Not(C))",
            "needs: Any(All(A, Not(B)), C, Pic)",
            "without: All(A, C)",
            "commute: false",
        ];
        options.extend(self.dice.one_in(3).then(|| self.dice.of(others).into()));
        let steps: Vec<_> = self.steps.drain(..).chain([value]).collect();
        format!("[{}], {{{}}}", steps.join(", "), options.join(", "))
    }

    fn address_fragment(&mut self) -> String {
        let cases = [
            "Case(G_PTR_ADD(b, s64(Imm(c, simm4))), Yield(b, c))",
            "Case(G_PTR_ADD(G_FRAME_INDEX(s), s64(Imm(c, 0..=3))), Yield(s, c))",
            "Case(G_PTR_ADD(b, s64(Imm(c, 8..=14))), Yield(ADDI64(b, 7), \"c - 7\"), {needs: A})",
            "Case(G_FRAME_INDEX(s), Yield(s, 0))",
        ];
        let mut chosen: Vec<_> = cases.into_iter().filter(|_| !self.dice.one_in(3)).collect();
        chosen.push("Case(b, Yield(b, 0))");
        format!("Fragment(Addr, p0, {{b: base, c: simm4}}, \"b + c\", [{}]),", chosen.join(", "))
    }

    fn fragment(&mut self, number: usize) -> String {
        let width = self.width();
        let case = |_| {
            let (pattern, output) = self.value(width, 2);
            format!("Case({pattern}, {})", self.finish(format!("Yield({output})")))
        };
        let cases: Vec<_> = (0..3).map(case).collect();
        self.fragments.push(width);
        format!(
            "Fragment(F{number}, gb(s{width}), {{x: r{width}}}, \"x\", [{}]),",
            cases.join(", ")
        )
    }

    fn rule(&mut self, number: usize) -> String {
        let (width, depth, kind) = (self.width(), 1 + self.dice.below(3), self.dice.below(16));
        self.combines = kind >= 14;
        let (pattern, output) = match kind {
            10 => {
                let (value, (address, at)) = (self.value(width, depth), self.address());
                let options = self.access();
                (
                    format!("G_STORE({}, {address}{options})", value.0),
                    format!("ST{width}({}, {at})", value.1),
                )
            }
            11 => {
                let (pattern, output) = self.value(32, depth);
                (format!("G_BRCOND({pattern}, to)"), format!("BNZ({output}, to)"))
            }
            12 => {
                let [a, b, c] = [width, width, 32].map(|width| self.value(width, depth - 1));
                let carry = self.dice.of(["s32(_)", "Unused(s32)"]);
                self.steps.push(format!("Let([sum, o], ADC{width}({}, {}, {}))", a.1, b.1, c.1));
                let pattern =
                    format!("G_UADDE({}, {}, {}, {{results: [_, {carry}]}})", a.0, b.0, c.0);
                (pattern, "Yield(sum, o)".into())
            }
            13 => {
                let [a, b] = [(); 2].map(|()| self.vector());
                (format!("v2s32(G_ADD({}, {}))", a.0, b.0), format!("VADD({}, {})", a.1, b.1))
            }
            _ => self.instruction(width, depth),
        };
        let head = if self.combines { "Combine" } else { "Rule" };
        format!("{head}(r{number}, {pattern}, {}),", self.finish(output))
    }

    fn vector(&mut self) -> Term {
        match self.dice.below(5) {
            0 => {
                let (pattern, number) = self.number();
                (pattern, format!("DUP(LI32({number}))"))
            }
            1 => {
                let (lane, through) = (self.name(32), self.dice.of(["s32", "Through"]));
                (format!("G_BUILD_VECTOR(AllSame({through}(s32({lane}))))"), format!("DUP({lane})"))
            }
            2 => {
                let [a, b] = [32; 2].map(|width| self.value(width, 1));
                (format!("G_BUILD_VECTOR({}, {})", a.0, b.0), format!("PAIR({}, {})", a.1, b.1))
            }
            _ => {
                let name = self.name(VECTOR);
                (name.clone(), name)
            }
        }
    }

    /// A pattern for a number, and the number.
    fn number(&mut self) -> Term {
        let small = self.dice.of([0, 1, 2, 3, 8, -1, 255, 0x7fff_ffff]);
        if self.dice.one_in(3) {
            return (small.to_string(), small.to_string());
        }
        let (other, name) = (
            self.dice.choose(self.names.iter().filter(|name| name.1 == NUMBER)).cloned(),
            self.name(NUMBER),
        );
        let other = other.map_or("4".into(), |other| other.0);
        let tests = [
            "& 3 == 0",
            "& 0xf0 == 0",
            "!= 1",
            "> 2",
            "<= 8",
            &format!("< {other}"),
            &format!("+ {other} == 32"),
        ];
        self.guards.extend(self.dice.one_in(3).then(|| format!("{name} {}", self.dice.of(tests))));
        let kinds = ["", "", ", simm4", ", uimm8", ", even", ", power", ", 1..=3", ", 0..=31"];
        (format!("Imm({name}{})", self.dice.of(kinds)), name)
    }

    fn value(&mut self, width: u32, depth: usize) -> Term {
        let fragments = self.fragments.iter().enumerate().filter(|(_, own)| **own == width);
        let fragment = self.dice.choose(fragments).filter(|_| !self.combines);
        let (mut pattern, output) = match (self.dice.below(8), fragment) {
            (0..=2, _) if depth != 0 => self.instruction(width, depth),
            (3, Some((number, _))) => {
                let name = self.fresh(YIELDED);
                (format!("F{number}({name})"), name)
            }
            (4 | 5, _) => {
                let (pattern, number) = self.number();
                let maker =
                    if self.combines { "s" } else { self.dice.of(["LI", "LI", "Li", "SMALL"]) };
                (format!("s{width}({pattern})"), format!("{maker}{width}(\"{number}\")"))
            }
            _ => {
                let name = self.name(width);
                let tests = [
                    "known_zeros(X) & 1 == 1",
                    "sign_bits(X) > 8",
                    "uses(X) == 1",
                    "known_ones(X) != 0",
                ];
                self.guards
                    .extend(self.dice.one_in(8).then(|| self.dice.of(tests).replace('X', &name)));
                (format!("s{width}({name})"), name)
            }
        };
        if self.dice.one_in(6) {
            pattern = format!("{}({pattern})", self.dice.of(["OneUse", "Through"]));
        }
        (pattern, output)
    }

    /// An operation's output: its target instruction, or in a combine rule the same opcode again.
    fn operation(&self, name: &str, width: u32, inputs: &[&str]) -> String {
        match self.combines {
            true => format!("s{width}(G_{name}({}))", inputs.join(", ")),
            false => format!("{name}{width}({})", inputs.join(", ")),
        }
    }

    /// Builds a value now, and gives its name.
    fn hold(&mut self, value: String) -> String {
        let name = format!("t{}", self.steps.len());
        self.steps.push(format!("Let({name}, {value})"));
        name
    }

    fn instruction(&mut self, width: u32, depth: usize) -> Term {
        let shape = self.dice.pick(&self.palette).unwrap_or(Shape::Multiply);
        let shape = if self.combines && !matches!(shape, Shape::Binary(_) | Shape::Shift(_)) {
            Shape::Binary("ADD")
        } else {
            shape
        };
        let (depth, any_width) = (depth - 1, self.width());
        let (pattern, output) = match shape {
            Shape::Binary(name) | Shape::Shift(name) => {
                let [a, b] = [width; 2].map(|width| self.value(width, depth));
                let flags = ["", "", "", "", ", {flags: [nsw]}", ", {not_flags: [nuw]}"];
                let flags =
                    if matches!(name, "ADD" | "SUB" | "SHL") { self.dice.of(flags) } else { "" };
                (
                    format!("G_{name}({}, {}{flags})", a.0, b.0),
                    self.operation(name, width, &[&a.1, &b.1]),
                )
            }
            Shape::Multiply => {
                let [a, b] = [width; 2].map(|width| self.value(width, depth));
                let second = self.hold(b.1);
                self.steps
                    .extend([format!("Set(acc{width}, {})", a.1), format!("MUL{width}({second})")]);
                (
                    format!("G_MUL({}, {})", a.0, b.0),
                    self.hold(format!("r{width}(COPY(Reg(acc{width})))")),
                )
            }
            Shape::Compare => {
                let [a, b] = [any_width; 2].map(|width| self.value(width, depth));
                let named = self.dice.of(["eq", "ne", "ult", "slt", "sge", "", ""]);
                let predicate = if named.is_empty() { self.name(PREDICATE) } else { named.into() };
                let code = if named.is_empty() {
                    predicate.clone()
                } else {
                    format!("ICMP_{}", named.to_uppercase())
                };
                let output = format!("CMP{any_width}({code}, {}, {})", a.1, b.1);
                let pattern = format!("G_ICMP({predicate}, {}, {})", a.0, b.0);
                if width == 32 {
                    (pattern, output)
                } else {
                    (format!("G_ZEXT(s32({pattern}))"), format!("ZEXT({output})"))
                }
            }
            Shape::Select if self.dice.one_in(3) => {
                let [a, b] = [width; 2].map(|width| self.name(width));
                (format!("G_SELECT(Cond{any_width}(), {a}, {b})"), format!("CMOV{width}({a}, {b})"))
            }
            Shape::Select => {
                let [c, a, b] = [32, width, width].map(|width| self.value(width, depth));
                (
                    format!("G_SELECT({}, {}, {})", c.0, a.0, b.0),
                    format!("SEL{width}({}, {}, {})", c.1, a.1, b.1),
                )
            }
            Shape::Convert => {
                let (pattern, output) = self.value(96 - width, depth);
                match width {
                    32 => {
                        (format!("G_TRUNC({pattern})"), format!("r32(COPY(Sub(half, {output})))"))
                    }
                    _ => (format!("G_ZEXT({pattern})"), format!("ZEXT({output})")),
                }
            }
            Shape::Extend => {
                let (value, name) = (self.value(width, depth), self.name(NUMBER));
                let bits = self.dice.of([("8", "8"), ("16", "16"), (&*name, &*name)]);
                (
                    format!("G_SEXT_INREG({}, {})", value.0, bits.0),
                    format!("SEXT{width}({}, {})", value.1, bits.1),
                )
            }
            Shape::Carry => {
                let [a, b, c] = [width, width, 32].map(|width| self.value(width, depth));
                let name = format!("t{}", self.steps.len());
                self.steps.push(format!("Let([{name}, _], ADC{width}({}, {}, {}))", a.1, b.1, c.1));
                (format!("G_UADDE({}, {}, {}, {{results: [_, Unused(s32)]}})", a.0, b.0, c.0), name)
            }
            Shape::Load if self.dice.one_in(3) => {
                let (address, at) = self.address();
                (format!("G_ZEXTLOAD({address}, {{size: 1}})"), format!("LDB{width}({at})"))
            }
            Shape::Load => {
                let (address, at) = self.address();
                (format!("G_LOAD({address}{})", self.access()), format!("LD{width}({at})"))
            }
        };
        (format!("s{width}({pattern})"), output)
    }

    fn access(&mut self) -> &'static str {
        self.dice.of([
            "",
            "",
            "",
            "",
            ", {align: 4}",
            ", {order: any}",
            ", {order: WeakerThan(seq_cst)}",
        ])
    }

    /// A pattern for an address, and its base and offset.
    fn address(&mut self) -> Term {
        match self.dice.below(6) {
            0 => {
                let name = self.name(SYMBOL);
                self.guards.push(
                    self.dice
                        .of(["!extern_weak(X)", "offset(X) == 0", "align(X) >= 4"])
                        .replace('X', &name),
                );
                self.guards.push(format!("dso_local({name}) && !thread_local({name})"));
                (format!("G_GLOBAL_VALUE({name})"), format!("LA({name}), 0"))
            }
            1 => {
                let (base, offset) = (self.name(POINTER), self.value(64, 1));
                (
                    format!("G_PTR_ADD({base}, {})", offset.0),
                    format!("ADD64({base}, {}), 0", offset.1),
                )
            }
            2 | 3 => {
                let (base, offset) = (self.fresh(YIELDED), self.fresh(NUMBER));
                (format!("Addr({base}, {offset})"), format!("{base}, {offset}"))
            }
            _ => {
                let base = self.name(POINTER);
                (base.clone(), format!("{base}, 0"))
            }
        }
    }
}
