//! Measures how parallel a run is: its total work, its critical path and its serial share.
//!
//! A parallel loop wraps its body in [`each`], which times every task. Whatever runs outside such a loop, or as
//! the only task of one, is serial. The figures do not depend on how many threads there are, but a task's time is by
//! the clock, so they need idle cores.

use std::cell::Cell;
use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::sync::{AtomicBool, Mutex, Ordering};

/// The number of cores that [`Reading::projected`] is for.
pub const PROJECTED_CORES: u32 = 16;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// What some code takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// The time on one core.
    pub work: Duration,
    /// The time on any number of cores: the longest chain of tasks that wait for each other.
    pub critical_path: Duration,
    /// The part of the work during which nothing else can run.
    pub serial: Duration,
    /// The least time on [`PROJECTED_CORES`] cores, if each loop ends before the next starts.
    pub projected: Duration,
}

impl Reading {
    fn then(self, next: Self) -> Self {
        Self {
            work: self.work + next.work,
            critical_path: self.critical_path + next.critical_path,
            serial: self.serial + next.serial,
            projected: self.projected + next.projected,
        }
    }

    fn beside(self, other: Self) -> Self {
        Self {
            work: self.work + other.work,
            critical_path: self.critical_path.max(other.critical_path),
            serial: Duration::ZERO,
            projected: self.projected.max(other.projected),
        }
    }
}

thread_local! {
    /// The loops that the present task has run: how long it waited for them, and what they took.
    static LOOPS: Cell<(Duration, Reading)> = Cell::default();
}

/// Starts to measure, for the rest of the process.
pub fn turn_on() {
    IS_ON.store(true, Ordering::Relaxed);
}

#[inline]
pub(crate) fn now() -> Option<Instant> {
    IS_ON.load(Ordering::Relaxed).then(Instant::now)
}

/// Measures what this thread does from now on. Stopwatches nest.
#[derive(Debug)]
pub struct Stopwatch {
    start: Instant,
    outer: (Duration, Reading),
}

impl Stopwatch {
    /// `None` unless measuring is on.
    #[inline]
    pub fn start() -> Option<Self> {
        now().map(|start| Self { start, outer: LOOPS.take() })
    }

    fn read(&self) -> (Duration, Reading) {
        let (elapsed, (waited, loops)) = (self.start.elapsed(), LOOPS.replace(self.outer));
        let own = elapsed.saturating_sub(waited);
        (elapsed, loops.then(Reading { work: own, critical_path: own, serial: own, projected: own }))
    }

    /// What was done since the start, which counts for the stopwatch around this one too.
    pub fn stop(self) -> Reading {
        let (elapsed, reading) = self.read();
        add_loop(elapsed, reading);
        reading
    }
}

/// The time at which a loop begins. A trace of these and of the ends shows where the serial time lies.
#[track_caller]
pub(crate) fn begin_loop() -> Option<Instant> {
    let place = std::panic::Location::caller();
    now().inspect(|_| tracing::debug!(%place, "loop begins"))
}

/// Notes that this thread has waited for a loop, whose tasks are all in `reading`.
pub(crate) fn add_loop(waited: Duration, reading: Reading) {
    tracing::debug!(?reading, "loop ends");
    let (before, loops) = LOOPS.get();
    let projected = reading.projected.max(reading.work / PROJECTED_CORES);
    LOOPS.set((before + waited, loops.then(Reading { projected, ..reading })));
}

/// Tasks that do not wait for each other. It must be dropped by the thread that made it, when they are done.
#[derive(Debug)]
pub struct Tasks {
    start: Option<Instant>,
    all: Mutex<Option<Reading>>,
}

impl Default for Tasks {
    #[track_caller]
    fn default() -> Self {
        Self { start: begin_loop(), all: Mutex::default() }
    }
}

impl Tasks {
    /// Runs one of them.
    #[inline]
    pub fn run<R>(&self, task: impl FnOnce() -> R) -> R {
        let stopwatch = self.start.and_then(|_| Stopwatch::start());
        let result = task();
        stopwatch.inspect(|stopwatch| self.add(stopwatch.read().1));
        result
    }

    fn add(&self, task: Reading) {
        let mut all = self.all.lock();
        *all = Some(all.map_or(task, |all| all.beside(task)));
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        if let Some((start, reading)) = self.start.zip(*self.all.get_mut()) {
            add_loop(start.elapsed(), reading);
        }
    }
}

/// The body of a parallel loop, each call of which is a task.
#[track_caller]
pub fn each<A, R>(body: impl Fn(A) -> R + Sync + Send) -> impl Fn(A) -> R + Sync + Send {
    let tasks = Tasks::default();
    move |item| tasks.run(|| body(item))
}

/// Like [`each`], for a loop whose threads have state.
#[track_caller]
pub fn each_with<S, A, R>(
    body: impl Fn(&mut S, A) -> R + Sync + Send,
) -> impl Fn(&mut S, A) -> R + Sync + Send {
    let tasks = Tasks::default();
    move |state, item| tasks.run(|| body(state, item))
}

/// The result for each index, worked out in parallel.
#[track_caller]
pub fn map<R: Send>(indices: Range<usize>, body: impl Fn(usize) -> R + Sync + Send) -> Vec<R> {
    const MIN_RUN: usize = 8;
    indices.into_par_iter().with_min_len(MIN_RUN).map(each(body)).collect()
}

/// Like `rayon::join`.
#[track_caller]
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    let tasks = Tasks::default();
    rayon::join(|| tasks.run(a), || tasks.run(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn serial(millis: u64) -> Reading {
        let time = Duration::from_millis(millis);
        Reading { work: time, critical_path: time, serial: time, projected: time }
    }

    #[test]
    fn a_loop_takes_its_longest_task_or_its_share_of_the_cores() {
        add_loop(Duration::ZERO, serial(5));
        add_loop(Duration::ZERO, serial(30).beside(serial(2)));
        add_loop(Duration::ZERO, (0..160).map(|_| serial(1)).reduce(Reading::beside).unwrap());
        let Reading { work, critical_path, serial, projected } = LOOPS.get().1;
        assert_eq!([work, critical_path, serial, projected].map(|time| time.as_millis()), [197, 36, 5, 45]);
    }
}
