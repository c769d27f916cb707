//! The flags of each run of `llc` on one module.

use crate::Profile;
use llvm_reader::{Global, Module, Overrides};

/// A function that GlobalISel gives up on goes to SelectionDAG instead of ending the run.
const GLOBAL_ISEL: [&str; 2] = ["-global-isel", "-global-isel-abort=2"];

/// How one module makes the trip.
#[derive(Debug)]
pub struct Plan {
    pub(crate) profile: Profile,
    flags: Vec<String>,
    /// What `llc` adds to the features of every function.
    added_features: String,
    triple: String,
    obstacle: Option<String>,
}

impl Plan {
    /// Gives nothing if neither the module nor the profile has a triple.
    pub fn new(module: &Module, profile: Profile, level: u8, overrides: Overrides) -> Option<Self> {
        let written = &profile.written;
        let own = module.triple.as_ref().map(|(triple, _)| &**triple);
        let triple = own.or(written.triple.as_deref())?.to_owned();
        let pic = overrides.is_pic(module);
        // Only a triple that is given as a flag is completed, so that `x86_64-linux-gnu` means Linux.
        let mut flags = vec![format!("-O{level}"), format!("-mtriple={triple}")];
        flags.push(format!("-relocation-model={}", if pic { "pic" } else { "static" }));
        for (symbol, needed) in &written.flags_for_symbol {
            flags.extend(needed.iter().filter(|_| module.find(&**symbol).is_some()).cloned());
        }
        let defined = || module.globals.iter().filter(|global| global.has_body());
        if let Some(base) = &written.processor {
            let named =
                defined().find_map(|global| module.attribute(global.attributes, "target-cpu"));
            flags.push(format!("-mcpu={}", named.map_or(&**base, |named| named.text())));
        }
        // The object's header follows `-mattr`. Each function gains its features too, so it may
        // hold only those that all have.
        let mut features = written.features.as_deref().map_or(Vec::new(), |base| {
            shared(defined().map(|global| own_features(module, global).unwrap_or(base)), base)
        });
        features.extend(overrides.features.split(',').map(str::trim).filter(|f| !f.is_empty()));
        let added_features = features.join(",");
        flags.extend((!features.is_empty()).then(|| format!("-mattr={added_features}")));
        let mut symbols = written.plain_for_symbol.iter();
        let by_symbol = symbols.find(|(symbol, _)| module.find(symbol.as_str()).is_some());
        let obstacle =
            written.static_only.as_ref().filter(|_| pic).or(by_symbol.map(|(_, why)| why)).cloned();
        Some(Plan { profile, flags, added_features, triple, obstacle })
    }

    /// The triple that the code is for.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Why no function of the module can make the trip, if that is so.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Whether a function names a feature, and nothing later turns it off.
    pub(crate) fn has_feature(&self, module: &Module, function: &Global, name: &str) -> bool {
        let lists = [own_features(module, function).unwrap_or_default(), &self.added_features];
        let mut items = lists.into_iter().flat_map(|list| list.split(','));
        items
            .rfind(|item| item.trim_start_matches(['+', '-']) == name)
            .is_some_and(|last| !last.starts_with('-'))
    }

    /// The flags of any `llc` run on this module, whichever selector it uses.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().map(String::as_str)
    }

    /// The flags that turn the user's IR into an object with no GlobalISel and no help from us.
    pub fn plain(&self) -> Vec<&str> {
        self.flags().chain(["-global-isel=0", "-filetype=obj"]).collect()
    }

    /// Whether the passes before selection leave each function empty, for a translator to fill.
    pub fn translates(&self) -> bool {
        self.profile.written.translated
    }

    /// The flags of a run that starts before selection and uses GlobalISel, or else FastISel.
    pub fn early_flags(&self) -> Vec<&str> {
        if self.translates() {
            return self.flags().chain(["-fast-isel"]).collect();
        }
        let early = self.profile.written.front_flags.iter().flatten().map(String::as_str);
        self.flags().chain(GLOBAL_ISEL).chain(early).collect()
    }

    /// The flags that turn prepared IR into the selector's input.
    pub fn before_selection(&self) -> Vec<&str> {
        if self.translates() {
            return self.flags().chain(["-stop-before=stack-protector"]).collect();
        }
        [self.early_flags(), vec!["-stop-before=instruction-select"]].concat()
    }

    /// The flags that turn this finished MIR into an object file.
    pub fn after_selection(&self, mir: &str) -> Vec<&str> {
        // Stack colouring crashes on some MIR that was read from text.
        let late = ["-x=mir", "-no-stack-coloring", "-verify-machineinstrs", "-filetype=obj"];
        if self.translates() {
            // LLVM then selects the functions that are not marked as selected. A later start
            // would run this pass on them a second time.
            return self.flags().chain(late).chain(["-start-before=stack-protector"]).collect();
        }
        let special = self.profile.written.back_flags_for.iter();
        let special = special.filter(|(text, _)| mir.contains(*text)).flat_map(|(_, flags)| flags);
        let flags = self.flags().chain(GLOBAL_ISEL).chain(late).chain(special.map(String::as_str));
        flags.chain(["-start-after=instruction-select"]).collect()
    }
}

fn own_features<'m>(module: &'m Module, function: &Global) -> Option<&'m str> {
    module.attribute(function.attributes, "target-features").map(|list| list.text())
}

/// The features that every list turns on.
fn shared<'a>(lists: impl Iterator<Item = &'a str>, base: &'a str) -> Vec<&'a str> {
    let mut lists: Vec<_> = lists.collect();
    lists.sort_unstable();
    lists.dedup();
    let enabled = lists.first().unwrap_or(&base).split(',').filter(|name| name.starts_with('+'));
    enabled.filter(|name| lists.iter().all(|list| list.split(',').any(|f| f == *name))).collect()
}
