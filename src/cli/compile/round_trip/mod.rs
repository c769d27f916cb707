//! What `llc` must be given so that a program survives the trip through MIR text.
//!
//! docs/llvm.md gives the reason for each flag and rewrite. The test harness includes this module
//! too, so it uses nothing but the standard library.

mod body;
mod byte_swap;
mod call;
mod functions;
mod intrinsics;
mod mips;
mod words;

pub use functions::*;

use std::{borrow::Cow, collections::HashMap};
use words::words;

/// The release of `llc` whose MIR we read and write.
pub const LLC: &str = "llc-22";

/// What one architecture needs.
#[derive(Debug)]
struct Architecture {
    /// The spellings of the first part of its triple.
    names: &'static [&'static str],
    /// Set where the object's header depends on `-mattr`: the features of a function with none.
    base_features: Option<&'static str>,
    /// Set where the object's header depends on `-mcpu`: the processor of a module that names none.
    base_cpu: Option<&'static str>,
    /// Flags for the passes before selection.
    early_flags: &'static [&'static str],
    /// The IR translator refuses `fastcc`, which here is the same as the C convention.
    drop_fastcc: bool,
    /// The legalizer miscompiles wide byte swaps unless this feature is on.
    byte_swap_needs: Option<&'static str>,
    /// Changes to each function that get it through the passes before selection.
    rewrites: &'static [body::Rewrite],
    /// Puts right the MIR that those passes leave.
    mend: Option<fn(&str) -> String>,
    /// Why position-independent code cannot make the trip.
    refuses_pic: Option<&'static str>,
    /// The features that change its instructions or registers in ways that the rules do not know.
    refused_features: &'static [&'static str],
    /// LLVM has no GlobalISel for it, so a translator of ours makes the selector's input.
    translated: bool,
}

const PLAIN: Architecture = Architecture {
    names: &[],
    base_features: None,
    base_cpu: None,
    early_flags: &[],
    drop_fastcc: false,
    byte_swap_needs: None,
    rewrites: &[],
    mend: None,
    refuses_pic: None,
    refused_features: &[],
    translated: false,
};

const NO_JUMP_TABLES: &str = "-min-jump-table-entries=4294967295";
/// Hoisting makes `G_CONSTANT_FOLD_BARRIER`, which not every legalizer knows.
const NO_HOISTING: &str = "-disable-constant-hoisting";

const ARCHITECTURES: &[Architecture] = &[
    Architecture {
        names: &["riscv64"],
        base_features: Some("+m,+a,+f,+d,+c"),
        byte_swap_needs: Some("zbb"),
        ..PLAIN
    },
    Architecture {
        names: &["aarch64", "arm64"],
        early_flags: &["-aarch64-min-jump-table-entries=4294967295"],
        ..PLAIN
    },
    Architecture {
        names: &["x86_64", "amd64"],
        early_flags: &[NO_JUMP_TABLES],
        drop_fastcc: true,
        ..PLAIN
    },
    Architecture {
        names: &["armv7", "armv7a", "armv7ve"],
        early_flags: &[NO_JUMP_TABLES, NO_HOISTING],
        rewrites: &[intrinsics::extremes, intrinsics::blocks],
        refused_features: &["thumb-mode", "strict-align", "execute-only"],
        ..PLAIN
    },
    Architecture {
        names: &["mipsel"],
        base_features: Some("+mips32r2"),
        early_flags: &[NO_HOISTING],
        drop_fastcc: true,
        rewrites: &[
            mips::null_pointers,
            intrinsics::extremes,
            mips::wide_switches,
            mips::wide_selects,
            mips::wide_phis,
        ],
        mend: Some(mips::mend),
        refuses_pic: Some("MIR text drops its global base register"),
        refused_features: &["fp64", "single-float", "mips32r6", "mips16", "micromips"],
        ..PLAIN
    },
    Architecture { names: &["amdgcn"], base_cpu: Some("gfx900"), ..PLAIN },
    Architecture { names: &["wasm32"], translated: true, ..PLAIN },
];

/// Why a module cannot make the trip.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

