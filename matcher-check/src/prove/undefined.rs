//! Undefined values, of which each use may see other bits.
//!
//! The unknowns behind such a value are *floating*: each use gets a fresh copy of them. A freeze
//! settles them, and so does a target instruction, whose result is in a real register. The pattern
//! may choose its copies, and the output must be right for any of its own.

use super::effects::Side;
use super::instance::{Held, Instance};
use super::stop::Built;
use super::tracked::Undefined;
use crate::semantics::Slot;
use matcher_gen::expr::{Id, Primitive};
use matcher_gen::model::{Form, Operand, Owner, Pattern, Sort, Step, Value, VarId};
use matcher_runtime::ir::{Effects, Opcode, opcode::G_FREEZE};
use rustc_hash::FxHashMap;

impl Instance<'_, '_> {
    /// Takes in turn each input or load that a combine rule's output uses twice or more to be undefined.
    /// One use needs no such check: all the pattern's uses can choose to see what it sees.
    pub(super) fn choose_wavering(&mut self, root: &Pattern) -> Built<()> {
        if self.case.owner != Owner::Combine {
            return Ok(());
        }
        let (mut patterns, case) = (Vec::new(), self.case);
        root.walk(&mut |pattern| patterns.push(pattern));
        let is_input = |var: &VarId| {
            matches!(case.var(*var).sort, Sort::Reg { .. })
                && patterns.iter().all(|pattern| pattern.var != *var || pattern.form == Form::Any)
        };
        let inputs = patterns.iter().map(|pattern| pattern.var).filter(is_input);
        let loads = case.steps.iter().filter_map(|step| match step {
            Step::Inst(inst) if self.loads(inst.opcode) => inst.results.first().copied(),
            _ => None,
        });
        let loads: Vec<_> = loads.collect();
        let inputs = inputs.chain(loads.iter().copied());
        let counts = inputs.map(|input| (input, self.uses_in_output(&patterns, input)));
        let shared: Vec<_> = counts.filter(|count| count.1 > 1).map(Some).collect();
        self.undefined.wavering = self.choices.choose([None].into_iter().chain(shared))?;
        self.undefined.memory_wavers =
            self.undefined.wavering.is_some_and(|(var, _)| loads.contains(&var));
        Ok(())
    }

    pub(super) fn loads(&self, opcode: Opcode) -> bool {
        self.model.effects(opcode).contains(Effects::LOAD)
    }

    /// The result of a load in a combine rule, where memory may hold poison and undefined values.
    pub(super) fn as_loaded(&mut self, var: VarId, mut held: Held, side: Side) -> Built<Held> {
        let lanes = self.slot_of(var)?.lanes;
        let mut read: Vec<_> = self.effects.source.loads.iter().map(|load| load.value).collect();
        read.retain(|&bits| self.terms.depends_on(held.value, &[bits]));
        for bits in read {
            let width = self.terms.width(bits);
            let (seen, mask) = match (self.undefined.loaded.get(&bits), self.undefined.wavering) {
                (Some(&known), _) => known,
                (None, Some((_, count))) if self.undefined.memory_wavers => {
                    (self.wavering(bits, count), self.terms.undefined(width))
                }
                _ => (bits, self.terms.undefined(width)),
            };
            self.undefined.loaded.insert(bits, (seen, mask));
            let step = width / lanes;
            let spoilt = (0..lanes).map(|index| {
                let lane = self.terms.extract(mask, index * step, step.max(1));
                self.terms.is_set(lane)
            });
            let spoilt = spoilt.collect();
            let (spoilt, already) = (self.terms.join(spoilt), self.terms.sext(held.poison, lanes));
            held.poison = self.terms.or(already, spoilt);
            held.value = self.terms.substitute(held.value, [(bits, seen)].into_iter().collect());
        }
        Ok(self.use_of(held, side))
    }

    /// How many paths lead from the output's results and effects to `input`.
    fn uses_in_output(&self, patterns: &[&Pattern], input: VarId) -> u32 {
        let mut paths = FxHashMap::from_iter([(input, 1u32)]);
        let sum = |paths: &FxHashMap<VarId, u32>, vars: &mut dyn Iterator<Item = VarId>| {
            vars.filter_map(|var| paths.get(&var))
                .fold(0u32, |sum, count| sum.saturating_add(*count))
        };
        let var_of =
            |operand: &Operand| if let Value::Var(var) = operand.value { Some(var) } else { None };
        // A repeated variable may be defined at a later place than it is used.
        for pattern in patterns.iter().rev().cycle().take(2 * patterns.len()) {
            match &pattern.form {
                Form::Inst(inst) if inst.opcode != G_FREEZE => {
                    let count = sum(&paths, &mut inst.inputs.iter().map(|input| input.var));
                    paths.extend(inst.results.iter().map(|&result| (result, count)));
                }
                Form::Through(inner) => {
                    paths.insert(pattern.var, sum(&paths, &mut [inner.var].into_iter()));
                }
                _ => {}
            }
        }
        let mut total = 0u32;
        for step in &self.case.steps {
            let Step::Inst(inst) = step else { continue };
            let count = sum(&paths, &mut inst.inputs.iter().filter_map(var_of));
            if inst.opcode == G_FREEZE || inst.results.is_empty() {
                total = total.saturating_add(count);
            } else if !inst.results.contains(&input) {
                paths.extend(inst.results.iter().map(|&result| (result, count)));
            }
        }
        total
            .saturating_add(sum(&paths, &mut self.case.results.iter().flatten().filter_map(var_of)))
    }

