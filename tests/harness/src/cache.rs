//! A store of files, addressed by what they were made from, that concurrent runs can share.
//!
//! `files/` holds each result under the hash of its content. `steps/` links the hash of a step's
//! inputs to its result. A step whose inputs were remade with the same content is not run again.

use crate::process;
use anyhow::{Context, Result};
use sha1_smol::Sha1;
use std::{
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    path::{self, Path, PathBuf},
    process::Command,
};

/// A file in the cache.
#[derive(Debug, Clone)]
pub struct Artifact {
    /// Where it is.
    pub path: PathBuf,
    /// The hash of its content.
    pub hash: String,
}

impl Artifact {
    /// Its content.
    pub fn text(&self) -> Result<String> {
        process::read(&self.path)
    }
}

/// The store.
#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
    /// Part of every key, so that another release of LLVM starts afresh.
    tool_version: String,
}

impl Cache {
    /// Opens `$GISEL_CORPUS`, or else target/corpus in the source tree.
    pub fn open() -> Result<Self> {
        let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/corpus");
        let root = path::absolute(env::var_os("GISEL_CORPUS").map_or_else(default, PathBuf::from))?;
        for folder in ["files", "steps", "scratch"] {
            fs::create_dir_all(root.join(folder))?;
        }
        let tool_version = process::stdout(Command::new("clang-22").arg("-dumpversion"))?;
        Ok(Self { root: root.canonicalize()?, tool_version })
    }

    /// The result of the step that `key` describes in full. If the cache lacks it, `make` writes
    /// it to the given path, in a folder that is its own. A failure is not kept.
    pub fn step(&self, key: &[&str], make: impl FnOnce(&Path) -> Result<()>) -> Result<Artifact> {
        let key = hash(format!("{}{key:?}", self.tool_version).as_bytes());
        let link = self.root.join("steps").join(key);
        let lock = File::create(link.with_extension("lock"))?;
        lock.lock()?;
        if !link.exists() {
            let scratch = self.scratch()?;
            let made = scratch.path().join("result");
            make(&made)?;
            let name = hash(&fs::read(&made)?);
            fs::rename(made, self.root.join("files").join(&name))?;
            self.replace_link(&link, &Path::new("../files").join(name))?;
        }
        let path = link.canonicalize()?;
        let hash = path.file_name().context("a step links to no file")?.to_string_lossy().into();
        Ok(Artifact { path, hash })
    }

    /// A folder of this name, which `fill` fills if the cache lacks it.
    pub fn folder(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.root.join(name);
        let lock = File::create(folder.with_extension("lock"))?;
        lock.lock()?;
        if !folder.exists() {
            let scratch = self.scratch()?;
            fill(scratch.path())?;
            fs::rename(scratch.keep(), &folder)?;
        }
        Ok(folder)
    }

    /// Makes an artifact easy to find, as `name` under the cache's root, and returns that path.
    pub fn publish(&self, artifact: &Artifact, name: &str) -> Result<PathBuf> {
        let link = self.root.join(name);
        fs::create_dir_all(link.parent().unwrap_or(&self.root))?;
        self.replace_link(&link, &artifact.path)?;
        Ok(link)
    }

    /// A folder that is removed when dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(self.root.join("scratch"))?)
    }

    fn replace_link(&self, link: &Path, destination: &Path) -> Result<()> {
        let scratch = self.scratch()?;
        let fresh = scratch.path().join("link");
        symlink(destination, &fresh)?;
        Ok(fs::rename(fresh, link)?)
    }
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    Sha1::from(bytes).digest().to_string()
}
