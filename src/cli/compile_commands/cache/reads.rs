//! What a run of a compiler depended on: the files that it read, and the places where it looked for one in vain.
//!
//! The compiler lists the former. The latter matter as much, since a new header may hide one that is later in the
//! search, or change the answer of `__has_include`. They are among the directories of the search, combined with the
//! names of the headers. So an entry records which of those combinations exist.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use memchr::memmem;
use tempfile::NamedTempFile;

use crate::cli::compile_commands::entry::Entry;

const END_OF_SEARCH: &str = "End of search list.\n";

/// Paths are as the compiler spells them, and so may be relative to its directory.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Reads {
    files: Vec<String>,
    directories: BTreeSet<String>,
    names: BTreeSet<String>,
    /// The hash of the files' contents, and of which names are in which directories.
    state: String,
}

impl Reads {
    pub fn are_unchanged(&self, base: &Path, files: &Files) -> bool {
        self.present_state(base, files, &|_| true).is_some_and(|state| state == self.state)
    }

    /// `None` if a file cannot be read, or if one that matters is not `accepted`.
    fn present_state(&self, base: &Path, files: &Files, accepts: &dyn Fn(&Path) -> bool) -> Option<String> {
        let mut hasher = blake3::Hasher::new();
        for file in &self.files {
            let path = base.join(file);
            hasher.update(files.hash(&path).filter(|_| accepts(&path))?.as_bytes());
        }
        let first_part = |name: &String| name.split(['/', '\\']).next().unwrap_or_default().to_lowercase();
        let starts: Vec<String> = self.names.iter().map(first_part).collect();
        for (number, directory) in self.directories.iter().enumerate() {
            let directory = base.join(directory);
            let listing = files.listing(&directory);
            for (name, _) in self.names.iter().zip(&starts).filter(|(_, start)| listing.contains(*start)) {
                let path = directory.join(name);
                if path.is_file() {
                    hasher.update(format!("{number} {name}\0").as_bytes());
                    accepts(&path).then_some(())?;
                }
            }
        }
        Some(hasher.finalize().to_string())
    }
}

/// What a file's text says about the compiler's other inputs.
#[derive(Debug, Default, PartialEq)]
struct Mentions {
    /// The headers whose existence it asks about.
    names: Vec<String>,
    /// Whether it asks about a header that a macro names, or uses the time.
    needs_preprocessing: bool,
}

impl Mentions {
    fn of(text: &[u8]) -> Self {
        let uses_time = ["__DATE__", "__TIME"].iter().any(|word| {
            let is_macro = |at: usize| {
                [&b"__DATE__"[..], b"__TIME__", b"__TIMESTAMP__"].iter().any(|it| text[at..].starts_with(it))
            };
            memmem::find_iter(text, word).any(is_macro)
        });
        let mut mentions = Self { needs_preprocessing: uses_time, ..Self::default() };
        for at in memmem::find_iter(text, "__has_include").chain(memmem::find_iter(text, "__has_embed")) {
            let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
            let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
            let (before, rest) =
                (String::from_utf8_lossy(&text[start..at]), String::from_utf8_lossy(&text[at..end]));
            let after = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_').trim_start();
            let argument = after.strip_prefix('(').map(str::trim_start);
            let is_defined_here = before.trim_end().ends_with("define");
            let is_tested = before.trim_end_matches([' ', '(']).ends_with("defined");
            match argument.and_then(|it| it.strip_prefix(['<', '"'])?.split_once(['>', '"'])) {
                Some((name, _)) => mentions.names.push(name.into()),
                None if is_defined_here || is_tested => {}
                None => {
                    mentions.needs_preprocessing |=
                        argument.is_some() || after.starts_with('\\') || before.contains("define ");
                }
            }
        }
        mentions
    }
}

struct Contents {
    changed: SystemTime,
    hash: blake3::Hash,
}

/// The file system, as one run of Attrium has seen it. Most headers serve many entries.
#[derive(Default)]
pub struct Files {
    contents: RwLock<HashMap<PathBuf, Arc<Contents>>>,
    mentions: RwLock<HashMap<blake3::Hash, Arc<Mentions>>>,
    listings: RwLock<HashMap<PathBuf, Arc<HashSet<String>>>>,
}

