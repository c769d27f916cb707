//! Questions for a target's user: what it can select, and what a selected function holds.

mod operands;
mod page;
mod reach;
mod show;

pub use crate::exec::{int_constant, through_copies};
pub use operands::{Described, describe};
pub use page::reference;
pub use show::{show, show_inst};

use crate::build::{self, BuildError, Builder, Typed};
use crate::exec::{Context, RuleSet, State};
use crate::ir::{
    Constant, Effects, Format, Function, Inst, MemOperand, Opcode, Operand, Predicate, Reg, Role,
    Shape, Symbol, SymbolFacts, SymbolKind, Type, opcode,
};
use crate::table::{Action, Op};
use alloc::vec::Vec;

/// A generic instruction whose register inputs could hold anything.
#[derive(Clone, Copy, Debug)]
pub struct Form<'a> {
    /// The opcode.
    pub opcode: Opcode,
    /// Each of the opcode's types, in the order of their first appearance among its operands: for
    /// `G_ICMP`, the result's and then the inputs'.
    pub types: &'a [Typed],
    /// The operands that are not registers, in order. Those left out are `eq`, `oeq`, the number 1,
    /// the float 0, a block, a stack object or a local global.
    pub others: &'a [Operand],
    /// The access, if the opcode makes one. By default it is plain and aligned, and as wide as the
    /// value; for an extending load, one byte.
    pub memory: Option<MemOperand>,
}

impl<'a> Form<'a> {
    /// An opcode at these types, with defaults for the rest.
    pub fn new(opcode: Opcode, types: &'a [Typed]) -> Form<'a> {
        Form { opcode, types, others: &[], memory: None }
    }
}

/// Answers whether a target can select an instruction, by running its table. It holds only scratch
/// space: keep one and reuse it.
///
/// ```
/// use matcher_runtime::ir::{Type, opcode::G_CTPOP};
/// use matcher_runtime::query::{Form, Query};
/// use matcher_runtime::{Context, Target};
///
/// /// Whether a legalizer may leave a 64-bit population count as it is.
/// fn counts_bits(target: &Target) -> bool {
///     let types = [Type::S64.into(), Type::S64.into()];
///     Query::new().accepts(&mut Context::new(target), Form::new(G_CTPOP, &types)) == Ok(true)
/// }
/// ```
#[derive(Clone, Default)]
pub struct Query {
    state: State,
    scratch: Function,
}

impl Query {
    /// A query for any target.
    pub fn new() -> Query {
        Query::default()
    }

    /// Whether the selector would succeed on this instruction as it stands, with the defs that it
    /// reads. The function's instructions are left as they are.
    pub fn selects(&mut self, context: &mut Context, function: &mut Function, inst: Inst) -> bool {
        selects(&mut self.state, context, function, inst)
    }

