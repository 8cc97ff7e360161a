//! Passes by value what a function only reads through a pointer: its callers make the loads.
//!
//! A load may move to before the call if nothing can change its bytes on the way, and if it cannot fault
//! there: the argument is `dereferenceable`, or the load is the first thing that the function does.

use attrium::edit::{Adapter, BodyEditor, Editor, Instruction, NewSignature, Parameter};
use attrium::ir::cfg::Cfg;
use attrium::ir::{
    Align, AtomicOrdering, Attachment, AttrKind, BlockId, Body, EntityRef, Flags, GlobalId, InstId, MdKind,
    Module, Op, Through, Type, TypeId, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::attributes::{Promises, is_frozen, of_function, of_parameter, prefers_size};
use crate::callers::Callers;
use crate::naming::features;
use crate::remarks::{Log, Rewrite};

/// The most values that take the place of one pointer.
const MAX_FIELDS: usize = 3;
/// The most parameters that a function may grow to: more would not be passed in registers.
const MAX_PARAMETERS: usize = 6;

/// The attributes of a function that decide which of its loads are allowed, and which are hardened.
const LOAD_RULES: [AttrKind; 3] = [
    AttrKind::NullPointerIsValid,
    AttrKind::DisableSanitizerInstrumentation,
    AttrKind::SpeculativeLoadHardening,
];

struct Field {
    offset: u64,
    ty: TypeId,
    loads: Vec<InstId>,
    align: Align,
    /// What is said of a load that is sure to run; `None` if there is none.
    sure: Option<Vec<Attachment>>,
}

/// What takes the place of one pointer.
#[derive(Default)]
struct Fields {
    fields: Vec<Field>,
    addresses: Vec<InstId>,
}

/// The constant, non-negative offset that a `getelementptr` adds.
pub(crate) fn offset_of(module: &Module, source: TypeId, indices: &[Value]) -> Option<u64> {
    module.gep_sum(source, indices).filter(|sum| sum.terms.is_empty() && !sum.turns)?.constant.try_into().ok()
}

/// Whether an instruction may change memory that the caller can see, or let another thread do so.
fn disturbs(module: &Module, body: &Body, inst: InstId) -> bool {
    let is_own = |pointer: Value| {
        let bases = module.pointer_chain(Some(body), pointer, Through::OFFSETS).map_while(Value::as_inst);
        bases.take(4).any(|base| matches!(body[base].op, Op::Alloca { .. }))
    };
    match (body[inst].op, body.call(inst)) {
        (_, Some(call)) => {
            let is_marker =
                call.callee.as_global().is_some_and(|id| module.name(id).starts_with(b"llvm.lifetime."));
            call.bundles().len() > 0 || (Promises::of(module, &call).may_write() && !is_marker)
        }
        _ if !body[inst].effects().is_empty() => true,
        (Op::Store(_), _) => !is_own(body.operands(inst)[1]),
        (op, _) => matches!(op, Op::CmpXchg(..) | Op::AtomicRmw(..)),
    }
}

/// For each block, the first instruction that may run after memory has changed, if there is one.
fn first_stale(module: &Module, body: &Body) -> Vec<Option<InstId>> {
    let mut stale: Vec<Option<InstId>> = body
        .blocks()
        .map(|block| body.block_insts(block).find(|&inst| disturbs(module, body, inst)))
        .collect();
    let mut pending: Vec<BlockId> = body.blocks().filter(|block| stale[block.index()].is_some()).collect();
    while let Some(block) = pending.pop() {
        for next in body.successors(block) {
            pending.extend(stale[next.index()].replace(body.first_inst(next)).is_none().then_some(next));
        }
    }
    stale
}

/// The loads through each pointer parameter that has no other use.
fn loads(module: &Module, id: GlobalId, body: &Body) -> Vec<Option<Fields>> {
    let pools = &module.pools;
    let is_candidate = |position: usize| {
        let set = of_parameter(module, id, position);
        pools.is_pointer(body.arg_types()[position]) && (set.has(AttrKind::ByVal) || !set.is_special())
    };
    let mut all: Vec<Option<Fields>> =
        (0..body.arg_types().len()).map(|at| is_candidate(at).then(Fields::default)).collect();
    let mut places: FxHashMap<Value, (usize, u64)> =
        (0..all.len()).filter(|&at| all[at].is_some()).map(|at| (Value::arg(at as u32), (at, 0))).collect();
    if places.is_empty() {
        return all;
    }
    for inst in Cfg::new(body).reverse_postorder().iter().flat_map(|&block| body.block_insts(block)) {
        if let (Op::Gep(source), Some((base, indices))) = (body[inst].op, body.operands(inst).split_first())
            && let Some(&(position, before)) = places.get(base).filter(|_| pools.is_pointer(body[inst].ty))
            && let Some(offset) =
                offset_of(module, source, indices).and_then(|offset| offset.checked_add(before))
            && offset <= i32::MAX as u64
        {
            places.insert(inst.into(), (position, offset));
            all[position].iter_mut().for_each(|found| found.addresses.push(inst));
        }
    }
    for inst in body.insts().filter(|&inst| !places.contains_key(&inst.into())) {
        for &(position, offset) in body.operands(inst).iter().filter_map(|operand| places.get(operand)) {
            let ty = body[inst].ty;
            let fits_register = matches!(*pools.ty(ty), Type::Ptr(_) | Type::Int(..=64))
                || [TypeId::FLOAT, TypeId::DOUBLE].contains(&ty);
            let is_plain = matches!(body[inst].op, Op::Load(access) if access.ordering == AtomicOrdering::NotAtomic)
                && !body[inst].flags.contains(Flags::VOLATILE);
            all[position] =
                all[position].take().filter(|_| is_plain && fits_register).and_then(|mut found| {
                    match found.fields.iter_mut().find(|field| (field.offset, field.ty) == (offset, ty)) {
                        Some(field) => field.loads.push(inst),
                        None => found.fields.push(Field {
                            offset,
                            ty,
                            loads: vec![inst],
                            align: Align::ONE,
                            sure: None,
                        }),
                    }
                    (found.fields.len() <= MAX_FIELDS).then_some(found)
                });
        }
    }
    all
}

/// The parameters of one function whose loads could be made by its callers.
fn movable(module: &Module, id: GlobalId, body: &Body) -> Vec<(usize, Fields)> {
    let candidates =
        loads(module, id, body).into_iter().enumerate().filter_map(|(at, found)| Some((at, found?)));
    let mut candidates: Vec<(usize, Fields)> =
        candidates.filter(|entry| !entry.1.fields.is_empty()).collect();
    if candidates.is_empty() {
        return candidates;
    }
    let stale = first_stale(module, body);
    let passes = |&inst: &InstId| {
        body.call(inst).map_or(body[inst].effects().is_empty(), |call| Promises::of(module, &call).returns())
    };
    let last_sure = body.block_insts(BlockId::ENTRY).take_while(passes).last();
    candidates.retain_mut(|(position, found)| {
        let set = of_parameter(module, id, *position);
        let copied = set.ty(AttrKind::ByVal).and_then(|ty| module.layout.store_size(&module.pools, ty));
        let is_alone = set.has(AttrKind::NoAlias) || copied.is_some();
        let readable = copied.or(set.int(AttrKind::Dereferenceable)).unwrap_or(0);
        // What is said of a copy's alignment is not said of its original.
        let aligned = set.int(AttrKind::Alignment).filter(|_| copied.is_none()).unwrap_or(1);
        found.fields.sort_by_key(|field| field.offset);
        found.fields.iter_mut().all(|field| {
            field.align = Align::from_log2((aligned | field.offset).trailing_zeros()).unwrap_or(Align::ONE);
            if let (first, None) = (field.loads[0], copied)
                && let (Op::Load(access), true) = (body[first].op, Some(first) <= last_sure)
            {
                let kept = [MdKind::TBAA, MdKind::RANGE, MdKind::NONNULL, MdKind::NOUNDEF, MdKind::ALIGN];
                let is_only = field.loads.len() == 1;
                field.sure = Some(
                    body.attachments(first).filter(|each| is_only && kept.contains(&each.kind)).collect(),
                );
                field.align = field.align.max(access.align);
            }
            let is_fresh =
                |&load: &InstId| stale[body.block_of(load).index()].is_none_or(|first| load < first);
            let end = field.offset + module.layout.store_size(&module.pools, field.ty).unwrap_or(0);
            (field.sure.is_some() || end <= readable) && (is_alone || field.loads.iter().all(is_fresh))
        })
    });
    candidates
}

struct Plan(FxHashMap<(GlobalId, usize), Fields>);

impl Adapter for Plan {
    fn pass(
        &self,
        module: &Module,
        parameter: Parameter,
        caller: &mut BodyEditor,
        call: InstId,
    ) -> Vec<Value> {
        let (pools, pointer) = (&module.pools, caller[call].arguments()[parameter.position]);
        let ty = caller.type_of(module, pointer);
        let index_type = pools.int_type(module.layout.index_bits(pools.address_space(ty).unwrap_or(0)));
        let load = |field: &Field| {
            let mut address = pointer;
            if field.offset != 0 {
                let operands = [pointer, pools.int(index_type, field.offset as i64)];
                address =
                    caller.insert_before(call, Instruction::new(Op::Gep(TypeId::I8), ty, operands)).into();
            }
            let mut load = Instruction::load(field.ty, address, field.align);
            load.attachments = field.sure.clone().unwrap_or_default();
            caller.insert_before(call, load).into()
        };
        self.0[&(parameter.function, parameter.position)].fields.iter().map(load).collect()
    }

    fn receive(&self, _: &Module, parameter: Parameter, body: &mut BodyEditor, new: &[Value]) {
        let found = &self.0[&(parameter.function, parameter.position)];
        for (field, &argument) in found.fields.iter().zip(new) {
            for &load in &field.loads {
                body.replace_uses(load, argument);
                body.remove(load);
            }
        }
        found.addresses.iter().for_each(|&address| body.remove(address));
    }
}

/// What the calls of one function are like.
#[derive(Clone, Default)]
struct Calls {
    /// For each parameter, the number of calls that pass something other than a stack slot, whose loads would fold away.
    costly: Vec<usize>,
    /// Whether a caller may pass floating-point numbers in another way than the function takes them.
    has_other_features: bool,
    /// Whether a caller may not be changed, or has other [`LOAD_RULES`].
    has_unfit_caller: bool,
}

fn survey(module: &Module, is_wanted: impl Fn(GlobalId) -> bool) -> FxHashMap<GlobalId, Calls> {
    let load_rules = |id| LOAD_RULES.map(|kind| of_function(module, id).has(kind));
    let mut all: FxHashMap<GlobalId, Calls> = FxHashMap::default();
    for (id, body) in module.definitions() {
        for (callee, call) in body
            .calls()
            .filter_map(|(_, call)| Some((call.callee.as_global().filter(|&id| is_wanted(id))?, call)))
        {
            let calls = all.entry(callee).or_default();
            calls.has_other_features |= features(module, id) != features(module, callee);
            calls.has_unfit_caller |= is_frozen(module, id) || load_rules(id) != load_rules(callee);
            calls.costly.resize(call.args.len(), 0);
            for (count, argument) in calls.costly.iter_mut().zip(call.args) {
                *count += usize::from(
                    !argument.as_inst().is_some_and(|inst| matches!(body[inst].op, Op::Alloca { .. })),
                );
            }
        }
    }
    all
}

pub(crate) fn run(editor: &mut Editor<'_>, log: &Log) {
    let (module, callers): (&Module, _) = (editor, Callers::new(editor));
    let definitions: Vec<_> =
        module.definitions().filter(|&(id, _)| callers.is_private(id) && !is_frozen(module, id)).collect();
    let mut found: Vec<_> =
        definitions.into_par_iter().map(|(id, body)| (id, body, movable(module, id, body))).collect();
    found.retain(|entry| !entry.2.is_empty());
    let all_calls = survey(module, |id| found.binary_search_by_key(&id, |entry| entry.0).is_ok());

    let (mut plan, mut signatures) = (Plan(FxHashMap::default()), Vec::new());
    for (id, body, candidates) in found {
        let Some(calls) = all_calls.get(&id).filter(|calls| !calls.has_unfit_caller) else { continue };
        let (mut signature, mut count) = (NewSignature::of(id), body.arg_types().len());
        for (position, found) in candidates {
            let types: Vec<TypeId> = found.fields.iter().map(|field| field.ty).collect();
            let has_floats = types.iter().any(|ty| [TypeId::FLOAT, TypeId::DOUBLE].contains(ty));
            let saved: usize = found.fields.iter().map(|field| field.loads.len()).sum();
            let pays = match prefers_size(module, id) {
                true => calls.costly[position] * types.len() <= saved,
                // Moving a load saves nothing. The gain is a local object that need no longer be in memory.
                false => {
                    calls.costly[position] == 0 || of_parameter(module, id, position).has(AttrKind::NoAlias)
                }
            };
            if !pays
                || (has_floats && calls.has_other_features)
                || (types.len() > 1 && count + types.len() - 1 > MAX_PARAMETERS)
            {
                continue;
            }
            count += types.len() - 1;
            signature.replace_parameter(position, types);
            plan.0.insert((id, position), found);
            log.note(module, Rewrite::ByValue, id, || {
                format!("what argument {} points to is now passed by value", position + 1)
            });
        }
        signatures.push(signature);
    }
    editor.change_signatures(&signatures, &plan);
}
