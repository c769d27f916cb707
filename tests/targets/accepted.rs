//! What each target accepts of a module, and where it points when it refuses.

use gisel::{Bundled, Context, Selector, Target, ir::Function, mir};

/// A file whose function `f` has these words before its name, these after it, and this body.
fn file(triple: &str, declarations: &str, (before, after): (&str, &str), body: &str) -> String {
    let body = body.replace('|', "\n    ");
    format!(
        "--- |\n  target triple = \"{triple}\"\n  {declarations}\n  \
         define {before} void @f() {after} {{ unreachable }}\n...\n---\n\
         name: f\nbody: |\n  bb.0:\n    {body}\n"
    )
}

/// The selected body, or else the text that is blamed and why.
fn select_for(target: &Target, text: &str, features: &str) -> Result<String, (String, String)> {
    let file = mir::File::parse(text).unwrap();
    let mut reader = mir::Reader::new(&file, target, mir::Overrides { features, pic: None });
    let (header, mut function) = (reader.open(file.documents()[0]).unwrap(), Function::new());
    reader.read(&mut function).map_err(|error| {
        assert!(error.undeclared, "{error}");
        (text[error.span].to_owned(), error.message.into())
    })?;
    let mut context = Context::new(target).with_features(header.features);
    let result = Selector::new().select(&mut context, &mut function);
    result
        .map_err(|error| (text[reader.span_of(error.inst.unwrap())].into(), error.to_string()))?;
    Ok(mir::print_body(target, &function))
}

/// Each row is `triple ~ case ~ blamed`, with nothing blamed if the case is accepted.
fn check(rows: &str, make: impl Fn(&str, &str) -> String) {
    for row in rows.trim().lines() {
        let [triple, case, blamed] = row.split('~').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let Some(bundled) = Bundled::for_triple(triple) else {
            assert!(gisel::TARGETS.len() < 7, "no target for {row}");
            continue;
        };
        match select_for(bundled.target, &make(triple, case), "") {
            Ok(_) => assert_eq!(blamed, "", "{row}"),
            Err((at, why)) => {
                assert!(!blamed.is_empty() && at.contains(blamed), "{row}: {at}: {why}")
            }
        }
    }
}

#[test]
fn triples() {
    let rows = "
        x86_64 ~ ~
        x86_64-- ~ ~
        amd64-unknown-freebsd14.1 ~ ~
        x86_64-linux-gnu ~ ~
        x86_64-alpine-linux-musl ~ ~
        x86_64-unknown-none-elf ~ ~
        x86_64-pc-elf ~ ~
        arm64-unknown-linux-gnu ~ ~
        aarch64-none-elf ~ ~
        riscv64-unknown-unknown-elf ~ ~
        armv7-unknown-none-eabihf ~ ~
        amdgcn-amd-amdhsa ~ ~
        wasm32-unknown-wasip1 ~ ~
        x86_64-pc-windows-msvc ~ ~ x86_64
        x86_64-windows-gnu ~ ~ x86_64
        x86_64-w64-mingw32 ~ ~ x86_64
        x86_64-haiku ~ ~ x86_64
        x86_64-unknown-linux-gnux32 ~ ~ x86_64
        x86_64-unknown-none-macho ~ ~ x86_64
        x86_64-unknown-openbsd ~ ~ x86_64
        arm64-apple-macosx14.0.0 ~ ~ arm64
        aarch64-linux-gnu_ilp32 ~ ~ aarch64
        aarch64-linux-android21 ~ ~ aarch64
        aarch64-unknown-linux-pauthtest ~ ~ aarch64
        mipsel-linux-gnuabin32 ~ ~ mipsel
        amdgcn-amd-amdpal ~ ~ amdgcn";
    check(rows, |triple, _| file(triple, "", ("", ""), ""));
}

