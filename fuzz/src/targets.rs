//! What the coverage-guided fuzzer runs. Each function takes any bytes, and panics on a fault.

use std::sync::Once;

use attrium_attributes::{Options, analyze};
use attrium_frontend::{bitcode, text, upgrade, verify};
use attrium_ir::Module;
use attrium_oracle::interpret::Tally;
use attrium_translator::{TargetEnv, from_spirv};

use crate::generate::Recipe;
use crate::load;
use crate::properties::{PROPERTIES, check};

/// Keeps the work on the calling thread, where coverage is repeatable.
pub fn use_one_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global());
}

/// Whatever the verifier accepts can be analysed, written and read again.
fn exercise(mut module: Module) {
    if !verify::verify(&module).is_empty() {
        return;
    }
    let facts = analyze(&module, &Options::default().check_fixpoint(true));
    assert_eq!(facts.unstable(), None);
    facts.write(&mut module);
    if let Err(error) = load(&text::to_string(&module)) {
        panic!("the annotated text does not read back: {error}");
    }
    let mut bytes = Vec::new();
    if bitcode::write(&module, &mut bytes).is_ok()
        && let Err(error) = bitcode::read("written.bc", &bytes)
    {
        panic!("the annotated bitcode does not read back: {error}");
    }
}

/// The text parser, and all that follows it.
pub fn text(bytes: &[u8]) {
    use_one_thread();
    if let Ok(mut module) = text::parse("input.ll", bytes) {
        upgrade::upgrade(&mut module);
        exercise(module);
    }
}

/// The bitcode reader, and all that follows it.
pub fn bitcode(bytes: &[u8]) {
    use_one_thread();
    bitcode::read("input.bc", bytes).into_iter().flatten().for_each(exercise);
}

/// The solver, on the module that the bytes are a recipe for.
pub fn solver(bytes: &[u8]) {
    use_one_thread();
    let source = Recipe::from_bytes(bytes).text();
    if let Err(failure) = check(&source, &PROPERTIES.map(|property| property.1), 4, &mut Tally::default()) {
        panic!("{failure}\n{source}");
    }
}

/// The SPIR-V reader, in the environment that the length picks, and all that follows it.
pub fn spirv(bytes: &[u8]) {
    use_one_thread();
    let mut options = attrium_translator::Options::default();
    options.target_env =
        [TargetEnv::OpenCl1_2, TargetEnv::OpenCl2_0, TargetEnv::SpirvIr][bytes.len() / 4 % 3];
    match from_spirv("input.spv", bytes, &options) {
        Ok(module) => exercise(module),
        Err(error) => assert!(error.message().starts_with("word "), "this has no place: {error}"),
    }
}
