//! A set of builds, and working through it.

use crate::{Build, Cache, Config, Program, Target};
use anyhow::{Context, Result};
use rayon::prelude::*;

/// Every combination of some targets, configurations and programs.
#[derive(Debug, Clone, clap::Args)]
pub struct Suite {
    /// all, small, zlib, lua, sqlite, csmith, csmith:FROM..TO, csmith-SEED, the name of a file in
    /// tests/programs, or the path of a .c, .cl or .ll file
    #[arg(default_value = "small")]
    pub programs: Vec<String>,
    /// Targets, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',', value_parser = Target::named)]
    pub target: Vec<&'static Target>,
    /// Configurations, separated by commas; each joins any of O0..O3, g, pic, static, ext and plain by `-`
    #[arg(short, long, value_delimiter = ',', default_value = "O2")]
    pub config: Vec<Config>,
}

impl Suite {
    /// A suite whose configurations and programs are separated by spaces.
    pub fn new(target: Vec<&'static Target>, configs: &str, programs: &str) -> Result<Self> {
        Ok(Self {
            programs: programs.split(' ').map(String::from).collect(),
            target,
            config: configs.split(' ').map(str::parse).collect::<Result<_>>()?,
        })
    }

    /// The chosen targets.
    pub fn targets(&self) -> Vec<&'static Target> {
        if self.target.is_empty() { Target::ALL.iter().collect() } else { self.target.clone() }
    }

    /// Calls `work` on every build, on `jobs` threads (0 for one per core). The results are in
    /// order, and an error names its build.
    pub fn map<T: Send>(
        &self,
        jobs: usize,
        work: impl Fn(&Build) -> Result<T> + Sync,
    ) -> Result<Vec<Result<T>>> {
        let cache = Cache::open()?;
        let programs = self.programs.iter().map(|word| Program::named(word));
        let programs = programs.collect::<Result<Vec<_>>>()?.concat();
        let mut cases = Vec::new();
        for target in self.targets() {
            let mut programs: Vec<_> = programs.iter().map(|program| program.on(target)).collect();
            programs.dedup_by(|a, b| (target.is_wasi() || target.is_gpu()) && a.name == b.name);
            programs.retain(|program| !target.faults_on(&program.name));
            for &config in &self.config {
                cases.extend(programs.iter().map(|program| (program.clone(), target, config)));
            }
        }
        let run = |&(ref program, target, config): &(Program, &'static Target, Config)| {
            let result = Build::new(&cache, program, target, config).and_then(|build| work(&build));
            result.with_context(|| format!("{}-{config}/{}", target.name, program.name))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
        Ok(pool.install(|| cases.par_iter().with_max_len(1).map(run).collect()))
    }
}
