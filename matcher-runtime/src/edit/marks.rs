//! Keeps the attributes of instructions true while a pass rewrites them.
//!
//! An instruction may become several, or none, or move into its user. A label must still stand once
//! and in its place, and `pcsections` on the code that does the work. So before the pass, each such
//! instruction gives up its attributes and goes between two brackets. They have side effects and the
//! second reads its results, so it stays where it is. Afterwards, what lies between them gets the
//! attributes. A `debug-instr-number` must not change the code: it only follows its value.

use crate::Target;
use crate::ir::{Effects, Function, Inst, Note, Operand, RegFlags, opcode};
use crate::table::Action;
use alloc::{string::String, vec::Vec};

const LABEL_BEFORE: &str = "pre-instr-symbol";
const LABEL_AFTER: &str = "post-instr-symbol";
const NUMBER: &str = "debug-instr-number";
/// These describe all the code that is made of an instruction; the rest, one instruction.
const SPREAD: [&str; 2] = ["pcsections", "mmra"];

/// The attributes that are held while a pass runs.
#[derive(Clone, Default)]
pub(crate) struct Marks(Vec<Held>);

#[derive(Clone)]
struct Held {
    attributes: String,
    results: Vec<Operand>,
    brackets: Option<[Inst; 2]>,
}

impl Marks {
    #[inline(always)]
    pub fn hold(&mut self, target: &Target, function: &mut Function) {
        self.0.clear();
        if function.has_attributes {
            for inst in function.all_insts().collect::<Vec<_>>() {
                self.0.extend(Held::take(target, function, inst));
            }
        }
    }

    #[inline(always)]
    pub fn release(&mut self, target: &Target, function: &mut Function) {
        self.0.drain(..).for_each(|held| held.give_back(target, function));
    }
}

impl Held {
    #[cold]
    fn take(target: &Target, function: &mut Function, inst: Inst) -> Option<Held> {
        let (note, own) = (function.note(inst), function.opcode(inst));
        let dispatch = target.dispatch(own);
        let stays = matches!(dispatch.action, Action::Keep | Action::Become | Action::Debug)
            && dispatch.effects.intersects(Effects::IMMOVABLE);
        // Nothing may stand among phis.
        if note.attributes.len == 0 || stays || matches!(own, opcode::G_PHI | opcode::PHI) {
            return None;
        }
        let attributes = String::from(function.text(note.attributes));
        function.set_note(inst, Note { location: note.location, ..Note::default() });
        let results = function.defs(inst).to_vec();
        let brackets = split(&attributes).any(|own| !own.starts_with(NUMBER)).then(|| {
            let regs = results.iter().filter_map(|def| def.as_reg());
            let uses = regs.map(|reg| Operand::reg(reg).with_flags(RegFlags::IMPLICIT));
            let uses: Vec<_> = uses.collect();
            let open = function.insert(inst, opcode::ANNOTATION_LABEL, &[]);
            [open, function.insert(function.after(inst), opcode::ANNOTATION_LABEL, &uses)]
        });
        Some(Held { attributes, results, brackets })
    }

    #[cold]
    fn give_back(self, target: &Target, function: &mut Function) {
        let mut code = Vec::new();
        if let Some([open, close]) = self.brackets {
            let below = core::iter::successors(function.next(open), |&inst| function.next(inst));
            code.extend(below.take_while(|&inst| inst != close));
        }
        let is_real = |inst: &Inst| function.opcode(*inst) != opcode::COPY;
        let calls = |inst: &Inst| target.effects(function.opcode(*inst)).contains(Effects::CALL);
        // Register allocation removes most copies, with their labels.
        if code.iter().any(is_real) {
            code.retain(is_real);
        }
        let (first, last) = (code.first().copied(), code.last().copied());
        let main = code.iter().copied().find(calls).or(last);
        for attribute in split(&self.attributes) {
            let (name, value) = attribute.split_once([' ', '\t']).unwrap_or((attribute, ""));
            let heir = match name {
                LABEL_BEFORE => first,
                LABEL_AFTER => last,
                NUMBER => self.definer(function),
                _ if SPREAD.contains(&name) => {
                    code.iter().for_each(|&inst| append(function, inst, attribute));
                    continue;
                }
                _ => main,
            };
            match (heir, name, self.brackets) {
                (Some(heir), ..) => append(function, heir, attribute),
                // No code is left, so the label stands by itself.
                (None, LABEL_BEFORE | LABEL_AFTER, Some([_, close])) => {
                    let label = function.add_text(value.trim());
                    let label = function.opaque(label);
                    function.insert(close, opcode::ANNOTATION_LABEL, &[label]);
                }
                _ => {}
            }
        }
        self.brackets.into_iter().flatten().for_each(|bracket| function.erase(bracket));
    }

    /// The instruction that now has the same results in the same places.
    fn definer(&self, function: &Function) -> Option<Inst> {
        let inst = function.reg_of(*self.results.first()?)?.def()?;
        let same = |(old, new): (&Operand, &Operand)| super::same_register(*old, *new);
        let defs = function.defs(inst);
        (defs.len() >= self.results.len() && self.results.iter().zip(defs).all(same))
            .then_some(inst)
    }
}

fn append(function: &mut Function, inst: Inst, attribute: &str) {
    let note = function.note(inst);
    let text = match function.text(note.attributes) {
        "" => attribute.into(),
        earlier => [earlier, attribute].join(", "),
    };
    let attributes = function.add_text(&text);
    function.set_note(inst, Note { attributes, ..note });
}

/// The items of a list, whose own commas lie within brackets or quotes.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quoted) = (0usize, false);
    let separates = move |letter| {
        match letter {
            '"' => quoted = !quoted,
            '(' | '{' | '<' if !quoted => depth += 1,
            ')' | '}' | '>' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0 && !quoted
    };
    list.split(separates).map(str::trim)
}
