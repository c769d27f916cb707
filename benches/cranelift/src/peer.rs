//! Cranelift at one level, with its code put in the form that our ELF writer takes.

use crate::clif::Translated;
use anyhow::{Context as _, Result, anyhow, bail};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use gisel::Target;
use gisel::ir::{Block, Label};
use matcher_emit::encode::Fixup;
use matcher_emit::{Compiled, Referee, Relocation};
use std::time::{Duration, Instant};

pub struct Peer {
    target: &'static Target,
    isa: OwnedTargetIsa,
    context: Context,
}

/// The target's baseline processor, with the verifier off. The level `single_pass` is `none` with
/// that allocator.
pub fn isa(target: &Target, level: &str, is_pic: bool) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    match level {
        "single_pass" => flags.set("regalloc_algorithm", level)?,
        _ => flags.set("opt_level", level)?,
    }
    flags.set("is_pic", &is_pic.to_string())?;
    flags.set("enable_verifier", "false")?;
    let name = target.name().replace("riscv64", "riscv64gc");
    let mut isa = isa::lookup_by_name(&format!("{name}-unknown-linux-gnu"))?;
    if target.name() == "riscv64" {
        isa.enable("has_c")?;
    }
    Ok(isa.finish(settings::Flags::new(flags))?)
}

impl Peer {
    pub fn new(target: &'static Target, level: &str) -> Result<Peer> {
        Ok(Peer { target, isa: isa(target, level, true)?, context: Context::new() })
    }

    pub fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    /// Whether its code can be run here. Only x86-64's relocations are carried over.
    pub fn is_host(&self) -> bool {
        cfg!(target_arch = "x86_64") && self.target.name() == "x86_64"
    }

    /// The code, and how long Cranelift took over it.
    pub fn compile(
        &mut self,
        translated: &Translated,
        labels: &[(Label, Block)],
    ) -> Result<(Compiled, Duration)> {
        self.context.clear();
        self.context.func.clone_from(&translated.function);
        let start = Instant::now();
        self.context
            .compile(&*self.isa, &mut Default::default())
            .map_err(|error| anyhow!("{:?}", error.inner))?;
        let time = start.elapsed();

        let buffer = &self.context.compiled_code().context("there is no code")?.buffer;
        let mut code = Compiled::default();
        code.bytes = buffer.data().to_vec();
        (code.code_size, code.alignment) = (buffer.total_size(), buffer.alignment.max(16));
        code.labels = labels.iter().map(|&(label, _)| label).zip(0..).collect();
        for reloc in buffer.relocs().iter().filter(|_| self.is_host()) {
            code.relocations.push(self.relocation(reloc, translated)?);
        }
        Ok((code, time))
    }

    fn relocation(
        &self,
        reloc: &FinalizedMachReloc,
        translated: &Translated,
    ) -> Result<Relocation> {
        let fixup = match reloc.kind {
            Reloc::Abs8 => "abs64",
            Reloc::X86PCRel4 => "pc32",
            Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => "call32",
            Reloc::X86GOTPCRel4 => "got32",
            other => bail!("the relocation {other} is not carried over"),
        };
        let to = match &reloc.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => translated.names
                [self.context.func.params.user_named_funcs()[*name].index as usize]
                .clone(),
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                Referee::External(cranelift_module::default_libcall_names()(*call))
            }
            other => bail!("a relocation to {other:?} is not carried over"),
        };
        let fixup = Fixup::named(self.target, fixup).context("the target lacks a fixup")?;
        Ok(Relocation { offset: reloc.offset, fixup, to, addend: reloc.addend })
    }
}
