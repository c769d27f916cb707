//! Runs selected code, with a cell for each register. A compiler would allocate and encode here.

use crate::toy::{TARGET, opcode, reg};
use matcher_runtime::ir::{Block, Function, Inst, Operand};
use matcher_runtime::query::show_inst;
use std::collections::HashMap;

/// The value in each register, virtual or physical.
type Cells = HashMap<Operand, i32>;

fn cell(operand: Operand) -> Operand {
    operand.with_flags(Default::default())
}

/// Calls a function with its argument in `r1`, and gives what it leaves there.
pub fn run(function: &Function, argument: i32) -> Result<i32, String> {
    let mut cells = Cells::from([(Operand::phys(reg::R1), argument)]);
    let mut block = Block(0);
    'blocks: loop {
        for inst in function.insts(block) {
            let inputs = function.inputs(inst);
            let read = |index: usize| match function.number(inputs[index]) {
                Some(number) => number as i32,
                None => cells[&cell(inputs[index])],
            };
            let value = match function.opcode(inst) {
                opcode::COPY | opcode::LI => read(0),
                opcode::ADD | opcode::ADDI => read(0).wrapping_add(read(1)),
                opcode::MUL => read(0).wrapping_mul(read(1)),
                opcode::SHLI => read(0) << read(1),
                opcode::RET => return Ok(read(0)),
                opcode::PHI => continue,
                opcode::BLT if read(0) >= read(1) => continue,
                opcode::BLT | opcode::JUMP => {
                    let to = inputs.iter().find_map(|input| input.as_block()).ok_or("no target")?;
                    cells.extend(phi_values(function, &cells, block, to));
                    block = to;
                    continue 'blocks;
                }
                _ => return Err(format!("cannot run {}", show_inst(&TARGET, function, inst))),
            };
            cells.insert(cell(function.defs(inst)[0]), value);
        }
        return Err(format!("bb.{} has no end", block.0));
    }
}

/// The phis of a block all read before any of them writes.
fn phi_values(function: &Function, cells: &Cells, from: Block, to: Block) -> Vec<(Operand, i32)> {
    let value = |phi: Inst| {
        let pair = function.inputs(phi).chunks(2).find(|pair| pair[1].as_block() == Some(from))?;
        Some((cell(function.defs(phi)[0]), cells[&cell(pair[0])]))
    };
    function
        .insts(to)
        .filter(|&inst| function.opcode(inst) == opcode::PHI)
        .filter_map(value)
        .collect()
}
