//! A probe is a function round one instruction, whose operands arrive and leave in fixed registers.

use crate::machine::{Machine, slot};
use crate::values;
use fastrand::Rng;
use matcher_check::semantics::{Behaviour, Semantics, Subject};
use matcher_gen::expr::Primitive;
use matcher_gen::model::{InstDecl, Model, OperandKind};
use matcher_runtime::ir::{Class, Effects, Opcode, PhysReg, opcode};
use std::sync::Arc;

/// Why an instruction cannot be run.
pub type Reason = &'static str;

/// A physical register, and where a state holds it.
#[derive(Clone)]
pub struct Place {
    pub name: String,
    pub slot: usize,
    pub offset: u32,
    pub bits: u32,
    /// A tuple, or a register of 256 bits, takes so many slots, which are `step` apart.
    pub parts: u32,
    step: usize,
}

impl Place {
    fn new(name: String, slot: usize, offset: u32, bits: u32) -> Self {
        Self { name, slot, offset, bits, parts: bits.div_ceil(128), step: slot::TO_HIGH_HALF }
    }

    /// What lies in each of its slots, with the position of that in the whole.
    pub fn parts(&self) -> impl Iterator<Item = (u32, Place)> {
        let bits = self.bits / self.parts;
        (0..self.parts).map(move |part| {
            let slot = self.slot + part as usize * self.step;
            (bits * part, Place::new(self.name.clone(), slot, self.offset, bits))
        })
    }
}

#[derive(Clone)]
pub enum Operand {
    /// A virtual register of this class, copied from or to the place.
    Register(Class, Place),
    /// The one physical register of its class.
    Special(Place),
    /// An implicit register. One that a state does not hold has no place.
    Implicit(PhysReg, Option<Place>),
    Immediate(i64),
    NoRegister,
    Block,
}

impl Operand {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Register(_, place) | Self::Special(place) => Some(place),
            Self::Implicit(_, place) => place.as_ref(),
            _ => None,
        }
    }
}

pub struct Probe<'a> {
    pub machine: &'a Machine,
    model: &'a Model,
    pub inst: &'a InstDecl,
    pub behaviour: Arc<Behaviour>,
    /// The explicit operands and then the implicit ones, as the behaviour numbers them.
    pub results: Vec<Operand>,
    pub inputs: Vec<Operand>,
}

/// A branch that is taken copies the second of these general registers to the first.
pub const WITNESSES: [usize; 2] = [4, 5];

impl<'a> Probe<'a> {
    /// A probe for each of several choices of an instruction's immediates.
    pub fn all(
        machine: &'a Machine,
        semantics: &mut Semantics<'a>,
        index: usize,
        rng: &mut Rng,
    ) -> Result<Vec<Self>, Reason> {
        let model = semantics.model();
        let inst = &model.insts[index];
        let subject = Subject::Inst(Opcode((opcode::COUNT + index) as u16));
        let behaviour = semantics.behaviour(subject).map_err(|_| "it has no semantics")?;
        check_observable(inst, &behaviour)?;

        let kinds = || inst.inputs.iter().map(|input| input.kind);
        let choices: Vec<_> = kinds()
            .map(|kind| {
                kind.imm.map_or(vec![], |imm| values::immediates(rng, &model.immediates[imm]))
            })
            .collect();
        let count = choices.iter().map(Vec::len).max().unwrap_or(0).max(1);
        let variant = |variant: usize| {
            let behaviour = behaviour.clone();
            let mut probe =
                Self { machine, model, inst, behaviour, results: vec![], inputs: vec![] };
            for result in &inst.results {
                probe.results.push(probe.explicit(&result.kind, None, &probe.results)?);
            }
            let chosen: Vec<_> = choices
                .iter()
                .map(|choices| choices.iter().cycle().nth(variant).copied())
                .collect();
            for (position, (mut kind, &immediate)) in kinds().zip(&chosen).enumerate() {
                let has_offset = chosen.get(position + 1).is_some_and(|&next| next != Some(0));
                if machine.index_excludes_offset && kind.noreg && has_offset {
                    kind.class = None;
                }
                probe.inputs.push(probe.explicit(&kind, immediate, &probe.inputs)?);
            }
            for &register in &inst.implicit_defs {
                probe.results.push(probe.implicit(register));
            }
            for &register in &inst.implicit_uses {
                probe.inputs.push(probe.implicit(register));
            }
            Ok(probe)
        };
        (0..count).map(variant).collect()
    }

