//! No comment reaches the output, where a `CHECK` line would match itself.

use crate::{folder::Folder, select};

/// Each `NOTE` is in a comment, and each `KEPT` only seems to be.
const COMMENTED: &str = r#"# NOTE
--- | # NOTE
  ; NOTE "
  @s = constant [6 x i8] c"; KEPT" ; NOTE
  define void @f() #0 { ; NOTE
    unreachable
  }
  attributes #0 = { nounwind }
# NOTE
... # NOTE
# NOTE
--- # NOTE
name: f # NOTE it's
# NOTE
stack: # NOTE
  - { id: 0, name: 'it''s # KEPT', size: 4 } # NOTE
  # NOTE
  - { id: 1, name: "\" # KEPT", size: 4 }
registers: # NOTE
  - { id: 0, class: gprb } # NOTE
frameInfo:
  hasCalls: 'false' # NOTE
body: | # NOTE
  ; NOTE
  bb.0: ; NOTE
    ; NOTE
    successors: %bb.1 /* NOTE */ ; NOTE
    /* NOTE */
    %0:gprb(p0) = COPY $r0; NOTE "
    /* NOTE */ %1:gprb(s32) = G_LOAD/* NOTE */%0 :: (load (s32) from `; KEPT` /* NOTE, ) */)
    CALL &"; KEPT /* */", csr, 1 /* NOTE */, implicit %1
    ; NOTE
  bb.1:
    RET
    ; NOTE
# NOTE
...
# NOTE
"#;

#[track_caller]
fn assert_only_comments_went(written: &str) {
    assert!(!written.contains("NOTE"), "{written}");
    assert_eq!(written.matches("KEPT").count(), COMMENTED.matches("KEPT").count(), "{written}");
}

#[test]
fn a_selected_function_has_none() {
    let selected = select(COMMENTED).unwrap();
    assert_only_comments_went(&selected);
    assert!(selected.contains("  define void @f() #0 {\n") && selected.contains(" = LW %0 :: "));
    assert_eq!(select(&selected).unwrap(), selected);
}

#[test]
fn nor_has_one_that_is_combined_left_to_llvm_or_copied_through() {
    let refused = COMMENTED.replace("RET", "G_TRAP");
    let marked = |key: &str| COMMENTED.replace("stack:", &format!("{key}: true\nstack:"));
    for (text, command) in [
        (COMMENTED.into(), "combine"),
        (refused, "select --fallback"),
        (marked("selected"), "select"),
        (marked("failedISel"), "select"),
    ] {
        let run = Folder::with(text).run(&format!("{command} --rules TINY in.mir"));
        assert_eq!(run.status, 0, "{}", run.err);
        assert_only_comments_went(&run.out);
        assert!(
            run.out.contains("G_LOAD %0 ::") || run.out.contains("G_LOAD %0(p0) ::"),
            "{}",
            run.out
        );
    }
}
