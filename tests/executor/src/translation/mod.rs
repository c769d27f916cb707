//! The translator: what IR becomes, and what is refused.

mod refusals;

use crate::small::TARGET;
use expect_test::expect_file;
use llvm_translator::{Error, Translator, Unit};
use matcher_runtime::ir::opcode::{G_PHI, G_SWITCH};
use matcher_runtime::ir::{Block, Clause, Function, Label, Landing};
use matcher_runtime::{mir, verify::Verifier};
use std::fmt::Write;

const CODE: &str = include_str!("code.ll");
const DATA: &str = include_str!("data.ll");

/// Each function of a module, with its name. All must pass the verifier.
fn translate(text: &str) -> Result<Vec<(String, Function)>, Error> {
    let source = llvm_reader::Module::read(text)?;
    let unit = Unit::new(&TARGET, &source)?;
    let (mut translator, mut function) = (Translator::new(&unit), Function::new());
    let mut all = Vec::new();
    for &id in unit.functions() {
        translator.translate(id, &mut function)?;
        Verifier::new()
            .generic(&TARGET, &function)
            .unwrap_or_else(|fault| panic!("{fault}\n{text}"));
        all.push((unit.module[id].name.clone(), function.clone()));
    }
    Ok(all)
}

#[test]
fn code_becomes_few_generic_instructions() {
    let functions = translate(CODE).unwrap();
    let printed: String =
        functions.iter().map(|(name, own)| mir::print(&TARGET, own, name)).collect();
    expect_file!["code.mir"].assert_eq(&printed);

    let named = |wanted| &functions.iter().find(|(name, _)| name == wanted).unwrap().1;
    let (calls, catches) = (named("calls").properties, named("catches"));
    assert!(calls.calls_returns_twice && calls.needs_protector);
    let clauses = vec![Clause::Catch(1), Clause::Filter(vec![2])];
    assert_eq!(catches.landings(), [Landing { cleanup: true, clauses }]);
    assert!(matches!(catches.exception_types(), [None, Some(_)]));
}

#[test]
fn data_becomes_bytes_and_relocations() {
    let source = llvm_reader::Module::read(DATA).unwrap();
    let module = Unit::new(&TARGET, &source).unwrap().module;
    let mut shown = String::new();
    module.globals.iter().for_each(|global| writeln!(shown, "{global:?}\n").unwrap());
    writeln!(shown, "{:?}", module.constructors).unwrap();
    expect_file!["data.txt"].assert_eq(&shown);
    assert_eq!(translate(DATA).unwrap()[0].1.labels(), [(Label(0), Block(1))]);
}

#[test]
fn a_protector_guards_only_what_its_level_asks_for() {
    let needs = |level: &str, lines: &str| {
        let text = format!("declare void @g(ptr) define void @f() {level} {{ {lines} ret void }}");
        translate(&text).unwrap()[0].1.properties.needs_protector
    };
    for (lines, expected) in [
        ("%a = alloca i32  store i32 0, ptr %a", [false, false, true]),
        ("%a = alloca i32  call void @g(ptr %a)", [false, true, true]),
        ("%a = alloca [7 x i8]", [false, true, true]),
        ("%a = alloca { i32, [8 x i8] }", [true, true, true]),
    ] {
        assert_eq!(
            ["ssp", "sspstrong", "sspreq"].map(|level| needs(level, lines)),
            expected,
            "{lines}"
        );
    }
}

#[test]
fn a_switch_may_have_more_cases_than_an_instruction_has_operands() {
    let cases: String = (0..33_000).map(|case| format!("i32 {case}, label %done ")).collect();
    let text = format!(
        "define i32 @f(i32 %a) {{ switch i32 %a, label %done [{cases}]
         done: %b = phi i32 [%a, %0]  ret i32 %b }}"
    );
    let function = &translate(&text).unwrap()[0].1;
    let switches = function.all_insts().filter(|&inst| function.opcode(inst) == G_SWITCH);
    assert_eq!(switches.map(|inst| function.inputs(inst).len() / 2 - 1).sum::<usize>(), 33_000);
}

#[test]
fn more_blocks_may_lead_to_a_phi_than_it_can_have_inputs() {
    let each = |piece: fn(u32) -> String| (0..33_000).map(piece).collect::<String>();
    let text = format!(
        "define i32 @f(i32 %a) {{ switch i32 %a, label %done [{}] {}
         done: %b = phi i32 [%a, %0] {}  ret i32 %b }}",
        each(|case| format!("i32 {case}, label %c{case} ")),
        each(|case| format!("c{case}: br label %done\n")),
        each(|case| format!(", [{case}, %c{case}]")),
    );
    let function = &translate(&text).unwrap()[0].1;
    let phis = function.all_insts().filter(|&inst| function.opcode(inst) == G_PHI);
    let inputs: Vec<_> = phis.map(|phi| function.inputs(phi).len() / 2).collect();
    // Each but the last is one input of the last.
    assert_eq!(inputs.iter().sum::<usize>() - (inputs.len() - 1), 33_001);
}

/// The reader lets much of this through, since it knows nothing of dominance or intrinsics.
#[test]
fn damaged_ir_is_refused_at_a_place_or_becomes_a_valid_function() {
    let (mut rng, mut translated) = (fastrand::Rng::with_seed(5), 0);
    let (heading, functions) = CODE.split_once("\ndefine").unwrap();
    let pieces = functions.split("\ndefine").map(|function| format!("define{function}"));
    for (heading, piece) in pieces.map(|piece| (heading, piece)).chain([("", DATA.into())]) {
        let words: Vec<_> = piece.split_inclusive([' ', ',', '(', ')', '\n']).collect();
        for _ in 0..200 {
            let (mut words, place) = (words.clone(), rng.usize(..words.len()));
            let ends = |word: &str| (word.bytes().next(), word.bytes().last());
            let alike: Vec<_> =
                words.iter().filter(|word| ends(word) == ends(words[place])).collect();
            words[place] = rng.choice(alike).unwrap();
            let mut lines: Vec<_> = words.concat().lines().map(String::from).collect();
            let places = [(); 2].map(|()| rng.usize(..lines.len()));
            lines.swap(places[0], if rng.bool() { places[0] } else { places[1] });
            let text = format!("{heading}\n{}", lines.join("\n"));
            match translate(&text) {
                Ok(_) => translated += 1,
                Err(error) => {
                    assert!(error.span().start > 0 && error.span().end as usize <= text.len())
                }
            }
        }
    }
    assert!(translated > 200, "{translated}");
}
