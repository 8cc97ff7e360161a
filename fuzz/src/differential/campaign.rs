//! Compares many generated programs, and shrinks the scenes that differ.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use super::{Counts, Finding, Tally, build, check, shrunk};
use crate::programs::{Recipe, families};

/// A run over a range of seeds.
#[derive(clap::Args)]
pub struct Campaign {
    /// The executable to test
    #[arg(long, default_value = "target/checked/attrium")]
    attrium: PathBuf,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The number of programs
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Write scenes of these families only
    #[arg(long, value_delimiter = ',', value_parser = families())]
    only: Vec<String>,
    /// Shrink this many scenes of each family
    #[arg(long, default_value_t = 2)]
    shrink: u64,
    /// Where the shrunk programs go
    #[arg(long, default_value = "target/findings")]
    out: PathBuf,
}

impl Campaign {
    /// Writes out the sources of a finding, with what differs and the flags in their first lines.
    fn save(&self, finding: &Finding) -> io::Result<()> {
        let (program, scene) = (finding.recipe.program(), &finding.scene);
        let directory = self.out.join(format!("{}-{}-{}", scene.family, finding.recipe.seed, scene.number));
        let heading =
            format!("// {finding}\n// flags: {} {}\n", program.level, build::flags(&program).join(" "));
        fs::create_dir_all(&directory)?;
        build::sources(&program)
            .try_for_each(|(name, text)| fs::write(directory.join(name), heading.clone() + text))
    }

    /// Whether all the programs pass.
    pub fn run(&self) -> io::Result<bool> {
        let (mut tally, mut saved) = (Tally::new(), BTreeMap::<&str, u64>::new());
        for seed in self.from..self.from + self.count {
            for finding in check(&self.attrium, &Recipe::new(seed, self.only.clone()), &mut tally)? {
                println!("{finding}");
                let saved = saved.entry(finding.scene.family).or_default();
                *saved += 1;
                if *saved <= self.shrink {
                    self.save(&shrunk(&self.attrium, finding)?)?;
                }
            }
        }
        for (family, Counts { agree, passed_over, differ }) in &tally {
            println!("{family}: {agree} scenes agree, {differ} differ, {passed_over} are passed over");
        }
        Ok(saved.is_empty())
    }
}
