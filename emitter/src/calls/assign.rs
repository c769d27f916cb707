//! Which registers and stack offsets a signature's values get.

use super::pieces::has_wider_lanes;
use crate::error::{Error, Result};
use crate::machine::{FILES, Machine};
use alloc::vec::Vec;
use core::ops::Range;
use matcher_runtime::Features;
use matcher_runtime::ir::{Param, Passing, Signature, Type};
use matcher_runtime::table::{Carrier, PassRow};
use regalloc2::PReg;

/// The most bytes of arguments that one call can have on the stack.
const MAX_STACK: u64 = 1 << 28;

/// Where one piece of a value is.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    Register(PReg),
    /// An offset from the stack pointer at the call.
    Stack(u32),
}

/// What a [`PassRow`] says of the room round a piece.
#[derive(Clone, Copy, Debug, Default)]
pub struct Padding {
    pub ones: bool,
    pub align: u32,
    pub size: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Way {
    /// In pieces of this type.
    Pieces(Type, Padding),
    /// The value is the address of so many bytes with this alignment, which are copied to the stack.
    Bytes(u32, u32),
    /// The same, but they are copied elsewhere, and the address of the copy is passed.
    BytesByAddress(u32, u32),
    /// The value is stored, and the address is passed.
    ByAddress,
}

#[derive(Clone, Debug)]
pub struct Assigned {
    pub param: Param,
    pub way: Way,
    pub spots: Range<usize>,
}

/// The places of the arguments, or of the results.
#[derive(Default)]
pub struct Plan {
    pub values: Vec<Assigned>,
    pub spots: Vec<Spot>,
    /// How many registers of each file are taken.
    pub taken: [usize; FILES],
    /// The bytes on the stack.
    pub stack: u64,
    /// Their alignment.
    pub align: u32,
}

/// The places of all that a call takes and gives.
#[derive(Default)]
pub struct Plans {
    pub arguments: Plan,
    pub results: Plan,
    /// Whether the results are in memory. Its address is then one more argument, before the others.
    pub results_in_memory: bool,
    pub is_variadic: bool,
}

impl Plans {
    pub fn make(&mut self, machine: &Machine, features: Features, of: &Signature) -> Result<()> {
        let mut results = Assigner::new(machine, features, &mut self.results);
        of.results.iter().try_for_each(|&param| results.add(param, PassRow::RESULT))?;
        let is_indirect = |own: &Assigned| !matches!(own.way, Way::Pieces(..));
        self.results_in_memory =
            self.results.stack != 0 || self.results.values.iter().any(is_indirect);
        let mut arguments = Assigner::new(machine, features, &mut self.arguments);
        if self.results_in_memory {
            Assigner::new(machine, features, &mut self.results);
            arguments.add(Param::new(Type::P0).passed(Passing::StructReturn), PassRow::FIXED)?;
        }
        self.is_variadic = of.variadic.is_some();
        let fixed = of.variadic.map_or(usize::MAX, |count| count as usize);
        for (at, &param) in of.params.iter().enumerate() {
            arguments.add(param, if at < fixed { PassRow::FIXED } else { PassRow::VARIADIC })?;
        }
        if self.arguments.stack > MAX_STACK {
            return Err(Error::unsupported("the arguments of a call take more than 256 MiB"));
        }
        Ok(())
    }

    /// Whether a C compiler passes such values too. Where others go is each back end's own choice.
    pub fn are_standard(&self, machine: &Machine) -> bool {
        let is_standard = |own: &Assigned| {
            let (ty, bits) = (own.param.ty, machine.target.bits(own.param.ty));
            if !ty.is_vector() {
                return bits <= 2 * 8 * machine.word || ty.is_float();
            }
            let (lanes, lane) = (ty.lanes(), bits / ty.lanes());
            let is_whole =
                matches!(own.way, Way::Pieces(piece, _) if piece.is_vector() || piece.is_float());
            let is_filled =
                lanes.is_power_of_two() && lanes > 1 && bits >= 64 || (lanes, lane) == (3, 32);
            is_whole && is_filled && matches!(lane, 8 | 16 | 32 | 64)
        };
        let results = &self.results.values;
        let are_alike = results.iter().all(|own| own.param.ty == results[0].param.ty);
        let most = if machine.convention.arrays_together && are_alike { 4 } else { 2 };
        !self.results_in_memory
            && (results.len() == 1 || self.results.spots.len() <= most)
            && self.arguments.values.iter().chain(results).all(is_standard)
    }
}

struct Assigner<'a> {
    machine: &'a Machine<'a>,
    features: Features,
    plan: &'a mut Plan,
    /// Whether the current array is on the stack, where its members are packed.
    is_packing: bool,
}

