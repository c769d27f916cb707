//! The sizes and alignments of types, from a `target datalayout`.

use crate::{MAX_NESTING, Type, TypeData, Types};
use alloc::{boxed::Box, format, string::String, vec, vec::Vec};

/// A parsed data layout. The default is LLVM's, which every layout amends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
    /// The stack's alignment in bytes, if it is given.
    pub stack_align: Option<u64>,
    /// The address space of functions.
    pub program_space: u32,
    /// The address space of variables.
    pub global_space: u32,
    /// The address space of the stack.
    pub stack_space: u32,
    rows: Vec<Row>,
    aggregate_align: u64,
}

/// `p`, `i`, `f` or `v`, with an address space or a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Row {
    key: (u8, u32),
    bits: u32,
    align: u64,
    index_bits: u32,
}

const DEFAULTS: &str = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-\
                        v64:64-v128:128";

impl Default for DataLayout {
    fn default() -> Self {
        let mut layout = DataLayout {
            big_endian: false,
            stack_align: None,
            program_space: 0,
            global_space: 0,
            stack_space: 0,
            rows: Vec::new(),
            aggregate_align: 1,
        };
        DEFAULTS.split('-').for_each(|item| _ = layout.amend(item));
        layout
    }
}

impl DataLayout {
    /// Reads a text such as `e-m:e-i64:64`.
    ///
    /// # Errors
    ///
    /// Names the first item that is not well formed.
    pub fn parse(text: &str) -> Result<DataLayout, String> {
        const MAX_ITEMS: usize = 256;
        let mut layout = DataLayout::default();
        for (count, item) in text.split('-').filter(|_| !text.is_empty()).enumerate() {
            if count == MAX_ITEMS {
                return Err(format!("a data layout has at most {MAX_ITEMS} items"));
            }
            layout.amend(item).ok_or_else(|| format!("`{item}` is no item of a data layout"))?;
        }
        Ok(layout)
    }

    fn amend(&mut self, item: &str) -> Option<()> {
        let (letter, rest) = (*item.as_bytes().first()?, item.get(1..)?);
        // Letters that say how a pointer's bits may be used come before its address space.
        let rest = if letter == b'p' { rest.trim_start_matches(['u', 'e']) } else { rest };
        let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u32>().ok() };
        let mut numbers = rest.split(':').map(number);
        let mut next = || numbers.next().flatten();
        let bytes = |bits: u32| Some(u64::from(bits / 8)).filter(|bytes| bytes.is_power_of_two());
        match letter {
            b'e' | b'E' if rest.is_empty() => self.big_endian = letter == b'E',
            b'S' => self.stack_align = bytes(next()?),
            b'P' => self.program_space = next()?,
            b'G' => self.global_space = next()?,
            b'A' => self.stack_space = next()?,
            b'a' => self.aggregate_align = bytes(next().and(next())?).unwrap_or(1),
            b'p' | b'i' | b'f' | b'v' => {
                let key = (letter, next()?);
                let bits = if letter == b'p' { next()? } else { key.1 };
                let align = bytes(next()?).filter(|_| bits > 0)?;
                let index_bits = next().and(next()).unwrap_or(bits);
                self.rows.retain(|row| row.key != key);
                self.rows.push(Row { key, bits, align, index_bits });
            }
            // Mangling, native widths and the alignment of code do not bear on types.
            b'm' | b'n' | b'F' | b's' => {}
            _ => return None,
        }
        Some(())
    }

    /// The spaces that `addrspace("A")`, `"G"` and `"P"` name.
    pub(crate) fn named_spaces(&self) -> [u32; 3] {
        [self.stack_space, self.global_space, self.program_space]
    }

    fn row(&self, letter: u8, number: u32) -> Option<&Row> {
        self.rows.iter().find(|row| row.key == (letter, number))
    }

    fn pointer(&self, space: u32) -> Row {
        let fallback = Row { key: (b'p', 0), bits: 64, align: 8, index_bits: 64 };
        *self.row(b'p', space).or(self.row(b'p', 0)).unwrap_or(&fallback)
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).bits
    }

    /// The width of the offsets that are added to a pointer.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    /// An integer is aligned as the next wider one that is listed, or else as the widest.
    fn int_align(&self, bits: u32) -> u64 {
        let ints = || self.rows.iter().filter(|row| row.key.0 == b'i');
        let wider = ints().filter(|row| row.bits >= bits).min_by_key(|row| row.bits);
        wider.or(ints().max_by_key(|row| row.bits)).map_or(1, |row| row.align)
    }
}

/// How a type lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The bytes that a store writes.
    pub stored: u64,
    /// The bytes from one in an array to the next.
    pub size: u64,
    /// The alignment in bytes that the ABI asks for.
    pub align: u64,
}

