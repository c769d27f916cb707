//! What a bundled target for the same machine can lend to an import.

use crate::{failure::Failure, options::RulesArgs};
use matcher_gen::model::{Model, Param};
use matcher_gen::source::{self, Sources, Term, TermKind};
use matcher_runtime::ir::{Class, Role};
use matcher_runtime::table::Upper;
use tablegen_import::{Dump, Lender, LentOperand, LentRegister, LentValue, Meaning, Set};

/// The lender is the bundled target most of whose instructions TableGen has too, if there is one.
pub fn find(dump: &Dump) -> Result<Lender, Failure> {
    let theirs: Set<_> = dump.instructions().collect();
    let is_alike = |bundled: &&gisel::Bundled| {
        let target = bundled.target;
        let own = target.opcodes().filter(|&opcode| target.own_opcode(opcode).is_some());
        let (shared, others): (Vec<_>, Vec<_>) = own
            .filter_map(|opcode| target.opcode_name(opcode))
            .partition(|name| theirs.contains(name));
        shared.len() > others.len()
    };
    let Some(bundled) = gisel::TARGETS.iter().find(is_alike) else { return Ok(Lender::default()) };
    let rules = RulesArgs { target: Some(bundled.name.into()), rules: None };
    let mut lender = of_model(&rules.model()?);
    let mut sources = Sources::default();
    let text = rules.with_files(|root, read| matcher_gen::expand::expand(root, read, &[]))?;
    let file = sources.add(bundled.name.into(), text.unwrap_or_default());
    for term in source::read(&sources, file).unwrap_or_default() {
        match declared_name(&term) {
            Some(("Const", _)) => lender.constants.push(term.to_string()),
            Some(("Fn" | "Immediate", name)) => {
                _ = lender.functions.insert(name.into(), term.to_string())
            }
            _ => {}
        }
    }
    Ok(lender)
}

/// The sort of a declaration, and its name.
pub fn declared_name(term: &Term) -> Option<(&str, &str)> {
    let TermKind::Call(head, parts) = &term.kind else { return None };
    let (TermKind::Name(name) | TermKind::Call(name, _)) = &parts.first()?.kind else {
        return None;
    };
    Some((head, name))
}

fn of_model(model: &Model) -> Lender {
    let values = model.kinds.iter().filter(|kind| kind.class != Class::ANY).filter_map(|kind| {
        let convention = |key, own: Upper, usual| {
            (own != usual).then(|| format!("{key}: {own:?}").to_lowercase())
        };
        let options = [
            convention("upper", kind.upper, Upper::Undefined),
            convention("boolean", kind.boolean, Upper::Zero),
        ];
        let ty = match kind.ty.is_vector() {
            true => format!("v{}{}", kind.ty.lanes(), kind.ty.element()),
            false => kind.ty.to_string(),
        };
        let (bank, class) = (
            model.banks[kind.bank.index()?].name.to_string(),
            model.class(kind.class).name.to_string(),
        );
        Some(LentValue { bank, ty, class, options: options.into_iter().flatten().collect() })
    });
    let registers = model.registers.iter().map(|own| {
        let role = own
            .value
            .map(|value| format!("value: {value}"))
            .or(own.scratch.then(|| "scratch: true".into()));
        (own.name.to_string(), LentRegister { bits: own.bits, is_reserved: own.reserved, role })
    });
    let insts = model.insts.iter().filter_map(|inst| {
        let operands = operands(model, inst.results.iter().chain(&inst.inputs));
        Some((
            inst.name.to_string(),
            Meaning { operands, results: inst.results.len(), sem: entries(inst.sem.as_ref()?) },
        ))
    });
    let generics = model.generics.iter().chain(&model.intrinsics).filter_map(|own| {
        let names =
            own.operand_names.iter().zip(&own.roles).filter(|own| *own.1 != Role::Intrinsic);
        let operands = names.map(|(name, _)| LentOperand {
            name: name.to_string(),
            group: None,
            bits: None,
            others: Vec::new(),
        });
        Some((
            own.mir.to_string(),
            Meaning {
                operands: operands.collect(),
                results: own.defs,
                sem: entries(own.sem.as_ref()?),
            },
        ))
    });
    let features = model
        .base_features
        .members()
        .map(|own| model.features[usize::from(own.0)].llvm_name.to_string());
    Lender {
        name: model.name.clone(),
        pointers: model.pointers.iter().map(|own| (own.space, own.bits)).collect(),
        features: features.collect(),
        values: values.collect(),
        registers: registers.collect(),
        subregs: model
            .subregs
            .iter()
            .map(|own| (own.name.to_string(), (own.offset, own.clears)))
            .collect(),
        meanings: insts.chain(generics).collect(),
        ..Lender::default()
    }
}

fn operands<'a>(model: &Model, params: impl Iterator<Item = &'a Param>) -> Vec<LentOperand> {
    let mut groups = Vec::new();
    let operand = |param: &Param| {
        if let Some(fields) = &param.group {
            let name = param.name.strip_suffix(&*fields[0]).and_then(|own| own.strip_suffix('_'));
            groups = vec![name.map(String::from); fields.len()];
        }
        let kind = param.kind;
        let others = [
            ("frame", kind.frame),
            ("symbol", kind.symbol),
            ("block", kind.block),
            ("noreg", kind.noreg),
        ];
        LentOperand {
            name: param.name.to_string(),
            group: groups.pop().flatten(),
            bits: kind.class.map(|class| model.class(class).bits),
            others: others.into_iter().filter(|own| own.1).map(|own| own.0).collect(),
        }
    };
    params.map(operand).collect()
}

fn entries(sem: &Term) -> Vec<(Option<String>, String)> {
    let text = |term: &Term| {
        if let TermKind::Str(text) = &term.kind { text.to_string() } else { term.to_string() }
    };
    match &sem.kind {
        TermKind::Map(entries) => {
            entries.iter().map(|(key, value)| (Some(text(key)), text(value))).collect()
        }
        _ => vec![(None, text(sem))],
    }
}
