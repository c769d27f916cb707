//! Damaged files give a result or a refusal, and a result can be read again.

use crate::{PRINTED, TINY, rewrite, select};

/// Says whether the text was accepted.
fn survives(text: &str) -> bool {
    let outcome = std::panic::catch_unwind(|| {
        let written = rewrite(&TINY, text, false).ok()?;
        assert_eq!(rewrite(&TINY, &written, false).as_ref(), Ok(&written));
        select(text).ok()
    });
    outcome.unwrap_or_else(|_| panic!("on this text:\n{text}")).is_some()
}

#[test]
fn every_truncation() {
    let accepted = (0..=PRINTED.len()).filter(|&end| survives(&PRINTED[..end])).count();
    assert!((1..PRINTED.len() / 4).contains(&accepted), "{accepted}");
}

#[test]
fn random_edits() {
    let cases = std::env::var("GISEL_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let odd =
        ["é", "\0", "\r", "\n", "\n---\n", "\"", "'", "`", "(", "{", "#", "4294967295", "-", " "];
    let words: Vec<_> = PRINTED.split_inclusive([' ', '\n', '(', ':', '.', '%']).collect();
    let lines: Vec<_> = PRINTED.split_inclusive('\n').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let accepted = (0..cases).filter(|_| {
        let mut pieces = if random.u8(..4) == 0 { lines.clone() } else { words.clone() };
        for _ in 0..random.u8(1..4) {
            let (here, there) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
            match random.u8(..6) {
                0 => _ = pieces.remove(here),
                1 => pieces.swap(here, there),
                2 => pieces[here] = pieces[there],
                3 => pieces.insert(here, pieces[there]),
                4 => pieces[here] = random.choice(odd).unwrap(),
                _ => pieces.insert(here, random.choice(odd).unwrap()),
            }
        }
        survives(&pieces.concat())
    });
    assert!((cases / 20..cases / 2).contains(&accepted.count()));
}
