//! Finds instructions on which a member of a lowering rule applies, for the prover and the fuzzer.

use crate::semantics::library::has_extended_floats;
use matcher_gen::model::{Lowering, Model};
use matcher_runtime::ir::{Function, Role, Type};
use matcher_runtime::legalize::{Form, Legalizer, Sample};
use matcher_runtime::table::{Fact, TypeTest};
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Features, Target};
use std::collections::BTreeSet;

/// The widths of integers and the constants that are tried, besides those near a member's own numbers.
const WIDTHS: [u32; 12] = [1, 5, 6, 8, 16, 24, 32, 48, 64, 72, 128, 256];
const NUMBERS: [i128; 16] = [0, 1, -1, 2, 3, 4, 7, 8, 10, -5, 13, 16, 70, 127, 140, 641];
/// The most legalizers that are kept.
const MAX_SETTINGS: usize = 64;
const MAX_WIDTH: u32 = 2048;
/// How many widths are taken from a search for those that meet a guard.
const RARE_WIDTHS: usize = 3;

/// What a legalizer is told: the features, and a width of words that is not the target's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting {
    pub features: Features,
    pub word: Option<u32>,
}

/// A legalizer for each setting, made when it is first needed.
pub struct Legalizers<'t> {
    pub target: &'t Target,
    all: Vec<(Setting, Legalizer<'t>)>,
}

impl<'t> Legalizers<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, all: Vec::new() }
    }

    pub fn get(&mut self, setting: Setting) -> &mut Legalizer<'t> {
        let known = self.all.iter().position(|own| own.0 == setting);
        if known.is_none() {
            self.all.truncate(MAX_SETTINGS - 1);
            let mut legalizer = Legalizer::new(self.target, setting.features);
            setting.word.into_iter().for_each(|bits| legalizer.suppose_word(bits));
            self.all.push((setting, legalizer));
        }
        let at = known.unwrap_or(self.all.len() - 1);
        &mut self.all[at].1
    }
}

/// Some forms with the same types, and a setting in which a member takes them.
pub struct Typing {
    pub setting: Setting,
    pub forms: Vec<Form>,
}

/// A function of one instruction, and what the member makes of it.
pub struct Example {
    pub form: Form,
    /// The inputs that are numbers, by position.
    pub numbers: Vec<(usize, i128)>,
    pub before: Function,
    pub after: Result<Function, String>,
}

pub struct Member<'a> {
    model: &'a Model,
    pub index: u32,
    pub own: &'a Lowering,
    /// All that it asks of an instruction.
    facts: Vec<Fact>,
    /// The numbers in its expressions, and their neighbours.
    hints: BTreeSet<i128>,
    widths: BTreeSet<u32>,
}

impl<'a> Member<'a> {
    /// The members of a rule.
    pub fn all_of(model: &'a Model, rule: usize) -> impl Iterator<Item = Self> {
        let members =
            (0..).zip(&model.lowerings).filter(move |own| own.1.row.rule as usize == rule);
        members.map(|(index, own)| Self::new(model, index, own))
    }

    fn new(model: &'a Model, index: u32, own: &'a Lowering) -> Self {
        let tests = (0..32).filter(|bit| own.row.facts >> bit & 1 != 0);
        let read = own.exprs.iter().flat_map(|expr| expr.inputs()).map(|id| id as u16);
        let facts =
            tests.map(|bit| Fact::FIRST_TEST + bit).chain(read).map(Fact::from_id).collect();
        let near = |guard: Option<u32>| {
            let mut near = BTreeSet::new();
            let mut note = |constant: u128| {
                near.extend([-1, 0, 1].map(|by| (constant as i128).wrapping_add(by)));
                0
            };
            guard.into_iter().for_each(|at| drop(own.exprs[at as usize].to_nodes(&mut note)));
            near
        };
        let widths = near(own.row.form_guard)
            .into_iter()
            .filter(|bits| (1..=i128::from(MAX_WIDTH / 2)).contains(bits));
        let widths = widths.map(|bits| bits as u32).chain(WIDTHS).collect();
        Self { model, index, own, facts, hints: near(own.row.guard), widths }
    }

    pub fn reads(&self, fact: Fact) -> bool {
        self.facts.contains(&fact)
    }

