//! The calling convention, as LLVM has it.
//!
//! Every value is cut to [pieces](super::pieces). Results of more than one piece go to memory whose
//! address comes first, and variable arguments to memory whose address comes last.

use super::document::value_type;
use super::pieces::Pieces;
use super::pseudos::{self, Implicit};
use super::unhandled;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Block, Opcode, Operand, Param, Passing, Reg, Signature, SymbolKind, Type,
};
use matcher_runtime::legalize::{Calls, Error, Lowering};
use matcher_runtime::{Target, edit};

pub type Result<T = ()> = std::result::Result<T, Error>;

pub const STACK_ALIGN: u32 = 16;

pub struct Convention<'a> {
    pub target: &'a Target,
    /// Whether the machine copies and fills memory by itself.
    pub has_bulk: bool,
    pub pieces: Pieces,
    /// The function's signature as the machine sees it.
    pub own: Signature,
    results: Option<Reg>,
    variadic: Option<Reg>,
}

fn register_of(operand: Operand) -> Result<Reg> {
    operand.as_reg().ok_or_else(|| Error::refused("a value is no register"))
}

fn slot(with: &mut Lowering, size: u64, align: u32) -> Result<Reg> {
    let slot = with.function().add_slot(size.max(1), align);
    with.op(G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)])
}

