//! The small programs in tests/cases, each with the right answer in its comments. A new file is a new test.
//!
//! - `; must: @f POSITION ATTRIBUTE`: after `annotate`, this or something stronger holds. A position is
//!   `fn`, `ret` or `argN`.
//! - `; must-not: @f POSITION ATTRIBUTE`: it is false, so nothing may imply it.
//! - `; has: TEXT` and `; lacks: TEXT`: about the annotated text, for what is written inside bodies.
//! - `; returns: @f values=A,B unresolved=C`: exactly the returned values.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use attrium_attributes::{Facts, Options};
use attrium_frontend::{text, upgrade, verify};
use attrium_ir::attributes::{Captures, Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, AttrSet, Attribute, Module};

fn files(directory: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(directory));
    let mut files: Vec<PathBuf> = entries.unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(!files.is_empty());
    files
}

fn analysed(source: &str) -> (Module, Facts) {
    let mut module = text::parse("case", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    upgrade::upgrade(&mut module);
    assert_eq!(verify::verify(&module).len(), 0, "invalid IR:\n{source}");
    let facts = attrium_attributes::analyze(&module, &Options::default().check_fixpoint(true));
    assert_eq!(facts.unstable(), None);
    (module, facts)
}

fn annotated(source: &str) -> String {
    let (mut module, facts) = analysed(source);
    facts.write(&mut module);
    text::to_string(&module)
}

/// The attributes of a function itself, and those at one of its positions.
fn attributes<'m>(module: &'m Module, name: &str, position: &str) -> [&'m AttrSet; 2] {
    let id = module.find_global(name).unwrap_or_else(|| panic!("no @{name}"));
    let list = module.pools.attr_list(module[id].function().unwrap().attributes);
    let set = match position {
        "fn" => list.function,
        "ret" => list.ret,
        _ => list.param(position.strip_prefix("arg").unwrap().parse().unwrap()),
    };
    [list.function, set].map(|set| module.pools.attr_set(set))
}

fn access(function: &AttrSet, set: &AttrSet) -> ModRef {
    let limits = [
        (AttrKind::ReadNone, ModRef::empty()),
        (AttrKind::ReadOnly, ModRef::READ),
        (AttrKind::WriteOnly, ModRef::WRITE),
    ];
    limits
        .iter()
        .filter(|limit| set.has(limit.0))
        .fold(function.memory().at(Location::Argument), |all, limit| all & limit.1)
}

/// The number of members of a range, and its first.
fn range(module: &Module, attribute: &Attribute) -> (u64, u64, u64) {
    let Attribute::Range(low, high) = *attribute else { unreachable!() };
    let mask = u64::MAX >> (64 - module.pools.int_bits(module.constant_type(low).unwrap()).unwrap());
    let [low, high] = [low, high].map(|bound| module.pools.as_unsigned(bound).unwrap());
    (high.wrapping_sub(low) & mask, low, mask)
}

fn holds(module: &Module, name: &str, position: &str, wanted: &str) -> bool {
    let declaration = match position {
        "fn" => format!("declare void @f() {wanted}"),
        _ => format!("declare void @f(ptr {wanted})"),
    };
    let other = text::parse("expectation", declaration.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    let [nothing, expected] = attributes(&other, "f", if position == "fn" { "fn" } else { "arg0" });
    let [function, set] = attributes(module, name, position);
    let size = |kind| set.int(kind).unwrap_or(0);
    expected.as_slice().iter().all(|attribute| match *attribute {
        Attribute::Flag(AttrKind::ReadNone | AttrKind::ReadOnly | AttrKind::WriteOnly) => {
            access(nothing, expected).contains(access(function, set))
        }
        Attribute::Flag(AttrKind::NoFree) => set.has(AttrKind::NoFree) || function.has(AttrKind::NoFree),
        Attribute::Flag(kind) => set.has(kind),
        Attribute::Int(AttrKind::Memory, bits) => {
            set.memory() & MemoryEffects::from_int(bits) == set.memory()
        }
        Attribute::Int(AttrKind::Captures, bits) => {
            set.captures() & Captures::from_int(bits) == set.captures()
        }
        Attribute::Int(AttrKind::NoFPClass, bits) => size(AttrKind::NoFPClass) & bits == bits,
        Attribute::Int(kind @ AttrKind::DereferenceableOrNull, least) => {
            size(kind).max(size(AttrKind::Dereferenceable)) >= least
        }
        Attribute::Int(kind, least) => size(kind) >= least,
        Attribute::Initializes(ref spans) => spans.iter().all(|span| match set.get(AttrKind::Initializes) {
            Some(Attribute::Initializes(have)) => {
                have.iter().any(|have| have.0 <= span.0 && span.1 <= have.1)
            }
            _ => false,
        }),
        Attribute::Range(..) => set.get(AttrKind::Range).is_some_and(|have| {
            let ((count, first, mask), (room, start, _)) = (range(module, have), range(&other, attribute));
            room.checked_sub(count).is_some_and(|spare| first.wrapping_sub(start) & mask <= spare)
        }),
        _ => panic!("cannot check {wanted}"),
    })
}

#[test]
fn every_attribute_case_holds_after_annotating_once_and_twice() {
    let mut failures = Vec::new();
    for path in files("attributes") {
        let source = std::fs::read_to_string(&path).unwrap();
        let once = annotated(&source);
        for output in [annotated(&once), once] {
            let module = analysed(&output).0;
            let mut rules = 0;
            for line in source.lines() {
                let passes = match line.split_once(": ") {
                    Some((rule @ ("; must" | "; must-not"), rest)) => {
                        let words: Vec<&str> = rest[1..].splitn(3, ' ').collect();
                        holds(&module, words[0], words[1], words[2]) == (rule == "; must")
                    }
                    Some((rule @ ("; has" | "; lacks"), piece)) => {
                        output.contains(piece) == (rule == "; has")
                    }
                    _ => continue,
                };
                rules += 1;
                failures.extend((!passes).then(|| format!("{}: {line}", path.display())));
            }
            assert!(rules > 0, "{} checks nothing", path.display());
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_returned_case_lists_exactly_its_values() {
    for path in files("returned") {
        let source = std::fs::read_to_string(&path).unwrap();
        let (module, facts) = analysed(&source);
        let speller = text::Speller::new(&module);
        let rules: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("; returns: @")).collect();
        assert!(!rules.is_empty(), "{} checks nothing", path.display());
        for rule in rules {
            let words: Vec<&str> = rule.split(' ').collect();
            let id = module.find_global(words[0]).unwrap();
            let (locals, returned) = (speller.function(id).unwrap(), facts.function(id).unwrap().returned());
            let values: BTreeSet<String> =
                returned.values.iter().map(|&value| locals.operand(value)).collect();
            let calls: BTreeSet<String> =
                returned.unresolved.iter().map(|&call| locals.operand(call)).collect();
            let listed = |word: &str| {
                word.split(['=', ',']).skip(1).filter(|s| !s.is_empty()).map(String::from).collect()
            };
            assert_eq!((values, calls), (listed(words[1]), listed(words[2])), "{}: {rule}", path.display());
        }
    }
}
