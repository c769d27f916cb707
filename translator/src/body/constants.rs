//! Constants in code.

use super::Translation;
use crate::error::{Result, invalid, unsupported};
use alloc::{boxed::Box, string::ToString, vec, vec::Vec};
use llvm_reader::{self as llvm, Constant, Detail, Name, Operand, Origin, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, Block, Reg, Type};

const RECENT: usize = 256;

#[derive(Clone, Copy)]
struct Recent {
    /// The function that has it, the type, and the number unless it is undefined.
    key: (u32, Type, Option<i64>),
    reg: Reg,
}

/// The constants that need not be made again.
///
/// Integers and undefined values stand in the entry block, since the legalizer moves them to their
/// users. Any other constant stands in the block that uses it.
pub struct Known {
    function: u32,
    /// A constant that is lost from this is simply made twice.
    recent: Box<[Recent; RECENT]>,
    block: u64,
    /// For each global, the last block that took its address.
    addresses: Vec<(u64, Reg)>,
}

impl Known {
    pub fn new(globals: usize) -> Known {
        let recent = Box::new([Recent { key: (0, Type::NONE, None), reg: Reg(0) }; RECENT]);
        Known { function: 0, recent, block: 0, addresses: vec![(0, Reg(0)); globals] }
    }

    pub fn start_function(&mut self) {
        self.function += 1;
    }

    pub fn start_block(&mut self) {
        self.block += 1;
    }
}

