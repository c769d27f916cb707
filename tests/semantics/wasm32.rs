//! WebAssembly has no registers to save and load, so each instruction runs as a function of its own,
//! under node. A driver in IR calls those functions on a file of records.

use crate::values::{self, awkward};
use crate::{CASES, case::operand_behind};
use fastrand::Rng;
use harness::{Result, Target, process};
use llc_bridge::LLC;
use matcher_check::semantics::{Behaviour, Datum, Event, Semantics, Subject, run};
use matcher_gen::expr::Primitive;
use matcher_gen::model::{InstDecl, Model, Param};
use matcher_runtime::expr::mask;
use matcher_runtime::ir::{Effects, Opcode, opcode};
use std::{fs, process::Command, sync::Arc};

/// The number of a probe, a word for each of its inputs, its result, and the memory that it accesses.
type Record = [u128; 7];
const RESULT: usize = 5;
const MEMORY: usize = 6;

/// The offset of every access, and the base that the evaluator is given for it.
const OFFSET: u64 = 12;
const BASE: u64 = 1000;
/// How many choices of lanes an instruction is tried with.
const VARIANTS: usize = 8;
const ORDERED: &str = "implicit-def $arguments";

const DRIVER: &str = r#"target triple = "wasm32-unknown-wasi"
declare i32 @read(i32, ptr, i32)
declare i32 @write(i32, ptr, i32)
define i32 @__main_void() {
  %record = alloca [7 x i128]
  br label %next
next:
  %count = call i32 @read(i32 0, ptr %record, i32 112)
  %more = icmp eq i32 %count, 112
  br i1 %more, label %run, label %done
run:
  %number = load i32, ptr %record
  %entry = getelementptr ptr, ptr @probes, i32 %number
  %probe = load ptr, ptr %entry
  call void %probe(ptr %record)
  call i32 @write(i32 1, ptr %record, i32 112)
  br label %next
done:
  ret i32 %count
}
"#;

struct Probe<'a> {
    model: &'a Model,
    inst: &'a InstDecl,
    behaviour: Arc<Behaviour>,
    /// For each input, the number that it gets if it names a lane.
    lanes: Vec<i64>,
}

fn names_lane(input: &Param) -> bool {
    &*input.name == "at" || input.name.starts_with("s_of")
}

