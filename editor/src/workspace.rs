//! The open files, and the targets that they belong to.

use crate::file::{File, path_of, uri_of};
use crate::index::Index;
use crate::proofs::Failure;
use crate::{Options, PROFILE};
use lsp_types::{Location, Uri};
use matcher_gen::source::{Name, Sources, Span};
use matcher_gen::survey::{self, Checked};
use matcher_gen::{BUNDLED, Model};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

const ROOT: &str = "target.ron";

/// A file whose text is the editor's.
pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub file: Rc<File>,
}

/// A target as it was when it was last checked.
pub struct Target {
    pub root: String,
    pub checked: Arc<Checked>,
    /// By the numbers in its spans.
    pub files: Vec<Rc<File>>,
    /// Every path that was asked for, whether or not it could be read.
    wanted: Vec<String>,
    index: OnceCell<Index>,
    is_stale: bool,
    /// The text against which the next save is compared.
    pub saved: Sources,
    /// The rules whose last proof failed.
    pub unproved: BTreeMap<Name, Failure>,
}

impl Target {
    pub fn model(&self) -> &Model {
        &self.checked.model
    }

    pub fn number(&self, path: &str) -> Option<u32> {
        self.files.iter().position(|file| file.path == path).map(|number| number as u32)
    }

    pub fn snippet(&self, span: Span) -> &str {
        self.files.get(span.file as usize).map_or("", |file| file.snippet(span))
    }

    /// It is made for the first question after an edit, so diagnostics do not wait for it.
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.root, &self.model().sources))
    }
}

pub struct Workspace {
    options: Options,
    pub documents: BTreeMap<String, Document>,
    pub targets: Vec<Target>,
    /// Whether the bundled files have been written out, for the editor to open.
    has_copies: OnceCell<bool>,
}

/// The text that a file had when some sources were read.
pub fn text_in(sources: &Sources, path: &str) -> Result<String, String> {
    let number = sources.paths().position(|own| own == path).ok_or("it could not be read")?;
    Ok(sources.text(number as u32).into())
}

pub fn is_profile(path: &str) -> bool {
    Path::new(path).file_name().is_some_and(|name| name == PROFILE)
}

impl Workspace {
    pub fn new(options: Options) -> Workspace {
        let (documents, targets, has_copies) = Default::default();
        Workspace { options, documents, targets, has_copies }
    }

    pub fn document(&self, uri: &Uri) -> Option<&Document> {
        self.documents.get(&path_of(uri)?)
    }

    /// The targets that include a file, each with the file's number in it.
    pub fn targets_of<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a Target, u32)> {
        self.targets.iter().filter_map(move |target| Some((target, target.number(path)?)))
    }

    /// Notes that a file may have changed.
    pub fn touch(&mut self, path: &str) {
        for target in &mut self.targets {
            target.is_stale |= target.wanted.iter().any(|own| own == path);
        }
    }

    /// Checks again whatever has changed, and forgets the targets that have no open file.
    pub fn refresh(&mut self) {
        let mut targets = std::mem::take(&mut self.targets);
        targets.retain(|target| {
            let profile = Path::new(&target.root).with_file_name(PROFILE);
            self.documents.keys().any(|open| target.wanted.contains(open) || profile == *open)
        });
        for target in targets.iter_mut().filter(|target| target.is_stale) {
            let new = self.load(&target.root, &target.files);
            let old = std::mem::replace(target, new);
            (target.saved, target.unproved) = (old.saved, old.unproved);
        }
        self.targets = targets;
    }

    /// Finds a target for a file that has none: in a folder above it, or else beside its own.
    pub fn adopt(&mut self, path: &str) {
        if is_profile(path) || self.targets_of(path).next().is_some() {
            return;
        }
        let above = Path::new(path).ancestors().skip(1).map(Path::to_path_buf);
        let outer = Path::new(path).ancestors().nth(2).and_then(|outer| outer.read_dir().ok());
        let mut beside = Vec::from_iter(outer.into_iter().flatten().flatten().map(|it| it.path()));
        beside.sort();
        let roots = above.chain(beside).map(|folder| folder.join(ROOT).display().to_string());
        let includes = |root: &String| {
            let mut is_included = false;
            survey::members(root, &mut |own| {
                is_included |= own == path;
                self.read(own, &[]).map(|file| file.sound.clone())
            });
            is_included
        };
        let is_new = |root: &String| self.targets.iter().all(|target| target.root != *root);
        if let Some(root) = roots.filter(is_new).find(includes) {
            self.targets.push(self.load(&root, &[]));
        }
    }

    fn load(&self, root: &str, earlier: &[Rc<File>]) -> Target {
        let mut read = BTreeMap::new();
        let checked = survey::check(root, &mut |path| {
            let file = self.read(path, earlier);
            read.insert(path.to_owned(), file.clone().ok());
            file.map(|file| file.sound.clone())
        });
        let file = |path| {
            let known = read.get(path).cloned().flatten();
            known.unwrap_or_else(|| File::new(path, "[]".into()).into())
        };
        Target {
            root: root.into(),
            files: checked.model.sources.paths().map(file).collect(),
            wanted: read.into_keys().collect(),
            saved: checked.model.sources.clone(),
            checked: checked.into(),
            index: OnceCell::new(),
            is_stale: false,
            unproved: BTreeMap::new(),
        }
    }

    /// A file as the editor has it, or else as it is saved. An `earlier` one serves if it is the same.
    pub fn read(&self, path: &str, earlier: &[Rc<File>]) -> Result<Rc<File>, String> {
        if let Some(document) = self.documents.get(path) {
            return Ok(document.file.clone());
        }
        let saved = match self.options.bundled.iter().find(|(own, _)| *own == path) {
            Some((_, text)) => (*text).to_owned(),
            None if path.starts_with(BUNDLED) => return Err("it is not built in".into()),
            // To read a pipe or a device could wait for ever, or take the editor's messages.
            None if std::fs::metadata(path).is_ok_and(|file| !file.is_file()) => {
                return Err("it is not a regular file".into());
            }
            None => matcher_gen::read_file(path)?,
        };
        let text = saved.strip_prefix('\u{feff}').unwrap_or(&saved);
        let same = earlier.iter().find(|file| file.path == path && file.text == text);
        Ok(same.cloned().unwrap_or_else(|| File::new(path, text.into()).into()))
    }

    /// The editor's name for a file. For a bundled one, that of a copy.
    pub fn uri(&self, path: &str) -> Option<Uri> {
        if let Some(document) = self.documents.get(path) {
            return Some(document.uri.clone());
        }
        let Some(name) = path.strip_prefix(BUNDLED) else { return uri_of(path) };
        let folder = self.options.cache.as_ref()?.join("rules");
        let copy = |(path, text): &(&str, &str)| {
            let path = folder.join(path.trim_start_matches(BUNDLED));
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, text)
        };
        let copy_all = || self.options.bundled.iter().try_for_each(copy).is_ok();
        uri_of(folder.join(name).to_str().filter(|_| *self.has_copies.get_or_init(copy_all))?)
    }

    pub fn location(&self, target: &Target, span: Span) -> Option<Location> {
        let file = target.files.get(span.file as usize)?;
        Some(Location::new(self.uri(&file.path)?, file.range(span)))
    }
}
