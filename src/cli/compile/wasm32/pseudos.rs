//! The machine's instructions that no rule builds, and the implicit operands that llc wants on them.

use matcher_runtime::Target;
use matcher_runtime::ir::{FOREIGN, Function, Opcode, Operand, PhysReg, Reg, RegFlags};
use matcher_runtime::legalize::Lowering;

const USE: RegFlags = RegFlags::IMPLICIT;
const DEAD: RegFlags = USE.union(RegFlags::DEF).union(RegFlags::LAST);

/// Registers that an instruction names without saying so.
pub type Implicit = &'static [(&'static str, RegFlags)];

pub const ARGUMENT: Implicit = &[("arguments", USE)];
/// This keeps an instruction below those that read arguments.
pub const ORDERED: Implicit = &[("arguments", DEAD)];
pub const CALL: Implicit = &[("arguments", DEAD), ("sp32", USE), ("sp64", USE)];
pub const ADJUSTMENT: Implicit = &[("sp32", DEAD), ("sp64", DEAD), ("sp32", USE), ("sp64", USE)];

/// The id of a name that the rules need not declare, since the function is about to be printed.
fn foreign(function: &mut Function, name: &str) -> u16 {
    let mut known = (FOREIGN..u16::MAX).map_while(|id| Some((id, function.name(id)?)));
    known.find(|&(_, own)| own == name).map(|(id, _)| id).unwrap_or_else(|| {
        let text = function.add_text(name);
        function.add_foreign_name(text).unwrap_or(FOREIGN)
    })
}

pub fn register(target: &Target, function: &mut Function, name: &str) -> PhysReg {
    let mut declared = (0..).map(PhysReg).map_while(|reg| Some((reg, target.register_name(reg)?)));
    declared
        .find(|&(_, own)| own == name)
        .map_or_else(|| PhysReg(foreign(function, name)), |(reg, _)| reg)
}

/// Adds an instruction whose registers are real ones.
pub fn add(
    target: &Target,
    with: &mut Lowering,
    (name, implicit): (&str, Implicit),
    defs: &[Reg],
    inputs: &[Operand],
) {
    let function = with.function();
    let opcode = Opcode(foreign(function, name));
    let implicit = implicit
        .iter()
        .map(|&(name, flags)| Operand::phys(register(target, function, name)).with_flags(flags));
    let inputs: Vec<_> = inputs.iter().copied().chain(implicit).collect();
    with.raw(opcode, defs, &inputs);
}
