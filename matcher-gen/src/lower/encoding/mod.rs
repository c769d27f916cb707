//! Formats, fixups, padding and the `encoding` of each instruction. See `docs/reference/encodings.md`.

mod fixups;
mod formats;
mod operands;
mod parts;

pub use formats::Format;

use super::Lowerer;
use super::names::already_reported;
use super::terms::{Checked, fault};
use crate::encoding::{Encodings, Inputs, Rows, Sequence, Test};
use crate::expr::Expr;
use crate::graph::pools::Runs;
use crate::model::InstDecl;
use crate::source::{Diagnostic, Name, Span, Term};
use matcher_runtime::ir::Class;
use matcher_runtime::table::{self, EncodedOperand, EncodingRow, Piece};
use parts::Bindings;
use rustc_hash::FxHashMap;

/// The declarations that are compiled once every instruction is known.
#[derive(Default)]
pub struct Declared {
    fixups: Vec<Term>,
    paddings: Vec<Term>,
}

struct Compiler<'a> {
    lowerer: &'a Lowerer,
    all: Encodings,
    inputs: Inputs,
    rows: Rows,
    operands: Runs<EncodedOperand>,
    numbers: Runs<u16>,
    classes: FxHashMap<Class, operands::Numbering>,
    /// Whether some bits of its number tell each register of a class from the others.
    telling_bits: FxHashMap<(Class, u64), bool>,
    /// What each value has become in a field of some width, with or without a sign.
    fitted: FxHashMap<(Expr, u32, bool), (Expr, Test)>,
    /// What each call of a format has given. Most calls are made by many instructions.
    calls: FxHashMap<(Name, Vec<Expr>), Sequence>,
    depth: usize,
    /// How many more calls of formats this encoding may make.
    effort: usize,
    /// The last argument that could not fit its field.
    misfit: Option<Diagnostic>,
}

impl Lowerer {
    pub(super) fn padding(&mut self, term: &Term) -> Checked<()> {
        let ([list], _) = term.expect_form("Padding([encodings])", &[])?;
        self.encoding.paddings.extend_from_slice(list.items());
        Ok(())
    }

    /// Compiles all encodings into the model.
    pub(super) fn encodings(&mut self) {
        let mut compiler = Compiler {
            lowerer: self,
            all: Encodings::default(),
            inputs: Inputs::default(),
            rows: Rows::default(),
            operands: Runs::default(),
            numbers: Runs::default(),
            classes: FxHashMap::default(),
            telling_bits: FxHashMap::default(),
            fitted: FxHashMap::default(),
            calls: FxHashMap::default(),
            depth: 0,
            effort: 0,
            misfit: None,
        };
        let mut faults = Vec::new();
        faults.extend(self.encoding.fixups.iter().filter_map(|term| compiler.fixup(term).err()));
        faults.extend(self.encoding.paddings.iter().filter_map(|own| compiler.padding(own).err()));
        if self.model.insts.iter().any(|inst| inst.encoding.is_some()) {
            let failed = self.model.insts.iter().filter_map(|inst| {
                let fault = compiler.inst(inst).err().filter(|own| *own != already_reported())?;
                Some(fault.label(inst.span, "in the encoding of this instruction"))
            });
            faults.extend(failed.take(self.most_faults));
        }
        let Compiler { mut all, rows, operands, numbers, .. } = compiler;
        rows.finish(&mut all);
        all.encoded_operands = operands.rows().into();
        all.register_numbers = numbers.rows().into();
        all.paddings.sort_by_key(|&(_, len)| std::cmp::Reverse(len));
        self.model.encodings = all;
        self.faults.extend(faults.into_iter().filter(|own| *own != already_reported()));
    }
}

impl Compiler<'_> {
    fn inst(&mut self, inst: &InstDecl) -> Checked<()> {
        let mut row =
            EncodingRow { entry: Piece::REFUSE, operands: table::Span::default(), growths: 0 };
        if let Some(term) = &inst.encoding {
            let (operands, inputs) = self.operands(inst)?;
            let values = inputs.iter().map(|&id| Expr::input(id, 64)).collect();
            let mut sequence = self.whole(term, &Bindings::of_inst(inst, values))?;
            sequence.needs.require(self.guards(inst, &inputs, &sequence, term.span)?);
            row.entry = self.write(&sequence, term.span)?;
            (row.operands, row.growths) = (self.operands.add(operands), sequence.growths);
        }
        self.all.encodings.push(row);
        Ok(())
    }

    fn padding(&mut self, term: &Term) -> Checked<()> {
        let sequence = self.whole(term, &Bindings::default())?;
        let len = sequence.fixed_len().and_then(|len| u8::try_from(len).ok());
        let Some(len @ 1..) = len else {
            return fault(term.span, "padding has 1 to 255 bytes, and no choices");
        };
        let entry = self.write(&sequence, term.span)?;
        self.all.paddings.push((entry, len));
        Ok(())
    }

    /// An encoding that stands by itself, so that some operands must fit it.
    fn whole(&mut self, term: &Term, bindings: &Bindings) -> Checked<Sequence> {
        (self.depth, self.effort, self.misfit) = (0, parts::MAX_SIZE, None);
        let sequence = self.part(term, bindings)?;
        if sequence.is_never() {
            let never = || Diagnostic::new(term.span, "no operands can fit this encoding");
            return Err(self.misfit.take().unwrap_or_else(never));
        }
        Ok(sequence)
    }

    fn write(&mut self, sequence: &Sequence, span: Span) -> Checked<u32> {
        self.rows.add(sequence, &self.inputs).or_else(|message| fault(span, message))
    }
}
