//! Says what one operation does, in the names that the rules use. `%4` is slot 4.

use crate::{Compiled, Model};
use indexmap::IndexMap;
use matcher_runtime::ir::{Access, Flags, Opcode, Ordering};
use matcher_runtime::table::{Op, Property, Span};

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
    fn kind_name(&self, id: u32) -> String {
        self.model
            .kinds
            .get((id as usize).wrapping_sub(1))
            .map_or("?".into(), |kind| self.model.kind_name(kind))
    }

    fn set(&self, mask: u64, name: impl Fn(u32) -> String) -> String {
        (0..64).filter(|bit| mask >> bit & 1 != 0).map(name).collect::<Vec<_>>().join(" | ")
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
        let (line, cases, fail) = match self.switch(op) {
            Some(switch) => switch,
            None => match self.plain(op) {
                Some((line, fail)) => (line, vec![(String::new(), 1)], fail),
                None => return self.ending(position, op),
            },
        };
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

    fn ending(&self, position: u32, op: Op) -> Entry {
        let Some(binding) = self.compiled.binding_at(position) else {
            return Entry { lines: vec!["fail".into()], jumps: Vec::new() };
        };
        let model = self.model;
        let case = &model.cases[binding.case];
        let (rule, mut jumps) = (&model.rules[case.rule], Vec::new());
        let verb = match (op, case.owner) {
            (Op::Yield { fail, .. }, crate::model::Owner::Sub(sub)) if model.subs[sub].shortest => {
                jumps.push(("then".into(), position + fail));
                "offer"
            }
            (Op::Yield { .. } | Op::Give { .. }, _) => "yield",
            (Op::Build { .. }, _) => "rewrite in place by",
            _ => "build",
        };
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

    #[allow(clippy::type_complexity)]
    fn switch(&self, op: Op) -> Option<(String, Vec<(String, u32)>, Option<u32>)> {
        let table = self.compiled.target.table();
        let dense = |first: u8, len: u8, jumps, name: &dyn Fn(u32) -> String| {
            (first.into()..)
                .map(name)
                .zip(table.jumps[Span(jumps, len.into()).range()].iter().copied())
                .collect()
        };
        let sparse = |cases: Span, name: &dyn Fn(i32) -> String| {
            table.cases[cases.range()].iter().map(|case| (name(case.0), case.1)).collect()
        };
        let (line, cases, fail) = match op {
            Op::SwitchKind { slot, first, len, jumps, fail } => (
                format!("switch on the type of %{slot}"),
                dense(first, len, jumps, &|id| self.kind_name(id)),
                fail,
            ),
            Op::SwitchAccess { mi, first, len, jumps, fail } => (
                format!("switch on the access of %{mi}"),
                dense(first, len, jumps, &access_name),
                fail,
            ),
            Op::SwitchSmall { slot, first, len, jumps, fail } => (
                format!("switch on %{slot}"),
                dense(first, len, jumps, &|number| number.to_string()),
                fail,
            ),
            Op::SwitchNumber { slot, len, cases, fail } => (
                format!("switch on %{slot}"),
                sparse(Span(cases, len.into()), &|number| number.to_string()),
                fail,
            ),
            Op::SwitchDef { from, to, len, cases, fail, .. }
            | Op::SwitchDefThrough { from, to, len, cases, fail, .. } => {
                let behind = if matches!(op, Op::SwitchDef { .. }) { "" } else { " behind copies" };
                let name = |opcode: i32| self.model.opcode_name(Opcode(opcode as u16)).to_string();
                (
                    format!("%{to}.. = the def of %{from}{behind}; switch on its opcode"),
                    sparse(Span(cases, len.into()), &name),
                    fail,
                )
            }
            _ => return None,
        };
        Some((line, cases, Some(fail)))
    }

    fn plain(&self, op: Op) -> Option<(String, Option<u32>)> {
        let (model, table) = (self.model, self.compiled.target.table());
        let kinds = |set| self.set(set, |id| self.kind_name(id));
        let (line, fail) = match op {
            Op::Through { from, to } => {
                return Some((format!("%{to} = %{from} behind copies"), None));
            }
            Op::MoreOperands { mi, to, index } => {
                return Some((format!("%{to}.. = the operands of %{mi} from {index}"), None));
            }
            Op::Rest { mi, to, index } => {
                return Some((format!("%{to} = all operands of %{mi} from {index}"), None));
            }
            Op::Compute { to, expr } => {
                return Some((format!("%{to} = {}", self.expr(expr)), None));
            }
            Op::Shift { from, to, shift } => {
                return Some((format!("%{to} = %{from} >> {shift}"), None));
            }
            Op::Feature { feature, on, fail } => {
                let word = if on { "needs" } else { "without" };
                (format!("{word} {}", model.feature_names(feature.into())), fail)
            }
            Op::WideKind { slot, set, fail } => {
                let kinds = model.kinds_in(table.kind_sets[set as usize]);
                let names: Vec<_> = kinds.map(|(_, kind)| model.kind_name(kind)).collect();
                (format!("%{slot} is {}", names.join(" | ")), fail)
            }
            Op::Kind { slot, set, fail } => (format!("%{slot} is {}", kinds(set)), fail),
            Op::Kinds { slots, set, fail } => {
                let mut slots = slots.map(|slot| format!("%{slot}")).to_vec();
                slots.dedup();
                (format!("{} are {}", slots.join(", "), kinds(set)), fail)
            }
            Op::Access { mi, set, fail } => {
                (format!("%{mi} accesses {}", self.set(set, access_name)), fail)
            }
            Op::Range { slot, low, high, fail } => {
                (format!("%{slot} is {}", self.range((low.into(), high.into()))), fail)
            }
            Op::WideRange { slot, range, fail } => {
                (format!("%{slot} is {}", self.range(table.ranges[range as usize])), fail)
            }
            Op::Among { slot, first, set, fail } => (
                format!(
                    "%{slot} is {}",
                    self.set(set, |bit| (i64::from(first) + i64::from(bit)).to_string())
                ),
                fail,
            ),
            Op::LookUp { from, to, len, first, values } => {
                let values: Vec<_> = table.jumps[Span(values, len.into()).range()]
                    .iter()
                    .map(|&value| value as i32)
                    .collect();
                return Some((format!("%{to} = {values:?}[%{from} - {first}]"), None));
            }
            Op::BitsClear { slot, mask, fail } => (format!("%{slot} & {mask} is 0"), fail),
            Op::Scaled { from, to, shift, low, high, fail } => {
                let range = self.range((low.into(), high.into()));
                (format!("%{from} is {range} and %{to} = %{from} >> {shift} is exact"), fail)
            }
            Op::SymbolFacts { slot, need, without, fail } => {
                let facts = [("", need), ("not ", without)].into_iter().flat_map(|(not, set)| {
                    let asked = Property::OF_SYMBOLS
                        .into_iter()
                        .filter(move |&own| set >> own as u32 & 1 != 0);
                    asked.map(move |property| format!("{not}{property:?}"))
                });
                (format!("the symbol %{slot} is {}", facts.collect::<Vec<_>>().join(", ")), fail)
            }
            Op::Def { from, to, opcode, fail } => {
                (format!("%{to}.. = the def of %{from}, a {}", model.opcode_name(opcode)), fail)
            }
            Op::Constant { from, to, fail } => (format!("%{to} = the constant in %{from}"), fail),
            Op::ConstantIn { from, to, low, high, fail } => (
                format!(
                    "%{to} = the constant in %{from}, which is {}",
                    self.range((low.into(), high.into()))
                ),
                fail,
            ),
            Op::FloatConstant { from, to, fail } => (format!("%{to} = the float in %{from}"), fail),
            Op::Count { mi, defs, min, max, fail } => {
                (format!("%{mi} has {min}..={max} operands, {defs} of them results"), fail)
            }
            Op::AllSame { slot, through, fail } => (
                format!(
                    "all of %{slot} are the same{}",
                    if through { " behind copies" } else { "" }
                ),
                fail,
            ),
            Op::Same { first, second, fail } => (format!("%{first} is %{second}"), fail),
            Op::Physical { slot, reg, fail } => {
                (format!("%{slot} is ${}", model.register(reg).name), fail)
            }
            Op::SymbolFlag { slot, flag, fail } => {
                let flag = flag.checked_sub(1).map_or("no flag".into(), |flag| {
                    format!("the flag {}", model.symbol_flags[flag as usize].name)
                });
                (format!("%{slot} is a symbol with {flag}"), fail)
            }
            Op::Flags { mi, present, flags, fail } => {
                let names: Vec<_> = Flags::NAMES
                    .iter()
                    .filter(|(flag, _)| flag.0 & flags != 0)
                    .map(|(_, name)| *name)
                    .collect();
                (
                    format!(
                        "%{mi} has {} of {}",
                        if present { "all" } else { "none" },
                        names.join(", ")
                    ),
                    fail,
                )
            }
            Op::Uses { slot, count, fail } => (format!("the uses of %{slot} number {count}"), fail),
            Op::Foldable { mi, fail } => (format!("the load %{mi} can fold"), fail),
            Op::SameBlock { mi, fail } => (format!("%{mi} is in the root's block"), fail),
            Op::Guard { expr, fail } => (format!("{} holds", self.expr(expr)), fail),
            Op::Call { from, frame, sub, fail, .. } => {
                let sub = &model.subs[sub as usize];
                (
                    format!(
                        "%{frame}.. = {}({})",
                        sub.name,
                        if sub.result.is_some() { String::new() } else { format!("%{from}") }
                    ),
                    fail,
                )
            }
            Op::Predicate { hook, fail, .. } => {
                (format!("the hook {} agrees", model.hooks[hook as usize].name), fail)
            }
            Op::Pattern { from, frame, hook, fail, .. } => (
                format!("%{frame}.. = the hook {}(%{from})", model.hooks[hook as usize].name),
                fail,
            ),
            _ => return None,
        };
        Some((line, Some(fail)))
    }
}
