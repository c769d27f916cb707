//! Inline assembly that is empty, as programs use to hide values and memory from the optimiser.

use super::Translation;
use crate::error::{Result, invalid, unsupported};
use alloc::{string::String, vec::Vec};
use llvm_reader::Inst;
use matcher_runtime::ir::Ordering;

impl Translation<'_> {
    pub(super) fn assembly(&mut self, inst: &Inst, text: &[u8], constraints: &[u8]) -> Result {
        if !text.trim_ascii().is_empty() {
            return unsupported("inline assembly that is not empty");
        }
        let constraints = String::from_utf8_lossy(constraints);
        let constraints: Vec<_> = constraints.split(',').filter(|own| !own.is_empty()).collect();
        let is_result = |own: &str| own.starts_with('=') && !own.contains('*');
        let passed = constraints.iter().filter(|own| !own.starts_with('~') && !is_result(own));
        let arguments = &self.body.operands(inst)[1..];
        let results = constraints.iter().enumerate().filter(|(_, own)| is_result(own));
        let leaves = self.flatten(inst.ty)?;
        if passed.clone().count() != arguments.len() || results.clone().count() != leaves.len() {
            return invalid("the constraints do not fit the arguments and results");
        }
        let mut values = Vec::new();
        for ((number, constraint), leaf) in results.zip(leaves) {
            let ty = self.scratch.shapes.leaves[leaf].ty;
            let is_tied = |own: &str| own.split('|').all(|choice| choice.parse() == Ok(number));
            let value = match passed.clone().zip(arguments).find(|(own, _)| is_tied(own)) {
                Some((_, argument)) => self.value(argument)?,
                None if constraint.contains(['{', '@']) => {
                    return unsupported("inline assembly that reads a register by its name");
                }
                None => self.undefined(ty)?,
            };
            if self.build.type_of(value)? != ty {
                return unsupported("inline assembly that ties values of two types");
            }
            values.push(value);
        }
        // The value of such an input would be stored through the output.
        let is_in_memory = |own: &&str| own.starts_with('=') && own.contains('*');
        let ties = passed
            .clone()
            .flat_map(|own| own.split('|'))
            .filter_map(|own| own.parse::<usize>().ok());
        if ties.filter_map(|number| constraints.get(number)).any(is_in_memory) {
            return unsupported("inline assembly that ties a value to an output in memory");
        }
        if constraints.iter().any(|own| *own == "~{memory}" || own.contains('*')) {
            self.fence(Ordering::SeqCst, true)?;
        }
        self.define_all(inst, &values);
        Ok(())
    }
}
