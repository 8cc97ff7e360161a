//! Infers what each opaque pointer points to, across calls.
//!
//! Within a function, pointers that must agree form a class, and each class keeps the best hint that its uses give.
//! Parameters, results and variables have cells, through which the engine carries hints to the classes that have
//! none. Hints are totally ordered and a cell keeps the greatest, so there is one fixpoint.
//!
//! Any answer gives a valid module, as a pointer is cast where it disagrees with a use. The exception is an image, a
//! sampler or an event that older IR spells as a pointer, so a hint of that kind beats every other.

mod classes;
mod declared;

use attrium_engine::lattice::replace;
use attrium_engine::{Lattice, Optimistic, Order, Solver, Table};
use attrium_ir::{EntityRef, GlobalId, Module, TypeId, Value};
use rayon::prelude::*;

use super::metadata::Kinds;
use super::recognize::Builtin;
use classes::Classes;

/// A pointer, and the pointers that are stored where it points, each have a cell.
const CELLS_PER_SLOT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    PointsTo(TypeId),
    /// The value is no pointer, but has this opaque type.
    Handle(TypeId),
}

/// How much a hint counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// A load or a store.
    Accessed,
    /// A `getelementptr`.
    Indexed,
    /// An allocation, an attribute, a symbol or a kernel's metadata.
    Declared,
    /// Any of those, seen from the callers of the function that has it.
    Interface,
    Handle,
    /// A kernel's metadata, which also knows how an image is accessed.
    KernelHandle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Hint {
    strength: Strength,
    /// The global, and the number of the hint within it. The earlier hint wins a tie.
    origin: (u32, u32),
    meaning: Pointee,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct BestHint(Option<Hint>);

impl Lattice for BestHint {
    fn bottom() -> Self {
        Self(None)
    }

    fn join(&mut self, other: &Self) -> bool {
        let rank = |best: &Self| best.0.map(|hint| (hint.strength, std::cmp::Reverse(hint.origin)));
        rank(other) > rank(self) && replace(self, *other)
    }
}

impl BestHint {
    fn is_handle(self) -> bool {
        self.0.is_some_and(|hint| hint.strength >= Strength::Handle)
    }

    /// What a class with this hint takes, given the best of its cells. A helper that takes `void *` thus does not
    /// make its callers agree.
    fn or_shared(self, shared: Self) -> Self {
        if self.0.is_none() || (shared.is_handle() && !self.is_handle()) { shared } else { self }
    }
}

/// A set of pointers of one function that have one pointee.
#[derive(Clone, Copy)]
pub struct Class<'a> {
    classes: &'a Classes,
    root: u32,
}

impl Class<'_> {
    pub fn meaning(self) -> Option<Pointee> {
        self.classes.hint(self.root).0.map(|hint| hint.meaning)
    }

    /// The class of the pointers that are stored where these point.
    pub fn content(self) -> Option<Self> {
        Some(Self { root: self.classes.content(self.root)?, ..self })
    }
}

pub struct Pointees(Vec<Classes>);

impl Pointees {
    pub fn infer(module: &Module, kinds: &Kinds, builtins: &[Option<Builtin<'_>>]) -> Self {
        let mut first_cells = vec![0];
        for id in module.globals.keys() {
            let slots = 1 + module.signature(id).map_or(0, |signature| signature.params.len());
            first_cells.push(first_cells[id.index()] + (slots * CELLS_PER_SLOT) as u32);
        }
        let gather = |index| Classes::new(module, kinds, builtins, &first_cells, GlobalId::new(index));
        let mut all: Vec<Classes> = (0..module.globals.len()).into_par_iter().map(gather).collect();

        // The cells start with each function's own hints, so that a cell with many readers seldom changes during the
        // solve.
        let mut seeds = vec![BestHint::default(); first_cells[all.len()] as usize];
        let mut edges = Vec::new();
        for (node, classes) in (0..).zip(&all) {
            for link in classes.links() {
                let mut hint = classes.hint(link.root);
                match &mut hint.0 {
                    Some(hint) if link.owner == node => {
                        hint.strength = hint.strength.max(Strength::Interface)
                    }
                    _ => edges.push((node, link.owner)),
                }
                seeds[link.cell as usize].join(&hint);
            }
        }
        edges.dedup();
        let cells: Table<BestHint, Optimistic> = seeds.into_iter().collect();
        Solver::default().solve("pointees", Order::new(all.len(), edges).bottom_up(), |node, cx| {
            for links in all[node].links().chunk_by(|a, b| a.root == b.root) {
                let shared = best_of(links.iter().map(|link| cx.get(&cells, link.cell as usize)));
                let taken = all[node].hint(links[0].root).or_shared(shared);
                links.iter().for_each(|link| cx.join(&cells, link.cell as usize, &taken));
            }
        });
        let cells = cells.finish();
        all.par_iter_mut().for_each(|classes| classes.adopt(&cells));
        Self(all)
    }

    /// The class of an argument or an instruction.
    pub fn of_value(&self, function: GlobalId, value: Value) -> Option<Class<'_>> {
        let classes = &self.0[function.index()];
        Some(Class { classes, root: classes.root_of(classes.node_of(value)?) })
    }

    /// The class of what a function returns, or of a variable's address.
    pub fn of_result(&self, global: GlobalId) -> Option<Class<'_>> {
        let classes = &self.0[global.index()];
        Some(Class { classes, root: classes.root_of(classes::RESULT) })
    }
}

fn best_of(hints: impl Iterator<Item = BestHint>) -> BestHint {
    hints.fold(BestHint::default(), |mut best, hint| {
        best.join(&hint);
        best
    })
}
