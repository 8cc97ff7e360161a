//! Random kernels full of types that SPIR-V lacks, and the properties that legalisation must have on them.
//!
//! A kernel `k(out, in)` computes with integers of odd widths and vectors of odd lengths, and hashes every result
//! into 16 words. It has no undefined behaviour and no poison, so there is exactly one right answer.

mod expressions;
mod program;

use attrium_frontend::text;
use attrium_ir::Module;
use attrium_oracle::interpret::kernel;
use attrium_oracle::launch::{Argument, Launch};
use attrium_translator::legalize::legalize;
use attrium_translator::{Options, from_spirv, to_spirv};

use crate::load;

pub use self::program::generate;

/// The 16 words that `k(out, in)` leaves in `out`, where `in[i]` is `10 + i`.
pub fn run(module: &Module) -> Result<Vec<i32>, String> {
    let input = (10..266i32).flat_map(i32::to_le_bytes).collect();
    let launch = Launch::new("k", vec![Argument::Buffer(vec![0; 64]), Argument::Buffer(input)]);
    let buffers = kernel::run(module, &launch).map_err(|fault| format!("{fault:?}"))?;
    let bytes: Vec<u8> = buffers.0[0].iter().copied().collect::<Option<_>>().ok_or("the output is poison")?;
    Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
}

/// The first type in a module's text that SPIR-V lacks. It shares no code with the legaliser.
pub fn illegal_type(text: &str) -> Option<&str> {
    let is_illegal = |word: &&str| {
        let number = |prefix| word.strip_prefix(prefix)?.parse::<u32>().ok();
        number('i').is_some_and(|bits| ![1, 8, 16, 32, 64].contains(&bits))
            || number('<').is_some_and(|len| ![2, 3, 4, 8, 16].contains(&len))
    };
    let words = text.split(|letter: char| letter.is_whitespace() || ",()[]{}>".contains(letter));
    words.into_iter().find(is_illegal).or(text.contains(" x ptr>").then_some("a vector of pointers"))
}

/// Legalises a module, and checks that the result is valid, legal and stable.
pub fn legalized(source: &str) -> Result<Module, String> {
    let mut module = load(source)?;
    legalize(&mut module).map_err(|error| error.to_string())?;
    let printed = text::to_string(&module);
    load(&printed).map_err(|error| format!("invalid after legalisation: {error}"))?;
    illegal_type(&printed).map_or(Ok(()), |ty| Err(format!("left after legalisation: {ty}")))?;
    legalize(&mut module).map_err(|error| error.to_string())?;
    if text::to_string(&module) == printed { Ok(module) } else { Err("legalising twice changes it".into()) }
}

/// A module as SPIR-V.
pub fn spirv(source: &str) -> Result<Vec<u8>, String> {
    let words = to_spirv(&mut load(source)?, None, &Options::default()).map_err(|error| error.to_string())?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Checks that a kernel computes the same after legalisation, and after a round trip through SPIR-V.
pub fn check(source: &str) -> Result<(), String> {
    let expected = run(&load(source)?).map_err(|error| format!("before legalisation: {error}"))?;
    let agrees = |stage: &str, module: Module| match run(&module) {
        Ok(found) if found == expected => Ok(()),
        Ok(found) => Err(format!("differs after {stage}: {found:?}, not {expected:?}")),
        Err(error) => Err(format!("fails after {stage}: {error}")),
    };
    agrees("legalisation", legalized(source)?)?;
    let back = from_spirv("generated.spv", &spirv(source)?, &Options::default())
        .map_err(|error| error.to_string())?;
    agrees("the round trip", load(&text::to_string(&back))?)
}
