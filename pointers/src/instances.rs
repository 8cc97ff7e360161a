//! Decides which functions get a summary, and makes an instance of each other function once something calls it.

use attrium_engine::{Order, look_ahead, meter};
use attrium_ir::{EntityRef, GlobalId};
use attrium_program::Tables;
use rayon::prelude::*;

use super::body;
use super::builder::{Builder, Recursion};
use super::constraint::{Base, Constraints, Node, Word, Words};
use super::notes::Notes;
use super::program::Program;
use super::summary::{Locals, Summary};

/// The most instructions of a function that is summarised, and the most levels of such functions.
const MAX_INSTS: usize = 120;
const MAX_HEIGHT: usize = 32;
/// The largest summary that is kept. One with a call through a pointer may be twice as large.
const MAX_SIZE: usize = 64;
/// A summary this small is kept however many calls it has, and so is one that allocates.
const SMALL_SIZE: usize = 16;
/// The most that the instances of any other summary may cost together.
const MAX_COST: usize = 512;

fn calls_itself(program: &Program<'_>, id: GlobalId) -> bool {
    program.view(id).is_some_and(|view| view.sites.iter().any(|site| site.callee == Some(id)))
}

fn summarise(program: &Program<'_>, id: GlobalId) -> Option<Summary> {
    let mut constraints = Constraints::default();
    let mut builder = Builder::new(program, &mut constraints);
    builder.locals = Some(Locals::default());
    let signature = program.module.signature(id)?;
    let count = signature.params.iter().map(|&ty| program.word_count(ty)).sum();
    let args: Vec<Word> = builder.nodes(count).run(count).map(Word::from).collect();
    let results = match program.interface(id) {
        Some(_) if calls_itself(program, id) => {
            // All the levels of the recursion share one instance.
            let params: Vec<Node> = args.iter().map(|&arg| builder.node_of(arg)).collect();
            let count = program.word_count(signature.ret);
            let results: Words = builder.nodes(count).run(count).map(Word::from).collect();
            builder.recursion = Some(Recursion { params: params.clone(), results: results.clone() });
            let returned =
                body::translate(&mut builder, id, &params.into_iter().map(Word::from).collect::<Vec<_>>());
            for (result, word) in results.iter().zip(returned) {
                if let Base::Node(result) = result.base {
                    builder.out.copy(result, word);
                }
            }
            results
        }
        Some(_) => body::translate(&mut builder, id, &args),
        None => builder.modelled_function(id, &args)?,
    };
    let Builder { locals, mut notes, .. } = builder;
    for list in [&mut constraints.called, &mut notes.functions] {
        list.sort_unstable();
        list.dedup();
    }
    Some(Summary { locals: locals?, constraints, notes, results })
}

/// Fills in the summaries, callees first.
pub(super) fn summarise_all(program: &Program<'_>) {
    let (module, functions) = (program.module, &program.source.functions);
    let is_small = |id: GlobalId| {
        program.view(id).is_some_and(|view| view.body.inst_count() <= MAX_INSTS)
            && program.interface(id).is_some_and(|interface| interface.exact)
            && module.signature(id).is_some_and(|signature| !signature.variadic)
    };
    let is_small: Vec<bool> = meter::map(0..functions.len(), |index| is_small(functions[index].id));
    let candidates = |caller: usize| {
        let sites = functions[caller].view.iter().flat_map(|view| &view.sites);
        let callees = sites.filter_map(|site| program.source.number(site.callee?));
        callees.filter(|&callee| is_small[callee] || functions[callee].view.is_none()).collect::<Vec<_>>()
    };
    let (mut callers, mut edges) = (vec![0; functions.len()], Vec::new());
    for (caller, callees) in
        program.source.map(functions.len(), Tables::SITES, candidates).into_iter().enumerate()
    {
        for callee in callees {
            callers[callee] += 1;
            if is_small[caller] && is_small[callee] && callee != caller {
                edges.push((caller as u32, callee as u32));
            }
        }
    }
    let order = Order::new(functions.len(), edges);
    let is_wanted = |&index: &usize| {
        (is_small[index] && !order.is_cyclic(index))
            || program.library.holds_behind_pointers(functions[index].id) && functions[index].view.is_none()
    };
    let wanted: Vec<usize> = order.successors_first().filter(is_wanted).collect();
    for level in wanted.chunk_by(|&a, &b| order.level(a) == order.level(b)).take(MAX_HEIGHT) {
        level.par_iter().enumerate().with_min_len(4).for_each(meter::each(
            |(at, &index): (usize, &usize)| {
                look_ahead(level, at, |next, distance| program.prefetch(functions[next].id, distance));
                let is_cheap = |summary: &Summary| {
                    let size = summary.size();
                    let calls_back = !summary.constraints.sites.is_empty();
                    size <= SMALL_SIZE
                        || size <= MAX_SIZE && summary.allocates()
                        || size <= MAX_SIZE << u8::from(calls_back) && size * callers[index] <= MAX_COST
                };
                if let Some(summary) = summarise(program, functions[index].id).filter(is_cheap) {
                    _ = program.summaries[functions[index].id.index()].set(Box::new(summary));
                }
            },
        ));
    }
}

/// The instance of a function that all the calls share which have none of their own.
pub(super) fn shared_instance(program: &Program<'_>, id: GlobalId, out: &mut Constraints) -> Option<Notes> {
    let interface = program.interface(id)?;
    let mut builder = Builder::new(program, out);
    let args: Vec<Word> = interface.params().map(Word::from).collect();
    let results = body::translate(&mut builder, id, &args);
    interface.results().zip(results).for_each(|(node, word)| builder.out.copy(node, word));
    builder.notes.touches.shrink_to_fit();
    Some(builder.notes)
}
