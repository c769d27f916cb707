//! The rows of a table that describe the target, as opposed to matching for it.

use super::pools::{Pools, Runs};
use crate::model::{GenericDecl, InstDecl, Model, Param, RegisterDecl};
use crate::source::Name;
use matcher_runtime::ir::{Class, Opcode, PhysReg, opcode};
use matcher_runtime::table::*;

pub fn describe(model: &Model, pools: &mut Pools) -> Table {
    let (mut operands, mut roles) = (Runs::default(), Runs::default());
    let mut opcodes: Vec<_> =
        model.insts.iter().map(|inst| inst_row(inst, pools, &mut operands)).collect();
    opcodes.extend(model.generics.iter().map(|generic| OpcodeRow {
        name: pools.name(&generic.mir),
        generic: true,
        pseudo: false,
        variadic: false,
        defs: generic.defs as u8,
        operands: Span::default(),
        roles: roles.add(generic.roles.clone()),
        hook: None,
        becomes: None,
    }));
    let mut intrinsic = |decl: &GenericDecl| IntrinsicRow {
        name: pools.name(&decl.mir),
        opcode: decl.opcode,
        defs: decl.defs as u8,
        roles: roles.add(decl.roles.clone()),
    };
    let intrinsics = model.intrinsics.iter().map(&mut intrinsic).collect();
    let registers = register_rows(model, pools);
    Table {
        rules: model
            .rules
            .iter()
            .map(|rule| rule_row(model, pools, &rule.name, rule.span))
            .collect(),
        expansions: model.cases.iter().map(|case| case.rule as u32).collect(),
        name: pools.name(&model.name),
        base_features: model.base_features,
        clobbered: registers.iter().fold(0, |all, row| all | row.bit),
        triples: model.triples.iter().map(|triple| pools.name(triple)).collect(),
        lists: model
            .lists
            .iter()
            .map(|((topic, name), listing)| ListRow {
                topic: *topic,
                is_prefix: name.is_prefix,
                name: pools.name(&name.text),
                refusal: listing.refusal.as_ref().map(|why| pools.name(why)),
                features: pools.name(&listing.features),
            })
            .collect(),
        features: model
            .features
            .iter()
            .map(|own| FeatureRow {
                name: pools.name(&own.name),
                llvm_name: pools.name(&own.llvm_name),
                implies: own.implies,
            })
            .collect(),
        pointers: model.pointers.clone().into(),
        banks: model.banks.iter().map(|bank| pools.name(&bank.name)).collect(),
        classes: (Class::FIRST..)
            .zip(&model.classes)
            .map(|(id, class)| ClassRow {
                name: pools.name(&class.name),
                bank: class.banks[0],
                bits: class.bits,
                divided: is_divided(model, Class(id)),
            })
            .collect(),
        meet: model.meets.clone().into(),
        kinds: model.kinds.clone().into(),
        subregs: model
            .subregs
            .iter()
            .map(|own| SubregRow {
                name: pools.name(&own.name),
                offset: own.offset,
                bits: own.bits,
            })
            .collect(),
        symbol_flags: model.symbol_flags.iter().map(|flag| pools.name(&flag.mir)).collect(),
        hooks: model
            .hooks
            .iter()
            .map(|hook| HookRow { name: pools.name(&hook.name), kind: hook.kind })
            .collect(),
        dispatch: (0..opcode::COUNT + opcodes.len())
            .map(|number| dispatch(model, Opcode(number as u16)))
            .collect(),
        registers: registers.into(),
        opcodes: opcodes.into(),
        intrinsics,
        operands: operands.rows(),
        roles: roles.rows(),
        ..Table::default()
    }
}

/// A file's path from the target's folder or its parent, so that a table does not depend on where it was built.
fn file_name(model: &Model, file: u32) -> &str {
    let path = std::path::Path::new(model.sources.path(file));
    let mut folders = std::path::Path::new(model.sources.path(0)).ancestors().skip(1);
    folders
        .find_map(|folder| path.strip_prefix(folder).ok()?.to_str())
        .unwrap_or(model.sources.path(file))
}

