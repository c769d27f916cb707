//! The flags and rewrites that are chosen for a module. These tests need no LLVM.

use harness::round_trip::{Function, Overrides, Plan, Refusal, functions};

fn module(architecture: &str, body: &str) -> String {
    format!("target triple = \"{architecture}-unknown-linux-gnu\"\n{body}")
}

fn flags(ir: &str, overrides: Overrides) -> String {
    Plan::new(ir, 2, overrides).unwrap().flags().collect::<Vec<_>>().join(" ")
}

fn prepare(architecture: &str, body: &str) -> Result<String, Refusal> {
    let ir = module(architecture, body);
    let prepared = Plan::new(&ir, 2, Overrides::default())?.prepare(&ir)?;
    Ok(prepared.split_once('\n').unwrap().1.into())
}

#[test]
fn the_relocation_model_is_the_modules_unless_overridden() {
    let pic = module("x86_64", "!0 = !{i32 8, !\"PIC Level\", i32 2}");
    let plain = module("x86_64", "; !\"PIC Level\"");
    assert_eq!(flags(&pic, Overrides::default()), "-O2 -relocation-model=pic");
    assert_eq!(flags(&plain, Overrides::default()), "-O2 -relocation-model=static");
    let overrides = Overrides { pic: Some(false), ..Overrides::default() };
    assert_eq!(flags(&pic, overrides), "-O2 -relocation-model=static");
}

#[test]
fn no_function_gains_a_feature_that_was_not_asked_for() {
    let features = |defines: &str, features| {
        let groups = "attributes #0 = { \"target-features\"=\"+m,+zbb,+c,-d\" }\n\
                      attributes #1 = { \"target-features\"=\"+c,+m\" }\n\
                      attributes #2 = { nounwind }";
        let ir = module("riscv64", &format!("{defines}\n{groups}"));
        let flags = flags(&ir, Overrides { features, ..Overrides::default() });
        flags.split_once("-mattr=").unwrap().1.to_owned()
    };
    assert_eq!(features("define void @f() #0 {", ""), "+m,+zbb,+c");
    assert_eq!(features("define void @f() #0 {\ndefine void @g() #1 {", ""), "+m,+c");
    assert_eq!(features("define void @f() #0 {\ndefine void @g() #2 {", ""), "+m,+c");
    assert_eq!(features("define void @f() {", "+zba, -c"), "+m,+a,+f,+d,+c,+zba,-c");
}

#[test]
fn a_missing_or_unknown_triple_is_refused() {
    let refusal = |ir: &str| Plan::new(ir, 2, Overrides::default()).unwrap_err();
    assert!(refusal("").message.contains("no `target triple`"));
    let unknown = refusal(&format!("; first\n{}", module("sparc", "")));
    assert_eq!((unknown.line, unknown.message.contains("sparc")), (2, true));
}

#[test]
fn fastcc_is_dropped_only_where_it_is_a_keyword() {
    let kept = "@fastcc = constant [8 x i8] c\" fastcc \" ; fastcc \"\nfastcc:\n%fastcc = ";
    let prepared = prepare("x86_64", &format!("{kept}call fastcc i8 @\"a fastcc é\"()")).unwrap();
    assert_eq!(prepared, format!("{kept}call        i8 @\"a fastcc é\"()"));
}

#[test]
fn wide_swaps_are_expanded_within_their_line() {
    for call in [
        "%r = tail call noundef i64 @llvm.bswap.i64(i64 noundef range(i64 0, 9) %x) #3, !dbg !7",
        "%r = call i128 @llvm.bitreverse.i128(i128 %x), !range !2, !dbg !7 ; a remark\r",
        "%r = call <2 x i48> @llvm.bswap.v2i48(<2 x i48> %x), !dbg !7",
    ] {
        let prepared = prepare("riscv64", &format!("{call}\nnext")).unwrap();
        let (line, next) = prepared.split_once('\n').unwrap();
        assert_eq!(next, "next");
        assert!(line.contains(" %x, ") && line.ends_with(", !dbg !7"), "{line}");
        assert!(line.split("@llvm.").skip(1).all(|callee| callee.contains("i32(")), "{line}");
    }
}

#[test]
fn other_swaps_are_left_alone() {
    let wide = "%r = call i64 @llvm.bswap.i64(i64 %x)\n";
    for (architecture, body) in [
        ("aarch64", wide),
        ("riscv64", &format!("define i64 @f() \"target-features\"=\"+zbb\" {{\n{wide}")),
        ("riscv64", "%r = call i32 @llvm.bswap.i32(i32 %x)"),
        ("riscv64", "declare i64 @llvm.bswap.i64(i64) ; @llvm.bswap.i64"),
    ] {
        assert_eq!(prepare(architecture, body).unwrap(), body);
    }
}

#[test]
fn a_swap_that_cannot_be_expanded_is_refused() {
    for body in [
        "%r = call i64 @llvm.bswap.i64(\ni64 %x)",
        "%r = call i64 @llvm.bswap.i64(i64 %x) ret i64 %r",
        "%x = add i64 1, 2 %r = call i64 @llvm.bswap.i64(i64 %x)",
    ] {
        assert_eq!(prepare("riscv64", body).unwrap_err().line, 2, "{body}");
    }
}

#[test]
fn functions_are_found_with_their_flag() {
    let mir =
        "--- |\n  name: no\n...\n---\nname:  'a.b'\nfailedISel:      true\n...\n---\nname: c\n";
    let found: Vec<_> =
        functions(mir).map(|Function { name, failed, .. }| (name, failed)).collect();
    assert_eq!(found, [("a.b", true), ("c", false)]);
}
