//! `gisel compile` and `gisel run` on our own back end, with no other program in reach.

use std::process::{Command, Output};
use std::{fs, path::Path};
use tempfile::TempDir;

const HELLO: &str = r#"
@format = private constant [10 x i8] c"%d %s %g\0A\00"
declare i32 @printf(ptr, ...)
declare double @cbrt(double)
define internal i32 @twice(i32 %x) noinline {
  %y = shl i32 %x, 1
  ret i32 %y
}
define i32 @main(i32 %count, ptr %words) {
  %second = getelementptr ptr, ptr %words, i64 1
  %word = load ptr, ptr %second
  %root = call double @cbrt(double 27.0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %count, ptr %word, double %root)
  %status = call i32 @twice(i32 %count)
  ret i32 %status
}"#;

struct Folder(TempDir);

impl Folder {
    /// One whose in.ll is a module for the host.
    fn new(ir: &str) -> Folder {
        let folder = tempfile::tempdir().unwrap();
        let triple = format!("target triple = \"{}-unknown-linux-gnu\"", std::env::consts::ARCH);
        fs::write(folder.path().join("in.ll"), format!("{triple}\n{ir}\n")).unwrap();
        Folder(folder)
    }

    fn gisel(&self, words: &str) -> Output {
        let mut gisel = Command::new(env!("CARGO_BIN_EXE_gisel"));
        gisel.args(words.split(' ')).env("PATH", "").current_dir(&self.0).output().unwrap()
    }

    fn read(&self, name: impl AsRef<Path>) -> Option<Vec<u8>> {
        fs::read(self.0.path().join(name)).ok()
    }

    /// What a run says that must fail and write nothing.
    fn refusal(&self, words: &str) -> String {
        let ended = self.gisel(words);
        assert_eq!((ended.status.code(), &ended.stdout[..]), (Some(1), &[][..]), "{ended:?}");
        String::from_utf8(ended.stderr).unwrap()
    }

    fn status(&self) -> Option<i32> {
        let ended = self.gisel("run in.ll --self-check");
        assert_eq!(String::from_utf8_lossy(&ended.stderr), "");
        ended.status.code()
    }
}

#[test]
fn run_passes_arguments_and_gives_the_status() {
    let ended = Folder::new(HELLO).gisel("run in.ll -- --first second");
    assert_eq!(
        (ended.status.code(), &ended.stdout[..]),
        (Some(6), &b"3 --first 3\n"[..]),
        "{ended:?}"
    );
}

#[test]
fn compile_writes_an_object_a_listing_and_times_whatever_the_jobs() {
    let folder = Folder::new(HELLO);
    let ended =
        folder.gisel("compile in.ll -o one.o --listing listing --stats stats --no-fallback");
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats").unwrap()).unwrap();
    assert_eq!((stats["backend"].as_str(), stats["functions"].as_u64()), (Some("own"), Some(2)));
    for stage in ["read", "backend", "legalize", "combine", "select", "allocate", "encode"] {
        assert!(stats[format!("{stage}_seconds")].is_f64(), "{stats}");
    }
    let listing = String::from_utf8(folder.read("listing").unwrap()).unwrap();
    assert!(
        ["twice:\n", "@printf", "; load (memory.ron:"].iter().all(|part| listing.contains(part)),
        "{listing}"
    );
    let two = folder.gisel("compile in.ll --jobs 2").stdout;
    assert!(two.starts_with(b"\x7fELF") && folder.read("one.o") == Some(two));
}

