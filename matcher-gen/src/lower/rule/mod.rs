//! Lowers one expansion of a rule, or of a case of a fragment or macro.

mod access;
mod commute;
mod fence;
mod fit;
mod generic_output;
mod inst;
mod memory;
mod output;
mod pattern;
mod plain;
mod pseudo;
mod scope;
mod target_inst;
mod typing;
mod value;
mod want;

pub(super) use access::orderings;
pub use commute::MAX_VARIANTS;
pub use memory::check_folds;
pub use typing::{KindSets, kinds_of_types};

pub use fence::fence_for_any_edition;

use super::Lowerer;
use super::names::Callable;
use super::terms::{Checked, Options, count, fault};
use crate::model::{
    Case, Condition, Guard, GuardOrigin, HookCall, Model, Operand, OperandKind, Owner, Param, Sort,
    Value, Var, VarId,
};
use crate::source::{Diagnostic, Name, Span, Term};
use indexmap::IndexMap;
use matcher_runtime::table::HookKind;
use rustc_hash::FxBuildHasher;

/// The most operands, instructions and new registers in one rule.
pub const MAX_VARIABLES: usize = 512;

pub const RULE_OPTIONS: [&str; 8] =
    ["if", "takes", "needs", "without", "priority", "commute", "hooks", "trusted"];

/// The pattern, output and options of a case.
pub type Parts<'t> = (Option<&'t Term>, &'t Term, Options<'t>);

#[derive(Clone)]
enum Meaning {
    Var(VarId),
    /// What a `Let` gave a name to.
    Value(Operand),
}

struct Binding {
    meaning: Meaning,
    span: Span,
    used: bool,
    /// The fragments that a `Let` read, which must be built before its value is used.
    calls: Vec<usize>,
}

/// A fragment in the pattern.
struct Call {
    sub: usize,
    span: Span,
    var: VarId,
    results: Vec<VarId>,
    built: bool,
}

struct Builder<'l> {
    lower: &'l Lowerer,
    model: &'l Model,
    case: Case,
    bindings: IndexMap<Name, Binding, FxBuildHasher>,
    typing: typing::Typing,
    accesses: Vec<access::Pending>,
    fits: Vec<fit::Pending>,
    calls: Vec<Call>,
    /// The calls whose results the instruction being lowered reads.
    wanted_calls: Vec<usize>,
    /// The terms that may read a variable.
    parts: Vec<Term>,
}

/// The case, and the faults that did not stop it being lowered.
pub fn lower_case(
    lower: &Lowerer,
    rule: usize,
    owner: Owner,
    parts: Parts,
) -> Checked<(Case, Vec<Diagnostic>)> {
    let (pattern, output, options) = parts;
    let mut builder = Builder::new(lower, rule, owner, output.span);
    builder.parts = [pattern, Some(output), options.get("if"), options.get("hooks")]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    builder.case.priority = options.int("priority", -1_000_000..=1_000_000)?.unwrap_or(0);
    builder.case.needs = lower.needs(options)?;
    builder.case.trusted = options.get("trusted").map(reason_for_trust).transpose()?;
    for address in options.list("takes") {
        let is_frame = address
            .expect_choice("address", &[("frame_address", true), ("return_address", false)])?;
        builder.case.takes_frame_address |= is_frame;
        builder.case.takes_return_address |= !is_frame;
    }
    match (pattern, owner) {
        (Some(pattern), _) => builder.root_pattern(pattern)?,
        (None, Owner::Sub(sub)) => builder.macro_arguments(sub)?,
        (None, _) => {}
    }
    builder.output(output)?;
    builder.settle_types()?;
    builder.settle_accesses()?;
    let mut faults = Vec::new();
    faults.extend(options.list("if").iter().filter_map(|guard| builder.guard(guard).err()));
    faults
        .extend(options.list("hooks").iter().filter_map(|call| builder.predicate_hook(call).err()));
    faults.extend(builder.assign_memory().err());
    if faults.is_empty() {
        faults.extend(builder.settle_fits());
        faults.extend(builder.unused_names());
    }
    let asked_at = options.place("without").or(options.place("needs")).unwrap_or(output.span);
    let whose = "the rule, or an instruction that it builds,";
    faults.extend(lower.check_possible(&builder.case.needs, whose, asked_at).err());
    if options.flag("commute", true)? {
        commute::add_variants(builder.model, &mut builder.case)?;
    }
    Ok((builder.case, faults))
}

