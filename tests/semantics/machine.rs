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
}

/// Where the driver puts the state's memory.
pub const MEMORY_ADDRESS: u64 = 0x2000_0000;

/// The name in MIR of the low bits of the register in a slot, counted from the start of its file.
pub type Naming = fn(index: usize, bits: u32) -> Option<String>;

pub struct Machine {
    pub name: &'static str,
    /// The features for `llc`.
    pub features: &'static str,
    /// The class of general registers of 64 bits.
    pub general_class: &'static str,
    /// The classes of optional operands that probes leave empty.
    pub absent_classes: &'static [&'static str],
    /// The registers that native/NAME.s loads and stores. Those that instructions name come last.
    pub general: Naming,
    pub float: Naming,
    /// Whether a float register holds ones above a narrow value.
    pub boxes_floats: bool,
    /// The flags register, and where the machine keeps each bit that the semantics give it.
    pub flags: Option<(&'static str, &'static [u32])>,
    /// The return instruction, ready for more operands.
    pub ret: &'static str,
    /// Whether the emulator is known to get an instruction wrong in a state.
    pub emulator_errs: fn(&str, &State) -> bool,
}

pub const RISCV64: Machine = Machine {
    name: "riscv64",
    features: "+m,+a,+f,+d,+c,+zba,+zbb,+zbs",
    general_class: "gpr",
    absent_classes: &[],
    general: |index, bits| (index < 8 && bits == 64).then(|| format!("x{}", 10 + index)),
    float: |index, bits| Some(format!("f{}_{}", 10 + index, sized(bits, ["", "h", "f", "d", ""])?)),
    boxes_floats: true,
    flags: None,
    ret: "PseudoRET",
    // qemu 7.2 counts on into the upper word, where the specification stops at 32.
    emulator_errs: |name, state| {
        name == "CTZW" && (32..64).contains(&state[slot::GENERAL].trailing_zeros())
    },
};

pub const AARCH64: Machine = Machine {
    name: "aarch64",
    features: "+lse,+fullfp16,+rcpc",
    general_class: "gpr64",
    absent_classes: &[],
    general: |index, bits| Some(format!("{}{}", sized(bits, ["", "", "w", "x", ""])?, 9 - index)),
    float: |index, bits| Some(format!("{}{index}", sized(bits, ["b", "h", "s", "d", "q"])?)),
    boxes_floats: false,
    flags: Some(("nzcv", &[28, 29, 30, 31])),
    ret: "RET_ReallyLR",
    emulator_errs: |_, _| false,
};

pub const X86_64: Machine = Machine {
    name: "x86_64",
    features: "+bmi,+bmi2,+lzcnt,+popcnt,+sse4.2,+cx16",
    general_class: "gr64",
    absent_classes: &["segment_reg"],
    general: |index, bits| sized(bits, X86_GENERAL[index]).map(str::to_owned),
    float: |index, bits| Some(format!("{}{index}", sized(bits, ["", "xmm", "xmm", "xmm", "xmm"])?)),
    boxes_floats: false,
    flags: Some(("eflags", &[0, 2, 6, 7, 11])),
    ret: "RET 0,",
    emulator_errs: |_, _| false,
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
