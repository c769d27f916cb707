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
    cold: Vec<u32>,
}

impl Order {
    pub fn compute(&mut self, function: &Function, nodes: &mut [Node], successors: &Lists) {
        self.facts.clear();
        self.facts.resize(nodes.len(), UNSEEN);
        for (rank, block) in (0..).zip(function.layout()) {
            self.facts[block.0 as usize].rank = rank;
        }
        if self.search(successors) {
            self.find_loops(successors);
        }
        self.find_cold(function, nodes, successors);
        self.place(nodes, successors);
    }

    /// Searches depth first, and says whether there is a loop.
    fn search(&mut self, successors: &Lists) -> bool {
        let (mut entered, mut has_loop) = (0, false);
        self.postorder.clear();
        self.facts[0].entered = 0;
        self.path.push((0, 0));
        while let Some((node, next)) = self.path.last_mut() {
            let Some(to) = successors.of(*node as usize).get(*next as usize) else {
                self.facts[*node as usize].left = self.postorder.len() as u32;
                self.postorder.push(*node);
                self.path.pop();
                continue;
            };
            *next += 1;
            let facts = &mut self.facts[to.index()];
            if facts.entered == NONE {
                entered += 1;
                facts.entered = entered;
                self.path.push((to.0, 0));
            } else if facts.left == NONE {
                (facts.is_head, has_loop) = (true, true);
            }
        }
        has_loop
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

    /// A node is cold if it is a landing pad, if it leads only to what cannot be reached, or if only
    /// cold nodes lead to it. An edge from a cold node does not hold back one that is not.
    fn find_cold(&mut self, function: &Function, nodes: &mut [Node], successors: &Lists) {
        for node in self.postorder.iter().map(|&node| node as usize).filter(|&node| node != 0) {
            let last = function.prev(function.end(nodes[node].block));
            nodes[node].is_cold |= match successors.of(node) {
                [] => last.is_none_or(|last| function.opcode(last) == opcode::G_UNREACHABLE),
                all => all
                    .iter()
                    .all(|to| nodes[to.index()].is_cold && self.is_forward(node, to.index())),
            };
        }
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
                    self.facts[to.index()].waiting -= 1;
                    self.work.extend((self.facts[to.index()].waiting == 0).then_some(to.0));
                }
            }
            if self.work.len() > 1 {
                self.work.sort_unstable_by_key(|&to| (self.facts[to as usize].rank, to));
            }
            while let Some(to) = self.work.pop() {
                if nodes[to as usize].is_cold && !takes_cold {
                    self.cold.push(to);
                } else {
                    self.make_ready(to);
                }
            }
        }
    }
}
