//! Sets of IR types, written as words such as `i1..64 ptr v4float Word`.

use super::Table;
use llvm_reader::{Type, TypeData, Types};
use std::ops::RangeInclusive;

const FLOATS: [(&str, Type); 5] = [
    ("half", Type::HALF),
    ("float", Type::FLOAT),
    ("double", Type::DOUBLE),
    ("x86_fp80", Type::X86_FP80),
    ("fp128", Type::FP128),
];
/// Deeper than this, a set is taken to name itself.
const MAX_DEPTH: u32 = 8;
const MAX_PATTERNS: usize = 1024;

#[derive(Clone, Debug)]
enum Pattern {
    Any,
    Ints(RangeInclusive<u32>),
    Float(Type),
    /// In the default address space, or in any.
    Pointer {
        anywhere: bool,
    },
    /// With so many lanes, or with any number.
    Vector(Option<u32>, Box<Pattern>),
}

#[derive(Clone, Debug, Default)]
pub struct TypeSet(Vec<Pattern>);

type Fault = (String, &'static str);

impl TypeSet {
    /// A fault is a word, and what that is.
    pub(super) fn parse(text: &str, named: &Table) -> Result<TypeSet, Fault> {
        let mut set = TypeSet::default();
        set.add(text, named, 0).map(|()| set)
    }

    fn add(&mut self, text: &str, named: &Table, depth: u32) -> Result<(), Fault> {
        for word in text.split_whitespace() {
            match named.get(word) {
                Some(_) if depth == MAX_DEPTH || self.0.len() > MAX_PATTERNS => {
                    return Err((word.into(), "a set that holds itself, or too many others"));
                }
                Some(members) => self.add(members, named, depth + 1)?,
                None => {
                    let pattern = Pattern::parse(word);
                    self.0
                        .push(pattern.ok_or_else(|| (word.into(), "no type and no set of types"))?);
                }
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An array or a structure is judged by its members, which the caller lists.
    pub fn contains(&self, types: &Types, ty: Type) -> bool {
        self.0.iter().any(|pattern| pattern.matches(types, ty))
    }
}

impl Pattern {
    fn parse(word: &str) -> Option<Pattern> {
        let Some(rest) = word.strip_prefix('v') else { return Pattern::scalar(word) };
        let (lanes, lane) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        Some(Pattern::Vector(lanes.parse().ok(), Box::new(Pattern::scalar(lane)?)))
    }

    fn scalar(word: &str) -> Option<Pattern> {
        if let Some(widths) = word.strip_prefix('i') {
            let (least, most) = widths.split_once("..").unwrap_or((widths, widths));
            return Some(Pattern::Ints(least.parse().ok()?..=most.parse().ok()?));
        }
        Some(match word {
            "any" => Pattern::Any,
            "ptr" | "anyptr" => Pattern::Pointer { anywhere: word == "anyptr" },
            _ => Pattern::Float(FLOATS.iter().find(|(name, _)| *name == word)?.1),
        })
    }

    fn matches(&self, types: &Types, ty: Type) -> bool {
        match (self, &types[ty]) {
            (Pattern::Any, _) => true,
            (Pattern::Ints(widths), TypeData::Int(bits)) => widths.contains(bits),
            (Pattern::Float(float), _) => *float == ty,
            (Pattern::Pointer { anywhere }, TypeData::Pointer { space }) => {
                *anywhere || *space == 0
            }
            (
                Pattern::Vector(count, lane),
                &TypeData::Vector { lanes, element, scalable: false },
            ) => count.is_none_or(|count| count == lanes) && lane.matches(types, element),
            _ => false,
        }
    }
}
