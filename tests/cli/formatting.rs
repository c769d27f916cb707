//! `gisel fmt`.

use crate::folder::Folder;
use fastrand::Rng;
use matcher_gen::Sources;
use std::{fs, path::Path};

fn formatted(text: &str) -> String {
    let mut sources = Sources::default();
    let file = sources.add("rules.ron".into(), text.into());
    rule_editor::format(&sources, file).unwrap_or_else(|fault| panic!("{}\n{text}", fault.message))
}

/// The text with other spaces, breaks and commas round its punctuation, and with more comments.
/// Also all of its comments, in order. The text has no raw strings or block comments.
fn scrambled(text: &str, rng: &mut Rng) -> (String, Vec<String>) {
    let (mut out, mut comments, mut rest) = (String::new(), Vec::new(), text);
    let (rarity, keeps_lines) = (rng.usize(1..40), rng.bool());
    let mut last = ' ';
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        if rest.starts_with("//") {
            length = rest.find('\n').unwrap() + 1;
            comments.push(rest[..length].trim_end().into());
        } else if letter == '"' {
            let mut quotes = rest.match_indices('"').skip(1).map(|(at, _)| at);
            length = quotes.find(|&at| !rest[..at].ends_with('\\')).unwrap() + 1;
        }
        let (piece, is_mark) = (&rest[..length], "()[]{},:".contains(letter));
        if ")]}".contains(letter) && !"([{,".contains(last) && rng.usize(..rarity) == 0 {
            out.push(',');
        }
        for part in [piece, ""] {
            let number = comments.len();
            match if is_mark { rng.usize(..8 * rarity) } else { usize::MAX } {
                kind @ 0..3 => {
                    let (open, close) = [("//", "\n"), ("/*", "*/"), ("/*\n /*", "*/ */")][kind];
                    let comment = format!("{open} \"é{number}, ] {close}");
                    out += &comment;
                    comments.push(comment.trim_end().into());
                }
                kind @ 3..8 => out += [" ", "\t", "\n", "\n", "\n\n\n "][kind - 3],
                _ => {}
            }
            out += if keeps_lines || part != "\n" { part } else { "" };
        }
        last = if letter.is_whitespace() || letter == '/' { last } else { letter };
        rest = &rest[length..];
    }
    (out, comments)
}

/// Lays out a scrambled text, and checks all that needs no table.
fn laid_out_again(text: &str, rng: &mut Rng) -> String {
    let (scrambled, comments) = scrambled(text, rng);
    let once = formatted(&scrambled);
    assert_eq!(formatted(&once), once, "from\n{scrambled}");
    comments.iter().fold(&*once, |rest, comment| rest.split_once(comment).expect(comment).1);
    once
}

#[test]
fn it_is_idempotent_and_keeps_every_comment_and_the_table() {
    let tables = Path::new(env!("CARGO_MANIFEST_DIR")).join("tables").read_dir().unwrap();
    let bundled = tables.map(|entry| (entry.unwrap().path(), 1));
    for (folder, rounds) in bundled.chain([(crate::TINY_FOLDER.into(), 100)]) {
        let root = folder.join("target.ron");
        let table = |change: &mut dyn FnMut(String) -> String| {
            let mut read = |path: &str| matcher_gen::read_file(path).map(&mut *change);
            let model = matcher_gen::load(root.to_str().unwrap(), &mut read).unwrap();
            let mut table = matcher_gen::compile(&model).unwrap().target.table().clone();
            // For messages, it has the line that each rule stands on.
            let rules = table.rules.to_mut().iter_mut();
            rules.chain(table.lowering_rules.to_mut()).for_each(|rule| rule.line = 0);
            table
        };
        let Some(original) = root.exists().then(|| table(&mut |text| text)) else { continue };
        for seed in 0..rounds {
            let rng = &mut Rng::with_seed(seed);
            assert!(table(&mut |text| laid_out_again(&text, rng)) == original, "{folder:?} {seed}");
        }
    }
}

