//! A function's body.

use crate::{Attachment, Attribute, AttributeList, Constant, ConstantId, Convention, GlobalId};
use crate::{Metadata, Module, Name, Operand, Span, Type, Types, Value};
use alloc::vec::Vec;
use core::ops::Range;

keywords! {
    /// What an instruction does. Operands come in the order in which they are written.
    Opcode {
        Load = "load",
        Store = "store",
        GetElementPtr = "getelementptr",
        Br = "br",
        Call = "call",
        ICmp = "icmp",
        Phi = "phi",
        Alloca = "alloca",
        Ret = "ret",
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FNeg = "fneg",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
        FCmp = "fcmp",
        Select = "select",
        Freeze = "freeze",
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpaceCast = "addrspacecast",
        ExtractElement = "extractelement",
        InsertElement = "insertelement",
        ShuffleVector = "shufflevector",
        ExtractValue = "extractvalue",
        InsertValue = "insertvalue",
        Fence = "fence",
        CmpXchg = "cmpxchg",
        AtomicRmw = "atomicrmw",
        VaArg = "va_arg",
        Switch = "switch",
        IndirectBr = "indirectbr",
        Unreachable = "unreachable",
        Invoke = "invoke",
        CallBr = "callbr",
        Resume = "resume",
        LandingPad = "landingpad",
        CatchSwitch = "catchswitch",
        CatchPad = "catchpad",
        CatchRet = "catchret",
        CleanupPad = "cleanuppad",
        CleanupRet = "cleanupret",
    }
}

impl Opcode {
    /// Whether it ends a block.
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(self, Br | Ret | Switch | IndirectBr | Unreachable | Invoke | CallBr | Resume)
            || matches!(self, CatchSwitch | CatchRet | CleanupRet)
    }

    /// Whether it converts one value to another type.
    pub fn is_cast(self) -> bool {
        (Opcode::Trunc..=Opcode::AddrSpaceCast).contains(&self)
    }

    /// Whether it takes two integers of one type and gives a third.
    pub fn is_integer_binary(self) -> bool {
        (Opcode::Add..=Opcode::Xor).contains(&self)
    }

    /// Whether it takes two floats of one type and gives a third.
    pub fn is_float_binary(self) -> bool {
        (Opcode::FAdd..=Opcode::FRem).contains(&self)
    }
}

keywords! {
    /// What a comparison asks. The unordered ones of floats share their words with unsigned ones.
    Predicate {
        Eq = "eq",
        Ne = "ne",
        Slt = "slt",
        Sle = "sle",
        Sgt = "sgt",
        Sge = "sge",
        Ult = "ult",
        Ule = "ule",
        Ugt = "ugt",
        Uge = "uge",
        Ueq = "ueq",
        Une = "une",
        Uno = "uno",
        Oeq = "oeq",
        One = "one",
        Olt = "olt",
        Ole = "ole",
        Ogt = "ogt",
        Oge = "oge",
        Ord = "ord",
        True = "true",
        False = "false",
    }
}

keywords! {
    /// How an atomic access is ordered.
    Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    /// What an `atomicrmw` does.
    Update {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
    }
}

macro_rules! flags {
    ($($name:ident $word:literal = $bits:expr,)*) => {
        bitflags::bitflags! {
            /// The keywords that qualify an instruction.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Flags: u32 {
                $(#[doc = concat!("`", $word, "`")] const $name = $bits;)*
            }
        }

        impl Flags {
            #[inline]
            pub(crate) fn named(word: &str) -> Option<Flags> {
                match word {
                    $($word => Some(Flags::$name),)*
                    _ => None,
                }
            }
        }
    };
}

flags! {
    NNAN "nnan" = 1,
    NINF "ninf" = 1 << 1,
    NSZ "nsz" = 1 << 2,
    ARCP "arcp" = 1 << 3,
    CONTRACT "contract" = 1 << 4,
    AFN "afn" = 1 << 5,
    REASSOC "reassoc" = 1 << 6,
    FAST "fast" = (1 << 7) - 1,
    NUW "nuw" = 1 << 7,
    NSW "nsw" = 1 << 8,
    NUSW "nusw" = 1 << 9,
    INBOUNDS "inbounds" = 1 << 10,
    EXACT "exact" = 1 << 11,
    DISJOINT "disjoint" = 1 << 12,
    NNEG "nneg" = 1 << 13,
    SAMESIGN "samesign" = 1 << 14,
    VOLATILE "volatile" = 1 << 15,
    ATOMIC "atomic" = 1 << 16,
    WEAK "weak" = 1 << 17,
    TAIL "tail" = 1 << 18,
    MUSTTAIL "musttail" = 1 << 19,
    NOTAIL "notail" = 1 << 20,
    INALLOCA "inalloca" = 1 << 21,
    SWIFTERROR "swifterror" = 1 << 22,
    CLEANUP "cleanup" = 1 << 23,
    SIDE_EFFECT "sideeffect" = 1 << 24,
    ALIGN_STACK "alignstack" = 1 << 25,
    INTEL_DIALECT "inteldialect" = 1 << 26,
    UNWIND "unwind" = 1 << 27,
}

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

/// A debug record, such as `#dbg_value(..)`.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    /// Its kind, such as `dbg_value`.
    pub kind: &'a str,
    /// The place of the instruction that it stands before.
    pub before: usize,
    /// Its arguments.
    pub arguments: Vec<Metadata<'a>>,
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
    /// The debug records.
    pub records: Vec<Record<'a>>,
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
