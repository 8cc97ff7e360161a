//! Writes a file whole or not at all. The library and the command both have this module.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use attrium_frontend::{bitcode, text};
use attrium_ir::Module;
use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 1 << 16;

/// Writes bitcode if `path` ends in `.bc`, and text otherwise.
pub fn emit_module(module: &Module, path: &Path, out: &mut dyn Write) -> io::Result<()> {
    let is_bitcode = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bc"));
    if is_bitcode { bitcode::write(module, out) } else { text::print(module, out) }
}

pub fn buffered(sink: impl Write, emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    emit(&mut out)?;
    out.flush()
}

/// A file that is about to be written. Dropping it leaves an earlier file of that name as it was.
pub enum Draft {
    /// A device or a pipe cannot be replaced, and neither can the file behind /dev/stdout.
    InPlace(PathBuf),
    /// A temporary file, and the one that it will replace.
    Beside(NamedTempFile, PathBuf),
}

impl Draft {
    /// Fails if `path` cannot be written. `create` makes the temporary file.
    pub fn begin(path: &Path, create: fn(&Path) -> io::Result<File>) -> io::Result<Self> {
        let earlier = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let ends_in_slash = path.to_string_lossy().ends_with(std::path::is_separator);
        if ends_in_slash || earlier.as_ref().is_some_and(Metadata::is_dir) {
            return Err(ErrorKind::IsADirectory.into());
        }
        // The links are followed one by one, since the last may lead to no file yet. `metadata` found no circle.
        let follow = |link: &PathBuf| Some(directory_of(link).join(fs::read_link(link).ok()?));
        let mut links: Vec<PathBuf> = std::iter::successors(Some(path.into()), follow).collect();
        if earlier
            .as_ref()
            .is_some_and(|earlier| !earlier.is_file() || links.iter().any(|link| is_descriptor(link)))
        {
            // Opening a pipe would wait for its reader, and closing it would then send that away.
            #[cfg(unix)]
            if earlier.is_some_and(|earlier| !std::os::unix::fs::FileTypeExt::is_fifo(&earlier.file_type())) {
                File::options().append(true).open(path)?;
            }
            return Ok(Self::InPlace(path.into()));
        }
        let path = links.pop().expect("the path itself is the first");
        let temporary = tempfile::Builder::new().prefix(".attrium-").make_in(directory_of(&path), create)?;
        if let Some(earlier) = earlier {
            // Renaming would replace even a file that is read-only.
            File::options().write(true).open(&path)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, but anyone may keep one of their groups.
                let _ = fchown(&temporary, Some(earlier.uid()), Some(earlier.gid()))
                    .or_else(|_| fchown(&temporary, None, Some(earlier.gid())));
            }
            temporary.as_file().set_permissions(earlier.permissions())?;
        }
        Ok(Self::Beside(temporary, path))
    }

    /// Writes whatever `emit` does.
    pub fn finish(self, emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::InPlace(path) => buffered(File::options().append(true).open(path)?, emit),
            Self::Beside(mut temporary, path) => {
                buffered(temporary.as_file_mut(), emit)?;
                temporary.persist(path).map(drop).map_err(|failure| failure.error)
            }
        }
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

/// Whether this names a file that a process has open, as `/dev/fd/3` does.
fn is_descriptor(path: &Path) -> bool {
    let lists_descriptors = |up: PathBuf| up.ends_with("fd") && (up.starts_with("/proc") || up == *"/dev/fd");
    fs::canonicalize(directory_of(path)).is_ok_and(lists_descriptors)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out.ll");
        fs::write(&path, "earlier").unwrap();
        let half =
            |out: &mut dyn Write| out.write_all(&[b'x'; 2 * BUFFER_BYTES]).and(Err(io::Error::other("full")));
        assert!(Draft::begin(&path, |path| File::create_new(path)).unwrap().finish(half).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