impl Calls for Convention<'_> {
    fn lower(
        &mut self,
        with: &mut Lowering,
        opcode: Opcode,
        defs: &[Reg],
        inputs: &[Operand],
    ) -> Result<bool> {
        match (opcode, defs, inputs) {
            (G_ARGUMENTS, ..) => self.arguments(with, defs)?,
            (G_RETURN, ..) => self.leave(with, inputs)?,
            (G_CALL, _, &[callee, signature, ref arguments @ ..]) => {
                let signature =
                    with.function().signature_of(signature).cloned().unwrap_or_default();
                let arguments =
                    arguments.iter().copied().map(register_of).collect::<Result<Vec<_>>>()?;
                self.call(with, callee, &signature, &arguments, defs)?
            }
            (G_VASTART, _, &[list]) => {
                let first =
                    self.variadic.ok_or_else(|| Error::refused("it has no variable arguments"))?;
                with.store(first, register_of(list)?, 1)?
            }
            (G_VACOPY, _, &[to, from]) => {
                let next = with.load(Type::P0, register_of(from)?, 1)?;
                with.store(next, register_of(to)?, 1)?
            }
            (G_DYN_STACKALLOC, &[def], &[size, align]) => {
                let address = self.allocate(with, size, align)?;
                with.define(def, address)
            }
            (G_STACKSAVE, &[def], _) => {
                let top = self.stack_pointer(with)?;
                with.define(def, top)
            }
            (G_STACKRESTORE, _, &[saved]) => self.set_stack_pointer(with, register_of(saved)?)?,
            (G_TAIL_CALL, ..) => return Err(Error::refused(unhandled("`musttail`"))),
            (G_VAARG, ..) => return Err(Error::refused(unhandled("`va_arg`"))),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Engines take tables of up to 65,520 entries.
    fn branch_table_limit(&self) -> Option<u32> {
        Some(65_000)
    }

    fn branch_table(&mut self, with: &mut Lowering, index: Reg, entries: &[Block]) -> Result {
        let index = with.register(index)?.into();
        let inputs: Vec<_> =
            [index].into_iter().chain(entries.iter().copied().map(Operand::block)).collect();
        self.add(with, ("BR_TABLE_I32", pseudos::ORDERED), &[], &inputs);
        Ok(())
    }
}

impl<'a> Convention<'a> {
    pub fn new(target: &'a Target, has_bulk: bool, pieces: Pieces) -> Self {
        Convention {
            target,
            has_bulk,
            pieces,
            own: Signature::default(),
            results: None,
            variadic: None,
        }
    }

    pub fn add(
        &self,
        with: &mut Lowering,
        pseudo: (&str, Implicit),
        defs: &[Reg],
        inputs: &[Operand],
    ) {
        pseudos::add(self.target, with, pseudo, defs, inputs)
    }

    /// The size and the alignment of a value in memory.
    fn layout(&self, ty: Type) -> (u32, u32) {
        let bytes = self.target.bits(ty).div_ceil(8);
        let align = if ty.is_vector() {
            bytes.next_power_of_two()
        } else {
            bytes.next_power_of_two().min(STACK_ALIGN)
        };
        (bytes.next_multiple_of(align), align)
    }

    /// Where each result lies in memory, and where the last ends.
    fn offsets(&self, results: &[Param]) -> (Vec<i64>, u64) {
        let mut end = 0u64;
        let place = |result: &Param| {
            let (size, align) = self.layout(result.ty);
            let start = end.next_multiple_of(align.into());
            end = start + u64::from(size);
            start as i64
        };
        (results.iter().map(place).collect(), end)
    }

    fn arguments(&mut self, with: &mut Lowering, defs: &[Reg]) -> Result {
        let signature = with.function().signature().clone();
        self.pieces.check(&signature)?;
        let live = pseudos::register(self.target, with.function(), "arguments");
        edit::add_block_live_in(with.function(), Block(0), live);
        let (has_results, is_variadic) =
            (self.pieces.are_several(&signature.results), signature.variadic.is_some());
        let pieces = self.pieces;
        let types = signature.params.iter().flat_map(|param| {
            let (piece, count) = pieces.of(param.ty);
            std::iter::repeat_n(piece, count as usize)
        });
        let types = has_results
            .then_some(Type::P0)
            .into_iter()
            .chain(types)
            .chain(is_variadic.then_some(Type::P0));
        // All are read before anything is done with them.
        let mut read = Vec::new();
        for (ty, index) in types.zip(0..) {
            let (def, name) = (with.fresh(ty)?, format!("ARGUMENT_{}", value_type(ty)));
            self.add(with, (&name, pseudos::ARGUMENT), &[def], &[Operand::int(index)]);
            self.own.params.push(ty.into());
            read.push(def);
        }
        let mut read = read.into_iter();
        self.results = has_results.then(|| read.next()).flatten();
        for (param, &def) in signature.params.iter().zip(defs) {
            let value = self.pieces.join(with, param, |_, _| {
                read.next().ok_or_else(|| Error::refused("a piece is missing"))
            })?;
            with.define(def, value);
        }
        self.variadic = read.next();
        let result = signature.results.first().filter(|_| !has_results);
        self.own.results.extend(result.map(|result| Param::new(pieces.of(result.ty).0)));
        Ok(())
    }

    fn leave(&mut self, with: &mut Lowering, values: &[Operand]) -> Result {
        let (results, mut inputs) = (with.function().signature().results.clone(), Vec::new());
        for ((result, &value), offset) in results.iter().zip(values).zip(self.offsets(&results).0) {
            let value = register_of(value)?;
            if let Some(start) = self.results {
                let address = with.offset(start, offset)?;
                with.store(value, address, self.layout(result.ty).1)?;
            } else {
                let piece = self.pieces.split(with, value, result.extension)?[0];
                inputs.push(with.register(piece)?.into());
            }
        }
        self.add(with, ("RETURN", pseudos::ORDERED), &[], &inputs);
        Ok(())
    }

    fn call(
        &mut self,
        with: &mut Lowering,
        mut callee: Operand,
        signature: &Signature,
        arguments: &[Reg],
        defs: &[Reg],
    ) -> Result {
        let symbol = with.function().symbol_of(callee).copied();
        match symbol.map(|symbol| (symbol.kind, symbol.facts.function)) {
            Some((SymbolKind::External(name), _)) => {
                let name = with.function().text(name).to_owned();
                if matches!(&*name, "&memcpy" | "&memmove" | "&memset") && defs.is_empty() {
                    return self.bulk(with, callee, name == "&memset", arguments);
                }
            }
            Some((_, true)) => self.pieces.check(signature)?,
            _ => {
                self.pieces.check(signature)?;
                let address = callee
                    .as_reg()
                    .map_or_else(|| with.op(G_GLOBAL_VALUE, Type::P0, &[callee]), Ok)?;
                callee = address.into();
            }
        }
        let (offsets, size) = self.offsets(&signature.results);
        let align =
            signature.results.iter().map(|result| self.layout(result.ty).1).max().unwrap_or(1);
        let memory = self
            .pieces
            .are_several(&signature.results)
            .then(|| slot(with, size, align))
            .transpose()?;
        let (mut values, mut extra) = (Vec::from_iter(memory), Vec::new());
        for (index, (param, &value)) in (0..).zip(signature.params.iter().zip(arguments)) {
            let parts = self.passed(with, param, value)?;
            match signature.variadic.is_some_and(|fixed| index >= fixed) {
                true => extra.push((self.layout(param.ty).1, parts)),
                false => values.extend(parts),
            }
        }
        values.extend(signature.variadic.map(|_| self.pack(with, &extra)).transpose()?);
        let result = signature.results.first().filter(|_| memory.is_none());
        let given =
            self.transfer(with, callee, &values, result.map(|own| self.pieces.of(own.ty).0))?;
        for ((result, &def), offset) in signature.results.iter().zip(defs).zip(offsets) {
            let value = match (memory, given) {
                (Some(start), _) => {
                    let address = with.offset(start, offset)?;
                    with.load(result.ty, address, self.layout(result.ty).1)?
                }
                (_, given) => self.pieces.join(with, result, |_, _| {
                    given.ok_or_else(|| Error::refused("a piece is missing"))
                })?,
            };
            with.define(def, value);
        }
        Ok(())
    }

    /// The call itself. A later pass joins its two halves.
    pub fn transfer(
        &self,
        with: &mut Lowering,
        callee: Operand,
        values: &[Reg],
        result: Option<Type>,
    ) -> Result<Option<Reg>> {
        let mut inputs = vec![callee];
        inputs.extend(values.iter().copied().map(Operand::reg));
        for input in &mut inputs {
            *input = input
                .as_reg()
                .map_or(Ok(*input), |value| with.register(value).map(Operand::reg))?;
        }
        self.add(with, ("CALL_PARAMS", pseudos::CALL), &[], &inputs);
        let result = result.map(|ty| with.fresh(ty)).transpose()?;
        self.add(with, ("CALL_RESULTS", pseudos::CALL), result.as_slice(), &[]);
        Ok(result)
    }

    /// The pieces of an argument, or for `byval` the address of a copy.
    fn passed(&self, with: &mut Lowering, param: &Param, value: Reg) -> Result<Vec<Reg>> {
        /// A larger copy is shorter as one instruction or call.
        const MAX_INLINE: u32 = 32;
        let Passing::ByVal { size, align } = param.passing else {
            return self.pieces.split(with, value, param.extension);
        };
        let copy = slot(with, size.into(), align)?;
        if size <= MAX_INLINE {
            with.copy_bytes(copy, value, size.into(), align)?;
        } else {
            let (size, name) =
                (with.constant(Type::S32, size.into()), with.function().external("memcpy"));
            self.bulk(with, name, false, &[copy, value, size])?;
        }
        Ok(vec![copy])
    }

    /// Stores the pieces of variable arguments, each of which has an alignment, and gives their address.
    fn pack(&self, with: &mut Lowering, arguments: &[(u32, Vec<Reg>)]) -> Result<Reg> {
        let (mut end, mut places) = (0u32, Vec::new());
        for (align, parts) in arguments {
            end = end.next_multiple_of(*align);
            for &part in parts {
                let (size, _) = self.layout(with.type_of(part));
                places.push((part, end.next_multiple_of(size), size));
                end = end.next_multiple_of(size) + size;
            }
        }
        let start = if end == 0 {
            with.constant(Type::P0, 0)
        } else {
            // `va_arg` rounds the address itself, also for a vector that is wider than the stack's alignment.
            let align = arguments.iter().map(|own| own.0).fold(STACK_ALIGN, u32::max);
            slot(with, end.into(), align)?
        };
        for (part, offset, size) in places {
            let address = with.offset(start, offset.into())?;
            with.store(part, address, size)?;
        }
        Ok(start)
    }
}
