fn main() -> std::process::ExitCode {
    matcher_gen::rust::Build::new("rules").provide(gisel::RULES).run()
}
