//! What LLVM's passes before selection get wrong, what MIR text drops, and machines that the rules
//! do not serve. Each must give a right object with default options.

use crate::GISEL;
use harness::user::{Compiled, Workshop};
use harness::{Result, Target};

pub const PRINT: &str =
    "@format = private constant [5 x i8] c\"%lx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n";

/// Compiles C with these flags, or else IR, to `ours.o`.
pub fn build(
    target: &str,
    level: u8,
    flags: Option<&str>,
    text: &str,
) -> Result<(Workshop<'static>, Compiled)> {
    let target = Target::named(target)?;
    let shop = Workshop::new(GISEL, target, level)?;
    match flags {
        Some(flags) => shop.emit_ir(&shop.write("in.c", text)?, flags, "in.ll")?,
        None => drop(shop.write("in.ll", text)?),
    }
    let compiled = shop.compile("in.ll", "ours.o", &["--target", target.name, "--keep=."])?;
    assert!(compiled.fallbacks == 0 || compiled.messages.contains("warning"), "{compiled:?}");
    Ok((shop, compiled))
}

/// What a program prints, at both levels. `other` is C or IR for clang, which is linked in.
pub fn assert_prints(
    target: &str,
    flags: Option<&str>,
    text: &str,
    other: (&str, &str),
    expected: &str,
) {
    for level in [0, 2] {
        let (shop, compiled) = build(target, level, flags, text).unwrap();
        assert_eq!(compiled.whole_module_warning(), None);
        shop.clang(&shop.write(other.0, other.1).unwrap(), "-w", "-c", "other.o").unwrap();
        assert_eq!(
            shop.run(&["ours.o", "other.o", "-no-pie"]).unwrap(),
            expected,
            "{target} -O{level}"
        );
    }
}

pub const NOTHING: (&str, &str) = ("other.c", "");