    /// Whether the input at this position must be a number.
    fn wants_number(&self, at: usize) -> bool {
        use Fact::*;
        [Number, Unsigned, IsNumber, IsUnsigned].into_iter().any(|fact| self.reads(fact(at as u8)))
    }

    fn roles(&self) -> impl Iterator<Item = Role> + use<> {
        let shape = self.own.row.opcode.shared().map(|shared| shared.shape);
        shape.into_iter().flat_map(|shape| shape.inputs).copied()
    }

    /// The position of the immediate that is part of a form, if the member reads it.
    fn varied_immediate(&self) -> Option<usize> {
        self.roles().position(|role| role == Role::Imm).filter(|&at| self.wants_number(at))
    }

    fn types(&self, target: &Target, index: u8, widths: &BTreeSet<u32>) -> Vec<Type> {
        let shape = self.own.row.opcode.shared().map(|shared| shared.shape);
        let mut roles = shape.iter().flat_map(|shape| shape.defs.iter().chain(shape.inputs));
        let Some(role) = roles.find(|role| role.type_index() == Some(index)) else {
            return vec![Type::NONE];
        };
        let test = self.own.row.types[usize::from(index)];
        let extended = has_extended_floats(target).then_some(Type::F80);
        if let TypeTest::Is(ty) = test {
            return Vec::from_iter(Some(ty).filter(|&ty| ty != Type::F80).or(extended));
        }
        let vectors = self.model.kinds.iter().map(|kind| kind.ty).filter(|ty| ty.is_vector());
        let vectors = vectors.flat_map(|ty| {
            [Some(ty), Type::float(target.lane_bits(ty)).map(|lane| ty.with_element(lane))]
        });
        let others = [Type::P0, Type::F16, Type::F32, Type::F64, Type::F128].map(Some);
        let all = widths.iter().map(|&bits| Type::scalar(bits)).chain(others).chain([extended]);
        let all = all.chain(vectors).flatten().filter(|&ty| test.admits(ty) && role.admits(ty));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    }

    /// The forms that pass `test`, under the default features or else the first that give any.
    pub fn typings(
        &self,
        legalizers: &mut Legalizers,
        word: Option<u32>,
        test: impl Fn(&mut Legalizer, u32, Form) -> bool,
    ) -> Vec<Typing> {
        let typings = self.typings_among(&self.widths, legalizers, word, &test);
        if !typings.is_empty() || word.is_some() {
            return typings;
        }
        match self.rare_widths(legalizers) {
            rare if rare.is_empty() => typings,
            rare => self.typings_among(&(&self.widths | &rare), legalizers, word, &test),
        }
    }

    /// The first few widths that meet a guard such as `w % 100 == 7`, unless a usual one does.
    fn rare_widths(&self, legalizers: &mut Legalizers) -> BTreeSet<u32> {
        let (target, row) = (legalizers.target, &self.own.row);
        let usual = [0, 1, 2].map(|index| self.types(target, index, &BTreeSet::from([32])));
        let [Some(&first), Some(&second), Some(&third)] = usual.each_ref().map(|own| own.first())
        else {
            return BTreeSet::new();
        };
        let usual = [first, second, third];
        let is_free = |at: usize| usual[at] == Type::S32 && row.types[at].admits(Type::S1);
        let reads_width = |at: usize| is_free(at) && self.reads(Fact::Width(at as u8));
        let legalizer = legalizers.get(Setting { features: target.base_features(), word: None });
        let mut suits = |&bits: &u32| {
            // One type has this width, or all of them do.
            let ways = (0..3).filter(|&at| reads_width(at)).flat_map(|at| [Some(at), None]);
            ways.into_iter().any(|only| {
                let varies = |at| is_free(at) && only.is_none_or(|only| only == at);
                let types = [0, 1, 2].map(|at| if varies(at) { Type(bits) } else { usual[at] });
                let forms = legalizer.variants(Form::new(row.opcode, &types));
                forms.into_iter().any(|form| legalizer.suits(self.index, form))
            })
        };
        if self.widths.iter().any(&mut suits) {
            return BTreeSet::new();
        }
        (1..=MAX_WIDTH).filter(suits).take(RARE_WIDTHS).collect()
    }

