//! What each side of a rule does besides computing results, and how the two are compared.

use crate::semantics::terms::{Request, Terms};
use matcher_gen::expr::{Id, Primitive};
use matcher_runtime::ir::{MemSource, Ordering};

/// Whose behaviour is being run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The pattern. Its undefined values may be chosen to suit the output.
    Source,
    /// Something proved or checked elsewhere: part of the pattern, but its assumptions are facts.
    Given,
    /// The output.
    Target,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub address: Id,
    pub value: Id,
    ordering: Id,
    condition: Id,
    is_update: bool,
    /// Whether the value stored is poison.
    pub poison: Option<Id>,
    /// Whether a load of the output has been matched with this one.
    is_paired: bool,
}

#[derive(Default)]
pub struct Trace {
    pub loads: Vec<Transfer>,
    pub stores: Vec<Transfer>,
    /// Fences, branches and named effects.
    others: Vec<Request>,
    /// The conditions under which the behaviour is undefined.
    pub undefined: Vec<Id>,
}

/// Two values that must be equal.
pub struct Comparison {
    pub what: String,
    pub expected: Id,
    pub found: Id,
    /// When they are not, and it matters.
    pub fails: Id,
}

#[derive(Default)]
pub struct Effects {
    pub source: Trace,
    target: Trace,
    /// What holds whenever the rule applies.
    pub facts: Vec<Id>,
    /// The pattern's undefined values.
    pub choices: Vec<Id>,
    /// When the instruction being run gives poison.
    pub poisons: Vec<Id>,
    /// The ways in which the output can be wrong, other than by a comparison.
    pub faults: Vec<(String, Id)>,
    pub comparisons: Vec<Comparison>,
    /// The addresses and values of new constant-pool entries.
    pub pool: Vec<(Id, Id)>,
    /// The constant memory that the instruction being run reads.
    pub constant: MemSource,
    pub unmodelled: Option<&'static str>,
}

/// Whether ordering `found` lacks something that `expected` gives.
fn is_weaker(terms: &mut Terms, found: Id, expected: Id) -> Id {
    let lacks = Ordering::ALL.map(|level| {
        let (wanted, given) = (reaches(terms, expected, level), reaches(terms, found, level));
        terms.but_not(wanted, given)
    });
    terms.any(lacks)
}

fn reaches(terms: &mut Terms, ordering: Id, level: Ordering) -> Id {
    let strong = Ordering::ALL.into_iter().filter(|ordering| ordering.at_least(level));
    terms.is_among(ordering, strong.map(|ordering| ordering as u128))
}

impl Effects {
    pub fn of(&mut self, side: Side) -> &mut Trace {
        if side == Side::Target { &mut self.target } else { &mut self.source }
    }

    /// Records a call that is not pure, and gives its result.
    pub fn perform(&mut self, side: Side, terms: &mut Terms, request: Request) -> Id {
        let Request { condition, width, .. } = request;
        let value = terms.undefined(width);
        let transfer = |value| Transfer {
            address: request.arguments[0],
            value,
            ordering: request.arguments[request.arguments.len() - 1],
            condition,
            is_update: request.primitive == Primitive::Update,
            poison: None,
            is_paired: false,
        };
        match request.primitive {
            Primitive::Undefined if side == Side::Source => self.choices.push(value),
            Primitive::Undefined => {}
            _ if terms.as_constant(condition) == Some(0) => {}
            Primitive::Poison => self.poisons.push(condition),
            Primitive::Unreachable if side == Side::Given => self.facts.push(terms.not(condition)),
            Primitive::Unreachable => self.of(side).undefined.push(condition),
            Primitive::Load | Primitive::Update if side == Side::Target => {
                return self.read(terms, transfer(value));
            }
            Primitive::Load | Primitive::Update => self.source.loads.push(transfer(value)),
            Primitive::Store => self.of(side).stores.push(transfer(request.arguments[1])),
            _ => self.of(side).others.push(request),
        }
        value
    }

    /// A load of the output reads what one of the pattern's did, and must be shown to be alike.
    fn read(&mut self, terms: &mut Terms, load: Transfer) -> Id {
        let width = terms.width(load.value);
        if self.constant != MemSource::Unknown {
            return self.read_constant(terms, load);
        } else if !self.target.stores.is_empty() {
            self.unmodelled = Some("it loads after it stores");
        }
        let open = self
            .source
            .loads
            .iter_mut()
            .filter(|other| !other.is_paired && terms.width(other.value) == width);
        let Some(other) = open.min_by_key(|other| other.address != load.address) else {
            // An exchange may serve as a store.
            if !load.is_update {
                self.faults.push((
                    format!("it loads {width} bits that its pattern does not"),
                    load.condition,
                ));
            }
            return load.value;
        };
        other.is_paired = true;
        let other = *other;
        if other.is_update && !load.is_update {
            self.faults.push(("its update is not atomic".into(), load.condition));
        }
        self.compare_transfers(terms, "load", other, load);
        other.value
    }

    fn read_constant(&mut self, terms: &mut Terms, load: Transfer) -> Id {
        let width = terms.width(load.value);
        let entries = match self.constant {
            MemSource::Got => {
                let is_got = |primitive: &Primitive| matches!(primitive, Primitive::Opaque(name) if &**name == "got");
                let slots = terms.program.calls.iter().filter(|call| is_got(&call.primitive));
                slots.filter_map(|call| Some((call.result, *call.arguments.first()?))).collect()
            }
            MemSource::ConstantPool => self.pool.clone(),
            _ => {
                return terms.pure(
                    Primitive::Opaque("jump_entry".into()),
                    vec![load.address],
                    width,
                );
            }
        };
        entries.into_iter().fold(load.value, |otherwise, (address, value)| {
            let address = terms.zext(address, 64);
            let (hits, value) = (terms.equal(address, load.address), terms.resize(value, width));
            terms.select(hits, value, otherwise)
        })
    }

