//! IR that is wrong, and IR that is beyond the translator.

use super::translate;
use expect_test::expect;

/// For each text, what is at fault and why. A text with no `@f` is the body of one.
fn refusals(is_unsupported: bool, texts: &[&str]) -> String {
    let describe = |text: &&str| {
        let text = match text.contains("@f") {
            true => text.to_string(),
            false => {
                format!("define void @f(ptr %p, i1 %c) personality ptr @f {{ {text} ret void }}")
            }
        };
        let error = translate(&text).expect_err(&text);
        assert_eq!(error.is_unsupported(), is_unsupported, "{text}: {error}");
        format!("{:.40}: {error}\n", &text[error.span().range()])
    };
    texts.iter().map(describe).collect()
}

#[test]
fn what_is_not_known_to_be_handled_is_unsupported() {
    let texts = [
        r#"target triple = "big-linux" @f = global i8 0"#,
        r#"target datalayout = "E-p:32:32" target triple = "small" @f = global i8 0"#,
        r#"module asm "nop" @f = global i8 0"#,
        r#"!llvm.module.flags = !{!0} !0 = !{i32 1, !"kcfi", i32 1} @f = global i8 0"#,
        "@f = ifunc void (), ptr @g  declare ptr @g()",
        "@f = global i16 ptrtoint (ptr @f to i16)",
        "@f = global { [2000000000 x i8], i8 } { [2000000000 x i8] undef, i8 1 }",
        "define void @f() naked { unreachable }",
        "define ghccc void @f() { ret void }",
        "declare void @g(i32 inreg)  define void @f() { call void @g(i32 0)  ret void }",
        "%a = load bfloat, ptr %p",
        "%a = load [5000 x i8], ptr %p",
        "%a = call [256 x i8] %p()",
        "%a = call <{ i8, i32 }> %p()",
        "%a = load atomic i32, ptr %p monotonic, align 2",
        "call void @llvm.new.thing.i32(i32 0)",
        r#"call void asm "nop", ""()"#,
        r#"%a = call i32 asm "", "={sp}"()"#,
        r#"call void %p() ["deopt"()]"#,
    ];
    expect![[r#"
        "big-linux": the triple `big-linux`
        "small": a data layout that is not little-endian with 32-bit pointers
        "nop": assembly at the top level
        !{i32 1, !"kcfi", i32 1}: the module flag `kcfi`
        @f: an `ifunc`
        ptrtoint (ptr @f to i16): this address in 16 bits of data
        @f: more than 1 GiB of data
        naked: the attribute `naked`
        ghccc: the calling convention `ghccc`
        inreg: the attribute `inreg`
        %a = load bfloat, ptr %p: a value of the type `bfloat`
        %a = load [5000 x i8], ptr %p: a value with more than 4096 members
        %a = call [256 x i8] %p(): more than 255 parameters or results, or 32,766 inputs
        %a = call <{ i8, i32 }> %p(): a result whose members are packed or padded
        %a = load atomic i32, ptr %p monotonic, : an atomic access that is not aligned to its size
        call void @llvm.new.thing.i32(i32 0): the intrinsic `llvm.new.thing.i32`
        call void asm "nop", ""(): inline assembly that is not empty
        %a = call i32 asm "", "={sp}"(): inline assembly that reads a register by its name
        call void %p() ["deopt"()]: the operand bundle `deopt`
    "#]]
    .assert_eq(&refusals(true, &texts));
}

#[test]
fn what_the_reader_does_not_check_gets_a_located_error() {
    let texts = [
        "%a = add i8 %b, 1  %b = add i8 1, 1",
        "br i1 %c, label %x, label %y  x: %a = load i8, ptr %p  br label %y  y: store i8 %a, ptr %p",
        "br i1 %c, label %x, label %y  x: br label %y  y: %a = phi i8 [0, %x]",
        "br label %x  x: %a = phi i8 [0, %0], [1, %y]  br label %y  y:",
        "br label %x  x: fence acquire  %a = phi i8 [0, %0]",
        "br label %0  x:",
        "br label %x  x: %a = landingpad { ptr, i32 } cleanup",
        "invoke void %p() to label %x unwind label %y  x: ret void  y:",
        "switch i8 0, label %x [i8 255, label %x  i8 -1, label %x]  x:",
        "%a = call i32 @llvm.smin.i32(i32 0, i64 0)",
        "%a = call i32 @llvm.sqrt.i32(i32 0)",
        "%a = call i32 @llvm.expect.i32(i8 0, i8 0)",
        "call void @llvm.masked.store.v2i8.p0(<2 x i8> undef, ptr %p, i1 %c)",
        "%a = call i8 @llvm.experimental.cttz.elts.i8.i1(i1 %c, i1 0)",
        "%a = call <2 x i8> @llvm.vector.partial.reduce.add(<2 x i8> undef, <3 x i8> undef)",
        "%a = load atomic i32, ptr %p release, align 4",
        "%a = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2>",
        "musttail call void %p()  fence acquire",
        "call void %p(i32 byval(i8) 0)",
        "@f = alias i8, ptr @g  @g = alias i8, ptr @f",
        "@g = global ptr blockaddress(@f, %x)  define void @f() { ret void }",
    ];
    expect![[r#"
        %b: this value is not defined on every path to this use
        %a: this value is not defined on every path to this use
        %a = phi i8 [0, %x]: this phi lacks an input for a block that leads to it
        %y: this block does not lead to the phi
        %a = phi i8 [0, %0]: a `phi` must start its block
        br label %0: nothing may branch to the entry block
        %a = landingpad { ptr, i32 } cleanup: only an `invoke` that unwinds may lead to a `landingpad`
        invoke void %p() to label %x unwind labe: an `invoke` must unwind to a `landingpad`
        switch i8 0, label %x [i8 255, label %x : G_SWITCH has two cases for -1
        %a = call i32 @llvm.smin.i32(i32 0, i64 : G_SMIN: input 2 is `s64`, and must be `s32`
        %a = call i32 @llvm.sqrt.i32(i32 0): G_FSQRT: `s32` stands where a float type must
        %a = call i32 @llvm.expect.i32(i8 0, i8 : the intrinsic does not take these arguments or give this result
        call void @llvm.masked.store.v2i8.p0(<2 : the intrinsic does not take these arguments or give this result
        %a = call i8 @llvm.experimental.cttz.elt: the intrinsic does not take these arguments or give this result
        %a = call <2 x i8> @llvm.vector.partial.: the intrinsic does not take these arguments or give this result
        %a = load atomic i32, ptr %p release, al: G_LOAD cannot be `release`
        %a = shufflevector <1 x i8> undef, <1 x : the mask names lane 2, of 2 in all
        musttail call void %p(): a `musttail` call must be followed by a `ret` of its result
        0: `byval`, `sret` and `nest` are for pointers
        @f: this alias leads to itself, or through more than 64 others
        @f: a `blockaddress` in data names a block that this function lacks
    "#]].assert_eq(&refusals(false, &texts));
}

#[test]
fn a_short_text_cannot_ask_for_any_amount_of_memory() {
    let many = |line: &str| String::from_iter((0..1100).map(|n| line.replace('N', &n.to_string())));
    let in_body = |lines: String| format!("define void @f(ptr %p) {{ {lines} ret void }}");
    for text in [
        in_body(many("%aN = insertvalue [4000 x i8] %all, i8 1, 0 "))
            .replace("{ ", "{ %all = load [4000 x i8], ptr %p "),
        in_body(many("store <4000 x i32> splat (i32 N), ptr %p ")),
        many("declare void @gN([4000 x i8]) ") + &in_body("call void @g1099()".into()),
    ] {
        let error = translate(&text).map(drop).unwrap_err();
        assert!(error.is_unsupported() && error.to_string().contains("4 million"), "{error}");
    }
}
