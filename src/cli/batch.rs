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
    /// The number of threads, or 0 for one for each core; the result is the same
    #[arg(short, long, value_name = "N", default_value_t = 0)]
    jobs: usize,
}

impl BatchArgs {
    /// The rules that the call names, with what they call; all of them if it names none.
    pub fn chosen(&self, model: &Model) -> Result<Vec<usize>, Failure> {
        let names: Vec<_> = model.rules.iter().map(|rule| &rule.name).collect();
        Ok(with_callees(model, self.named(&names)?))
    }

    /// The places in `rules` of those that the call names; all of them if it names none.
    pub fn named(&self, rules: &[&Name]) -> Result<Vec<usize>, Failure> {
        let answers_to =
            |rule: &str, name: &str| rule == name || rule.split('.').next() == Some(name);
        let is_unknown = |name: &&String| !rules.iter().any(|own| answers_to(own, name));
        if let Some(name) = self.names.iter().find(is_unknown) {
            let known = rules.iter().copied();
            let fault = Diagnostic::new(Span::default(), format!("no rule is named `{name}`"));
            return Err(Failure::usage(fault.suggest(name, known).summary()));
        }
        let is_chosen = |&rule: &usize| {
            let own = rules[rule];
            self.names.is_empty() || self.names.iter().any(|name| answers_to(own, name))
        };
        Ok((0..rules.len()).filter(is_chosen).collect())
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
