//! The steps of one program's build that LLVM alone carries out.

use crate::{Artifact, Cache, Config, Program, Target, cache::hash, process, size::Size};
use anyhow::{Context, Error, Result, ensure};
use llc_bridge::{LLC, Plan};
use llvm_reader::{Module, Overrides};
use std::{
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

/// Far above what any program of the corpus needs under emulation on a busy machine.
const TIME_LIMIT_SECONDS: &str = "120";
/// The status with which `timeout` says that the limit was reached.
const TIMED_OUT: i32 = 124;
const CLEAN_EXIT: &str = "[exit status: 0]\n";

/// One of LLVM's own selectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    /// The pass that gisel stands in for, on the same prepared IR.
    GlobalIsel,
    /// What takes its place on a target that has no GlobalISel.
    FastIsel,
    /// The judge. It is given the IR as clang wrote it, so it checks the preparation too.
    SelectionDag,
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Peer::GlobalIsel => "GlobalISel",
            Peer::FastIsel => "FastISel",
            Peer::SelectionDag => "SelectionDAG",
        })
    }
}

/// One program for one target in one configuration.
#[derive(Debug)]
pub struct Build<'a> {
    /// Where results are kept.
    pub cache: &'a Cache,
    /// The program.
    pub program: &'a Program,
    /// The target.
    pub target: &'static Target,
    /// The configuration.
    pub config: Config,
    /// The flags for `llc`, as `gisel compile` would choose them.
    pub plan: Plan,
    /// The IR as clang wrote it.
    pub ir: Artifact,
    /// The IR as the round trip would rewrite it. With clang's plain flags it is left alone.
    pub prepared: Artifact,
}

impl<'a> Build<'a> {
    /// Compiles the program to IR.
    pub fn new(
        cache: &'a Cache,
        program: &'a Program,
        target: &'static Target,
        config: Config,
    ) -> Result<Self> {
        let config = config.on(target);
        let mut flags = config.compile_flags(target);
        // Our own back end, which the plain flags are for, has no assembler.
        flags.extend((config.is_plain() && program.is_file()).then(|| "-DNO_ASSEMBLY".into()));
        let ir = program.ir(cache, &flags)?;
        let text = ir.text()?;
        let module = Module::read(&text).with_context(|| ir.path.display().to_string())?;
        let plan = Plan::new(&module, target.profile()?, config.level(), Overrides::default());
        let plan = plan.context("the module has no triple")?;
        if config.is_plain() {
            let build = Self { cache, program, target, config, plan, prepared: ir.clone(), ir };
            return build.publish(&build.ir, "ll").map(|_| build);
        }
        let text = plan.prepare(&module, |_| None)?.text;
        let prepared =
            cache.step(&["copy", &hash(text.as_bytes())], |out| Ok(fs::write(out, &text)?))?;
        let build = Self { cache, program, target, config, plan, ir, prepared };
        build.publish(&build.prepared, "ll")?;
        Ok(build)
    }

    /// The selector of LLVM's that gisel is measured against.
    pub fn rival(&self) -> Peer {
        if self.plan.translates() { Peer::FastIsel } else { Peer::GlobalIsel }
    }

    /// Its name in reports and in paths, such as `riscv64-O2/lua`.
    pub fn name(&self) -> String {
        format!("{}-{}/{}", self.target.name, self.config, self.program.name)
    }

    fn publish(&self, artifact: &Artifact, suffix: &str) -> Result<PathBuf> {
        self.cache.publish(artifact, &format!("{}.{suffix}", self.name()))
    }

    /// Runs `llc` on a file, unless it has been run with those flags on the same content.
    pub fn llc(&self, flags: &[&str], input: &Artifact) -> Result<Artifact> {
        self.cache.step(&[&[LLC, &input.hash], flags].concat(), |out| {
            process::filter(Command::new(LLC).args(flags), &input.path, out)
        })
    }

    /// What LLVM gives the selector. On a target with no GlobalISel its functions are empty, and
    /// [`Selector::input`](crate::Selector::input) fills them.
    pub fn pre_mir(&self) -> Result<PathBuf> {
        self.publish(&self.up_to_selection(&[], &self.prepared)?, "pre.mir")
    }

    /// Runs the passes before selection, with more flags.
    pub(crate) fn up_to_selection(&self, flags: &[&str], input: &Artifact) -> Result<Artifact> {
        let mir = self.llc(&[&self.plan.before_selection(), flags].concat(), input)?;
        let text = self.plan.mend(&mir.text()?).map_err(Error::msg)?.text;
        self.rewritten(&mir, &text)
    }

    /// A file with this text, which is `original` if that has it.
    fn rewritten(&self, original: &Artifact, text: &str) -> Result<Artifact> {
        let changed = hash(text.as_bytes());
        if changed == original.hash {
            return Ok(original.clone());
        }
        self.cache.step(&["copy", &changed], |out| Ok(fs::write(out, text)?))
    }

    /// The combiner's input.
    pub fn translated_mir(&self) -> Result<PathBuf> {
        let flags = [self.plan.early_flags(), vec!["-stop-after=irtranslator"]].concat();
        self.publish(&self.llc(&flags, &self.prepared)?, "translated.mir")
    }

