//! Bounds virtual calls by the class hierarchy, which clang records with `-fwhole-program-vtables`.
//!
//! Before such a call it assumes a type test of the vtable pointer, and each vtable lists its address points
//! with their classes. So the callee is in one slot of those vtables, provided that all of them are here.

use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::{
    Attachment, Body, CallId, ConstantKind, GlobalId, InstId, MdKind, MdOperand, MdRef, Module, Op, Value,
    ValueKind,
};
use attrium_program::gep_sum;
use attrium_program::models::Library;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{DeadBlocks, solve_with};

/// The pointer that a constant holds at an offset.
fn pointer_at(module: &Module, mut constant: Value, mut offset: u64) -> Option<Value> {
    let (pools, layout) = (&module.pools, &module.layout);
    while let Some(ConstantKind::Aggregate(elements)) = pools.constant_kind(constant) {
        let ty = module.constant_type(constant)?;
        let (index, start) = match layout.struct_layout(pools, ty) {
            Some(fields) => fields.offsets.iter().copied().enumerate().rfind(|field| field.1 <= offset)?,
            None => {
                let stride = layout.alloc_size(pools, pools.element_type(ty, 0)?)?;
                (offset.checked_div(stride)? as usize, offset - offset % stride)
            }
        };
        (constant, offset) = (*elements.get(index)?, offset - start);
    }
    (offset == 0).then_some(constant)
}

struct Hierarchy<'m> {
    module: &'m Module,
    /// By class: the vtables that serve it, each with its address point.
    vtables: FxHashMap<MdRef, Vec<(GlobalId, u64)>>,
    symbols: FxHashMap<&'m [u8], GlobalId>,
    is_closed: bool,
}

impl<'m> Hierarchy<'m> {
    fn new(module: &'m Module, is_closed: bool) -> Self {
        let mut vtables: FxHashMap<MdRef, Vec<_>> = FxHashMap::default();
        for (id, global) in module.globals.iter().filter(|entry| entry.1.variable().is_some()) {
            for attachment in global.attachments.iter().filter(|attachment| attachment.kind == MdKind::TYPE) {
                if let Some(&[offset, class]) = module.metadata.tuple(attachment.node)
                    && let Some(offset) =
                        offset.as_constant().and_then(|offset| module.pools.as_unsigned(offset))
                {
                    vtables.entry(class).or_default().push((id, offset));
                }
            }
        }
        let symbols =
            module.globals.keys().map(|id| (module.name(id), id)).filter(|entry| entry.0.starts_with(b"_ZT"));
        Self { module, vtables, symbols: symbols.collect(), is_closed }
    }

    /// Whether nothing outside can derive from a class: it has no name, or it is the closed program's own.
    fn is_sealed(&self, class: MdRef) -> bool {
        let Some(name) = class.as_string().map(|name| self.module.pools.bytes(name)) else { return true };
        let Some(name) = name.strip_prefix(b"_ZTS") else { return false };
        let is_standard = name.starts_with(b"S") || name.starts_with(b"NS");
        let own = [b"_ZTI", b"_ZTV"].into_iter().filter_map(|kind| self.symbols.get(&*[kind, name].concat()));
        let mut own = own.peekable();
        self.is_closed
            && !is_standard
            && own.peek().is_some()
            && own.all(|&id| self.module[id].linkage.is_local())
    }

    fn targets(&self, class: MdRef, slot: i64) -> Option<Vec<GlobalId>> {
        let target = |&(vtable, point): &(GlobalId, u64)| {
            let contents = self.module[vtable].variable()?.initializer?;
            self.module.direct_callee(pointer_at(self.module, contents, point.checked_add_signed(slot)?)?)
        };
        let all = self.vtables.get(&class).filter(|_| self.is_sealed(class))?.iter().map(target);
        let mut targets: Vec<GlobalId> = all.collect::<Option<_>>()?;
        // Calling one of these is undefined behaviour.
        targets
            .retain(|&id| !matches!(self.module.name(id), b"__cxa_pure_virtual" | b"__cxa_deleted_virtual"));
        targets.sort_unstable();
        targets.dedup();
        Some(targets).filter(|targets| !targets.is_empty())
    }
}