#[test]
fn it_keeps_groups_and_rows_and_mends_the_rest() {
    let names: Vec<_> = (0..30).map(|number| format!("\"cpu{number}\"")).collect();
    let text = format!(
        r#"

// Head.   
[

Rule (add,G_ADD( a ,b, ) , ADD(a,b),{{if:r"x"}}) , // Why.



      Table(T, [
 (A: 1), (A: 0x2),
 (A: 3)]),
Rule(
  short,
  G_SUB(a, b),
  SUB(a, b)
),
Rule(hanging, G_SUB(a, b),
SUB(a, b)
),
Rule(long, G_PTR_ADD(pointer, OneUse(G_SHL(OneUse(G_SUB(0, index)), Imm(amount, uimm6)))), SUB(pointer, SLLI(index, amount))),
Serves(processors, [{}])

]"#,
        names.join(",")
    );
    expect_test::expect![[r#"
        // Head.
        [
          Rule(add, G_ADD(a, b), ADD(a, b), {if: r"x"}), // Why.

          Table(T, [
            (A: 1), (A: 0x2),
            (A: 3),
          ]),
          Rule(short, G_SUB(a, b), SUB(a, b)),
          Rule(hanging, G_SUB(a, b),
            SUB(a, b)),
          Rule(long, G_PTR_ADD(pointer, OneUse(G_SHL(OneUse(G_SUB(0, index)), Imm(amount, uimm6)))),
            SUB(pointer, SLLI(index, amount))),
          Serves(processors, [
            "cpu0", "cpu1", "cpu2", "cpu3", "cpu4", "cpu5", "cpu6", "cpu7", "cpu8", "cpu9", "cpu10", "cpu11", "cpu12", "cpu13",
            "cpu14", "cpu15", "cpu16", "cpu17", "cpu18", "cpu19", "cpu20", "cpu21", "cpu22", "cpu23", "cpu24", "cpu25", "cpu26",
            "cpu27", "cpu28", "cpu29",
          ]),
        ]
    "#]].assert_eq(&formatted(&text));
}

#[test]
fn the_command_rewrites_only_what_it_can_parse() {
    let folder = Folder::with("[A( b )]");
    fs::create_dir_all(folder.path("rules/deep")).unwrap();
    let files = [
        ("rules/broken.ron", "[A( b ]", None),
        (
            "rules/deep/windows.ron",
            "\u{feff}[ // é\r\nA( b )]",
            Some("\u{feff}[ // é\r\n  A(b),\r\n]\r\n"),
        ),
        ("rules/llc.ron", "( triple: \"toy\" )", None),
        ("rules/notes.txt", "[A( b )]", None),
    ];
    files.iter().for_each(|(name, text, _)| fs::write(folder.path(name), text).unwrap());
    folder
        .run("fmt --check rules")
        .fails(1, &["broken.ron:1:7", "windows.ron:2: `gisel fmt` would change"]);
    files.iter().for_each(|(name, text, _)| assert_eq!(folder.read(name), *text));

    let run = folder.run("fmt rules");
    assert_eq!((run.status, &*run.out), (1, "formatted rules/deep/windows.ron\n"));
    files.iter().for_each(|(name, old, new)| assert_eq!(folder.read(name), new.unwrap_or(old)));
    folder.run("fmt --check rules/deep").succeeds();
    assert_eq!(folder.run("fmt -").succeeds(), "[\n  A(b),\n]\n");
    folder.run("fmt --check rules/llc.ron").succeeds();
    folder.run("fmt --check missing/llc.ron").fails(1, &["cannot read missing/llc.ron"]);
    folder.run("fmt missing.ron").fails(1, &["cannot read missing.ron"]);
}

#[test]
fn standard_input_is_read_as_a_file_is() {
    let folder = Folder::with("[ // old line ends\rA( b )]");
    assert_eq!(folder.run("fmt -").succeeds(), "[ // old line ends\n  A(b),\n]\n");
    let huge = fs::File::create(folder.path("in.mir")).unwrap();
    huge.set_len(1 << 30).unwrap();
    folder.run("fmt -").fails(1, &["larger than the limit of 64 MiB"]);
}
