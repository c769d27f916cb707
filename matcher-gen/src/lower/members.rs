//! Adds each member of each rule, and of each case of a fragment or macro, to the model.

use super::declarations::{Declarations, Identity};
use super::family::{Families, Item};
use super::terms::{Checked, fault};
use super::{Lowerer, MAX_MATCHED, matched, names, rule};
use crate::model::{Case, Owner, Purpose, Rule};
use crate::source::{Diagnostic, Name, Term};

/// How many members are written out at a time. The limits are checked between batches.
const BATCH: usize = 512;

/// A member with its names replaced.
struct Member {
    term: Term,
    rule: usize,
    owner: Owner,
}

/// A member as it is written. That of a case has its fragment or macro, and the case's name.
type Pending = (Item, Option<(usize, Name)>);

impl Lowerer {
    /// `subs` are the declarations of the model's fragments and macros.
    pub(super) fn lower_members(&mut self, declarations: &Declarations, subs: &[&Item]) {
        let Declarations { families, items, .. } = declarations;
        let mut pending: Vec<Pending> = Vec::new();
        for (sub, item) in subs.iter().enumerate() {
            let (cases, expanded) = declarations.cases(item, &self.model.sources);
            self.report(families, item, expanded);
            pending.extend(cases.into_iter().map(|(case, name)| (case, Some((sub, name)))));
        }
        let rules = items.iter().filter(|item| matches!(item.head(), "Rule" | "Combine"));
        pending.extend(rules.map(|item| (item.clone(), None)));
        let write_out = |batch: &[Pending]| -> Vec<_> {
            let named = batch.iter().map(|(item, case)| (item, case.as_ref().map(|own| &own.1)));
            named.map(|(item, case_name)| declarations.member(item, case_name)).collect()
        };
        let mut batches = pending.chunks(BATCH).peekable();
        let mut ahead = None;
        while let Some(batch) = batches.next() {
            if self.has_given_up() {
                return;
            }
            let written = batch.iter().zip(ahead.take().unwrap_or_else(|| write_out(batch)));
            let members: Vec<_> = written.map(|(own, term)| self.enter(own, term)).collect();
            let lower = |member: &Checked<Member>| {
                self.lower_member(member.as_ref().map_err(Clone::clone)?)
            };
            // Only this thread can use the families, so it does that while the others begin.
            let mut labels = Vec::new();
            let lowered = crate::parallel::map_beside(&members, members.len(), lower, || {
                labels.extend(batch.iter().zip(&members).map(|((item, _), member)| {
                    member.as_ref().map(|own| self.label(families, item, own)).unwrap_or_default()
                }));
                ahead = batches.peek().map(|next| write_out(next));
            });
            for (((item, _), result), label) in batch.iter().zip(lowered).zip(labels) {
                let faults = match result {
                    _ if self.has_given_up() => return,
                    Ok((case, faults)) if faults.is_empty() => {
                        self.add_case(item, Case { label, ..case });
                        continue;
                    }
                    Ok((_, faults)) => faults,
                    Err(fault) => vec![fault],
                };
                faults.into_iter().for_each(|fault| _ = self.report(families, item, Err(fault)));
            }
        }
    }

    /// Finds the rule of a member that has been written out.
    fn enter(
        &mut self,
        (item, case): &Pending,
        member: Checked<(Term, Identity)>,
    ) -> Checked<Member> {
        let (owner, purpose) = match (item.head(), case) {
            ("Rule", None) => (Owner::Select, Purpose::Select),
            (_, None) => (Owner::Combine, Purpose::Combine),
            ("Case", &Some((sub, _))) if self.model.subs[sub].result.is_some() => {
                (Owner::Sub(sub), Purpose::MacroCase)
            }
            ("Case", &Some((sub, _))) => (Owner::Sub(sub), Purpose::FragmentCase),
            _ => return fault(self.head_span(&item.term), "expected a `Case(..)`"),
        };
        let (term, identity) = member?;
        if case.is_none() {
            let own = (identity.origin, identity.origin.unwrap_or(identity.span));
            let first = *self.rule_names.entry(identity.name.clone()).or_insert(own);
            if first.0 != own.0 {
                self.faults.push(names::twice("rule", &identity.name, own.1, first.1));
            }
        }
        Ok(Member { term, rule: self.written(identity, purpose)?, owner })
    }

    /// The model's entry for a rule, made when its first expansion is seen.
    fn written(
        &mut self,
        Identity { name, span, origin }: Identity,
        purpose: Purpose,
    ) -> Checked<usize> {
        let rules = &mut self.model.rules;
        let rule = *self.written.entry((origin, name.clone())).or_insert_with(|| {
            rules.push(Rule { name, span, purpose, cases: Vec::new() });
            rules.len() - 1
        });
        if rules[rule].purpose != purpose {
            return Err(Diagnostic::new(span, "the members of a family must be of one sort")
                .label(rules[rule].span, "the first member"));
        }
        Ok(rule)
    }

    fn lower_member(
        &self,
        Member { term, rule, owner }: &Member,
    ) -> Checked<(Case, Vec<Diagnostic>)> {
        let whole = |usage| {
            let ([_, pattern, output], options) = term.expect_form(usage, &rule::RULE_OPTIONS)?;
            Ok((Some(pattern), output, options))
        };
        let parts = match self.model.rules[*rule].purpose {
            Purpose::Select => whole("Rule(name, pattern, output, {options})")?,
            Purpose::Combine => whole("Combine(name, pattern, output, {options})")?,
            Purpose::FragmentCase => {
                let ([pattern, output], options) =
                    term.expect_form("Case(pattern, output, {options})", &rule::RULE_OPTIONS)?;
                (Some(pattern), output, options)
            }
            Purpose::MacroCase => {
                let ([output], options) = term.expect_form(
                    "Case(output, {options})",
                    &["if", "needs", "without", "trusted"],
                )?;
                (None, output, options)
            }
        };
        rule::lower_case(self, *rule, *owner, parts)
    }

    fn label(&self, families: &Families, item: &Item, member: &Member) -> String {
        // A rule that is written as a call shows its arguments itself.
        let is_call = item.call() == Some(self.model.rules[member.rule].span);
        families.label(item, !is_call, &self.model.sources)
    }

    fn add_case(&mut self, item: &Item, case: Case) {
        self.matched += matched(&case);
        if self.matched > MAX_MATCHED {
            let message = format!(
                "the rules' commuted forms have more than {MAX_MATCHED} operands and instructions"
            );
            self.faults.push(Diagnostic::new(self.head_span(&item.term), message));
        }
        let index = self.model.cases.len();
        self.model.rules[case.rule].cases.push(index);
        match case.owner {
            Owner::Select => self.model.select_order.push(index),
            Owner::Combine => self.model.combine_order.push(index),
            Owner::Sub(sub) => self.model.subs[sub].cases.push(index),
        }
        self.model.cases.push(case);
    }
}
