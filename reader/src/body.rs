//! A function's body.

use crate::{Attachment, Attribute, AttributeList, Constant, ConstantId, Convention, GlobalId};
use crate::{Flags, Metadata, Module, Name, Opcode, Operand, Ordering, Predicate, Span, Type};
use crate::{Types, Update, Value, read::Scope};
use alloc::vec::Vec;
use core::ops::Range;

/// A place in [`Parts::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(pub(crate) u32);

impl LocalId {
    /// Its place in [`Parts::locals`]. The parameters come first.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A parameter, a result or a block.
#[derive(Clone, Debug)]
pub struct Local<'a> {
    /// Its name, or the number that it has for want of one.
    pub name: Name<'a>,
    /// Its type, which is `label` for a block.
    pub ty: Type,
    /// What gives it.
    pub origin: Origin,
    /// The name's text where it is defined. This is empty if none is written.
    pub span: Span,
}

/// What gives a local, by its place among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Origin {
    Parameter(u32),
    Inst(u32),
    Block(u32),
}

/// A basic block. Its last instruction is its only terminator.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its label.
    pub label: LocalId,
    /// Its places in [`Parts::insts`].
    pub insts: Range<usize>,
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// Its flags.
    pub flags: Flags,
    /// The type of its result, or `void`.
    pub ty: Type,
    /// Its result.
    pub result: Option<LocalId>,
    /// What else its opcode has.
    pub detail: Detail,
    /// Its text, from the result's name to the last attachment.
    pub span: Span,
    pub(crate) operands: (u32, u32),
    pub(crate) attachments: (u32, u32),
}

/// The parts of an instruction that are not values.
///
/// The indices of `extractvalue` and `insertvalue` are operands, as are the clauses of a
/// `landingpad`, of which a filter is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// There are none.
    None,
    /// A comparison's predicate.
    Predicate(Predicate),
    /// The type that a `getelementptr` steps over.
    Element(Type),
    /// An `alloca`. Its one operand is the count, if that is written.
    Slot {
        /// What it holds.
        element: Type,
        /// Its alignment, if that is written.
        align_log2: Option<u8>,
    },
    /// A load, a store, an atomic update or a fence.
    Access(Access),
    /// A place in [`Parts::calls`]. The operands are the callee, the arguments, and then any blocks.
    Call(u32),
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The alignment, if it is written.
    pub align_log2: Option<u8>,
    /// The ordering, if it is atomic.
    pub ordering: Option<Ordering>,
    /// The ordering of a `cmpxchg` that fails.
    pub failure: Option<Ordering>,
    /// What an `atomicrmw` does.
    pub update: Option<Update>,
    /// The text inside the quotes of its `syncscope`. This is empty for the whole system.
    pub scope: Span,
}

/// What a `call`, an `invoke` or a `callbr` has besides its operands.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// Its calling convention.
    pub convention: Convention<'a>,
    /// How many arguments a variadic callee names. The others are its variable ones.
    pub fixed_arguments: Option<u32>,
    /// The attributes of its result.
    pub result: AttributeList,
    /// Its own attributes.
    pub attributes: AttributeList,
    /// The tag and the values of each operand bundle.
    pub bundles: Vec<(&'a str, Vec<Operand>)>,
    pub(crate) arguments: Range<usize>,
}

/// The lists that make up a body. A reader keeps them for the next one.
#[derive(Debug, Default)]
pub struct Parts<'a> {
    /// The blocks, in order.
    pub blocks: Vec<Block>,
    /// The instructions, in order.
    pub insts: Vec<Inst>,
    /// The parameters, results and blocks.
    pub locals: Vec<Local<'a>>,
    /// The calls.
    pub calls: Vec<Call<'a>>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) attachments: Vec<Attachment<'a>>,
    pub(crate) arguments: Vec<AttributeList>,
}

/// A function's body, which lasts until its reader reads something else.
#[derive(Clone, Copy, Debug)]
pub struct Body<'r> {
    /// Its module.
    pub module: &'r Module<'r>,
    /// Its function.
    pub function: GlobalId,
    /// The module's types, and those that the reader has met since.
    pub types: &'r Types<'r>,
    /// Its constants, each after its parts.
    pub constants: &'r [Constant<'r>],
    pub(crate) parts: &'r Parts<'r>,
    pub(crate) scope: &'r Scope<'r>,
    pub(crate) attributes: &'r [Attribute<'r>],
}

