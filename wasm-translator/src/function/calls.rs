//! The calling convention: arguments, calls and returns, which go to the selector as the target's
//! own instructions.

use super::memory::{Access, STACK_ALIGNMENT};
use super::values::{Kind, Type, Upper, Value};
use super::{ORDERED, Result, Translator, unsupported};
use crate::body::{Class, Reg};
use crate::raw::Operation;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::{LLVMCallConv, LLVMTailCallKind};
use inkwell::values::{CallSiteValue, InstructionOpcode, InstructionValue};

const USES_STACK: &str = "implicit $sp32, implicit $sp64";

#[derive(Clone, Copy)]
pub struct Call<'c> {
    inst: InstructionValue<'c>,
    pub site: CallSiteValue<'c>,
    pub operation: Operation<'c>,
}

impl Call<'_> {
    /// An attribute of the call, or else of the function that it calls.
    fn attribute(self, place: AttributeLoc, name: &str) -> Option<Attribute> {
        let id = Attribute::get_named_enum_kind_id(name);
        let declared = || self.site.get_called_fn_value()?.get_enum_attribute(place, id);
        self.site.get_enum_attribute(place, id).or_else(declared)
    }

    fn alignment(self, index: u32) -> Option<u32> {
        self.attribute(AttributeLoc::Param(index), "align")?.get_enum_value().try_into().ok()
    }

    /// How the memory behind an argument may be accessed.
    pub fn access(self, index: u32, volatile: bool) -> Access {
        Access { align: self.alignment(index).unwrap_or(1), volatile }
    }

    fn extension(self, place: AttributeLoc) -> Upper {
        extension(|name| self.attribute(place, name).is_some())
    }

    pub fn is_before_unreachable(self) -> bool {
        let next = self.inst.get_next_instruction();
        next.is_some_and(|next| next.get_opcode() == InstructionOpcode::Unreachable)
    }
}

fn extension(has: impl Fn(&str) -> bool) -> Upper {
    let known = [("zeroext", Upper::Zero), ("signext", Upper::Sign)];
    known.into_iter().find(|(name, _)| has(name)).map_or(Upper::Any, |(_, upper)| upper)
}

fn check_convention(number: u32) -> Result<()> {
    use LLVMCallConv::*;
    let like_c = [LLVMCCallConv, LLVMFastCallConv, LLVMColdCallConv].map(|known| known as u32);
    match like_c.contains(&number) {
        true => Ok(()),
        false => unsupported(format!("calling convention {number}")),
    }
}