    pub fn compare(
        &mut self,
        terms: &mut Terms,
        what: String,
        expected: Id,
        found: Id,
        matters: Id,
    ) {
        let same = terms.equal(expected, found);
        let fails = terms.but_not(matters, same);
        self.comparisons.push(Comparison { what, expected, found, fails });
    }

    fn compare_transfers(
        &mut self,
        terms: &mut Terms,
        kind: &str,
        expected: Transfer,
        found: Transfer,
    ) {
        let always = terms.boolean(true);
        self.compare(
            terms,
            format!("whether the {kind} happens"),
            expected.condition,
            found.condition,
            always,
        );
        self.compare(
            terms,
            format!("the address of the {kind}"),
            expected.address,
            found.address,
            expected.condition,
        );
        let weaker = is_weaker(terms, found.ordering, expected.ordering);
        self.faults.push((
            format!("its {kind} has too weak an ordering"),
            terms.and(expected.condition, weaker),
        ));
    }

    /// Adds the ways in which the output's effects can differ from the pattern's.
    pub fn compare_sides(&mut self, terms: &mut Terms) {
        let undefined = terms.any(self.target.undefined.clone());
        self.faults
            .push(("its behaviour is undefined where the pattern's is not".into(), undefined));
        for load in self.source.loads.iter().filter(|load| !load.is_paired) {
            self.faults.push((
                format!("it drops a load of {} bits", terms.width(load.value)),
                load.condition,
            ));
        }
        self.compare_stores(terms);
        self.compare_fences(terms);
        self.compare_branches(terms);
        self.compare_named(terms);
    }

    fn compare_stores(&mut self, terms: &mut Terms) {
        let [expected, found] = [&self.source, &self.target].map(|trace| trace.stores.clone());
        let widths = |stores: &[Transfer]| {
            Vec::from_iter(stores.iter().map(|store| terms.width(store.value)))
        };
        let (wanted, made) = (widths(&expected), widths(&found));
        if wanted != made {
            return self.faults.push((
                format!("its stores are of {made:?} bits, not {wanted:?}"),
                terms.boolean(true),
            ));
        }
        for (expected, found) in expected.into_iter().zip(found) {
            self.compare_transfers(terms, "store", expected, found);
            let matters = expected
                .poison
                .map_or(expected.condition, |poison| terms.but_not(expected.condition, poison));
            self.compare(terms, "the value stored".into(), expected.value, found.value, matters);
            self.faults.extend(
                found.poison.map(|poison| ("it stores poison".into(), terms.and(matters, poison))),
            );
        }
    }

    fn compare_fences(&mut self, terms: &mut Terms) {
        for level in [Ordering::Acquire, Ordering::Release, Ordering::SeqCst] {
            let [wanted, given] = [&self.source, &self.target].map(|trace| {
                let fences = trace.others.iter().filter(|call| call.primitive == Primitive::Fence);
                let strong = fences.map(|fence| {
                    let strong = reaches(terms, fence.arguments[0], level);
                    terms.and(fence.condition, strong)
                });
                let strong: Vec<_> = strong.collect();
                terms.any(strong)
            });
            self.faults.push((
                format!("it has no fence as strong as {}", level.name()),
                terms.but_not(wanted, given),
            ));
        }
    }

    fn compare_branches(&mut self, terms: &mut Terms) {
        let [expected, found] = [&self.source, &self.target].map(|trace| {
            let branches = trace.others.iter().filter(|call| call.primitive == Primitive::Branch);
            let (taken, mut to) = (terms.boolean(false), None);
            let taken = branches.rev().fold(taken, |taken, branch| {
                let here = branch.arguments[0];
                to = Some(to.map_or(here, |later| terms.select(branch.condition, here, later)));
                terms.or(branch.condition, taken)
            });
            (taken, to)
        });
        let always = terms.boolean(true);
        self.compare(terms, "whether the branch is taken".into(), expected.0, found.0, always);
        if let (Some(wanted), Some(reached)) = (expected.1, found.1) {
            self.compare(terms, "the branch's destination".into(), wanted, reached, expected.0);
        }
    }

    /// The effects of each name pair up in order. One with no partner must not happen.
    fn compare_named(&mut self, terms: &mut Terms) {
        let [expected, mut open] = [&self.source, &self.target].map(|trace| {
            let named = trace.others.iter().filter_map(|call| match &call.primitive {
                Primitive::Effect(name) => {
                    Some((name.clone(), call.condition, call.arguments.clone()))
                }
                _ => None,
            });
            Vec::from_iter(named)
        });
        let always = terms.boolean(true);
        for (name, condition, arguments) in expected {
            let widths = |ids: &[Id]| Vec::from_iter(ids.iter().map(|&id| terms.width(id)));
            let Some(partner) = open
                .iter()
                .position(|other| other.0 == name && widths(&other.2) == widths(&arguments))
            else {
                self.faults.push((format!("it lacks the effect `{name}`"), condition));
                continue;
            };
            let (_, happens, given) = open.remove(partner);
            self.compare(terms, format!("whether `{name}` happens"), condition, happens, always);
            for (wanted, given) in arguments.into_iter().zip(given) {
                self.compare(terms, format!("an argument of `{name}`"), wanted, given, condition);
            }
        }
        self.faults.extend(
            open.into_iter()
                .map(|(name, happens, _)| (format!("it adds the effect `{name}`"), happens)),
        );
    }
}
