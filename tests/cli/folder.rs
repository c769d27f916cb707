//! Runs the command in a scratch folder.

use crate::TINY_FOLDER;
use std::{fs, path::PathBuf, process::Command};

/// A scratch folder that holds `in.mir`.
pub struct Folder(pub tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn with(input: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.path("in.mir"), input).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `TINY` stands for the folder of the test target. Standard input is `in.mir`.
    pub fn command(&self, arguments: &str) -> Command {
        let words = arguments.split_whitespace().map(|word| word.replace("TINY", TINY_FOLDER));
        let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
        command
            .args(words)
            .current_dir(&self.0)
            .stdin(fs::File::open(self.path("in.mir")).unwrap());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), out, err }
    }

    pub fn select(&self, options: &str) -> Run {
        self.run(&format!("select --rules TINY in.mir {options}"))
    }
}

impl Run {
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!((self.status, &*self.err), (0, ""));
        self.out
    }

    #[track_caller]
    pub fn fails(self, status: i32, pieces: &[&str]) {
        assert_eq!((self.status, &*self.out), (status, ""), "{}", self.err);
        pieces.iter().for_each(|piece| assert!(self.err.contains(piece), "{piece}\n{}", self.err));
    }
}
