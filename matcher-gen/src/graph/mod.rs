//! From checked rules to a table.
//!
//! `flatten` turns each pattern into tests on places, `tree` arranges the tests of many rules into
//! a decision graph, `emit` writes that as operations, and `template` writes what each rule builds.

mod describe;
mod emit;
pub(crate) mod flatten;
pub(crate) mod place;
mod pools;
mod quick;
mod slots;
mod template;

pub(crate) mod tree;

use crate::model::{Model, VarId};
use crate::source::{Diagnostic, Span};
use indexmap::IndexMap;
use matcher_runtime::Target;
use matcher_runtime::ir::Opcode;
use matcher_runtime::table::{Case, Op, Sub};

/// A table, and how it relates to its rules.
pub struct Compiled {
    /// The validated table.
    pub target: Target,
    /// An entry for each operation that ends a match, by position.
    pub bindings: Vec<Binding>,
}

/// What holds when a match ends at one position in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The position.
    pub position: u32,
    /// The case that applies.
    pub case: usize,
    /// Which of its variants matched.
    pub variant: usize,
    /// The slot of each variable of the pattern that has one by then.
    pub slots: Vec<(VarId, u8)>,
    /// Where the frame of each fragment and macro that it calls starts.
    pub calls: Vec<u8>,
}

impl Compiled {
    /// What holds when a match ends at a position.
    pub fn binding_at(&self, position: u32) -> Option<&Binding> {
        let found = self.bindings.binary_search_by_key(&position, |binding| binding.position);
        found.ok().map(|found| &self.bindings[found])
    }
}

struct Compiler<'m> {
    model: &'m Model,
    pools: pools::Pools,
    code: Vec<Op>,
    bindings: Vec<Binding>,
    faults: Vec<Diagnostic>,
}

/// Is shown each decision graph, with the rules that it was made from.
pub type Study<'a> = dyn FnMut(&place::Places, &[flatten::Rule], &tree::Tree) + 'a;

pub fn compile(model: &Model, study: &mut Study) -> Result<Compiled, Vec<Diagnostic>> {
    let mut compiler = Compiler {
        model,
        pools: Default::default(),
        code: vec![Op::Fail],
        bindings: Vec::new(),
        faults: Vec::new(),
    };
    let mut table = describe::describe(model, &mut compiler.pools);
    for (opcode, cases) in by_root(model, &model.select_order) {
        table.dispatch.to_mut()[opcode.0 as usize].select = compiler.entry(&cases, study);
    }
    for (opcode, cases) in by_root(model, &model.combine_order) {
        table.dispatch.to_mut()[opcode.0 as usize].combine = compiler.entry(&cases, study);
    }
    for sub in &model.subs {
        let (name, entry) = (compiler.pools.name(&sub.name), compiler.entry(&sub.cases, study));
        table.subs.to_mut().push(Sub { name, entry, depth: sub.depth, shortest: sub.shortest });
    }
    let Compiler { pools, code, bindings, mut faults, .. } = compiler;
    table.code = code.into();
    table.origins =
        bindings.iter().map(|binding| Case(binding.position as i32, binding.case as u32)).collect();
    let whole_target = |message: String| vec![Diagnostic::new(Span::default(), message)];
    pools.finish(&mut table).map_err(whole_target)?;
    if !faults.is_empty() {
        faults.dedup();
        return Err(faults);
    }
    let target = Target::new(table).map_err(|invalid| {
        whole_target(format!("the rules exceed what a table can hold: {invalid}"))
    })?;
    Ok(Compiled { target, bindings })
}

pub(crate) fn by_root(model: &Model, order: &[usize]) -> IndexMap<Opcode, Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for &case in order {
        model.cases[case]
            .root()
            .into_iter()
            .for_each(|root| groups.entry(root.opcode).or_default().push(case));
    }
    groups.sort_keys();
    groups
}

impl Compiler<'_> {
    /// Adds the code that tries these cases in order, and gives its position.
    fn entry(&mut self, cases: &[usize], study: &mut Study) -> u32 {
        let (places, rules) = flatten::flatten_all(self.model, cases);
        let tree = tree::build(&places, &rules);
        study(&places, &rules, &tree);
        let start = self.code.len() as u32;
        emit::Emitter::new(self, &places, &rules).emit(&tree);
        start
    }
}