    /// An operand of a kind. A register is the first of its file that `earlier` leaves free.
    fn explicit(
        &self,
        kind: &OperandKind,
        immediate: Option<i64>,
        earlier: &[Operand],
    ) -> Result<Operand, Reason> {
        let is_absent =
            |class| self.machine.absent_classes.contains(&&*self.model.class(class).name);
        let Some(class) = kind.class.filter(|&class| !is_absent(class)) else {
            return match immediate {
                Some(value) if kind.cimm.is_none() => Ok(Operand::Immediate(value)),
                _ if kind.noreg => Ok(Operand::NoRegister),
                _ if kind.block => Ok(Operand::Block),
                _ => Err("it needs a symbol or another operand that only a program has"),
            };
        };
        let declared = self.model.class(class);
        let mut members = self.model.registers.iter().filter(|register| register.class == class);
        if let Some(only) = members.find(|register| self.is_special(&register.name)) {
            let (name, bits) = (only.name.to_string(), declared.bits);
            return Ok(Operand::Special(Place::new(name, slot::FLAGS, 0, bits)));
        }
        let mut classes = self.model.classes.iter();
        let general = classes.find(|class| &*class.name == self.machine.general_class);
        let (first, naming) = match general.is_some_and(|general| general.banks == declared.banks) {
            true => (slot::GENERAL, self.machine.general),
            false => (slot::FLOAT, self.machine.float),
        };
        let is_taken =
            |slot| earlier.iter().filter_map(Operand::place).any(|place| place.slot == slot);
        let slot = (first..).take_while(|&slot| is_taken(slot)).count() + first;
        if let Some(&(_, parts)) = self.machine.tuples.iter().find(|own| own.0 == &*declared.name) {
            let members = (0..parts as usize)
                .filter_map(|part| naming(slot - first + part, declared.bits / parts));
            let whole = Place::new(members.collect::<Vec<_>>().join("_"), slot, 0, declared.bits);
            return Ok(Operand::Register(class, Place { parts, step: 1, ..whole }));
        }
        let name =
            naming(slot - first, declared.bits).ok_or("it needs an x87 register or a pair")?;
        Ok(Operand::Register(class, Place::new(name, slot, 0, declared.bits)))
    }

    fn is_special(&self, register: &str) -> bool {
        self.machine.special.iter().any(|(name, _)| *name == register)
    }

    fn implicit(&self, register: PhysReg) -> Operand {
        let declared = self.model.register(register);
        let whole = self.model.register(declared.whole);
        let is_whole = |slot: &usize| {
            (self.machine.general)(slot - slot::GENERAL, whole.bits).as_deref()
                == Some(&*whole.name)
        };
        let slot = match self.is_special(&declared.name) {
            true => Some(slot::FLAGS),
            false => (slot::GENERAL..slot::FLOAT).find(is_whole),
        };
        let (name, offset, bits) = (declared.name.to_string(), declared.offset, declared.bits);
        Operand::Implicit(register, slot.map(|slot| Place::new(name, slot, offset, bits)))
    }

