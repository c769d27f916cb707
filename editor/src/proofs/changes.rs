//! Which rules an edit may have made wrong.

use crate::index::{Index, first_argument, head, is_case, walk};
use crate::tokens::words;
use matcher_gen::source::Name;
use matcher_gen::survey::Member;
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether it is a rule, and its name. A declaration with no name counts towards the first that it uses.
type Key<'a> = (bool, &'a Name);

/// Tables and definitions are left out: they count where they are used.
fn keyed(index: &Index) -> impl Iterator<Item = (Key<'_>, &Member)> {
    let members = index.members.iter().filter(|own| own.is_rule == is_case(own));
    let members = members.filter(|own| !matches!(head(own), "Table" | "Define"));
    members.filter_map(|member| {
        let name = member.name.as_ref().map(|name| &name.0);
        Some(((member.is_rule, name.or_else(|| first_argument(&member.term)?.as_name())?), member))
    })
}

fn texts(index: &Index) -> FxHashMap<Key<'_>, String> {
    let mut texts = FxHashMap::<_, String>::default();
    keyed(index).for_each(|(key, own)| *texts.entry(key).or_default() += &own.term.to_string());
    texts
}

/// The rules that read differently once written out, and then those that use a declaration that does.
pub fn changed_rules(before: &Index, after: &Index) -> Vec<Name> {
    let mut users = FxHashMap::<&str, Vec<Key>>::default();
    for (key, member) in keyed(after) {
        let mut note = |word| users.entry(word).or_default().push(key);
        walk(&member.term, &mut |text, _, _| words(text).for_each(|(_, word)| note(word)));
        member.owner.iter().for_each(|owner| note(owner));
    }
    let (old, new) = (texts(before), texts(after));
    let differs = |key: &Key| old.get(key) != new.get(key);
    // Every rule depends on the widths of pointers, and does not say so.
    let is_all = keyed(after).any(|(key, member)| head(member) == "Target" && differs(&key));
    let mut seen = FxHashSet::default();
    let keys = keyed(after).chain(keyed(before)).map(|(key, _)| key);
    let mut changed: Vec<_> =
        keys.filter(|key| (is_all || differs(key)) && seen.insert(*key)).collect();
    let mut next = 0;
    while let Some(&(is_rule, name)) = changed.get(next) {
        let affected = users.get(&**name).filter(|_| !is_rule).into_iter().flatten();
        changed.extend(affected.filter(|&&key| seen.insert(key)));
        next += 1;
    }
    changed.into_iter().filter(|(is_rule, _)| *is_rule).map(|(_, name)| name.clone()).collect()
}
