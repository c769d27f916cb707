//! The targets, one row each.

use anyhow::{Context, Result};

/// Has node run the program that its argument names.
const WASI: &str = "
    const wasi = new (require('wasi').WASI)({version: 'preview1', args: ['main'], returnOnExit: true});
    const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[1]));
    const imports = {wasi_snapshot_preview1: wasi.wasiImport};
    process.exitCode = wasi.start(new WebAssembly.Instance(code, imports));";

const OPENCL: &str = "-cl-std=CL2.0";

/// How to build and run programs for one target.
#[derive(Debug)]
pub struct Target {
    /// Its name in gisel.
    pub name: &'static str,
    /// Flags for clang, when compiling and when linking.
    pub clang: &'static [&'static str],
    /// Flags for clang that turn on the optional features that the rules know.
    pub extensions: &'static [&'static str],
    /// The command that runs an executable; empty on the host.
    pub emulator: &'static [&'static str],
    /// Whether executables are static by default, since the target has no position-independent code.
    pub static_only: bool,
}

impl Target {
    /// Every target.
    pub const ALL: &[Target] = &[
        Target {
            name: "riscv64",
            clang: &["--target=riscv64-linux-gnu", "-march=rv64gc"],
            extensions: &["-march=rv64gc_zba_zbb_zbs"],
            emulator: &["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu"],
            static_only: false,
        },
        Target {
            name: "aarch64",
            clang: &["--target=aarch64-linux-gnu", "-fno-jump-tables", "-mno-outline-atomics"],
            extensions: &["-march=armv8-a+lse"],
            emulator: &["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"],
            static_only: false,
        },
        Target {
            name: "x86_64",
            clang: &["--target=x86_64-linux-gnu", "-fno-jump-tables"],
            extensions: &["-mavx2", "-mbmi", "-mlzcnt", "-mpopcnt"],
            emulator: &[],
            static_only: false,
        },
        Target {
            name: "armv7",
            clang: &[
                "--target=arm-linux-gnueabihf",
                "-march=armv7-a",
                "-marm",
                "-mfpu=vfpv3-d16",
                "-mfloat-abi=hard",
                "-fno-jump-tables",
            ],
            extensions: &["-march=armv7ve", "-mfpu=vfpv4-d16"],
            emulator: &["qemu-arm", "-L", "/usr/arm-linux-gnueabihf"],
            static_only: false,
        },
        Target {
            name: "mipsel",
            // Debian's C library asks for an executable stack.
            clang: &["--target=mipsel-linux-gnu", "-march=mips32r2", "-Wl,-zexecstack", "-w"],
            extensions: &[],
            emulator: &["qemu-mipsel"],
            static_only: true,
        },
        Target {
            name: "amdgcn",
            clang: &["--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib", OPENCL],
            extensions: &[],
            emulator: &[],
            static_only: false,
        },
        Target {
            name: "wasm32",
            // Debian's C library is under the older name of wasm32-wasip1.
            clang: &["--target=wasm32-wasi", "-Wl,-zstack-size=8388608", "-w"],
            extensions: &["-msimd128"],
            emulator: &[
                "node",
                "--no-warnings",
                "--experimental-wasi-unstable-preview1",
                "-e",
                WASI,
            ],
            static_only: true,
        },
    ];

    /// The five that run Linux programs.
    pub fn processors() -> impl Iterator<Item = &'static Target> {
        Self::ALL.iter().filter(|target| !target.is_wasi() && !target.is_gpu())
    }

    /// The flags that a user must give clang, without those that keep the corpus simple.
    pub fn default_flags(&self) -> impl Iterator<Item = &'static str> {
        let is_needed = |flag: &&str| !matches!(*flag, "-fno-jump-tables" | "-mno-outline-atomics");
        self.clang.iter().copied().filter(is_needed).chain(self.static_only.then_some("-fno-pic"))
    }

    /// The command that runs an executable, with every optional feature that the rules know.
    pub fn full_emulator(&self) -> Result<Vec<String>> {
        let mut words: Vec<_> = self.emulator.iter().map(|&word| word.to_owned()).collect();
        if self.name == "riscv64" {
            words[0] =
                crate::apt::recent_qemu_riscv64(&crate::Cache::open()?)?.display().to_string();
        }
        Ok(words)
    }

    /// Its `llc.ron`.
    pub fn profile(&self) -> Result<llc_bridge::Profile> {
        let tables = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tables");
        Ok(llc_bridge::Profile::parse(&crate::process::read(
            &tables.join(self.name).join("llc.ron"),
        )?)?)
    }

    /// Whether its C library is WASI's, which has no `setjmp`, file locks or libatomic.
    pub fn is_wasi(&self) -> bool {
        self.emulator.contains(&WASI)
    }

    /// Whether its programs are OpenCL kernels, which are assembled but cannot be run.
    pub fn is_gpu(&self) -> bool {
        self.clang.contains(&OPENCL)
    }

    /// Whether a program ends in a bus error there, also when LLVM builds it alone. csmith lets
    /// ordinary pointers point into packed structures.
    pub(crate) fn faults_on(&self, program: &str) -> bool {
        let seeds: &[&str] = match self.name {
            "armv7" => &["47", "366", "491"],
            "mipsel" => &["47", "56", "57", "94", "129", "187", "366", "491", "502"],
            _ => &[],
        };
        program.strip_prefix("csmith-").is_some_and(|seed| seeds.contains(&seed))
    }

    /// Looks a target up.
    pub fn named(name: &str) -> Result<&'static Target> {
        Self::ALL.iter().find(|target| target.name == name).with_context(|| {
            let names: Vec<_> = Self::ALL.iter().map(|target| target.name).collect();
            format!("no target is named `{name}`; there are {}", names.join(", "))
        })
    }
}