    /// A value that is `first` for some uses, and one of `count - 1` others for the rest.
    pub(super) fn wavering(&mut self, first: Id, count: u32) -> Id {
        let (width, selector) =
            (self.terms.width(first), self.terms.undefined(count.next_power_of_two().ilog2()));
        self.undefined.floating.push(selector);
        self.undefined.selectors.push(selector);
        (1..count).fold(first, |rest, index| {
            let (is_chosen, other) =
                (self.terms.is_among(selector, [index.into()]), self.terms.undefined(width));
            self.terms.select(is_chosen, other, rest)
        })
    }

    /// Values that a use of `value` may see: one for each value of the input that wavers.
    pub(super) fn sightings(&mut self, value: Id) -> Vec<Id> {
        let count = self.undefined.wavering.map_or(1, |(_, count)| count);
        let seen = (0..count).map(|index| {
            let Self { terms, undefined, .. } = self;
            let fixed = undefined.selectors.iter().map(|&id| {
                let width = terms.width(id);
                (id, terms.constant(index.into(), width))
            });
            let fixed = fixed.collect();
            terms.substitute(value, fixed)
        });
        seen.collect()
    }

    /// The unknowns that calls have made since there were `earlier` of them.
    fn made_since(&self, earlier: usize) -> Vec<Id> {
        let calls = self.terms.program.calls[earlier..].iter();
        calls
            .filter(|call| call.primitive == Primitive::Undefined)
            .map(|call| call.result)
            .collect()
    }

    pub(super) fn is_floating(&self, value: Id) -> bool {
        self.terms.depends_on(value, &self.undefined.floating)
    }

    /// Lets those unknowns float.
    pub(super) fn let_float(&mut self, earlier: usize) {
        self.undefined.floating.extend(self.made_since(earlier));
    }

    /// Lets those of them float that lie above the `filled` bits of each lane of a result.
    pub(super) fn let_spare_bits_float(
        &mut self,
        value: Id,
        (slot, filled): (Slot, u32),
        earlier: usize,
    ) {
        if filled < slot.bits {
            let lanes = (0..slot.lanes).map(|at| self.terms.extract(value, at * slot.bits, filled));
            let lanes: Vec<_> = lanes.collect();
            let (own, mut spare) = (self.terms.program.needed(lanes), self.made_since(earlier));
            spare.retain(|id| !own.contains(id) && self.terms.depends_on(value, &[*id]));
            self.undefined.floating.extend(spare);
        }
    }

    /// Notes that the pattern has frozen them.
    pub(super) fn note_frozen(&mut self, earlier: usize) {
        self.undefined.frozen.extend(self.made_since(earlier));
    }

    /// What one more use of a value sees.
    pub(super) fn use_of(&mut self, held: Held, side: Side) -> Held {
        if self.undefined.floating.is_empty() {
            return held;
        }
        let mut copies = FxHashMap::default();
        for id in self.terms.program.needed([held.value, held.poison]) {
            if self.undefined.floating.contains(&id) {
                let width = self.terms.width(id);
                let copy = self.terms.undefined(width);
                copies.insert(id, copy);
                self.undefined.copies.push((copy, self.undefined.origin(id)));
                self.undefined.floating.push(copy);
                let is_selector = self.undefined.selectors.contains(&id);
                self.undefined.selectors.extend(is_selector.then_some(copy));
                self.effects.choices.extend((side == Side::Source).then_some(copy));
            }
        }
        let [value, poison] =
            [held.value, held.poison].map(|id| self.terms.substitute(id, copies.clone()));
        Held { value, poison, ..held }
    }

    /// Makes what these uses see stay so in whatever is computed from them.
    pub(super) fn settle(&mut self, uses: &[Held]) {
        if !self.undefined.floating.is_empty() {
            let seen =
                self.terms.program.needed(uses.iter().flat_map(|held| [held.value, held.poison]));
            self.undefined.floating.retain(|id| !seen.contains(id));
        }
    }

    /// A result that the pattern has frozen must look the same to all its users.
    pub(super) fn keep_frozen(&mut self, what: &str, expected: Held, found: Held) {
        let Undefined { floating, frozen, .. } = &self.undefined;
        if self.terms.depends_on(expected.value, frozen)
            && !self.terms.depends_on(expected.value, floating)
        {
            let (width, again) =
                (self.terms.width(expected.value), self.use_of(found, Side::Target));
            let [first, second] = [found, again].map(|held| self.terms.zext(held.value, width));
            let (same, excused) =
                (self.terms.equal(first, second), self.terms.is_set(expected.poison));
            let harmless = self.terms.or(same, excused);
            let fault =
                format!("{what} is frozen, but each use of the output may see another value");
            self.effects.faults.push((fault, self.terms.not(harmless)));
        }
    }
}
