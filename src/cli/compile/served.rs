//! Whether the rules serve a module, and each function with all that it calls.

use gisel::Bundled;
use llvm_reader::{Body, FlagValue, Module};
use matcher_runtime::mir::{self, Acceptor, Overrides};
use matcher_runtime::{Target, table::Topic};
use std::ops::Range;

/// The value of the module flag `Code Model` that stands for the usual one.
const SMALL: FlagValue = FlagValue::Number(1);

/// Why the rules do not serve something, and where it stands.
pub type Refusal = (String, Range<usize>);

pub struct Served<'a> {
    module: &'a Module<'a>,
    /// The target's own, and then any that it borrows.
    acceptors: Vec<Acceptor<'a>>,
}

fn refusal(error: mir::Error) -> Refusal {
    (error.message.into(), error.span)
}

impl<'a> Served<'a> {
    /// Rules that list nothing are held to the lists of the built-in target for the triple, in the
    /// usual code model.
    pub fn new(
        target: &'a Target,
        module: &'a Module<'a>,
        triple: &str,
        overrides: Overrides<'a>,
    ) -> Result<Self, Refusal> {
        let lender =
            Bundled::for_triple(triple).filter(|_| !target.table().is_closed(Topic::System));
        let model = module.flag("Code Model").filter(|model| model.value != SMALL);
        if let Some(model) =
            model.filter(|_| lender.is_some() && !target.table().is_closed(Topic::CodeModel))
        {
            return Err((
                "the rules do not say that they serve this code model".into(),
                model.span.range(),
            ));
        }
        let targets = [target].into_iter().chain(lender.map(|bundled| bundled.target));
        let acceptors: Vec<_> =
            targets.map(|target| Acceptor::new(target, module, overrides)).collect();
        acceptors.iter().try_for_each(Acceptor::module).map_err(refusal)?;
        Ok(Served { module, acceptors })
    }

    /// The selector does not see a call's convention or attributes, so those are judged here too.
    pub fn objection(&mut self, body: Body) -> Option<Refusal> {
        let module = self.module;
        let judge = |acceptor: &mut Acceptor<'a>| {
            acceptor.function(&module[body.function])?;
            for inst in &body.insts {
                let Some(call) = body.call(inst) else { continue };
                acceptor.convention(call.convention)?;
                let mut attributes = body.call_attributes(inst);
                attributes.try_for_each(|attribute| acceptor.call_attribute(attribute))?;
            }
            Ok(())
        };
        self.acceptors.iter_mut().try_for_each(judge).err().map(refusal)
    }
}
