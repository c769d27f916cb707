//! Turns one form of a pattern into a list of tests.

use super::memo::Memo;
use super::numbers::{Numbers, bare};
use super::place::{Place, PlaceId, Places, Test, subjects};
use crate::expr::Expr;
use crate::model::{
    Case, Condition, Form, GuardOrigin, InstPattern, Model, Owner, Pattern, Setting, Sort, Step,
    Value, VarId,
};
use matcher_runtime::ir::{Effects, Variadic};
use matcher_runtime::table::{Input, Kinds, frame};

/// One form of one case, as tests. Each comes after the test that finds the places it reads.
#[derive(Clone)]
pub struct Rule {
    pub case: usize,
    pub variant: usize,
    pub tests: Vec<Test>,
    /// For each variable of the pattern, where it first appears. A macro's result has its call's.
    pub places: Vec<Option<PlaceId>>,
    /// The place of each number that the output needs.
    pub computed: Vec<(Expr, PlaceId)>,
    /// Whether the search goes on after it, for a shorter case.
    pub continues: bool,
}

impl Rule {
    /// The rule as it is when some features are known, unless it cannot apply then.
    pub fn assuming(&self, setting: &Setting) -> Option<Rule> {
        let Some(Test::Features(condition)) = self.tests.first() else { return Some(self.clone()) };
        let left = Some(condition.given(setting)).filter(|left| *left != Condition::NEVER)?;
        let mut rule = self.clone();
        rule.tests.splice(..1, (left != Condition::ALWAYS).then_some(Test::Features(left)));
        Some(rule)
    }

    /// The kinds that it tests a place for.
    pub fn kinds_at(&self, place: PlaceId) -> Option<Kinds> {
        self.tests.iter().find_map(|test| match *test {
            Test::Kind(own, kinds) if own == place => Some(kinds),
            _ => None,
        })
    }
}

struct Flattener<'a> {
    model: &'a Model,
    case: &'a Case,
    all_places: &'a mut Places,
    rule: Rule,
    memo: &'a Memo,
    numbers: Numbers<'a>,
    hooks: Vec<Test>,
    folds: Vec<Test>,
}

/// Every form of each of these cases, in the order in which they are tried.
pub fn flatten_all(model: &Model, cases: &[usize]) -> (Places, Vec<Rule>) {
    let (mut places, memo) = (Places::default(), Memo::default());
    let variants = cases.iter().flat_map(|&case| {
        (0..model.cases[case].variants.len().max(1)).map(move |variant| (case, variant))
    });
    let rules =
        variants.map(|(case, variant)| flatten(model, &mut places, &memo, case, variant)).collect();
    (places, rules)
}

/// The first form of a case, on its own.
pub fn flatten_first(model: &Model, case: usize) -> Rule {
    flatten(model, &mut Places::default(), &Memo::default(), case, 0)
}

fn flatten(
    model: &Model,
    all_places: &mut Places,
    memo: &Memo,
    index: usize,
    variant: usize,
) -> Rule {
    let case = &model.cases[index];
    let continues = matches!(case.owner, Owner::Sub(sub) if model.subs[sub].shortest);
    let rule = Rule {
        case: index,
        variant,
        tests: Vec::with_capacity(2 * case.vars.len()),
        places: vec![None; case.vars.len()],
        computed: Vec::new(),
        continues,
    };
    let mut flattener = Flattener {
        model,
        case,
        all_places,
        rule,
        memo,
        numbers: Numbers::new(memo),
        hooks: Vec::new(),
        folds: Vec::new(),
    };
    flattener.matching(case.variants.get(variant));
    flattener.conditions();
    flattener.computations();
    flattener.rule
}

