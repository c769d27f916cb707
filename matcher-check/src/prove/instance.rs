//! One case at one typing, with the symbolic values of its variables.

use super::choices::{Choices, Convention};
use super::effects::{Effects, Side};
use super::stop::{Built, Stop};
use super::tracked::{Facets, Present, Symbol, Undefined, Whole};
use crate::semantics::terms::{Outputs, Terms};
use crate::semantics::{Behaviour, Facet, Port, Semantics, Subject};
use matcher_gen::expr::{Id, MODE_BITS, Operator::Slt};
use matcher_gen::model::{Case, Model, OperandKind, Owner, Sort, VarId};
use matcher_gen::semantics::operand_bits;
use matcher_runtime::ir::{Class, Opcode, PhysReg, Predicate, Role, Type};
use matcher_runtime::table::{Kinds, Upper};
use rustc_hash::FxHashMap;

/// An operand's value: a generic register's at its type, and a selected one's at its class.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Id,
    /// A bit for each lane that is poison, or one for them all.
    pub poison: Id,
    pub is_symbol: Id,
    pub is_fixed: Id,
    /// What can be learnt of it, if it may be a symbol.
    pub facets: Option<Facets>,
}

/// A matched instruction's access.
#[derive(Clone, Copy)]
pub struct Access {
    pub bits: u32,
    pub ordering: Id,
    pub address: Option<Id>,
}

/// The unknowns that belong to a variable, numbered after the properties that guards read.
#[derive(Clone, Copy)]
pub enum Aspect {
    IsFixed = 27,
    Upper,
    Poison,
    IsSymbol,
    Ordering,
}

pub struct Instance<'a, 'm> {
    pub model: &'m Model,
    pub case: &'a Case,
    pub semantics: &'a mut Semantics<'m>,
    pub choices: &'a mut Choices,
    pub terms: Terms,
    pub effects: Effects,
    pub types: FxHashMap<u32, Type>,
    /// The kinds that each register may still have.
    pub kinds: FxHashMap<(Type, Option<VarId>), Kinds>,
    pub held: FxHashMap<VarId, Held>,
    /// The whole registers that hold matched values.
    pub registers: FxHashMap<VarId, Id>,
    pub accesses: FxHashMap<VarId, Access>,
    /// The outermost instruction of the pattern.
    pub root: Option<(VarId, Opcode)>,
    /// The flags that each matched instruction may have.
    pub flags: FxHashMap<VarId, Present>,
    pub symbols: FxHashMap<VarId, Symbol>,
    pub undefined: Undefined,
    /// By the largest register that each is part of.
    pub physical: FxHashMap<PhysReg, Whole>,
    /// The declared conventions that have been read, and one that is taken in place of what is declared.
    pub conventions: Vec<Convention>,
    pub supposed: Option<Convention>,
    /// What a counterexample lists among its inputs, and what it adds below them, where true.
    pub mentions: Vec<(String, Id)>,
    pub notes: Vec<(String, Id)>,
    /// What each call of a fragment leaves in the registers that it sets.
    pub left: FxHashMap<VarId, Vec<Id>>,
    /// The unknowns that are numbers when the rule is applied.
    pub immediates: Vec<Id>,
    /// For each of the pattern's undefined values, the variables beneath its instruction.
    pub beneath: Vec<Vec<VarId>>,
    /// What has no meaning, and so stands in the way of a proof but not of a counterexample.
    pub unmodelled: Option<String>,
}

impl<'a, 'm> Instance<'a, 'm> {
    pub fn new(case: &'a Case, semantics: &'a mut Semantics<'m>, choices: &'a mut Choices) -> Self {
        Self {
            model: semantics.model(),
            case,
            semantics,
            choices,
            terms: Terms::default(),
            effects: Effects::default(),
            types: FxHashMap::default(),
            kinds: FxHashMap::default(),
            held: FxHashMap::default(),
            registers: FxHashMap::default(),
            accesses: FxHashMap::default(),
            flags: FxHashMap::default(),
            root: None,
            symbols: FxHashMap::default(),
            undefined: Undefined::default(),
            conventions: Vec::new(),
            supposed: None,
            mentions: Vec::new(),
            notes: Vec::new(),
            physical: FxHashMap::default(),
            left: FxHashMap::default(),
            immediates: Vec::new(),
            beneath: Vec::new(),
            unmodelled: None,
        }
    }

    pub fn assume(&mut self, fact: Id) {
        self.effects.facts.push(fact);
    }

    pub fn assume_equal(&mut self, first: Id, second: Id) {
        let equal = self.terms.equal(first, second);
        self.assume(equal);
    }

