//! The target's own generic opcodes and its intrinsics.

use super::has_flag;
use crate::read::pattern::{Form, Matched};
use crate::read::records::{Record, Records};
use crate::read::table::Table;
use crate::{Map, Role, Set, Shape, ron};

const MAX_TYPES: usize = 8;

pub struct Generic {
    /// What MIR calls it.
    pub mir: String,
    pub shape: Shape,
    pub operands: Vec<String>,
    /// Whether it is an intrinsic that no pattern matches.
    pub is_spare: bool,
    effects: Vec<&'static str>,
}

pub struct Generics<'a> {
    shared: &'a Map<String, Shape>,
    /// By the name of its record, or why it cannot be declared.
    pub own: Map<String, Result<Generic, String>>,
}

/// The name of what an instruction of a pattern is.
pub fn head(inst: &Matched) -> String {
    inst.intrinsic().map_or(inst.opcode.into(), |name| format!("int_{name}"))
}

/// An operand as its record has it. Registers with equal keys have equal types.
struct Declared {
    name: String,
    role: Role,
    key: String,
}

impl<'a> Generics<'a> {
    pub fn new(
        records: &Records<'a>,
        flags: &Map<&str, &str>,
        table: &Table<'a>,
        shared: &'a Map<String, Shape>,
    ) -> Self {
        let is_own = |(name, flags): &(&&str, &&str)| {
            has_flag(flags, "PreISelOpcode") && !shared.contains_key(**name)
        };
        let mut uses: Map<String, Vec<&Matched>> =
            flags.iter().filter(is_own).map(|(name, _)| ((*name).into(), Vec::new())).collect();
        for inst in table.patterns.iter().flat_map(|pattern| &pattern.matched) {
            if !shared.contains_key(&head(inst)) && inst.splat.is_none() {
                uses.entry(head(inst)).or_default().push(inst);
            }
        }
        let matched = uses.keys().filter_map(|name| records.get(name));
        let mut prefixes: Set<_> = matched.map(|own| own.text("TargetPrefix").into()).collect();
        prefixes.extend(records.of_class("Target").map(|own| own.name.to_lowercase()));
        prefixes.swap_remove("");
        for record in records.of_class("Intrinsic") {
            if prefixes.contains(record.text("TargetPrefix")) {
                uses.entry(record.name.into()).or_default();
            }
        }
        // A target may match a pseudo of its own as if that were generic.
        let built = table.patterns.iter().flat_map(|pattern| &pattern.built);
        let built: Set<_> = built.map(|own| own.opcode).collect();
        let declare = |(name, uses): (String, Vec<&Matched>)| {
            let own = records.get(&name).ok_or_else(|| "TableGen has no record of it".into());
            let own = own.and_then(|record| match flags.get(&*name) {
                _ if !ron::is_name(&name) => Err("RON cannot spell its name".into()),
                Some(flags) if !has_flag(flags, "PreISelOpcode") && built.contains(&*name) => {
                    Err("patterns both match and build it".into())
                }
                Some(flags) => opcode(records, record, flags, &uses),
                None => intrinsic(records, record, &uses),
            });
            (name, own)
        };
        Generics { shared, own: uses.into_iter().map(declare).collect() }
    }

    pub fn shape(&self, name: &str) -> Result<&Shape, String> {
        match (self.shared.get(name), self.own.get(name)) {
            (Some(shape), _) | (_, Some(Ok(Generic { shape, .. }))) => Ok(shape),
            (_, Some(Err(why))) => Err(format!("`{name}` cannot be declared: {why}")),
            _ => Err(format!("`{name}` is not a generic opcode")),
        }
    }
}

fn opcode(
    records: &Records,
    record: &Record,
    flags: &str,
    uses: &[&Matched],
) -> Result<Generic, String> {
    if has_flag(flags, "Variadic") {
        return Err("it takes any number of operands".into());
    }
    let (results, inputs) = (record.dag("OutOperandList").parts, record.dag("InOperandList").parts);
    let operands = results.iter().chain(&inputs).map(|operand| {
        let role = match records.get(operand.head).map_or("", |own| own.text("OperandType")) {
            sort if sort.contains("IMM") => Role::Immediate,
            sort if sort.contains("GENERIC") => Role::Register(0),
            _ => Role::Other,
        };
        Declared { name: operand.name.into(), role, key: operand.head.into() }
    });
    let effects =
        [("MayLoad", "load"), ("MayStore", "store"), ("UnmodeledSideEffects", "side_effect")];
    let effects = effects.into_iter().chain([("Convergent", "convergent"), ("Branch", "branch")]);
    let effects = effects.filter(|own| has_flag(flags, own.0)).map(|own| own.1).collect();
    finish(record.name.into(), results.len(), operands.collect(), effects, uses)
}

