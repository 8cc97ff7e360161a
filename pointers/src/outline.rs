//! What a library's functions do with pointers, as the lines of their outlines.
//!
//! These are the constraints that the analysis itself makes of each body, so they hold in any program. Only the calls
//! and the library's symbols are left open, for that program to bind.

mod contents;
mod graph;
mod lines;

use attrium_ir::{AttrKind, CallId, EntityRef, GlobalId, GlobalKind, TypeId};
use attrium_program::address_taken::{is_visible, named_in_any_assembly};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::contents::Contents;
use self::graph::{Given, Graph};
pub use self::lines::{CallFlows, Flows};
use crate::builder::Builder;
use crate::constraint::{Base, Constraints, Word};
use crate::program::Program;
use crate::shape::is_plain_word;
use crate::summary::Locals;
use crate::{body, bounds};

/// Knows the flows of all the functions of a library.
pub struct Outliner<'a> {
    program: Program<'a>,
    graphs: Vec<Option<Graph>>,
    /// The private variables that hold no pointer which the analysis could follow.
    plain: FixedBitSet,
    /// How each indirect call gets its callee.
    dispatches: FxHashMap<(GlobalId, CallId), Vec<String>>,
}

fn graph_of(program: &Program<'_>, id: GlobalId) -> Option<Graph> {
    let (module, mut constraints) = (program.module, Constraints::default());
    let signature = module.signature(id).filter(|_| program.view(id).is_some())?;
    let mut builder = Builder::new(program, &mut constraints);
    (builder.locals, builder.kept_calls) = (Some(Locals::default()), Some(Vec::new()));
    // A naked function takes its arguments, and gives its result, in assembly.
    let is_naked = program.function_has(id, AttrKind::Naked);
    let is_followed = |ty: TypeId| is_plain_word(module, ty) && !is_naked;
    let (mut given, mut args) = (vec![(program.interface(id)?.variadic(), Given::Variadic)], Vec::new());
    for (&ty, position) in signature.params.iter().zip(0..).filter(|param| program.word_count(*param.0) > 0) {
        let node = builder.nodes(1);
        given.push((node, Given::Parameter(position)));
        if is_followed(ty) {
            args.push(node.into());
        } else {
            builder.out.escape(node.into());
            args.extend(builder.unknown(ty));
        }
    }
    let results = body::translate(&mut builder, id, &args);
    if !is_followed(signature.ret) {
        builder.out.escape_all(&results);
    }
    let returned = results.first().copied().filter(|_| is_followed(signature.ret)).unwrap_or(Word::UNKNOWN);
    let Builder { notes, kept_calls, .. } = builder;
    Some(Graph::new(constraints, notes, given, kept_calls?, returned))
}

impl<'a> Outliner<'a> {
    /// Translates every body.
    pub fn new(source: &'a attrium_program::Program<'a>) -> Self {
        let (program, module) = (Program::new(source).with_open_symbols(), source.module);
        let graph = |index| graph_of(&program, GlobalId::new(index));
        let graphs: Vec<_> = (0..module.globals.len()).into_par_iter().map(graph).collect();
        let dispatches = bounds::dispatch_marks(source);
        let mut outliner = Self { program, graphs, plain: FixedBitSet::new(), dispatches };
        outliner.plain = outliner.plain_variables();
        outliner
    }

    /// The globals that a global's initialiser, or its like, names.
    pub fn mentioned_by(&self, id: GlobalId) -> Vec<GlobalId> {
        let mut named = Constraints::default();
        self.program.module[id].operands().for_each(|value| self.program.escape_mentioned(value, &mut named));
        named.escapes.into_iter().filter_map(|(base, _)| graph::global(base)).collect()
    }

    fn plain_variables(&self) -> FixedBitSet {
        let module = self.program.module;
        let mut plain = FixedBitSet::with_capacity(module.globals.len());
        let mut needed = named_in_any_assembly(module);
        // Of a chain of aliases, the last names all that the others do.
        let is_alias = |id: GlobalId| matches!(module[id].kind, GlobalKind::Alias(_));
        for (id, global) in module.globals.iter() {
            if matches!(global.kind, GlobalKind::Alias(next) if next.as_global().is_some_and(is_alias)) {
                continue;
            }
            let mentioned = self.mentioned_by(id);
            let is_variable = matches!(global.kind, GlobalKind::Variable(_));
            plain.set(id.index(), is_variable && mentioned.is_empty() && !is_visible(module, id));
            needed.extend(mentioned.into_iter().filter(|_| module.name(id) != b"llvm.global.annotations"));
        }
        // A constant may be handed around, since nothing can be put into it.
        let is_mutable =
            |&base: &Base| matches!(base, Base::Object(object) if !self.program.is_constant(object));
        let followed = self.graphs.iter().flatten().flat_map(Graph::followed).filter(is_mutable);
        needed.into_iter().chain(followed.filter_map(graph::global)).for_each(|id| plain.remove(id.index()));
        plain
    }

    /// Whether a variable is of no account, and so is named by no flow.
    pub fn is_left_out(&self, id: GlobalId) -> bool {
        self.plain.contains(id.index())
    }

    /// Whether the library may come by the address of code in a way that its flows do not show.
    pub fn finds_code(&self) -> bool {
        bounds::finds_code(&self.program)
    }

    /// The flows of a function, with those of the `calls` in that order. `names` has the symbol of each global.
    pub fn flows(&self, function: GlobalId, calls: &[CallId], names: &[String]) -> Flows {
        let Some(mut graph) = self.graphs[function.index()].clone() else { return Flows::default() };
        graph.simplify(&self.plain);
        let mut flows = lines::spell(&graph, calls, names, &|id| is_visible(self.program.module, id));
        for (call, id) in flows.calls.iter_mut().zip(calls) {
            call.marks = self.dispatches.get(&(function, *id)).cloned().unwrap_or_default();
        }
        flows
    }
}
