//! Expressions as a constant and runs of bits, joined by exclusive or.
//!
//! Fields, concatenation, complement and constant shifts all have that form, and the encoder needs
//! a few machine instructions for each run. Whatever lacks it is left to the evaluator.

use crate::expr::{Definition, Expr, Graph, Id, Operator};
use indexmap::IndexSet;
use matcher_runtime::table::slot;
use rustc_hash::FxBuildHasher;

/// How many terms of one expression are looked into before the rest is left to the evaluator.
const EFFORT: usize = 1000;

/// A slot, with what is known of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub slot: u8,
    pub range: (i64, i64),
    /// The bits that may be set.
    pub mask: u64,
    pub may_be_none: bool,
    pub may_be_number: bool,
    pub may_be_symbol: bool,
    pub may_be_block: bool,
}

impl Input {
    /// One that is no operand, or of which nothing is known.
    pub fn any(slot: u8) -> Input {
        Input {
            slot,
            range: (i64::MIN, i64::MAX),
            mask: u64::MAX,
            may_be_none: false,
            may_be_number: true,
            may_be_symbol: false,
            may_be_block: false,
        }
    }

    pub fn may_refer(&self) -> bool {
        self.may_be_symbol || self.may_be_block
    }
}

/// The inputs of all encodings' expressions. Since an input's number implies what is known of it,
/// equal expressions compile alike in every instruction.
pub struct Inputs(IndexSet<Input, FxBuildHasher>);

impl Default for Inputs {
    fn default() -> Inputs {
        Inputs([slot::SORTS, slot::FEATURES, slot::ATTEMPT].into_iter().map(Input::any).collect())
    }
}

impl Inputs {
    pub const SORTS: u32 = 0;
    pub const FEATURES: u32 = 1;
    pub const ATTEMPT: u32 = 2;

    pub fn add(&mut self, input: Input) -> u32 {
        self.0.insert_full(input).0 as u32
    }

    pub fn get(&self, id: u32) -> &Input {
        &self.0[id as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Input(u32),
    Computed(Expr),
}

/// A source, rotated left and then masked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub source: Source,
    pub rotate: u32,
    pub mask: u64,
}

/// A value of at most 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    pub constant: u64,
    pub runs: Vec<Run>,
}

pub fn ones(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

impl Bits {
    pub fn constant(constant: u64) -> Bits {
        Bits { constant, runs: Vec::new() }
    }

    pub fn input(inputs: &Inputs, id: u32) -> Bits {
        Bits::whole(Source::Input(id)).masked(inputs.get(id).mask)
    }

    fn whole(source: Source) -> Bits {
        Bits { constant: 0, runs: vec![Run { source, rotate: 0, mask: u64::MAX }] }
    }

    pub fn of(expr: &Expr, inputs: &Inputs) -> Bits {
        if let Some(value) = expr.as_constant() {
            return Bits::constant(value as u64);
        }
        let (mut analysis, root) = Analysis::new(expr, inputs);
        analysis.bits(root, u64::MAX)
    }

    /// The input that this is all of.
    pub fn as_input<'a>(&self, inputs: &'a Inputs) -> Option<&'a Input> {
        let [Run { source: Source::Input(id), rotate: 0, mask }] = self.runs[..] else {
            return None;
        };
        Some(inputs.get(id)).filter(|input| input.mask == mask && self.constant == 0)
    }

    /// The bits that depend on a source.
    pub fn varying(&self) -> u64 {
        self.runs.iter().fold(0, |all, run| all | run.mask)
    }

    pub fn masked(mut self, mask: u64) -> Bits {
        self.constant &= mask;
        self.runs.iter_mut().for_each(|run| run.mask &= mask);
        self.runs.retain(|run| run.mask != 0);
        self
    }

    pub fn rotated(mut self, by: u32) -> Bits {
        self.constant = self.constant.rotate_left(by);
        for run in &mut self.runs {
            (run.rotate, run.mask) = ((run.rotate + by) % 64, run.mask.rotate_left(by));
        }
        self
    }

    /// `by` is less than 64, as it is for `shifted_right`.
    pub fn shifted_left(self, by: u32) -> Bits {
        self.masked(u64::MAX >> by).rotated(by)
    }

    pub fn shifted_right(self, by: u32) -> Bits {
        self.masked(u64::MAX << by).rotated(64 - by)
    }

    pub fn xor(mut self, other: Bits) -> Bits {
        self.constant ^= other.constant;
        for run in other.runs {
            let is_alike = |own: &&mut Run| own.rotate == run.rotate && own.source == run.source;
            match self.runs.iter_mut().find(is_alike) {
                Some(own) => own.mask ^= run.mask,
                None => self.runs.push(run),
            }
        }
        self.masked(u64::MAX)
    }

    /// The low `bytes` bytes in the other order.
    pub fn swapped(&self, bytes: u32) -> Bits {
        let byte = |at| self.clone().shifted_right(8 * at).masked(0xff);
        (0..bytes).fold(Bits::default(), |all, at| all.shifted_left(8).xor(byte(at)))
    }
}

