//! Makes the IR that the front half is given.

mod blocks;
mod conventions;
mod edits;
mod intrinsics;
mod names;
mod nulls;

pub use blocks::with_named_blocks;

use crate::profile::Rewrite;
use crate::{Handover, Plan, screen::screen};
use edits::Edits;
use llvm_reader::{Body, GlobalId, Module, Name, Reader};
use std::{collections::HashSet, ops::Range};

/// The IR translator gives up at the first `bfloat`, so no later pass of the front half sees the
/// function. SelectionDAG makes no code for this.
const GIVE_UP: &str = "call void @llvm.sideeffect() [ \"ignore\"(bfloat 0xR0000) ]";

/// A module that is ready for the front half.
#[derive(Debug, Default)]
pub struct Prepared {
    /// Its text. Lines keep their numbers.
    pub text: String,
    /// The functions that are not to make the trip.
    pub handovers: Vec<Handover>,
}

/// A name as messages and MIR text give it.
pub(crate) fn shown(name: &Name) -> String {
    match name {
        Name::Number(number) => names::for_unnamed(*number),
        Name::Text(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

impl Plan {
    /// Hands over each function that the profile does not list, and each for which `objection`
    /// gives a reason, and rewrites the others.
    ///
    /// # Errors
    ///
    /// If the IR cannot be read.
    pub fn prepare(
        &self,
        module: &Module,
        mut objection: impl FnMut(Body) -> Option<(String, Range<usize>)>,
    ) -> llvm_reader::Result<Prepared> {
        let (mut edits, mut handovers) = (Edits::new(module), Vec::new());
        let plain_calls = match self.profile.rewrites(Rewrite::LocalFastCalls) {
            true => conventions::local_fast_functions(module)?,
            false => HashSet::new(),
        };
        let mut reader = Reader::new(module);
        reader.check_data()?;
        for (id, global) in module.iter().filter(|(_, global)| global.has_body()) {
            let body = reader.body(id)?;
            conventions::make_plain(body, &plain_calls, &mut edits);
            if !global.is_emitted() || self.translates() {
                continue;
            }
            match objection(body).or_else(|| self.doubt(body, &plain_calls)) {
                Some((reason, span)) => {
                    handovers.push(Handover {
                        function: shown(&global.name),
                        reason,
                        span: Some(span),
                    });
                    edits.insert_before(&body.insts[0], GIVE_UP);
                }
                None => self.rewrite(body, &mut edits),
            }
        }
        let edited = edits.apply();
        let named = with_named_blocks(&Module::read(&edited)?)?;
        let text = names::made_plain(&Module::read(&named)?);
        Ok(Prepared { text, handovers })
    }

    fn doubt(&self, body: Body, plain_calls: &HashSet<GlobalId>) -> Option<(String, Range<usize>)> {
        screen(self, body, plain_calls).err().map(|doubt| (doubt.reason(), doubt.span.range()))
    }

    fn rewrite(&self, body: Body, edits: &mut Edits) {
        let rewrites = |rewrite| self.profile.rewrites(rewrite);
        for inst in &body.insts {
            let replaced = rewrites(Rewrite::Extremes)
                && intrinsics::extreme(body, inst, edits).is_some()
                || rewrites(Rewrite::MemoryBlocks)
                    && intrinsics::block(body, inst, edits).is_some();
            if !replaced && rewrites(Rewrite::NullPointers) {
                nulls::from_integers(body, inst, edits);
            }
        }
    }
}
