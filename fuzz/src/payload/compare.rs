//! Holds the code generator to the interpreter, by way of the simulator.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::{fs, io};

use attrium_codegen::{Options, compile, prepare};
use attrium_oracle::interpret::kernel;
use attrium_oracle::launch::Launch;
use attrium_simulator::visa;

use crate::failure::Failure;
use crate::load;

/// A failure whose kind is the stage and the opening words, so that shrinking keeps to one fault.
fn failure(stage: &str, message: &str, detail: impl ToString) -> Failure {
    let words = message.split_whitespace().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let kind: Vec<&str> = [stage].into_iter().chain(words.filter(|word| word.len() > 2).take(6)).collect();
    Failure { kind: kind.join(" "), detail: detail.to_string() }
}

/// Checks that a kernel's vISA leaves in the buffers what its IR does, and returns the vISA.
pub fn compare(source: &str, launch: &Launch, options: &Options) -> Result<String, Failure> {
    let mut module = load(source).map_err(|error| failure("invalid", "", error))?;
    let wanted = kernel::expect(&module, launch).map_err(|fault| failure("not interpreted", "", fault))?;
    let compiled = catch_unwind(AssertUnwindSafe(|| {
        prepare(&mut module, options).and_then(|()| compile(&module, options))
    }))
    .map_err(|panic| failure("panic", "", panic.downcast_ref::<String>().map_or("", String::as_str)))?
    .map_err(|error| failure("refused", &error.to_string(), &error))?;
    let found = visa::simulate(&compiled.text, launch)
        .map_err(|error| failure("not simulated", &error.message, &error))?;
    wanted.admits(&found).map_err(|difference| failure("wrong result", "", difference))?;
    Ok(compiled.text)
}

/// Checks that Intel's finalizer takes some vISA without a word.
pub fn assemble(text: &str) -> Result<(), Failure> {
    let run = || {
        let directory = tempfile::tempdir()?;
        fs::write(directory.path().join("k.visaasm"), text)?;
        let arguments = ["k.visaasm", "-platform", "PVCXT", "-binary", "-hasRNEandDenorm"];
        let output = Command::new("GenX_IR").args(arguments).current_dir(&directory).output()?;
        io::Result::Ok((output.status.success() && directory.path().join("k.dat").exists(), output))
    };
    let (succeeded, output) = run().map_err(|error| failure("no finalizer", "", error))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // It always repeats its command line.
    let said = printed.lines().filter(|line| !line.starts_with("GenX_IR ")).collect::<Vec<_>>().join("\n");
    match succeeded && said.trim().is_empty() {
        true => Ok(()),
        false => Err(failure("not assembled", &said, format!("{}: {said}", output.status))),
    }
}
