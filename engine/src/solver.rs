//! Runs a rule over all nodes until nothing changes.

use std::cell::Cell;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;

use crate::meter::{self, Reading};
use crate::queue::Queue;
use crate::sync::{AtomicU64, DashMap, Mutex, Ordering};
use crate::table::Reader;
use crate::{Kind, Lattice, Sweep, Table, look_ahead};

/// For each node that watches topics, those that have changed since it last asked.
type Mail = DashMap<u32, Vec<u32>, FxBuildHasher>;

/// Solves strata, one after another, on rayon's current pool.
#[derive(Debug, Default)]
pub struct Solver {
    check: bool,
    strata: Mutex<Vec<Stratum>>,
}

/// What one solve took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stratum {
    /// The name that it was given.
    pub name: &'static str,
    /// How often a node was updated. This depends on the schedule.
    pub updates: u64,
    /// How long it took.
    pub time: Duration,
    /// If the solver checks: the first node that one more sweep found not to be at a fixpoint.
    pub unstable: Option<usize>,
}

/// A rule's access to the tables, while it updates one node.
pub struct Context<'a, K> {
    node: u32,
    woken: Vec<Reader>,
    mail: &'a Mail,
    checking: bool,
    moved: bool,
    /// For the meter: when this update began, and when the latest cell that it has read was ready.
    began: Option<Instant>,
    ready: Cell<u32>,
    kind: PhantomData<fn() -> K>,
}

impl<'a, K: Kind> Context<'a, K> {
    fn new(mail: &'a Mail, checking: bool) -> Self {
        Self {
            node: 0,
            woken: Vec::new(),
            mail,
            checking,
            moved: false,
            began: None,
            ready: Cell::new(0),
            kind: PhantomData,
        }
    }

    /// How many microseconds along the critical path this update has come.
    fn progress(&self) -> u32 {
        self.began.map_or(0, |began| self.ready.get().saturating_add(began.elapsed().as_micros() as u32))
    }

    fn observe<L: Lattice, R>(
        &self,
        table: &Table<L, K>,
        key: usize,
        topic: Option<u32>,
        look: impl FnOnce(&L) -> R,
    ) -> R {
        let mut cell = table.cells[key].lock();
        let reader = Reader { node: self.node, topic };
        if !cell.value.is_top() && cell.readers.last() != Some(&reader) {
            cell.readers.push(reader);
        }
        self.ready.set(self.ready.get().max(cell.ready));
        look(&cell.value)
    }

    /// Looks at a cell. The node will be updated again if the cell rises.
    pub fn read<L: Lattice, R>(&self, table: &Table<L, K>, key: usize, look: impl FnOnce(&L) -> R) -> R {
        self.observe(table, key, None, look)
    }

    /// A copy of a cell. The node will be updated again if the cell rises.
    pub fn get<L: Lattice>(&self, table: &Table<L, K>, key: usize) -> L {
        self.read(table, key, L::clone)
    }

    /// Like [`Self::get`], and a rise is reported as `topic` by [`Self::changed_topics`]. A node that
    /// keeps its state between updates can then redo only the part that made this read.
    pub fn watch<L: Lattice>(&self, table: &Table<L, K>, key: usize, topic: u32) -> L {
        self.observe(table, key, Some(topic), L::clone)
    }

    /// The topics whose cells have risen since this node last asked.
    pub fn changed_topics(&self) -> Vec<u32> {
        self.mail.remove(&self.node).map(|entry| entry.1).unwrap_or_default()
    }

    /// Whether this is the checking sweep, in which a node must start afresh from the tables.
    pub fn is_checking(&self) -> bool {
        self.checking
    }

    /// Raises a cell in place. `raise` returns whether it changed anything.
    pub fn raise<L: Lattice>(&mut self, table: &Table<L, K>, key: usize, raise: impl FnOnce(&mut L) -> bool) {
        let mut cell = table.cells[key].lock();
        if raise(&mut cell.value) {
            self.moved = true;
            self.woken.extend(cell.readers.drain(..));
            cell.ready = cell.ready.max(self.progress());
        }
    }

    /// Joins one contribution into a cell that may have many.
    pub fn join<L: Lattice>(&mut self, table: &Table<L, K>, key: usize, value: &L) {
        self.raise(table, key, |cell| cell.join(value));
    }

    /// Gives a cell its whole value. Debug builds assert that it does not fall.
    pub fn set<L: Lattice>(&mut self, table: &Table<L, K>, key: usize, value: L) {
        self.raise(table, key, |cell| {
            debug_assert!(cell.is_below(&value), "the rule for cell {key} is not monotone");
            cell.join(&value)
        });
    }
}

