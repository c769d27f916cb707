//! Watches the interpreter, and compares each of its choices with the plain matcher's.

use super::sketch::Sketch;
use crate::explain::words::{case_name, show_bound};
use crate::plain_matcher::{Bound, Match, PlainMatcher};
use matcher_gen::model::Owner;
use matcher_gen::{Binding, Compiled};
use matcher_runtime::Observer;
use matcher_runtime::ir::{Function, Inst, Opcode, Operand, opcode};

pub(super) struct Agreement<'a> {
    matcher: &'a PlainMatcher<'a>,
    compiled: &'a Compiled,
    sketch: &'a Sketch,
    current: Option<Current>,
    /// The cases that applied: each rule's, then those of its fragments and macros.
    pub fired: Vec<usize>,
    /// The first disagreement.
    pub dispute: Option<String>,
}

/// The instruction in hand.
struct Current {
    root: Inst,
    expected: Option<Match>,
    /// The id of the first instruction that its output adds, once the table has chosen.
    first_built: Option<usize>,
}

impl<'a> Agreement<'a> {
    pub fn new(matcher: &'a PlainMatcher<'a>, compiled: &'a Compiled, sketch: &'a Sketch) -> Self {
        Self { matcher, compiled, sketch, current: None, fired: Vec::new(), dispute: None }
    }

    fn name(&self, case: Option<usize>) -> String {
        case.map_or("no rule".into(), |case| case_name(self.matcher.model, case))
    }

    fn differ(&mut self, table: Option<usize>, plain: Option<usize>) {
        self.fired.splice(0..0, table.into_iter().chain(plain));
        let (table, plain) = (self.name(table), self.name(plain));
        self.dispute
            .get_or_insert(format!("the table picks {table}, and the plain matcher {plain}"));
    }

    /// Checks what became of the instruction in hand.
    pub fn settle(&mut self, function: &Function) {
        let Some(Current { root, expected: Some(expected), first_built }) = self.current.take()
        else {
            return;
        };
        let Some(first_built) = first_built else { return self.differ(None, Some(expected.case)) };
        let model = self.matcher.model;
        if model.cases[expected.case].decline.is_some() {
            return;
        }
        // The interpreter adds copies as classes demand, and a constant may take a vector with it.
        let counts = |opcode: &Opcode| *opcode != opcode::ERASED && !opcode.may_be_constant();
        let new = (first_built..function.inst_limit()).map(|id| Inst(id as u32)).chain([root]);
        let as_built = |inst| match function.opcode(inst) {
            opcode::INIT_UNDEF => opcode::IMPLICIT_DEF,
            other => other,
        };
        let built = new.map(as_built).filter(counts);
        let mut planned = Vec::new();
        expected.built(model, &mut |opcode| planned.extend(Some(opcode).filter(counts)));
        if !built.clone().eq(planned.iter().copied()) {
            let name = |opcode| model.opcode_name(opcode);
            let (built, planned): (Vec<_>, Vec<_>) =
                (built.map(name).collect(), planned.into_iter().map(name).collect());
            let (built, planned) = (built.join(", "), planned.join(", "));
            self.fired.insert(0, expected.case);
            let text = format!("the table builds [{built}], and the plain matcher [{planned}]");
            self.dispute.get_or_insert(text);
        }
    }

    fn compare_bindings(
        &self,
        function: &Function,
        binding: &Binding,
        plain: &Match,
        slots: &[Operand],
    ) -> Option<String> {
        let model = self.matcher.model;
        binding.slots.iter().find_map(|&(var, slot)| {
            let expected = plain.bound[var.0 as usize];
            let comparable = matches!(expected, Bound::Operand(_) | Bound::Number(_));
            let found = comparable.then(|| Bound::of(function, slots[usize::from(slot)]))?;
            (!expected.same(found, function)).then(|| {
                let var = model.cases[plain.case].var(var);
                let name = var.name.as_deref().unwrap_or(model.sources.snippet(var.span));
                let [found, expected] = [found, expected].map(|b| show_bound(model, function, b));
                format!("the table binds `{name}` to {found}, and the plain matcher to {expected}")
            })
        })
    }
}

impl Observer for Agreement<'_> {
    fn root(&mut self, function: &Function, root: Inst) {
        self.settle(function);
        let search = self.matcher.at(function, self.sketch.features, root);
        let expected = search.without(&self.sketch.set_aside).winner(self.sketch.rules());
        self.current = Some(Current { root, expected, first_built: None });
    }

    fn matched(&mut self, function: &Function, position: u32, slots: &[Operand]) {
        let Some(binding) = self.compiled.binding_at(position) else {
            self.dispute.get_or_insert(format!("the table's match at {position} is no rule's"));
            return;
        };
        // A fragment's choice shows in its results, and a macro's in what is built.
        if let Owner::Sub(_) = self.matcher.model.cases[binding.case].owner {
            return;
        }
        let Some(mut current) = self.current.take() else { return };
        let expected = current.expected.as_ref();
        let Some(plain) = expected.filter(|plain| plain.case == binding.case) else {
            return self.differ(Some(binding.case), expected.map(|plain| plain.case));
        };
        if let Some(dispute) = self.compare_bindings(function, binding, plain, slots) {
            self.fired.insert(0, plain.case);
            self.dispute.get_or_insert(dispute);
        }
        plain.walk(&mut |used| self.fired.push(used.case));
        current.first_built = Some(function.inst_limit());
        self.current = Some(current);
    }
}
