//! Common operations on vectors stay in vector registers. tests/programs/vectors.c checks what they compute.

use harness::{Result, process};
use std::fs;

/// Each reads `%a` and `%b` of its first type, and gives `%r` of its second.
const CASES: [(&str, &str, &str); 9] = [
    ("<16 x i16>", "<16 x i16>", "%r = mul T %a, %b"),
    ("<4 x i8>", "<4 x i8>", "%r = add T %a, %b"),
    ("<8 x i32>", "<8 x i32>", "%r = ashr T %a, splat (i32 3)"),
    ("<16 x i8>", "<16 x i32>", "%r = sext T %a to <16 x i32>"),
    ("<8 x i32>", "<8 x i8>", "%r = trunc T %a to <8 x i8>"),
    ("<4 x float>", "<4 x double>", "%r = fpext T %a to <4 x double>"),
    (
        "<4 x i32>",
        "<4 x i32>",
        "%r = shufflevector T %a, T %b, <4 x i32> <i32 1, i32 3, i32 5, i32 7>",
    ),
    ("<8 x i32>", "<8 x i16>", "%c = icmp ult T %a, %b\n%r = zext <8 x i1> %c to <8 x i16>"),
    ("<8 x float>", "<8 x float>", "%c = fcmp ule T %a, %b\n%r = select <8 x i1> %c, T %b, T %a"),
];

/// What in a listing shows that a lane went to a general register, or a vector to the stack.
const DETOURS: [&str; 6] = ["PEXTRW", "MOVPDI2DI", "MOVPQIto64", "UMOV", "rsp", " sp,"];

#[test]
fn vectors_do_not_go_lane_by_lane() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [input, listing, object] =
        ["in.ll", "listing", "out.o"].map(|name| folder.path().join(name));
    for target in ["x86_64", "aarch64"] {
        for (from, to, body) in CASES {
            let text = format!(
                "target triple = \"{target}-unknown-linux-gnu\"\ndefine void @f(ptr %p, ptr %q) {{\n\
                 %a = load T, ptr %p\n%b = load T, ptr %q\n{body}\nstore {to} %r, ptr %p\nret void\n}}\n"
            );
            fs::write(&input, text.replace('T', from))?;
            let mut command = super::gisel("compile", target);
            command
                .arg(&input)
                .args(["--no-fallback", "--listing"])
                .arg(&listing)
                .arg("-o")
                .arg(&object);
            process::stdout(&mut command)?;
            let code = process::read(&listing)?;
            assert!(code.contains("vector_") || code.contains("_lanes"), "{body}\n{code}");
            assert!(!DETOURS.iter().any(|detour| code.contains(detour)), "{body}\n{code}");
        }
    }
    Ok(())
}