/// Settings that take the place of the module's own.
#[derive(Debug, Default, Clone, Copy)]
pub struct Overrides<'a> {
    /// The architecture of a module that has no triple.
    pub architecture: Option<&'a str>,
    /// Features to turn on or off in every function, such as `+zba,-zbb`.
    pub features: &'a str,
    /// Whether the code is position-independent.
    pub pic: Option<bool>,
}

/// The flags and rewrites for one module.
#[derive(Debug)]
pub struct Plan {
    architecture: &'static Architecture,
    flags: Vec<String>,
    expand_byte_swaps: bool,
}

impl Plan {
    /// Reads the triple, the features and the relocation model from the IR text.
    pub fn new(ir: &str, level: u8, overrides: Overrides) -> Result<Self, Refusal> {
        let mut flags = vec![format!("-O{level}")];
        let (line, triple) = match (triple(ir), overrides.architecture) {
            (Some(found), _) => found,
            (None, Some(name)) => {
                let system = match name {
                    "amdgcn" => "amd-amdhsa",
                    "wasm32" => "unknown-unknown",
                    _ => "unknown-linux-gnu",
                };
                flags.push(format!("-mtriple={name}-{system}"));
                (1, name)
            }
            (None, None) => {
                let message = "the module has no `target triple`; add one or pass --target".into();
                return Err(Refusal { line: 1, message });
            }
        };
        let name = triple.split('-').next().unwrap_or(triple);
        let architecture =
            ARCHITECTURES.iter().find(|row| row.names.contains(&name)).ok_or_else(|| {
                let known: Vec<_> = ARCHITECTURES.iter().map(|row| row.names[0]).collect();
                let message =
                    format!("cannot compile for `{triple}`, only for {}", known.join(", "));
                Refusal { line, message }
            })?;

        let pic_level =
            ir.lines().position(|line| line.starts_with('!') && line.contains("!\"PIC Level\""));
        let pic = overrides.pic.unwrap_or(pic_level.is_some());
        if let Some(reason) = architecture.refuses_pic.filter(|_| pic) {
            let message = format!(
                "cannot compile position-independent code for {name}: {reason}; \
                 give clang -fno-pic, or pass --relocation-model static"
            );
            return Err(Refusal { line: pic_level.map_or(line, |index| index + 1), message });
        }
        flags.push(format!("-relocation-model={}", if pic { "pic" } else { "static" }));
        // Without these, llc would drop every handler in silence.
        if words(ir).any(|(_, word)| word == "@__gxx_wasm_personality_v0") {
            flags.extend(["-exception-model=wasm", "-wasm-enable-eh"].map(String::from));
        }

        if let Some(base) = architecture.base_cpu {
            let named =
                ir.split_once("\"target-cpu\"=\"").and_then(|(_, rest)| rest.split('"').next());
            flags.push(format!("-mcpu={}", named.unwrap_or(base)));
        }

        // llc adds `-mattr` to the features of each function, so it may hold only shared ones.
        let shared = architecture.base_features.map(|base| shared_features(ir, base));
        let mut features = shared.unwrap_or_default();
        features.extend(overrides.features.split(',').map(str::trim).filter(|f| !f.is_empty()));
        if !features.is_empty() {
            flags.push(format!("-mattr={}", features.join(",")));
        }
        for feature in architecture.refused_features {
            let asked = features.iter().any(|name| name.trim_start_matches('+') == *feature);
            if let Some(line) = turned_on(ir, feature).or(asked.then_some(line)) {
                let message = format!("the rules for {name} do not cover the feature `{feature}`");
                return Err(Refusal { line, message });
            }
        }
        let expand_byte_swaps = architecture.byte_swap_needs.is_some_and(|needed| {
            let last = features.iter().rfind(|f| f.trim_start_matches(['+', '-']) == needed);
            last.is_none_or(|feature| feature.starts_with('-'))
        });
        Ok(Self { architecture, flags, expand_byte_swaps })
    }