#[test]
fn what_is_wrong_or_lacking_is_located_and_leaves_no_output() {
    let with_body = |body: &str| format!("define i32 @main() {{\n{body}\nret i32 0\n}}");
    for (ir, words, said) in [
        (with_body("%x = add i32 %y, 1"), "compile in.ll -o out", "in.ll:3"),
        (
            with_body("call void asm \"nop\", \"\"()"),
            "compile in.ll -o out --no-fallback",
            "inline assembly",
        ),
        (
            with_body("call void asm \"nop\", \"\"()"),
            "compile in.ll -o out",
            "needs the llc of LLVM",
        ),
        (with_body("call void asm \"nop\", \"\"()"), "compile in.ll -o out", "inline assembly"),
        (with_body("call void asm \"nop\", \"\"()"), "run in.ll", "in.ll:3"),
        (
            with_body("%x = alloca [4000000000 x i8]\nstore volatile i8 0, ptr %x"),
            "run in.ll",
            "at most 1 GiB",
        ),
        (
            with_body("call void @absent()") + "\ndeclare void @absent()",
            "run in.ll",
            "nothing defines `absent`",
        ),
        ("@main = global i32 0".into(), "run in.ll", "no `main`"),
        (with_body(""), "run in.ll --library absent.so", "absent.so"),
        (with_body(""), "compile in.ll -o out --listing in.ll", "--listing"),
    ] {
        let folder = Folder::new(&ir);
        let ended = folder.gisel(words);
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(
            matches!(ended.status.code(), Some(1 | 2)) && message.contains(said),
            "{ir}: {message}"
        );
        assert_eq!(folder.read("out"), None);
    }
}

/// clang never writes these.
#[test]
fn unusual_calls_and_jumps_run() {
    let many_results = "
        define { i64, i8, double, i128, i64, i64, i64, i64, i64, i64, i64 } @many(i64 %x) noinline {
          %all = insertvalue { i64, i8, double, i128, i64, i64, i64, i64, i64, i64, i64 } zeroinitializer, i64 %x, 10
          ret { i64, i8, double, i128, i64, i64, i64, i64, i64, i64, i64 } %all
        }
        define i64 @wide(i8 %a, i300 %x, <3 x i16> %v, <5 x i1> %m) noinline {
          %top = lshr i300 %x, 290
          %t = trunc i300 %top to i64
          %lane = extractelement <3 x i16> %v, i32 2
          %l = zext i16 %lane to i64
          %bit = extractelement <5 x i1> %m, i32 4
          %sum = add i64 %t, %l
          %r = select i1 %bit, i64 %sum, i64 0
          ret i64 %r
        }
        define i32 @main() {
          %x = shl i300 30, 290
          %w = call i64 @wide(i8 0, i300 %x, <3 x i16> <i16 1, i16 2, i16 12>, <5 x i1> <i1 0, i1 0, i1 0, i1 0, i1 1>)
          %all = call { i64, i8, double, i128, i64, i64, i64, i64, i64, i64, i64 } @many(i64 %w)
          %last = extractvalue { i64, i8, double, i128, i64, i64, i64, i64, i64, i64, i64 } %all, 10
          %r = trunc i64 %last to i32
          ret i32 %r
        }";
    let next_argument = "
        define i32 @sum(i32 %count, ...) {
          %list = alloca [4 x i64]
          call void @llvm.va_start(ptr %list)
          br label %next
        next:
          %left = phi i32 [ %count, %0 ], [ %fewer, %next ]
          %sum = phi i32 [ 0, %0 ], [ %more, %next ]
          %a = va_arg ptr %list, i32
          %b = va_arg ptr %list, double
          %c = fptosi double %b to i32
          %d = mul i32 %a, %c
          %more = add i32 %sum, %d
          %fewer = sub i32 %left, 1
          %done = icmp eq i32 %fewer, 0
          br i1 %done, label %end, label %next
        end:
          ret i32 %more
        }
        declare void @llvm.va_start(ptr)
        define i32 @main() {
          %r = call i32 (i32, ...) @sum(i32 10, PAIRS i32 3, double 5.0)
          ret i32 %r
        }"
    .replace("PAIRS", &"i32 1, double 3.0, ".repeat(9));
    let shared_targets = "
        @places = global [2 x ptr] [ptr blockaddress(@main, %again), ptr blockaddress(@main, %end)]
        define i32 @main() {
          %first = load volatile ptr, ptr @places
          indirectbr ptr %first, [label %again, label %end]
        again:
          %n = phi i32 [ 30, %0 ], [ %next, %again ]
          %next = add i32 %n, 1
          %is_last = icmp eq i32 %next, 42
          %place = getelementptr ptr, ptr @places, i1 0
          %at = zext i1 %is_last to i64
          %entry = getelementptr ptr, ptr %place, i64 %at
          %to = load volatile ptr, ptr %entry
          indirectbr ptr %to, [label %again, label %end]
        end:
          %r = phi i32 [ 0, %0 ], [ %next, %again ]
          ret i32 %r
        }";
    for ir in [many_results, &next_argument, shared_targets] {
        assert_eq!(Folder::new(ir).status(), Some(42), "{ir}");
    }
}

