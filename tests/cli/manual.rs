//! What is installed beside the tool.

use crate::support::Sandbox;

#[test]
fn the_published_schemas_are_the_tools_own() {
    for command in ["analyze", "explain", "check", "stack", "calls", "unused"] {
        let path = format!("{}/docs/schema/{command}.json", env!("CARGO_MANIFEST_DIR"));
        let printed =
            Sandbox::with(&[]).attrium(&format!("manual schema {command}")).prints(&["\"schema\""]).stdout;
        assert!(
            std::fs::read_to_string(&path).unwrap() == printed,
            "run: attrium manual schema {command} > {path}"
        );
    }
}

#[test]
fn the_man_page_and_the_completions_know_every_command() {
    let sandbox = Sandbox::with(&[]);
    sandbox.attrium("manual man").prints(&[
        ".TH attrium 1",
        ".SH \"ATTRIUM CHECK\"",
        "never\\-calls",
        "ATTRIUM VERIFY",
    ]);
    for shell in ["bash", "zsh", "fish"] {
        sandbox.attrium(&format!("manual completions {shell}")).prints(&["explain", "never-calls"]);
    }
}
