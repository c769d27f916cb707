//! Processors and lists of features.

use super::{Acceptor, Parsed};
use crate::table::Topic;
use crate::{Features, Target};
use alloc::format;
use core::ops::Range;
use hashbrown::HashMap;

/// What something does to any set of features.
#[derive(Clone, Copy, Default)]
pub(super) struct Change {
    off: Features,
    on: Features,
}

impl Change {
    pub fn on(on: Features) -> Change {
        Change { off: Features::NONE, on }
    }

    pub fn then(self, next: Change) -> Change {
        Change { off: self.off | next.off, on: next.applied_to(self.on) }
    }

    pub fn applied_to(self, features: Features) -> Features {
        features & !self.off | self.on
    }

    /// `None` unless the target declares a feature of this name.
    pub fn of_feature(target: &Target, name: &str, on: bool) -> Option<Change> {
        let apply = |features| target.with_feature(features, name, on);
        Some(Change { on: apply(Features::NONE)?, off: !apply(!Features::NONE)? })
    }

    /// Of the declared features in a list.
    pub fn of_list(target: &Target, list: &str) -> Change {
        let changes = items(list).filter_map(|item| Change::of_feature(target, item.name, item.on));
        changes.fold(Change::default(), Change::then)
    }
}

/// One item of a list such as `+zba,-c`.
#[derive(Clone, Copy)]
struct Item<'a> {
    /// As it is written.
    text: &'a str,
    name: &'a str,
    on: bool,
}

fn items(list: &str) -> impl Iterator<Item = Item<'_>> {
    let texts = list.split(',').map(str::trim).filter(|text| !text.is_empty());
    texts.map(|text| Item {
        text,
        name: text.trim_start_matches(['+', '-']),
        on: !text.starts_with('-'),
    })
}

impl<'a> Acceptor<'a> {
    /// Whether the target declares or lists a feature, which may have its sign.
    pub fn knows_feature(target: &Target, feature: &str) -> bool {
        items(feature).all(|Item { name, .. }| {
            let signed = [format!("+{name}"), format!("-{name}")];
            Change::of_feature(target, name, true).is_some()
                || target.table().listed(Topic::TargetFeature, &[&signed[0], &signed[1]]).is_some()
        })
    }

    /// What is done after a function's own features. An error has no place yet.
    pub(super) fn overridden(&self) -> Parsed<Change> {
        let model = Change {
            off: Features::PIC,
            on: if self.pic { Features::PIC } else { Features::NONE },
        };
        let executable = Change::of_list(self.target, if self.pie { "+pie" } else { "" });
        let list = self.overrides.features;
        let known = items(list).filter(|item| Acceptor::knows_feature(self.target, item.name));
        Ok(model.then(executable).then(self.of_items(known, list, |_| 0..0)?))
    }

    /// A target with features named `cpu=NAME` serves only those processors, and any that it lists.
    pub(super) fn of_processor(&self, name: &str, span: Range<usize>) -> Parsed<Change> {
        let table = self.target.table();
        let own = Change::of_feature(self.target, name, true).unwrap_or_default();
        let mut named =
            table.features.iter().filter_map(|row| table.str(row.llvm_name).strip_prefix("cpu="));
        if name.is_empty() || named.clone().any(|processor| processor == name) {
            return Ok(own);
        }
        if named.next().is_some() && !table.is_closed(Topic::Processor) {
            return Err(self.refusal(Topic::Processor, name, "", span));
        }
        Ok(self.judge(Topic::Processor, &[name], span)?.then(own))
    }

    pub(super) fn of_features(&mut self, list: &'a str, span: Range<usize>) -> Parsed<Change> {
        if let Some(&known) = self.feature_lists.get(list) {
            return Ok(known);
        }
        let place = |item: Item| {
            // It points at the whole attribute if the list has escapes.
            let written = &self.module.text[span.clone()];
            let mut pieces = written.split([',', '"']);
            pieces.find(|&piece| piece == item.text).map_or(span.clone(), |piece| {
                let start = span.start + (piece.as_ptr().addr() - written.as_ptr().addr());
                start..start + piece.len()
            })
        };
        let change = self.of_items(items(list), list, place)?;
        self.feature_lists.insert(list, change);
        Ok(change)
    }

    /// An item that is refused does no harm if a later one, in `list` or the overrides, undoes it.
    fn of_items<'l>(
        &self,
        own: impl Iterator<Item = Item<'l>>,
        list: &str,
        place: impl Fn(Item) -> Range<usize>,
    ) -> Parsed<Change> {
        let (mut change, mut last_word) = (Change::default(), None);
        let read_last_words = || -> HashMap<&str, bool> {
            items(list)
                .chain(items(self.overrides.features))
                .map(|item| (item.name, item.on))
                .collect()
        };
        for item in own {
            match self.of_item(item) {
                Ok(own) => change = change.then(own),
                Err(_) if last_word.get_or_insert_with(read_last_words)[item.name] != item.on => {}
                Err(mut error) => {
                    error.span = place(item);
                    return Err(error);
                }
            }
        }
        Ok(change)
    }

    /// A feature that is declared needs no listing, and nor does one that is turned off.
    fn of_item(&self, item: Item) -> Parsed<Change> {
        let with_plus;
        let signed = if item.text.len() == item.name.len() + 1 {
            item.text
        } else {
            with_plus = format!("{}{}", if item.on { '+' } else { '-' }, item.name);
            &with_plus
        };
        let declared = Change::of_feature(self.target, item.name, item.on);
        let row = self.target.table().listed(Topic::TargetFeature, &[signed]);
        let counts = row.is_some_and(|row| !row.is_prefix || declared.is_none());
        if !counts && (declared.is_some() || !item.on) {
            return Ok(declared.unwrap_or_default());
        }
        Ok(self.judge(Topic::TargetFeature, &[signed], 0..0)?.then(declared.unwrap_or_default()))
    }
}
