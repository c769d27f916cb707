//! Says what the plain matcher found, in the terms that the rule's author wrote.

use crate::plain_matcher::{Bound, Miss, Obstacle, PlainMatcher, Reason};
use matcher_gen::model::{Case, GuardOrigin, Model, Sort, VarId};
use matcher_gen::source::Span;
use matcher_runtime::ir::{Flags, Function, Inst, OperandValue, SymbolKind};
use matcher_runtime::table::{Input, Property};

/// The most characters of a rule's text that are quoted in a sentence.
const MAX_QUOTED: usize = 80;

/// A rule's name, file and line.
pub fn rule_name(model: &Model, rule: usize) -> String {
    let rule = &model.rules[rule];
    format!("{} ({})", rule.name, place(model, rule.span))
}

/// An expansion's rule, row, file and line.
pub fn case_name(model: &Model, case: usize) -> String {
    let Case { rule, label, .. } = &model.cases[case];
    let rule = &model.rules[*rule];
    let row = if label.is_empty() { String::new() } else { format!(" [{label}]") };
    format!("{}{row} ({})", rule.name, place(model, rule.span))
}

fn place(model: &Model, span: Span) -> String {
    format!("{}:{}", model.sources.path(span.file), model.sources.line_column(span).0)
}

/// A term on one line, cut short if it is long.
pub(crate) fn quote(model: &Model, span: Span) -> String {
    let words: Vec<_> = model.sources.snippet(span).trim_matches('"').split_whitespace().collect();
    let text = words.join(" ");
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

fn number(value: i128) -> String {
    match value.unsigned_abs() {
        0..=0xffff => value.to_string(),
        size if value < 0 => format!("-{size:#x}"),
        size => format!("{size:#x}"),
    }
}

/// What a variable stands for. A register has the number of its id.
pub(crate) fn show_bound(model: &Model, function: &Function, bound: Bound) -> String {
    let operand = match bound {
        Bound::Unset => return "a new value".into(),
        Bound::Number(value) => return number(value),
        Bound::Inst(inst) => return model.opcode_name(function.opcode(inst)).into(),
        Bound::Rest(inst, first) => {
            return format!("{} operands", function.operands(inst).len() - first);
        }
        Bound::Operand(operand) => operand,
    };
    let foreign = |id| function.name(id).unwrap_or("?");
    match function.value(operand) {
        OperandValue::Reg(reg) => format!("%{}", reg.0),
        OperandValue::Phys(reg) => {
            let declared = model.registers.get(usize::from(reg.0));
            format!("${}", declared.map_or(foreign(reg.0), |declared| &declared.name))
        }
        OperandValue::NoReg => "$noreg".into(),
        OperandValue::Imm(value) => number(value),
        OperandValue::Constant(constant) => format!("{:#x}", constant.bits),
        OperandValue::Predicate(predicate) => predicate.name().into(),
        OperandValue::Intrinsic(id) => {
            model.intrinsics.get(usize::from(id)).map_or(foreign(id), |own| &own.mir).into()
        }
        OperandValue::Block(_) => "a block".into(),
        OperandValue::Frame(number) => format!("%stack.{number}"),
        OperandValue::FixedFrame(number) => format!("%fixed-stack.{number}"),
        OperandValue::Symbol(symbol, flag) => {
            let mut text = match symbol.kind {
                SymbolKind::Global(name) | SymbolKind::External(name) | SymbolKind::Label(name) => {
                    function.text(name).into()
                }
                SymbolKind::JumpTable(number) => format!("%jump-table.{number}"),
                SymbolKind::ConstantPool(number) => format!("%const.{number}"),
                _ => "a symbol".into(),
            };
            if symbol.offset != 0 {
                text += &format!(" + {}", symbol.offset);
            }
            if flag != 0 {
                let own = model.symbol_flags.get(usize::from(flag) - 1);
                text += &format!(" with flag {}", own.map_or(foreign(flag), |own| &own.name));
            }
            text
        }
        OperandValue::SubregIndex(index) => format!("subregister index {index}"),
        OperandValue::RegMask(text) | OperandValue::Opaque(text) => function.text(text).into(),
        _ => "another sort of operand".into(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Why a case does not apply, as a clause.
pub(super) fn why(matcher: &PlainMatcher, function: &Function, miss: &Miss) -> String {
    let model = matcher.model;
    Wording { matcher, model, function, case: &model.cases[miss.case], miss }.reason()
}

struct Wording<'a> {
    matcher: &'a PlainMatcher<'a>,
    model: &'a Model,
    function: &'a Function,
    case: &'a Case,
    miss: &'a Miss,
}

impl Wording<'_> {
    fn term(&self) -> String {
        quote(self.model, self.miss.span)
    }

    /// A variable's name, or else the term that it stands for.
    fn name(&self, var: VarId) -> String {
        let var = self.case.var(var);
        var.name.as_ref().map_or_else(|| quote(self.model, var.span), |name| name.to_string())
    }

    fn value(&self, var: VarId) -> String {
        show_bound(self.model, self.function, self.miss.bound[var.0 as usize])
    }

    fn opcode(&self, inst: Inst) -> &str {
        let opcode = self.function.opcode(inst);
        self.function.name(opcode.0).unwrap_or_else(|| self.model.opcode_name(opcode))
    }

    fn reg(&self, var: VarId) -> Option<&matcher_runtime::ir::RegData> {
        let Bound::Operand(operand) = self.miss.bound[var.0 as usize] else { return None };
        self.function.reg_of(operand)
    }

    fn def(&self, var: VarId) -> Option<Inst> {
        self.reg(var)?.def()
    }

    fn reason(&self) -> String {
        let (model, term) = (self.model, self.term());
        let origin = |var| self.def(var).map_or("no instruction", |def| self.opcode(def));
        match self.miss.reason {
            Reason::Features(ref unmet) => {
                format!("it would apply {}", model.condition_text(unmet))
            }
            Reason::Kind(var) => self.kind(var),
            Reason::Uses(var) => {
                let uses = self.reg(var).map_or(0, |reg| reg.uses() as usize);
                let unused = matches!(self.case.var(var).sort, Sort::Reg { uses: Some(0), .. });
                let wanted = if unused { "none" } else { "one" };
                format!("{} has {}, not {wanted}", self.name(var), counted(uses, "use"))
            }
            Reason::Range(var) => self.range(var),
            Reason::Differs(var, _) => format!("the two {} are not the same", self.name(var)),
            Reason::Def { var, opcode, result }
                if self.def(var).is_some_and(|def| self.function.opcode(def) == opcode) =>
            {
                format!("{term} is result {result} of {}, and the operand is another", origin(var))
            }
            Reason::Def { var, opcode, .. } => {
                format!("{term} needs a {}, and finds {}", model.opcode_name(opcode), origin(var))
            }
            Reason::Count(inst) => {
                let results = counted(self.function.defs(inst).len(), "result");
                let inputs = counted(self.function.inputs(inst).len(), "input");
                format!("the {} has {results} and {inputs}, unlike {term}", self.opcode(inst))
            }
            Reason::NotConstant { var, float } => {
                let wanted = if float { "a float constant" } else { "a constant" };
                format!("{term} needs {wanted}, and finds {}", origin(var))
            }
            Reason::Other(var) => format!("{term} finds {}", self.value(var)),
            Reason::NotAllSame(inst) => {
                format!("the operands of the {} are not all the same", self.opcode(inst))
            }
            Reason::Access { inst, size } => self.access(inst, size),
            Reason::Flags { inst, missing, unwanted } => {
                let (verb, flags) =
                    if missing.is_empty() { ("has", unwanted) } else { ("lacks", missing) };
                let names = Flags::NAMES.iter().filter(|(flag, _)| flags.contains(*flag));
                let names: Vec<_> = names.map(|(_, name)| *name).collect();
                format!("the {} {verb} {}", self.opcode(inst), names.join(" and "))
            }
            Reason::Fold(inst, obstacle) => {
                let because = match obstacle {
                    Obstacle::OtherBlock => "it is in another block".into(),
                    Obstacle::Ordered => "it is atomic, or its access is unknown".into(),
                    Obstacle::TooFar => "it is volatile, and too far above".into(),
                    Obstacle::Shared => "its value has another user".into(),
                    Obstacle::Barrier(other) => format!("a {} lies between", self.opcode(other)),
                };
                format!("the {} cannot be folded: {because}", self.opcode(inst))
            }
            Reason::Guard(index) => self.guard(index),
            Reason::Hook(hook) => {
                format!("it depends on the hook {}", model.hooks[usize::from(hook)].name)
            }
            Reason::NoCase { sub, ref nearest } => {
                let nearest = nearest.iter().map(|miss| {
                    let name = &model.rules[model.cases[miss.case].rule].name;
                    format!(" (in {name}, {})", why(self.matcher, self.function, miss))
                });
                format!(
                    "no case of {} applies{}",
                    model.subs[sub].name,
                    nearest.collect::<String>()
                )
            }
            Reason::TooDeep(sub) => format!("{} would nest too deeply", model.subs[sub].name),
        }
    }

    fn kind(&self, var: VarId) -> String {
        let name = self.name(var);
        let (Some(reg), Sort::Reg { types, kinds, .. }) = (self.reg(var), &self.case.var(var).sort)
        else {
            return format!("{name} is {}, not a virtual register", self.value(var));
        };
        let rows = || self.model.kinds_in(kinds.unwrap_or_default()).map(|(_, row)| row);
        let bank = |bank: matcher_runtime::ir::Bank| {
            bank.index().map_or("no bank".into(), |index| self.model.banks[index].name.to_string())
        };
        let banks: Vec<_> =
            rows().filter(|row| row.ty == reg.ty()).map(|row| bank(row.bank)).collect();
        if !banks.is_empty() {
            return format!("{name} is in {}, not {}", bank(reg.bank()), banks.join(" or "));
        }
        let mut wanted: Vec<_> =
            if kinds.is_some() { rows().map(|row| row.ty).collect() } else { types.clone() };
        wanted.sort();
        wanted.dedup();
        let wanted: Vec<_> = wanted.iter().map(ToString::to_string).collect();
        format!("{name} is {}, not {}", reg.ty(), wanted.join(" or "))
    }

    fn range(&self, var: VarId) -> String {
        let (variable, value) = (self.case.var(var), self.value(var));
        let Sort::Imm { range: (low, high), ref kinds, .. } = variable.sort else { return value };
        let name = variable.name.as_deref().unwrap_or("the constant");
        let excludes = |kind: &&matcher_gen::model::Immediate| {
            let range = kind.range.0.into()..=kind.range.1.into();
            matches!(self.miss.bound[var.0 as usize], Bound::Number(n) if !range.contains(&n))
        };
        match kinds.iter().map(|&kind| &self.model.immediates[kind]).find(excludes) {
            Some(kind) => format!("{name} is {value}, outside {}", kind.name),
            None if low == high => format!("{name} is {value}, not {}", number(low.into())),
            None => format!("{name} is {value}, outside {low}..={high}"),
        }
    }

    fn access(&self, inst: Inst, size: bool) -> String {
        let (opcode, term) = (self.opcode(inst), self.term());
        match self.function.memory(inst) {
            [memory] if size => {
                let bytes = counted(memory.bits.div_ceil(8) as usize, "byte");
                format!("the {opcode} accesses {bytes}, unlike {term}")
            }
            [memory] => format!("the {opcode} is {}, unlike {term}", memory.ordering.name()),
            all => format!("the {opcode} has {}, not one", counted(all.len(), "memory operand")),
        }
    }

    fn guard(&self, index: usize) -> String {
        let guard = &self.case.guards[index];
        let read = |id| self.matcher.read(self.function, &self.miss.bound, id);
        let facts = guard.expr.inputs().into_iter().map(|id| {
            let Input { subject, property } = Input::from_id(id);
            let (var, value) = (VarId(subject), read(id));
            let (function, value) = match property {
                Property::Value => return format!("{} is {}", self.name(var), self.value(var)),
                Property::Width => ("width", value.to_string()),
                Property::KnownZeros => ("known_zeros", format!("{value:#x}")),
                Property::KnownOnes => ("known_ones", format!("{value:#x}")),
                Property::SignBits => ("sign_bits", value.to_string()),
                Property::Uses => ("uses", value.to_string()),
                Property::Offset => ("offset", number(value as i128)),
                Property::DsoLocal => ("dso_local", (value != 0).to_string()),
                Property::ThreadLocal => ("thread_local", (value != 0).to_string()),
                Property::ExternWeak => ("extern_weak", (value != 0).to_string()),
                Property::IsFunction => ("is_function", (value != 0).to_string()),
                Property::SymbolAlign | Property::MemoryAlign => ("align", value.to_string()),
                Property::TlsModel => ("tls_model", value.to_string()),
                Property::SymbolSize => ("size", value.to_string()),
                Property::MemoryBits => ("memory_bits", value.to_string()),
                Property::MemorySpace => ("space", value.to_string()),
                Property::Volatile => ("volatile", (value != 0).to_string()),
                Property::Invariant => ("invariant", (value != 0).to_string()),
                Property::NonTemporal => ("non_temporal", (value != 0).to_string()),
            };
            format!("{function}({}) is {value}", self.name(var))
        });
        let facts = facts.collect::<Vec<_>>().join(", ");
        match &guard.origin {
            GuardOrigin::Written if facts.is_empty() => format!("{} is false", self.term()),
            GuardOrigin::Written => format!("{} is false: {facts}", self.term()),
            GuardOrigin::Kind(value, kind) => {
                let kind = &self.model.immediates[*kind].name;
                match value.as_input() {
                    Some(_) => format!("{facts}, outside {kind}"),
                    None => {
                        let value = number((value.eval(read) as i64).into());
                        format!("{} is {value}, outside {kind}", self.term())
                    }
                }
            }
        }
    }
}
