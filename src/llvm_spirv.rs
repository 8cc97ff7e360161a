//! Takes a command line as llvm-spirv does, so that tool chains can run Attrium in its place.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use clap::error::ErrorKind;

/// How the names of llvm-spirv's long flags start. LLVM lets one dash stand for two.
const LONG_FLAGS: [&str; 4] = ["-spirv-", "-spec-const", "-to-", "-preserve-ocl-"];

/// Whether a program is called `llvm-spirv`, perhaps with a version or a vendor: `llvm-spirv-22`, `amd-llvm-spirv`.
fn is_stand_in(program: &OsString) -> bool {
    Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().contains("llvm-spirv"))
}

fn respell(word: &mut OsString) {
    let Some(text) = word.to_str() else { return };
    if LONG_FLAGS.iter().any(|start| text.starts_with(start)) || text == "-help" {
        *word = format!("-{text}").into();
    } else if matches!(text.split('=').next(), Some("--r" | "--o")) {
        *word = text[1..].into();
    }
}

/// Parses the words of the command line.
pub fn parse<Arguments: Parser>(mut words: Vec<OsString>) -> Result<Arguments, clap::Error> {
    let stands_in = words.first().is_some_and(is_stand_in);
    if stands_in && words.iter().any(|word| word == "--version" || word == "-version") {
        return Arguments::try_parse_from(["attrium", "--version"]);
    }
    if stands_in {
        words.splice(..1, ["attrium", "spirv", "--bitcode"].map(OsString::from));
    }
    words.iter_mut().skip_while(|word| *word != "spirv").take_while(|word| *word != "--").for_each(respell);
    match Arguments::try_parse_from(&words) {
        // With no input, llvm-spirv reads standard input.
        Err(error) if stands_in && error.kind() == ErrorKind::MissingRequiredArgument => {
            Arguments::try_parse_from(words.into_iter().chain(["-".into()]))
        }
        parsed => parsed,
    }
}
