//! What the functions of the C library and the compiler's do. The prover and the evaluator both
//! learn it by having each call replaced with generic code.

use super::unmodelled::Unmodelled;
use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{
    Bank, Function, Inst, MemOperand, Opcode, Operand, Ordering, Predicate, Reg, SymbolKind, Type,
};

/// A comparison's result for operands that are less, equal, greater and unordered.
type Answers = [Answer; 4];

#[derive(Clone, Copy)]
enum Answer {
    Negative,
    Zero,
    Positive,
    NotZero,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// That of an opcode on the same operands.
    Like(Opcode),
    /// The same, but the last argument is where the second result goes, which has the type of this letter.
    Stores(Opcode, char),
    Comparison(Answers),
    /// These take orderings last, and an integer of at least 32 bits where they store one.
    AtomicLoad,
    AtomicStore,
    CompareExchange,
}

use {Answer::*, Meaning::*};

/// Each function's name, types and meaning.
///
/// The types are the result's and then the arguments'. `F` and `G` are floats, `I` is an integer,
/// `i` and `l` have 32 and 64 bits, `p` is a pointer, `z` a size and `-` nothing. In a name a capital
/// stands for the compiler's word for that type, `~` for the C library's ending for `F`, and `#` for
/// a number of bytes.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, Meaning)] = &[
    ("sqrt~", "FF", Like(G_FSQRT)), ("ceil~", "FF", Like(G_FCEIL)), ("floor~", "FF", Like(G_FFLOOR)),
    ("rint~", "FF", Like(G_FRINT)), ("nearbyint~", "FF", Like(G_FNEARBYINT)),
    ("trunc~", "FF", Like(G_INTRINSIC_TRUNC)), ("round~", "FF", Like(G_INTRINSIC_ROUND)),
    ("roundeven~", "FF", Like(G_INTRINSIC_ROUNDEVEN)), ("fma~", "FFFF", Like(G_FMA)),
    ("llround~", "lF", Like(G_LLROUND)), ("llrint~", "lF", Like(G_INTRINSIC_LLRINT)),
    ("exp~", "FF", Like(G_FEXP)), ("exp2~", "FF", Like(G_FEXP2)), ("exp10~", "FF", Like(G_FEXP10)),
    ("log~", "FF", Like(G_FLOG)), ("log2~", "FF", Like(G_FLOG2)), ("log10~", "FF", Like(G_FLOG10)),
    ("sin~", "FF", Like(G_FSIN)), ("cos~", "FF", Like(G_FCOS)), ("tan~", "FF", Like(G_FTAN)),
    ("asin~", "FF", Like(G_FASIN)), ("acos~", "FF", Like(G_FACOS)), ("atan~", "FF", Like(G_FATAN)),
    ("sinh~", "FF", Like(G_FSINH)), ("cosh~", "FF", Like(G_FCOSH)), ("tanh~", "FF", Like(G_FTANH)),
    ("fmod~", "FFF", Like(G_FREM)), ("pow~", "FFF", Like(G_FPOW)), ("atan2~", "FFF", Like(G_FATAN2)),
    ("ldexp~", "FFi", Like(G_FLDEXP)),
    ("modf~", "FFp", Stores(G_FMODF, 'F')), ("frexp~", "FFp", Stores(G_FFREXP, 'i')),
    ("memcpy", "-ppz", Like(G_MEMCPY)), ("memmove", "-ppz", Like(G_MEMMOVE)), ("memset", "-piz", Like(G_MEMSET)),

    ("__mulI3", "III", Like(G_MUL)), ("__divI3", "III", Like(G_SDIV)), ("__modI3", "III", Like(G_SREM)),
    ("__udivI3", "III", Like(G_UDIV)), ("__umodI3", "III", Like(G_UREM)),
    ("__addF3", "FFF", Like(G_FADD)), ("__subF3", "FFF", Like(G_FSUB)), ("__mulF3", "FFF", Like(G_FMUL)),
    ("__divF3", "FFF", Like(G_FDIV)), ("__negF2", "FF", Like(G_FNEG)), ("__powiF2", "FFi", Like(G_FPOWI)),
    ("__extendGF2", "FG", Like(G_FPEXT)), ("__truncGF2", "FG", Like(G_FPTRUNC)),
    ("__fixFI", "IF", Like(G_FPTOSI)), ("__fixunsFI", "IF", Like(G_FPTOUI)),
    ("__floatIF", "FI", Like(G_SITOFP)), ("__floatunIF", "FI", Like(G_UITOFP)),
    ("__eqF2", "iFF", Comparison([NotZero, Zero, NotZero, NotZero])),
    ("__neF2", "iFF", Comparison([NotZero, Zero, NotZero, NotZero])),
    ("__unordF2", "iFF", Comparison([Zero, Zero, Zero, NotZero])),
    ("__ltF2", "iFF", Comparison([Negative, Zero, Positive, Positive])),
    ("__leF2", "iFF", Comparison([Negative, Zero, Positive, Positive])),
    ("__gtF2", "iFF", Comparison([Negative, Zero, Positive, Negative])),
    ("__geF2", "iFF", Comparison([Negative, Zero, Positive, Negative])),

    ("__atomic_load_#", "Ipi", AtomicLoad), ("__atomic_store_#", "-pIi", AtomicStore),
    ("__atomic_compare_exchange_#", "-ppIii", CompareExchange),
];

