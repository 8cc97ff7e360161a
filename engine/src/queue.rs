//! The nodes that wait for an update, shared by all workers.
//!
//! Work proceeds in passes over the order, in alternating directions. A node that lies ahead of the batch
//! that woke it joins that batch's pass; another waits for the next. So many changes reach a node as one
//! update, and a chain settles in two passes whichever way it points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use fixedbitset::FixedBitSet;

use crate::meter;
use crate::sync::{Condvar, Mutex, wait};

/// The most nodes that a worker takes at once.
const MAX_BATCH: usize = 16;

struct State {
    /// The positions from this one on wait for their first update, in the first pass.
    fresh: u32,
    /// The others that wait: pairs of a pass and a distance along it.
    waiting: BinaryHeap<Reverse<(u32, u32)>>,
    /// For each position, the pass in which it runs or is to run.
    passes: Vec<u32>,
    /// Positions that need an update that has not begun.
    stale: FixedBitSet,
    running: FixedBitSet,
    running_count: usize,
    abandoned: bool,
    /// For the meter.
    time_held: Duration,
}

impl State {
    /// Converts between a position and its distance along a pass, either way.
    fn along(&self, pass: u32, position: u32) -> u32 {
        if pass.is_multiple_of(2) { position } else { self.stale.len() as u32 - 1 - position }
    }

    fn waiting_count(&self) -> usize {
        self.waiting.len() + self.stale.len() - self.fresh as usize
    }

    fn dequeue(&mut self) -> Option<u32> {
        let is_woken_first = self.waiting.peek().is_some_and(|next| next.0 < (0, self.fresh));
        if !is_woken_first && (self.fresh as usize) < self.stale.len() {
            self.fresh += 1;
            return Some(self.fresh - 1);
        }
        self.waiting.pop().map(|Reverse((pass, distance))| self.along(pass, distance))
    }

    fn enqueue(&mut self, position: u32) {
        let pass = self.passes[position as usize];
        self.waiting.push(Reverse((pass, self.along(pass, position))));
    }
}

pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
    workers: usize,
}

impl Queue {
    /// A queue that holds every position below `len`.
    pub fn full(len: usize, workers: usize) -> Self {
        let mut stale = FixedBitSet::with_capacity(len);
        stale.insert_range(..);
        let state = State {
            fresh: 0,
            waiting: BinaryHeap::new(),
            time_held: Duration::ZERO,
            passes: vec![0; len],
            stale,
            running: FixedBitSet::with_capacity(len),
            running_count: 0,
            abandoned: false,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), workers }
    }

    /// Hands in a finished batch and the positions that it woke, and refills the batch. It stays empty
    /// once all work is done. No position is ever in two batches at once.
    pub fn exchange(&self, batch: &mut Vec<u32>, woken: impl Iterator<Item = u32>) {
        let mut state = self.state.lock();
        let mut entered = meter::now();
        let (pass, start) = batch.first().map_or((0, 0), |&first| (state.passes[first as usize], first));
        for position in woken {
            if !state.stale.put(position as usize) {
                let is_behind = state.along(pass, position) <= state.along(pass, start);
                state.passes[position as usize] = pass + u32::from(is_behind);
                if !state.running.contains(position as usize) {
                    state.enqueue(position);
                }
            }
        }
        state.running_count -= batch.len();
        for position in batch.drain(..) {
            state.running.remove(position as usize);
            if state.stale.contains(position as usize) {
                state.enqueue(position);
            }
        }
        while state.waiting_count() == 0 && state.running_count > 0 && !state.abandoned {
            state = wait(&self.changed, state);
            entered = meter::now();
        }
        if state.abandoned {
            return;
        }
        let share = (state.waiting_count() / (4 * self.workers)).clamp(1, MAX_BATCH);
        while batch.len() < share
            && let Some(position) = state.dequeue()
        {
            state.stale.remove(position as usize);
            state.running.insert(position as usize);
            batch.push(position);
        }
        state.running_count += batch.len();
        state.time_held += entered.map_or(Duration::ZERO, |entered| entered.elapsed());
        if batch.is_empty() {
            self.changed.notify_all();
        } else if state.waiting_count() > 0 {
            self.changed.notify_one();
        }
    }

    pub fn time_held(&self) -> Duration {
        self.state.lock().time_held
    }

    /// Releases the other workers when one has panicked.
    pub fn abandon(&self) {
        self.state.lock().abandoned = true;
        self.changed.notify_all();
    }
}
