//! Turns a generic function into Cranelift's IR, as a front end for Cranelift would have written it.
//!
//! Whatever Cranelift has no plain way to say gives `None`: variadic definitions, vectors, integers
//! of odd widths and the like.

use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use gisel::ir::opcode::*;
use gisel::ir::{
    Block, Extension, Function, GlobalId, Inst, Module, Operand, OperandValue, Passing, Signature,
    SymbolKind, Type,
};
use matcher_emit::Referee;
use std::collections::HashMap;

/// A function for Cranelift. Its user names are numbers in `names`.
pub struct Translated {
    pub function: cl::Function,
    pub names: Vec<Referee>,
}

pub struct Translation<'a> {
    pub builder: FunctionBuilder<'a>,
    pub source: &'a Function,
    pub isa: &'a dyn TargetIsa,
    module: &'a Module,
    id: GlobalId,
    values: Vec<Option<cl::Value>>,
    /// The constants and slot addresses that the present block has made.
    local: HashMap<Inst, cl::Value>,
    blocks: Vec<cl::Block>,
    slots: Vec<cl::StackSlot>,
    names: Vec<Referee>,
}

pub fn type_of(ty: Type) -> Option<cl::Type> {
    match ty.scalar_bits() {
        _ if ty.is_vector() => None,
        _ if ty.is_pointer() => Some(types::I64),
        Some(32) if ty.is_float() => Some(types::F32),
        Some(64) if ty.is_float() => Some(types::F64),
        Some(bits @ (1 | 8 | 16 | 32 | 64)) if !ty.is_float() => cl::Type::int(bits.max(8) as u16),
        _ => None,
    }
}

fn signature(isa: &dyn TargetIsa, signature: &Signature) -> Option<cl::Signature> {
    let param = |param: &gisel::ir::Param| {
        let plain =
            cl::AbiParam::new(type_of(param.ty).filter(|_| param.passing == Passing::Value)?);
        Some(match param.extension {
            Extension::Zero => plain.uext(),
            Extension::Sign => plain.sext(),
            _ => plain,
        })
    };
    // A variadic callee must be told about floats, and Cranelift cannot do that.
    let has_floats = signature.params.iter().any(|param| param.ty.is_float());
    (signature.variadic.is_none() || !has_floats).then_some(cl::Signature {
        params: signature.params.iter().map(param).collect::<Option<_>>()?,
        returns: signature.results.iter().map(param).collect::<Option<_>>()?,
        call_conv: isa.default_call_conv(),
    })
}

pub fn translate(
    isa: &dyn TargetIsa,
    module: &Module,
    id: GlobalId,
    source: &Function,
) -> Option<Translated> {
    let own = Some(source.signature())
        .filter(|own| own.variadic.is_none() && !source.properties.calls_returns_twice);
    let mut function = cl::Function::with_name_signature(Default::default(), signature(isa, own?)?);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let blocks = source.blocks().map(|_| builder.create_block()).collect();
    let slots = source.slots().iter().map(|slot| {
        let data = cl::StackSlotData::new(
            cl::StackSlotKind::ExplicitSlot,
            slot.size as u32,
            slot.align.ilog2() as u8,
        );
        (slot.align <= 16).then(|| builder.create_sized_stack_slot(data))
    });
    let slots = slots.collect::<Option<_>>()?;
    let (values, local, names) = (vec![None; source.regs().len()], HashMap::new(), Vec::new());
    let mut own =
        Translation { builder, source, isa, module, id, values, local, blocks, slots, names };
    let order = reverse_postorder(source);
    own.builder.append_block_params_for_function_params(own.blocks[order[0].0 as usize]);
    for &block in &order {
        for phi in phis(source, block) {
            let result = source.defs(phi)[0];
            let value =
                own.builder.append_block_param(own.blocks[block.0 as usize], own.type_at(result)?);
            own.define(result, value)?;
        }
    }
    for &block in &order {
        own.builder.switch_to_block(own.blocks[block.0 as usize]);
        own.local.clear();
        for inst in source.insts(block) {
            if own.instruction(block, inst)? {
                break;
            }
        }
    }
    let Translation { mut builder, names, .. } = own;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    Some(Translated { function, names })
}

fn phis(source: &Function, block: Block) -> impl Iterator<Item = Inst> {
    source.insts(block).take_while(|&inst| source.opcode(inst) == G_PHI)
}

