//! The command line of the harness.

use anyhow::{Result, ensure};
use clap::Parser;
use harness::{
    Artifact, Build, Peer, Selection, Selector, Suite, bisect::bisect, causes::Causes, size,
    size::Size,
};
use harness::{Cache, Config, Target, gcc, llvm_tests, own, user::Way};
use std::{collections::BTreeMap, path::Path, path::PathBuf, process::ExitCode};

/// Takes real programs through gisel and LLVM. Results that do not depend on gisel are kept in
/// $GISEL_CORPUS, or else in target/corpus.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many builds to work on at once; 0 is one per core
    #[arg(short, long, global = true, default_value_t = 1)]
    jobs: usize,
}

#[derive(clap::Args)]
struct Work {
    #[command(flatten)]
    suite: Suite,
    #[command(flatten)]
    selector: Selector,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Select, verify, link and run, and compare the output with that of SelectionDAG's build
    Run {
        #[command(flatten)]
        work: Work,
        /// Stop after selection, and list what could not be selected
        #[arg(long)]
        select_only: bool,
    },
    /// Compile with our own back end and clang's default flags, run, and compare with LLVM's build
    Own {
        #[command(flatten)]
        suite: Suite,
        /// The gisel binary
        #[arg(long, value_name = "PATH", default_value = "target/debug/gisel")]
        gisel: PathBuf,
        /// Ways to run each program, separated by commas
        #[arg(long, value_delimiter = ',', default_value = "object")]
        way: Vec<Way>,
    },
    /// Show where our code is longer or shorter than LLVM's, by function and by mnemonic
    Size {
        #[command(flatten)]
        work: Work,
        /// Compare with SelectionDAG instead of GlobalISel or FastISel
        #[arg(long)]
        dag: bool,
        /// Show this function's code beside LLVM's
        #[arg(long, value_name = "NAME")]
        function: Option<String>,
        /// How many rows to show at each end of a list
        #[arg(long, default_value_t = 12)]
        top: usize,
    },
    /// Find the function that makes a program fail
    Bisect(Work),
    /// Take GCC's execution tests through `gisel compile`, with clang's default flags
    Gcc {
        /// The gisel binary
        #[arg(long, value_name = "PATH", default_value = "target/debug/gisel")]
        gisel: PathBuf,
        /// Targets, separated by commas [default: the five that run Linux]
        #[arg(short, long, value_delimiter = ',', value_parser = Target::named)]
        target: Vec<&'static Target>,
        /// Levels of optimisation, separated by commas
        #[arg(short = 'O', value_delimiter = ',', default_value = "0,2")]
        levels: Vec<u8>,
        /// How to run each test
        #[arg(long, default_value = "round-trip")]
        way: Way,
        /// Only the tests whose names start so
        names: Vec<String>,
    },
    /// Count the functions of LLVM's own tests of its selectors that we select, and list the misses
    LlvmTests {
        /// The gisel binary
        #[arg(long, value_name = "PATH", default_value = "target/debug/gisel")]
        gisel: PathBuf,
        /// Targets, separated by commas [default: the six that LLVM selects for]
        #[arg(short, long, value_delimiter = ',', value_parser = Target::named)]
        target: Vec<&'static Target>,
        /// Select with the rules in this folder instead of the built-in ones
        #[arg(long, value_name = "DIR", requires = "target")]
        rules: Option<PathBuf>,
        /// Only the files whose names hold one of these
        words: Vec<String>,
    },
    /// Fill the cache, and print the path of each input to the selector
    Warm {
        #[command(flatten)]
        suite: Suite,
        /// Make only the selector's inputs, not LLVM's objects and their output
        #[arg(long)]
        inputs_only: bool,
    },
}

