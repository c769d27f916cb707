//! How work grows, counted in the interpreter's steps.

use crate::small::{self, TARGET};
use crate::{hooks::Hooks, support::*};
use matcher_runtime::{Context, Observer, Selector, Target};

struct Steps(usize);

impl Observer for Steps {
    fn step(&mut self, _: u32) {
        self.0 += 1;
    }
}

/// The steps for a block of so many loads, all above the sums that fold them.
fn steps(target: &Target, loads: usize) -> usize {
    let load = |n| format!("%{} = G_LOAD %3 :: (load (s32))\n", 10 + n);
    let add = |n| {
        format!(
            "%{} = G_ADD %{}, %{}\n",
            10 + loads + n,
            if n == 0 { 0 } else { 9 + loads + n },
            10 + n
        )
    };
    let lines: String = (0..loads).map(load).chain((0..loads).map(add)).collect();
    let mut function = function(target, &format!("{lines}RET implicit %{}", 9 + 2 * loads));
    let (mut hooks, mut steps) = (small::Adapter(Hooks), Steps(0));
    let mut context = Context::new(target).with_hooks(&mut hooks);
    Selector::new()
        .select_with(&mut context, &mut function, &mut steps, &mut |_, _| false)
        .unwrap();
    let folded = function.all_insts().filter(|&inst| function.opcode(inst) == small::opcode::ADDM);
    assert_eq!(folded.count(), loads);
    steps.0
}

const ADD: &str =
    "Rule(add, G_ADD(s32(a), b), ADD(a, b)), Rule(fold, G_ADD(s32(a), G_LOAD(p0(p))), ADDM(a, p)),";

#[test]
fn ten_times_the_instructions_take_ten_times_the_steps() {
    assert_eq!(steps(&TARGET, 1000), 10 * steps(&TARGET, 100));
}

#[test]
fn unrelated_rules_cost_nothing() {
    let opcodes = ["G_SUB", "G_UDIV", "G_SDIV", "G_UREM", "G_SREM"];
    let rule = |n: usize| {
        format!("Rule(r{n}, {}(s32(a), {n}), OPI(a, {n})),\n", opcodes[n % opcodes.len()])
    };
    let crowded = target(&(0..10_000).map(rule).chain([ADD.into()]).collect::<String>());
    assert_eq!(steps(&crowded, 10), steps(&target(ADD), 10));
}

#[test]
fn twelve_nested_commutative_operations_meet_a_clear_limit() {
    let pattern = (0..12).fold("s32(a)".to_owned(), |inner, n| format!("G_ADD({inner}, _b{n})"));
    let refused = refusal(&format!("Rule(r, {pattern}, OP1(a)),"));
    assert!(refused.contains("target.ron:2:") && refused.contains("commute: false"), "{refused}");
    let written = target(&format!("Rule(r, {pattern}, OP1(a), {{commute: false}}),"));
    assert!(written.table().code.len() < 100);
}