    fn typings_among(
        &self,
        widths: &BTreeSet<u32>,
        legalizers: &mut Legalizers,
        word: Option<u32>,
        test: &impl Fn(&mut Legalizer, u32, Form) -> bool,
    ) -> Vec<Typing> {
        let (target, opcode) = (legalizers.target, self.own.row.opcode);
        let (base, mut suited) = (target.base_features(), Vec::new());
        let [firsts, seconds, thirds] = [0, 1, 2].map(|index| self.types(target, index, widths));
        let legalizer = legalizers.get(Setting { features: base, word });
        for &first in &firsts {
            for (&second, &third) in
                seconds.iter().flat_map(|own| thirds.iter().map(move |other| (own, other)))
            {
                let mut forms = legalizer.variants(Form::new(opcode, &[first, second, third]));
                forms.truncate(if self.varied_immediate().is_some() { 1 } else { usize::MAX });
                suited.extend((!forms.is_empty()).then_some(forms));
            }
        }
        let toggled = self.model.features.iter().filter_map(|feature| {
            target.with_feature(base, &feature.llvm_name, !base.contains(feature.implies))
        });
        let all = self.model.features.iter().fold(base, |all, feature| all | feature.implies);
        let reads_features = self.facts.iter().any(|fact| matches!(fact, Fact::Has(_)));
        let mut typings = Vec::new();
        for features in [base].into_iter().chain(toggled).chain([all, Features::NONE]) {
            let setting = Setting { features, word };
            let legalizer = legalizers.get(setting);
            suited.retain(|forms| {
                let forms = forms.iter().copied().filter(|&form| test(legalizer, self.index, form));
                let forms: Vec<_> = forms.collect();
                let is_left = forms.is_empty();
                typings.extend((!is_left).then_some(Typing { setting, forms }));
                is_left
            });
            // A guard may let other types through under other features.
            if !typings.is_empty() && !reads_features {
                break;
            }
        }
        typings
    }

    /// The values that are worth trying for an input that must be a number, in order.
    pub fn numbers(&self, form: Form) -> Vec<i128> {
        let widths = form.types.map(|ty| i128::from(self.model.lane_bits(ty)));
        let places = widths.into_iter().flat_map(|bits| [bits / 2, bits]);
        let places = places.flat_map(|own| [own - 1, own, own + 1]);
        let all = NUMBERS.into_iter().chain(places).chain(self.hints.iter().copied());
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    }

    /// The ends of the signed range of each of a form's types, where rules most often go wrong.
    pub fn extremes(&self, form: Form) -> Vec<i128> {
        let widths = form.types.iter().filter_map(|ty| ty.scalar_bits()).filter(|&bits| bits > 0);
        let greatest = widths.map(|bits| i128::MAX >> (128 - bits.min(128)));
        let all = greatest.flat_map(|own| [!own, -own, -1, 0, own]);
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    }

    /// How many of the inputs must be numbers.
    pub fn constants(&self) -> usize {
        (0..self.roles().count()).filter(|&at| self.wants_number(at)).count()
    }

    /// The example with these numbers and this alignment, if it is valid and the member applies.
    pub fn example(
        &self,
        (legalizers, verifier): (&mut Legalizers, &mut Verifier),
        (setting, mut form): (Setting, Form),
        mut number: impl FnMut() -> i128,
        align: u32,
    ) -> Option<Example> {
        let places = (0..self.roles().count()).filter(|&at| self.wants_number(at));
        let numbers: Vec<_> = places.map(|at| (at, number())).collect();
        if let Some(own) = numbers.iter().find(|own| Some(own.0) == self.varied_immediate()) {
            form = form.with_number(own.1 as u32);
        }
        let same = self.facts.iter().find_map(|fact| match *fact {
            Fact::Same(one, other) => Some((one.min(other).into(), one.max(other).into())),
            _ => None,
        });
        // A form says whether its access is aligned, but a block of memory has no such form.
        let align = form.memory().is_none().then_some(align);
        let sample = Sample { form, numbers: &numbers, same, align };
        let (target, mut before, mut after) = (legalizers.target, Function::new(), Function::new());
        sample.build(target, &mut before)?;
        verifier.generic(target, &before).ok()?;
        let after = match legalizers.get(setting).apply_once(self.index, sample, &mut after) {
            Ok(applied) => Ok(applied.then_some(after)?),
            Err(fault) => Err(fault.to_string()),
        };
        Some(Example { form, numbers, before, after })
    }
}