impl Probe<'_> {
    fn class(&self, operand: &Param) -> Option<&str> {
        Some(&self.model.class(operand.kind.class?).name)
    }

    /// The text and value of an input that is no register.
    fn constant(&self, position: usize) -> (String, u64) {
        let input = &self.inst.inputs[position];
        let number = |number: i64| (number.to_string(), number as u64);
        match (&*input.name, &*self.inst.name) {
            ("to", _) => ("%bb.2".into(), 0),
            ("hint", _) => number(0),
            ("off", _) => number(OFFSET as i64),
            (_, "CONST_F32") => ("float -1.5".into(), (-1.5f32).to_bits().into()),
            (_, "CONST_F64") => ("double -1.5".into(), (-1.5f64).to_bits()),
            _ if names_lane(input) => number(self.lanes[position]),
            _ => number(-77 - position as i64),
        }
    }

    /// A selected function that runs the instruction on a record. A branch's result is 1 if it is taken.
    fn mir(&self, name: &str) -> String {
        let access = |word: usize| format!("0, {}, %0", word * 16);
        let store = |class: &str, value: &str| {
            let (class, bits) = (class.to_uppercase(), &class[1..]);
            format!("STORE_{class}_A32 {}, {value}, {ORDERED} :: (store (s{bits}))", access(RESULT))
        };
        let mut lines = vec!["%0:i32 = ARGUMENT_i32 0, implicit $arguments".to_owned()];
        let mut operands = String::new();
        for (input, word) in self.inst.inputs.iter().zip(1..) {
            let Some(class) = self.class(input) else {
                operands += &format!("{}, ", self.constant(word - 1).0);
                continue;
            };
            operands += &format!("%{word}, ");
            if &*input.name == "p" {
                lines
                    .push(format!("%7:i32 = CONST_I32 {}, {ORDERED}", MEMORY as u64 * 16 - OFFSET));
                lines.push(format!("%{word}:i32 = ADD_I32 %0, %7, {ORDERED}"));
            } else {
                let (name, at, bits) = (class.to_uppercase(), access(word), &class[1..]);
                lines.push(format!(
                    "%{word}:{class} = LOAD_{name}_A32 {at}, {ORDERED} :: (load (s{bits}))"
                ));
            }
        }
        let memory = match (self.inst.load_bytes, self.inst.store_bytes) {
            (Some(bytes), _) => format!(" :: (load (s{}))", bytes * 8),
            (_, Some(bytes)) => format!(" :: (store (s{}))", bytes * 8),
            _ => String::new(),
        };
        let inst = format!("{} {operands}{ORDERED}{memory}", self.inst.name);
        match self.inst.results.first().and_then(|result| self.class(result)) {
            Some(class) => lines.extend([format!("%8:{class} = {inst}"), store(class, "%8")]),
            None => lines.push(inst),
        }
        let (leave, next) = (format!("RETURN {ORDERED}"), "\n    ");
        let mut body = format!("  bb.0:\n    liveins: $arguments{next}{}\n", lines.join(next));
        if !self.inst.effects.contains(Effects::NO_FALL_THROUGH) {
            body += &format!("  bb.1:{next}{leave}\n");
        }
        if self.branches() {
            let taken = [format!("%8:i32 = CONST_I32 1, {ORDERED}"), store("i32", "%8"), leave];
            body += &format!("  bb.2:{next}{}\n", taken.join(next));
        }
        format!(
            "---\nname: {name}\nselected: true\nnoPhis: false\nnoVRegs: false\ntracksRegLiveness: true\nliveins: [ {{ reg: '$arguments' }} ]\n\
             machineFunctionInfo: {{ params: [ i32 ] }}\nbody: |\n{body}...\n"
        )
    }

    fn branches(&self) -> bool {
        self.inst.inputs.iter().any(|input| input.kind.block)
    }

    /// A record, and what the evaluator says that it becomes. Nothing if that is left open.
    fn draw(&self, number: usize, rng: &mut Rng) -> Option<(Record, Record)> {
        let mut before = [number as u128, 0, 0, 0, 0, 0, rng.u128(..)];
        for (input, word) in self.inst.inputs.iter().zip(1..RESULT) {
            before[word] = match input.kind.class.map(|class| self.model.class(class).bits) {
                None => 0,
                Some(_) if &*input.name == "p" => BASE.into(),
                // Comparisons need equal operands to be common.
                Some(bits) if word > 1 && rng.u8(..4) == 0 => before[word - 1] & mask(bits),
                Some(bits) => awkward(rng, bits),
            };
        }
        let input = |port| {
            let value = operand_behind(port).and_then(|index| {
                let is_register = self.inst.inputs.get(index)?.kind.class.is_some();
                Some(if is_register { before[index + 1] } else { self.constant(index).1.into() })
            });
            Datum::new(value.unwrap_or(0))
        };
        let outcome = run(&self.behaviour, input, |_, _| Datum::new(before[MEMORY]));
        let mut after = before;
        if let Some((declared, found)) = self.inst.results.first().zip(outcome.results.first()) {
            after[RESULT] = found.part(0, self.model.class(declared.kind.class?).bits).known()?;
        }
        for event in &outcome.events {
            match *event {
                Event::Load { address, .. } | Event::Store { address, .. }
                    if address != BASE + OFFSET =>
                {
                    panic!("{} accesses {address:#x}", self.inst.name)
                }
                Event::Store { bits, ref value, .. } => {
                    after[MEMORY] = Datum::new(before[MEMORY]).with_part(value, 0, bits).bits.word()
                }
                Event::Branch(_) => after[RESULT] = 1,
                _ => {}
            }
        }
        (!outcome.undefined).then_some((before, after))
    }

    /// One NaN passes for another, where the instruction computes it.
    fn agrees(&self, found: &[u128], expected: &Record) -> bool {
        let shape = self.inst.name.rsplit('_').next();
        let (bits, infinity) = match (self.inst.results.first().and_then(|d| self.class(d)), shape)
        {
            (Some("f32"), _) | (Some("v128"), Some("F32x4")) => (32, 0xff << 23),
            (Some("f64"), _) | (Some("v128"), Some("F64x2")) => (64, 0x7ff << 52),
            _ => return found == expected,
        };
        let lanes_agree = (0..128).step_by(bits as usize).all(|at| {
            let lanes = [found[RESULT], expected[RESULT]].map(|own| own >> at & mask(bits));
            lanes[0] == lanes[1] || lanes.iter().all(|own| own & mask(bits - 1) > infinity)
        });
        let mut calls = self.behaviour.program.calls.iter();
        let computes = calls.any(|call| matches!(call.primitive, Primitive::Float(_)))
            || ["MIN", "MAX"].iter().any(|name| self.inst.name.starts_with(name));
        found == expected || computes && lanes_agree
    }
}

