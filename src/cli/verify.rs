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
        match verdict {
            Verdict::Trusted(why) if !args.strict => {
                report += &(why.render_line(&model.sources) + "\n")
            }
            Verdict::Unknown(why) | Verdict::Unmodelled(why) => {
                let why = why
                    .clone()
                    .help("to accept it without a proof, give it `trusted: \"the reason\"`");
                errors += &(why.render(&model.sources, true) + "\n\n");
            }
            other => errors
                .extend(other.diagnostic().map(|why| why.render(&model.sources, true) + "\n\n")),
        }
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
    let usual = || Some(cache_folder()?.join("proofs")).filter(|_| !args.no_cache);
    let options = Options {
        cache: args.cache.clone().or_else(usual),
        effort: args.effort,
        ..Options::default()
    };
    let cases = rules.iter().map(|&rule| model.rules[rule].cases.len() as u64).sum();
    let attempt = |options: &Options| {
        args.batch.run("proving", "expansions", |progress| {
            progress.set_length(cases);
            prove::verify(model, rules, options, || progress.inc(1))
        })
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
