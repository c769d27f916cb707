//! Calls that LLVM's passes before selection get wrong, or whose facts MIR text drops.

use crate::front_half::{NOTHING, PRINT, assert_code, assert_prints, build};
use harness::{Result, Target};

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn arguments_on_the_stack_arrive_whole() {
    for (ty, first, value, expected) in [
        ("short", "int f,", "-12", "-12"),
        ("signed char", "int f,", "-3", "-3"),
        ("__int128", "", "(__int128)7 << 64 | 9", "16"),
    ] {
        let head = format!("long last(int a, int b, int c, int d, int e, {first} {ty} x)");
        let zeros = if first.is_empty() { "0, 0, 0, 0, 0" } else { "0, 0, 0, 0, 0, 0" };
        let main = format!(
            "int printf(const char *, ...); {head}; int main() {{ printf(\"%ld\", last({zeros}, {value})); }}"
        );
        let callee =
            format!("{head} {{ return sizeof x > 8 ? (long)((__int128)x >> 64) + (long)x : x; }}");
        assert_prints("x86_64", Some(""), &callee, ("main.c", &main), expected);
        assert_prints("x86_64", Some(""), &main, ("callee.c", &callee), expected);
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_callee_that_pops_its_arguments_returns() {
    for (target, convention) in
        [("aarch64", "tailcc"), ("aarch64", "swifttailcc"), ("x86_64", "tailcc")]
    {
        let list = |item: fn(u32) -> String| (1..=10).map(item).collect::<Vec<_>>().join(", ");
        let (parameters, arguments) =
            (list(|n| format!("i64 %x{n}")), list(|n| format!("i64 {n}")));
        let text = format!(
            "{PRINT}define {convention} i64 @f({parameters}) {{ %r = add i64 %x9, %x10 ret i64 %r }}
             define i32 @main() {{ %r = call {convention} i64 @f({arguments})
               call i32 (ptr, ...) @printf(ptr @format, i64 %r) ret i32 0 }}"
        );
        assert_prints(target, None, &text, NOTHING, "13\n");
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_fast_function_that_others_can_call_keeps_its_convention() {
    let body = "fastcc i32 @f(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) { ret i32 %e }";
    for (text, callee) in [
        (format!("define {body}"), "%f = freeze ptr @f"),
        (
            format!("@pointer = constant ptr @f define internal {body}"),
            "%f = load ptr, ptr @pointer",
        ),
    ] {
        let main = format!(
            "{PRINT}@pointer = external constant ptr declare fastcc i32 @f(i32, i32, i32, i32, i32)
             define i32 @main() {{ {callee} %r = call fastcc i32 %f(i32 1, i32 2, i32 3, i32 4, i32 5)
               call i32 (ptr, ...) @printf(ptr @format, i32 %r) ret i32 0 }}"
        );
        assert_prints("mipsel", None, &text, ("main.ll", &main), "5\n");
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_wrapped_function_still_catches() -> Result<()> {
    let text = "extern \"C\" int risky(void (*f)()) { try { f(); } catch (int n) { return n; } return 0; }";
    let main =
        "extern \"C\" { int printf(const char *, ...), risky(void (*)()), __real_risky(void (*)());
        int __wrap_risky(void (*f)()) { return __real_risky(f) + 1; } }
        int main() { printf(\"%d\", risky([] { throw 41; })); }";
    for target in ["riscv64", "aarch64", "x86_64"] {
        let (shop, compiled) = build(target, 2, Some("-xc++"), text)?;
        assert!(compiled.messages.contains("`risky` is left to LLVM"), "{}", compiled.messages);
        shop.clang(&shop.write("main.cpp", main)?, "", "-c", "main.o")?;
        assert_eq!(
            shop.run(&["main.o", "ours.o", "-Wl,--wrap=risky", "-lstdc++"])?,
            "42",
            "{target}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn values_that_are_spilled_before_setjmp_survive_it() {
    let each = |item: fn(u32) -> String| (0..24).map(item).collect::<String>();
    let text = format!(
        "#include <setjmp.h>
         jmp_buf place; volatile long cells[48]; void pause(void), leave(void);
         void f(void) {{ {} if (setjmp(place)) {{ {} return; }} {} pause(); {} leave(); }}",
        each(|n| format!("long a{n} = cells[{n}];")),
        each(|n| format!("cells[{n}] = a{n};")),
        each(|n| format!("long b{n} = cells[24 + {n}];")),
        each(|n| format!("cells[24 + {n}] = b{n};")),
    );
    let main = "#include <setjmp.h>
        extern jmp_buf place; extern volatile long cells[48]; int printf(const char *, ...); void f(void);
        void pause(void) {} void leave(void) { longjmp(place, 1); }
        int main() { long sum = 0; for (int i = 0; i < 48; i++) cells[i] = i;
          f(); for (int i = 0; i < 24; i++) sum += cells[i]; printf(\"%ld\", sum); }";
    for target in Target::processors() {
        assert_prints(target.name, Some(""), &text, ("main.c", main), "276");
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn calls_keep_the_small_print_of_their_abi() {
    let far = "__attribute__((long_call)) int g(void); int f(void) { return g() + 1; }";
    assert_code("mipsel", "-mno-abicalls", far, &["jalr"], &["R_MIPS_26"]);
    assert_code("mipsel", "-pg", "int f(int a) { return a; }", &["move\t$1, $ra"], &[]);
    let large =
        "typedef struct { int a[5]; } Large; Large f(int a) { Large r; r.a[0] = a; return r; }";
    assert_code("mipsel", "", large, &["move\t$2, $4"], &[]);
    assert_code(
        "x86_64",
        "-std=gnu89",
        "int g(); int f() { return g(1.5) + 1; }",
        &["$0x1, %al"],
        &[],
    );
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_builtin_jump_reads_all_of_a_buffer_on_the_stack() -> Result<()> {
    let text = "__attribute__((noinline)) void leave(void **from) {
          void *copy[5]; __builtin_memcpy(copy, from, sizeof copy); __builtin_longjmp(copy, 1); }
        int main() { void *place[5]; if (!__builtin_setjmp(place)) leave(place); return 0; }";
    build("x86_64", 0, Some(""), text)?.0.run(&["ours.o"]).map(drop)
}
