//! `gisel verify` as a user calls it. These tests need z3.
#![cfg(feature = "cli")]

use serde_json::{Value, json};
use std::{fs, process::Command};

const RULES: &str = r#"[
  Target(tiny, {triples: ["tiny"], pointer: 32}), Bank(gprb), Class(gpr, gprb, 32), Values(gprb, s32, gpr),
  Inst(SUB, {d: gpr}, {a: gpr, b: gpr}, {sem: "a - b"}),
  Inst(MUL, {d: gpr}, {a: gpr, b: gpr}),
  Rule(right, G_SUB(a, b), SUB(a, b)),
  Rule(wrong, G_XOR(a, b), SUB(a, b)),
  Rule(silent, G_MUL(a, b), MUL(a, b)),
  Rule(vouched, G_UMULH(a, b), MUL(a, b), {trusted: "the manual says so"}),
  Combine(shared, G_ADD(x, 0), x),
]"#;

/// The exit status, all that was printed, and the statistics.
fn verify(arguments: &[&str]) -> (i32, String, Option<Value>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("target.ron"), RULES).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args(["verify", "--rules", ".", "--no-cache", "--stats", "stats.json"]).args(arguments);
    let output = command.env("NO_COLOR", "1").current_dir(&folder).output().unwrap();
    let stats = fs::read(folder.path().join("stats.json")).ok();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (
        output.status.code().unwrap(),
        printed,
        stats.map(|stats| serde_json::from_slice(&stats).unwrap()),
    )
}

#[test]
fn a_refuted_rule_fails_the_run_and_is_counted() {
    let (status, printed, stats) = verify(&[]);
    assert_eq!(status, 1);
    for part in ["`wrong` is wrong", "target.ron:6:28", "inputs: a = ", "`MUL` has no semantics"] {
        assert!(printed.contains(part), "{printed}");
    }
    let counts = |rules, proved, others| {
        json!({"rules": rules, "proved": proved, "declining": 0, "trusted": others, "refuted": others,
               "unknown": 0, "vacuous": 0, "unmodelled": others})
    };
    let mut all = counts(5, 2, 1);
    (all["selection"], all["combine"]) = (counts(4, 1, 1), counts(1, 1, 0));
    all["lowering"] = counts(0, 0, 0);
    assert_eq!(stats, Some(all));
    assert!(printed.contains("1 of 4 selection rules") && printed.contains("1 of 1 combine rules"));
}

#[test]
fn a_rule_that_is_not_proved_fails_unless_it_is_trusted() {
    assert_eq!(verify(&["--rule", "right", "--rule", "silent"]).0, 1);
    let (status, printed, _) = verify(&["--rule", "right", "--rule", "vouched"]);
    assert!(
        status == 0 && printed.contains("`vouched` is trusted: the manual says so"),
        "{printed}"
    );
    assert_eq!(verify(&["--rule", "vouched", "--strict"]).0, 1);
    assert_eq!(verify(&["--rule", "right", "--strict"]).0, 0);
}

#[test]
fn a_misspelt_rule_is_a_wrong_call() {
    let (status, printed, stats) = verify(&["--rule", "rigth"]);
    assert!(
        status == 2 && printed.contains("did you mean `right`") && stats.is_none(),
        "{printed}"
    );
}

