//! Chooses what a function finds in its registers and in memory.

use super::dice::Dice;
use super::values::Values;
use crate::semantics::{Bits, Datum, State};
use matcher_gen::model::Model;
use matcher_runtime::expr::mask;
use matcher_runtime::ir::opcode::{G_FCMP, G_ICMP};
use matcher_runtime::ir::{Block, FOREIGN, Function, Inst, PhysReg, Reg, RegData, Type};
use matcher_runtime::table::Upper;

#[derive(Default)]
pub(super) struct Arguments {
    seed: u64,
    /// Each argument: where it arrives, the register that it is copied to, and its value.
    values: Vec<(PhysReg, Reg, Datum)>,
    /// The registers that rules may read without writing them.
    given: Vec<PhysReg>,
    /// The values of the target's own registers.
    physical: Vec<(PhysReg, Datum)>,
    /// An address, a size and a value that is less random than the rest of memory.
    planted: Option<(u64, u32, Datum)>,
    crowded_at: Option<u64>,
    telling: Values,
}

/// A value as its register holds it by the target's convention, and the register's width.
pub(super) fn held(model: &Model, reg: &RegData, value: &Datum) -> Datum {
    let bits = model.bits(reg.ty()).max(1);
    let row = model.kind(reg.kind()).filter(|row| row.class.index().is_some());
    let width = row.map_or(bits, |row| model.class(row.class).bits);
    let upper =
        match (row.map_or(Upper::Undefined, |row| row.upper), value.part(bits - 1, 1).known()) {
            (Upper::Zero, _) | (Upper::Sign, Some(0)) => Datum::of(Bits::ZERO, width),
            (Upper::Sign, Some(_)) => Datum::of(Bits::ones(width), width),
            _ => Datum::UNDEFINED.part(0, width),
        };
    upper.with_part(value, 0, bits)
}

/// A value of a register's type by lane, or all the bits that hold a scalar.
pub(super) fn show(model: &Model, ty: Type, value: &Datum, bits: u32) -> String {
    let is_whole = ty.is_vector() && model.bits(ty) == bits;
    if is_whole { value.show(ty.lanes(), model.lane_bits(ty)) } else { value.show(1, bits) }
}

impl Arguments {
    pub fn new(model: &Model) -> Self {
        let registers = (0..).map(PhysReg).zip(&model.registers);
        let given =
            registers.filter(|(_, reg)| (reg.reserved || reg.live_in) && reg.value.is_none());
        Self { given: given.map(|(reg, _)| reg).collect(), ..Self::default() }
    }

    pub fn draw(&mut self, model: &Model, function: &Function, dice: &mut Dice) {
        (self.seed, self.planted) = (dice.word(), None);
        // Sums of addresses overflow only just below these.
        let boundary = dice.of([1 << 63, 1 << 63, i32::MIN as u64]);
        let is_crowded = model.bits(Type::P0) == 64 && dice.one_in(4);
        self.crowded_at = is_crowded.then(|| boundary - (16 << dice.below(10)));
        self.values.clear();
        self.physical.clear();
        self.telling.start(function);
        for inst in function.insts(Block(0)) {
            let &[def, source] = function.operands(inst) else { continue };
            let (Some(reg), Some(phys)) = (def.as_reg(), source.as_phys()) else { continue };
            if phys.0 >= FOREIGN {
                let value = self.telling.value_for(model, function, reg, dice);
                let held = held(model, function.reg(reg), &value);
                self.values.push((phys, reg, held.filled(|| dice.bits())));
            }
        }
        let live = function.block_live_ins(Block(0)).iter().copied().filter(|reg| reg.0 < FOREIGN);
        self.physical.extend(live.chain(self.given.iter().copied()).map(|reg| {
            let bits = model.registers.get(usize::from(reg.0)).map_or(128, |own| own.bits);
            // A frame pointer plus a little can overflow only from here.
            let edge = dice.one_in(8).then(|| mask(bits.clamp(1, 128)) >> 1 & !7);
            (reg, Datum::UNDEFINED.part(0, bits).filled(|| edge.unwrap_or_else(|| dice.bits())))
        }));
    }

    /// The value of a physical register that holds an argument.
    pub fn get(&self, phys: PhysReg) -> Option<Datum> {
        self.values.iter().find(|value| value.0 == phys).map(|value| value.2.clone())
    }

    /// Makes an argument equal to what `state` has compared it with, or one off, if there is such a one.
    pub fn approach(
        &mut self,
        model: &Model,
        function: &Function,
        state: &State,
        dice: &mut Dice,
    ) -> Option<()> {
        let comparisons =
            function.all_insts().filter(|&inst| matches!(function.opcode(inst), G_ICMP | G_FCMP));
        let pairs = comparisons.filter_map(|inst| match function.inputs(inst) {
            [_, a, b] => a.as_reg().zip(b.as_reg()),
            _ => None,
        });
        let pairs = pairs.flat_map(|(a, b)| [(a, b), (b, a)]);
        let pairs = pairs.filter_map(|(own, other)| {
            Some((self.values.iter().position(|value| value.1 == own)?, other))
        });
        let (at, other) = dice.pick(&Vec::from_iter(pairs))?;
        let data = function.reg(self.values[at].1);
        let bits = Some(model.bits(data.ty())).filter(|&bits| bits <= 128)?;
        let value =
            state.reg(other).part(0, bits).known()?.wrapping_add_signed(dice.of([0, 0, 1, -1]));
        self.values[at].2 =
            held(model, data, &Datum::new(value).part(0, bits)).filled(|| dice.bits());
        Some(())
    }

    /// The state on entry.
    pub fn state(&self, model: &Model) -> State {
        let mut state = State::new(self.seed);
        state.crowded_at = self.crowded_at;
        self.physical.iter().for_each(|(reg, value)| state.set_physical(model, *reg, value));
        self.planted.iter().for_each(|(at, bits, value)| state.store(*at, *bits, value));
        state
    }

    /// May put a telling value where the function's first access reads, as if it had always been there.
    pub fn plant(&mut self, function: &Function, load: Inst, state: &mut State, dice: &mut Dice) {
        let address = function.inputs(load).first().and_then(|operand| operand.as_reg());
        let is_wanted = self.planted.is_none() && dice.one_in(2);
        let (Some(address), [memory], true) = (address, function.memory(load), is_wanted) else {
            return;
        };
        let (at, bits) = (state.reg(address).bits.word() as u64, memory.bits.clamp(8, 128));
        let value = Datum::new(self.telling.number(bits, dice));
        state.store(at, bits, &value);
        self.planted = Some((at, bits, value));
    }

    /// Appends the arguments to a message.
    pub fn describe(&self, model: &Model, function: &Function, text: &mut String) {
        let values = self.values.iter().map(|(_, reg, value)| {
            format!("%{} = {}", reg.0, show(model, function.reg(*reg).ty(), value, value.width))
        });
        let values: Vec<_> = values.collect();
        if !values.is_empty() {
            *text += &format!(", with {}", values.join(", "));
        }
    }
}
