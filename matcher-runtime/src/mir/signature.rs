//! Signatures as text, which LLVM's MIR lacks: `(p0 sret, s32 signext, ..., f64) (s32) fastcc tail`.

use crate::ir::{Convention, Extension, Param, Passing, Signature, Type};
use alloc::{format, string::String, string::ToString, vec::Vec};
use core::fmt::Write;

const EXTENSIONS: [(Extension, &str); 2] =
    [(Extension::Zero, "zeroext"), (Extension::Sign, "signext")];
const PASSINGS: [(Passing, &str); 2] = [(Passing::StructReturn, "sret"), (Passing::Nest, "nest")];
const CONVENTIONS: [(Convention, &str); 2] =
    [(Convention::Fast, "fastcc"), (Convention::Cold, "coldcc")];

fn put_word<T: PartialEq>(out: &mut String, words: &[(T, &str)], value: T) {
    out.extend(words.iter().filter(|(own, _)| *own == value).flat_map(|&(_, word)| [" ", word]));
}

fn named<T: Copy>(words: &[(T, &str)], word: &str) -> Option<T> {
    words.iter().find(|(_, own)| *own == word).map(|&(value, _)| value)
}

fn spell_param(param: &Param) -> String {
    let mut out = param.ty.to_string();
    put_word(&mut out, &EXTENSIONS, param.extension);
    put_word(&mut out, &PASSINGS, param.passing);
    if let Passing::ByVal { size, align } = param.passing {
        _ = write!(out, " byval {size} {align}");
    }
    if param.in_array {
        _ = write!(out, " array {}", param.members);
    }
    if param.stack_align != 0 {
        _ = write!(out, " alignstack {}", param.stack_align);
    }
    out
}

pub(super) fn spell(signature: &Signature) -> String {
    let [mut params, results] = [&signature.params, &signature.results]
        .map(|list| list.iter().map(spell_param).collect::<Vec<_>>());
    if let Some(fixed) = signature.variadic {
        params.insert(params.len().min(fixed as usize), "...".into());
    }
    let mut out = format!("({}) ({})", params.join(", "), results.join(", "));
    put_word(&mut out, &CONVENTIONS, signature.convention);
    put_word(&mut out, &[(true, "tail")], signature.tail);
    if let Some(landing) = signature.landing {
        _ = write!(out, " landing {landing}");
    }
    out
}

fn parse_param(text: &str) -> Option<Param> {
    let end = text.find('>').map(|at| at + 1).or(text.find(' ')).unwrap_or(text.len());
    let (mut param, mut words) =
        (Param::new(Type::parse(&text[..end])?), text[end..].split_whitespace());
    while let Some(word) = words.next() {
        let mut number = || words.next()?.parse::<u32>().ok();
        match (word, named(&EXTENSIONS, word)) {
            ("byval", _) => {
                let (size, align) = (number()?, number().filter(|align| align.is_power_of_two())?);
                param.passing = Passing::ByVal { size, align };
            }
            ("array", _) => (param.in_array, param.members) = (true, number()?.try_into().ok()?),
            ("alignstack", _) => param.stack_align = number()?.try_into().ok()?,
            (_, Some(extension)) => param.extension = extension,
            _ => param.passing = named(&PASSINGS, word)?,
        }
    }
    Some(param)
}

/// The items between the parentheses that start a text, and what follows those.
fn list(text: &str) -> Option<(impl Iterator<Item = &str>, &str)> {
    let (inside, rest) = text.trim_start().strip_prefix('(')?.split_once(')')?;
    Some((inside.split(',').map(str::trim).filter(|item| !item.is_empty()), rest))
}

pub(super) fn parse(text: &str) -> Option<Signature> {
    let (params, rest) = list(text)?;
    let (results, rest) = list(rest)?;
    let mut signature = Signature {
        results: results.map(parse_param).collect::<Option<_>>()?,
        ..Signature::default()
    };
    for item in params {
        match item {
            "..." => signature.variadic = Some(signature.params.len() as u32),
            _ => signature.params.push(parse_param(item)?),
        }
    }
    let mut words = rest.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "tail" => signature.tail = true,
            "landing" => signature.landing = Some(words.next()?.parse().ok()?),
            _ => signature.convention = named(&CONVENTIONS, word)?,
        }
    }
    Some(signature)
}
