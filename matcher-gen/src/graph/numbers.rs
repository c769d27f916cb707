//! Turns guards and computed immediates into cheap operations where that gives the same answer.
//!
//! A comparison with a constant becomes a range. Whatever depends on one number with few possible
//! values is worked out here for them all, and becomes a set or a look-up.

use super::memo::Memo;
use super::place::{Place, PlaceId, Test};
use super::quick::Shape;
use crate::expr::Expr;
use matcher_runtime::table::{Input, Property};
use std::rc::Rc;

/// The most values of a number for which results are tabulated: one bit each in a set.
const FEW: i64 = 64;

/// What a rule's tests so far say of its numbers.
pub struct Numbers<'a> {
    memo: &'a Memo,
    ranges: Vec<(PlaceId, i64, i64)>,
}

/// The place whose 64-bit number an expression is.
pub fn bare(expr: &Expr) -> Option<PlaceId> {
    place_of(expr.as_input()?).filter(|_| expr.width() == 64)
}

fn place_of(input: u32) -> Option<PlaceId> {
    let Input { subject, property } = Input::from_id(input);
    (property == Property::Value).then_some(PlaceId(subject))
}

impl<'a> Numbers<'a> {
    pub fn new(memo: &'a Memo) -> Self {
        Numbers { memo, ranges: Vec::new() }
    }

    /// Records that a place holds an immediate or predicate within a range.
    pub fn know(&mut self, place: PlaceId, (low, high): (i64, i64)) {
        match self.ranges.iter_mut().find(|range| range.0 == place) {
            Some(range) => *range = (place, range.1.max(low), range.2.min(high)),
            None => self.ranges.push((place, low, high)),
        }
    }

    pub fn range(&self, place: PlaceId) -> Option<(i64, i64)> {
        self.ranges.iter().find(|range| range.0 == place).map(|&(_, low, high)| (low, high))
    }

    pub fn range_of(&self, expr: &Expr) -> (i64, i64) {
        expr.signed_range(|input| self.range(place_of(input)?))
    }

    /// The one number that an expression reads, its least value, and the result for each value.
    fn tabulate(&self, expr: &Expr) -> Option<(PlaceId, i16, Rc<[u128]>)> {
        let [input] = expr.inputs()[..] else { return None };
        let place = place_of(input)?;
        let (low, high) =
            self.range(place).filter(|&(low, high)| high.saturating_sub(low) < FEW)?;
        Some((place, low.try_into().ok()?, self.memo.results(expr, low, high)))
    }

    /// The test for a condition, unless it is sure to hold.
    pub fn test(&self, condition: Expr) -> Option<Test> {
        if let Some((place, low, high)) =
            Shape::bounds(&condition).filter(|(place, ..)| self.range(*place).is_some())
        {
            return Some(Test::Number(place, low, high));
        }
        let Some((place, first, results)) = self.tabulate(&condition) else {
            return (condition.as_constant() != Some(1)).then_some(Test::Guard(condition));
        };
        let set = results.iter().rev().fold(0, |set, &holds| set << 1 | holds as u64);
        results.contains(&0).then_some(Test::Among(place, first, set))
    }

    /// The place that holds the value of an expression, as an immediate.
    pub fn place(&self, expr: Expr) -> Place {
        let small = |(place, first, results): (PlaceId, i16, Rc<[u128]>)| {
            let values = results
                .iter()
                .map(|&value| (value as i64).try_into().ok())
                .collect::<Option<_>>()?;
            Some(Place::LookUp(place, first, values))
        };
        self.tabulate(&expr)
            .filter(|_| expr.width() <= 64)
            .and_then(small)
            .unwrap_or(Place::Computed(expr))
    }
}
