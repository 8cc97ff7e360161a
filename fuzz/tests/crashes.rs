//! Inputs that once crashed a fuzz target. The targets take over the calling thread, so a file has only one test.

use std::path::Path;

#[test]
fn bitcode_is_refused_or_reads_back() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/crashes");
    for entry in directory.read_dir().unwrap() {
        attrium_fuzz::targets::bitcode(&std::fs::read(entry.unwrap().path()).unwrap());
    }
}
