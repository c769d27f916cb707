//! Searches for code on which a given case is the one that applies.
//!
//! It draws the pattern and then changes numbers and the like for as long as more conditions come
//! to hold, trying the values that the failed guards computed on the way.

use super::dice::Dice;
use super::hidden::Wanted;
use super::sketch::{Arg, Form, Sketch};
use super::trial::{Rig, Verdict};
use super::vary::Varier;
use super::{draw, edges};
use crate::plain_matcher::{Bound, Match, Miss};
use matcher_gen::expr::Expr;
use matcher_gen::model::{Form as PatternForm, Model, Owner, Sort, Step};
use matcher_runtime::expr::{self, Node, signed};
use matcher_runtime::table::{Input, Property};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// How many witnesses a case gets. The edges are sought for the first.
const WANTED: usize = 3;
/// How many changes are tried on one drawing.
const CHANGES: usize = 24;
/// How often the search starts again from an edge that misses a guard.
const CLIMBS: usize = 16;
/// How often it first tries to make the bits of that number known in an argument.
const REFINEMENTS: usize = 256;

/// What is known of one case.
#[derive(Clone, Default)]
pub(super) struct Goal {
    pub wanted: Wanted,
    /// The numbers in its ranges and guards.
    pub hints: Vec<i128>,
    /// Code on which it applies, including some with a number as far up or down as it can go.
    pub witnesses: Vec<Sketch>,
    /// The same, where it applies only because better cases are set aside.
    pub hidden: Vec<Sketch>,
    /// Whether the witnesses can be selected whole. If not, there is at most one.
    pub selectable: bool,
}

/// The goals of a run.
#[derive(Default)]
pub(super) struct Witnesses {
    pub goals: Vec<Goal>,
    /// The goals, by index, whose first witness has a result of each form.
    by_result: FxHashMap<Form, Vec<usize>>,
}

impl Witnesses {
    pub fn new(goals: Vec<Goal>) -> Self {
        let mut by_result = FxHashMap::<_, Vec<_>>::default();
        for (index, goal) in goals.iter().enumerate() {
            let Some(first) = goal.witnesses.first() else { continue };
            if let Some(result) = first.lines[first.root].results().next() {
                by_result.entry(first.form(result)).or_default().push(index);
            }
        }
        Self { goals, by_result }
    }

    pub fn any(&self, dice: &mut Dice) -> Option<&Sketch> {
        let goal = dice.choose(self.goals.iter())?;
        dice.choose(goal.witnesses.iter())
    }

    pub fn giving(&self, form: Form, dice: &mut Dice) -> Option<&Sketch> {
        self.goals[dice.pick(self.by_result.get(&form)?)?].witnesses.first()
    }
}

/// For each fragment and macro, the cases that call it.
pub(crate) struct Callers(Vec<Vec<usize>>);

impl Callers {
    pub fn new(model: &Model) -> Self {
        let mut callers = vec![Vec::new(); model.subs.len()];
        let subs = model.subs.iter().flat_map(|sub| &sub.cases);
        for &index in model.select_order.iter().chain(&model.combine_order).chain(subs) {
            let case = &model.cases[index];
            let mut note = |sub: usize| {
                if case.owner != Owner::Sub(sub) {
                    callers[sub].push(index);
                }
            };
            for step in &case.steps {
                if let Step::Macro { sub, .. } = *step {
                    note(sub);
                }
            }
            case.variants.iter().take(1).for_each(|pattern| {
                pattern.walk(&mut |pattern| {
                    if let PatternForm::Fragment { sub, .. } = pattern.form {
                        note(sub);
                    }
                })
            });
        }
        Self(callers)
    }

    /// `case`, with all the cases from which a chain of calls leads to it.
    pub fn wanted(&self, model: &Model, case: usize) -> Wanted {
        let (mut leading, mut open) = (BTreeSet::new(), vec![case]);
        while let Some(case) = open.pop() {
            if let (true, Owner::Sub(sub)) = (leading.insert(case), model.cases[case].owner) {
                open.extend(&self.0[sub]);
            }
        }
        Wanted { case, leading: leading.into_iter().collect() }
    }

