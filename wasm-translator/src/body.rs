//! A machine function in the making, as MIR text.

use std::collections::HashMap;
use std::fmt::{self, Arguments, Display, Write};

/// What a register holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    I32,
    I64,
    Pointer,
    F32,
    F64,
}

impl Class {
    pub fn bits(self) -> u32 {
        if matches!(self, Class::I64 | Class::F64) { 64 } else { 32 }
    }

    /// Its value type in WebAssembly.
    pub fn name(self) -> &'static str {
        match self {
            Class::I32 | Class::Pointer => "i32",
            Class::I64 => "i64",
            Class::F32 => "f32",
            Class::F64 => "f64",
        }
    }

    fn bank_and_type(self) -> &'static str {
        match self {
            Class::I32 => "intb(s32)",
            Class::I64 => "intb(s64)",
            Class::Pointer => "intb(p0)",
            Class::F32 => "floatb(s32)",
            Class::F64 => "floatb(s64)",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Reg {
    number: usize,
    pub class: Class,
}

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%{}", self.number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub usize);

impl Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%bb.{}", self.0)
    }
}

/// A phi: its block, and its place there.
#[derive(Clone, Copy, PartialEq)]
pub struct Phi(Block, usize);

#[derive(Default)]
struct Contents {
    /// The block of the IR that it is part of, which decides its place.
    origin: usize,
    phis: Vec<String>,
    code: String,
    successors: Vec<Block>,
    last_predecessor: Option<Block>,
    /// Where it goes at its end, and the jump to write unless that is the next block.
    exit: Option<(Block, String)>,
}

pub struct Body {
    blocks: Vec<Contents>,
    current: Block,
    registers: usize,
    /// The size and alignment of each frame object. The size 0 stands for one that varies.
    stack: Vec<(u64, u32)>,
    /// What the phis of each successor get from the current block of the IR.
    outgoing: HashMap<Block, Vec<(usize, Reg)>>,
    /// The debug location of the instructions that follow.
    pub location: Option<u32>,
    pub parameters: Vec<Class>,
    pub result: Option<Class>,
}

impl Body {
    /// A function with a block for each of the IR's.
    pub fn new(blocks: usize) -> Self {
        Body {
            blocks: (0..blocks).map(|origin| Contents { origin, ..Contents::default() }).collect(),
            current: Block(0),
            registers: 0,
            stack: Vec::new(),
            outgoing: HashMap::new(),
            location: None,
            parameters: Vec::new(),
            result: None,
        }
    }

    /// Starts on a block of the IR.
    pub fn begin(&mut self, block: Block) {
        self.outgoing = HashMap::new();
        self.current = block;
    }

    /// Adds one more part to the current block of the IR.
    pub fn add_block(&mut self) -> Block {
        let origin = self.origin().0;
        self.blocks.push(Contents { origin, ..Contents::default() });
        Block(self.blocks.len() - 1)
    }

    /// Goes on in a block from [`Self::add_block`].
    pub fn enter(&mut self, block: Block) {
        self.current = block;
    }

    /// The current block of the IR.
    pub fn origin(&self) -> Block {
        Block(self.blocks[self.current.0].origin)
    }

    pub fn add_frame_object(&mut self, size: u64, align: u32) -> usize {
        self.stack.push((size, align));
        self.stack.len() - 1
    }

    pub fn frame_object_size(&self, index: usize) -> u64 {
        self.stack[index].0
    }

    fn add_register(&mut self, class: Class) -> (Reg, String) {
        let reg = Reg { number: self.registers, class };
        self.registers += 1;
        (reg, format!("{reg}:{} = ", class.bank_and_type()))
    }

    fn line(&self, result: &str, inst: Arguments) -> String {
        let inst = inst.to_string();
        let Some(location) = self.location else { return format!("    {result}{inst}\n") };
        let (operation, memory) = inst.split_at(inst.rfind(" :: (").unwrap_or(inst.len()));
        let comma = if operation.contains(' ') { "," } else { "" };
        format!("    {result}{operation}{comma} debug-location !{location}{memory}\n")
    }

