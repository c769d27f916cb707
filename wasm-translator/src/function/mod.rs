//! Translates one function.

mod calls;
mod control;
mod floats;
mod integers;
mod intrinsics;
mod memory;
mod values;

use crate::body::{Block, Body, Phi};
use crate::module::Module;
use crate::raw::Operation;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionOpcode, InstructionValue};
use std::collections::HashMap;
use values::{Kind, Type, Upper, Value};

/// The error is the reason for leaving the function to LLVM.
type Result<T> = std::result::Result<T, String>;

/// LLVM wants this on each of the target's instructions.
const ORDERED: &str = "implicit-def dead $arguments";

struct Translator<'a, 'c> {
    module: &'a Module,
    function: FunctionValue<'c>,
    body: Body,
    blocks: HashMap<BasicBlock<'c>, Block>,
    values: HashMap<BasicValueEnum<'c>, Value>,
    /// What each block gives to the phis of its successors.
    phi_inputs: HashMap<Block, Vec<(Phi, BasicValueEnum<'c>)>>,
    /// The address of the variable arguments.
    variadic: Option<Value>,
    /// How many constant expressions are being translated, one inside the other.
    depth: u32,
}

/// The function's MIR document, without its name. `locations` has an entry for each instruction.
pub fn translate(
    module: &Module,
    function: FunctionValue,
    locations: &[Option<u32>],
) -> Result<String> {
    if function.get_name().is_empty() {
        return Err("MIR text cannot refer to a function that has no name".into());
    }
    if module.has_target_types {
        return unsupported("a module with `target(..)` types");
    }
    let blocks = function.get_basic_blocks();
    let mut translator = Translator {
        module,
        function,
        body: Body::new(blocks.len()),
        blocks: blocks.iter().copied().zip((0..).map(Block)).collect(),
        values: HashMap::new(),
        phi_inputs: HashMap::new(),
        variadic: None,
        depth: 0,
    };
    let all = blocks.iter().flat_map(|block| block.get_instructions());
    let locations: HashMap<_, _> = all.zip(locations).collect();

    translator.arguments()?;
    let order = control::reverse_post_order(blocks[0]);
    order.iter().try_for_each(|&block| translator.declare_phis(block))?;
    for block in order {
        translator.body.begin(translator.blocks[&block]);
        for inst in block.get_instructions() {
            translator.body.location = locations.get(&inst).and_then(|location| **location);
            let value = translator.instruction(inst)?;
            translator.values.extend(Operation::instruction(inst).result().zip(value));
        }
    }
    Ok(translator.body.to_string())
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(format!("the translator does not handle {what}"))
}

impl<'c> Translator<'_, 'c> {
    fn has_feature(&self, name: &str) -> bool {
        let list = self.function.get_string_attribute(AttributeLoc::Function, "target-features");
        list.is_some_and(|list| {
            let list = list.get_string_value().to_string_lossy();
            list.split(',').any(|feature| feature.strip_prefix('+') == Some(name))
        })
    }

    fn instruction(&mut self, inst: InstructionValue<'c>) -> Result<Option<Value>> {
        use InstructionOpcode::*;
        let operation = Operation::instruction(inst);
        let value = match operation.opcode() {
            Phi => return Ok(None),
            Br | Switch | Return | Unreachable => return self.terminator(inst).map(|()| None),
            Store => return self.store_instruction(inst).map(|()| None),
            Call => return self.call(inst),
            Load => self.load_instruction(inst)?,
            Alloca => self.alloca(inst)?,
            ICmp => self.compare_instruction(inst)?,
            FCmp => self.compare_floats(inst)?,
            ExtractValue => {
                let whole = operation.operand(0).and_then(|whole| self.values.get(&whole));
                match (whole.map(|whole| &whole.kind), &inst.get_indices()[..]) {
                    (Some(Kind::Pair(pair)), &[index]) => pair[index as usize].clone(),
                    _ => return unsupported("aggregates"),
                }
            }
            _ => self.operation(operation, Some(inst))?,
        };
        Ok(Some(value))
    }

    /// An operation that depends on its operands alone, and so may be a constant expression.
    fn operation(
        &mut self,
        operation: Operation<'c>,
        inst: Option<InstructionValue<'c>>,
    ) -> Result<Value> {
        use InstructionOpcode::*;
        let opcode = operation.opcode();
        let refuse = || unsupported(format!("`{}`", format!("{opcode:?}").to_lowercase()));
        if let Some(indexing) = operation.indexing() {
            return self.element_address(operation, indexing);
        }
        let (Some(result), Some(_)) = (operation.result(), operation.operand(0)) else {
            return refuse();
        };
        if matches!(opcode, Invoke | CallBr | InsertValue | AtomicCmpXchg | AtomicRMW | VAArg) {
            return refuse();
        }
        let ty = Type::of(result.get_type())?;
        let inputs = (0..operation.operand_count()).map(|index| self.operand(operation, index));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let no_wrap = inst.is_some_and(|inst| inst.get_no_unsigned_wrap_flag() == Ok(true));
        Ok(match (opcode, &inputs[..]) {
            (Add, [a, b]) if no_wrap && ty == Type::Int(32) => {
                self.apply("nuw G_ADD", &[a, b], Upper::Any, Upper::Any)
            }
            (Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor, [a, b])
            | (Shl | LShr | AShr, [a, b]) => self.binary(opcode, a, b),
            (FAdd, [a, b]) => self.plain("G_FADD", &[a, b]),
            (FSub, [a, b]) => self.plain("G_FSUB", &[a, b]),
            (FMul, [a, b]) => self.plain("G_FMUL", &[a, b]),
            (FDiv, [a, b]) => self.plain("G_FDIV", &[a, b]),
            (FRem, [_, _]) => self.math_call("fmod", ty, &inputs),
            (FNeg, [a]) => self.plain("G_FNEG", &[a]),
            (Select, [condition, yes, no]) => self.select(condition, yes, no),
            (Freeze, [a]) => self.freeze(a),
            (Trunc, [a]) => self.truncate(a, ty, no_wrap),
            (ZExt | PtrToInt | PtrToAddr | IntToPtr, [a]) => self.resize(a, ty, Upper::Zero),
            (SExt, [a]) => self.resize(a, ty, Upper::Sign),
            (BitCast, [a]) if a.ty == ty => a.clone(),
            (BitCast, [a]) => self.convert("COPY", a, Upper::Any, ty),
            (FPExt, [a]) => self.convert("G_FPEXT", a, Upper::Any, ty),
            (FPTrunc, [a]) => self.convert("G_FPTRUNC", a, Upper::Any, ty),
            (FPToSI, [a]) => self.convert("G_FPTOSI", a, Upper::Any, ty),
            (FPToUI, [a]) => self.convert("G_FPTOUI", a, Upper::Any, ty),
            (SIToFP, [a]) => self.convert("G_SITOFP", a, Upper::Sign, ty),
            (UIToFP, [a]) => self.convert("G_UITOFP", a, Upper::Zero, ty),
            _ => return refuse(),
        })
    }
}
