//! Whatever has a signature: instructions, generic opcodes, intrinsics, hooks, fragments and macros.

use super::super::names::Callable;
use super::super::terms::{Checked, Options, fault};
use super::super::{Lowerer, rule};
use super::{operands::distinct, room};
use crate::model::{GenericDecl, HookDecl, InstDecl, OperandKind, Param, Sub};
use crate::source::{Diagnostic, Name, Term};
use matcher_runtime::ir::{Effects, FOREIGN, Opcode, Role, opcode};
use matcher_runtime::table::{HookKind, frame};

/// The position of the cases among the arguments of a `Fragment` or `Macro`.
pub const CASES_AT: usize = 4;

const INST_OPTIONS: [&str; 13] = [
    "effects", "defs", "uses", "ties", "early", "defaults", "variadic", "needs", "sem", "inserter",
    "fixup", "becomes", "encoding",
];

const EFFECTS: [(&str, Effects); 9] = [
    ("load", Effects::LOAD),
    ("store", Effects::STORE),
    ("side_effect", Effects::SIDE_EFFECT),
    ("call", Effects::CALL),
    ("return", Effects::RETURN.union(Effects::NO_FALL_THROUGH)),
    ("branch", Effects::BRANCH),
    ("jump", Effects::BRANCH.union(Effects::NO_FALL_THROUGH)),
    ("fp_exception", Effects::FP_EXCEPTION),
    ("convergent", Effects::CONVERGENT),
];

fn position(params: &[Param], term: &Term, what: &str) -> Checked<usize> {
    let name = term.expect_name()?;
    params.iter().position(|param| param.name == *name).ok_or_else(|| {
        Diagnostic::new(term.span, format!("the instruction has no {what} `{name}`"))
            .suggest(name, params.iter().map(|param| &param.name))
    })
}

fn role(term: &Term) -> Checked<Role> {
    const REGISTERS: [&str; 8] = ["T0", "T1", "T2", "T3", "T4", "T5", "T6", "T7"];
    let mut choices: Vec<_> = REGISTERS.into_iter().zip((0..).map(Role::Value)).collect();
    choices.extend([
        ("imm", Role::Imm),
        ("float", Role::Float),
        ("symbol", Role::Symbol),
        ("frame", Role::Frame),
        ("block", Role::Block),
        ("intpred", Role::IntPredicate),
        ("floatpred", Role::FloatPredicate),
        ("any", Role::Other),
    ]);
    term.expect_choice("kind of generic operand", &choices)
}

impl Lowerer {
    fn next_opcode(&self, name: &Term) -> Checked<Opcode> {
        let own = self.model.insts.len() + self.model.generics.len();
        room(own, FOREIGN as usize - opcode::COUNT, "opcodes", name.span)?;
        Ok(Opcode((opcode::COUNT + own) as u16))
    }

