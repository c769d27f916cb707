//! Small operations at many types, through `gisel compile` and through SelectionDAG.
//!
//! This is the evidence for the lists in `llc.ron`. The generator does not read them: what they
//! leave out goes to SelectionDAG, and what they list must give the same results.

use crate::{GISEL, on_each_processor, seed};
use harness::{Result, Target, user::Workshop};
use std::{fmt::Write, path::Path};

const DRIVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/round_trip/programs/constructs.c");

/// A module of functions `(out, a, b)`, and the table through which the driver calls them.
#[derive(Default)]
pub struct Cases {
    text: String,
    rows: Vec<String>,
}

impl Cases {
    /// `width` says which values the driver gives: integers of so many bits, or doubles for 0.
    pub fn add(&mut self, name: &str, width: u32, body: &str) {
        let (n, length) = (self.rows.len(), name.len() + 1);
        _ = writeln!(self.text, "@name{n} = constant [{length} x i8] c\"{name}\\00\"");
        _ = writeln!(
            self.text,
            "define void @f{n}(ptr %out, ptr %pa, ptr %pb) {{\n{body}\nret void\n}}"
        );
        self.rows.push(format!("{{ptr, ptr, i32}} {{ptr @name{n}, ptr @f{n}, i32 {width}}}"));
    }

    pub fn module(self) -> String {
        let (count, rows) = (self.rows.len() + 1, self.rows.join(",\n"));
        let table =
            format!("[{count} x {{ptr, ptr, i32}}] [{rows}, {{ptr, ptr, i32}} zeroinitializer]");
        format!("{}@cases = constant {table}\n", self.text)
    }

    /// `steps` makes `%r` from `%a` and `%b`. In them `T` is the type and `W` its width.
    fn integer(&mut self, width: u32, steps: &str) {
        let (ty, whole) = (format!("i{width}"), format!("i{}", width.next_power_of_two().max(8)));
        let cast = |opcode| if ty == whole { "bitcast" } else { opcode };
        let (narrow, zero, sign) = (cast("trunc"), cast("zext"), cast("sext"));
        let steps = steps.replace('T', &ty).replace('W', &width.to_string());
        let body = format!(
            "%wa = load {whole}, ptr %pa  %a = {narrow} {whole} %wa to {ty}
             %wb = load {whole}, ptr %pb  %b = {narrow} {whole} %wb to {ty}
             {steps}
             %z = {zero} {ty} %r to {whole}  store {whole} %z, ptr %out
             %s = {sign} {ty} %r to {whole}  %next = getelementptr i8, ptr %out, i32 32
             store {whole} %s, ptr %next"
        );
        self.add(&steps, width, &body);
    }

    /// The same for floats. Any NaN counts as any other.
    fn float(&mut self, ty: &str, steps: &str) {
        let (from, to) = match ty {
            "double" => ("bitcast", "bitcast"),
            "half" | "float" => ("fptrunc", "fpext"),
            _ => ("fpext", "fptrunc"),
        };
        let steps = steps.replace('T', ty);
        let body = format!(
            "%wa = load double, ptr %pa  %a = {from} double %wa to {ty}
             %wb = load double, ptr %pb  %b = {from} double %wb to {ty}
             {steps}
             %wr = {to} {ty} %r to double  %nan = fcmp uno double %wr, 0.0
             br i1 %nan, label %end, label %keep
             keep: store double %wr, ptr %out  br label %end
             end:"
        );
        self.add(&steps, 0, &body);
    }