/// One expression, being taken apart.
pub(super) struct Analysis<'a> {
    pub graph: Graph,
    pub inputs: &'a Inputs,
    effort: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(expr: &Expr, inputs: &'a Inputs) -> (Analysis<'a>, Id) {
        let mut graph = Graph::default();
        let root = graph.import(expr, Graph::input);
        (Analysis { graph, inputs, effort: EFFORT }, root)
    }

    /// A term's definition, if it and its operands fit a word and there is effort left.
    pub fn open(&mut self, id: Id) -> Option<Definition> {
        self.effort = self.effort.checked_sub(1)?;
        let definition = *self.graph.definition(id);
        definition.operands().iter().all(|&id| self.graph.width(id) <= 64).then_some(definition)
    }

    pub fn number(&self, id: Id) -> Option<u64> {
        self.graph.as_constant(id).map(|value| value as u64)
    }

    /// The `wanted` bits of a term of at most 64.
    pub fn bits(&mut self, id: Id, wanted: u64) -> Bits {
        let wanted = wanted & ones(self.graph.width(id));
        let computed = |own: &Self| Bits::whole(Source::Computed(own.graph.export(id)));
        self.linear(id, wanted).unwrap_or_else(|| computed(self)).masked(wanted)
    }

    fn linear(&mut self, id: Id, wanted: u64) -> Option<Bits> {
        use Operator::*;
        let (operator, [a, b, _]) = match self.open(id)? {
            Definition::Input(input) => return Some(Bits::input(self.inputs, input)),
            Definition::Constant(value) => return Some(Bits::constant(value as u64)),
            Definition::Extract(a, low) => {
                return Some(self.bits(a, wanted << low).shifted_right(low));
            }
            Definition::Apply(operator, operands) => (operator, operands),
        };
        let width = self.graph.width(a);
        let amount = |own: &Self| Some(own.number(b).filter(|&by| by < width.into())? as u32);
        Some(match operator {
            Zext => self.bits(a, wanted),
            Sext if wanted <= ones(width) => self.bits(a, wanted),
            Not => self.bits(a, wanted).xor(Bits::constant(u64::MAX)),
            Xor => self.bits(a, wanted).xor(self.bits(b, wanted)),
            And => self.bits(a, wanted & self.number(b)?),
            Concat => {
                let low = self.graph.width(b);
                self.bits(a, wanted >> low).shifted_left(low).xor(self.bits(b, wanted))
            }
            Shl => {
                let by = amount(self)?;
                self.bits(a, wanted >> by).shifted_left(by)
            }
            Lshr | Ashr => {
                let by =
                    amount(self).filter(|by| operator == Lshr || wanted <= ones(width - by))?;
                self.bits(a, wanted << by).shifted_right(by)
            }
            Or => {
                let (a, b) = (self.bits(a, wanted), self.bits(b, wanted));
                let set = a.constant & !a.varying() | b.constant & !b.varying();
                let both = (a.varying() & b.varying() & !set == 0).then(|| a.xor(b))?;
                both.masked(!set).xor(Bits::constant(set))
            }
            _ => return None,
        })
    }
}
