//! Banks, classes, physical registers, subregisters, and where values live.

use super::super::Lowerer;
use super::super::names::{KindName, twice};
use super::super::terms::{Checked, fault};
use super::room;
use crate::model::{BankDecl, ClassDecl, OverlapDecl, RegisterDecl, SubregDecl};
use crate::source::{Diagnostic, Term};
use matcher_runtime::ir::{Bank, Class, FOREIGN, PhysReg};
use matcher_runtime::table::{KindRow, Kinds, Upper};

const FIRST: usize = Class::FIRST as usize;
const MAX_OVERLAPS: usize = 1000;
const REGISTER_OPTIONS: [&str; 10] =
    ["value", "reserved", "scratch", "live_in", "in", "offset", "bits", "also", "number", "dwarf"];

impl Lowerer {
    pub(in crate::lower) fn bank(&mut self, term: &Term) -> Checked<()> {
        let ([name], options) = term.expect_form("Bank(name, {options})", &["shares"])?;
        room(self.model.banks.len(), FIRST - 1, "banks", name.span)?;
        let own = Bank(self.model.banks.len() as u8 + 1);
        let file = match options.get("shares") {
            Some(other) => self.model.own_bank(*self.names.find(&self.names.banks, other)?),
            None => own,
        };
        let name = self.names.banks.declare(name, own)?;
        self.model.banks.push(BankDecl { name, file });
        Ok(())
    }

    pub(in crate::lower) fn class(&mut self, term: &Term) -> Checked<()> {
        let ([name, banks, bits], options) =
            term.expect_form("Class(name, bank, bits, {options})", &["within"])?;
        room(self.model.classes.len(), Class::LIMIT, "classes", name.span)?;
        let listed =
            banks.items().iter().map(|bank| self.names.find(&self.names.banks, bank).copied());
        let (listed, bits) = (listed.collect::<Checked<Vec<_>>>()?, bits.expect_int(1..=0xffff)?);
        if listed.is_empty() {
            return fault(banks.span, "a class needs a bank");
        }
        let own = self
            .names
            .kinds
            .declare(name, KindName::Class(Class((FIRST + self.model.classes.len()) as u16)))?;
        self.model.classes.push(ClassDecl { name: own, span: name.span, banks: listed, bits });
        self.within.push(options.list("within").to_vec());
        Ok(())
    }

    /// For each class id, which ids lie within it. A bank's id holds the classes that have no
    /// registers but its own.
    fn containment(&mut self) -> Vec<Vec<bool>> {
        let ids = FIRST + self.model.classes.len();
        let mut holds: Vec<Vec<bool>> = (0..ids)
            .map(|outer| (0..ids).map(|inner| outer == 0 || outer == inner).collect())
            .collect();
        for (inner, (class, outers)) in (FIRST..).zip(self.model.classes.iter().zip(&self.within)) {
            let file = self.model.own_bank(class.banks[0]);
            if class.banks.iter().all(|&bank| self.model.own_bank(bank) == file) {
                class.banks.iter().for_each(|bank| holds[bank.0 as usize][inner] = true);
            }
            for term in outers {
                let checked = self.names.class(term).and_then(|outer| {
                    let decl = self.model.class(outer);
                    if !class.banks.iter().all(|bank| decl.banks.contains(bank)) {
                        return fault(
                            term.span,
                            format!("`{}` is not in the bank of `{}`", class.name, decl.name),
                        );
                    }
                    if decl.bits != class.bits {
                        return fault(
                            term.span,
                            format!(
                                "`{}` has {} bits, and `{}` has {}",
                                class.name, class.bits, decl.name, decl.bits
                            ),
                        );
                    }
                    holds[outer.0 as usize][inner] = true;
                    Ok(())
                });
                self.faults.extend(checked.err());
            }
        }
        for middle in FIRST..ids {
            let inside = holds[middle].clone();
            for outer in holds.iter_mut().filter(|outer| outer[middle]) {
                outer.iter_mut().zip(&inside).for_each(|(holds, inner)| *holds |= inner);
            }
        }
        holds
    }

