//! Writes a rule's pattern, with no type or bank that follows from another.

use super::wanted::Sort;
use super::{Subject, Writer, Written, access};
use crate::machine::{Immediate, generics};
use crate::read::logic::bare;
use crate::read::pattern::{Form, Matched, Operand, Place, Test, Type};
use crate::{Map, Role, ron};

fn never<T>(why: &str) -> Written<T> {
    Err(format!("it never matches: {why}"))
}

impl<'a, 'm> Writer<'a, 'm> {
    pub(super) fn root(&mut self) -> Written<String> {
        for operand in self.pattern.operands() {
            if let Form::Same(place) = operand.form {
                self.variable(Subject::Operand(place), "");
            }
        }
        self.inst(0, None)
    }

    pub(super) fn operand_at(&self, place: Place) -> Written<&'m Operand<'a>> {
        self.pattern
            .operand(place)
            .ok_or_else(|| "it reads an operand that it does not match".into())
    }

    pub(super) fn role(&self, (inst, at): Place) -> Written<Role> {
        let inst = self
            .pattern
            .matched
            .get(inst)
            .ok_or("it reads an instruction that it does not match")?;
        let roles = &self.machine.generics.shape(&generics::head(inst))?.roles;
        let position = inst.positions().position(|own| own == at);
        Ok(position.and_then(|own| roles.get(own).or(roles.last())).copied().unwrap_or(Role::Other))
    }

