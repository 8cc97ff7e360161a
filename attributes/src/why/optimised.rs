//! Which bodies an optimiser has changed, so that a call of the source may have been inlined, folded or renamed.

use attrium_ir::metadata::Field;
use attrium_ir::{AttrKind, Body, CallingConv, GlobalId, MdKind, Module, Op, TailKind, UnnamedAddr};
use attrium_program::function_attributes;
use attrium_program::models::is_from_compiler;
use attrium_program::outline::Marks;

/// `DISPFlagOptimized`
const OPTIMISED_FLAG: u64 = 1 << 4;
const FAST_CONVENTION: CallingConv = CallingConv(8);

/// Tells optimised bodies from others.
#[derive(Clone, Copy)]
pub struct Optimised<'m> {
    module: &'m Module,
    /// Whether anything in the module shows that LLVM's passes have run. A compiler's flags alone do not.
    has_traces: bool,
    /// Whether it has the outline of an optimised function.
    has_outline: bool,
}

/// Whether a body has a stack slot that is only loaded and stored, which is the first thing that an optimiser removes.
fn has_plain_slot(body: &Body) -> bool {
    let is_slot =
        |value: attrium_ir::Value| value.as_inst().filter(|&inst| matches!(body[inst].op, Op::Alloca { .. }));
    let (mut stored, mut kept) = (Vec::new(), Vec::new());
    for inst in body.insts() {
        let is_plain = body[inst].effects().is_empty();
        for (index, slot) in
            body.operands(inst).iter().enumerate().filter_map(|(at, &value)| Some((at, is_slot(value)?)))
        {
            match (body[inst].op, index) {
                (Op::Store(_), 1) if is_plain => stored.push(slot),
                (Op::Load(_), _) if is_plain => {}
                _ => kept.push(slot),
            }
        }
    }
    kept.sort_unstable();
    stored.iter().any(|slot| kept.binary_search(slot).is_err())
}

impl<'m> Optimised<'m> {
    /// Looks for what only LLVM's passes leave.
    pub fn new(module: &'m Module) -> Self {
        let has_traces = |(id, body): (GlobalId, &Body)| {
            let attributes = function_attributes(module, id);
            // Clang itself marks the call in a thunk, whose name starts so.
            let has_tail_call = || {
                !module.name(id).starts_with(b"_ZT")
                    && body.calls().any(|(_, call)| call.info.tail == TailKind::Tail)
            };
            is_from_compiler(attributes)
                && (module[id].unnamed_addr == UnnamedAddr::Local
                    || attributes.has(AttrKind::NoSync)
                    || module[id].function().is_some_and(|function| function.calling_conv == FAST_CONVENTION)
                    || has_tail_call())
        };
        let marks = |id| Marks::of_function(module, id);
        Self {
            module,
            has_traces: module.definitions().any(|entry| marks(entry.0).is_none() && has_traces(entry)),
            has_outline: module
                .definitions()
                .filter_map(|entry| marks(entry.0))
                .any(|it| it.has("optimised")),
        }
    }

    /// Whether any body may be optimised.
    pub fn is_any(self) -> bool {
        self.has_traces || self.has_outline
    }

    /// Whether a function may be optimised.
    pub fn contains(self, function: GlobalId) -> bool {
        let module = self.module;
        if let Some(marks) = Marks::of_function(module, function) {
            return marks.has("optimised");
        }
        self.has_traces
            && Self::is_asked_for(module, function)
            && module[function].body().is_some_and(|body| !has_plain_slot(body))
    }

    /// Whether a function may be compiled with optimisation, whether or not that has been done yet.
    pub(crate) fn is_asked_for(module: &Module, function: GlobalId) -> bool {
        let mut subprograms = module[function].attachments.iter().filter(|each| each.kind == MdKind::DBG);
        !function_attributes(module, function).has(AttrKind::OptimizeNone)
            && subprograms.all(|each| Self::marks(module, each.node))
    }

    /// Whether debug info says that a subprogram was compiled with optimisation.
    pub fn marks(module: &Module, subprogram: attrium_ir::MdId) -> bool {
        module.metadata.node(subprogram).number(Field::SpFlags) & OPTIMISED_FLAG != 0
    }

    /// Whether the optimiser may have put copies of a function into its callers.
    pub fn may_have_inlined(self, function: GlobalId) -> bool {
        !function_attributes(self.module, function).has(AttrKind::NoInline)
            && !self.module.is_interposable(function)
            && self.contains(function)
    }
}
