//! The editing API, and how debug values follow their def.

use crate::small::{TARGET, bank};
use crate::support::*;
use matcher_runtime::edit::{Users, clone_debug_values, clone_sink};
use matcher_runtime::ir::{Function, Operand, Reg, Type};

/// A function in which `dbg %10 !1` stands for a debug value.
fn parse(lines: &str) -> Function {
    let spelt = lines.lines().map(|line| match line.trim().strip_prefix("dbg ") {
        Some(rest) => format!("DBG_VALUE {}, !DIExpression()\n", rest.replace(' ', ", $noreg, ")),
        None => format!("{line}\n"),
    });
    function(&TARGET, &spelt.collect::<String>())
}

#[track_caller]
fn assert_is(function: &Function, expected: &str) {
    assert_counts_are_right(function);
    let short = listing(&TARGET, function, usize::MAX)
        .replace("DBG_VALUE", "dbg")
        .replace(":gprb(s32)", "");
    assert_lines(&short.replace(", !DIExpression()", "").replace(", $noreg,", ""), expected);
}

/// Sinks the def of `%10` to just before that of another register.
fn sunk(lines: &str, before: u32) -> Function {
    let mut function = parse(lines);
    let (def, position) = (def_of(&function, 10), def_of(&function, before));
    Users::new().sink(&mut function, def, position);
    function
}

#[test]
fn sinking_clones_the_values_passed_and_makes_the_originals_undefined() {
    let lines = "%10 = G_ABS %0\ndbg %10 !1\ndbg %1 !2\nFENCE\n%11 = G_ABS %10\ndbg %10 !3";
    let expected =
        "dbg $noreg !1\ndbg %1 !2\nFENCE\n%10 = G_ABS %0\ndbg %10 !1\n%11 = G_ABS %10\ndbg %10 !3";
    assert_is(&sunk(lines, 11), expected);
}

#[test]
fn sinking_in_place_changes_nothing() {
    let lines = "%10 = G_ABS %0\ndbg %10 !1\n%11 = G_ABS %10";
    assert_is(&sunk(lines, 11), lines);
    assert_is(&sunk(lines, 10), lines);
}

#[test]
fn a_value_passes_another_for_its_variable_only_if_both_are_one_constant() {
    for (other, follower) in [(7, "dbg %10 !1"), (8, "")] {
        let lines = format!(
            "%10 = G_CONSTANT i32 7\ndbg %10 !1\n%11 = G_CONSTANT i32 {other}\ndbg %11 !1\n%12 = G_ABS %10"
        );
        let expected = format!(
            "dbg $noreg !1\n%11 = G_CONSTANT {other}\ndbg %11 !1\n%10 = G_CONSTANT 7\n{follower}\n%12 = G_ABS %10"
        );
        assert_is(&sunk(&lines, 12), &expected);
    }
}

#[test]
fn a_value_follows_into_a_direct_successor_and_no_further() {
    let lines = "%10 = G_ABS %0\ndbg %10 !1\nbb.1:\n%11 = G_ABS %0\nbb.2:\ndbg %10 !2\n%12 = G_ABS %10\ndbg %10 !3";
    assert_is(
        &sunk(lines, 11),
        "dbg $noreg !1\nbb.1:\n%10 = G_ABS %0\ndbg %10 !1\n%11 = G_ABS %0
         bb.2:\ndbg $noreg !2\n%12 = G_ABS %10\ndbg $noreg !3",
    );
    assert_is(
        &sunk(lines, 12),
        "dbg $noreg !1\nbb.1:\n%11 = G_ABS %0
         bb.2:\ndbg $noreg !2\n%10 = G_ABS %0\n%12 = G_ABS %10\ndbg %10 !3",
    );
}

#[test]
fn a_def_keeps_its_location_only_in_a_block_that_has_it() {
    for (location, kept) in [("!7", "!7"), ("!8", "")] {
        let lines = format!(
            "%10 = G_ABS %0, debug-location !7\nbb.1:\n%11 = G_ABS %10, debug-location {location}"
        );
        let mut cloned = parse(&lines);
        let (new, position) = (cloned.add_reg(&TARGET, Type::S32, bank::GPRB), def_of(&cloned, 11));
        clone_sink(&mut cloned, Reg(10), position, new).unwrap();
        let location = |function: &Function, reg| {
            function.text(function.note(def_of(function, reg)).location).to_owned()
        };
        assert_eq!(
            [location(&sunk(&lines, 11), 10), location(&cloned, 12), location(&cloned, 10)],
            [kept, kept, "!7"]
        );
    }
}

