//! Finds the bitcode among the files that lld read, and makes what stands in for them in the second link:
//! for each, an archive of just its native code.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::bitcode;
use object::Object;
use object::read::archive::ArchiveFile;

/// The files that hold bitcode, as lld names them, each with its substitute.
pub struct Substitutes(Vec<(String, PathBuf)>);

fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), String> {
    fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// The file in a line of `--trace`, and the member that was taken from it if it is an archive.
fn traced(line: &str) -> Option<(&str, Option<&str>)> {
    let member = |(at, _): (usize, &str)| Some((&line[..at], Some(line[at + 1..].strip_suffix(')')?)));
    let mut readings = [(line, None)].into_iter().chain(line.match_indices('(').filter_map(member));
    readings.find(|reading| Path::new(reading.0).is_file())
}

/// The names and contents of an archive's members; or else the one file, with no name.
fn members(path: &Path) -> Result<Vec<(String, Vec<u8>)>, String> {
    let bytes = read(path)?;
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return Ok(vec![(String::new(), bytes)]) };
    let damaged = |error| format!("{}: {error}", path.display());
    let contents = |member: object::Result<object::read::archive::ArchiveMember<'_>>| {
        let member = member.map_err(damaged)?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let contents = match member.is_thin() {
            true => read(&path.with_file_name("").join(&name))?,
            false => member.data(&*bytes).map_err(damaged)?.to_vec(),
        };
        Ok((name, contents))
    };
    archive.members().map(contents).collect()
}

/// The bitcode that lld takes from an object file.
fn bitcode_in(bytes: &[u8], takes_fat_objects: bool) -> Option<&[u8]> {
    let section =
        || object::ObjectSection::data(&object::File::parse(bytes).ok()?.section_by_name(".llvm.lto")?).ok();
    if bitcode::is_bitcode(bytes) { Some(bytes) } else { section().filter(|_| takes_fat_objects) }
}

/// An archive in the BSD format, which has room for any name, and with no index, which lld does not need.
fn archive(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        let size = name.len() + contents.len();
        bytes.extend(
            format!("#1/{:<13}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n{name}", name.len(), 0, 0, 0, 644).bytes(),
        );
        bytes.extend(contents);
        bytes.extend(&b"\n"[..size % 2]);
    }
    bytes
}

impl Substitutes {
    /// `trace` is what `--trace` printed.
    pub fn make(trace: &[u8], takes_fat_objects: bool, directory: &Path) -> Result<Self, String> {
        let trace = str::from_utf8(trace).map_err(|_| "the name of an input is not UTF-8")?;
        let mut taken: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (file, member) in trace.lines().filter_map(traced) {
            taken.entry(file).or_default().push(member.unwrap_or_default());
        }
        let (mut substitutes, mut modules) = (Vec::new(), Vec::new());
        for (file, mut taken) in taken {
            taken.sort_unstable();
            let mut members = members(Path::new(file))?;
            let count = modules.len();
            members.retain(|(name, contents)| {
                let Some(bitcode) = bitcode_in(contents, takes_fat_objects) else { return true };
                if taken.binary_search(&name.as_str()).is_ok() {
                    modules.push((file, bitcode::is_for_thin_lto(bitcode)));
                }
                false
            });
            if modules.len() > count {
                let path = directory.join(format!("{}.a", substitutes.len()));
                write(&path, archive(&members))?;
                substitutes.push((file.into(), path));
            }
        }
        // lld would hand over only one of the modules, and not say so.
        match modules.iter().find(|module| module.1) {
            Some((file, _)) if modules.len() > 1 => Err(format!(
                "{file} was compiled for ThinLTO, which never joins the program into one module; compile with \
                 -flto=full (not CMake's INTERPROCEDURAL_OPTIMIZATION), or set Cargo's `lto` to \"fat\""
            )),
            _ => Ok(Self(substitutes)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes the file for `--remap-inputs-file`.
    pub fn write_list(&self, directory: &Path) -> Result<PathBuf, String> {
        let mut list = String::new();
        for (file, substitute) in &self.0 {
            // The left side is a glob. The file has no way to spell `=` or `#`.
            list.extend(
                file.chars()
                    .flat_map(|c| match c {
                        '=' | '#' => [None, Some('?')],
                        _ => ["*?[]{}\\".contains(c).then_some('\\'), Some(c)],
                    })
                    .flatten(),
            );
            list += &format!("={}\n", substitute.display());
        }
        let path = directory.join("substitutes");
        write(&path, list).map(|()| path)
    }

    /// Makes lld's list of dependencies name the real inputs, so that a build system relinks when they change.
    /// `others` are the temporary files that stand for no one input.
    pub fn restore_dependencies(&self, list: &Path, others: &[&Path]) -> Result<(), String> {
        let escaped = |path: &str| path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
        let mut text = String::from_utf8_lossy(&read(list)?).into_owned();
        let pairs = self.0.iter().map(|(file, substitute)| (file, substitute.as_path()));
        for (file, temporary) in
            pairs.chain(others.iter().filter_map(|&other| Some((&self.0.first()?.0, other))))
        {
            text = text.replace(&escaped(&temporary.to_string_lossy()), &escaped(file));
        }
        write(list, text)
    }
}
