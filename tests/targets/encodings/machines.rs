//! What the comparison must know of each target.

/// How to ask LLVM about a target.
pub struct Machine {
    pub name: &'static str,
    pub triple: &'static str,
    /// LLVM's features, and one of ours to turn on.
    pub features: (&'static str, Option<&'static str>),
    /// The passes that expand pseudos and lengthen branches.
    pub passes: &'static str,
    pub assembler_flags: &'static [&'static str],
    /// The instructions that LLVM lacks, or expands in another way. A `*` stands for any text.
    pub own: &'static [&'static str],
    /// Whether no encoding need take a sample that has no symbol.
    pub may_refuse: fn(text: &str) -> bool,
    /// How LLVM writes a number of the named kind, or `None` if it does not take that one.
    pub number: fn(kind: &str, value: i64) -> Option<String>,
    /// A sample's MIR as LLVM needs it, or `None` if it is not to be compared.
    pub adjust: fn(text: String, gap: isize) -> Option<String>,
}

pub const X86_64: Machine = Machine {
    name: "x86_64",
    triple: "x86_64-linux-gnu",
    features: ("+bmi,+bmi2,+lzcnt,+popcnt", None),
    passes: "postrapseudos,x86-expand-pseudo",
    assembler_flags: &["-x86-relax-relocations=false"],
    own: &["TLS_*", "ADJCALLSTACK*", "X87_FREE", "*_Fp*", "FP80_TO_*", "CLEAR_CVT*"],
    may_refuse: x86_64_may_refuse,
    number: |kind, value| {
        Some(format!("{}{value}", if kind == "stack_depth" { "$st" } else { "" }))
    },
    adjust: |text, _| Some(text),
};

/// `ah` cannot stand beside what needs a REX prefix, and `rip` is only ever a base with no index.
fn x86_64_may_refuse(text: &str) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| text.contains(name));
    let needs_rex = has(&["$r8", "$r9", "$r1", "$sil", "$dil", "$spl", "$bpl", "64r"]);
    has(&["$ah", "$bh", "$ch", "$dh"]) && needs_rex || has(&["$rip", "RET ", "TLS_"])
}

pub const AARCH64: Machine = Machine {
    name: "aarch64",
    triple: "aarch64-linux-gnu",
    features: ("+crc,+lse,+fullfp16,+dotprod", None),
    passes: "postrapseudos,aarch64-expand-pseudo,branch-relaxation",
    assembler_flags: &[],
    own: &["MOVi*imm", "CMP_SWAP_*", "FRAME_*"],
    // The kinds of shifts, extensions and masks also serve wider registers.
    may_refuse: |text| {
        ["Wrs ", "rx ", "ANDWri", "ANDSWri", "ORRWri", "EORWri"]
            .iter()
            .any(|form| text.contains(form))
    },
    number: |kind, value| (kind != "bitmask_fields" || is_mask(value)).then(|| value.to_string()),
    adjust: adjust_aarch64,
};

/// LLVM picks relocations by a variable's model, and takes a shift from a symbol's flag.
fn adjust_aarch64(text: String, _: isize) -> Option<String> {
    let variable = match text.split(' ').find(|word| word.starts_with(char::is_uppercase)) {
        _ if !text.contains('@') => return Some(text),
        Some("ADDXri") if text.contains("hi12") != text.ends_with(", 12") => return None,
        _ if !text.contains("aarch64-tls") => return Some(text),
        Some("ADDXri") => "@local_exec",
        Some("LOADgot") => "@initial_exec",
        Some("TLSDESC_CALLSEQ") => "@dynamic",
        _ => return None,
    };
    Some(text.replace("@g", variable))
}

/// Whether the fields of a logical immediate are the ones that an assembler gives for their mask.
fn is_mask(fields: i64) -> bool {
    let sizes = fields >> 12 << 6 | !fields & 63;
    let size = 1 << sizes.max(1).ilog2();
    size > 1 && fields & (size - 1) != size - 1 && fields >> 6 & 63 < size
}

pub const RISCV64: Machine = Machine {
    name: "riscv64",
    triple: "riscv64-linux-gnu",
    features: ("+m,+a,+f,+d,+c,+zba,+zbb,+zbs,+zfh,+zicond,+zacas,+zabha", None),
    passes: "postrapseudos,riscv-expand-pseudo",
    assembler_flags: &[],
    own: &["Select_*", "PseudoCmpXchg*", "PseudoMasked*", "FRAME_*", "TLS_*"],
    may_refuse: |_| false,
    number: |_, value| Some(value.to_string()),
    // LLVM swaps these operands to compress the branch, and leaves them so when it grows again.
    adjust: |text, gap| {
        let is_swapped = text.starts_with("BEQ $x0") || text.starts_with("BNE $x0");
        (!is_swapped || gap.abs() < 200).then_some(text)
    },
};