/// C's number for the strongest ordering, which is the only one that is modelled.
const SEQ_CST: i128 = 5;

fn mode(ty: Type) -> &'static str {
    match (ty.is_float(), ty.scalar_bits()) {
        (true, Some(16)) => "hf",
        (true, Some(32)) => "sf",
        (true, Some(64)) => "df",
        (true, Some(80)) => "xf",
        (true, Some(128)) => "tf",
        (false, Some(32)) => "si",
        (false, Some(64)) => "di",
        (false, Some(128)) => "ti",
        _ => "?",
    }
}

/// Whether a target has registers for the floats of 80 bits, and so calls those `long double`.
pub fn has_extended_floats(target: &Target) -> bool {
    target.table().kinds.iter().any(|kind| kind.ty == Type::F80.plain())
}

/// What a call means, if its name is known and suits the types of its result and arguments, and the
/// size in that name.
fn meaning(target: &Target, name: &str, types: &[Type]) -> Option<(Meaning, u32)> {
    let bytes = [16, 1, 2, 4, 8].into_iter().find(|bytes| name.ends_with(&format!("_{bytes}")));
    let is_called = |&&(pattern, letters, meaning): &&(&str, &str, Meaning)| {
        let bound = |letter| letters.find(letter).and_then(|at| types.get(at).copied());
        let least = if matches!(meaning, AtomicLoad) { 8 } else { 32 };
        let fits = |(letter, &ty): (char, &Type)| match letter {
            'I' if pattern.ends_with('#') => Some(ty.0) == bytes.map(|own| least.max(8 * own)),
            'F' | 'G' | 'I' => bound(letter) == Some(ty) && ty.is_float() == (letter != 'I'),
            'i' => ty == Type::S32,
            'l' => ty == Type::S64,
            'p' => ty == Type::P0,
            'z' => ty.0 == target.bits(Type::P0),
            _ => ty == Type::NONE,
        };
        let ends: &[&str] = match bound('F').map(mode) {
            Some("sf") => &["f"],
            Some("xf") => &["l"],
            Some("tf") if has_extended_floats(target) => &["f128"],
            Some("tf") => &["l", "f128"],
            Some("hf") => &["f16"],
            _ => &[""],
        };
        let spelt = |end: &&str| {
            let piece = |letter| match letter {
                '~' => end.to_string(),
                '#' => bytes.unwrap_or(0).to_string(),
                'F' | 'G' | 'I' => bound(letter).map_or("?", mode).into(),
                _ => letter.to_string(),
            };
            pattern.chars().map(piece).collect::<String>() == name
        };
        letters.len() == types.len()
            && letters.chars().zip(types).all(fits)
            && ends.iter().any(spelt)
    };
    FUNCTIONS.iter().find(is_called).map(|own| (own.2, 8 * bytes.unwrap_or(0)))
}