    pub(in crate::lower) fn inst(&mut self, term: &Term) -> Checked<()> {
        let ([name, results, inputs], options) =
            term.expect_form("Inst(NAME, {results}, {inputs}, {options})", &INST_OPTIONS)?;
        let (results, inputs) = (self.signature(results)?, self.signature(inputs)?);
        distinct(results.iter().chain(&inputs))?;
        let is_class =
            |kind: OperandKind| kind == OperandKind { class: kind.class, ..OperandKind::default() };
        if let Some(result) = results.iter().find(|result| !is_class(result.kind)) {
            return fault(result.span, "a result is a register, so its kind must be a class");
        }
        let mut inst = InstDecl {
            name: name.expect_name()?.clone(),
            span: name.span,
            defaults: vec![None; inputs.len()],
            ties: Vec::new(),
            early: options
                .list("early")
                .iter()
                .map(|term| position(&results, term, "result"))
                .collect::<Checked<_>>()?,
            results,
            inputs,
            implicit_defs: self.names.register_list(options.list("defs"))?,
            implicit_uses: self.names.register_list(options.list("uses"))?,
            effects: Effects::empty(),
            load_bytes: None,
            store_bytes: None,
            partial: false,
            pseudo: false,
            variadic: options.flag("variadic", false)?,
            needs: self.needs(options)?,
            hook: self.finishing_hook(options)?,
            becomes: options.get("becomes").map(|name| self.final_inst(name)).transpose()?,
            sem: options.get("sem").cloned(),
            encoding: options.get("encoding").cloned(),
            expanded: false,
        };
        if let Some(place) = options.place("needs") {
            self.check_possible(&inst.needs, "the instruction", place)?;
        }
        options.list("effects").iter().try_for_each(|effect| add_effect(&mut inst, effect))?;
        for (input, result) in options.map("ties")? {
            let tie = (
                position(&inst.inputs, input, "input")?,
                position(&inst.results, result, "result")?,
            );
            let bits = |param: &Param| param.kind.class.map(|class| self.model.class(class).bits);
            if bits(&inst.inputs[tie.0]) != bits(&inst.results[tie.1]) {
                return fault(input.span, "tied operands must be registers of one width");
            }
            inst.ties.push(tie);
        }
        for (input, value) in options.map("defaults")? {
            let input = position(&inst.inputs, input, "input")?;
            inst.defaults[input] =
                Some(rule::lower_default(self, value, &inst.inputs[input], &inst.name)?);
        }
        let opcode = self.next_opcode(name)?;
        self.names.callables.declare(name, Callable::Opcode(opcode))?;
        self.model.insts.push(inst);
        Ok(())
    }

    /// An instruction that has been declared, and that does not itself become another.
    fn final_inst(&self, name: &Term) -> Checked<Opcode> {
        match self.names.callables.get(name.expect_name()?) {
            Some(&Callable::Opcode(opcode))
                if self.model.inst(opcode).is_some_and(|inst| inst.becomes.is_none()) =>
            {
                Ok(opcode)
            }
            _ => fault(name.span, "expected an earlier `Inst` that has no `becomes` of its own"),
        }
    }

    /// The hook that an instruction names. Naming one declares it, and instructions may share it.
    fn finishing_hook(&mut self, options: Options) -> Checked<Option<u16>> {
        let (name, kind) = match (options.get("inserter"), options.get("fixup")) {
            (None, None) => return Ok(None),
            (Some(name), None) => (name, HookKind::Inserter),
            (None, Some(name)) => (name, HookKind::Fixup),
            (Some(_), Some(fixup)) => {
                return fault(fixup.span, "an instruction has an inserter or a fix-up, not both");
            }
        };
        match self.names.callables.get(name.expect_name()?) {
            Some(&Callable::Hook(hook)) if self.model.hooks[hook as usize].kind == kind => {
                Ok(Some(hook))
            }
            _ => self.add_hook(name, kind, Vec::new(), Vec::new()).map(Some),
        }
    }

    fn add_hook(
        &mut self,
        name: &Term,
        kind: HookKind,
        args: Vec<(Name, Name)>,
        results: Vec<Param>,
    ) -> Checked<u16> {
        let hook = self.model.hooks.len() as u16;
        room(hook.into(), u16::MAX.into(), "hooks", name.span)?;
        let own = self.names.callables.declare(name, Callable::Hook(hook))?;
        self.model.hooks.push(HookDecl { name: own, span: name.span, kind, args, results });
        Ok(hook)
    }

