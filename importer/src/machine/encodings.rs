//! Encodings that are one word, whose bits are fixed or taken from operands.

use super::Machine;
use super::insts::Inst;
use crate::{Map, Set, ron};

const MAX_OPERANDS: usize = 16;

/// Bits of a word: these digits, or a field's from one position down to another.
enum Run<'a> {
    Fixed(String),
    Field(&'a str, u32, u32),
}

#[derive(Default)]
pub struct Formats {
    /// The name of each, by the rest of its declaration.
    pub all: Map<String, String>,
}

/// A function that gives the bits of some operands, and the C++ that it stands for.
pub struct Encoder {
    pub name: String,
    pub method: String,
    pub operands: usize,
}

/// Why an instruction has no encoding.
pub enum Lack {
    /// It needs these functions, which are C++.
    Encoders(Vec<Encoder>),
    Other(&'static str),
}

fn runs<'a>(inst: &Inst<'a>) -> Result<Vec<Run<'a>>, Lack> {
    let (record, mut runs) = (inst.record, Vec::new());
    let bits: Vec<_> = record.list("Inst").collect();
    let width = record.number("Size").unwrap_or(0) as usize * 8;
    if !record.raw("Inst").starts_with('{') || !(8..=bits.len().min(64)).contains(&width) {
        return Err(Lack::Other("it is not one word of up to 8 bytes"));
    } else if !record.text("PostEncoderMethod").is_empty() {
        return Err(Lack::Other("C++ changes the finished word"));
    } else if !record.raw("EncodingInfos").is_empty() {
        return Err(Lack::Other("it depends on the hardware mode"));
    }
    for &bit in &bits[bits.len() - width..] {
        let (field, at) =
            bit.strip_suffix('}').and_then(|own| own.split_once('{')).unwrap_or((bit, "0"));
        let at = at.parse().ok().filter(|&at| at < 64).ok_or(Lack::Other("a bit is computed"))?;
        let digit = ["0", "1", "?"].contains(&bit).then(|| bit.replace('?', "0"));
        match (runs.last_mut(), digit) {
            (Some(Run::Fixed(digits)), Some(digit)) => *digits += &digit,
            (_, Some(digit)) => runs.push(Run::Fixed(digit)),
            (Some(Run::Field(last, _, low)), _) if *last == field && *low == at + 1 => *low = at,
            _ => runs.push(Run::Field(field, at, at)),
        }
    }
    Ok(runs)
}

impl Formats {
    /// The instruction's encoding. `defined` has the functions that the user has written.
    pub fn encoding(
        &mut self,
        machine: &Machine,
        inst: &Inst,
        defined: &Set<String>,
    ) -> Result<String, Lack> {
        let runs = runs(inst)?;
        let is_numbered = |class: usize| {
            machine.classes.all[class]
                .members
                .iter()
                .any(|&own| machine.register_number(own).is_some())
        };
        if !inst.operands.iter().filter_map(|own| own.kind.class).all(is_numbered) {
            return Err(Lack::Other("the registers of an operand have no numbers"));
        } else if inst.operands.len() > MAX_OPERANDS {
            return Err(Lack::Other("it has too many operands"));
        }
        let mut widths: Map<&str, u32> = Map::default();
        for run in &runs {
            if let Run::Field(field, high, _) = *run {
                widths
                    .entry(field)
                    .and_modify(|width| *width = (*width).max(high + 1))
                    .or_insert(high + 1);
            }
        }
        let (mut fields, mut arguments, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        let (mut names, mut named, mut lacking) =
            (ron::Names::default(), Map::default(), Vec::new());
        let mut is_plain = true;
        for run in &runs {
            let (field, high, low) = match run {
                Run::Field(field, high, low) => (*field, *high, *low),
                Run::Fixed(digits) => {
                    parts.push(names.add("code"));
                    fields.push(format!("{}: {}", parts[parts.len() - 1], digits.len()));
                    arguments.push(format!("0b{digits}"));
                    continue;
                }
            };
            let width = widths[field];
            is_plain &= (high + 1, low) == (width, 0) && !named.contains_key(field);
            if !named.contains_key(field) {
                let (argument, is_signed) = argument(machine, inst, field, width, &mut lacking)?;
                let name = named.entry(field).or_insert(names.add(field));
                fields.push(if is_signed {
                    format!("{name}: signed({width})")
                } else {
                    format!("{name}: {width}")
                });
                arguments.push(argument);
            }
            let name = &named[field];
            parts.push(if (high + 1, low) == (width, 0) {
                name.clone()
            } else {
                format!("bits({name}, {high}, {low})")
            });
        }
        lacking.retain(|own| !defined.contains(&own.name));
        if !lacking.is_empty() {
            return Err(Lack::Encoders(lacking));
        }
        let body =
            if is_plain { String::new() } else { format!(", \"concat({})\"", parts.join(", ")) };
        let name = self
            .all
            .entry(ron::map(fields) + &body)
            .or_insert_with(|| format!("Like_{}", inst.record.name));
        Ok(ron::call(name, arguments, None))
    }
}

/// What goes in a field, and whether it has a sign.
fn argument(
    machine: &Machine,
    inst: &Inst,
    field: &str,
    width: u32,
    encoders: &mut Vec<Encoder>,
) -> Result<(String, bool), Lack> {
    let (at, record, count) = inst.find(field).ok_or(Lack::Other("a field is no operand"))?;
    let (operand, method) = (&inst.operands[at], record.text("EncoderMethod"));
    if operand.kind.others.contains("block") {
        return Err(Lack::Other("it refers to a block, and fixups are C++"));
    } else if !method.is_empty() {
        let name = ron::identifier(method)
            + &if count > 1 { format!("_of_{count}") } else { String::new() };
        let call =
            ron::call(&name, inst.operands[at..at + count].iter().map(|own| &own.name), None);
        encoders.push(Encoder { name, method: method.into(), operands: count });
        return Ok((call, operand.is_signed));
    }
    let Some(class) = operand.kind.class else {
        return Ok((operand.name.clone(), operand.is_signed));
    };
    // A field that is too narrow for the numbers of its registers leaves out what they have in common.
    let numbers =
        machine.classes.all[class].members.iter().filter_map(|&own| machine.register_number(own));
    let uppers: Set<_> =
        numbers.map(|number| u64::from(number).unbounded_shr(width).unbounded_shl(width)).collect();
    match uppers.into_iter().collect::<Vec<_>>()[..] {
        [0] => Ok((operand.name.clone(), false)),
        [upper] => Ok((format!("\"{} - {upper}\"", operand.name), false)),
        _ => Err(Lack::Other("the numbers of its registers do not fit their field")),
    }
}
