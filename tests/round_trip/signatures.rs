//! Random signatures in C, with clang on one side of each call and `gisel compile` on the other.

use crate::{GISEL, on_each_processor, seed};
use harness::{Result, Target, user::Way, user::Workshop};
use std::fmt::Write;

const SIGNATURES: usize = 120;

const HEADER: &str = "
    #include <stdarg.h>
    typedef struct { unsigned char a, b, c; } Three;
    typedef struct { short a; signed char b; } Padded;
    typedef struct { short a, b, c; } Six;
    typedef struct { int a, b, c; } Twelve;
    typedef struct { float a, b; } Floats;
    typedef struct { double a; int b; } Mixed;
    typedef struct { double a, b, c; } Doubles;
    typedef struct { long a, b; } Pair;
    typedef struct { long a, b, c, d, e; } Large;
    typedef int Vector __attribute__((vector_size(16)));
    typedef float ShortVector __attribute__((vector_size(8)));
    typedef char TinyVector __attribute__((vector_size(4)));
    typedef double LongVector __attribute__((vector_size(32)));
    typedef struct { float a, b, c; } ThreeFloats;
    typedef struct { long double a, b; } LongDoubles;
    typedef struct { Vector a, b; } Vectors;
    typedef struct { _Alignas(32) long a; int b; } Aligned;
    extern unsigned long long numbers[];
    void note(int), note_wide(unsigned), note_float(float);
";

/// Each type with its members. Those that may be variable arguments as they are come first.
const TYPES: &[(&str, &[&str])] = &[
    ("int", &[""]),
    ("long", &[""]),
    ("long long", &[""]),
    ("double", &[""]),
    ("unsigned", &[""]),
    ("float", &[""]),
    ("_Bool", &[""]),
    ("signed char", &[""]),
    ("unsigned char", &[""]),
    ("short", &[""]),
    ("unsigned short", &[""]),
    ("long double", &[""]),
    ("Three", &[".a", ".b", ".c"]),
    ("Padded", &[".a", ".b"]),
    ("Six", &[".a", ".b", ".c"]),
    ("Twelve", &[".a", ".b", ".c"]),
    ("Floats", &[".a", ".b"]),
    ("Mixed", &[".a", ".b"]),
    ("Doubles", &[".a", ".b", ".c"]),
    ("Pair", &[".a", ".b"]),
    ("Large", &[".a", ".c", ".e"]),
    ("Vector", &["[0]", "[3]"]),
    ("__int128", &[""]),
];
const PROMOTED: usize = 5;

/// Those that only our own back end is tried on. `@` stands for the variable.
const RARE_TYPES: &[(&str, &[&str])] = &[
    ("ShortVector", &["[0]", "[1]"]),
    ("TinyVector", &["[0]", "[3]"]),
    ("LongVector", &["[0]", "[3]"]),
    ("ThreeFloats", &[".a", ".b", ".c"]),
    ("LongDoubles", &[".a", ".b"]),
    ("Vectors", &[".a[1]", ".b[2]"]),
    ("Aligned", &[".a", ".b"]),
    ("_Float16", &[""]),
    ("_Complex float", &["__real__ @", "__imag__ @"]),
    ("_Complex long double", &["__real__ @", "__imag__ @"]),
];

/// Whether a variable argument of a type arrives as another.
fn is_widened(ty: &str) -> bool {
    ["float", "_Bool", "_Float16"].contains(&ty) || ty.ends_with("char") || ty.ends_with("short")
}

/// Statements that give a variable a value, and others that show it.
fn statements((ty, members): (&str, &[&str]), name: &str, rng: &mut fastrand::Rng) -> [String; 2] {
    let (mut set, mut show) = (format!("{ty} {name};"), String::new());
    for member in members {
        let number = rng.usize(..60);
        let place = if member.contains('@') {
            member.replace('@', name)
        } else {
            format!("{name}{member}")
        };
        let is_float =
            ty.contains("oat") || ty.contains("ouble") || place.ends_with(".a") && ty == "Mixed";
        if is_float {
            _ = write!(set, "{place} = *(short *)&numbers[{number}];");
            _ = write!(show, "note_float({place});");
        } else if matches!(ty, "long long" | "__int128") {
            _ = write!(set, "{place} = *({ty} *)&numbers[{}];", number & !1);
            _ = write!(show, "note_wide({place}); note_wide({place} >> 8 * sizeof {place} - 32);");
        } else {
            _ = write!(set, "{place} = *(int *)&numbers[{number}];");
            _ = write!(show, "note({place});");
        }
    }
    [set, show]
}

