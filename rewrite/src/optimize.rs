//! The order of the rewrites.
//!
//! A round solves the facts and writes them as attributes. It then applies, in one edit of each body, all that
//! rests on facts about single instructions: they are true of every defined execution, and each edit only
//! refines those. The rewrites that follow read attributes alone. What a round uncovers waits for the next.

use attrium::Deduction;
use attrium::edit::{Editor, repair_annotations};
use attrium::facts::{ModuleFacts, prove};
use attrium::ir::{Module, TypeId, verify};

use crate::attributes::is_frozen;
use crate::fault::Fault;
use crate::naming::Naming;
use crate::options::Options;
use crate::remarks::{Log, Remark, Rewrite};
use crate::site::Site;
use crate::{
    by_value, constant_globals, constants, dead_blocks, dead_globals, dead_stores, direct_calls, duplicates,
    flags, gpu, guards, heap_to_stack, inlining, safe_accesses, shrink, specialize, unused,
};

const MAX_ROUNDS: usize = 4;
/// The rounds that may clone. A clone needs two more: for its constants, and for what those leave unused.
const CLONING_ROUNDS: usize = MAX_ROUNDS - 2;

/// A round costs a solve, and finds a tenth or so of what the one before did, much of which LLVM finds too. So another
/// follows only if it has made one change for so many instructions, not counting those of a small module.
const INSTRUCTIONS_FOR_CHANGE: usize = 50;
const SMALL_MODULE: usize = 5_000;

/// These only write down what the solve has taken into account, so they give the next one little that is new.
const RESTATING: [Rewrite; 5] =
    [Rewrite::Constants, Rewrite::DeadBlocks, Rewrite::Flags, Rewrite::Invokes, Rewrite::DeadGlobals];

/// What `optimize` did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many changes each kind of rewrite made.
    pub counts: Vec<(Rewrite, usize)>,
    /// Each change, if [`Options::remarks`] asks for them, sorted by symbol and line.
    pub remarks: Vec<Remark>,
}