    fn integers(&mut self, width: u32, rng: &mut fastrand::Rng) {
        let constant = rng.i64(2..1 << (width.clamp(3, 40) - 1));
        let mut add = |steps: &str| self.integer(width, steps);
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            add(&format!("%r = {op} T %a, %b"));
            add(&format!("%r = {op} T %a, -{constant}"));
        }
        for op in ["shl", "lshr", "ashr"] {
            add(&format!(
                "%in = icmp ult T %b, W  %n = select i1 %in, T %b, T 0  %r = {op} T %a, %n"
            ));
            add(&format!("%r = {op} T %a, {}", rng.u32(..width)));
        }
        for op in ["udiv", "sdiv", "urem", "srem"].iter().filter(|_| (3..=64).contains(&width)) {
            add(&format!(
                "%up = add T %b, 1  %ok = icmp ugt T %up, 1  %d = select i1 %ok, T %b, T 3  %r = {op} T %a, %d"
            ));
            [2, constant].iter().for_each(|by| add(&format!("%r = {op} T %a, {by}")));
        }
        for test in ["eq", "slt", "sge", "ult", "ugt"] {
            add(&format!("%c = icmp {test} T %a, %b  %r = select i1 %c, T 1, T %a"));
            add(&format!("%c = icmp {test} T %a, {constant}  %r = select i1 %c, T %b, T %a"));
        }
        add("%r = freeze T %a");
        add("br label %top top: switch T %a, label %other [T 0, label %join T -1, label %join] \
             other: br label %join join: %r = phi T [%b, %top], [%b, %top], [%a, %other]");
        for name in ["smin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
            add(&format!("%r = call T @llvm.{name}(T %a, T %b)"));
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            add(&format!(
                "%p = call {{T, i1}} @llvm.{name}.with.overflow(T %a, T %b)  %v = extractvalue {{T, i1}} %p, 0 \
                 %o = extractvalue {{T, i1}} %p, 1  %r = select i1 %o, T %b, T %v"
            ));
        }
        for call in [
            "abs(T %a, i1 0)",
            "ctlz(T %a, i1 0)",
            "cttz(T %a, i1 0)",
            "ctpop(T %a)",
            "bitreverse(T %a)",
        ] {
            add(&format!("%r = call T @llvm.{call}"));
        }
        for call in [
            "fshl(T %a, T %a, T %b)",
            "fshr(T %a, T %a, T %b)",
            "fshl(T %a, T %b, T %b)",
            "fshr(T %b, T %a, T 1)",
        ] {
            add(&format!("%r = call T @llvm.{call}"));
        }
        if width > 1 {
            ["scmp", "ucmp"]
                .iter()
                .for_each(|name| add(&format!("%r = call T @llvm.{name}(T %a, T %b)")));
        }
        if width.is_multiple_of(16) {
            add("%r = call T @llvm.bswap(T %a)");
        }
        for op in ["sitofp", "uitofp"].iter().filter(|_| width <= 64) {
            add(&format!(
                "%at = getelementptr i8, ptr %out, i32 48  %f = {op} T %a to double  store double %f, ptr %at \
                 %g = {op} T %b to float  %to = getelementptr i8, ptr %at, i32 8  store float %g, ptr %to  %r = freeze T %a"
            ));
        }
        if width <= 64 {
            add("%p = getelementptr i16, ptr null, T %a  %r = ptrtoint ptr %p to T");
        }
    }

    /// A store must leave the bytes round it alone, and a load must read no others.
    fn accesses(&mut self, width: u32) {
        for align in [1, 4, 16] {
            let place = format!("%at = getelementptr i8, ptr %out, i32 {}", 16 + align % 16);
            let steps = format!(
                "{place}  %v = load i{width}, ptr %pa, align {align}  store i{width} %v, ptr %at, align {align}"
            );
            self.add(&steps, width, &steps);
            let steps =
                format!("{place}  store i{width} 81985529216486895, ptr %at, align {align}");
            self.add(&steps, width, &steps);
            self.integer(width, &format!("%r = load T, ptr %pb, align {align}"));
        }
    }

    fn floats(&mut self, ty: &str) {
        let mut add = |steps: &str| self.float(ty, steps);
        ["fadd", "fsub", "fmul", "fdiv", "frem"]
            .iter()
            .for_each(|op| add(&format!("%r = {op} T %a, %b")));
        add("%r = fneg T %a");
        for test in "oeq one olt oge ord ueq une ugt ule uno".split(' ') {
            add(&format!("%c = fcmp {test} T %a, %b  %r = select i1 %c, T %a, T %b"));
        }
        for name in "fabs sqrt floor ceil trunc rint nearbyint round sin exp log".split(' ') {
            add(&format!("%r = call T @llvm.{name}(T %a)"));
        }
        for name in ["copysign", "minnum", "maxnum", "pow"] {
            add(&format!("%r = call T @llvm.{name}(T %a, T %b)"));
        }
        add("%r = call T @llvm.fma(T %a, T %b, T %a)");
        add("%r = call T @llvm.ldexp(T %a, i32 -3)");
        add("%r = call T @llvm.powi(T %a, i32 2)");
        for classes in [3, 96, 504, 516, 264] {
            add(&format!(
                "%c = call i1 @llvm.is.fpclass(T %a, i32 {classes})  %r = select i1 %c, T %b, T %a"
            ));
        }
        for (sign, bits) in
            ["s", "u"].into_iter().flat_map(|sign| [8, 16, 32, 64].map(|bits| (sign, bits)))
        {
            let bound =
                2f64.powi(bits - i32::from(sign == "s")).min(if ty == "half" { 6e4 } else { 1e20 });
            let least = if sign == "s" { -bound } else { -1.0 };
            add(&format!(
                "%low = fcmp ogt double %wa, {least:.1}  %high = fcmp olt double %wa, {bound:.1}  %in = and i1 %low, %high \
                 br i1 %in, label %go, label %end  go: %n = fpto{sign}i T %a to i{bits}  %r = {sign}itofp i{bits} %n to T"
            ));
        }
    }

    fn vectors(&mut self, lanes: u32, lane: &str) {
        let ops: &[&str] = if lane.starts_with('i') { &["add", "xor"] } else { &[] };
        let constant =
            (1..=lanes).map(|n| format!("{lane} {n}{}", if ops.is_empty() { ".0" } else { "" }));
        let constant = format!("%r = freeze T <{}>", constant.collect::<Vec<_>>().join(", "));
        let fixed = [
            constant,
            "%r = freeze T zeroinitializer".into(),
            "%r = freeze T %a".into(),
            format!("%x = extractelement T %a, i32 1  %r = insertelement T %b, {lane} %x, i32 0"),
            format!("%r = shufflevector T %a, T %b, <{lanes} x i32> zeroinitializer"),
        ];
        for steps in fixed.into_iter().chain(ops.iter().map(|op| format!("%r = {op} T %a, %b"))) {
            let steps = format!(
                "%a = load T, ptr %pa  %b = load T, ptr %pb  {steps}  store T %r, ptr %out"
            );
            let steps = steps.replace('T', &format!("<{lanes} x {lane}>"));
            self.add(&steps, 8, &steps);
        }
    }
}

