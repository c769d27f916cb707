//! Register operands, and the names of virtual registers.

use super::Reader;
use crate::ir::{Class, Function, Operand, PhysReg, Reg, RegData, RegFlags, Type};
use crate::mir::names::{Home, Space};
use crate::mir::{Error, Parsed, spelling::RegName};
use alloc::{boxed::Box, collections::BTreeMap, format, vec::Vec};
use hashbrown::HashMap;

/// What is known of one register number.
#[derive(Clone, Copy, Default)]
pub(in crate::mir) struct Slot {
    /// Its row in `registers:`.
    pub declared: Option<Home>,
    /// Its register, made when an operand first names it.
    pub reg: Option<Reg>,
}

#[derive(Default)]
pub(in crate::mir) struct Registers<'a> {
    small: Vec<Slot>,
    /// The first number that is not small. It follows the size of the text, which bounds memory.
    limit: usize,
    large: BTreeMap<u32, Slot>,
    words: HashMap<&'a str, Reg>,
}

impl Registers<'_> {
    pub(super) fn clear(&mut self, bytes: usize) {
        self.small.clear();
        self.limit = bytes / 8 + 64;
        self.large.clear();
        self.words = HashMap::new();
    }

    #[inline(always)]
    fn slot(&mut self, number: u32) -> &mut Slot {
        let index = number as usize;
        if index >= self.small.len() {
            if index >= self.limit {
                return self.large.entry(number).or_default();
            }
            self.small.resize(index + 1, Slot::default());
        }
        &mut self.small[index]
    }

    /// The slots, by rising number.
    pub fn slots(&self) -> impl Iterator<Item = (u32, &Slot)> {
        (0..).zip(&self.small).chain(self.large.iter().map(|(&number, slot)| (number, slot)))
    }
}

