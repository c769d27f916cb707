//! Finding the function that makes a program go wrong.

use crate::{Artifact, Build, Selector, cache::hash};
use anyhow::{Result, ensure};
use llc_bridge::{functions, mark_failed};
use std::{collections::HashSet, fs};

/// Returns the first function whose selection breaks the program, by handing those after it to
/// SelectionDAG. `progress` hears how many were kept in each trial, and how it went.
pub fn bisect(
    selector: &Selector,
    build: &Build,
    mut progress: impl FnMut(usize, &Result<()>),
) -> Result<String> {
    let mir = selector.select(build)?.output.text()?;
    let names: Vec<_> = functions(&mir).filter(|f| !f.failed).map(|f| f.name).collect();
    let path = selector.file(build, "bisect.mir")?;
    let mut works_with = |kept: usize| -> Result<bool> {
        let rest: HashSet<_> = names[kept..].iter().map(|name| &**name).collect();
        let text = mark_failed(&mir, |function| rest.contains(&*function.name));
        fs::write(&path, &text)?;
        let trial = Artifact { path: path.clone(), hash: hash(text.as_bytes()) };
        let verdict = build.object(&trial).and_then(|code| build.judge(&code));
        progress(kept, &verdict);
        Ok(verdict.is_ok())
    };
    let (mut good, mut bad) = (0, names.len());
    ensure!(!works_with(bad)?, "the program is right as it is");
    ensure!(works_with(good)?, "the program fails even when SelectionDAG selects everything");
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *(if works_with(middle)? { &mut good } else { &mut bad }) = middle;
    }
    Ok(names[good].to_string())
}
