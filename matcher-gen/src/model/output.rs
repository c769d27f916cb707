//! What a case builds: a flat sequence of steps.

use super::VarId;
use crate::expr::Expr;
use crate::source::{Name, Span};
use matcher_runtime::ir::{Class, Flags, Format, MemSource, Opcode, PhysReg};

/// What a symbol in an output refers to.
#[derive(Clone, Debug, PartialEq)]
pub enum SymbolBase {
    /// A matched symbol.
    Var(VarId),
    /// A new constant-pool entry that holds a float variable or a `Value::Typed`.
    Pool(Box<Value>),
    /// A name outside the module.
    External(Name),
}

/// A value that takes no instruction to make.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A matched operand or a new register.
    Var(VarId),
    /// A subregister of one.
    Part(VarId, u8),
    /// An immediate, 64 bits wide.
    Imm(Expr),
    /// A float, or an integer that carries its width.
    Typed(Expr, Format),
    /// A comparison predicate, by number.
    Predicate(Expr),
    /// A physical register.
    Register(PhysReg),
    /// `$noreg`.
    NoReg,
    /// A symbol with a target flag, which is 0 for none, and an offset to add.
    #[allow(missing_docs)]
    Symbol { base: SymbolBase, flag: u16, offset: Option<Expr> },
    /// A subregister index.
    SubregIndex(u8),
    /// An intrinsic.
    Intrinsic(u16),
    /// What a renderer hook makes of some variables.
    Render(u16, Vec<VarId>),
}

/// A value in an operand's place.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// The value.
    pub value: Value,
    /// The class that a register is narrowed to, or `Class::ANY`. For a part, that of the whole.
    pub class: Class,
    /// The term.
    pub span: Span,
}

/// An implicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Implicit {
    pub reg: PhysReg,
    pub def: bool,
    /// Whether nothing reads what it writes.
    pub dead: bool,
}

/// The memory that a built instruction accesses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Memory {
    /// None.
    Nothing,
    /// That of these matched instructions, nested ones first.
    Of(Vec<VarId>),
    /// So many bytes that never change.
    Constant(MemSource, u16),
}

/// An instruction to build: a target's, a shared pseudo, or in a combine rule a generic one.
#[derive(Clone, Debug, PartialEq)]
pub struct InstStep {
    /// The opcode.
    pub opcode: Opcode,
    /// The term.
    pub span: Span,
    /// The new registers that it defines.
    pub results: Vec<VarId>,
    /// Its explicit inputs, defaults filled in.
    pub inputs: Vec<Operand>,
    /// Its implicit operands.
    pub implicit: Vec<Implicit>,
    /// The flags that it gets in any case.
    pub flags: Flags,
    /// The flags that it copies.
    pub keep: Flags,
    /// The nested instruction that it copies them from, or `None` for the root.
    pub keep_from: Option<VarId>,
    /// Its memory operands.
    pub memory: Memory,
}

/// One step of an output.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Step {
    /// Builds an instruction.
    Inst(InstStep),
    /// Copies a value to a physical register.
    Set { reg: PhysReg, value: Operand },
    /// Builds a macro. `result` is a `Temp`.
    Macro { sub: usize, span: Span, result: VarId, args: Vec<Operand> },
    /// Builds whatever the case of a matched fragment has to build.
    Fragment { sub: usize, span: Span, call: VarId },
    /// Defines a `GenericTemp` as a constant or splat: `value`, cut or sign-extended to its width.
    Constant { result: VarId, value: Expr },
}

impl Value {
    /// Adds the expressions within the value.
    pub fn numbers<'a>(&'a self, numbers: &mut Vec<&'a Expr>) {
        match self {
            Value::Imm(expr) | Value::Typed(expr, _) | Value::Predicate(expr) => numbers.push(expr),
            Value::Symbol { base, offset, .. } => {
                numbers.extend(offset);
                if let SymbolBase::Pool(constant) = base {
                    constant.numbers(numbers);
                }
            }
            _ => {}
        }
    }
}
