//! Writes the exception tables that MIR text has no place for, as inline assembly.
//!
//! `llc` keeps a function's landing pads and labels but forgets which belong together, so it emits
//! no table. The IR still says, and the assembler can measure. Each `invoke` adds its own row to
//! the table, which puts the rows in the order of the final code, and drops those of dead code.

use super::Function;
use super::landing_pads::{Clause, Handlers};
use llvm_reader::{Body, GlobalId, Module};
use std::collections::HashMap;

const LABEL: &str = "EH_LABEL <mcsymbol >";

// DWARF's encodings of pointers.
const OMITTED: u8 = 0xff;
const FOUR_BYTES: u8 = 0x03;
const RELATIVE_THROUGH_SLOT: u8 = 0x9b;

/// The parts of a table, as subsections: the assembler joins them in this order.
enum Part {
    Header,
    CallSites,
    Actions,
}

/// The tables of one module.
#[derive(Default)]
pub struct Tables {
    /// The number of the data word that holds each symbol's address.
    slots: HashMap<GlobalId, usize>,
    count: usize,
}

impl Tables {
    /// The function's document with its labels named and its table added.
    pub fn add_to(
        &mut self,
        function: &Function,
        ir: Body,
        personality: GlobalId,
    ) -> Option<String> {
        let handlers = Handlers::read(ir, personality)?;
        let (head, body) = function.text.split_at(function.text.find("\n  bb.")?);
        let blocks: Vec<_> = body.split("\n  bb.").skip(1).collect();
        let clauses: HashMap<_, _> = handlers.pads.iter().map(|pad| &*pad.0).zip(0..).collect();
        let mut pads = HashMap::new();
        for header in blocks.iter().filter_map(|block| block.lines().next()) {
            if header.contains("landing-pad") {
                pads.insert(block_number(header), *clauses.get(ir_block(header)?)?);
            }
        }
        let table = Table { id: self.count, module: ir.module, function: ir.function, handlers };
        let mut text = String::new();
        for block in blocks {
            let number = block_number(block);
            let (begin, end) = (table.label("begin", number), table.label("end", number));
            let mut labels = Vec::new();
            labels.extend(pads.get(number).map(|pad| (table.label("pad", pad), String::new())));
            if block.matches(LABEL).count() > labels.len() {
                let successors = block.lines().find(|line| line.starts_with("    successors:"))?;
                let pad = successors.split("%bb.").find_map(|to| pads.get(block_number(to)))?;
                let row = table.call_site(&begin, &end, *pad);
                labels.extend([(begin, row), (end, String::new())]);
            }
            let mut labels = labels.into_iter();
            text += "\n  bb.";
            for line in block.split_inclusive('\n') {
                match line.strip_prefix("    ").and_then(|code| code.strip_prefix(LABEL)) {
                    Some(rest) => {
                        let (name, row) = labels.next()?;
                        text += &format!("    EH_LABEL <mcsymbol {name}>{rest}{row}");
                    }
                    None => text += line,
                }
            }
            if labels.next().is_some() {
                return None;
            }
        }
        self.count += 1;
        let (opening, code) = text.split_at(start_of_code(&text));
        Some([head, opening, &table.frame(&mut self.slots), code].concat())
    }
}

/// The digits that follow `bb.`.
fn block_number(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default()
}

/// The IR block in `3.name (landing-pad):` or `3 (%ir-block.7, landing-pad):`.
fn ir_block(header: &str) -> Option<&str> {
    let named = header[block_number(header).len()..].strip_prefix('.');
    named.or_else(|| Some(header.split_once("%ir-block.")?.1))?.split([' ', ',', ')', ':']).next()
}

/// Where the first instruction of a body's first block stands, or would.
fn start_of_code(body: &str) -> usize {
    let is_opening = |(index, line): &(usize, &str)| {
        let line = line.trim();
        *index < 2
            || line.is_empty()
            || line.starts_with("successors:")
            || line.starts_with("liveins:")
    };
    let opening = body.split_inclusive('\n').enumerate().take_while(is_opening);
    opening.map(|(_, line)| line.len()).sum()
}

/// One function's table, in the layout of the Itanium C++ ABI.
struct Table<'a> {
    id: usize,
    module: &'a Module<'a>,
    function: GlobalId,
    handlers: Handlers,
}

