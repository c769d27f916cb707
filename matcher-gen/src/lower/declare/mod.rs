//! The declarations other than rules, and the names that need none.

mod insts;
mod lists;
mod operands;
mod registers;

pub use insts::CASES_AT;

use super::Lowerer;
use super::names::{Callable, KindName};
use super::terms::{Checked, fault};
use crate::model::{FeatureDecl, OperandKind, SymbolFlagDecl};
use crate::source::{Span, Term};
use matcher_runtime::Features;
use matcher_runtime::ir::Predicate;
use matcher_runtime::table::{Feature, PointerRow};

/// Refuses one more of something when `limit` are declared.
fn room(declared: usize, limit: usize, what: &str, span: Span) -> Checked<()> {
    if declared < limit {
        Ok(())
    } else {
        fault(span, format!("a target can have at most {limit} {what}"))
    }
}

impl Lowerer {
    pub(super) fn predefine(&mut self) {
        for (own, (name, llvm_name)) in
            (0..).map(Feature).zip([("Pic", "pic"), ("OptSize", "optsize")])
        {
            self.names.features.predefine(name, own);
            self.model.features.push(FeatureDecl {
                name: name.into(),
                llvm_name: llvm_name.into(),
                implies: own.into(),
            });
        }
        let ints = Predicate::INT_NAMES
            .iter()
            .zip(i128::from(Predicate::EQ.0)..)
            .map(|entry| ("ICMP", entry));
        for (prefix, (name, number)) in
            ints.chain(Predicate::FLOAT_NAMES.iter().zip(0..).map(|entry| ("FCMP", entry)))
        {
            let name = format!("{prefix}_{}", name.to_uppercase()).into();
            self.faults
                .extend(self.model.library.define_constant(name, number, Span::default()).err());
        }
        let none = OperandKind::default();
        let imm = self.range_kind((i64::MIN, i64::MAX));
        for (name, kind) in [
            ("imm", OperandKind { imm: Some(imm), ..none }),
            ("symbol", OperandKind { symbol: true, ..none }),
            ("frame", OperandKind { frame: true, ..none }),
            ("block", OperandKind { block: true, ..none }),
            ("float", OperandKind { float: true, ..none }),
            ("noreg", OperandKind { noreg: true, ..none }),
            ("any", OperandKind { any: true, ..none }),
        ] {
            self.names.kinds.predefine(name, KindName::Kind(kind));
        }
    }

    pub(super) fn target(&mut self, term: &Term) -> Checked<()> {
        let ([name], options) = term.expect_form(
            "Target(name, {options})",
            &["triples", "pointer", "spaces", "features", "refuses", "big_endian", "dead_rules"],
        )?;
        if !self.model.name.is_empty() {
            return fault(
                name.span,
                format!("the target is already declared, as `{}`", self.model.name),
            );
        }
        self.model.name = name.expect_name()?.to_string();
        let triples = options.list("triples").iter().map(|item| item.expect_string().cloned());
        self.model.triples = triples.collect::<Checked<_>>()?;
        self.refuse_features(options.list("refuses"))?;
        self.model
            .pointers
            .push(PointerRow { space: 0, bits: options.int("pointer", 1..=128)?.unwrap_or(64) });
        for (space, bits) in options.map("spaces")? {
            self.model.pointers.push(PointerRow {
                space: space.expect_int(1..=0xffff)?,
                bits: bits.expect_int(1..=128)?,
            });
        }
        self.model.allows_dead_rules = options.flag("dead_rules", false)?;
        self.model.big_endian = options.flag("big_endian", false)?;
        self.model.base_features =
            self.model.with_implied(self.names.feature_set(options.list("features"))?);
        Ok(())
    }

    pub(super) fn feature(&mut self, term: &Term) -> Checked<()> {
        let ([name, llvm_name], _) =
            term.expect_form("Feature(Name, \"llvm-name\", {options})", &["implies"])?;
        let llvm_name = llvm_name.expect_string()?.clone();
        room(self.model.features.len(), Features::CAPACITY, "features", name.span)?;
        let own = Feature(self.model.features.len() as u16);
        if let Some(other) = self.model.features.iter().find(|other| other.llvm_name == llvm_name) {
            return fault(
                term.span,
                format!("the feature `{}` is already called \"{llvm_name}\"", other.name),
            );
        }
        let name = self.names.features.declare(name, own)?;
        self.model.features.push(FeatureDecl { name, llvm_name, implies: own.into() });
        Ok(())
    }

    pub(super) fn feature_implications(&mut self, term: &Term) -> Checked<()> {
        let ([name, _], options) = term.expect_form("Feature", &["implies"])?;
        let own = *self.names.find(&self.names.features, name)?;
        let implied = self.model.with_implied(self.names.feature_set(options.list("implies"))?);
        let dependants = self.model.features.iter_mut().filter(|feature| feature.implies.has(own));
        dependants.for_each(|feature| feature.implies |= implied);
        Ok(())
    }

    pub(super) fn types(&mut self, term: &Term) -> Checked<()> {
        let ([name, types], _) = term.expect_form("Types(Name, [types])", &[])?;
        let types = self.names.type_list(types)?;
        self.names.callables.declare(name, Callable::Types(types)).map(drop)
    }

    pub(super) fn symbol_flag(&mut self, term: &Term) -> Checked<()> {
        let ([name, mir], options) =
            term.expect_form("SymbolFlag(name, \"mir-name\", {options})", &["sem"])?;
        room(self.model.symbol_flags.len(), 1000, "symbol flags", name.span)?;
        let mir = mir.expect_string()?.clone();
        let own =
            self.names.symbol_flags.declare(name, self.model.symbol_flags.len() as u16 + 1)?;
        self.model.symbol_flags.push(SymbolFlagDecl {
            name: own,
            span: name.span,
            mir,
            sem: options.get("sem").cloned(),
        });
        Ok(())
    }

    pub(super) fn constant(&mut self, term: &Term) -> Checked<()> {
        let ([name, value], _) = term.expect_form("Const(NAME, number)", &[])?;
        let named = value.as_name().and_then(|other| self.model.library.any_constant(other));
        let value = named.map_or_else(|| value.expect_int(i128::MIN..=i128::MAX), Ok)?;
        self.model.library.define_constant(name.expect_name()?.clone(), value, name.span)
    }

    pub(super) fn function(&mut self, term: &Term) -> Checked<()> {
        const USAGE: &str = "Fn(name(parameters), \"body\")";
        let ([signature, body], _) = term.expect_form(USAGE, &[])?;
        let Some((name, params)) = signature.as_call() else {
            return fault(signature.span, format!("expected `{USAGE}`"));
        };
        let params =
            params.iter().map(|param| param.expect_name().cloned()).collect::<Checked<_>>()?;
        self.model.library.define(name.clone(), params, body)
    }
}
