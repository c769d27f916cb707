//! Reads what each landing pad catches from a function's IR, as `llc` prints it.

use std::collections::{HashMap, HashSet};

/// One thing that a pad does with an exception. A number counts [`Handlers::types`] from 1.
pub enum Clause {
    Catch(usize),
    /// Takes every exception but these.
    Filter(Vec<usize>),
    Cleanup,
}

/// How a function handles exceptions.
pub struct Handlers<'a> {
    /// The function's own symbol, with its `@`.
    pub symbol: &'a str,
    pub personality: &'a str,
    /// Each type's symbol or `null`, in the order of the numbers that the function's code expects.
    pub types: Vec<&'a str>,
    /// The name of each pad's block, and its clauses in the order that they are tried.
    pub pads: Vec<(&'a str, Vec<Clause>)>,
    numbers: HashMap<&'a str, usize>,
}

/// The text of each function that a module defines, by its name without quotes.
pub fn definitions(module: &str) -> HashMap<&str, &str> {
    let named = |text| {
        let text = str::split_once(text, "\n  }\n")?.0;
        Some((unquoted(&token(&text[text.find('@')?..])[1..]), text))
    };
    module.split("\n  define ").skip(1).filter_map(named).collect()
}

impl<'a> Handlers<'a> {
    /// Gives nothing if a type or the personality is more than a symbol.
    pub fn read(definition: &'a str) -> Option<Self> {
        let (head, body) = definition.split_once('\n')?;
        let mut handlers = Handlers {
            symbol: token(&head[head.find('@')?..]),
            personality: symbol(head.rsplit_once(" personality ptr ")?.1)?,
            types: Vec::new(),
            pads: Vec::new(),
            numbers: HashMap::new(),
        };
        // The IR translator numbered each type as it first met it, walking the blocks this way.
        for (name, lines) in reverse_post_order(blocks(body))? {
            for (index, line) in lines.iter().enumerate() {
                if line.contains(" = landingpad ") {
                    let clauses = handlers.clauses(&lines[index + 1..])?;
                    handlers.pads.push((name, clauses));
                } else if let Some((_, call)) = line.split_once(" @llvm.eh.typeid.for") {
                    let argument = call.find('@').or_else(|| call.find(" null)").map(|at| at + 1));
                    handlers.number(&call[argument?..])?;
                }
            }
        }
        Some(handlers)
    }

    /// Reads the lines after a `landingpad`. The translator met them last first.
    fn clauses(&mut self, lines: &[&'a str]) -> Option<Vec<Clause>> {
        let is_clause = |line: &&&str| matches!(token(line), "cleanup" | "catch" | "filter");
        let count = lines.iter().take_while(is_clause).count();
        let mut clauses = Vec::new();
        for line in lines[..count].iter().rev() {
            let mut types = line.split("ptr ").skip(1).map(|text| self.number(text));
            match token(line) {
                "catch" => clauses.push(Clause::Catch(types.next()??)),
                "filter" => {
                    let types: Vec<_> = types.collect::<Option<_>>()?;
                    let is_whole = line.starts_with(&format!("filter [{} x ", types.len()));
                    clauses.push(is_whole.then_some(Clause::Filter(types))?);
                }
                _ => clauses.insert(0, Clause::Cleanup),
            }
        }
        clauses.reverse();
        Some(clauses)
    }

    /// The number of the type that `text` starts with.
    fn number(&mut self, text: &'a str) -> Option<usize> {
        let name = symbol(text).or((token(text) == "null").then_some("null"))?;
        Some(*self.numbers.entry(name).or_insert_with(|| {
            self.types.push(name);
            self.types.len()
        }))
    }
}

type Block<'a> = (&'a str, Vec<&'a str>);

fn blocks(body: &str) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        match (line.strip_prefix("    "), blocks.last_mut()) {
            (Some(code), Some((_, lines))) => lines.push(code.trim_start()),
            (Some(code), None) => blocks.push(("", vec![code])),
            (None, _) => blocks.push((unquoted(token(line.trim_start())), Vec::new())),
        }
    }
    blocks
}

fn reverse_post_order(mut blocks: Vec<Block>) -> Option<Vec<Block>> {
    let places: HashMap<_, _> = blocks.iter().map(|block| block.0).zip(0..).collect();
    let successors = |place: usize| {
        let labels = blocks[place].1.iter().flat_map(|line| line.split("label %").skip(1));
        labels.map(|text| places.get(unquoted(token(text))).copied())
    };
    let (mut order, mut seen) = (Vec::new(), HashSet::from([0]));
    let mut path = vec![(0, blocks.first().map(|_| successors(0))?)];
    while let Some((place, unvisited)) = path.last_mut() {
        match unvisited.next() {
            Some(next) if seen.insert(next?) => path.push((next?, successors(next?))),
            Some(_) => {}
            None => {
                order.push(*place);
                path.pop();
            }
        }
    }
    drop(path);
    Some(order.into_iter().rev().map(|place| std::mem::take(&mut blocks[place])).collect())
}

fn symbol(text: &str) -> Option<&str> {
    Some(token(text)).filter(|name| name.starts_with('@') && !name.starts_with("@llvm."))
}

/// The word or quoted name that `text` starts with, with any `@`.
pub fn token(text: &str) -> &str {
    let name = text.strip_prefix('@').unwrap_or(text);
    let length = match name.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|end| end + 2),
        None => name.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)),
    };
    &text[..text.len() - name.len() + length.unwrap_or(name.len())]
}

pub fn unquoted(name: &str) -> &str {
    name.trim_matches('"')
}