/// For each pointer that is assumed to be a class's vtable: the class, and the assumption.
fn assumed_classes(module: &Module, body: &Body) -> FxHashMap<Value, Vec<(MdRef, InstId)>> {
    let is_call_of = |callee: Value, names: &[&[u8]]| {
        callee.as_global().is_some_and(|id| names.contains(&module.name(id)))
    };
    let mut classes: FxHashMap<Value, Vec<_>> = FxHashMap::default();
    for (assumption, call) in body.calls().filter(|(_, call)| is_call_of(call.callee, &[b"llvm.assume"])) {
        if let Some(test) = call.args.first().and_then(|condition| body.call(condition.as_inst()?))
            && is_call_of(test.callee, &[b"llvm.type.test", b"llvm.public.type.test"])
            && let &[vtable, class] = test.args
            && let ValueKind::Metadata(class) = class.kind()
            && let MdOperand::Ref(class) = *body.md_operand(class)
        {
            classes.entry(vtable).or_default().push((class, assumption));
        }
    }
    classes
}

/// The calls of a body that load their callee from a class's vtable, each with the class and the slot's offset.
fn virtual_calls(module: &Module, body: &Body) -> Vec<(InstId, CallId, MdRef, i64)> {
    let classes = assumed_classes(module, body);
    let dominators = std::cell::LazyCell::new(|| Dominators::new(&Cfg::new(body)));
    let slot_of = |callee: Value| {
        let load = callee.as_inst().filter(|&inst| matches!(body[inst].op, Op::Load(_)))?;
        let address = body.operands(load)[0];
        let Some((gep, Op::Gep(source))) = address.as_inst().map(|inst| (inst, body[inst].op)) else {
            return Some((address, 0));
        };
        let sum = gep_sum(module, source, &body.operands(gep)[1..]).filter(|sum| sum.terms.is_empty())?;
        Some((body.operands(gep)[0], sum.constant))
    };
    let resolve = |(inst, call): (InstId, attrium_ir::Call<'_>)| {
        let (vtable, slot) = slot_of(call.callee)?;
        let precedes =
            |&&(_, assumption): &&(MdRef, InstId)| match (body.block_of(assumption), body.block_of(inst)) {
                (above, below) if above == below => assumption < inst,
                (above, below) => dominators.dominates(above, below),
            };
        Some((inst, call.id, classes.get(&vtable)?.iter().find(precedes)?.0, slot))
    };
    body.calls().filter(|_| !classes.is_empty()).filter_map(resolve).collect()
}

/// Puts `!callees` on the virtual calls that the points-to analysis does not bound without the `dead` code.
pub(super) fn bound_virtual_calls(
    module: &mut Module,
    library: &Library,
    dead: &DeadBlocks,
    is_closed: bool,
) {
    let calls = |(id, body)| virtual_calls(module, body).into_iter().map(move |call| (id, call));
    let mut calls: Vec<_> = module.definitions().flat_map(calls).collect();
    // A vtable that was compiled without its classes may be any class's.
    let is_unmarked = |id: GlobalId| {
        let has_classes = module[id].attachments.iter().any(|attachment| attachment.kind == MdKind::TYPE);
        module.name(id).starts_with(b"_ZTV") && !module[id].is_declaration() && !has_classes
    };
    if calls.is_empty() || module.globals.keys().any(is_unmarked) {
        return;
    }
    let points_to = solve_with(module, library, dead, false);
    calls.retain(|&(function, (_, call, ..))| points_to.targets(function, call).is_none());
    let hierarchy = Hierarchy::new(module, is_closed);
    let mut seen = FxHashSet::default();
    let slots = calls.iter().map(|&(_, (_, _, class, slot))| (class, slot)).filter(|&slot| seen.insert(slot));
    let lists: Vec<_> = slots.filter_map(|slot| Some((slot, hierarchy.targets(slot.0, slot.1)?))).collect();
    let tuple = |(slot, targets): (_, Vec<GlobalId>)| {
        let operands: Vec<MdRef> = targets.into_iter().map(|id| MdRef::constant(id.into())).collect();
        (slot, module.metadata.add_tuple(&operands))
    };
    let tuples: FxHashMap<_, _> = lists.into_iter().map(tuple).collect();
    for of_one in calls.chunk_by(|a, b| a.0 == b.0) {
        let Some(body) = module.globals[of_one[0].0].function_mut().and_then(|f| f.body.as_mut()) else {
            continue;
        };
        let unmarked = of_one
            .iter()
            .map(|entry| entry.1)
            .filter(|call| body.attachment(call.0, MdKind::CALLEES).is_none());
        let attachment = |(inst, _, class, slot)| {
            Some((inst, Attachment { kind: MdKind::CALLEES, node: *tuples.get(&(class, slot))? }))
        };
        let added: Vec<_> = unmarked.filter_map(attachment).collect();
        body.attach(added);
    }
}
