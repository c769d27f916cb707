//! z3 over a pipe.

use super::cache::{Answer, Cache};
use super::options::Options;
use super::sample::Assignment;
use super::smt::Script;
use super::verdict::Error;
use crate::semantics::Bits;
use num_bigint::BigUint;
use rayon::prelude::*;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// z3 does not count all its work, so each unit of effort also buys at most this much time.
const TIME_PER_EFFORT: Duration = Duration::from_secs(3);
const BRIEF_EFFORT: u32 = 6;
const GLANCES_IN_EFFORT: u32 = 100;
const END_OF_REPLY: &str = "end-of-reply";

/// How hard to try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For a question that is worth asking only if it is easy.
    Glance,
    /// Enough for most questions; a hard one is then split up.
    Brief,
    Full,
}

pub struct Solver<'a> {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    cache: &'a Cache,
    effort: u32,
    version: String,
}

impl<'a> Solver<'a> {
    pub fn start(options: &Options, cache: &'a Cache) -> Result<Self, Error> {
        let mut command = Command::new(&options.solver);
        let started = command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.map_err(|error| Error::Start(options.solver.clone(), error))?;
        let input = process.stdin.take().expect("the input is piped");
        let output = BufReader::new(process.stdout.take().expect("the output is piped"));
        let mut solver = Self {
            process,
            input,
            output,
            cache,
            effort: options.effort.max(1),
            version: String::new(),
        };
        solver.version = solver.exchange("(get-info :version)")?;
        Ok(solver)
    }

    fn exchange(&mut self, commands: &str) -> Result<String, Error> {
        let broken = |error: io::Error| Error::Solver(error.to_string());
        let request = format!("{commands}\n(echo \"{END_OF_REPLY}\")\n");
        self.input.write_all(request.as_bytes()).map_err(broken)?;
        let mut reply = String::new();
        for line in (&mut self.output).lines() {
            match line.map_err(broken)? {
                line if line.contains(END_OF_REPLY) => return Ok(reply),
                line => reply += &line,
            }
        }
        Err(Error::Solver(format!("it ended early. {reply}")))
    }

    /// Whether the script can be satisfied.
    pub fn check(&mut self, script: &Script) -> Result<Answer, Error> {
        self.ask(script, Effort::Full, |_| true)
    }

    /// The same, with the values that satisfy it.
    pub fn solve(
        &mut self,
        script: &Script,
        effort: Effort,
    ) -> Result<(Answer, Assignment), Error> {
        let answer = self.ask(script, effort, |cached| cached != Answer::Sat)?;
        if answer != Answer::Sat || script.variables.is_empty() {
            return Ok((answer, Assignment::default()));
        }
        let names: Vec<_> = script.variables.iter().map(|variable| &*variable.1).collect();
        let reply = self.exchange(&format!("(get-value ({}))", names.join(" ")))?;
        let values =
            reply.split(['(', ')', ' ']).filter_map(|word| match word.split_at_checked(2)? {
                ("#x", digits) => BigUint::parse_bytes(digits.as_bytes(), 16).map(Bits::from),
                ("#b", digits) => BigUint::parse_bytes(digits.as_bytes(), 2).map(Bits::from),
                _ => word.parse::<bool>().ok().map(|value| Bits::new(value.into())),
            });
        let assignment: Assignment =
            script.variables.iter().map(|variable| variable.0).zip(values).collect();
        if assignment.len() == names.len() {
            Ok((answer, assignment))
        } else {
            Err(Error::Solver(reply))
        }
    }

    /// Another version may have mended a wrong answer.
    fn key(&self, script: &Script) -> String {
        Cache::key(&format!("{} {}", self.version, script.text))
    }

    /// A solution that `search` finds in the solver's place, unless the cache says that there is none.
    pub fn instead<T>(&self, script: &Script, search: impl FnOnce() -> Option<T>) -> Option<T> {
        let key = self.key(script);
        let found = (self.cache.get(&key) != Some(Answer::Unsat)).then(search)?;
        if found.is_none() {
            self.cache.insert(key, Answer::Unsat);
        }
        found
    }

    fn ask(
        &mut self,
        script: &Script,
        effort: Effort,
        serves: impl Fn(Answer) -> bool,
    ) -> Result<Answer, Error> {
        let effort = match effort {
            Effort::Glance => self.effort.div_ceil(GLANCES_IN_EFFORT),
            Effort::Brief => self.effort.min(BRIEF_EFFORT),
            Effort::Full => self.effort,
        };
        // More effort may settle an open question.
        let key = self.key(script);
        let attempt = Cache::key(&format!("{key} {effort}"));
        if let Some(answer) = self
            .cache
            .get(&key)
            .or_else(|| self.cache.get(&attempt))
            .filter(|&answer| serves(answer))
        {
            return Ok(answer);
        }
        let (work, time) =
            (effort.saturating_mul(1_000_000), TIME_PER_EFFORT * effort.min(1_000_000));
        let started = Instant::now();
        let reply = self.exchange(&format!(
            "(reset)(set-option :rlimit 0)(set-option :timeout {})\n{}(set-option :rlimit {work})(check-sat)(set-option :rlimit 0)",
            time.as_millis(),
            script.text
        ))?;
        match Answer::from_name(&reply).ok_or(Error::Solver(reply))? {
            Answer::Unknown if started.elapsed() >= time => Ok(Answer::Unknown),
            answer => {
                self.cache.insert(if answer == Answer::Unknown { attempt } else { key }, answer);
                Ok(answer)
            }
        }
    }
}

impl Drop for Solver<'_> {
    fn drop(&mut self) {
        // Either fails only if the process has gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Does `work` for each item on all threads, each with a solver and tools of its own.
pub fn with_solvers<Tools, T: Send>(
    items: &[usize],
    options: &Options,
    tools: impl Fn() -> Tools + Sync,
    work: impl Fn(&mut Tools, &mut Solver, usize) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (cache, next) = (Cache::open(options.cache.as_deref())?, AtomicUsize::new(0));
    let run = |_| -> Result<Vec<_>, Error> {
        let (mut tools, mut solver) = (tools(), Solver::start(options, &cache)?);
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let claimed = claimed.take_while(|&index| index < items.len());
        claimed.map(|index| Ok((index, work(&mut tools, &mut solver, items[index])?))).collect()
    };
    let workers = rayon::current_num_threads().min(items.len());
    let results: Result<Vec<_>, _> = (0..workers).into_par_iter().map(run).collect();
    let mut results: Vec<_> = results?.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
