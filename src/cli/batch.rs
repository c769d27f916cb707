//! What `verify` and `fuzz` share: a choice of rules, threads, and a progress bar.

use crate::failure::Failure;
use crate::options::{JobsArgs, RulesArgs};
use indicatif::{ProgressBar, ProgressStyle};
use matcher_check::prove::with_callees;
use matcher_gen::model::Model;
use matcher_gen::source::{Diagnostic, Name, Span};

#[derive(clap::Args)]
pub struct BatchArgs {
    #[command(flatten)]
    pub rules: RulesArgs,
    /// Take only this rule, or the cases of this fragment or macro, with what it calls; may be repeated
    #[arg(long = "rule", value_name = "NAME")]
    names: Vec<String>,
    /// Take only the lowering rules
    #[arg(long)]
    pub lowering: bool,
    /// The number of threads, or 0 for one for each core; the result is the same
    #[arg(short, long, value_name = "N", default_value_t = 0)]
    jobs: usize,
}

/// The rules that a call is about.
pub struct Chosen {
    /// Indices into `Model::rules`, with what those call.
    pub rules: Vec<usize>,
    /// Indices into `Model::lowering_rules`.
    pub lowering: Vec<usize>,
}

impl BatchArgs {
    pub fn names_rules(&self) -> bool {
        !self.names.is_empty()
    }

    /// The rules that the call names; all of them if it names none.
    pub fn chosen(&self, model: &Model) -> Result<Chosen, Failure> {
        let rules: Vec<_> =
            model.rules.iter().filter(|_| !self.lowering).map(|rule| &rule.name).collect();
        let lowering: Vec<_> = model.lowering_rules.iter().map(|rule| &rule.name).collect();
        let answers_to =
            |rule: &str, name: &str| rule == name || rule.split('.').next() == Some(name);
        let known = rules.iter().chain(&lowering).copied();
        let is_unknown = |name: &&String| !known.clone().any(|own| answers_to(own, name));
        if let Some(name) = self.names.iter().find(is_unknown) {
            let sort = if self.lowering { "lowering rule" } else { "rule" };
            let fault = Diagnostic::new(Span::default(), format!("no {sort} is named `{name}`"));
            return Err(Failure::usage(fault.suggest(name, known).summary()));
        }
        let among = |all: &[&Name]| -> Vec<usize> {
            let is_named =
                |&rule: &usize| self.names.iter().any(|name| answers_to(all[rule], name));
            (0..all.len()).filter(|rule| !self.names_rules() || is_named(rule)).collect()
        };
        Ok(Chosen { rules: with_callees(model, among(&rules)), lowering: among(&lowering) })
    }

    /// Runs `work` on the threads. Its bar shows only on a terminal, and goes when it ends.
    pub fn run<T: Send>(
        &self,
        verb: &str,
        unit: &str,
        work: impl FnOnce(&ProgressBar) -> T + Send,
    ) -> Result<T, Failure> {
        let template = format!("{verb} {{wide_bar}} {{pos}}/{{len}} {unit}, {{elapsed}}");
        let style = ProgressStyle::with_template(&template).map_err(Failure::input)?;
        let progress = ProgressBar::no_length().with_style(style);
        let threads = JobsArgs { jobs: self.jobs }.count();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let result = pool.map_err(Failure::input)?.install(|| work(&progress));
        progress.finish_and_clear();
        Ok(result)
    }
}