fn intrinsic(records: &Records, record: &Record, uses: &[&Matched]) -> Result<Generic, String> {
    let properties = record.list("IntrProperties").filter_map(|own| records.get(own));
    let immediates: Vec<_> =
        properties.filter(|own| own.is("ImmArg")).filter_map(|own| own.number("ArgNo")).collect();
    let (results, mut overloaded) = (record.list("RetTypes").count(), 0);
    let types =
        record.list("RetTypes").chain(record.list("ParamTypes")).filter_map(|own| records.get(own));
    let operands = types.enumerate().map(|(at, ty)| {
        let key = if ty.flag("isAny") {
            overloaded += 1;
            (overloaded - 1).to_string()
        } else if ty.raw("VT") != "OtherVT" {
            ty.name.into()
        } else {
            // One that follows from another is the same only if its class says no more.
            let number = ty.number("Number").or(ty.number("OverloadIndex")).unwrap_or(0);
            if ty.is_only("LLVMMatchType") { number.to_string() } else { ty.name.into() }
        };
        let input = at.checked_sub(results);
        let is_immediate = input.is_some_and(|input| immediates.contains(&(input as u32 + 1)));
        let role = match ty.raw("VT") {
            _ if is_immediate => Role::Immediate,
            "MetadataVT" => Role::Other,
            _ => Role::Register(0),
        };
        Declared { name: input.map_or(format!("d{at}"), |input| format!("a{input}")), role, key }
    });
    let has = |property| record.list("IntrProperties").any(|own| own == property);
    let (has_effects, is_convergent) = match uses.first() {
        Some(inst) => (inst.opcode.contains("SIDE_EFFECTS"), inst.opcode.contains("CONVERGENT")),
        None => (!has("IntrNoMem") || has("IntrHasSideEffects"), has("IntrConvergent")),
    };
    let effects = [has_effects.then_some("side_effect"), is_convergent.then_some("convergent")];
    let effects = effects.into_iter().flatten().collect();
    let mir = match record.text("LLVMName") {
        "" => format!("llvm.{}", record.name.trim_start_matches("int_").replace('_', ".")),
        own => own.into(),
    };
    if record.list("ParamTypes").any(|own| own == "llvm_vararg_ty") && uses.is_empty() {
        return Err("it takes any number of operands".into());
    }
    let generic = finish(mir, results, operands.collect(), effects, uses)?;
    Ok(Generic { is_spare: uses.is_empty(), ..generic })
}

/// LLVM does not hold a target's patterns to what it declares, so where they differ the patterns win.
fn finish(
    mir: String,
    results: usize,
    operands: Vec<Declared>,
    effects: Vec<&'static str>,
    uses: &[&Matched],
) -> Result<Generic, String> {
    let (mut types, mut roles, mut names) = (Vec::new(), Vec::new(), ron::Names::default());
    for (at, operand) in operands.iter().enumerate() {
        let seen = uses.iter().filter_map(|inst| Some(&inst.operands[inst.positions().nth(at)?]));
        let seen: Vec<_> = seen.collect();
        let is_immediate = |form| matches!(form, Form::Immediate(_));
        let role = match operand.role {
            _ if !seen.is_empty() && seen.iter().all(|own| is_immediate(own.form)) => {
                Role::Immediate
            }
            Role::Other if seen.iter().any(|own| own.ty.is_some()) => Role::Register(0),
            _ if at < results => Role::Register(0),
            role => role,
        };
        let key = (&operand.key, seen.iter().map(|own| own.ty).collect::<Vec<_>>());
        roles.push(match role {
            Role::Register(_) => {
                let index = types.iter().position(|own| *own == key).unwrap_or(types.len());
                types.extend((index == types.len()).then_some(key));
                Role::Register(index as u8)
            }
            role => role,
        });
    }
    if types.len() > MAX_TYPES {
        return Err(format!("its registers have more than {MAX_TYPES} types"));
    }
    let accesses = effects.contains(&"load") || effects.contains(&"store");
    let shape = Shape { results, roles, commutes: false, accesses };
    Ok(Generic {
        mir,
        shape,
        is_spare: false,
        operands: operands.iter().map(|own| names.add(&own.name)).collect(),
        effects,
    })
}

impl Generic {
    pub fn declaration(&self, name: &str, sem: Option<String>) -> String {
        let operand = |(name, role): (&String, &Role)| match role {
            Role::Register(index) => format!("{name}: T{index}"),
            Role::Immediate => format!("{name}: imm"),
            _ => format!("{name}: any"),
        };
        let operands: Vec<_> = self.operands.iter().zip(&self.shape.roles).map(operand).collect();
        let (results, inputs) = operands.split_at(self.shape.results.min(operands.len()));
        let options = ron::option("effects", &self.effects).into_iter().chain(sem);
        match name == self.mir {
            true => ron::call("Generic", [name, &ron::map(results), &ron::map(inputs)], options),
            false => {
                let parts = [name, &ron::string(&self.mir), &ron::map(results), &ron::map(inputs)];
                ron::call("Intrinsic", parts, options)
            }
        }
    }
}
