//! Writes a rule's output, and notes what its instructions' operands must admit.

use super::wanted::Sort;
use super::{Subject, Writer, Written};
use crate::machine::insts::Kind;
use crate::machine::{Immediate, registers::register_name};
use crate::read::pattern::{Built, Form, Place, Value};
use crate::{Role, ron};

/// Where a value goes.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot<'a> {
    pub class: Option<usize>,
    /// An instruction, and one of its operands.
    pub operand: Option<(&'a str, usize)>,
}

fn in_class<'a>(class: Option<usize>) -> Slot<'a> {
    Slot { class, operand: None }
}

fn only(number: i64) -> Immediate {
    Immediate { name: String::new(), ranges: vec![(number, number)] }
}

impl<'a, 'm> Writer<'a, 'm> {
    pub(super) fn output(&mut self) -> Written<String> {
        let (last, earlier) = self.pattern.built.split_last().ok_or("it builds nothing")?;
        let mut sets = Vec::new();
        for built in earlier {
            if let [(Value::Register(Some(register)), _), (value, name)] = &built.operands[..] {
                let classes = &self.machine.classes;
                let holders =
                    classes.info.registers.get_index_of(register).map(|own| &classes.holders[own]);
                let class = holders.and_then(|own| own.last().copied());
                sets.push(format!(
                    "Set({}, {})",
                    register_name(register),
                    self.value(value, name, in_class(class))?
                ));
                self.written.insert(register);
            }
        }
        let (mut text, classes) = self.built(last, None)?;
        // A register is set just before the instruction that reads it.
        self.steps.extend(sets);
        let is_root = |(value, _): &&(Value, &str)| matches!(value, Value::Matched((0, _)));
        let given = last.operands.iter().take(classes.len()).take_while(is_root).count();
        for (at, &class) in classes[..given].iter().enumerate() {
            self.place_register((0, at), class)?;
        }
        if given > 0 && given < classes.len() {
            let names = self.name_results(text, given, classes.len());
            text = if let [only] = &names[..] {
                only.clone()
            } else {
                ron::call("Yield", names, None)
            };
        }
        if given == 1
            && let Some(holder) = self.holder((0, 0), classes[0])?
        {
            text = self.resized(text, classes[0], holder)?;
        }
        self.steps.push(text);
        Ok(ron::items(&self.steps))
    }

    /// Makes a step of an instruction, and names the first of its results.
    fn name_results(&mut self, text: String, wanted: usize, all: usize) -> Vec<String> {
        let names: Vec<_> = (0..wanted).map(|_| self.names.add("t")).collect();
        let all = names.iter().map(String::as_str).chain(std::iter::repeat_n("_", all - wanted));
        self.steps.push(format!("Let({}, {text})", ron::items(all)));
        names
    }

    /// An instruction, and the classes of its results. `wanted` is the class that its user needs.
    fn built(
        &mut self,
        built: &'m Built<'a>,
        wanted: Option<usize>,
    ) -> Written<(String, Vec<usize>)> {
        let Some(inst) = self.machine.insts.get(built.opcode) else {
            return self.pseudo(built, wanted);
        };
        let inst =
            inst.as_ref().map_err(|why| format!("`{}` cannot be declared: {why}", built.opcode))?;
        let (record, results) = (inst.record, inst.results);
        let operands: Vec<_> =
            inst.operands.iter().map(|own| (own.kind.class, own.default.clone())).collect();
        if built.operands.iter().take(results).any(|own| matches!(own.0, Value::Register(_))) {
            return Err("an explicit result is a physical register".into());
        }
        let mut inputs = Vec::new();
        // The last result of a complex pattern may be an operand that has several of ours.
        let mut lacking = operands.len().saturating_sub(built.operands.len());
        let mut values = Vec::new();
        for (value, name) in &built.operands {
            let width = inst
                .operands
                .get(values.len())
                .and_then(|own| own.aliases.first())
                .map_or(1, |own| own.2);
            values.push((value.clone(), *name));
            if let Value::Complex(number, at) = *value
                && (1..=lacking).contains(&(width - 1))
                && !built.operands.iter().any(|own| own.0 == Value::Complex(number, at + 1))
            {
                values.extend((1..width).map(|more| (Value::Complex(number, at + more), *name)));
                lacking -= width - 1;
            }
        }
        for (at, (value, name)) in values.iter().enumerate().skip(results) {
            let (class, default) = operands.get(at).cloned().unwrap_or_default();
            let slot = Slot { class, operand: (at < operands.len()).then_some((built.opcode, at)) };
            inputs.push((self.value(value, name, slot)?, default));
        }
        if inputs.iter().all(|(text, default)| default.as_ref().is_none_or(|own| own == text)) {
            inputs.retain(|own| own.1.is_none());
        }
        record.list("Uses").for_each(|register| self.read(register));
        self.written.extend(record.list("Defs"));
        let text = ron::call(built.opcode, inputs.iter().map(|own| &own.0), None);
        Ok((text, operands[..results].iter().filter_map(|own| own.0).collect()))
    }

