//! Puts a small function into a random one: an example of a lowering rule, or one that was made
//! from a selection rule. Its arguments are loaded, and what it gives is stored.

use super::make::{Maker, shaped};
use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Bank, FOREIGN, Function, Inst, MemFlags, MemOperand, Opcode, Operand, OperandValue, Ordering,
    Reg, Role, Type,
};
use rustc_hash::FxHashMap;

/// The function that is being copied.
struct Scion<'f> {
    function: &'f Function,
    copies: FxHashMap<Reg, Reg>,
}

/// Whether an instruction is one that the legalizer takes only where the target has it.
pub fn is_particular(target: &Target, function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let mut types =
        function.operands(inst).iter().filter_map(|&own| Some(function.reg_of(own)?.ty()));
    let first = types.clone().next().unwrap_or(Type::NONE);
    let is_integer = first.scalar_bits().is_some() && first == first.plain() && !first.is_vector();
    let is_odd = |own: &MemOperand| {
        let is_whole = own.bits == target.bits(first) || is_integer && opcode <= G_STORE;
        let is_aligned =
            own.bits.is_power_of_two() && own.bits <= 128 && 8 << own.align_log2.min(8) >= own.bits;
        let is_update = own.flags.contains(MemFlags::LOAD | MemFlags::STORE);
        !is_whole || (is_update || own.ordering != Ordering::NotAtomic) && !is_aligned
    };
    match opcode {
        G_BUILD_VECTOR | G_CONCAT_VECTORS => {
            first.lanes() != types.skip(1).map(Type::lanes).sum::<u32>()
        }
        G_PERMUTE | G_SIGN_MASK | G_VECTOR_CONSTANT => true,
        _ if (G_VECREDUCE_SEQ_FADD..=G_VECREDUCE_UMIN).contains(&opcode) => {
            !types.any(Type::is_vector)
        }
        _ if opcode.shared().is_none() => opcode.0 < FOREIGN,
        _ if matches!(
            function.inputs(inst).first().map(|&own| function.value(own)),
            Some(OperandValue::Intrinsic(_))
        ) =>
        {
            true
        }
        _ => {
            (G_STRICT_FADD..=G_RESET_FPMODE).contains(&opcode)
                || function.memory(inst).iter().any(is_odd)
        }
    }
}

/// The inputs that must be true or false.
fn is_condition(opcode: Opcode, input: usize) -> bool {
    matches!((opcode, input), (G_SELECT | G_BRCOND, 0) | (G_UADDE | G_USUBE | G_SADDE | G_SSUBE, 2))
}

impl Maker<'_, '_> {
    /// Gives up on what has no place in such a function, such as a physical register. Each argument
    /// first goes through `prepare`, an opcode that gives it back from two copies of it.
    pub fn graft(&mut self, function: &Function, prepare: Option<Opcode>) -> Option<()> {
        let mut scion = Scion { function, copies: FxHashMap::default() };
        for inst in function.all_insts() {
            let (opcode, first) = (function.opcode(inst), function.inputs(inst).first());
            let mut defs = function.defs(inst).iter().filter_map(|def| def.as_reg());
            match (opcode, first.and_then(|own| own.as_reg())) {
                (COPY | G_PHI, Some(source)) => {
                    let Some(def) = defs.next() else { continue };
                    let value =
                        self.cast(*scion.copies.get(&source)?, self.resting_type(function, def)?)?;
                    scion.copies.insert(def, value);
                }
                (
                    COPY | G_ARGUMENTS | G_FRAME_INDEX | G_GLOBAL_VALUE | G_CONSTANT_POOL
                    | G_BLOCK_ADDR,
                    _,
                ) => {
                    for def in defs {
                        let ty = self.resting_type(function, def)?;
                        let mut value = self.load(ty);
                        if let (Some(opcode), true) =
                            (prepare, ty.plain() == ty && !ty.is_pointer())
                        {
                            value = self.op(opcode, ty, &[value.into(); 2]);
                        }
                        scion.copies.insert(def, value);
                    }
                }
                (G_RETURN | FAKE_USE, _) => {
                    for reg in function.inputs(inst).iter().filter_map(|own| own.as_reg()) {
                        self.values.push(*scion.copies.get(&reg)?);
                    }
                }
                _ if opcode == G_BR || opcode.is_debug() || opcode.0 >= FOREIGN => {}
                (G_BRCOND, Some(condition)) => {
                    let condition = self.condition(*scion.copies.get(&condition)?);
                    let (top, taken) = (self.block, self.function.add_block());
                    self.block = taken;
                    let mark = self.constant(Type::S8, 0x5a);
                    self.store(mark);
                    self.block = self.function.add_block();
                    self.jump(taken, self.block);
                    self.fork(top, condition.into(), [taken, self.block]);
                }
                _ => self.copy(&mut scion, inst)?,
            }
        }
        Some(())
    }

