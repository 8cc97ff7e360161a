//! Moves a small heap allocation to the stack if nothing can use it after the function returns.
//!
//! The pointer may be accessed, compared, freed, and lent to callees that neither keep nor free it. In a loop
//! every round shares one slot, so there no phi or select may carry the pointer from one round to the next.
//! A frame that a recursion repeats never grows, since no small size is safe at every depth. Nor does one on
//! a system with small stacks.

use attrium::edit::Instruction;
use attrium::facts::FunctionFacts;
use attrium::ir::attributes::CaptureParts;
use attrium::ir::cfg::{Adjacency, Cfg};
use attrium::ir::effects::PointerUse;
use attrium::ir::{
    Align, AttrKind, Attribute, BlockId, Body, Call, EntityRef, GlobalId, InstId, Module, Op, TailKind, Type,
    TypeId, Value, has_operating_system,
};
use rustc_hash::FxHashSet;

use crate::attributes::Promises;
use crate::loops::loop_depths;
use crate::remarks::Rewrite;
use crate::site::Site;

/// The most bytes that one frame gains.
const MAX_BYTES: u64 = 1024;
/// What `malloc` and `new` guarantee on any target.
const MALLOC_ALIGN: u64 = 16;
/// The most uses of one allocation that are examined.
const MAX_USES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    C,
    Cxx,
    Rust,
}

struct Allocation {
    family: Family,
    size: u64,
    align: u64,
    is_zeroed: bool,
}

fn callee_name<'m>(module: &'m Module, call: &Call<'_>) -> &'m [u8] {
    call.callee.as_global().map_or(b"", |id| module.name(id))
}

/// The largest value of an integer argument.
fn bound(site: &Site<'_>, facts: &FunctionFacts, call: &Call<'_>, position: usize) -> Option<u64> {
    let (pools, value) = (&site.module.pools, *call.args.get(position)?);
    let constants = &facts.simplifications().constants;
    let known =
        constants.binary_search_by_key(&value, |entry| entry.0).map_or(value, |index| constants[index].1);
    pools.as_unsigned(known).or_else(|| {
        let at_call = pools.param_attrs(call.info.attributes, position);
        let &Attribute::Range(low, high) = at_call.get(AttrKind::Range)? else { return None };
        let (low, high) = (pools.as_unsigned(low)?, pools.as_unsigned(high)?);
        (low < high).then(|| high - 1)
    })
}

fn allocation(site: &Site<'_>, facts: &FunctionFacts, call: &Call<'_>) -> Option<Allocation> {
    let bound = |position| bound(site, facts, call, position);
    let (family, size, align, is_zeroed) = match callee_name(site.module, call) {
        b"malloc" => (Family::C, bound(0)?, MALLOC_ALIGN, false),
        b"calloc" => (Family::C, bound(0)?.checked_mul(bound(1)?)?, MALLOC_ALIGN, true),
        b"_Znwm" | b"_Znam" | b"_Znwj" | b"_Znaj" => (Family::Cxx, bound(0)?, MALLOC_ALIGN, false),
        name if name.ends_with(b"__rust_alloc") => (Family::Rust, bound(0)?, bound(1)?, false),
        name if name.ends_with(b"__rust_alloc_zeroed") => (Family::Rust, bound(0)?, bound(1)?, true),
        _ => return None,
    };
    let pools = &site.module.pools;
    let promised = pools.result_attrs(call.info.attributes).int(AttrKind::Alignment);
    let align = align.checked_next_power_of_two()?.max(promised.unwrap_or(1));
    // Even an empty block has an address of its own.
    (align <= 64).then_some(Allocation { family, size: size.max(1), align, is_zeroed })
}

fn frees(module: &Module, call: &Call<'_>) -> Option<Family> {
    match callee_name(module, call) {
        b"free" => Some(Family::C),
        name if name.starts_with(b"_ZdlPv") || name.starts_with(b"_ZdaPv") => Some(Family::Cxx),
        name => name.ends_with(b"__rust_dealloc").then_some(Family::Rust),
    }
}

/// The uses of each instruction, and which blocks may run more than once.
struct Shape {
    users: Adjacency<(InstId, usize)>,
    depths: Vec<u32>,
}

impl Shape {
    fn of(body: &Body) -> Self {
        let uses = |user: InstId| {
            let operands = body.operands(user).iter().enumerate();
            operands.filter_map(move |(index, operand)| Some((operand.as_inst()?.as_u32(), (user, index))))
        };
        let users = Adjacency::new(body.inst_count(), &body.insts().flat_map(uses).collect::<Vec<_>>());
        Self { users, depths: loop_depths(body, &Cfg::new(body)) }
    }
}

