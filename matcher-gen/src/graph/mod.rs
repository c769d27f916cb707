//! From checked rules to a table.
//!
//! `flatten` turns each pattern into tests on places, `tree` arranges the tests of many rules into
//! a decision graph, `emit` writes that as operations, and `template` writes what each rule builds.

mod emit;
mod encodings;
pub(crate) mod flatten;
mod frames;
mod lowerings;
mod memo;
mod numbers;
mod operations;
pub(crate) mod place;
pub(crate) mod pools;
mod quick;
mod slots;
mod target_rows;
mod template;

pub(crate) mod tree;

use crate::model::{Form, Model, Pattern, Setting, Step, VarId};
use crate::parallel;
use crate::source::{Diagnostic, Span};
use indexmap::IndexMap;
use matcher_runtime::ir::Opcode;
use matcher_runtime::table::{Op, Origin};
use matcher_runtime::{Features, Target};

/// What compiling a target gives.
#[non_exhaustive]
pub struct Compiled {
    /// The target, ready to select with.
    pub target: Target,
    /// An entry for each operation that ends a match, by position.
    #[doc(hidden)]
    pub bindings: Vec<Binding>,
    /// Where the code of each fragment and macro starts.
    #[doc(hidden)]
    pub sub_entries: Vec<u32>,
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
    #[doc(hidden)]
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
    /// The stretches of code that take the usual features for granted.
    usual_code: Vec<std::ops::Range<usize>>,
}

/// Where the code for some cases starts. See `table::Dispatch`.
#[derive(Clone, Copy)]
struct Entries {
    general: u32,
    usual: u32,
    features: u64,
}

/// The cases of one opcode, fragment or macro, as tests.
struct Tests {
    places: place::Places,
    rules: Vec<flatten::Rule>,
    /// The features for whose base setting there is a second graph, and the rules that are left then.
    features: Features,
    usual: Vec<flatten::Rule>,
}

impl Tests {
    fn of(model: &Model, cases: &[usize], features: Features) -> Tests {
        let (places, rules) = flatten::flatten_all(model, cases);
        let base = model.base_features;
        let setting = Setting { on: features & base, off: features - base };
        let usual = rules
            .iter()
            .filter(|_| !features.is_empty())
            .filter_map(|rule| rule.assuming(&setting))
            .collect();
        Tests { places, rules, features, usual }
    }

    fn trees(&self) -> [tree::Tree; 2] {
        [&self.rules, &self.usual].map(|rules| tree::build(&self.places, rules))
    }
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
        usual_code: Vec::new(),
    };
    let mut table = target_rows::describe(model, &mut compiler.pools);
    let (selects, combines) =
        (by_root(model, &model.select_order), by_root(model, &model.combine_order));
    let of_subs = sub_features(model);
    let specialised = model.subs.iter().map(|sub| &sub.cases).chain(selects.values());
    let specialised = specialised.map(|cases| (&**cases, features_of(model, cases, &of_subs)));
    let groups = specialised.chain(combines.values().map(|cases| (&**cases, Features::NONE)));
    let groups = Vec::from_iter(groups);
    let arrange = |&(cases, features): &(&[usize], Features)| {
        let tests = Tests::of(model, cases, features);
        (tests.trees(), tests)
    };
    let mut entries = Vec::new();
    parallel::stream(&groups, model.cases.len(), arrange, |(trees, tests)| {
        entries.push(compiler.entries(&tests, trees, study));
    });
    let (subs, roots) = entries.split_at(model.subs.len());
    for ((opcode, cases), &entries) in selects.iter().zip(roots) {
        let dispatch = &mut table.dispatch.to_mut()[opcode.0 as usize];
        let is_physical = |input: &Pattern| matches!(input.form, Form::Physical(_));
        dispatch.reads_physical = cases
            .iter()
            .filter_map(|&case| model.cases[case].root())
            .any(|root| root.inputs.iter().any(is_physical));
        Entries { general: dispatch.select, usual: dispatch.usual, features: dispatch.features } =
            entries;
    }
    for (opcode, entries) in combines.keys().zip(&roots[selects.len()..]) {
        table.dispatch.to_mut()[opcode.0 as usize].combine = entries.general;
    }
    compiler.link_calls(subs);
    lowerings::add(model, &mut table, &mut compiler.pools);
    encodings::add(&model.encodings, &mut table, &mut compiler.pools);
    frames::add(&model.frames, &mut table, &mut compiler.pools);
    let Compiler { pools, code, bindings, mut faults, .. } = compiler;
    table.code = code.into();
    table.origins =
        bindings.iter().map(|binding| Origin(binding.position, binding.case as u32)).collect();
    let whole_target = |message: String| vec![Diagnostic::new(Span::default(), message)];
    pools.finish(&mut table).map_err(whole_target)?;
    if !faults.is_empty() {
        faults.dedup();
        return Err(faults);
    }
    let target = Target::new(table).map_err(|invalid| {
        whole_target(format!("the rules exceed what a table can hold: {invalid}"))
    })?;
    Ok(Compiled { target, bindings, sub_entries: subs.iter().map(|sub| sub.general).collect() })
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

