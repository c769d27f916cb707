//! `gisel compile` with an `llc` that crashes, refuses or never ends.

use crate::GISEL;
use harness::{Result, Target, user::Workshop};
use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path, process::Command, thread::sleep, time::Duration};

const PROGRAM: &str = "target triple = \"x86_64-linux-gnu\"\ndefine i32 @main() { ret i32 0 }";

/// A folder with `in.ll`, and an `llc` that runs `fault` in the step that has this flag.
fn with_llc(flag: &str, fault: &str) -> Result<Workshop<'static>> {
    let shop = Workshop::new(GISEL, Target::named("x86_64")?, 2)?;
    shop.write("in.ll", PROGRAM)?;
    let script =
        format!("#!/bin/sh\ncase \"$*\" in *{flag}*) {fault};; esac\nexec llc-22 \"$@\"\n");
    fs::set_permissions(shop.write("llc", &script)?, fs::Permissions::from_mode(0o755))?;
    Ok(shop)
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn a_failing_step_still_gives_a_right_object() -> Result<()> {
    let grows = "exec awk 'BEGIN { s = \"x\"; while (1) s = s s }'";
    for (flag, fault, cause) in [
        ("-stop-before", "kill -s SEGV $$", "failed before selection: signal: 11"),
        ("-stop-before", grows, "failed before selection"),
        ("-stop-before", "sleep 1000", "ran out of time"),
        ("-stop-before", "echo nonsense; exit", "did not write MIR"),
        ("-start-after", "echo no >&2; exit 1", "refused the selected code"),
    ] {
        let shop = with_llc(flag, fault)?;
        let compiled = shop.compile("in.ll", "out.o", &["--llc=./llc"])?;
        assert!(
            compiled.whole_module_warning().is_some_and(|why| why.contains(cause)),
            "{compiled:?}"
        );
        assert_eq!((compiled.functions, compiled.fallbacks), (1, 1));
        shop.run(&["out.o"])?;
    }
    Ok(())
}

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        match look() {
            Some(found) => return found,
            None => sleep(Duration::from_millis(10)),
        }
    }
    panic!("{what} never happened")
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_that_llc_starts_outlives_gisel() -> Result<()> {
    let shop = with_llc("-stop-before", "sleep 1000 & echo $$ $! >started; wait")?;
    let mut gisel = Command::new(GISEL);
    let mut gisel = gisel
        .args(["compile", "--backend=llc", "in.ll", "-oout.o", "--llc=./llc"])
        .current_dir(shop.path(""))
        .spawn()?;
    let read = || fs::read_to_string(shop.path("started")).ok().filter(|line| line.ends_with('\n'));
    let started = eventually("the start of llc", read);
    gisel.kill()?;
    gisel.wait()?;
    for id in started.split_whitespace() {
        let state = || fs::read_to_string(Path::new("/proc").join(id).join("stat"));
        eventually("the end of llc", || {
            state().map_or(true, |state| state.contains(") Z ")).then_some(())
        });
    }
    Ok(())
}
