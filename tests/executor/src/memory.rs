//! What must hold of memory accesses, whatever the rules say.

use crate::small::{TARGET, feature};
use crate::support::*;
use matcher_runtime::select::Cause;
use matcher_runtime::{Context, Features, Selector, table::Feature};

fn load_then_add(between: &str) -> String {
    let lines = format!(
        "%10 = G_LOAD %3 :: (load (s32))\n{between}\n%11 = G_ADD %0, %10\nRET implicit %11"
    );
    selected(&TARGET, &lines)
}

#[test]
fn a_folded_load_crosses_no_write_or_barrier() {
    assert_lines(&load_then_add(""), "%11:gpr = ADDM %0, %3 :: 32 bits");
    for barrier in ["G_STORE %1, %3 :: (store (s32))", "CALL", "FENCE", "UNDECLARED_INSTRUCTION"] {
        let listing = load_then_add(barrier);
        assert!(listing.starts_with("%10:gpr = LOAD %3"), "{listing}");
        assert!(listing.ends_with("%11:gpr = ADD %0, %10"), "{listing}");
    }
}

#[test]
fn a_load_folds_at_any_distance() {
    assert!(load_then_add(&"FAKE_USE %1\n".repeat(100)).ends_with("ADDM %0, %3 :: 32 bits"));
}

#[test]
fn a_barrier_stops_only_the_loads_above_it() {
    let lines = "%10 = G_LOAD %3 :: (load (s32))
                 FENCE
                 %11 = G_LOAD %3 :: (load (s32))
                 %12 = G_ADD %0, %10
                 %13 = G_ADD %12, %11
                 RET implicit %13";
    assert_lines(
        &selected(&TARGET, lines),
        "%10:gpr = LOAD %3, 0 :: 32 bits
         FENCE
         %12:gpr = ADD %0, %10
         %13:gpr = ADDM %12, %3 :: 32 bits",
    );
}

#[test]
fn the_size_of_an_access_is_kept() {
    let widens = refusal("Rule(r, G_ADD(v4s32(a), G_LOAD(p0(p), {size: 8})), VADDM(a, p)),");
    assert!(widens.contains("8") && widens.contains("16"), "{widens}");

    let target = target(
        "Rule(whole, G_ADD(v4s32(a), G_LOAD(p0(p))), VADDM(a, p)),
         Rule(add, G_ADD(v4s32(a), b), LIST(a, b)),
         Rule(half, v4s32(G_LOAD(p0(p), {size: 8})), LIST(LOADW(p))),",
    );
    let add = |memory| {
        let load = format!("%10:fprb(<4 x s32>) = G_LOAD %3 :: (load ({memory}))");
        selected(&target, &format!("{load}\n%11:fprb(<4 x s32>) = G_ADD %9, %10\nRET implicit %11"))
    };
    assert_lines(&add("<4 x s32>"), "%11:vec = VADDM %9, %3 :: 128 bits");
    assert!(add("s64").starts_with("%t0:wide = LOADW %3 :: 64 bits"));
}

#[test]
fn a_load_under_a_shared_comparison_is_read_once() {
    let target = target(
        "Rule(folded, G_SELECT(s32(G_ICMP(ult, s32(x), G_LOAD(p0(p)))), s32(a), b), [CMPM(x, p), CMOV(a, b)]),
         Rule(fused, G_SELECT(s32(G_ICMP(ult, s32(x), y)), s32(a), b), [CMP(x, y), CMOV(a, b)]),
         Rule(load, s32(G_LOAD(p0(p))), LOAD(p)),",
    );
    let shared = "%10 = G_LOAD %3 :: (load (s32))
                  %11 = G_ICMP intpred(ult), %0, %10
                  %12 = G_SELECT %11, %1, %2
                  %13 = G_SELECT %11, %2, %1";
    for (used, folds) in [("implicit %12", true), ("implicit %12, implicit %13", false)] {
        let listing = selected(&target, &format!("{shared}\nRET {used}"));
        assert_eq!((listing.matches("32 bits").count(), listing.contains("CMPM")), (1, folds));
    }
}

#[test]
fn a_rule_cannot_repeat_or_drop_an_access() {
    for output in ["ADDM(v, p)", "ADDM(ADDM(a, p), p)", "OP1(a)"] {
        let rule = format!("Rule(r, G_SUB(s32(a), As(v, G_LOAD(p0(p)))), {output}),");
        assert!(refusal(&rule).contains("target.ron:2:"), "{rule}");
    }
    assert!(refusal("Rule(r, G_STORE(s32(_), p0(_)), []),").contains("target.ron:2:"));
}

#[test]
fn an_acquire_load_matches_no_plain_or_relaxed_rule() {
    let target = target(
        "Rule(plain, s32(G_LOAD(p0(p))), LOAD(p)),
         Rule(fast, s32(G_LOAD(p0(p))), LOAD(p, 4), {needs: Fast, priority: 1}),
         Rule(relaxed, s32(G_LOAD(p0(p), {order: [unordered, monotonic]})), LOAD(p), {needs: Faster}),",
    );
    let mut hooks = crate::small::Adapter(crate::hooks::Hooks);
    for features in (0..16)
        .map(|set| (0..4).filter(|bit| set >> bit & 1 != 0).map(Feature).collect::<Features>())
    {
        let mut context = Context::new(&target).with_features(features).with_hooks(&mut hooks);
        let mut select = |order| {
            let lines = format!("%10 = G_LOAD %3 :: (load {order} (s32))\nRET implicit %10");
            Selector::new()
                .select(&mut context, &mut function(&target, &lines))
                .map_err(|e| e.cause)
        };
        assert_eq!(select("acquire"), Err(Cause::NoRule));
        if features | feature::FASTER == features {
            assert_eq!(select("monotonic"), Ok(()));
        }
    }
}

#[test]
fn an_unused_load_stays_only_if_it_is_ordered() {
    assert_lines(&selected(&TARGET, "%10 = G_LOAD %3 :: (load (s32))"), "");
    assert_lines(&selected(&TARGET, "%10 = G_LOAD %3 :: (load unordered (s32))"), "");
    let volatile = selected(&TARGET, "%10 = G_LOAD %3 :: (volatile load (s32))");
    assert_lines(&volatile, "%10:gpr = LOAD %3, 0 :: 32 bits");
}
