//! Reads the files that lld loaded, and makes what stands in for those with bitcode in the second link: for each,
//! an archive of just its native code. lld keeps a substitute's original name, for scripts and `--exclude-libs`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::bitcode;
use attrium_frontend::link::Native;
use object::Object;
use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use crate::lld::{Decisions, Input, base_name};
use crate::symbols::Summary;

/// What the files that lld loaded hold.
#[derive(Default)]
pub struct Contents {
    /// The modules that lld took.
    pub modules: Vec<Summary>,
    /// What the native code that lld took defines, the run-time libraries aside.
    pub own_symbols: Vec<Box<[u8]>>,
    pub substitutes: Substitutes,
}

/// The files that hold bitcode, as lld names them, each with its substitute.
#[derive(Default)]
pub struct Substitutes(Vec<(String, PathBuf)>);

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), String> {
    fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))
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

/// What lld took from one file.
#[derive(Default)]
struct Taken<'a> {
    bitcode: HashSet<&'a str>,
    /// Each member with its place in the order of loading.
    native: HashMap<&'a str, usize>,
}

impl Contents {
    /// The substitutes are written to `directory`.
    pub fn read(decisions: &Decisions, takes_fat_objects: bool, directory: &Path) -> Result<Self, String> {
        let mut files: BTreeMap<&str, Taken> = BTreeMap::new();
        for Input { file, member } in &decisions.bitcode {
            files.entry(file).or_default().bitcode.insert(member);
        }
        for (place, Input { file, member }) in decisions.native.iter().enumerate() {
            files.entry(file).or_default().native.entry(member).or_insert(place);
        }
        let read = |(index, (file, taken))| {
            Self::of_file(file, &taken, takes_fat_objects, directory.join(format!("{index}.a")))
        };
        let parts: Vec<Self> =
            Vec::from_iter(files).into_par_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let mut all = Self::default();
        for part in parts {
            all.modules.extend(part.modules);
            all.own_symbols.extend(part.own_symbols);
            all.substitutes.0.extend(part.substitutes.0);
        }
        Ok(all)
    }

    fn of_file(
        file: &str,
        taken: &Taken,
        takes_fat_objects: bool,
        substitute: PathBuf,
    ) -> Result<Self, String> {
        let mut contents = Self::default();
        let (bitcode, mut native): (Vec<_>, Vec<_>) = members(Path::new(file))?
            .into_iter()
            .partition(|member| bitcode_in(&member.1, takes_fat_objects).is_some());

        let bitcode = bitcode.par_iter().filter(|member| taken.bitcode.contains(base_name(&member.0)));
        let summaries =
            bitcode.filter_map(|member| Some(Summary::read(file, bitcode_in(&member.1, takes_fat_objects)?)));
        contents.modules = summaries.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();

        let place = |name: &str| taken.native.get(base_name(name)).copied();
        let symbols = |bytes: &[u8]| Native::read(&object::File::parse(bytes).ok()?).ok();
        for (name, symbols) in native.iter().filter_map(|(name, bytes)| Some((name, symbols(bytes)?))) {
            if symbols.is_runtime() {
                contents.own_symbols.clear();
                break;
            }
            contents.own_symbols.extend(symbols.defined.into_iter().filter(|_| place(name).is_some()));
        }

        if !taken.bitcode.is_empty() {
            // The second link needs all members from its start, and so takes them in the order of the archive.
            native.sort_by_key(|member| place(&member.0).unwrap_or(usize::MAX));
            write(&substitute, archive(&native))?;
            contents.substitutes.0.push((file.into(), substitute));
        }
        Ok(contents)
    }
}

impl Substitutes {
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