    pub fn assume_within(&mut self, value: Id, (least, greatest): (i64, i64)) {
        let width = self.terms.width(value);
        let [least, greatest] =
            [least, greatest].map(|bound| self.terms.number(bound.into(), width));
        for outside in
            [self.terms.binary(Slt, value, least), self.terms.binary(Slt, greatest, value)]
        {
            let inside = self.terms.not(outside);
            self.assume(inside);
        }
    }

    pub fn plain(&mut self, value: Id) -> Held {
        let no = self.terms.boolean(false);
        Held { value, poison: no, is_symbol: no, is_fixed: no, facets: None }
    }

    /// Unknowns are numbered by their variable, so that commuted patterns ask equal questions.
    pub fn unknown(&mut self, var: VarId, aspect: u32, width: u32) -> Id {
        self.terms.input(var.0 << 5 | aspect, width)
    }

    /// Gives a variable its value. One that has a value already must have this one.
    pub fn bind(&mut self, var: VarId, held: Held) -> Built<()> {
        match self.held.get(&var).copied() {
            Some(old) if self.terms.width(old.value) != self.terms.width(held.value) => {
                return Err(Stop::Impossible);
            }
            Some(old) => self.assume_equal(old.value, held.value),
            None => drop(self.held.insert(var, held)),
        }
        Ok(())
    }

    /// A variable's value, which is an unknown unless something has defined it.
    pub fn value_of(&mut self, var: VarId) -> Built<Held> {
        if let Some(&held) = self.held.get(&var) {
            return Ok(held);
        }
        let mut held = self.plain(Id::default());
        held.value = match &self.case.var(var).sort {
            Sort::Reg { .. } => {
                let slot = self.slot_of(var)?;
                if self.case.owner == Owner::Combine {
                    held.poison = self.unknown(var, Aspect::Poison as u32, slot.lanes);
                }
                let value = self.unknown(var, 0, slot.total_bits());
                match self.undefined.wavering {
                    Some((input, count)) if input == var => self.wavering(value, count),
                    _ => value,
                }
            }
            Sort::Imm { range, kinds, of } => {
                let bits = of
                    .map(|register| self.slot_of(register))
                    .transpose()?
                    .map_or(64, |slot| slot.bits);
                let value = self.number(var, *range, bits);
                kinds.iter().for_each(|&kind| self.assume_kind(value, kind));
                value
            }
            Sort::Wide(register) | Sort::Float(Some(register)) => {
                let bits = self.slot_of(*register)?.bits;
                let value = self.unknown(var, 0, bits.min(128));
                match self.case.var(var).sort {
                    Sort::Wide(_) => self.terms.sext(value, 128),
                    _ => self.terms.zext(value, bits.clamp(64, 128)),
                }
            }
            Sort::Operand(Role::IntPredicate) => {
                self.number(var, (Predicate::EQ.0.into(), Predicate::SLE.0.into()), 64)
            }
            Sort::Operand(Role::FloatPredicate) => self.number(var, (0, 15), 64),
            Sort::Operand(Role::Symbol) => return self.declare_symbol(var, 0, false),
            Sort::Operand(_) | Sort::Float(None) => self.unknown(var, 0, 64),
            Sort::Param(kind) => {
                let bits = Stop::check_width(operand_bits(self.model, kind))?;
                held.is_symbol = match *kind {
                    _ if *kind == (OperandKind { symbol: true, ..OperandKind::default() }) => {
                        self.terms.boolean(true)
                    }
                    OperandKind { symbol: false, any: false, .. } => held.is_symbol,
                    _ => self.unknown(var, Aspect::IsSymbol as u32, 1),
                };
                if kind.class.is_some() || kind.any {
                    held.is_fixed = self.unknown(var, Aspect::IsFixed as u32, 1);
                }
                let value = self.unknown(var, 0, bits);
                if kind.symbol || kind.any {
                    let (mut facets, number) = (self.unknown_facets(), self.terms.zext(value, 64));
                    for facet in Facet::OF_NUMBERS {
                        let own = &mut facets[facet as usize];
                        *own = self.terms.select(held.is_symbol, *own, number);
                    }
                    facets[Facet::Address as usize] = number;
                    held.facets = Some(facets);
                }
                value
            }
            _ => return Err(Stop::unmodelled("it passes on a list of operands")),
        };
        self.held.insert(var, held);
        Ok(held)
    }

    /// A 64-bit number in a range, of as few unknown bits as will do and at most `bits`.
    fn number(&mut self, var: VarId, range: (i64, i64), bits: u32) -> Id {
        if range.0 == range.1 {
            return self.terms.constant(range.0 as u128, 64);
        }
        let magnitude = 64 - range.1.max(!range.0).leading_zeros();
        let value = if range.0 >= 0 && magnitude < bits {
            let narrow = self.unknown(var, 0, magnitude.max(1));
            (narrow, self.terms.zext(narrow, 64))
        } else {
            let narrow = self.unknown(var, 0, bits.min(magnitude + 1));
            (narrow, self.terms.sext(narrow, 64))
        };
        self.immediates.push(value.0);
        self.assume_within(value.1, range);
        value.1
    }

