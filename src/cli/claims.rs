//! Keeps an output from overwriting an input or another output.
//!
//! Each file is claimed before it is read or written, and whichever of two clashing claims comes
//! second fails. Files are compared as the system sees them, so links and redirections count.

use crate::{failure::Failure, output::follow_links};
use same_file::Handle;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, hash::BuildHasher, sync::LazyLock};

/// What a run does with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// It is written, as this option asks.
    Write(&'static str),
}

#[derive(PartialEq, Eq)]
enum Identity {
    /// A hash of the file's handle, since a run may name more files than it can hold open.
    Existing(u64),
    New(PathBuf),
}

struct Claim {
    path: PathBuf,
    identity: Identity,
    usage: Use,
    /// Whether it is a descriptor that the shell has opened, which any number of outputs can share.
    inherited: bool,
}

static READ: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
static WRITTEN: Mutex<Vec<Claim>> = Mutex::new(Vec::new());

/// Claims a file, or for `-` standard input or output. Devices and pipes are free for all.
pub fn claim(path: &Path, usage: Use) -> Result<(), Failure> {
    let Some(new) = Claim::new(path, usage) else { return Ok(()) };
    let [mut read, mut written] =
        [&READ, &WRITTEN].map(|list| list.lock().unwrap_or_else(PoisonError::into_inner));
    let inputs = if usage == Use::Read { &[][..] } else { &read };
    match written.iter().chain(inputs).find(|old| old.clashes_with(&new)) {
        Some(old) if usage == Use::Read => return Err(old.overwrites(&new)),
        Some(old) => return Err(new.overwrites(old)),
        None if usage == Use::Read => read.push(new),
        None => written.push(new),
    }
    Ok(())
}

impl Claim {
    fn new(path: &Path, usage: Use) -> Option<Claim> {
        static HASHER: LazyLock<std::hash::RandomState> = LazyLock::new(Default::default);
        let existing = |handle: Handle| {
            let is_file = handle.as_file().metadata().ok()?.is_file();
            is_file.then(|| Identity::Existing(HASHER.hash_one(handle)))
        };
        let (identity, inherited) = if path == "-" {
            let stream = if usage == Use::Read { Handle::stdin() } else { Handle::stdout() };
            (existing(stream.ok()?)?, true)
        } else {
            let destination = follow_links(path).ok()?;
            let inherited = destination.starts_with("/proc");
            match fs::metadata(path) {
                // To open a pipe would wait for its other end.
                Ok(file) if !file.is_file() => return None,
                _ => match Handle::from_path(path) {
                    Ok(handle) => (existing(handle)?, inherited),
                    Err(_) => (Identity::New(destination), inherited),
                },
            }
        };
        Some(Claim { path: path.into(), identity, usage, inherited })
    }

    fn clashes_with(&self, other: &Claim) -> bool {
        let again = self.usage == other.usage && self.path == other.path;
        let both_write = self.usage != Use::Read && other.usage != Use::Read;
        let shared = both_write && self.inherited && other.inherited;
        self.identity == other.identity && !again && !shared
    }

    fn overwrites(&self, other: &Claim) -> Failure {
        let name = |claim: &Claim| match (claim.usage, claim.path == Path::new("-")) {
            (Use::Read, true) => "standard input".into(),
            (Use::Write(_), true) => "standard output".into(),
            (Use::Read, false) => format!("the input {}", claim.path.display()),
            (Use::Write(option), false) => format!("{option} {}", claim.path.display()),
        };
        Failure::usage(format!("{} would overwrite {}", name(self), name(other)))
    }
}
