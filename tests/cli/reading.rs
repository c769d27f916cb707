//! What the reader makes of valid text.

use crate::{TINY, document, select};
use matcher_runtime::ir::{Block, Function, MemFlags, OperandValue, Ordering, SymbolFacts};
use matcher_runtime::{Features, mir, table::Feature};

fn read(lines: &str) -> Function {
    mir::parse(&TINY, &document(lines)).unwrap()
}

fn first_input(function: &Function) -> OperandValue {
    function.value(function.inputs(function.all_insts().next().unwrap())[0])
}

#[test]
fn a_constant_is_sign_extended_from_its_width() {
    for (ty, literal, value) in [
        ("s1", "i1 true", -1),
        ("s8", "i8 255", -1),
        ("s8", "i8 127", 127),
        ("p0", "i32 -5", -5),
        ("s64", "i64 9223372036854775808", i64::MIN.into()),
        ("s128", "i128 -170141183460469231731687303715884105728", i128::MIN),
        ("s256", "i256 -2", -2),
    ] {
        let function = read(&format!("%0:_({ty}) = G_CONSTANT {literal}"));
        assert_eq!(first_input(&function), OperandValue::Imm(value), "{literal}");
    }
}

#[test]
fn memory_operands_give_size_alignment_space_and_ordering() {
    use Ordering::*;
    for (text, expected) in [
        ("load (s32)", (32, 4, 0, NotAtomic)),
        ("load (p0) from %ir.a-1", (32, 4, 0, NotAtomic)),
        ("load (s24)", (24, 4, 0, NotAtomic)),
        ("load (<4 x s32>) from %stack.0 + 4, align 4, basealign 16", (128, 4, 0, NotAtomic)),
        ("load (s64) from %ir.p - 8, basealign 32", (64, 8, 0, NotAtomic)),
        (
            "load (s8) from @\"a, align 2 + 1\", align 8, addrspace 3, !tbaa !1",
            (8, 8, 3, NotAtomic),
        ),
        ("load unknown-size from `ptr inttoptr (i32 1 to ptr)`, align 2", (0, 2, 0, NotAtomic)),
        ("load store syncscope(\"x\") release acquire (s16) on %ir.p", (16, 2, 0, AcqRel)),
        ("\"tiny-flag\" store unordered 8 into unknown-address + 2", (64, 2, 0, Unordered)),
    ] {
        let function = read(&format!("OP :: ({text}), (volatile invariant load (s8))"));
        let [first, second] = function.memory(function.all_insts().next().unwrap()) else {
            panic!("{text}")
        };
        assert_eq!(
            (first.bits, 1 << first.align_log2, first.space, first.ordering),
            expected,
            "{text}"
        );
        assert_eq!(second.flags, MemFlags::LOAD | MemFlags::VOLATILE | MemFlags::INVARIANT);
    }
}

#[test]
fn symbols_have_the_facts_that_the_module_gives() {
    let none = SymbolFacts::default();
    let local = SymbolFacts::LOCAL;
    for (line, facts) in [
        ("@x = external global ptr", none),
        (
            "@x = dso_local global [3 x [2 x i16]] zeroinitializer, align 8, !dbg !0",
            SymbolFacts { size: 12, align_log2: 3, ..local },
        ),
        (
            "@x = private unnamed_addr constant [10 x i8] c\", align 64\"",
            SymbolFacts { size: 10, ..local },
        ),
        (
            "%T = type {}\n  @x = external hidden global %T, section \"s\", align 2",
            SymbolFacts { align_log2: 1, ..local },
        ),
        ("@x = extern_weak hidden global {}", SymbolFacts { extern_weak: true, ..none }),
        (
            "@\"x\" = thread_local(initialexec) addrspace(1) global i8 0",
            SymbolFacts { thread_local: true, tls_model: 3, size: 1, ..none },
        ),
        ("declare !dbg !7 dso_local void @x()", SymbolFacts { function: true, ..local }),
        ("@x = protected alias i32, ptr @y", local),
        (
            "declare noundef range(i32 0, 9) i32 @x(ptr align 8)",
            SymbolFacts { function: true, ..none },
        ),
        (
            "define internal void @x() #0 align 16 { ret void }",
            SymbolFacts { function: true, align_log2: 4, ..local },
        ),
    ] {
        let text = format!("--- |\n  {line}\n...\n---\n{}", document("OP @x"));
        let OperandValue::Symbol(symbol, _) = first_input(&mir::parse(&TINY, &text).unwrap())
        else {
            panic!("{line}")
        };
        assert_eq!(symbol.facts, facts, "{line}");
    }
}

