#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| attrium_fuzz::targets::spirv(bytes));