impl Translation<'_> {
    /// An integer or a pointer. The number is cut to the type's width.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type, number: i64) -> Result<Reg> {
        let spare = 64u32.saturating_sub(ty.scalar_bits().unwrap_or(self.word.0));
        self.shared(ty, Some(number << spare >> spare))
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Result<Reg> {
        self.shared(ty, None)
    }

    /// As [`Self::integer`], and a vector has the number in every lane.
    pub(super) fn in_each_lane(&mut self, ty: Type, number: i64) -> Result<Reg> {
        let lane = self.integer(ty.element(), number)?;
        self.splat(ty, lane)
    }

    fn shared(&mut self, ty: Type, number: Option<i64>) -> Result<Reg> {
        let known = &mut self.scratch.constants;
        let mixed = (number.unwrap_or(i64::MIN) as u64).wrapping_add(u64::from(ty.0) << 20);
        let recent = &mut known.recent[(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize];
        let key = (known.function, ty, number);
        if recent.key != key {
            let reg = self.build.in_entry(|build| match number {
                Some(number) => build.constant(ty, number.into()),
                None => build.value(G_IMPLICIT_DEF, ty, &[]),
            })?;
            *recent = Recent { key, reg };
        }
        Ok(recent.reg)
    }

    /// A value of a type with one scalar in each lane. That is the scalar itself, if it is no vector.
    pub(super) fn splat(&mut self, ty: Type, lane: Reg) -> Result<Reg> {
        if !ty.is_vector() {
            return Ok(lane);
        }
        self.scratch.shapes.spell_out(ty.lanes() as usize)?;
        Ok(self.build.value(G_BUILD_VECTOR, ty, &vec![lane.into(); ty.lanes() as usize])?)
    }

    fn zero(&mut self, ty: Type) -> Result<Reg> {
        if !ty.is_float() {
            return self.in_each_lane(ty, 0);
        }
        let lane = self.build.float(ty.element(), 0)?;
        self.splat(ty, lane)
    }

    pub(super) fn address(&mut self, global: llvm::GlobalId) -> Result<Reg> {
        let (id, known) = (self.unit.global(global)?, &mut self.scratch.constants);
        let last = &mut known.addresses[id.0 as usize];
        if last.0 != known.block {
            *last = (known.block, self.build.address_of(id, 0)?);
        }
        Ok(last.1)
    }

    /// A scalar or a vector that is no local.
    pub(super) fn constant(&mut self, ty: Type, operand: &Operand) -> Result<Reg> {
        let constant = match operand.value {
            Value::Global(id) => return self.address(id),
            Value::Zero => return self.zero(ty),
            Value::Undef | Value::Poison => return self.undefined(ty),
            Value::Float(bits) => return Ok(self.build.float(ty, bits.into())?),
            Value::Int(_) | Value::Local(_) => return self.value(operand),
            Value::Constant(id) => self.body.constant(id),
        };
        match constant {
            &Constant::Expression { opcode, flags, element, ref operands } => {
                self.operation(opcode, flags, Detail::Element(element), operand.ty, operands)
            }
            Constant::Wide(words) => self.wide(ty, words),
            Constant::Splat(lane) => {
                let lane = self.value(lane)?;
                self.splat(ty, lane)
            }
            Constant::Aggregate(lanes) => {
                let lanes = lanes.iter().map(|lane| self.value(lane).map(ir::Operand::reg));
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                Ok(self.build.value(G_BUILD_VECTOR, ty, &lanes)?)
            }
            &(Constant::NoCfi(id) | Constant::DsoLocalEquivalent(id)) => self.address(id),
            Constant::BlockAddress(function, name) if *function == self.body.function => {
                let block = self.block_named(name)?;
                Ok(self.build.block_address(block)?)
            }
            Constant::BlockAddress(..) => unsupported("the address of another function's block"),
            _ => unsupported("this constant"),
        }
    }

    fn wide(&mut self, ty: Type, words: &[u64]) -> Result<Reg> {
        let fill = words.last().map_or(0, |&top| top as i64 >> 63);
        let word = |index: usize| words.get(index).map_or(fill, |&word| word as i64);
        let (low, bits) = (i128::from(word(1)) << 64 | i128::from(word(0) as u64), ty.plain().0);
        if ty.is_float() {
            return Ok(self.build.float(ty, low as u128)?);
        }
        if words.len() <= 2 {
            return Ok(self.build.constant(ty, low)?);
        }
        let Some(whole) = Type::scalar(bits.next_multiple_of(64)) else {
            return unsupported("a constant of more than 65,472 bits");
        };
        let parts = (0..bits.div_ceil(64) as usize).map(|at| self.integer(Type::S64, word(at)));
        let parts = parts.map(|part| part.map(ir::Operand::reg)).collect::<Result<Vec<_>>>()?;
        let merged = self.build.value(G_MERGE_VALUES, whole, &parts)?;
        self.resize(merged, ty, G_ZEXT)
    }

    pub(super) fn aggregate_constant(&mut self, operand: &Operand, list: &mut Vec<Reg>) -> Result {
        let Value::Constant(id) = operand.value else {
            for leaf in self.flatten(operand.ty)? {
                let ty = self.scratch.shapes.leaves[leaf].ty;
                list.push(self.constant(ty, operand)?);
            }
            return Ok(());
        };
        match self.body.constant(id) {
            Constant::Aggregate(members) => {
                members.iter().try_for_each(|own| self.gather(own, list))
            }
            Constant::Bytes(bytes) => bytes.iter().try_for_each(|&byte| {
                self.integer(Type::S8, byte.into()).map(|reg| list.push(reg))
            }),
            _ => unsupported("this constant"),
        }
    }

    fn block_named(&self, name: &Name) -> Result<Block> {
        match self.body.find(name).map(|local| local.origin) {
            Some(Origin::Block(block)) => Ok(Block(block)),
            _ => invalid(format_args!("the function has no block `%{name}`")),
        }
    }

    /// Says which blocks the labels in the module's data stand for.
    pub(super) fn set_labels(&mut self) -> Result {
        let Some(labels) = self.unit.labels.get(&self.id) else { return Ok(()) };
        for (number, block) in (0..).zip(&self.body.blocks) {
            if let Some(&label) =
                labels.get(&self.body.locals[block.label.index()].name.to_string())
            {
                self.build.function().set_label(label, Block(number));
            }
        }
        match self.build.function().labels().len() == labels.len() {
            true => Ok(()),
            false => invalid("a `blockaddress` in data names a block that this function lacks"),
        }
    }
}
