//! Merges functions that differ only in some constants, callees or offsets, where the least code is asked for.
//!
//! One new function takes those as parameters, and each old one becomes a call of it. So every function keeps its
//! symbol, its address and its attributes, and a call of it runs the same instructions on the same values as before.
//! The shared body promises only what all the old ones did, and nothing about memory or recursion: it reaches through
//! a parameter what they named, and one of them may have called another.

use attrium::edit::attributes::without;
use attrium::edit::{BodyEditor, Editor, Instruction};
use attrium::ir::{
    AttrKind, AttrListId, Attribute, BlockId, CallingConv, EntityRef, FunctionType, GlobalId, MdKind, Module,
    Op, Recursions, Type, TypeId, Value, declared_attributes,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::attributes::{of_function, with};
use crate::bytes;
use crate::callers::{Callers, call_counts, is_portable};
use crate::families::{Family, Prices, families};
use crate::likeness::{Listing, common_attributes, without_promises};
use crate::remarks::{Log, Rewrite};

/// A function may pass one argument on the stack for each so many of its bytes, up to a limit.
const LARGE: i32 = 250;
const MAX_ON_STACK: i32 = 6;

/// So many arguments are passed in registers, at least.
fn registers(module: &Module) -> usize {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    match triple.split('-').next() {
        Some("i386" | "i586" | "i686") => 0,
        Some("x86_64" | "aarch64" | "arm64" | "riscv32" | "riscv64" | "") if !triple.contains("windows") => 6,
        _ => 4,
    }
}

/// A function that is to stand in for several.
struct Merge {
    /// Its instructions, by their ids in the first member. A hint has none.
    code: Vec<Option<Instruction>>,
    attributes: AttrListId,
    /// Each old function, with what it passes besides its own arguments.
    members: Vec<(GlobalId, Vec<Value>)>,
}

fn merge(module: &Module, listings: &[Listing<'_>], family: &Family) -> Merge {
    let (pools, first_holes) = (&module.pools, family.first_holes());
    let members = || family.members.iter().map(|&member| &listings[member]);
    let first = &listings[family.members[0]];
    let mut body = first.common_body(module, members());
    for (hole, parameter) in first.holes.iter().zip(&family.parameters) {
        let (Some(parameter), changed) = (*parameter, &mut body[hole.inst]) else { continue };
        let argument = Value::arg((first.body.arg_types().len() + parameter) as u32);
        match hole.index {
            Some(index) => changed.operands[index] = argument,
            None => {
                (changed.op, changed.operands) = (Op::Gep(TypeId::I8), vec![changed.operands[0], argument])
            }
        }
    }
    let lists = members().map(|member| declared_attributes(module, member.id));
    let mut list = pools
        .attr_list(lists.reduce(|all, one| common_attributes(pools, all, one)).unwrap_or_default())
        .clone();
    let stale = [
        AttrKind::Memory,
        AttrKind::Speculatable,
        AttrKind::NoRecurse,
        AttrKind::AlwaysInline,
        AttrKind::InlineHint,
    ];
    list.function = with(pools, without(pools, list.function, &stale), Attribute::Flag(AttrKind::NoInline));
    list.params.iter_mut().for_each(|set| *set = without(pools, *set, &[AttrKind::Writable]));
    let passed = |member: &Listing<'_>| {
        (member.id, first_holes.iter().map(|&hole| member.holes[hole].value).collect())
    };
    Merge {
        code: first.body.insts().map(|inst| (!body.is_removed(inst)).then(|| body[inst].clone())).collect(),
        attributes: pools.intern_attr_list(list),
        members: members().map(passed).collect(),
    }
}

/// Adds the shared function, as a clone of the first member, which gives it debug info of its own.
fn add_merged(editor: &mut Editor<'_>, merge: &Merge) -> Option<(GlobalId, BodyEditor)> {
    let (first, constants) = &merge.members[0];
    let id = editor.clone_function(*first, "merged");
    let (old, ret) = (editor[id].body()?, editor.signature(id)?.ret);
    let mut body = BodyEditor::new(old);
    constants.iter().for_each(|&constant| _ = body.add_argument(editor.type_of(old, constant)));
    body.set_arguments((0..body.argument_types().len() as u32).map(Value::arg).collect());
    for (inst, new) in old.insts().zip(&merge.code) {
        let Some(mut new) = new.clone() else {
            body.remove(inst);
            continue;
        };
        // These name the scopes of the original.
        new.detach(&[MdKind::LOOP, MdKind::DIASSIGNID]);
        new.location = old.location(inst);
        body[inst] = new;
    }
    let signature = FunctionType { ret, params: body.argument_types().into(), variadic: false };
    editor.set_signature(id, editor.pools.intern_type(Type::Function(signature)), merge.attributes);
    Some((id, body))
}

fn plan(module: &Module, listings: &[Listing<'_>]) -> Vec<Merge> {
    let Listing { id, body, insts, .. } = &listings[0];
    let size: i32 = insts.iter().map(|&inst| bytes::of_instruction(module, body, inst)).sum();
    let spare = registers(module).saturating_sub(body.arg_types().len());
    let prices = Prices {
        saved: size - bytes::CALL,
        copy: size + bytes::of_function(of_function(module, *id)),
        // A parameter occupies a register, which costs more in a larger body.
        parameter: 6 + size / 50,
        max_parameters: if size >= LARGE { spare + (size / LARGE).min(MAX_ON_STACK) as usize } else { spare },
    };
    let constants: Vec<Vec<Value>> =
        listings.iter().map(|it| it.holes.iter().map(|hole| hole.value).collect()).collect();
    families(module, &constants, prices).iter().map(|family| merge(module, listings, family)).collect()
}

/// A body that hands its arguments and some constants on to `merged`.
fn thunk(module: &Module, id: GlobalId, merged: GlobalId, constants: &[Value]) -> Option<BodyEditor> {
    let (old, pools) = (module[id].body()?, &module.pools);
    let (mut body, first) = (BodyEditor::new(old), old.first_inst(BlockId::ENTRY));
    let arguments: Vec<Value> =
        (0..old.arg_types().len() as u32).map(Value::arg).chain(constants.iter().copied()).collect();
    let mut call = Instruction::call(module, merged, &arguments);
    let mut list = pools.attr_list(without_promises(pools, declared_attributes(module, id))).clone();
    list.function = Default::default();
    call.call.as_mut()?.attributes = pools.intern_attr_list(list);
    let (returns_value, call) = (call.ty != TypeId::VOID, body.insert_before(first, call));
    body.truncate(first);
    let result = Vec::from_iter(returns_value.then_some(call.into()));
    body.replace(body.terminator(BlockId::ENTRY)?, Instruction::new(Op::Ret, TypeId::VOID, result));
    Some(body)
}

/// `may_change` tells the functions whose frames may change.
pub(crate) fn run(
    editor: &mut Editor<'_>,
    may_change: &(impl Fn(&Module, GlobalId) -> bool + Sync),
    log: &Log,
) {
    let (module, callers): (&Module, _) = (editor, Callers::new(editor));
    let recursions = Recursions::new(module);
    let is_eligible = |&id: &GlobalId| {
        let is_plain = [CallingConv::C, CallingConv(8)]
            .contains(&module[id].function().map_or_else(Default::default, |it| it.calling_conv));
        let attributes = module.pools.attr_list(declared_attributes(module, id));
        let is_allocator = [AttrKind::AllocKind, AttrKind::AllocSize]
            .iter()
            .any(|&kind| module.pools.attr_set(attributes.function).has(kind));
        callers.is_clonable(id)
            && may_change(module, id)
            // Nothing makes sure that the old function jumps to the new one, so a recursion might repeat both frames.
            && !recursions.has(id)
            && is_plain
            && !is_allocator
            && is_portable(module, id.into())
            && module[id].attachments.iter().all(|each| [MdKind::DBG, MdKind::PROF].contains(&each.kind))
    };
    let eligible: Vec<GlobalId> = module.definitions().map(|(id, _)| id).filter(is_eligible).collect();
    let mut alike: FxHashMap<_, Vec<Listing<'_>>> = FxHashMap::default();
    for (parts, listing) in
        eligible.into_par_iter().filter_map(|id| Listing::of(module, id)).collect::<Vec<_>>()
    {
        alike.entry(parts).or_default().push(listing);
    }
    let mut alike: Vec<Vec<Listing<'_>>> =
        alike.into_values().filter(|listings| listings.len() > 1).collect();
    alike.sort_by_key(|listings| listings[0].id);
    let merges: Vec<Merge> = alike.par_iter().flat_map_iter(|listings| plan(module, listings)).collect();
    let calls = call_counts(module);

    let mut bodies = Vec::new();
    for merge in merges {
        let Some((merged, body)) = add_merged(editor, &merge) else { continue };
        bodies.push((merged, body));
        for (id, constants) in merge.members {
            log.note(editor, Rewrite::Similar, id, || {
                format!("now shares the code of @{}", editor.display_name(merged))
            });
            bodies.extend(thunk(editor, id, merged, &constants).map(|body| (id, body)));
            // LLVM would copy the constants to every call.
            if calls[id.index()] > 1 && !constants.is_empty() {
                let apart = Attribute::Flag(AttrKind::NoInline);
                editor.module_mut().change_function_attributes(id, &[AttrKind::AlwaysInline], &[apart]);
            }
        }
    }
    editor.set_bodies(bodies);
}
