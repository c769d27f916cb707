//! Reads the match table that `-gen-global-isel` writes when it is told not to optimise.

use super::pattern::{Built, Form, Matched, ORDERINGS, Operand, Pattern, Test, Type, Value};
use super::records::Records;
use crate::Map;

/// What stands before the rows.
pub const START: &str = "MatchTable0[] = {";

#[derive(Default)]
pub struct Table<'a> {
    /// In the order in which LLVM tries them.
    pub patterns: Vec<Pattern<'a>>,
    /// The C++ of each predicate on features, those for hardware modes among them.
    pub conditions: Map<&'a str, &'a str>,
}

struct Reader<'a, 'r> {
    records: &'r Records<'a>,
    /// The predicates in each named set.
    sets: Map<&'a str, Vec<&'a str>>,
    pattern: Pattern<'a>,
}

impl<'a> Table<'a> {
    pub fn read(text: &'a str, records: &Records<'a>) -> Self {
        let (head, rows) = text.split_once(START).unwrap_or_default();
        let mut table = Table::default();
        let mut reader = Reader { records, sets: Map::default(), pattern: Pattern::default() };
        let predicate = |word: &'a str| word.strip_prefix("Feature_")?.strip_suffix("Bit");
        let lines = || head.lines().map(str::trim);
        let names = lines()
            .filter_map(|line| line.strip_suffix(',').filter(|_| line.starts_with("GIFBS_")));
        let sets = lines().filter_map(|line| line.strip_prefix('{')?.strip_suffix(", },"));
        let sets = sets.map(|set| set.split(", ").filter_map(predicate).collect());
        reader.sets = names.skip(1).zip(sets).collect();
        for (at, found) in head.match_indices(")\n    Features.set(") {
            let code = head[..at].rsplit_once("\n  if (").map(|(_, code)| code);
            let name = head[at + found.len()..].split(')').next().and_then(predicate);
            table.conditions.extend(name.zip(code));
        }
        for line in rows.lines().take_while(|line| !line.starts_with("  };")) {
            let Some((_, row)) = line.split_once("*/") else { continue };
            let row = row.trim_start();
            if row.starts_with("// Label") {
                reader.pattern.add_to_pointers();
                table.patterns.push(std::mem::take(&mut reader.pattern));
            } else if reader.row(row).is_none() {
                reader.pattern.unread.get_or_insert(row);
            }
        }
        table
    }
}

/// An operation and its arguments. A number of several bytes is `/* 191(*/0xBF, 0x01/*)*/`.
fn words(code: &str) -> Vec<&str> {
    let (mut all, mut pieces) = (Vec::new(), code.split(','));
    while let Some(piece) = pieces.next() {
        match piece.split_once("(*/") {
            Some((number, _)) => {
                all.extend(number.rsplit(' ').next());
                pieces.find(|byte| byte.contains("/*)*/"));
            }
            None => all.extend(Some(word(piece)).filter(|own| !own.is_empty())),
        }
    }
    all
}

/// An argument without its comments, casts and namespace.
fn word(text: &str) -> &str {
    let text = text.rsplit_once("*/").map_or(text, |(_, rest)| rest).trim();
    let text = text.trim_end_matches(')');
    &text[text.rfind(['(', ':']).map_or(0, |at| at + 1)..]
}

fn number(word: &str) -> Option<i64> {
    word.parse().ok().or_else(|| Some(word.strip_suffix('u')?.parse::<u64>().ok()? as i64))
}

/// The rules' name of a type. TableGen's has the width of a pointer too.
fn type_name(word: &str) -> Option<&str> {
    let name = word.strip_prefix("GILLT_")?;
    Some(if name.contains('p') { name.split('s').next()? } else { name })
}

fn test(word: &str) -> Option<Test<'_>> {
    let (sort, record) = word.strip_prefix("GICXXPred_")?.split_once("_Predicate_")?;
    Some(Test { sort, record })
}