impl<'a> Assigner<'a> {
    fn new(machine: &'a Machine, features: Features, plan: &'a mut Plan) -> Assigner<'a> {
        plan.values.clear();
        plan.spots.clear();
        (plan.taken, plan.stack, plan.align) = ([0; FILES], 0, 1);
        Assigner { machine, features, plan, is_packing: false }
    }

    fn add(&mut self, param: Param, role: u8) -> Result<()> {
        let (convention, first) = (self.machine.convention, self.plan.spots.len());
        self.is_packing &= param.members == 0;
        let own = match param.passing {
            Passing::StructReturn => convention.struct_return,
            Passing::Nest if convention.nest.is_none() => {
                return Err(Error::unsupported("the convention has no register for `nest`"));
            }
            Passing::Nest => convention.nest,
            _ => None,
        };
        let way = match (own.and_then(|reg| self.machine.preg(reg)), param.passing) {
            (Some(reg), _) => {
                self.plan.spots.push(Spot::Register(reg));
                Way::Pieces(Type::P0, Padding::default())
            }
            (_, Passing::ByVal { size, align }) if convention.byval_by_address => {
                self.by_rows(Param::new(Type::P0), role)?;
                Way::BytesByAddress(size, align)
            }
            (_, Passing::ByVal { size, align }) => {
                self.on_stack(
                    size.max(1),
                    align.max(param.stack_align.into()).max(convention.slot),
                );
                Way::Bytes(size, align)
            }
            _ => self.by_rows(param, role)?,
        };
        self.plan.values.push(Assigned { param, way, spots: first..self.plan.spots.len() });
        Ok(())
    }

    fn on_stack(&mut self, size: u32, align: u32) {
        let start = self.plan.stack.next_multiple_of(align.into());
        self.plan.spots.push(Spot::Stack(start as u32));
        (self.plan.stack, self.plan.align) = (start + u64::from(size), self.plan.align.max(align));
    }

    fn by_rows(&mut self, param: Param, role: u8) -> Result<Way> {
        let (machine, ty) = (self.machine, param.ty);
        let bits = machine.target.bits(ty);
        let sort = match (ty.is_vector(), ty.is_float()) {
            (true, _) => PassRow::VECTOR,
            (_, true) => PassRow::FLOAT,
            _ => PassRow::INTEGER,
        };
        for row in machine.table.passes.iter() {
            // A row whose values are all narrower than its vector widens each lane.
            let widens = || row.piece.is_vector() && row.bits.1 < machine.target.bits(row.piece);
            let suits = row.sorts & sort != 0
                && row.roles & role != 0
                && (row.bits.0..=row.bits.1).contains(&bits)
                && (!widens() || has_wider_lanes(machine.target, row.piece, ty))
                && row.without.is_none_or(|feature| !self.features.has(feature));
            if !suits || row.carrier == Carrier::Address && ty == Type::P0 {
                continue;
            }
            if row.carrier == Carrier::Address {
                return self.by_rows(Param::new(Type::P0), role).map(|_| Way::ByAddress);
            }
            let piece = if row.piece == Type::NONE { ty } else { row.piece };
            if self.pieces(row, param, role, piece) {
                let PassRow { ones, align, size, .. } = *row;
                return Ok(Way::Pieces(piece, Padding { ones, align, size }));
            }
        }
        Err(Error::unsupported(format_args!("the convention has no way to pass a {ty}")))
    }

    /// Places a value by a row, unless that leaves it to the next.
    fn pieces(&mut self, row: &PassRow, param: Param, role: u8, piece: Type) -> bool {
        let Machine { target, convention, files, .. } = self.machine;
        let mut left = target.bits(param.ty).div_ceil(target.bits(piece).max(1)) as usize;
        let is_array = convention.arrays_together && param.in_array;
        if let (Carrier::File(file), false) = (row.carrier, self.is_packing) {
            let (taken, file) =
                (&mut self.plan.taken[usize::from(file)], &files[usize::from(file)]);
            let registers = if role == PassRow::RESULT { &file.results } else { &file.arguments };
            let first = if row.even { taken.next_multiple_of(2) } else { *taken };
            let free = registers.get(first..).unwrap_or_default();
            let wanted = left * if is_array { usize::from(param.members).max(1) } else { 1 };
            let is_short = wanted > free.len();
            if is_short && row.or_next {
                return false;
            }
            let given =
                if is_short && (row.together || is_array) { 0 } else { left.min(free.len()) };
            self.plan.spots.extend(free[..given].iter().map(|&reg| Spot::Register(reg)));
            if is_short && (row.uses_up || is_array || free.is_empty()) {
                *taken = registers.len();
            } else if given != 0 {
                *taken = first + given;
            }
            left -= given;
        }
        let is_whole = left * target.bits(piece) as usize >= target.bits(param.ty) as usize;
        let own = target.bits(piece).div_ceil(8).max(row.size);
        for at in 0..left {
            let least = if self.is_packing { own.next_power_of_two() } else { convention.slot };
            let start =
                if at == 0 && is_whole { row.align.max(param.stack_align.into()) } else { 1 };
            self.on_stack(own, least.max(start));
            self.is_packing = is_array;
        }
        true
    }
}
