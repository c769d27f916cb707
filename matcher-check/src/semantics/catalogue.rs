//! Finds the behaviour of an opcode, a pseudo, a symbol flag or a contract, and keeps it.

use super::generic;
use super::poison::{Spread, with_poison};
use super::promises::with_flags;
use super::pseudo::Pseudo;
use super::scratch::Scratch;
use super::terms::{Terms, record};
use super::unmodelled::Unmodelled;
use matcher_gen::model::{Model, SubregDecl};
use matcher_gen::semantics::{Behaviour, MAX_OPERAND_BITS, Signature, Slot};
use matcher_gen::semantics::{of_contract, of_declared, of_inst, of_symbol_flag};
use matcher_gen::source::Diagnostic;
use matcher_runtime::ir::{Flags, Opcode};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Something that has a behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A target instruction. Its operands and results are the explicit ones, then the implicit.
    Inst(Opcode),
    /// One that may have these flags. It reads those that have a meaning there.
    Flagged(Opcode, Flags),
    /// A generic instruction, with the intrinsic that it calls.
    Generic(Opcode, Option<u16>, Signature),
    /// A shared pseudo.
    Pseudo(Pseudo),
    /// The value of a symbol that has this target flag, from its address.
    SymbolFlag(u16),
    /// The contract of a fragment or macro, at a width.
    Contract(usize, u32),
}

/// The behaviours of a model's instructions, compiled when first asked for. Each thread has its own.
pub struct Semantics<'a> {
    pub(super) model: &'a Model,
    known: FxHashMap<Subject, Result<Arc<Behaviour>, Unmodelled>>,
    pub(super) scratch: Scratch,
    pub(super) serves_pic: Option<bool>,
    has_library: bool,
}

impl<'a> Semantics<'a> {
    /// The semantics of `model`.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            known: FxHashMap::default(),
            scratch: Scratch::default(),
            serves_pic: None,
            has_library: false,
        }
    }

    /// The same, where `G_FSIN` and its kin mean what the C library computes, as the legalizer takes them to.
    pub fn with_library(model: &'a Model) -> Self {
        Self { has_library: true, ..Self::new(model) }
    }

    /// The model that they are of.
    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// Whether the target promises that the code it selects for arithmetic quiets signalling NaNs.
    pub fn quiets_nans(&self) -> bool {
        self.model.library.constant("ARITHMETIC_QUIETS").is_some_and(|value| value != 0)
    }

    pub(crate) fn subreg(&self, subreg: u8) -> Option<&SubregDecl> {
        self.model.subregs.get(usize::from(subreg).checked_sub(1)?)
    }

    /// The offset and width of a subregister index.
    pub(crate) fn part(&self, subreg: u8) -> Option<(u32, u32)> {
        self.subreg(subreg).map(|declared| (declared.offset, declared.bits))
    }

    /// The behaviour of `subject`.
    pub fn behaviour(&mut self, subject: Subject) -> Result<Arc<Behaviour>, Unmodelled> {
        let model = self.model;
        if let (Subject::Generic(opcode, ..), false) = (&subject, self.has_library)
            && generic::is_of_library(*opcode)
        {
            return Err(Unmodelled(format!("`{}` has no semantics", model.opcode_name(*opcode))));
        }
        self.known.entry(subject).or_insert_with_key(|subject| compile(model, subject)).clone()
    }
}

fn compile(model: &Model, subject: &Subject) -> Result<Arc<Behaviour>, Unmodelled> {
    let declared = |behaviour: Option<Result<Behaviour, Diagnostic>>, option: &str| {
        let behaviour = behaviour.ok_or_else(|| format!("has no {option}"))?;
        behaviour.map_err(|fault| format!("has no {option} at these types: {}", fault.message))
    };
    let too_wide = || Err(format!("has an operand that is not of 1 to {MAX_OPERAND_BITS} bits"));
    let fits = |bits: u32| (1..=MAX_OPERAND_BITS).contains(&bits);
    let (name, behaviour) = match *subject {
        Subject::Inst(opcode) => return compile(model, &Subject::Flagged(opcode, Flags::empty())),
        Subject::Flagged(opcode, flags) => {
            let raw =
                model.inst(opcode).and_then(|inst| Some(of_inst(model, inst, inst.sem.as_ref()?)));
            let behaviour = raw.map(|raw| raw.map(|raw| with_flags(&raw, flags)));
            (model.opcode_name(opcode), declared(behaviour, "semantics"))
        }
        Subject::Generic(opcode, intrinsic, ref signature) => {
            let called = intrinsic.and_then(|id| model.intrinsics.get(usize::from(id)));
            let own = called.or_else(|| model.generic(opcode));
            let name = own.map_or(model.opcode_name(opcode), |own| &own.name);
            let mut slots = signature.results.iter().chain(&signature.inputs);
            (
                name,
                match own {
                    _ if !slots.all(|slot| fits(slot.total_bits())) => too_wide(),
                    Some(own) => {
                        declared(of_declared(model, own, signature), "semantics").map(|raw| {
                            let Signature { results, inputs, .. } = signature;
                            let has_lanes = results.iter().chain(inputs).any(|slot| slot.lanes > 1);
                            with_poison(
                                &with_any_nans(raw),
                                results,
                                inputs,
                                if has_lanes { Spread::ByUse } else { Spread::Everywhere },
                            )
                        })
                    }
                    None if !generic::is_well_formed(opcode, signature) => {
                        Err("has types that do not suit it".into())
                    }
                    None => generic::behaviour(opcode, signature),
                },
            )
        }
        Subject::Pseudo(ref pseudo) => {
            let behaviour = match pseudo.inputs.iter().chain(&pseudo.result).all(|&bits| fits(bits))
            {
                true => declared(pseudo.behaviour(&model.library).map(Ok), "semantics"),
                false => too_wide(),
            };
            (model.opcode_name(pseudo.opcode), behaviour)
        }
        Subject::SymbolFlag(flag) => {
            let flag = model.symbol_flags.get(usize::from(flag).wrapping_sub(1));
            let behaviour = flag.and_then(|flag| Some(of_symbol_flag(model, flag.sem.as_ref()?)));
            let behaviour =
                declared(behaviour, "semantics").map(|raw| with_flags(&raw, Flags::empty()));
            (flag.map_or("?", |flag| &flag.name), behaviour)
        }
        Subject::Contract(index, bits) => {
            let sub = &model.subs[index];
            let behaviour =
                sub.contract.as_ref().map(|contract| of_contract(model, sub, contract, bits));
            let behaviour = declared(behaviour, "contract").map(|raw| {
                let raw = if sub.result.is_some() { with_any_nans(raw) } else { raw };
                let value = raw.results[0].map(|id| Slot::plain(raw.program.graph.width(id)));
                with_poison(&raw, value.as_slice(), &[], Spread::Everywhere)
            });
            (&*sub.name, behaviour)
        }
    };
    behaviour.map(Arc::new).map_err(|reason| Unmodelled(format!("`{name}` {reason}")))
}

/// The same behaviour, in which a NaN that arithmetic gives stands for any quiet one.
fn with_any_nans(raw: Behaviour) -> Behaviour {
    let mut terms = Terms::default();
    terms.varies_nans = true;
    let outputs = terms.inline(&raw, |terms, port, width| terms.input(port.id(), width), record);
    let Behaviour { reads_booleans, handles_poison, .. } = raw;
    Behaviour { reads_booleans, handles_poison, ..Behaviour::new(terms.program, outputs.values) }
}
