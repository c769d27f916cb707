//! Writes an import to disk, and never over an edit.
//!
//! The folder has a list of what was imported, with a hash of each file. A file that still has its hash is
//! the importer's. One that does not, or a link, is the user's: it stays, and if the import has news for it, nothing is written.

use crate::{Error, Files, Map, OWN_FILE};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

const LIST: &str = "imported.txt";

/// A folder to import into. It need not exist.
pub struct Folder(pub PathBuf);

fn hash(bytes: &[u8]) -> String {
    sha1_smol::Sha1::from(bytes).digest().to_string()
}

impl Folder {
    /// The content of one of its files, if that exists.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.0.join(name);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            Err(error) => Err(Error::file("read", path, error)),
        }
    }

    /// Writes the files, and removes those of an earlier import that are not among them. It gives the
    /// names of the edited files that it has kept.
    pub fn write(&self, files: &Files) -> Result<Vec<String>, Error> {
        let list = String::from_utf8_lossy(&self.read(LIST)?.unwrap_or_default()).into_owned();
        let is_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let is_hash = |own: &str| own.len() == 40 && own.bytes().all(|own| own.is_ascii_hexdigit());
        let listed = list.lines().filter_map(|line| line.split_once("  "));
        let old: Vec<_> = listed.filter(|own| is_hash(own.0) && is_inside(own.1)).collect();
        let new: Map<_, _> =
            files.iter().map(|(name, text)| (&**name, hash(text.as_bytes()))).collect();
        let (mut changed, mut kept, mut clashes) = (Vec::new(), Vec::new(), Vec::new());
        clashes.extend((old.len() != list.lines().count()).then_some(LIST));
        let mut names: crate::Set<_> = new.keys().copied().collect();
        names.extend(old.iter().map(|own| own.1));
        for name in names {
            let (found, wanted) = (self.read(name)?.map(|bytes| hash(&bytes)), new.get(name));
            let was = |own: &String| old.contains(&(own, name));
            let is_edited = |found| !was(found) || self.0.join(name).is_symlink();
            match &found {
                _ if found.as_ref() == wanted => {}
                Some(_) if name == OWN_FILE => {}
                Some(found) if is_edited(found) && wanted.is_none_or(was) => kept.push(name.into()),
                Some(found) if is_edited(found) => clashes.push(name),
                _ => changed.push(name),
            }
        }
        if !clashes.is_empty() {
            return Err(Error(format!(
                "nothing was written, since the import would replace your own text in {}: {}\n\
                 import into another folder and merge the two, or remove those files",
                self.0.display(),
                clashes.join(", ")
            )));
        }
        // If the run is cut short, files of both imports are known as the importer's.
        let lines: String = new
            .iter()
            .filter(|own| *own.0 != OWN_FILE)
            .map(|(name, hash)| format!("{hash}  {name}\n"))
            .collect();
        self.replace(LIST, &format!("{lines}{list}"))?;
        for name in changed {
            match files.get(name) {
                Some(text) => self.replace(name, text)?,
                None => fs::remove_file(self.0.join(name))
                    .map_err(|error| Error::file("remove", self.0.join(name), error))?,
            }
        }
        self.replace(LIST, &lines).map(|()| kept)
    }

    fn replace(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.0.join(name);
        let attempt = || {
            let folder = path.parent().unwrap_or(&self.0);
            fs::create_dir_all(folder)?;
            let mut file = tempfile::Builder::new()
                .prefix(".gisel-")
                .make_in(folder, |path| fs::File::create_new(path))?;
            file.write_all(text.as_bytes())?;
            Ok(file.persist(&path).map(drop)?)
        };
        attempt().map_err(|error| Error::file("write", &path, error))
    }
}
