//! What the wrapper notes about each run of rustc.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Failure, digest};

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub directory: PathBuf,
    pub package_directory: PathBuf,
    /// rustc and its arguments, as cargo gave them.
    pub words: Vec<String>,
}

/// The value of `option` if `word` is that option, as in `-Cx`, `-C x`, `--target=x` or `--target x`.
pub fn value_of<'w>(option: &str, word: &'w str, next: Option<&'w String>) -> Option<&'w str> {
    match word.strip_prefix(option)? {
        "" => next.map(String::as_str),
        rest if option.starts_with("--") => rest.strip_prefix('='),
        rest => Some(rest),
    }
}

impl Record {
    pub fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.words
            .iter()
            .enumerate()
            .filter_map(move |(at, word)| value_of(option, word, self.words.get(at + 1)))
    }

    /// The values of `-C NAME=VALUE`.
    pub fn settings(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.values("-C").filter_map(move |setting| setting.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or_default()
    }

    pub fn target(&self) -> Option<&str> {
        self.values("--target").next()
    }

    pub fn is_test(&self) -> bool {
        self.words.iter().any(|word| word == "--test")
    }

    pub fn is_executable(&self) -> bool {
        // A test with a harness of its own has no crate type.
        self.values("--crate-type").all(|kind| kind == "bin")
    }

    /// Whether rustc completes it with the standard library, as it does not an rlib.
    pub fn is_linked(&self) -> bool {
        self.is_executable() || self.values("--crate-type").any(|kind| !matches!(kind, "lib" | "rlib"))
    }

    pub fn output_directory(&self) -> PathBuf {
        self.directory.join(self.values("--out-dir").next().unwrap_or_default())
    }

    /// What the names of its outputs share.
    pub fn stem(&self) -> String {
        format!("{}{}", self.crate_name(), self.settings("extra-filename").last().unwrap_or_default())
    }

    pub fn bitcode(&self) -> PathBuf {
        self.output_directory().join(self.stem() + ".bc")
    }

    /// The functions that rustc adds to a linked crate, to join `alloc` to its allocator.
    pub fn allocator(&self) -> PathBuf {
        self.output_directory().join(self.stem() + "-allocator.bc")
    }

    /// A run that writes over another's outputs has the same path, so no record outlives what it describes.
    pub fn path(&self, records: &Path) -> PathBuf {
        let outputs = digest((self.output_directory(), self.stem(), self.is_executable()));
        records.join(format!("{}.{outputs}", self.crate_name()))
    }

    pub fn write(&self, records: &Path) -> Result<(), Failure> {
        let path = self.path(records);
        serde_json::to_vec(self)
            .map_err(Into::into)
            .and_then(|json| fs::write(&path, json))
            .map_err(Failure::io(&path))
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
}
