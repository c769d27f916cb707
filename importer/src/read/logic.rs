//! As much C++ as predicates commonly are: `&&`, `||` and `!` over tests, and tests of a range.

#[derive(Clone, Debug, PartialEq)]
pub enum Logic<T> {
    Is(T),
    Not(Box<Logic<T>>),
    All(Vec<Logic<T>>),
    Any(Vec<Logic<T>>),
}

impl<T> Logic<T> {
    pub fn negated(self) -> Self {
        if let Logic::Not(inner) = self { *inner } else { Logic::Not(Box::new(self)) }
    }

    /// The same with a condition in place of each test.
    pub fn map<U>(&self, each: &mut impl FnMut(&T) -> Option<Logic<U>>) -> Option<Logic<U>> {
        let (parts, join): (_, fn(_) -> _) = match self {
            Logic::Is(test) => return each(test),
            Logic::Not(inner) => return Some(inner.map(each)?.negated()),
            Logic::All(parts) => (parts, Logic::All),
            Logic::Any(parts) => (parts, Logic::Any),
        };
        let mut parts: Vec<_> = parts.iter().map(|part| part.map(each)).collect::<Option<_>>()?;
        if parts.len() == 1 { parts.pop() } else { Some(join(parts)) }
    }

    pub fn holds(&self, test: &impl Fn(&T) -> bool) -> bool {
        match self {
            Logic::Is(own) => test(own),
            Logic::Not(inner) => !inner.holds(test),
            Logic::All(parts) => parts.iter().all(|part| part.holds(test)),
            Logic::Any(parts) => parts.iter().any(|part| part.holds(test)),
        }
    }

    pub fn tests(&self) -> Vec<&T> {
        match self {
            Logic::Is(test) => vec![test],
            Logic::Not(inner) => inner.tests(),
            Logic::All(parts) | Logic::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
        }
    }
}

/// Code without its comments and spaces.
pub fn bare(code: &str) -> String {
    let lines = code.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.flat_map(str::split_whitespace).collect()
}

/// The pieces between the separators that are outside all brackets.
fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        if depth == 0 && at >= start && text[at..].starts_with(separator) {
            pieces.push(&text[start..at]);
            start = at + separator.len();
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn without_brackets(mut text: &str) -> &str {
    while text.starts_with('(') && matches!(split(text, ")")[..], [_, ""]) {
        text = &text[1..text.len() - 1];
    }
    text
}

impl Logic<String> {
    /// Reads [`bare`] code.
    pub fn read(text: &str) -> Self {
        const MAX_BYTES: usize = 2000;
        let text = without_brackets(text);
        if text.len() > MAX_BYTES || split(text, "?").len() > 1 {
            return Logic::Is(text.into());
        }
        for (separator, join) in [("||", Logic::Any as fn(_) -> _), ("&&", Logic::All)] {
            if let parts @ [_, _, ..] = &split(text, separator)[..] {
                return join(parts.iter().map(|part| Self::read(part)).collect());
            }
        }
        match (&split(text, "!=")[..], text.strip_prefix('!')) {
            ([left, right], _) => Logic::Is(format!("{left}=={right}")).negated(),
            (_, Some(inner)) if split(inner, "==").len() == 1 => Self::read(inner).negated(),
            _ => Logic::Is(text.into()),
        }
    }
}

fn number(text: &str) -> Option<i128> {
    let text = without_brackets(text);
    let is_octal = text.len() > 1 && text.starts_with('0');
    let value = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().filter(|_| !is_octal),
    };
    value.map(i128::from)
}

/// That `Imm`, as a cast shows it, is in a range.
struct Test {
    cast: &'static str,
    range: (i128, i128),
}

impl Test {
    const FAR: i128 = 1 << 65;