    /// A rule's case, then each case that it calls on the way down to `case`.
    pub fn path(&self, model: &Model, case: usize, dice: &mut Dice) -> Option<Vec<usize>> {
        let mut path = vec![case];
        while let Owner::Sub(sub) = model.cases[path[0]].owner {
            // A small caller has few conditions of its own to meet.
            let callers = (0..dice.of([1, 4])).filter_map(|_| dice.pick(&self.0[sub]));
            let caller = callers.min_by_key(|&caller| model.cases[caller].vars.len());
            path.insert(0, caller.filter(|caller| !path.contains(caller))?);
        }
        Some(path)
    }
}

/// The conditions of a case's guards, in a form that shows the values of their parts.
struct Conditions {
    parts: Vec<Vec<Node>>,
    constants: Vec<u128>,
    values: Vec<u128>,
    read_known_bits: bool,
}

impl Conditions {
    fn new(model: &Model, case: usize) -> Self {
        let conjuncts = model.cases[case].guards.iter().flat_map(|guard| guard.expr.conjuncts());
        let (mut constants, mut read_known_bits) = (Vec::new(), false);
        let flatten = |conjunct: Expr| {
            read_known_bits |= conjunct.inputs().into_iter().any(|id| {
                use Property::{KnownOnes, KnownZeros, SignBits};
                matches!(Input::from_id(id).property, KnownZeros | KnownOnes | SignBits)
            });
            conjunct.to_nodes(|constant| {
                constants.push(constant);
                constants.len() as u32 - 1
            })
        };
        let parts = conjuncts.map(flatten).collect();
        Self { parts, constants, values: Vec::new(), read_known_bits }
    }

    /// Counts those that hold, and adds the values within the others to `hints`.
    fn count(&mut self, read: impl Fn(u32) -> u128, hints: &mut Vec<i128>) -> u32 {
        let mut holding = 0;
        for nodes in &self.parts {
            if expr::eval(nodes, &self.constants, &mut self.values, |id| read(id.into())) != 0 {
                holding += 1;
                continue;
            }
            let values = nodes.iter().zip(&self.values).filter(|(node, _)| node.width > 1);
            hints.extend(values.map(|(node, &value)| signed(value, node.width.into())));
        }
        self.values.clear();
        holding
    }
}

/// The search for one case's witnesses.
struct Seeker<'r, 'a> {
    rig: &'r mut Rig<'a>,
    case: usize,
    /// The rule's case that was drawn.
    drawn: usize,
    conditions: Conditions,
    /// What the last failed attempt suggests.
    hints: Vec<i128>,
}

const FIRES: u32 = u32::MAX;
/// The case would apply if a better rule did not.
const HIDDEN: u32 = FIRES - 1;

