//! Says what one operation does, in the names that the rules use. `%4` is slot 4.

use crate::{Compiled, Model};
use indexmap::IndexMap;
use matcher_runtime::ir::{Access, Flags, Kind, Opcode, Ordering};
use matcher_runtime::table::{Field, Flow, Op, Property, Span, Subject};

pub struct Entry {
    pub lines: Vec<String>,
    /// Where it may go next, each with when. The way on from a test that holds has no label.
    pub jumps: Vec<(String, u32)>,
}

pub struct Describer<'a> {
    pub model: &'a Model,
    pub compiled: &'a Compiled,
}

fn access_name(id: u32) -> String {
    let ordering =
        Ordering::ALL.get(id as usize / 8).filter(|&&ordering| ordering != Ordering::NotAtomic);
    let size =
        Access::SIZES.get(id as usize % 8).map_or("other".into(), |bytes| format!("{bytes}B"));
    ordering.map_or(size.clone(), |ordering| format!("{size} {}", ordering.name()))
}

/// Text from a rule file, on one line.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Describer<'_> {
    /// A member of a set, or a case of a switch.
    fn member(&self, subject: Subject, value: i64) -> String {
        let model = self.model;
        match subject {
            Subject::Kind => {
                model.kind(Kind(value as u8)).map_or("?".into(), |kind| model.kind_name(kind))
            }
            Subject::Access => access_name(value as u32),
            Subject::Opcode => model.opcode_name(Opcode(value as u16)).into(),
            Subject::Number(first) => (i64::from(first) + value).to_string(),
        }
    }

    fn set(&self, subject: Subject, members: impl Iterator<Item = i64>) -> String {
        members.map(|member| self.member(subject, member)).collect::<Vec<_>>().join(" | ")
    }

    fn range(&self, range: (i64, i64)) -> String {
        match range {
            (low, high) if low == high => low.to_string(),
            (i64::MIN, i64::MAX) => "of 64 bits".into(),
            (low, high) => format!("in {low}..={high}"),
        }
    }

    fn expr(&self, expr: u32) -> String {
        use matcher_runtime::{expr::Operator, table::Input};
        let table = self.compiled.target.table();
        let nodes = &table.nodes[table.exprs[expr as usize].range()];
        let inputs = nodes
            .iter()
            .filter(|node| node.operator == Operator::Input)
            .map(|node| Input::from_id(node.operands[0].into()));
        let inputs: Vec<_> =
            inputs.map(|input| format!("{:?} of %{}", input.property, input.subject)).collect();
        format!(
            "expression {expr} ({} operations on {})",
            nodes.len(),
            if inputs.is_empty() { "constants".into() } else { inputs.join(", ") }
        )
    }

    pub fn entry(&self, position: u32, op: Op) -> Entry {
        let (table, line) = (self.compiled.target.table(), op.describe(|field| self.field(field)));
        let (mut cases, mut fail) = (Vec::new(), None);
        op.fields(|field| match field {
            Field::Fail(distance) => fail = Some(distance),
            Field::Jumps(start, len, first, subject) => {
                let labels = (first.into()..).map(|value| self.member(subject, value));
                cases.extend(
                    labels.zip(table.jumps[Span(start, len.into()).range()].iter().copied()),
                );
            }
            Field::Cases(start, len, subject) => {
                let own = table.cases[Span(start, len.into()).range()].iter();
                cases.extend(own.map(|case| (self.member(subject, case.0.into()), case.1)));
            }
            _ => {}
        });
        match op.flow() {
            Flow::Next => cases.push((String::new(), 1)),
            Flow::Switch => {}
            Flow::End => return self.ending(position, line, fail),
        }
        let mut by_target = IndexMap::<u32, Vec<String>>::new();
        cases
            .into_iter()
            .filter(|&(ref label, distance)| label.is_empty() || Some(distance) != fail)
            .for_each(|(label, distance)| by_target.entry(distance).or_default().push(label));
        let jumps = by_target
            .into_iter()
            .map(|(distance, labels)| (labels.join(" | "), distance))
            .chain(fail.map(|fail| ("else".into(), fail)));
        Entry {
            lines: vec![line],
            jumps: jumps.map(|(label, distance)| (label, position + distance)).collect(),
        }
    }

    fn ending(&self, position: u32, mut verb: String, fail: Option<u32>) -> Entry {
        let Some(binding) = self.compiled.binding_at(position) else {
            return Entry { lines: vec![verb], jumps: Vec::new() };
        };
        let model = self.model;
        let case = &model.cases[binding.case];
        let (rule, mut jumps) = (&model.rules[case.rule], Vec::new());
        if let (Some(fail), crate::model::Owner::Sub(sub)) = (fail, case.owner)
            && model.subs[sub].shortest
        {
            jumps.push(("then".into(), position + fail));
            verb = "offer".into();
        }
        let commuted = if binding.variant == 0 { "" } else { ", commuted" };
        let mut lines =
            vec![format!("{verb} {} ({}{commuted})", rule.name, model.sources.location(rule.span))];
        let named = binding
            .slots
            .iter()
            .filter_map(|&(var, slot)| Some(format!("{} = %{slot}", case.var(var).name.as_ref()?)));
        let details = [
            ("for", one_line(&case.label)),
            ("with", named.collect::<Vec<_>>().join(", ")),
            ("=>", one_line(model.sources.snippet(case.output_span))),
        ];
        lines.extend(
            details
                .into_iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(word, text)| format!("{word} {text}")),
        );
        Entry { lines, jumps }
    }

    /// A field as it stands in its operation's words. Jumps and outputs are shown apart.
    fn field(&self, field: Field) -> String {
        let (model, table) = (self.model, self.compiled.target.table());
        match field {
            Field::Number(number) => number.to_string(),
            Field::Word(holds, yes, no) => if holds { yes } else { no }.into(),
            Field::Slots(slots) => {
                let mut slots = slots.map(|slot| format!("%{slot}")).to_vec();
                slots.dedup();
                slots.join(", ")
            }
            Field::UpTo(low, high) => self.range((low.into(), high.into())),
            Field::Range(range) => self.range(table.ranges[range as usize]),
            Field::Set(set, subject) => {
                self.set(subject, (0..64).filter(|bit| set >> bit & 1 != 0))
            }
            Field::KindSet(set) => {
                let kinds = table.kind_sets[set as usize].members();
                self.set(Subject::Kind, kinds.map(|kind| kind.0.into()))
            }
            Field::Flags(flags) => {
                let named = Flags::NAMES.iter().filter(|(flag, _)| flag.0 & flags != 0);
                named.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
            }
            Field::Facts(need, without) => {
                let facts = [("", need), ("not ", without)].into_iter().flat_map(|(not, set)| {
                    let asked = Property::OF_SYMBOLS
                        .into_iter()
                        .filter(move |&own| set >> own as u32 & 1 != 0);
                    asked.map(move |property| format!("{not}{property:?}"))
                });
                facts.collect::<Vec<_>>().join(", ")
            }
            Field::Sub(sub, subject) => match &model.subs[usize::from(sub)] {
                sub if sub.result.is_some() => format!("{}()", sub.name),
                sub => format!("{}(%{subject})", sub.name),
            },
            Field::Feature(feature) => model.feature_names(feature.into()),
            Field::Expr(expr) => self.expr(expr),
            Field::Hook(hook) => model.hooks[usize::from(hook)].name.to_string(),
            Field::Numbers(start, len) => {
                format!("{:?}", &table.numbers[Span(start, len.into()).range()])
            }
            Field::Opcode(opcode) => model.opcode_name(opcode).into(),
            Field::Register(reg) => model.register(reg).name.to_string(),
            Field::SymbolFlag(0) => "no flag".into(),
            Field::SymbolFlag(flag) => {
                format!("the flag {}", model.symbol_flags[usize::from(flag) - 1].name)
            }
            _ => String::new(),
        }
    }
}
