//! The names in a lowering rule.

use crate::expr::{Expr, Scope, WORD_BITS};
use crate::lower::names::twice;
use crate::lower::terms::{Checked, fault};
use crate::source::{Name, Span, Term};
use matcher_runtime::table::Fact;

/// The names that every rule's expressions have, and how wide each is.
const FACTS: [(&str, Fact, u32); 8] = [
    ("w", Fact::Width(0), WORD_BITS),
    ("chosen", Fact::ChosenWidth, WORD_BITS),
    ("word_bits", Fact::WordBits, WORD_BITS),
    ("memory_bits", Fact::MemoryBits, WORD_BITS),
    ("order", Fact::Order, WORD_BITS),
    ("align", Fact::Align, WORD_BITS),
    ("aligned", Fact::Aligned, 1),
    ("volatile", Fact::Volatile, 1),
];

#[derive(Clone, Copy)]
pub struct Variable {
    pub slot: u8,
    /// Which of the opcode's types it has, if it is an input.
    pub ty: Option<u8>,
    /// What it stands for in an expression.
    pub number: Option<Fact>,
    /// Whether it is a value, and no immediate, predicate or block.
    pub is_value: bool,
}

#[derive(Default)]
pub struct Variables {
    all: Vec<(Name, Span, Variable)>,
    pub has_choice: bool,
}

pub fn fact(fact: Fact, width: u32) -> Expr {
    Expr::input(fact.id().into(), width)
}

impl Variable {
    /// One that a step gives.
    pub fn made(slot: u8) -> Variable {
        Variable { slot, ty: None, number: None, is_value: true }
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<Variable> {
        self.all.iter().find(|own| &*own.0 == name).map(|own| own.2)
    }

    pub fn bind(&mut self, term: &Term, variable: Variable) -> Checked<()> {
        let name = term.expect_name()?;
        if let Some((_, first, _)) = self.all.iter().find(|own| own.0 == *name) {
            return Err(twice("variable", name, term.span, *first));
        } else if !name.starts_with(|first: char| first.is_lowercase() || first == '_') {
            return fault(term.span, "a variable starts with a lower-case letter or `_`");
        } else if FACTS.iter().any(|own| own.0 == &**name) {
            return fault(term.span, format!("`{name}` is built in, and cannot be a variable"));
        } else if &**name != "_" {
            self.all.push((name.clone(), term.span, variable));
        }
        Ok(())
    }
}

impl Scope for Variables {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        if name == "chosen" && !self.has_choice {
            return Some(Err("`chosen` needs the option `widen` or `fit`".into()));
        } else if let Some(&(_, own, width)) = FACTS.iter().find(|own| own.0 == name) {
            return Some(Ok(fact(own, width)));
        }
        let number = self.get(name)?.number.map(|own| fact(own, WORD_BITS));
        Some(
            number
                .ok_or_else(|| format!("`{name}` is not a constant: match it with `Imm({name})`")),
        )
    }

    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>> {
        let ty = self.get(variable).filter(|_| function == "width")?.ty;
        let width = ty.map(|index| fact(Fact::Width(index), WORD_BITS));
        Some(width.ok_or_else(|| format!("`{variable}` is not a register that the pattern reads")))
    }

    fn names(&self) -> Vec<String> {
        let own = self.all.iter().map(|own| own.0.to_string());
        own.chain(FACTS.iter().map(|own| own.0.into())).collect()
    }
}