impl Table<'_> {
    fn label(&self, kind: &str, number: impl std::fmt::Display) -> String {
        format!(".Lgisel{}_{kind}{number}", self.id)
    }

    /// `?` joins the function's group, so that the linker drops the two together.
    fn part(&self, part: Part, content: &str) -> String {
        let (id, part) = (self.id, part as u8);
        format!(
            ".pushsection .gcc_except_table.{id},{part},\"a?\",@progbits\n{content}\n.popsection\n"
        )
    }

    /// The row of an `invoke`, after one that lets exceptions through all the code before it. The
    /// first row that holds an address counts, so that one may overlap the earlier ones.
    fn call_site(&self, begin: &str, end: &str, pad: usize) -> String {
        let (to, first) = (self.label("pad", pad), self.label("actions", ""));
        let action = match self.handlers.pads[pad].1[..] {
            [Clause::Cleanup] => "0".to_owned(),
            _ => format!("{}-{first}+1", self.label("actions", pad)),
        };
        let start = self.label("start", "");
        let rows = format!(
            ".long 0,{begin}-{start},0\n.byte 0\n\
             .long {begin}-{start},{end}-{begin},{to}-{start}\n.uleb128 {action}"
        );
        self.inline_assembly(&self.part(Part::CallSites, &rows), &[])
    }

    /// All of the table but the rows of the `invoke`s.
    fn frame(&self, slots: &mut HashMap<GlobalId, usize>) -> String {
        // Rows count from a local name, as the linker may point the function's own elsewhere.
        let mut text = format!(".set {},${{0:c}}\n", self.label("start", ""));
        let mut symbols = vec![self.function];
        let mut slot_of = |symbol: GlobalId| {
            let next = slots.len();
            let slot = format!(".Lgisel_slot{}", slots.entry(symbol).or_insert(next));
            // Any function may yet be left to LLVM, so each defines the slots that are missing.
            text += &format!(
                ".ifndef {slot}\n.pushsection .data.rel.ro,\"aw\",@progbits\n.p2align 3\n\
                 {slot}:\n.quad ${{{}:c}}\n.popsection\n.endif\n",
                symbols.len()
            );
            symbols.push(symbol);
            slot
        };
        let personality = slot_of(self.handlers.personality);
        let types = self.handlers.types.iter().rev().map(|&symbol| match symbol {
            None => ".long 0\n".to_owned(),
            Some(symbol) => format!(".long {}-.\n", slot_of(symbol)),
        });
        let types: String = types.collect();
        let [table, base, measured, sites, first] =
            ["table", "types", "measured", "sites", "actions"].map(|kind| self.label(kind, ""));
        text += &format!(".cfi_personality {RELATIVE_THROUGH_SLOT},{personality}\n");
        text += &format!(".cfi_lsda {},{table}\n", RELATIVE_THROUGH_SLOT & 0x7f);
        let header = format!(
            "{table}:\n.byte {OMITTED},{RELATIVE_THROUGH_SLOT}\n.uleb128 {base}-{measured}\n\
             {measured}:\n.byte {FOUR_BYTES}\n.uleb128 {first}-{sites}\n{sites}:"
        );
        text += &self.part(Part::Header, &header);
        let (actions, filters) = self.actions(&base);
        // The last row lets exceptions through the rest of the function.
        let rest =
            format!(".long 0,0x7fffffff,0\n.byte 0\n{first}:\n{actions}{types}{base}:\n{filters}");
        text += &self.part(Part::Actions, &rest);
        self.inline_assembly(&text, &symbols)
    }

    /// Each pad's chain of actions, and the lists of types that its filters point at.
    fn actions(&self, base: &str) -> (String, String) {
        let (mut actions, mut filters) = (String::new(), String::new());
        for (pad, (_, clauses)) in self.handlers.pads.iter().enumerate() {
            if matches!(clauses[..], [Clause::Cleanup]) {
                continue;
            }
            actions += &format!("{}:\n", self.label("actions", pad));
            for (index, clause) in clauses.iter().enumerate() {
                let selector = match clause {
                    Clause::Cleanup => "0".to_owned(),
                    Clause::Catch(number) => number.to_string(),
                    Clause::Filter(numbers) => {
                        let list = self.label("filter", format!("{pad}_{index}"));
                        let numbers: String = numbers.iter().map(|n| format!("{n},")).collect();
                        filters += &format!("{list}:\n.uleb128 {numbers}0\n");
                        format!("{base}-{list}-1")
                    }
                };
                let has_next = u8::from(index + 1 < clauses.len());
                actions += &format!(".sleb128 {selector},{has_next}\n");
            }
        }
        (actions, filters)
    }

    /// A line of MIR. Symbols go in as operands, so that `llc` spells them and no name becomes code.
    fn inline_assembly(&self, text: &str, symbols: &[GlobalId]) -> String {
        const HAS_SIDE_EFFECTS: u8 = 1;
        const ONE_IMMEDIATE: u8 = 13;
        let text = text.replace('"', "\\22").replace('\n', "\\0A");
        let operands: String = symbols
            .iter()
            .map(|&id| format!(", {ONE_IMMEDIATE}, @{}", self.module[id].name))
            .collect();
        format!("    INLINEASM &\"{text}\", {HAS_SIDE_EFFECTS}{operands}\n")
    }
}
