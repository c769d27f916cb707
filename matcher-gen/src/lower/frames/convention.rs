//! `Convention` and `Pass`.

use super::super::Lowerer;
use super::super::terms::{Checked, Options, fault};
use super::power_of_two;
use crate::source::{Term, TermKind};
use matcher_runtime::ir::{PhysReg, Type};
use matcher_runtime::table::{Carrier, ConventionRow, Feature, PassRow, VaField};

const OPTIONS: [&str; 14] = [
    "arguments",
    "results",
    "kept",
    "slot",
    "struct_return",
    "returns_struct_address",
    "nest",
    "tail_callee",
    "exception",
    "counts",
    "arrays_together",
    "byval_by_address",
    "va_list",
    "without",
];

const PASS_OPTIONS: [&str; 9] =
    ["for", "without", "together", "even", "uses_up", "or_next", "ones", "align", "size"];

const SORTS: [(&str, u8); 3] =
    [("integer", PassRow::INTEGER), ("float", PassRow::FLOAT), ("vector", PassRow::VECTOR)];

const ROLES: [(&str, u8); 3] =
    [("fixed", PassRow::FIXED), ("variadic", PassRow::VARIADIC), ("results", PassRow::RESULT)];

fn set_of(term: &Term, what: &str, choices: &[(&str, u8)]) -> Checked<u8> {
    term.items().iter().try_fold(0, |all, item| Ok(all | item.expect_choice(what, choices)?))
}

fn pair<'a>(options: Options<'a>, key: &str, usage: &str) -> Checked<Option<&'a [Term; 2]>> {
    let both = |term: &'a Term| {
        term.items().try_into().or_else(|_| fault(term.span, format!("expected `{usage}`")))
    };
    options.get(key).map(both).transpose()
}

impl Lowerer {
    pub(in crate::lower) fn convention(&mut self, term: &Term) -> Checked<()> {
        let ([], options) = term.expect_form("Convention({options})", &OPTIONS)?;
        if !self.model.frames.conventions.is_empty() {
            return fault(term.span, "the convention is already declared");
        }
        for key in ["arguments", "results"] {
            for (bank, listed) in options.map(key)? {
                let file = self.file(bank)?;
                let own = listed.items().iter().map(|name| self.register_in(file, name));
                let run = own.collect::<Checked<_>>().map(|own| self.add_registers(own))?;
                let row = &mut self.model.frames.files[usize::from(file)];
                *(if key == "results" { &mut row.results } else { &mut row.arguments }) = run;
            }
        }
        let fields = options.list("va_list").iter().map(|field| self.va_field(field));
        self.model.frames.va_fields = fields.collect::<Checked<_>>()?;
        let kept = self.add_registers(self.names.register_list(options.list("kept"))?);
        let general = |name: &Term| self.register_in(0, name);
        let optional = |key| options.get(key).map(general).transpose();
        let exception = match pair(options, "exception", "[register, register]")? {
            Some([first, second]) => Some((general(first)?, general(second)?)),
            None => None,
        };
        let counts = match pair(options, "counts", "(register, bank)")? {
            Some([reg, bank]) => Some((general(reg)?, self.file(bank)?)),
            None => None,
        };
        let word = self.model.bits(Type::P0).div_ceil(8).next_power_of_two();
        let row = ConventionRow {
            kept,
            slot: power_of_two(options, "slot", word)?,
            struct_return: optional("struct_return")?,
            returns_struct_address: options.flag("returns_struct_address", false)?,
            nest: optional("nest")?,
            tail_callee: optional("tail_callee")?,
            exception,
            counts,
            arrays_together: options.flag("arrays_together", false)?,
            byval_by_address: options.flag("byval_by_address", false)?,
            without: self.without(options)?,
        };
        self.model.frames.conventions.push(row);
        Ok(())
    }

    fn without(&self, options: Options) -> Checked<Option<Feature>> {
        let feature = |name| self.names.find(&self.names.features, name).copied();
        options.get("without").map(feature).transpose()
    }

    /// The one of a file's registers that a register overlaps.
    fn register_in(&self, file: u8, name: &Term) -> Checked<PhysReg> {
        let whole = self.model.register(self.named_register(name)?).whole;
        let exists = usize::from(file) < self.model.frames.files.len();
        let listed = exists
            .then(|| self.registers_of(file))
            .into_iter()
            .flatten()
            .copied()
            .find(|&own| self.model.register(own).whole == whole);
        listed.map_or_else(
            || fault(name.span, "expected a register that the bank's `Allocate` lists"),
            Ok,
        )
    }

    fn va_field(&self, term: &Term) -> Checked<VaField> {
        Ok(match term.as_call().map(|(head, args)| (&**head, args)) {
            None if term.is_word("Stack") => VaField::Stack,
            None if term.is_word("Area") => VaField::Area,
            Some(("Top", [bank])) => VaField::Top(self.file(bank)?),
            Some(("Used", [bank])) => VaField::Used(self.file(bank)?),
            Some(("Left", [bank])) => VaField::Left(self.file(bank)?),
            Some(("Next", [bank])) => VaField::Next(self.file(bank)?),
            _ => {
                let fields = "Stack, Area, Top(bank), Used(bank), Left(bank) or Next(bank)";
                return fault(term.span, format!("a field of `va_list` is {fields}"));
            }
        })
    }

    pub(in crate::lower) fn pass(&mut self, term: &Term) -> Checked<()> {
        let ([sorts, bits, piece, carrier], options) =
            term.expect_form("Pass(sort, bits, piece, bank, {options})", &PASS_OPTIONS)?;
        let bits = match bits.kind {
            TermKind::Range(least @ 1.., most @ ..=0xffff_ffff) if least <= most => {
                (least as u32, most as u32)
            }
            _ => bits.expect_int(1..=u32::MAX).map(|bits| (bits, bits))?,
        };
        let piece = match Type::parse(piece.expect_name()?) {
            _ if piece.is_word("same") => Type::NONE,
            Some(ty) => ty,
            None => match self.names.type_list(piece)?[..] {
                [ty] => ty,
                _ => return fault(piece.span, "expected one type, or `same`"),
            },
        };
        let carrier = match &**carrier.expect_name()? {
            "stack" => Carrier::Stack,
            "address" => Carrier::Address,
            _ => Carrier::File(self.file(carrier)?),
        };
        let row = PassRow {
            sorts: set_of(sorts, "sort", &SORTS)?,
            roles: options.get("for").map_or(Ok(u8::MAX), |own| set_of(own, "role", &ROLES))?,
            bits,
            without: self.without(options)?,
            piece,
            carrier,
            together: options.flag("together", false)?,
            even: options.flag("even", false)?,
            uses_up: options.flag("uses_up", false)?,
            or_next: options.flag("or_next", false)?,
            ones: options.flag("ones", false)?,
            align: power_of_two(options, "align", 1)?,
            size: power_of_two(options, "size", 1)?,
        };
        self.model.frames.passes.push(row);
        Ok(())
    }
}