    pub(in crate::lower) fn hook(&mut self, term: &Term) -> Checked<()> {
        const USAGE: &str = "Hook(name, predicate, pattern or renderer, {operands})";
        const KINDS: [(&str, HookKind); 3] = [
            ("predicate", HookKind::Predicate),
            ("pattern", HookKind::Pattern),
            ("renderer", HookKind::Renderer),
        ];
        let Some((_, [name, kind, operands, ..])) = term.as_call() else {
            return fault(term.span, format!("expected `{USAGE}`"));
        };
        let kind = kind.expect_choice("kind of hook", &KINDS)?;
        let argument = |(name, sort): &(Term, Term)| {
            sort.expect_choice(
                "kind of argument",
                &["reg", "imm", "inst", "any"].map(|word| (word, ())),
            )?;
            Ok((name.expect_name()?.clone(), sort.expect_name()?.clone()))
        };
        let args = if kind == HookKind::Pattern {
            Vec::new()
        } else {
            operands.expect_map()?.iter().map(argument).collect::<Checked<_>>()?
        };
        let results = if kind == HookKind::Renderer {
            let ([_, _, _, result], _) =
                term.expect_form("Hook(name, renderer, {arguments}, kind)", &[])?;
            vec![Param {
                name: "result".into(),
                span: result.span,
                kind: self.operand_kind(result)?,
                group: None,
            }]
        } else {
            term.expect_form::<3>(USAGE, &[])?;
            if kind == HookKind::Pattern { self.signature(operands)? } else { Vec::new() }
        };
        room(args.len(), 65, "arguments to a hook", operands.span)?;
        self.add_hook(name, kind, args, results).map(drop)
    }

    fn generic_decl(
        &self,
        [name, results, inputs]: [&Term; 3],
        options: Options,
        intrinsic: bool,
    ) -> Checked<GenericDecl> {
        let mut decl = GenericDecl {
            name: name.expect_name()?.clone(),
            span: name.span,
            mir: name.expect_name()?.clone(),
            opcode: self.next_opcode(name)?,
            defs: results.expect_map()?.len(),
            roles: Vec::new(),
            operand_names: Vec::new(),
            effects: Effects::empty(),
            sem: options.get("sem").cloned(),
        };
        for (key, kind) in results.expect_map()?.iter().chain(inputs.expect_map()?) {
            let (own, role) = (key.expect_name()?, role(kind)?);
            if decl.roles.len() < decl.defs && role.type_index().is_none() {
                return fault(
                    kind.span,
                    "a result is a register, so its kind must be one of `T0` to `T7`",
                );
            }
            if decl.operand_names.contains(own) {
                return fault(key.span, format!("the operand `{own}` is declared twice"));
            }
            room(decl.roles.len(), 64, "operands to an opcode", key.span)?;
            decl.roles.push(role);
            decl.operand_names.push(own.clone());
        }
        let choices = [&EFFECTS[..], &[("commutes", Effects::COMMUTES)]].concat();
        for effect in options.list("effects") {
            if effect.as_call().is_some() {
                return fault(
                    effect.span,
                    "an effect of a generic opcode has no size: its pattern gives `size`",
                );
            }
            decl.effects |= effect.expect_choice("effect", &choices)?;
            let swappable =
                matches!(decl.roles[decl.defs..], [first, second, ..] if first == second);
            if decl.effects.contains(Effects::COMMUTES) && !swappable {
                return fault(effect.span, "to commute, the first two inputs must be of one kind");
            }
        }
        if intrinsic {
            decl.roles.insert(decl.defs, Role::Intrinsic);
            decl.operand_names.insert(decl.defs, "_".into());
        }
        Ok(decl)
    }

    pub(in crate::lower) fn generic(&mut self, term: &Term) -> Checked<()> {
        let (parts, options) = term
            .expect_form("Generic(G_NAME, {results}, {inputs}, {options})", &["effects", "sem"])?;
        let decl = self.generic_decl(parts.each_ref(), options, false)?;
        self.names.callables.declare(&parts[0], Callable::Opcode(decl.opcode))?;
        self.model.generics.push(decl);
        Ok(())
    }