impl<'r> core::ops::Deref for Body<'r> {
    type Target = Parts<'r>;

    fn deref(&self) -> &Parts<'r> {
        self.parts
    }
}

impl<'r> Body<'r> {
    /// An instruction's operands.
    pub fn operands(&self, inst: &Inst) -> &'r [Operand] {
        &self.parts.operands[inst.operands.0 as usize..inst.operands.1 as usize]
    }

    /// An instruction's metadata.
    pub fn attachments(&self, inst: &Inst) -> &'r [Attachment<'r>] {
        &self.parts.attachments[inst.attachments.0 as usize..inst.attachments.1 as usize]
    }

    /// The number of an instruction's `!dbg` node.
    pub fn location(&self, inst: &Inst) -> Option<u32> {
        self.attachments(inst).iter().find_map(|attachment| match attachment.node {
            Metadata::Reference(number) if attachment.kind == "dbg" => Some(number),
            _ => None,
        })
    }

    /// What a [`Value::Constant`] stands for.
    pub fn constant(&self, id: ConstantId) -> &'r Constant<'r> {
        &self.constants[id.0 as usize]
    }

    /// The place in [`Parts::blocks`] of the block that an operand names.
    pub fn block(&self, operand: &Operand) -> Option<usize> {
        let Value::Local(id) = operand.value else { return None };
        if let Origin::Block(block) = self.locals[id.index()].origin {
            return Some(block as usize);
        }
        None
    }

    /// The parameter, result or block of this name.
    pub fn find(&self, name: &Name<'r>) -> Option<&'r Local<'r>> {
        self.parts.locals.get(self.scope.find(name)? as usize)
    }

    /// The instruction whose result an operand is.
    pub fn definition(&self, operand: &Operand) -> Option<&'r Inst> {
        let Value::Local(id) = operand.value else { return None };
        let Origin::Inst(place) = self.locals[id.index()].origin else { return None };
        Some(&self.parts.insts[place as usize])
    }

    /// The blocks that a block leads to, in the order written and with repeats.
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> + use<'r> {
        let (body, last) = (*self, &self.insts[self.blocks[block].insts.end - 1]);
        self.operands(last).iter().filter_map(move |operand| body.block(operand))
    }

    /// The facts of a call, if the instruction is one.
    pub fn call(&self, inst: &Inst) -> Option<&'r Call<'r>> {
        let Detail::Call(place) = inst.detail else { return None };
        Some(&self.parts.calls[place as usize])
    }

    /// The global that an instruction calls by name.
    pub fn callee(&self, inst: &Inst) -> Option<GlobalId> {
        self.call(inst).and_then(|_| self.operands(inst)[0].global())
    }

    /// A call's own attributes, and then those of the function that it names.
    pub fn call_attributes(
        &self,
        inst: &Inst,
    ) -> impl Iterator<Item = &'r Attribute<'r>> + use<'r> {
        let own = self.call(inst).map(|call| call.attributes).unwrap_or_default();
        let declared = self.callee(inst).map(|id| self.module[id].attributes).unwrap_or_default();
        self.attributes(own).chain(self.module.attributes(declared))
    }

    /// A call's arguments, each with its attributes. Other instructions have none.
    pub fn arguments(
        &self,
        inst: &Inst,
    ) -> impl ExactSizeIterator<Item = (&'r Operand, AttributeList)> + use<'r> {
        let lists =
            &self.parts.arguments[self.call(inst).map_or(0..0, |call| call.arguments.clone())];
        self.operands(inst).iter().skip(1).zip(lists.iter().copied())
    }

    /// The name of the intrinsic that an instruction calls, without `llvm.`.
    pub fn intrinsic(&self, inst: &Inst) -> Option<&'r str> {
        self.call(inst)?;
        let name = match self.operands(inst)[0].value {
            Value::Global(callee) => self.module[callee].name.bytes()?,
            Value::Constant(id) => match self.constant(id) {
                Constant::Intrinsic(name) => name.as_bytes(),
                _ => return None,
            },
            _ => return None,
        };
        core::str::from_utf8(name.strip_prefix(b"llvm.")?).ok()
    }

    /// The attributes of a call, its result or an argument, with those of the groups that it names.
    pub fn attributes(
        &self,
        list: AttributeList,
    ) -> impl Iterator<Item = &'r Attribute<'r>> + use<'r> {
        self.module.with_groups(&self.attributes[list.range()])
    }
}
