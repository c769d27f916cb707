//! The order of the code.
//!
//! A node is placed once all that lead forwards to it are, and just after the last of them if it can
//! be. What leaves a loop waits until the whole loop is placed, and what is cold until all else is.

use super::graph::{Lists, NONE, Node};
use alloc::vec::Vec;
use matcher_runtime::ir::{Function, opcode};

#[derive(Clone, Copy)]
struct Facts {
    /// When the search entered it and left it, each counted by itself.
    entered: u32,
    left: u32,
    /// Where its block is in the function's own layout. The earlier of two successors is likelier.
    rank: u32,
    /// The head of the innermost loop round it. A loop's own head is not in it, nor is anything
    /// outside the entry, which stands for no loop.
    within: u32,
    /// A step towards the head of the outermost loop that is known so far to hold it.
    outer: u32,
    is_head: bool,
    has_inner_loop: bool,
    /// Whether its loop is being placed.
    is_open: bool,
    /// How many forward edges to it come from nodes that are still to be placed.
    waiting: u32,
    /// The top of the stack of its loop's nodes that are ready, and the node below it in its own.
    ready: u32,
    below: u32,
}

const UNSEEN: Facts = Facts {
    entered: NONE,
    left: NONE,
    rank: NONE,
    within: 0,
    outer: NONE,
    is_head: false,
    has_inner_loop: false,
    is_open: false,
    waiting: 0,
    ready: NONE,
    below: NONE,
};

#[derive(Default)]
pub struct Order {
    /// The reachable nodes, in order.
    pub placed: Vec<u32>,
    /// For each node, its place there or [`NONE`].
    pub position: Vec<u32>,
    facts: Vec<Facts>,
    postorder: Vec<u32>,
    predecessors: Lists,
    path: Vec<(u32, u32)>,
    work: Vec<u32>,
    /// The nodes that have just become ready, each with its rank in the upper half.
    freed: Vec<u64>,
    cold: Vec<u32>,
}

impl Order {
    pub fn compute(&mut self, function: &Function, nodes: &mut [Node], successors: &Lists) {
        self.facts.clear();
        self.facts.resize(nodes.len(), UNSEEN);
        for (rank, block) in (0..).zip(function.layout()) {
            self.facts[block.0 as usize].rank = rank;
        }
        if self.search(function, nodes, successors) {
            self.find_loops(successors);
        }
        if !function.landings().is_empty() {
            self.spread_cold(nodes, successors);
        }
        self.place(nodes, successors);
    }

    /// Searches depth first, and says whether there is a loop. A node is cold if it leads only to
    /// what cannot be reached, or to cold nodes.
    fn search(&mut self, function: &Function, nodes: &mut [Node], successors: &Lists) -> bool {
        let (facts, mut entered, mut has_loop) = (&mut self.facts[..], 0, false);
        self.postorder.clear();
        facts[0].entered = 0;
        let (mut node, mut next, mut all) = (0, 0, successors.of(0));
        loop {
            if let Some(to) = all.get(next) {
                next += 1;
                let own = &mut facts[to.index()];
                if own.entered == NONE {
                    entered += 1;
                    (own.entered, own.waiting) = (entered, 1);
                    self.path.push((node as u32, next as u32));
                    (node, next, all) = (to.index(), 0, successors.of(to.index()));
                } else if own.left == NONE {
                    (own.is_head, has_loop) = (true, true);
                } else {
                    own.waiting += 1;
                }
                continue;
            }
            let is_cold = if all.is_empty() {
                let last = function.prev(function.end(nodes[node].block));
                last.is_none_or(|last| function.opcode(last) == opcode::G_UNREACHABLE)
            } else {
                all.iter().all(|to| nodes[to.index()].is_cold && facts[to.index()].left != NONE)
            };
            facts[node].left = self.postorder.len() as u32;
            self.postorder.push(node as u32);
            let Some(above) = self.path.pop() else { return has_loop };
            nodes[node].is_cold |= is_cold;
            (node, next) = (above.0 as usize, above.1 as usize);
            all = successors.of(node);
        }
    }

    fn is_forward(&self, from: usize, to: usize) -> bool {
        self.facts[from].left > self.facts[to].left
    }