    fn read(&mut self, register: &'a str) {
        let info = &self.machine.classes.info;
        let parts = |name| {
            info.registers.get_index_of(name).into_iter().flat_map(|own| info.with_parts(own))
        };
        if !self
            .written
            .iter()
            .any(|&own| parts(own).any(|part| parts(register).any(|other| other == part)))
        {
            self.machine.read.insert(register);
        }
    }

    /// One of the instructions that all targets share.
    fn pseudo(
        &mut self,
        built: &'m Built<'a>,
        wanted: Option<usize>,
    ) -> Written<(String, Vec<usize>)> {
        let class_at = |writer: &Self, at| {
            writer.machine.classes.all.get_index_of(built.classes.iter().find(|own| own.0 == at)?.1)
        };
        let inputs = built.operands.get(1..).unwrap_or_default();
        let Some(class) = class_at(self, 0).or(wanted).or_else(|| self.class_for_type(built))
        else {
            let inputs =
                built.operands.iter().map(|(value, name)| self.value(value, name, Slot::default()));
            return Ok((
                ron::call(built.opcode, inputs.collect::<Written<Vec<_>>>()?, None),
                Vec::new(),
            ));
        };
        let mut parts = Vec::new();
        let pairs = match (built.opcode, inputs) {
            ("IMPLICIT_DEF", []) if wanted.is_some() => {
                return Ok(("IMPLICIT_DEF()".into(), vec![class]));
            }
            ("COPY", [(Value::Part(whole, index), name)]) => {
                let whole_class =
                    class_at(self, 1).ok_or("nothing says which class has the subregister")?;
                let (text, part) = self.part(whole, name, index, whole_class)?;
                return Ok((text, vec![part]));
            }
            ("INSERT_SUBREG" | "SUBREG_TO_REG", [(first, name), pair @ ..]) => {
                parts.push(self.value(first, name, in_class(Some(class)))?);
                pair
            }
            ("REG_SEQUENCE", pairs) => pairs,
            (_, inputs) => {
                for (value, name) in inputs {
                    parts.push(self.value(value, name, Slot::default())?);
                }
                &[]
            }
        };
        for pair in pairs.chunks(2) {
            let [(value, name), (Value::Number(index), _)] = pair else {
                return Err("a subregister's index is computed".into());
            };
            let (index, part) = self.subreg(&index.to_string(), class)?;
            parts.extend([self.value(value, name, in_class(Some(part)))?, index]);
        }
        let text = ron::call(built.opcode, parts, None);
        Ok((
            if wanted == Some(class) {
                text
            } else {
                format!("{}({text})", self.class_name(class))
            },
            vec![class],
        ))
    }

    fn part(
        &mut self,
        whole: &Value<'a>,
        name: &str,
        index: &str,
        class: usize,
    ) -> Written<(String, usize)> {
        let (index, part) = self.subreg(index, class)?;
        let (whole, class) =
            (self.value(whole, name, in_class(Some(class)))?, self.class_name(class));
        Ok((format!("Sub({index}, {class}({whole}))"), part))
    }

    pub(super) fn kind(&mut self, slot: Slot) -> Option<&mut Kind> {
        let (inst, at) = slot.operand?;
        Some(&mut self.machine.insts.get_mut(inst)?.as_mut().ok()?.operands[at].kind)
    }

    pub(super) fn admit(&mut self, slot: Slot, other: &'static str) {
        self.kind(slot).map(|kind| kind.others.insert(other));
    }

