#![no_main]
use zero_cost_compare::formats::dump::file::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| zero_cost_compare_fuzz::dump(bytes, Format::Dex2oat));