/// Seeks witnesses of a case in at most `drawings` drawings.
pub(super) fn seek(
    rig: &mut Rig,
    callers: &Callers,
    case: usize,
    (drawings, is_thorough): (usize, bool),
    seed: u64,
) -> Goal {
    let model = rig.model;
    let conditions = Conditions::new(model, case);
    let (wanted, hints) = (callers.wanted(model, case), mine(model, case, &conditions));
    let mut goal = Goal { wanted, hints, ..Goal::default() };
    let mut seeker = Seeker { rig, case, drawn: case, conditions, hints: Vec::new() };
    let dice = &mut Dice::seeded((seed, case, drawings));
    let (mut edges, mut unselectable) = (Vec::new(), None);
    for drawing in 0..drawings {
        let enough = !goal.witnesses.is_empty() && drawing >= drawings / 4;
        if enough || goal.witnesses.len() == WANTED {
            break;
        }
        let Some(path) = callers.path(model, case, dice) else { continue };
        let Some(drawn) = draw::draw(model, &path, &goal.hints, dice) else { continue };
        seeker.drawn = path[0];
        let Some(found) = seeker.climb(drawn.clone(), dice, |_| true) else { continue };
        match seeker.rig.try_out(&found, dice.word(), 0) {
            Verdict::Invalid => {}
            Verdict::Unselectable => unselectable = Some(found),
            _ => {
                seeker.find_edges(&goal, &found, &mut edges);
                if is_thorough {
                    seeker.find_rare_edges(&goal, [&drawn, &found], &mut edges, dice);
                }
                goal.witnesses.push(found);
            }
        }
    }
    for mut edge in edges {
        edge.set_aside = seeker.rig.rivals(&edge, &goal.wanted).unwrap_or_default();
        if edge.set_aside.is_empty() { &mut goal.witnesses } else { &mut goal.hidden }.push(edge);
    }
    goal.selectable = !goal.witnesses.is_empty();
    if !goal.selectable {
        goal.witnesses.extend(unselectable);
    }
    goal
}

fn mine(model: &Model, case: usize, conditions: &Conditions) -> Vec<i128> {
    let mut hints: Vec<_> = conditions.constants.iter().map(|&bits| signed(bits, 64)).collect();
    for var in &model.cases[case].vars {
        if let Sort::Imm { range: (low, high), .. } = var.sort {
            hints.extend([i128::from(low), i128::from(high)]);
        }
    }
    hints.sort_unstable();
    hints.dedup();
    hints
}

impl Seeker<'_, '_> {
    /// How near the case comes to applying at the root, up to [`FIRES`].
    fn score(&mut self, sketch: &Sketch) -> u32 {
        let Self { rig, case, drawn, conditions, hints } = self;
        let Some(root) = rig.build(sketch) else { return 0 };
        let (matcher, function) = (rig.matcher, &rig.source);
        let mut score = 0;
        hints.clear();
        let mut watcher = |miss: &Miss| {
            if miss.case != *case || miss.progress << 8 < score & !0xff {
                return;
            }
            let numbers = miss.bound.iter().filter_map(|&bound| match bound {
                Bound::Number(number) => Some(number),
                _ => None,
            });
            hints.extend(numbers);
            let holding = conditions.count(|id| matcher.read(function, &miss.bound, id), hints);
            score = score.max(miss.progress << 8 | holding.min(0xff));
        };
        let uses_case = |found: &Match| found.uses(*case);
        let search = || matcher.at(function, sketch.features, root);
        if !search().watch(&mut watcher).try_case(*drawn).as_ref().is_ok_and(uses_case) {
            return score;
        }
        if search().winner(sketch.rules()).as_ref().is_some_and(uses_case) { FIRES } else { HIDDEN }
    }

    fn could_apply(&mut self, goal: &Goal, sketch: &Sketch) -> bool {
        self.rig.rivals(sketch, &goal.wanted).is_some()
    }

    fn find_edges(&mut self, goal: &Goal, found: &Sketch, edges: &mut Vec<Sketch>) {
        let (model, is_first) = (self.rig.model, goal.witnesses.is_empty());
        if is_first {
            edges::of_numbers(model, found, edges, |edge| self.score(edge) == FIRES);
        }
        edges::of_numbers(model, found, edges, |edge| self.could_apply(goal, edge));
        if is_first {
            edges::of_symbols(found, edges, |edge| self.could_apply(goal, edge));
        }
    }