struct AbandonOnPanic<'a>(&'a Queue);

impl Drop for AbandonOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.abandon();
        }
    }
}

impl Solver {
    /// A solver that, if `check` is set, follows each solve with one serial sweep that must change nothing.
    pub fn new(check: bool) -> Self {
        Self { check, strata: Mutex::default() }
    }

    /// Updates every node once, and again whenever a cell that it has read rises.
    ///
    /// `rule` never runs on one node twice at once. It must not wait for rayon itself.
    pub fn solve<K: Kind>(
        &self,
        name: &'static str,
        sweep: Sweep<'_>,
        rule: impl Fn(usize, &mut Context<'_, K>) + Sync,
    ) {
        self.solve_prefetching(name, sweep, None, rule);
    }

    /// The same, and `prefetch` is told the nodes that a worker will update next, as by [`look_ahead`].
    pub fn solve_prefetching<K: Kind>(
        &self,
        name: &'static str,
        sweep: Sweep<'_>,
        prefetch: Prefetch<'_>,
        rule: impl Fn(usize, &mut Context<'_, K>) + Sync,
    ) {
        let _span = tracing::debug_span!("solve", name).entered();
        let start = Instant::now();
        let mail = Mail::default();
        let updates = run(name, sweep, &mail, prefetch, &rule);
        let unstable = self.check.then(|| first_unstable(sweep, &mail, &rule)).flatten();
        tracing::debug!(nodes = sweep.len(), updates, "solved");
        self.strata.lock().push(Stratum { name, updates, time: start.elapsed(), unstable });
    }

    /// The solves so far, in order.
    pub fn strata(&self) -> Vec<Stratum> {
        self.strata.lock().clone()
    }
}

type Prefetch<'a> = Option<&'a (dyn Fn(usize, usize) + Sync)>;
type Rule<'a, K> = dyn Fn(usize, &mut Context<'_, K>) + Sync + 'a;

fn run<K: Kind>(
    name: &str,
    sweep: Sweep<'_>,
    mail: &Mail,
    prefetch: Prefetch<'_>,
    rule: &Rule<'_, K>,
) -> u64 {
    let workers = rayon::current_num_threads().min(sweep.len());
    let queue = Queue::full(sweep.len(), workers);
    let updates = AtomicU64::new(0);
    let (start, measured) = (meter::begin_loop(), Mutex::new(Reading::default()));
    let work = || {
        let _guard = AbandonOnPanic(&queue);
        let mut cx = Context::new(mail, false);
        let (mut batch, mut busy, mut furthest) = (Vec::new(), Duration::ZERO, 0);
        loop {
            for reader in &cx.woken {
                if let Some(topic) = reader.topic {
                    mail.entry(reader.node).or_default().push(topic);
                }
            }
            let woken = cx.woken.drain(..).map(|reader| sweep.position(reader.node as usize) as u32);
            queue.exchange(&mut batch, woken);
            if batch.is_empty() {
                break;
            }
            updates.fetch_add(batch.len() as u64, Ordering::Relaxed);
            let taken = meter::now();
            for (at, &position) in batch.iter().enumerate() {
                if let Some(prefetch) = prefetch {
                    look_ahead(&batch, at, |next, distance| prefetch(sweep.node(next as usize), distance));
                }
                let node = sweep.node(position as usize);
                tracing::trace!(name, node, "update");
                (cx.node, cx.began) = (node as u32, meter::now());
                cx.ready.set(0);
                rule(node, &mut cx);
                furthest = cx.progress().max(furthest);
            }
            busy += taken.map_or(Duration::ZERO, |taken| taken.elapsed());
        }
        let mut measured = measured.lock();
        measured.work += busy;
        measured.critical_path = measured.critical_path.max(Duration::from_micros(furthest.into()));
    };
    rayon::scope(|scope| (0..workers).for_each(|_| scope.spawn(|_| work())));
    if let Some(start) = start {
        // One worker at a time is at the queue.
        let (Reading { work, critical_path, .. }, held) = (measured.into_inner(), queue.time_held());
        let projected = critical_path.max(held);
        meter::add_loop(
            start.elapsed(),
            Reading { work: work + held, critical_path, serial: Duration::ZERO, projected },
        );
    }
    updates.into_inner()
}

fn first_unstable<K: Kind>(sweep: Sweep<'_>, mail: &Mail, rule: &Rule<'_, K>) -> Option<usize> {
    let mut cx = Context::new(mail, true);
    (0..sweep.len()).find(|&node| {
        cx.node = node as u32;
        rule(node, &mut cx);
        cx.moved
    })
}
