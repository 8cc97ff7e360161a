//! The findings that a project knows of and puts up with. `docs/using/check.md` defines the format.
//!
//! A fingerprint says which function breaks which requirement, in which function of the source, and by calling what.
//! It has no line, so it outlives edits elsewhere. Findings that agree in all that are told apart only by their number.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use attrium_frontend::{Error, printable};

use super::output::{Finding, Findings};
use crate::Verdict;

const HEADER: &str = "attrium-baseline 1";
const HASH_DIGITS: usize = 16;

/// 64-bit FNV-1a. It is stored, so it must never change.
fn hash(text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}

impl Finding {
    /// What its fingerprint stands for.
    fn description(&self) -> String {
        let place = match &self.site {
            Some(site) => format!("in {}: {}", site.within, site.what),
            None => self.message.clone(),
        };
        // The linker numbers static functions of one name in the order of its inputs.
        let function = attrium_program::source::demangle::without_copy_suffix(&self.demangled);
        let function = if self.demangled == self.function { function } else { &self.demangled };
        format!("{function}: {}: {place}", self.requirement)
    }
}

/// Known findings: for each hash, the lines that have it.
#[derive(Default)]
pub struct Baseline(BTreeMap<String, Vec<String>>);

impl Baseline {
    /// Reads a file. One that is empty excuses nothing.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self, Error> {
        let text = std::str::from_utf8(bytes)
            .map_err(|error| Error::at(file, bytes, error.valid_up_to(), "a baseline must be UTF-8"))?;
        let (mut baseline, mut has_header, mut offset) = (Self::default(), false, 0);
        for whole in text.split_inclusive(['\n', '\r']) {
            let (line, at) = (whole.trim_start_matches('\u{feff}').trim(), offset);
            offset += whole.len();
            let hash = line.split_once(':').map(|split| split.0);
            let is_hash = |hash: &&str| hash.len() == HASH_DIGITS && u64::from_str_radix(hash, 16).is_ok();
            match hash.filter(is_hash) {
                _ if line.is_empty() || line.starts_with('#') => {}
                _ if line == HEADER => has_header = true,
                _ if !has_header => {
                    let message = format!("expected `{HEADER}`, the only version that this release reads");
                    return Err(Error::at(file, bytes, at, message));
                }
                Some(hash) => baseline.0.entry(hash.into()).or_default().push(line.into()),
                None => {
                    return Err(Error::at(
                        file,
                        bytes,
                        at,
                        "expected a fingerprint, as --update-baseline writes",
                    ));
                }
            }
        }
        Ok(baseline)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<&String> = self.0.values().flatten().collect();
        lines.sort_unstable();
        writeln!(f, "{HEADER}")?;
        lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Findings {
    /// Gives each failure its fingerprint.
    pub(super) fn add_fingerprints(&mut self) {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for finding in self.results.iter_mut().filter(|finding| finding.verdict != Verdict::Holds) {
            let hash = hash(&finding.description());
            let count = counts.entry(hash.clone()).or_default();
            *count += 1;
            finding.fingerprint = Some(format!("{hash}:{count}"));
        }
    }

    /// The failures that the baseline at `path` could excuse, by hash.
    fn excusable(&self, path: &Path) -> BTreeMap<String, Vec<usize>> {
        let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, finding) in self.results.iter().enumerate() {
            if let Some(fingerprint) =
                finding.fingerprint.as_ref().filter(|_| finding.baseline.as_deref() == Some(path))
            {
                groups.entry(fingerprint[..HASH_DIGITS].into()).or_default().push(index);
            }
        }
        groups
    }

    /// The baseline that excuses all that the one at `path` can.
    pub fn to_baseline(&self, path: &Path) -> Baseline {
        let line = |&index: &usize| {
            let finding = &self.results[index];
            format!(
                "{} {}",
                finding.fingerprint.as_deref().unwrap_or_default(),
                printable(&finding.description())
            )
        };
        Baseline(
            self.excusable(path)
                .into_iter()
                .map(|(hash, all)| (hash, all.iter().map(line).collect()))
                .collect(),
        )
    }

    /// Excuses what the baseline at `path` lists, and notes its entries that no longer apply.
    pub fn excuse(&mut self, path: &Path, baseline: &Baseline) {
        let groups = self.excusable(path);
        for (hash, group) in &groups {
            let known = baseline.0.get(hash).map_or(0, Vec::len);
            for &index in group {
                let finding = &mut self.results[index];
                finding.excused = group.len() <= known;
                if !finding.excused && known > 0 {
                    let (count, file) = (group.len(), path.display());
                    finding.advice =
                        Some(format!("there are now {count} such places, and {file} knows of {known}"));
                }
            }
        }
        for (hash, lines) in &baseline.0 {
            self.stale.extend(lines.iter().skip(groups.get(hash).map_or(0, Vec::len)).cloned());
        }
        self.sum_up();
    }
}