#[test]
fn a_value_that_c_cannot_pass_is_not_guessed_at() {
    let said = |convention: &str, ty: &str, options: &str| {
        let folder =
            Folder::new(&format!("define {convention} {ty} @f({ty} %x) {{ ret {ty} %x }}"));
        let ended = folder.gisel(&format!("compile in.ll -o out.o{options}"));
        (ended.status.success(), String::from_utf8(ended.stderr).unwrap())
    };
    for ty in ["i160", "<3 x double>", "<8 x i1>", "<1 x i64>", "<3 x i8>", "{i8, i128}"] {
        // No `llc` is in reach to take it.
        assert!(!said("ccc", ty, "").0, "{ty}");
        let (is_compiled, warning) = said("ccc", ty, " --no-fallback");
        assert!(is_compiled && warning.contains("in.ll:2:") && warning.contains("other side"));
        assert_eq!(said("fastcc", ty, ""), (true, String::new()));
    }
    for ty in ["i128", "i17", "fp128", "{i64, double}"] {
        assert_eq!(said("ccc", ty, ""), (true, String::new()), "{ty}");
    }
}

#[test]
fn run_refuses_what_only_a_linker_can_do() {
    for global in
        ["@hook = global ptr @main, section \".init_array\"", "@__start_x = extern_weak global i8"]
    {
        let ended = Folder::new(&format!("{global}\ndefine i32 @main() {{ ret i32 0 }}"))
            .gisel("run in.ll");
        assert!(String::from_utf8(ended.stderr).unwrap().contains("needs a linker"), "{global}");
    }
}

#[test]
fn an_object_that_would_be_huge_is_refused() {
    for globals in [
        "@a = constant [2000000000 x i8] zeroinitializer",
        "@a = global i8 1, align 2147483648",
        "define void @f() align 2147483648 { ret void }",
        "@a = global [900000000 x i8] undef, section \"a\" @b = global [900000000 x i8] undef, section \"b\"",
    ] {
        let said = Folder::new(globals).refusal("compile in.ll --no-fallback");
        assert!(said.contains("in.ll:2:") && said.contains("passes 1 GiB"), "{said}");
    }
    let zeros = Folder::new("@a = global [1500000000 x i8] zeroinitializer, align 268435456");
    assert!((1..1000).contains(&zeros.gisel("compile in.ll --no-fallback").stdout.len()));
}