/// Builds the probes, and gives the records as they leave them.
fn execute(probes: &[Probe], records: impl Iterator<Item = Record>) -> Result<Vec<u128>> {
    let names = || (0..probes.len()).map(|number| format!("probe{number}"));
    let table = names().map(|name| format!("ptr @{name}")).collect::<Vec<_>>().join(", ");
    let mut ir = format!("{DRIVER}@probes = constant [{} x ptr] [{table}]\n", probes.len());
    ir.extend(names().map(|name| format!("define void @{name}(ptr) {{ ret void }}\n")));
    let mut mir = format!("--- |\n  {}\n...\n", ir.replace('\n', "\n  "));
    mir.extend(probes.iter().zip(names()).map(|(probe, name)| probe.mir(&name)));

    let folder = tempfile::tempdir()?;
    let [source, object, program, input, output] =
        ["probes.mir", "probes.o", "probes", "input", "output"]
            .map(|name| folder.path().join(name));
    fs::write(&source, mir)?;
    fs::write(&input, records.flatten().flat_map(u128::to_le_bytes).collect::<Vec<_>>())?;
    let flags =
        ["-O0", "-x=mir", "-start-before=wasm-isel", "-verify-machineinstrs", "-filetype=obj"];
    process::filter(Command::new(LLC).args(flags).arg("-mattr=+simd128"), &source, &object)?;
    let target = Target::named("wasm32")?;
    process::run(Command::new("clang-22").args(target.clang).arg(object).arg("-o").arg(&program))?;
    let mut node = Command::new(target.emulator[0]);
    process::filter(node.args(&target.emulator[1..]).arg(program), &input, &output)?;
    Ok(fs::read(output)?.as_chunks().0.iter().copied().map(u128::from_le_bytes).collect())
}

#[test]
#[ignore = "needs LLVM and node"]
fn instructions_do_what_their_semantics_say() -> Result<()> {
    let model = &matcher_gen::load_dir("tables/wasm32".as_ref())
        .unwrap_or_else(|faults| panic!("{}", faults.render(false)));
    let (mut semantics, mut rng) = (Semantics::new(model), Rng::with_seed(1));
    let (mut probes, mut cases, mut ran) = (Vec::new(), Vec::new(), 0);
    for (index, inst) in model.insts.iter().enumerate() {
        match semantics.behaviour(Subject::Inst(Opcode((opcode::COUNT + index) as u16))) {
            Ok(behaviour) if !inst.effects.contains(Effects::SIDE_EFFECT) => {
                let variants = if inst.inputs.iter().any(names_lane) { VARIANTS } else { 1 };
                let earlier = cases.len();
                for _ in 0..variants {
                    let mut draw =
                        |kind: usize| values::immediates(&mut rng, &model.immediates[kind])[0];
                    let lanes =
                        inst.inputs.iter().map(|own| own.kind.imm.map_or(0, &mut draw)).collect();
                    let probe = Probe { model, inst, behaviour: behaviour.clone(), lanes };
                    cases.extend(
                        (0..CASES / variants).filter_map(|_| probe.draw(probes.len(), &mut rng)),
                    );
                    probes.push(probe);
                }
                assert!(cases.len() > earlier, "no input gives {} a defined outcome", inst.name);
                ran += 1;
            }
            _ => println!("wasm32: not run, as it traps or has no semantics: {}", inst.name),
        }
    }
    let words = execute(&probes, cases.iter().map(|(before, _)| *before))?;
    assert_eq!(words.len(), cases.len() * (MEMORY + 1));
    for ((before, expected), found) in cases.iter().zip(words.chunks(MEMORY + 1)) {
        let probe = &probes[before[0] as usize];
        let name = &probe.inst.name;
        assert!(probe.agrees(found, expected), "{name} gives {found:x?}, not {expected:x?}");
    }
    let declared = model.insts.len();
    println!("wasm32: ran {ran} of {declared} instructions on {} inputs", cases.len());
    assert!(ran * 10 >= declared * 9, "fewer than nine instructions in ten can be run");
    Ok(())
}
