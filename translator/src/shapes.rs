//! What LLVM's types become: a register's type, or a list of those with their places in memory.

use crate::error::{Result, invalid, unsupported};
use alloc::vec::Vec;
use core::ops::Range;
use llvm_reader::{self as llvm, DataLayout, FloatKind, Layout, Layouts, TypeData, Types, Value};
use matcher_runtime::ir::Type;

/// The most scalars and vectors in an aggregate that is used as a value.
const MAX_LEAVES: usize = 4096;
/// A few words of IR can stand for thousands of members or lanes. This is the most for one body, or
/// for all the declarations together.
const MAX_SPELT_OUT: usize = 1 << 22;

/// One scalar or vector in a value.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub ty: Type,
    /// Its distance in bytes from the start of the value.
    pub offset: u64,
}

/// What one index of a `getelementptr` adds to the address.
pub enum Step {
    /// So many bytes.
    Field(u64),
    /// The index times so many bytes.
    Stride(u64),
}

/// Remembers each answer, so it must be used with one [`Types`] only.
pub struct Shapes {
    layouts: Layouts,
    /// By the type's index; `Type::NONE` for one not yet met.
    singles: Vec<Type>,
    runs: Vec<Option<Range<usize>>>,
    pub leaves: Vec<Leaf>,
    /// What has counted towards [`MAX_SPELT_OUT`].
    pub spelt_out: usize,
}

impl Shapes {
    pub fn new(layout: DataLayout) -> Shapes {
        let layouts = Layouts::new(layout);
        Shapes { layouts, singles: Vec::new(), runs: Vec::new(), leaves: Vec::new(), spelt_out: 0 }
    }

    pub fn pointer_bits(&self) -> u32 {
        self.layouts.data().pointer_bits(0)
    }

    /// The type of the register that holds a scalar or a vector.
    #[inline]
    pub fn single(&mut self, types: &Types, ty: llvm::Type) -> Result<Type> {
        match self.singles.get(ty.index()) {
            Some(&known) if known != Type::NONE => Ok(known),
            _ => self.learn_single(types, ty),
        }
    }

    fn learn_single(&mut self, types: &Types, ty: llvm::Type) -> Result<Type> {
        let own = match types[ty] {
            TypeData::Int(bits) => Type::scalar(bits),
            TypeData::Float(FloatKind::Brain | FloatKind::DoubleDouble) => None,
            TypeData::Float(kind) => Type::float(kind.bits()),
            TypeData::Pointer { space: 0 } => Some(Type::P0),
            TypeData::Vector { lanes, element, scalable: false } => {
                Type::vector(lanes, self.single(types, element)?)
            }
            _ => None,
        };
        let Some(own) = own else {
            return unsupported(format_args!("a value of the type `{}`", types.show(ty)));
        };
        self.singles.resize(self.singles.len().max(ty.index() + 1), Type::NONE);
        self.singles[ty.index()] = own;
        Ok(own)
    }

    #[inline]
    pub fn layout(&mut self, types: &Types, ty: llvm::Type) -> Result<Layout> {
        match self.layouts.of(types, ty) {
            Some(layout) => Ok(layout),
            None => unsupported(format_args!("`{}`, which has no known size", types.show(ty))),
        }
    }

    /// Where a member of an array or a structure starts, and its type.
    pub fn member(
        &mut self,
        types: &Types,
        ty: llvm::Type,
        index: u64,
    ) -> Result<(u64, llvm::Type)> {
        self.layout(types, ty)?;
        match types
            .member(ty, index)
            .and_then(|own| Some((self.layouts.offset(types, ty, index)?, own)))
        {
            Some(member) => Ok(member),
            None => invalid(format_args!("`{}` has no member {index}", types.show(ty))),
        }
    }

    /// The places in `leaves` of all that a value holds. `void` holds nothing.
    #[inline]
    pub fn flatten(&mut self, types: &Types, ty: llvm::Type) -> Result<Range<usize>> {
        let run = self.run_of(types, ty)?;
        self.spell_out(run.len().saturating_sub(1)).map(|()| run)
    }

    /// Counts members or lanes that the text does not list one by one.
    #[inline]
    pub fn spell_out(&mut self, count: usize) -> Result {
        self.spelt_out += count;
        if count != 0 && self.spelt_out > MAX_SPELT_OUT {
            return unsupported("aggregates and vectors with over 4 million members in all");
        }
        Ok(())
    }

    #[inline]
    fn run_of(&mut self, types: &Types, ty: llvm::Type) -> Result<Range<usize>> {
        match self.runs.get(ty.index()) {
            Some(Some(run)) => Ok(run.clone()),
            _ => self.learn_leaves(types, ty),
        }
    }

    fn learn_leaves(&mut self, types: &Types, ty: llvm::Type) -> Result<Range<usize>> {
        let mut own = Vec::new();
        let members = match types[ty] {
            TypeData::Void => 0,
            TypeData::Array { length, element } => {
                self.layout(types, ty)?;
                if self.run_of(types, element)?.is_empty() { 0 } else { length }
            }
            TypeData::Struct { ref fields, .. } => fields.len() as u64,
            _ => {
                own.push(Leaf { ty: self.single(types, ty)?, offset: 0 });
                0
            }
        };
        for index in 0..members {
            let (start, member) = self.member(types, ty, index)?;
            let run = self.run_of(types, member)?;
            self.spell_out(run.len())?;
            own.extend(
                self.leaves[run].iter().map(|leaf| Leaf { offset: start + leaf.offset, ..*leaf }),
            );
            if own.len() > MAX_LEAVES {
                return unsupported(format_args!("a value with more than {MAX_LEAVES} members"));
            }
        }
        let run = self.leaves.len()..self.leaves.len() + own.len();
        self.leaves.extend(own);
        self.runs.resize(self.runs.len().max(ty.index() + 1), None);
        self.runs[ty.index()] = Some(run.clone());
        Ok(run)
    }

    /// Which of an aggregate's leaves the indices of an `extractvalue` or `insertvalue` name.
    pub fn leaves_at(
        &mut self,
        types: &Types,
        mut ty: llvm::Type,
        path: &[llvm::Operand],
    ) -> Result<Range<usize>> {
        let mut start = 0;
        for index in path {
            let Value::Int(index) = index.value else {
                return invalid("an index must be a number");
            };
            let (_, member) = self.member(types, ty, index as u64)?;
            match &types[ty] {
                TypeData::Struct { fields, .. } => {
                    for &field in &fields[..index as usize] {
                        start += self.run_of(types, field)?.len();
                    }
                }
                _ => start += self.run_of(types, member)?.len() * index as usize,
            }
            ty = member;
        }
        Ok(start..start + self.run_of(types, ty)?.len())
    }

    /// Follows one index of a `getelementptr` into `ty`. The first steps over it instead.
    #[inline]
    pub fn step(
        &mut self,
        types: &Types,
        ty: &mut llvm::Type,
        is_first: bool,
        index: Option<i64>,
    ) -> Result<Step> {
        match (&types[*ty], index) {
            _ if is_first => {}
            (&(TypeData::Array { element, .. } | TypeData::Vector { element, .. }), _) => {
                *ty = element
            }
            (_, Some(field)) => {
                let offset;
                (offset, *ty) = self.member(types, *ty, field as u64)?;
                return Ok(Step::Field(offset));
            }
            _ => return unsupported("a field that differs from lane to lane"),
        }
        Ok(Step::Stride(if index == Some(0) { 0 } else { self.layout(types, *ty)?.size }))
    }
}