/// The rewrites that rest on facts about single instructions.
fn apply(editor: &mut Editor<'_>, facts: &ModuleFacts, options: &Options, log: &Log) {
    let naming = &Naming::new(editor);
    if options.makes(Rewrite::Constants) {
        constants::prepare(editor.module_mut(), facts);
    }
    if options.makes(Rewrite::DeadStores) {
        dead_stores::prepare(editor.module_mut(), facts);
    }
    if options.makes(Rewrite::ConstantGlobals) {
        constant_globals::run(editor.module_mut(), facts, naming, log);
    }
    let empties =
        options.makes(Rewrite::DeadGlobals) && facts.functions().iter().any(|facts| !facts.is_called());
    let trap = empties.then(|| editor.intrinsic("llvm.trap", TypeId::VOID, &[])).flatten();
    let allocates = facts.functions().iter().any(|facts| !facts.simplifications().heap_calls.is_empty());
    let memset = (allocates && options.makes(Rewrite::HeapToStack))
        .then(|| {
            editor.intrinsic("llvm.memset", TypeId::VOID, &[TypeId::PTR, TypeId::I8, TypeId::I64, TypeId::I1])
        })
        .flatten();
    let targets = direct_calls::Targets::new(editor, facts);
    editor.edit_bodies(|module, id, old| {
        let facts = facts.function(id).filter(|_| !is_frozen(module, id))?;
        let mut site = Site { module, id, old, naming, log, edited: None };
        if !facts.is_called() {
            trap.into_iter().for_each(|trap| dead_globals::empty(&mut site, trap));
            return site.edited;
        } else if facts.relies_on_tail_calls() {
            return None;
        }
        for (rewrite, run) in [
            (Rewrite::Constants, constants::replace as fn(&mut Site<'_>, _)),
            (Rewrite::DeadBlocks, dead_blocks::remove),
            (Rewrite::Invokes, dead_blocks::simplify_invokes),
            (Rewrite::DeadStores, dead_stores::remove),
            (Rewrite::Flags, flags::add),
        ] {
            if options.makes(rewrite) {
                run(&mut site, facts);
            }
        }
        memset.into_iter().for_each(|memset| heap_to_stack::run(&mut site, facts, memset));
        if options.makes(Rewrite::DirectCalls) {
            direct_calls::run(&mut site, facts, &targets);
        }
        site.edited
    });
}

/// Rewrites a module with its facts, and leaves those that hold of the result as attributes. The module must
/// have passed the verifier, and so has the result. The ids of its globals, blocks and instructions change.
///
/// It runs on rayon's current pool, and the result is the same for any number of threads.
pub fn optimize(module: &mut Module, options: &Options) -> Result<Report, Fault> {
    let (log, target) = (Log::new(options.remarks), gpu::Target::of(module));
    repair_annotations(module);
    let mut editor = Editor::new(module);
    // With `dereferenceable`, LLVM makes loads that a branch would have skipped, and more instructions run.
    let analysis = options.analysis.clone().skip(Deduction::Dereferenceable);
    let annotate = |editor: &mut Editor<'_>, round: Option<usize>| {
        let facts =
            prove(editor, &analysis.clone().for_rewrites(round.is_some()).prove_checks(round == Some(0)))?;
        facts.write(editor.module_mut());
        Ok::<_, Fault>(facts)
    };
    let remove_globals = |editor: &mut Editor<'_>| {
        if options.makes(Rewrite::DeadGlobals) {
            dead_globals::remove(editor, &log);
        }
    };
    // First, since the facts about each copy would make their attributes differ.
    if options.makes(Rewrite::Duplicates) {
        duplicates::merge(&mut editor, &log);
    }
    remove_globals(&mut editor);
    let sizes = target.is_none().then(|| inlining::InlineCosts::of(&editor));
    let size: usize = editor.definitions().map(|(_, body)| body.inst_count()).sum();
    let progress = || log.total() - RESTATING.iter().map(|&rewrite| log.count(rewrite)).sum::<usize>();
    let mut tail_callers = shrink::TailCallers::default();
    for round in 0..MAX_ROUNDS {
        let (before, progress_before) = (log.total(), progress());
        let facts = annotate(&mut editor, Some(round))?;
        tail_callers = shrink::TailCallers::of(&editor, &facts);
        apply(&mut editor, &facts, options, &log);
        remove_globals(&mut editor);
        unused::remove(&mut editor, options, &log);
        // After the facts are written: a cast at the entry would not gain from a later `llvm.assume`.
        if let Some(target) =
            target.filter(|_| options.makes(Rewrite::AddressSpaces) && round < CLONING_ROUNDS)
        {
            gpu::narrow::run(&mut editor, target, &analysis, &log)?;
        }
        // On a GPU, a load is best left where its neighbours can be merged with it.
        if options.makes(Rewrite::ByValue) && target.is_none() {
            by_value::run(&mut editor, &log);
        }
        let is_fruitful = (progress() - progress_before) * INSTRUCTIONS_FOR_CHANGE + SMALL_MODULE >= size;
        if options.makes(Rewrite::Specialize) && (round == 0 || is_fruitful && round < CLONING_ROUNDS) {
            specialize::run(&mut editor, &log);
        }
        if log.total() == before || !is_fruitful {
            break;
        }
    }
    remove_globals(&mut editor);
    sizes.into_iter().for_each(|sizes| sizes.hold_back(editor.module_mut()));
    let shrinks = shrink::is_wanted(&editor);
    if shrinks {
        shrink::share_code(&mut editor, tail_callers, options, &log);
    }
    let mut facts = annotate(&mut editor, None)?;
    if shrinks && options.makes(Rewrite::Conventions) {
        shrink::change_conventions(&mut editor, &facts, &log);
    }
    if options.makes(Rewrite::SafeAccesses) && safe_accesses::run(&mut editor, &log) {
        facts = annotate(&mut editor, None)?;
    }
    guards::add(module, &facts);
    if target.is_some() && options.makes(Rewrite::InvariantLoads) {
        gpu::invariant::run(&mut Editor::new(module), &log);
    }
    verify(module)?;
    let (counts, remarks) = log.finish();
    Ok(Report { counts, remarks })
}
