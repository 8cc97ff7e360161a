//! The lines of source that a page quotes.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use crate::Place;
use crate::own::Owner;

/// A longer line is cut, as generated code may be all on one.
const MAX_CHARS: usize = 240;

/// By file, then by number. A line is empty until it is read.
#[derive(Default, Serialize)]
pub(super) struct Sources(#[serde(serialize_with = "only_read")] Lines);

type Lines = BTreeMap<String, BTreeMap<u32, String>>;

fn only_read<S: serde::Serializer>(files: &Lines, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(files.iter().filter(|(_, lines)| lines.values().any(|line| !line.is_empty())))
}

impl Sources {
    pub fn want(&mut self, place: &Place) {
        if place.line > 0 && Owner::of(place) != Owner::System {
            self.0.entry(place.file.clone()).or_default().entry(place.line).or_default();
        }
    }

    pub fn read(&mut self) {
        self.0.par_iter_mut().filter(|(file, _)| Path::new(file).is_file()).for_each(|(file, wanted)| {
            let bytes = std::fs::read(file).unwrap_or_default();
            let lines: Vec<&[u8]> = bytes.split(|&byte| byte == b'\n').collect();
            for (&number, text) in wanted {
                let line =
                    String::from_utf8_lossy(lines.get(number as usize - 1).copied().unwrap_or_default());
                *text = line.trim().chars().take(MAX_CHARS).collect();
                text.extend((text.len() < line.trim().len()).then_some('…'));
            }
        });
    }
}