    pub(in crate::lower) fn intrinsic(&mut self, term: &Term) -> Checked<()> {
        const USAGE: &str = "Intrinsic(name, \"llvm.name\", {results}, {inputs}, {options})";
        let ([name, mir, results, inputs], options) =
            term.expect_form(USAGE, &["effects", "sem"])?;
        let mut decl = self.generic_decl([name, results, inputs], options, true)?;
        decl.mir = mir.expect_string()?.clone();
        if let Some(other) = self.model.intrinsics.iter().find(|other| other.mir == decl.mir) {
            return Err(super::super::names::twice("intrinsic", &decl.mir, mir.span, other.span));
        }
        decl.opcode = match (
            decl.effects.contains(Effects::CONVERGENT),
            decl.effects.intersects(Effects::BARRIER | Effects::LOAD),
        ) {
            (false, false) => opcode::G_INTRINSIC,
            (false, true) => opcode::G_INTRINSIC_W_SIDE_EFFECTS,
            (true, false) => opcode::G_INTRINSIC_CONVERGENT,
            (true, true) => opcode::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS,
        };
        room(self.model.intrinsics.len(), FOREIGN as usize, "intrinsics", name.span)?;
        self.names
            .callables
            .declare(name, Callable::Intrinsic(self.model.intrinsics.len() as u16))?;
        self.model.intrinsics.push(decl);
        Ok(())
    }

    /// Declares a fragment or macro. Its cases come later, since they may call any other.
    pub(in crate::lower) fn sub(&mut self, term: &Term) -> Checked<()> {
        let is_macro = term.as_call().is_some_and(|(head, _)| &**head == "Macro");
        let ([name, second, third, contract, _], options) = if is_macro {
            term.expect_form(
                "Macro(Name, {arguments}, class, \"contract\", [cases], {options})",
                &["shortest", "depth"],
            )?
        } else {
            term.expect_form(
                "Fragment(Name, type, {results}, \"contract\", [cases], {options})",
                &["sets"],
            )?
        };
        let mut sub = Sub {
            name: name.expect_name()?.clone(),
            span: name.span,
            params: self.signature(if is_macro { second } else { third })?,
            result: is_macro.then(|| self.names.class(third)).transpose()?,
            types: Vec::new(),
            bank: None,
            contract: (!contract.is_word("_"))
                .then(|| contract.expect_string().map(|_| contract.clone()))
                .transpose()?,
            cases: Vec::new(),
            sets: self.names.register_list(options.list("sets"))?,
            clobbers: Vec::new(),
            depth: options.int("depth", 1..=frame::MAX_DEPTH)?.unwrap_or(if is_macro {
                8
            } else {
                frame::MAX_DEPTH
            }),
            shortest: options.flag("shortest", false)?,
            builds: is_macro,
            folds_load: false,
        };
        if !is_macro {
            let mut types = second;
            if let Some((bank, [inner])) = second.as_call() {
                let unknown = || {
                    self.names.unknown(
                        "bank",
                        bank,
                        self.head_span(second),
                        self.names.banks.names(),
                    )
                };
                (sub.bank, types) = (Some(*self.names.banks.get(bank).ok_or_else(unknown)?), inner);
            }
            sub.types = self.names.type_list(types)?;
            rule::kinds_of_types(&self.model, &sub.types, types.span)?;
        }
        room(self.model.subs.len(), u16::MAX.into(), "fragments and macros", name.span)?;
        self.names.callables.declare(name, Callable::Sub(self.model.subs.len()))?;
        self.model.subs.push(sub);
        Ok(())
    }
}

fn add_effect(inst: &mut InstDecl, term: &Term) -> Checked<()> {
    let (effect, bytes) = match term.as_call() {
        Some((head, [bytes])) if &**head == "load" => {
            (Effects::LOAD, Some((&mut inst.load_bytes, bytes)))
        }
        Some((head, [bytes])) if &**head == "store" => {
            (Effects::STORE, Some((&mut inst.store_bytes, bytes)))
        }
        _ => (
            term.expect_choice(
                "effect",
                &[&EFFECTS[..], &[("pseudo", Effects::empty())]].concat(),
            )?,
            None,
        ),
    };
    match bytes {
        Some((_, bytes)) if bytes.is_word("part") => inst.partial = true,
        Some((size, bytes)) => *size = Some(bytes.expect_int(1..=4096)?),
        None => {}
    }
    inst.effects |= effect;
    inst.pseudo |= effect.is_empty();
    Ok(())
}
