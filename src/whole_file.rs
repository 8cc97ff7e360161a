//! Writes a file whole or not at all. The library and the command both have this module.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use attrium_frontend::{bitcode, text};
use attrium_ir::Module;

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

/// If `emit` fails, an earlier file of that name is left as it was.
pub fn write_file(path: &Path, emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let earlier = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced, and neither can the file behind /dev/stdout.
    if earlier
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file() || path.starts_with("/dev/fd") || path == "/dev/stdout")
    {
        return buffered(File::options().append(true).open(path)?, emit);
    }
    // Through a symbolic link, so that the link stays.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let directory = path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
    let mut temporary =
        tempfile::Builder::new().prefix(".attrium-").make_in(directory, |path| File::create_new(path))?;
    if let Some(metadata) = earlier {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    buffered(temporary.as_file_mut(), emit)?;
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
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
        assert!(write_file(&path, half).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
