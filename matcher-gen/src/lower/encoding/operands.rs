//! What an encoder must check of an instruction's operands, and what it may then assume.

use super::super::terms::{Checked, fault};
use super::Compiler;
use crate::encoding::{Bits, Input, Inputs, Sequence, Test};
use crate::model::{Immediate, InstDecl, Param};
use crate::source::Span;
use matcher_runtime::ir::Class;
use matcher_runtime::table::{self, EncodedOperand, NO_NUMBER, slot};

/// The numbers of a class's registers.
#[derive(Clone, Copy)]
pub struct Numbering {
    run: table::Span,
    first_register: u16,
    most: u16,
    mask: u16,
}

/// Whether the remainders modulo 64 say all that a kind's condition does.
fn is_small(kind: &Immediate) -> bool {
    kind.range.1.abs_diff(kind.range.0) < 64
}

fn ones_up_to(value: u64) -> u64 {
    u64::MAX.unbounded_shr(value.leading_zeros())
}

impl Compiler<'_> {
    /// The row and the input of each operand.
    pub(super) fn operands(&mut self, inst: &InstDecl) -> Checked<(Vec<EncodedOperand>, Vec<u32>)> {
        if inst.results.len() + inst.inputs.len() > slot::OPERANDS.into() {
            let limit = slot::OPERANDS;
            return fault(
                inst.span,
                format!("an encoded instruction has at most {limit} operands"),
            );
        }
        let params = inst.results.iter().chain(&inst.inputs);
        params.zip(0..).map(|(param, slot)| self.operand(param, slot)).collect()
    }

    fn operand(&mut self, param: &Param, slot: u8) -> Checked<(EncodedOperand, u32)> {
        let kind = param.kind;
        let mut row = EncodedOperand {
            least: 0,
            most: 0,
            remainders: 0,
            numbers: table::Span::default(),
            first_register: 0,
            noreg: kind.noreg || kind.any,
            refers: kind.symbol || kind.block || kind.any,
        };
        if let Some(own) = kind.imm.map(|index| &self.lowerer.model.immediates[index]) {
            ((row.least, row.most), row.remainders) = (own.range, u64::MAX);
            if let Some(condition) = own.condition.as_ref().filter(|_| is_small(own)) {
                let values = (row.least..=row.most).filter(|&x| condition.eval(|_| x as u128) != 0);
                row.remainders = values.fold(0, |all, value| all | 1 << (value & 63));
            }
        } else if kind.any || kind.cimm.is_some() || kind.float {
            (row.least, row.most, row.remainders) = (i64::MIN, i64::MAX, u64::MAX);
        }
        // Whatever is neither a number nor a register reads as 0.
        let mut range = (row.least.min(0), row.most.max(0));
        let mut mask = if range.0 < 0 { u64::MAX } else { ones_up_to(range.1 as u64) };
        if let Some(class) = kind.class {
            let own = self.numbering(class, param.span)?;
            (row.numbers, row.first_register) = (own.run, own.first_register);
            (range.1, mask) = (range.1.max(own.most.into()), mask | u64::from(own.mask));
        }
        let input = Input {
            slot,
            range,
            mask,
            may_be_none: row.noreg,
            may_be_number: row.remainders != 0,
            may_be_symbol: kind.symbol || kind.any,
            may_be_block: kind.block,
        };
        Ok((row, self.inputs.add(input)))
    }

    /// Any register that starts where one of the class does stands for that one.
    fn numbering(&mut self, class: Class, span: Span) -> Checked<Numbering> {
        if let Some(&known) = self.classes.get(&class) {
            return Ok(known);
        }
        let model = &self.lowerer.model;
        let numbered = model.members(class).filter_map(|reg| {
            Some(((model.register(reg).whole, model.register(reg).offset), model.number(reg)?))
        });
        let by_start: rustc_hash::FxHashMap<_, _> = numbered.collect();
        let numbers = model.registers.iter().map(|reg| by_start.get(&(reg.whole, reg.offset)));
        let numbers: Vec<_> = numbers.map(|number| *number.unwrap_or(&NO_NUMBER)).collect();
        let is_member = |number: &u16| *number != NO_NUMBER;
        let ends = numbers.iter().position(is_member).zip(numbers.iter().rposition(is_member));
        let Some((first, last)) = ends else {
            let name = &model.class(class).name;
            return fault(span, format!("no register of `{name}` has a `number` to encode"));
        };
        let own = Numbering {
            run: self.numbers.add(numbers[first..=last].to_vec()),
            first_register: first as u16,
            most: by_start.values().fold(0, |most, &number| most.max(number)),
            mask: by_start.values().fold(0, |mask, &number| mask | number),
        };
        self.classes.insert(class, own);
        Ok(own)
    }

    /// What the operands must meet beyond their rows and the encoding's own conditions.
    pub(super) fn guards(
        &mut self,
        inst: &InstDecl,
        ids: &[u32],
        sequence: &Sequence,
        span: Span,
    ) -> Checked<Test> {
        let params = inst.results.iter().chain(&inst.inputs).zip(sequence.reads);
        let is_partly_read: Vec<_> = params
            .map(|(param, read)| read != 0 && read != u64::MAX && !self.tells_apart(param, read))
            .collect();
        let (inputs, mut all) = (&self.inputs, Test::ALWAYS);
        let value = |slot: usize| Bits::input(inputs, ids[slot]);
        for &(input, result) in &inst.ties {
            all.require(Test::zero(value(inst.results.len() + input).xor(value(result))));
        }
        for (slot, param) in inst.results.iter().chain(&inst.inputs).enumerate() {
            let (input, read) = (inputs.get(ids[slot]), sequence.reads[slot]);
            let kind = param.kind.imm.map(|index| &self.lowerer.model.immediates[index]);
            let condition = kind.and_then(|kind| kind.condition.as_ref());
            if param.kind.block && sequence.referred & 1 << slot == 0 && !sequence.parts.is_empty()
            {
                return fault(span, format!("no `Refer` gives `{}` a fixup", param.name));
            }
            if let Some(condition) = condition.filter(|_| !kind.is_some_and(is_small)) {
                let mut test = Test::of(&condition.map_inputs(|_| ids[slot]), inputs);
                if param.kind.only_imm().is_none() && condition.eval(|_| 0) == 0 {
                    test = Test::any([test, self.is_no_number(slot)]);
                }
                all.require(test);
            }
            // The bits that the encoding passes over must hold nothing, unless the rest say it all.
            if is_partly_read[slot] {
                let field = ones_up_to(read) as i64;
                let range =
                    if input.range.0 < 0 { (!(field >> 1), field >> 1) } else { (0, field) };
                if field > 0 {
                    all.require(Test::within(value(slot), range, inputs));
                }
                if condition.is_none() {
                    all.require(Test::zero(value(slot).masked(field as u64 & !read)));
                }
            }
        }
        Ok(all)
    }

    /// Whether an operand is always a register, and these bits of its number say which.
    fn tells_apart(&mut self, param: &Param, bits: u64) -> bool {
        let (model, kind) = (&self.lowerer.model, param.kind);
        let Some(class) = kind.class.filter(|_| kind.imm.is_none() && !kind.any) else {
            return false;
        };
        *self.telling_bits.entry((class, bits)).or_insert_with(|| {
            let mut seen = rustc_hash::FxHashSet::default();
            let mut numbers = model.members(class).filter_map(|reg| model.number(reg));
            numbers.all(|number| seen.insert(u64::from(number) & bits))
        })
    }

    fn is_no_number(&self, operand: usize) -> Test {
        Test::zero(Bits::input(&self.inputs, Inputs::SORTS).masked(1 << slot::IS_NUMBER << operand))
    }
}