#[test]
fn a_global_that_no_object_can_hold_is_refused() {
    let run_first = |name: &str| {
        let entry = format!("{{ i32, ptr, ptr }} {{ i32 1, ptr {name}, ptr null }}");
        format!("@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{entry}]")
    };
    let compile = "compile in.ll --no-fallback";
    for (ir, words, what) in [
        ("@a = common global i32 1", compile, "can be `common`"),
        ("@a = common global ptr @main", "run in.ll", "can be `common`"),
        ("define common void @f() { ret void }", compile, "can be `common`"),
        ("define void @f() section \".bss\" { ret void }", compile, "only zeros"),
        ("@\"\\01\" = global i32 1", compile, "a name that is empty"),
        (&format!("@a = global i8 0 {}", run_first("@a")), "run in.ll", "must be a function"),
        (&format!("declare void @abort() {}", run_first("@abort")), "run in.ll", "must be defined"),
    ] {
        let said = Folder::new(&format!("{ir} define i32 @main() {{ ret i32 0 }}")).refusal(words);
        assert!(said.contains("in.ll:2:") && said.contains(what), "{ir}: {said}");
    }
    let unnamed = "@a = global i32 7, section \"\" define i32 @main() { ret i32 0 }";
    assert!(Folder::new(unnamed).gisel(compile).status.success());
    assert_eq!(Folder::new(unnamed).gisel("translate in.ll --function g").status.code(), Some(2));
}

/// A name as IR spells it, and what it stands for.
const ODD: [&str; 2] = [r"a b\0Aerror: \1B[31m\22é", "a b\nerror: \x1b[31m\"é"];

#[test]
fn odd_names_stay_text_in_objects_and_listings() {
    use object::{Object, ObjectSection, ObjectSymbol};
    let ir = r#"$"ODD" = comdat any
        @"ODD.data" = global i32 1, section "ODD", comdat($"ODD")
        declare void @"ODD.callee"(ptr)
        define void @"ODD"() comdat { call void @"ODD.callee"(ptr @"ODD.data") ret void }"#;
    let folder = Folder::new(&ir.replace("ODD", ODD[0]));
    let bytes = folder.gisel("compile in.ll --no-fallback --listing listing").stdout;
    let file = object::File::parse(&*bytes).unwrap();
    for ending in ["", ".data", ".callee"] {
        assert!(file.symbols().any(|own| own.name() == Ok(&format!("{}{ending}", ODD[1]))));
    }
    assert!(file.sections().any(|own| own.name() == Ok(ODD[1])));
    let listing = String::from_utf8(folder.read("listing").unwrap()).unwrap();
    assert_eq!(listing.matches(&ODD[1].escape_debug().to_string()).count(), 3, "{listing}");
}

#[test]
fn odd_names_stay_on_their_line_in_messages() {
    let huge = "global [2000000000 x i8] zeroinitializer, section \".bss.ODD\"";
    for ir in [
        "define void @f() \"ODD\" { ret void }",
        "define void @f() \"target-cpu\"=\"ODD\" { ret void }",
        "declare void @\"llvm.ODD\"() define void @f() { call void @\"llvm.ODD\"() ret void }",
        "@\"\\01ODD\" = global i8 0 @\"ODD\" = global i8 0",
        "target datalayout = \"ODD\"",
        "target triple = \"ODD\"",
        &format!("@a = {huge} @b = {huge}"),
    ] {
        let said = Folder::new(&ir.replace("ODD", ODD[0])).refusal("compile in.ll --no-fallback");
        assert!(said.lines().next().unwrap().contains(r"a b\nerror: \u{1b}[31m"), "{said}");
    }
}

#[test]
fn a_long_double_is_chosen_over_an_undefined_one() {
    let ir = "
define internal x86_fp80 @choose(i1 %set, i1 %wanted, ptr %p) noinline {
entry:
  br i1 %set, label %load, label %join
load:
  %loaded = load volatile x86_fp80, ptr %p
  br label %join
join:
  %maybe = phi x86_fp80 [ undef, %entry ], [ %loaded, %load ]
  %sure = load x86_fp80, ptr %p
  %chosen = select i1 %wanted, x86_fp80 %maybe, x86_fp80 %sure
  ret x86_fp80 %chosen
}
@seven = global x86_fp80 0xK4001E000000000000000
define i32 @main() {
  %chosen = call x86_fp80 @choose(i1 false, i1 false, ptr @seven)
  %status = fptosi x86_fp80 %chosen to i32
  ret i32 %status
}";
    assert_eq!(Folder::new(ir).status(), Some(7));
}