    /// Rewrites what LLVM's passes before selection refuse or get wrong. Lines keep their numbers.
    pub fn prepare<'a>(&self, ir: &'a str) -> Result<Cow<'a, str>, Refusal> {
        let mut ir = Cow::Borrowed(ir);
        if self.architecture.drop_fastcc {
            ir = words::blank_keyword(&ir, "fastcc").into();
        }
        if self.expand_byte_swaps {
            ir = byte_swap::expand(&ir)?.into();
        }
        if !self.architecture.rewrites.is_empty() {
            ir = body::rewrite(&ir, self.architecture.rewrites).into();
            intrinsics::declare_library(ir.to_mut());
        }
        Ok(ir)
    }

    /// Turns the output of the passes before selection into the selector's input.
    pub fn mend(&self, mir: String) -> String {
        self.architecture.mend.map(|mend| mend(&mir)).unwrap_or(mir)
    }

    /// The flags of any `llc` run on this module, whichever selector it uses.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().map(String::as_str)
    }

    /// Whether the passes before selection leave each function empty, for our translator to fill.
    pub fn translates(&self) -> bool {
        self.architecture.translated
    }

    /// The flags of a run that starts before selection and uses GlobalISel, or else FastISel.
    pub fn early_flags(&self) -> Vec<&str> {
        if self.translates() {
            return self.flags().chain(["-fast-isel"]).collect();
        }
        let early = self.architecture.early_flags.iter().copied();
        self.flags().chain(GLOBAL_ISEL).chain(early).collect()
    }

    /// The flags that turn prepared IR into the selector's input.
    pub fn before_selection(&self) -> Vec<&str> {
        if self.translates() {
            return self.flags().chain(["-stop-before=stack-protector"]).collect();
        }
        [self.early_flags(), vec!["-stop-before=instruction-select"]].concat()
    }

    /// Turns the selector's output into the input of the passes after selection.
    pub fn finish<'a>(&self, mir: &'a str) -> Cow<'a, str> {
        if self.translates() { without_failed(mir).into() } else { mir.into() }
    }

    /// The flags that turn selected MIR into an object file.
    pub fn after_selection(&self) -> Vec<&str> {
        let late = ["-x=mir", "-no-stack-coloring", "-verify-machineinstrs", "-filetype=obj"];
        if self.translates() {
            // LLVM then selects the functions that are not marked as selected. A later start
            // would run this pass on them a second time.
            return self.flags().chain(late).chain(["-start-before=stack-protector"]).collect();
        }
        let start = "-start-after=instruction-select";
        self.flags().chain(GLOBAL_ISEL).chain(late).chain([start]).collect()
    }
}

/// A function that GlobalISel gives up on goes to SelectionDAG instead of ending the run.
const GLOBAL_ISEL: [&str; 2] = ["-global-isel", "-global-isel-abort=2"];

/// The module's triple and the number of its line.
fn triple(ir: &str) -> Option<(usize, &str)> {
    ir.lines().zip(1..).find_map(|(line, number)| {
        let rest = line.trim_start().strip_prefix("target")?.trim_start().strip_prefix("triple")?;
        Some((number, rest.split('"').nth(1)?))
    })
}

/// The number of the first line that turns a feature on, in a list or as an attribute of its own.
fn turned_on(ir: &str, feature: &str) -> Option<usize> {
    let names = |line: &str| {
        let mut items = line.split(['"', ',']);
        items.any(|item| item.strip_prefix('+').unwrap_or(item) == feature)
    };
    let is_attributes = |line: &str| line.starts_with("attributes ") || line.starts_with("define ");
    Some(1 + ir.lines().position(|line| is_attributes(line) && names(line))?)
}

/// The features that are on in every function. One that names none has `base`.
fn shared_features<'a>(ir: &'a str, base: &'a str) -> Vec<&'a str> {
    let starting =
        |word| ir.lines().map(str::trim_start).filter(move |line| line.starts_with(word));
    let group = |line| words(line).map(|(_, word)| word).find(|word| word.starts_with('#'));
    let listed = |line: &'a str| line.split_once("\"target-features\"=\"")?.1.split('"').next();
    let groups: HashMap<_, _> =
        starting("attributes ").filter_map(|line| group(line).zip(listed(line))).collect();
    let mut lists: Vec<_> = starting("define ")
        .map(|line| listed(line).or_else(|| groups.get(group(line)?).copied()).unwrap_or(base))
        .collect();
    lists.dedup();
    let enabled = lists.first().unwrap_or(&base).split(',').filter(|name| name.starts_with('+'));
    enabled.filter(|name| lists.iter().all(|list| list.split(',').any(|f| f == *name))).collect()
}
