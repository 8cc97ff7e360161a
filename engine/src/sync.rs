//! Every lock and atomic that the engine uses. `tests/queue.rs` builds the queue against a model checker's instead.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub(crate) use dashmap::DashMap;
pub(crate) use parking_lot::{Condvar, Mutex};

/// Releases a lock until `condition` is notified, and takes it again.
pub(crate) fn wait<'a, T>(
    condition: &Condvar,
    mut guard: parking_lot::MutexGuard<'a, T>,
) -> parking_lot::MutexGuard<'a, T> {
    condition.wait(&mut guard);
    guard
}
