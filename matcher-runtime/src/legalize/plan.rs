//! Decides, once for each form, whether it is legal and which lowering rules may take it.

use super::form::{Form, Layout};
use super::machine::{Machine, is_integer};
use super::refit::Refit;
use crate::expr::Evaluator;
use crate::ir::{Opcode, Ordering, Run, Type, opcode};
use crate::table::{Choice, Fact, LoweringRow};
use crate::{Features, Target};
use alloc::{boxed::Box, collections::BTreeMap, format, string::String, vec::Vec};

/// What is done with the instructions of one form.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    pub is_valid: bool,
    pub is_legal: bool,
    /// A run of the planner's candidates. The first whose guard holds applies.
    pub rules: Run,
    /// Whether the first has no guard, and a refit does its work.
    pub is_refitted: bool,
}

/// A member of a rule that suits a form.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub member: u32,
    pub chosen: Type,
    /// Which of the planner's refits does its work, if one does.
    pub refit: Option<u32>,
}

/// Why a member does not suit a form, from the furthest miss to the nearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Misfit {
    Types,
    Ordering,
    Guard,
    NoWiderType,
    NoFittingType,
    NotGiven(Opcode),
}

/// How many plans are found without a search. It is a power of two.
const RECENT: usize = 1024;

#[inline(always)]
fn place_of(form: &Form) -> usize {
    let [first, second, _] = form.types.map(|ty| u64::from(ty.0));
    let mixed =
        first ^ second << 21 ^ u64::from(form.detail) << 40 ^ u64::from(form.opcode.0) << 54;
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2())) as usize
}

pub(super) struct Planner {
    pub machine: Machine,
    pub layouts: Vec<Layout>,
    pub candidates: Vec<Candidate>,
    pub refits: Vec<Refit>,
    /// Whether a refit is being worked out for the output of another.
    pub is_refitting: bool,
    pub evaluator: Evaluator,
    recent: Box<[(Form, Plan); RECENT]>,
    plans: BTreeMap<Form, Plan>,
    selected: BTreeMap<Form, bool>,
}

impl Planner {
    pub fn new(target: &Target, features: Features) -> Planner {
        Planner {
            machine: Machine::new(target, features),
            layouts: (0..opcode::COUNT as u16).map(Opcode).map(Layout::of).collect(),
            candidates: Vec::new(),
            refits: Vec::new(),
            is_refitting: false,
            evaluator: Evaluator::default(),
            recent: Box::new([(Form::new(opcode::BLOCK_HEAD, &[]), Plan::default()); RECENT]),
            plans: BTreeMap::new(),
            selected: BTreeMap::new(),
        }
    }

    #[inline]
    pub fn plan(&mut self, target: &Target, form: Form) -> Plan {
        let place = place_of(&form);
        match &self.recent[place] {
            (known, plan) if *known == form => *plan,
            _ => self.plan_anew(target, form, place),
        }
    }

    #[cold]
    fn plan_anew(&mut self, target: &Target, form: Form, place: usize) -> Plan {
        let plan = self.plans.get(&form).copied().unwrap_or_else(|| {
            let mut plan = self.plan_without_refits(target, form);
            for index in plan.rules.start as usize..self.candidates.len() {
                if let Some(refit) = self.refit(target, form, self.candidates[index]) {
                    self.candidates[index].refit = Some(self.refits.len() as u32);
                    self.refits.push(refit);
                }
            }
            plan.is_refitted = plan.rules.of(&self.candidates).first().is_some_and(|first| {
                first.refit.is_some()
                    && target.table().lowerings[first.member as usize].is_unconditional()
                    && !form.has_vector()
            });
            *self.plans.entry(form).or_insert(plan)
        });
        self.recent[place] = (form, plan);
        plan
    }

    pub(super) fn plan_without_refits(&mut self, target: &Target, form: Form) -> Plan {
        let is_valid = form.is_valid(target);
        let is_legal = is_valid && self.selects(target, form);
        let start = self.candidates.len() as u32;
        for (member, row) in members(target, form.opcode).filter(|_| is_valid) {
            if (row.always || !is_legal)
                && let Ok(chosen) = self.suits(target, row, form)
            {
                self.candidates.push(Candidate { member, chosen, refit: None });
                if row.is_unconditional() {
                    break;
                }
            }
        }
        let rules = Run { start, len: self.candidates.len() as u32 - start };
        Plan { is_valid, is_legal, rules, is_refitted: false }
    }

    fn selects(&mut self, target: &Target, form: Form) -> bool {
        *self.selected.entry(form).or_insert_with(|| self.machine.selects(target, form))
    }

    /// Whether the target selects a form with some native integers for those of its types that are
    /// integers, apart from one.
    fn selects_some(&mut self, target: &Target, form: Form, fixed: u8) -> bool {
        let is_free = |&index: &u8| {
            let ty = form.types[usize::from(index)];
            index != fixed && ty != Type::NONE && is_integer(ty)
        };
        let natives = self.machine.natives.clone();
        let others = (0..3)
            .filter(is_free)
            .flat_map(|index| natives.iter().map(move |&ty| form.with_type(index, ty)));
        [form].into_iter().chain(others).any(|form| self.selects(target, form))
    }