    pub(in crate::lower) fn intersect_classes(&mut self) {
        let holds = self.containment();
        for (own, class) in (FIRST..).zip(&self.model.classes) {
            if let Some(other) = (FIRST..own).find(|&other| holds[own][other] && holds[other][own])
            {
                let other = &self.model.classes[other - FIRST].name;
                self.faults.push(Diagnostic::new(
                    class.span,
                    format!("`{}` and `{other}` are each within the other", class.name),
                ));
            }
        }
        // What holds more classes is larger; on a tie, what is declared first.
        let mut largest_first: Vec<_> = (0..holds.len()).collect();
        largest_first
            .sort_by_key(|&id| std::cmp::Reverse(holds[id].iter().filter(|&&held| held).count()));
        let meets = holds.iter().flat_map(|first| {
            let held: Vec<_> = largest_first.iter().copied().filter(|&id| first[id]).collect();
            let common = move |second: &Vec<bool>| held.iter().copied().find(|&id| second[id]);
            holds.iter().map(common).map(|id| id.map_or(Class::CLASH, |id| Class(id as u16)))
        });
        self.model.meets = meets.collect();
    }

    pub(in crate::lower) fn values(&mut self, term: &Term) -> Checked<()> {
        const CHOICES: [(&str, Upper); 3] =
            [("undefined", Upper::Undefined), ("zero", Upper::Zero), ("sign", Upper::Sign)];
        let (types, mut row);
        row = KindRow {
            ty: Default::default(),
            bank: Bank::NONE,
            class: Class::ANY,
            upper: Upper::Undefined,
            boolean: Upper::Zero,
            stands_in: false,
            floats: false,
        };
        if term
            .as_call()
            .and_then(|(_, args)| args.first())
            .is_some_and(|bank| bank.is_word("none"))
        {
            types = &term.expect_form::<2>("Values(none, [types])", &[])?.0[1];
        } else {
            let ([bank, listed, class], options) = term.expect_form(
                "Values(bank, [types], class, {options})",
                &["upper", "boolean", "stands_in", "floats"],
            )?;
            let convention = |key, default| {
                options
                    .get(key)
                    .map_or(Ok(default), |term| term.expect_choice("convention", &CHOICES))
            };
            (types, row.bank, row.class) =
                (listed, *self.names.find(&self.names.banks, bank)?, self.names.class(class)?);
            (row.upper, row.boolean) =
                (convention("upper", row.upper)?, convention("boolean", row.boolean)?);
            row.stands_in = options.flag("stands_in", false)?;
            row.floats = options.flag("floats", false)?;
            if !self.model.class(row.class).banks.contains(&row.bank) {
                return fault(
                    class.span,
                    format!(
                        "the bank `{}` does not cover the class `{}`",
                        bank.expect_name()?,
                        class.expect_name()?
                    ),
                );
            }
        }
        for ty in self.names.type_list(types)? {
            if self.model.kinds.iter().any(|other| other.ty == ty && other.bank == row.bank) {
                if row.bank == Bank::NONE {
                    continue;
                }
                return fault(types.span, format!("{ty} is already declared for this bank"));
            }
            if row.bank != Bank::NONE && self.model.bits(ty) > self.model.class(row.class).bits {
                return fault(
                    types.span,
                    format!("{ty} does not fit in `{}`", self.model.class(row.class).name),
                );
            }
            room(
                self.model.kinds.len(),
                Kinds::CAPACITY - 1,
                "pairs of type and bank",
                types.span,
            )?;
            self.model.kinds.push(KindRow { ty, ..row });
        }
        Ok(())
    }

    pub(in crate::lower) fn register(&mut self, term: &Term) -> Checked<()> {
        let ([name, class], options) =
            term.expect_form("Register(name, class, {options})", &REGISTER_OPTIONS)?;
        room(self.model.registers.len(), FOREIGN as usize, "registers", name.span)?;
        let own_class = if class.is_word("_") { Class::ANY } else { self.names.class(class)? };
        let bits = match (options.int("bits", 1..=0xffff)?, own_class) {
            (Some(bits), _) => bits,
            (None, Class::ANY) => {
                return fault(class.span, "a register with no class needs `{bits: N}`");
            }
            (None, class) => self.model.class(class).bits,
        };
        if let (Some(offset), None) = (options.get("offset"), options.get("in")) {
            return fault(offset.span, "an offset needs `in`, the register that this is part of");
        }
        let (value, whole) = (
            options.int("value", i128::MIN..=i128::MAX)?,
            PhysReg(self.model.registers.len() as u16),
        );
        let live_in = options.flag("live_in", false)?;
        if live_in && own_class == Class::ANY {
            return fault(class.span, "a register that is read on entry needs a class");
        }
        let scratch = options.flag("scratch", false)? || live_in;
        let reserved = options.flag("reserved", false)? || value.is_some() || scratch;
        let also = options.list("also").iter().map(|class| self.names.class(class));
        let also = also.collect::<Checked<_>>()?;
        let (number, dwarf) =
            (options.int("number", 0..=0x7fff)?, options.int("dwarf", 0..=0xffff)?);
        let own = self.names.registers.declare(name, whole)?;
        self.model.registers.push(RegisterDecl {
            name: own,
            span: name.span,
            class: own_class,
            bits,
            whole,
            offset: 0,
            value,
            reserved,
            scratch,
            live_in,
            also,
            number,
            dwarf,
        });
        Ok(())
    }

