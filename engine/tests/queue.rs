//! Model-checks the solver's queue: its source is compiled here against shuttle's locks, whose scheduler tries
//! the interleavings of the workers and reports a deadlock.

#[path = "../src/queue.rs"]
#[expect(dead_code, reason = "nothing here reads the meter")]
mod queue;

mod meter {
    pub fn now() -> Option<std::time::Instant> {
        None
    }
}

mod sync {
    pub use shuttle::sync::Condvar;
    use shuttle::sync::MutexGuard;

    pub struct Mutex<T>(shuttle::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(shuttle::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    pub fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condition.wait(guard).unwrap()
    }
}

use std::sync::Arc;

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::atomic::Ordering::SeqCst;
use shuttle::sync::atomic::{AtomicBool, AtomicUsize};
use shuttle::{Config, Runner, thread};

use queue::Queue;

const SEED: u64 = 1;
const SCHEDULES: usize = 1000;

/// Nodes in a ring. Each rises to one more than the node before it, up to `top`, and then wakes the next.
struct Ring {
    queue: Queue,
    values: Vec<AtomicUsize>,
    is_running: Vec<AtomicBool>,
    top: usize,
}

impl Ring {
    fn new(len: usize, top: usize, workers: usize) -> Arc<Self> {
        let values = (0..len).map(|_| AtomicUsize::new(0)).collect();
        let is_running = (0..len).map(|_| AtomicBool::new(false)).collect();
        Arc::new(Self { queue: Queue::full(len, workers), values, is_running, top })
    }

    /// A worker's loop, as in the solver.
    fn work(&self) {
        let (len, mut batch, mut woken) = (self.values.len(), Vec::new(), Vec::new());
        loop {
            self.queue.exchange(&mut batch, woken.drain(..));
            if batch.is_empty() {
                return;
            }
            for node in batch.iter().map(|&node| node as usize) {
                assert!(!self.is_running[node].swap(true, SeqCst), "node {node} runs twice at once");
                let value = self.top.min(self.values[(node + len - 1) % len].load(SeqCst) + 1);
                if self.values[node].swap(value, SeqCst) != value {
                    woken.push(((node + 1) % len) as u32);
                }
                self.is_running[node].store(false, SeqCst);
            }
        }
    }

    fn spawn(self: &Arc<Self>, workers: usize) -> Vec<thread::JoinHandle<()>> {
        std::iter::repeat_n(self.clone(), workers).map(|ring| thread::spawn(move || ring.work())).collect()
    }
}

/// Runs `scenario` under random schedules, and under those that favour a few badly timed preemptions.
fn explore(scenario: fn()) {
    Runner::new(RandomScheduler::new_from_seed(SEED, SCHEDULES), Config::new()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(SEED, 3, SCHEDULES), Config::new()).run(scenario);
}

/// A wake-up that is lost leaves a node below the top, or a worker asleep.
fn solve(len: usize, top: usize, workers: usize) {
    let ring = Ring::new(len, top, workers);
    ring.spawn(workers).into_iter().for_each(|worker| worker.join().unwrap());
    assert!(ring.values.iter().all(|value| value.load(SeqCst) == top), "the workers stopped early");
}

/// Worker A wakes the node that worker B is updating, while worker C waits for work.
#[test]
fn a_node_that_is_woken_while_it_runs_is_updated_again() {
    explore(|| solve(2, 5, 3));
}

/// With this many nodes, a worker takes several at once and wakes those of its own batch.
#[test]
fn batches_of_several_nodes_reach_the_fixpoint() {
    explore(|| solve(16, 3, 2));
}

/// Worker A takes a node and never hands it in, as after a panic. The others must not wait for it.
#[test]
fn abandoning_releases_the_workers_that_wait() {
    explore(|| {
        let (ring, mut batch) = (Ring::new(2, 3, 3), Vec::new());
        ring.queue.exchange(&mut batch, [].into_iter());
        let others = ring.spawn(2);
        thread::yield_now();
        ring.queue.abandon();
        others.into_iter().for_each(|worker| worker.join().unwrap());
        assert_eq!(ring.values[batch[0] as usize].load(SeqCst), 0, "another worker ran the abandoned node");
    });
}

/// Worker A runs 0 to 15 and worker B runs 16 to 31, so B has read 15 too early. If 16 had to wait for
/// another pass, every batch would start a wave of its own along a chain, at quadratic cost.
#[test]
fn a_node_that_another_worker_ran_too_early_comes_next() {
    shuttle::check_dfs(
        || {
            let queue = Queue::full(1000, 2);
            let (mut a, mut b) = (Vec::new(), Vec::new());
            queue.exchange(&mut a, [].into_iter());
            queue.exchange(&mut b, [].into_iter());
            queue.exchange(&mut b, [].into_iter());
            assert_eq!((a[0], b[0]), (0, 32));
            queue.exchange(&mut a, [16, 0].into_iter());
            assert_eq!(a[..2], [16, 48]);
        },
        None,
    );
}
