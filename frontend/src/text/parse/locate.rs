//! Finds where a global or an instruction was written. A module keeps no positions, so this reads again.

use attrium_ir::{Body, EntityRef, GlobalId, InstId, Module, Op};

use super::Parser;
use super::cursor::Name;
use super::outline::Outline;
use super::scope::Scope;

/// Finds the parts of a module in the text that it was parsed from, even after it was upgraded.
pub struct Locator<'a> {
    scope: Option<Scope<'a>>,
}

impl<'a> Locator<'a> {
    /// Goes through `source` once.
    pub fn new(source: &'a [u8]) -> Self {
        Self { scope: Scope::new("", source, Outline::scan(source)).ok() }
    }

    /// The offset of the first byte of a global, or of an instruction in it.
    ///
    /// An instruction that an upgrade made is placed at the one that it replaced, or close by.
    /// A global that is not written at all has no offset.
    pub fn offset(&self, module: &Module, global: GlobalId, inst: Option<InstId>) -> Option<usize> {
        let scope = self.scope.as_ref()?;
        let written = find_global(scope, module, global)?;
        let in_body = || {
            let probe = Parser::probe(scope, written).ok()?;
            let original = align(scope, probe.batch.globals.first()?.body()?, module[global].body()?, inst?)?;
            probe.inst_starts.get(original.index()).copied()
        };
        inst.and_then(|_| in_body())
            .or(Some(scope.outline.items[scope.global_items[written.index()].0].start))
    }
}

fn written_name<'s>(scope: &'s Scope<'_>, id: GlobalId) -> &'s [u8] {
    scope.outline.items[scope.global_items[id.index()].0].name.as_ref().map_or(&[], Name::text)
}

fn find_global(scope: &Scope<'_>, module: &Module, global: GlobalId) -> Option<GlobalId> {
    let written = (0..scope.global_items.len()).map(GlobalId::new);
    let name = module.name(global);
    if name.is_empty() {
        let earlier =
            module.globals.values().take(global.index()).filter(|other| other.name.is_empty()).count();
        return written.filter(|&id| written_name(scope, id).is_empty()).nth(earlier);
    }
    // An upgrade may have changed the suffixes of an intrinsic's name.
    let shared_prefix =
        |id: &GlobalId| written_name(scope, *id).iter().zip(name).take_while(|(a, b)| a == b).count();
    let renamed = || {
        let stem = "llvm.".len() + crate::intrinsics::Intrinsic::find(name)?.name().len();
        written.clone().rev().max_by_key(shared_prefix).filter(|id| shared_prefix(id) >= stem)
    };
    written.clone().find(|&id| written_name(scope, id) == name).or_else(renamed)
}

/// The instruction of `written` that became `inst` of `upgraded`.
fn align(scope: &Scope<'_>, written: &Body, upgraded: &Body, inst: InstId) -> Option<InstId> {
    let block = Some(upgraded.block_of(inst)).filter(|block| block.index() < written.block_count())?;
    let position = inst.index() - upgraded.first_inst(block).index();
    if written.block_insts(block).len() == upgraded.block_insts(block).len() {
        return written.block_insts(block).nth(position);
    }
    // Calls of the debug intrinsics become records, which are not instructions.
    let is_debug_call = |inst: InstId| {
        let callee = written.operands(inst).first().and_then(|callee| callee.as_global());
        matches!(written[inst].op, Op::Call(_))
            && callee.is_some_and(|id| written_name(scope, id).starts_with(b"llvm.dbg."))
    };
    written.block_insts(block).filter(|&inst| !is_debug_call(inst)).take(position + 1).last()
}
