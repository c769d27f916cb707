//! `gisel verify`: proves the rules.

use crate::failure::{self, Failure};
use crate::{batch::BatchArgs, options::OutputArgs};
use matcher_check::prove::{self, Options, Verdict};
use matcher_gen::model::{Model, Purpose};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel verify --target riscv64
  gisel verify --rules tables/riscv64 --rule immediate

It runs z3 from the path, or the program that GISEL_Z3 names.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// Prove the lowering rules instead, and say at which widths
    #[arg(long)]
    lowering: bool,
    /// Fail on rules that are marked trusted, too
    #[arg(long)]
    strict: bool,
    /// The work allowed for one question, in millions of z3's resource units
    #[arg(long, value_name = "N", default_value_t = Options::EFFORT)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=4000))]
    effort: u32,
    /// Keep the solver's answers here [default: gisel/proofs in the user's cache folder]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// Neither read nor keep answers
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let model = args.batch.rules.model()?;
    if args.lowering {
        return run_lowering(&model, &args);
    }
    let rules = args.batch.chosen(&model)?;
    let verdicts = prove_all(&model, &rules, &args)?;
    let [mut all, mut selection, mut combine] = [Counts::default(); 3];
    let (mut errors, mut report) = (String::new(), String::new());
    for (&rule, verdict) in rules.iter().zip(&verdicts) {
        let rule = &model.rules[rule];
        let declines = rule.cases.iter().all(|&case| model.cases[case].decline.is_some());
        all.add(verdict, declines);
        if rule.purpose == Purpose::Combine { &mut combine } else { &mut selection }
            .add(verdict, declines);
        tell(&model, verdict, args.strict, &mut errors, &mut report);
    }
    let mut stats = all.to_json();
    (stats["selection"], stats["combine"]) = (selection.to_json(), combine.to_json());
    args.output.write_stats(&stats)?;
    if rules.is_empty() {
        return Err(Failure::input("there are no rules to prove"));
    }
    report
        .extend([selection.summary("selection"), combine.summary("combine")].into_iter().flatten());
    if errors.is_empty() {
        args.output.write(&[report])
    } else {
        Err(Failure::rendered(errors + &report))
    }
}

fn run_lowering(model: &Model, args: &Args) -> Result<(), Failure> {
    let names: Vec<_> = model.lowering_rules.iter().map(|rule| &rule.name).collect();
    let (rules, target) = (args.batch.named(&names)?, matcher_gen::compile(model)?.target);
    if rules.is_empty() {
        return Err(Failure::input("there are no lowering rules to prove"));
    }
    let lowered = with_cache(args, |options| {
        args.batch.run("proving", "rules", |progress| {
            progress.set_length(rules.len() as u64);
            prove::verify_lowering(model, &target, &rules, options, || progress.inc(1))
        })
    })?;
    let (mut counts, mut errors, mut report) = (Counts::default(), String::new(), String::new());
    for (&rule, lowered) in rules.iter().zip(&lowered) {
        if !lowered.is_tried {
            report += &format!("{}: not tried, as it suits no sampled form here\n", names[rule]);
            continue;
        }
        counts.add(&lowered.verdict, false);
        tell(model, &lowered.verdict, args.strict, &mut errors, &mut report);
        if lowered.verdict == Verdict::Proved {
            report += &crate::lowering_checks::widths(names[rule], lowered);
        }
    }
    args.output.write_stats(&counts.to_json())?;
    report.extend(counts.summary("lowering"));
    errors.extend((counts.rules == 0).then_some("no rule was tried, so nothing was checked\n"));
    if errors.is_empty() {
        args.output.write(&[report])
    } else {
        Err(Failure::rendered(errors + &report))
    }
}

/// Adds what there is to say of a verdict to the errors, or to the report if it is none.
fn tell(model: &Model, verdict: &Verdict, strict: bool, errors: &mut String, report: &mut String) {
    match verdict {
        Verdict::Trusted(why) if !strict => *report += &(why.render_line(&model.sources) + "\n"),
        Verdict::Unknown(why) | Verdict::Unmodelled(why) => {
            let why =
                why.clone().help("to accept it without a proof, give it `trusted: \"the reason\"`");
            *errors += &(why.render(&model.sources, true) + "\n\n");
        }
        other => {
            errors.extend(other.diagnostic().map(|why| why.render(&model.sources, true) + "\n\n"))
        }
    }
}

/// How many rules have each verdict.
#[derive(Clone, Copy, Default)]
struct Counts {
    rules: usize,
    proved: usize,
    /// Those of the proved that build nothing.
    declining: usize,
    trusted: usize,
    refuted: usize,
    vacuous: usize,
    unknown: usize,
    unmodelled: usize,
}

impl Counts {
    fn add(&mut self, verdict: &Verdict, declines: bool) {
        self.rules += 1;
        self.declining += usize::from(declines);
        *match verdict {
            Verdict::Proved => &mut self.proved,
            Verdict::Trusted(_) => &mut self.trusted,
            Verdict::Refuted(_) => &mut self.refuted,
            Verdict::Vacuous(_) => &mut self.vacuous,

            Verdict::Unmodelled(_) => &mut self.unmodelled,
            _ => &mut self.unknown,
        } += 1;
    }

    fn to_json(self) -> serde_json::Value {
        serde_json::json!({
            "rules": self.rules,
            "proved": self.proved,
            "declining": self.declining,
            "trusted": self.trusted,
            "refuted": self.refuted,
            "unknown": self.unknown + self.vacuous,
            "vacuous": self.vacuous,
            "unmodelled": self.unmodelled,
        })
    }

    fn summary(self, sort: &str) -> Option<String> {
        let Self { rules, proved, declining, trusted, refuted, vacuous, unknown, unmodelled } =
            self;
        let idle =
            if declining > 0 { format!(" ({declining} by declining)") } else { String::new() };
        (rules > 0).then(|| {
            format!(
                "{proved} of {rules} {sort} rules proved{idle}; {trusted} trusted, {refuted} refuted, \
                 {vacuous} vacuous, {unknown} unknown, {unmodelled} unmodelled\n"
            )
        })
    }
}

/// Where the command keeps what it can make again.
pub fn cache_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("gisel"))
}

fn prove_all(model: &Model, rules: &[usize], args: &Args) -> Result<Vec<Verdict>, Failure> {
    let cases = rules.iter().map(|&rule| model.rules[rule].cases.len() as u64).sum();
    with_cache(args, |options| {
        args.batch.run("proving", "expansions", |progress| {
            progress.set_length(cases);
            prove::verify(model, rules, options, || progress.inc(1))
        })
    })
}

fn with_cache<T>(
    args: &Args,
    attempt: impl Fn(&Options) -> Result<Result<T, prove::Error>, Failure>,
) -> Result<T, Failure> {
    let usual = || Some(cache_folder()?.join("proofs")).filter(|_| !args.no_cache);
    let options = Options {
        cache: args.cache.clone().or_else(usual),
        effort: args.effort,
        ..Options::default()
    };
    let verdicts = match attempt(&options)? {
        // Nobody asked for this cache, so a read-only home folder is no reason to stop.
        Err(error @ prove::Error::Cache(..)) if args.cache.is_none() => {
            failure::warn(error);
            attempt(&Options { cache: None, ..options })?
        }
        verdicts => verdicts,
    };
    verdicts.map_err(Failure::input)
}