#[test]
fn module_flags() {
    let rows = r#"
        x86_64  ~ !"Code Model", i32 1              ~
        x86_64  ~ !"Code Model", i32 2              ~ Code Model
        x86_64  ~ !"Code Model", i32 3              ~ Code Model
        aarch64 ~ !"Code Model", i32 0              ~ Code Model
        aarch64 ~ !"Code Model", i32 4              ~ Code Model
        riscv64 ~ !"Code Model", i32 3              ~
        riscv64 ~ !"Code Model", i32 4              ~ Code Model
        riscv64 ~ !"Code Model", i32 -9             ~ Code Model
        riscv64 ~ !"target-abi", !"lp64d"           ~
        riscv64 ~ !"target-abi", !"lp64e"           ~ lp64e
        riscv64 ~ !"cf-protection-branch", i32 1    ~ cf-protection
        x86_64  ~ !"kcfi", i32 1                    ~ kcfi
        aarch64 ~ !"ptrauth-elf-got", i32 0         ~
        aarch64 ~ !"ptrauth-elf-got", i32 1         ~ ptrauth
        armv7   ~ !"made up", !{}                   ~ made up"#;
    let flags = |flag: &str| format!("!llvm.module.flags = !{{!0}} !0 = !{{i32 1, {flag}}}");
    check(rows, |triple, flag| file(triple, &flags(flag), ("", ""), ""));
}

#[test]
fn features() {
    let rows = "
        x86_64  ~ +avx512f,+bmi,-mmx,-egpr,-made-up ~
        x86_64  ~ +avx,+made-up                     ~ +made-up
        x86_64  ~ +avx,-sse2                        ~ -sse2
        x86_64  ~ -sse2,+sse2                       ~
        x86_64  ~ egpr                              ~ egpr
        x86_64  ~ +retpoline-indirect-branches      ~ +retpoline
        x86_64  ~ +lvi-load-hardening               ~ +lvi
        x86_64  ~ +soft-float                       ~ +soft-float
        aarch64 ~ +neon,+strict-align               ~ +strict-align
        aarch64 ~ +strict-align,-strict-align       ~
        aarch64 ~ -fp-armv8                         ~ -fp-armv8
        aarch64 ~ +reserve-x18                      ~
        aarch64 ~ +reserve-x1                       ~ +reserve-x1
        aarch64 ~ +tagged-globals                   ~ +tagged
        riscv64 ~ +rva23u64,-experimental-zicfilp   ~
        riscv64 ~ +zdinx                            ~ +zdinx
        armv7   ~ +vfp3d16,-vfp3,-d32               ~
        armv7   ~ -fp64                             ~ -fp64
        armv7   ~ +execute-only                     ~ +execute
        mipsel  ~ +soft-float                       ~ +soft-float
        mipsel  ~ +dsp                              ~ +dsp
        amdgcn  ~ +dpp,-xnack                       ~
        amdgcn  ~ -dpp                              ~ -dpp
        amdgcn  ~ +wavefrontsize32                  ~ +wavefront";
    let attribute = |list: &str| format!("\"target-features\"=\"{list}\"");
    check(rows, |triple, list| file(triple, "", ("", &attribute(list)), ""));
}

#[test]
fn processors_and_attributes() {
    let rows = r#"
        x86_64  ~ "target-cpu"="znver4" "tune-cpu"="made-up"  ~
        x86_64  ~ "target-cpu"="diamondrapids"                ~ diamondrapids
        x86_64  ~ "target-cpu"="i686"                         ~ i686
        armv7   ~ "target-cpu"="cortex-m3"                    ~ cortex-m3
        mipsel  ~ "target-cpu"="mips32r6"                     ~ mips32r6
        mipsel  ~ "target-cpu"="mips1"                        ~ mips1
        amdgcn  ~ "target-cpu"="gfx1030"                      ~ gfx1030
        mipsel  ~ "use-soft-float"="false" "no-builtin-memcpy" align 16 ~
        mipsel  ~ "use-soft-float"="true"                     ~ use-soft-float
        mipsel  ~ "mips16"                                    ~ mips16
        x86_64  ~ nounwind speculative_load_hardening         ~ speculative
        x86_64  ~ "made-up"                                   ~ made-up
        x86_64  ~ gc "statepoint-example"                     ~ gc
        aarch64 ~ "branch-target-enforcement"                 ~
        aarch64 ~ "ptrauth-indirect-gotos"                    ~ ptrauth
        aarch64 ~ "aarch64_pstate_sm_enabled"                 ~ pstate
        riscv64 ~ "interrupt"="machine"                       ~ interrupt"#;
    check(rows, |triple, attributes| file(triple, "", ("", attributes), ""));
}