    /// Adds an instruction that has no result.
    pub fn add(&mut self, inst: Arguments) {
        let line = self.line("", inst);
        self.blocks[self.current.0].code += &line;
    }

    /// Adds an instruction, and gives its result.
    pub fn define(&mut self, class: Class, inst: Arguments) -> Reg {
        let (reg, result) = self.add_register(class);
        let line = self.line(&result, inst);
        self.blocks[self.current.0].code += &line;
        reg
    }

    pub fn add_phi(&mut self, block: Block, class: Class) -> (Reg, Phi) {
        let (reg, result) = self.add_register(class);
        let phis = &mut self.blocks[block.0].phis;
        phis.push(format!("    {result}G_PHI "));
        (reg, Phi(block, phis.len() - 1))
    }

    /// Gives a phi its input on every edge that the current block of the IR will add.
    pub fn feed(&mut self, Phi(block, place): Phi, input: Reg) {
        self.outgoing.entry(block).or_default().push((place, input));
    }

    /// Makes a block a successor of the current one.
    pub fn link(&mut self, to: Block) {
        let from = self.current;
        if self.blocks[to.0].last_predecessor.replace(from) == Some(from) {
            return;
        }
        self.blocks[from.0].successors.push(to);
        for &(place, input) in self.outgoing.get(&to).into_iter().flatten() {
            _ = write!(self.blocks[to.0].phis[place], "{input}, {from}, ");
        }
    }

    pub fn branch_if(&mut self, condition: Reg, to: Block) {
        self.link(to);
        self.add(format_args!("G_BRCOND {condition}, {to}"));
    }

    pub fn jump(&mut self, to: Block) {
        self.link(to);
        self.blocks[self.current.0].exit = Some((to, self.line("", format_args!("G_BR {to}"))));
    }

    fn write_frame(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.stack.is_empty() {
            writeln!(f, "stack:")?;
        }
        for (id, &(size, align)) in self.stack.iter().enumerate() {
            match size {
                0 => writeln!(f, "  - {{ id: {id}, type: variable-sized, alignment: {align} }}")?,
                _ => writeln!(f, "  - {{ id: {id}, size: {size}, alignment: {align} }}")?,
            }
        }
        let varies = self.stack.iter().any(|&(size, _)| size == 0);
        writeln!(f, "frameInfo:\n  adjustsStack:    {varies}\n  hasCalls:        false")
    }
}

pub fn comma_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The function's document, without its name.
impl Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            "legalized:       true\nregBankSelected: true\nselected:        false\n\
             failedISel:      false\ntracksRegLiveness: true\nliveins:\n  - { reg: '$arguments' }\n",
        )?;
        // llc would infer these from the body, and its later passes then add phis and registers.
        f.write_str("noPhis:          false\nnoVRegs:         false\n")?;
        self.write_frame(f)?;
        let parameters = comma_list(self.parameters.iter().map(|class| class.name()));
        let result = self.result.map_or("", Class::name);
        writeln!(f, "machineFunctionInfo:\n  params: [ {parameters} ]\n  results: [ {result} ]")?;
        writeln!(f, "body: |")?;

        let reached = |&index: &usize| index == 0 || self.blocks[index].last_predecessor.is_some();
        let mut order: Vec<_> = (0..self.blocks.len()).filter(reached).collect();
        order.sort_by_key(|&index| self.blocks[index].origin);
        for (place, &index) in order.iter().enumerate() {
            let block = &self.blocks[index];
            writeln!(f, "  bb.{index}:\n    successors: {}", comma_list(&block.successors))?;
            if index == 0 {
                writeln!(f, "    liveins: $arguments")?;
            }
            for phi in &block.phis {
                writeln!(f, "{}", phi.trim_end_matches(", "))?;
            }
            f.write_str(&block.code)?;
            match &block.exit {
                Some((to, jump)) if order.get(place + 1) != Some(&to.0) => f.write_str(jump)?,
                _ => {}
            }
        }
        Ok(())
    }
}
