//! Runs the properties over many generated modules, and shrinks those that fail.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use attrium_fuzz::generate::Recipe;
use attrium_fuzz::properties::{PROPERTIES, Property, check, expected_kinds};
use attrium_fuzz::reduce::reduce;
use attrium_fuzz::{Failure, THOROUGH};
use attrium_fuzz::{illegal, marks};
use attrium_oracle::interpret::Tally;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Command {
    /// Check the modules with a range of seeds
    Run(Campaign),
    /// Hold the code generator to the interpreter, on random payload programs
    Payloads(attrium_fuzz::payload::Campaign),
    /// Hold the commands to compiled code, on random C and C++ programs
    Programs(attrium_fuzz::differential::Campaign),
    /// Print the module with this seed
    Show { seed: u64 },
    /// Check a module thoroughly, and print it shrunk if it fails
    Check { file: PathBuf },
    /// Check legalisation on the kernels with this many seeds, and print the first that fails
    Illegal { count: u64 },
    /// Check the annotation analysis on the modules with this many seeds, and print the first that fails
    Marks { count: u64 },
}

#[derive(clap::Args)]
struct Campaign {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The number of modules
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The executions of each module
    #[arg(long, default_value_t = 12)]
    runs: u64,
    /// Check only these properties
    #[arg(long, value_delimiter = ',', value_parser = PROPERTIES.map(|property| property.0))]
    only: Vec<String>,
    /// Shrink this many modules for each kind of failure
    #[arg(long, default_value_t = 2)]
    shrink: u64,
    /// Shrink only failures whose kind has this in it
    #[arg(long, default_value = "")]
    matching: String,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Where the shrunk modules go
    #[arg(long, default_value = "target/findings")]
    out: PathBuf,
}

/// A small module that fails in the same way, with the failure in its first line.
fn shrink(source: &str, properties: &[Property], failure: Failure) -> String {
    let outcome =
        |source: &str, property: &[Property]| check(source, property, THOROUGH, &mut Tally::default()).err();
    // More effort may find another failure first, but one that does not come and go with each edit.
    let mut singles = [&[][..]].into_iter().chain(properties.chunks(1));
    let (property, mut failure) =
        singles.find_map(|one| Some((one, outcome(source, one)?))).unwrap_or((properties, failure));
    let small = reduce(source, |source| {
        let found = outcome(source, property).filter(|found| found.kind == failure.kind);
        found.map(|found| failure = found).is_some()
    });
    format!("; {}\n{small}", failure.to_string().replace('\n', " "))
}

impl Campaign {
    fn run(&self) -> io::Result<bool> {
        let chosen = PROPERTIES
            .iter()
            .filter(|(name, _)| self.only.is_empty() || self.only.iter().any(|only| only == name));
        let properties: Vec<Property> = chosen.map(|property| property.1).collect();
        let (mut tally, mut failures) = (Tally::default(), BTreeMap::<String, u64>::new());
        for seed in self.from..self.from + self.count {
            let source = Recipe::from_seed(seed).text();
            let Err(failure) = check(&source, &properties, self.runs, &mut tally) else { continue };
            println!("seed {seed}: {failure}");
            let count = failures.entry(failure.kind.clone()).or_default();
            *count += 1;
            if *count <= self.shrink && failure.kind.contains(&self.matching) {
                fs::create_dir_all(&self.out)?;
                let file = self.out.join(format!("{}-{seed}.ll", failure.kind.replace(' ', "-")));
                fs::write(file, shrink(&source, &properties, failure))?;
            }
            if self.fail_fast {
                return Ok(false);
            }
        }
        tally.endings.iter().for_each(|(ending, count)| println!("ended: {ending}: {count}"));
        tally.tested.iter().for_each(|((place, name), count)| println!("tested: {place} {name}: {count}"));
        let untested = expected_kinds()
            .into_iter()
            .filter(|kind| !tally.endings.is_empty() && !tally.tested.contains_key(kind));
        failures.extend(untested.map(|(place, name)| (format!("never tested: {place} {name}"), 1)));
        failures.iter().for_each(|(kind, count)| println!("FAILED: {kind}: {count}"));
        println!("{} modules, {} failures", self.count, failures.values().sum::<u64>());
        Ok(failures.is_empty())
    }
}

fn check_file(file: &Path) -> io::Result<bool> {
    let (source, properties) = (fs::read_to_string(file)?, PROPERTIES.map(|property| property.1));
    let outcome = check(&source, &properties, 8 * THOROUGH, &mut Tally::default());
    Ok(outcome.map_err(|failure| print!("{}", shrink(&source, &properties, failure))).is_ok())
}

fn check_seeds(count: u64, check: impl Fn(u64) -> Result<(), String>) -> bool {
    (0..count).all(|seed| check(seed).map_err(|error| print!("; seed {seed}: {error}")).is_ok())
}

fn main() -> ExitCode {
    // These modules are too small to share among threads: run several campaigns side by side.
    attrium_fuzz::targets::use_one_thread();
    // A panic of the product is reported as a failure, and shrinking repeats it many times.
    std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_some_and(|location| location.file().starts_with("fuzz")) {
            eprintln!("{panic}");
        }
    }));
    let passed = match Command::parse() {
        Command::Run(campaign) => campaign.run(),
        Command::Payloads(campaign) => campaign.run(),
        Command::Programs(campaign) => campaign.run(),
        Command::Check { file } => check_file(&file),
        Command::Illegal { count } => Ok(check_seeds(count, |seed| {
            let source = illegal::generate(seed);
            illegal::check(&source).map_err(|error| format!("{error}\n{source}"))
        })),
        Command::Marks { count } => Ok(check_seeds(count, |seed| marks::check(seed, &mut Tally::default()))),
        Command::Show { seed } => {
            print!("{}", Recipe::from_seed(seed).text());
            Ok(true)
        }
    };
    passed
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::from(2), |passed| ExitCode::from(u8::from(!passed)))
}
