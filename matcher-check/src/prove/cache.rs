//! The solver's answers, by the hash of the question: a line each, only ever appended.

use super::verdict::Error;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat,
    Unknown,
}

impl Answer {
    pub fn name(self) -> &'static str {
        ["sat", "unsat", "unknown"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Sat, Self::Unsat, Self::Unknown].into_iter().find(|answer| answer.name() == name)
    }
}

#[derive(Default)]
pub struct Cache {
    answers: Mutex<FxHashMap<String, Answer>>,
    file: Option<File>,
}

impl Cache {
    pub fn open(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path else { return Ok(Self::default()) };
        let read = || {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok((file, bytes))
        };
        let (file, bytes) = read().map_err(|error| Error::Cache(path.into(), error))?;
        // A damaged line matches no hash, so it only costs a proof.
        let text = String::from_utf8_lossy(&bytes);
        let answers = text.lines().filter_map(|line| {
            let (key, answer) = line.split_once(' ')?;
            Some((key.to_owned(), Answer::from_name(answer)?))
        });
        Ok(Self { answers: Mutex::new(answers.collect()), file: Some(file) })
    }

    pub fn key(text: &str) -> String {
        sha1_smol::Sha1::from(text).digest().to_string()
    }

    pub fn get(&self, key: &str) -> Option<Answer> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner).get(key).copied()
    }

    pub fn insert(&self, key: String, answer: Answer) {
        let line = format!("{key} {}\n", answer.name());
        let known = self.answers.lock().unwrap_or_else(PoisonError::into_inner).insert(key, answer);
        if let (None, Some(mut file)) = (known, self.file.as_ref()) {
            // An answer that cannot be saved is still right.
            let _ = file.write_all(line.as_bytes());
        }
    }
}
