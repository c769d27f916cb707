//! The pipeline: one generic function to machine code.

use crate::allocate::{Allocator, Allocators};
use crate::calls::{Lowerer, Placer};
use crate::error::{Error, Result};
use crate::listing::Origins;
use crate::machine::Machine;
use crate::program::Program;
use crate::write::{Input, Writer};
use crate::{Compiled, hoist, prepare};
use matcher_runtime::combine::Stage;
use matcher_runtime::ir::{Attributes, Function, GlobalId, Module};
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Combiner, Context, Features, Hooks, Selector, Target};

/// How to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The features that are on. Code is position-independent if `pic` is among them.
    pub features: Features,
    /// Whether to check that each function is well formed. One that is not may otherwise panic.
    pub verify: bool,
    /// Whether to apply the combine rules.
    pub combine: bool,
    /// The register allocator.
    pub allocator: Allocator,
    /// Whether regalloc2's checker judges each allocation. It is slow, and on in debug builds.
    pub check_allocation: bool,
    /// Whether to fill in [`Compiled::listing`].
    pub listing: bool,
    /// Whether to find thread-local variables by calling `__emutls_get_address`, as a JIT must.
    pub emulate_thread_locals: bool,
    /// What to read for [`Compiler::times`], in any unit.
    pub clock: Option<fn() -> u64>,
}

impl Options {
    /// Position-independent code for a target's default features.
    pub fn new(target: &Target) -> Options {
        let base = target.base_features();
        Options {
            features: target.with_feature(base, "pic", true).unwrap_or(base),
            verify: true,
            combine: true,
            allocator: Allocator::default(),
            check_allocation: cfg!(debug_assertions),
            listing: false,
            emulate_thread_locals: false,
            clock: None,
        }
    }
}

/// How long each stage has taken, in the unit of [`Options::clock`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Times {
    /// With the checks of the input, and the placing of arguments.
    pub legalize: u64,
    pub combine: u64,
    pub select: u64,
    /// With the ordering of blocks.
    pub allocate: u64,
    /// With frames.
    pub encode: u64,
}

struct Stopwatch(Option<fn() -> u64>, u64);

impl Stopwatch {
    /// The time since the last call.
    fn lap(&mut self) -> u64 {
        let now = self.0.map_or(0, |clock| clock());
        now.saturating_sub(core::mem::replace(&mut self.1, now))
    }
}

/// Compiles one function after another. It keeps its memory, so keep one for each thread.
pub struct Compiler<'t> {
    /// How to compile the next function.
    pub options: Options,
    machine: Machine<'t>,
    times: Times,
    verifier: Verifier,
    placer: Placer,
    legalizer: Legalizer<'t>,
    combiner: Combiner,
    selector: Selector,
    origins: Origins,
    program: Program,
    allocators: Allocators,
    writer: Writer<'t>,
}

impl<'t> Compiler<'t> {
    /// A compiler with the usual [`Options`]. It is an error if the target has no back end.
    pub fn new(target: &'t Target) -> Result<Compiler<'t>> {
        let options = Options::new(target);
        Ok(Compiler {
            options,
            machine: Machine::new(target)?,
            times: Times::default(),
            verifier: Verifier::new(),
            placer: Placer::default(),
            legalizer: Legalizer::new(target, options.features),
            combiner: Combiner::new(),
            selector: Selector::new(),
            origins: Origins::default(),
            program: Program::default(),
            allocators: Allocators::default(),
            writer: Writer::new(target),
        })
    }

    /// The target.
    pub fn target(&self) -> &'t Target {
        self.machine.target
    }

    /// The code that jumps to a far function. Its relocations are all for the word with that address.
    #[cfg(all(feature = "jit", target_os = "linux"))]
    pub(crate) fn stub(&mut self) -> Result<Compiled> {
        self.writer.stub(&self.machine, self.options.features)
    }

    /// The time that all functions so far have taken.
    pub fn times(&self) -> Times {
        self.times
    }

    /// Compiles the body of one of a module's functions. That uses it up: [`Function::clear`] it
    /// before it is used again.
    pub fn compile(
        &mut self,
        module: &Module,
        id: GlobalId,
        function: &mut Function,
    ) -> Result<Compiled> {
        self.compile_in(Context::new(self.target()), module, id, function)
    }

    /// The same for a target whose rules call hooks.
    pub fn compile_with_hooks(
        &mut self,
        module: &Module,
        id: GlobalId,
        function: &mut Function,
        hooks: &mut dyn Hooks,
    ) -> Result<Compiled> {
        self.compile_in(Context::new(self.target()).with_hooks(hooks), module, id, function)
    }

    fn compile_in(
        &mut self,
        context: Context,
        module: &Module,
        id: GlobalId,
        function: &mut Function,
    ) -> Result<Compiled> {
        let global =
            module.get(id).ok_or_else(|| Error::invalid("the module has no such global"))?;
        let compiled = match (global.signature(), global.attributes()) {
            (Some(own), _) if own.params != function.signature().params => {
                Err(Error::invalid("the body has other parameters than the declaration"))
            }
            (_, Some(attributes)) => self.run(context, module, attributes, function),
            _ => Err(Error::invalid("the module does not say that it defines this function")),
        };
        compiled.map_err(|error| error.within(&global.name))
    }

    fn run(
        &mut self,
        context: Context,
        module: &Module,
        attributes: &Attributes,
        function: &mut Function,
    ) -> Result<Compiled> {
        let Compiler { options, machine, times, placer, origins, program, .. } = self;
        let mut context = context.with_features(options.features | machine.own_features);
        let mut watch = Stopwatch(options.clock, 0);
        watch.lap();

        if options.verify {
            self.verifier.generic(machine.target, function)?;
            prepare::check_slots(function)?;
        }
        prepare::run(machine, options.features, attributes, function, placer)?;
        self.legalizer.set_features(options.features | machine.own_features);
        // No value may stay in a register or a shared slot while `setjmp` can return again.
        let is_shared =
            options.allocator == Allocator::Scan && !function.properties.calls_returns_twice;
        self.legalizer.share_constants(is_shared);
        self.legalizer.legalize_with(function, &mut Lowerer::new(machine, options, placer))?;
        if is_shared {
            hoist::constant_vectors(function);
        }
        times.legalize += watch.lap();

        if options.combine {
            self.combiner.combine(&mut context, function, Stage::Legalized)?;
        }
        times.combine += watch.lap();

        if options.listing {
            origins.select(&mut self.selector, &mut context, function)?;
        } else {
            self.selector.select(&mut context, function)?;
        }
        times.select += watch.lap();

        program.build(machine, attributes, function, &placer.placed)?;
        let environment = machine.environment(program.has_frame_pointer);
        let allocation = self.allocators.run(
            program,
            environment,
            options.allocator,
            options.check_allocation,
        )?;
        times.allocate += watch.lap();

        let (placed, origins) = (&placer.placed, options.listing.then_some(&*origins));
        let input =
            Input { machine, module, attributes, function, placed, program, allocation, origins };
        let compiled = self.writer.write(input, options.features);
        times.encode += watch.lap();
        compiled
    }
}
