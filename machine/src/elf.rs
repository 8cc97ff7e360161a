//! One ELF file: its functions, and what its instructions refer to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use object::{
    Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget, SectionKind, SymbolFlags, SymbolKind,
};

use crate::listing::Listing;

/// A section's number and an address in it. In a linked file the addresses alone tell, and the number is 0.
pub(crate) type Place = (usize, u64);

const STT_GNU_IFUNC: u8 = 10;
/// x86-64's relocations that stand for a symbol's slot in the global offset table.
const X86_SLOTS: [u32; 3] = [9, 41, 42];
/// RISC-V's relocations of the first half of a call.
const RISCV_CALLS: [u32; 2] = [18, 19];

pub(crate) struct Name {
    pub text: String,
    pub function: usize,
    pub source: Option<String>,
    pub is_local: bool,
    pub is_weak: bool,
}

pub(crate) struct Function {
    pub start: Place,
    pub end: u64,
    /// One of its names.
    pub name: usize,
    /// The part that GCC has moved out of it, as seldom run.
    pub cold: Option<Range<Place>>,
}

/// What a relocation or an address stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Referent {
    /// A symbol that the linker or the loader resolves.
    Symbol(String),
    Place(Place),
    /// One of several functions, which the loader picks.
    Unknown,
}

pub(crate) struct Reference {
    pub to: Referent,
    /// Whether the instruction reads the address from the global offset table.
    pub is_slot: bool,
    /// Whether it is the first of two instructions that make a call.
    pub starts_call: bool,
    /// Whether it calls the loader for a thread's variable, through a descriptor.
    pub is_tls_call: bool,
}

/// What is read only when a frame is asked for.
pub(crate) struct Contents {
    pub instructions: BTreeMap<Place, String>,
    /// In a linked file, these are the slots of the global offset table.
    pub references: BTreeMap<Place, Reference>,
    pub stubs: BTreeMap<u64, String>,
    /// The sections of code, each with its start and its bytes in the file.
    text: Vec<(Place, Range<usize>)>,
    pub has_landing_pads: bool,
    /// Whether the loader binds each stub only when it is first called.
    pub binds_lazily: bool,
}

pub(crate) struct Elf {
    bytes: Arc<[u8]>,
    range: Range<usize>,
    pub architecture: Architecture,
    pub is_linked: bool,
    pub names: Vec<Name>,
    /// In the order of their starts.
    pub functions: Vec<Function>,
    contents: OnceLock<Result<Contents, String>>,
}

fn is_ifunc<'d>(symbol: &impl ObjectSymbol<'d>) -> bool {
    matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.0 & 0xf == STT_GNU_IFUNC)
}