    /// Places a register, with the parts that it has so far, inside the one that it is part of.
    pub(in crate::lower) fn register_part(&mut self, term: &Term) -> Checked<()> {
        let ([name, _], options) = term.expect_form("Register", &REGISTER_OPTIONS)?;
        let Some(outer) = options.get("in") else { return Ok(()) };
        let own = *self.names.find(&self.names.registers, name)?;
        let parent = self.model.register(*self.names.find(&self.names.registers, outer)?).clone();
        let offset = options.int("offset", 0..=0xffff)?.unwrap_or(0);
        if parent.whole == own || offset + self.model.register(own).bits > parent.bits {
            return fault(
                outer.span,
                format!("`{}` does not fit inside `{}`", name.expect_name()?, parent.name),
            );
        }
        for part in self.model.registers.iter_mut().filter(|part| part.whole == own) {
            (part.whole, part.offset) = (parent.whole, part.offset + parent.offset + offset);
        }
        Ok(())
    }

    pub(in crate::lower) fn overlap(&mut self, term: &Term) -> Checked<()> {
        let ([names, registers], _) = term.expect_form("Overlap([names], [registers])", &[])?;
        let find = |reg| self.names.find(&self.names.registers, reg).copied();
        let with = registers.items().iter().map(find).collect::<Checked<Vec<_>>>()?;
        if with.is_empty() {
            return fault(registers.span, "expected the registers that these overlap");
        }
        for term in names.items() {
            let (name, span) = (term.expect_name()?.clone(), term.span);
            let (registers, overlaps) = (&self.model.registers, &self.model.overlaps);
            room(overlaps.len(), MAX_OVERLAPS, "names under `Overlap`", span)?;
            room(registers.len() + overlaps.len(), FOREIGN as usize, "registers", span)?;
            let taken = registers.iter().map(|reg| (&reg.name, reg.span));
            let mut taken = taken.chain(overlaps.iter().map(|reg| (&reg.name, reg.span)));
            if let Some((_, first)) = taken.find(|(other, _)| **other == name) {
                return Err(twice("register", &name, span, first));
            }
            self.model.overlaps.push(OverlapDecl { name, span, with: with.clone() });
        }
        Ok(())
    }

    pub(in crate::lower) fn subreg(&mut self, term: &Term) -> Checked<()> {
        let ([name, bits, map], options) = term
            .expect_form("Subreg(name, bits, {class: part}, {options})", &["offset", "clears"])?;
        room(self.model.subregs.len(), 254, "subregister indices", name.span)?;
        let (bits, offset) =
            (bits.expect_int(1..=0xffff)?, options.int("offset", 0..=0xffff)?.unwrap_or(0));
        // Machines differ on bytes and halfwords, so for those the target must say.
        let clears = options.flag("clears", offset == 0 && bits >= 32)?;
        let mut classes = Vec::new();
        for (whole_term, part_term) in map.expect_map()? {
            let (whole, part) = (self.names.class(whole_term)?, self.names.class(part_term)?);
            if self.model.class(whole).bits < offset + bits {
                return fault(
                    whole_term.span,
                    format!("this class is too narrow for bits {offset} to {}", offset + bits - 1),
                );
            }
            if self.model.class(part).bits != bits {
                return fault(part_term.span, format!("this class is not {bits} bits wide"));
            }
            classes.push((whole, part));
        }
        let name = self.names.subregs.declare(name, self.model.subregs.len() as u8 + 1)?;
        self.model.subregs.push(SubregDecl { name, offset, bits, clears, classes });
        Ok(())
    }
}
