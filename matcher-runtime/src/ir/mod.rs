//! The machine IR: functions of generic and target instructions in SSA form.
//!
//! A [`Function`] is a few flat arrays indexed by small typed ids. Its instructions form one
//! linked list per block, and every register knows its def and how often it is used.

mod function;
mod inst;
mod memory;
mod module;
pub mod opcode;
mod operand;
mod predicate;
mod register;
mod shape;
mod signature;
mod symbol;
mod types;
mod validity;

pub use function::{
    Block, BlockData, Clause, Function, Landing, LiveIn, Note, Properties, Slot, Text,
};
pub(crate) use function::{MemoryRun, OperandPool, Run};
pub use inst::{Flags, Inst, InstData};
pub use memory::{Access, MemFlags, MemOperand, MemSource, Ordering};
pub use module::{
    Address, Attributes, Data, FramePointer, Global, GlobalId, GlobalKind, Label, Linkage, Module,
    Protector, Relocation, Structor, TlsModel, Visibility,
};
pub use opcode::Opcode;
pub(crate) use operand::tag;
pub use operand::{Constant, Format, Operand, OperandValue, RegFlags};
pub use predicate::Predicate;
pub use register::{Bank, Class, Kind, PhysReg, Reg, RegData};
pub use shape::{Effects, Relation, Role, Shape, Variadic};
pub use signature::{Convention, Extension, Param, Passing, Signature};
pub use symbol::{Symbol, SymbolFacts, SymbolKind};
pub use types::Type;
pub use validity::{Bounds, Demand, Extent, Typing};

/// Ids of opcodes, physical registers, intrinsics and symbol flags from here up name something
/// that the target does not declare. The rest of the id indexes [`Function::name`].
pub const FOREIGN: u16 = 0x8000;
