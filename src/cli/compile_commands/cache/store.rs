//! The cache's directory: one file for each entry, up to a total size.
//!
//! There are no locks. An entry gets its name by a rename, once it is whole, and starts with a hash of the rest. So
//! another run sees all of it or none, and a damaged one counts as absent.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

/// The last part changes with the format of an entry.
const DIRECTORY: &str = "attrium/ir-1";
const SIZE_VARIABLE: &str = "ATTRIUM_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 2048;

const SCRATCH_PREFIX: &str = "scratch-";
/// A scratch file of this age was left by a run that was killed.
const SCRATCH_LIFE: Duration = Duration::from_secs(3600);

pub struct Store {
    directory: PathBuf,
    max_bytes: u64,
    /// The bytes that were added since the size was last looked at.
    added: AtomicU64,
}

fn user_caches() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    variable("XDG_CACHE_HOME")
        .or_else(|| variable("LOCALAPPDATA"))
        .or_else(|| Some(variable("HOME")?.join(in_home)))
}

impl Store {
    /// `None` if the user has no directory for caches, or gives this one no room.
    pub fn open() -> Result<Option<Self>, String> {
        let megabytes = match std::env::var_os(SIZE_VARIABLE).filter(|text| !text.is_empty()) {
            None => DEFAULT_MEGABYTES,
            Some(text) => text.to_str().and_then(|text| text.parse().ok()).ok_or_else(|| {
                format!("{SIZE_VARIABLE} must be a whole number of megabytes, not `{}`", text.display())
            })?,
        };
        let caches = user_caches().filter(|_| megabytes > 0);
        Ok(caches.and_then(|caches| Self::at(caches.join(DIRECTORY), megabytes.saturating_mul(1 << 20))))
    }

    fn at(directory: PathBuf, max_bytes: u64) -> Option<Self> {
        let mut builder = fs::DirBuilder::new();
        // The IR shows the source, which may be private.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(&directory);
        made.inspect_err(|error| tracing::info!(?directory, %error, "no cache")).ok()?;
        Some(Self { directory, max_bytes, added: AtomicU64::new(0) })
    }

    pub fn scratch(&self) -> Option<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(SCRATCH_PREFIX).make_in(&self.directory, crate::signals::temporary_file).ok()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &blake3::Hash) -> Option<(T, Vec<u8>)> {
        let path = self.directory.join(key.to_string());
        let mut bytes = fs::read(&path).ok()?;
        let (sum, rest) = bytes.split_at_checked(blake3::OUT_LEN)?;
        let end = rest.iter().position(|&byte| byte == b'\n')?;
        (blake3::keyed_hash(key.as_bytes(), rest) == *sum).then_some(())?;
        let header = serde_json::from_slice(&rest[..end]).ok()?;
        // The entries that were used last are kept longest.
        _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        bytes.drain(..=blake3::OUT_LEN + end);
        Some((header, bytes))
    }

    pub fn put(&self, key: &blake3::Hash, header: &impl Serialize, bytes: &[u8]) {
        let write = || -> io::Result<u64> {
            let mut head = serde_json::to_vec(header)?;
            head.push(b'\n');
            let sum = blake3::Hasher::new_keyed(key.as_bytes()).update(&head).update(bytes).finalize();
            let mut file = self.scratch().ok_or(io::ErrorKind::PermissionDenied)?;
            [sum.as_bytes(), &head[..], bytes].into_iter().try_for_each(|part| file.write_all(part))?;
            Ok(file.persist(self.directory.join(key.to_string()))?.metadata()?.len())
        };
        let size = write().inspect_err(|error| tracing::info!(%error, "not cached")).unwrap_or(0);
        if self.added.fetch_add(size, Ordering::Relaxed) + size > self.max_bytes / 8 {
            self.trim();
        }
    }

    /// Removes the entries that have gone unused for longest, until the rest fit.
    fn trim(&self) {
        self.added.store(0, Ordering::Relaxed);
        let describe = |file: fs::DirEntry| {
            let about = file.metadata().ok()?;
            let time = about.modified().ok()?;
            if !file.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) {
                return Some((time, about.len(), file.path()));
            } else if time.elapsed().is_ok_and(|age| age > SCRATCH_LIFE) {
                _ = fs::remove_file(file.path());
            }
            None
        };
        let files = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let mut entries: Vec<_> = files.filter_map(describe).collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            if total + size > self.max_bytes {
                _ = fs::remove_file(path);
            } else {
                total += size;
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if *self.added.get_mut() > 0 {
            self.trim();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_used_last_stay_within_the_bound() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::at(directory.path().into(), 3500).unwrap();
        let keys = [b"a", b"b", b"c", b"d"].map(|name| blake3::hash(name));
        let age = |name: String, hours: u32| {
            let file = File::options().append(true).create(true).open(directory.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - SCRATCH_LIFE * hours).unwrap();
        };
        for (key, hours) in keys.iter().zip([4, 3, 2]) {
            store.put(key, &7, &[0; 1000]);
            age(key.to_string(), hours);
        }
        age(format!("{SCRATCH_PREFIX}left"), 2);
        assert_eq!(store.get(&keys[0]), Some((7, vec![0; 1000])));
        store.put(&keys[3], &7, &[0; 1000]);
        assert_eq!(keys.map(|key| store.get::<u8>(&key).is_some()), [true, false, true, true]);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 3);
    }
}