fn reverse_postorder(source: &Function) -> Vec<Block> {
    let mut seen = vec![false; source.blocks().len()];
    let (mut order, mut path) =
        (Vec::new(), Vec::from_iter(source.layout().take(1).map(|entry| (entry, 0))));
    while let Some((block, done)) = path.pop() {
        seen[block.0 as usize] = true;
        match source.successors(block).iter().rev().nth(done) {
            None => order.push(block),
            Some(&next) => {
                path.push((block, done + 1));
                path.extend((!seen[next.0 as usize]).then_some((next, 0)));
            }
        }
    }
    order.reverse();
    order
}

impl Translation<'_> {
    pub fn type_at(&self, operand: Operand) -> Option<cl::Type> {
        type_of(self.source.reg_of(operand)?.ty())
    }

    /// Whether an operand has one bit. Such a value is a byte that holds 0 or 1.
    pub fn is_bit(&self, operand: Operand) -> bool {
        self.source.reg_of(operand).is_some_and(|reg| reg.ty() == Type::S1)
    }

    pub fn constant_at(&self, operand: Operand) -> Option<i128> {
        let def = self
            .source
            .reg_of(operand)?
            .def()
            .filter(|&def| self.source.opcode(def) == G_CONSTANT)?;
        self.source.number(self.source.inputs(def)[0])
    }

    pub fn define(&mut self, result: Operand, value: cl::Value) -> Option<()> {
        self.values[result.as_reg()?.0 as usize] = Some(value);
        Some(())
    }

    pub fn value(&mut self, operand: Operand) -> Option<cl::Value> {
        let def = self.source.reg_of(operand)?.def()?;
        if let Some(known) =
            self.values[operand.as_reg()?.0 as usize].or(self.local.get(&def).copied())
        {
            return Some(known);
        }
        let (ty, input) = (self.type_at(operand)?, self.source.inputs(def).first());
        let bits = if self.is_bit(operand) { 1 } else { ty.bits() };
        let value = match (input.map(|&input| self.source.value(input)), ty) {
            (Some(OperandValue::Frame(slot)), _) => {
                self.builder.ins().stack_addr(ty, self.slots[slot as usize], 0)
            }
            (None, types::F32) => self.builder.ins().f32const(0.0),
            (None, types::F64) => self.builder.ins().f64const(0.0),
            _ => {
                let number = self.constant_at(operand).unwrap_or(0) & ((1 << bits) - 1);
                self.builder.ins().iconst(ty, number as i64)
            }
        };
        self.local.insert(def, value);
        Some(value)
    }

    pub fn values(&mut self, operands: &[Operand]) -> Option<Vec<cl::Value>> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }

    fn name(&mut self, referee: Referee) -> cl::ExternalName {
        let index =
            self.names.iter().position(|known| *known == referee).unwrap_or(self.names.len());
        self.names.extend((index == self.names.len()).then_some(referee));
        let name = cl::UserExternalName::new(0, index as u32);
        cl::ExternalName::user(self.builder.func.declare_imported_user_function(name))
    }

    fn address_of(&mut self, id: GlobalId, offset: i64) -> Option<cl::Value> {
        let (name, global) = (self.name(Referee::Global(id)), &self.module[id]);
        let data = cl::GlobalValueData::Symbol {
            name,
            offset: offset.into(),
            colocated: global.dso_local,
            tls: false,
        };
        let symbol = self.builder.create_global_value(data);
        global.thread_local.is_none().then(|| self.builder.ins().symbol_value(types::I64, symbol))
    }

    fn edge(&mut self, from: Block, to: Block) -> Option<(cl::Block, Vec<cl::BlockArg>)> {
        let source = self.source;
        let arguments = phis(source, to).map(|phi| {
            let pair =
                source.inputs(phi).chunks(2).find(|pair| pair[1].as_block() == Some(from))?;
            self.value(pair[0]).map(cl::BlockArg::from)
        });
        let arguments = arguments.collect::<Option<_>>()?;
        Some((self.blocks[to.0 as usize], arguments))
    }

    /// Says whether it ends its block.
    fn instruction(&mut self, block: Block, inst: Inst) -> Option<bool> {
        let source = self.source;
        let (results, inputs) = (source.defs(inst), source.inputs(inst));
        match source.opcode(inst) {
            G_PHI | G_CONSTANT | G_IMPLICIT_DEF | G_FRAME_INDEX => {}
            G_ARGUMENTS => {
                let params = self.builder.block_params(self.blocks[block.0 as usize]).to_vec();
                results
                    .iter()
                    .zip(params)
                    .try_for_each(|(&result, value)| self.define(result, value))?;
            }
            G_GLOBAL_VALUE => {
                let symbol = source.symbol_of(inputs[0])?;
                let SymbolKind::Declared(id, _) = symbol.kind else { return None };
                let address = self.address_of(id, symbol.offset)?;
                self.define(results[0], address)?;
            }
            G_CALL => self.call(results, inputs)?,
            G_RETURN | G_UNREACHABLE | G_BR | G_BRCOND | G_SWITCH | G_BRINDIRECT => {
                return self.terminator(block, inst).map(|()| true);
            }
            _ => self.operation(inst)?,
        }
        Some(false)
    }

    fn call(&mut self, results: &[Operand], inputs: &[Operand]) -> Option<()> {
        let signature = signature(self.isa, self.source.signature_of(inputs[1])?)?;
        let (signature, arguments) =
            (self.builder.import_signature(signature), self.values(&inputs[2..])?);
        let call = match self.source.symbol_of(inputs[0]).map(|symbol| symbol.kind) {
            Some(SymbolKind::Declared(id, _)) => {
                let name = self.name(Referee::Global(id));
                let callee = cl::ExtFuncData { name, signature, colocated: true, patchable: false };
                let callee = self.builder.import_function(callee);
                self.builder.ins().call(callee, &arguments)
            }
            _ => {
                let callee = self.value(inputs[0])?;
                self.builder.ins().call_indirect(signature, callee, &arguments)
            }
        };
        let values = self.builder.inst_results(call).to_vec();
        results.iter().zip(values).try_for_each(|(&result, value)| self.define(result, value))
    }

    fn terminator(&mut self, block: Block, inst: Inst) -> Option<()> {
        let source = self.source;
        let inputs = source.inputs(inst);
        match source.opcode(inst) {
            G_RETURN => {
                let values = self.values(inputs)?;
                self.builder.ins().return_(&values);
            }
            G_BR => {
                let (to, arguments) = self.edge(block, inputs[0].as_block()?)?;
                self.builder.ins().jump(to, &arguments);
            }
            G_BRCOND => {
                let (condition, taken) =
                    (self.value(inputs[0])?, self.edge(block, inputs[1].as_block()?)?);
                let other = self.edge(block, source.inputs(source.next(inst)?)[0].as_block()?)?;
                self.builder.ins().brif(condition, taken.0, &taken.1, other.0, &other.1);
            }
            G_SWITCH => {
                let mask = (1 << self.type_at(inputs[0])?.bits()) - 1;
                let case = |pair: &[Operand]| {
                    Some((source.number(pair[0])? as u128 & mask, pair[1].as_block()?))
                };
                let (value, cases) = (self.value(inputs[0])?, inputs[2..].chunks(2).map(case));
                self.switch(block, value, inputs[1].as_block()?, cases.collect::<Option<_>>()?)?;
            }
            // Cranelift has no computed jump. A label's address is its function's plus its position.
            G_BRINDIRECT => {
                let (address, start) = (self.value(inputs[0])?, self.address_of(self.id, 0)?);
                let position = self.builder.ins().isub(address, start);
                let position = self.builder.ins().ireduce(types::I32, position);
                let cases = (0..).zip(source.labels()).map(|(position, &(_, to))| (position, to));
                let cases = cases.filter(|(_, to)| source.successors(block).contains(to)).collect();
                self.switch(block, position, *source.successors(block).first()?, cases)?;
            }
            _ => _ = self.builder.ins().trap(cl::TrapCode::unwrap_user(1)),
        }
        Some(())
    }

    fn switch(
        &mut self,
        from: Block,
        value: cl::Value,
        default: Block,
        cases: Vec<(u128, Block)>,
    ) -> Option<()> {
        // `Switch` passes no arguments, so a block that takes some gets another before it.
        let mut detours: Vec<(Block, cl::Block)> = Vec::new();
        let mut way_to = |to: Block| match detours.iter().find(|known| known.0 == to) {
            _ if phis(self.source, to).next().is_none() => self.blocks[to.0 as usize],
            Some(known) => known.1,
            None => {
                detours.push((to, self.builder.create_block()));
                detours[detours.len() - 1].1
            }
        };
        let mut switch = Switch::new();
        cases.into_iter().for_each(|(number, to)| switch.set_entry(number, way_to(to)));
        let default = way_to(default);
        switch.emit(&mut self.builder, value, default);
        for (to, detour) in detours {
            self.builder.switch_to_block(detour);
            self.local.clear();
            let (to, arguments) = self.edge(from, to)?;
            self.builder.ins().jump(to, &arguments);
        }
        Some(())
    }
}
