//! Random functions on random machines, for the register allocator and regalloc2's checker.

use matcher_check::fuzz::Dice;
use matcher_emit::allocate::scan::{Freedoms, Scan, check};
use regalloc2::{
    Block, Function, Inst, InstRange, MachineEnv, Operand, OperandKind, OperandPos, Output, PReg,
    PRegSet, RegClass, VReg,
};
use std::cell::RefCell;

const CLASSES: [RegClass; 2] = [RegClass::Int, RegClass::Float];

#[derive(Debug, Default)]
struct Instruction {
    operands: Vec<Operand>,
    clobbers: PRegSet,
    is_constant: bool,
    commutes_with: Option<usize>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    succs: Vec<Block>,
    preds: Vec<Block>,
    params: Vec<VReg>,
    arguments: Vec<Vec<VReg>>,
    insts: std::ops::Range<usize>,
}

#[derive(Debug, Default)]
struct Sample {
    blocks: Vec<Node>,
    insts: Vec<Instruction>,
    values: usize,
    /// How many registers of each class a call destroys.
    volatile: usize,
}

/// Makes a function as the bytes direct, and checks its allocation.
pub fn allocation(data: &[u8]) {
    allocate(&mut Dice::scripted(data), 24, 0);
}

/// `crowd` values are live from the first block to the last.
pub fn allocate(dice: &mut Dice, max_blocks: usize, crowd: usize) {
    // One allocator serves every case, so that what it leaves behind can do harm.
    thread_local!(static ALLOCATOR: RefCell<(Scan, Output)> = RefCell::default());
    let registers = dice.of([5, 5, 6, 8, 14, 32]);
    let mut sample = Sample { volatile: 4 + dice.below(registers - 3), ..Sample::default() };
    let count = if crowd > 0 { max_blocks } else { 1 + dice.below(max_blocks) };
    sample.draw_graph(dice, count);
    sample.fill(dice, crowd);
    let of_classes = |numbers: std::ops::Range<usize>| {
        let set = |class| numbers.clone().map(|number| PReg::new(number, class)).collect();
        [set(CLASSES[0]), set(CLASSES[1]), PRegSet::empty()]
    };
    let machine = MachineEnv {
        preferred_regs_by_class: of_classes(0..sample.volatile),
        non_preferred_regs_by_class: of_classes(sample.volatile..registers),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    ALLOCATOR.with_borrow_mut(|(scan, output)| {
        scan.run(&sample, &machine, output).unwrap_or_else(|why| panic!("{why:?}\n{sample:?}"));
        check(&sample, &machine, output)
            .unwrap_or_else(|why| panic!("{why:?}\n{sample:?}\n{output:?}"));
        sample.check_early_results(output);
    });
}

impl Sample {
    /// Any graph, irreducible ones too, with its critical edges split.
    fn draw_graph(&mut self, dice: &mut Dice, count: usize) {
        let (mut succs, mut preds) = (vec![Vec::new(); count], vec![0; count]);
        for (to, entries) in preds.iter_mut().enumerate().skip(1) {
            let near = to - 1 - dice.below(to.min(3));
            let others = [dice.below(count), to + dice.below((count - to).min(4))];
            for from in others.into_iter().filter(|_| dice.one_in(3)).chain([near]) {
                succs[from].push(to);
                *entries += 1;
            }
        }
        let is_critical = |from: usize, to: usize| succs[from].len() > 1 && preds[to] > 1;
        let mut number = vec![0];
        for from in 0..count {
            number.push(
                number[from] + 1 + succs[from].iter().filter(|&&to| is_critical(from, to)).count(),
            );
        }
        self.blocks = vec![Node::default(); number[count]];
        let mut link = |from: usize, to: usize| {
            self.blocks[from].succs.push(Block::new(to));
            self.blocks[to].preds.push(Block::new(from));
        };
        for from in 0..count {
            let mut between = number[from];
            for &to in &succs[from] {
                if is_critical(from, to) {
                    between += 1;
                    link(number[from], between);
                    link(between, number[to]);
                } else {
                    link(number[from], number[to]);
                }
            }
        }
    }

    /// Each block's nearest dominator.
    fn dominators(&self) -> Vec<usize> {
        let first = |node: &Node| node.preds.iter().min().map_or(0, |pred| pred.index());
        let mut above = Vec::from_iter(self.blocks.iter().map(first));
        loop {
            let before = above.clone();
            for (block, node) in self.blocks.iter().enumerate() {
                for mut pred in node.preds.iter().map(|pred| pred.index()) {
                    while pred != above[block] {
                        match pred > above[block] {
                            true => pred = above[pred],
                            false => above[block] = above[above[block]],
                        }
                    }
                }
            }
            if above == before {
                return above;
            }
        }
    }

    fn value(&mut self, class: RegClass) -> VReg {
        self.values += 1;
        VReg::new(self.values - 1, class)
    }

    fn fill(&mut self, dice: &mut Dice, crowd: usize) {
        let (max_params, max_insts) =
            if crowd > 0 { (2, 1) } else { (dice.of([2, 4, 16]), dice.of([2, 6, 20])) };
        for block in 1..self.blocks.len() {
            let params =
                (0..dice.below(max_params)).map(|_| self.value(dice.of(CLASSES))).collect();
            self.blocks[block].params = params;
        }
        let mut known_after: Vec<Vec<VReg>> = Vec::new();
        for (block, above) in self.dominators().into_iter().enumerate() {
            let (first, node) = (self.insts.len(), self.blocks[block].clone());
            let mut known = known_after.get(above).cloned().unwrap_or_default();
            known.extend(&node.params);
            for class in CLASSES.into_iter().cycle().take(if block == 0 { 2 + crowd } else { 0 }) {
                let result = self.value(class);
                known.push(result);
                self.insts.push(Instruction {
                    operands: vec![Operand::reg_def(result)],
                    ..Instruction::default()
                });
            }
            for &value in known.iter().take(if block + 1 == self.blocks.len() { crowd } else { 0 })
            {
                self.insts.push(Instruction {
                    operands: vec![Operand::reg_use(value)],
                    ..Instruction::default()
                });
            }
            (0..dice.below(max_insts)).for_each(|_| self.add_instruction(dice, &mut known, false));
            match node.succs.iter().any(|succ| self.blocks[succ.index()].preds.len() > 1) {
                true => self.insts.push(Instruction::default()),
                false => self.add_instruction(dice, &mut known, true),
            }
            let mut arguments = |succ: &Block| {
                let params = self.blocks[succ.index()].params.iter();
                params.map(|param| pick(dice, &known, param.class())).collect()
            };
            self.blocks[block].arguments = node.succs.iter().map(&mut arguments).collect();
            self.blocks[block].insts = first..self.insts.len();
            known_after.push(known);
        }
    }

    /// No instruction needs more than five registers of a class at once.
    fn add_instruction(&mut self, dice: &mut Dice, known: &mut Vec<VReg>, is_last: bool) {
        let class = dice.of([RegClass::Int, RegClass::Int, RegClass::Float]);
        let (result, second) = (self.value(class), self.value(class));
        let [a, b, c] = [(); 3].map(|()| pick(dice, known, class));
        let turn = dice.below(4);
        let fixed = [0, 1, 2, 3].map(|number| PReg::new((number + turn) % 4, class));
        let mut inst = Instruction::default();
        let (def, read) = (Operand::reg_def, Operand::reg_use);
        inst.operands = match dice.below(12) {
            0 => {
                inst.is_constant = !is_last;
                vec![def(result)]
            }
            1 => vec![read(a), Operand::fixed_nonallocatable(PReg::new(40, class)), read(b)],
            2 => vec![
                Operand::reg_def_at_start(result),
                read(a),
                Operand::reg_use_at_end(b),
                def(second),
            ],
            3 | 4 => {
                inst.commutes_with = dice.one_in(2).then_some(2);
                vec![Operand::reg_reuse_def(result, 1), read(a), read(b)]
            }
            5 => vec![
                Operand::reg_reuse_def(result, 2),
                Operand::reg_reuse_def(second, 3),
                read(a),
                read(b),
                read(c),
            ],
            6 => vec![
                Operand::reg_reuse_def(result, 1),
                read(a),
                Operand::reg_fixed_use(b, fixed[0]),
            ],
            7 => {
                inst.clobbers.add(fixed[1]);
                let result = Operand::reg_fixed_def(result, fixed[0]);
                vec![
                    result,
                    Operand::reg_fixed_use(a, fixed[0]),
                    Operand::reg_use_at_end(b),
                    read(c),
                ]
            }
            8 => vec![
                Operand::reg_fixed_def_at_start(result, fixed[0]),
                Operand::reg_fixed_use_at_end(a, fixed[1]),
                read(b),
            ],
            9 => {
                let lost = CLASSES
                    .map(|class| (0..self.volatile).map(move |number| PReg::new(number, class)));
                inst.clobbers =
                    lost.into_iter().flatten().filter(|lost| !fixed[..2].contains(lost)).collect();
                let results = [result, second]
                    .into_iter()
                    .zip(fixed)
                    .map(|(to, at)| Operand::reg_fixed_def(to, at));
                let arguments =
                    fixed.map(|at| Operand::reg_fixed_use(pick(dice, known, class), at));
                results.chain(arguments.into_iter().take(dice.below(5))).chain([read(a)]).collect()
            }
            _ => vec![def(result), read(a), read(b), read(c)],
        };
        let results = inst.operands.iter().filter(|operand| operand.kind() == OperandKind::Def);
        known.extend(results.map(|operand| operand.vreg()));
        self.insts.push(inst);
    }

    /// regalloc2's checker lets an early result share a register with an input.
    fn check_early_results(&self, output: &Output) {
        for (index, inst) in self.insts.iter().enumerate() {
            let places = output.inst_allocs(Inst::new(index));
            for (operand, place) in inst.operands.iter().zip(places) {
                let sharing = places.iter().filter(|&other| other == place).count();
                if (operand.kind(), operand.pos()) == (OperandKind::Def, OperandPos::Early) {
                    assert_eq!(sharing, 1, "{inst:?}: {places:?}");
                }
            }
        }
    }
}

/// Mostly a recent value, so that some die young and some live long.
fn pick(dice: &mut Dice, known: &[VReg], class: RegClass) -> VReg {
    let recent = dice.of([2, 6, usize::MAX]);
    let candidates = known.iter().rev().filter(|value| value.class() == class).take(recent);
    *dice.choose(candidates).unwrap()
}

impl Freedoms for Sample {
    fn is_constant(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_constant
    }

    fn commutes_with(&self, inst: Inst) -> Option<usize> {
        self.insts[inst.index()].commutes_with
    }
}

impl Function for Sample {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.blocks.iter().any(|node| node.insts.end == inst.index() + 1 && node.succs.is_empty())
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.blocks.iter().any(|node| node.insts.end == inst.index() + 1 && !node.succs.is_empty())
    }

    fn branch_blockparams(&self, block: Block, _: Inst, edge: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments[edge]
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        1 + class as usize
    }
}
