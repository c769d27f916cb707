//! `gisel fmt`.

use crate::claims::{Use, claim};
use crate::failure::Failure;
use crate::output;
use crate::rules::{read_rules, root_of};
use matcher_gen::Sources;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  gisel fmt rules
  gisel fmt --check tables
  gisel fmt --upgrade --check tables/riscv64";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Instead, rewrite what gisel 0.1 read differently in a target's folder, so that it keeps its meaning
    #[arg(long)]
    upgrade: bool,
    /// Change nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
    /// Rule files, or folders to search for them; - lays out standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.upgrade {
        return args.paths.iter().try_for_each(|folder| upgrade(folder, args.check));
    }
    let mut files = Vec::new();
    args.paths.into_iter().try_for_each(|path| gather(path, &mut files))?;
    let failures = files.iter().filter_map(|path| format(path, args.check).err());
    failures.reduce(Failure::and).map_or(Ok(()), Err)
}

/// Adds a file, or the rule files in a folder and below. There, links and hidden names are passed by.
fn gather(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<(), Failure> {
    let is_profile = |path: &Path| path.ends_with(rule_editor::PROFILE) && path.is_file();
    if !path.is_dir() {
        files.extend(Some(path).filter(|path| !is_profile(path)));
        return Ok(());
    }
    let entries = path.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| unreadable(&path, error))?;
    entries.retain(|entry| {
        let is_rules = entry.path().extension().is_some_and(|ending| ending == "ron");
        !entry.file_name().as_encoded_bytes().starts_with(b".")
            && entry.file_type().is_ok_and(|own| own.is_dir() || own.is_file() && is_rules)
    });
    entries.sort_by_key(|entry| entry.file_name());
    entries.iter().try_for_each(|entry| gather(entry.path(), files))
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::input(format!("cannot read {}: {error}", path.display()))
}

fn format(path: &Path, only_check: bool) -> Result<(), Failure> {
    claim(path, Use::Read)?;
    let (name, old) = if path == "-" {
        let text = matcher_gen::read_text(std::io::stdin());
        ("<stdin>".to_owned(), text.map_err(|error| unreadable(Path::new("<stdin>"), error))?)
    } else {
        let name = path.display().to_string();
        let text = matcher_gen::read_file(&name).map_err(|error| unreadable(path, error))?;
        (name, text)
    };
    let mut sources = Sources::default();
    let file = sources.add(name.clone(), old.clone());
    let new = rule_editor::format(&sources, file)
        .map_err(|fault| Failure::rendered(fault.render(&sources, true)))?;
    let text = sources.text(file);
    let mark = &old[..old.len() - text.len()];
    if only_check && new != text {
        let same = text.split_inclusive('\n').zip(new.split_inclusive('\n'));
        let line = same.take_while(|(old, new)| old == new).count() + 1;
        Err(Failure::input(format!("{name}:{line}: `gisel fmt` would change this")))
    } else if !only_check && path == "-" {
        output::write(None, &[mark, &new])
    } else if new != text && path.metadata().is_ok_and(|file| file.permissions().readonly()) {
        Err(Failure::input(format!("cannot write {name}: it is read-only")))
    } else if new != text {
        output::write(Some(path), &[mark, &new])?;
        output::write(None, &[format!("formatted {name}\n")])
    } else {
        Ok(())
    }
}

fn upgrade(folder: &Path, only_check: bool) -> Result<(), Failure> {
    let changed = matcher_gen::upgrade(&root_of(folder), &mut read_rules)?;
    if only_check && !changed.is_empty() {
        let paths: Vec<_> = changed.keys().map(String::as_str).collect();
        return Err(Failure::input(format!("these files need an upgrade: {}", paths.join(", "))));
    }
    changed.iter().try_for_each(|(path, text)| {
        output::write(Some(path.as_ref()), &[text])?;
        output::write(None, &[format!("upgraded {path}\n")])
    })
}
