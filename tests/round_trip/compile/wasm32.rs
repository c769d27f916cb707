//! wasm32, whose input comes from our translator.

#[cfg(feature = "llvm-ir")]
mod programs;
#[cfg(feature = "llvm-ir")]
mod stress;
#[cfg(feature = "llvm-ir")]
mod widths;

#[test]
#[cfg(not(feature = "llvm-ir"))]
fn a_build_without_llvm_names_the_feature() {
    let ir = format!("target triple = \"wasm32-unknown-wasip1\"\n{}", super::ADD);
    super::Run::new(&ir, &[]).assert_refused(&["-in.ll", "--features llvm-ir"]);
}