impl<'a> Reader<'a, '_> {
    fn row(&mut self, row: &'a str) -> Option<()> {
        if let Some(comment) = row.strip_prefix("// ") {
            if let Some((inst, name)) =
                comment.strip_prefix("MIs[").and_then(|own| own.split_once("] "))
            {
                let name = if name.starts_with("Operand ") { "" } else { name };
                self.inst(inst)?.operands.push(Operand { name, ..Operand::default() });
            } else if comment.contains("  =>  ") {
                self.pattern.source = comment;
            }
            return Some(());
        }
        let (code, name) = row.split_once(", // ").unwrap_or((row, ""));
        let mut words = words(code);
        let (sort, operation) = words.first()?.split_once('_')?;
        // Short forms leave out the number of the root.
        let (operation, roots) = match operation {
            "RootCheckType" | "RootCheckRegBankForClass" => (&operation["Root".len()..], 1),
            "BuildRootMI" => ("BuildMI", 1),
            "RootToRootCopy" => ("Copy", 2),
            _ => (operation, 0),
        };
        words.splice(..1, std::iter::repeat_n("0", roots));
        if sort == "GIM" {
            self.check(operation, &words)
        } else {
            self.action(operation, &words, name)
        }
    }

    fn inst(&mut self, number: &str) -> Option<&mut Matched<'a>> {
        let (number, all): (usize, _) = (number.parse().ok()?, &mut self.pattern.matched);
        all.extend((number == all.len()).then(Matched::default));
        all.get_mut(number)
    }

    fn operand(&mut self, inst: &str, operand: &str) -> Option<&mut Operand<'a>> {
        self.inst(inst)?.operands.get_mut(operand.parse::<usize>().ok()?)
    }

    fn check(&mut self, operation: &str, words: &[&'a str]) -> Option<()> {
        let through = operation.ends_with("IgnoreCopies");
        match (operation.trim_end_matches("IgnoreCopies"), words) {
            ("Try" | "Reject" | "CheckNumOperands" | "CheckIsSafeToFold" | "CheckIsMBB", _) => {}
            ("RecordNamedOperand" | "CheckOpcodeIsEither", _) => {}
            ("CheckFeatures", [set]) => self.pattern.predicates = self.sets.get(set)?.clone(),
            ("RecordInsn", [new, inst, at]) => {
                self.inst(new)?;
                let operand = self.operand(inst, at)?;
                (operand.form, operand.through) = (Form::Result(new.parse().ok()?), through);
            }
            ("CheckIsSameOperand", [inst, at, other, other_at]) => {
                let form = Form::Same((other.parse().ok()?, other_at.parse().ok()?));
                let operand = self.operand(inst, at)?;
                (operand.form, operand.through) = (form, through);
            }
            ("CheckComplexPattern", [inst, at, number, name]) => {
                let matcher = self.records.get(name.strip_prefix("GICP_")?)?;
                let complex = self.records.get(matcher.raw("SelDAGEquivalent"))?;
                let results = complex.number("NumOperands").unwrap_or(0) as usize;
                self.operand(inst, at)?.form =
                    Form::Complex(number.parse().ok()?, complex.name, results);
            }
            (_, [inst, rest @ ..]) => check_inst(self.inst(inst)?, operation, rest)?,
            _ => return None,
        }
        Some(())
    }

    fn action(&mut self, operation: &str, words: &[&'a str], name: &'a str) -> Option<()> {
        let index = |word: &str| word.parse::<usize>().ok();
        let place = |inst, at| index(inst).zip(index(at));
        let part = |whole, index| Value::Part(Box::new(whole), index);
        let pattern = &mut self.pattern;
        let values = match (operation, words) {
            // The declarations of the instructions say all of this.
            (
                "AddImplicitDef" | "AddImplicitUse" | "SetImplicitDefDead" | "MergeMemOperands",
                _,
            )
            | ("ConstrainSelectedInstOperands" | "RootConstrainSelectedInstOperands", _)
            | ("Done" | "EraseRootFromParent_Done", _) => return Some(()),
            ("MakeTempReg", [number, ty]) => {
                pattern.temporaries.push((index(number)?, type_name(ty)?));
                return Some(());
            }
            ("BuildMI", [number, opcode]) | ("MutateOpcode", [number, "0", opcode]) => {
                pattern.built.push(Built { number: index(number)?, opcode, ..Built::default() });
                let kept = if operation == "BuildMI" {
                    0
                } else {
                    pattern.matched.first()?.operands.len()
                };
                (0..kept).map(|at| Value::Matched((0, at))).collect()
            }
            ("ConstrainOperandRC", [_, _, _]) => Vec::new(),
            ("Copy", [_, inst, at]) => vec![Value::Matched(place(inst, at)?)],
            ("CopyConstantAsSImm" | "CopyFConstantAsFPImm", [_, inst]) => {
                vec![Value::Matched((index(inst)?, 1))]
            }
            ("CopySubReg", [_, inst, at, sub]) => {
                vec![part(Value::Matched(place(inst, at)?), *sub)]
            }
            // To give the zero register for a constant 0 is the work of a fragment.
            ("CopyOrAddZeroReg", [_, inst, at, _]) => {
                let number = usize::MAX - index(at)? - index(inst)? * usize::from(u16::MAX);
                let operand =
                    pattern.matched.get_mut(index(inst)?)?.operands.get_mut(index(at)?)?;
                (operand.form == Form::Any).then_some(())?;
                operand.form = Form::Complex(number, "RegisterOrZero", 1);
                vec![Value::Complex(number, 0)]
            }
            ("AddImm", [_, value]) => vec![Value::Number(number(value)?)],
            ("AddImm8", [_, value]) => vec![Value::Number((number(value)? as i8).into())],
            ("AddRegister", [_, register, ..]) => {
                vec![Value::Register(Some(*register).filter(|&own| own != "NoRegister"))]
            }
            ("AddTempRegister" | "AddSimpleTempRegister", [_, number, ..]) => {
                vec![Value::Temporary(index(number)?)]
            }
            ("AddTempSubRegister", [_, number, _, sub]) => {
                vec![part(Value::Temporary(index(number)?), *sub)]
            }
            ("ComplexRenderer", [_, number]) => {
                let number = index(number)?;
                let results = pattern.operands().find_map(|operand| match operand.form {
                    Form::Complex(own, _, results) if own == number => Some(results),
                    _ => None,
                });
                (0..results?).map(|at| Value::Complex(number, at)).collect()
            }
            ("ComplexSubOperandRenderer", [_, number, at]) => {
                vec![Value::Complex(index(number)?, index(at)?)]
            }
            ("ComplexSubOperandSubRegRenderer", [_, number, at, sub]) => {
                vec![part(Value::Complex(index(number)?, index(at)?), *sub)]
            }
            ("CustomRenderer" | "CustomOperandRenderer", [_, inst, at @ .., renderer]) => {
                let at = at.first().and_then(|at| index(at));
                vec![Value::Rendered(renderer.strip_prefix("GICR_")?, index(inst)?, at)]
            }
            _ => return None,
        };
        let built = pattern.built.iter_mut().find(|built| Some(built.number) == index(words[0]))?;
        if let ("ConstrainOperandRC", [_, at, class]) = (operation, words) {
            built.classes.push((index(at)?, class.strip_suffix("RegClassID")?));
        }
        built.operands.extend(values.into_iter().map(|value| (value, name)));
        Some(())
    }
}

fn check_inst<'a>(inst: &mut Matched<'a>, operation: &str, words: &[&'a str]) -> Option<()> {
    let operation = operation.strip_prefix("Check")?;
    match (operation, words) {
        ("Opcode", [opcode]) => inst.opcode = opcode,
        ("HasNoUse", []) => inst.uses = Some(0),
        ("HasOneUse", []) => inst.uses = Some(1),
        ("IsBuildVectorAllZeros", []) => inst.splat = Some(0),
        ("IsBuildVectorAllOnes", []) => inst.splat = Some(-1),
        ("MemorySizeEqualTo", [_, bytes]) => inst.access.bytes = Some(number(bytes)?),
        ("MemorySizeEqualToLLT", [_, "0"]) => inst.access.is_whole = true,
        ("MemorySizeLessThanLLT", [_, "0"]) => inst.access.is_narrower = true,
        ("MemoryAlignment", [_, least]) => inst.access.align = Some(number(least)?),
        ("MemoryAddressSpace", [_, _, spaces @ ..]) => {
            inst.access.spaces = spaces.iter().map(|space| number(space)).collect::<Option<_>>()?
        }
        (_, [bound]) if operation.starts_with("AtomicOrdering") => {
            let bound = ORDERINGS.iter().position(|ordering| ordering.0 == *bound)?;
            for (own, (_, _, covered)) in ORDERINGS.iter().enumerate() {
                let is_accepted = match &operation["AtomicOrdering".len()..] {
                    "" => own == bound,
                    "OrStrongerThan" => covered >> bound & 1 == 1,
                    _ => own != bound && ORDERINGS[bound].2 >> own & 1 == 1,
                };
                inst.access.refused_orderings |= u8::from(!is_accepted) << own;
            }
        }
        (_, [name]) if operation.ends_with("Predicate") => inst.tests.push(test(name)?),
        (_, [at, rest @ ..]) => {
            check_operand(inst.operands.get_mut(at.parse::<usize>().ok()?)?, operation, rest)?
        }
        _ => return None,
    }
    Some(())
}

fn check_operand<'a>(operand: &mut Operand<'a>, operation: &str, words: &[&'a str]) -> Option<()> {
    match (operation, words) {
        ("Type", [ty]) => operand.ty = Some(Type::Exact(type_name(ty)?)),
        ("PointerToAny", [bits]) => operand.ty = Some(Type::Pointer(bits.parse().ok()?)),
        ("RegBankForClass", [class]) => operand.class = Some(class.strip_suffix("RegClassID")?),
        ("ConstantInt", [value]) => operand.form = Form::Constant(number(value)?),
        ("ConstantInt8", [value]) => operand.form = Form::Constant((number(value)? as i8).into()),
        ("LiteralInt", [value]) => operand.form = Form::Immediate(Some(number(value)?)),
        ("IsImm", []) => operand.form = Form::Immediate(None),
        ("CmpPredicate", [name]) => operand.form = Form::Predicate(name.split_once('_')?.1),
        ("IntrinsicID", [name]) => operand.form = Form::Intrinsic(name),
        ("ImmOperandPredicate" | "LeafOperandPredicate", [name]) => operand.tests.push(test(name)?),
        _ => return None,
    }
    Some(())
}
