//! Clones a function for the constants that some of its calls pass, where that pays.
//!
//! A clone is the same code, with its own callers; the next round or LLVM finds its arguments constant and
//! does the rest. So only the size and the speed of the program depend on the choices made here.

mod estimate;

use attrium::edit::Editor;
use attrium::ir::cfg::Cfg;
use attrium::ir::{
    AttrKind, Body, Call, ConstantKind, EntityRef, GlobalId, InstId, Module, SecondaryMap, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::attributes::{is_frozen, of_function, of_parameter, prefers_size};
use crate::callers::{Callers, plain_callee};
use crate::constants::spell;
use crate::loops::loop_depths;
use crate::naming::Naming;
use crate::remarks::{Log, Rewrite};
use estimate::{Estimator, deciding_arguments, frequency};

/// The most lists of constants that are tried for one function.
const MAX_TRIED: usize = 8;
/// The most instructions in a function that is cloned.
const MAX_SIZE: usize = 5000;
/// The share of the module's size by which one round may grow it, and a number of instructions besides.
const GROWTH_PER_MILLE: u64 = 1;
const GROWTH_BASE: u64 = 50;
/// A clone must save this many instructions at run time for each hundred that it has.
const MIN_GAIN_PERCENT: u64 = 10;
/// It must also save this many in one call.
const MIN_SAVED: u64 = 4;
/// LLVM inlines a call whose constants leave this many instructions, which does better.
const INLINED_SIZE: u64 = 45;

/// The calls of one function that pass the same constants.
struct Group {
    callee: GlobalId,
    constants: Vec<(usize, Value)>,
    calls: Vec<(GlobalId, InstId)>,
    /// How often they are taken to run.
    weight: u64,
    saved: u64,
    size: u64,
}

fn is_useful(module: &Module, naming: &Naming, value: Value) -> bool {
    let is_scalar = |kind| {
        matches!(kind, ConstantKind::Int(_) | ConstantKind::Float(_))
            || (kind == ConstantKind::Zero
                && module.constant_type(value).is_some_and(|ty| module.pools.is_pointer(ty)))
    };
    module.pools.constant_kind(value).is_some_and(is_scalar)
        || (value.as_global().is_some() && naming.allows(module, value))
}

/// For each function, its groups in the order of their first calls, and the number of all its calls.
fn groups(module: &Module, deciding: &[u64]) -> Vec<(Vec<Group>, usize)> {
    let mut all: Vec<(Vec<Group>, usize)> = deciding.iter().map(|_| Default::default()).collect();
    let (naming, mut numbers) = (Naming::new(module), FxHashMap::default());
    for (id, body) in module.definitions() {
        let mut depths = None;
        for (inst, call) in body.calls() {
            let Some(callee) = plain_callee(module, &call).filter(|callee| deciding[callee.index()] != 0)
            else {
                continue;
            };
            let (groups, count) = &mut all[callee.index()];
            *count += 1;
            let decides = |&(position, value): &(usize, Value)| {
                deciding[callee.index()] >> position & 1 != 0
                    && is_useful(module, &naming, value)
                    && !of_parameter(module, callee, position).is_special()
            };
            let constants: Vec<(usize, Value)> =
                call.args.iter().copied().enumerate().take(64).filter(decides).collect();
            if constants.is_empty() || is_frozen(module, id) {
                continue;
            }
            let number = *numbers.entry((callee, constants.clone())).or_insert_with(|| {
                groups.push(Group { callee, constants, calls: Vec::new(), weight: 0, saved: 0, size: 0 });
                groups.len() - 1
            });
            let depths = depths.get_or_insert_with(|| loop_depths(body, &Cfg::new(body)));
            groups[number].calls.push((id, inst));
            if !prefers_size(module, id) {
                groups[number].weight += frequency(depths[body.block_of(inst).index()]);
            }
        }
    }
    all
}

/// The groups of one function that are worth a clone. Those that make the program smaller have the size 0.
fn worthwhile(module: &Module, callers: &Callers, mut groups: Vec<Group>, call_count: usize) -> Vec<Group> {
    let Some((id, body)) =
        groups.first().and_then(|group| Some((group.callee, module[group.callee].body()?)))
    else {
        return groups;
    };
    groups.sort_by_key(|group| std::cmp::Reverse(group.weight));
    groups.truncate(MAX_TRIED);
    let estimator = Estimator::new(module, body);
    let before = estimator.estimate(&[]);
    for group in &mut groups {
        let after = estimator.estimate(&group.constants);
        (group.saved, group.size) = (after.saved.saturating_sub(before.saved), after.size);
    }
    let takes_all =
        callers.is_private(id) && groups.iter().map(|group| group.calls.len()).sum::<usize>() == call_count;
    if takes_all && groups.len() == 1 {
        return Vec::new();
    }
    if takes_all && groups.iter().map(|group| group.size).sum::<u64>() < before.size {
        groups.iter_mut().for_each(|group| group.size = 0);
        return groups;
    }
    let is_inlined =
        |group: &Group| group.size <= INLINED_SIZE && !of_function(module, id).has(AttrKind::NoInline);
    let pays = |group: &Group| {
        group.saved >= MIN_SAVED && group.saved * group.weight * 100 >= group.size.max(1) * MIN_GAIN_PERCENT
    };
    groups.retain(|group| !prefers_size(module, id) && !is_inlined(group) && pays(group));
    groups
}

pub(crate) fn run(editor: &mut Editor<'_>, log: &Log) {
    let (module, callers): (&Module, _) = (editor, Callers::new(editor));
    let deciding = |index| {
        let id = GlobalId::new(index);
        let is_eligible = |body: &&Body| {
            callers.is_clonable(id)
                && !is_frozen(module, id)
                && body.inst_count() <= MAX_SIZE
                && !of_function(module, id).has(AttrKind::AlwaysInline)
        };
        module[id].body().filter(is_eligible).map_or(0, deciding_arguments)
    };
    let deciding: Vec<u64> = (0..module.globals.len()).into_par_iter().map(deciding).collect();
    let choose = |(groups, count)| worthwhile(module, &callers, groups, count);
    let mut chosen: Vec<Group> = groups(module, &deciding).into_par_iter().flat_map_iter(choose).collect();
    chosen.sort_by_key(|group| {
        std::cmp::Reverse((group.saved * group.weight * 1024).checked_div(group.size).unwrap_or(u64::MAX))
    });
    let size: u64 = module.definitions().map(|(_, body)| body.inst_count() as u64).sum();
    let mut room = GROWTH_BASE + size * GROWTH_PER_MILLE / 1000;
    chosen.retain(|group| room.checked_sub(group.size).map(|rest| room = rest).is_some());

    let clones: Vec<GlobalId> =
        chosen.iter().map(|group| editor.clone_function(group.callee, "const")).collect();
    let mut copies: SecondaryMap<GlobalId, Vec<GlobalId>> = SecondaryMap::new();
    chosen.iter().zip(&clones).for_each(|(group, &clone)| copies[group.callee].push(clone));
    for (group, &clone) in chosen.iter().zip(&clones) {
        log.note(editor, Rewrite::Specialize, group.callee, || {
            let spelled = |&(position, value): &(usize, Value)| {
                format!("argument {} = {}", position + 1, spell(editor, value))
            };
            let constants: Vec<String> = group.constants.iter().map(spelled).collect();
            format!("cloned as @{} for {}", editor.display_name(clone), constants.join(", "))
        });
        for &(caller, call) in &group.calls {
            copies[caller].iter().chain([&caller]).for_each(|&caller| redirect(editor, caller, call, clone));
        }
        // A recursion that hands its constants on stays in the clone.
        let Some(body) = editor[clone].body() else { continue };
        let hands_on = |call: &Call<'_>| {
            plain_callee(editor, call) == Some(group.callee)
                && group
                    .constants
                    .iter()
                    .all(|&(at, value)| [value, Value::arg(at as u32)].contains(&call.args[at]))
        };
        let recursive: Vec<InstId> =
            body.calls().filter(|(_, call)| hands_on(call)).map(|entry| entry.0).collect();
        recursive.into_iter().for_each(|call| redirect(editor, clone, call, clone));
    }
}

fn redirect(editor: &mut Editor<'_>, caller: GlobalId, call: InstId, callee: GlobalId) {
    if let Some(body) =
        editor.module_mut().globals[caller].function_mut().and_then(|function| function.body.as_mut())
    {
        body.operands_mut(call)[0] = callee.into();
    }
}
