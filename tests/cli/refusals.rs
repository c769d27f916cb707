//! Each kind of bad MIR, with the text that is blamed and the words that say why.

use crate::{PRINTED, TINY, document, select};
use matcher_runtime::ir::{Block, Operand, Reg};
use matcher_runtime::{mir, verify::Verifier};

#[track_caller]
fn assert_refused(text: &str, blamed: &str, words: &str) {
    let (at, message) = select(text).expect_err(text);
    assert!(at.contains(blamed) && message.contains(words), "{text}\nat `{at}`: {message}");
}

/// Each row is `lines ~ blamed ~ words`, with `|` between lines. `%a` is an `s32` and `%p` a `p0`.
#[track_caller]
fn assert_rows_refused(header: &str, rows: &str) {
    for row in rows.trim().lines() {
        let [lines, blamed, words] = row.split('~').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let start = match header {
            "" => "%a:gprb(s32) = COPY $r0\n%p:gprb(p0) = COPY $r1",
            _ => "%a:gpr = COPY $r0",
        };
        let text = document(&format!("{start}\n{}", lines.replace('|', "\n")));
        assert_refused(&format!("{header}{text}"), blamed, words);
    }
}

#[test]
fn bad_syntax() {
    assert_rows_refused(
        "",
        r#"
        %0:gprb(s32) G_ADD %a, %a              ~ G_ADD      ~ expected `=`
        %0:gprb(s32) = G_ADD %a %a             ~ %          ~ expected `,` or the end
        %0:gprb(s32) = G_ADD %a,, %a           ~ ,          ~ expected an operand
        %0:gprb(s32) =                         ~            ~ expected an opcode
        %0:gprb(s32) = G_NEW %a                ~ G_NEW      ~ cannot select `G_NEW`
        %0:gprb(s32) = fancy G_ADD %a, %a      ~ fancy      ~ no instruction flag
        %4294967296:gprb(s32) = COPY %a        ~ 4294967296 ~ 32 bits
        %0:vecr(s32) = COPY %a                 ~ vecr       ~ tiny declares no register class
        %0:gpr = COPY %a.sub_9                 ~ sub_9      ~ no subregister
        %0:gprb(x32) = COPY %a                 ~ (x32)      ~ expected a type
        %0:gprb(s0) = COPY %a                  ~ (s0)       ~ expected a type
        %0:gprb(<2 x <2 x s8>>) = COPY %a      ~ <2 x       ~ expected a type
        RET %a(s64)                            ~ %a(s64)    ~ the type `s32` before
        RET %a:gpr                             ~ %a:gpr     ~ `gprb` before
        %0:gprb(s32) = G_CONSTANT 1            ~ 1          ~ such as `i32 7`
        %0:gprb(s32) = G_CONSTANT i64 1        ~ i64 1      ~ not as wide
        %0:gprb(s8) = G_CONSTANT i8 256        ~ i8 256     ~ fit in 8 bits
        %0:gprb(s32) = G_FCONSTANT float 0.1   ~ 0.1        ~ holds exactly
        OP 18446744073709551616                ~ 1844       ~ fit in 64 bits
        OP intpred(oeq)                        ~ oeq        ~ no `intpred`
        OP @"open                              ~ "          ~ not closed
        OP !DIExpression((1)                   ~ !DI        ~ not closed
        OP 1 /* open                           ~ /*         ~ not closed
        OP é                                   ~ é          ~ expected an operand
        BUNDLE {                               ~            ~ bundles
        OP :: (load)                           ~ )          ~ a size
        OP :: ((s32))                          ~ (s32)      ~ `load` or `store`
        OP :: (load (s32), align 3)            ~ align 3    ~ power of two
        liveins: $r0                           ~ liveins    ~ must precede
        G_BR %bb.4                             ~ %bb.4      ~ no block bb.4
        bb.0:                                  ~ bb.0       ~ two blocks
        bb.7: | bb.7:                          ~ bb.7       ~ two blocks
    "#,
    );
}

#[test]
fn wrong_operands_and_types() {
    assert_rows_refused(
        "",
        "
        %0:gprb(s32) = G_ADD %a                      ~ G_ADD   ~ takes 1 result and 2 inputs
        %0:gprb(s64) = G_ADD %a, %a                  ~ G_ADD   ~ input 1 is `s32`, and must be `s64`
        %0:gprb(p0) = G_ADD %p, %p                   ~ G_ADD   ~ cannot be a pointer
        %0:gprb = G_ADD %a, %a                       ~ G_ADD   ~ the result has no type
        %0:gprb(s32) = G_ADD %a, 1                   ~ G_ADD   ~ must be a virtual register
        %0:gprb(s32) = G_ADD %a, $r0                 ~ G_ADD   ~ must be a virtual register
        %0:gprb(s32) = G_ADD %a, %a.sub_half         ~ G_ADD   ~ subregister
        %0:gprb(s32) = G_ADD %a, implicit %a         ~ G_ADD   ~ implicit
        %0:gprb(s32) = G_ZEXT %a                     ~ G_ZEXT  ~ wider than
        %0:gprb(<2 x s32>) = G_ZEXT %a               ~ G_ZEXT  ~ lanes
        %0:gprb(<2 x s32>) = G_IMPLICIT_DEF | %1:gprb(s32) = G_SHL %a, %0 ~ G_SHL ~ lanes
        %0:gprb(<2 x s32>) = G_IMPLICIT_DEF | %1:gprb(s32) = G_SELECT %0, %a, %a ~ G_SEL ~ lanes
        %0:gprb(s32) = G_SEXT_INREG %a, 32           ~ INREG   ~ needs a width
        %0:gprb(s32) = G_ICMP floatpred(oeq), %a, %a ~ G_ICMP  ~ must be an `intpred`
        %0:gprb(s32) = G_FCONSTANT double 1.0        ~ G_FCON  ~ as wide as
        %0:gprb(s32) = G_MERGE_VALUES %a, %a         ~ G_MERGE ~ add up
        %0:gprb(<2 x s32>) = G_IMPLICIT_DEF | %1:gprb(<2 x s32>) = G_BUILD_VECTOR %0 ~ G_BUILD ~ vector
        %0:gprb(s8) = G_UNMERGE_VALUES %a            ~ G_UNM   ~ add up
        %0:gprb(s8) = G_EXTRACT %a, 25               ~ G_EXT   ~ within the whole
        %0:gprb(s32) = G_INTRINSIC %a                ~ G_INT   ~ name its intrinsic
        %0:gprb(s64) = COPY %a                       ~ COPY %a ~ cannot change a type
        %0:half = COPY %a                            ~ COPY %a ~ from 32 to 16 bits
        %0:half = OP | %1:gpr = COPY %0              ~ COPY %0 ~ from 16 to 32 bits
        %0:gprb(s32) = COPY 1                        ~ COPY 1  ~ one register to another
        %0 = OP                                      ~ OP      ~ neither a type nor a class
        %0:gprb(s32) = G_LOAD %a :: (load (s32))     ~ G_LOAD  ~ must be a pointer
        %0:gprb(s32) = G_LOAD %p                     ~ G_LOAD  ~ one memory operand
        %0:gprb(s32) = G_LOAD %p :: (store (s32))    ~ G_LOAD  ~ says `load`
        %0:gprb(s32) = G_LOAD %p :: (load (s64))     ~ G_LOAD  ~ cannot access 64 bits
        %0:gprb(s32) = G_SEXTLOAD %p :: (load (s32)) ~ G_SEXT  ~ cannot access 32 bits
        %0:gprb(s32) = G_XOR %a, %a | RET %0         ~ G_XOR   ~ `gprb(s32) = G_XOR gprb(s32), gprb(s32)`
    ",
    );
}

#[test]
fn broken_ssa_form() {
    assert_rows_refused("", "
        %0:gprb(s32) = G_ADD %a, %9                                  ~ %9      ~ never defined
        RET %9:gpr                                                   ~ %9      ~ never defined
        %a = COPY $r2                                                ~ $r2     ~ a second time
        G_BR %bb.1 | bb.1: | %a = COPY $r2                           ~ $r2     ~ a second time
        %0:gprb(s32) = COPY %0                                       ~ COPY %0 ~ before it is defined
        %0:gprb(s32) = COPY %1 | %1:gprb(s32) = COPY %0              ~ COPY %1 ~ before it is defined
        %0:gprb(s32) = COPY %1 | bb.1: | %1:gprb(s32) = COPY %0      ~ COPY %1 ~ every path
        G_BRCOND %a, %bb.2 | bb.1: | %0:gpr = LI 1 | bb.2: | RET %0  ~ RET     ~ every path
        bb.1: | %0:gprb(s32) = G_PHI %a, %bb.1                       ~ G_PHI   ~ no predecessor
        G_BRCOND %a, %bb.2 | bb.1: | bb.2: | %0:gpr = PHI %a, %bb.0  ~ PHI     ~ names 1 of its block's 2
        bb.1: | %0:gprb(s32) = G_PHI %0, %bb.0                       ~ G_PHI   ~ every path
        bb.1: | OP | %0:gprb(s32) = G_PHI %a, %bb.0                  ~ G_PHI   ~ come first
        bb.1: | %0:gpr = PHI %bb.0, %a                               ~ PHI     ~ pairs
        bb.1: | successors: | G_BR %bb.1                             ~ G_BR    ~ among the block's successors
        G_BR %bb.1 | %0:gprb(s32) = G_ADD %a, %a | bb.1:             ~ G_ADD   ~ follows a branch
    ");
}

#[test]
fn badly_selected_functions() {
    assert_rows_refused(
        "selected: true\n",
        "
        %0:gprb(s32) = G_IMPLICIT_DEF                ~ G_IMP ~ has not been selected
        %0:gprb(s32) = NEG %a                        ~ NEG   ~ no register class
        %0:half = COPY %a                            ~ COPY  ~ cannot change a size
        %0:gpr = ADD %a                              ~ ADD   ~ takes 3 operands
        %0:gpr = MUL %a, %a, implicit-def $flags     ~ MUL   ~ is in `gpr`, and must be in `low`
        %1:low = LI 1 | %0:gpr = MUL %1, %a          ~ MUL   ~ lacks its `implicit-def $flags`
        DBG_VALUE %9:gpr, $noreg                     ~ DBG   ~ lost its def
    ",
    );
}

#[test]
fn bad_documents() {
    let body = "body: |\n  bb.0:\n";
    for (text, blamed, words) in [
        ("\n# Nothing.\n".into(), "", "no machine function"),
        ("; ModuleID = 'x.c'\n".into(), "", "LLVM IR, not MIR"),
        ("int main() {}\n".into(), "int", "a YAML key"),
        (PRINTED[..PRINTED.find("declare").unwrap()].into(), "", "no machine function"),
        (PRINTED[..PRINTED.find("liveins").unwrap()].into(), "f", "no `body:`"),
        (body.into(), "", "no `name:`"),
        ("name: f\nbody: |\n".into(), "", "no blocks"),
        ("name: f\nbody: |\n  RET\n".into(), "RET", "expected a block"),
        ("name: f\nbody: |\nbb.0:\n".into(), "bb.0", "indented"),
        (format!("name: f\n{body}name: g\n{body}"), "name", "given twice"),
        (format!("name: f\n{body}...\nname: g\n"), "name", "expected `---`"),
        (format!("name: f\n{body}--- |\n"), "---", "only the first"),
        (format!("name: f\nselected: maybe\n{body}"), "maybe", "`true` or `false`"),
        (format!("name: f\nregisters: [ {{ id: 0,\n{body}"), "", "closing bracket"),
        (PRINTED.replace("id: 1,", "id: 0,"), "0", "listed twice"),
    ] {
        assert_refused(&text, blamed, words);
    }
}

#[test]
fn sizes_past_the_limits() {
    let list = |count: usize, item: &dyn Fn(usize) -> String| {
        (0..count).map(item).collect::<Vec<_>>().join(", ")
    };
    let results = |count| document(&format!("{} = OP", list(count, &|n| format!("%{n}:gpr"))));
    let operands = |count| document(&format!("OP {}", list(count, &|_| "0".into())));
    let names = |count| document(&format!("LI {}", list(count, &|n| format!("$r{n}"))));
    for text in [results(255), operands(65_535), names(32_768)] {
        select(&text).unwrap();
    }
    assert_refused(&results(256), "OP", "at most 255 results");
    assert_refused(&operands(65_536), "OP", "65,535 operands");
    assert_refused(&names(32_769), "", "32,768 names");
}

#[test]
fn nesting_and_long_chains_need_no_stack() {
    const DEPTH: usize = 50_000;
    let nested = format!("OP !{}{}", "(".repeat(DEPTH), ")".repeat(DEPTH));
    assert!(select(&document(&nested)).unwrap().contains(&nested));
    let link = |n| format!("bb.{n}:\n%{n}:gprb(s32) = COPY %{}\nG_BRCOND %{n}, %bb.1\n", n - 1);
    let chain: String = (1..DEPTH).map(link).collect();
    assert!(
        !select(&document(&format!("%0:gprb(s32) = COPY $r0\n{chain}"))).unwrap().contains("G_")
    );
}

#[test]
fn a_function_built_with_foreign_ids_is_refused() {
    let read = || mir::parse(&TINY, "bb.0:\n OP 1").unwrap();
    let fault = |function: &_| Verifier::new().generic(&TINY, function).unwrap_err().message;
    let (mut edge, mut operand) = (read(), read());
    edge.set_successors(Block(0), &[Block(1)]);
    assert_eq!(fault(&edge), "a successor is no block of this function");
    let inst = operand.all_insts().next().unwrap();
    operand.set_operand(inst, 0, Operand::reg(Reg(0)));
    assert_eq!(fault(&operand), "input 1 is no register of this function");
    // The register is made after its use, which is therefore not counted.
    let late =
        operand.add_class_reg(&TINY, matcher_runtime::ir::Class(matcher_runtime::ir::Class::FIRST));
    operand.insert(inst, matcher_runtime::ir::opcode::IMPLICIT_DEF, &[Operand::def(late)]);
    assert_eq!(fault(&operand), "register 0 records 0 uses and has 1");
}

#[test]
#[cfg(feature = "armv7")]
fn a_feature_that_the_rules_would_get_wrong() {
    let select = |features: &str| {
        let attributes = format!("\"target-features\"=\"{features}\"");
        let module =
            format!("--- |\n  define void @f() {attributes} {{ unreachable }}\n...\n---\n");
        crate::rewrite(&gisel::armv7::TARGET, &(module + &document("")), true)
    };
    let (_, message) = select("+dsp,+thumb-mode").unwrap_err();
    assert_eq!(
        message,
        "the armv7 rules do not cover the feature `thumb-mode`: they build no Thumb instructions"
    );
    assert!(select("+dsp,-thumb-mode").is_ok());
}

#[test]
fn a_huge_constant_must_be_well_formed_and_reads_without_a_type() {
    let digits = "1".repeat(60);
    let read = |line: String| crate::rewrite(&TINY, &document(&line), false);
    assert!(read(format!("%0:gpr(s256) = G_CONSTANT id256 {digits}")).is_err());
    assert!(read(format!("%0:gpr(s256) = G_CONSTANT i256 {digits}h")).is_err());
    for result in ["%0:gpr(s256)", "%0:gpr"] {
        let written = read(format!("{result} = G_CONSTANT i256 {digits}")).unwrap();
        assert!(written.contains(&format!("G_CONSTANT i256 {digits}")), "{written}");
    }
}