    /// The type that a member chooses for a form, if it suits the form.
    pub fn suits(
        &mut self,
        target: &Target,
        row: &LoweringRow,
        form: Form,
    ) -> Result<Type, Misfit> {
        if !row.types.iter().zip(form.types).all(|(test, ty)| ty == Type::NONE || test.admits(ty)) {
            return Err(Misfit::Types);
        }
        let ordering = form.memory().map_or(Ordering::NotAtomic, |memory| memory.ordering);
        if row.orderings & 1 << ordering as u8 == 0 {
            return Err(Misfit::Ordering);
        }
        let chosen = match row.choice {
            Choice::Keep => Type::NONE,
            Choice::Widen(index) => self.wider(target, form, index).ok_or(Misfit::NoWiderType)?,
            Choice::Fit(index) => self.fitting(target, form, index).ok_or(Misfit::NoFittingType)?,
        };
        let Planner { machine, evaluator, .. } = self;
        let holds = |guard| {
            let fact = |id| form_fact(target, machine, &form, chosen, Fact::from_id(id));
            let table = target.table();
            evaluator.eval(
                &table.nodes[table.exprs[guard as usize].range()],
                &table.constants,
                fact,
            ) != 0
        };
        if !row.form_guard.is_none_or(holds) {
            return Err(Misfit::Guard);
        }
        match row.given {
            Some(opcode) if !self.selects_some(target, like(form, opcode), 0) => {
                Err(Misfit::NotGiven(opcode))
            }
            _ => Ok(chosen),
        }
    }

    fn wider(&mut self, target: &Target, form: Form, index: u8) -> Option<Type> {
        let own = Some(form.types[usize::from(index)]).filter(|&ty| is_integer(ty))?;
        let regular = self.machine.regular(own.0);
        if regular == own && self.selects_some(target, form, index) {
            return None;
        }
        let mut wider = self.machine.natives.clone().into_iter().filter(|&ty| ty > own);
        let selected =
            wider.find(|&ty| self.selects_some(target, form.with_type(index, ty), index));
        selected.or((regular != own).then_some(regular))
    }

    fn fitting(&mut self, target: &Target, form: Form, index: u8) -> Option<Type> {
        let own = Some(form.types[usize::from(index)]).filter(|&ty| is_integer(ty))?;
        let mut types = self.machine.natives.clone();
        types.push(Type::S1);
        // The narrowest that loses no bits comes first.
        types.sort_by_key(|&ty| (ty < own, ty.0.abs_diff(own.0)));
        types.into_iter().find(|&ty| {
            ty != own
                && self.machine.home(ty).is_some_and(|home| home.is_boolean)
                && self.selects(target, form.with_type(index, ty))
        })
    }

    /// The rule for a form's opcode that comes closest to applying, and what stands in its way.
    #[cold]
    pub fn nearest(&mut self, target: &Target, form: Form) -> Option<String> {
        let misses = members(target, form.opcode).map(|(member, row)| {
            (self.suits(target, row, form).err().unwrap_or(Misfit::Guard), member)
        });
        let (misfit, member) = misses.max()?;
        let reason = match misfit {
            Misfit::Types => "is for other types".into(),
            Misfit::Ordering => "is for other orderings".into(),
            Misfit::Guard => "has a guard that does not hold".into(),
            Misfit::NoWiderType => "finds no wider type that is selected".into(),
            Misfit::NoFittingType => "finds no other type that is selected".into(),
            Misfit::NotGiven(opcode) => format!("needs {}", target.opcode_name(opcode)?),
        };
        Some(format!("{}, which {reason}", rule_name(target, member)))
    }
}

/// A form of another opcode, with the types of this one where it has the same.
fn like(form: Form, opcode: Opcode) -> Form {
    let mut like = Form { opcode, ..form };
    for (ty, site) in like.types.iter_mut().zip(Layout::of(opcode).types) {
        if site == super::form::NOWHERE {
            *ty = Type::NONE;
        } else if *ty == Type::NONE {
            *ty = form.types[0];
        }
    }
    like
}

/// The members of the rules for an opcode, in the order in which they are tried.
pub(super) fn members(
    target: &Target,
    opcode: Opcode,
) -> impl Iterator<Item = (u32, &LoweringRow)> {
    let rows = &target.table().lowerings;
    let first = rows.partition_point(|row| row.opcode < opcode);
    (first as u32..).zip(&rows[first..]).take_while(move |(_, row)| row.opcode == opcode)
}

/// A rule's name and place, for a message.
pub(super) fn rule_name(target: &Target, member: u32) -> String {
    let rule = target.lowering_rule(member);
    rule.map_or_else(String::new, |rule| format!("`{}` ({}:{})", rule.name, rule.file, rule.line))
}

/// The value of a fact that a form fixes.
#[inline]
pub(super) fn form_fact(
    target: &Target,
    machine: &Machine,
    form: &Form,
    chosen: Type,
    fact: Fact,
) -> u128 {
    let memory = || form.memory().unwrap_or_default();
    match fact {
        Fact::Width(index) => {
            form.types.get(usize::from(index)).map_or(0, |&ty| target.lane_bits(ty)).into()
        }
        Fact::ChosenWidth => chosen.0.into(),
        Fact::WordBits => machine.word_bits.into(),
        Fact::MemoryBits => memory().bits.into(),
        Fact::Order => memory().ordering as u128,
        Fact::Aligned => (8u64 << memory().align_log2 >= memory().bits.into()).into(),
        Fact::Predicate => form.number().into(),
        Fact::Has(feature) => {
            (usize::from(feature.0) < Features::CAPACITY && machine.features.has(feature)).into()
        }
        _ => 0,
    }
}
