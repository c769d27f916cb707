//! Sorts rules into files by topic, and gives them the priorities that keep LLVM's order.

use super::Rule;
use crate::Map;
use crate::machine::Machine;
use crate::read::pattern::Type;

/// Each topic, and how the opcodes in it start.
const TOPICS: [(&str, &str); 11] = [
    ("atomics", "ATOMIC FENCE"),
    ("memory", "LOAD STORE SEXTLOAD ZEXTLOAD INDEXED PREFETCH"),
    ("constants", "CONSTANT FCONSTANT FRAME_INDEX GLOBAL IMPLICIT_DEF VSCALE"),
    ("control", "BR TRAP DEBUGTRAP UBSANTRAP READ"),
    ("comparisons", "ICMP FCMP SELECT"),
    ("bitcasts", "BITCAST"),
    ("vectors", "BUILD_VECTOR CONCAT EXTRACT_ INSERT_ SPLAT SHUFFLE VECREDUCE"),
    ("conversions", "ANYEXT SEXT ZEXT TRUNC FPEXT FPTRUNC FPTO SITOFP UITOFP PTRTOINT INTTOPTR"),
    ("shifts", "SHL LSHR ASHR ROT FSH"),
    ("bits", "AND OR XOR CT BSWAP BITREVERSE"),
    ("float", "F STRICT INTRINSIC LROUND LLROUND"),
];

/// Rivals have one topic.
pub fn topic(machine: &Machine, head: &str, ty: Option<Type>) -> String {
    if let Some(name) = head.strip_prefix("int_") {
        let family = if let [_, family, _, ..] = name.split('_').collect::<Vec<_>>()[..] {
            family
        } else {
            ""
        };
        let size = machine
            .generics
            .own
            .iter()
            .filter(|(_, own)| own.as_ref().is_ok_and(|own| !own.is_spare))
            .filter(|own| own.0.split('_').nth(2) == Some(family))
            .take(20)
            .count();
        return if size < 20 { "intrinsics".into() } else { format!("intrinsics_{family}") };
    } else if machine.generics.own.contains_key(head) {
        return "own_opcodes".into();
    }
    let has = |starts: &str| {
        starts.split(' ').any(|start| head.trim_start_matches("G_").starts_with(start))
    };
    let at = TOPICS.iter().position(|own| has(own.1)).unwrap_or(TOPICS.len());
    let topic = TOPICS.get(at).map_or("arithmetic", |own| own.0);
    let is_vector = matches!(ty, Some(Type::Exact(name)) if name.contains('v'));
    if is_vector && !["vectors", "bitcasts"].contains(&topic) {
        format!("vector_{topic}")
    } else {
        topic.into()
    }
}

/// Our order is by priority, then size, then position. From the last rule up, the priority rises only
/// where the other two would not put a rule before all of its later rivals.
pub fn keep<'r, 'a: 'r>(rules: impl DoubleEndedIterator<Item = &'r mut Rule<'a>>) {
    let mut levels: Map<_, (usize, Map<Vec<String>, usize>)> = Map::default();
    for rule in rules.rev() {
        let (priority, sizes) = levels.entry(rule.rivalry.clone()).or_default();
        // The size of a fragment, and so of a rule that waits, is not known yet.
        let is_ahead = |(waits_for, &size): (&Vec<String>, &usize)| {
            *waits_for == rule.waits_for && rule.size >= size
        };
        if !sizes.iter().all(is_ahead) {
            *priority += 1;
            sizes.clear();
        }
        sizes.insert(rule.waits_for.clone(), rule.size);
        rule.priority = *priority;
    }
}