fn main() -> ExitCode {
    let Arguments { command, jobs } = Arguments::parse();
    let result = match command {
        Command::Run { work, select_only: true } => select_only(&work, jobs),
        Command::Run { work, .. } => run(&work, jobs),
        Command::Size { work, dag, function, top } => {
            let peer: Choice = if dag { |_| Peer::SelectionDag } else { |build| build.rival() };
            match function {
                Some(function) => show_function(&work, peer, &function),
                None => compare_sizes(&work, jobs, peer, top),
            }
        }
        Command::Bisect(work) => find_culprits(&work),
        Command::Own { suite, gisel, way } => run_own(suite, &gisel, &way, jobs),
        Command::Gcc { gisel, target, levels, way, names } => {
            gcc_tests(&gisel, target, &levels, way, &names, jobs)
        }
        Command::LlvmTests { gisel, target, rules, words } => {
            llvm_tests::report(&Selector { rules, ..Selector::new(gisel, "") }, &target, &words)
        }
        Command::Warm { suite, inputs_only } => warm(&suite, jobs, inputs_only),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Picks the selector to compare a build with.
type Choice = fn(&Build) -> Peer;

/// Prints the failures, and returns the other results with the verdict.
fn sift<T>(results: Vec<Result<T>>) -> (Vec<T>, Result<()>) {
    let total = results.len();
    let report = |result: Result<T>| result.inspect_err(|error| println!("FAIL {error:#}")).ok();
    let passed: Vec<_> = results.into_iter().filter_map(report).collect();
    let failed = total - passed.len();
    let verdict =
        if failed == 0 { Ok(()) } else { Err(anyhow::anyhow!("{failed} of {total} failed")) };
    (passed, verdict)
}

fn object(selector: &Selector, build: &Build) -> Result<Artifact> {
    build.object(&selector.select(build)?.output)
}

/// Counts of functions and instructions, for one build or summed over many.
#[derive(Default, Clone, Copy)]
struct Tally([i64; 7]);

impl Tally {
    fn new(build: &Build, selection: &Selection, object: &Artifact) -> Result<Self> {
        let ours = Size::of(build.cache, object)?.total();
        // LLVM's own MIPS selector crashes on some programs, which then count for neither side.
        let (compared, rival) = match build.peer_size(build.rival()) {
            Ok(size) => (ours, size.total()),
            Err(error) => {
                eprintln!("{}: {} has no build: {error:#}", build.name(), build.rival());
                (0, 0)
            }
        };
        Ok(Self([
            selection.selected.try_into()?,
            selection.reached.try_into()?,
            selection.functions.try_into()?,
            ours,
            compared,
            rival,
            build.peer_size(Peer::SelectionDag)?.total(),
        ]))
    }

    fn print(self, name: &str, rival: Peer) {
        let [selected, reached, functions, ours, compared, quick, dag] = self.0;
        let ratio = |ours, theirs| ours as f64 / theirs as f64;
        println!(
            "{name:<36} selected {selected} of {reached} ({functions} in all); {ours} instructions, \
             {:.3} of {rival}'s, {:.3} of SelectionDAG's",
            ratio(compared, quick),
            ratio(ours, dag),
        );
    }
}

fn run(Work { suite, selector }: &Work, jobs: usize) -> Result<()> {
    let (tallies, verdict) = sift(suite.map(jobs, |build| {
        let (selection, object) = selector.round_trip(build)?;
        let tally = Tally::new(build, &selection, &object)?;
        tally.print(&format!("ok {}", build.name()), build.rival());
        Ok(((format!("total {}-{}", build.target.name, build.config), build.rival()), tally))
    })?);
    let mut totals = BTreeMap::<_, Tally>::new();
    for (name, Tally(counts)) in tallies {
        let sums = &mut totals.entry(name).or_default().0;
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    totals.iter().for_each(|((name, rival), total)| total.print(name, *rival));
    verdict
}

fn run_own(suite: Suite, gisel: &Path, ways: &[Way], jobs: usize) -> Result<()> {
    let suite = Suite { config: suite.config.into_iter().map(Config::plain).collect(), ..suite };
    let results = suite.map(jobs, |build| {
        ways.iter().try_for_each(|&way| own::check(gisel, build, way))?;
        println!("ok {}", build.name());
        Ok(())
    });
    sift(results?).1
}

fn select_only(Work { suite, selector }: &Work, jobs: usize) -> Result<()> {
    let (selections, verdict) = sift(suite.map(jobs, |build| selector.select(build))?);
    let mut causes = Causes::default();
    for selection in selections.iter().filter(|selection| !selection.missed.is_empty()) {
        causes.add(selection)?;
    }
    for (count, shape, example) in causes.rows() {
        println!("{count:>6}  {shape}\n        {example}");
    }
    let sum = |count: fn(&Selection) -> usize| selections.iter().map(count).sum::<usize>();
    println!("selected {} of {} functions", sum(|s| s.selected), sum(|s| s.reached));
    let missed = sum(|selection| selection.missed.len());
    ensure!(missed == 0, "{missed} functions were not selected");
    verdict
}

fn compare_sizes(
    Work { suite, selector }: &Work,
    jobs: usize,
    peer: Choice,
    top: usize,
) -> Result<()> {
    let (sizes, verdict) = sift(suite.map(jobs, |build| {
        let ours = Size::of(build.cache, &object(selector, build)?)?;
        Ok((build.name(), ours, build.peer_size(peer(build))?))
    })?);
    let (mut ours, mut theirs) = (Size::default(), Size::default());
    for (name, our_size, their_size) in &sizes {
        ours.add(name, our_size);
        theirs.add(name, their_size);
    }
    for (title, rows) in [
        ("function", size::differences(&ours.functions, &theirs.functions)),
        ("mnemonic", size::differences(&ours.mnemonics, &theirs.mnemonics)),
    ] {
        println!("{:>8}{:>8}{:>8}  {title}", "excess", "ours", "LLVM");
        for (place, (name, ours, theirs)) in rows.iter().enumerate() {
            if place < top || place + top >= rows.len() {
                println!("{:>+8}{ours:>8}{theirs:>8}  {name}", ours - theirs);
            }
        }
    }
    let (ours, theirs) = (ours.total(), theirs.total());
    println!("{ours} instructions, {:.4} of LLVM's {theirs}", ours as f64 / theirs as f64);
    verdict
}

fn show_function(Work { suite, selector }: &Work, peer: Choice, function: &str) -> Result<()> {
    let results = suite.map(1, |build| {
        let peer = peer(build);
        let theirs = size::listing(build.cache, &build.peer_object(peer)?, function)?;
        ensure!(!theirs.is_empty(), "there is no function `{function}`");
        let ours = size::listing(build.cache, &object(selector, build)?, function)?;
        println!("{:<56} {peer}", build.name());
        for row in 0..ours.len().max(theirs.len()) {
            let [left, right] = [&ours, &theirs].map(|side| side.get(row).map_or("", |text| text));
            println!("{left:<56.56} {right}");
        }
        Ok(())
    });
    sift(results?).1
}

fn find_culprits(Work { suite, selector }: &Work) -> Result<()> {
    let results = suite.map(1, |build| {
        let culprit = bisect(selector, build, |kept, verdict| match verdict {
            Ok(()) => println!("with our first {kept} functions: right"),
            Err(error) => println!("with our first {kept} functions: {error:#}"),
        })?;
        println!("{}: the fault is in `{culprit}`", build.name());
        Ok(())
    });
    sift(results?).1
}

fn warm(suite: &Suite, jobs: usize, inputs_only: bool) -> Result<()> {
    let results = suite.map(jobs, |build| {
        println!("{}", build.pre_mir()?.display());
        if !inputs_only {
            build.expected_output()?;
            build.peer_size(Peer::SelectionDag)?;
            build.peer_size(build.rival())?;
        }
        Ok(())
    });
    sift(results?).1
}

fn gcc_tests(
    gisel: &Path,
    mut targets: Vec<&Target>,
    levels: &[u8],
    way: Way,
    names: &[String],
    jobs: usize,
) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global()?;
    if targets.is_empty() {
        Target::processors().for_each(|target| targets.push(target));
    }
    let mut programs = gcc::programs(&Cache::open()?)?;
    programs.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        names.is_empty() || names.iter().any(|start| name.starts_with(start))
    });
    let (mut failed, mut is_thin) = (0, false);
    for (target, &level) in
        targets.iter().flat_map(|target| levels.iter().map(move |level| (target, level)))
    {
        let tally = gcc::run(gisel, target, level, way, &programs)?;
        tally.refused.iter().for_each(|line| println!("refused: {line}"));
        tally.whole_to_llvm.iter().for_each(|line| println!("whole to LLVM: {line}"));
        tally.failures.iter().for_each(|line| println!("FAIL {line}"));
        println!(
            "{} -O{level}: {} right, {} refused, {} failed, {} left out; {} of {} functions left to LLVM",
            target.name,
            tally.passed,
            tally.refused.len(),
            tally.failures.len(),
            tally.left_out,
            tally.fallbacks,
            tally.functions
        );
        failed += tally.failures.len();
        is_thin |= tally.refused.len() > gcc::MAX_REFUSED || tally.left_out > gcc::MAX_LEFT_OUT;
    }
    ensure!(failed == 0, "{failed} tests failed");
    ensure!(!is_thin, "too many tests were refused or left out");
    Ok(())
}
