//! Writes results.

use crate::claims::{Use, claim};
use crate::failure::Failure;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{borrow::Cow, fs};
use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 1 << 18;

/// Writes `pieces` to a path, or to standard output for none or `-`.
pub fn write(path: Option<&Path>, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
    let mut sink = Sink::open(path)?;
    pieces.iter().for_each(|piece| sink.push(piece.as_ref().into()));
    sink.finish()
}

/// Writes statistics, if `--stats` gives them a path.
pub fn write_stats(path: Option<&Path>, stats: &serde_json::Value) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| write(Some(path), &[format!("{stats:#}\n")]))
}

/// Writes a file of its own choosing in the folder that `option` names.
pub fn write_beside(option: &'static str, path: &Path, content: &[u8]) -> Result<(), Failure> {
    claim(path, Use::Write(option))?;
    write(Some(path), &[content])
}

/// Takes a result piece by piece, and shows none of it unless it is finished.
///
/// A regular file is replaced whole or not at all. A device or a pipe is written in place, and one
/// whose reader has gone is no error.
pub struct Sink<'a> {
    path: Option<&'a Path>,
    /// The first error, if a write has failed.
    store: io::Result<Store<'a>>,
}

enum Store<'a> {
    /// A new file, and the one beside it whose place it will take.
    File(BufWriter<NamedTempFile>, PathBuf),
    Memory(Vec<Cow<'a, [u8]>>),
}

impl<'a> Sink<'a> {
    pub fn open(path: Option<&'a Path>) -> Result<Self, Failure> {
        let path = path.filter(|path| *path != "-");
        let store = path.map_or(Ok(Store::Memory(Vec::new())), Store::open);
        Ok(Sink { path, store: Ok(store.map_err(|error| unwritable(path, error))?) })
    }

    pub fn push(&mut self, piece: Cow<'a, [u8]>) {
        match &mut self.store {
            Ok(Store::Memory(pieces)) => pieces.push(piece),
            Ok(Store::File(file, _)) => {
                if let Err(error) = file.write_all(&piece) {
                    self.store = Err(error);
                }
            }
            Err(_) => {}
        }
    }

    pub fn finish(self) -> Result<(), Failure> {
        let result = self.store.and_then(|store| match (store, self.path) {
            (Store::File(file, destination), _) => {
                Ok(file.into_inner()?.persist(destination).map(drop)?)
            }
            (Store::Memory(pieces), Some(path)) => {
                write_all(fs::OpenOptions::new().append(true).open(path)?, &pieces)
            }
            (Store::Memory(pieces), None) => write_all(io::stdout().lock(), &pieces),
        });
        match result {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(unwritable(self.path, error))
            }
            _ => Ok(()),
        }
    }
}

fn unwritable(path: Option<&Path>, error: io::Error) -> Failure {
    let name = path.unwrap_or(Path::new("standard output")).display();
    Failure::input(format!("cannot write {name}: {error}"))
}

impl Store<'_> {
    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let destination = follow_links(path)?;
        if existing.as_ref().is_some_and(|file| !file.is_file() || destination.starts_with("/proc"))
        {
            return Ok(Store::Memory(Vec::new()));
        }
        // Opened as any new file is, so that it gets the permissions of the umask.
        let create = |path: &Path| fs::File::create_new(path);
        let folder = destination.parent().unwrap_or(Path::new("."));
        let file = tempfile::Builder::new().prefix(".gisel-").make_in(folder, create)?;
        if let Some(existing) = existing {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
            }
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Store::File(BufWriter::with_capacity(BUFFER_BYTES, file), destination))
    }
}

/// The file that a path leads to, which need not exist. It stops at a process's descriptors, as
/// behind `/dev/stdout`: the shell that opened such a file expects it to stay.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Ok(path) };
        let folder = folder.canonicalize()?;
        match fs::read_link(&path) {
            Ok(link) if !folder.starts_with("/proc") => path = folder.join(link),
            _ => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn write_all(sink: impl Write, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
    pieces.iter().try_for_each(|piece| sink.write_all(piece.as_ref()))?;
    sink.flush()
}