/// A module's flags for these levels of PIC and PIE.
fn levels(pic: u8, pie: u8) -> String {
    let flag = |name, level| format!("!{{i32 7, !\"{name} Level\", i32 {level}}}");
    format!("!llvm.module.flags = !{{!0, !1}} !0 = {} !1 = {}", flag("PIC", pic), flag("PIE", pie))
}

#[test]
fn thread_local_symbols_get_the_quickest_model_that_works() {
    let (pic, pie) = (&*levels(2, 0), levels(2, 2));
    for (flags, words, model) in [
        (pic, "external thread_local", 1),
        (pic, "internal thread_local", 2),
        (pic, "internal thread_local(initialexec)", 3),
        (&pie, "external thread_local(localdynamic)", 3),
        ("", "dso_local thread_local", 4),
    ] {
        let value = if words.starts_with("external") { "" } else { "0" };
        let text = format!(
            "--- |\n  @x = {words} global i8 {value}\n  {flags}\n---\n{}",
            document("OP @x")
        );
        let function = mir::parse(&TINY, &text).unwrap();
        let again =
            mir::parse(&TINY, &mir::print_file(&TINY, &function, "f", Features::PIC)).unwrap();
        for value in [first_input(&function), first_input(&again)] {
            assert!(
                matches!(value, OperandValue::Symbol(symbol, _) if symbol.facts.tls_model == model)
            );
        }
    }
}

fn features(module: &str, overrides: mir::Overrides) -> Vec<&'static str> {
    let text = format!("--- |\n  {module}\n---\n{}", document("RET"));
    let file = mir::File::parse(&text).unwrap();
    let on = mir::Reader::new(&file, &TINY, overrides).open(file.documents()[0]).unwrap().features;
    let table = TINY.table();
    let rows = table.features.iter().enumerate().filter(|&(own, _)| on.has(Feature(own as u16)));
    rows.map(|(_, row)| table.str(row.name)).collect()
}

#[test]
fn features_come_from_the_function_then_the_overrides() {
    let plain = mir::Overrides::default();
    let grouped = "define void @f(i8 %optsize) #1 {\n  }\n  attributes #0 = { optsize }\n  \
                   attributes #1 = { \"target-features\"=\"-base,+other,+mul\" }";
    assert_eq!(features("", plain), ["Base"]);
    assert_eq!(features(grouped, plain), ["Base", "Mul"]);
    assert_eq!(features(grouped, mir::Overrides { features: "-base", pic: Some(true) }), ["Pic"]);
    assert_eq!(
        features("define void @f() minsize \"target-features\"=\"-base\" {}", plain),
        ["OptSize"]
    );
    let odd = "define void @\"\\66\"(\n  ) \"target-features\"=\"-mul\" \"target-cpu\"=\"mul\" optsize {}";
    assert_eq!(features(odd, plain), ["OptSize", "Base"]);
    assert_eq!(features(&levels(2, 2), plain), ["Pic", "Base", "Pie"]);
    assert_eq!(features(&levels(0, 0), plain), ["Base"]);
}

#[test]
fn a_flag_is_found_among_nodes_however_they_are_laid_out() {
    let (flag, other) =
        ("!{i32 8, !\"PIC Level\", i32 2}", "!DIFile(filename: \"=\", directory: \"\")");
    for nodes in [
        format!("!7 = !{{}}\n  !0 = {flag}\n  !1 = {other}\n  !2 = !{{}}"),
        format!("!7 = !{{}} !0 = {flag}\n  !1 = !{{}}\n  !2 = !{{}}"),
        format!("!7 = !{{!{{}}\n  }}\n  !0 = {flag} ; (x)\n  !1 = !{{}}"),
    ] {
        let module = format!("!llvm.module.flags = !{{!0}}\n  {nodes}");
        assert_eq!(features(&module, Default::default()), ["Pic", "Base"], "{nodes}");
    }
}

