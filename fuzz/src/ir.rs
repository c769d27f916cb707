//! LLVM IR as users may write it, or damage it.

use llc_bridge::{Plan, Profile};
use llvm_reader::{Layouts, Module, Overrides};
use llvm_translator::{Error, Translator, Unit};
use matcher_runtime::{ir::Function, verify::Verifier};

/// Every rewrite, on every function that the shared list allows.
const PROFILE: &str =
    r#"(triple: "any", rewrites: [LocalFastCalls, Extremes, MemoryBlocks, NullPointers])"#;

/// Reads IR, translates it and prepares it for llc. A fault must lie within the text.
pub fn ir_text(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let within = |error: llvm_reader::Error| assert!(text.get(error.span().range()).is_some());
    let Ok(module) = Module::read(text).map_err(within) else { return };
    let mut layouts = Layouts::new(module.layout.clone().unwrap_or_default());
    for global in &module.globals {
        assert_eq!(
            module.find_spelt(&format!("@{}", global.name)),
            module.find(global.name.clone())
        );
        if let Some(layout) = layouts.of(&module.types, global.ty) {
            assert!(layout.stored <= layout.size && layout.size.is_multiple_of(layout.align));
        }
    }
    translate(&module);
    if module.check().map_err(within).is_ok() {
        let plan = Plan::new(&module, Profile::parse(PROFILE).unwrap(), 2, Overrides::default());
        _ = plan.unwrap().prepare(&module, |_| None);
    }
}

/// Whatever the translator does not refuse must be a valid function.
fn translate(module: &Module) {
    let within = |error: Error| assert!(module.text.get(error.span().range()).is_some());
    let triple = module.triple.as_ref().map_or("x86_64", |(triple, _)| triple);
    let mut targets = super::BUNDLED.iter().map(|(_, compiled)| &compiled.target);
    let Some(target) = targets.find(|target| target.has_architecture_of(triple)) else { return };
    let unit = Unit::new(target, module).map_err(within);
    let Ok(unit) = unit.or_else(|()| Unit::for_bodies(target, module).map_err(within)) else {
        return;
    };
    let (mut translator, mut function) = (Translator::new(&unit), Function::new());
    for &id in unit.functions() {
        if translator.translate(id, &mut function).map_err(within).is_ok() {
            Verifier::new().generic(target, &function).unwrap();
        }
    }
}