/// Works out layouts, each once. Use it with one [`Types`] only.
#[derive(Clone, Debug)]
pub struct Layouts {
    data: DataLayout,
    known: Vec<Option<Option<Layout>>>,
    /// How deep each type that has a layout nests.
    heights: Vec<u32>,
    offsets: Vec<Box<[u64]>>,
}

impl Layouts {
    /// Layouts under this data layout.
    pub fn new(data: DataLayout) -> Layouts {
        Layouts { data, known: Vec::new(), heights: Vec::new(), offsets: Vec::new() }
    }

    /// The data layout.
    pub fn data(&self) -> &DataLayout {
        &self.data
    }

    /// A type has no layout if it is opaque or scalable, holds itself, is nested past the limit or
    /// takes 2⁶⁴ bytes.
    pub fn of(&mut self, types: &Types, ty: Type) -> Option<Layout> {
        self.at_depth(types, ty, 0)
    }

    /// Where a member of an array or a structure starts.
    pub fn offset(&mut self, types: &Types, ty: Type, index: u64) -> Option<u64> {
        match types[ty] {
            TypeData::Array { element, .. } => self.of(types, element)?.size.checked_mul(index),
            _ => {
                self.of(types, ty)?;
                self.offsets[ty.index()].get(usize::try_from(index).ok()?).copied()
            }
        }
    }

    #[inline]
    fn at_depth(&mut self, types: &Types, ty: Type, depth: u32) -> Option<Layout> {
        if let Some(&Some(known)) = self.known.get(ty.index()) {
            return known;
        }
        let length = self.known.len().max(ty.index() + 1);
        self.known.resize(length, None);
        self.heights.resize(length, 0);
        self.offsets.resize(length, Box::default());
        let layout = if depth < MAX_NESTING { self.compute(types, ty, depth + 1) } else { None };
        // Members that are known already have not counted towards `depth`.
        let layout = layout.filter(|_| self.heights[ty.index()] < MAX_NESTING);
        self.known[ty.index()] = Some(layout);
        layout
    }

    fn of_member(&mut self, types: &Types, of: Type, member: Type, depth: u32) -> Option<Layout> {
        let layout = self.at_depth(types, member, depth)?;
        self.heights[of.index()] = self.heights[of.index()].max(self.heights[member.index()] + 1);
        Some(layout)
    }

    fn scalar_bits(&self, data: &TypeData) -> Option<u32> {
        match *data {
            TypeData::Int(bits) => Some(bits),
            TypeData::Float(kind) => Some(kind.bits()),
            TypeData::Pointer { space } => Some(self.data.pointer_bits(space)),
            _ => None,
        }
    }

    fn compute(&mut self, types: &Types, ty: Type, depth: u32) -> Option<Layout> {
        let listed_or_natural = |data: &DataLayout, letter, bits: u64| {
            let row = u32::try_from(bits).ok().and_then(|bits| data.row(letter, bits));
            let bytes = bits.div_ceil(8);
            (bytes, row.map_or(bytes.next_power_of_two(), |row| row.align))
        };
        let (stored, align) = match &types[ty] {
            &TypeData::Int(bits) => (bits.div_ceil(8).into(), self.data.int_align(bits)),
            TypeData::Float(kind) => listed_or_natural(&self.data, b'f', kind.bits().into()),
            &TypeData::Pointer { space } => {
                let Row { bits, align, .. } = self.data.pointer(space);
                (bits.div_ceil(8).into(), align)
            }
            &TypeData::Vector { lanes, element, scalable: false } => {
                let bits = u64::from(lanes) * u64::from(self.scalar_bits(&types[element])?);
                listed_or_natural(&self.data, b'v', bits)
            }
            &TypeData::Array { length, element } => {
                let element = self.of_member(types, ty, element, depth)?;
                (element.size.checked_mul(length)?, element.align)
            }
            TypeData::Struct { fields, packed, .. } => {
                let (mut end, mut align, mut offsets) = (0u64, 1, vec![0; fields.len()]);
                for (&field, offset) in fields.iter().zip(&mut offsets) {
                    let field = self.of_member(types, ty, field, depth)?;
                    let needed = if *packed { 1 } else { field.align };
                    *offset = end.checked_next_multiple_of(needed)?;
                    (end, align) = (offset.checked_add(field.size)?, align.max(needed));
                }
                self.offsets[ty.index()] = offsets.into();
                let least = if *packed { 1 } else { self.data.aggregate_align };
                (end.checked_next_multiple_of(align)?, align.max(least))
            }
            _ => return None,
        };
        Some(Layout { stored, size: stored.checked_next_multiple_of(align)?, align })
    }
}