fn module(target: &Target, rng: &mut fastrand::Rng) -> String {
    let (mut cases, is_wide) = (Cases::default(), target.name.ends_with("64"));
    let odd = [rng.u32(2..8), rng.u32(9..32), rng.u32(33..64), rng.u32(65..128)];
    // A 32-bit machine's library has no routines for 128 bits.
    for width in
        [1, 8, 16, 32, 64, 128].into_iter().chain(odd).filter(|&width| is_wide || width <= 64)
    {
        cases.integers(width, rng);
    }
    (1..=16).for_each(|bytes| cases.accesses(8 * bytes));
    let more: &[&str] = match target.name {
        "x86_64" => &["x86_fp80"],
        "aarch64" | "riscv64" => &["fp128"],
        _ => &[],
    };
    ["float", "double"].iter().chain(more).for_each(|ty| cases.floats(ty));
    for (lanes, lane) in [
        (2, "i8"),
        (3, "i32"),
        (8, "i8"),
        (4, "i16"),
        (2, "i32"),
        (16, "i8"),
        (4, "i32"),
        (2, "i64"),
        (2, "float"),
        (2, "double"),
    ] {
        cases.vectors(lanes, lane);
    }
    cases.module()
}

fn compare(target: &Target, level: u8) -> Result<()> {
    let shop = Workshop::new(GISEL, target, level)?;
    agree(&shop, target, &module(target, &mut seed(level.into())))
}

/// Runs a module of cases as the workshop compiles it, and as SelectionDAG does.
pub fn agree(shop: &Workshop, target: &Target, module: &str) -> Result<()> {
    let source = shop.write("cases.ll", module)?;
    shop.clang(Path::new(DRIVER), "-O2", "-c", "driver.o")?;
    shop.clang(&source, "-w -O2 -Xclang -disable-llvm-passes", "-c", "judge.o")?;
    let model = if target.static_only { "static" } else { "pic" };
    let compiled = shop.compile(
        "cases.ll",
        "ours.o",
        &["--target", target.name, "--relocation-model", model],
    )?;
    anyhow::ensure!(
        compiled.whole_module_warning().is_none(),
        "{:?}",
        compiled.whole_module_warning()
    );
    let (ours, all) = (compiled.functions - compiled.fallbacks, compiled.functions);
    anyhow::ensure!(3 * ours > all, "only {ours} of {all} functions were ours");
    let [expected, printed] = ["judge.o", "ours.o"].map(|object| shop.run(&["driver.o", object]));
    let (expected, printed) = (expected?, printed?);
    let wrong = expected.lines().zip(printed.lines()).filter(|(a, b)| a != b);
    let wrong: Vec<_> = wrong.map(|(line, _)| line).collect();
    anyhow::ensure!(expected == printed, "these differ from SelectionDAG:\n{}", wrong.join("\n"));
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn operations_and_accesses_of_every_width_agree_with_selection_dag() {
    on_each_processor(compare);
}
