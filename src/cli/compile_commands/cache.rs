//! Keeps what the compiler made of a file, so that the next run need not compile it; and what `check` found.
//!
//! An entry is found by the compiler, its arguments and the source, and is used only if all else that the compiler
//! read is unchanged. A fault of the cache is never an error: the file is compiled.

mod reads;
mod store;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::entry::Entry;
use super::toolchain::Toolchain;
pub use reads::Watch;
use reads::{Files, Reads};
use store::Store;

/// The starts of the flags with which the compiler reads files that it does not list.
const UNLISTED_READS: [&str; 8] = [
    "-fmodule",
    "-fcxx-modules",
    "-fprebuilt-module",
    "-include-pch",
    "-ivfsoverlay",
    "-vfsoverlay",
    "-fprofile-instr-use",
    "-fprofile-sample-use",
];

/// The variables that change what a compiler makes, and that it does not show when asked.
const VARIABLES: [&str; 8] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "OBJC_INCLUDE_PATH",
    "OBJCPLUS_INCLUDE_PATH",
    "SOURCE_DATE_EPOCH",
    "CCC_OVERRIDE_OPTIONS",
    "SDKROOT",
];

/// A program, its arguments, and the directory and the variables that it runs with.
type Question = (PathBuf, Vec<String>, PathBuf, Vec<(String, String)>);

/// What is asked of the compilers.
pub struct Request<'r> {
    pub entry: &'r Entry,
    pub programs: &'r [&'r Path],
    /// All the arguments, and whatever else the result depends on.
    pub words: &'r [String],
    /// Preprocesses the source. That is needed where the files do not tell the result, as with `__TIME__`.
    pub preprocess: &'r dyn Fn() -> Option<Vec<u8>>,
}

#[derive(Serialize, serde::Deserialize)]
struct Header<T> {
    reads: Reads,
    /// The hash of the preprocessed source, if that matters.
    text: Option<String>,
    value: T,
}

/// Where the answer to one question is kept.
pub struct Answer<'c> {
    store: &'c Store,
    key: blake3::Hash,
}

impl Answer<'_> {
    pub fn get(&self) -> Option<Vec<u8>> {
        self.store.get(&self.key).map(|((), bytes)| bytes)
    }

    pub fn put(&self, bytes: &[u8]) {
        self.store.put(&self.key, &(), bytes);
    }
}

#[derive(Default)]
pub struct Cache {
    /// `None` if the cache is off.
    store: Option<Store>,
    files: Files,
    identities: Mutex<HashMap<Question, Arc<OnceLock<Option<blake3::Hash>>>>>,
    hits: AtomicUsize,
}

impl Cache {
    /// The user's cache. The default is one that keeps nothing.
    pub fn open() -> Result<Self, String> {
        Ok(Self { store: Store::open()?, ..Self::default() })
    }

    /// How many requests it has answered.
    pub fn hits(&self) -> usize {
        self.hits.load(Ordering::Relaxed)
    }

    /// What `make` gives, or gave earlier. It must run each compiler through the watch.
    pub fn remember<T: Serialize + DeserializeOwned, E>(
        &self,
        request: &Request<'_>,
        make: impl FnOnce(&mut Watch) -> Result<(T, Vec<u8>), E>,
    ) -> Result<(T, Vec<u8>), E> {
        let Some((store, key)) = self.store.as_ref().and_then(|store| Some((store, self.key(request)?)))
        else {
            return make(&mut Watch::off());
        };
        let directory = &request.entry.compiler.directory;
        let text = || (request.preprocess)().map(|text| blake3::hash(&text).to_string());
        if let Some((header, bytes)) = store.get::<Header<T>>(&key)
            && header.reads.are_unchanged(directory, &self.files)
            && (header.text.is_none() || header.text == text())
        {
            self.hits.fetch_add(1, Ordering::Relaxed);
            return Ok((header.value, bytes));
        }
        let mut watch = store.scratch().map_or_else(Watch::off, |list| Watch::new(list, request.entry));
        let (value, bytes) = make(&mut watch)?;
        let Some((reads, tell_all)) = watch.finish(request.words, directory, &self.files) else {
            return Ok((value, bytes));
        };
        let header = Header { reads, text: if tell_all { None } else { text() }, value };
        if tell_all || header.text.is_some() {
            store.put(&key, &header, &bytes);
        }
        Ok((header.value, bytes))
    }

