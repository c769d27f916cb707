//! Debian packages that the system's sources do not offer. Apt gets lists of its own, so the
//! system's stay as they are.

use crate::{Cache, process};
use anyhow::{Context, Result};
use std::{fs, path::Path, path::PathBuf, process::Command};

/// The address, suite and component of each archive that offers a package.
pub(crate) fn origins(package: &str) -> Result<Vec<[String; 3]>> {
    let policy = process::stdout(Command::new("apt-cache").args(["policy", package]))?;
    let origin = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, suite, .., "Packages"] => {
            let (suite, component) = suite.split_once('/')?;
            Some([address, suite, component].map(String::from))
        }
        _ => None,
    };
    Ok(policy.lines().filter_map(origin).collect())
}

/// Runs `apt-get` in a folder with only these sources, and gives the file with this ending.
pub(crate) fn fetch(folder: &Path, sources: &str, action: &[&str], end: &str) -> Result<PathBuf> {
    let (parts, lists) = (folder.join("parts"), folder.join("lists"));
    fs::create_dir_all(lists.join("partial"))?;
    fs::create_dir(&parts)?;
    fs::write(parts.join("source.list"), sources)?;
    for action in [&["update"], action] {
        let mut get = Command::new("apt-get");
        for (key, path) in
            [("Etc::SourceParts", &*parts), ("State::Lists", &lists), ("Cache", folder)]
        {
            get.arg("-o").arg(format!("Dir::{key}={}", path.display()));
        }
        get.args(["-o", "Dir::Etc::SourceList=/dev/null"]);
        process::run(get.args(action).current_dir(folder))?;
    }
    let mut paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    paths.find(|path| path.to_string_lossy().ends_with(end)).context("apt gave no archive")
}

/// A qemu that has Zicond, Zacas and Zabha: the system's, or else that of Debian's backports.
pub fn recent_qemu_riscv64(cache: &Cache) -> Result<PathBuf> {
    const PROGRAM: &str = "qemu-riscv64";
    let version = process::stdout(Command::new(PROGRAM).arg("--version"))?;
    let major = version.split([' ', '.']).find_map(|word| word.parse::<u32>().ok());
    if major.is_some_and(|major| major >= 10) {
        return Ok(PROGRAM.into());
    }
    let inside = format!("./usr/bin/{PROGRAM}");
    let folder = cache.folder("qemu", |folder| {
        let release = origins("qemu-user")?.into_iter().find(|[_, suite, _]| !suite.contains('-'));
        let [address, suite, component] = release.context("apt does not offer qemu-user")?;
        let sources = format!("deb {address} {suite}-backports {component}\n");
        let (apt, wanted) = (cache.scratch()?, format!("qemu-user/{suite}-backports"));
        let package = fetch(apt.path(), &sources, &["download", &wanted], ".deb")?;
        let mut unpack = Command::new("sh");
        unpack.args(["-c", r#"dpkg-deb --fsys-tarfile "$0" | tar x "$1""#]).current_dir(folder);
        process::run(unpack.arg(package).arg(&inside)).map(drop)
    })?;
    Ok(folder.join(inside))
}