    /// A register's type as an author would write it, which is a float if its bank is for those.
    fn resting_type(&self, function: &Function, reg: Reg) -> Option<Type> {
        let (ty, kind) = (function.reg(reg).ty(), function.reg(reg).kind());
        let is_float = !ty.is_vector() && self.target.kind(kind).is_some_and(|kind| kind.floats);
        let is_usual = ty.element().address_space().is_none() || ty == Type::P0;
        is_usual.then(|| self.float_like(ty).filter(|_| is_float).unwrap_or(ty))
    }

    fn float_like(&self, ty: Type) -> Option<Type> {
        Type::float(ty.element().plain().scalar_bits()?).map(|lane| shaped(ty, lane))
    }

    fn cast(&mut self, value: Reg, ty: Type) -> Option<Reg> {
        let old = self.function.reg(value).ty();
        (old.plain() == ty.plain())
            .then(|| if old == ty { value } else { self.op(G_BITCAST, ty, &[value.into()]) })
    }

    /// A value that is surely true or false, unless it is a comparison's already.
    fn condition(&mut self, value: Reg) -> Reg {
        let data = *self.function.reg(value);
        let is_compared =
            data.def().is_some_and(|def| matches!(self.function.opcode(def), G_ICMP | G_FCMP));
        if is_compared || self.target.lane_bits(data.ty()) == 1 {
            return value;
        }
        let bit = self.op(G_TRUNC, shaped(data.ty(), Type::S1), &[value.into()]);
        self.op(if data.ty().is_vector() { G_SEXT } else { G_ZEXT }, data.ty(), &[bit.into()])
    }

    fn copy(&mut self, scion: &mut Scion, inst: Inst) -> Option<()> {
        let (function, opcode) = (scion.function, scion.function.opcode(inst));
        let shape = self.target.shape(opcode)?;
        let only_moves =
            matches!(opcode, G_LOAD | G_STORE | G_SELECT | G_FREEZE) || opcode.shared().is_none();
        let type_in = |maker: &Self, role: Role, reg: Reg| {
            let (ty, resting) = (function.reg(reg).ty(), maker.resting_type(function, reg)?);
            let is_whole = |own: &MemOperand| own.bits == maker.target.bits(ty);
            match role.type_index() {
                Some(index) if opcode.wants_float(index) => maker.float_like(ty),
                Some(0) if only_moves && function.memory(inst).iter().all(is_whole) => {
                    Some(resting)
                }
                _ => Some(if opcode.shared().is_none() { resting } else { ty }),
            }
        };
        let mut inputs = Vec::new();
        for (index, &input) in function.inputs(inst).iter().enumerate() {
            inputs.push(match function.value(input) {
                OperandValue::Reg(reg) => {
                    let value = self
                        .cast(*scion.copies.get(&reg)?, type_in(self, shape.input(index), reg)?)?;
                    if is_condition(opcode, index) { self.condition(value) } else { value }.into()
                }
                OperandValue::Imm(number) => self.function.imm(number),
                OperandValue::Constant(constant) => self.function.constant(constant),
                OperandValue::Predicate(_) | OperandValue::Intrinsic(_) => input,
                _ => return None,
            });
        }
        let mut operands = Vec::new();
        for (index, def) in function.defs(inst).iter().enumerate() {
            let ty = type_in(self, shape.def(index), def.as_reg()?)?;
            let result = self.function.add_reg(self.target, ty, Bank::NONE);
            scion.copies.insert(def.as_reg()?, result);
            operands.push(Operand::def(result));
        }
        operands.extend(inputs);
        let copy = self.function.push(self.block, opcode, &operands);
        self.function.set_flags(copy, function.inst(inst).flags());
        self.function.set_memory(copy, function.memory(inst));
        Some(())
    }
}
