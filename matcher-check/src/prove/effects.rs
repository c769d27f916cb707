//! What each side of a rule does besides computing results, and how the two are compared.

use crate::semantics::terms::{GOT, GOT_ENTRY, JUMP_ENTRY, Request, Terms, is_opaque};
use matcher_gen::expr::{Id, Operator, Primitive};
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
    pub ordering: Id,
    pub condition: Id,
    pub is_update: bool,
    /// The bits of the value stored that are poison.
    pub poison: Option<Id>,
    /// Whether a load of the output has been matched with this one.
    pub is_paired: bool,
}

#[derive(Default)]
pub struct Trace {
    pub loads: Vec<Transfer>,
    pub stores: Vec<Transfer>,
    /// Fences, branches and named effects, each with the number of accesses before it.
    others: Vec<(Request, usize)>,
    accesses: usize,
    /// The ordering and scope of each `G_FENCE` of a combine rule, as MIR numbers them.
    pub generic_fences: Vec<[Id; 2]>,
    /// The conditions under which the behaviour is undefined.
    pub undefined: Vec<Id>,
}

/// Two values that must be equal.
pub struct Comparison {
    pub what: String,
    /// The lane of a vector that they are.
    pub lane: Option<u32>,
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
    /// The ways in which the output can be wrong, other than by a comparison.
    pub faults: Vec<(String, Id)>,
    pub comparisons: Vec<Comparison>,
    /// The addresses and values of new constant-pool entries.
    pub pool: Vec<(Id, Id)>,
    /// The constant memory that the instruction being run reads.
    pub constant: MemSource,
    /// Whether the output makes its access in parts, and which bits of a load those have read.
    pub in_parts: bool,
    pub read_in_parts: Option<Id>,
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

