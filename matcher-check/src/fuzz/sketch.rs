//! A function in a form that is easy to vary and to shrink.

use matcher_runtime::exec::RuleSet;
use matcher_runtime::ir::{
    Bank, Block, Constant, Effects, FOREIGN, Flags, Function, Inst, MemOperand, Opcode, Operand,
    PhysReg, Predicate, Reg, RegFlags, Symbol, SymbolFacts, SymbolKind, Type, opcode,
};
use matcher_runtime::{Features, Target};

/// An instruction that no target declares, which stands for a call.
pub(super) const CALL: Opcode = Opcode(FOREIGN);

/// A type in a bank.
pub(super) type Form = (Type, Bank);

/// An operand of a [`Line`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    Reg(Reg),
    /// A physical register that no target declares, and that holds an argument.
    Input,
    Phys(PhysReg),
    Number(i128),
    Float(Constant),
    Predicate(Predicate),
    Intrinsic(u16),
    /// One of the sketch's symbols, and a target flag.
    Symbol(usize, u16),
    Frame(u32),
    /// The block that branches go to.
    Exit,
    /// The block before this one.
    Previous,
    Nothing,
}

impl Arg {
    pub fn reg(self) -> Option<Reg> {
        if let Arg::Reg(reg) = self { Some(reg) } else { None }
    }
}

/// An instruction. `BLOCK_HEAD` starts a block, which the one before falls into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub opcode: Opcode,
    /// How many of `args` are results.
    pub defs: usize,
    pub args: Vec<Arg>,
    pub flags: Flags,
    pub memory: Option<MemOperand>,
}

impl Line {
    pub fn new(opcode: Opcode, defs: usize, args: impl Into<Vec<Arg>>) -> Self {
        Self { opcode, defs, args: args.into(), flags: Flags::empty(), memory: None }
    }

    /// The instruction whose operand both runs of the function must agree on.
    pub fn sink(arg: Arg) -> Self {
        Self::new(opcode::FAKE_USE, 0, [arg])
    }

    pub fn is_input(&self) -> bool {
        self.args.last() == Some(&Arg::Input)
    }

    pub fn results(&self) -> impl Iterator<Item = Reg> + Clone + '_ {
        self.args[..self.defs].iter().filter_map(|arg| arg.reg())
    }

    pub fn reads(&self) -> impl Iterator<Item = Reg> + Clone + '_ {
        self.args[self.defs..].iter().filter_map(|arg| arg.reg())
    }
}

/// What a symbol is, but for its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address {
    /// The opcode that it was drawn for, which decides what it names.
    pub opcode: Opcode,
    pub offset: i64,
    pub facts: SymbolFacts,
}

/// Straight-line code that may end in a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sketch {
    pub features: Features,
    /// Whether it is meant for the combine rules.
    pub combines: bool,
    /// The cases that are passed over, so that a worse one applies.
    pub set_aside: Vec<usize>,
    pub regs: Vec<Form>,
    pub symbols: Vec<Address>,
    pub lines: Vec<Line>,
    /// The line that a rule is meant to match.
    pub root: usize,
}

impl Sketch {
    pub fn rules(&self) -> RuleSet {
        if self.combines { RuleSet::Combine } else { RuleSet::Select }
    }

    pub fn add_reg(&mut self, form: Form) -> Reg {
        self.regs.push(form);
        Reg(self.regs.len() as u32 - 1)
    }

    pub fn form(&self, reg: Reg) -> Form {
        self.regs[reg.0 as usize]
    }

    /// Adds a line before the one at `position`.
    pub fn insert(&mut self, position: usize, line: Line) {
        self.root += usize::from(position <= self.root);
        self.lines.insert(position, line);
    }

    /// Adds `opcode inputs` before `position`, and gives its result.
    pub fn compute(&mut self, position: usize, opcode: Opcode, form: Form, inputs: &[Arg]) -> Reg {
        let result = self.add_reg(form);
        self.insert(position, Line::new(opcode, 1, [&[Arg::Reg(result)], inputs].concat()));
        result
    }

    /// Adds an argument of the function. It takes the first line.
    pub fn add_input(&mut self, form: Form) -> Reg {
        self.compute(0, opcode::COPY, form, &[Arg::Input])
    }

    /// The number of lines that must stay at the top: those that read arguments.
    pub fn prologue(&self) -> usize {
        self.lines.iter().take_while(|line| line.is_input()).count()
    }

    pub fn ends_in_branch(&self, target: &Target) -> bool {
        self.lines.last().is_some_and(|last| target.effects(last.opcode).contains(Effects::BRANCH))
    }