/// The features that some cases test, with those of what they call. Those that vary from function
/// to function as a matter of course are left out, since no setting of them is the usual one.
fn features_of(model: &Model, cases: &[usize], of_subs: &[Features]) -> Features {
    let called = |step: &Step| match *step {
        Step::Fragment { sub, .. } | Step::Macro { sub, .. } => of_subs[sub],
        _ => Features::NONE,
    };
    let of_case = |case: &crate::model::Case| {
        case.steps.iter().map(called).fold(case.needs.features(), |all, more| all | more)
    };
    cases.iter().fold(Features::NONE, |all, &case| all | of_case(&model.cases[case]))
        - (Features::PIC | Features::OPT_SIZE)
}

fn sub_features(model: &Model) -> Vec<Features> {
    let mut known = vec![Features::NONE; model.subs.len()];
    loop {
        let more: Vec<_> =
            model.subs.iter().map(|sub| features_of(model, &sub.cases, &known)).collect();
        if more == known {
            return known;
        }
        known = more;
    }
}

impl Compiler<'_> {
    /// Adds the code that tries some cases in order. If they test features, it adds a second copy for
    /// the base features, where rules that they rule out cost nothing.
    fn entries(
        &mut self,
        tests: &Tests,
        [tree, usual_tree]: [tree::Tree; 2],
        study: &mut Study,
    ) -> Entries {
        let Tests { places, rules, features, usual: usual_rules } = tests;
        study(places, rules, &tree);
        let general = self.code.len() as u32;
        emit::Emitter::new(self, places, rules).emit(&tree);
        if features.is_empty() {
            return Entries { general, usual: general, features: 0 };
        }
        let usual = self.code.len();
        emit::Emitter::new(self, places, usual_rules).emit(&usual_tree);
        self.usual_code.push(usual..self.code.len());
        Entries { general, usual: usual as u32, features: features.folded() }
    }

    /// Completes each call, now that every fragment and macro has its place.
    fn link_calls(&mut self, subs: &[Entries]) {
        for (position, op) in self.code.iter_mut().enumerate() {
            if let Op::Call { depth, shortest, sub, entry, .. } = op {
                let (decl, entries) = (&self.model.subs[*sub as usize], &subs[*sub as usize]);
                let stretch = self
                    .usual_code
                    .get(self.usual_code.partition_point(|stretch| stretch.end <= position));
                *entry = if stretch.is_some_and(|stretch| stretch.contains(&position)) {
                    entries.usual
                } else {
                    entries.general
                };
                (*depth, *shortest) = (decl.depth, decl.shortest);
            }
        }
    }
}
