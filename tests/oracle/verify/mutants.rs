//! `verify` and `opt-22` give the same verdict on modules that are generated, or changed a little.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use attrium_frontend::intrinsics::Intrinsic;
use attrium_frontend::text;
use attrium_frontend::upgrade::upgrade;
use attrium_frontend::verify::verify;
use attrium_ir::Release;

use super::instances::any_call;
use super::mutate::Mutator;
use crate::support::{pipe, repository, run};

/// Whether LLVM's complaint lies in an area that `docs/reference/verify.md` lists as unchecked.
fn is_unchecked(complaint: &str) -> bool {
    let areas = [
        "DILocation",
        "TBAA|Access tag|Access type|Access bit-width|Access size|access type|Offset|Struct tag|struct type|struct path",
        "scope must|scope operand|domain",
        "EH pad cannot handle|EH pads|cycle of pads|only enter one EH pad|must exit its cleanup",
        "Unwind edges out of|funclet pad use|nested within itself",
        "swifterror|preallocated|onvergen",
        "gc.|gc relocate|safepoint|does not use GC",
        "'builtin' attribute not valid",
    ];
    let first = complaint.lines().next().unwrap();
    areas.iter().flat_map(|area| area.split('|')).any(|words| first.contains(words))
        || complaint.contains("\"clang.arc.attachedcall\"()")
}

/// Whether Attrium's complaint is one where that page says that it is stricter than LLVM.
fn is_stricter(complaint: &str) -> bool {
    let first = complaint.lines().next().unwrap();
    ["got label", "vectors to add up", "too large: the limit"].iter().any(|words| first.contains(words))
        || (first.starts_with("callbr:") && !first.contains("inline assembly"))
}

