//! A mistake, and the rules with it planted.

use matcher_gen::model::{Case, Model};
use matcher_gen::source::Span;

/// A kind of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    /// An instruction gives way to the nearest one declared with the same operands and effects.
    WrongOpcode,
    /// Two inputs of one kind change places.
    SwappedOperands,
    /// A range grows by one, or a number in a pattern or guard moves by one.
    OffByOne,
    /// A built instruction gains a flag such as `nsw`.
    OutputFlag,
    /// An output overwrites a reserved register.
    ReservedWrite,
    /// A copy is taken to clear the upper bits of its register.
    UpperBits,
    /// A test of a symbol's kind or offset is left out.
    SymbolKind,
    /// A fence is left out.
    Fence,
    /// An undefined value is taken to be the same at each use.
    Undefined,
    /// A signalling NaN is passed on where it must be quieted.
    Quieting,
    /// A poison lane changes the others.
    LanePoison,
    /// A comparison gives the wrong kind of boolean.
    Convention,
}

impl Mistake {
    /// Every kind.
    pub const ALL: [Self; 12] = {
        use Mistake::*;
        [
            WrongOpcode,
            SwappedOperands,
            OffByOne,
            OutputFlag,
            ReservedWrite,
            UpperBits,
            SymbolKind,
            Fence,
            Undefined,
            Quieting,
            LanePoison,
            Convention,
        ]
    };
}

/// One mistake in one rule.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// The kind of mistake.
    pub mistake: Mistake,
    /// An index into [`Model::rules`], unless the rule is a new one.
    pub rule: Option<usize>,
    /// The rule and the change, on one line.
    pub description: String,
    pub(super) edit: Edit,
}

#[derive(Clone, Debug)]
pub(super) enum Edit {
    Case(usize, Box<Case>),
    Text(Span, String),
    Added(String),
}

impl Mutant {
    /// A mutant with more declarations, of which the rule `planted` is the one to check.
    pub fn adding(mistake: Mistake, description: String, declarations: String) -> Self {
        Self { mistake, rule: None, description, edit: Edit::Added(declarations) }
    }

    /// The model with the mistake, unless it does not load.
    pub(super) fn apply(&self, original: &Model) -> Option<Model> {
        let (sources, root) = (&original.sources, original.sources.path(0));
        if let Edit::Case(index, case) = &self.edit {
            let mut model = original.clone();
            model.cases[*index] = Case::clone(case);
            return Some(model);
        }
        let outer = format!("{root}.planted");
        let mut read = |path: &str| {
            if let (Edit::Added(declarations), true) = (&self.edit, path == outer) {
                let name = root.rsplit(['/', '\\']).next().unwrap_or(root);
                return Ok(format!("[Include({name:?}), {declarations}]"));
            }
            let file = (0..).find(|&file| sources.path(file) == path).ok_or("no such file")?;
            let mut text = sources.text(file).to_owned();
            if let Edit::Text(span, replacement) = &self.edit
                && file == span.file
            {
                text.replace_range(span.start as usize..span.end as usize, replacement);
            }
            Ok(text)
        };
        matcher_gen::load(if self.rule.is_some() { root } else { &outer }, &mut read).ok()
    }
}
