//! The corpus: which programs there are, and how each becomes LLVM IR.

use crate::{Artifact, Cache, Target, cache::hash, process};
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A C library that a crate carries, with a driver of ours in the folder of the same name.
#[derive(Debug)]
struct Library {
    name: &'static str,
    package: &'static str,
    version: &'static str,
    /// The sources' folder in the package.
    folder: &'static str,
    /// Its files that are compiled apart from the driver. The driver includes any others.
    units: &'static str,
    /// The file that the driver reads from standard input.
    workload: Option<&'static str>,
}

const LIBRARIES: &[Library] = &[
    Library {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        units: "adler32 compress crc32 deflate infback inffast inflate inftrees trees uncompr zutil",
        workload: None,
    },
    Library {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        units: "",
        workload: Some("workload.lua"),
    },
    Library {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        units: "",
        workload: Some("workload.sql"),
    },
];

/// A program of the corpus, or a file that the user gave.
#[derive(Debug, Clone)]
pub struct Program {
    /// Its name in reports.
    pub name: String,
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    File(PathBuf),
    Library(&'static Library),
    Csmith {
        seed: String,
    },
    /// All of tests/kernels.
    Kernels,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs")
}

impl Program {
    /// The programs that a word stands for: `all`, `small`, `zlib`, `lua`, `sqlite`, `csmith`,
    /// `csmith:FROM..TO` (places in the list of seeds), `csmith-SEED`, the name of a small program,
    /// or the path of a `.c`, `.cl` or `.ll` file.
    pub fn named(word: &str) -> Result<Vec<Self>> {
        if let Some(found) = LIBRARIES.iter().find(|library| library.name == word) {
            return Ok(vec![Self::library(found)]);
        }
        if let Some(seed) = word.strip_prefix("csmith-").filter(|seed| seed.parse::<u64>().is_ok())
        {
            return Ok(vec![Self::csmith(seed)]);
        }
        if let Some(range) = word.strip_prefix("csmith:") {
            let (from, to) = range.split_once("..").context("write csmith:FROM..TO")?;
            let all = Self::named("csmith")?;
            let slice = all.get(from.parse()?..to.parse()?);
            return Ok(slice.with_context(|| format!("there are {} seeds", all.len()))?.to_vec());
        }
        Ok(match word {
            "all" => {
                let libraries = LIBRARIES.iter().map(Self::library).collect();
                [Self::named("small")?, libraries, Self::named("csmith")?].concat()
            }
            "small" => files_in(&folder(), "c")?.iter().map(|path| Self::file(path)).collect(),
            "csmith" => {
                let list = process::read(&folder().join("csmith-seeds.txt"))?;
                let lines = list.lines().filter(|line| !line.starts_with('#'));
                lines.flat_map(str::split_whitespace).map(Self::csmith).collect()
            }
            _ if [".c", ".cl", ".ll"].iter().any(|suffix| word.ends_with(suffix)) => {
                let path = fs::canonicalize(word).with_context(|| format!("cannot find {word}"))?;
                // The suffix keeps the user's lua.c apart from the corpus's lua.
                let name = path.file_name().unwrap_or_default().to_string_lossy().into();
                vec![Self { name, source: Source::File(path) }]
            }
            _ => match Self::named("small")?.into_iter().find(|small| small.name == word) {
                Some(small) => vec![small],
                None => bail!("no program is named `{word}`"),
            },
        })
    }

    fn library(library: &'static Library) -> Self {
        Self { name: library.name.into(), source: Source::Library(library) }
    }

    fn file(path: &Path) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Self { name, source: Source::File(path.into()) }
    }

    fn csmith(seed: &str) -> Self {
        Self { name: format!("csmith-{seed}"), source: Source::Csmith { seed: seed.into() } }
    }

    /// The program itself, or zlib in place of one that needs more than the target's C library has.
    /// On a GPU the kernels stand for all but the user's own files.
    pub(crate) fn on(&self, target: &Target) -> Self {
        match self.source {
            Source::File(ref path) if !path.starts_with(folder()) => self.clone(),
            _ if target.is_gpu() => Self { name: "kernels".into(), source: Source::Kernels },
            Source::Library(_) if target.is_wasi() => Self::library(&LIBRARIES[0]),
            _ => self.clone(),
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.source, Source::File(_))
    }

    /// The file that the program reads from standard input.
    pub fn workload(&self) -> PathBuf {
        match self.source {
            Source::Library(Library { name, workload: Some(file), .. }) => {
                folder().join(name).join(file)
            }
            _ => "/dev/null".into(),
        }
    }