    /// The type of a register. A rule for another mode may have pointers of another width.
    pub(super) fn type_at(&self, place: Place) -> Written<Option<Type<'a>>> {
        match self.operand_at(place)?.ty {
            Some(ty @ Type::Pointer(bits)) if self.machine.types(ty).is_empty() => {
                match self.is_for_other_mode {
                    true => Ok(Some(Type::Exact("p0"))),
                    false => Err(format!("it is for pointers of {bits} bits; see --mode")),
                }
            }
            ty => Ok(ty),
        }
    }

    /// The bank that LLVM asks of a register, and the class that stands for it.
    pub(super) fn bank_at(&self, place: Place) -> Written<Option<(usize, usize)>> {
        let (operand, classes) = (self.operand_at(place)?, &self.machine.classes);
        let ty = if let Some(Type::Exact(name)) = operand.ty { name } else { "" };
        let class = operand.class.and_then(|class| classes.all.get_index_of(class));
        Ok(class.map(|class| (classes.bank_for(class, ty), class)))
    }

    /// The tests of a number: an immediate operand has its own, and a constant those of its instruction.
    pub(super) fn tests_at(&self, place: Place) -> Written<Vec<Test<'a>>> {
        let own = &self.operand_at(place)?.tests;
        let of_inst = self.pattern.matched[place.0].tests.iter().filter(|test| test.sort != "MI");
        Ok(own.iter().chain(of_inst).copied().collect())
    }

    pub(super) fn kind_of(&mut self, test: Test<'a>) -> Option<Immediate> {
        self.machine.immediate(self.machine.records.get(test.record)?)
    }

    /// `user` is the operand that it defines, unless it is the root.
    fn inst(&mut self, number: usize, user: Option<Place>) -> Written<String> {
        let inst = &self.pattern.matched[number];
        self.size += 1;
        if let Some(lane) = inst.splat {
            return Ok(lane.to_string());
        }
        let head = generics::head(inst);
        let shape = self.machine.generics.shape(&head)?.clone();
        let mut options = Vec::new();
        for &test in inst.tests.iter().filter(|test| test.sort == "MI") {
            self.inst_guard(number, test, user.filter(|_| shape.results > 0))?;
        }
        let is_pointer = |ty: Option<Type>| {
            ty.map(|ty| !matches!(ty, Type::Exact(name) if !name.starts_with('p')))
        };
        let (mut known, mut operands) = (Map::default(), Vec::new());
        for (position, at) in inst.positions().enumerate() {
            let (place, role) = ((number, at), self.role((number, at))?);
            let Role::Register(index) = role else {
                operands.push(self.plain_operand(place, role)?);
                continue;
            };
            let ty = self.type_at(place)?;
            if let Some(user) = user.filter(|_| position == 0) {
                let outer = self.type_at(user)?;
                if is_pointer(outer).zip(is_pointer(ty)).is_some_and(|(outer, own)| outer != own) {
                    return never("it takes an integer for a pointer");
                }
                known.extend(outer.map(|outer| (index, outer)));
                operands.push(String::new());
                continue;
            }
            let ty = ty.filter(|&ty| known.insert(index, ty) != Some(ty));
            let core = match position < shape.results {
                true if shape.results == 1 => Some("{}".into()),
                true => None,
                false => self.register_core(place)?,
            };
            operands.push(self.wrapped(place, core, ty)?);
        }
        let (results, inputs) = operands.split_at(shape.results.min(operands.len()));
        self.commutes |= shape.commutes && !self.are_alike(inst, shape.results);
        options.extend((results.len() > 1).then(|| format!("results: {}", ron::list(results))));
        if shape.accesses || inst.access != Default::default() {
            let ty =
                self.type_at((number, 0))?.map(|ty| self.machine.types(ty)).unwrap_or_default();
            let bits = if let [ty] = &ty[..] { self.machine.type_bits(ty) } else { None };
            options.extend(access::options(inst, bits, user.is_none())?);
        }
        options
            .extend(self.variables.get(&Subject::Inst(number)).map(|name| format!("as: {name}")));
        let mut text = ron::call(&head, inputs, options);
        if let (Some(uses), 1) = (inst.uses, results.len()) {
            text = format!("{}({text})", if uses == 0 { "Unused" } else { "OneUse" });
        }
        Ok(if let ([result], None) = (results, user) { result.replace("{}", &text) } else { text })
    }

    /// Whether it makes no difference in which order the first two inputs are matched.
    fn are_alike(&self, inst: &Matched, results: usize) -> bool {
        let is_repeated = self.pattern.operands().any(|own| matches!(own.form, Form::Same(_)));
        let pair = inst.operands.get(results..results + 2);
        let is_plain = |own: &Operand| own.form == Form::Any && own.tests.is_empty();
        pair.is_some_and(|pair| {
            !is_repeated && pair.iter().all(is_plain) && pair[0].class == pair[1].class
        })
    }

    /// What a register must be, beyond its type and bank.
    fn register_core(&mut self, place: Place) -> Written<Option<String>> {
        let operand = self.operand_at(place)?;
        for &test in &operand.tests {
            let register = self.spare_variable(Subject::Operand(place), "x");
            let name = self.want_test(test, Sort::RegisterTest);
            self.guards.push(format!("{name}({register})"));
        }
        let core = match operand.form {
            Form::Any => return Ok(None),
            Form::Same(other) => self.variable(Subject::Operand(other), ""),
            Form::Result(inst) => self.inst(inst, Some(place))?,
            Form::Constant(value) => {
                self.size += 1;
                value.to_string()
            }
            Form::Complex(number, ..) => {
                let name = self.fragment(number)?;
                let results = self.machine.wanted.all[&name].results.len();
                let result =
                    |at| self.variables.get(&Subject::Complex(number, at)).map_or("_", |own| own);
                ron::call(&name, (0..results).map(result), None)
            }
            _ => return never("it takes a register for an immediate operand"),
        };
        Ok(Some(if operand.through { format!("Through({core})") } else { core }))
    }

    fn wrapped(&mut self, place: Place, core: Option<String>, ty: Option<Type>) -> Written<String> {
        let mut text = match (self.variables.get(&Subject::Operand(place)), core) {
            (Some(name), Some(core)) => format!("As({name}, {core})"),
            (name, core) => core.or(name.cloned()).unwrap_or_else(|| "_".into()),
        };
        if let Some(ty) = ty {
            let ty = self.machine.type_name(ty);
            text = if text == "_" { ty } else { format!("{ty}({text})") };
        }
        if let Some((bank, _)) = self.bank_at(place)?.filter(|_| !self.banked.contains(&place)) {
            text = format!("{}({text})", self.machine.classes.banks[bank].name);
        }
        Ok(text)
    }

    /// An operand that is no register.
    fn plain_operand(&mut self, place: Place, role: Role) -> Written<String> {
        // SelectionDAG has constants where MIR has immediate operands.
        if let Form::Result(inst) = self.operand_at(place)?.form
            && self.pattern.matched[inst].opcode == "G_CONSTANT"
            && self.pattern.matched[inst].tests.iter().all(|test| test.sort != "MI")
            && inst > place.0
        {
            return self.plain_operand((inst, 1), role);
        }
        let (mut kind, subject) = (None, Subject::Operand(place));
        for test in self.tests_at(place)? {
            let (own, number) = (self.kind_of(test), self.spare_variable(subject, "c"));
            let bits = self
                .type_at((place.0, 0))?
                .and_then(|ty| self.machine.type_bits(self.machine.types(ty).first()?));
            let guard = match own {
                Some(own) if kind.is_none() => {
                    kind = Some(own.name);
                    continue;
                }
                Some(own) => format!("{}({number})", own.name),
                None if test.sort == "APFloat" => {
                    format!(
                        "{}({number}, {})",
                        self.want_test(test, Sort::FloatTest),
                        bits.unwrap_or(0)
                    )
                }
                None => format!("{}({number})", self.want_test(test, Sort::Immediate)),
            };
            self.guards.push(guard);
        }
        let name = self.variables.get(&subject).cloned();
        Ok(match (self.operand_at(place)?.form, name) {
            (Form::Constant(value) | Form::Immediate(Some(value)), None) => value.to_string(),
            (Form::Constant(value) | Form::Immediate(Some(value)), Some(name)) => {
                format!("Imm({name}, {value})")
            }
            (Form::Predicate(name), _) => name.to_lowercase(),
            (Form::Same(other), _) => self.variable(Subject::Operand(other), ""),
            (Form::Any | Form::Immediate(None), name) => match (name, kind) {
                (Some(name), Some(kind)) if role == Role::Immediate => {
                    format!("Imm({name}, {kind})")
                }
                (_, Some(_)) => return Err("it tests the number in an operand of any kind".into()),
                (name, None) => name.unwrap_or_else(|| "_".into()),
            },
            (Form::Complex(..), _) => {
                return Err("a fragment cannot match an immediate operand".into());
            }
            _ => return never("it takes an immediate operand for a register"),
        })
    }

    /// A test of a whole instruction, which is given that and its first operand.
    fn inst_guard(&mut self, number: usize, test: Test<'a>, user: Option<Place>) -> Written<()> {
        let code =
            self.machine.records.get(test.record).map_or("", |own| own.text("GISelPredicateCode"));
        if bare(code) != "returntrue;" {
            let first = self.pattern.matched[number]
                .positions()
                .next()
                .ok_or("it tests an instruction with no operand")?;
            let inst = self.spare_variable(Subject::Inst(number), "m");
            let value = self.spare_variable(Subject::Operand(user.unwrap_or((number, first))), "v");
            let name = self.want_test(test, Sort::InstTest);
            self.guards.push(format!("{name}({inst}, {value})"));
        }
        Ok(())
    }
}
