//! Remembers work on expressions. The members of a family, the forms of a pattern and the copies of
//! a rule in a graph ask for the same again and again.

use crate::expr::Expr;
use matcher_runtime::table::Input;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

type Known<K, V> = RefCell<FxHashMap<K, V>>;

#[derive(Default)]
pub struct Memo {
    moved: Known<(Expr, Vec<(u32, u32)>), Expr>,
    results: Known<(Expr, i64, i64), Rc<[u128]>>,
    applied: Known<(Expr, Expr), Expr>,
}

fn recall<K: Hash + Eq, V: Clone>(known: &Known<K, V>, key: K, work: impl FnOnce(&K) -> V) -> V {
    known.borrow_mut().entry(key).or_insert_with_key(work).clone()
}

impl Memo {
    /// An expression that reads other subjects. `moves` pairs each of its own with the new one.
    pub fn moved(&self, expr: &Expr, moves: Vec<(u32, u32)>) -> Expr {
        recall(&self.moved, (expr.clone(), moves), |(_, moves)| {
            expr.map_inputs(|id| {
                let input = Input::from_id(id);
                let own = moves.iter().find(|(from, _)| *from == input.subject);
                Input { subject: own.map_or(input.subject, |&(_, to)| to), ..input }.id()
            })
        })
    }

    /// The value of an expression of one number, for each number in a range.
    pub fn results(&self, expr: &Expr, low: i64, high: i64) -> Rc<[u128]> {
        recall(&self.results, (expr.clone(), low, high), |_| {
            (low..=high).map(|number| expr.eval(|_| number as u128)).collect()
        })
    }

    /// An expression of input 0, with `value` in the place of that.
    pub fn applied(&self, expr: &Expr, value: &Expr) -> Expr {
        recall(&self.applied, (expr.clone(), value.clone()), |_| expr.substitute(0, value))
    }
}