    /// Makes the function, in which registers keep their numbers, and gives the root.
    pub fn build(
        &self,
        target: &Target,
        function: &mut Function,
        with_debug: bool,
    ) -> Option<Inst> {
        function.clear();
        let call = function.add_text("CALL");
        function.add_foreign_name(call);
        for &(ty, bank) in &self.regs {
            function.add_reg(target, ty, bank);
        }
        let mut block = function.add_block();
        let body = 1 + self.lines.iter().filter(|line| line.opcode == opcode::BLOCK_HEAD).count();
        let mut builder = Builder { sketch: self, function, body: body as u32, live: Vec::new() };
        let (mut operands, mut root) = (Vec::new(), None);
        let lines = self.lines.iter().enumerate();
        for (at, line) in lines.filter(|(_, line)| with_debug || !line.opcode.is_debug()) {
            if line.opcode == opcode::BLOCK_HEAD {
                let next = builder.function.add_block();
                builder.function.set_successors(block, &[next]);
                block = next;
                continue;
            }
            operands.clear();
            for (index, &arg) in line.args.iter().enumerate() {
                let operand = builder.operand(arg, block);
                operands.push(match arg {
                    _ if index < line.defs => operand.with_flags(RegFlags::DEF),
                    Arg::Reg(_) if line.opcode.is_debug() => operand.with_flags(RegFlags::DEBUG),
                    _ => operand,
                });
            }
            let inst = builder.function.push(block, line.opcode, &operands);
            builder.function.set_flags(inst, line.flags);
            builder.function.set_memory(inst, line.memory.as_slice());
            root = root.or((at == self.root).then_some(inst));
        }
        builder.finish(target, block);
        root
    }
}

struct Builder<'a> {
    sketch: &'a Sketch,
    function: &'a mut Function,
    /// The number of blocks that hold lines.
    body: u32,
    live: Vec<PhysReg>,
}

impl Builder<'_> {
    fn operand(&mut self, arg: Arg, block: Block) -> Operand {
        match arg {
            Arg::Reg(reg) => Operand::reg(reg),
            Arg::Input => {
                let name = self.function.add_text(&format!("in{}", self.live.len()));
                let reg = PhysReg(self.function.add_foreign_name(name).unwrap_or(FOREIGN));
                self.operand(Arg::Phys(reg), block)
            }
            Arg::Phys(reg) => {
                if !self.live.contains(&reg) {
                    self.live.push(reg);
                }
                Operand::phys(reg)
            }
            Arg::Number(number) => self.function.imm(number),
            Arg::Float(constant) => self.function.constant(constant),
            Arg::Predicate(predicate) => Operand::predicate(predicate),
            Arg::Intrinsic(id) => Operand::intrinsic(id),
            Arg::Symbol(index, flag) => self.symbol(index).with_symbol_flag(flag),
            Arg::Frame(number) => Operand::frame(number),
            Arg::Exit => Operand::block(Block(self.body + 1)),
            Arg::Previous => Operand::block(Block(block.0.saturating_sub(1))),
            Arg::Nothing => Operand::NO_REG,
        }
    }

    fn symbol(&mut self, index: usize) -> Operand {
        let Address { opcode, offset, facts } = self.sketch.symbols[index];
        let local = |kind| Symbol { kind, offset: 0, facts: SymbolFacts::LOCAL };
        let symbol = match opcode {
            opcode::G_JUMP_TABLE | opcode::G_BRJT => local(SymbolKind::JumpTable(0)),
            opcode::G_CONSTANT_POOL => local(SymbolKind::ConstantPool(1000)),
            opcode::G_BLOCK_ADDR => {
                local(SymbolKind::Label(self.function.add_text("blockaddress(@f, %ir-block.0)")))
            }
            _ => {
                let name = self.function.add_text(&format!("@g{index}"));
                Symbol { kind: SymbolKind::Global(name), offset, facts }
            }
        };
        self.function.symbol(symbol)
    }

    /// Adds the blocks that a branch leads to, and says which physical registers are live.
    fn finish(self, target: &Target, last: Block) {
        let Self { sketch, function, mut live, .. } = self;
        function.set_block_live_ins(Block(0), &live);
        live.retain(|reg| reg.0 < FOREIGN);
        (1..=last.0).for_each(|block| function.set_block_live_ins(Block(block), &live));
        if let Some(branch) = sketch.lines.last().filter(|_| sketch.ends_in_branch(target)) {
            let exits = [function.add_block(), function.add_block()];
            let jumps = target.effects(branch.opcode).contains(Effects::NO_FALL_THROUGH);
            function.set_successors(last, &exits[usize::from(jumps)..]);
        }
    }
}
