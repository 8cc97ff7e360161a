//! The crates that cargo reports, and where the bitcode of each lies.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Failure;

#[derive(Deserialize)]
pub struct Artifact {
    pub package_id: String,
    pub target: Target,
    pub executable: Option<PathBuf>,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
}

/// The crates that were built for `target` and not for the build itself, in an order that does not vary.
pub fn parse(messages: &str, target: &str) -> Vec<Artifact> {
    // A target may be given as the path of its specification.
    let target = target.rsplit('/').next().unwrap_or(target).trim_end_matches(".json");
    let directory = Path::new("attrium").join(target);
    let is_for_target = |file: &PathBuf| file.ancestors().any(|ancestor| ancestor.ends_with(&directory));
    let mut artifacts: Vec<Artifact> =
        messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    artifacts.retain(|artifact| artifact.filenames.iter().any(is_for_target));
    artifacts.sort_by(|left, right| left.filenames.cmp(&right.filenames));
    artifacts
}

impl Artifact {
    /// Such as `lib`, `bin` or `example`.
    pub fn kind(&self) -> &str {
        self.target.kind.first().map_or("", String::as_str)
    }

    /// rustc writes `NAME-HASH.bc` beside its other outputs. Cargo may report only a copy of one of those,
    /// without the hash, and earlier builds leave other hashes behind: so the copy's original is looked for.
    pub fn bitcode(&self) -> Result<PathBuf, Failure> {
        let name = self.target.name.replace('-', "_");
        let beside = |file: &Path, directory: &Path| {
            let stem = file.file_stem()?.to_str()?.replace('-', "_");
            fs::read_dir(directory).ok()?.flatten().map(|entry| entry.path()).find(|bitcode| {
                let hash = bitcode
                    .file_name()
                    .and_then(|found| found.to_str()?.strip_prefix(&name)?.strip_suffix(".bc"));
                hash.filter(|hash| hash.is_empty() || hash.starts_with('-')).is_some_and(|hash| {
                    let original = directory
                        .join(format!("{stem}{hash}"))
                        .with_extension(file.extension().unwrap_or_default());
                    (!hash.is_empty() && stem.ends_with(&hash.replace('-', "_")))
                        || have_same_contents(&original, file)
                })
            })
        };
        let found = self.filenames.iter().find_map(|file| {
            let directory = file.parent()?;
            beside(file, directory).or_else(|| beside(file, &directory.join("deps")))
        });
        found.ok_or_else(|| {
            Failure::usage(format!("rustc left no bitcode for {name}; remove target/attrium and try again"))
        })
    }
}

fn have_same_contents(left: &Path, right: &Path) -> bool {
    let size = |path| fs::metadata(path).ok().map(|metadata| metadata.len());
    size(left).is_some() && size(left) == size(right) && fs::read(left).ok() == fs::read(right).ok()
}
