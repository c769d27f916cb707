//! What the test must know of each target. The rest comes from its declarations.

/// Everything that a probe can read or write, as native/driver.c lays it out.
pub type State = [u128; 24];

/// Where the parts of a [`State`] start.
pub mod slot {
    /// The number of the probe to run. It comes back as the signal that stopped it, or 0.
    pub const PROBE: usize = 0;
    pub const FLAGS: usize = 1;
    pub const MEMORY: usize = 2;
    pub const GENERAL: usize = 6;
    pub const FLOAT: usize = 16;
    /// The high half of a register of 256 bits is so many slots after the low one.
    pub const TO_HIGH_HALF: usize = 4;
}

/// Where the driver puts the state's memory.
pub const MEMORY_ADDRESS: u64 = 0x2000_0000;

/// The name in MIR of the low bits of the register in a slot, counted from the start of its file.
pub type Naming = fn(index: usize, bits: u32) -> Option<String>;

/// Where a slot keeps each bit that the semantics give a register.
pub type Layout = fn(bit: u32) -> u32;

pub struct Machine {
    pub name: &'static str,
    /// The triple and the features for `llc`.
    pub triple: &'static str,
    pub features: &'static str,
    /// The class of whole general registers, and their width.
    pub general_class: &'static str,
    pub word: u32,
    /// The classes of optional operands that probes leave empty.
    pub absent_classes: &'static [&'static str],
    /// The registers that native/NAME.s loads and stores. Those that instructions name come last.
    pub general: Naming,
    pub float: Naming,
    /// The classes of registers that follow one another, and how many do. MIR joins their names with `_`.
    pub tuples: &'static [(&'static str, u32)],
    /// Whether an instruction's name shows that each run tries several lanes, so that fewer runs will do.
    pub has_lanes: fn(&str) -> bool,
    /// Whether a float register holds ones above a narrow value.
    pub boxes_floats: bool,
    /// Whether a quiet NaN has the top bit of its fraction clear.
    pub legacy_nans: bool,
    /// Whether an address has an index register or an offset, but never both.
    pub index_excludes_offset: bool,
    /// The flags and other registers that are one of a kind, which share a slot.
    pub special: &'static [(&'static str, Layout)],
    /// The return instruction, ready for more operands.
    pub ret: &'static str,
}

const PLAIN: Machine = Machine {
    name: "",
    triple: "",
    features: "",
    general_class: "",
    word: 64,
    absent_classes: &[],
    general: |_, _| None,
    float: |_, _| None,
    tuples: &[],
    has_lanes: |_| false,
    boxes_floats: false,
    legacy_nans: false,
    index_excludes_offset: false,
    special: &[],
    ret: "",
};

pub const RISCV64: Machine = Machine {
    name: "riscv64",
    triple: "riscv64-linux-gnu",
    features: "+m,+a,+f,+d,+c,+zba,+zbb,+zbs,+zfh,+zicond,+zacas,+zabha",
    general_class: "gpr",
    general: |index, bits| (index < 8 && bits == 64).then(|| format!("x{}", 10 + index)),
    float: |index, bits| Some(format!("f{}_{}", 10 + index, sized(bits, ["", "h", "f", "d", ""])?)),
    boxes_floats: true,
    ret: "PseudoRET",
    ..PLAIN
};

pub const AARCH64: Machine = Machine {
    name: "aarch64",
    triple: "aarch64-linux-gnu",
    features: "+lse,+fullfp16,+rcpc,+dotprod",
    general_class: "gpr64",
    general: |index, bits| Some(format!("{}{}", sized(bits, ["", "", "w", "x", ""])?, 9 - index)),
    float: |index, bits| Some(format!("{}{index}", sized(bits, ["b", "h", "s", "d", "q"])?)),
    tuples: &[("dd", 2), ("ddd", 3), ("dddd", 4), ("qq", 2), ("qqq", 3), ("qqqq", 4)],
    has_lanes: |name| ["v2", "v4", "v8", "v16"].iter().any(|shape| name.contains(shape)),
    special: &[("nzcv", |bit| 28 + bit)],
    ret: "RET_ReallyLR",
    ..PLAIN
};

pub const X86_64: Machine = Machine {
    name: "x86_64",
    triple: "x86_64-linux-gnu",
    features: "+bmi,+bmi2,+lzcnt,+popcnt,+avx2,+cx16",
    general_class: "gr64",
    absent_classes: &["segment_reg"],
    general: |index, bits| sized(bits, X86_GENERAL[index]).map(str::to_owned),
    float: |index, bits| match bits {
        256 => Some(format!("ymm{index}")),
        _ => Some(format!("{}{index}", sized(bits, ["", "xmm", "xmm", "xmm", "xmm"])?)),
    },
    special: &[("eflags", |bit| [0, 2, 6, 7, 11][bit as usize])],
    ret: "RET 0,",
    ..PLAIN
};

pub const ARMV7: Machine = Machine {
    name: "armv7",
    triple: "armv7-linux-gnueabihf",
    features: "+hwdiv-arm,+vfp4,+neon",
    general_class: "gpr",
    word: 32,
    // A function must preserve r4, so it comes where probes only read it.
    general: |index, _| Some(format!("r{}", [0, 1, 2, 3, 12, 4].get(index)?)),
    float: |index, bits| {
        Some(if bits == 32 { format!("s{}", 2 * index) } else { format!("d{index}") })
    },
    index_excludes_offset: true,
    special: &[("cpsr", |bit| 28 + bit), ("fpscr_nzcv", |bit| 60 + bit)],
    ret: "BX_RET 14, $noreg,",
    ..PLAIN
};

pub const MIPSEL: Machine = Machine {
    name: "mipsel",
    triple: "mipsel-linux-gnu",
    features: "+mips32r2,+fpxx,+nooddspreg",
    general_class: "gpr32",
    word: 32,
    general: |index, _| ["a0", "a1", "a2", "a3", "v0", "v1"].get(index).map(|&name| name.into()),
    float: |index, bits| {
        Some(if bits == 32 { format!("f{}", 2 * index) } else { format!("d{index}") })
    },
    legacy_nans: true,
    special: &[("fcc0", |_| 23), ("ac0", |bit| 64 + bit)],
    ret: "RetRA",
    ..PLAIN
};

const X86_GENERAL: [[&str; 5]; 10] = [
    ["dil", "di", "edi", "rdi", ""],
    ["sil", "si", "esi", "rsi", ""],
    ["r8b", "r8w", "r8d", "r8", ""],
    ["r9b", "r9w", "r9d", "r9", ""],
    ["r10b", "r10w", "r10d", "r10", ""],
    ["r11b", "r11w", "r11d", "r11", ""],
    ["al", "ax", "eax", "rax", ""],
    ["bl", "bx", "ebx", "rbx", ""],
    ["cl", "cx", "ecx", "rcx", ""],
    ["dl", "dx", "edx", "rdx", ""],
];

/// The one of the names for 8, 16, 32, 64 and 128 bits that has this width, unless it is empty.
fn sized(bits: u32, names: [&'static str; 5]) -> Option<&'static str> {
    (3..).zip(names).find(|&(log, name)| 1 << log == bits && !name.is_empty()).map(|(_, name)| name)
}
