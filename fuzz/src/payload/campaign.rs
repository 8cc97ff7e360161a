//! Compiles many generated programs, and shrinks those that come out wrong.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use attrium_codegen::Options;

use super::compare::{assemble, compare};
use super::{generate, launch};
use crate::reduce::reduce;

/// A run over a range of seeds.
#[derive(clap::Args)]
pub struct Campaign {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The number of programs
    #[arg(long, default_value_t = 50_000)]
    count: u64,
    /// Also give the vISA to Intel's finalizer, which is much slower
    #[arg(long)]
    assemble: bool,
    /// First pass each program through `opt-22 -O2`, for the idioms that it leaves
    #[arg(long)]
    optimised: bool,
    /// Print the programs instead
    #[arg(long)]
    show: bool,
    /// Shrink this many programs for each kind of failure
    #[arg(long, default_value_t = 1)]
    shrink: u64,
    /// Where the shrunk programs go
    #[arg(long, default_value = "target/findings")]
    out: PathBuf,
}

fn optimised(source: &str) -> io::Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, source)?;
    let output = Command::new("opt-22").args(["-O2", "-S"]).arg(file.path()).output()?;
    match output.status.success() {
        true => String::from_utf8(output.stdout).map_err(io::Error::other),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
    }
}

impl Campaign {
    /// Whether all the programs pass.
    pub fn run(&self) -> io::Result<bool> {
        let mut failures = BTreeMap::<String, u64>::new();
        for seed in self.from..self.from + self.count {
            let (source, launch) = (generate(seed), launch(seed));
            let source = if self.optimised { optimised(&source)? } else { source };
            if self.show {
                print!("{source}");
                continue;
            }
            let check = |source: &str| {
                let text = compare(source, &launch, &Options::default())?;
                if self.assemble { assemble(&text) } else { Ok(()) }
            };
            let Err(mut failure) = check(&source) else { continue };
            println!("seed {seed}: {failure}");
            let count = failures.entry(failure.kind.clone()).or_default();
            *count += 1;
            if *count <= self.shrink {
                let small = reduce(&source, |source| {
                    let found = check(source).err().filter(|found| found.kind == failure.kind);
                    found.map(|found| failure = found).is_some()
                });
                fs::create_dir_all(&self.out)?;
                let text = format!("; {}\n{small}", failure.to_string().replace('\n', " "));
                fs::write(self.out.join(format!("payload-{seed}.ll")), text)?;
            }
        }
        failures.iter().for_each(|(kind, count)| println!("FAILED: {kind}: {count}"));
        println!("; {} programs, {} failures", self.count, failures.values().sum::<u64>());
        Ok(failures.is_empty())
    }
}