impl Flattener<'_> {
    fn slot(&mut self, parent: PlaceId, index: usize) -> PlaceId {
        self.all_places.add(Place::Slot(parent, index as u8))
    }

    fn operand(&mut self, inst: PlaceId, index: usize) -> PlaceId {
        let within = index % frame::GROUP as usize;
        let group = if index == within {
            inst
        } else {
            self.all_places.add(Place::More(inst, (index - within) as u16))
        };
        self.slot(group, within)
    }

    fn find(&mut self, place: Place) -> PlaceId {
        let id = self.all_places.add(place);
        self.rule.tests.push(Test::Found(id));
        id
    }

    fn place(&self, var: VarId) -> PlaceId {
        self.rule.places[var.0 as usize]
            .expect("lowering lets a rule read only what its pattern binds")
    }

    fn over_places(&self, expr: &Expr) -> Expr {
        self.memo.moved(expr, subjects(expr).map(|var| (var, self.place(VarId(var)).0)).collect())
    }

    fn matching(&mut self, pattern: Option<&Pattern>) {
        if self.case.needs != Condition::ALWAYS {
            self.rule.tests.push(Test::Features(self.case.needs.clone()));
        }
        let head = self.all_places.add(Place::Frame);
        match (self.case.owner, pattern) {
            (Owner::Sub(sub), None) => {
                for (position, param) in self.model.subs[sub].params.iter().enumerate() {
                    let slot = self.slot(head, frame::RESULTS as usize + 1 + position);
                    self.bind(
                        VarId(position as u32),
                        slot,
                        param.kind.only_imm().map(|kind| self.model.immediates[kind].range),
                    );
                }
            }
            (Owner::Sub(_), Some(pattern)) => {
                let subject = self.slot(head, frame::SUBJECT.into());
                self.pattern(pattern, subject);
            }
            (_, pattern) => pattern
                .and_then(Pattern::inst)
                .into_iter()
                .for_each(|root| self.inst(root, head, None)),
        }
    }

    /// Binds a variable and tests what its sort asks, beyond the range `known`.
    fn bind(&mut self, var: VarId, place: PlaceId, known: Option<(i64, i64)>) {
        if let Some(first) = self.rule.places[var.0 as usize] {
            return self.rule.tests.push(Test::Same(first, place));
        }
        self.rule.places[var.0 as usize] = Some(place);
        match self.case.var(var).sort {
            Sort::Reg { kinds, uses, .. } => {
                self.rule.tests.extend(kinds.map(|kinds| Test::Kind(place, kinds)));
                self.rule.tests.extend(uses.map(|uses| Test::Uses(place, uses)));
            }
            Sort::Imm { range: (low, high), of, .. } => {
                let known = known.or_else(|| self.case.range_of_constants(self.model, of?));
                known.into_iter().for_each(|known| self.numbers.know(place, known));
                self.limit(place, low, high);
            }
            Sort::Operand(role) => {
                if let Some(range) = role.predicates() {
                    self.numbers.know(place, range);
                }
            }
            _ => {}
        }
    }

    /// Makes sure that a number lies in a range, with at most one such test for each place.
    fn limit(&mut self, place: PlaceId, low: i64, high: i64) {
        if self.numbers.range(place).is_some_and(|(least, most)| low <= least && most <= high) {
            return;
        }
        self.numbers.know(place, (low, high));
        let (low, high) = self.numbers.range(place).unwrap_or((low, high));
        match self
            .rule
            .tests
            .iter_mut()
            .find(|test| matches!(test, Test::Number(own, ..) if *own == place))
        {
            Some(test) => *test = Test::Number(place, low, high),
            None => self.rule.tests.push(Test::Number(place, low, high)),
        }
    }

    fn require(&mut self, condition: &Expr) {
        for part in condition.conjuncts() {
            match self.numbers.test(part) {
                Some(Test::Number(place, low, high)) => self.limit(place, low, high),
                test => self.rule.tests.extend(test.filter(|test| !self.rule.tests.contains(test))),
            }
        }
    }

    /// Makes sure that a value is of a kind of immediate. Its range is tested where the output will
    /// find the value, so that it is computed once.
    fn require_kind(&mut self, value: Expr, kind: usize) {
        let (decl, (least, most)) = (&self.model.immediates[kind], self.numbers.range_of(&value));
        let is_number = |place: &PlaceId| self.numbers.range(*place).is_some();
        match (bare(&value).filter(is_number), self.numbers.place(value.clone())) {
            _ if decl.range.0 <= least && most <= decl.range.1 => {}
            (Some(place), _) => self.limit(place, decl.range.0, decl.range.1),
            (None, computed @ Place::Computed(_)) => {
                let place = self.all_places.add(computed);
                self.limit(place, decl.range.0, decl.range.1);
            }
            _ => return self.require(&self.memo.applied(&decl.test, &value)),
        }
        if let Some(condition) = &decl.condition {
            self.require(&self.memo.applied(condition, &value));
        }
    }

    fn pattern(&mut self, pattern: &Pattern, place: PlaceId) {
        // What an operand is made of tells rules apart sooner than its type does.
        let before = self.rule.tests.len();
        self.bind(pattern.var, place, None);
        let own = self.rule.tests.split_off(before);
        match &pattern.form {
            Form::Any | Form::Rest { .. } => {}
            Form::Inst(inst) => {
                let def = self.all_places.add(Place::Def(place));
                self.rule.tests.push(Test::Def(def, inst.opcode));
                self.inst(inst, def, Some(place));
            }
            &Form::Constant(value) => {
                let is_float = matches!(self.case.var(value).sort, Sort::Float(_));
                let constant = self.find(if is_float {
                    Place::FloatConstant(place)
                } else {
                    Place::Constant(place)
                });
                self.bind(value, constant, None);
            }
            Form::Through(inner) => {
                let source = self.all_places.add(Place::Through(place));
                self.pattern(inner, source);
            }
            Form::Fragment { sub, call, results } => {
                let head = self.find(Place::Fragment(place, *sub));
                self.rule.places[call.0 as usize] = Some(head);
                for (position, (&result, param)) in
                    results.iter().zip(&self.model.subs[*sub].params).enumerate()
                {
                    let slot = self.slot(head, frame::RESULTS as usize + position);
                    self.bind(
                        result,
                        slot,
                        param.kind.only_imm().map(|kind| self.model.immediates[kind].range),
                    );
                }
            }
            Form::Hook { hook, results } => {
                let before = self.rule.tests.len();
                let head = self.find(Place::Hook(place, *hook));
                for (position, &result) in results.iter().enumerate() {
                    let slot = self.slot(head, frame::RESULTS as usize + position);
                    self.bind(result, slot, None);
                }
                self.hooks.extend(self.rule.tests.drain(before..));
            }
            &Form::Predicate(predicate) => {
                self.rule.tests.push(Test::Number(place, predicate.0.into(), predicate.0.into()))
            }
            &Form::Intrinsic(id) => self.rule.tests.push(Test::Number(place, id.into(), id.into())),
            &Form::Symbol(flag) => self.rule.tests.push(Test::SymbolFlag(place, flag)),
            &Form::Physical(reg) => self.rule.tests.push(Test::Physical(place, reg)),
        }
        self.rule.tests.extend(own);
    }

    /// `via` is the register whose def this is, unless it is the root.
    fn inst(&mut self, inst: &InstPattern, place: PlaceId, via: Option<PlaceId>) {
        self.rule.places[inst.var.0 as usize] = Some(place);
        self.count(inst, place);
        for (position, &result) in inst.results.iter().enumerate() {
            let def = self.operand(place, position);
            match via.filter(|_| position == inst.result) {
                Some(via) => {
                    self.rule.tests.extend((inst.results.len() > 1).then_some(Test::Same(via, def)))
                }
                None => self.bind(result, def, None),
            }
        }
        self.rule.tests.extend(inst.access.map(|access| Test::Access(place, access)));
        for (index, input) in (inst.results.len()..).zip(&inst.inputs) {
            let is_rest = matches!(input.form, Form::Rest { .. });
            let operand = if is_rest {
                self.all_places.add(Place::Rest(place, index as u16))
            } else {
                self.operand(place, index)
            };
            self.pattern(input, operand);
        }
        if let Some(through) = inst.all_same {
            let rest = self
                .all_places
                .add(Place::Rest(place, (inst.results.len() + inst.inputs.len() - 1) as u16));
            self.rule.tests.push(Test::AllSame(rest, through));
        }
        for (present, flags) in [(true, inst.flags), (false, inst.not_flags)] {
            self.rule
                .tests
                .extend((!flags.is_empty()).then_some(Test::Flags(place, present, flags.0)));
        }
        let effects =
            if via.is_some() { self.model.effects(inst.opcode) } else { Effects::empty() };
        self.rule.tests.extend(
            (inst.local || effects.contains(Effects::CONVERGENT)).then_some(Test::SameBlock(place)),
        );
        self.folds.extend(effects.contains(Effects::LOAD).then_some(Test::Foldable(place)));
    }

    fn count(&mut self, inst: &InstPattern, place: PlaceId) {
        if self.model.shape(inst.opcode, None).is_some_and(|shape| shape.variadic == Variadic::No) {
            return;
        }
        let written = (inst.results.len() + inst.inputs.len()) as u16;
        let (min, max) = match inst.inputs.last().map(|last| &last.form) {
            Some(&Form::Rest { min, max }) => {
                ((written - 1).saturating_add(min), (written - 1).saturating_add(max))
            }
            _ => (written, if inst.all_same.is_some() { u16::MAX } else { written }),
        };
        self.rule.tests.push(Test::Count { inst: place, defs: inst.results.len() as u8, min, max });
    }

    fn conditions(&mut self) {
        self.rule.tests.append(&mut self.hooks);
        for guard in &self.case.guards {
            match &guard.origin {
                GuardOrigin::Kind(value, kind) => self.require_kind(self.over_places(value), *kind),
                GuardOrigin::Written => self.require(&self.over_places(&guard.expr)),
            }
        }
        self.rule.tests.append(&mut self.folds);
        for (position, step) in self.case.steps.iter().enumerate() {
            if let Step::Macro { sub, result, args, .. } = step {
                let number = |value: &Value| {
                    if let Value::Imm(expr) = value { Some(self.over_places(expr)) } else { None }
                };
                let call = self.find(Place::Macro(
                    *sub,
                    args.iter().map(|arg| number(&arg.value)).collect(),
                    position,
                ));
                self.rule.places[result.0 as usize] = Some(call);
            }
        }
        for call in &self.case.hooks {
            let args = call
                .args
                .iter()
                .map(|&var| (self.place(var), self.case.var(var).sort == Sort::Inst));
            self.rule.tests.push(Test::Predicate(call.hook, args.collect()));
        }
    }

    /// Gives a place to each number that the output needs.
    fn computations(&mut self) {
        let mut numbers = Vec::new();
        for step in self.case.steps.iter().filter(|step| !matches!(step, Step::Macro { .. })) {
            numbers.extend(if let Step::Constant { value, .. } = step {
                Some(value)
            } else {
                None
            });
            step.operands().iter().for_each(|operand| operand.value.numbers(&mut numbers));
        }
        let macro_args = self
            .case
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Macro { .. }))
            .flat_map(Step::operands);
        macro_args
            .filter(|arg| !matches!(arg.value, Value::Imm(_)))
            .for_each(|arg| arg.value.numbers(&mut numbers));
        self.case.results.iter().flatten().for_each(|result| result.value.numbers(&mut numbers));
        for expr in numbers {
            let whole = expr
                .as_input()
                .map(Input::from_id)
                .filter(|input| input.property == matcher_runtime::table::Property::Value);
            let place = match whole.map(|input| VarId(input.subject)) {
                Some(var)
                    if matches!(self.case.var(var).sort, Sort::Imm { .. } | Sort::Wide(_))
                        || expr.width() > 64 =>
                {
                    self.place(var)
                }
                _ => self.all_places.add(self.numbers.place(self.over_places(expr))),
            };
            self.rule.computed.push((expr.clone(), place));
        }
    }
}