/// Runs a command on a bundled target's rules, with `planted` before its lowering rules.
fn with_planted(target: &str, planted: &str, arguments: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    let tables = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tables");
    for name in [target, "shared", "generic"] {
        let copied =
            Command::new("cp").arg("-r").arg(tables.join(name)).arg(folder.path()).status();
        assert!(copied.unwrap().success());
    }
    let path = folder.path().join(target).join("lowering.ron");
    let rules = fs::read_to_string(&path).unwrap();
    fs::write(path, rules.replacen("\n[\n", &format!("\n[\n{planted},\n"), 1)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args(arguments).args(["--rules", target]);
    let output = command.env("NO_COLOR", "1").current_dir(&folder).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A rule with `@` in it, a right filling, a wrong one, and what is said of that.
const LOWERINGS: [(&str, &str, &str, &str); 13] = [
    ("G_SMIN(a, b), G_SELECT(G_ICMP(@, a, b), a, b)", "slt", "ult", "result 0 is"),
    ("s1(G_SELECT(s1(c), a, 0)), G_AND(c, @)", "G_FREEZE(a)", "a", "poison"),
    (
        r#"G_STORE(s24(v), p), [G_STORE(s32(G_ZEXT(v)), p, {size: @})], {if: "memory_bits == w"}"#,
        "3",
        "4",
        "writes a byte",
    ),
    (
        r#"s32(G_LOAD(p)), G_LOAD(p, {align: @}), {if: "memory_bits == w && aligned"}"#,
        "4",
        "8",
        "undefined",
    ),
    (r#"s64(G_UDIV(a, b)), Call("@", a, b)"#, "__udivdi3", "__divdi3", "is wrong"),
    (r#"f64(G_FSIN(a)), Call("@", a)"#, "sin", "cos", "known only by its name"),
    (
        r#"f32(G_FLDEXP(a, s32(n))), Call("ldexpf", a, @)"#,
        "n",
        "s8(G_TRUNC(n))",
        "nothing is known",
    ),
    // Only a width or a constant that the rule itself names shows these.
    (
        r#"G_ADD(a, b), G_TRUNC(s64(G_ADD(G_ZEXT(a), G_ZEXT(b)))), {if: "w <= @"}"#,
        "64",
        "65",
        "is wrong",
    ),
    ("G_MUL(a, 33), G_ADD(G_SHL(a, @), a), {if: \"w > 8\"}", "5", "4", "is wrong"),
    ("v4s32(G_SUB(a, b)), G_ADD(G_ADD(a, G_XOR(b, -1)), @)", "1", "2", "lane 0 of result 0"),
    (
        "s32(G_LOAD(p, {order: acquire})), [Let(v, Result(G_LOAD(p, {order: monotonic}))), G_FENCE(@, 1), v], \
         {if: \"memory_bits == w\"}",
        "4",
        "5",
        "not as atomic",
    ),
    (
        "G_MUL(Halves(a0, a1), Halves(b0, b1)), \
         Join(G_MUL(a0, b0), G_ADD(@(a0, b0), G_ADD(G_MUL(a0, b1), G_MUL(a1, b0))))",
        "G_UMULH",
        "G_SMULH",
        "is wrong",
    ),
    ("f16(G_FSQRT(a)), G_FPTRUNC(G_FSQRT(f32(G_FPEXT(@))))", "a", "f16(G_FABS(a))", "is wrong"),
];

#[test]
fn lowering_rules_are_proved_at_their_widths_or_refuted() {
    let verify = |is_right: bool| {
        let (mut rules, mut arguments) = (Vec::new(), String::from("verify --no-cache --quick"));
        for (index, own) in LOWERINGS.iter().enumerate() {
            let rule = own.0.replace('@', if is_right { own.1 } else { own.2 });
            rules.push(format!("Lower(planted_{index}, {rule})"));
            arguments += &format!(" --rule planted_{index}");
        }
        with_planted("x86_64", &rules.join(",\n"), &Vec::from_iter(arguments.split(' ')))
    };
    let ((passes, right), (wrong_passes, wrong)) = (verify(true), verify(false));
    assert!(passes && !wrong_passes && !wrong.contains("proved at"), "{right}{wrong}");
    for (index, own) in LOWERINGS.iter().enumerate() {
        assert!(right.contains(&format!("planted_{index}: proved at ")), "{right}");
        let said = wrong.lines().find(|line| line.contains(&format!("`planted_{index}`")));
        assert!(said.is_some_and(|line| line.contains(own.3)), "{index}: {wrong}");
    }
}

#[test]
fn a_lowering_rule_fails_though_it_is_right_where_the_solver_is_asked() {
    let rules = [
        ("s1(G_ICMP(sle, s8(a), Imm(c))), G_ICMP(slt, a, \"c + 1\")", "with 127"),
        ("G_ADD(a, b), G_SUB(a, b), {if: \"w > 300 && w % 100 == 7\"}", "s307"),
        ("G_ROTL(a, s32(n)), G_ROTR(a, G_SUB(0, n)), {if: \"is_pow2(w) || w == 48\"}", "s48"),
        ("G_FSIN(a), Call(\"sinf\", a), {if: \"w >= 32\"}", "nothing is known"),
        (
            "s8(G_ATOMICRMW_XCHG(p, v)), [Loop([old], [Result(G_LOAD(p, {order: monotonic}))]), \
             Let([_, stored], G_ATOMIC_CMPXCHG_WITH_SUCCESS(p, old, v)), Until(stored, [old]), old]",
            "its loop goes on",
        ),
        (
            "s32(G_ABS(a)), [Loop([i], [s32(0)]), Let(j, G_ADD(i, 1)), Until(G_ICMP(eq, j, 2000), [j]), j]",
            "its loop has too many turns",
        ),
    ];
    let (mut planted, mut arguments) = (Vec::new(), String::from("verify --no-cache"));
    for (index, own) in rules.iter().enumerate() {
        planted.push(format!("Lower(planted_{index}, {})", own.0));
        arguments += &format!(" --rule planted_{index}");
    }
    let (_, printed) =
        with_planted("x86_64", &planted.join(",\n"), &Vec::from_iter(arguments.split(' ')));
    for (index, own) in rules.iter().enumerate() {
        let name = format!("`planted_{index}`");
        let said = printed.split("error: ").find(|error| error.starts_with(&name));
        let mut at = said.into_iter().flat_map(str::lines).filter(|line| !line.contains("Lower("));
        assert!(at.any(|line| line.contains(own.1)), "{index}: {printed}");
    }
}

#[test]
fn division_by_a_constant_is_proved_in_whole_words() {
    let arguments = ["verify", "--no-cache", "--rule", "divide_by_reciprocal"];
    let (passes, printed) = with_planted("riscv64", "Define(UNUSED, 0)", &arguments);
    assert!(passes && printed.contains("32, 64 bits"), "{printed}");
}

#[test]
fn a_plain_run_of_the_fuzzer_evaluates_a_trusted_lowering_rule() {
    // A power with a large even exponent is positive, and the largest `int` is odd.
    let rule = r#"Lower(planted, f64(G_FPOWI(a, s64(n))), G_FPOWI(a, s32(G_TRUNC_SSAT_S(n))), {trusted: "surely"})"#;
    let (passes, printed) =
        with_planted("wasm32", rule, &["fuzz", "--rule", "planted", "--cases", "300"]);
    assert!(
        !passes && printed.contains("once legal, byte") && printed.contains("planted"),
        "{printed}"
    );
}

#[test]
fn a_float_is_chosen_in_integer_registers_where_there_are_no_others() {
    let arguments = ["fuzz", "--rule", "from_unsigned_by_signed", "--cases", "40"];
    let (passes, printed) = with_planted("riscv64", "Define(UNUSED, 0)", &arguments);
    assert!(passes, "{printed}");
}

#[test]
fn a_call_moves_no_symbol_in_the_fuzzer() {
    let arguments = "fuzz --rule symbol_offset --rule absolute_element --cases 3000 --seed 1";
    let (passes, printed) =
        with_planted("x86_64", "Define(UNUSED, 0)", &Vec::from_iter(arguments.split(' ')));
    assert!(passes, "{printed}");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_fuzzer_runs_its_functions_on_the_host() {
    let fuzz = |planted: &str, more: &[&str]| {
        with_planted("x86_64", planted, &[&["fuzz", "--native"], more].concat())
    };
    let (passes, printed) = fuzz("Define(UNUSED, 0)", &["--cases", "1500"]);
    let count = printed.split(' ').nth(2).and_then(|count| count.parse::<u32>().ok());
    assert!(passes && count > Some(1000), "{printed}");

    // The semantics are those of a sum, and the bytes those of a difference.
    let wrong = r#"Inst(SUM, {d: gr32}, {a: gr32, b: gr32},
        {ties: {a: d}, defs: eflags, sem: {d: "a + b", eflags: "add_flags(a, b, false)"}, encoding: SUB32rr(d, a, b)}),
      Rule(planted, s32(G_ADD(a, b)), SUM(a, b), {priority: 9})"#;
    let (passes, printed) = fuzz(wrong, &["--rule", "planted", "--cases", "50"]);
    assert!(!passes && printed.contains("on the host, byte"), "{printed}");
}