    /// A loop is what leads back to its head from below it. Inner loops are left first.
    fn find_loops(&mut self, successors: &Lists) {
        self.predecessors.reverse(successors);
        for &head in &self.postorder {
            let Facts { entered, left, is_head: true, .. } = self.facts[head as usize] else {
                continue;
            };
            self.work.extend(self.predecessors.of(head as usize).iter().map(|from| from.0));
            while let Some(first) = self.work.pop() {
                let mut node = first;
                while self.facts[node as usize].outer != NONE {
                    node = self.facts[node as usize].outer;
                }
                if node != first {
                    self.facts[first as usize].outer = node;
                }
                let facts = &mut self.facts[node as usize];
                if facts.entered > entered && facts.left < left {
                    (facts.within, facts.outer) = (head, head);
                    self.facts[head as usize].has_inner_loop |= facts.is_head;
                    self.work.extend(self.predecessors.of(node as usize).iter().map(|from| from.0));
                }
            }
        }
    }

    /// A landing pad is cold, and so is a node that only cold ones lead to. An edge from a cold node
    /// does not hold back one that is not.
    fn spread_cold(&mut self, nodes: &mut [Node], successors: &Lists) {
        self.facts.iter_mut().for_each(|facts| facts.waiting = 0);
        for is_second_pass in [false, true] {
            for at in (0..self.postorder.len()).rev() {
                let node = self.postorder[at] as usize;
                nodes[node].is_cold |=
                    !is_second_pass && node != 0 && self.facts[node].waiting == 0;
                if nodes[node].is_cold != is_second_pass {
                    continue;
                }
                for to in successors.of(node).iter().map(|to| to.index()) {
                    self.facts[to].waiting += u32::from(self.holds_back(nodes, node, to));
                }
            }
        }
    }

    fn holds_back(&self, nodes: &[Node], from: usize, to: usize) -> bool {
        self.is_forward(from, to) && (nodes[to].is_cold || !nodes[from].is_cold)
    }

    #[inline(always)]
    fn make_ready(&mut self, node: u32) {
        let mut head = self.facts[node as usize].within;
        while !self.facts[head as usize].is_open {
            head = self.facts[head as usize].within;
        }
        self.facts[node as usize].below =
            core::mem::replace(&mut self.facts[head as usize].ready, node);
    }

    fn place(&mut self, nodes: &mut [Node], successors: &Lists) {
        self.placed.clear();
        self.position.clear();
        self.position.resize(nodes.len(), NONE);
        self.facts[0].is_open = true;
        self.make_ready(0);
        self.place_ready(nodes, successors, false);
        while let Some(node) = self.cold.pop() {
            self.make_ready(node);
        }
        self.place_ready(nodes, successors, true);
    }

    fn place_ready(&mut self, nodes: &mut [Node], successors: &Lists, takes_cold: bool) {
        // The loops that are open, the innermost last.
        self.path.push((0, 0));
        while let Some(&(head, _)) = self.path.last() {
            let node = self.facts[head as usize].ready as usize;
            let Some(facts) = self.facts.get_mut(node) else {
                self.facts[head as usize].is_open = head == 0;
                self.path.pop();
                continue;
            };
            if facts.is_head {
                facts.is_open = true;
                nodes[node].starts_inner_loop = !facts.has_inner_loop;
                self.path.push((node as u32, 0));
            }
            self.facts[head as usize].ready = facts.below;
            self.position[node] = self.placed.len() as u32;
            self.placed.push(node as u32);
            for to in successors.of(node) {
                if self.holds_back(nodes, node, to.index()) {
                    let facts = &mut self.facts[to.index()];
                    facts.waiting -= 1;
                    if facts.waiting == 0 {
                        self.freed.push(u64::from(facts.rank) << 32 | u64::from(to.0));
                    }
                }
            }
            match &mut self.freed[..] {
                [] | [_] => {}
                [first, second] => {
                    (*first, *second) = (u64::min(*first, *second), u64::max(*first, *second))
                }
                all => all.sort_unstable(),
            }
            while let Some(to) = self.freed.pop().map(|ranked| ranked as u32) {
                if nodes[to as usize].is_cold && !takes_cold {
                    self.cold.push(to);
                } else {
                    self.make_ready(to);
                }
            }
        }
    }
}