#[test]
fn conventions_of_a_function_and_of_what_it_calls() {
    let rows = "
        x86_64  ~ fastcc        ~
        x86_64  ~ cc 8          ~
        x86_64  ~ win64cc       ~ win64cc
        aarch64 ~ tailcc        ~ tailcc
        riscv64 ~ cc 10         ~ cc 10
        amdgcn  ~ amdgpu_kernel ~
        amdgcn  ~ amdgpu_ps     ~ amdgpu_ps";
    check(rows, |triple, convention| file(triple, "", (convention, ""), ""));
    check(rows, |triple, convention| {
        file(triple, &format!("declare {convention} void @g()"), ("", ""), "CALL @g")
    });
}

#[test]
fn symbols_count_only_where_they_are_named() {
    let rows = r#"
        x86_64  ~ @g = global i8 0, section ".data.g", code_model "small", no_sanitize_address ~
        x86_64  ~ @other = external dllimport global i8                     ~
        x86_64  ~ @g = external dllimport global i8                         ~ @g
        x86_64  ~ @g = global i8 0, code_model "large"                      ~ @g
        x86_64  ~ @g = global i8 0, section ".ldata"                        ~ @g
        x86_64  ~ @g = alias i8, ptr @h @h = global i8 0, section ".lbss.h" ~ @h
        x86_64  ~ @g = alias i8, ptr @g                                     ~
        x86_64  ~ @g = addrspace(256) global i8 0                           ~ @g
        x86_64  ~ @g = external global i8, !absolute_symbol !{i64 0, i64 9} ~ @g
        x86_64  ~ @g = ifunc void (), ptr @f                                ~ @g
        aarch64 ~ @g = global i8 0, sanitize_memtag                         ~ @g
        aarch64 ~ @g = thread_local global i8 0                             ~
        aarch64 ~ @g = thread_local global i8 0 @__emutls_v.g = global i8 0 ~ @g"#;
    check(rows, |triple, global| file(triple, global, ("", ""), "USE @g"));
}

#[test]
fn pseudos_that_llvm_cannot_finish_are_not_passed_on() {
    let rows = "
        aarch64 ~ %0:gpr64sp(p0) = LOAD_STACK_GUARD        ~
        riscv64 ~ %0:gpr(p0) = LOAD_STACK_GUARD            ~ LOAD_STACK_GUARD
        mipsel  ~ %0:gpr32(p0) = LOAD_STACK_GUARD          ~ LOAD_STACK_GUARD
        x86_64  ~ %0:gr32 = COPY_TO_REGCLASS $edi, 1       ~ COPY_TO_REGCLASS
        x86_64  ~ %0:gr32 = EXTRACT_SUBREG $rdi, %subreg.sub_32bit ~ EXTRACT_SUBREG";
    check(rows, |triple, line| file(triple, "", ("", ""), &format!("{line}|USE %0")));
}

#[test]
fn a_riscv_machine_without_an_extension_gets_none_of_its_instructions() {
    let rows = "
        riscv64 ~ -m,-a,-f,-d: gprb(s64) G_ADD   ~
        riscv64 ~ -m: gprb(s64) G_MUL            ~ G_MUL
        riscv64 ~ -m,+m: gprb(s64) G_SDIV        ~
        riscv64 ~ -d: fprb(s32) G_FADD           ~
        riscv64 ~ -d: fprb(s64) G_FADD           ~ G_FADD
        riscv64 ~ -f: fprb(s64) G_FMUL           ~ G_FMUL";
    check(rows, |triple, case| {
        let [list, kind, opcode] = case.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let attribute = format!("\"target-features\"=\"{}\"", list.trim_end_matches(':'));
        let body = format!("%0:{kind} = G_IMPLICIT_DEF|%1:{kind} = {opcode} %0, %0|USE %1");
        file(triple, "", ("", &attribute), &body)
    });
}

