//! Operands for an instruction, drawn from the kinds that it declares.

use super::Machine;
use fastrand::Rng;
use matcher_emit::encode::{Arg, Label};
use matcher_gen::model::{InstDecl, Model, OperandKind};
use matcher_runtime::ir::PhysReg;

pub struct Sample {
    pub args: Vec<Arg>,
    /// The instruction as MIR, with `BLOCK` for its block.
    pub text: String,
    /// The bytes between it and its block. If this is negative, the block comes first.
    pub gap: isize,
}

/// A gap for each sample to draw. A branch gets both sides of every limit that some machine has.
pub fn gaps(inst: &InstDecl) -> Vec<isize> {
    if inst.inputs.iter().any(|param| param.kind.block) {
        let limits = [1 << 7, 1 << 8, 1 << 11, 1 << 12, 1 << 15];
        let near = limits.into_iter().flat_map(|limit| [-8, -4, 0, 4].map(|step| limit + step));
        return near.chain([4, 1 << 16]).flat_map(|gap| [gap, -gap]).collect();
    }
    let scale = std::env::var("GISEL_SAMPLES").map_or(1, |text| text.parse().expect("a number"));
    let numbers = inst.inputs.iter().filter(|own| own.kind.imm.is_some()).count();
    vec![0; scale * (6 + 20 * numbers)]
}

pub fn draw(
    machine: &Machine,
    model: &Model,
    inst: &InstDecl,
    random: &mut Rng,
    gap: isize,
) -> Option<Sample> {
    let (mut args, mut texts, results) =
        (Vec::<Arg>::new(), Vec::<String>::new(), inst.results.len());
    let whole =
        |arg: &Arg| if let Arg::Reg(reg) = arg { Some(model.register(*reg).whole) } else { None };
    for (at, param) in inst.results.iter().chain(&inst.inputs).enumerate() {
        let tie = inst.ties.iter().find(|(input, _)| results + input == at);
        let (arg, text) = match tie {
            Some(&(_, result)) => (args[result], texts[result].clone()),
            None => operand(machine, model, param.kind, &args, random)?,
        };
        let is_apart = |other: usize| at < results || inst.early.contains(&other);
        let shares = |other: usize| whole(&arg).is_some() && whole(&args[other]) == whole(&arg);
        if tie.is_none() && (0..at.min(results)).any(|other| is_apart(other) && shares(other)) {
            return None;
        }
        args.push(arg);
        texts.push(text);
    }
    for (mark, regs) in [("implicit-def", &inst.implicit_defs), ("implicit", &inst.implicit_uses)] {
        texts.extend(regs.iter().map(|&reg| format!("{mark} ${}", model.register(reg).name)));
    }
    let (results, inputs) = (texts[..results].join(", "), texts[results..].join(", "));
    let equals = if results.is_empty() { "" } else { " = " };
    let text = (machine.adjust)(format!("{results}{equals}{} {inputs}", inst.name), gap)?;
    Some(Sample { args, text, gap })
}

fn operand(
    machine: &Machine,
    model: &Model,
    kind: OperandKind,
    earlier: &[Arg],
    random: &mut Rng,
) -> Option<(Arg, String)> {
    let may_refer = kind.symbol || kind.any;
    if kind.block {
        Some((Arg::Label(Label(0)), "BLOCK".into()))
    } else if kind.noreg && random.u8(..3) == 0 {
        Some((Arg::NoReg, "$noreg".into()))
    } else if may_refer && (kind.imm.is_none() && kind.class.is_none() || random.u8(..5) == 0) {
        Some(symbol(model, kind.imm.is_some(), random))
    } else if let Some(class) = kind.class {
        let members: Vec<_> =
            model.members(class).filter(|&reg| model.number(reg).is_some()).collect();
        let reg = register(&members, earlier, random);
        Some((Arg::Reg(reg), format!("${}", model.register(reg).name)))
    } else {
        let own = kind.imm.map(|index| &model.immediates[index]);
        let range = own.map_or((i64::MIN, i64::MAX), |own| own.range);
        let fits =
            |&value: &i64| own.is_none_or(|own| own.test.eval(|_| value as u64 as u128) != 0);
        let value = (0..100).map(|_| number(range, random)).find(fits)?;
        Some((Arg::Imm(value), (machine.number)(own.map_or("", |own| &own.name), value)?))
    }
}

/// Short forms are for the first registers, and for one that is named twice.
fn register(members: &[PhysReg], earlier: &[Arg], random: &mut Rng) -> PhysReg {
    let again = members.iter().filter(|&&reg| earlier.contains(&Arg::Reg(reg)));
    let choices: Vec<_> = match random.u8(..6) {
        0 | 1 => again.copied().collect(),
        2 => members.iter().copied().take(3).collect(),
        _ => Vec::new(),
    };
    *random.choice(if choices.is_empty() { members } else { &choices }).expect("a register")
}

fn number((least, most): (i64, i64), random: &mut Rng) -> i64 {
    let magnitude = 64 - (least.unsigned_abs() | most.unsigned_abs()).leading_zeros();
    let power = 1i64 << random.u32(..magnitude.max(1));
    let sign = if least < 0 && random.bool() { -1 } else { 1 };
    match random.u8(..8) {
        0 => [least, most, 0, 1][random.usize(..4)],
        1 | 2 => power.wrapping_mul(sign).wrapping_sub(random.i64(0..=1)),
        3 | 4 => (random.i64(0..70) << random.u8(..5)) * sign,
        5 => random.i64(..) % power,
        _ => random.i64(least..=most),
    }
}

fn symbol(model: &Model, may_add: bool, random: &mut Rng) -> (Arg, String) {
    let flag = random.usize(..=model.symbol_flags.len());
    let declared = model.symbol_flags.get(flag.wrapping_sub(1));
    let prefix = declared.map_or(String::new(), |own| format!("target-flags({}) ", own.mir));
    let addend = if may_add && random.bool() { 48 } else { 0 };
    (Arg::Symbol { id: 0, flag: flag as u16, addend }, format!("{prefix}@g + {addend}"))
}
