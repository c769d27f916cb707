//! Operations on vectors and NEON's intrinsics, through both back ends and through SelectionDAG.
//!
//! This is the evidence for the vectors in aarch64's `llc.ron`. One run takes a quarter of the cases,
//! so four seeds in a row take them all.

use crate::constructs::{Cases, agree};
use crate::{GISEL, seed, seed_number};
use anyhow::Context;
use harness::user::{Way, Workshop};
use harness::{Result, Target};

const SHARES: u64 = 4;
/// The driver's cells hold no more.
const MOST_BITS: u32 = 512;
const INTEGERS: [u32; 4] = [8, 16, 32, 64];

struct Generator {
    cases: Cases,
    offered: u64,
    rng: fastrand::Rng,
}

impl Generator {
    /// `steps` makes `%r` of type `result` from `%a` and `%b`. In both, `T` is the type of those, `L` that
    /// of a lane, and `#` the number of lanes.
    fn add(&mut self, lanes: u32, lane: &str, steps: &str, result: &str) {
        self.offered += 1;
        if self.offered % SHARES != seed_number() % SHARES {
            return;
        }
        let input = |name| match lane {
            // Small quarters, which convert to any integer and round in every way.
            "half" | "float" | "double" => format!(
                "%i{name} = load <# x i8>, ptr %p{name}  %f{name} = sitofp <# x i8> %i{name} to T \
                 %{name} = fmul T %f{name}, splat (L 0.25)"
            ),
            _ => format!("%{name} = load T, ptr %p{name}"),
        };
        let spelled = |text: String| {
            text.replace('T', "<# x L>").replace('L', lane).replace('#', &lanes.to_string())
        };
        let body =
            format!("{} {} {steps} store {result} %r, ptr %out, align 1", input('a'), input('b'));
        self.cases.add(&spelled(steps.into()), 8, &spelled(body));
    }

    fn moves(&mut self, lanes: u32, lane: &str) {
        let [at, start] = [(); 2].map(|()| self.rng.u32(..lanes));
        let random: Vec<_> = (0..lanes).map(|_| self.rng.u32(..2 * lanes)).collect();
        let masks: [&dyn Fn(u32) -> u32; 11] = [
            &|_| at,
            &|i| i + start,
            &|i| (i + start) % lanes,
            &|i| lanes - 1 - i,
            &|i| (i ^ 1) % lanes,
            &|i| 2 * i + at % 2,
            &|i| i / 2 + (i + at) % 2 * lanes,
            &|i| i + i % 2 * (lanes - 1),
            &|i| if i == at { lanes + start } else { i },
            &|i| random[i as usize],
            &|i| random[i as usize] % lanes,
        ];
        let shuffle = |mask: &dyn Fn(u32) -> u32, count| {
            let mask: Vec<_> = (0..count).map(|i| format!("i32 {}", mask(i))).collect();
            format!("%r = shufflevector T %a, T %b, <{count} x i32> <{}>", mask.join(", "))
        };
        let mut add = |steps: &str, result: &str| self.add(lanes, lane, steps, result);
        masks.iter().for_each(|mask| add(&shuffle(mask, lanes), "T"));
        if lanes > 2 {
            add(&shuffle(&|i| i + lanes / 2, lanes / 2), &format!("<{} x L>", lanes / 2));
            add(&shuffle(masks[9], lanes / 2), &format!("<{} x L>", lanes / 2));
        }
        add(&format!("%r = extractelement T %a, i64 {at}"), "L");
        add(&format!("%x = load L, ptr %pb  %r = insertelement T %a, L %x, i64 {at}"), "T");
        add(
            "%n = load i8, ptr %pb  %at = urem i8 %n, #  %x = extractelement T %b, i8 %at \
             %r = insertelement T %a, L %x, i8 %at",
            "T",
        );
        add("%n = load i8, ptr %pb  %c = icmp slt i8 %n, 1  %r = select i1 %c, T %a, T %b", "T");
        add(
            "%n = load i8, ptr %pb  %c = icmp slt i8 %n, 1  br label %top top: br i1 %c, label %other, label %join \
             other: br label %join join: %v = phi T [%a, %top], [%b, %other]  %r = freeze T %v",
            "T",
        );
    }