/// The callers, the callees, and a `main` for clang.
fn sources(target: &Target, way: Way, rng: &mut fastrand::Rng) -> [String; 3] {
    let is_own = way != Way::RoundTrip;
    let types = &TYPES[..TYPES.len() - usize::from(!target.name.ends_with("64"))];
    let mut types = [types, if is_own { RARE_TYPES } else { &[] }].concat();
    // Debian's libgcc for this machine cannot convert halves.
    types.retain(|own| own.0 != "_Float16" || target.name != "riscv64");
    let [mut callers, mut callees, mut calls] = [HEADER, HEADER, ""].map(String::from);
    for n in 0..SIGNATURES {
        // One rare type among common ones lets more functions make the trip.
        let (rare, common) = (types[n % types.len()], rng.usize(1..=PROMOTED + 2));
        let pick = |rng: &mut fastrand::Rng| match rng.u8(..4) {
            0 => rare,
            1 if is_own => types[rng.usize(..types.len())],
            _ => types[rng.usize(..common)],
        };
        let (result, fixed) = (pick(rng), rng.usize(1..if is_own { 20 } else { 14 }));
        let variable = if rng.u8(..5) == 0 { rng.usize(1..12) } else { 0 };
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let [mut before, mut inside] = [String::new(), String::new()];
        for place in 0..fixed + variable {
            let is_promoted = variable > 0 && place + 1 >= fixed;
            let ty = Some(pick(rng)).filter(|ty| !is_promoted || is_own && !is_widened(ty.0));
            let (ty, name) =
                (ty.unwrap_or_else(|| types[rng.usize(..PROMOTED)]), format!("x{place}"));
            let [set, show] = statements(ty, &name, rng);
            if place == fixed {
                _ = write!(inside, "va_list rest; va_start(rest, x{});", fixed - 1);
            }
            match place < fixed {
                true => parameters.push(format!("{} {name}", ty.0)),
                false => _ = write!(inside, "{0} {name} = va_arg(rest, {0});", ty.0),
            }
            (before, inside) = (before + &set, inside + &show);
            arguments.push(name);
        }
        parameters.extend((variable > 0).then(|| "...".into()));
        let head = format!("{} callee{n}({})", result.0, parameters.join(", "));
        let [set, show] = statements(result, "r", rng);
        _ = writeln!(callees, "{head} {{ {inside} {set} return r; }}");
        let call = format!("{} r = callee{n}({});", result.0, arguments.join(", "));
        _ = writeln!(callers, "{head};\nvoid caller{n}(void) {{ {before} {call} {show} }}");
        _ = writeln!(calls, "{{ void caller{n}(void); printf(\"\\n{head}:\"); caller{n}(); }}");
    }
    let numbers: Vec<_> = (0..64).map(|_| format!("{}u", rng.u64(..))).collect();
    let main = format!(
        "#include <stdio.h>
         _Alignas(16) unsigned long long numbers[] = {{{}}};
         void note(int x) {{ printf(\" %d\", x); }}
         void note_wide(unsigned x) {{ printf(\" %x\", x); }}
         void note_float(float x) {{ printf(\" %g\", x); }}
         int main(void) {{ {calls} }}",
        numbers.join(", ")
    );
    [callers, callees, main]
}

pub fn compare(target: &Target, level: u8, way: Way) -> Result<()> {
    let shop = Workshop::new(GISEL, target, level)?.by(way);
    let (texts, flags) = (sources(target, way, &mut seed(level.into())), "-w -fno-strict-aliasing");
    for (name, text) in ["callers", "callees", "main"].into_iter().zip(texts) {
        let source = shop.write(&format!("{name}.c"), &text)?;
        shop.clang(&source, &format!("{flags} -O1"), "-c", &format!("{name}.o"))?;
        if name != "main" {
            shop.emit_ir(&source, flags, "side.ll")?;
            let compiled = shop.compile("side.ll", &format!("our-{name}.o"), &[])?;
            anyhow::ensure!(
                compiled.whole_module_warning().is_none(),
                "{:?}",
                compiled.whole_module_warning()
            );
            anyhow::ensure!(
                compiled.functions - compiled.fallbacks >= 10,
                "too few were ours: {compiled:?}"
            );
        }
    }
    let expected = shop.run(&["main.o", "callers.o", "callees.o"])?;
    for sides in [["our-callers.o", "callees.o"], ["callers.o", "our-callees.o"]] {
        let printed = shop.run(&["main.o", sides[0], sides[1]])?;
        let wrong = expected.lines().zip(printed.lines()).filter(|(a, b)| a != b);
        let wrong: Vec<_> = wrong.map(|(a, b)| format!("{a}\n{b}")).collect();
        anyhow::ensure!(expected == printed, "{sides:?} disagree:\n{}", wrong.join("\n"));
    }
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn both_sides_of_a_call_agree_with_clang() {
    on_each_processor(|target, level| compare(target, level, Way::RoundTrip));
}
