//! Turns what the user typed into files: a path, a directory to search, or a response file that lists more.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{File, LoadError, Role, gather};
use crate::Error;

/// The files that count in a directory.
const EXTENSIONS: [&str; 7] = ["ll", "bc", "o", "obj", "a", "lib", "rlib"];

/// The most response files. One may include the next.
const MAX_LISTS: usize = 256;

/// The largest response file.
const MAX_LIST_BYTES: u64 = 64 << 20;

/// Reads the files that the paths stand for, in order. `-` is standard input, a directory stands for the
/// IR, objects and archives anywhere below it, and `@FILE` for the paths that FILE lists.
pub fn open(paths: &[impl AsRef<Path>], role: Role) -> Result<Vec<File>, LoadError> {
    let mut list = List::default();
    paths.iter().try_for_each(|path| list.add(path.as_ref()))?;
    let read = |(path, was_found): &(PathBuf, bool)| {
        let mut file = File::read(path, role)?;
        file.was_found = *was_found;
        Ok(file)
    };
    gather(list.files.par_iter().map(read).collect())
}

#[derive(Default)]
struct List {
    /// Each with whether it was found in a directory.
    files: Vec<(PathBuf, bool)>,
    /// The response files read so far.
    responses: Vec<PathBuf>,
}

impl List {
    fn add(&mut self, path: &Path) -> Result<(), LoadError> {
        match path.to_str().and_then(|text| text.strip_prefix('@')) {
            Some(response) if !path.exists() => self.add_listed(Path::new(response)),
            _ if path.is_dir() => self.add_directory(path),
            _ => {
                self.files.push((path.into(), false));
                Ok(())
            }
        }
    }

    fn add_directory(&mut self, directory: &Path) -> Result<(), LoadError> {
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let mut found = Vec::new();
        let walk = WalkDir::new(directory).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
            let entry = entry.map_err(|error| {
                LoadError::io(error.path().unwrap_or(directory).to_owned().as_path())(error.into())
            })?;
            let counts =
                entry.path().extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known));
            if counts && (entry.file_type().is_file() || entry.path().is_file()) {
                found.push(entry.into_path());
            }
        }
        if found.is_empty() {
            let database = directory.join("compile_commands.json");
            let hint = if database.exists() {
                format!("; give {} instead", database.display())
            } else {
                String::new()
            };
            let message = format!("there is no .ll, .bc, object or archive file in this directory{hint}");
            return Err(Error::new(directory.to_string_lossy(), message).into());
        }
        found.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        self.files.extend(found.into_iter().map(|path| (path, true)));
        Ok(())
    }

    fn add_listed(&mut self, response: &Path) -> Result<(), LoadError> {
        let error = |message: &str| LoadError::from(Error::new(response.to_string_lossy(), message));
        let identity = fs::canonicalize(response).unwrap_or_else(|_| response.into());
        if self.responses.contains(&identity) {
            return Err(error("this response file includes itself, or is given twice"));
        }
        if self.responses.len() >= MAX_LISTS {
            return Err(error(&format!("there may be at most {MAX_LISTS} response files")));
        }
        self.responses.push(identity);
        let mut bytes = Vec::new();
        let read = |file: fs::File| -> io::Result<_> { file.take(MAX_LIST_BYTES).read_to_end(&mut bytes) };
        let len = fs::File::open(response).and_then(read).map_err(LoadError::io(response))?;
        let text = super::unpack::decode_utf16(&bytes).or_else(|| String::from_utf8(bytes).ok());
        let Some(text) = text.filter(|text| (len as u64) < MAX_LIST_BYTES && !text.contains('\0')) else {
            return Err(error("a response file must be text that lists paths"));
        };
        let before = self.files.len();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate() {
            // A list from `find` quotes nothing, so a line that is a path as it stands is taken so.
            let words = if Path::new(line).exists() { Some(vec![line.into()]) } else { shlex::split(line) };
            let words = words.ok_or_else(|| error(&format!("line {} has an unclosed quote", index + 1)))?;
            words.iter().try_for_each(|word| self.add(Path::new(word)))?;
        }
        if self.files.len() == before { Err(error("this response file lists no inputs")) } else { Ok(()) }
    }
}
