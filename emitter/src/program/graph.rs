//! The control flow that the allocator sees.
//!
//! A *node* is a reachable block, or an empty one on an edge from a block with several successors to
//! one with several predecessors: the moves for that edge have nowhere else to go.

use super::order::Order;
use crate::error::{Error, Result};
use alloc::vec::Vec;
use matcher_runtime::ir::{Block, Function, opcode};
use regalloc2::Block as NodeId;

pub const NONE: u32 = u32::MAX;

/// A list for each node.
#[derive(Default)]
pub struct Lists {
    ends: Vec<u32>,
    items: Vec<NodeId>,
}

impl Lists {
    fn clear(&mut self) {
        self.ends.clear();
        self.ends.push(0);
        self.items.clear();
    }

    fn end_list(&mut self) {
        self.ends.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len() - 1
    }

    #[inline(always)]
    pub fn of(&self, node: usize) -> &[NodeId] {
        &self.items[self.ends[node] as usize..self.ends[node + 1] as usize]
    }

    /// Becomes the lists of the edges that lead to each node.
    pub fn reverse(&mut self, forward: &Lists) {
        self.ends.clear();
        self.ends.resize(forward.len() + 2, 0);
        forward.items.iter().for_each(|to| self.ends[to.index() + 2] += 1);
        let mut total = 0;
        for end in &mut self.ends {
            total += *end;
            *end = total;
        }
        self.items.clear();
        self.items.resize(forward.items.len(), NodeId::new(0));
        let (ends, items) = (&mut self.ends[1..], &mut self.items[..]);
        for (from, run) in forward.ends.windows(2).enumerate() {
            for to in &forward.items[run[0] as usize..run[1] as usize] {
                let next = &mut ends[to.index()];
                items[*next as usize] = NodeId::new(from);
                *next += 1;
            }
        }
        self.ends.pop();
    }
}

#[derive(Clone, Copy)]
pub struct Node {
    /// The block itself, or the one that the edge leaves.
    pub block: Block,
    /// The block itself, or the one that the edge enters.
    pub goal: Block,
    pub is_edge: bool,
    /// Whether it runs only on the way to an error.
    pub is_cold: bool,
    /// Whether it starts a loop that has no other inside it.
    pub starts_inner_loop: bool,
}

/// The nodes in the order of their code. Each comes after all that dominate it.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub successors: Lists,
    pub predecessors: Lists,
    /// For each block, its node or [`NONE`].
    pub node_of: Vec<u32>,
    /// The nodes as they are found: the blocks by number, and then the edges.
    found: Vec<Node>,
    found_successors: Lists,
    /// For each block, how many edges enter it, and the last block that was seen to lead there.
    entries: Vec<(u32, u32)>,
    order: Order,
}

impl Graph {
    pub fn build(&mut self, function: &Function) -> Result<()> {
        self.find(function)?;
        self.order.compute(function, &mut self.found, &self.found_successors);
        let Order { placed, position, .. } = &self.order;
        self.nodes.clear();
        self.successors.clear();
        self.nodes.extend(placed.iter().map(|&own| self.found[own as usize]));
        for &own in placed {
            for to in self.found_successors.of(own as usize) {
                self.successors.items.push(NodeId(position[to.index()]));
            }
            self.successors.end_list();
        }
        self.predecessors.reverse(&self.successors);
        self.node_of.clear();
        self.node_of.extend_from_slice(&position[..function.blocks().len()]);
        Ok(())
    }

    fn find(&mut self, function: &Function) -> Result<()> {
        let (lists, count) = (&mut self.found_successors, function.blocks().len());
        lists.clear();
        self.found.clear();
        self.entries.clear();
        self.entries.resize(count, (0, NONE));
        for block in function.blocks() {
            for to in function.successors(block) {
                let (entries, last) = &mut self.entries[to.0 as usize];
                if core::mem::replace(last, block.0) != block.0 {
                    *entries += 1;
                    lists.items.push(NodeId(to.0));
                }
            }
            lists.end_list();
            let is_cold = !function.landings().is_empty()
                && function.insts(block).any(|inst| function.opcode(inst) == opcode::G_LANDING_PAD);
            self.found.push(Node {
                block,
                goal: block,
                is_edge: false,
                is_cold,
                starts_inner_loop: false,
            });
        }
        if self.entries[0].0 != 0 {
            return Err(Error::invalid("a branch leads to the entry block"));
        }
        for block in 0..count {
            let own = lists.ends[block] as usize..lists.ends[block + 1] as usize;
            for at in own.clone().filter(|_| own.len() > 1) {
                let to = lists.items[at];
                if self.entries[to.index()].0 > 1 {
                    lists.items[at] = NodeId::new(self.found.len());
                    let edge = Node {
                        goal: Block(to.0),
                        is_edge: true,
                        is_cold: false,
                        ..self.found[block]
                    };
                    self.found.push(edge);
                    lists.items.push(to);
                    lists.end_list();
                }
            }
        }
        Ok(())
    }

    /// The successor of a node through which it reaches a block.
    #[inline]
    pub fn way_to(&self, from: usize, goal: Block) -> Option<NodeId> {
        self.successors.of(from).iter().copied().find(|to| self.nodes[to.index()].goal == goal)
    }
}
