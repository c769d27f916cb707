//! Conditions on features, and the search for features that meet one.

use super::Model;
use matcher_runtime::Features;
use matcher_runtime::table::Feature;
use std::cell::Cell;

/// How many names of features one search may look at before it gives up.
const MAX_EFFORT: usize = 100_000;

/// What a rule or an instruction asks of the features. Negation applies only to single features.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The feature is on, or off.
    Is(Feature, bool),
    /// Each of these holds. With none, it is always true.
    All(Vec<Condition>),
    /// At least one of these holds. With none, it is always false.
    Any(Vec<Condition>),
}

/// What is known of the features. Those in neither set are open.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Setting {
    pub on: Features,
    pub off: Features,
}

/// Why no features were found that meet a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmet {
    /// There are none.
    Never,
    /// The search gave up.
    TooHard,
}

impl Setting {
    /// Whether a feature is on, unless it is open.
    fn get(&self, feature: Feature) -> Option<bool> {
        let on = self.on.has(feature);
        (on || self.off.has(feature)).then_some(on)
    }
}

impl Condition {
    /// The condition that asks nothing.
    pub const ALWAYS: Condition = Condition::All(Vec::new());
    /// The condition that nothing meets.
    pub const NEVER: Condition = Condition::Any(Vec::new());

    /// The condition that each of these holds.
    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
        Condition::join(true, parts)
    }

    /// The condition that at least one of these holds.
    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        Condition::join(false, parts)
    }

    /// An `All` or an `Any`, with no repeated part, no constant one and none of its own sort.
    fn join(all: bool, parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut kept = Vec::new();
        let mut keep = |part| kept.extend((!kept.contains(&part)).then_some(part));
        for part in parts {
            match (part, all) {
                (Condition::All(inner), true) | (Condition::Any(inner), false) => {
                    inner.into_iter().for_each(&mut keep)
                }
                (part, _) if part == Condition::constant(!all) => return part,
                (part, _) => keep(part),
            }
        }
        match <[Condition; 1]>::try_from(kept) {
            Ok([only]) => only,
            Err(parts) if all => Condition::All(parts),
            Err(parts) => Condition::Any(parts),
        }
    }

    fn constant(holds: bool) -> Condition {
        if holds { Condition::ALWAYS } else { Condition::NEVER }
    }

    /// Makes it ask for `more` too.
    pub fn require(&mut self, more: &Condition) {
        if *more != Condition::ALWAYS {
            *self = Condition::all([std::mem::replace(self, Condition::ALWAYS), more.clone()]);
        }
    }

    /// The condition that holds just where this does not.
    pub fn negated(&self) -> Condition {
        match self {
            &Condition::Is(feature, on) => Condition::Is(feature, !on),
            Condition::All(parts) => Condition::any(parts.iter().map(Condition::negated)),
            Condition::Any(parts) => Condition::all(parts.iter().map(Condition::negated)),
        }
    }

    /// The parts that must each hold.
    pub fn conjuncts(&self) -> &[Condition] {
        if let Condition::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// Whether it holds when just these features are on.
    pub fn holds(&self, features: &Features) -> bool {
        match self {
            &Condition::Is(feature, on) => features.has(feature) == on,
            Condition::All(parts) => parts.iter().all(|part| part.holds(features)),
            Condition::Any(parts) => parts.iter().any(|part| part.holds(features)),
        }
    }

    /// How many times it names a feature.
    fn size(&self) -> usize {
        match self {
            Condition::Is(..) => 1,
            Condition::All(parts) | Condition::Any(parts) => parts.iter().map(Self::size).sum(),
        }
    }

    /// The features that it names.
    pub fn features(&self) -> Features {
        match self {
            &Condition::Is(feature, _) => feature.into(),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().fold(Features::NONE, |all, part| all | part.features())
            }
        }
    }

    /// What it still asks once a setting is known.
    pub fn given(&self, setting: &Setting) -> Condition {
        match self {
            &Condition::Is(feature, on) => {
                setting.get(feature).map_or(self.clone(), |known| Condition::constant(known == on))
            }
            Condition::All(parts) => Condition::all(parts.iter().map(|part| part.given(setting))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| part.given(setting))),
        }
    }

    /// A feature that it names: one that leaves no choice, if it has any.
    pub fn next_feature(&self) -> Option<Feature> {
        match self {
            &Condition::Is(feature, _) => Some(feature),
            Condition::All(parts) | Condition::Any(parts) => {
                let single = parts.iter().find(|part| matches!(part, Condition::Is(..)));
                single.or(parts.first())?.next_feature()
            }
        }
    }

    /// Whether the two plainly cannot both hold, whatever implies what.
    pub fn excludes(&self, other: &Condition) -> bool {
        match (self, other) {
            (&Condition::Is(one, a), &Condition::Is(two, b)) => one == two && a != b,
            (Condition::Any(parts), other) | (other, Condition::Any(parts)) => {
                parts.iter().all(|part| part.excludes(other))
            }
            (Condition::All(parts), other) | (other, Condition::All(parts)) => {
                parts.iter().any(|part| part.excludes(other))
            }
        }
    }
}