#[test]
fn missing_successors_are_inferred() {
    let edges = |lines: &str| {
        let function = read(lines);
        let of =
            |block| function.successors(block).iter().map(|to: &Block| to.0).collect::<Vec<_>>();
        function.blocks().map(of).collect::<Vec<_>>()
    };
    assert_eq!(edges("bb.7:\n J %bb.3\n bb.5:\n bb.3:"), [vec![1], vec![3], vec![3], vec![]]);
    assert_eq!(edges("successors:\n bb.1:"), [vec![], vec![]] as [Vec<u32>; 2]);
    // Whether an undeclared instruction falls through is judged by what the next block needs.
    let start = "BNZ $r0, %bb.2\n bb.1:\n OP\n bb.2:\n";
    assert_eq!(edges(start), [vec![1, 2], vec![], vec![]]);
    assert_eq!(edges(&format!("{start} %0:gpr = PHI %1, %bb.0, %1, %bb.1"))[1], [2]);
    assert_eq!(edges("OP\n bb.1:\n OP\n bb.2:\n J %bb.1"), [vec![1], vec![2], vec![1]]);
}

#[test]
fn the_header_may_be_any_style_of_yaml() {
    let body = "body: |\n  bb.0:\n    %1(s32) = G_ADD %0(s32), %0\n    RET implicit %1\n";
    let tables = [
        "registers: [{id: 0, class: gprb}, { class: 'gprb', id: 1 }]\n\
         liveins: [ { reg: '$r0', virtual-reg: '%0' } ]\n",
        "registers: # two\n- id: 0\n  class: gprb\n\n# the sum\n- id: 1\n  class: \"gprb\"\n\
         liveins:\n  - virtual-reg: '%0'\n    reg: $r0\n",
    ];
    for text in tables
        .iter()
        .flat_map(|t| [format!("name: f\n{t}{body}"), format!("{body}{t}'name' : 'f'")])
    {
        let selected = select(&text).unwrap();
        assert!(
            selected.contains("    %0:gpr = COPY $r0\n    %1:gpr = ADD %0, %0\n"),
            "{selected}"
        );
        assert_eq!(select(&selected).unwrap(), selected);
    }
}

#[test]
fn line_ends_and_blanks_do_not_matter() {
    let body = |text: &str| mir::print_body(&TINY, &mir::parse(&TINY, text).unwrap());
    let printed = crate::PRINTED;
    for variant in [
        format!("\u{feff}{}", printed.replace('\n', "\r\n")),
        printed.replace('\n', " \t\n"),
        printed.replace("\n    %", "\n\t%").replace(") = ", ")=").replace(", %", " ,\t%"),
        printed.trim_end_matches(['.', '\n']).to_owned(),
        format!("# A title.\n\n{printed}---\n# Nothing more.\n"),
    ] {
        assert_eq!(body(&variant), body(printed));
    }
}

#[test]
fn a_line_leads_to_its_instruction() {
    let text = crate::PRINTED;
    let file = mir::File::parse(text).unwrap();
    let (mut reader, mut function) =
        (mir::Reader::new(&file, &TINY, Default::default()), Function::new());
    assert_ne!(reader.open(file.documents()[0]).unwrap().features, Features::NONE);
    reader.read(&mut function).unwrap();
    let at =
        |piece| reader.inst_at(text.find(piece).unwrap()).map(|inst| reader.show(&function, inst));
    assert_eq!(at("    %8:gprb").unwrap(), "%8:gprb(s32) = nsw G_MUL %6, %7");
    assert_eq!(at("G_MUL"), at("    %8:gprb"));
    assert_eq!([at("bb.2:"), at("successors"), at("name:")], [None, None, None]);
}
