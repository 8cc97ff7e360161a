//! Carries work between the shards of the solver. A task sorts what it finds by the shard that must deal with it.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use attrium_engine::meter;
use attrium_ir::GlobalId;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::Marks;
use super::shared::Event;
use crate::constraint::{Access, Base, Cause, Constraints, Difference, Node, Object, Site, Word};
use crate::function_sets::FunctionSet;
use crate::span::Span;

pub(super) const SHARDS: usize = u32::BITS as usize;
/// Nodes are dealt out in runs, so that those of one function mostly stay together.
const RUN: usize = 256;
/// Less mail than this is not worth waking other threads for.
const WORTH_SHARING: usize = 256;

/// The shard of a node, and its place there.
pub(super) fn locate(node: Node) -> (usize, usize) {
    let (run, offset) = (node.0 as usize / RUN, node.0 as usize % RUN);
    (run % SHARDS, run / SHARDS * RUN + offset)
}

pub(super) fn shard_of(object: Object) -> usize {
    (object.0.wrapping_mul(0x9e37_79b9) >> 16) as usize % SHARDS
}

#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub from: Node,
    pub to: Node,
    pub shift: Span,
}

type Letters<T> = [Vec<T>; SHARDS];

pub(super) struct Mailbox<T> {
    inboxes: [Mutex<Vec<Vec<T>>>; SHARDS],
    /// A bit for each inbox that is not empty.
    filled: AtomicU32,
    count: AtomicUsize,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self { inboxes: Default::default(), filled: AtomicU32::new(0), count: AtomicUsize::new(0) }
    }
}

impl<T: Send> Mailbox<T> {
    fn deliver(&self, letters: &mut Option<Box<Letters<T>>>) {
        let (mut filled, mut count) = (0, 0);
        for (shard, batch) in letters.take().into_iter().flat_map(|letters| *letters).enumerate() {
            if !batch.is_empty() {
                (filled, count) = (filled | 1 << shard, count + batch.len());
                self.inboxes[shard].lock().push(batch);
            }
        }
        if count > 0 {
            self.filled.fetch_or(filled, Ordering::Relaxed);
            self.count.fetch_add(count, Ordering::Relaxed);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.filled.load(Ordering::Relaxed) == 0
    }

    /// Hands each shard the mail that it has now. What `work` sends waits for the next time.
    #[track_caller]
    pub fn distribute<S: Send>(&self, shards: &mut [S], work: impl Fn(&mut S, Vec<Vec<T>>) + Sync + Send) {
        let (filled, count) = (self.filled.swap(0, Ordering::Relaxed), self.count.swap(0, Ordering::Relaxed));
        let addressed =
            shards.iter_mut().zip(&self.inboxes).enumerate().filter(|entry| filled >> entry.0 & 1 == 1);
        let tasks: Vec<_> =
            addressed.map(|(_, (shard, inbox))| (shard, std::mem::take(&mut *inbox.lock()))).collect();
        let run = |(shard, mail)| work(shard, mail);
        if count < WORTH_SHARING {
            tasks.into_iter().for_each(run);
        } else {
            tasks.into_par_iter().for_each(meter::each(run));
        }
    }
}

/// What no shard deals with.
#[derive(Default)]
pub(super) struct Loose {
    pub events: Vec<Event>,
    pub sites: Vec<Site>,
    pub differences: Vec<Difference>,
    pub called: Vec<GlobalId>,
    pub function_sets: Vec<(Node, FunctionSet)>,
    pub functions: Vec<(Node, GlobalId)>,
    /// The functions that one read finds in an initialiser.
    pub tables: Vec<(Node, Vec<GlobalId>)>,
    /// Callees that may hold an object, and become unknown if it escapes.
    pub callers_of_data: Vec<(Object, Node)>,
}

/// All the work that waits.
#[derive(Default)]
pub(crate) struct Post {
    /// By the node that they read.
    pub(super) flows: Mailbox<Flow>,
    pub(super) node_accesses: Mailbox<Access>,
    pub(super) object_accesses: Mailbox<Access>,
    /// By the node that is to hold them.
    pub(super) pointees: Mailbox<(Node, Object, Span)>,
    pub(super) loose: Mutex<Loose>,
}

/// What one task sends. It is delivered when this is dropped.
pub(crate) struct Sender<'p> {
    post: &'p Post,
    flows: Option<Box<Letters<Flow>>>,
    node_accesses: Option<Box<Letters<Access>>>,
    object_accesses: Option<Box<Letters<Access>>>,
    pointees: Option<Box<Letters<(Node, Object, Span)>>>,
    pub(super) loose: Loose,
}