    fn assume_kind(&mut self, value: Id, kind: usize) {
        let test = self.terms.import(&self.model.immediates[kind].test, |_, _, _| value);
        self.assume(test);
    }

    /// The value of a fragment's result or a macro's argument, which is of the kind declared.
    pub fn parameter(&mut self, var: VarId, kind: &OperandKind) -> Built<Held> {
        let held = self.value_of(var)?;
        let value = self.terms.sext(held.value, 64);
        if let Some(only) = kind.only_imm() {
            self.assume_kind(value, only);
        } else if let Some(imm) = (OperandKind { symbol: false, ..*kind }).only_imm() {
            self.assume_within(value, self.model.immediates[imm].range);
            let test = self.terms.import(&self.model.immediates[imm].test, |_, _, _| value);
            let fits = self.terms.or(held.is_symbol, test);
            self.assume(fits);
        }
        Ok(held)
    }

    /// All the bits of the register that holds a variable, as its convention has them.
    pub fn register_of(&mut self, var: VarId, class: Class) -> Built<Held> {
        let held = self.value_of(var)?;
        let held = self.use_of(held, Side::Target);
        if !matches!(self.case.var(var).sort, Sort::Reg { .. }) {
            return Ok(held);
        }
        let value = match self.holder_of(var, class)? {
            (bits, Upper::Zero) => self.terms.zext(held.value, bits),
            (bits, Upper::Sign) => self.terms.sext(held.value, bits),
            (bits, Upper::Undefined) => {
                let junk = self.unknown(var, Aspect::Upper as u32, bits);
                self.terms.insert(junk, held.value, 0)
            }
        };
        self.registers.insert(var, value);
        Ok(Held { value, ..held })
    }

    /// Runs a behaviour as part of `side`, on operands that are cut or extended to what it reads.
    pub fn run(
        &mut self,
        side: Side,
        behaviour: &Behaviour,
        operands: &[Held],
        mut other: impl FnMut(&mut Terms, Port) -> Option<Id>,
    ) -> Built<Outputs> {
        let mut registers = FxHashMap::default();
        for port in behaviour.ports() {
            if let Port::Register(reg) = port {
                registers.insert(reg, self.read_physical(reg)?);
            }
        }
        let quiets = self.case.owner != Owner::Combine && self.semantics.quiets_nans();
        let input = |terms: &mut Terms, port, width| match port {
            Port::Operand(index) => terms.resize(operands[index].value, width),
            Port::Poison(index) => terms.sext(operands[index].poison, width),
            Port::Symbol(index, facet) => match (operands[index].facets, facet) {
                (Some(facets), _) => terms.resize(facets[facet as usize], width),
                (None, _) if Facet::OF_NUMBERS.contains(&facet) => {
                    terms.resize(operands[index].value, width)
                }
                (None, _) => terms.undefined(width),
            },
            Port::IsSymbol(index) => operands[index].is_symbol,
            Port::IsFixed(index) => operands[index].is_fixed,
            Port::Register(reg) => registers[&reg],
            Port::Quiets => terms.boolean(quiets),
            Port::Flag(_) | Port::Ordering => {
                other(terms, port).unwrap_or_else(|| terms.constant(0, width))
            }
        };
        let outputs = self
            .terms
            .inline(behaviour, input, |terms, request| self.effects.perform(side, terms, request));
        self.effects.unmodelled.take().map_or(Ok(outputs), |why| Err(Stop::unmodelled(why)))
    }

    /// The one result of a contract or a symbol flag.
    pub fn value_by(&mut self, side: Side, subject: Subject, operands: &[Held]) -> Built<Held> {
        let behaviour = self.semantics.behaviour(subject)?;
        let Outputs { values, poisons } = self.run(side, &behaviour, operands, |_, _| None)?;
        let held = self.plain(values[0].expect("these always have a result"));
        Ok(Held { poison: poisons.first().copied().unwrap_or(held.poison), ..held })
    }

    /// An ordering among those that a mask allows.
    pub fn ordering(&mut self, var: VarId, allowed: &[u128]) -> Id {
        if let [only] = allowed {
            return self.terms.constant(*only, MODE_BITS);
        }
        let ordering = self.unknown(var, Aspect::Ordering as u32, MODE_BITS);
        let among = self.terms.is_among(ordering, allowed.iter().copied());
        self.assume(among);
        ordering
    }
}
