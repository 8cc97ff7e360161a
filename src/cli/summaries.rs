//! The summaries among the models: reading them, and finding those that they rest on.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use attrium_frontend::Error;
use attrium_program::models::Models;

use super::Failure;

fn add(models: &mut Models, path: &Path) -> Result<(), Failure> {
    let name = path.display().to_string();
    let bytes =
        std::fs::read(path).map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
    let text = std::str::from_utf8(&bytes)
        .map_err(|error| Error::at(&name, &bytes, error.valid_up_to(), "not UTF-8"))?;
    Ok(models
        .add(&name, text)
        .map_err(|error| Error::at(&name, &bytes, error.offset_in(text), error.message))?)
}

/// Adds the files of models. If it `follows_uses`, so too the summaries that those were made from, where they are still
/// in their place and no other of the same library is given.
pub fn read(models: &mut Models, paths: &[PathBuf], follows_uses: bool) -> Result<(), Failure> {
    let mut seen = BTreeSet::new();
    for path in paths {
        seen.extend(path.canonicalize());
        add(models, path)?;
    }
    let mut next = 0;
    while let Some(summary) = models.summaries().get(next).filter(|_| follows_uses).cloned() {
        next += 1;
        let directory = Path::new(&*summary.file).parent().unwrap_or(Path::new(""));
        for path in summary.uses.iter().filter_map(|name| directory.join(name).canonicalize().ok()) {
            if path.is_file() && seen.insert(path.clone()) {
                let mut alone = Models::none();
                add(&mut alone, &path)?;
                if alone.summaries().iter().any(|new| models.summaries_like(new).next().is_none()) {
                    add(models, &path)?;
                }
            }
        }
    }
    Ok(())
}

/// The files of the summaries, relative to the directory of `output`, so that a tree of them can be moved.
pub fn seen_from(output: &Path, models: &Models) -> Vec<String> {
    // A build may reach its files through links that the next one does not have, so those are not resolved.
    let parts = |path: &Path| {
        let mut parts = Vec::new();
        for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
            match part {
                Component::ParentDir => _ = parts.pop(),
                _ => parts.push(part.as_os_str().to_string_lossy().into_owned()),
            }
        }
        parts
    };
    let mut from = parts(output);
    from.pop();
    let relative = |file: &str| {
        let to = parts(Path::new(file));
        let shared = from.iter().zip(&to).take_while(|(left, right)| left == right).count();
        [vec!["..".into(); from.len() - shared], to[shared..].to_vec()].concat().join("/")
    };
    models.summaries().iter().map(|summary| relative(&summary.file)).collect()
}
