//! Parts the source variables that share a stack object.
//!
//! A stack object has room for one in MIR text. `llc` runs the descriptions of several together, and
//! then cannot read them back. The first stays, and each of the others becomes a `DBG_VALUE`.

use super::start_of_code;

const KEYS: [&str; 3] =
    ["debug-info-variable: '", "debug-info-expression: '", "debug-info-location: '"];

/// A function's document with at most one variable for each object, if that changes it.
pub fn one_for_each_object(document: &str) -> Option<String> {
    let (head, body) = document.split_once("\nbody:")?;
    let (mut text, mut values, mut kind) = (String::new(), String::new(), None);
    for (index, entry) in head.split("\n  - { id: ").enumerate() {
        let mut mended = entry.to_owned();
        if let Some((kind, [variables, expressions, locations])) = kind.zip(descriptions(entry))
            && variables.len() > 1
        {
            let id = entry.split(',').next()?;
            for (key, all) in KEYS.iter().zip([&variables, &expressions, &locations]) {
                let first = all.first()?;
                mended =
                    mended.replacen(&format!("{key}{}", all.concat()), &format!("{key}{first}"), 1);
            }
            let mut others: Vec<_> = variables.iter().zip(&expressions).zip(&locations).collect();
            others.dedup();
            for ((variable, expression), location) in &others[1..] {
                values += &format!(
                    "    DBG_VALUE %{kind}.{id}, 0, {variable}, {expression}, debug-location {location}\n"
                );
            }
        }
        text.extend([if index == 0 { "" } else { "\n  - { id: " }, &mended]);
        // An entry's text runs up to the next, so it ends with the key of any list that starts there.
        match entry.rsplit('\n').next() {
            Some("stack:") => kind = Some("stack"),
            Some("fixedStack:") => kind = Some("fixed-stack"),
            _ => {}
        }
    }
    let (opening, code) = body.split_at(start_of_code(body));
    (text.len() != head.len()).then(|| format!("{text}\nbody:{opening}{values}{code}"))
}

fn descriptions(entry: &str) -> Option<[Vec<&str>; 3]> {
    let [variables, expressions, locations] =
        KEYS.map(|key| Some(nodes(entry.split_once(key)?.1.split('\'').next()?)));
    Some([variables?, expressions?, locations?])
}

/// Splits a run such as `!7!DILocation(scope: !2)`.
fn nodes(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_start = |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == '!' && depth == 0
    };
    let starts: Vec<_> =
        text.match_indices(is_start).map(|(at, _)| at).chain([text.len()]).collect();
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}