    /// The instruction in MIR. Its inputs are `%0` and up, and its results `%10` and up.
    pub fn instruction(&self) -> String {
        let (mut results, mut operands) = (Vec::new(), Vec::new());
        for (index, input) in self.inputs.iter().take(self.inst.inputs.len()).enumerate() {
            operands.push(match input {
                Operand::Immediate(value) => value.to_string(),
                Operand::NoRegister => "$noreg".to_owned(),
                Operand::Block => "%bb.2".to_owned(),
                Operand::Special(place) => format!("${}", place.name),
                _ => format!("%{index}"),
            });
        }
        for (index, result) in self.results.iter().enumerate() {
            let early = if self.inst.early.contains(&index) { "early-clobber " } else { "" };
            match *result {
                Operand::Register(class, _) => {
                    results.push(format!(
                        "{early}%{}:{}",
                        10 + index,
                        self.model.class(class).name
                    ));
                }
                Operand::Special(ref place) => results.push(format!("${}", place.name)),
                Operand::Implicit(register, _) => {
                    operands.push(format!("implicit-def ${}", self.model.register(register).name));
                }
                _ => {}
            }
        }
        let uses = self.inst.implicit_uses.iter();
        operands.extend(uses.map(|&used| format!("implicit ${}", self.model.register(used).name)));
        let assign = if results.is_empty() { "" } else { " = " };
        format!("{}{assign}{} {}", results.join(", "), self.inst.name, operands.join(", "))
    }

    /// The lines of the function's body.
    pub fn body(&self) -> Vec<String> {
        let witnesses = WITNESSES
            .map(|index| (self.machine.general)(index, self.machine.word).expect("a register"));
        let names = |operands: &[Operand]| -> Vec<_> {
            operands.iter().filter_map(Operand::place).map(|place| place.name.clone()).collect()
        };
        let (mut live_in, mut live_out) = (names(&self.inputs), names(&self.results));
        let branches = self.inst.effects.contains(Effects::BRANCH);
        if branches {
            live_in.extend(witnesses.clone());
            live_out.push(witnesses[0].clone());
        }
        let list = |prefix: &str, names: &[String]| {
            names.iter().map(|name| format!("{prefix}${name}")).collect::<Vec<_>>().join(", ")
        };
        let ret = format!("{} {}", self.machine.ret, list("implicit ", &live_out));
        let ret = ret.trim_end_matches([' ', ',']);

        let mut lines = vec!["bb.0:".to_owned(), format!("liveins: {}", list("", &live_in))];
        for (index, input) in self.inputs.iter().enumerate() {
            if let Operand::Register(class, place) = input {
                lines.push(format!(
                    "%{index}:{} = COPY ${}",
                    self.model.class(*class).name,
                    place.name
                ));
            }
        }
        if branches {
            let class = self.machine.general_class;
            lines.extend(
                (20..).zip(&witnesses).map(|(to, from)| format!("%{to}:{class} = COPY ${from}")),
            );
            lines.push(self.instruction());
            for block in 1..=2 {
                let copy = format!("${} = COPY %{}", witnesses[0], 19 + block);
                lines.extend([format!("bb.{block}:"), copy, ret.to_owned()]);
            }
        } else {
            lines.push(self.instruction());
            for (index, result) in self.results.iter().enumerate() {
                if let Operand::Register(_, place) = result {
                    lines.push(format!("${} = COPY %{}", place.name, 10 + index));
                }
            }
            lines.push(ret.to_owned());
        }
        lines
    }
}

fn check_observable(inst: &InstDecl, behaviour: &Behaviour) -> Result<(), Reason> {
    let has = |test: fn(&Primitive) -> bool| {
        behaviour.program.calls.iter().any(|call| test(&call.primitive))
    };
    let names_block = inst.inputs.iter().any(|input| input.kind.block);
    if inst.effects.intersects(Effects::CALL | Effects::RETURN)
        || inst.effects.contains(Effects::BRANCH) && !names_block
    {
        Err("it leaves the function")
    } else if has(|primitive| matches!(primitive, Primitive::Effect(_))) {
        Err("it traps, or has another effect that is known only by name")
    } else if has(|primitive| matches!(primitive, Primitive::Opaque(_))) {
        Err("its result is known only by name")
    } else if inst.name.starts_with("ADJCALLSTACK") {
        Err("it only marks the set-up of a call")
    } else if inst.name.starts_with("CLEAR_") {
        Err("it is a pseudo of our own, which LLVM cannot assemble")
    } else {
        Ok(())
    }
}