pub(super) fn reason_for_trust(term: &Term) -> Checked<Name> {
    let reason = term.expect_string()?;
    if reason.trim().is_empty() {
        return fault(term.span, "say why the rule is trusted without a proof");
    }
    Ok(reason.clone())
}

/// The default of an instruction's input: a value that needs no variable and no step.
pub fn lower_default(lower: &Lowerer, term: &Term, param: &Param, owner: &str) -> Checked<Value> {
    let mut builder = Builder::new(lower, 0, Owner::Select, term.span);
    let operand = builder.value(term, &want::Want::param(param, owner))?;
    if let Some(fault) = builder.settle_fits().pop() {
        return Err(fault);
    }
    if builder.case.vars.is_empty() {
        Ok(operand.value)
    } else {
        fault(term.span, "a default cannot build an instruction")
    }
}

impl<'l> Builder<'l> {
    fn new(lower: &'l Lowerer, rule: usize, owner: Owner, output_span: Span) -> Self {
        let case = Case {
            rule,
            owner,
            label: String::new(),
            priority: 0,
            size: 0,
            needs: Condition::ALWAYS,
            vars: Vec::with_capacity(8),
            variants: Vec::new(),
            guards: Vec::new(),
            hooks: Vec::new(),
            steps: Vec::new(),
            results: Vec::new(),
            takes_frame_address: false,
            takes_return_address: false,
            output_span,
            decline: None,
            trusted: None,
        };
        Builder {
            lower,
            model: &lower.model,
            case,
            bindings: IndexMap::default(),
            typing: typing::Typing::default(),
            accesses: Vec::new(),
            fits: Vec::new(),
            calls: Vec::new(),
            wanted_calls: Vec::new(),
            parts: Vec::new(),
        }
    }

    fn add_var(&mut self, span: Span, sort: Sort) -> Checked<VarId> {
        if self.case.vars.len() == MAX_VARIABLES {
            return fault(
                span,
                format!("a rule can have at most {MAX_VARIABLES} operands and instructions"),
            );
        }
        self.case.vars.push(Var { name: None, span, sort });
        Ok(VarId(self.case.vars.len() as u32 - 1))
    }

    fn sort(&self, var: VarId) -> &Sort {
        &self.case.var(var).sort
    }

    fn sort_mut(&mut self, var: VarId) -> &mut Sort {
        &mut self.case.vars[var.0 as usize].sort
    }

    /// Gives a new name its meaning. `_` is no name.
    fn bind(&mut self, term: &Term, meaning: Meaning) -> Checked<()> {
        let name = term.expect_name()?;
        if !name.starts_with(|first: char| first.is_lowercase() || first == '_') {
            return fault(
                term.span,
                format!("`{name}` is no variable: those start with a lower-case letter or `_`"),
            );
        }
        if let Some(first) = self.bindings.get(name) {
            return Err(Diagnostic::new(
                term.span,
                format!("`{name}` already stands for something else"),
            )
            .label(first.span, "bound here"));
        }
        if &**name != "_" {
            if let Meaning::Var(var) = meaning {
                self.case.vars[var.0 as usize].name = Some(name.clone());
            }
            self.bindings.insert(
                name.clone(),
                Binding {
                    meaning,
                    span: term.span,
                    used: name.starts_with('_'),
                    calls: Vec::new(),
                },
            );
        }
        Ok(())
    }

    /// What a name means, if it is bound. Looking counts as a use.
    fn look_up(&mut self, name: &str) -> Option<Meaning> {
        let binding = self.bindings.get_mut(name)?;
        binding.used = true;
        self.wanted_calls.extend(&binding.calls);
        if let Meaning::Var(var) = binding.meaning {
            self.wanted_calls
                .extend(self.calls.iter().position(|call| call.results.contains(&var)));
        }
        Some(binding.meaning.clone())
    }

