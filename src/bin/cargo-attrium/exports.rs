//! The functions that a library's users can call, as rustdoc lists them. The IR does not tell.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::artifacts::Crate;
use crate::{Failure, output_of};

/// The little that is read of rustdoc's JSON, whose other parts change from release to release.
#[derive(Deserialize)]
struct Documentation {
    index: BTreeMap<String, Item>,
}

#[derive(Deserialize)]
struct Item {
    crate_id: u32,
    name: Option<String>,
    span: Option<Span>,
    inner: Value,
}

#[derive(Deserialize)]
struct Span {
    filename: PathBuf,
    begin: [u32; 2],
    end: [u32; 2],
}

/// The exports of a library. `rustdoc` is `cargo rustdoc` with the build's flags, and writes below `target`.
pub fn list(mut rustdoc: Command, library: &Crate, target: &Path) -> Result<Vec<Value>, Failure> {
    let name = library.record.crate_name();
    // rustdoc's JSON is not stable yet. This allows it for the one crate, and so changes no dependency.
    rustdoc
        .args(["--quiet", "--lib", "--package", &library.artifact.package_id])
        .env("RUSTC_BOOTSTRAP", name);
    rustdoc.args([
        "--",
        "-Zunstable-options",
        "--output-format=json",
        "--document-hidden-items",
        "--cap-lints=allow",
    ]);
    let failure = || Failure::usage(format!("rustdoc cannot list the public functions of {name}"));
    output_of(&mut rustdoc, failure())?;
    let triple = library.record.target().map(|target| Path::new(target).file_name().unwrap_or_default());
    let directory = target.join(triple.unwrap_or_default().to_string_lossy().trim_end_matches(".json"));
    let bytes = std::fs::read(directory.join(format!("doc/{name}.json"))).map_err(|_| failure())?;
    let documentation: Documentation = serde_json::from_slice(&bytes).map_err(|_| failure())?;
    let export = |item: Item| {
        let span = item.span.filter(|_| item.crate_id == 0 && item.inner["function"]["has_body"] == true)?;
        let file = library.record.directory.join(span.filename);
        Some(
            json!({ "name": item.name?, "file": file.to_string_lossy(), "lines": [span.begin[0], span.end[0]] }),
        )
    };
    let mut exports: Vec<Value> = documentation.index.into_values().filter_map(export).collect();
    exports.sort_by_cached_key(|export| (export["file"].to_string(), export["lines"][0].as_u64()));
    Ok(exports)
}