impl Elf {
    /// The error follows the file's name.
    pub fn parse(bytes: Arc<[u8]>, range: Range<usize>) -> Result<Self, String> {
        use Architecture::{Aarch64, Arm, Riscv32, Riscv64, X86_64};
        let data = &bytes[range.clone()];
        if !data.starts_with(b"\x7fELF") {
            return Err("is no ELF object, archive or executable".into());
        }
        let file = object::File::parse(data).map_err(|error| format!("is damaged: {error}"))?;
        let (architecture, is_linked) = (file.architecture(), file.kind() != ObjectKind::Relocatable);
        if !matches!(architecture, X86_64 | Aarch64 | Arm | Riscv32 | Riscv64) || !file.is_little_endian() {
            return Err(
                "is for a processor other than x86-64, and little-endian AArch64, Arm and RISC-V".into()
            );
        } else if is_linked && file.symbols().next().is_none() {
            return Err("is stripped of its symbols".into());
        }
        let (mut found, mut source) = (Vec::new(), None);
        for symbol in file.symbols() {
            let text = symbol.name().unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                source = Some(text);
            }
            let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            let Some(section) = section.filter(|section| section.kind() == SectionKind::Text) else {
                continue;
            };
            // Assembly may give a function no type.
            let is_untyped =
                !symbol.is_local() && matches!(symbol.kind(), SymbolKind::Unknown | SymbolKind::Label);
            if (symbol.kind() == SymbolKind::Text || is_untyped) && !is_ifunc(&symbol) {
                let address = symbol.address() & !u64::from(architecture == Arm);
                let start = (if is_linked { 0 } else { section.index().0 }, address);
                let source = source.filter(|_| symbol.is_local()).map(String::from);
                let (is_local, is_weak) = (symbol.is_local(), symbol.is_weak());
                let name = Name { text: text.into(), function: 0, source, is_local, is_weak };
                found.push((start, symbol.size(), section.address().saturating_add(section.size()), name));
            }
        }
        found.sort_by_key(|&(start, size, _, ref name)| (start, std::cmp::Reverse(size), name.is_local));
        let (names, functions) = Self::group(found);
        Ok(Self {
            bytes: bytes.clone(),
            range,
            architecture,
            is_linked,
            names,
            functions,
            contents: OnceLock::new(),
        })
    }

    /// Makes functions of symbols, each of which comes with its start, its size and the end of its section.
    fn group(mut symbols: Vec<(Place, u64, u64, Name)>) -> (Vec<Name>, Vec<Function>) {
        let cold: Vec<_> = symbols.extract_if(.., |symbol| symbol.3.text.ends_with(".cold")).collect();
        let cold: BTreeMap<_, _> = cold
            .iter()
            .map(|(start, size, _, name)| {
                (name.text.trim_end_matches(".cold"), (name, *start..(start.0, start.1 + size)))
            })
            .fold(BTreeMap::<_, Vec<_>>::new(), |mut all, (key, part)| {
                all.entry(key).or_default().push(part);
                all
            });
        let starts: Vec<Place> = symbols.iter().map(|symbol| symbol.0).collect();
        let (mut names, mut functions) = (Vec::new(), Vec::<Function>::new());
        for (start, size, section_end, name) in symbols {
            if functions.last().is_none_or(|last| last.start != start) {
                let next = starts
                    .get(starts.partition_point(|&other| other <= start))
                    .filter(|next| next.0 == start.0);
                let end = if size > 0 {
                    start.1.saturating_add(size)
                } else {
                    next.map_or(section_end, |next| next.1)
                };
                functions.push(Function {
                    start,
                    end: end.min(section_end).max(start.1),
                    name: names.len(),
                    cold: None,
                });
            }
            let function = functions.len() - 1;
            let parts = cold.get(&*name.text).into_iter().flatten();
            if let Some(part) = parts.into_iter().find(|part| !name.is_local || part.0.source == name.source)
            {
                functions[function].cold = Some(part.1.clone());
            }
            names.push(Name { function, ..name });
        }
        (names, functions)
    }

    /// The function that starts at a place.
    pub fn function_at(&self, place: Place) -> Option<usize> {
        self.functions.binary_search_by_key(&place, |function| function.start).ok()
    }

    pub fn contents(&self) -> Result<&Contents, String> {
        self.contents.get_or_init(|| self.read()).as_ref().map_err(String::clone)
    }

    /// The 32 bits at a place among the code.
    pub fn word_at(&self, contents: &Contents, (section, address): Place) -> Option<i32> {
        contents.text.iter().filter(|text| text.0.0 == section).find_map(|((_, start), range)| {
            let bytes = self.bytes[self.range.clone()].get(range.clone())?;
            Some(i32::from_le_bytes(
                *bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)?.first_chunk()?,
            ))
        })
    }

    fn reference(&self, file: &object::File<'_>, relocation: &object::Relocation) -> Option<Reference> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
        let (symbol, kind) = (file.symbol_by_index(index).ok()?, r_type.0);
        let to = match symbol.section_index().filter(|_| symbol.is_local()) {
            _ if is_ifunc(&symbol) => Referent::Unknown,
            None => Referent::Symbol(symbol.name().ok()?.into()),
            // The offset into the section is then among the instruction's bits.
            Some(_) if relocation.has_implicit_addend() && symbol.kind() == SymbolKind::Section => {
                Referent::Unknown
            }
            Some(section) => {
                let address = symbol.address() & !u64::from(self.architecture == Architecture::Arm);
                // x86-64 counts from the end of the instruction, which the four bytes of a call's target are at.
                let is_relative = self.architecture == Architecture::X86_64 && !matches!(kind, 1 | 10 | 11);
                let addend = if relocation.has_implicit_addend() { 0 } else { relocation.addend() };
                Referent::Place((section.0, address.wrapping_add_signed(addend + 4 * i64::from(is_relative))))
            }
        };
        let (is_slot, starts_call, is_tls_call) = match self.architecture {
            Architecture::X86_64 => (X86_SLOTS.contains(&kind), false, kind == 35),
            Architecture::Aarch64 => (false, false, kind == 569),
            Architecture::Arm => (false, false, false),
            _ => (false, RISCV_CALLS.contains(&kind), kind == 65),
        };
        Some(Reference { to, is_slot, starts_call, is_tls_call })
    }

    /// The slots that the loader fills, and nothing else writes.
    fn slots(file: &object::File<'_>) -> BTreeMap<Place, Reference> {
        let tables = [".got", ".got.plt"].into_iter().filter_map(|name| file.section_by_name(name));
        let tables: Vec<Range<u64>> =
            tables.map(|table| table.address()..table.address() + table.size()).collect();
        let slot = |(address, relocation): (u64, object::Relocation)| {
            const X86_RELATIVE: u32 = 8;
            let to = match (relocation.target(), relocation.flags()) {
                (RelocationTarget::Symbol(index), _) => Referent::Symbol(
                    file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()?.into(),
                ),
                (_, RelocationFlags::Elf { r_type }) if r_type.0 == X86_RELATIVE => {
                    Referent::Place((0, relocation.addend() as u64))
                }
                _ => return None,
            };
            Some(((0, address), Reference { to, is_slot: true, starts_call: false, is_tls_call: false }))
        };
        let relocations = file.dynamic_relocations().into_iter().flatten();
        relocations
            .filter(|entry| tables.iter().any(|table| table.contains(&entry.0)))
            .filter_map(slot)
            .collect()
    }

    fn binds_now(file: &object::File<'_>) -> bool {
        const FLAGS: (u64, u64) = (30, 8);
        const GNU_FLAGS: (u64, u64) = (0x6fff_fffb, 1);
        let width = if file.is_64() { 8 } else { 4 };
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let entries =
            file.section_by_name(".dynamic").and_then(|section| section.data().ok()).unwrap_or_default();
        entries.chunks_exact(2 * width).any(|entry| {
            let (tag, value) = (number(&entry[..width]), number(&entry[width..]));
            [FLAGS, GNU_FLAGS].iter().any(|&(flags, now)| tag == flags && value & now != 0)
        })
    }

    fn read(&self) -> Result<Contents, String> {
        let data = &self.bytes[self.range.clone()];
        let file = object::File::parse(data).map_err(|error| error.to_string())?;
        let Listing { sections, stubs } = Listing::of(data, self.architecture)?;
        let is_exception_table =
            |name: &str| name.starts_with(".gcc_except_table") || name.starts_with(".ARM.extab");
        let mut contents = Contents {
            instructions: BTreeMap::new(),
            references: if self.is_linked { Self::slots(&file) } else { BTreeMap::new() },
            stubs: stubs.into_iter().collect(),
            text: Vec::new(),
            has_landing_pads: file
                .sections()
                .any(|it| it.size() > 0 && it.name().is_ok_and(is_exception_table)),
            binds_lazily: !Self::binds_now(&file),
        };
        // Sections may share a name, and are listed in their order.
        let mut listed: BTreeMap<String, Vec<_>> = BTreeMap::new();
        sections.into_iter().rev().for_each(|(name, lines)| listed.entry(name).or_default().push(lines));
        for section in
            file.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0)
        {
            let number = if self.is_linked { 0 } else { section.index().0 };
            let lines =
                listed.get_mut(section.name().unwrap_or_default()).and_then(Vec::pop).unwrap_or_default();
            contents.instructions.extend(lines.into_iter().map(|(address, text)| ((number, address), text)));
            let (offset, size) = section.file_range().unwrap_or_default();
            contents
                .text
                .push(((number, section.address()), offset as usize..offset.saturating_add(size) as usize));
            let relocations = section.relocations().filter(|_| !self.is_linked);
            let reference =
                |(offset, relocation)| Some(((number, offset), self.reference(&file, &relocation)?));
            contents.references.extend(relocations.filter_map(reference));
        }
        Ok(contents)
    }
}