/// The code for some C must have all of the first words and none of the second.
pub fn assert_code(
    target: &str,
    flags: &str,
    text: &str,
    has: &[&str],
    lacks: &[&str],
) -> Compiled {
    let (shop, compiled) = build(target, 2, Some(flags), text).unwrap();
    let code = shop.disassemble("ours.o").unwrap();
    let is_right =
        has.iter().all(|word| code.contains(word)) && !lacks.iter().any(|word| code.contains(word));
    assert!(is_right, "{target} {flags}:\n{code}");
    compiled
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_small_structure_is_stored_at_its_own_size() {
    for size in [3, 5, 6, 7, 12] {
        let text = format!(
            "int printf(const char *, ...); typedef struct {{ char bytes[{size}]; }} Row;
             Row rows[2] = {{{{0}}, {{7}}}};
             __attribute__((noinline)) void put(Row *to, Row row) {{ *to = row; }}
             int main() {{ put(rows, (Row){{1, 2, 3}}); printf(\"%d %d\", rows[0].bytes[2], rows[1].bytes[0]); }}"
        );
        assert_prints("x86_64", Some(""), &text, NOTHING, "3 7");
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_load_stays_above_the_release_of_its_stack_memory() {
    let text = "void fill(long *);
        long f(long n, long k) { long s = 0; while (k--) { long x; { long v[n]; fill(v); x = v[0]; } s += x; } return s; }";
    let (shop, compiled) = build("x86_64", 2, Some("-fno-unroll-loops"), text).unwrap();
    let code = shop.disassemble("ours.o").unwrap();
    let after_call = code.split_once("callq").unwrap().1;
    assert!(after_call.find("(%r").unwrap() < after_call.find(", %rsp").unwrap(), "{code}");
    assert_eq!(compiled.fallbacks, 0);
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn short_vectors_do_not_reach_the_legalizer() {
    for (ty, value) in [
        ("<2 x i32>", "<i32 1, i32 2>"),
        ("<4 x i8>", "splat (i8 9)"),
        ("<2 x float>", "<float 1.0, float 2.0>"),
    ] {
        let text = format!(
            "define void @f(ptr %p) {{ store {ty} {value}, ptr %p ret void }} define void @g() {{ ret void }}"
        );
        let (_, compiled) = build("x86_64", 2, None, &text).unwrap();
        assert_eq!((compiled.functions, compiled.fallbacks), (2, 1));
        assert!(
            compiled.messages.contains("in.ll:1:26: `f`") && compiled.messages.contains(ty),
            "{compiled:?}"
        );
    }
    let text = "int printf(const char *, ...); typedef struct { float x, y; } Point;
        __attribute__((weak)) Point f(void) { return (Point){1, 2}; } int main() { printf(\"%g\", f().y); }";
    assert_prints("x86_64", Some(""), text, NOTHING, "2");
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_protector_stands_between_a_buffer_and_all_else() {
    let text = "void fill(char *, int), use(long *);
        long f(int n) { long first = 0; char buffer[16]; long last = 0; use(&first); use(&last); fill(buffer, n); return first + last; }";
    let main = "#include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        long f(int);
        void fill(char *p, int n) { memset(p, 1, n); }
        void use(long *p) {}
        void __stack_chk_fail(void) { puts(\"caught\"); fflush(stdout); _exit(0); }
        int main() { printf(\"%ld \", f(16)); printf(\"%ld\", f(32)); }";
    for target in Target::processors() {
        assert_prints(
            target.name,
            Some("-fstack-protector-strong"),
            text,
            ("main.c", main),
            "0 caught\n",
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn odd_widths_are_reversed_and_rotated() {
    for (call, expected) in
        [("bitreverse.i13(i13 %x)", "964\n"), ("fshl.i13(i13 %x, i13 %x, i13 %x)", "269\n")]
    {
        let text = format!(
            "{PRINT}define i64 @f(i32 %a) {{ %x = trunc i32 %a to i13 %r = call i13 @llvm.{call} %z = zext i13 %r to i64 ret i64 %z }}
             define i32 @main() {{ %r = call i64 @f(i32 1234) call i32 (ptr, ...) @printf(ptr @format, i64 %r) ret i32 0 }}"
        );
        ["riscv64", "aarch64", "x86_64"]
            .iter()
            .for_each(|target| assert_prints(target, None, &text, NOTHING, expected));
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn the_layout_of_the_text_does_not_matter() {
    let text = format!(
        "{PRINT}define internal fastcc i32 @f(i1 %c,i32 %a,ptr %p) {{\nentry:\nbr i1 %c, label %t, label %j\nt:\nbr label %j\nj:\n\
         %v = phi ptr [ %p, %entry ], [ null, %t ]\n%n = ptrtoint ptr %v to i32\n%m = call i32\n@llvm.smax.i32(i32 %n,\n\
         i32 %a) /* a ; remark */ ret i32 %m\n}}\n\
         define i32 @main(){{%r=call fastcc i32@f(i1 1,i32 9,ptr null)call i32(ptr,...)@printf(ptr@format,i32 %r)ret i32 0}}"
    );
    for target in ["mipsel", "armv7", "x86_64"] {
        assert_prints(target, None, &text, NOTHING, "9\n");
        assert_eq!(build(target, 0, None, &text).unwrap().1.messages, "");
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn what_the_rules_do_not_serve_is_compiled_as_asked() {
    const PACKED: &str =
        "struct __attribute__((packed)) P { char c; int i; }; int f(struct P *p) { return p->i; }";
    const PRODUCT: &str = "float f(float a, float b) { return a * b; }";
    const CALL: &str = "int f(int (*g)(void)) { return g() + 1; }";
    const GLOBAL: &str = "int g; int f(void) { return g; }";
    const IMPORT: &str = "__declspec(dllimport) extern int v; int f(void) { return v; }";
    let rows: &[(&str, &str, &str, &str, &str)] = &[
        ("x86_64", "--target=x86_64-pc-windows-msvc", IMPORT, "__imp_v", "@"),
        ("x86_64", "-mcmodel=large -fno-pic", GLOBAL, "movabsq", "R_X86_64_PC32"),
        ("x86_64", "-mretpoline", CALL, "retpoline", "*%r"),
        ("x86_64", "-fsanitize=kcfi", CALL, "ud2", "@"),
        ("x86_64", "-mx32", GLOBAL, "elf32", "elf64"),
        ("aarch64", "-mstrict-align", PACKED, "ldrb", "ldur"),
        ("aarch64", "-mspeculative-load-hardening", PACKED, "csdb", "@"),
        ("mipsel", "-msoft-float", PRODUCT, "__mulsf3", "mul.s"),
        ("mipsel", "-mabicalls -fPIC -Xclang -pic-level -Xclang 2", GLOBAL, "_gp_disp", "@"),
        ("armv7", "-mfloat-abi=soft", PRODUCT, "__aeabi_fmul", "vmul"),
        ("riscv64", "-march=rv64imac_zdinx -mabi=lp64", PRODUCT, "a0, a0, a1", "fa0"),
    ];
    for &(target, flags, text, has, lacks) in rows {
        let compiled = assert_code(target, flags, text, &[has], &[lacks]);
        assert_eq!(compiled.fallbacks, compiled.functions, "{target} {flags}");
    }
    let medany = assert_code("riscv64", "-mcmodel=medany -fno-pic", GLOBAL, &["auipc"], &["lui"]);
    assert_eq!(medany.messages, "");
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn each_lane_keeps_the_value_with_which_it_left_a_loop() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %base) {
        entry: %id = call i32 @llvm.amdgcn.workitem.id.x() br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %loop]
          %same = call i32 @llvm.amdgcn.readfirstlane(i32 %i)
          %next = add i32 %i, 1 %more = icmp ult i32 %i, %id br i1 %more, label %loop, label %exit
        exit: %at = getelementptr i32, ptr addrspace(1) %base, i32 %same
          store i32 %id, ptr addrspace(1) %at ret void }";
    let (_, compiled) = build("amdgcn", 2, None, text).unwrap();
    assert_eq!((compiled.fallbacks, compiled.whole_module_warning()), (1, None));
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn rules_for_another_machine_need_no_list_of_their_own() -> Result<()> {
    let shop = Workshop::new(GISEL, Target::named("riscv64")?, 2)?;
    shop.write(
        "target.ron",
        "[Target(riscv32, {triples: [\"riscv32\"], pointer: 32}), Bank(gprb), Class(gpr, gprb, 32),
          Values(gprb, [s32, p0], gpr), Inst(ADD, {d: gpr}, {a: gpr, b: gpr}), Rule(add, G_ADD(a, b), ADD(a, b))]",
    )?;
    let source = shop.write(
        "in.c",
        "int sum(int a, int b) { return a + b; } int less(int a, int b) { return a - b; }",
    )?;
    shop.emit_ir(&source, "--target=riscv32-linux-gnu -march=rv32gc", "in.ll")?;
    let compiled = shop.compile("in.ll", "ours.o", &["--rules=."])?;
    assert_eq!((compiled.functions, compiled.fallbacks), (2, 1), "{compiled:?}");
    assert!(shop.disassemble("ours.o")?.contains("elf32-littleriscv"));
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_later_function_can_take_the_address_of_a_numbered_block() {
    let text = format!(
        "{PRINT}define i32 @f(ptr %to) {{ indirectbr ptr %to, [label %1, label %2]  1: ret i32 1  2: ret i32 2 }}
         define i32 @main() {{ %r = call i32 @f(ptr blockaddress(@f, %2))
           call i32 (ptr, ...) @printf(ptr @format, i32 %r) ret i32 0 }}"
    );
    Target::processors().for_each(|target| assert_prints(target.name, None, &text, NOTHING, "2\n"));
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_load_at_the_end_of_a_page_reads_no_further() {
    let each = |item: fn(u32) -> String| (1..=8).map(|bytes| item(8 * bytes)).collect::<String>();
    let text = each(|bits| {
        let top = bits - 8;
        format!("define i32 @top{bits}(ptr %p) {{ %v = load i{bits}, ptr %p, align 1  %t = lshr i{bits} %v, {top}
                   %is = icmp eq i{bits} %t, 7  %r = zext i1 %is to i32  ret i32 %r }}\n")
    });
    let main = format!(
        "#include <stdio.h>
         #include <sys/mman.h>
         int main() {{ char *end = (char *)mmap(0, 1 << 17, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 16);
           mprotect(end, 1 << 16, 0); end[-1] = 7; {} }}",
        each(|bits| format!("int top{bits}(char *); printf(\"%d\", top{bits}(end - {bits} / 8));"))
    );
    Target::processors()
        .for_each(|target| assert_prints(target.name, None, &text, ("main.c", &main), "11111111"));
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn rules_that_list_nothing_do_not_serve_everything() -> Result<()> {
    let shop = Workshop::new(GISEL, Target::named("riscv64")?, 2)?;
    shop.write(
        "target.ron",
        "[Target(bare, {pointer: 64}), Bank(gprb), Class(gpr, gprb, 64), Values(gprb, [s64], gpr)]",
    )?;
    let source = shop.write("in.c", "long same(long a) { return a; }")?;
    for (flags, fallbacks) in
        [("", 0), ("-mcmodel=medany", 1), ("-march=rv64imac_zdinx -mabi=lp64", 1)]
    {
        shop.emit_ir(&source, flags, "in.ll")?;
        assert_eq!(
            shop.compile("in.ll", "ours.o", &["--rules=."])?.fallbacks,
            fallbacks,
            "{flags}"
        );
    }
    shop.emit_ir(&source, "-fno-pic", "in.ll")?;
    let error = shop.compile("in.ll", "ours.o", &["--features=+medany"]).unwrap_err();
    assert!(format!("{error:#}").contains("llc has no feature `medany`"), "{error:#}");
    Ok(())
}
