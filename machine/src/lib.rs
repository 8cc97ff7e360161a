//! The stack frames and the calls of machine code, for x86-64, AArch64, 32-bit Arm and RISC-V in ELF files.
//!
//! A compiler's own report of a frame leaves out some of what the function does to the stack: the red zone, arguments
//! that it pushes, and inline assembly. And there is none for a library. So the frames are read from the instructions.
//! `objdump` spells them, `decode` keeps what each does to the registers, and `frame` follows the stack pointer.

mod decode;
mod elf;
mod frame;
mod instruction;
mod listing;

use std::sync::Arc;

use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;

use elf::Elf;
pub use frame::{Call, Frame, Target};

/// A function of some file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId {
    file: usize,
    index: usize,
}

/// One name of a function.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'c> {
    /// As the symbol table has it.
    pub name: &'c str,
    /// The function.
    pub function: FunctionId,
    /// For a local symbol, the source file that the table names for it.
    pub source: Option<&'c str>,
    /// Whether other files cannot name it.
    pub is_local: bool,
}

/// Objects, archives and executables.
#[derive(Default)]
pub struct Code {
    files: Vec<Elf>,
    /// The definitions of each symbol that is not local.
    exported: FxHashMap<String, Vec<Definition>>,
}

struct Definition {
    function: FunctionId,
    rank: usize,
    is_weak: bool,
}

impl Code {
    /// Adds a file. A symbol means the definitions in the files of the lowest `rank` that has any.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>, rank: usize) -> Result<(), String> {
        let bytes: Arc<[u8]> = bytes.into();
        let Ok(archive) = ArchiveFile::parse(&*bytes) else {
            return self.add_elf(
                Elf::parse(bytes.clone(), 0..bytes.len()).map_err(|why| format!("{name} {why}"))?,
                rank,
            );
        };
        if archive.is_thin() {
            return Err(format!("{name} is a thin archive; give its objects"));
        }
        for member in archive.members() {
            let (start, size) = member.map_err(|error| format!("{name} is damaged: {error}"))?.file_range();
            let range = start as usize..start.saturating_add(size) as usize;
            // An rlib holds its metadata too, and only bitcode if the link will optimise it.
            if bytes.get(range.clone()).is_some_and(|member| member.starts_with(b"\x7fELF")) {
                self.add_elf(
                    Elf::parse(bytes.clone(), range).map_err(|why| format!("a member of {name} {why}"))?,
                    rank,
                )?;
            }
        }
        Ok(())
    }

    fn add_elf(&mut self, elf: Elf, rank: usize) -> Result<(), String> {
        if self.files.first().is_some_and(|first| first.architecture != elf.architecture) {
            return Err("the machine code is for several processors".into());
        }
        for name in elf.names.iter().filter(|name| !name.is_local) {
            let function = FunctionId { file: self.files.len(), index: name.function };
            self.exported.entry(name.text.clone()).or_default().push(Definition {
                function,
                rank,
                is_weak: name.is_weak,
            });
        }
        self.files.push(elf);
        Ok(())
    }

    /// The functions that a link may pick for a symbol.
    pub fn resolve(&self, name: &str) -> Vec<FunctionId> {
        let all = self.exported.get(name).map_or(&[][..], Vec::as_slice);
        let best = all.iter().filter(|it| !it.is_weak).map(|it| it.rank).min().unwrap_or(usize::MAX);
        // A weak definition stays if the link has no need of the library that has a strong one.
        let may_win = |it: &&Definition| if it.is_weak { it.rank < best } else { it.rank == best };
        all.iter().filter(may_win).map(|definition| definition.function).collect()
    }

    /// Every name of every function.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.files.iter().enumerate().flat_map(|(file, elf)| {
            elf.names.iter().map(move |name| Symbol {
                name: &name.text,
                function: FunctionId { file, index: name.function },
                source: name.source.as_deref(),
                is_local: name.is_local,
            })
        })
    }

    /// Whether a function is in an executable or a shared library, where its relocations are gone.
    pub fn is_linked(&self, function: FunctionId) -> bool {
        self.files[function.file].is_linked
    }

    /// The frame of a function. It is an error if no disassembler can read its file.
    pub fn frame(
        &self,
        function: FunctionId,
        never_returns: &dyn Fn(&str) -> bool,
    ) -> Result<Frame<FunctionId>, String> {
        let frame = frame::measure(&self.files[function.file], function.index, never_returns)?;
        Ok(frame.map(|index| FunctionId { file: function.file, index }))
    }
}
