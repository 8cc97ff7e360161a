//! A relocatable ELF file for Intel's GPUs.

const HEADER_BYTES: usize = 64;
const RELOCATABLE: u16 = 1;
const INTEL_GT: u16 = 205;

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Variables,
    Constants,
    Description,
    Notes,
    Names,
    /// With the section that has their names.
    Symbols(u32),
    /// With the sections of the symbols, and the one that they change.
    Relocations(u32, u32),
}

struct Section {
    name: String,
    contents: Contents,
    bytes: Vec<u8>,
    relocations: Vec<u8>,
}

/// Sections and symbols are numbered from 1.
#[derive(Default)]
pub struct Elf {
    sections: Vec<Section>,
    symbols: Vec<u8>,
    symbol_count: u32,
    names: Vec<u8>,
}

/// Numbers of these sizes in bytes, one after another.
fn record(fields: &[(u64, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, size)| value.to_le_bytes().into_iter().take(size)).collect()
}

impl Elf {
    fn name(&mut self, name: &str) -> u64 {
        let start = self.names.len() + 1;
        self.names.extend([0].into_iter().chain(name.bytes()));
        start as u64
    }

    pub fn section(&mut self, name: &str, contents: Contents, bytes: Vec<u8>) -> u32 {
        self.sections.push(Section { name: name.into(), contents, bytes, relocations: Vec::new() });
        self.sections.len() as u32
    }

    /// Sets the addresses at these places to zero.
    pub fn clear(&mut self, section: u32, places: &[u64]) {
        places
            .iter()
            .for_each(|&place| self.sections[section as usize - 1].bytes[place as usize..][..8].fill(0));
    }

    /// A local symbol: a function if it is in code, and else an object.
    pub fn symbol(&mut self, name: &str, section: u32, offset: u64, size: u64) -> u32 {
        let kind = if self.sections[section as usize - 1].contents == Contents::Code { 2 } else { 1 };
        let name = self.name(name);
        self.symbols.extend(record(&[(name, 4), (kind, 2), (section.into(), 2), (offset, 8), (size, 8)]));
        self.symbol_count += 1;
        self.symbol_count
    }

    pub fn relocate(&mut self, section: u32, place: u64, symbol: u32, kind: u32) {
        let entry = record(&[(place, 8), (kind.into(), 4), (symbol.into(), 4)]);
        self.sections[section as usize - 1].relocations.extend(entry);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let (count, names) = (self.sections.len(), self.section(".strtab", Contents::Names, Vec::new()));
        let symbols =
            self.section(".symtab", Contents::Symbols(names), [&[0; 24], &self.symbols[..]].concat());
        for index in 0..count {
            let Section { name, relocations, .. } = &mut self.sections[index];
            let (name, entries) = (format!(".rel{name}"), std::mem::take(relocations));
            if !entries.is_empty() {
                self.section(&name, Contents::Relocations(symbols, index as u32 + 1), entries);
            }
        }
        let mut sections = std::mem::take(&mut self.sections);
        let offsets: Vec<_> = sections.iter().map(|section| self.name(&section.name)).collect();
        sections[count].bytes = [&self.names[..], &[0]].concat();

        let (mut file, mut table) = (vec![0; HEADER_BYTES], vec![0; HEADER_BYTES]);
        for (section, name) in sections.iter().zip(offsets) {
            let (kind, flags, link, info, entry_size) = match section.contents {
                Contents::Code => (1, 6, 0, 0, 0),
                Contents::Variables => (1, 3, 0, 0, 0),
                Contents::Constants => (1, 2, 0, 0, 0),
                Contents::Description => (0xff00_0011, 0, 0, 0, 0),
                Contents::Notes => (7, 0, 0, 0, 0),
                Contents::Names => (3, 0, 0, 0, 0),
                Contents::Symbols(names) => (2, 0, names, self.symbol_count + 1, 24),
                Contents::Relocations(symbols, target) => (9, 0, symbols, target, 16),
            };
            let (start, size) = (file.len() as u64, section.bytes.len() as u64);
            table.extend(record(&[(name, 4), (kind, 4), (flags, 8), (0, 8), (start, 8), (size, 8)]));
            table.extend(record(&[(link.into(), 4), (info.into(), 4), (0, 8), (entry_size, 8)]));
            file.extend(&section.bytes);
            file.resize(file.len().next_multiple_of(8), 0);
        }
        let (size, sections) = (HEADER_BYTES as u64, sections.len() as u64 + 1);
        let header = [
            b"\x7fELF\x02\x01\x01\x00\x01\0\0\0\0\0\0\0".to_vec(),
            record(&[
                (RELOCATABLE.into(), 2),
                (INTEL_GT.into(), 2),
                (1, 4),
                (0, 8),
                (0, 8),
                (file.len() as u64, 8),
            ]),
            record(&[(0, 4), (size, 2), (0, 2), (0, 2), (size, 2), (sections, 2), (names.into(), 2)]),
        ];
        file[..HEADER_BYTES].copy_from_slice(&header.concat());
        [file, table].concat()
    }
}