    fn integers(&mut self, lanes: u32, bits: u32) {
        let lane = &format!("i{bits}");
        self.moves(lanes, lane);
        let list: Vec<_> = (0..lanes).map(|_| format!("L {}", self.rng.i8(..))).collect();
        let (amount, byte) = (self.rng.u32(1..bits), self.rng.i64(1..128) << (bits - 8));
        let mut add = |steps: &str, result: &str| self.add(lanes, lane, steps, result);
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            add(&format!("%r = {op} T %a, %b"), "T");
        }
        add(&format!("%r = add T %a, <{}>", list.join(", ")), "T");
        add(&format!("%r = xor T %a, splat (L {byte})"), "T");
        add(&format!("%r = and T %a, splat (L {})", !byte), "T");
        for op in ["shl", "lshr", "ashr"] {
            add(&format!("%r = {op} T %a, splat (L {amount})"), "T");
            add(&format!("%n = and T %b, splat (L {})  %r = {op} T %a, %n", bits - 1), "T");
        }
        for op in ["udiv", "sdiv", "urem", "srem"] {
            add(&format!("%r = {op} T %a, splat (L 7)"), "T");
            add(
                &format!(
                    "%n = and T %b, splat (L 63)  %d = or T %n, splat (L 1)  %r = {op} T %a, %d"
                ),
                "T",
            );
        }
        for test in ["eq", "ne", "slt", "sge", "ule", "ugt"] {
            add(
                &format!("%c = icmp {test} T %a, %b  %r = select <# x i1> %c, T %b, T splat (L 3)"),
                "T",
            );
        }
        let masks = "%c = icmp slt T %a, %b  %d = icmp sgt T %a, zeroinitializer";
        add(&format!("{masks}  %e = and <# x i1> %c, %d  %r = sext <# x i1> %e to T"), "T");
        add(
            &format!("{masks}  %e = xor <# x i1> %c, %d  %r = zext <# x i1> %e to <# x i8>"),
            "<# x i8>",
        );
        add(&format!("{masks}  %e = bitcast <# x i1> %c to i#  %r = zext i# %e to i64"), "i64");
        add("%c = trunc T %a to <# x i1>  %r = select <# x i1> %c, T %a, T %b", "T");
        for name in "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split(' ') {
            add(&format!("%r = call T @llvm.{name}(T %a, T %b)"), "T");
        }
        for call in [
            "abs(T %a, i1 0)",
            "ctlz(T %a, i1 0)",
            "ctpop(T %a)",
            "fshl(T %a, T %b, T %b)",
            "fshr(T %a, T %a, T splat (L 3))",
        ] {
            add(&format!("%r = call T @llvm.{call}"), "T");
        }
        for name in "add mul and or xor smin smax umin umax".split(' ') {
            add(&format!("%r = call L @llvm.vector.reduce.{name}(T %a)"), "L");
        }
        for other in INTEGERS.into_iter().filter(|&other| other != bits) {
            let (to, count) = (format!("<# x i{other}>"), lanes * bits / other);
            if count > 1 && count <= 16 {
                let same = format!("<{count} x i{other}>");
                add(
                    &format!(
                        "%s = add T %a, %b  %c = bitcast T %s to {same}  %r = add {same} %c, %c"
                    ),
                    &same,
                );
            }
            if other < bits {
                add(&format!("%r = trunc T %a to {to}"), &to);
            }
            for op in ["sext", "zext"].iter().filter(|_| other > bits && lanes * other <= MOST_BITS)
            {
                let both = format!("%x = {op} T %a to {to}  %y = {op} T %b to {to}");
                add(&format!("%r = {op} T %a to {to}"), &to);
                add(&format!("{both}  %p = mul {to} %x, %y  %r = sub {to} %p, %y"), &to);
                add(
                    &format!("{both}  %r = call i{other} @llvm.vector.reduce.add({to} %x)"),
                    &format!("i{other}"),
                );
            }
        }
    }

    fn floats(&mut self, lanes: u32, lane: &str) {
        self.moves(lanes, lane);
        let mut add = |steps: &str, result: &str| self.add(lanes, lane, steps, result);
        ["fadd", "fsub", "fmul"].iter().for_each(|op| add(&format!("%r = {op} T %a, %b"), "T"));
        add("%d = fadd T %b, splat (L 0.125)  %r = fdiv T %a, %d", "T");
        add("%d = fadd T %b, splat (L 0.125)  %r = frem T %a, %d", "T");
        add("%r = fneg T %a", "T");
        add("%m = call T @llvm.fabs(T %a)  %r = call T @llvm.sqrt(T %m)", "T");
        for test in "oeq one olt oge ord ueq une ugt ule uno".split(' ') {
            let compared = format!("%n = call T @llvm.sqrt(T %a)  %c = fcmp {test} T %n, %b");
            add(&format!("{compared}  %r = select <# x i1> %c, T %a, T %b"), "T");
        }
        for name in "floor ceil trunc rint nearbyint round".split(' ') {
            add(&format!("%r = call T @llvm.{name}(T %a)"), "T");
        }
        for call in ["copysign(", "minnum(", "maxnum(", "fma(T %b, "] {
            add(&format!("%r = call T @llvm.{call}T %a, T %b)"), "T");
        }
        // The product is exact, so it may be fused or not.
        add("%r = call T @llvm.fmuladd(T %a, T splat (L 3.0), T %b)", "T");
        if matches!((lanes, lane), (2, _) | (4, "float")) {
            for name in "fmax fmin fmaxnm fminnm fabd faddp".split(' ') {
                add(&format!("%r = call T @llvm.aarch64.neon.{name}(T %a, T %b)"), "T");
            }
            let whole = if lane == "double" { "<# x i64>" } else { "<# x i32>" };
            for name in "fcvtzs fcvtzu fcvtns fcvtnu".split(' ') {
                add(&format!("%r = call {whole} @llvm.aarch64.neon.{name}(T %a)"), whole);
            }
            add("%r = call L @llvm.aarch64.neon.faddv(T %a)", "L");
        }
        match lane {
            "double" => add("%r = fptrunc T %a to <# x float>", "<# x float>"),
            "half" => add("%w = fpext T %a to <# x float>  %r = fptrunc <# x float> %w to T", "T"),
            _ if lanes * 64 <= MOST_BITS => add("%r = fpext T %a to <# x double>", "<# x double>"),
            _ => {}
        }
        for bits in INTEGERS.into_iter().filter(|bits| lanes * bits <= MOST_BITS) {
            let whole = &format!("<# x i{bits}>");
            add(&format!("%r = fptosi T %a to {whole}"), whole);
            add(&format!("%m = call T @llvm.fabs(T %a)  %r = fptoui T %m to {whole}"), whole);
            for op in ["sitofp", "uitofp"] {
                add(&format!("%n = load {whole}, ptr %pa  %r = {op} {whole} %n to T"), "T");
            }
        }
    }

    fn pointers(&mut self, lanes: u32) {
        self.moves(lanes, "ptr");
        let mut add = |steps: &str, result: &str| self.add(lanes, "ptr", steps, result);
        add("%n = ptrtoint T %b to <# x i64>  %r = getelementptr i32, T %a, <# x i64> %n", "T");
        add("%c = icmp eq T %a, %b  %r = select <# x i1> %c, T zeroinitializer, T %a", "T");
    }

    /// For a vector that fills a register.
    fn intrinsics(&mut self, lanes: u32, bits: u32) {
        let (lane, amount) = (&format!("i{bits}"), self.rng.u32(1..=bits / 2));
        let (wide, narrow) = (&format!("<# x i{}>", 2 * bits), &format!("<# x i{}>", bits / 2));
        let mut add = |suits: bool, names: &str, arguments: &str, result: &str| {
            for name in names.split(' ').filter(|_| suits) {
                let call = format!("%r = call {result} @llvm.aarch64.neon.{name}({arguments})");
                self.add(lanes, lane, &call, result);
            }
        };
        let (two, is_long) = ("T %a, T %b", lanes * bits == 128);
        add(true, "sqadd sqsub uqadd uqsub sshl ushl srshl urshl addp", two, "T");
        add(true, "abs", "T %a", "T");
        add(true, "vsli vsri", &format!("{two}, i32 {amount}"), "T");
        add(bits < 64, "smax smin umax umin smaxp sminp umaxp uminp", two, "T");
        add(bits < 64, "sabd uabd shadd uhadd srhadd urhadd", two, "T");
        add(bits == 16 || bits == 32, "sqdmulh sqrdmulh", two, "T");
        add(!is_long, "smull umull", two, wide);
        add(lanes > 2, "saddlp uaddlp", "T %a", &format!("<{} x i{}>", lanes / 2, 2 * bits));
        add(is_long && bits > 8, "sqxtn sqxtun uqxtn", "T %a", narrow);
        let shifts = "rshrn sqshrn sqshrun uqshrn sqrshrn sqrshrun uqrshrn";
        add(is_long && bits > 8, shifts, &format!("T %a, i32 {amount}"), narrow);
        add(is_long && bits == 8, "tbl1", two, "T");
        add(is_long && bits == 8, "tbx1", "T %a, T %b, T %a", "T");
        add(bits == 32 && is_long, "saddlv uaddlv", "T %a", "i64");
        // The result is a word, of which only so many bits count.
        for (names, kept) in
            [("saddv uaddv smaxv sminv umaxv uminv", bits), ("saddlv uaddlv", 2 * bits)]
        {
            for name in names.split(' ').filter(|_| kept <= 32) {
                let call = format!("%w = call i32 @llvm.aarch64.neon.{name}(T %a)");
                let steps = format!("{call}  %r = and i32 %w, {}", u32::MAX >> (32 - kept));
                self.add(lanes, lane, &steps, "i32");
            }
        }
    }

    fn structures(&mut self, lanes: u32, bits: u32, members: usize) {
        let tuple = format!("{{{}}}", vec!["T"; members].join(", "));
        let (mut load, mut turned) =
            (format!("%s = call {tuple} @llvm.aarch64.neon.ld{members}(ptr %pa)"), String::new());
        for member in (0..members).rev() {
            load += &format!("  %m{member} = extractvalue {tuple} %s, {member}");
            turned += &format!("T %m{member}, ");
        }
        let store = format!("call void @llvm.aarch64.neon.st{members}({turned}ptr %out)");
        let lane = &format!("i{bits}");
        self.add(lanes, lane, &format!("{load}  {store}  %r = load i8, ptr %out"), "i8");
        self.add(lanes, lane, &format!("{load}  %r = sub T %m0, %m{}", members - 1), "T");
    }
}

