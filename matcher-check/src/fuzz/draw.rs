//! Draws code in the shape of a pattern. Guards are left to the search.

use super::dice::Dice;
use super::legal;
use super::sketch::{Address, Arg, Form as RegForm, Line, Sketch};
use matcher_gen::model::{
    Case, Condition, Form, InstPattern, Model, Owner, Pattern, Setting, Sort, Value, VarId,
};
use matcher_runtime::ir::{
    Bank, Constant, Effects, Format, Opcode, Predicate, Reg, Role, SymbolFacts, Type, opcode,
};
use matcher_runtime::{Features, table::Feature};

/// How deeply fragments are drawn within fragments.
const MAX_NESTING: usize = 8;

/// Draws `path[0]`, a rule's case. Where a fragment has a case in `path`, that one is drawn.
pub(super) fn draw(
    model: &Model,
    path: &[usize],
    hints: &[i128],
    dice: &mut Dice,
) -> Option<Sketch> {
    let case = &model.cases[path[0]];
    let sketch = Sketch { combines: case.owner == Owner::Combine, ..Sketch::default() };
    let needs = Condition::ALWAYS;
    let mut artist = Artist { model, path, hints, dice, sketch, needs, nesting: 0 };
    let mut frame = artist.enter(case);
    let pattern = frame.pattern;
    artist.instruction(&mut frame, pattern.inst()?)?;
    let Artist { mut sketch, mut needs, .. } = artist;
    sketch.root = sketch.lines.len().checked_sub(1)?;
    for (var, arg) in case.vars.iter().zip(&frame.args) {
        let (Sort::Reg { uses, .. }, Some(Arg::Reg(reg))) = (&var.sort, *arg) else { continue };
        let of_root = sketch.lines[sketch.root].results().any(|result| result == reg);
        let has = sketch.lines.iter().flat_map(Line::reads).filter(|&read| read == reg).count();
        for _ in has..uses.map_or(of_root.into(), |uses| uses as usize) {
            sketch.insert(sketch.root + usize::from(of_root), Line::sink(Arg::Reg(reg)));
        }
    }
    path.iter().for_each(|&case| needs.require(&model.cases[case].needs));
    sketch.features = features(model, &needs, dice);
    Some(sketch)
}

/// A set of features that a user could ask for. It meets `needs`, if any does.
pub(super) fn features(model: &Model, needs: &Condition, dice: &mut Dice) -> Features {
    let declared = || (0..).map(Feature).zip(&model.features);
    let words: Vec<_> = model.features.chunks(64).map(|_| dice.word()).collect();
    let is_drawn = |own: &Feature| words[usize::from(own.0) / 64] >> (own.0 % 64) & 1 != 0;
    let any: Features = declared().map(|(own, _)| own).filter(is_drawn).collect();
    let (base, none) = (model.base_features, Features::NONE);
    let wanted = dice.of([base, base, base | any, base | any, any, !none, none]);
    let Setting { on, off } =
        model.satisfy(needs, &Setting::default(), &wanted).unwrap_or_default();
    let free = declared().filter(|(own, decl)| wanted.has(*own) && !decl.implies.intersects(off));
    free.fold(on, |set, (_, decl)| set | decl.implies)
}

/// A symbol with any facts.
pub(super) fn address(opcode: Opcode, hints: &[i128], dice: &mut Dice) -> Address {
    let function = dice.one_in(6);
    let thread_local = !function && dice.one_in(8);
    let facts = SymbolFacts {
        dso_local: !dice.one_in(3),
        thread_local,
        tls_model: if thread_local { dice.of([1, 2, 3, 4]) } else { 0 },
        extern_weak: dice.one_in(6),
        function,
        align_log2: if function { 0 } else { dice.below(6) as u8 },
        size: if function { 0 } else { dice.of([1, 4, 8, 64, 4096, 1 << 20]) },
    };
    let offset = if dice.one_in(3) { dice.number_in((-64, 1 << 21), hints) as i64 } else { 0 };
    Address { opcode, offset, facts }
}

pub(super) fn predicate(role: Role, dice: &mut Dice) -> Predicate {
    match role {
        Role::FloatPredicate => Predicate(dice.below(Predicate::FLOAT_NAMES.len()) as u8),
        _ => Predicate(Predicate::EQ.0 + dice.below(Predicate::INT_NAMES.len()) as u8),
    }
}

struct Artist<'a, 'd> {
    model: &'a Model,
    path: &'a [usize],
    hints: &'a [i128],
    dice: &'a mut Dice<'d>,
    sketch: Sketch,
    needs: Condition,
    nesting: usize,
}