#[test]
#[cfg(feature = "aarch64")]
fn overrides_have_the_last_word() {
    let select = |own: &str, overrides| {
        let text = file("aarch64", "", ("", &format!("\"target-features\"=\"{own}\"")), "");
        select_for(&gisel::aarch64::TARGET, &text, overrides).map(drop).map_err(|(_, why)| why)
    };
    assert_eq!(select("+strict-align", "-strict-align,+made-up"), Ok(()));
    let why =
        "the aarch64 rules do not cover the feature `strict-align`: they make unaligned accesses";
    assert_eq!(select("+neon", "+strict-align"), Err(why.into()));
}

#[test]
#[cfg(feature = "riscv64")]
fn medany_code_names_no_address_outright() {
    let globals =
        "@g = external global i64 @weak = extern_weak global i64 @own = internal global i64 0";
    for (pic, address, expected) in [
        (0, "G_GLOBAL_VALUE @g + 8", "PseudoLLA @g + 8"),
        (0, "G_GLOBAL_VALUE @weak", "PseudoLGA @weak"),
        (0, "G_GLOBAL_VALUE @weak + 8", "PseudoLGA @weak ::"),
        (0, "G_CONSTANT_POOL %const.0", "PseudoLLA %const.0"),
        (0, "G_JUMP_TABLE %jump-table.0", "PseudoLLA %jump-table.0"),
        (0, "G_BLOCK_ADDR blockaddress(@f, %ir-block.0)", "PseudoLLA blockaddress"),
        (2, "G_GLOBAL_VALUE @g", "PseudoLGA @g"),
        (2, "G_GLOBAL_VALUE @own", "PseudoLLA @own"),
    ] {
        let flags = format!(
            "!llvm.module.flags = !{{!0, !1}} !0 = !{{i32 1, !\"Code Model\", i32 3}} \
             !1 = !{{i32 8, !\"PIC Level\", i32 {pic}}}"
        );
        let body =
            format!("%0:gprb(p0) = {address}|%1:gprb(s64) = G_LOAD %0 :: (load (s64))|USE %1");
        let text = file("riscv64", &format!("{globals} {flags}"), ("", ""), &body);
        let selected = select_for(&gisel::riscv64::TARGET, &text, "").unwrap();
        assert!(selected.contains(expected) && !selected.contains("riscv-hi"), "{selected}");
    }
}

#[test]
fn a_target_with_no_lists_accepts_all_but_what_it_refuses() {
    let rules = r#"[Target(t, {triples: "t", refuses: ["odd", "odd"]}), Feature(One, "cpu=one")]"#;
    let target = matcher_gen::compile(&matcher_gen::load_str(rules).unwrap()).unwrap().target;
    let blamed = |attributes: &str| {
        let global = "@g = external dllimport global i8";
        let text = file("t-pc-windows", global, ("win64cc", attributes), "LOAD_STACK_GUARD @g");
        select_for(&target, &text, "").err().map(|(at, _)| at)
    };
    assert_eq!(blamed(r#""any" "target-cpu"="one" "target-features"="+new,-odd""#), None);
    assert_eq!(blamed(r#""target-features"="+new,+odd""#).unwrap(), "+odd");
    assert!(blamed(r#""target-cpu"="two""#).unwrap().contains("two"));
}

#[test]
fn a_faulty_list_is_a_located_error() {
    for (list, words) in [
        (r#"Harmless(feature, "a")"#, "unknown list"),
        (r#"Harmless(features, "a"), Refuses(features, "+a", "")"#, "+a"),
        (r#"Serves(processors, "a", {on: Missing})"#, "Missing"),
        (r#"Serves(pseudos, "G_ADD")"#, "no shared pseudo"),
    ] {
        let faults = matcher_gen::load_str(&format!("[Target(t), {list}]")).err().unwrap();
        assert!(faults.diagnostics[0].message.contains(words), "{faults}");
    }
}