    /// The whole program as one module of IR.
    pub(crate) fn ir(&self, cache: &Cache, flags: &[String]) -> Result<Artifact> {
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        match &self.source {
            Source::File(path) if path.extension().is_some_and(|suffix| suffix == "ll") => {
                let text = fs::read(path)?;
                cache.step(&["copy", &hash(&text)], |out| Ok(fs::write(out, &text)?))
            }
            Source::File(path) => preprocessed_ir(cache, path, &flags),
            Source::Library(library) => library.ir(cache, &flags),
            Source::Kernels => {
                let paths = files_in(&folder().join("../kernels"), "cl")?;
                let modules = paths.iter().map(|path| preprocessed_ir(cache, path, &flags));
                let modules = modules.collect::<Result<Vec<_>>>()?;
                let hashes = modules.iter().map(|module| module.hash.as_str());
                cache.step(&hashes.chain(["link"]).collect::<Vec<_>>(), |out| {
                    let mut link = Command::new("llvm-link-22");
                    link.args(modules.iter().map(|module| &module.path));
                    process::run(link.args(["-S", "-o"]).arg(out)).map(drop)
                })
            }
            Source::Csmith { seed } => {
                let source = csmith(cache, seed)?;
                cache.publish(&source, &format!("csmith/{}.c", self.name))?;
                let flags = [&flags[..], &["-w", "-fno-inline", "-I/usr/include/csmith"]].concat();
                cache.step(&[&["clang", &source.hash], &flags[..]].concat(), |out| {
                    compile(&source.path, &flags, out)
                })
            }
        }
    }
}

impl Library {
    fn ir(&self, cache: &Cache, flags: &[&str]) -> Result<Artifact> {
        let driver = folder().join(self.name).join("main.c");
        let key = [self.package, self.version, self.folder, self.units, &process::read(&driver)?];
        cache.step(&[&key, flags].concat(), |out| {
            let sources = self.fetch(cache)?;
            let include = format!("-I{}", sources.display());
            let flags = [flags, &[&include]].concat();
            if self.units.is_empty() {
                return compile(&driver, &flags, out);
            }
            let mut link = Command::new("llvm-link-22");
            let units = self.units.split(' ').map(|unit| sources.join(unit).with_extension("c"));
            for (number, unit) in units.chain([driver.clone()]).enumerate() {
                let module = out.with_extension(number.to_string());
                compile(&unit, &flags, &module)?;
                link.arg(module);
            }
            process::run(link.args(["-S", "-o"]).arg(out)).map(drop)
        })
    }

    /// Has cargo download the package, without building it, and returns the sources' folder.
    fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        let Self { package, version, .. } = self;
        let scratch = cache.scratch()?;
        let manifest = scratch.path().join("Cargo.toml");
        let head = "[workspace]\n[package]\nname = 'fetch'\nedition = '2024'\n[lib]\npath = 'none'";
        fs::write(&manifest, format!("{head}\n[dependencies]\n{package} = '={version}'\n"))?;
        let arguments = ["metadata", "--format-version=1", "--manifest-path"];
        let json = process::stdout(Command::new("cargo").args(arguments).arg(manifest))?;
        let metadata: serde_json::Value = serde_json::from_str(&json)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let found = packages.find(|found| found["name"] == *package);
        let path = found.and_then(|found| found["manifest_path"].as_str());
        let path = path.with_context(|| format!("cargo did not fetch {package}"))?;
        Ok(Path::new(path).with_file_name(self.folder))
    }
}

fn preprocessed_ir(cache: &Cache, path: &Path, flags: &[&str]) -> Result<Artifact> {
    // Preprocessing is quick, and makes the key cover every header.
    let text = process::stdout(clang(path, flags)?.arg("-E"))?;
    cache.step(&[&["clang", &hash(text.as_bytes())], flags].concat(), |out| {
        compile(path, flags, out)
    })
}

fn csmith(cache: &Cache, seed: &str) -> Result<Artifact> {
    let arguments = ["--seed", seed, "--no-argc"];
    cache.step(&[&["csmith"], &arguments[..]].concat(), |out| {
        // csmith leaves a file in the folder that it runs in.
        let scratch = cache.scratch()?;
        let text = process::stdout(Command::new("csmith").args(arguments).current_dir(&scratch))?;
        Ok(fs::write(out, text)?)
    })
}

/// Runs clang in the file's folder, so that the IR does not depend on where the tree is.
fn clang(source: &Path, flags: &[&str]) -> Result<Command> {
    let (folder, name) = source.parent().zip(source.file_name()).context("not a file")?;
    let mut command = Command::new("clang-22");
    let language =
        if source.extension().is_some_and(|suffix| suffix == "cl") { "-xcl" } else { "-xc" };
    command.current_dir(folder).args(flags).arg(language).arg(Path::new(".").join(name));
    Ok(command)
}

fn compile(source: &Path, flags: &[&str], out: &Path) -> Result<()> {
    process::run(clang(source, flags)?.args(["-S", "-emit-llvm", "-o"]).arg(out)).map(drop)
}

pub(crate) fn files_in(folder: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == suffix));
    ensure!(!paths.is_empty(), "{} holds no .{suffix} file", folder.display());
    paths.sort();
    Ok(paths)
}