    fn meaning(&mut self, term: &Term) -> Checked<Meaning> {
        let name = term.expect_name()?;
        self.look_up(name).ok_or_else(|| {
            Diagnostic::new(term.span, format!("`{name}` is not bound by the pattern"))
                .suggest(name, self.bindings.keys())
        })
    }

    /// A variable of the pattern.
    fn matched(&mut self, term: &Term) -> Checked<VarId> {
        match self.meaning(term)? {
            Meaning::Var(var)
                if !matches!(self.sort(var), Sort::Temp(_) | Sort::GenericTemp { .. }) =>
            {
                Ok(var)
            }
            _ => fault(term.span, "only what the pattern matched can stand here"),
        }
    }

    /// The sort of a variable that holds whatever fits a declared operand.
    fn sort_of_kind(&self, kind: OperandKind) -> Sort {
        match kind.only_imm() {
            Some(imm) => {
                Sort::Imm { range: self.model.immediates[imm].range, kinds: vec![imm], of: None }
            }
            None => Sort::Param(kind),
        }
    }

    fn macro_arguments(&mut self, sub: usize) -> Checked<()> {
        for param in &self.model.subs[sub].params {
            let var = self.add_var(param.span, self.sort_of_kind(param.kind))?;
            self.bind(&output::name_term(param.name.clone(), param.span), Meaning::Var(var))?;
        }
        // One case need not read every argument.
        self.bindings.values_mut().for_each(|binding| binding.used = true);
        Ok(())
    }

    fn guard(&mut self, term: &Term) -> Checked<()> {
        let expr = self.model.library.compile(term, self, Some(1))?;
        self.case.guards.push(Guard { expr, span: term.span, origin: GuardOrigin::Written });
        Ok(())
    }

    fn predicate_hook(&mut self, term: &Term) -> Checked<()> {
        let Some((name, args)) = term.as_call() else {
            return fault(term.span, "expected a call, such as `is_cheap(a)`");
        };
        let predicates = || {
            self.model
                .hooks
                .iter()
                .filter(|hook| hook.kind == HookKind::Predicate)
                .map(|hook| &*hook.name)
        };
        match self.lower.names.callables.get(name) {
            Some(&Callable::Hook(hook))
                if self.model.hooks[hook as usize].kind == HookKind::Predicate =>
            {
                let args = self.hook_arguments(hook, args, term.span)?;
                self.case.hooks.push(HookCall { hook, span: term.span, args });
                Ok(())
            }
            _ => Err(self.lower.names.unknown(
                "predicate hook",
                name,
                self.lower.head_span(term),
                predicates(),
            )),
        }
    }

    fn hook_arguments(&mut self, hook: u16, args: &[Term], span: Span) -> Checked<Vec<VarId>> {
        let hook = &self.model.hooks[hook as usize];
        if args.len() != hook.args.len() {
            return fault(
                span,
                format!(
                    "`{}` takes {}, not {}",
                    hook.name,
                    count(hook.args.len(), "argument"),
                    args.len()
                ),
            );
        }
        let argument = |(term, (name, wanted)): (&Term, &(Name, Name))| {
            let var = self.matched(term)?;
            let own = match self.sort(var) {
                Sort::Reg { .. } => "reg",
                Sort::Imm { .. } | Sort::Wide(_) | Sort::Float(_) => "imm",
                Sort::Inst => "inst",
                Sort::Operand(_) => "any",
                _ => return fault(term.span, "a hook cannot take this"),
            };
            if own == &**wanted || &**wanted == "any" && own != "inst" {
                return Ok(var);
            }
            fault(
                term.span,
                format!("the argument `{name}` of `{}` is `{wanted}`, and this is not", hook.name),
            )
        };
        args.iter().zip(&hook.args).map(argument).collect()
    }

    fn unused_names(&self) -> impl Iterator<Item = Diagnostic> {
        let unused = self.bindings.iter().filter(|(_, binding)| !binding.used);
        unused.map(|(name, binding)| {
            Diagnostic::new(binding.span, format!("`{name}` is never used"))
                .help(format!("if that is meant, write `_` or `_{name}`"))
        })
    }
}
