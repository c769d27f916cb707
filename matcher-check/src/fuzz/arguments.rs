//! Chooses what a function finds in its registers and in memory.

use super::dice::Dice;
use super::legal;
use crate::semantics::{Bits, Datum, State};
use matcher_gen::model::Model;
use matcher_runtime::expr::{mask, signed};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Block, FOREIGN, Function, Inst, PhysReg, Reg, RegData, Type};
use matcher_runtime::table::{KindRow, Upper};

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
    /// The function's constants, and the arguments so far.
    hints: Vec<i128>,
}

fn kind_row<'a>(model: &'a Model, reg: &RegData) -> Option<&'a KindRow> {
    model.kind(reg.kind())
}

/// A value as its register holds it by the target's convention, and the register's width.
pub(super) fn held(model: &Model, reg: &RegData, value: &Datum) -> Datum {
    let bits = model.bits(reg.ty()).max(1);
    let row = kind_row(model, reg).filter(|row| row.class.index().is_some());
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
        self.values.clear();
        self.hints.clear();
        self.physical.clear();
        let constants = function.all_insts().filter(|&inst| function.opcode(inst) == G_CONSTANT);
        self.hints.extend(constants.filter_map(|inst| function.number(function.inputs(inst)[0])));
        for inst in function.insts(Block(0)) {
            let &[def, source] = function.operands(inst) else { continue };
            let (Some(reg), Some(phys)) = (def.as_reg(), source.as_phys()) else { continue };
            if phys.0 >= FOREIGN {
                let value = self.value_for(model, function, reg, dice);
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

    /// A value for an argument, more often than not one for which its users are defined.
    fn value_for(
        &mut self,
        model: &Model,
        function: &Function,
        reg: Reg,
        dice: &mut Dice,
    ) -> Datum {
        let ty = function.reg(reg).ty();
        let (lane_bits, width) = (model.lane_bits(ty), model.lane_bits(ty).clamp(1, 128));
        let user = first_user(function, reg);
        let (opcode, index) =
            user.map_or((COPY, 0), |(inst, index)| (function.opcode(inst), index));
        let count = user.and_then(|(inst, _)| function.number(*function.inputs(inst).last()?));
        let count = count.unwrap_or(1).clamp(1, 128) as u32;
        let truth = match kind_row(model, function.reg(reg)).map_or(Upper::Zero, |row| row.boolean)
        {
            Upper::Zero => 1,
            _ => !0,
        };
        let bits = (0..ty.lanes()).fold(Bits::ZERO, |lanes, _| {
            let any = dice.number(width, &self.hints) as u128;
            let lane = match (opcode, index) {
                (G_ASSERT_ZEXT, _) => any & mask(count),
                (G_ASSERT_SEXT, _) => signed(any, count) as u128,
                _ if dice.one_in(16) => any,
                (G_SELECT | G_BRCOND, 0) | (G_UADDE | G_USUBE | G_SADDE | G_SSUBE, 2) => {
                    dice.of([0, truth])
                }
                (G_SHL | G_LSHR | G_ASHR, 1) | (G_UBFX | G_SBFX, 1 | 2) => {
                    dice.below(width as usize) as u128
                }
                (G_EXTRACT_VECTOR_ELT, 1) | (G_INSERT_VECTOR_ELT, 2) => {
                    let most = dice.of([4, 4, 8, 32]);
                    dice.below(most) as u128
                }
                _ if dice.one_in(6) => dice.pick(&self.hints).map_or(any, |hint| hint as u128),
                _ if legal::is_float(opcode, index) => dice.float(width),
                _ if dice.one_in(6) => dice.of([0, 1, !0, mask(width) >> 1, !(mask(width) >> 1)]),
                _ if dice.one_in(3) => dice.bits(),
                _ => any,
            };
            self.hints.push(signed(lane, width));
            let above =
                Bits::from_words(lane_bits.saturating_sub(width), || dice.number(128, &[]) as u128);
            &(&(&lanes << lane_bits) | &(&above << width)) | &Bits::new(lane & mask(width))
        });
        Datum::of(bits, model.bits(ty))
    }

    /// The value of a physical register that holds an argument.
    pub fn get(&self, phys: PhysReg) -> Option<Datum> {
        self.values.iter().find(|value| value.0 == phys).map(|value| value.2.clone())
    }

    /// The state on entry.
    pub fn state(&self, model: &Model) -> State {
        let mut state = State::new(self.seed);
        self.physical.iter().for_each(|(reg, value)| state.set_physical(model, *reg, value));
        self.planted.iter().for_each(|(at, bits, value)| state.store(*at, *bits, value));
        state
    }

    /// May put a telling value where the function's first access reads, as if it had always been there.
    pub fn plant(&mut self, function: &Function, load: Inst, state: &mut State, dice: &mut Dice) {
        let address = function.inputs(load).first().and_then(|operand| operand.as_reg());
        let (Some(address), [memory], true) = (address, function.memory(load), dice.one_in(2))
        else {
            return;
        };
        let (at, bits) = (state.reg(address).bits.word() as u64, memory.bits.clamp(8, 128));
        let value = Datum::new(dice.number(bits, &self.hints) as u128);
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

/// The first instruction to compute with a register or a copy of it, and which input that is.
fn first_user(function: &Function, mut reg: Reg) -> Option<(Inst, usize)> {
    function.all_insts().find_map(|inst| {
        let index = function.inputs(inst).iter().position(|input| input.as_reg() == Some(reg))?;
        match function.opcode(inst) {
            COPY | G_PHI | G_FREEZE | G_CONSTANT_FOLD_BARRIER => {
                reg = function.defs(inst)[0].as_reg()?
            }
            FAKE_USE | DBG_VALUE => {}
            _ => return Some((inst, index)),
        }
        None
    })
}
