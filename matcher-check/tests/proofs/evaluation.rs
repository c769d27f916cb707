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
    let sum = run(&widened).results[0];
    assert_eq!(sum, Datum { bits: 0xfe, undefined: 0xff00, poison: false });
    assert!(Datum::new(0x12fe).refines(sum, 16) && !Datum::new(0xff).refines(sum, 16));
    assert!(!sum.refines(Datum::new(0xfe), 16));
}

#[test]
fn flags_make_poison_and_it_spreads() {
    let doubled = |flag| format!("{BYTE}; %1:gprb(s8) = {flag} G_ADD %0, %0");
    assert_eq!(run(&doubled("nuw")).results, [Datum::new(254)]);
    assert!(run(&(doubled("nsw") + "; %2:gprb(s8) = G_XOR %1, %0")).results[0].poison);
    assert!(!run(&(doubled("nsw") + "; %2:gprb(s8) = G_FREEZE %1")).results[0].poison);
    assert!(run(&(doubled("nsw") + "; %2:gprb(s8) = G_UDIV %0, %1")).undefined);
}

#[test]
fn memory_is_little_endian() {
    let outcome = run("%0:gpr = ADDI $zero, -384; SD %0, $zero, 64; %1:gpr = LB $zero, 65");
    assert_eq!(outcome.results, [Datum::new(u128::from(-2i64 as u64))]);
    let load = Event::Load { address: 65, bits: 8, ordering: Ordering::Monotonic, update: false };
    assert_eq!(outcome.events, [load]);
}

#[test]
fn registers_overlap_and_copies_clear_nothing() {
    let low = "%0:gpr = ADDI $zero, -1; $acc = COPY %0; %1:word = ";
    let widened = |def| {
        run(&format!("{low}{def}; %2:gpr = SUBREG_TO_REG 0, %1, %subreg.low_word")).results[0]
    };
    assert_eq!(widened("FROM_ACC implicit $acc_low"), Datum::new(0xffff_ffff));
    assert_eq!(widened("COPY %0.low_word").undefined, 0xffff_ffff << 32);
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
