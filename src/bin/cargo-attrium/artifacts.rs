//! The crates that cargo reports, each with the record of the run of rustc that made it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::record::Record;
use crate::{Failure, files_in, name_of, wrapper};

#[derive(Deserialize)]
pub struct Artifact {
    pub package_id: String,
    pub target: Target,
    pub features: Vec<String>,
    executable: Option<PathBuf>,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
}

pub struct Crate {
    pub artifact: Artifact,
    pub record: Record,
}

/// The crates that were built for the program and not for the build itself, in an order that does not vary.
pub fn parse(messages: &str, records: &Path) -> Result<Vec<Crate>, Failure> {
    let mut artifacts: Vec<Artifact> =
        messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    artifacts.retain(|artifact| !matches!(artifact.kind(), "custom-build" | "proc-macro"));
    artifacts.sort_by(|left, right| left.filenames.cmp(&right.filenames));
    let (paths, mut crates) = (files_in(records), Vec::new());
    for artifact in artifacts {
        let record = artifact.record(&paths);
        let Some(record) =
            record.filter(|record| wrapper::is_for_the_build(record) || record.bitcode().exists())
        else {
            let (name, build) = (artifact.target.name, records.parent().unwrap_or(records).display());
            return Err(Failure::usage(format!(
                "rustc left no bitcode for {name}; remove {build} and try again"
            )));
        };
        crates.extend((!wrapper::is_for_the_build(&record)).then_some(Crate { artifact, record }));
    }
    // A profile's setting for one package can hide that a crate is for the build.
    if let Some(target) = crates.iter().find_map(|each| each.record.target().map(String::from)) {
        crates.retain(|each| each.record.target().is_some());
        if crates.iter().any(|each| each.record.target() != Some(&target)) {
            return Err(Failure::usage("a program has one target; pick it with --target"));
        }
    }
    Ok(crates)
}

impl Artifact {
    /// Such as `lib`, `bin` or `example`.
    pub fn kind(&self) -> &str {
        self.target.kind.first().map_or("", String::as_str)
    }

    /// Whether it is the same crate, from another build.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.package_id, &self.target.name, self.kind(), &self.features, self.executable.is_some())
            == (
                &other.package_id,
                &other.target.name,
                other.kind(),
                &other.features,
                other.executable.is_some(),
            )
    }

    /// Its files that hold machine code, the linked ones first.
    pub fn code(&self) -> Vec<PathBuf> {
        let with = |wanted: &'static str| {
            self.filenames
                .iter()
                .filter(move |path| path.extension().is_some_and(|extension| extension == wanted))
        };
        self.executable.iter().chain(["so", "a", "rlib"].into_iter().flat_map(with)).cloned().collect()
    }

    /// Earlier builds with other features or flags leave records too. Cargo may report only a link to one of
    /// rustc's outputs, or a copy, without the hash in its name: so the original is looked for.
    fn record(&self, paths: &[PathBuf]) -> Option<Record> {
        let start = self.target.name.replace('-', "_") + ".";
        let records = paths
            .iter()
            .filter(|path| name_of(path).starts_with(&start))
            .filter_map(|path| Record::read(path));
        let mut records: Vec<_> =
            records.filter(|record| record.is_executable() == self.executable.is_some()).collect();
        let find = |is_same: fn(&Path, &Path) -> bool| {
            let made = |record: &Record, file: &PathBuf| {
                let original = |prefix| record.output_directory().join(format!("{prefix}{}", record.stem()));
                let extension = file.extension().unwrap_or_default();
                ["", "lib"]
                    .into_iter()
                    .any(|prefix| is_same(&original(prefix).with_extension(extension), file))
            };
            records.iter().position(|record| self.filenames.iter().any(|file| made(record, file)))
        };
        let at = find(|left, right| same_file::is_same_file(left, right).unwrap_or(false))
            .or_else(|| find(have_same_contents))?;
        Some(records.swap_remove(at))
    }
}

fn have_same_contents(left: &Path, right: &Path) -> bool {
    let size = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len());
    size(left).is_some() && size(left) == size(right) && fs::read(left).ok() == fs::read(right).ok()
}

/// attrium's inputs, by their roles.
#[derive(Default)]
pub struct Inputs {
    pub program: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub native: Vec<PathBuf>,
}