    fn value(&mut self, value: &Value<'a>, name: &str, slot: Slot<'a>) -> Written<String> {
        Ok(match *value {
            Value::Matched(place) => self.matched(place, name, slot)?,
            Value::Temporary(_) => {
                let defines =
                    |built: &&Built| built.operands.first().is_some_and(|own| own.0 == *value);
                let built = self
                    .pattern
                    .built
                    .iter()
                    .find(defines)
                    .ok_or("it reads a register that nothing writes")?;
                let sets_register = self
                    .pattern
                    .built
                    .iter()
                    .any(|own| matches!(own.operands[..], [(Value::Register(_), _), _]));
                let (mut text, classes) =
                    self.built(built, slot.class.filter(|_| !sets_register))?;
                if classes.len() > 1 || sets_register && classes.len() == 1 {
                    text = self.name_results(text, 1, classes.len()).remove(0);
                }
                self.moved(text, classes.first().copied(), slot)
            }
            Value::Number(number) => {
                self.kind(slot).into_iter().for_each(|kind| kind.admit(Some(&only(number))));
                number.to_string()
            }
            Value::Register(None) => {
                self.admit(slot, "noreg");
                "NoReg".into()
            }
            Value::Register(Some(register)) => {
                self.read(register);
                let classes = &self.machine.classes;
                let number = classes.info.registers.get_index_of(register);
                let text = format!("Reg({})", register_name(register));
                match slot.class.zip(number) {
                    Some((class, own)) if !classes.holders[own].contains(&class) => {
                        format!("COPY({text})")
                    }
                    Some(_) => text,
                    None => self.moved(text, Some(0), Slot { class: None, ..slot }),
                }
            }
            Value::Part(..) => return Err("a subregister is not taken by a copy".into()),
            Value::Complex(number, at) => {
                let class = self.fragment_result(number, at, name, slot)?;
                let text = self.variable(Subject::Complex(number, at), name);
                self.moved(text, class, slot)
            }
            Value::Rendered(renderer, inst, at) => self.rendered(renderer, inst, at, name, slot)?,
        })
    }

    fn matched(&mut self, place: Place, name: &str, slot: Slot<'a>) -> Written<String> {
        let text = self.variable(Subject::Operand(place), name);
        match (self.role(place)?, slot.class) {
            (Role::Register(_), Some(class)) if !self.place_register(place, class)? => {
                return Ok(format!("COPY({text})"));
            }
            (Role::Register(_), Some(class)) => {
                if let Some(holder) = self.holder(place, class)? {
                    return self.resized(text, holder, class);
                }
            }
            (Role::Immediate, _) => {
                let tests = self.tests_at(place)?;
                let numbers = match self.operand_at(place)?.form {
                    Form::Constant(number) | Form::Immediate(Some(number)) => Some(only(number)),
                    _ => tests.iter().find_map(|&test| self.kind_of(test)),
                };
                // What the user's test lets through is checked against the field when the rule is tried.
                let is_guarded = numbers.is_none() && !tests.is_empty();
                if let Some(kind) =
                    self.kind(slot).filter(|kind| !(is_guarded && kind.takes_numbers))
                {
                    kind.admit(numbers.as_ref());
                }
            }
            (Role::Named(other), _) => self.admit(slot, other),
            _ => self.admit(slot, "any"),
        }
        Ok(text)
    }

    fn rendered(
        &mut self,
        renderer: &str,
        inst: usize,
        at: Option<usize>,
        name: &str,
        slot: Slot<'a>,
    ) -> Written<String> {
        let is_leaf = self.pattern.matched.get(inst).is_some_and(|own| own.operands.len() == 2);
        let place = (inst, at.unwrap_or(1));
        let role = if at.is_some() || is_leaf { self.role(place)? } else { Role::Other };
        let (sort, argument) = match role {
            Role::Immediate | Role::Named("float") => {
                (Sort::Renderer, self.variable(Subject::Operand(place), name))
            }
            Role::Named(other) => {
                self.admit(slot, other);
                (Sort::OperandRenderer, self.spare_variable(Subject::Operand(place), name))
            }
            _ if at.is_some() => {
                (Sort::OtherRenderer, self.spare_variable(Subject::Operand(place), name))
            }
            _ => (Sort::OtherRenderer, self.spare_variable(Subject::Inst(inst), "m")),
        };
        self.kind(slot).into_iter().for_each(|kind| kind.takes_numbers = true);
        Ok(format!("{}({argument})", self.want(renderer, sort, &format!("{renderer}()"))))
    }
}
