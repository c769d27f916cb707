use std::process::Command;

#[test]
fn it_prints_the_selected_code_and_its_result() {
    let output = Command::new(env!("CARGO_BIN_EXE_own-target")).output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), include_str!("output.txt"));
}
