//! The binary that Intel's drivers load: an ELF file with each kernel's native code, and a description in YAML.

mod elf;
mod finalizer;
mod info;

use std::path::Path;

use rayon::prelude::*;

use crate::emit::{GLOBALS_MARKS, STRINGS_MARKS};
use crate::error::Error;
use crate::globals::Globals;
use crate::kernel::Kernel;
use elf::{Contents, Elf};

/// The kinds of relocation: all of an address, its low half and its high half.
const ADDRESS: u32 = 1;
const HALVES: [u32; 2] = [2, 3];

/// The notes that name the hardware: the family of Ponte Vecchio, and flags that accept any of its steppings.
const NOTES: [(u32, u32); 2] = [(1, 1271), (3, 0x001f_0000)];

pub fn write(finalizer: &Path, kernels: &[Kernel], globals: Option<&Globals>) -> Result<Vec<u8>, Error> {
    let natives: Vec<_> = kernels.par_iter().map(|kernel| finalizer::run(finalizer, kernel)).collect();
    let natives = natives.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut elf = Elf::default();
    let variables = globals.map(|globals| {
        // The loader replaces what is there by the symbol's address, so each offset needs a symbol.
        let section = elf.section(".data.global", Contents::Variables, globals.bytes.clone());
        for &place in &globals.addresses {
            let offset =
                globals.bytes[place as usize..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            let symbol = elf.symbol(&format!("attrium.address.{place}"), section, offset, 0);
            elf.relocate(section, place, symbol, ADDRESS);
        }
        elf.clear(section, &globals.addresses);
        elf.symbol("attrium.globals", section, 0, globals.bytes.len() as u64)
    });
    let strings: Vec<u8> = kernels.iter().flat_map(|kernel| &kernel.strings).copied().collect();
    let strings =
        (!strings.is_empty()).then(|| elf.section(".data.const.string", Contents::Constants, strings));
    let mut start = 0;
    for (kernel, native) in kernels.iter().zip(&natives) {
        let section = elf.section(&format!(".text.{}", kernel.name), Contents::Code, native.code.clone());
        elf.symbol(&kernel.name, section, 0, native.code.len() as u64);
        let size = kernel.strings.len() as u64;
        let strings = strings
            .filter(|_| size > 0)
            .map(|all| elf.symbol(&format!("attrium.strings.{start}"), all, start, size));
        start += size;
        for (symbol, marks) in
            [(variables.filter(|_| kernel.uses_globals), GLOBALS_MARKS), (strings, STRINGS_MARKS)]
        {
            let Some(symbol) = symbol else { continue };
            for (mark, kind) in marks.into_iter().zip(HALVES) {
                native
                    .places_of(mark, kernel)?
                    .into_iter()
                    .for_each(|place| elf.relocate(section, place, symbol, kind));
            }
        }
    }
    elf.section(".ze_info", Contents::Description, info::describe(kernels, &natives).into_bytes());
    let note = |(kind, value): (u32, u32)| {
        [[8, 4, kind].map(u32::to_le_bytes).as_flattened(), b"IntelGT\0", &value.to_le_bytes()].concat()
    };
    elf.section(".note.intelgt.compat", Contents::Notes, NOTES.map(note).concat());
    Ok(elf.finish())
}
