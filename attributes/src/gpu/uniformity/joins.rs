//! Where the lanes that a branch has parted meet again.
//!
//! Each way out of the branch gets a label, which is carried forwards in the order of the blocks. A place that two
//! labels reach is a join, and starts a label of its own. The walk ends when all lanes are at one place.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use attrium_ir::loops::Loops;
use attrium_ir::{BlockId, Body, Op};

/// Where lanes can be.
#[derive(Clone, Copy)]
enum Place {
    Block(BlockId),
    /// At the end of an iteration of this loop.
    Latch(usize),
    Return,
}

/// What one divergent branch brings about.
#[derive(Default)]
pub(super) struct Joins {
    /// The blocks that lanes enter together by different edges.
    pub blocks: Vec<BlockId>,
    /// The loops that lanes leave in different iterations.
    pub loops: Vec<usize>,
    /// Whether lanes may take different `ret`s.
    pub returns: bool,
    /// The edges that were followed.
    pub steps: usize,
}

struct Walk<'a> {
    loops: &'a Loops,
    start: BlockId,
    /// Each place that has lanes, with their label. A loop's latch sorts after its last block.
    frontier: BTreeMap<(u32, usize), (Place, usize)>,
    labels: usize,
    found: Joins,
}

impl Walk<'_> {
    fn fresh_label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn follow(&mut self, from: BlockId, to: BlockId, label: usize) {
        self.found.steps += 1;
        match self.loops.repeated_by(from, to) {
            None => self.arrive(Place::Block(to), label),
            Some(index) if self.loops.contains(index, self.start) => self.arrive(Place::Latch(index), label),
            // All lanes in a loop that was entered after the branch have one label.
            Some(_) => {}
        }
    }

    fn arrive(&mut self, place: Place, label: usize) {
        let key = match place {
            Place::Block(block) => (self.loops.position(block).unwrap_or(0), 0),
            Place::Latch(index) => (self.loops.all()[index].span.end - 1, index + 1),
            Place::Return => (u32::MAX, 0),
        };
        let fresh = self.fresh_label();
        match self.frontier.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert((place, label)),
            Entry::Occupied(entry) if entry.get().1 == label => {}
            Entry::Occupied(mut entry) => {
                entry.get_mut().1 = fresh;
                match place {
                    Place::Block(block) => self.found.blocks.push(block),
                    Place::Latch(index) => self.found.blocks.push(self.loops.all()[index].header),
                    Place::Return => self.found.returns = true,
                }
            }
        }
    }

    /// Some lanes go round again while others have left, so they may take any exit at any time.
    fn leave(&mut self, index: usize) {
        self.found.loops.push(index);
        let loops = self.loops;
        let span = &loops.all()[index].span;
        for &from in &loops.order()[span.start as usize..span.end as usize] {
            self.found.steps += 1;
            for &to in loops.cfg().successors(from).iter().filter(|&&to| !loops.contains(index, to)) {
                let label = self.fresh_label();
                self.follow(from, to, label);
            }
        }
    }
}

/// The joins of the branch that ends `start`. The body must be reducible.
pub(super) fn joins(body: &Body, loops: &Loops, start: BlockId) -> Joins {
    let mut walk = Walk { loops, start, frontier: BTreeMap::new(), labels: 0, found: Joins::default() };
    let mut targets = loops.cfg().successors(start).to_vec();
    targets.sort_unstable();
    targets.dedup();
    for target in targets {
        let label = walk.fresh_label();
        walk.follow(start, target, label);
    }
    while walk.frontier.len() > 1
        && let Some((_, (place, label))) = walk.frontier.pop_first()
    {
        match place {
            Place::Block(block) if body[body.terminator(block)].op == Op::Ret => {
                walk.arrive(Place::Return, label)
            }
            Place::Block(block) => {
                loops.cfg().successors(block).iter().for_each(|&to| walk.follow(block, to, label))
            }
            Place::Latch(index) => walk.leave(index),
            Place::Return => {}
        }
    }
    walk.found
}
