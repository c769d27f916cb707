#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gisel_fuzz::ir_text(data));
