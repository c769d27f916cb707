//! Types what declarations say they mean: `sem` options and contracts. See `docs/reference/semantics.md`.

mod check;
mod names;

pub use check::check;
pub use names::{Facet, Port, Signature, Slot};

use crate::expr::{Call, Definition, Id, Library, MAX_BITS, Primitive, Program};
use crate::model::{GenericDecl, InstDecl, Model, OperandKind, Param, Sub};
use crate::source::{Diagnostic, Name, Term, TermKind};
use matcher_runtime::ir::PhysReg;
use names::Names;

/// The widest operand that semantics can describe.
pub const MAX_OPERAND_BITS: u32 = MAX_BITS / 2;

/// What one instruction, contract or symbol flag computes from its [`Port`]s.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// Its terms and effects.
    pub program: Program,
    /// Its results. One that is `None` is left undefined.
    pub results: Vec<Option<Id>>,
    /// For each result, a bit for each lane that is poison. Empty until that has been worked out.
    pub poisons: Vec<Id>,
    /// The terms that the results and effects need, in the order they are computed.
    pub order: Vec<Id>,
    /// The results and then operands, numbered together, whose way of holding booleans matters.
    pub reads_booleans: Vec<usize>,
    /// The operands whose poison it deals with itself. That of the others reaches its results.
    pub handles_poison: Vec<usize>,
}

impl Behaviour {
    /// The behaviour that computes `results` and has all of `program`'s effects.
    pub fn new(program: Program, results: Vec<Option<Id>>) -> Self {
        Self::with_poisons(program, results, Vec::new())
    }

    /// The same, with the lanes of each result that are poison.
    pub fn with_poisons(program: Program, results: Vec<Option<Id>>, poisons: Vec<Id>) -> Self {
        use Primitive::{Float, Opaque, Spoil, Undefined};
        let is_effect =
            |call: &&Call| !matches!(call.primitive, Float(_) | Opaque(_) | Undefined | Spoil);
        let calls = program.calls.iter().filter(is_effect).map(|call| call.result);
        let order = program.needed(results.iter().flatten().chain(&poisons).copied().chain(calls));
        let (reads_booleans, handles_poison) = Default::default();
        Self { program, results, poisons, order, reads_booleans, handles_poison }
    }

    /// The ports that it reads.
    pub fn ports(&self) -> impl Iterator<Item = Port> {
        self.order.iter().filter_map(|&id| match *self.program.graph.definition(id) {
            Definition::Input(port) if port < Program::FIRST_CALL => Some(Port::from_id(port)),
            _ => None,
        })
    }
}

/// The width at which semantics see an operand: that of its class, or else 64.
pub fn operand_bits(model: &Model, kind: &OperandKind) -> u32 {
    kind.class.and_then(|class| model.classes.get(class.index()?)).map_or(64, |class| class.bits)
}

fn slots(model: &Model, params: &[Param], registers: &[PhysReg]) -> Vec<(Name, Slot)> {
    let params = params.iter().map(|param| (param.name.clone(), operand_bits(model, &param.kind)));
    let registers = registers.iter().map(|&reg| model.register(reg));
    let named = params.chain(registers.map(|register| (register.name.clone(), register.bits)));
    named.map(|(name, bits)| (name, Slot::plain(bits))).collect()
}

/// A target instruction's behaviour under `sem`.
///
/// Its operands and results are the explicit ones, then the implicit registers.
pub fn of_inst(model: &Model, inst: &InstDecl, sem: &Term) -> Result<Behaviour, Diagnostic> {
    let results = slots(model, &inst.results, &inst.implicit_defs);
    let inputs = slots(model, &inst.inputs, &inst.implicit_uses);
    let mut scope = Names::new(&model.library, results, inputs);
    scope.params = &inst.inputs;
    compile(sem, scope, inst.results.len())
}

/// The behaviour of a generic instruction whose results and inputs are called `names`.
pub fn of_generic(
    library: &Library,
    names: &[Name],
    sem: &Term,
    signature: &Signature,
) -> Result<Behaviour, Diagnostic> {
    compile(sem, generic_scope(library, names, signature), signature.results.len())
}

