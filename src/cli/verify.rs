//! `gisel verify`: proves the rules.

use crate::failure::{self, Failure};
use crate::{batch::BatchArgs, options::OutputArgs};
use matcher_check::prove::{self, Options, Verdict};
use matcher_gen::model::Model;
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
    /// Fail unless every rule is proved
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
    let count = |is: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| is(verdict)).count();
    let proved = count(|verdict| matches!(verdict, Verdict::Proved));
    let refuted = count(|verdict| matches!(verdict, Verdict::Refuted(_)));
    let vacuous = count(|verdict| matches!(verdict, Verdict::Vacuous(_)));
    let unknown = count(|verdict| matches!(verdict, Verdict::Unknown(_)));
    let unmodelled = count(|verdict| matches!(verdict, Verdict::Unmodelled(_)));
    args.output.write_stats(&serde_json::json!({
        "rules": rules.len(),
        "proved": proved,
        "refuted": refuted,
        "unknown": unknown + vacuous,
        "vacuous": vacuous,
        "unmodelled": unmodelled,
    }))?;

    let (mut errors, mut report) = (String::new(), String::new());
    for verdict in &verdicts {
        match verdict {
            Verdict::Proved => {}
            Verdict::Unknown(why) | Verdict::Unmodelled(why) if !args.strict => {
                report += &why.render_line(&model.sources);
                report.push('\n');
            }
            other => errors
                .extend(other.diagnostic().map(|why| why.render(&model.sources, true) + "\n\n")),
        }
    }
    report += &format!(
        "{proved} of {} rules proved; {refuted} refuted, {vacuous} vacuous, {unknown} unknown, {unmodelled} unmodelled\n",
        rules.len()
    );
    if errors.is_empty() {
        args.output.write(&[report])
    } else {
        Err(Failure::rendered(errors + &report))
    }
}

fn prove_all(model: &Model, rules: &[usize], args: &Args) -> Result<Vec<Verdict>, Failure> {
    let usual = || Some(dirs::cache_dir()?.join("gisel/proofs")).filter(|_| !args.no_cache);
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
