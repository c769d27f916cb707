use super::*;

fn load(text: &str) -> (Sources, Result<Vec<Term>, Diagnostic>) {
    let mut sources = Sources::default();
    let file = sources.add("a.ron".into(), text.into());
    let terms = read(&sources, file);
    (sources, terms)
}

/// The text under each leaf's span, inside the first and last character of each compound's.
fn outline(sources: &Sources, term: &Term) -> String {
    let text = sources.snippet(term.span);
    let children: Vec<&Term> = match &term.kind {
        TermKind::Call(_, terms) | TermKind::List(terms) => terms.iter().collect(),
        TermKind::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        _ => return text.to_owned(),
    };
    let inside: Vec<_> = children.iter().map(|child| outline(sources, child)).collect();
    format!("{}{}{}", &text[..1], inside.join(" "), &text[text.len() - 1..])
}

const SAMPLE: &str = "\u{feff}// é\r\n[F /* a /* b */ */ (x, _, -2..=0x1e, {if: \"a\\\"é\", 3: 1e3,},),\r\n\
    G(), (), (T: s32), H(k: true), (r, r#\"\"\"#, 0xffffffffffffffff)] // end";

#[test]
fn spans_cover_each_term() {
    let (sources, terms) = load(SAMPLE);
    let outlines: Vec<_> = terms.unwrap().iter().map(|term| outline(&sources, term)).collect();
    let first = r#"Fx _ -2..=0x1e {if "a\"é" 3 1e3})"#;
    let last = r#"(r """ 0xffffffffffffffff)"#;
    assert_eq!(outlines, [first, "G)", "()", "(T s32)", "H(k true))", last]);
}

#[test]
fn faults_are_located() {
    for (text, message, place) in [
        ("", "expected `[`", "1:1"),
        ("[{a: 1,\n a: 2}]", "given twice", "2:2"),
        (
            "[{a:0,b:0,c:0,d:0,e:0,f:0,g:0,h:0,i:0,j:0,k:0,l:0,1:0,\n\"1\": 2}]",
            "given twice",
            "2:1",
        ),
        ("[F(a, size: 4)]", "invalid RON", "1:11"),
        ("[0..4]", "both its ends", "1:2"),
        ("[None]", "reserved", "1:2"),
        ("[\"é\" b]", "invalid RON", "1:6"),
        ("[$x]", "unexpected '$'", "1:2"),
        (&"[".repeat(100_000), "nest deeper", "1:65"),
    ] {
        let (sources, terms) = load(text);
        let shown = terms.unwrap_err().render(&sources, false);
        assert!(shown.contains(message) && shown.contains(&format!("a.ron:{place}")), "{shown}");
    }
}

#[test]
fn damaged_files_are_read_or_refused_printably() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = "[](){}:,\"\\/*r#.=-0a'\u{1b}\u{9b}é\n".chars().collect();
    for _ in 0..2000 {
        let mut text: Vec<char> = SAMPLE.chars().collect();
        for _ in 0..2 {
            let at = random.usize(..text.len());
            text[at] = alphabet[random.usize(..alphabet.len())];
        }
        if let (sources, Err(fault)) = load(&String::from_iter(text)) {
            let shown = fault.render(&sources, false);
            assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        }
    }
}

#[test]
fn suggests_only_near_names() {
    let fault = Diagnostic::new(Span::default(), "unknown");
    let suggest = |name| fault.clone().suggest(name, ["ADDI", "SUB"]);
    assert_eq!(suggest("adid").helps(), ["did you mean `ADDI`?"]);
    assert!(suggest("MUL").helps().is_empty());
}
