//! Finds the IR inside archives and native objects, and the symbols of native code that has none.

use std::path::Path;
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{File, Kind, LoadError, Role, gather};
use crate::link::{Image, Native};

/// Sections that hold bitcode or, as wllvm and gllvm write them, the paths of bitcode files.
const IR_SECTIONS: [&str; 5] = [".llvm.lto", ".llvmbc", "__bitcode", ".llvm_bc", "__llvm_bc"];

/// How deep containers may nest. A thin archive can name itself.
const MAX_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Contents {
    /// Text, bitcode and SPIR-V.
    pub ir: Vec<File>,
    /// Their positions count the files of `ir`.
    pub natives: Vec<Native>,
    /// The files, other than archives' members, that held their IR in sections.
    pub images: Vec<Image>,
}

pub(super) fn all(files: Vec<File>) -> Result<Contents, LoadError> {
    // A build tree holds both a library and the objects that went into it.
    let has_archives = files.iter().any(|file| file.was_found && file.kind() == Kind::Archive);
    let loose = files.iter().filter(|file| has_archives && file.was_found).map(File::bytes).collect();
    let unpack = |file: &File| {
        let mut unpacker = Unpacker { contents: Contents::default(), loose: &loose };
        unpacker.file(file.clone(), 0).map(|()| unpacker.contents)
    };
    let mut all = Contents::default();
    for contents in gather(files.par_iter().map(unpack).collect())? {
        let is_runtime = contents.natives.iter().any(Native::is_runtime);
        let placed =
            |native: Native| Native { position: all.ir.len() + native.position, is_runtime, ..native };
        all.natives.extend(contents.natives.into_iter().map(placed));
        all.ir.extend(contents.ir);
        all.images.extend(contents.images);
    }
    Ok(all)
}

/// The text of bytes that start with UTF-16's byte-order mark.
pub fn decode_utf16(bytes: &[u8]) -> Option<String> {
    let (&mark, rest) = bytes.split_first_chunk()?;
    let unit = [u16::from_le_bytes, u16::from_be_bytes].into_iter().find(|unit| unit(mark) == 0xfeff)?;
    let (pairs, []) = rest.as_chunks() else { return None };
    String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok()
}

struct Unpacker<'a> {
    contents: Contents,
    loose: &'a FxHashSet<&'a [u8]>,
}

impl Unpacker<'_> {
    fn file(&mut self, file: File, depth: usize) -> Result<(), LoadError> {
        match file.kind() {
            _ if file.bytes().is_empty() => return Err(file.error("this file is empty")),
            _ if depth > MAX_DEPTH => return Err(file.error("archives and objects are nested too deeply")),
            Kind::Archive => return self.archive(&file, depth),
            Kind::Object => return self.object(&file, depth),
            Kind::Foreign(what) => return Err(file.error(super::kind::foreign_message(what))),
            Kind::CompileCommands => return Err(file.error("a compilation database cannot be used here")),
            _ if file.role == Role::Native => return Err(file.error("this is LLVM IR, not native code")),
            Kind::Utf16 => {
                let text =
                    decode_utf16(file.bytes()).ok_or_else(|| file.error("this is not valid UTF-16 text"))?;
                self.contents.ir.push(File::new(file.name, text.into(), file.role));
            }
            Kind::Text | Kind::Bitcode | Kind::SpirV => self.contents.ir.push(file),
        }
        Ok(())
    }

    fn archive(&mut self, file: &File, depth: usize) -> Result<(), LoadError> {
        let damaged = |error| file.error(format!("this archive is damaged or cut short: {error}"));
        let archive = ArchiveFile::parse(file.bytes()).map_err(damaged)?;
        // Only the index shows that an archive was cut between two members.
        let mut index = archive.symbols().map_err(damaged)?.into_iter().flatten().map_while(Result::ok);
        if index.any(|symbol| symbol.offset().0 >= file.bytes().len() as u64) {
            return Err(file.error("this archive is cut short"));
        }
        let mut starts = FxHashSet::default();
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let own_name = String::from_utf8_lossy(member.name());
            let name: Arc<str> = format!("{}({})", file.name, own_name.escape_debug()).into();
            let (offset, len) = member.file_range();
            if !member.is_thin() && !starts.insert(offset) {
                return Err(file.error("this archive is damaged: its members form a circle"));
            }
            let part = if member.is_thin() {
                let mut part = File::read(&file.directory.join(&*own_name), file.role)?;
                part.name = name;
                part
            } else {
                file.part(name, offset, len).ok_or_else(|| file.error("this archive is cut short"))?
            };
            let is_repeated = file.was_found && self.loose.contains(part.bytes());
            // An rlib's metadata is for rustc alone.
            if !is_repeated && !own_name.starts_with("lib.rmeta") {
                self.file(part, depth + 1)?;
            }
        }
        Ok(())
    }

    fn object(&mut self, file: &File, depth: usize) -> Result<(), LoadError> {
        let damaged = |error| file.error(format!("this object file is damaged or cut short: {error}"));
        let object = object::File::parse(file.bytes()).map_err(damaged)?;
        let sections = IR_SECTIONS.iter().filter_map(|name| object.section_by_name(name));
        for section in sections.filter(|_| file.role != Role::Native) {
            let (offset, len) = section.file_range().unwrap_or_default();
            let part = file.part(file.name.clone(), offset, len);
            let part = part.ok_or_else(|| file.error("this object file is cut short"))?;
            // `-fembed-bitcode=marker` leaves a section with nothing in it.
            if part.bytes().iter().all(|&byte| byte == 0) {
                continue;
            }
            if depth == 0 {
                self.contents.images.push(Image::read(file.name.clone(), &object).map_err(damaged)?);
            }
            if part.kind() == Kind::Bitcode || !section.name().is_ok_and(|name| name.ends_with("llvm_bc")) {
                return self.file(part, depth + 1);
            }
            let listed = String::from_utf8_lossy(part.bytes());
            let mut seen = FxHashSet::default();
            for path in listed.split(['\n', '\0']).filter(|path| !path.is_empty() && seen.insert(*path)) {
                self.file(File::read(&file.directory.join(Path::new(path)), file.role)?, depth + 1)?;
            }
            return Ok(());
        }

        let native = Native::read(&object).map_err(damaged)?;
        if native.defined.iter().any(|name| **name == *b"__gnu_lto_slim") {
            return Err(file.error(
                "this is GCC's LTO object, with no code or LLVM IR in it; give compile_commands.json",
            ));
        }
        let is_member = file.role == Role::Library || file.role == Role::Native && depth > 0;
        let is_library = is_member && !native.is_shared;
        self.contents.natives.push(Native { is_library, position: self.contents.ir.len(), ..native });
        Ok(())
    }
}