fn memoised<K: std::hash::Hash + Eq + ?Sized + ToOwned<Owned: std::hash::Hash + Eq>, V>(
    table: &RwLock<HashMap<K::Owned, Arc<V>>>,
    key: &K,
    find: impl FnOnce() -> Option<V>,
) -> Option<Arc<V>> {
    if let Some(known) = table.read().unwrap_or_else(PoisonError::into_inner).get(key) {
        return Some(Arc::clone(known));
    }
    let found = Arc::new(find()?);
    Some(Arc::clone(
        table.write().unwrap_or_else(PoisonError::into_inner).entry(key.to_owned()).or_insert(found),
    ))
}

/// The latest time at which a file may have been changed. Its time of modification alone can be set back.
fn last_change(file: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    let since = {
        use std::os::unix::fs::MetadataExt;
        Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?)
    };
    #[cfg(not(unix))]
    let since = file.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    // Some file systems round down, by up to two seconds.
    Some(SystemTime::UNIX_EPOCH + since + Duration::from_secs(if since.subsec_nanos() == 0 { 2 } else { 0 }))
}

impl Files {
    fn contents(&self, path: &Path) -> Option<Arc<Contents>> {
        memoised(&self.contents, path, || {
            let changed = last_change(&path.metadata().ok().filter(Metadata::is_file)?)?;
            Some(Contents { changed, hash: blake3::hash(&std::fs::read(path).ok()?) })
        })
    }

    pub fn hash(&self, path: &Path) -> Option<blake3::Hash> {
        Some(self.contents(path)?.hash)
    }

    fn mentions(&self, path: &Path) -> Option<Arc<Mentions>> {
        let hash = self.hash(path)?;
        let read = || std::fs::read(path).ok().filter(|text| blake3::hash(text) == hash);
        memoised(&self.mentions, &hash, || Some(Mentions::of(&read()?)))
    }

    /// The first parts of the names that may be found from a directory, in lower case, as some systems ignore case.
    fn listing(&self, directory: &Path) -> Arc<HashSet<String>> {
        let list = || {
            let files = std::fs::read_dir(directory).into_iter().flatten().flatten();
            let names = files.map(|file| file.file_name().to_string_lossy().to_lowercase());
            Some(names.chain(["", ".", ".."].map(String::from)).collect())
        };
        memoised(&self.listings, directory, list).unwrap_or_default()
    }

    /// Whether a file has been as it is now since before `start`, and since this run first read it.
    fn is_settled(&self, path: &Path, start: SystemTime) -> bool {
        let seen =
            self.contents.read().unwrap_or_else(PoisonError::into_inner).get(path).map(|it| it.changed);
        let changed = path.metadata().ok().and_then(|file| last_change(&file));
        changed.is_some_and(|changed| changed < start && seen.is_none_or(|seen| seen == changed))
    }
}

/// Runs compilers, and notes what they read.
#[derive(Default)]
pub struct Watch {
    /// Where the compiler lists the files, and when that was made, by the file system's clock. `None` if what was
    /// read is not wanted, or not known.
    list: Option<(NamedTempFile, SystemTime)>,
    is_front_end: bool,
    files: Vec<String>,
    directories: BTreeSet<String>,
    /// Whether the search has a framework or a header map, where a header's path does not end in its name.
    has_indirect_search: bool,
}

impl Watch {
    pub fn off() -> Self {
        Self::default()
    }

    pub fn new(list: NamedTempFile, entry: &Entry) -> Self {
        let start = list.as_file().metadata().and_then(|file| file.modified()).ok();
        Self { list: Some(list).zip(start), is_front_end: entry.is_front_end(), ..Self::default() }
    }

    /// As [`Command::output`].
    pub fn output(&mut self, command: &mut Command) -> io::Result<Output> {
        let Some((list, _)) = &self.list else { return command.output() };
        command.args(match self.is_front_end {
            true => ["-v", "-MT", "x", "-sys-header-deps", "-dependency-file"].as_slice(),
            false => &["-Xpreprocessor", "-v", "-MT", "x", "-MD", "-MF"],
        });
        let mut output = command.arg(list.path()).env("LANGUAGE", "en").output()?;
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        let search = said.split_once(END_OF_SEARCH);
        if let Some((_, diagnostics)) = search {
            output.stderr = diagnostics.into();
        }
        if output.status.success() {
            let files = std::fs::read_to_string(list.path()).ok().and_then(|rule| prerequisites(&rule));
            match search.zip(files.filter(|_| std::fs::write(list.path(), "").is_ok())) {
                Some(((search, _), files)) => self.note(search, files),
                None => self.list = None,
            }
        }
        Ok(output)
    }

