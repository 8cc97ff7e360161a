//! Writes the records of comdats and globals, and gathers their names in the string table.

use attrium_ir::{Align, EntityRef, Global, GlobalKind, Module, Symbol, Value};

use super::numbering::{Numbering, variable_attributes};
use super::uses::Ordered;
use crate::bitcode::stream::BlockWriter;
use crate::codes::{encode_linkage, module};

const MAX_FIELDS: usize = 24;

/// An alignment is stored as one more than its logarithm.
#[inline]
pub fn alignment(align: impl Into<Option<Align>>) -> u64 {
    align.into().map_or(0, |align| u64::from(align.log2()) + 1)
}

struct GlobalWriter<'a> {
    module: &'a Module,
    numbering: &'a Numbering,
    sections: Ordered<Symbol>,
    collectors: Ordered<Symbol>,
    strings: Vec<u8>,
    /// By symbol: one more than its place in `strings`, once it has one.
    offsets: Vec<u64>,
}

/// Returns the string table.
pub fn write(block: &mut BlockWriter<'_>, module: &Module, numbering: &Numbering) -> Vec<u8> {
    let (sections, collectors, strings) = Default::default();
    let offsets = vec![0; module.pools.symbol_count()];
    let mut writer = GlobalWriter { module, numbering, sections, collectors, strings, offsets };
    for comdat in module.comdats.values() {
        let [offset, len] = writer.string(comdat.name);
        block.record(module::COMDAT, &[offset, len, comdat.kind as u64 + 1]);
    }
    for global in module.globals.values() {
        let gc = global.function().map_or(Symbol::EMPTY, |function| function.gc);
        for (code, table, name) in [
            (module::SECTION, &mut writer.sections, global.section),
            (module::GC, &mut writer.collectors, gc),
        ] {
            if !name.is_empty() && table.add(name) {
                block.text_record(code, &[], module.pools.bytes(name));
            }
        }
        let (code, fields) = writer.record(global);
        block.record(code, &fields);
    }
    // LLVM takes an empty table for a missing one.
    writer.strings.resize(writer.strings.len().max(1), 0);
    writer.strings
}

impl GlobalWriter<'_> {
    fn string(&mut self, symbol: Symbol) -> [u64; 2] {
        if symbol.is_empty() {
            return [0, 0];
        }
        let (text, offset) = (self.module.pools.bytes(symbol), &mut self.offsets[symbol.index()]);
        if *offset == 0 {
            *offset = self.strings.len() as u64 + 1;
            self.strings.extend_from_slice(text);
        }
        [*offset - 1, text.len() as u64]
    }

    fn record(&mut self, global: &Global) -> (u32, Vec<u64>) {
        let (pools, numbering) = (&self.module.pools, self.numbering);
        let (name, partition) = (self.string(global.name), self.string(global.partition));
        let from_one = |index: Option<u64>| index.map_or(0, |index| index + 1);
        let optional = |value: Option<Value>| from_one(value.map(|value| numbering.value(value)));
        let (linkage, align) = (encode_linkage(global.linkage), alignment(global.align));
        let (visibility, dll) = (global.visibility as u64, global.dll_storage as u64);
        let (thread_local, unnamed_addr) = (global.thread_local as u64, global.unnamed_addr as u64);
        let (section, dso_local) = (from_one(self.sections.find(global.section)), global.dso_local.into());
        let comdat = from_one(global.comdat.map(|id| id.index() as u64));
        let space = u64::from(pools.address_space(global.ty).unwrap_or(0));

        let mut fields = Vec::with_capacity(MAX_FIELDS);
        fields.extend([name[0], name[1], numbering.ty(global.value_type)]);
        let code = match &global.kind {
            GlobalKind::Variable(variable) => {
                let explicit_type = 2;
                fields.extend([
                    space << 2 | explicit_type | u64::from(variable.constant),
                    optional(variable.initializer),
                ]);
                fields.extend([linkage, align, section, visibility, thread_local, unnamed_addr]);
                fields.extend([variable.externally_initialized.into(), dll, comdat]);
                fields.extend([numbering.attributes(variable_attributes(pools, variable)), dso_local]);
                let is_model = |model: &&str| model.as_bytes() == pools.bytes(variable.code_model);
                let model = module::CODE_MODELS.iter().position(is_model).map(|index| index as u64);
                fields.extend([
                    partition[0],
                    partition[1],
                    variable.sanitizer.bits().into(),
                    from_one(model),
                ]);
                return (module::VARIABLE, fields);
            }
            GlobalKind::Function(function) => {
                fields.extend([function.calling_conv.0.into(), function.body.is_none().into(), linkage]);
                fields.extend([numbering.attributes(function.attributes), align, section, visibility]);
                fields.extend([from_one(self.collectors.find(function.gc)), unnamed_addr]);
                fields.extend([optional(function.prologue), dll, comdat, optional(function.prefix)]);
                fields.extend([optional(function.personality), dso_local, space]);
                fields.extend(partition.into_iter().chain(function.preferred_align.map(alignment)));
                return (module::FUNCTION, fields);
            }
            &GlobalKind::Alias(target) => {
                fields.extend([space, numbering.value(target), linkage, visibility]);
                fields.extend([dll, thread_local, unnamed_addr, dso_local]);
                module::ALIAS
            }
            &GlobalKind::IFunc(resolver) => {
                fields.extend([space, numbering.value(resolver), linkage, visibility, dso_local]);
                module::IFUNC
            }
        };
        fields.extend(partition);
        (code, fields)
    }
}