/// The words that may precede a register.
#[inline]
pub(super) fn flag_named(word: &str) -> Option<RegFlags> {
    Some(match word {
        "implicit" => RegFlags::IMPLICIT,
        "implicit-def" => RegFlags::IMPLICIT | RegFlags::DEF,
        "def" => RegFlags::DEF,
        "dead" | "killed" => RegFlags::LAST,
        "undef" => RegFlags::UNDEF,
        "early-clobber" => RegFlags::EARLY_CLOBBER,
        "debug-use" => RegFlags::DEBUG,
        "renamable" => RegFlags::RENAMABLE,
        "internal" => RegFlags::INTERNAL,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    /// Records the numbers that registers made later must avoid.
    pub(super) fn reserve_numbers(&mut self) {
        self.spelling.next_number = self.registers.small.len() as u32;
        self.spelling.large_numbers.extend(self.registers.large.keys());
    }

    #[inline]
    pub(super) fn declare(&mut self, number: u32, home: Home, at: usize) -> Parsed {
        match self.registers.slot(number).declared.replace(home) {
            Some(_) => Err(Error::new(at..at + 1, format!("%{number} is listed twice"))),
            None => Ok(()),
        }
    }

    /// The class or bank whose name ends at `end`.
    #[inline(always)]
    pub(super) fn home(&mut self, name: &'a str, end: usize) -> Parsed<Home> {
        if name != self.last_home.0 {
            let home = self.names.homes.get(name);
            let what = "register class or bank";
            self.last_home = (name, *home.ok_or_else(|| self.undeclared(what, name, end))?);
        }
        Ok(self.last_home.1)
    }

    #[cold]
    pub(super) fn undeclared(&self, what: &str, name: &str, end: usize) -> Box<Error> {
        let message = format!("the target {} declares no {what} `{name}`", self.target.name());
        // Without a module, nothing has shown that the file is meant for this target.
        let undeclared = self.file.module().is_present() && !name.is_empty();
        Box::new(Error { span: end - name.len()..end, message: message.into(), undeclared })
    }

    pub(super) fn subregister(&mut self) -> Parsed<u8> {
        let name = self.cursor.word();
        let index = self.names.subregs.get(name).map(|&index| index as u8);
        index.ok_or_else(|| self.undeclared("subregister", name, self.cursor.at))
    }

    pub(super) fn physical(&mut self, function: &mut Function) -> Parsed<PhysReg> {
        self.cursor.expect("$")?;
        match self.cursor.name() {
            "" => Err(self.cursor.expected("the name of a register")),
            name => Ok(PhysReg(self.id(function, Space::Register, name)?)),
        }
    }

    /// Takes the name or number after a `%`.
    #[inline(always)]
    pub(super) fn virtual_register(&mut self, function: &mut Function) -> Parsed<Reg> {
        let mut add = |name, Home { bank, class }| {
            self.spelling.regs.push(name);
            function.push_reg(RegData::of_class(class.unwrap_or(Class::in_bank(bank)), bank))
        };
        if self.cursor.peek().is_ascii_digit() {
            let number = self.cursor.number()?;
            let slot = self.registers.slot(number);
            let home = slot.declared.unwrap_or_default();
            return Ok(*slot.reg.get_or_insert_with(|| add(RegName::Number(number), home)));
        }
        let name = self.cursor.name();
        if name.is_empty() {
            return Err(self.cursor.expected("the name or number of a register"));
        }
        let entry = self.registers.words.entry(name);
        Ok(*entry.or_insert_with(|| add(RegName::Word(name), Home::default())))
    }

    /// Takes a register with its flags, subregister, class, type and tie.
    #[inline(always)]
    pub(super) fn register(&mut self, function: &mut Function, def: RegFlags) -> Parsed<Operand> {
        let mut flags = def;
        while self.cursor.peek().is_ascii_lowercase() {
            let before = self.cursor;
            flags |= flag_named(self.cursor.word()).ok_or_else(|| before.expected("a register"))?;
            self.cursor.blanks();
        }
        let start = self.cursor.at;
        let mut operand = if self.cursor.eat("%") {
            let reg = self.virtual_register(function)?;
            let subreg = if self.cursor.eat(".") { self.subregister()? } else { 0 };
            self.annotations(function, reg, start)?;
            // Liveness marks would go stale as uses move.
            Operand::reg(reg).with_subreg(subreg).with_flags(flags - RegFlags::LAST)
        } else if self.cursor.eat("$noreg") || self.cursor.eat("_") {
            Operand::NO_REG.with_flags(flags)
        } else if self.cursor.peek() == b'$' {
            Operand::phys(self.physical(function)?).with_flags(flags)
        } else {
            return Err(self.cursor.expected("a register"));
        };
        if self.cursor.eat("(tied-def") {
            self.cursor.blanks();
            let def = u8::try_from(self.cursor.number()?).ok().filter(|&def| def < u8::MAX);
            let message = "a register can be tied only to one of the first 255 operands";
            operand = operand.with_tied_def(def.ok_or_else(|| self.cursor.fault(start, message))?);
            self.cursor.expect(")")?;
            if let Some(reg) = operand.as_reg() {
                self.annotations(function, reg, start)?;
            }
        }
        Ok(operand)
    }

    /// Takes the `:class` and `(type)` that may follow any mention of a register.
    #[inline(always)]
    fn annotations(&mut self, function: &mut Function, reg: Reg, start: usize) -> Parsed {
        if matches!(self.cursor.peek(), b',' | b'\n') {
            return Ok(());
        }
        let data = function.reg(reg);
        let (old_home, old_type) = (Home { bank: data.bank, class: data.class() }, data.ty);
        let (mut home, mut ty) = (old_home, old_type);
        self.cursor.blanks();
        if self.cursor.peek() == b':' && self.cursor.peek_at(1) != b':' {
            self.cursor.token(":");
            let name = self.cursor.name();
            home = self.home(name, self.cursor.at)?;
            // The type may have moved it to another of the banks that share its class.
            if home.class.is_some() && home.class == old_home.class {
                home = old_home;
            }
            if home != old_home && old_home != Home::default() {
                let earlier = old_home.name(self.target);
                return Err(self.contradiction(start, "class or bank", earlier));
            }
            self.cursor.blanks();
        }
        if self.cursor.peek() == b'(' && self.cursor.peek_at(1) != b't' {
            ty = self.bracketed_type()?;
            if ty != old_type && old_type != Type::NONE {
                return Err(self.contradiction(start, "type", old_type));
            }
        }
        if (home, ty) != (old_home, old_type) {
            function.set_reg(self.target, reg, ty, home.bank, home.class);
        }
        Ok(())
    }

    #[cold]
    fn contradiction(&self, at: usize, what: &str, earlier: impl core::fmt::Display) -> Box<Error> {
        self.cursor.fault(at, format!("this register was given the {what} `{earlier}` before"))
    }

    /// Takes a type with the parentheses round it.
    #[inline(always)]
    pub(super) fn bracketed_type(&mut self) -> Parsed<Type> {
        for (text, ty) in [("(s64)", Type::S64), ("(p0)", Type::P0), ("(s32)", Type::S32)] {
            if self.cursor.eat(text) {
                return Ok(ty);
            }
        }
        self.rarer_type()
    }

    fn rarer_type(&mut self) -> Parsed<Type> {
        for (text, ty) in [("(s8)", Type::S8), ("(s1)", Type::S1), ("(s16)", Type::S16)] {
            if self.cursor.eat(text) {
                return Ok(ty);
            }
        }
        let start = self.cursor.at;
        let text = self.cursor.enclosed("(", ")")?;
        Type::parse(text).ok_or_else(|| {
            let message = "expected a type such as `s32`, `p0` or `<4 x s32>`, of 1 to 65,535 bits \
                           and at most 8,191 lanes";
            self.cursor.fault(start, message)
        })
    }
}
