//! What names an instruction, or stands on it, is still true after selection.

use crate::{document, select};

/// The lines that are selected from these, after `%a` and `%p` are defined.
fn selected(lines: &str) -> Vec<String> {
    let text = document(&format!("%a:gprb(s32) = COPY $r0\n%p:gprb(p0) = COPY $r1\n{lines}"));
    let text = select(&text).unwrap();
    let after = text.lines().skip_while(|line| !line.contains("bb.0:")).skip(1);
    let after = after.filter(|line| !line.contains("COPY $r"));
    after.map(|line| line.trim().into()).collect()
}

#[test]
fn labels_stand_once_round_an_output_and_sections_on_all_of_it() {
    let marks = "pre-instr-symbol <mcsymbol \"a, b\">, post-instr-symbol <mcsymbol c>, \
                 heap-alloc-marker !1, pcsections !2, cfi-type 7, debug-instr-number 3";
    assert_eq!(
        selected(&format!("%x:gprb(s32) = G_SUB %a, %a, {marks}, debug-location !4\nRET %x")),
        [
            "%0:gpr = NEG %a, pre-instr-symbol <mcsymbol \"a, b\">, pcsections !2, debug-location !4",
            "%x:gpr = ADD %a, %0, post-instr-symbol <mcsymbol c>, heap-alloc-marker !1, \
             pcsections !2, cfi-type 7, debug-instr-number 3, debug-location !4",
            "RET %x",
        ]
    );
}

#[test]
fn a_labelled_instruction_neither_dies_nor_is_folded_away() {
    let label = "pre-instr-symbol <mcsymbol a>";
    assert_eq!(
        selected(&format!("%x:gprb(s32) = G_LOAD %p, {label} :: (load (s32))")),
        [format!("%x:gpr = LW %p, {label} :: (load (s32))")]
    );
    let constant = format!("%c:gprb(s32) = G_CONSTANT i32 1, {label}");
    assert_eq!(
        selected(&format!("{constant}\n%x:gprb(s32) = G_ADD %a, %c\nRET %x")),
        [&format!("%c:gpr = LI 1, {label}"), "%x:gpr = ADDI %a, 1", "RET %x"]
    );
    assert_eq!(
        selected(&format!("%x:gprb(s32) = COPY %a, {label}\nRET %x")),
        ["ANNOTATION_LABEL <mcsymbol a>", "RET %a"]
    );
    assert_eq!(selected(&format!("G_BR %bb.0, {label}")), [format!("J %bb.0, {label}")]);
}

#[test]
fn a_debug_number_goes_with_its_value_and_changes_no_code() {
    let constant = "%c:gprb(s32) = G_CONSTANT i32 1, debug-instr-number 1";
    assert_eq!(
        selected(&format!("{constant}\n%x:gprb(s32) = G_ADD %a, %c\nRET %x")),
        ["%x:gpr = ADDI %a, 1", "RET %x"]
    );
}

#[test]
#[cfg(feature = "riscv64")]
fn a_marked_load_is_not_folded_by_either_pass() {
    for mark in ["pre-instr-symbol <mcsymbol a>", "post-instr-symbol <mcsymbol a>", "pcsections !0"]
    {
        let text = document(&format!(
            "%p:gprb(p0) = COPY $x10\n%n:gprb(s32) = G_LOAD %p, {mark} :: (load (s32))
             %x:gprb(s64) = G_SEXT %n\n$x10 = COPY %x"
        ));
        for command in ["select", "combine"] {
            let folder = crate::folder::Folder::with(&text);
            let out = folder.run(&format!("{command} --target riscv64 in.mir")).succeeds();
            let marked: Vec<_> = out.lines().filter(|line| line.contains(mark)).collect();
            assert!(matches!(marked[..], [only] if only.contains(":: (load")), "{out}");
        }
    }
}

#[test]
#[cfg(feature = "riscv64")]
fn the_plain_matcher_sees_the_stack_pointer_too() {
    let text = document(
        "%p:gprb(p0) = COPY $x10\n%n:gprb(s32) = G_LOAD %p :: (load (s32))
         $x2 = COPY %p\n%x:gprb(s64) = G_SEXT %n\n$x10 = COPY %x",
    );
    let account = crate::folder::Folder::with(text).run("explain --target riscv64 in.mir --line 7");
    assert!(account.succeeds().contains("a COPY lies between"));
}

/// The first call moves up by one, the second down by one, and the third is never reached.
const CALLS: &str = "\
body: |
  bb.0:
    %a:gprb(s32) = COPY $r0
    %c:gprb(s32) = G_CONSTANT i32 1
    %x:gprb(s32) = G_ADD %a, %c
    CALL @g, csr, implicit %x
  bb.1:
    successors:
    %y:gprb(s32) = G_SUB %a, %x
    CALL @g, csr, implicit %y
  bb.2:
    CALL @g, csr
";

#[test]
fn records_of_calls_follow_them() {
    for (key, start, record, end) in [
        (
            "callSites",
            "",
            "\n  - { bb: B, offset: N, fwdArgRegs: \n      - { arg: 0, reg: '$r0' } }",
            "",
        ),
        ("callSites", "", "\n- fwdArgRegs:\n  - arg: 0\n    reg: $r0\n  offset: N\n  bb: B", ""),
        ("callSites", " [", " { bb: B, offset: N, calleeTypeIds: [ 1,\n    2 ] },", " ]"),
        ("calledGlobals", "", "\n  - bb: B\n    offset: N\n    callee: g\n    flags: 0", ""),
    ] {
        let list = |places: &[(&str, &str)]| {
            let record = |(block, at): &(&str, &str)| record.replace('B', block).replace('N', at);
            format!("{key}:{start}{}{end}", places.iter().map(record).collect::<String>())
        };
        let after = |places| {
            let text = select(&format!("name: f\n{}\n{CALLS}", list(places)))?;
            let list = &text[text.find(key).unwrap()..text.find("\nselected").unwrap()];
            Ok::<_, crate::Refusal>(list.trim_end().to_owned())
        };
        let renewed = Ok(list(&[("0", "2"), ("1", "2")]));
        assert_eq!(after(&[("0", "3"), ("1", "1")]), renewed);
        assert_eq!(after(&[("2", "0"), ("0", "3"), ("2", "0"), ("1", "1"), ("2", "0")]), renewed);
        assert_eq!(after(&[("0", "4")]).unwrap_err().1, "this names no instruction");
    }
}