    /// Those that take longer to find, and that few mistakes need.
    fn find_rare_edges(
        &mut self,
        goal: &Goal,
        [drawn, found]: [&Sketch; 2],
        edges: &mut Vec<Sketch>,
        dice: &mut Dice,
    ) {
        let (model, case) = (self.rig.model, &self.rig.model.cases[self.case]);
        if !case.guards.is_empty() {
            edges::of_bits(model, found, edges, |edge| self.could_apply(goal, edge));
            edges::of_limits(model, found, edges, |edge| self.could_apply(goal, edge));
        }
        if !goal.witnesses.is_empty() {
            return;
        }
        edges::of_predicates(found, edges, |edge| self.could_apply(goal, edge));
        let ranges = case.vars.iter().filter_map(|var| match var.sort {
            Sort::Imm { range, .. } => Some(range),
            _ => None,
        });
        // The search may have made bits known that hide a mistake, so the drawing is a start too.
        let mut starts = Vec::new();
        if ranges.clone().any(|(low, _)| (-128..0).contains(&low)) {
            let negative = [drawn, found].into_iter().flat_map(edges::with_negative_amounts);
            starts.extend(negative.map(|edge| (edge, -1)));
        }
        // The end of a range may need other bits to be known.
        for (_, high) in
            ranges.filter(|range| self.conditions.read_known_bits && range.1 != i64::MAX)
        {
            let ends =
                edges::constants(drawn).map(|(at, _)| edges::with_number(drawn, at, high.into()));
            starts.extend(ends.map(|edge| (edge, high.into())));
        }
        for (start, kept) in starts {
            let refined = self.refined_by(goal, &start, kept, dice);
            if refined.is_empty() {
                edges.extend(self.climb_keeping(goal, start, kept, dice));
            }
            edges.extend(refined);
        }
    }

    /// A few ways to let the case apply by making bits of an argument known, as `number` suggests.
    fn refined_by(
        &mut self,
        goal: &Goal,
        start: &Sketch,
        number: i128,
        dice: &mut Dice,
    ) -> Vec<Sketch> {
        let model = self.rig.model;
        let tries = if number > 0 && !self.could_apply(goal, start) { REFINEMENTS } else { 0 };
        let refined = (0..tries).filter_map(|_| {
            let mut own = start.clone();
            Varier { model, sketch: &mut own, hints: &[number], dice }.refine()?;
            let applies = self.could_apply(goal, &own);
            (applies && self.rig.try_out(&own, 0, 0) != Verdict::Unselectable).then_some(own)
        });
        refined.take(2 * WANTED).collect()
    }

    /// Changes the rest of a sketch until the case can apply with the number `kept` still in it.
    fn climb_keeping(
        &mut self,
        goal: &Goal,
        start: Sketch,
        kept: i128,
        dice: &mut Dice,
    ) -> Option<Sketch> {
        if self.could_apply(goal, &start) {
            return Some(start);
        }
        let count = |own: &Sketch| {
            own.lines.iter().filter(|line| line.args.last() == Some(&Arg::Number(kept))).count()
        };
        let keeps = |own: &Sketch| count(own) >= count(&start);
        (0..CLIMBS).find_map(|_| {
            self.climb(start.clone(), dice, keeps).filter(|own| self.could_apply(goal, own))
        })
    }

    fn climb(
        &mut self,
        mut sketch: Sketch,
        dice: &mut Dice,
        is_allowed: impl Fn(&Sketch) -> bool,
    ) -> Option<Sketch> {
        let model = self.rig.model;
        let mut score = self.score(&sketch);
        let mut hints = self.hints.clone();
        for change in 0..CHANGES {
            if score == FIRES || score == HIDDEN && change >= CHANGES / 4 {
                break;
            }
            let mut next = sketch.clone();
            let refines = self.conditions.read_known_bits && dice.one_in(3);
            let mut varier = Varier { model, sketch: &mut next, hints: &hints, dice };
            if refines { varier.refine() } else { varier.turn() }
                .or_else(|| self.conditions.read_known_bits.then(|| varier.refine())?)?;
            if !is_allowed(&next) {
                continue;
            }
            let next_score = self.score(&next);
            if next_score > score || next_score == score && (!refines || dice.one_in(3)) {
                (sketch, score) = (next, next_score);
                std::mem::swap(&mut hints, &mut self.hints);
            }
        }
        (score == FIRES).then_some(sketch)
    }
}
