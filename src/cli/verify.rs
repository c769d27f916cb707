//! `gisel verify`: proves the rules.

use crate::batch::{BatchArgs, Chosen};
use crate::failure::{self, Failure};
use crate::options::OutputArgs;
use matcher_check::prove::{self, Lowered, Options, Verdict, Widths};
use matcher_gen::model::{Model, Purpose};
use std::collections::BTreeSet;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel verify --target riscv64
  gisel verify --rules tables/riscv64 --rule immediate
  gisel verify --target x86_64 --lowering

It runs z3 from the path, or the program that GISEL_Z3 names.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// Fail on rules that are marked trusted, too
    #[arg(long)]
    strict: bool,
    /// Ask the solver about a lowering rule only at the widths that decide its verdict, and sample fewer others
    #[arg(long)]
    quick: bool,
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
    let chosen = args.batch.chosen(&model)?;
    let (verdicts, lowered) = prove_all(&model, &chosen, &args)?;
    let [mut all, mut selection, mut combine, mut lowering] = [Counts::default(); 4];
    let (mut errors, mut report) = (String::new(), String::new());
    for (&rule, verdict) in chosen.rules.iter().zip(&verdicts) {
        let rule = &model.rules[rule];
        let declines = rule.cases.iter().all(|&case| model.cases[case].decline.is_some());
        all.add(verdict, declines);
        if rule.purpose == Purpose::Combine { &mut combine } else { &mut selection }
            .add(verdict, declines);
        tell(&model, verdict, args.strict, &mut errors, &mut report);
    }
    let is_detailed = args.batch.lowering || args.batch.names_rules();
    for (&rule, own) in chosen.lowering.iter().zip(&lowered) {
        if let Some(verdict) = &own.verdict {
            [&mut all, &mut lowering].into_iter().for_each(|counts| counts.add(verdict, false));
            tell(&model, verdict, args.strict, &mut errors, &mut report);
        }
        let line = widths(own).filter(|_| is_detailed);
        report.extend(line.map(|line| format!("{}: {line}\n", model.lowering_rules[rule].name)));
    }
    let mut stats = all.to_json();
    for (sort, counts) in [("selection", selection), ("combine", combine), ("lowering", lowering)] {
        stats[sort] = counts.to_json();
        report.extend(counts.summary(sort));
    }
    args.output.write_stats(&stats)?;
    if lowering.rules > 0 && !is_detailed {
        report += "lowering rules are proved at some widths, which --lowering lists\n";
    }
    let unsuited = lowered.iter().filter(|own| own.verdict.is_none()).count();
    if unsuited > 0 {
        report +=
            &format!("lowering rules that suit nothing here, and are not counted: {unsuited}\n");
    }
    if all.rules == 0 {
        Err(Failure::input(format!("there are no rules to prove\n{report}").trim_end()))
    } else if errors.is_empty() {
        args.output.write(&[report])
    } else {
        Err(Failure::rendered(errors + &report))
    }
}

/// Says at which widths a lowering rule is proved, unless it is not.
fn widths(rule: &Lowered) -> Option<String> {
    let Some(verdict) = &rule.verdict else { return Some("suits nothing on this target".into()) };
    let list =
        |widths: &BTreeSet<u32>| Vec::from_iter(widths.iter().map(u32::to_string)).join(", ");
    let whole = &rule.widths - &rule.sampled;
    let proved = match rule.with_small_word {
        _ if !whole.is_empty() => format!("{} bits", list(&whole)),
        Some((bits, word)) => format!("{bits} bits, with words of {word}"),
        None => format!("some forms of {} bits", list(&rule.widths)),
    };
    let sampled = &rule.sampled - &rule.unchecked;
    let rest = [("only sampled", &sampled), ("too long to run", &rule.unchecked)];
    let rest = rest.into_iter().filter(|own| !own.1.is_empty());
    let rest: String = rest.map(|(what, widths)| format!("; {what} at {}", list(widths))).collect();
    (*verdict == Verdict::Proved).then(|| format!("proved at {proved}{rest}"))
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

fn prove_all(
    model: &Model,
    Chosen { rules, lowering }: &Chosen,
    args: &Args,
) -> Result<(Vec<Verdict>, Vec<Lowered>), Failure> {
    let cases: usize = rules.iter().map(|&rule| model.rules[rule].cases.len()).sum();
    let compiled = (!lowering.is_empty()).then(|| matcher_gen::compile(model)).transpose()?;
    with_cache(args, |options| {
        args.batch.run("proving", "expansions", |progress| {
            progress.set_length((cases + lowering.len()) as u64);
            let widths = if args.quick { Widths::Deciding } else { Widths::All };
            let (done, depth) = (|| progress.inc(1), (options, widths));
            let verdicts = prove::verify(model, rules, options, done)?;
            let lowered = compiled
                .as_ref()
                .map(|own| prove::verify_lowering((model, &own.target), lowering, depth, done));
            Ok((verdicts, lowered.transpose()?.unwrap_or_default()))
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
