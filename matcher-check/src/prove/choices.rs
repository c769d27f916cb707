//! The choices that tell the instances of a case apart.

use super::stop::{Built, Stop};
use matcher_runtime::ir::Type;
use matcher_runtime::table::Upper;

/// How a type's values are held: the option of `Values` that says so, and what it says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Convention {
    pub option: &'static str,
    pub ty: Type,
    pub value: Upper,
}

impl Convention {
    /// What else it could have been.
    pub fn alternatives(self) -> impl Iterator<Item = Self> {
        let values = [Upper::Zero, Upper::Sign, Upper::Undefined].into_iter();
        values.map(move |value| Self { value, ..self }).filter(move |other| *other != self)
    }
}

impl std::fmt::Display for Convention {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.option, format!("{:?}", self.value).to_lowercase())
    }
}

/// Steps through every way of answering a run's questions, like an odometer.
#[derive(Default)]
pub struct Choices {
    /// For each question so far, the answer and the number of answers.
    made: Vec<(usize, usize)>,
    asked: usize,
}

impl Choices {
    /// One of `options`, in which repeats count once.
    pub fn choose<T: PartialEq>(&mut self, options: impl IntoIterator<Item = T>) -> Built<T> {
        let mut distinct = Vec::new();
        for option in options {
            if !distinct.contains(&option) {
                distinct.push(option);
            }
        }
        if distinct.is_empty() {
            return Err(Stop::Impossible);
        } else if self.asked == self.made.len() {
            self.made.push((0, distinct.len()));
        }
        self.asked += 1;
        Ok(distinct.swap_remove(self.made[self.asked - 1].0))
    }

    /// Starts this run again.
    pub fn rewind(&mut self) {
        self.asked = 0;
    }

    /// Moves to the next run, if there is one.
    pub fn advance(&mut self) -> bool {
        self.asked = 0;
        while let Some((answer, count)) = self.made.pop() {
            if answer + 1 < count {
                self.made.push((answer + 1, count));
                return true;
            }
        }
        false
    }
}