fn dispatch(model: &Model, own: Opcode) -> Dispatch {
    let action = match own {
        opcode::COPY => Action::Copy,
        opcode::G_PHI => Action::Phi,
        opcode::G_INVOKE_REGION_START => Action::Erase,
        _ if own.is_copy() || own == opcode::G_CONSTANT_FOLD_BARRIER => Action::Hint,
        _ if own.is_debug() => Action::Debug,
        _ if own.is_unplaced() => Action::Keep,
        _ if model.is_generic(own) => Action::Match,
        _ if model.inst(own).is_some_and(|inst| inst.becomes.is_some()) => Action::Become,
        // It has nothing to become, so selection stops at it.
        _ if own.shared().is_some_and(|shared| !model.keeps_pseudo(shared.name)) => Action::Become,
        _ => Action::Keep,
    };
    Dispatch {
        action,
        effects: model.effects(own),
        reads_physical: false,
        select: 0,
        usual: 0,
        features: 0,
        combine: 0,
    }
}

fn inst_row(inst: &InstDecl, pools: &mut Pools, operands: &mut Runs<OperandRow>) -> OpcodeRow {
    let tie = |input: usize| inst.ties.iter().find(|tie| tie.0 == input).map(|tie| tie.1 as u8);
    let explicit = inst
        .results
        .iter()
        .map(|result| (result, None))
        .chain(inst.inputs.iter().enumerate().map(|(position, input)| (input, tie(position))));
    let row = |(param, tied_to): (&Param, _)| OperandRow {
        name: pools.name(&param.name),
        class: param.kind.class.unwrap_or(Class::ANY),
        tied_to,
        implicit: None,
    };
    let mut rows: Vec<_> = explicit.map(row).collect();
    let implicit = inst
        .implicit_defs
        .iter()
        .map(|&reg| (reg, true))
        .chain(inst.implicit_uses.iter().map(|&reg| (reg, false)));
    rows.extend(implicit.map(|implicit| OperandRow {
        name: Span::default(),
        class: Class::ANY,
        tied_to: None,
        implicit: Some(implicit),
    }));
    OpcodeRow {
        name: pools.name(&inst.name),
        generic: false,
        pseudo: inst.pseudo,
        variadic: inst.variadic,
        defs: inst.results.len() as u8,
        operands: operands.add(rows),
        roles: Span::default(),
        hook: inst.hook,
        becomes: inst.becomes,
    }
}

/// Whether a class has subregisters, or holds a register with a part that can hold a value.
fn is_divided(model: &Model, class: Class) -> bool {
    let mut wholes = model.subregs.iter().flat_map(|subreg| &subreg.classes);
    let has_part = |part: &RegisterDecl| {
        let whole = model.register(part.whole);
        part.class != Class::ANY && part.bits < whole.bits && model.is_within(whole.class, class)
    };
    wholes.any(|&(whole, _)| model.meet(whole, class) != Class::CLASH)
        || model.registers.iter().any(has_part)
}

fn register_rows(model: &Model, pools: &mut Pools) -> Vec<RegisterRow> {
    let tracked = model.tracked_registers();
    let bits = |test: &dyn Fn(&PhysReg) -> bool| {
        let chosen = (0..RegisterSet::BITS).zip(&tracked).filter(|(_, reg)| test(reg));
        chosen.fold(0, |mask, (bit, _)| mask | 1 << bit)
    };
    let declared = |reg: &PhysReg| model.registers.get(usize::from(reg.0));
    let names = model.registers.iter().map(|reg| &reg.name);
    let names = names.chain(model.overlaps.iter().map(|reg| &reg.name));
    let all: Vec<_> = (0..).map(PhysReg).zip(names).collect();
    let row = |(own, name): &'_ (PhysReg, &Name)| {
        let storage = || model.storage(own).iter().map(|&reg| model.register(reg));
        let class = declared(own).map_or(Class::ANY, |decl| decl.class);
        let shares = |other: &PhysReg| {
            let mut others = model.storage(other).iter();
            others.any(|&other| storage().any(|decl| decl.overlaps(model.register(other))))
        };
        let covers = |other: &PhysReg| {
            let both = declared(own).zip(declared(other));
            other == own || both.is_some_and(|(decl, other)| decl.covers(other))
        };
        RegisterRow {
            name: pools.name(name),
            class,
            reserved: storage().any(|decl| decl.reserved || model.register(decl.whole).reserved),
            bit: bits(&|other| other == own),
            overlaps: bits(&shares),
            covers: bits(&covers),
        }
    };
    all.iter().map(row).collect()
}

pub fn rule_row(
    model: &Model,
    pools: &mut Pools,
    name: &str,
    span: crate::source::Span,
) -> RuleRow {
    RuleRow {
        name: pools.name(name),
        file: pools.name(file_name(model, span.file)),
        line: model.sources.line(span),
    }
}
