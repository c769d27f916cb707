//! Works out each function's features from its calling convention and attributes.

use super::Overrides;
use crate::mir::{Module, cursor::Cursor};
use crate::table::Span;
use crate::{Features, Target};
use alloc::{format, string::String};
use hashbrown::HashMap;

/// What a list of attributes does to any set of features.
#[derive(Clone, Copy, Default)]
struct Change {
    off: Features,
    on: Features,
    unserved: Option<Unserved>,
}

/// Why a target's rules are not for a function.
#[derive(Clone, Copy)]
pub(super) enum Unserved {
    Cpu,
    /// It has the feature with this name in the table.
    Feature(Span),
}

impl Unserved {
    pub fn reason(self, target: &Target) -> String {
        let name = target.name();
        match self {
            Unserved::Cpu => format!("its `target-cpu` is not one that the {name} rules are for"),
            Unserved::Feature(feature) => {
                format!(
                    "the {name} rules do not cover the feature `{}`",
                    target.table().str(feature)
                )
            }
        }
    }
}

impl Change {
    fn then(self, next: Change) -> Change {
        Change {
            off: self.off | next.off,
            on: self.on & !next.off | next.on,
            unserved: self.unserved.or(next.unserved),
        }
    }

    fn of_list(target: &Target, list: &str) -> Change {
        let of_item = |item: &str| {
            let (name, on) =
                (item.trim().trim_start_matches(['+', '-']), !item.trim().starts_with('-'));
            let table = target.table();
            if let Some(&refused) = table.refused.iter().find(|&&own| on && table.str(own) == name)
            {
                return Some(Change {
                    unserved: Some(Unserved::Feature(refused)),
                    ..Change::default()
                });
            }
            let apply = |features| target.with_feature(features, name, on);
            Some(Change {
                on: apply(Features::NONE)?,
                off: !apply(!Features::NONE)?,
                unserved: None,
            })
        };
        list.split(',').filter_map(of_item).fold(Change::default(), Change::then)
    }

    /// A target with features named `cpu=NAME` serves only those processors.
    fn of_cpu(target: &Target, name: &str) -> Change {
        let table = target.table();
        let mut served =
            table.features.iter().filter_map(|row| table.str(row.llvm_name).strip_prefix("cpu="));
        let other_cpu = served.clone().next().is_some() && !served.any(|cpu| cpu == name);
        let unserved = other_cpu.then_some(Unserved::Cpu);
        Change { unserved, ..Change::default() }.then(Change::of_list(target, name))
    }
}

pub(super) struct FeatureReader<'a> {
    module: &'a Module<'a>,
    target: &'a Target,
    overrides: Change,
    /// Groups list hundreds of features, and many functions share each.
    groups: HashMap<u32, Change>,
    /// Any number of documents may name one function.
    functions: HashMap<&'a str, Change>,
    pub pic: bool,
}

impl<'a> FeatureReader<'a> {
    pub fn new(module: &'a Module<'a>, target: &'a Target, overrides: Overrides) -> Self {
        let pic = overrides.pic.unwrap_or(module.is_pic());
        let model = Change {
            off: Features::PIC,
            on: if pic { Features::PIC } else { Features::NONE },
            unserved: None,
        };
        let executable = Change::of_list(target, if module.is_pie() { "+pie" } else { "" });
        let overrides = model.then(executable).then(Change::of_list(target, overrides.features));
        FeatureReader {
            module,
            target,
            overrides,
            groups: HashMap::new(),
            functions: HashMap::new(),
            pic,
        }
    }

    /// A function's features, and any reason why the target does not serve it.
    pub fn of(&mut self, function: &'a str) -> (Features, Option<Unserved>) {
        let (module, target) = (self.module, self.target);
        let mut group = |number| {
            let read = || of_attributes(target, module.group(number), &mut |_| Change::default());
            *self.groups.entry(number).or_insert_with(read)
        };
        let read = || {
            let (keywords, attributes) = module.attributes(function);
            let named = keywords.split_whitespace().map(|word| Change::of_list(target, word));
            let convention = named.fold(Change::default(), Change::then);
            convention.then(of_attributes(target, attributes, &mut group))
        };
        let own = *self.functions.entry(function).or_insert_with(read);
        let base = Change { on: target.base_features(), ..Change::default() };
        let whole = base.then(own).then(self.overrides);
        (whole.on, whole.unserved)
    }
}

fn of_attributes(target: &Target, text: &str, group: &mut dyn FnMut(u32) -> Change) -> Change {
    let (mut cursor, mut change) = (Cursor::new(text, 0..text.len()), Change::default());
    let mut key = "";
    loop {
        cursor
            .skip_while(|byte| !byte.is_ascii_alphabetic() && !matches!(byte, b'"' | b'#' | b'@'));
        let next = if cursor.eat("#") {
            cursor.number().map(&mut *group).unwrap_or_default()
        } else {
            let is_symbol = cursor.eat("@");
            let Ok(word) = cursor.symbol_name() else { return change };
            match (core::mem::replace(&mut key, word), word) {
                ("target-features", list) => Change::of_list(target, list),
                ("target-cpu", name) => Change::of_cpu(target, name),
                (_, "optsize" | "minsize") if !is_symbol => {
                    Change { on: Features::OPT_SIZE, ..Change::default() }
                }
                _ => continue,
            }
        };
        change = change.then(next);
    }
}
