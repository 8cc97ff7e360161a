//! The bytes of one input, or of a part of one.

use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, LoadError};
use crate::Error;
use crate::limits::MAX_TEXT_BYTES;

/// How much is read to tell a file's kind, before the rest is.
const HEAD_BYTES: usize = 4096;

/// What an input is to the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// All its IR is linked.
    Program,
    /// It is linked only if the rest of the program needs it; an archive, member by member.
    Library,
    /// It is unknown code that may use any symbol that it names. IR in its sections is ignored.
    Native,
}

/// An input in memory.
#[derive(Clone)]
pub struct File {
    pub(super) name: Arc<str>,
    pub(super) role: Role,
    path: Option<Arc<Path>>,
    /// Where relative paths inside it start.
    pub(super) directory: PathBuf,
    /// Whether it was found by searching a directory.
    pub(super) was_found: bool,
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl File {
    /// An input that is in memory already. Messages call it `name`.
    pub fn new(name: impl Into<Arc<str>>, bytes: Vec<u8>, role: Role) -> Self {
        let (name, range) = (name.into(), 0..bytes.len());
        Self {
            name,
            role,
            path: None,
            directory: PathBuf::new(),
            was_found: false,
            buffer: Arc::new(bytes),
            range,
        }
    }

    /// Reads one file; `-` is standard input.
    pub fn read(path: &Path, role: Role) -> Result<Self, LoadError> {
        if path == Path::new("-") {
            return Ok(Self::new("<stdin>", read_stream(path, "<stdin>", io::stdin().lock(), None)?, role));
        }
        let name = path.to_string_lossy();
        let file = std::fs::File::open(path).map_err(LoadError::io(path))?;
        let bytes = read_stream(path, &name, &file, Some(&file))?;
        Ok(Self {
            path: Some(path.into()),
            directory: path.parent().unwrap_or(path).into(),
            ..Self::new(name, bytes, role)
        })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was read from, if any.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The directory that holds it; empty if it is not on disk.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    /// What its first bytes say that it is.
    pub fn kind(&self) -> Kind {
        Kind::of(self.bytes())
    }

    pub(super) fn error(&self, message: impl Into<String>) -> LoadError {
        Error::new(&*self.name, message).into()
    }

    /// The `len` bytes at `offset` as a file of their own, if there are so many.
    pub(super) fn part(&self, name: Arc<str>, offset: u64, len: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(len.try_into().ok()?).filter(|&end| end <= self.range.end)?;
        Some(Self { name, range: start..end, ..self.clone() })
    }

    pub(super) fn without_bytes(&self) -> Self {
        Self::new(self.name.clone(), Vec::new(), self.role)
    }
}

/// Refuses a foreign or oversized input before it takes any memory.
fn read_stream(
    path: &Path,
    name: &str,
    mut stream: impl Read,
    file: Option<&std::fs::File>,
) -> Result<Vec<u8>, LoadError> {
    let size = file.and_then(|file| file.metadata().ok()).filter(|m| m.is_file()).map(|m| m.len());
    let mut bytes = Vec::with_capacity(size.map_or(HEAD_BYTES, |size| size.min(HEAD_BYTES as u64) as usize));
    stream.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut bytes).map_err(LoadError::io(path))?;
    if let Kind::Foreign(what) = Kind::of(&bytes) {
        return Err(Error::new(name, super::kind::foreign_message(what)).into());
    }
    let too_large =
        || Err(Error::new(name, format!("an input may have at most {MAX_TEXT_BYTES} bytes")).into());
    match size.map(usize::try_from) {
        Some(Ok(size @ ..=MAX_TEXT_BYTES)) => {
            #[cfg(unix)]
            if let Some(file) = file.filter(|_| size > PARALLEL_CHUNK) {
                return read_in_parallel(file, size).map_err(LoadError::io(path));
            }
            bytes.reserve_exact(size.saturating_sub(bytes.len()));
        }
        Some(_) => return too_large(),
        None => {}
    }
    stream.take(MAX_TEXT_BYTES as u64).read_to_end(&mut bytes).map_err(LoadError::io(path))?;
    if bytes.len() > MAX_TEXT_BYTES { too_large() } else { Ok(bytes) }
}

#[cfg(unix)]
const PARALLEL_CHUNK: usize = 1 << 20;

/// A mapping would save the copy, but would raise a signal if a build cut the file short meanwhile.
#[cfg(unix)]
fn read_in_parallel(file: &std::fs::File, size: usize) -> io::Result<Vec<u8>> {
    use rayon::prelude::*;
    use std::os::unix::fs::FileExt;

    let mut bytes = vec![0; size];
    let chunks = bytes.par_chunks_mut(PARALLEL_CHUNK).enumerate();
    let read =
        |(index, chunk): (usize, &mut [u8])| file.read_exact_at(chunk, (index * PARALLEL_CHUNK) as u64);
    chunks.try_for_each(attrium_engine::meter::each(read))?;
    Ok(bytes)
}