/// A copy of `function` with generic code in place of each call. A value may be passed in several
/// registers, whose types are those in `typed`: the same function before it was selected.
pub fn without_calls(
    target: &Target,
    function: &Function,
    typed: &Function,
) -> Result<Function, Unmodelled> {
    let mut copy = function.clone();
    for call in function.all_insts().filter(|&inst| function.opcode(inst) == G_CALL) {
        let name = match function.symbol_of(function.inputs(call)[0]).map(|symbol| symbol.kind) {
            Some(SymbolKind::External(name)) => function.text(name).trim_start_matches('&'),
            _ => "",
        };
        let position = copy.after(call);
        copy.erase(call);
        let mut body = Body { target, function: &mut copy, position };
        let known = body.replace(name, call, function, typed);
        known.ok_or_else(|| Unmodelled(format!("nothing is known of such a call of `{name}`")))?;
    }
    Ok(copy)
}

/// Builds code before an instruction.
struct Body<'a> {
    target: &'a Target,
    function: &'a mut Function,
    position: Inst,
}

impl Body<'_> {
    fn build(
        &mut self,
        opcode: Opcode,
        types: &[Type],
        inputs: &[Operand],
    ) -> (Inst, Vec<Operand>) {
        let new = |&ty: &Type| self.function.add_reg(self.target, ty, Bank::NONE);
        let defs: Vec<Reg> = types.iter().map(new).collect();
        let operands: Vec<_> = defs.iter().map(|&def| Operand::def(def)).collect();
        let inst = self.function.insert(self.position, opcode, &[&operands, inputs].concat());
        (inst, defs.into_iter().map(Operand::reg).collect())
    }

    fn op(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
        self.build(opcode, &[ty], inputs).1[0]
    }

    /// Gives the value that is read, if one is.
    fn access(
        &mut self,
        (opcode, ordering): (Opcode, Ordering),
        ty: Type,
        inputs: &[Operand],
    ) -> Option<Operand> {
        let (inst, results) = self.build(opcode, &[ty][..usize::from(opcode != G_STORE)], inputs);
        let bits = self.target.bits(ty);
        let align_log2 = if ordering == Ordering::NotAtomic { 0 } else { (bits / 8).ilog2() as u8 };
        let memory = MemOperand { bits, ordering, align_log2, ..MemOperand::default() };
        self.function.set_memory(inst, &[memory]);
        results.first().copied()
    }

    fn replace(&mut self, name: &str, call: Inst, old: &Function, typed: &Function) -> Option<()> {
        let signature = old.signature_of(old.inputs(call)[1])?;
        let result = signature.results.first().map_or(Type::NONE, |own| own.ty);
        let params = signature.params.iter().map(|own| own.ty);
        let types: Vec<_> = [result].into_iter().chain(params).collect();
        let (meaning, bits) = meaning(self.target, name, &types)?;
        let target = self.target;
        let width = |operand: &Operand| Some(target.bits(typed.reg_of(*operand)?.ty()));

        let mut pieces = old.inputs(call).iter().zip(typed.inputs(call)).skip(2);
        let (mut arguments, mut is_strongest) = (Vec::new(), true);
        for &ty in &types[1..] {
            let (mut parts, mut total) = (Vec::new(), 0);
            while total < target.bits(ty) {
                let (&piece, like) = pieces.next()?;
                parts.push(self.op(COPY, Type::scalar(width(like)?)?, &[piece]));
                total += width(like)?;
                let is_ordering = bits != 0 && arguments.len() >= ordering_place(meaning);
                is_strongest &= !is_ordering || constant_in(typed, *like) == Some(SEQ_CST);
            }
            let whole = match parts[..] {
                [only] => only,
                _ => self.op(G_MERGE_VALUES, Type::scalar(total)?, &parts),
            };
            arguments.push(self.op(COPY, ty, &[whole]));
        }
        is_strongest.then_some(())?;
        let Some(mut value) = self.compute(meaning, &types, &arguments, bits) else {
            return Some(());
        };
        if old.properties.selected {
            value = self.op(G_FREEZE, result, &[value]);
        }
        let widths = typed.defs(call).iter().map(width).collect::<Option<Vec<_>>>()?;
        let mut parts = vec![self.op(COPY, Type::scalar(widths.iter().sum())?, &[value])];
        if widths.len() > 1 {
            let types = vec![Type::scalar(widths[0])?; widths.len()];
            parts = self.build(G_UNMERGE_VALUES, &types, &parts).1;
        }
        for (&def, part) in old.defs(call).iter().zip(parts) {
            self.function.insert(self.position, COPY, &[def, part]);
        }
        Some(())
    }

    /// Builds what a function does, and gives its result if it has one.
    fn compute(
        &mut self,
        meaning: Meaning,
        types: &[Type],
        arguments: &[Operand],
        bits: u32,
    ) -> Option<Operand> {
        use Ordering::{NotAtomic, SeqCst};
        let (result, accessed) = (types[0], Type(bits));
        match meaning {
            Like(opcode) => {
                let results = &types[..usize::from(result != Type::NONE)];
                self.build(opcode, results, arguments).1.first().copied()
            }
            Stores(opcode, letter) => {
                let second = if letter == 'F' { result } else { Type::S32 };
                let (_, results) = self.build(opcode, &[result, second], &arguments[..1]);
                self.access((G_STORE, NotAtomic), second, &[results[1], arguments[1]]);
                Some(results[0])
            }
            Comparison(answers) => Some(self.compare(answers, arguments[0], arguments[1])),
            AtomicLoad => self.access((G_LOAD, SeqCst), accessed, &arguments[..1]),
            AtomicStore => self.access((G_STORE, SeqCst), accessed, &[arguments[1], arguments[0]]),
            CompareExchange => {
                let expected = self.access((G_LOAD, NotAtomic), accessed, &arguments[1..2])?;
                let inputs = [arguments[0], expected, self.op(COPY, accessed, &arguments[2..3])];
                let found = self.access((G_ATOMIC_CMPXCHG, SeqCst), accessed, &inputs)?;
                self.access((G_STORE, NotAtomic), accessed, &[found, arguments[1]])
            }
        }
    }

    fn compare(&mut self, answers: Answers, a: Operand, b: Operand) -> Operand {
        const OEQ: Predicate = Predicate(1);
        const OGT: Predicate = Predicate(2);
        const OLT: Predicate = Predicate(4);
        let int = Type::S32;
        let [zero, one, least, greatest] =
            [0, 1, i32::MIN, i32::MAX].map(|own| self.op(G_CONSTANT, int, &[Operand::int(own)]));
        let any = self.op(G_IMPLICIT_DEF, int, &[]);
        let any = self.op(G_FREEZE, int, &[any]);
        let size = self.op(G_AND, int, &[any, greatest]);
        let [less, equal, greater, unordered] = answers.map(|answer| match answer {
            Negative => self.op(G_OR, int, &[any, least]),
            Zero => zero,
            Positive => self.op(G_UMAX, int, &[size, one]),
            NotZero => self.op(G_UMAX, int, &[any, one]),
        });
        let ordered = [(OLT, less), (OEQ, equal), (OGT, greater)];
        ordered.into_iter().fold(unordered, |otherwise, (predicate, answer)| {
            let holds = self.op(G_FCMP, Type::S1, &[Operand::predicate(predicate), a, b]);
            self.op(G_SELECT, int, &[holds, answer, otherwise])
        })
    }
}

/// Where the orderings start among an atomic function's arguments.
fn ordering_place(meaning: Meaning) -> usize {
    match meaning {
        AtomicLoad => 1,
        AtomicStore => 2,
        _ => 3,
    }
}

fn constant_in(function: &Function, operand: Operand) -> Option<i128> {
    let def = function.reg_of(operand)?.def().filter(|&def| function.opcode(def) == G_CONSTANT)?;
    function.number(function.inputs(def)[0])
}
