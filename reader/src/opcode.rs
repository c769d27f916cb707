//! The keywords of instructions: opcodes, predicates, orderings and flags.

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
