//! Symbol resolution on random programs, beside `llvm-link`.

use std::process::Command;

use attrium_frontend::link::{Unit, link};
use attrium_frontend::text;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::{llvm_text_of, pipe, tempdir};

const DEFINED: &[&str] =
    &["", "weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally", "common", "internal"];

/// A variable `NAME`, declared or defined. `VALUE` stands for what tells the units apart.
fn variable() -> impl Strategy<Value = String> {
    let linkage = select([DEFINED, &["external", "external", "extern_weak"]].concat());
    let visibility = select(&["", "", "hidden", "protected"][..]);
    let address = select(&["", "unnamed_addr", "local_unnamed_addr"][..]);
    let shape = (select(&["global", "constant"][..]), select(&["i8", "i32"][..]), select(&[1, 8][..]));
    (linkage, visibility, address, shape).prop_map(|(linkage, visibility, address, (kind, ty, align))| {
        let (visibility, kind, value) = match linkage {
            "internal" => ("", kind, "VALUE"),
            "common" => (visibility, "global", "0"),
            _ => (visibility, kind, if DEFINED.contains(&linkage) { "VALUE" } else { "" }),
        };
        format!("@NAME = {linkage} {visibility} {address} {kind} {ty} {value}, align {align}\n")
    })
}

/// Where no input has the real definition, either linker may pick any declaration or any copy.
fn essence(variable: &str) -> &str {
    match variable.split(' ').next() {
        Some("external" | "extern_weak") => "declared",
        Some(copy @ "available_externally") => copy,
        _ => variable,
    }
}

/// What each use refers to. The numbers that clashing internal names get are the linker's own choice.
fn uses(module: &[u8]) -> Vec<String> {
    let text = llvm_text_of(module);
    let target = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "));
    let uses = text
        .lines()
        .filter(|line| line.starts_with("@use"))
        .filter_map(|line| line.split_once(" = global ptr "));
    let mut uses: Vec<_> =
        uses.map(|(user, name)| format!("{user}: {}", essence(target(name).unwrap()))).collect();
    uses.sort();
    uses
}

#[test]
fn every_use_gets_the_definition_that_llvm_gives_it() {
    let config = ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let directory = tempdir().unwrap();
    let outcome =
        TestRunner::new(config).run(&prop::collection::vec([variable(), variable()], 2..5), |program| {
            let (mut units, mut llvm) = (Vec::new(), Command::new("llvm-link-22"));
            for (index, variables) in program.iter().enumerate() {
                let with_use = |(name, variable): (&str, &String)| {
                    let variable = variable.replace("NAME", name).replace("VALUE", &(index + 1).to_string());
                    format!("{variable}@use_{name}{index} = global ptr @{name}\n")
                };
                let source: String = ["a", "b"].into_iter().zip(variables).map(with_use).collect();
                let path = directory.path().join(format!("{index}.ll"));
                std::fs::write(&path, &source).unwrap();
                units.push(Unit::new("unit", text::parse("unit", source.as_bytes()).unwrap()));
                llvm.arg(path);
            }
            let theirs = pipe(&mut llvm, b"");
            let ours = link(units).ok().map(|linked| uses(text::to_string(&linked.module).as_bytes()));
            prop_assert_eq!(ours, theirs.status.success().then(|| uses(&theirs.stdout)));
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
