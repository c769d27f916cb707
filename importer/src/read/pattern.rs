//! One rule of TableGen's match table: its types inferred, and its fragments expanded.

/// The number of a matched instruction, and of one of its operands.
pub type Place = (usize, usize);

#[derive(Default)]
pub struct Pattern<'a> {
    /// The pattern and its result, as TableGen prints them.
    pub source: &'a str,
    pub predicates: Vec<&'a str>,
    /// The root comes first.
    pub matched: Vec<Matched<'a>>,
    /// In the order of building, so the one that replaces the root comes last.
    pub built: Vec<Built<'a>>,
    /// The type of each new register.
    pub temporaries: Vec<(usize, &'a str)>,
    /// A line of the table that was not understood.
    pub unread: Option<&'a str>,
}

#[derive(Default)]
pub struct Matched<'a> {
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
    pub access: Access,
    /// How many uses its result must have.
    pub uses: Option<i64>,
    /// Tests in C++ of the instruction, or of the constant that it is.
    pub tests: Vec<Test<'a>>,
    /// The constant in each of its lanes.
    pub splat: Option<i64>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Access {
    pub bytes: Option<i64>,
    pub is_whole: bool,
    pub is_narrower: bool,
    /// A bit for each of [`ORDERINGS`] that is ruled out.
    pub refused_orderings: u8,
    pub align: Option<i64>,
    pub spaces: Vec<i64>,
}

/// As LLVM and as the rules name them, each with a bit for every ordering that it is at least as strong as.
pub const ORDERINGS: [(&str, &str, u8); 7] = [
    ("NotAtomic", "not_atomic", 0b1),
    ("Unordered", "unordered", 0b11),
    ("Monotonic", "monotonic", 0b111),
    ("Acquire", "acquire", 0b1111),
    ("Release", "release", 0b1_0111),
    ("AcquireRelease", "acq_rel", 0b11_1111),
    ("SequentiallyConsistent", "seq_cst", 0b111_1111),
];

/// A predicate in C++.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    /// What it is given: `I64`, `APInt`, `APFloat`, `MI` or `MO`.
    pub sort: &'a str,
    pub record: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Exact(&'a str),
    /// Any pointer of so many bits, or of any width for 0.
    Pointer(u32),
}

#[derive(Default)]
pub struct Operand<'a> {
    pub name: &'a str,
    pub ty: Option<Type<'a>>,
    /// It is in the bank of this class.
    pub class: Option<&'a str>,
    pub form: Form<'a>,
    pub tests: Vec<Test<'a>>,
    /// Whether to look behind copies.
    pub through: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form<'a> {
    #[default]
    Any,
    /// The result of this matched instruction.
    Result(usize),
    /// A register that holds this constant.
    Constant(i64),
    /// An immediate operand, with any value or this one.
    Immediate(Option<i64>),
    Predicate(&'a str),
    Intrinsic(&'a str),
    Same(Place),
    /// The number that this use of a complex pattern has, its name, and how many results it gives.
    Complex(usize, &'a str, usize),
}

#[derive(Default)]
pub struct Built<'a> {
    pub number: usize,
    pub opcode: &'a str,
    /// Its results and then its inputs, each with the name that the pattern has for it.
    pub operands: Vec<(Value<'a>, &'a str)>,
    /// The classes that some of them are put in.
    pub classes: Vec<(usize, &'a str)>,
}

#[derive(Clone, PartialEq)]
pub enum Value<'a> {
    Matched(Place),
    Temporary(usize),
    Number(i64),
    Register(Option<&'a str>),
    /// A subregister, by the name or number of its index.
    Part(Box<Value<'a>>, &'a str),
    /// A use of a complex pattern, and one of its results.
    Complex(usize, usize),
    /// What a renderer makes of an instruction, or of one of its operands.
    Rendered(&'a str, usize, Option<usize>),
}

impl<'a> Pattern<'a> {
    pub fn operands(&self) -> impl Iterator<Item = &Operand<'a>> {
        self.matched.iter().flat_map(|inst| &inst.operands)
    }

    pub fn operand(&self, (inst, operand): Place) -> Option<&Operand<'a>> {
        self.matched.get(inst)?.operands.get(operand)
    }

    /// SelectionDAG has no pointers, so its `add` stands for `G_PTR_ADD` too. TableGen misses that.
    pub fn add_to_pointers(&mut self) {
        let sum = |operand: &Operand<'a>| match (operand.form, operand.ty) {
            (Form::Result(inst), Some(ty @ Type::Pointer(_))) => Some((inst, ty)),
            _ => None,
        };
        for (inst, ty) in Vec::from_iter(self.operands().filter_map(sum)) {
            if let ("G_ADD", [_, first, Operand { form: Form::Any, .. }]) =
                (self.matched[inst].opcode, &self.matched[inst].operands[..])
                && matches!(first.form, Form::Result(_))
            {
                self.swap_inputs(inst);
            }
            let inst = &mut self.matched[inst];
            if let ("G_ADD", [result, base @ Operand { form: Form::Any, .. }, _]) =
                (inst.opcode, &mut inst.operands[..])
            {
                (inst.opcode, result.ty, base.ty) = ("G_PTR_ADD", Some(ty), Some(ty));
            }
        }
    }

    /// Exchanges the two inputs of a matched instruction.
    fn swap_inputs(&mut self, inst: usize) {
        let swap = |own: usize, at: &mut usize| {
            if own == inst && *at > 0 {
                *at = 3 - *at;
            }
        };
        self.matched[inst].operands.swap(1, 2);
        for operand in self.matched.iter_mut().flat_map(|inst| &mut inst.operands) {
            if let Form::Same((own, at)) = &mut operand.form {
                swap(*own, at);
            }
        }
        for (value, _) in self.built.iter_mut().flat_map(|built| &mut built.operands) {
            let value = if let Value::Part(whole, _) = value { &mut **whole } else { value };
            if let Value::Matched((own, at)) | Value::Rendered(_, own, Some(at)) = value {
                swap(*own, at);
            }
        }
    }

    /// Whether LLVM calls C++ to match or build it, other than to test features.
    pub fn needs_code(&self) -> bool {
        let is_complex = |operand: &Operand| matches!(operand.form, Form::Complex(..));
        let mut values = self.built.iter().flat_map(|built| &built.operands);
        self.matched.iter().any(|inst| !inst.tests.is_empty())
            || self.operands().any(|operand| is_complex(operand) || !operand.tests.is_empty())
            || values.any(|value| matches!(value.0, Value::Rendered(..)))
    }

    /// Its source, without the inferred types.
    pub fn shown(&self) -> String {
        let mut pieces = self.source.split(":{ ");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |all, piece| all + piece.split_once(" }").map_or(piece, |own| own.1))
    }
}

impl<'a> Matched<'a> {
    pub fn intrinsic(&self) -> Option<&'a str> {
        let name = |operand: &Operand<'a>| match operand.form {
            Form::Intrinsic(name) => Some(name),
            _ => None,
        };
        self.operands.iter().find_map(name)
    }

    /// The positions of its operands, without the one that names an intrinsic.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&at| !matches!(self.operands[at].form, Form::Intrinsic(_)))
    }
}