impl<'c> Translator<'_, 'c> {
    fn has_attribute(&self, place: AttributeLoc, name: &str) -> bool {
        self.function.get_enum_attribute(place, Attribute::get_named_enum_kind_id(name)).is_some()
    }

    fn own_extension(&self, place: AttributeLoc) -> Upper {
        extension(|name| self.has_attribute(place, name))
    }

    /// LLVM adds the check of a stack protector later, and only to functions that it selects.
    pub fn refuse_protection(&self, levels: &[&str]) -> Result<()> {
        let has = |name: &&str| self.has_attribute(AttributeLoc::Function, name);
        if levels.iter().any(has) { unsupported("stack protectors") } else { Ok(()) }
    }

    fn argument(&mut self, ty: Type, upper: Upper) -> Value {
        let (class, index) = (ty.class(), self.body.parameters.len());
        self.body.parameters.push(class);
        let name = class.name();
        let reg =
            self.body.define(class, format_args!("ARGUMENT_{name} {index}, implicit $arguments"));
        Value::new(ty, reg, upper)
    }

    pub fn arguments(&mut self) -> Result<()> {
        check_convention(self.function.get_call_conventions())?;
        self.refuse_protection(&["sspreq"])?;
        for (parameter, index) in self.function.get_param_iter().zip(0..) {
            let upper = self.own_extension(AttributeLoc::Param(index));
            let value = self.argument(Type::of(parameter.get_type())?, upper);
            self.values.insert(parameter, value);
        }
        let signature = self.function.get_type();
        if signature.is_var_arg() {
            self.variadic = Some(self.argument(Type::Pointer, Upper::Any));
        }
        self.body.result = signature.get_return_type().map(Type::of).transpose()?.map(Type::class);
        Ok(())
    }

    pub fn leave(&mut self, operation: Operation<'c>) -> Result<()> {
        if operation.operand_count() == 0 {
            self.body.add(format_args!("RETURN {ORDERED}"));
        } else {
            let result = self.operand(operation, 0)?;
            let result = self.register(&result, self.own_extension(AttributeLoc::Return));
            self.body.add(format_args!("RETURN {result}, {ORDERED}"));
        }
        Ok(())
    }

    pub fn call(&mut self, inst: InstructionValue<'c>) -> Result<Option<Value>> {
        let site = CallSiteValue::try_from(inst).map_err(|()| "a call is no call site")?;
        let call = Call { inst, site, operation: Operation::instruction(inst) };
        let function = site.get_called_fn_value();
        if let Some(intrinsic) = function.filter(|function| function.get_intrinsic_id() != 0) {
            return self.intrinsic(&intrinsic.get_name().to_string_lossy(), call);
        }
        check_convention(site.get_call_convention())?;
        if site.get_tail_call_kind() == LLVMTailCallKind::LLVMTailCallKindMustTail {
            return unsupported("`musttail`");
        }
        let count = site.count_arguments();
        if call.operation.operand_count() != count + 1 {
            return unsupported("operand bundles");
        }
        let callee = self.operand(call.operation, count)?;
        let signature = site.get_called_fn_type();
        let result = signature.get_return_type().map(Type::of).transpose()?;

        let values = (0..count).map(|index| self.passed(call, index));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        if signature.is_var_arg() {
            let rest = values.split_off(signature.count_param_types() as usize);
            values.push(self.pack(&rest));
        }
        let inputs: Vec<_> = values.iter().map(|value| self.register(value, Upper::Any)).collect();
        let callee = match &callee.kind {
            Kind::Symbol(name) if function.is_some() => name.to_string(),
            _ => self.register(&callee, Upper::Any).to_string(),
        };
        self.pass(&callee, &inputs);
        let Some(ty) = result else {
            self.body.add(format_args!("CALL_RESULTS {ORDERED}, {USES_STACK}"));
            return Ok(None);
        };
        Ok(Some(Value::new(ty, self.receive(ty.class()), call.extension(AttributeLoc::Return))))
    }

    pub fn library_call(&mut self, name: &str, ty: Type, inputs: &[Value]) -> Value {
        let inputs: Vec<_> = inputs.iter().map(|input| self.register(input, Upper::Any)).collect();
        self.pass(&format!("&{name}"), &inputs);
        Value::new(ty, self.receive(ty.class()), Upper::Any)
    }

    fn pass(&mut self, callee: &str, inputs: &[Reg]) {
        let inputs: String = inputs.iter().map(|input| format!(", {input}")).collect();
        self.body.add(format_args!("CALL_PARAMS {callee}{inputs}, {ORDERED}, {USES_STACK}"));
    }

    fn receive(&mut self, class: Class) -> Reg {
        self.body.define(class, format_args!("CALL_RESULTS {ORDERED}, {USES_STACK}"))
    }

    /// An argument as the callee gets it: extended to its register, or for `byval` a copy's address.
    fn passed(&mut self, call: Call<'c>, index: u32) -> Result<Value> {
        let (value, place) = (self.operand(call.operation, index)?, AttributeLoc::Param(index));
        if let Some(attribute) = call.attribute(place, "byval") {
            let (layout, ty) = (&self.module.layout, attribute.get_type_value());
            let size = layout.get_abi_size(&ty);
            let align = call.alignment(index).unwrap_or(layout.get_abi_alignment(&ty));
            let (copy, access) = (self.frame_object(size, align), Access::aligned(align));
            self.copy(
                "memcpy",
                (&copy, access),
                (&value, access),
                &Value::number(Type::WORD, size),
            );
            return Ok(copy);
        }
        Ok(match value.ty {
            Type::Int(_) => self.resize(&value, value.ty.widened(), call.extension(place)),
            _ => value,
        })
    }

    /// Stores the variable arguments in the frame, each aligned to its size, and gives their address.
    fn pack(&mut self, values: &[Value]) -> Value {
        let size = |value: &Value| value.ty.bits() / 8;
        let after = |end: u32, value: &Value| end.next_multiple_of(size(value)) + size(value);
        let buffer = match values.iter().fold(0, after) {
            0 => Value::number(Type::Pointer, 0),
            bytes => self.frame_object(bytes.into(), STACK_ALIGNMENT),
        };
        let mut end = 0;
        for value in values {
            end = after(end, value);
            let address = self.offset(&buffer, end - size(value), true);
            self.store(value, &address, Access::aligned(size(value)));
        }
        buffer
    }
}
