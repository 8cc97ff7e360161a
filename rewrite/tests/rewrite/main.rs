//! Tests of the editor, and the cases of each rewrite.

mod cases;
mod edit;

use attrium_frontend::{text, upgrade, verify};
use attrium_ir::Module;

fn parse(source: &str) -> Module {
    let mut module =
        text::parse("case", source.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{source}"));
    upgrade::upgrade(&mut module);
    let violations = verify::verify(&module);
    assert!(violations.is_empty(), "{violations:?}\n{source}");
    module
}

/// The text of a module, which must be valid as it stands and when it is read again.
fn checked_text(module: &Module) -> String {
    let (output, violations) = (text::to_string(module), verify::verify(module));
    assert!(violations.is_empty(), "{violations:?}\n{output}");
    parse(&output);
    output
}
