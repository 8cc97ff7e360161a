//! Debug information. Each instruction that describes something becomes a node, whose id is set aside first, so the
//! order of the instructions does not matter.

mod locations;
mod nodes;
mod reader;

use attrium_ir::metadata::NamedMetadata;
use attrium_ir::{MdId, MdRef};

use super::context::{Context, Definition};
use super::fault::Result;
use crate::debug_info::DebugOp;
use reader::Reader;

/// The version of LLVM's debug information.
const VERSION: u32 = 3;

pub fn read(context: &mut Context<'_>, definitions: &[Definition]) -> Result {
    let mut reader = Reader::new(context);
    let units: Vec<_> = reader.all(DebugOp::DebugCompilationUnit).collect();
    let Some(&first) = units.first() else { return Ok(()) };
    reader.unit = reader.node(first.id).as_node();
    reader.describe_all().and_then(|()| reader.locate_all(definitions)).map_err(|fault| fault.at(first))?;

    let dwarf = first.word(3).and_then(|word| reader.number(first, word)).map_err(|fault| fault.at(first))?;
    let units: Vec<MdId> = units.iter().filter_map(|unit| reader.node(unit.id).as_node()).collect();
    // Linking takes the greatest version of DWARF, and warns if LLVM's own differ.
    let flags =
        [(7, "Dwarf Version", dwarf), (2, "Debug Info Version", VERSION)].map(|(behaviour, key, value)| {
            let operands: [MdRef; 3] =
                [context.md_int(behaviour), context.md_text(key), context.md_int(value)];
            context.module.metadata.add_tuple(&operands)
        });
    for (name, nodes) in [("llvm.dbg.cu", units), ("llvm.module.flags", flags.into())] {
        let name = context.pools().intern_symbol(name);
        context.module.metadata.named.push(NamedMetadata { name, nodes });
    }
    Ok(())
}
