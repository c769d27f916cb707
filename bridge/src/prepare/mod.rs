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

/// Put first in a function, this hands it over. LLVM's IR translator gives up on any `bfloat`, so no
/// later pass of GlobalISel sees the function. SelectionDAG makes no code for the call.
const GIVE_UP: &str = "call void @llvm.sideeffect() [ \"ignore\"(bfloat 0xR0000) ]";

/// A module that is ready for the front half.
#[derive(Debug, Default)]
pub struct Prepared {
    /// Its text. Lines keep their numbers.
    pub text: String,
    /// The functions that are not to make the trip.
    pub handovers: Vec<Handover>,
}

/// What one pass over the bodies has found.
struct Draft<'a> {
    edits: Edits<'a>,
    handovers: Vec<Handover>,
    /// The functions that must keep their `fastcc` after all.
    exposed: HashSet<GlobalId>,
    has_odd_names: bool,
}

/// A name as messages and MIR text give it.
fn shown(name: &Name) -> String {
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
        let mut plain_calls = match self.profile.rewrites(Rewrite::LocalFastCalls) {
            true => conventions::local_fast_functions(module)?,
            false => HashSet::new(),
        };
        let mut reader = Reader::new(module);
        reader.check_data()?;
        let mut draft = self.draft(module, &mut reader, &plain_calls, &mut objection)?;
        // Front ends give `fastcc` only to functions whose calls are all in view, so this is rare.
        if !draft.exposed.is_empty() {
            plain_calls.retain(|id| !draft.exposed.contains(id));
            draft = self.draft(module, &mut reader, &plain_calls, &mut objection)?;
        }
        // These two rename what the edits above may have copied, so they come after those.
        let text = draft.edits.apply();
        let text = match blocks::may_be_taken(&text) {
            true => with_named_blocks(&Module::read(&text)?)?.into_owned(),
            false => text,
        };
        let text =
            if draft.has_odd_names { names::made_plain(&Module::read(&text)?) } else { text };
        Ok(Prepared { text, handovers: draft.handovers })
    }

    /// Goes through the bodies, as if each of `plain_calls` could lose its `fastcc`.
    fn draft<'a>(
        &self,
        module: &Module<'a>,
        reader: &mut Reader,
        plain_calls: &HashSet<GlobalId>,
        mut objection: impl FnMut(Body) -> Option<(String, Range<usize>)>,
    ) -> llvm_reader::Result<Draft<'a>> {
        let (mut edits, mut handovers) = (Edits::new(module), Vec::new());
        let (mut exposed, mut has_odd_names) = (HashSet::new(), names::declares_odd(module));
        for (id, global) in module.iter().filter(|(_, global)| global.has_body()) {
            let body = reader.body(id)?;
            has_odd_names = has_odd_names || names::defines_odd(body);
            if !plain_calls.is_empty() {
                conventions::make_plain(body, plain_calls, &mut edits);
                exposed
                    .extend(conventions::exposed_by(&body).filter(|id| plain_calls.contains(id)));
            }
            if !global.is_emitted() || self.translates() {
                continue;
            }
            match objection(body).or_else(|| self.doubt(body, plain_calls)) {
                Some((reason, span)) => {
                    let function = shown(&global.name);
                    handovers.push(Handover { function, reason, span: Some(span) });
                    edits.insert_before(&body.insts[0], GIVE_UP);
                }
                None => self.rewrite(body, &mut edits),
            }
        }
        Ok(Draft { edits, handovers, exposed, has_odd_names })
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
