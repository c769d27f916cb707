//! Predecessors, and dominators by the simple form of Lengauer and Tarjan's algorithm.

use crate::ir::{Block, Function};
use alloc::vec::Vec;

const NONE: u32 = u32::MAX;

/// A reachable block. Nodes refer to one another by their position in a depth-first walk.
#[derive(Clone, Copy)]
struct Node {
    block: Block,
    parent: u32,
    semi: u32,
    dominator: u32,
    /// The forest of nodes already handled, and the node of least `semi` on the way up it.
    ancestor: u32,
    best: u32,
    /// The list of nodes whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
    /// The nodes that this one dominates have the `size` ranks from `rank` up.
    rank: u32,
    size: u32,
    free_rank: u32,
}

/// The dominators of one function at a time.
#[derive(Clone, Default)]
pub struct Dominators {
    /// Where each block's entries in `predecessors` start.
    starts: Vec<u32>,
    predecessors: Vec<Block>,
    positions: Vec<u32>,
    nodes: Vec<Node>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    /// The function must have a block, and no successor that is not one of its own.
    pub fn compute(&mut self, function: &Function) {
        self.list_predecessors(function);
        self.walk(function);
        self.find_dominators();
        self.rank();
    }

    /// A block's predecessors, in rising order; one appears twice if it has two edges here.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.edges(block)]
    }

    /// Whether a path leads to a block from the entry.
    pub fn reaches(&self, block: Block) -> bool {
        self.positions[block.0 as usize] != NONE
    }

    /// Whether every path to `lower` passes `upper`, as holds when there is none.
    #[inline]
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let node = |block: Block| self.nodes.get(self.positions[block.0 as usize] as usize);
        let Some(lower) = node(lower) else { return true };
        node(upper).is_some_and(|upper| lower.rank.wrapping_sub(upper.rank) < upper.size)
    }

    fn edges(&self, block: Block) -> core::ops::Range<usize> {
        self.starts[block.0 as usize] as usize..self.starts[block.0 as usize + 1] as usize
    }

    fn list_predecessors(&mut self, function: &Function) {
        self.starts.clear();
        self.starts.resize(function.blocks().len() + 1, 0);
        for successor in function.blocks().flat_map(|block| function.successors(block)) {
            self.starts[successor.0 as usize] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, Block(0));
        for block in function.blocks().rev() {
            for successor in function.successors(block) {
                let start = &mut self.starts[successor.0 as usize];
                *start -= 1;
                self.predecessors[*start as usize] = block;
            }
        }
    }

    fn walk(&mut self, function: &Function) {
        self.nodes.clear();
        self.positions.clear();
        self.positions.resize(function.blocks().len(), NONE);
        self.stack.push((0, 0));
        while let Some((block, parent)) = self.stack.pop() {
            if self.positions[block as usize] != NONE {
                continue;
            }
            let (block, own) = (Block(block), self.nodes.len() as u32);
            self.positions[block.0 as usize] = own;
            self.nodes.push(Node {
                block,
                parent,
                semi: own,
                dominator: 0,
                ancestor: NONE,
                best: own,
                bucket: NONE,
                next_in_bucket: NONE,
                rank: 0,
                size: 1,
                free_rank: 1,
            });
            self.stack.extend(function.successors(block).iter().map(|next| (next.0, own)));
        }
    }

    fn node(&mut self, position: u32) -> &mut Node {
        &mut self.nodes[position as usize]
    }

    fn find_dominators(&mut self) {
        for own in (1..self.nodes.len() as u32).rev() {
            let Node { block, parent, mut semi, .. } = *self.node(own);
            for edge in self.edges(block) {
                let from = self.positions[self.predecessors[edge].0 as usize];
                if from != NONE {
                    let best = self.evaluate(from);
                    semi = semi.min(self.node(best).semi);
                }
            }
            let next_in_bucket = core::mem::replace(&mut self.node(semi).bucket, own);
            let node = self.node(own);
            (node.semi, node.ancestor, node.next_in_bucket) = (semi, parent, next_in_bucket);
            let mut waiting = core::mem::replace(&mut self.node(parent).bucket, NONE);
            while waiting != NONE {
                let best = self.evaluate(waiting);
                let dominator = if self.node(best).semi < parent { best } else { parent };
                self.node(waiting).dominator = dominator;
                waiting = self.node(waiting).next_in_bucket;
            }
        }
        for own in 1..self.nodes.len() as u32 {
            let Node { dominator, semi, .. } = *self.node(own);
            if dominator != semi {
                self.node(own).dominator = self.node(dominator).dominator;
            }
        }
    }

    /// The node of least `semi` on the way up the forest, whose path it shortens.
    fn evaluate(&mut self, start: u32) -> u32 {
        let mut own = start;
        while let above = self.node(own).ancestor
            && above != NONE
            && self.node(above).ancestor != NONE
        {
            self.stack.push((own, above));
            own = above;
        }
        while let Some((own, above)) = self.stack.pop() {
            let (Node { best, ancestor, .. }, own_best) = (*self.node(above), self.node(own).best);
            if self.node(best).semi < self.node(own_best).semi {
                self.node(own).best = best;
            }
            self.node(own).ancestor = ancestor;
        }
        self.node(start).best
    }

    fn rank(&mut self) {
        for own in (1..self.nodes.len() as u32).rev() {
            let Node { dominator, size, .. } = *self.node(own);
            self.node(dominator).size += size;
        }
        for own in 1..self.nodes.len() as u32 {
            let Node { dominator, size, .. } = *self.node(own);
            let rank = self.node(dominator).free_rank;
            self.node(dominator).free_rank += size;
            let node = self.node(own);
            (node.rank, node.free_rank) = (rank, rank + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;

    fn reaches_without(function: &Function, goal: Block, removed: Block) -> bool {
        let (mut stack, mut seen) = (vec![Block(0)], vec![removed]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(function.successors(block));
            }
        }
        seen[1..].contains(&goal)
    }

    #[test]
    fn a_block_dominates_those_that_its_removal_cuts_off() {
        let (mut random, mut dominators) = (fastrand::Rng::with_seed(1), Dominators::default());
        for _ in 0..1500 {
            let (mut function, count) = (Function::new(), random.u32(1..14));
            for _ in 0..count {
                let block = function.add_block();
                let edges: Vec<_> =
                    (0..random.u32(1..4)).map(|_| Block(random.u32(..count))).collect();
                function.set_successors(block, &edges);
            }
            dominators.compute(&function);
            for (upper, lower) in (0..count * count).map(|n| (Block(n / count), Block(n % count))) {
                let cut_off = !reaches_without(&function, lower, upper);
                assert_eq!(dominators.dominates(upper, lower), cut_off);
            }
        }
    }
}
