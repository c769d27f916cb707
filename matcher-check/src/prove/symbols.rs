//! Symbols, and which ways of reaching one work for which kind.
//!
//! A pattern means the variable's true address. An output has only what the linker or the loader
//! gives it, which for the wrong kind of symbol is some other address.

use super::effects::Side;
use super::instance::{Held, Instance};
use super::stop::Built;
use super::tracked::{Facets, Symbol};
use crate::semantics::{Facet, Port, Subject};
use matcher_gen::expr::{Id, Operator};
use matcher_gen::model::{
    Case, Condition, Form, InstPattern, Model, Owner, Pattern, Setting, Sort, Unmet, VarId,
};
use matcher_runtime::{
    Features,
    ir::Bank,
    table::{Input, Kinds, Property},
};

/// The symbol and the root of a pattern that is only an instruction with one result and a symbol.
fn bare_symbol(case: &Case) -> Option<(VarId, &InstPattern)> {
    let root = case.root().filter(|root| root.results.len() == 1)?;
    let [Pattern { var, form: Form::Symbol(_), .. }] = root.inputs[..] else { return None };
    Some((var, root))
}

/// Whether worse rules may count on this case to take the symbols that it matches.
pub fn keeps_symbols_out(case: &Case) -> bool {
    case.decline.is_some() && case.needs == Condition::ALWAYS && bare_symbol(case).is_some()
}

/// The kinds in a bank that the result of `root` may have, unless the pattern counts its uses.
fn banked_kinds(model: &Model, case: &Case, root: &InstPattern) -> Option<Kinds> {
    let Sort::Reg { types, kinds, uses: None, .. } = &case.var(root.results[0]).sort else {
        return None;
    };
    let is_named = |ty| types.is_empty() || types.contains(&ty);
    Some(
        kinds.unwrap_or(Kinds::ALL)
            & model.kinds_where(|kind| kind.bank != Bank::NONE && is_named(kind.ty)),
    )
}

impl Instance<'_, '_> {
    /// Gives a variable a symbol of any kind, or one that `is_local` to the function.
    pub(super) fn declare_symbol(&mut self, var: VarId, flag: u16, is_local: bool) -> Built<Held> {
        let [address, thread_local, dso_local, weak, model, offset] = [
            Property::Value,
            Property::ThreadLocal,
            Property::DsoLocal,
            Property::ExternWeak,
            Property::TlsModel,
            Property::Offset,
        ]
        .map(|property| self.unknown(var, property as u32, 64));
        let [is_thread_local, dso_local, is_weak] =
            [thread_local, dso_local, weak].map(|id| self.terms.zext(id, 1));
        let has_model = self.terms.is_set(model);
        self.assume_equal(is_thread_local, has_model);
        self.assume_within(model, (0, 4));
        let is_movable = self.may_be_pic();
        let (is_foreign, elsewhere) =
            (self.terms.but_not(is_movable, dso_local), self.terms.undefined(64));
        let mut symbol = Symbol {
            address,
            flag,
            is_thread_local,
            is_foreign,
            is_weak,
            is_movable,
            offset,
            elsewhere,
        };

        // Whoever put a target flag on it has checked that the flag suits it.
        let mut ways = Vec::from_iter(is_local.then_some(Port::Symbol(0, Facet::Relative)));
        if flag != 0 {
            ways.extend(self.semantics.behaviour(Subject::SymbolFlag(flag))?.ports());
        }
        let (yes, no) = (self.terms.boolean(true), self.terms.boolean(false));
        for way in ways {
            match way {
                Port::Operand(_) | Port::Symbol(_, Facet::Address) => {
                    (symbol.is_thread_local, symbol.is_foreign) = (no, no)
                }
                Port::Symbol(_, Facet::Absolute) => {
                    (symbol.is_thread_local, symbol.is_foreign, symbol.is_movable) = (no, no, no)
                }
                Port::Symbol(_, Facet::Relative) => {
                    (symbol.is_thread_local, symbol.is_foreign, symbol.is_weak) = (no, no, no)
                }
                Port::Symbol(_, Facet::InGot) => {
                    (symbol.is_thread_local, symbol.offset) = (no, self.terms.constant(0, 64))
                }
                Port::Symbol(_, Facet::OfThread) => symbol.is_thread_local = yes,
                _ => {}
            }
        }
        self.assume_equal(symbol.is_thread_local, is_thread_local);
        self.assume_equal(symbol.offset, offset);
        self.symbols.insert(var, symbol);
        let held = self.symbol_operand(var, flag, None, true)?;
        self.held.insert(var, held);
        Ok(held)
    }

    fn may_be_pic(&mut self) -> Id {
        let with_pic = Setting { on: Features::PIC, ..Setting::default() };
        let is_ruled_out = self.model.satisfy(&self.case.needs, &with_pic, &Features::NONE).err()
            == Some(Unmet::Never);
        self.terms.boolean(self.semantics.serves_pic() && !is_ruled_out)
    }

