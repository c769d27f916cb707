//! Which class holds each type in each bank. LLVM decides that in C++, so the patterns vote.

use super::Machine;
use crate::read::pattern::{Pattern, Type};
use crate::{Map, Set, ron};
use std::cmp::Reverse;

const MAX_KINDS: usize = 255;

#[derive(Default)]
pub struct Values {
    /// For each bank and type, how often each class holds it.
    votes: Map<(usize, String), Map<usize, usize>>,
    /// The class of each that was settled beforehand.
    pub settled: Map<(usize, String), usize>,
    /// Every type that a pattern names.
    seen: Set<String>,
    /// The sets of pointer types that patterns name.
    sets: Map<String, Vec<String>>,
}

impl Machine<'_> {
    /// The least width of a type that is named as in the rules.
    pub fn type_bits(&self, name: &str) -> Option<u32> {
        let (vector, element) = name.split_at(name.find(['s', 'p'])?);
        let lanes = vector.trim_start_matches(['n', 'x', 'v']).parse().unwrap_or(1);
        let number = element[1..].parse().ok()?;
        Some(lanes * if element.starts_with('p') { *self.pointers.get(&number)? } else { number })
    }

    /// The types that a pattern's stands for: none for a width that no pointer has.
    pub fn types(&self, ty: Type) -> Vec<String> {
        match ty {
            Type::Exact(name) => vec![name.into()],
            Type::Pointer(bits) => {
                let spaces = self.pointers.iter().filter(|own| bits == 0 || *own.1 == bits);
                spaces.map(|own| format!("p{}", own.0)).collect()
            }
        }
    }

    /// The name of a type, or of a set of pointers.
    pub fn type_name(&mut self, ty: Type) -> String {
        let types = self.types(ty);
        self.values.seen.extend(types.iter().cloned());
        let name = match (ty, &types[..]) {
            (_, [only]) => return only.clone(),
            (Type::Pointer(bits @ 1..), _) => format!("Pointer{bits}"),
            _ => "Pointer".into(),
        };
        self.values.sets.insert(name.clone(), types);
        name
    }

    /// Notes that a pattern keeps a type in a class.
    pub fn vote(&mut self, ty: Type, bank: usize, class: usize) {
        let room = self.classes.all[class].bits;
        for name in self.types(ty) {
            let bits = self.type_bits(&name).unwrap_or(u32::MAX);
            if bits == room || bits < room && ty != Type::Pointer(0) {
                *self.values.votes.entry((bank, name)).or_default().entry(class).or_default() += 1;
            }
        }
    }

    /// The rules' name of one of TableGen's value types.
    fn value_type(&self, name: &str) -> Option<String> {
        let record = self.records.in_mode(name, self.mode)?;
        let (bits, lanes) =
            (record.number("Size")?, record.number("nElem").filter(|&own| own > 0)?);
        match (record.flag("isScalable"), record.flag("isVector")) {
            _ if !record.flag("isInteger") && !record.flag("isFP") => None,
            (true, _) => Some(format!("nxv{lanes}s{}", bits / lanes)),
            (_, true) if lanes > 1 => Some(format!("v{lanes}s{}", bits / lanes)),
            _ => Some(format!("s{bits}")),
        }
    }

    /// Of the width that has most votes, the largest class.
    fn elected(&self, votes: &Map<usize, usize>) -> Option<usize> {
        let bits = |class: usize| self.classes.all[class].bits;
        let for_width = |class| -> usize {
            votes.iter().filter(|own| bits(*own.0) == bits(class)).map(|own| own.1).sum()
        };
        votes
            .keys()
            .copied()
            .max_by_key(|&class| (for_width(class), self.rank(class), votes[&class]))
    }

    fn rank(&self, class: usize) -> (bool, Reverse<usize>, usize) {
        let own = &self.classes.all[class];
        (
            self.classes.info.classes[own.record].is_allocatable,
            Reverse(own.banks.len()),
            own.members.len(),
        )
    }

    /// Settles the classes of the types whose banks the patterns name, before any rule is written.
    pub fn elect(&mut self, patterns: &[Pattern]) {
        for operand in patterns.iter().flat_map(Pattern::operands) {
            if let Some((ty, class)) =
                operand.ty.zip(operand.class.and_then(|own| self.classes.all.get_index_of(own)))
            {
                let name = if let Type::Exact(name) = ty { name } else { "" };
                self.vote(ty, self.classes.bank_for(class, name), class);
            }
        }
        let elected = self
            .values
            .votes
            .iter()
            .filter_map(|(kind, votes)| Some((kind.clone(), self.elected(votes)?)));
        self.values.settled = elected.collect();
    }

    /// The class for each bank and type: the vote, then what the lender says, then what classes list.
    fn holders(&self) -> Map<(usize, String), usize> {
        let (classes, mut all) = (&self.classes, Map::default());
        let size = |class| self.rank(class);
        let mut votes: Vec<_> = self.values.votes.iter().collect();
        votes.sort_by_key(|(_, votes)| Reverse(votes.values().sum::<usize>()));
        for (kind, votes) in votes {
            let best = self.values.settled.get(kind).copied().or_else(|| self.elected(votes));
            all.extend(best.map(|class| (kind.clone(), class)));
        }
        let mut offer = |bank: usize, ty: &str, class: usize| {
            let own = &classes.all[class];
            let fits = own.banks.contains(&bank)
                && self.type_bits(ty).is_some_and(|bits| bits <= own.bits);
            if fits && all.len() < MAX_KINDS {
                all.entry((bank, ty.into())).or_insert(class);
            }
        };
        for lent in &self.lender.values {
            let bank = classes.banks.iter().position(|bank| bank.name == lent.bank);
            let class = classes.all.values().position(|class| class.name == lent.class);
            bank.zip(class).into_iter().for_each(|(bank, class)| offer(bank, &lent.ty, class));
        }
        let mut order: Vec<_> = (0..classes.all.len()).collect();
        order.sort_by_key(|&class| Reverse(size(class)));
        for &class in order.iter().filter(|&&class| size(class).0) {
            let listed = self
                .records
                .get(classes.all[class].record)
                .into_iter()
                .flat_map(|own| own.list("RegTypes"));
            for ty in listed.filter_map(|ty| self.value_type(ty)) {
                let bank = classes.bank_for(class, &ty);
                if classes.banks[bank].is_own && self.values.seen.contains(&ty) {
                    offer(bank, &ty, class);
                }
            }
        }
        // A pattern can name a type that it never puts in a register.
        order.sort_by_key(|&class| (!size(class).0, classes.all[class].bits));
        for ty in self.values.seen.iter().map(String::as_str).chain(["p0"]) {
            let fits = |&&class: &&usize| {
                self.type_bits(ty).is_some_and(|bits| bits <= classes.all[class].bits)
            };
            if let Some(&class) = order.iter().find(fits)
                && all.len() < MAX_KINDS
                && !all.keys().any(|kind| kind.1 == ty)
            {
                all.insert((classes.bank_for(class, ty), ty.into()), class);
            }
        }
        all
    }

    pub fn value_declarations(&self) -> Vec<String> {
        let mut rows: Map<_, Vec<String>> = Map::default();
        for ((bank, ty), class) in self.holders() {
            let bank = &self.classes.banks[bank].name;
            let lent = self.lender.values.iter().find(|own| own.bank == *bank && own.ty == ty);
            let options = lent.map_or(&[][..], |own| &own.options);
            rows.entry((bank, &self.classes.all[class].name, options)).or_default().push(ty);
        }
        let sets = self
            .values
            .sets
            .iter()
            .map(|(name, types)| format!("Types({name}, {})", ron::list(types)));
        let row =
            |((bank, class, options), types): ((&String, &String, &[String]), Vec<String>)| {
                ron::call("Values", [bank, &ron::list(types), class], options.iter().cloned())
            };
        rows.into_iter().map(row).chain(sets).collect()
    }
}
