//! The small programs in tests/cases, each with the right answer in its comments. A new file is a new test.
//!
//! `; has: TEXT` and `; lacks: TEXT` are about the rewritten module. `; in @f has: TEXT` and
//! `; in @f lacks: TEXT` are about one definition. A `*` in the text stands for any part of a line.
//! `; beyond-lto: TEXT` is for the tests that compare with LLVM, whose LTO leaves that text in.

use std::path::Path;

use attrium_ir::Module;
use attrium_rewrite::{Options, Rewrite, optimize};

use crate::{checked_text, parse};

fn contains(text: &str, pattern: &str) -> bool {
    text.lines()
        .any(|line| pattern.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

fn definition<'t>(output: &'t str, name: &str) -> Option<&'t str> {
    let is_it = |part: &&str| part.lines().next().is_some_and(|first| first.contains(&format!(" {name}(")));
    output.split("\ndefine").skip(1).find(is_it)?.split("\n}").next()
}

/// Whether the output keeps a rule; `None` if the line is not one.
fn keeps(output: &str, line: &str) -> Option<bool> {
    let (rule, pattern) = line.strip_prefix("; ")?.split_once(": ")?;
    let (text, verb) = match rule.split(' ').collect::<Vec<_>>()[..] {
        [verb @ ("has" | "lacks")] => (Some(output), verb),
        ["in", name, verb @ ("has" | "lacks")] => (definition(output, name), verb),
        _ => return None,
    };
    Some(text.is_some_and(|text| contains(text, pattern) == (verb == "has")))
}

fn check(directory: &str, rewrite: impl Fn(&mut Module)) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(directory);
    let mut failures = Vec::new();
    for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let source = std::fs::read_to_string(&path).unwrap();
        let mut module = parse(&source);
        rewrite(&mut module);
        let output = checked_text(&module);
        let rules: Vec<_> = source.lines().filter_map(|line| Some((line, keeps(&output, line)?))).collect();
        assert!(!rules.is_empty(), "{} checks nothing", path.display());
        let broken: Vec<&str> = rules.iter().filter(|rule| !rule.1).map(|rule| rule.0).collect();
        failures.extend(
            (!broken.is_empty()).then(|| format!("{}:\n{}\n{output}", path.display(), broken.join("\n"))),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn address_spaces_are_narrowed() {
    check("narrow", |module| {
        attrium_rewrite::narrow_address_spaces(module, attrium::Options::default()).unwrap()
    });
}

#[test]
fn each_rewrite_is_made_where_it_may_be() {
    let options = Options::default().analysis(attrium_attributes::Options::default().check_fixpoint(true));
    check("optimize", |module| _ = optimize(module, &options).unwrap());
}

/// The case that is named after a rewrite shows that rewrite, and not once it is disabled.
#[test]
fn each_rewrite_reports_itself_and_can_be_disabled() {
    for &rewrite in Rewrite::ALL {
        let on_gpu = matches!(rewrite, Rewrite::AddressSpaces | Rewrite::InvariantLoads);
        let name = if on_gpu { "helper-loads" } else { rewrite.name() };
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cases/optimize/{name}.ll"));
        let remarks = |options: Options| {
            let mut module = parse(&std::fs::read_to_string(&path).unwrap());
            let report = optimize(&mut module, &options.remarks(true)).unwrap();
            report.remarks.iter().filter(|remark| remark.rewrite == rewrite).count()
        };
        assert!(remarks(Options::default()) > 0, "{name}");
        assert_eq!(remarks(Options::default().disable(rewrite)), 0, "{name}");
    }
}
