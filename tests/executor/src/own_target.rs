//! The example crate as a user would have it: somewhere else, and depending on a git URL.

use std::{fs, path::Path, process::Command};

fn git(repository: &Path, args: &[&str]) {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    let status = Command::new("git").current_dir(repository).args(identity).args(args).status();
    assert!(status.unwrap().success(), "git {args:?}");
}

#[test]
#[ignore = "needs git, and builds the generator again"]
fn the_example_works_from_a_git_url_and_fails_clearly() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let (repository, own) = (scratch.path().join("gisel"), scratch.path().join("own"));
    git(scratch.path(), &["init", "--quiet", "gisel"]);
    git(&repository, &["--work-tree", root.to_str().unwrap(), "add", "--all"]);
    git(&repository, &["commit", "--quiet", "--message", "snapshot"]);

    // Copies one of the example's files, with each `from` in it replaced.
    let copy = |file: &str, from: &str, to: &str| {
        let text = fs::read_to_string(root.join("examples/own-target").join(file)).unwrap();
        assert!(text.contains(from), "{file} has no `{from}`");
        fs::create_dir_all(own.join(file).parent().unwrap()).unwrap();
        fs::write(own.join(file), text.replace(from, to)).unwrap();
    };
    let rules = ["rules/target.ron", "rules/back_end.ron"];
    for file in ["build.rs", "src/main.rs", "src/bytes.rs", "src/machine.rs"].iter().chain(&rules) {
        copy(file, "", "");
    }
    let mut manifest = fs::read_to_string(root.join("examples/own-target/Cargo.toml")).unwrap();
    for folder in ["", "/emitter", "/matcher-gen", "/matcher-runtime"] {
        let url = format!("git = \"file://{}\"", repository.display());
        manifest = manifest.replace(&format!("path = \"../..{folder}\""), &url);
    }
    fs::write(own.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), own.join("Cargo.lock")).unwrap();
    let run = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&own).args(["run", "--quiet", "--config", "profile.dev.debug=false"]);
        let output =
            cargo.arg("--target-dir").arg(root.join("target/own-target")).output().unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    assert_eq!(run(), [include_str!("../../../examples/own-target/tests/output.txt"), ""]);

    copy("rules/target.ron", "  Rule(jump,", "  Hook(forgotten, predicate, {}),\n  Rule(jump,");
    let [_, errors] = run();
    assert!(errors.contains("missing: `forgotten`"), "{errors}");

    copy("rules/target.ron", "ADD(a, b)),", "ADD(a, c)),");
    let [_, errors] = run();
    assert!(errors.contains("--> rules/target.ron:") && !errors.contains("panicked"), "{errors}");
}

#[test]
fn the_tutorial_and_the_porting_guide_quote_the_example() {
    let example = [
        include_str!("../../../examples/own-target/build.rs"),
        include_str!("../../../examples/own-target/rules/target.ron"),
        include_str!("../../../examples/own-target/rules/back_end.ron"),
        include_str!("../../../examples/own-target/src/bytes.rs"),
        include_str!("../../../examples/own-target/src/main.rs"),
        include_str!("../../../examples/own-target/tests/output.txt"),
    ];
    let lines: Vec<_> = example.iter().flat_map(|file| file.lines()).map(str::trim).collect();
    let pages = [
        include_str!("../../../docs/tutorials/selector.md"),
        include_str!("../../../docs/tutorials/porting.md"),
    ];
    let blocks = pages.iter().flat_map(|page| page.split("```").skip(1).step_by(2));
    let quotes = blocks.filter_map(|block| block.split_once('\n'));
    let quotes = quotes.filter(|(language, _)| ["rust", "ron", "mir"].contains(language));
    let quoted: Vec<_> = quotes.flat_map(|(_, code)| code.lines()).map(str::trim).collect();
    assert!(quoted.len() > 40);
    for line in quoted {
        assert!(lines.contains(&line), "the example has no `{line}`");
    }
}