    fn note(&mut self, search: &str, files: Vec<String>) {
        self.files.extend(files);
        let ignored = search.lines().filter_map(|line| line.strip_prefix("ignoring ")?.split_once('"'));
        self.directories.extend(ignored.map(|(_, path)| path.strip_suffix('"').unwrap_or(path).into()));
        let listed = search.lines().skip_while(|line| !line.starts_with("#include "));
        for path in listed.filter_map(|line| line.strip_prefix(' ')) {
            self.has_indirect_search |=
                path.ends_with("(framework directory)") || path.ends_with("(headermap)");
            self.directories.insert(path.into());
        }
    }

    /// What was read, and whether that alone tells the result. `None` if it is not known, as when a file was saved
    /// while the compiler ran.
    pub fn finish(mut self, words: &[String], base: &Path, files: &Files) -> Option<(Reads, bool)> {
        let start = self.list.filter(|_| !self.files.is_empty())?.1;
        // A header in quotes is first looked for beside the file that names it, or in the compiler's directory.
        let beside =
            self.files.iter().map(|file| file.rsplit_once('/').map_or("", |(directory, _)| directory));
        self.directories.extend(beside.chain([""]).map(String::from));
        let mut all = Mentions::of(words.join("\n").as_bytes());
        let mut names = BTreeSet::from_iter(all.names);
        let searched: HashSet<PathBuf> = self.directories.iter().map(|it| base.join(it)).collect();
        for file in &self.files {
            let path = base.join(file);
            let mentions = files.mentions(&path)?;
            names.extend(mentions.names.iter().cloned());
            all.needs_preprocessing |= mentions.needs_preprocessing;
            let starts = path.ancestors().skip(1).filter(|start| searched.contains(*start));
            names
                .extend(starts.filter_map(|start| Some(path.strip_prefix(start).ok()?.to_str()?.to_owned())));
        }
        // A flag may name a plug-in, a list or a configuration.
        let named = words.iter().map(|word| word.rsplit_once('=').map_or(&**word, |(_, value)| value));
        self.files.extend(named.filter(|word| base.join(word).is_file()).map(String::from));
        self.files.sort_unstable();
        self.files.dedup();
        let mut reads =
            Reads { files: self.files, directories: self.directories, names, state: String::new() };
        reads.state = reads.present_state(base, files, &|path| files.is_settled(path, start))?;
        Some((reads, !all.needs_preprocessing && !self.has_indirect_search))
    }
}

/// The files of a rule for `make` whose target is `x`.
fn prerequisites(rule: &str) -> Option<Vec<String>> {
    let (mut files, mut chars) = (vec![String::new()], rule.strip_prefix("x:")?.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => files.last_mut()?.extend(chars.next()),
            ('\\', Some('\n' | '\r')) | (' ' | '\n' | '\r', _) => files.push(String::new()),
            _ => files.last_mut()?.push(c),
        }
    }
    files.retain(|file| !file.is_empty());
    Some(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_make_is_unescaped() {
        assert_eq!(prerequisites("x: a\\ b.c \\\n  $$c\\#.h d.h\n").unwrap(), ["a b.c", "$c#.h", "d.h"]);
    }

    #[test]
    fn only_a_header_that_a_macro_names_needs_the_preprocessor() {
        let plain = "#ifndef __has_include\n# define __has_include(x) 0\n#endif\n__TIMESIZE\n\
            #if defined(__has_include) && __has_include_next (<a/b.h>) || __has_include(\"c.h\")";
        let names = vec!["a/b.h".into(), "c.h".into()];
        assert_eq!(Mentions::of(plain.as_bytes()), Mentions { names, needs_preprocessing: false });
        for text in ["#define HAS(x) __has_include(x)", "#define HAS __has_include", "puts(__TIME__);"] {
            assert!(Mentions::of(text.as_bytes()).needs_preprocessing, "{text}");
        }
    }
}