fn module(way: Way) -> String {
    let mut generator = Generator { cases: Cases::default(), offered: 0, rng: seed(1) };
    for lanes in [2, 4, 8, 16] {
        for bits in INTEGERS.into_iter().filter(|bits| lanes * bits <= MOST_BITS) {
            generator.integers(lanes, bits);
            if matches!(lanes * bits, 64 | 128) {
                generator.intrinsics(lanes, bits);
                // Our allocator has no tuples of registers.
                for members in (2..=4).filter(|_| matches!(way, Way::RoundTrip)) {
                    generator.structures(lanes, bits, members);
                }
            }
        }
        generator.floats(lanes, "float");
    }
    [2, 4, 8].into_iter().for_each(|lanes| generator.floats(lanes, "double"));
    [4, 8].into_iter().for_each(|lanes| generator.floats(lanes, "half"));
    generator.integers(1, 64);
    [2, 4].into_iter().for_each(|lanes| generator.pointers(lanes));
    generator.integers(32, 8);
    generator.cases.module()
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn vectors_agree_with_selection_dag() -> Result<()> {
    let target = Target::named("aarch64")?;
    for (way, level, features) in [
        (Way::RoundTrip, 0, ""),
        (Way::RoundTrip, 2, ""),
        (Way::RoundTrip, 2, "+fullfp16,+dotprod"),
        (Way::Object, 2, "+fullfp16,+dotprod"),
    ] {
        let module =
            module(way).replace("%pb) {", &format!("%pb) \"target-features\"=\"{features}\" {{"));
        agree(&Workshop::new(GISEL, target, level)?.by(way), target, &module)
            .with_context(|| format!("{} -O{level} {features}", way.words()[1]))?;
    }
    Ok(())
}
