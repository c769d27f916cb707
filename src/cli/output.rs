//! Writes results.

use crate::failure::Failure;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::{fs, path::Path};

/// Writes `pieces` to a path, or to standard output for none or `-`.
///
/// A regular file is replaced whole or not at all. A device or a pipe is written in place, and one
/// whose reader has gone is no error.
pub fn write(path: Option<&Path>, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
    let path = path.filter(|path| *path != "-");
    let result = match path {
        Some(path) => write_path(path, pieces),
        None => write_all(io::stdout().lock(), pieces),
    };
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let name = path.unwrap_or(Path::new("standard output")).display();
            Err(Failure::input(format!("cannot write {name}: {error}")))
        }
        _ => Ok(()),
    }
}

fn write_path(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let destination = follow_links(path)?;
    if existing.as_ref().is_some_and(|file| !file.is_file() || destination.starts_with("/proc")) {
        return write_all(fs::OpenOptions::new().append(true).open(path)?, pieces);
    }
    // Opened as any new file is, so that it gets the permissions of the umask.
    let create = |path: &Path| fs::File::create_new(path);
    let folder = destination.parent().unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().prefix(".gisel-").make_in(folder, create)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    write_all(file.as_file(), pieces)?;
    file.persist(destination)?;
    Ok(())
}

/// The file that a path leads to, which need not exist. It stops at a process's descriptors, as
/// behind `/dev/stdout`: the shell that opened such a file expects it to stay.
fn follow_links(path: &Path) -> io::Result<std::path::PathBuf> {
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
    let mut sink = BufWriter::with_capacity(1 << 18, sink);
    pieces.iter().try_for_each(|piece| sink.write_all(piece.as_ref()))?;
    sink.flush()
}