/// The operands drawn so far for the variables of one case.
struct Frame<'a> {
    case: &'a Case,
    pattern: &'a Pattern,
    args: Vec<Option<Arg>>,
    /// Each fragment drawn so far, with its results and its register.
    fragments: Vec<(usize, &'a [VarId], Reg)>,
}

impl<'a> Artist<'a, '_> {
    fn enter(&mut self, case: &'a Case) -> Frame<'a> {
        self.needs.require(&case.needs);
        let pattern = &case.variants[self.dice.below(case.variants.len())];
        Frame { case, pattern, args: vec![None; case.vars.len()], fragments: Vec::new() }
    }

    /// Gives a register variable a new register, unless it has one. `like` is a neighbour's form.
    fn register(
        &mut self,
        frame: &mut Frame,
        var: VarId,
        role: Role,
        like: Option<RegForm>,
    ) -> Option<Reg> {
        if let Some(arg) = frame.args[var.0 as usize] {
            return arg.reg();
        }
        let Sort::Reg { group, ref types, .. } = frame.case.var(var).sort else { return None };
        let kin = frame.case.vars.iter().zip(&frame.args).find_map(|(var, arg)| match var.sort {
            Sort::Reg { group: other, .. } if other == group => {
                Some(self.sketch.form((*arg)?.reg()?))
            }
            _ => None,
        });
        let unbanked =
            self.sketch.combines && self.model.kinds.iter().any(|row| row.bank == Bank::NONE);
        let forms = self.model.kinds.iter().map(|row| (row.ty, row.bank)).filter(|&form| {
            (form.1 == Bank::NONE) == unbanked
                && role.admits(form.0)
                && kin.is_none_or(|kin| kin.0 == form.0)
                && admits(self.model, frame.case, var, form)
        });
        let mut form = self.dice.choose(forms.clone())?;
        if !self.dice.one_in(8) {
            // A bank is most likely to be served where the neighbours or the default put the type.
            let usual = forms.clone().find(|other| other.0 == form.0);
            form = forms.clone().find(|&other| Some(other) == kin.or(like)).or(usual)?;
            // A constant may have any type, and is least likely to be invalid with its user's or as a lane.
            if let (true, Some((ty, _))) = (types.is_empty() && kin.is_none(), like) {
                let fitting = forms.filter(|other| other.0 == ty || other.0 == ty.element());
                form = self.dice.choose(fitting).filter(|_| !self.dice.one_in(4)).unwrap_or(form);
            }
        }
        let reg = self.sketch.add_reg(form);
        frame.args[var.0 as usize] = Some(Arg::Reg(reg));
        Some(reg)
    }

    fn push(&mut self, opcode: Opcode, result: Reg, inputs: &[Arg]) {
        self.sketch.lines.push(Line::new(opcode, 1, [&[Arg::Reg(result)], inputs].concat()));
    }

    fn operand(
        &mut self,
        frame: &mut Frame<'a>,
        pattern: &'a Pattern,
        role: Role,
        like: Option<RegForm>,
        user: Opcode,
    ) -> Option<Arg> {
        let var = pattern.var;
        if let Some(arg) = frame.args[var.0 as usize] {
            return Some(arg);
        }
        let arg = match (&pattern.form, role) {
            (&Form::Predicate(predicate), _) => Arg::Predicate(predicate),
            (&Form::Intrinsic(id), _) => Arg::Intrinsic(id),
            (&Form::Physical(reg), _) => Arg::Phys(reg),
            (&Form::Symbol(flag), _) => self.symbol(user, flag),
            (_, Role::Symbol) => self.symbol(user, 0),
            (_, Role::IntPredicate | Role::FloatPredicate) => {
                Arg::Predicate(predicate(role, self.dice))
            }
            (_, Role::Block) if user == opcode::G_PHI => Arg::Previous,
            (_, Role::Block) => Arg::Exit,
            (_, Role::Frame) => Arg::Frame(self.dice.below(3) as u32),
            (_, Role::Float) => self.float(like?.0)?,
            (_, Role::Imm) => Arg::Number(0),
            (_, Role::Other | Role::Intrinsic) => Arg::Nothing,
            _ => return self.drawn_register(frame, pattern, role, like).map(Arg::Reg),
        };
        frame.args[var.0 as usize] = Some(arg).filter(|_| role != Role::Imm);
        Some(arg)
    }

    fn drawn_register(
        &mut self,
        frame: &mut Frame<'a>,
        pattern: &'a Pattern,
        role: Role,
        like: Option<RegForm>,
    ) -> Option<Reg> {
        // A repeated variable has its form written at only one of its places.
        let mut defining = pattern;
        frame.pattern.walk(&mut |other| {
            if other.var == pattern.var && defining.form == Form::Any {
                defining = other;
            }
        });
        if let Form::Fragment { sub, results, .. } = &defining.form
            && let Some(&(.., reg)) = frame.fragments.iter().find(|f| (f.0, f.1) == (*sub, results))
        {
            frame.args[pattern.var.0 as usize] = Some(Arg::Reg(reg));
            return Some(reg);
        }
        let reg = self.register(frame, pattern.var, role, like)?;
        self.define(frame, defining, reg)?;
        Some(reg)
    }

    fn symbol(&mut self, user: Opcode, flag: u16) -> Arg {
        self.sketch.symbols.push(address(user, self.hints, self.dice));
        Arg::Symbol(self.sketch.symbols.len() - 1, flag)
    }

    fn float(&mut self, ty: Type) -> Option<Arg> {
        let format = Format::float(self.model.lane_bits(ty))?;
        Some(Arg::Float(Constant { format, bits: self.dice.float(format.bits()) }))
    }

    /// Draws the lines that define `reg`.
    fn define(&mut self, frame: &mut Frame<'a>, pattern: &'a Pattern, reg: Reg) -> Option<()> {
        frame.args[pattern.var.0 as usize] = Some(Arg::Reg(reg));
        match &pattern.form {
            Form::Inst(inst) => {
                frame.args[inst.results.get(inst.result)?.0 as usize] = Some(Arg::Reg(reg));
                self.instruction(frame, inst)?;
            }
            &Form::Constant(value) => self.constant(frame, value, reg)?,
            Form::Through(inner) => {
                let form = self.sketch.form(reg);
                let fresh = frame.args[inner.var.0 as usize].is_none();
                if fresh && admits(self.model, frame.case, inner.var, form) && self.dice.one_in(2) {
                    return self.define(frame, inner, reg);
                }
                let source =
                    self.operand(frame, inner, Role::Value(0), Some(form), opcode::COPY)?;
                self.push(opcode::COPY, reg, &[source]);
            }
            Form::Fragment { sub, results, .. } => self.fragment(frame, *sub, results, reg)?,
            _ => {
                self.sketch.lines.insert(0, Line::new(opcode::COPY, 1, [Arg::Reg(reg), Arg::Input]))
            }
        }
        Some(())
    }

    fn fragment(
        &mut self,
        frame: &mut Frame<'a>,
        sub: usize,
        results: &'a [VarId],
        reg: Reg,
    ) -> Option<()> {
        let (model, form) = (self.model, self.sketch.form(reg));
        let cases = model.subs[sub].cases.iter().filter(|&&index| {
            let case = &model.cases[index];
            case.variants.first().is_some_and(|root| admits(model, case, root.var, form))
        });
        let wanted = cases.clone().find(|case| self.path.contains(case));
        let wanted = wanted.filter(|_| self.nesting < self.path.len());
        let case = &model.cases[*wanted.or_else(|| self.dice.choose(cases))?];
        let mut inner = self.enter(case);
        let pairs = results.iter().zip(&case.results).filter_map(|(outer, result)| {
            let Value::Var(own) = result.as_ref()?.value else { return None };
            Some((outer.0 as usize, own.0 as usize))
        });
        pairs.clone().for_each(|(outer, own)| inner.args[own] = frame.args[outer]);
        self.nesting += 1;
        let pattern = Some(inner.pattern).filter(|_| self.nesting <= MAX_NESTING)?;
        self.define(&mut inner, pattern, reg)?;
        self.nesting -= 1;
        pairs.for_each(|(outer, own)| frame.args[outer] = frame.args[outer].or(inner.args[own]));
        frame.fragments.push((sub, results, reg));
        Some(())
    }

    fn constant(&mut self, frame: &mut Frame, value: VarId, reg: Reg) -> Option<()> {
        let (ty, bank) = self.sketch.form(reg);
        let mut scalar = reg;
        if ty.is_vector() {
            let rows = self.model.kinds.iter().filter(|row| row.ty == ty.element());
            let rows = rows.filter(|row| (row.bank == Bank::NONE) == (bank == Bank::NONE));
            let bank = self.dice.choose(rows).map_or(bank, |row| row.bank);
            scalar = self.sketch.add_reg((ty.element(), bank));
        }
        if let Sort::Float(_) = frame.case.var(value).sort {
            let float = frame.args[value.0 as usize].or_else(|| self.float(ty))?;
            frame.args[value.0 as usize] = Some(float);
            self.push(opcode::G_FCONSTANT, scalar, &[float]);
        } else {
            let mut line = Line::new(opcode::G_CONSTANT, 1, [Arg::Reg(scalar), Arg::Number(0)]);
            self.number(frame, value, &mut line, 1)?;
            self.sketch.lines.push(line);
        }
        if ty.is_vector() {
            self.push(opcode::G_BUILD_VECTOR, reg, &vec![Arg::Reg(scalar); ty.lanes() as usize]);
        }
        Some(())
    }

    /// Fills in the immediate at `index` of a line.
    fn number(
        &mut self,
        frame: &mut Frame,
        var: VarId,
        line: &mut Line,
        index: usize,
    ) -> Option<()> {
        let (mut low, mut high) = legal::range(self.model, &self.sketch, line, index);
        if let Sort::Imm { range, .. } = frame.case.var(var).sort {
            (low, high) = (low.max(range.0.into()), high.min(range.1.into()));
        }
        let number = match frame.args[var.0 as usize] {
            Some(Arg::Number(number)) => Some(number).filter(|n| (low..=high).contains(n)),
            _ => (low <= high).then(|| self.dice.number_in((low, high), self.hints)),
        };
        line.args[index] = Arg::Number(number?);
        frame.args[var.0 as usize] = Some(line.args[index]);
        Some(())
    }

    fn instruction(&mut self, frame: &mut Frame<'a>, pattern: &'a InstPattern) -> Option<()> {
        let (model, opcode) = (self.model, pattern.opcode);
        let shape = model.shape(opcode, pattern.intrinsic)?;
        let mut line = Line::new(opcode, pattern.results.len(), []);
        for (index, &var) in pattern.results.iter().enumerate() {
            line.args.push(Arg::Reg(self.register(frame, var, shape.def(index), None)?));
        }
        let like = line.results().next().map(|reg| self.sketch.form(reg));
        for (index, input) in pattern.inputs.iter().enumerate() {
            if let Form::Rest { min, max } = input.form {
                self.rest(&mut line, min.into(), max.into())?;
                continue;
            }
            line.args.push(self.operand(frame, input, shape.input(index), like, opcode)?);
        }
        if pattern.all_same.is_some() {
            let count = self.parts(&line, line.args.last()?.reg()?)?;
            line.args.resize(line.defs + count, *line.args.last()?);
        }
        for (index, input) in (line.defs..).zip(&pattern.inputs) {
            if shape.input(index - line.defs) == Role::Imm {
                self.number(frame, input.var, &mut line, index)?;
            }
        }
        line.flags = pattern.flags;
        let accesses = legal::effects(model, &line).intersects(Effects::LOAD | Effects::STORE);
        if accesses || pattern.access.is_some() {
            let allowed = (pattern.access.unwrap_or(!0), pattern.bytes);
            line.memory = Some(legal::access(model, &self.sketch, &line, allowed, self.dice)?);
        }
        if opcode == opcode::G_PHI {
            self.sketch.lines.push(Line::new(opcode::BLOCK_HEAD, 0, []));
        }
        self.sketch.lines.push(line);
        Some(())
    }

    /// How many operands like `part` make up a line's result.
    fn parts(&self, line: &Line, part: Reg) -> Option<usize> {
        let (whole, part) = (self.sketch.form(line.results().next()?).0, self.sketch.form(part).0);
        let by_size = (self.model.bits(whole) / self.model.bits(part)).max(1);
        Some(if whole.is_vector() && !part.is_vector() { whole.lanes() } else { by_size } as usize)
    }

    /// Draws the remaining operands of a phi, or of an instruction that joins its operands.
    fn rest(&mut self, line: &mut Line, min: usize, max: usize) -> Option<()> {
        let (ty, bank) = self.sketch.form(line.results().next()?);
        if line.opcode == opcode::G_PHI {
            line.args.extend([Arg::Reg(self.sketch.add_input((ty, bank))), Arg::Previous]);
            return Some(());
        }
        let count = if ty.is_vector() { ty.lanes() as usize } else { min.max(2).min(max.max(1)) };
        let part = Type::scalar(self.model.bits(ty) / count as u32)?;
        let rows = self.model.kinds.iter().filter(|row| row.ty == part);
        let known = line.reads().next().map(|reg| self.sketch.form(reg));
        let form = known.or_else(|| Some((part, self.dice.choose(rows)?.bank)))?;
        loop {
            let input = self.sketch.add_input(form);
            line.args.push(Arg::Reg(input));
            if line.args.len() - line.defs >= self.parts(line, input)? {
                return Some(());
            }
        }
    }
}

/// Whether a register variable may have this type and bank.
fn admits(model: &Model, case: &Case, var: VarId, (ty, bank): RegForm) -> bool {
    let Sort::Reg { types, kinds, .. } = &case.var(var).sort else { return false };
    let among = |kinds| model.kinds_in(kinds).any(|(_, row)| row.ty == ty && row.bank == bank);
    (types.is_empty() || types.contains(&ty)) && kinds.is_none_or(among)
}