#[doc(hidden)]
impl Model {
    /// A setting with one more feature off, or on with all that it implies, unless that contradicts it.
    pub fn with_feature(&self, setting: &Setting, feature: Feature, on: bool) -> Option<Setting> {
        let mut next = *setting;
        match on {
            true => next.on |= self.features[usize::from(feature.0)].implies,
            false => next.off |= feature.into(),
        }
        (!next.on.intersects(next.off)).then_some(next)
    }

    /// Extends a setting until a condition holds whatever the open features are. Where there is a
    /// choice, a feature is on just if it is in `preferred`.
    pub fn satisfy(
        &self,
        condition: &Condition,
        setting: &Setting,
        preferred: &Features,
    ) -> Result<Setting, Unmet> {
        self.search(condition, setting, preferred, &MAX_EFFORT.into())
    }

    /// Whether it is certain that no features which agree with a setting meet a condition. Finding
    /// out uses up some of `effort`.
    pub fn rules_out(
        &self,
        setting: &Setting,
        condition: &Condition,
        effort: &Cell<usize>,
    ) -> bool {
        self.search(condition, setting, &Features::NONE, effort).err() == Some(Unmet::Never)
    }

    fn search(
        &self,
        condition: &Condition,
        setting: &Setting,
        preferred: &Features,
        effort: &Cell<usize>,
    ) -> Result<Setting, Unmet> {
        let mut open = vec![(condition.given(setting), *setting)];
        while let Some((left, setting)) = open.pop() {
            let Some(feature) = left.next_feature() else {
                if left == Condition::ALWAYS {
                    return Ok(setting);
                }
                continue;
            };
            if effort.replace(effort.get().saturating_sub(left.size())) == 0 {
                return Err(Unmet::TooHard);
            }
            let liked = preferred.has(feature);
            let ways = [!liked, liked].map(|on| self.with_feature(&setting, feature, on));
            open.extend(ways.into_iter().flatten().map(|next| (left.given(&next), next)));
        }
        Err(Unmet::Never)
    }

    /// A condition as the end of a sentence: `with Zba, (Zbb or Zbkb) and without Pic`.
    pub fn condition_text(&self, condition: &Condition) -> String {
        let parts = condition.conjuncts();
        let (off, on): (Vec<_>, Vec<_>) =
            parts.iter().partition(|part| matches!(part, Condition::Is(_, false)));
        let on = on.into_iter().map(|part| self.formula(part, parts.len() > 1)).collect::<Vec<_>>();
        let off = off.into_iter().map(|part| self.formula(&part.negated(), false)).collect();
        let lists = [("with", on), ("without", off)].into_iter();
        let phrases = lists
            .filter(|(_, list)| !list.is_empty())
            .map(|(word, list)| format!("{word} {}", list.join(", ")));
        phrases.collect::<Vec<_>>().join(" and ")
    }

    fn formula(&self, condition: &Condition, nested: bool) -> String {
        let (parts, between) = match condition {
            &Condition::Is(feature, on) => {
                let name = &self.features[usize::from(feature.0)].name;
                return format!("{}{name}", if on { "" } else { "not " });
            }
            Condition::All(parts) => (parts, " and "),
            Condition::Any(parts) => (parts, " or "),
        };
        let parts: Vec<_> = parts.iter().map(|part| self.formula(part, true)).collect();
        if nested { format!("({})", parts.join(between)) } else { parts.join(between) }
    }
}