const TARGETS: [&str; 19] = [
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "genx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// What mutants are made from.
pub struct Sources {
    /// Each of the verifier's own cases stands at the edge of one rule.
    cases: Vec<String>,
    programs: Vec<String>,
    intrinsics: Vec<Intrinsic>,
}

impl Sources {
    pub fn new() -> Self {
        let read = |directory: &str| {
            let entries = fs::read_dir(repository(directory)).unwrap();
            let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
            paths.retain(|path| path.extension().is_some_and(|end| end == "ll"));
            paths.sort();
            paths.into_iter().map(|path| fs::read_to_string(path).unwrap())
        };
        let split = |file: String| Vec::from_iter(file.split("; ---").map(String::from));
        let compile = |(file, flags): (&str, &str)| {
            let mut command = Command::new("clang-22");
            command.args(["-S", "-emit-llvm", "-w", "-o", "-"]).args(flags.split(' '));
            run(command.current_dir(repository("tests/oracle/verify")).arg(file))
        };
        let compiled = [
            ("sample.c", "--target=x86_64-linux-gnu -O2 -fsanitize=kcfi"),
            ("sample.c", "--target=aarch64-linux-gnu -O1 -ffp-model=strict -g"),
            ("sample.c", "--target=x86_64-pc-windows-msvc -O1"),
            ("sample.c", "--target=i686-pc-windows-msvc -O0"),
            ("sample.c", "--target=riscv32 -O2"),
            ("sample.cpp", "--target=x86_64-linux-gnu -std=c++20 -O1 -Xclang -disable-llvm-passes"),
            ("sample.cpp", "--target=arm64e-apple-macosx -std=c++20 -O2"),
            ("sample.cpp", "--target=i686-pc-windows-msvc -std=c++20 -O1"),
            ("sample.cpp", "--target=wasm32 -std=c++20 -O1 -fwasm-exceptions"),
        ];
        let written = ["frontend/tests/text", "tests/cases/vectors", "tests/cases/spirv"];
        let is_generic = |each: &Intrinsic| !TARGETS.contains(&each.name().split('.').next().unwrap());
        let compiled = compiled.map(compile);
        compiled.iter().for_each(|program| assert_eq!(our_complaint(program), "", "{program}"));
        Self {
            cases: read("frontend/tests/cases/verify").flat_map(split).collect(),
            // Each compiled program counts three times, since the others are many and small.
            programs: written.into_iter().flat_map(read).chain(vec![compiled; 3].concat()).collect(),
            intrinsics: Intrinsic::all().filter(is_generic).collect(),
        }
    }

    pub fn mutant(&self, seed: u64) -> String {
        let mut mutator = Mutator::new(seed);
        let (source, changes) = match mutator.rng.u8(..10) {
            0..=3 => (mutator.rng.choice(&self.cases).cloned(), mutator.rng.usize(1..=2)),
            4 | 5 => (mutator.rng.choice(&self.programs).cloned(), 1),
            6 | 7 => (Some(mutator.expand("`module`")), 0),
            _ => {
                (std::iter::repeat_with(|| any_call(&mut mutator, &self.intrinsics)).find_map(|call| call), 0)
            }
        };
        mutator.mutate(&source.unwrap(), changes)
    }
}

/// Empty if the module is valid.
pub fn our_complaint(source: &str) -> String {
    match text::parse("mutant", source.as_bytes()) {
        Err(error) => error.to_string(),
        Ok(mut module) => {
            upgrade(&mut module);
            verify(&module).iter().map(|violation| format!("{violation}\n")).collect()
        }
    }
}

/// Empty if the module is valid; `None` if LLVM crashes on it.
pub fn llvms_complaint(source: &str) -> Option<String> {
    let output = pipe(Command::new("opt-22").args(["-passes=verify", "-disable-output"]), source.as_bytes());
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Some(String::new()),
        Some(_) => Some(complaint),
        // This is how it rejects a module that has debug info.
        None => complaint.contains("Broken module found").then_some(complaint),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    BothAccept,
    BothReject,
    KnownDifference,
    LlvmCrashes,
    TooLenient,
    TooStrict,
}

pub fn compare(ours: &str, theirs: Option<&str>) -> Outcome {
    let Some(theirs) = theirs else { return Outcome::LlvmCrashes };
    match (ours.is_empty(), theirs.is_empty()) {
        (true, true) => Outcome::BothAccept,
        (false, false) => Outcome::BothReject,
        (true, false) if is_unchecked(theirs) => Outcome::KnownDifference,
        (false, true) if is_stricter(ours) => Outcome::KnownDifference,
        (true, false) => Outcome::TooLenient,
        (false, true) => Outcome::TooStrict,
    }
}

/// `scripts/campaign verifier` runs this with `MUTANTS` seeds that start at `FROM`.
#[test]
fn a_mutant_gets_llvms_verdict() {
    let setting = |name, default| env::var(name).map_or(default, |number| number.parse::<u64>().unwrap());
    let (from, count, sources) = (setting("FROM", 1), setting("MUTANTS", 400), Sources::new());
    let mut tally = BTreeMap::<Outcome, u64>::new();
    for seed in from..from + count {
        let mutant = sources.mutant(seed);
        // `opt-22` is no judge of what only LLVM 23 reads.
        if text::parse("mutant", mutant.as_bytes()).is_ok_and(|module| module.release > Release::Llvm22) {
            continue;
        }
        let (ours, theirs) = (our_complaint(&mutant), llvms_complaint(&mutant));
        let outcome = compare(&ours, theirs.as_deref());
        *tally.entry(outcome).or_default() += 1;
        if outcome >= Outcome::TooLenient {
            let path = repository("target/findings").join(format!("mutant-{seed}.ll"));
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, mutant)).unwrap();
            println!("{}: {outcome:?}: {ours}{}", path.display(), theirs.unwrap());
        }
    }
    println!("{tally:?}");
    assert!(tally.keys().all(|&outcome| outcome < Outcome::TooLenient), "{tally:?}");
    assert!(
        [Outcome::BothAccept, Outcome::BothReject].iter().all(|each| tally[each] > count / 5),
        "{tally:?}"
    );
}