    /// Whether the target selects an opcode at the given types, whatever its registers hold.
    ///
    /// A type that the target does not declare gives `false`; an instruction that could never be
    /// valid gives an error.
    pub fn accepts(&mut self, context: &mut Context, form: Form) -> build::Result<bool> {
        match probe(context, &mut self.scratch, form) {
            Ok(inst) => Ok(selects(&mut self.state, context, &mut self.scratch, inst)),
            Err(BuildError::Undeclared(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

fn selects(state: &mut State, context: &mut Context, function: &mut Function, inst: Inst) -> bool {
    let target = context.target;
    let table = target.table();
    state.forget_barriers();
    if let Some(found) = state.find(context, function, inst, RuleSet::Select, &mut ()) {
        return !matches!(table.code[found.position as usize], Op::Decline { .. });
    }
    let has_class = |reg: &crate::ir::RegData| {
        reg.class().is_some()
            || target.kind(reg.kind()).is_some_and(|kind| kind.class.index().is_some())
    };
    target.dispatch(function.opcode(inst)).action != Action::Match
        && function.defs(inst).iter().filter_map(|&def| function.reg_of(def)).all(has_class)
}

/// The numbers of a shape's types, in the order of their first appearance.
fn type_indices(shape: &Shape) -> Vec<u8> {
    let mut indices = Vec::new();
    for index in shape.defs.iter().chain(shape.inputs).filter_map(|role| role.type_index()) {
        if !indices.contains(&index) {
            indices.push(index);
        }
    }
    indices
}

/// Builds a function that holds a form and uses its results.
fn probe(context: &Context, function: &mut Function, form: Form) -> build::Result<Inst> {
    let target = context.target;
    let shape = match form.others.first().map(|&first| (first.tag(), first.number())) {
        Some((crate::ir::tag::INTRINSIC, Some(id))) => target.intrinsic_shape(id as u16),
        _ => target.shape(form.opcode),
    };
    let shape = shape.ok_or(BuildError::Unknown)?;
    let mut build = Builder::new(target, function);
    let indices = type_indices(&shape);
    let mut others = form.others.iter().copied();
    let mut operands = Vec::new();
    for &role in shape.defs.iter().chain(shape.inputs) {
        operands.push(match role.type_index() {
            Some(index) => {
                let typed = indices.iter().zip(form.types).find(|(own, _)| **own == index);
                build.reg(*typed.ok_or(BuildError::TooFewTypes)?.1)?.into()
            }
            None => others.next().unwrap_or_else(|| usual(&mut build, role, form.types)),
        });
    }
    repeat_parts(context, &mut build, form, &mut operands)?;
    let defs =
        if form.opcode == opcode::G_UNMERGE_VALUES { operands.len() - 1 } else { shape.defs.len() };
    let results: Vec<Reg> = operands[..defs].iter().filter_map(|def| def.as_reg()).collect();
    let inputs = &operands[defs..];
    let accesses = target.effects(form.opcode).intersects(Effects::LOAD | Effects::STORE);
    let inst = if accesses || form.memory.is_some() {
        let memory = form.memory.map_or_else(|| usual_memory(&mut build, form, inputs), Ok)?;
        build.access(form.opcode, &results, inputs, memory)?
    } else {
        build.inst(form.opcode, &results, inputs)?
    };
    let block = build.block();
    function.push(
        block,
        opcode::FAKE_USE,
        &results.into_iter().map(Operand::reg).collect::<Vec<_>>(),
    );
    Ok(inst)
}

/// Gives an opcode that splits or joins a value as many parts as its types call for.
fn repeat_parts(
    context: &Context,
    build: &mut Builder,
    form: Form,
    operands: &mut Vec<Operand>,
) -> build::Result<()> {
    use opcode::*;
    let &[first, second, ..] = form.types else { return Ok(()) };
    let ratio = |whole: Typed, part: Typed| {
        context.target.bits(whole.ty) / context.target.bits(part.ty).max(1)
    };
    let (part, at, count) = match form.opcode {
        G_UNMERGE_VALUES => (first, 0, ratio(second, first)),
        G_MERGE_VALUES | G_CONCAT_VECTORS => (second, 1, ratio(first, second)),
        G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC => (second, 1, first.ty.lanes()),
        _ => return Ok(()),
    };
    let parts = (1..count).map(|_| build.reg(part).map(Operand::reg));
    operands.splice(at..at, parts.collect::<build::Result<Vec<_>>>()?);
    Ok(())
}

fn usual(build: &mut Builder, role: Role, types: &[Typed]) -> Operand {
    match role {
        Role::IntPredicate => Operand::predicate(Predicate::EQ),
        Role::FloatPredicate => Operand::predicate(Predicate(1)),
        Role::Block => Operand::block(build.block()),
        Role::Frame => Operand::frame(0),
        Role::Float => {
            let format = types.first().and_then(|typed| Format::float(typed.ty.scalar_bits()?));
            build
                .function()
                .constant(Constant { format: format.unwrap_or(Format::Double), bits: 0 })
        }
        Role::Symbol => {
            let kind = SymbolKind::Global(build.function().add_text("@g"));
            build.function().symbol(Symbol { kind, offset: 0, facts: SymbolFacts::LOCAL })
        }
        _ => Operand::int(1),
    }
}

fn usual_memory(build: &mut Builder, form: Form, inputs: &[Operand]) -> build::Result<MemOperand> {
    let extends = matches!(form.opcode, opcode::G_SEXTLOAD | opcode::G_ZEXTLOAD);
    let ty = form.types.first().filter(|_| !extends).map_or(Type::S8, |typed| typed.ty);
    let at = usize::from(form.opcode == opcode::G_STORE);
    let address = inputs.get(at).and_then(|address| address.as_reg());
    address.map_or(Ok(MemOperand::default()), |address| build.plain_memory(ty, address))
}