    /// When each named effect of the output so far happens.
    pub fn named_in_output(&self) -> impl Iterator<Item = Id> {
        let calls = self.target.others.iter().map(|other| &other.0);
        calls
            .filter(|call| matches!(call.primitive, Primitive::Effect(_)))
            .map(|call| call.condition)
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
            poison: request.arguments.get(2).copied().filter(|_| request.arguments.len() == 4),
            is_paired: false,
        };
        let is_access =
            matches!(request.primitive, Primitive::Load | Primitive::Update | Primitive::Store);
        let counts = is_access
            && self.constant == MemSource::Unknown
            && terms.as_constant(condition) != Some(0);
        self.of(side).accesses += usize::from(counts);
        match request.primitive {
            Primitive::Undefined if side == Side::Source => self.choices.push(value),
            Primitive::Undefined => {}
            _ if terms.as_constant(condition) == Some(0) => {}
            Primitive::Unreachable if side == Side::Given => self.facts.push(terms.not(condition)),
            Primitive::Unreachable => self.of(side).undefined.push(condition),
            Primitive::Load | Primitive::Update if side == Side::Target => {
                return self.read(terms, transfer(value));
            }
            Primitive::Load | Primitive::Update => self.source.loads.push(transfer(value)),
            Primitive::Store => self.of(side).stores.push(transfer(request.arguments[1])),
            _ => {
                let trace = self.of(side);
                trace.others.push((request, trace.accesses));
            }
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
        if let (true, [whole]) = (self.in_parts, &mut self.source.loads[..]) {
            whole.is_paired = true;
            let whole = *whole;
            return self.read_part(terms, whole, load);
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
        let entry = |terms: &mut Terms, name: &str, width| {
            terms.pure(Primitive::Opaque(name.into()), vec![load.address], width)
        };
        let (entries, otherwise) = match self.constant {
            MemSource::Got => {
                let slots =
                    terms.program.calls.iter().filter(|call| is_opaque(&call.primitive, GOT));
                let slots = slots
                    .filter_map(|call| Some((call.result, *call.arguments.first()?)))
                    .collect();
                let word = entry(terms, GOT_ENTRY, 64);
                (slots, terms.resize(word, width))
            }
            MemSource::ConstantPool => (self.pool.clone(), load.value),
            _ => return entry(terms, JUMP_ENTRY, width),
        };
        entries.into_iter().fold(otherwise, |otherwise, (address, value)| {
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
        self.comparisons.push(Comparison { what, lane: None, expected, found, fails });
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
        self.read_in_parts.into_iter().for_each(|read| self.require_all(terms, "load", read));
        self.compare_stores(terms);
        self.compare_fences(terms);
        self.compare_generic_fences(terms);
        self.compare_branches(terms);
        self.compare_named(terms);
    }

    fn compare_stores(&mut self, terms: &mut Terms) {
        let [expected, mut found] = [&self.source, &self.target].map(|trace| trace.stores.clone());
        if let (true, &[whole]) = (self.in_parts, &expected[..]) {
            found = vec![self.join_stores(terms, whole, &found)];
        }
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
            let width = terms.width(expected.value);
            let excused = expected.poison.unwrap_or_else(|| terms.constant(0, width));
            let [wanted, given] =
                [expected, found].map(|store| terms.without(store.value, excused));
            self.compare(terms, "the value stored".into(), wanted, given, expected.condition);
            if let Some(poison) = found.poison.filter(|&poison| poison != excused) {
                let new = terms.without(poison, excused);
                let is_new = terms.is_set(new);
                self.faults
                    .push(("it stores poison".into(), terms.and(expected.condition, is_new)));
            }
        }
    }

    /// Each fence needs one as strong between the same accesses. The weakest stops only the compiler.
    fn compare_fences(&mut self, terms: &mut Terms) {
        let [wanted, given] = [&self.source, &self.target].map(|trace| {
            Vec::from_iter(trace.others.iter().filter(|call| call.0.primitive == Primitive::Fence))
        });
        for (fence, position) in wanted {
            for level in
                [Ordering::SeqCst, Ordering::Acquire, Ordering::Release, Ordering::Unordered]
            {
                let mut is_strong = |fence: &Request| {
                    let strong = reaches(terms, fence.arguments[0], level);
                    terms.and(fence.condition, strong)
                };
                let needed = is_strong(fence);
                let met: Vec<_> = given
                    .iter()
                    .filter(|other| other.1 == *position)
                    .map(|other| is_strong(&other.0))
                    .collect();
                let (met, place) = (
                    terms.any(met),
                    if self.source.accesses > 0 { " in its place among the accesses" } else { "" },
                );
                let fault = match level {
                    Ordering::Unordered => {
                        format!("it has no fence{place}, not even for the compiler")
                    }
                    _ => format!("it has no fence as strong as {}{place}", level.name()),
                };
                self.faults.push((fault, terms.but_not(needed, met)));
            }
        }
    }

    /// Only the target knows what a scope means, so a combine rule may assume nothing of one.
    fn compare_generic_fences(&mut self, terms: &mut Terms) {
        const SYSTEM: u128 = 1;
        let one = terms.constant(1, 64);
        for &[order, scope] in &self.source.generic_fences {
            let serves = self.target.generic_fences.iter().map(|&[built_order, built_scope]| {
                let [found, expected] =
                    [built_order, order].map(|id| terms.binary(Operator::Sub, id, one));
                let scopes =
                    [terms.equal(built_scope, scope), terms.is_among(built_scope, [SYSTEM])];
                let (covers, weaker) = (terms.any(scopes), is_weaker(terms, found, expected));
                terms.but_not(covers, weaker)
            });
            let serves: Vec<_> = serves.collect();
            let is_served = terms.any(serves);
            let fault = "it has no fence as strong, of the same scope or the system's";
            self.faults.push((fault.into(), terms.not(is_served)));
        }
    }

    fn compare_branches(&mut self, terms: &mut Terms) {
        let [expected, found] = [&self.source, &self.target].map(|trace| {
            let branches = trace
                .others
                .iter()
                .map(|call| &call.0)
                .filter(|call| call.primitive == Primitive::Branch);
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
            let named = trace.others.iter().filter_map(|(call, position)| match &call.primitive {
                Primitive::Effect(name) => {
                    Some((name.clone(), call.condition, call.arguments.clone(), *position))
                }
                _ => None,
            });
            Vec::from_iter(named)
        });
        let always = terms.boolean(true);
        for (name, condition, arguments, position) in expected {
            let widths = |ids: &[Id]| Vec::from_iter(ids.iter().map(|&id| terms.width(id)));
            let Some(partner) = open.iter().position(|other| {
                other.0 == name && other.3 == position && widths(&other.2) == widths(&arguments)
            }) else {
                self.faults.push((format!("it lacks the effect `{name}`"), condition));
                continue;
            };
            let (_, happens, given, _) = open.remove(partner);
            self.compare(terms, format!("whether `{name}` happens"), condition, happens, always);
            for (wanted, given) in arguments.into_iter().zip(given) {
                self.compare(terms, format!("an argument of `{name}`"), wanted, given, condition);
            }
        }
        self.faults.extend(
            open.into_iter()
                .map(|(name, happens, ..)| (format!("it adds the effect `{name}`"), happens)),
        );
    }
}
