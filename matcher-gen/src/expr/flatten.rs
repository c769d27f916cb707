//! Lays an expression out for the runtime.
//!
//! The lazy operands of `&&`, `||` and `if` each open a region that a skip passes over. A step
//! goes in the innermost region that holds all its uses, so it is computed once and before them.

use super::graph::Definition;
use matcher_runtime::expr::{Node, Operator};

/// Deeper conditions are evaluated eagerly, which bounds the recursion here.
const MAX_REGION_DEPTH: usize = 200;

#[derive(Default)]
struct Region {
    parent: usize,
    depth: usize,
    /// In reverse order.
    steps: Vec<usize>,
}

struct Layout<'a, F> {
    steps: &'a [(u32, Definition)],
    regions: Vec<Region>,
    /// For each step, the regions of its lazy operands and the skip that guards each.
    guarded: Vec<Vec<(Operator, usize)>>,
    positions: Vec<u16>,
    nodes: Vec<Node>,
    intern_constant: F,
}

pub fn flatten(steps: &[(u32, Definition)], intern_constant: impl FnMut(u128) -> u32) -> Vec<Node> {
    let mut layout = Layout {
        steps,
        regions: vec![Region::default()],
        guarded: vec![Vec::new(); steps.len()],
        positions: vec![0; steps.len()],
        nodes: Vec::new(),
        intern_constant,
    };
    layout.assign_regions();
    layout.emit(0);
    layout.nodes
}

/// The skip that may pass over a step's operand, if the first operand can make it needless.
fn skip_over(step: &(u32, Definition), operand: usize) -> Option<Operator> {
    match (step, operand) {
        (
            (1, Definition::Apply(Operator::And, _)) | (_, Definition::Apply(Operator::Select, _)),
            1,
        ) => Some(Operator::SkipIfClear),
        ((1, Definition::Apply(Operator::Or, _)), 1) | (_, 2) => Some(Operator::SkipIfSet),
        _ => None,
    }
}

fn narrow(number: impl TryInto<u16>) -> u16 {
    number.try_into().ok().expect("inputs and nodes are numbered in 16 bits")
}

impl<F: FnMut(u128) -> u32> Layout<'_, F> {
    fn assign_regions(&mut self) {
        let mut homes = vec![None; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().rev() {
            let home: usize = homes[index].unwrap_or(0);
            self.regions[home].steps.push(index);
            let depth = self.regions[home].depth + 1;
            for (position, operand) in step.1.operands().iter().enumerate() {
                let mut used_in = home;
                if let Some(skip) = skip_over(step, position).filter(|_| depth < MAX_REGION_DEPTH) {
                    used_in = self.regions.len();
                    self.regions.push(Region { parent: home, depth, steps: Vec::new() });
                    self.guarded[index].push((skip, used_in));
                }
                let so_far = &mut homes[operand.index()];
                *so_far = Some(self.enclosing(so_far.unwrap_or(used_in), used_in));
            }
        }
    }

    fn enclosing(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.regions[a.max(b)].parent);
        }
        a
    }

    fn emit(&mut self, region: usize) {
        for index in std::mem::take(&mut self.regions[region].steps).into_iter().rev() {
            let (width, definition) = self.steps[index];
            for (operator, inner) in std::mem::take(&mut self.guarded[index]) {
                // Skipping a single step would cost as much as taking it.
                if self.regions[inner].steps.len() < 2 {
                    self.emit(inner);
                    continue;
                }
                let (skip, condition) = (self.nodes.len(), definition.operands()[0]);
                let operands = [self.positions[condition.index()], 0, 0];
                self.nodes.push(Node { operator, width: 1, operands });
                self.emit(inner);
                self.nodes[skip].operands[1] = narrow(self.nodes.len());
            }
            let mut operands = [0; 3];
            for (slot, operand) in operands.iter_mut().zip(definition.operands()) {
                *slot = self.positions[operand.index()];
            }
            let (operator, operands) = match definition {
                Definition::Input(id) => (Operator::Input, [narrow(id), 0, 0]),
                Definition::Constant(value) => {
                    let constant = (self.intern_constant)(value);
                    (Operator::Constant, [constant as u16, (constant >> 16) as u16, 0])
                }
                Definition::Extract(_, low) => (Operator::Extract, [operands[0], narrow(low), 0]),
                Definition::Apply(operator, _) => (operator, operands),
            };
            self.positions[index] = narrow(self.nodes.len());
            self.nodes.push(Node { operator, width: width as u8, operands });
        }
    }
}