fn generic_scope<'a>(library: &'a Library, names: &[Name], signature: &Signature) -> Names<'a> {
    let mut names = names.iter().cloned();
    let mut named =
        |slots: &[Slot]| slots.iter().zip(&mut names).map(|(slot, name)| (name, *slot)).collect();
    let mut scope = Names::new(library, named(&signature.results), named(&signature.inputs));
    scope.is_generic = true;
    scope.literals.push(("MEMORY_BITS", signature.memory_bits));
    scope
}

/// The behaviour of one of the target's generic opcodes or intrinsics, if it declares one.
pub fn of_declared(
    model: &Model,
    declared: &GenericDecl,
    signature: &Signature,
) -> Option<Result<Behaviour, Diagnostic>> {
    let mut scope = generic_scope(&model.library, &declared.operand_names, signature);
    scope.registers = &model.registers;
    Some(compile(declared.sem.as_ref()?, scope, signature.results.len()))
}

/// The value that a fragment of `bits` bits matches or a macro builds, at the contract's own width.
///
/// Its operands are the parameters, then the registers that a fragment sets.
pub fn of_contract(
    model: &Model,
    sub: &Sub,
    contract: &Term,
    bits: u32,
) -> Result<Behaviour, Diagnostic> {
    let mut scope = Names::new(&model.library, Vec::new(), slots(model, &sub.params, &sub.sets));
    (scope.params, scope.registers) = (&sub.params, &model.registers);
    scope.literals.push(("WIDTH", bits));
    scope.check_widths(contract)?;
    let (program, results) =
        model.library.compile_program(None, &[(contract, None)], &mut scope)?;
    Ok(Behaviour::new(program, vec![Some(results[0])]))
}

/// The value of a symbol operand that has a target flag. Its one operand is the symbol's address.
pub fn of_symbol_flag(model: &Model, sem: &Term) -> Result<Behaviour, Diagnostic> {
    let wide = |name: &str| vec![(Name::from(name), Slot::plain(64))];
    let mut scope = Names::new(&model.library, wide("value"), wide("address"));
    scope.registers = &model.registers;
    compile(sem, scope, 1)
}

/// Compiles a `sem` option that must give the first `required` of the scope's results.
fn compile(sem: &Term, mut scope: Names, required: usize) -> Result<Behaviour, Diagnostic> {
    scope.check_widths(sem)?;
    let (mut statements, mut given) = (None, vec![None; scope.results.len()]);
    match &sem.kind {
        TermKind::Map(entries) => {
            for (key, value) in entries.iter() {
                let (TermKind::Name(name) | TermKind::Str(name)) = &key.kind else {
                    return Err(Diagnostic::new(key.span, "expected a result's name or `do`"));
                };
                match scope.results.iter().position(|result| result.0 == *name) {
                    Some(index) => given[index] = Some(value),
                    None if &**name == "do" => statements = Some(value),
                    None => {
                        let fault = Diagnostic::new(
                            key.span,
                            format!("`{name}` is not a result or a register that it writes"),
                        );
                        return Err(
                            fault.suggest(name, scope.results.iter().map(|result| &result.0))
                        );
                    }
                }
            }
        }
        _ if required == 1 => given[0] = Some(sem),
        _ => statements = Some(sem),
    }
    if let Some(missing) = given[..required].iter().position(Option::is_none) {
        let name = &scope.results[missing].0;
        let fault = Diagnostic::new(sem.span, format!("the semantics give `{name}` no value"));
        return Err(fault.help(format!("write a map: `{{{name}: \"...\"}}`")));
    }
    let sized = given.iter().zip(&scope.results);
    let terms: Vec<_> =
        sized.filter_map(|(term, result)| Some(((*term)?, Some(result.1.total_bits())))).collect();
    let (program, values) = scope.library.compile_program(statements, &terms, &mut scope)?;
    let mut values = values.into_iter();
    let results = given.iter().map(|term| term.and_then(|_| values.next())).collect();
    let Names { reads_booleans, handles_poison, .. } = scope;
    Ok(Behaviour { reads_booleans, handles_poison, ..Behaviour::new(program, results) })
}
