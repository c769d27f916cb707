//! Runs instructions of a function, generic and selected.

use matcher_check::semantics::{Datum, Event, Outcome, Semantics, Signature, Slot, State, Subject};
use matcher_runtime::{
    ir::{Ordering, opcode},
    mir,
};

/// The outcome of the last instruction in `body`.
fn run(body: &str) -> Outcome {
    let model = crate::model("");
    let target = matcher_gen::compile(&model)
        .unwrap_or_else(|faults| panic!("{}", faults.render(false)))
        .target;
    let function =
        mir::parse(&target, &format!("bb.0:\n  {}\n", body.replace("; ", "\n  "))).unwrap();
    let (mut semantics, mut state) = (Semantics::new(&model), State::new(1));
    let outcomes =
        function.all_insts().map(|inst| semantics.step(&function, inst, &mut state).unwrap());
    Vec::from_iter(outcomes).pop().unwrap()
}

const BYTE: &str = "%0:gprb(s8) = G_CONSTANT i8 127";

#[test]
fn undefined_bits_are_tracked() {
    let widened = format!("{BYTE}; %1:gprb(s16) = G_ANYEXT %0; %2:gprb(s16) = G_ADD %1, %1");
    let sum = &run(&widened).results[0];
    assert_eq!(sum.show(1, 16), "0x??fe");
    assert!(Datum::new(0x12fe).refines(sum, 16) && !Datum::new(0xff).refines(sum, 16));
    assert!(!sum.refines(&Datum::new(0xfe), 16));
}

#[test]
fn flags_make_poison_and_it_spreads() {
    let doubled = |flag| format!("{BYTE}; %1:gprb(s8) = {flag} G_ADD %0, %0");
    let shown = |body: String| run(&body).results[0].show(1, 8);
    assert_eq!(shown(doubled("nuw")), "0xfe");
    assert_eq!(shown(doubled("nsw") + "; %2:gprb(s8) = G_XOR %1, %0"), "poison");
    assert_eq!(shown(doubled("nsw") + "; %2:gprb(s8) = G_FREEZE %1"), "0x??");
    assert!(run(&(doubled("nsw") + "; %2:gprb(s8) = G_UDIV %0, %1")).undefined);
}

#[test]
fn each_lane_has_its_own_poison() {
    let shifted = format!(
        "{BYTE}; %1:gprb(s8) = G_CONSTANT i8 1; %2:fprb(<4 x s8>) = G_BUILD_VECTOR %1, %0, %1, %1; \
         %3:fprb(<4 x s8>) = G_SHL %2, %2"
    );
    assert_eq!(run(&shifted).results[0].show(4, 8), "<0x02, poison, 0x02, 0x02>");
    let halves = run(&(shifted + "; %4:gprb(s16), %5:gprb(s16) = G_UNMERGE_VALUES %3")).results;
    assert_eq!([halves[0].show(1, 16), halves[1].show(1, 16)], ["poison", "0x0202"]);
}

#[test]
fn memory_is_little_endian() {
    let outcome = run("%0:gpr = ADDI $zero, -384; SD %0, $zero, 64; %1:gpr = LB $zero, 65");
    assert_eq!(outcome.results[0].known(), Some(u128::from(-2i64 as u64)));
    let load = Event::Load { address: 65, bits: 8, ordering: Ordering::Monotonic, update: false };
    assert_eq!(outcome.events, [load]);
}

#[test]
fn registers_overlap_and_copies_clear_nothing() {
    let low = "%0:gpr = ADDI $zero, -1; $acc = COPY %0; %1:word = ";
    let widened = |def| {
        run(&format!("{low}{def}; %2:gpr = SUBREG_TO_REG 0, %1, %subreg.low_word")).results[0]
            .show(1, 64)
    };
    assert_eq!(widened("FROM_ACC implicit $acc_low"), "0x00000000ffffffff");
    assert_eq!(widened("COPY %0.low_word"), "0x????????ffffffff");
}

#[test]
fn lanes_that_disagree_have_no_behaviour() {
    let (scalar, vector) = (Slot::plain(64), Slot { lanes: 4, ..Slot::plain(32) });
    let signature =
        Signature { results: vec![scalar], inputs: vec![scalar, vector], memory_bits: 0 };
    let model = crate::model("");
    let why = Semantics::new(&model)
        .behaviour(Subject::Generic(opcode::G_SHL, None, signature))
        .unwrap_err();
    assert_eq!(why.0, "`G_SHL` has types that do not suit it");
}
