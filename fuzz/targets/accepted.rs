#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| zero_cost_compare_fuzz::accepted(bytes));