    /// A rule for a bare symbol never sees the kinds that a better rule always declines.
    pub(super) fn leave_out_declined(&mut self) -> Built<()> {
        let (model, case) = (self.model, self.case);
        let Some((var, own)) = bare_symbol(case).filter(|_| case.owner == Owner::Select) else {
            return Ok(());
        };
        let ranked = model.select_order.iter().map(|&index| &model.cases[index]);
        for better in ranked.take_while(|other| !std::ptr::eq(*other, case)) {
            let declines = keeps_symbols_out(better);
            let Some((its_var, its)) = bare_symbol(better).filter(|_| declines) else { continue };
            let (ours, theirs) = (banked_kinds(model, case, own), banked_kinds(model, better, its));
            let takes_type = ours.zip(theirs).is_some_and(|(ours, theirs)| theirs.contains(ours));
            let mut inputs = better.guards.iter().flat_map(|guard| guard.expr.inputs());
            if (its.opcode, &its.inputs[0].form) == (own.opcode, &own.inputs[0].form)
                && takes_type
                && (its.flags | its.not_flags).is_empty()
                && better.hooks.is_empty()
                && inputs.all(|id| Input::from_id(id).subject == its_var.0)
            {
                let renamed = |id| Input { subject: var.0, ..Input::from_id(id) }.id();
                let guards = better.guards.iter().map(|guard| guard.expr.map_inputs(renamed));
                let guards =
                    guards.map(|guard| self.expression(&guard)).collect::<Built<Vec<_>>>()?;
                let is_declined = self.terms.all(guards);
                let is_left = self.terms.not(is_declined);
                self.assume(is_left);
            }
        }
        Ok(())
    }

    /// The operand for the symbol in `var`, with a target flag unless that is 0, and more offset.
    pub(super) fn symbol_operand(
        &mut self,
        var: VarId,
        flag: u16,
        more: Option<Id>,
        is_generic: bool,
    ) -> Built<Held> {
        let more = more.unwrap_or_else(|| self.terms.constant(0, 64));
        let Some(&symbol) = self.symbols.get(&var) else {
            // A parameter, of which nothing is known but its facets.
            let held = self.value_of(var)?;
            let mut facets = held.facets.unwrap_or_else(|| self.unknown_facets());
            use Facet::{Absolute, Address, OfThread, Offset, Relative};
            for facet in [Address, OfThread, Offset, Absolute, Relative] {
                facets[facet as usize] =
                    self.terms.binary(Operator::Add, facets[facet as usize], more);
            }
            if self.terms.as_constant(more) != Some(0) {
                facets[Facet::InGot as usize] = self.terms.undefined(64);
            }
            return self.flagged(facets, flag);
        };
        let (model, terms) = (self.unknown(var, Property::TlsModel as u32, 64), &mut self.terms);
        let [address, offset, elsewhere] = [symbol.address, symbol.offset, symbol.elsewhere]
            .map(|id| terms.binary(Operator::Add, id, more));
        let has_offset = terms.is_set(offset);
        let facets = Facet::ALL.map(|facet| {
            let misses = match facet {
                Facet::Address
                    if flag == 0 && (is_generic || self.case.owner == Owner::Combine) =>
                {
                    return address;
                }
                Facet::Address => terms.or(symbol.is_thread_local, symbol.is_foreign),
                Facet::Absolute => terms.or(symbol.is_thread_local, symbol.is_movable),
                Facet::Relative => {
                    terms.any([symbol.is_thread_local, symbol.is_foreign, symbol.is_weak])
                }
                Facet::InGot => terms.or(symbol.is_thread_local, has_offset),
                Facet::OfThread => terms.not(symbol.is_thread_local),
                Facet::TlsModel => return model,
                Facet::Offset => return offset,
            };
            terms.select(misses, elsewhere, address)
        });
        self.flagged(facets, flag)
    }

    /// The operand for a symbol that the output makes, and that every way reaches but a thread's.
    pub(super) fn new_symbol(&mut self, base: Id, offset: Option<Id>, flag: u16) -> Built<Held> {
        let zero = self.terms.constant(0, 64);
        let (offset, elsewhere) = (offset.unwrap_or(zero), self.terms.undefined(64));
        let (address, has_offset) =
            (self.terms.binary(Operator::Add, base, offset), self.terms.is_set(offset));
        let in_got = self.terms.select(has_offset, elsewhere, address);
        let is_movable = self.may_be_pic();
        let absolute = self.terms.select(is_movable, elsewhere, address);
        self.flagged([address, in_got, elsewhere, zero, offset, absolute, address], flag)
    }

    pub(super) fn unknown_facets(&mut self) -> Facets {
        Facet::ALL.map(|_| self.terms.undefined(64))
    }

    fn flagged(&mut self, mut facets: Facets, flag: u16) -> Built<Held> {
        let plain = self.plain(facets[Facet::Address as usize]);
        let mut held = Held { is_symbol: self.terms.boolean(true), facets: Some(facets), ..plain };
        if flag != 0 {
            held.value = self.value_by(Side::Given, Subject::SymbolFlag(flag), &[held])?.value;
            // The flag has chosen the way, and an instruction cannot choose another.
            Facet::OF_NUMBERS.into_iter().for_each(|facet| facets[facet as usize] = held.value);
            facets[Facet::OfThread as usize] = self.terms.undefined(64);
            held.facets = Some(facets);
        }
        Ok(held)
    }
}
