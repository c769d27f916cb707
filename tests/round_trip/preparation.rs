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

/// A function's prepared body, with an instruction on each line.
fn instructions(architecture: &str, body: &str) -> String {
    let function = format!("define void @f(i64 %0, ptr %p) {{\n{body}\n}}\n");
    let prepared = prepare(architecture, &function).unwrap();
    let ends_at = |text: &str| text.lines().position(|line| line == "}");
    assert_eq!(ends_at(&prepared), ends_at(&function), "lines must keep their numbers");
    let pieces =
        prepared.lines().skip(1).filter(|line| *line != "}").flat_map(|line| line.split("  "));
    pieces.filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}\n")).collect()
}

#[test]
fn what_the_rules_do_not_cover_is_refused_with_its_line() {
    let refusal = |architecture, text: &str, features| {
        let overrides = Overrides { features, ..Overrides::default() };
        let refusal = Plan::new(&module(architecture, text), 2, overrides).err();
        refusal.map(|Refusal { line, message }| format!("{line}: {message}")).unwrap_or_default()
    };
    let pic = refusal("mipsel", "\n!0 = !{i32 8, !\"PIC Level\", i32 2}", "");
    assert!(pic.starts_with("3: ") && pic.contains("global base register"), "{pic}");
    let thumb = "attributes #0 = { \"target-features\"=\"+dsp,+thumb-mode\" }";
    assert_eq!(
        refusal("armv7", thumb, ""),
        "2: the rules for armv7 do not cover the feature `thumb-mode`"
    );
    assert_eq!(refusal("armv7", &thumb.replace("+thumb", "-thumb"), ""), "");
    assert!(refusal("mipsel", "attributes #0 = { \"mips16\" }", "").contains("`mips16`"));
    assert!(refusal("mipsel", "", "+fp64").contains("`fp64`"));
}

#[test]
fn only_nulls_that_are_operands_are_built_from_integers() {
    let constant = "store { ptr, i8 } { ptr null, i8 0 }, ptr getelementptr (i8, ptr null, i32 4)";
    let body = format!("  {constant}\n  call void %p(ptr null, [1 x ptr] [ptr null]) ; null");
    let expected = format!(
        "{constant}\n%$null.1 = inttoptr i32 0 to ptr\n\
         call void %p(ptr %$null.1, [1 x ptr] [ptr null]) ; null\n"
    );
    assert_eq!(instructions("mipsel", &body), expected);
}

#[test]
fn a_wide_phi_is_split_and_joined_after_the_other_phis() {
    let body = "  br label %2\n2:\n  %3 = phi i64 [ -2, %1 ], [ %3, %2 ]\n  \
                %4 = phi ptr [ null, %1 ], [ %p, %2 ]\n  br label %2";
    let expected = "%$null.0 = inttoptr i32 0 to ptr\nbr label %2\n2:\n\
        %$low.2 = phi i32 [ -2, %1 ], [ %$low.2.4, %2 ]\n\
        %$high.2 = phi i32 [ -1, %1 ], [ %$high.2.4, %2 ]\n\
        %4 = phi ptr [ %$null.0, %1 ], [ %p, %2 ]\n\
        %$low.2.wide = zext i32 %$low.2 to i64\n%$high.2.wide = zext i32 %$high.2 to i64\n\
        %$up.2 = shl i64 %$high.2.wide, 32\n%$joined.3 = or i64 %$low.2.wide, %$up.2\n\
        %$low.2.4 = trunc i64 %$joined.3 to i32\n%$down.2.4 = lshr i64 %$joined.3, 32\n\
        %$high.2.4 = trunc i64 %$down.2.4 to i32\nbr label %2\n";
    assert_eq!(instructions("mipsel", body), expected);
}

#[test]
fn only_small_aligned_copies_are_made_in_line() {
    let copy = |align, size, volatile| {
        let arguments =
            format!("ptr align 4 %p, ptr nonnull align {align} @g, i32 {size}, i1 {volatile}");
        instructions(
            "armv7",
            &format!("  tail call void @llvm.memcpy.p0.p0.i32({arguments}), !dbg !7"),
        )
    };
    let in_line = "%$words.0 = load [2 x i32], ptr @g, align 4, !dbg !7\n\
                   store [2 x i32] %$words.0, ptr %p, align 4, !dbg !7\n";
    assert_eq!(copy(4, 8, false), in_line);
    for (align, size, volatile) in [(2, 8, false), (4, 6, false), (4, 36, false), (4, 8, true)] {
        let call = format!("call void @memcpy(ptr %p, ptr @g, i32 {size}), !dbg !7\n");
        assert_eq!(copy(align, size, volatile), call + "declare void @memcpy(ptr, ptr, i32)\n");
    }
}

#[test]
fn a_mips_call_reads_every_argument_register_that_is_set_for_it() {
    let plan = Plan::new(&module("mipsel", ""), 2, Overrides::default()).unwrap();
    let mir = |uses: &str| {
        format!(
            "$a1 = COPY %0\nADJCALLSTACKDOWN 16, 0\n$a0 = COPY %1\n$a2 = COPY %2\n\
             JAL @f, implicit-def $sp{uses}, implicit $a0, debug-location !4\n"
        )
    };
    assert_eq!(plan.mend(mir("")), mir(", implicit $a2"));
}

#[test]
fn only_a_switch_on_more_than_a_pointer_loses_its_jump_table() {
    let header = |ty: &str| {
        let function =
            format!("define void @\"f(\"({ty} %a) local_unnamed_addr #0 {{\n  switch {ty} %a");
        prepare("mipsel", &function).unwrap().lines().next().unwrap().to_owned()
    };
    assert!(header("i64").ends_with(") local_unnamed_addr \"no-jump-tables\"=\"true\"  #0 {"));
    assert!(header("i32").ends_with(") local_unnamed_addr #0 {"));
}