/// The calls that free an allocation, if no other use lets it out.
fn confined(
    site: &Site<'_>,
    heap_calls: &[InstId],
    shape: &Shape,
    root: InstId,
    family: Family,
) -> Option<Vec<InstId>> {
    let (module, body) = (site.module, site.old);
    let repeats = shape.depths[body.block_of(root).index()] > 0;
    let (mut pending, mut seen, mut releases, mut count) = (vec![root], FxHashSet::default(), Vec::new(), 0);
    while let Some(pointer) = pending.pop() {
        for &(user, index) in shape.users.get(pointer.index()) {
            count += 1;
            let derives = match module.pointer_use(body, user, index) {
                _ if count > MAX_USES => return None,
                PointerUse::Access(_, exposed) if exposed.is_empty() => false,
                PointerUse::Compare(_) => false,
                PointerUse::Derive if !repeats || matches!(body[user].op, Op::Gep(_)) => true,
                PointerUse::Argument(position) => {
                    let call = body.call(user).filter(|call| call.bundles().len() == 0)?;
                    let is_release =
                        heap_calls.binary_search(&user).is_ok() && frees(module, &call) == Some(family);
                    if is_release && pointer == root && position == 0 {
                        releases.push(user);
                        continue;
                    }
                    let promises = Promises::of(module, &call);
                    let sets = promises.parameter(position);
                    let captures = sets[0].captures() & sets[1].captures();
                    let is_spared = promises.has(AttrKind::NoFree)
                        || !promises.may_write()
                        || sets.iter().any(|set| set.has(AttrKind::NoFree));
                    let is_returned = !CaptureParts::ADDRESS_IS_NULL.contains(captures.ret);
                    let is_lent = CaptureParts::ADDRESS_IS_NULL.contains(captures.other)
                        && (!is_returned
                            || module.pools.is_pointer(body[user].ty)
                            || body[user].ty == TypeId::VOID);
                    if !is_spared || !is_lent || sets.iter().any(|set| set.is_special()) {
                        return None;
                    }
                    is_returned
                }
                _ => return None,
            };
            pending.extend((derives && seen.insert(user)).then_some(user));
        }
    }
    Some(releases)
}

/// `memset` is the intrinsic that clears a slot, with a length of the type `i64`.
pub(crate) fn run(site: &mut Site<'_>, facts: &FunctionFacts, memset: GlobalId) {
    let (module, old, pools) = (site.module, site.old, &site.module.pools);
    let heap_calls = &facts.simplifications().heap_calls;
    let is_in_the_way = |call: Call<'_>| {
        let is_guaranteed =
            call.info.tail == TailKind::Tail && call.info.calling_conv.guarantees_tail_calls();
        is_guaranteed || call.info.tail == TailKind::MustTail || module.returns_twice(&call)
    };
    if heap_calls.is_empty()
        || facts.simplifications().frame_may_repeat
        || module.layout.alloca_address_space != 0
        // Firmware and WebAssembly size their stacks to fit, and a GPU's has no atomics.
        || !(module.triple.is_empty() || has_operating_system(module))
        || old.calls().any(|(_, call)| is_in_the_way(call))
    {
        return;
    }
    let (mut shape, mut room) = (None, MAX_BYTES);
    for &inst in heap_calls {
        let Some(call) = old.call(inst).filter(|call| call.bundles().len() == 0 && !site.is_removed(inst))
        else {
            continue;
        };
        let Some(found) =
            allocation(site, facts, &call).filter(|found| found.size <= room && old[inst].ty == TypeId::PTR)
        else {
            continue;
        };
        let shape = shape.get_or_insert_with(|| Shape::of(old));
        let Some(releases) = confined(site, heap_calls, shape, inst, found.family) else { continue };
        room -= found.size;

        let body = site.body();
        let allocated = pools.intern_type(Type::Array { element: TypeId::I8, len: found.size });
        let op =
            Op::Alloca { allocated, align: Align::from_bytes(found.align).expect("a small power of two") };
        let slot = Value::from(
            body.prepend(BlockId::ENTRY, Instruction::new(op, TypeId::PTR, [pools.int(TypeId::I32, 1)])),
        );
        if found.is_zeroed {
            let arguments = [
                slot,
                pools.zero(TypeId::I8),
                pools.int(TypeId::I64, found.size as i64),
                pools.zero(TypeId::I1),
            ];
            body.insert_before(inst, Instruction::call(module, memset, &arguments));
        }
        body.replace_uses(inst, slot);
        for call in releases.into_iter().chain([inst]) {
            if !body.is_removed(call) {
                body.invoke_to_call(call);
                body.remove(call);
            }
        }
        site.note(Rewrite::HeapToStack, inst, || {
            format!("moved {} bytes from the heap to the stack", found.size)
        });
    }
    // A tail call promises to leave its caller's stack alone.
    for (inst, _) in old.calls().filter(|(_, call)| room < MAX_BYTES && call.info.tail == TailKind::Tail) {
        site.body()[inst].call.iter_mut().for_each(|info| info.tail = TailKind::None);
    }
}
