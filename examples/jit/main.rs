//! A small language, compiled into memory and run. docs/tutorials/jit.md walks through it.
//!
//!     cargo run --example jit -- 'x = 1; while x < 1000 { x = x * 3; print x; } return x;'

use gisel::build::Builder;
use gisel::emit::Jit;
use gisel::ir::opcode::{G_FADD, G_FDIV, G_FMUL, G_FSUB};
use gisel::ir::{Function, GlobalId, Opcode, Predicate, Reg, Signature, Type};
use std::{collections::BTreeMap, iter::Peekable, str::SplitWhitespace};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Newton's method for the square root of 2.
const SAMPLE: &str = "
    root = 1; steps = 0;
    while steps < 5 { root = (root + 2 / root) / 2; steps = steps + 1; print root; }
    return root;";

/// The operators, from the loosest to the tightest.
const LEVELS: [[(&str, Opcode); 2]; 2] =
    [[("+", G_FADD), ("-", G_FSUB)], [("*", G_FMUL), ("/", G_FDIV)]];

/// Builds instructions as it parses. Every value is a double.
struct Parser<'a> {
    tokens: Peekable<SplitWhitespace<'a>>,
    build: Builder<'a>,
    /// The register that holds each variable now.
    variables: BTreeMap<&'a str, Reg>,
    printf: GlobalId,
    format: GlobalId,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a str> {
        Ok(self.tokens.next().ok_or("the program ends before its `return`")?)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        match self.next()? {
            found if found == token => Ok(()),
            found => Err(format!("expected `{token}`, and found `{found}`").into()),
        }
    }

    fn expression(&mut self, level: usize) -> Result<Reg> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut value = self.expression(level + 1)?;
        while let Some(&(_, opcode)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            let right = self.expression(level + 1)?;
            value = self.build.binary(opcode, value, right)?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Reg> {
        let token = self.next()?;
        if token == "(" {
            let value = self.expression(0)?;
            self.expect(")")?;
            Ok(value)
        } else if let Some(&value) = self.variables.get(token) {
            Ok(value)
        } else {
            let number: f64 = token.parse().map_err(|_| format!("`{token}` has no value"))?;
            Ok(self.build.float(Type::F64, number.to_bits().into())?)
        }
    }

    fn statement(&mut self) -> Result<()> {
        match self.next()? {
            "while" => return self.while_loop(),
            "print" => {
                let arguments = [self.build.address_of(self.format, 0)?, self.expression(0)?];
                self.build.call(self.printf, &arguments)?;
            }
            name => {
                self.expect("=")?;
                let value = self.expression(0)?;
                self.variables.insert(name, value);
            }
        }
        self.expect(";")
    }

    /// A register is written once, so at the top of a loop each variable becomes a phi.
    fn while_loop(&mut self) -> Result<()> {
        let [top, body, after] = [(); 3].map(|()| self.build.add_block());
        let (before, first_values) = (self.build.block(), self.variables.clone());
        self.build.jump(top)?;
        self.build.switch_to(top)?;
        for value in self.variables.values_mut() {
            *value = self.build.phi(Type::F64)?;
        }
        let phis = self.variables.clone();

        let left = self.expression(0)?;
        self.expect("<")?;
        let right = self.expression(0)?;
        let less = Predicate::float("olt").ok_or("no such predicate")?;
        let goes_on = self.build.compare(less, Type::S1, left, right)?;
        self.build.branch(goes_on, body, after)?;

        self.build.switch_to(body)?;
        self.expect("{")?;
        while !self.eat("}") {
            self.statement()?;
        }
        let bottom = self.build.block();
        self.build.jump(top)?;
        for (name, &phi) in &phis {
            self.build
                .incoming(phi, &[(first_values[name], before), (self.variables[name], bottom)])?;
        }
        self.variables = phis;
        Ok(self.build.switch_to(after)?)
    }
}

fn run(program: &str) -> Result<f64> {
    let target = match std::env::consts::ARCH {
        "aarch64" => &gisel::aarch64::TARGET,
        "riscv64" => &gisel::riscv64::TARGET,
        _ => &gisel::x86_64::TARGET,
    };
    let mut jit = Jit::new(target)?;

    let module = jit.module_mut();
    let variadic = Signature { variadic: Some(1), ..Signature::new(&[Type::P0], &[Type::S32]) };
    let printf = module.import_function("printf", variadic);
    let format = module.add_data("format", b"%.17g\n\0", 1);
    let main = module.add_function("main", Signature::new(&[], &[Type::F64]));

    let spaced = "+-*/<=;(){}"
        .chars()
        .fold(program.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
    let mut function = Function::new();
    let build = Builder::for_function(target, jit.module(), main, &mut function)?;
    let tokens = spaced.split_whitespace().peekable();
    let mut parser = Parser { tokens, build, variables: BTreeMap::new(), printf, format };
    while !parser.eat("return") {
        parser.statement()?;
    }
    let result = parser.expression(0)?;
    parser.expect(";")?;
    parser.build.ret(&[result])?;

    jit.define(main, &mut function)?;
    jit.link()?;
    let address = jit.address(main).ok_or("`main` is not linked")?;
    // SAFETY: this is the signature that `main` was built with, and `jit` outlives the call.
    let main = unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> f64>(address) };
    Ok(main())
}

fn main() -> Result<()> {
    let program = std::env::args().nth(1);
    println!("returned {}", run(program.as_deref().unwrap_or(SAMPLE))?);
    Ok(())
}

#[test]
fn programs_run() {
    assert!((run(SAMPLE).unwrap() - 2f64.sqrt()).abs() < 1e-15);
    let nested = "n = 0; i = 0; while i < 4 { j = 0; while j < i { n = n + j; j = j + 1; } i = i + 1; } return n;";
    assert_eq!(run(nested).unwrap(), 4.0);
    assert_eq!(run("return x;").unwrap_err().to_string(), "`x` has no value");
}
