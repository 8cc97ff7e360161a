//! Tests of the interpreters themselves, on programs whose results are known.

mod interpreter;
mod kernels;

use attrium_frontend::{text, upgrade, verify};
use attrium_ir::Module;

fn load(source: &str) -> Result<Module, String> {
    let mut module = text::parse("test.ll", source.as_bytes()).map_err(|error| error.to_string())?;
    upgrade::upgrade(&mut module);
    verify::verify(&module).into_iter().next().map_or(Ok(module), |violation| Err(violation.to_string()))
}
