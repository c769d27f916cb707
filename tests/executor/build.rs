use matcher_gen::rust::Build;
use std::process::ExitCode;

#[path = "src/room/rules.rs"]
mod roomy;

fn main() -> ExitCode {
    let text = roomy::text(roomy::BUILT_IN.0, roomy::BUILT_IN.1);
    let roomy = Build::new("roomy").provide(&[("roomy/target.ron", &text)]).generate();
    roomy.map_or_else(|error| error.report(), |_| Build::new("rules").run())
}
