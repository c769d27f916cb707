//! The size, ordering, alignment and address space that a pattern asks of a memory access.

use super::{Builder, scope};
use crate::expr::{Expr, Graph, Operator};
use crate::lower::terms::{Checked, Options, fault};
use crate::model::{Form, Guard, GuardOrigin, InstPattern, Pattern, Sort, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::{Access, Effects, Opcode, Ordering, opcode};
use matcher_runtime::table::Property;

#[derive(Clone, Copy, PartialEq)]
enum Size {
    OfValue,
    Bytes(u32),
    Any,
    Narrower,
    Wider,
}

/// An access whose size may depend on types that are still to be inferred.
pub(super) struct Pending {
    inst: VarId,
    /// The register that is loaded or stored.
    value: Option<VarId>,
    size: Size,
    orderings: Vec<Ordering>,
    span: Span,
}

/// Whether a word names an ordering, or a set of them.
pub(super) fn names_orderings(word: &str) -> bool {
    Ordering::from_name(word).is_some()
        || ["AtLeast", "WeakerThan", "any", "atomic"].contains(&word)
}

pub fn orderings(term: &Term) -> Checked<Vec<Ordering>> {
    let one = |term: &Term| {
        term.expect_choice("ordering", &Ordering::ALL.map(|ordering| (ordering.name(), ordering)))
    };
    let mut all = Vec::new();
    for item in term.items() {
        let (bound, test): (_, fn(Ordering, Ordering) -> bool) =
            match item.as_call().map(|(head, args)| (&**head, args)) {
                Some(("AtLeast", [bound])) => (one(bound)?, Ordering::at_least),
                Some(("WeakerThan", [bound])) => {
                    (one(bound)?, |own, bound| own != bound && bound.at_least(own))
                }
                _ if item.is_word("any") => (Ordering::NotAtomic, Ordering::at_least),
                _ if item.is_word("atomic") => (Ordering::Unordered, Ordering::at_least),
                _ => (one(item)?, |own, bound| own == bound),
            };
        all.extend(Ordering::ALL.into_iter().filter(|&own| test(own, bound)));
    }
    if all.is_empty() { fault(term.span, "no ordering is like this") } else { Ok(all) }
}

fn is_extending(opcode: Opcode) -> bool {
    matches!(
        opcode,
        opcode::G_SEXTLOAD
            | opcode::G_ZEXTLOAD
            | opcode::G_INDEXED_SEXTLOAD
            | opcode::G_INDEXED_ZEXTLOAD
    )
}

/// Whether `left OPERATOR right` holds for any of the pairs.
pub(super) fn any_holds(operator: Operator, pairs: &[(Expr, Expr)]) -> Expr {
    let mut graph = Graph::default();
    let mut any = graph.boolean(false);
    for (left, right) in pairs {
        let [left, right] = [left, right].map(|expr| graph.import(expr, Graph::input));
        let holds = graph.binary(operator, left, right);
        any = graph.or(any, holds);
    }
    graph.export(any)
}

fn number(value: u32) -> Expr {
    Expr::constant(value.into(), 64)
}

impl Builder<'_> {
    pub(super) fn require(&mut self, operator: Operator, pairs: &[(Expr, Expr)], span: Span) {
        let expr = any_holds(operator, pairs);
        if expr.as_constant() != Some(1) {
            self.case.guards.push(Guard { expr, span, origin: GuardOrigin::Written });
        }
    }

    pub(super) fn note_access(
        &mut self,
        inst: &InstPattern,
        options: Options,
        span: Span,
        is_root: bool,
    ) -> Checked<()> {
        let effects = self.model.effects(inst.opcode);
        let given = ["size", "order", "align", "space"].iter().find_map(|key| options.get(key));
        let accesses = effects.intersects(Effects::LOAD | Effects::STORE);
        match given {
            None if !accesses => return Ok(()),
            Some(option) if !accesses && !effects.contains(Effects::SIDE_EFFECT) => {
                return fault(option.span, "this instruction accesses no memory");
            }
            _ => {}
        }
        let size = match options.get("size") {
            Some(term) if matches!(term.kind, TermKind::Int(_)) => {
                Size::Bytes(term.expect_int(1..=4096)?)
            }
            Some(term) => term.expect_choice(
                "size",
                &[("any", Size::Any), ("narrower", Size::Narrower), ("wider", Size::Wider)],
            )?,
            None if is_extending(inst.opcode) => {
                return fault(span, "say how many bytes this load extends, as in `{size: 1}`");
            }
            None if accesses => Size::OfValue,
            None => Size::Any,
        };
        let orderings = match options.get("order") {
            Some(term) => orderings(term)?,
            None if inst.opcode.shared().is_some()
                && effects.contains(Effects::LOAD | Effects::STORE) =>
            {
                return fault(
                    span,
                    "this access is atomic, so name its ordering, as in `{order: seq_cst}` or `{order: atomic}`",
                );
            }
            None => vec![Ordering::NotAtomic],
        };
        if let Some(order) = options
            .get("order")
            .filter(|_| !is_root && orderings.iter().any(|&own| own != Ordering::NotAtomic))
        {
            return fault(
                order.span,
                "an atomic load cannot move down to a user, so it can only be the root",
            );
        }
        if let Some(term) = options.get("align") {
            let least = term.expect_int(1..=1 << 30)?;
            self.require(
                Operator::Ult,
                &[(number(least - 1), scope::input(inst.var, Property::MemoryAlign))],
                term.span,
            );
        }
        if let Some(term) = options.get("space") {
            let pair = |space: &Term| {
                Ok((
                    scope::input(inst.var, Property::MemorySpace),
                    number(space.expect_int(0..=0xff_ffff)?),
                ))
            };
            self.require(
                Operator::Equal,
                &term.items().iter().map(pair).collect::<Checked<Vec<_>>>()?,
                term.span,
            );
        }
        let stored = inst.inputs.first().map(|input| input.var);
        let value =
            if effects.contains(Effects::LOAD) { inst.results.first().copied() } else { stored };
        self.accesses.push(Pending { inst: inst.var, value, size, orderings, span });
        Ok(())
    }

    pub(super) fn settle_accesses(&mut self) -> Checked<()> {
        for pending in std::mem::take(&mut self.accesses) {
            let actual = scope::input(pending.inst, Property::MemoryBits);
            let bytes = match pending.size {
                Size::Bytes(bytes) => Some(bytes),
                Size::OfValue => Some(self.value_bits(&pending)?.div_ceil(8)),
                Size::Any => None,
                Size::Narrower | Size::Wider => {
                    let value = number(self.value_bits(&pending)?);
                    let pairs = if pending.size == Size::Wider {
                        [(value, actual.clone())]
                    } else {
                        [(actual.clone(), value)]
                    };
                    self.require(Operator::Ult, &pairs, pending.span);
                    self.require(Operator::Ult, &[(number(0), actual.clone())], pending.span);
                    None
                }
            };
            if let Some(bytes) = bytes.filter(|bytes| !Access::SIZES.contains(bytes)) {
                self.require(Operator::Equal, &[(actual, number(bytes * 8))], pending.span);
            }
            let sizes = bytes.map_or_else(
                || Access::SIZES.into_iter().chain([0]).collect(),
                |bytes| vec![bytes],
            );
            let ids = pending.orderings.iter().flat_map(|&ordering| {
                sizes.iter().map(move |bytes| Access::new(bytes * 8, ordering))
            });
            let mask = ids.fold(0, |mask, id| mask | 1 << id.0);
            set_access(&mut self.case.variants[0], pending.inst, mask, bytes);
        }
        Ok(())
    }

    fn value_bits(&self, pending: &Pending) -> Checked<u32> {
        if let Some(Sort::Reg { types, .. }) = pending.value.map(|value| self.sort(value))
            && let Some((&first, others)) = types.split_first()
            && others.iter().all(|&other| self.model.bits(other) == self.model.bits(first))
        {
            return Ok(self.model.bits(first));
        }
        Err(Diagnostic::new(
            pending.span,
            "the value's types have several sizes, so this access has no one size",
        )
        .help("give `size`, or name one type"))
    }
}

fn set_access(pattern: &mut Pattern, var: VarId, mask: u64, bytes: Option<u32>) {
    match &mut pattern.form {
        Form::Inst(inst) if inst.var == var => (inst.access, inst.bytes) = (Some(mask), bytes),
        Form::Inst(inst) => {
            inst.inputs.iter_mut().for_each(|input| set_access(input, var, mask, bytes))
        }
        Form::Through(inner) => set_access(inner, var, mask, bytes),
        _ => {}
    }
}