impl Post {
    pub fn sender(&self) -> Sender<'_> {
        let (flows, node_accesses, object_accesses, pointees, loose) = Default::default();
        Sender { post: self, flows, node_accesses, object_accesses, pointees, loose }
    }
}

/// Takes out the constraints that only let things escape or make them unknown.
#[inline]
pub(super) fn take_escapes(found: &mut Constraints, events: &mut Vec<Event>) {
    events.extend(found.unknowns.drain(..).map(|(node, cause)| Event::Mark(node, Marks::UNKNOWN, cause)));
    events.extend(found.lent.drain(..).map(|(node, cause)| Event::Mark(node, Marks::LENDS, cause)));
    events.extend(found.escapes.drain(..).filter_map(|(base, cause)| match base {
        Base::Function(id) => Some(Event::EscapeFunction(id, cause)),
        Base::Object(object) => Some(Event::Escape(object, cause)),
        Base::Node(node) => Some(Event::Mark(node, Marks::LEAKS, cause)),
        Base::Nothing | Base::Small | Base::Unknown => None,
    }));
}

impl Sender<'_> {
    #[inline]
    pub(super) fn pointee(&mut self, to: Node, object: Object, offsets: Span) {
        self.pointees.get_or_insert_default()[locate(to).0].push((to, object, offsets));
    }

    #[inline]
    pub(super) fn access(&mut self, access: Access) {
        match access.base {
            Base::Node(node) => self.node_accesses.get_or_insert_default()[locate(node).0].push(access),
            Base::Object(object) => {
                self.object_accesses.get_or_insert_default()[shard_of(object)].push(access)
            }
            _ => unreachable!("other accesses are resolved as they are added"),
        }
    }

    /// Sends all of `found`, and leaves it empty.
    pub fn constraints(&mut self, found: &mut Constraints) {
        take_escapes(found, &mut self.loose.events);
        self.loose.sites.append(&mut found.sites);
        self.loose.differences.append(&mut found.differences);
        self.loose.called.append(&mut found.called);
        found.accesses.drain(..).for_each(|access| self.access(access));
        for (to, Word { base, shift }) in found.copies.drain(..) {
            match base {
                Base::Nothing | Base::Unknown => unreachable!("these are resolved as they are added"),
                Base::Small => self.loose.events.push(Event::Mark(to, Marks::SMALL, Cause::Limit)),
                Base::Function(id) => self.loose.functions.push((to, id)),
                Base::Object(object) => self.pointee(to, object, shift),
                Base::Node(from) => {
                    self.flows.get_or_insert_default()[locate(from).0].push(Flow { from, to, shift })
                }
            }
        }
    }
}

impl Drop for Sender<'_> {
    fn drop(&mut self) {
        let Self { post, loose, .. } = self;
        post.flows.deliver(&mut self.flows);
        post.node_accesses.deliver(&mut self.node_accesses);
        post.object_accesses.deliver(&mut self.object_accesses);
        post.pointees.deliver(&mut self.pointees);
        let mut all = post.loose.lock();
        all.events.append(&mut loose.events);
        all.sites.append(&mut loose.sites);
        all.differences.append(&mut loose.differences);
        all.called.append(&mut loose.called);
        all.function_sets.append(&mut loose.function_sets);
        all.functions.append(&mut loose.functions);
        all.tables.append(&mut loose.tables);
        all.callers_of_data.append(&mut loose.callers_of_data);
    }
}
