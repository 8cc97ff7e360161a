//! Finds the native code in a linked file that also has IR, as when only some of its objects embedded bitcode.
//!
//! Such a file no longer says who refers to what. So if any function in it has no IR, that may use all its symbols.

use std::sync::Arc;

use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use rustc_hash::FxHashSet;

use super::{Native, Unit, assembly, names, quoted};

/// The functions of the start-up objects whose names are not reserved.
const START_UP: [&str; 5] =
    ["deregister_tm_clones", "register_tm_clones", "frame_dummy", "call_weak_fn", "call_gmon_start"];

/// The symbols of a file with IR sections.
pub(crate) struct Image {
    name: Arc<str>,
    /// The functions that a programmer may have written; `None` if the file is stripped.
    functions: Option<Vec<Box<[u8]>>>,
    symbols: Native,
}

impl Image {
    pub(crate) fn read(name: Arc<str>, object: &object::File<'_>) -> object::Result<Self> {
        let mut functions = Vec::new();
        for symbol in object.symbols().filter(|symbol| !symbol.is_undefined()) {
            let section = symbol.section_index().and_then(|index| object.section_by_index(index).ok());
            let is_label = symbol.is_global() && section.is_some_and(|it| it.kind() == SectionKind::Text);
            // Other formats have local symbols of their own making, such as `ltmp0`.
            let is_function =
                symbol.kind() == SymbolKind::Text && object.format() == object::BinaryFormat::Elf;
            let name = stem(Native::spelling(object, symbol.name_bytes()?));
            let is_tool_chains = name.is_empty()
                || name.starts_with(b"_") && !names::is_mangled(name)
                || names::is_in_c_library(name)
                || START_UP.iter().any(|known| known.as_bytes() == name);
            functions.extend(((is_label || is_function) && !is_tool_chains).then(|| name.into()));
        }
        let is_stripped = object.kind() != ObjectKind::Relocatable && object.symbols().next().is_none();
        Ok(Self { name, functions: (!is_stripped).then_some(functions), symbols: Native::read(object)? })
    }
}

/// A name without what a compiler adds for a part or a copy, as in `parse.cold`.
fn stem(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b'.').next().unwrap_or(name)
}

/// The native code in each of the `images`, and a warning about it.
pub(crate) fn native_parts(images: &[Image], units: &[Unit]) -> Vec<(Native, String)> {
    let mut defined = FxHashSet::default();
    let mut visible = Vec::new();
    for Unit { module, .. } in units.iter().filter(|_| !images.is_empty()) {
        for (id, global) in module.globals.iter().filter(|(_, global)| !global.is_declaration()) {
            let name = names::plain(module.name(id));
            defined.insert(stem(name));
            visible.extend((!global.linkage.is_local()).then_some(name));
        }
        defined.extend(assembly::words(module).into_iter().map(stem));
    }
    let native_part = |Image { name, functions, symbols }: &Image| {
        let reason = match functions {
            Some(all) => {
                format!("has no IR for {}", quoted(all.iter().find(|it| !defined.contains(&***it))?))
            }
            None => "is stripped, so it may have code with no IR".into(),
        };
        let own = symbols.defined.iter().filter(|symbol| !defined.contains(stem(symbol)));
        let native = Native {
            defined: own.cloned().collect(),
            optional: visible.iter().map(|&name| name.into()).collect(),
            is_runtime: symbols.is_runtime,
            ..Native::default()
        };
        Some((
            native,
            format!("{name} {reason}; such code may use any symbol, so give the object files instead"),
        ))
    };
    images.iter().filter_map(native_part).collect()
}
