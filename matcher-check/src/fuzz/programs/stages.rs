//! Checks that a function does the same once it is legal, and once it is selected.

use super::follow::{BASE, Halt, Journey, follow};
use super::inputs::Expected;
use super::make::Program;
use crate::fuzz::dice::Dice;
use crate::semantics::{Semantics, library::without_calls};
use matcher_runtime::ir::Function;
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Features, Selector, Target};
use std::collections::BTreeSet;

/// Further from a function's memory than this are its stack and its constants.
const NEAR: u64 = 1 << 20;
/// A narrow atomic access may be made on the aligned word round it.
const WORD_BYTES: u64 = 8;

/// Gives the function once it is legal, and once it is selected.
pub fn compile(
    (target, features): (&Target, Features),
    (legalizer, selector, verifier): (&mut Legalizer, &mut Selector, &mut Verifier),
    source: &Function,
) -> Result<[Function; 2], String> {
    let mut function = source.clone();
    legalizer.legalize(&mut function).map_err(|fault| format!("it is not legalized: {fault}"))?;
    verifier
        .generic(target, &function)
        .map_err(|fault| format!("once legal, it is invalid: {fault}"))?;
    let (legal, context) = (function.clone(), &mut Context::new(target).with_features(features));
    selector
        .select(context, &mut function)
        .map_err(|fault| format!("it is not selected: {fault}"))?;
    Ok([legal, function])
}

/// Whether both stages could be evaluated.
pub fn compare(
    (target, semantics): (&Target, &mut Semantics),
    program: &Program,
    [legal, selected]: &[Function; 2],
    dice: &mut Dice,
) -> Result<bool, String> {
    let runs = program.runs(semantics, dice);
    let mut is_evaluated = !runs.is_empty();
    for (stage, function) in [("legal", legal), ("selected", selected)] {
        let Ok(function) = without_calls(target, function, legal) else { return Ok(false) };
        for wanted in &runs {
            let mut state = wanted.start.clone();
            (state.junk_chooses, state.quiets_nans) = (true, true);
            state.junk = Some(fastrand::Rng::with_seed(dice.word()));
            let found = follow(semantics, &function, state);
            let fault = match found.halt {
                Some(Halt::Unknown) => return Ok(false),
                Some(Halt::Undefined) => Some("its behaviour is undefined".into()),
                None => difference(wanted, &found),
            };
            match fault {
                // A rule may know more of such a function than its name.
                Some(_) if wanted.journey.invents || found.invents => is_evaluated = false,
                Some(fault) => {
                    return Err(format!(
                        "once {stage}, {fault}{}",
                        program.describe(semantics, &wanted.start)
                    ));
                }
                None => {}
            }
        }
    }
    Ok(is_evaluated)
}

/// The bytes near a function's memory that a run loads or stores, and perhaps those round atomic ones.
fn touched(journey: &Journey, is_load: bool, with_words: bool) -> BTreeSet<u64> {
    let bytes =
        journey.touches.iter().filter(|touch| touch.address.abs_diff(BASE) < NEAR).flat_map(
            |touch| {
                let (start, end) = (touch.address, touch.address + touch.bytes);
                match touch.is_atomic && with_words {
                    true => start / WORD_BYTES * WORD_BYTES..end.next_multiple_of(WORD_BYTES),
                    false => start..if touch.is_load == is_load { end } else { start },
                }
            },
        );
    bytes.collect()
}

fn difference(wanted: &Expected, found: &Journey) -> Option<String> {
    for (is_load, verb) in [(true, "reads"), (false, "writes")] {
        let (allowed, own) =
            (touched(&wanted.journey, is_load, true), touched(found, is_load, false));
        if let Some(stray) = own.difference(&allowed).next() {
            return Some(format!(
                "it {verb} byte {}, which it should not",
                stray.wrapping_sub(BASE) as i64
            ));
        }
    }
    let written = &touched(&wanted.journey, false, false) | &touched(found, false, false);
    let wrong = written.into_iter().find_map(|at| wanted.judge_byte(at, &found.state.load(at, 8)));
    wrong.or_else(|| {
        (wanted.journey.effects != found.effects).then(|| "its effects are not the same".into())
    })
}
