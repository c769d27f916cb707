//! What the writer keeps and what it changes.

use crate::{PRINTED, TINY, document, rewrite, select};
use matcher_runtime::ir::{Block, Function, LiveIn, PhysReg};
use matcher_runtime::{Features, mir};

#[test]
fn an_untouched_function_loses_only_its_unused_registers_and_comments() {
    let unused = "  - { id: 1, class: _, preferred-register: '', flags: [  ] }\n";
    let lost = [unused, " /* sideeffect attdialect */", " /* regdef */", " /* reguse */"];
    let kept = lost.iter().fold(PRINTED.to_owned(), |text, lost| text.replace(lost, ""));
    assert_eq!(rewrite(&TINY, PRINTED, false).unwrap(), kept);
}

#[test]
fn a_printed_function_is_selected() {
    let selected = select(PRINTED).unwrap();
    assert_eq!(selected, include_str!("printed.selected"));
    assert_eq!(select(&selected).unwrap(), selected);
}

#[test]
fn names_and_numbers_stay_and_comments_go() {
    let typed = "\
# Above.
name: f
body: |
 ; First.
 bb.9:  ; The entry.
   %x:gprb(s32) = COPY killed $r0 ; An argument.

   ; Folded.
   %one:gprb(s32) = G_CONSTANT i32 1 ; Gone.
   %4294967295:gprb(s32) = G_ADD killed %x, %one
   ; Two for one.
   %0:gprb(s32) = G_SUB %x, %4294967295
   ; Last.
 bb.4:
   RET implicit %0
# Below.";
    let selected = "\
name: f
selected: true
body: |
 bb.9:
   %x:gpr = COPY killed $r0
   %4294967295:gpr = ADDI %x, 1
   %1:gpr = NEG %4294967295
   %0:gpr = ADD %x, %1
 bb.4:
   RET implicit %0
";
    assert_eq!(select(typed).unwrap(), selected);
}

/// What stands between the name and the body once a function that calls and loads is selected.
fn header_after(header: &str) -> String {
    let body = document("%0:gprb(s32) = G_FCONSTANT float 2.0\n CALL @g, csr, implicit %0");
    let selected =
        select(&body.replace("body:", &format!("selected: false\n{header}body:"))).unwrap();
    assert_eq!(select(&selected).unwrap(), selected);
    selected.split_once("selected: true\n").unwrap().1.split_once("body:").unwrap().0.to_owned()
}

#[test]
fn calls_and_constants_are_added_in_the_style_of_the_header() {
    let entry = |id| format!("{{ id: {id}, value: 'float 2.000000e+00', alignment: 4 }}");
    let fresh = format!("frameInfo:\n  hasCalls: true\nconstants:\n  - {}\n", entry(0));
    assert_eq!(header_after(""), fresh);
    assert_eq!(header_after("frameInfo:\nconstants: []\n"), fresh);
    assert_eq!(
        header_after("frameInfo:\n   stackSize: 0\nconstants:\n- id: 4\n  value: i8 1\n# End.\n"),
        format!(
            "frameInfo:\n   hasCalls: true\n   stackSize: 0\n\
             constants:\n- id: 4\n  value: i8 1\n- {}\n",
            entry(5)
        )
    );
    assert_eq!(
        header_after("frameInfo: { stackSize: 0 }\nconstants: [ { id: 0, value: i8 1 } ]\n"),
        format!(
            "frameInfo: {{ hasCalls: true, stackSize: 0 }}\n\
             constants: [ {}, {{ id: 0, value: i8 1 }} ]\n",
            entry(1)
        )
    );
}

#[test]
fn a_hint_keeps_the_register_that_it_names() {
    let table = "registers:\n  - { id: 0, class: gpr, preferred-register: '%1', flags: [ WWM_REG ] }\n  \
                 - { id: 1, class: low, preferred-register: '', flags: [  ] }\n";
    let text = document("%0:gpr = OP").replace("body:", &format!("{table}body:"));
    assert_eq!(rewrite(&TINY, &text, false).unwrap(), text);
}

#[test]
fn changed_edges_and_live_ins_are_written() {
    let file = mir::File::parse(PRINTED).unwrap();
    let (mut reader, mut function) =
        (mir::Reader::new(&file, &TINY, Default::default()), Function::new());
    reader.open(file.documents()[0]).unwrap();
    reader.read(&mut function).unwrap();
    let (added, flags) = (function.add_block(), PhysReg(0));
    function.set_successors(Block(1), &[Block(1), added]);
    function.set_block_live_ins(Block(0), &[flags]);
    function.live_ins.push(LiveIn { phys: flags, reg: None });
    function.properties.return_address_taken = true;
    let mut out = String::new();
    reader.write(&function, &mut out);
    for piece in [
        "  bb.0.entry:\n    successors: %bb.1(0x80000000)\n    liveins: $flags\n\n    %0",
        "  bb.1 (%ir-block.1):\n    successors: %bb.1, %bb.3\n\n    %6",
        "virtual-reg: '' }\n  - { reg: '$flags', virtual-reg: '' }\nframeInfo:\n  isReturnAddressTaken: true\n",
        "bb.3:\n    successors:\n...\n",
    ] {
        assert!(out.contains(piece), "{piece}\n{out}");
    }
}

#[test]
fn a_function_with_no_text_reads_back_the_same() {
    for text in [PRINTED.to_owned(), select(PRINTED).unwrap()] {
        let function = mir::parse(&TINY, &text).unwrap();
        let features = TINY.with_feature(Features::PIC | Features::OPT_SIZE, "mul", true).unwrap();
        let printed = mir::print_file(&TINY, &function, "a \"name\": é\\", features);
        let file = mir::File::parse(&printed).unwrap();
        let header = mir::Reader::new(&file, &TINY, Default::default()).open(file.documents()[0]);
        assert_eq!(header.unwrap().features, features);
        let again = mir::parse(&TINY, &printed).unwrap();
        assert_eq!(mir::print_file(&TINY, &again, "a \"name\": é\\", features), printed);
        let body = mir::print_body(&TINY, &function);
        assert_eq!(mir::print_body(&TINY, &mir::parse(&TINY, &body).unwrap()), body);
    }
}