#[test]
fn cloning_leaves_the_originals() {
    let lines = "%10 = nsw G_ADD %0, %1\ndbg %10 !1\ndbg %10 !2\ndbg %2 !2\n%11 = G_ABS %10";
    let mut function = parse(lines);
    let (new, position) = (function.add_reg(&TARGET, Type::S32, bank::GPRB), def_of(&function, 11));
    clone_sink(&mut function, Reg(10), position, new).unwrap();
    let cloned = lines.replace("%11 =", "%12 = nsw G_ADD %0, %1\ndbg %12 !1\n%11 =");
    assert_is(&function, &cloned);

    let mut function = parse(lines);
    clone_debug_values(&mut function, Reg(10), position, Reg(10));
    assert_is(&function, &lines.replace("%11 =", "dbg %10 !1\n%11 ="));
}

#[test]
fn values_are_not_cloned_upwards() {
    let mut function = parse("%10 = G_ABS %0\n%11 = G_ABS %1\ndbg %11 !1");
    let (new, position) = (function.add_reg(&TARGET, Type::S32, bank::GPRB), def_of(&function, 10));
    clone_sink(&mut function, Reg(11), position, new).unwrap();
    assert_is(&function, "%12 = G_ABS %1\n%10 = G_ABS %0\n%11 = G_ABS %1\ndbg %11 !1");
}

#[test]
fn renaming_takes_the_debug_values_along() {
    let mut function = parse("%10 = G_ABS %0\ndbg %10 !1\n%11 = G_ABS %10\nbb.1:\ndbg %10 !2");
    let new = function.add_reg(&TARGET, Type::S32, bank::GPRB);
    Users::new().rename(&mut function, Reg(10), new);
    assert_is(&function, "%12 = G_ABS %0\ndbg %12 !1\n%11 = G_ABS %10\nbb.1:\ndbg %12 !2");
    assert_eq!(function.reg(Reg(10)).def(), None);
}

#[test]
fn removing_turns_values_to_a_copys_input_or_makes_them_undefined() {
    let mut function = parse("%10 = G_ABS %0\n%11 = COPY %10\nbb.1:\ndbg %11 !1");
    let (mut users, [first, copy]) = (Users::new(), [10, 11].map(|reg| def_of(&function, reg)));
    users.remove(&mut function, copy);
    assert_is(&function, "%10 = G_ABS %0\nbb.1:\ndbg %10 !1");
    users.remove(&mut function, first);
    assert_is(&function, "bb.1:\ndbg $noreg !1");
}

#[test]
fn the_index_agrees_with_a_scan_after_any_edits() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut function, mut users) = (parse("dbg %0 !1\ndbg %1 !2\nRET"), Users::new());
    let ret = function.all_insts().last().unwrap();
    let mut added = Vec::new();
    for _ in 0..2000 {
        let [first, second] = [(); 2].map(|()| Reg(rng.u32(..6)));
        match (rng.u8(..4), rng.choice(added.iter().copied())) {
            (0, _) => users.replace(&mut function, first, second),
            (1, Some(inst)) => {
                users.remove(&mut function, inst);
                added.retain(|&other| other != inst);
            }
            (2, Some(inst)) => {
                function.set_operand(inst, rng.usize(..2), first.into());
                users.changed(&function, inst);
            }
            _ => added.push(function.insert(
                ret,
                crate::small::opcode::FAKE_USE,
                &[first, second].map(Operand::reg),
            )),
        }
        let mut indexed: Vec<_> =
            users.of(&function, second).map(|user| (user.inst, user.index)).collect();
        indexed.sort();
        let scanned = function.all_insts().flat_map(|inst| {
            let operands = function.operands(inst).iter().enumerate();
            let reads = operands.filter(|(_, own)| !own.is_def() && own.as_reg() == Some(second));
            reads.map(move |(index, _)| (inst, index))
        });
        assert_eq!(indexed, scanned.collect::<Vec<_>>());
    }
    assert_counts_are_right(&function);
}