    fn read(text: &str) -> Option<Test> {
        let plain = |range| Some(Test { cast: "", range });
        if let Some((head, argument)) = text.split_once(">(").filter(|_| text.starts_with("is")) {
            let (function, bits) = head.split_once('<')?;
            let size = 1i128 << bits.parse::<u32>().ok().filter(|bits| (1..64).contains(bits))?;
            let added = match argument.strip_prefix("Imm")?.strip_suffix(')')? {
                "" => 0,
                added => number(added).filter(|_| added.starts_with(['+', '-']))?,
            };
            return match function {
                "isInt" => plain((-size / 2 - added, size / 2 - 1 - added)),
                "isUInt" => plain((-added, size - 1 - added)),
                _ => None,
            };
        }
        if let Some(mask) = text.strip_prefix("Imm==(Imm&").and_then(|rest| rest.strip_suffix(')'))
        {
            return plain((0, number(mask).filter(|&mask| mask >= 0 && mask & (mask + 1) == 0)?));
        }
        let (operator, left, right) = ["==", "<=", ">=", "<", ">"].into_iter().find_map(|own| {
            if let [left, right] = split(text, own)[..] { Some((own, left, right)) } else { None }
        })?;
        let (subject, bound, is_below) = match number(right) {
            Some(bound) => (left, bound, operator.starts_with('<')),
            None => (right, number(left)?, operator.starts_with('>')),
        };
        let casts = ["", "(int64_t)", "(uint64_t)", "(int32_t)", "(uint32_t)"];
        let written = without_brackets(subject).strip_suffix("Imm")?;
        let cast = casts.into_iter().find(|&cast| cast == written)?;
        let strictness = i128::from(operator.len() == 1);
        let range = match (operator, is_below) {
            _ if bound < 0 && cast.starts_with("(u") => return None,
            ("==", _) => (bound, bound),
            (_, true) => (-Self::FAR, bound - strictness),
            (_, false) => (bound + strictness, Self::FAR),
        };
        Some(Test { cast, range })
    }

    fn holds(&self, value: i64) -> bool {
        let seen = match self.cast {
            "(uint64_t)" => (value as u64).into(),
            "(uint32_t)" => (value as u32).into(),
            _ => i128::from(value),
        };
        (self.range.0..=self.range.1).contains(&seen)
    }
}

/// The ranges of `Imm` that an immediate's predicate accepts, if it is simple enough to say. One that
/// looks at 32 bits only is taken to be for numbers of 32 bits.
pub fn ranges(code: &str) -> Option<Vec<(i64, i64)>> {
    let code = bare(code);
    let logic = Logic::read(code.strip_prefix("return")?.strip_suffix(';')?);
    let logic = logic.map(&mut |text| match text.as_str() {
        "true" => Some(Logic::All(Vec::new())),
        "Imm" => Some(Logic::Is(Test { cast: "", range: (0, 0) }).negated()),
        _ => Test::read(text).map(Logic::Is),
    })?;
    let tests = logic.tests();
    let is_narrow = tests.iter().any(|test| test.cast.contains("32"));
    let (least, most) =
        if is_narrow { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) };
    // The answer can change only at these.
    let edges = tests.iter().flat_map(|test| [test.range.0, test.range.1 + 1]);
    let edges = edges.flat_map(|edge| [edge as i64, (edge as i32).into()]).chain([least, 0]);
    let mut edges: Vec<_> = edges.filter(|edge| (least..=most).contains(edge)).collect();
    edges.sort_unstable();
    edges.dedup();
    edges.dedup_by_key(|&mut edge| logic.holds(&|test| test.holds(edge)));
    let ends = edges.iter().skip(1).map(|next| next - 1).chain([most]);
    let runs = edges.iter().copied().zip(ends);
    let runs: Vec<_> = runs.filter(|run| logic.holds(&|test| test.holds(run.0))).collect();
    (!runs.is_empty()).then_some(runs)
}

#[test]
fn simple_tests_become_ranges() {
    let cases: [(&str, &[(i64, i64)]); 11] = [
        ("return isInt<12>(Imm);", &[(-2048, 2047)]),
        ("// Plus one.\n return isUInt<2>(Imm - 1);", &[(1, 4)]),
        ("return ((uint64_t)Imm) < 4;", &[(0, 3)]),
        ("return (((uint32_t)Imm) > 0) && (((uint32_t)Imm) < 33);", &[(1, 32)]),
        ("return Imm == (Imm & 0x1f);", &[(0, 31)]),
        ("return Imm && isInt<5>(Imm);", &[(-16, -1), (1, 15)]),
        ("return (-9 <= Imm && Imm <= -5) || !(Imm != 7);", &[(-9, -5), (7, 7)]),
        ("return (uint64_t)Imm > 5;", &[(i64::MIN, -1), (6, i64::MAX)]),
        ("return isUInt<4>(Imm) && Imm % 2 == 0;", &[]),
        ("return isUInt<4>(Imm >> 1);", &[]),
        ("if (wide) return true; return Imm < 3;", &[]),
    ];
    for (code, expected) in cases {
        assert_eq!(ranges(code).unwrap_or_default(), expected, "{code}");
    }
}
