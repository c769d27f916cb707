#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gisel_fuzz::allocation(data));