    /// Verifies selected MIR and finishes it into an object file.
    pub fn object(&self, selected: &Artifact) -> Result<Artifact> {
        let text = self.plan.finish(&selected.text()?);
        self.llc(&self.plan.after_selection(&text), &self.rewritten(selected, &text)?)
    }

    /// The object file that LLVM makes by itself.
    pub fn peer_object(&self, peer: Peer) -> Result<Artifact> {
        let (mut flags, input, suffix) = match peer {
            Peer::GlobalIsel => (self.plan.early_flags(), &self.prepared, "globalisel.o"),
            Peer::FastIsel => (self.plan.early_flags(), &self.prepared, "fastisel.o"),
            Peer::SelectionDag => {
                let flags = self.plan.flags().chain(["-global-isel=0", "-fast-isel=0"]);
                (flags.collect(), &self.ir, "selectiondag.o")
            }
        };
        flags.push("-filetype=obj");
        let object = self.llc(&flags, input)?;
        self.publish(&object, suffix)?;
        Ok(object)
    }

    /// The instructions in the object file that LLVM makes by itself.
    pub fn peer_size(&self, peer: Peer) -> Result<Size> {
        Size::of(self.cache, &self.peer_object(peer)?)
    }

    /// Links an object file of this program into `executable`.
    pub fn link(&self, object: &Path, executable: &Path) -> Result<()> {
        let mut clang = Command::new("clang-22");
        clang.args(self.target.clang).args([self.config.link_flag(), "-fuse-ld=lld"]);
        clang.arg(object).arg("-lm").args((!self.target.is_wasi()).then_some("-latomic"));
        process::run(clang.arg("-o").arg(executable)).map(drop)
    }

    /// The command that runs an executable of this program on its workload.
    pub fn command(&self, executable: &Path) -> Result<Command> {
        let mut command = Command::new("timeout");
        command.arg(TIME_LIMIT_SECONDS).args(self.target.emulator).arg(executable);
        command.stdin(File::open(self.program.workload())?);
        Ok(command)
    }

    /// Runs object files of this program in turn, and gives each one's least time in seconds.
    /// They must all print the same.
    pub fn race<const N: usize>(&self, objects: [&Path; N], runs: usize) -> Result<[f64; N]> {
        /// The argument that makes the drivers of Lua and SQLite repeat their work.
        const ROUNDS: &str = "30";
        let scratch = self.cache.scratch()?;
        let executable = |index: usize| scratch.path().join(index.to_string());
        (0..N).try_for_each(|index| self.link(objects[index], &executable(index)))?;
        let (mut best, mut first) = ([f64::INFINITY; N], None);
        for index in (0..N).cycle().take(N * runs) {
            let mut command = self.command(&executable(index))?;
            let start = std::time::Instant::now();
            let printed = process::run(command.arg(ROUNDS).current_dir(&scratch))?.stdout;
            best[index] = best[index].min(start.elapsed().as_secs_f64());
            let expected = first.get_or_insert_with(|| printed.clone());
            ensure!(printed == *expected, "{} prints something else", objects[index].display());
        }
        Ok(best)
    }

    /// Links and runs an object file: what it prints, and then how it ended.
    pub fn output(&self, object: &Artifact) -> Result<String> {
        let workload = hash(&fs::read(self.program.workload())?);
        let key = ["run", &object.hash, &workload, self.config.link_flag()];
        let output = self.cache.step(&[&key, self.target.emulator].concat(), |out| {
            let executable = out.with_extension("exe");
            self.link(&object.path, &executable)?;
            Ok(fs::write(out, self.printed(&mut self.command(&executable)?)?)?)
        });
        output?.text()
    }

    /// Runs a program: what it prints, and then how it ended.
    pub(crate) fn printed(&self, command: &mut Command) -> Result<String> {
        // A crash may leave a core file in the folder that the program runs in.
        let folder = self.cache.scratch()?;
        let ended = command.current_dir(&folder).output()?;
        ensure!(ended.status.code() != Some(TIMED_OUT), "ran for {TIME_LIMIT_SECONDS} s");
        let printed = [ended.stdout, ended.stderr].concat();
        Ok(format!("{}[{}]\n", String::from_utf8_lossy(&printed), ended.status))
    }

    /// The output of one of LLVM's object files, which must end well.
    pub(crate) fn clean_output(&self, object: &Artifact) -> Result<String> {
        let output = self.output(object)?;
        let last: Vec<_> = output.lines().rev().take(3).collect();
        ensure!(output.ends_with(CLEAN_EXIT), "LLVM's build fails: {last:?}");
        Ok(output)
    }

    /// What the program should print: the output of SelectionDAG's build.
    pub fn expected_output(&self) -> Result<String> {
        self.clean_output(&self.peer_object(Peer::SelectionDag)?)
    }

    /// Fails unless the object file prints what SelectionDAG's does.
    pub fn judge(&self, object: &Artifact) -> Result<()> {
        compare(&self.expected_output()?, &self.output(object)?)
    }
}

pub(crate) fn compare(expected: &str, actual: &str) -> Result<()> {
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    ensure!(
        expected == actual,
        "wrong output at line {}\n    expected: {:.200}\n    printed:  {:.200}",
        same + 1,
        expected.lines().nth(same).unwrap_or_default(),
        actual.lines().nth(same).unwrap_or_default(),
    );
    Ok(())
}