    /// The place for the answer to a question, unless the cache is off. `describe` writes all that it depends on.
    pub fn answer(&self, describe: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Option<Answer<'_>> {
        let (store, mut hasher) = (self.store.as_ref()?, blake3::Hasher::new());
        let (program, directory) =
            (std::env::current_exe().ok()?.metadata().ok()?, std::env::current_dir().ok()?);
        // Another build of Attrium may answer otherwise, and files are named from the current directory.
        write!(hasher, "{} {:?} {directory:?}", program.len(), program.modified().ok()?).ok()?;
        crate::whole_file::buffered(&mut hasher, describe).ok()?;
        Some(Answer { store, key: hasher.finalize() })
    }

    fn key(&self, &Request { entry, programs, words, .. }: &Request<'_>) -> Option<blake3::Hash> {
        if words.iter().any(|word| UNLISTED_READS.iter().any(|start| word.starts_with(start))) {
            return None;
        }
        let identities: Option<Vec<_>> =
            programs.iter().map(|program| Some(self.identity(program, entry)?.to_string())).collect();
        let variables: [Option<OsString>; _] = VARIABLES.map(std::env::var_os);
        let compiler = (identities?, &entry.compiler.directory, &entry.compiler.environment, variables);
        // With the source in the key, the versions of several branches are kept side by side.
        let source = self.files.hash(&entry.source)?.to_string();
        let all = (env!("CARGO_PKG_VERSION"), compiler, words, source);
        Some(blake3::hash(&serde_json::to_vec(&all).ok()?))
    }

    /// What tells a compiler from any other. Its file alone does not: that may be a script, and a compiler finds its
    /// headers, its configuration and the meaning of `-march=native` anew at each run. So it is asked.
    fn identity(&self, program: &Path, entry: &Entry) -> Option<blake3::Hash> {
        let mut words = if entry.is_front_end() { Vec::new() } else { Toolchain::of(entry).question() };
        words.extend(entry.is_front_end().then(|| "--version".into()));
        words.extend(entry.flags.iter().filter(|word| word.starts_with("--config=")).cloned());
        // Most builds have many directories and one compiler, which is then asked once.
        let names_a_path = |word: &String| ["-B", "-i", "-sp", "--"].iter().any(|it| word.starts_with(it));
        let directory = &entry.compiler.directory;
        let directory =
            if words.iter().any(names_a_path) { directory } else { directory.ancestors().last()? };
        let question = (program.into(), words, directory.into(), entry.compiler.environment.clone());
        let mut identities = self.identities.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(identities.entry(question.clone()).or_default());
        drop(identities);
        *answer.get_or_init(|| ask(question))
    }
}

fn ask((program, words, directory, environment): Question) -> Option<blake3::Hash> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|directory| directory.join(&program));
    let file = on_path.chain([program.clone()]).find_map(|path| path.metadata().ok());
    let stamp = file.map(|file| (file.len(), file.modified().ok()));
    let mut command = Command::new(&program);
    command.args(words).current_dir(directory).envs(environment).stdin(Stdio::null());
    tracing::debug!(?command, "asking");
    let mut output = command.output().ok()?;
    if !output.status.success() {
        // It refuses one of the flags, as the compilation will, which then leaves that out.
        let plain = ["-E", "-v", "-x", "c++", "-"];
        output = Command::new(&program).args(plain).stdin(Stdio::null()).output().ok()?;
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{program:?} {stamp:?}").as_bytes()).update(&output.stdout).update(&output.stderr);
    Some(hasher.finalize())
}
